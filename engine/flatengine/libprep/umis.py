"""Unique molecular identifiers (UMIs) that lie within the reads: whether a layout has one, and each read's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, FloatArray, IntArray
from flatengine.core.bases import LETTERS, UNKNOWN, encode
from flatengine.core.ragged import Ragged
from flatengine.kits.catalogue import UMIS_AFTER_ADAPTERS
from flatengine.kits.layout import Layout
from flatengine.libprep.from_alignments.soft_clips import AlignedSample, kmer_codes
from flatengine.libprep.trim.base_calls import called_bases, insert_ranges, windows
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import Costs

# Bases. Kits put up to four random bases on each side against ligation bias, and do not count molecules by them.
# A guess.
_MIN_LENGTH, _MAX_LENGTH = 5, 32
_MIN_READS = 20  # that must reach a column of bases to judge it. A guess.
# A column is fixed if its commonest base has over 60%, and random under 50%. Miscalled flows put some reads out of
# step, which lowers the first. A guess.
_FIXED, _RANDOM = 0.6, 0.5
_FIXED_BASES = 6  # that must follow a UMI which lies within the adapter. A guess.
_SHIFTS = 0, -1, 1, -2, 2  # bases by which a misread adapter may be misplaced, the likeliest first. A guess.
_INSERT_KMER = 16  # first bases by which inserts are told apart. A guess.
# Simpson's index of UMIs may be 0.002, which a plate of 384 sample indexes exceeds, plus twice that of uniform random
# bases, plus 0.5 / N among N molecules for the copies that misread inserts make. A guess.
_MAX_SIMPSON, _UNEVENNESS, _MISREAD_INSERTS = 0.002, 2, 0.5


def _conservation(columns: ByteArray) -> FloatArray:
    """Of [read, column]: the share of each column's commonest base; NaN where few reads reach it."""
    counts = np.stack([(columns == base).sum(axis=0) for base in range(4)])
    totals = counts.sum(axis=0)
    return counts.max(axis=0) / np.where(totals >= _MIN_READS, totals, np.nan)


def _are_umis(columns: ByteArray, inserts: ByteArray) -> bool:
    """Whether different inserts share these bases little more often than by chance, unlike a sample index.

    That is Simpson's index, Σ n(n - 1) / (N(N - 1)), over the N distinct pairs of such bases and an insert.
    """
    molecules = np.unique(np.stack([kmer_codes(columns), kmer_codes(inserts)], axis=1), axis=0)
    _, counts = np.unique(molecules[:, 0], return_counts=True)
    total = len(molecules)
    simpson_index = (counts * (counts - 1)).sum() / max(total * (total - 1), 1)
    random_columns = np.count_nonzero(_conservation(columns) < _RANDOM)
    max_simpson = _MAX_SIMPSON + _UNEVENNESS * 0.25**random_columns + _MISREAD_INSERTS / max(total, 1)
    return bool(random_columns >= _MIN_LENGTH - 1 and simpson_index < max_simpson)


def _length_after_adapter(adapter: str, after: ByteArray, inserts: ByteArray) -> int:
    """The length of the UMI that the bases `after` the adapter begin with, or 0.

    Fixed sequence must end it. Where the reads end first, the length is the one in the kit's manual.
    """
    conservation = _conservation(after)
    length = int(np.argmin(np.append(conservation < _RANDOM, False)))
    has_fixed_end = np.count_nonzero(conservation[length : length + _FIXED_BASES + 1] > _FIXED) >= _FIXED_BASES
    in_manual = UMIS_AFTER_ADAPTERS.get(adapter, 0)
    if not has_fixed_end:
        length = min(length, in_manual, _MIN_LENGTH)
    is_whole = (after[:, :length] != UNKNOWN).all(axis=1)
    if length < _MIN_LENGTH or not _are_umis(after[is_whole, :length], inserts[is_whole]):
        return 0
    return length if has_fixed_end else in_manual


def with_umis(layout: Layout, sample: AlignedSample) -> Layout:
    """The layout with any UMI that the sample shows: its random bases, or a random stretch after its 3' adapter."""
    bounds = sample.inserts(layout)
    has_end = bounds["has_end"] > 0
    starts, ends = insert_ranges(sample.reads, sample.costs, bounds)
    inserts = windows(sample.bases, starts, _INSERT_KMER)
    if max(layout.random5, layout.random3) >= _MIN_LENGTH:
        umis, lengths = _umi_columns(replace(layout, random_is_umi=True), sample.bases, starts, ends, has_end)
        is_whole = lengths == layout.random5 + layout.random3
        layout = replace(layout, random_is_umi=_are_umis(umis[is_whole], inserts[is_whole]))
    if not layout.adapter3 or layout.tails:
        return layout
    # A consensus may run on into a UMI's commonest bases.
    adapter = next((known for known in UMIS_AFTER_ADAPTERS if layout.adapter3.startswith(known)), layout.adapter3)
    after = windows(sample.bases, ends + layout.skipped3 + len(adapter), _MAX_LENGTH + _FIXED_BASES)
    length = _length_after_adapter(adapter, after[has_end], inserts[has_end])
    return replace(layout, adapter3=adapter, umi_after_adapter=length) if length else layout


def _adapter_ends(adapter: str, bases: Ragged, starts: IntArray) -> IntArray:
    """Where its last bases fit in each read. One whose first bases are misread is found a little early or late."""
    last = encode(adapter[-_FIXED_BASES:])
    ends = starts + len(adapter) + np.array(_SHIFTS)[:, None]
    fits = [(windows(bases, each - len(last), len(last)) == last).all(axis=1) for each in ends]
    return np.choose(np.argmax(fits, axis=0), ends)


def _umi_columns(
    layout: Layout, bases: Ragged, starts: IntArray, ends: IntArray, has_end: NDArray[np.bool_]
) -> tuple[ByteArray, IntArray]:
    """The UMIs as [read, base], and how many of those bases each read has. `starts` and `ends` are the inserts'."""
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
    """Each read's UMI as letters, or None if no layout has one. `bounds` has each read's INSERT.

    A read that ends within its UMI keeps the start of it, as all its copies do. If that is too short, it has only Ns.
    """
    if not (longest := max(layout.umi_length for layout in layouts)):
        return None
    bases = called_bases(reads, costs)
    starts, ends = insert_ranges(reads, costs, bounds)
    umis = np.zeros((len(reads), longest), np.uint8)
    umi_lengths = np.zeros(len(reads), np.int64)
    for index, layout in enumerate(layouts):
        columns, lengths = _umi_columns(layout, bases, starts, ends, bounds["has_end"] > 0)
        is_unread = lengths < min(_MIN_LENGTH, layout.umi_length)
        columns[is_unread] = UNKNOWN
        lengths[is_unread] = layout.umi_length
        chosen = (bounds["layout"] == index) & (bounds["has_key"] > 0)
        umis[chosen, : layout.umi_length] = columns[chosen]
        umi_lengths[chosen] = lengths[chosen]
    return Ragged.from_lengths(LETTERS[umis[np.arange(longest) < umi_lengths[:, None]]], umi_lengths)
