"""Some samples' alignments under the verdicts, and what they give for a region."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.genome.locus import Locus
from flatengine.tracks.alignments import Alignments
from flatengine.tracks.axis import Axis
from flatengine.tracks.drawn import NO_ALLELE, alleles_at, cross, drawn_reads
from flatengine.tracks.pages import HIDDEN, SHOWN, SPANS, Pages
from flatengine.tracks.spans import (
    CHANNELS,
    DELETION_CHANNELS,
    DEPTH_CHANNELS,
    BinSums,
    Spans,
    by_allele,
    pooled,
    reads_within,
    spans_of,
)
from flatengine.tracks.thinning import are_shown, merged, ranks
from flatengine.tracks.view import DRAWN_READS, READS_REACH, SIZE_CLASSES, ReadChoice, RegionView

_ALLELE_READS = 20  # of each allele are drawn at the least, where a position is asked about. A guess at a screenful.
_MAX_LOST = 0.25  # of the reads that could be drawn; where verdicts take more, others are fetched in their place


@dataclass(frozen=True, eq=False)
class Track:
    """The alignments of some samples, pooled."""

    pages: Pages
    axis: Axis
    sample_names: Sequence[str]
    revision: Alignments  # those that the verdicts change: as they were, negated, and as they are

    @cached_property
    def samples(self) -> list[int]:
        """Their numbers in the pages."""
        return [number for number, name in enumerate(self.pages.sample_names) if name in self.sample_names]

    def spans(self, low: int, high: int, width: int, channels: int) -> Iterator[Spans]:
        """They include all that count in the first `channels` channels of a range, for bins of that `width`."""
        for alignments in self.pages.alignments(self.pages.find(SHOWN, self.samples, low, high, width)):
            yield spans_of(alignments, channels)
        yield from self.pages.spans(self.pages.find(SPANS, self.samples, low, high, width))
        yield spans_of(self._revised(low, high), channels)

    def depths(self, contig: int, start: int, end: int) -> FloatArray:
        """The reads over each base of a contig's 1-based range: those that delete it too, but none by its intron."""
        origin = int(self.axis.starts[contig])
        sums = BinSums(origin + start - 1, origin + end, 1, 1)
        for spans in self.spans(origin + start - 1, origin + end, 1, CHANNELS):
            sums.add(pooled(spans, [*range(DEPTH_CHANNELS), *DELETION_CHANNELS]))
        return sums.means()[0]

    def view(self, contig: int, locus: Locus, bins: int, choice: ReadChoice, junctions: pl.DataFrame) -> RegionView:
        origin, limit = int(self.axis.starts[contig]), int(self.axis.ends[contig])
        low, high = origin + locus.start - 1, origin + locus.end
        width = 1 << ((high - low - 1) // max(bins, 1)).bit_length()
        sums = self._sums(low - (low - origin) % width, min(high + (origin - high) % width, limit), width)
        means, reads, total = sums.means(), DRAWN_READS.to_frame(), None
        if choice.max_reads > 0 and (choice.junction or high - low <= READS_REACH):
            position = None if choice.position is None else origin + choice.position - 1
            if choice.junction:
                chosen, total = self._across(origin + choice.junction[0] - 1, origin + choice.junction[1], origin)
            else:
                chosen, total = self._within(low, high, position, choice.read_ids)
            reads = drawn_reads(_thinned(chosen, choice, position), self.axis, self.pages.sample_names, position)
        return RegionView(
            locus=locus,
            bin_width=width,
            edges=sums.edges - origin + 1,
            size_depth=means[:DEPTH_CHANNELS].reshape(2, len(SIZE_CLASSES), -1),
            alleles=by_allele(means) if width == 1 else None,
            junctions=junctions,
            reads=reads,
            total_reads=total,
        )

    def _sums(self, low: int, high: int, width: int) -> BinSums:
        channels = CHANNELS if width == 1 else DEPTH_CHANNELS
        sums = BinSums(low, high, width, channels)
        for spans in self.spans(low, high, width, channels):
            sums.add(spans)
        return sums

    def _revised(self, low: int, high: int) -> Alignments:
        there = self.revision.overlapping(low, high)
        return there.where(np.isin(there.records["sample"], self.samples))

    def _stored(self, kind: int, low: int, high: int) -> Iterator[Alignments]:
        pages = self.pages.alignments(self.pages.find(kind, self.samples, low, high))
        return (alignments.overlapping(low, high) for alignments in pages)

    def _across(self, low: int, high: int, origin: int) -> tuple[Alignments, int]:
        """All that have a range as an intron, and how many reads they are."""
        before = max(low - 1, origin), low
        parts = (*self._stored(SHOWN, *before), *self._stored(HIDDEN, *before), self._revised(*before))
        crossing = merged(Alignments.join([part.where(cross(part, low, high)) for part in parts]), by_sample=False)
        return crossing, int(crossing.records["count"].sum())

    def _within(self, low: int, high: int, position: int | None, read_ids: Sequence[int]) -> tuple[Alignments, int]:
        """Those to choose from in a range, and how many reads it has in all."""
        shown, revised = Alignments.join([*self._stored(SHOWN, low, high)]), self._revised(low, high)
        sums = self.pages.spans(self.pages.find(SPANS, self.samples, low, high, 2))
        total = sum(reads_within(spans, low, high) for spans in sums)
        total += shown.records["count"].sum() + revised.records["count"].sum()
        standing = merged(Alignments.join([shown, revised]), by_sample=False)
        ids = np.setdiff1d(np.array(read_ids, np.int64), standing.records["id"])
        lost = revised.size and standing.records["count"].sum() < (1 - _MAX_LOST) * shown.records["count"].sum()
        if lost:
            hidden = [*self._stored(HIDDEN, low, high)]
        elif len(ids) or (position is not None and low <= position < high):
            sought = (low, high) if len(ids) or position is None else (position, position + 1)
            hidden = [_wanted(part, position, ids) for part in self._stored(HIDDEN, *sought)]
        else:
            return standing, round(total)
        return merged(Alignments.join([shown, *hidden, revised]), by_sample=False), round(total)


def _wanted(alignments: Alignments, position: int | None, read_ids: IntArray) -> Alignments:
    is_wanted = np.isin(alignments.records["id"], read_ids)
    if position is not None:
        is_wanted |= (alignments.records["start"] <= position) & (position < alignments.ends)
    return alignments.where(is_wanted)


def _thinned(alignments: Alignments, choice: ReadChoice, position: int | None) -> Alignments:
    records = alignments.records
    is_drawn = are_shown(records, choice.max_reads) | np.isin(records["id"], choice.read_ids)
    if position is not None:
        alleles = alleles_at(alignments, position)
        is_drawn |= (alleles != NO_ALLELE) & (ranks(records, alleles - NO_ALLELE) < _ALLELE_READS)
    return alignments.where(is_drawn)
