"""The first search, of one batch of reads: cut their layout, align them with default models, and store the chunks."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from flatengine.genome.index import Genome
from flatengine.kits.layout import Layout
from flatengine.placer.evidence.columns import Candidates, Extras, Reads, Seeds, Uncut
from flatengine.placer.evidence.records import READ_THROUGH, Records
from flatengine.placer.evidence.store import Chunk, Store
from flatengine.placer.intake.batches import LaneBatch
from flatengine.placer.intake.trimming import is_usual, trim
from flatengine.placer.models.pileup import pile_up
from flatengine.placer.models.strandedness import ExonStrands, StrandTally, StrandVotes
from flatengine.placer.search.candidates import find_candidates
from flatengine.placer.search.seeds import find_seeds
from flatengine.placer.search.splicing import Sites

_CHUNK_SEEDS = 500_000  # about as many as a chunk may hold. A guess, which bounds memory.


class LayoutKey(NamedTuple):
    lane: int
    mate: int
    layout: Layout  # an empty one stands for the usual adapters


LayoutReads = Counter[LayoutKey]


@dataclass(frozen=True)
class _Part:
    """Consecutive pairs of a batch, seeded."""

    chunk: Chunk
    reads: Reads
    seeds: Seeds
    extras: Extras | None
    uncut: Uncut | None

    def split(self, starts: list[int]) -> Iterator["_Part"]:
        """`starts` has each piece's first pair, and begins with 0."""
        for start, stop in pairwise([*starts, self.chunk.pairs]):
            rows = start * self.reads.mates, stop * self.reads.mates
            yield _Part(
                replace(self.chunk, first_pair=self.chunk.first_pair + start, pairs=stop - start),
                self.reads.slice(start, stop),
                self.seeds.slice(*rows),
                self.extras and self.extras.slice(start, stop),
                self.uncut and self.uncut.slice(*rows),
            )


@dataclass(frozen=True)
class Surveyed:
    chunk: Chunk
    candidates: Candidates
    strands: StrandTally  # its pairs' votes on the library's strandedness


@dataclass(frozen=True)
class Survey:
    genome: Genome
    scoring: Records
    sites: Sites
    exons: ExonStrands | None
    seeks_adapters: bool
    store: Store  # for the reads, which the run keeps
    scratch: Store  # for their seeds, these first candidates and their pileup

    def run(self, batch: LaneBatch) -> tuple[Iterator[Surveyed], LayoutReads]:
        """The batch's chunks, each searched and stored as the iterator reaches it, and the reads of each layout."""
        whole, layout_reads = self._seeded(batch)
        # Reads of a repeat get smaller chunks, since the memory of every later pass grows with the candidates.
        starts = np.flatnonzero(np.diff(whole.seeds.offsets[: -1 : whole.reads.mates] // _CHUNK_SEEDS, prepend=-1))
        return (each for part in whole.split(starts.tolist()) for each in self._searched(part)), layout_reads

    def _seeded(self, batch: LaneBatch) -> tuple[_Part, LayoutReads]:
        chunk, reads, extras = batch.chunk, batch.reads, batch.extras
        if all(is_usual(layout) for mixture in batch.mixtures for layout in mixture.layouts):
            part = _Part(chunk, reads, find_seeds(self.genome.index, reads, self.seeks_adapters), extras, None)
            return part, Counter({LayoutKey(chunk.lane, mate, Layout()): chunk.pairs for mate in range(reads.mates)})
        trimmed = trim(reads, batch.mixtures)
        if trimmed.umis and not (extras and len(extras.umi_letters)):
            extras = Extras.of(reads, trimmed.umis, extras.carried if extras else None)
        seeds = find_seeds(self.genome.index, trimmed.reads, self.seeks_adapters)
        seeds.flags[trimmed.has_adapter] |= READ_THROUGH
        layout_reads: LayoutReads = Counter()
        for mate, mixture in enumerate(batch.mixtures):
            for number, count in enumerate(np.bincount(trimmed.layouts[mate :: reads.mates]).tolist()):
                layout = mixture.layouts[number]
                layout_reads[LayoutKey(chunk.lane, mate, Layout() if is_usual(layout) else layout)] += count
        return _Part(chunk, trimmed.reads, seeds, extras, trimmed.uncut), layout_reads

    def _searched(self, part: _Part, may_split: bool = True) -> Iterator[Surveyed]:
        """A chunk has one strandedness, so a part is split where that changes, unless another aligner sorted it."""
        candidates = find_candidates(self.genome, self.scoring, self.sites, part.reads, part.seeds)
        votes = StrandVotes.of(candidates, self.exons)
        if may_split and not len(part.reads.origins) and len(changes := votes.changes()):
            for piece in part.split([0, *changes.tolist()]):
                yield from self._searched(piece, may_split=False)
            return
        self.store.save(part.chunk, part.reads)
        if part.extras:
            self.store.save(part.chunk, part.extras)
        if part.uncut:
            self.store.save(part.chunk, part.uncut)
        self.scratch.save(part.chunk, part.seeds)
        self.scratch.save(part.chunk, candidates)
        self.scratch.save(part.chunk, pile_up(self.genome, part.reads, candidates))
        yield Surveyed(part.chunk, candidates, votes.tally())
