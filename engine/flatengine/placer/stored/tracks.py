"""A kept run's tracks, with each pair where the verdicts put it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from flatengine.genome.index import Genome
from flatengine.placer.stored.folder import RunFolder
from flatengine.placer.stored.mates import WholeReads, placed_mates
from flatengine.placer.stored.pairs import Pairs
from flatengine.placer.stored.references import ReferenceBases
from flatengine.placer.stored.regions import chosen_blocks
from flatengine.placer.stored.review import Review, Revision
from flatengine.placer.stored.rows import Placed
from flatengine.placer.stored.track_alignments import axis_of, mate_alignments
from flatengine.tracks.alignments import Alignments
from flatengine.tracks.opening import RunPages
from flatengine.tracks.track import Track
from flatengine.verdicts import Verdicts

_NOTHING_KNOWN = ReferenceBases(np.empty(0, np.int64), np.empty(0, np.uint8))


class PlaceTracks:
    """A run of an older version did not keep the genome's bases. It asks for its `genome`, and if that is not to be
    had, its reads show no mismatches."""

    def __init__(self, folder: RunFolder, genome: Callable[[], Genome | None]) -> None:
        self.axis = axis_of(folder.contigs, folder.record.summary.settings.genome)
        self._folder = folder
        self._open_genome = genome
        self._pages = RunPages(folder.path)
        self._latest: tuple[Revision | None, Alignments] = None, Alignments.join([])
        self._lock = threading.Lock()

    def track(self, samples: Sequence[str], review: Review) -> Track:
        pages = self._pages.get(self.axis, self._folder.samples, self._unreviewed())
        if not (revision := review.revision):
            return Track(pages, self.axis, samples, Alignments.join([]))
        with self._lock:
            if (latest := self._latest)[0] is not revision:
                latest = self._latest = revision, Alignments.join([*self._moved(review, revision)])
        return Track(pages, self.axis, samples, latest[1])

    @cached_property
    def _genome(self) -> Genome | None:
        genome = self._open_genome()
        return genome if genome and np.array_equal(genome.starts, self._folder.contigs.starts) else None

    def _unreviewed(self) -> Iterator[Alignments]:
        review = Review(self._folder, Verdicts())
        for chunk in review.kept.chunks:
            pairs = review.kept.whole(chunk)
            whole = review.kept.whole_reads(chunk, pairs)
            yield self._alignments(review, pairs, whole, review.applier.choose(pairs))

    def _moved(self, review: Review, revision: Revision) -> Iterator[Alignments]:
        """The moved pairs as they were, negated, and as they are now."""
        for mates in np.unique(revision.pairs.mates):
            pairs = revision.pairs.take(np.flatnonzero(revision.pairs.mates == mates))
            whole = review.moved.reads(pairs)
            yield self._alignments(review, pairs, whole, review.applier.unreviewed().choose(pairs)).negated()
            yield self._alignments(review, pairs, whole, review.applier.choose(pairs))

    def _alignments(self, review: Review, pairs: Pairs, whole: WholeReads, placed: Placed) -> Alignments:
        blocks, chunks = chosen_blocks(*placed, pairs.ids), review.kept.chunks_of(pairs.ids)
        known, genome = _NOTHING_KNOWN, None if self._folder.keeps_reference_bases else self._genome
        if len(blocks) and (genome or self._folder.keeps_reference_bases):
            known = self._folder.reference_bases(chunks, blocks["start"].to_numpy(), blocks["end"].to_numpy(), genome)
        firsts, strands = np.array([(chunk.first_pair, chunk.strand) for chunk in chunks]).T
        strands = strands[firsts.searchsorted(pairs.ids, "right") - 1]
        return mate_alignments(placed_mates(whole, placed), known, pairs.ids, pairs.samples, strands)
