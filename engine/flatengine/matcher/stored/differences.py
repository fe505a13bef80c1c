"""The kind of a hit's difference from its read's base call."""

from enum import StrEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN
from flatengine.core.ragged import Ragged, row_ids
from flatengine.matcher.stored.edits import ABSENT, CLIP, MISMATCH


class Difference(StrEnum):
    """A hit that differs in several ways has the last of them."""

    EXACT = "exact"
    MISCALL = "miscall"  # a flow is read at another length, or an N as a base
    TAIL = "tail"
    SUBSTITUTION = "substitution"
    GAP = "gap"  # a base more or fewer, which no flow accounts for
    CLIP = "clip"


DIFFERENCE = pl.Enum(Difference)
_EXACT, _MISCALL, _TAIL, _SUBSTITUTION, _GAP, _CLIP = range(len(Difference))


def differences(edits: Ragged, has_tail: NDArray[np.bool_]) -> pl.Series:
    """The column `difference`, from a row of HIT_EDIT_RECORD for each hit and whether its 3' clip is a tail."""
    records, rows = edits.values, row_ids(edits.offsets)
    is_clip = records["kind"] == CLIP
    cases = {
        _TAIL: is_clip & (records["offset"] > 0) & has_tail[rows],
        _CLIP: is_clip,
        _MISCALL: (records["flow"] != ABSENT) | (records["called_base"] == UNKNOWN),
        _SUBSTITUTION: records["kind"] == MISMATCH,
    }
    kinds = np.full(edits.rows, _EXACT)
    np.maximum.at(kinds, rows, np.select(list(cases.values()), list(cases), _GAP))
    return pl.Series("difference", DIFFERENCE.categories, DIFFERENCE).gather(kinds)
