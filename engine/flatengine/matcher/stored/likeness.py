"""How much of a read a hit aligns, and how like the reference that part is. Both are of the read as it was called."""

import numpy as np
import polars as pl

from flatengine.core.arrays import IntArray
from flatengine.core.ragged import Ragged, row_ids
from flatengine.matcher.stored.edits import CLIP, DELETION, INSERTION, MISMATCH

LIKENESS = pl.Schema({"identity": pl.Float32(), "aligned_share": pl.Float32()})
# Below these a hit is more like that of a relative than a misreading. Guesses: public 454 reads of influenza are 98%
# identical to their own subtype and 89% to another, and a small RNA's tail is seldom a fifth of it.
LOW_IDENTITY, LOW_ALIGNED_SHARE = 0.9, 0.8
IS_DISTANT, IS_PARTIAL = pl.col("identity") < LOW_IDENTITY, pl.col("aligned_share") < LOW_ALIGNED_SHARE


def likeness(edits: Ragged, called_lengths: IntArray) -> pl.DataFrame:
    """LIKENESS, from a row of HIT_EDIT_RECORD for each hit. Identity is BLAST's: matches over all columns."""
    cells = edits.values["kind"].astype(np.int64) * edits.rows + row_ids(edits.offsets)
    bases = np.bincount(cells, edits.values["length"], (CLIP + 1) * edits.rows).reshape(CLIP + 1, edits.rows)
    aligned = called_lengths - bases[CLIP]
    identity = (aligned - bases[MISMATCH] - bases[INSERTION]) / np.maximum(aligned + bases[DELETION], 1)
    return pl.DataFrame([identity.round(4), (aligned / np.maximum(called_lengths, 1)).round(4)], LIKENESS)
