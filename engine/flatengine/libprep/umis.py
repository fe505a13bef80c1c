"""Unique molecular identifiers that lie within the reads: whether a layout has one, and each read's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.bases import LETTERS, UNKNOWN, encode
from flatengine.core.ragged import Ragged
from flatengine.kits.catalogue import UMIS_AFTER_ADAPTERS
from flatengine.kits.layout import Layout
from flatengine.libprep.overhangs import AlignedReads, words_of
from flatengine.libprep.spelling import insert_ranges, spelt, windows
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import Costs

# Kits put up to four random bases on each side against ligation bias, and their makers do not count molecules by them.
_SHORTEST_UMI, _LONGEST_UMI = 5, 32
_FEWEST_READS = 20
_FIXED, _RANDOM = 0.6, 0.5  # the share of a column's commonest base; miscalled flows put some reads out of step
_FIXED_BASES = 6  # that must follow a UMI which lies within the adapter
_SHIFTS = 0, -1, 1, -2, 2  # bases by which a misread adapter may be misplaced, the likeliest first
_INDEX_SAMENESS = 0.002  # a plate of 384 sample indexes has more


def _is_random(umis: NDArray[np.uint8], inserts: NDArray[np.uint8]) -> bool:
    """Whether different inserts share these bases little more often than by chance, unlike a barcode."""
    pairs = np.unique(np.stack([words_of(umis), words_of(inserts)], axis=1), axis=0)
    counts, total = np.unique(pairs[:, 0], return_counts=True)[1], len(pairs)
    same = (counts * (counts - 1)).sum() / max(total * (total - 1), 1)
    random_columns = np.count_nonzero(_top_shares(umis) < _RANDOM)
    tolerated = _INDEX_SAMENESS + 2 * 0.25**random_columns + 0.5 / max(total, 1)  # the last for misread inserts
    return bool(random_columns >= _SHORTEST_UMI - 1 and same < tolerated)


def _top_shares(columns: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Of each column's commonest base; NaN where few reads reach it."""
    counts = np.stack([(columns == base).sum(axis=0) for base in range(4)])
    totals = counts.sum(axis=0)
    return counts.max(axis=0) / np.where(totals >= _FEWEST_READS, totals, np.nan)


def _within_adapter(adapter: str, after: NDArray[np.uint8], inserts: NDArray[np.uint8]) -> int:
    """The length of the random stretch that `after` begins with, if fixed sequence or the kit's manual ends it."""
    shares = _top_shares(after)
    length = int(np.argmin(np.append(shares < _RANDOM, False)))
    is_closed = np.count_nonzero(shares[length : length + _FIXED_BASES + 1] > _FIXED) >= _FIXED_BASES
    in_manual = UMIS_AFTER_ADAPTERS.get(adapter, 0)
    if not is_closed:  # the reads may end first
        length = min(length, in_manual, _SHORTEST_UMI)
    whole = (after[:, :length] != UNKNOWN).all(axis=1)
    if length < _SHORTEST_UMI or not _is_random(after[whole, :length], inserts[whole]):
        return 0
    return length if is_closed else in_manual


def with_umis(layout: Layout, sample: AlignedReads) -> Layout:
    """With what its reads show of UMIs."""
    bounds, bases = sample.inserts(layout), sample.bases
    starts, ends = insert_ranges(sample.reads, sample.costs, bounds)
    inserts, has_end = windows(bases, starts, 16), bounds["has_end"] > 0
    if max(layout.random5, layout.random3) >= _SHORTEST_UMI:
        umis, reached = _umi_columns(replace(layout, random_is_umi=True), bases, starts, ends, has_end)
        is_whole = reached == layout.random5 + layout.random3
        layout = replace(layout, random_is_umi=_is_random(umis[is_whole], inserts[is_whole]))
    if not layout.adapter3 or layout.tails:
        return layout
    # A consensus may run on into a UMI's commonest bases.
    adapter = next((known for known in UMIS_AFTER_ADAPTERS if layout.adapter3.startswith(known)), layout.adapter3)
    after = windows(bases, ends + layout.skipped3 + len(adapter), _LONGEST_UMI + _FIXED_BASES)
    length = _within_adapter(adapter, after[has_end], inserts[has_end])
    return replace(layout, adapter3=adapter, umi_after_adapter=length) if length else layout


def _adapter_ends(adapter: str, bases: Ragged, starts: IntArray) -> IntArray:
    """Where its last bases fit best: an adapter whose first bases are misread is found a little early or late."""
    last = encode(adapter[-_FIXED_BASES:])
    ends = starts + len(adapter) + np.array(_SHIFTS)[:, None]
    fits = [(windows(bases, each - len(last), len(last)) == last).all(axis=1) for each in ends]
    return np.choose(np.argmax(fits, axis=0), ends)


def _umi_columns(
    layout: Layout, bases: Ragged, starts: IntArray, ends: IntArray, has_end: NDArray[np.bool_]
) -> tuple[NDArray[np.uint8], IntArray]:
    """[read, base], and how many of those each read reaches."""
    random5, random3 = (layout.random5, layout.random3) if layout.random_is_umi else (0, 0)
    before, after = starts - layout.skipped5, ends + layout.skipped3
    if layout.umi_after_adapter:
        after = _adapter_ends(layout.adapter3, bases, after)
    parts = (
        windows(bases, before, random5),
        windows(bases, ends, random3),
        windows(bases, after, layout.umi_after_adapter),
    )
    lengths = random5 + has_end * (random3 + (bases.lengths - after).clip(0, layout.umi_after_adapter))
    return np.hstack(parts), lengths * (before >= 0)


def read_umis(layouts: Sequence[Layout], reads: FlowReads, costs: Costs, bounds: NDArray[Any]) -> Ragged | None:
    """As letters. A read that ends early has the start of its UMI, as all its copies do, or else only Ns."""
    if not (longest := max(layout.umi_length for layout in layouts)):
        return None
    bases, ranges = spelt(reads, costs), insert_ranges(reads, costs, bounds)
    umis, lengths = np.zeros((len(reads), longest), np.uint8), np.zeros(len(reads), np.int64)
    for number, layout in enumerate(layouts):
        columns, reached = _umi_columns(layout, bases, *ranges, bounds["has_end"] > 0)
        unread = reached < min(_SHORTEST_UMI, layout.umi_length)
        columns[unread], reached[unread] = UNKNOWN, layout.umi_length
        own = (bounds["layout"] == number) & (bounds["has_key"] > 0)
        umis[own, : layout.umi_length], lengths[own] = columns[own], reached[own]
    return Ragged.from_lengths(LETTERS[umis[np.arange(longest) < lengths[:, None]]], lengths)
