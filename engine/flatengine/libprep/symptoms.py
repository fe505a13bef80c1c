"""Signs that some of a file's reads have another layout: many that fit badly in one and the same way."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.libprep.overhangs import AlignedReads, Overhangs, commonest, words_of
from flatengine.libprep.spelling import windows

_FEWEST_READS, _LEAST_SHARE = 8, 0.03
_WORD5, _WORD3 = 4, 6  # bases: the shortest barcode, and enough of an adapter to stand out
# Miscalls, tails and splices leave overhangs of every length, and short ones in up to a third of the reads.
_OF_LONG_OVERHANGS, _MOST_READS = 0.5, 0.4


class Symptom(NamedTuple):
    name: tuple[str, int]
    share: float  # of the reads
    shown_by: NDArray[np.bool_]


def _shared(
    kind: str,
    values: NDArray[Any],
    is_odd: NDArray[np.bool_],
    weights: FloatArray,
    least: float,
    least_of_odd: float = 0,
) -> Iterator[Symptom]:
    """The commonest value among the odd reads, if enough of all reads and of the odd ones have it."""
    is_odd = is_odd & (weights > 0)
    if np.count_nonzero(is_odd) >= _FEWEST_READS:
        value, of_odd = commonest(values[is_odd], weights[is_odd])
        shown_by = is_odd & (values == value)
        share = float(weights @ shown_by / weights.sum())
        if np.count_nonzero(shown_by) >= _FEWEST_READS and share >= least and of_odd >= least_of_odd:
            yield Symptom((kind, int(value)), share, shown_by)


def symptoms(sample: AlignedReads, found: Overhangs, among: NDArray[np.bool_], key: str) -> Iterator[Symptom]:
    weights = sample.weights * among
    first_words = words_of(windows(sample.bases, found.starts, _WORD5))
    yield from _shared("5' bases", first_words, found.at5 >= _WORD5, weights, _LEAST_SHARE)
    next_words = words_of(windows(sample.bases, sample.templates["end"], _WORD3))
    yield from _shared("3' bases", next_words, found.at3 >= _WORD3, weights, _LEAST_SHARE)
    for kind, sizes in (("5' length", found.at5), ("3' length", found.at3)):
        is_long = (sizes >= 3) | (sizes <= -4)  # chance cuts three templated bases from one read in a hundred
        yield from _shared(kind, sizes, is_long, weights, _LEAST_SHARE, _OF_LONG_OVERHANGS)
        yield from _shared(kind, sizes, (sizes != 0) & ~is_long, weights, _MOST_READS)
    # An adapter behind random bases gives overhangs that are neither alike nor equally long.
    yield from _shared("3' overhang", np.zeros(len(sample)), found.at3 >= _WORD3, weights, _MOST_READS)
    barcode_words = words_of(windows(sample.bases, np.full(len(sample), len(key)), _WORD5))
    yield from _shared(
        "barcode", barcode_words, found.bounds["starts_oddly"] > 0, among.astype(np.float64), _LEAST_SHARE
    )
