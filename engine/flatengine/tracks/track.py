"""Some samples' alignments under the verdicts, and what they give for a region."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.genome.locus import Locus
from flatengine.tracks.alignments import Alignments
from flatengine.tracks.axis import Axis
from flatengine.tracks.drawn import NO_ALLELE, alleles_at, cross, drawn_reads
from flatengine.tracks.pages import HIDDEN, POOLED, SHOWN, SPANS, Pages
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
from flatengine.tracks.thinning import are_first, are_shown, merged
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

    @cached_property
    def _page_samples(self) -> list[int]:
        return [POOLED] if self.pages.pooled_samples and self.pages.pooled_samples <= {*self.samples} else self.samples

    def spans(self, low: int, high: int, width: int, channels: int) -> Iterator[Spans]:
        """They include all that count in the first `channels` channels of a range, for bins of that `width`."""
        for alignments in self.pages.alignments(self.pages.find(SHOWN, self._page_samples, low, high, width)):
            yield spans_of(alignments, channels)
        yield from self.pages.spans(self.pages.find(SPANS, self._page_samples, low, high, width))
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
                chosen, total = self._across(origin + choice.junction[0] - 1, origin + choice.junction[1], choice)
            else:
                chosen, total = self._within(low, high, choice, position, origin)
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
        pages = self.pages.alignments(self.pages.find(kind, self._page_samples, low, high))
        return (alignments.overlapping(low, high) for alignments in pages)

    def _across(self, low: int, high: int, choice: ReadChoice) -> tuple[Alignments, int]:
        """Those to choose from that have a range as an intron, and how many reads do."""
        parts, total = [], 0
        for alignments in chain(*(self._stored(kind, low - 1, low) for kind in (SHOWN, HIDDEN))):
            crossing = alignments.where(cross(alignments, low, high))
            parts.append(_thinned(crossing, choice, None))
            total += crossing.size
        revised = self._revised(low - 1, low)
        revised = revised.where(cross(revised, low, high))
        return merged(Alignments.join([*parts, revised])), total + int(revised.records["count"].sum())

    def _within(
        self, low: int, high: int, choice: ReadChoice, position: int | None, origin: int
    ) -> tuple[Alignments, int]:
        """Those to choose from in a range, and how many reads it has in all. `origin` is the contig's on the axis."""
        shown, revised = Alignments.join([*self._stored(SHOWN, low, high)]), self._revised(low, high)
        sums = self.pages.spans(self.pages.find(SPANS, self._page_samples, low, high, 2))
        total = sum(reads_within(spans, low, high) for spans in sums)
        total += shown.records["count"].sum() + revised.records["count"].sum()
        standing = merged(Alignments.join([shown, revised]) if revised.size else shown, by_sample=False)
        # What was set aside may be millions of reads, so it is searched only at the bases that were asked about.
        bases = [position] if position is not None else []
        if choice.read and not _are_named(standing, choice).any():
            bases.append(origin + choice.read[1] - 1)
        if standing.records["count"].sum() < (1 - _MAX_LOST) * shown.records["count"].sum():
            hidden = [*self._stored(HIDDEN, low, high)]
        elif bases := [base for base in bases if low <= base < high]:
            found = np.concatenate([self.pages.find(HIDDEN, self._page_samples, base, base + 1) for base in bases])
            parts = (part.overlapping(min(bases), max(bases) + 1) for part in self.pages.alignments(np.unique(found)))
            hidden = [_asked_for(part, choice, position) for part in parts]
        else:
            return standing, round(total)
        return merged(Alignments.join([shown, *hidden, revised]), by_sample=False), round(total)


def _are_named(alignments: Alignments, choice: ReadChoice) -> NDArray[np.bool_]:
    return alignments.records["id"] == choice.read[0] if choice.read else np.zeros(alignments.size, bool)


def _are_asked_for(alignments: Alignments, choice: ReadChoice, position: int | None) -> NDArray[np.bool_]:
    is_named = _are_named(alignments, choice)
    if position is None:
        return is_named
    alleles = alleles_at(alignments, position)
    return is_named | (alleles != NO_ALLELE) & are_first(alignments.records, alleles, _ALLELE_READS)


def _asked_for(alignments: Alignments, choice: ReadChoice, position: int | None) -> Alignments:
    return alignments.where(_are_asked_for(alignments, choice, position))


def _thinned(alignments: Alignments, choice: ReadChoice, position: int | None) -> Alignments:
    is_shown = are_shown(alignments.records, choice.max_reads)
    return alignments.where(is_shown | _are_asked_for(alignments, choice, position))
