"""EM over the store: junction counts and expression are estimated in turn, each given the other."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.jobs import Item, Job, Progress, Result, Workers
from flatengine.core.ragged import value_indices
from flatengine.counts.em import PRIOR_READS
from flatengine.placer.evidence.columns import Candidates, Evidence, Priors, log_likelihoods, normalised
from flatengine.placer.evidence.records import Records
from flatengine.placer.evidence.store import Chunk, Posteriors, Store, UniquePairs, visit_chunks
from flatengine.placer.priors.classes import ReadClasses
from flatengine.placer.priors.expression import Coverage, Measures, Units, presence
from flatengine.placer.priors.frequencies import tally
from flatengine.placer.search.blocks import cut_into_blocks
from flatengine.placer.search.splicing import Sites

_WEIGHING = Progress("Weighing multireads")
_NONE = np.empty(0)


@dataclass(frozen=True)
class Expression:
    units: Units
    stranded: Sequence[bool]  # whether all of a sample's lanes are
    abundances: list[FloatArray]  # for each sample, fragments per base by unit and strand

    def groups(self, chunk: Chunk, positions: NDArray[np.int64], reverse: NDArray[np.bool_]) -> NDArray[np.int64]:
        return 2 * self.units.at(positions) + ((reverse ^ (chunk.strand < 0)) & self.stranded[chunk.sample])

    def at(self, sample: int, positions: NDArray[np.int64]) -> FloatArray:
        """On both strands together."""
        return self.abundances[sample].reshape(-1, 2)[self.units.at(positions)].sum(axis=1)

    def groups_of(self, chunk: Chunk, records: Records) -> NDArray[np.int64]:
        return self.groups(chunk, records["locus_key"], records["reverse"][:, 0])


def weighed_by_likelihood(candidates: Candidates, sites: Sites) -> tuple[Evidence, FloatArray]:
    """The evidence before any prior is known, and each candidate's probability."""
    nothing = np.zeros(len(candidates.records), np.float32)
    posteriors = normalised(log_likelihoods(candidates.records), candidates.offsets)
    return Evidence(candidates, cut_into_blocks(candidates, sites), Priors(nothing, nothing)), posteriors


def count_junctions(sites: Sites, evidence: Evidence, posteriors: FloatArray) -> None:
    tally(sites, evidence.candidates.records, evidence.candidates.offsets, evidence.blocks, _NONE, posteriors, _NONE)


class Estimation:
    """Pairs with one candidate are counted once. The others are set apart in a store of their own, and revisited."""

    def __init__(self, store: Store, scratch: Store, chunks: Sequence[Chunk], sites: Sites, workers: Workers) -> None:
        self._store, self._scratch, self._chunks, self._sites, self._workers = store, scratch, chunks, sites, workers

    def run(self, extent: int) -> Job[Expression]:
        """Leaves each chunk's blocks and priors in the store."""
        coverage = Coverage(extent)

        def count(result: tuple[Evidence, FloatArray, FloatArray]) -> None:
            evidence, posteriors, alone = result
            count_junctions(self._sites, evidence, posteriors)
            coverage.add(evidence, alone)

        yield from visit_chunks("Counting junctions", self._chunks, self._workers, self._set_apart, count)
        yield from self._revise(None, lambda _, each: (each, presence(each)), lambda result: coverage.add(*result))
        islands = yield from self._measure(coverage.units())
        expression = yield from self._express(islands)
        yield from self._revise(expression)
        expression = yield from self._express(islands.linked(self._sites.entries))
        yield from self._revise(expression, self._save_priors)
        return expression

    def _weigh(
        self, work: Callable[[Item], Result], items: Iterable[Item], gather: Callable[[Result], object]
    ) -> Job[None]:
        with closing(self._workers.map(work, items)) as results:
            for result in results:
                gather(result)
                yield _WEIGHING

    def _measure(self, units: Units) -> Job[Units]:
        def work(chunk: Chunk) -> list[Measures]:
            anchors, evidence = self._scratch.load(chunk, UniquePairs).locus_keys, self._scratch.evidence(chunk)
            return [
                units.measure(anchors, np.ones(len(anchors)), np.arange(len(anchors) + 1)),
                units.measure(
                    evidence.candidates.records["locus_key"], presence(evidence), evidence.candidates.offsets
                ),
            ]

        yield from self._weigh(work, self._chunks, units.add)
        return units

    def _express(self, units: Units) -> Job[Expression]:
        unstranded = {chunk.sample for chunk in self._chunks if not chunk.strand}
        samples = range(self._chunks[-1].sample + 1)
        expression = Expression(units, [sample not in unstranded for sample in samples], [])
        for sample in samples:
            expression.abundances.append((yield from self._abundances(expression, sample)))
        return expression

    def _set_apart(self, chunk: Chunk) -> tuple[Evidence, FloatArray, FloatArray]:
        evidence, posteriors = weighed_by_likelihood(self._store.load(chunk, Candidates), self._sites)
        self._store.save(chunk, evidence.blocks)
        counts = np.diff(evidence.candidates.offsets)
        doubtful, alone = evidence.take(np.flatnonzero(counts > 1)), np.repeat(counts == 1, counts)
        self._scratch.save(chunk, doubtful.candidates._replace(cigars=np.empty(0, np.uint32)))
        self._scratch.save(chunk, doubtful.blocks)
        self._scratch.save(chunk, doubtful.priors)
        records = evidence.candidates.records
        self._scratch.save(chunk, UniquePairs(records["locus_key"][alone], records["reverse"][alone, 0]))
        self._scratch.save(chunk, Posteriors(posteriors[~alone]))
        return evidence, posteriors, alone.astype(np.float64)

    def _revise(
        self,
        expression: Expression | None,
        work: Callable[[Chunk, Evidence], Any] = lambda *_: None,
        gather: Callable[[Any], object] = lambda _: None,
    ) -> Job[None]:
        """Weigh each doubtful pair again, then `work` on its chunk. Only the counting has to go in turn."""

        def load(chunk: Chunk) -> tuple[Chunk, Evidence, FloatArray, FloatArray]:
            evidence, (posteriors,) = self._scratch.evidence(chunk), self._scratch.load(chunk, Posteriors)
            records, levels = evidence.candidates.records, np.zeros(len(posteriors))
            if expression:
                levels = np.log(expression.abundances[chunk.sample][expression.groups_of(chunk, records)])
            return chunk, evidence, posteriors, levels

        def recount(
            chunk: Chunk, evidence: Evidence, posteriors: FloatArray, levels: FloatArray
        ) -> tuple[Chunk, Evidence, FloatArray]:
            (records, _, offsets, *_), terms = evidence.candidates, np.zeros(len(posteriors))
            tally(self._sites, records, offsets, evidence.blocks, log_likelihoods(records) + levels, posteriors, terms)
            return (
                chunk,
                evidence._replace(priors=Priors(levels.astype(np.float32), terms.astype(np.float32))),
                posteriors,
            )

        def save(revised: tuple[Chunk, Evidence, FloatArray]) -> Any:
            chunk, evidence, posteriors = revised
            self._scratch.save(chunk, evidence.priors)
            self._scratch.save(chunk, Posteriors(posteriors))
            return work(chunk, evidence)

        with closing(self._workers.map(load, self._chunks)) as loaded:
            yield from self._weigh(save, starmap(recount, loaded), gather)

    def _abundances(self, expression: Expression, sample: int) -> Job[FloatArray]:
        chunks = [chunk for chunk in self._chunks if chunk.sample == sample]
        sizes, lent = np.repeat(expression.units.sizes(), 2, axis=1)
        classes = ReadClasses(lent * sum(chunk.pairs for chunk in chunks) / sum(chunk.pairs for chunk in self._chunks))

        def work(chunk: Chunk) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
            records, _, offsets, *_ = self._scratch.load(chunk, Candidates)
            log_weights = log_likelihoods(records) + self._scratch.load(chunk, Priors).junctions
            settled = expression.groups(chunk, *self._scratch.load(chunk, UniquePairs))
            return settled, offsets, expression.groups_of(chunk, records), log_weights

        yield from self._weigh(work, chunks, lambda reads: classes.add(*reads))
        return (classes.expected_reads(sizes) + PRIOR_READS) / sizes

    def _save_priors(self, chunk: Chunk, doubtful: Evidence) -> None:
        offsets = self._store.load(chunk, Candidates, mapped=True).offsets
        terms = np.zeros((2, offsets[-1]), np.float32)
        terms[:, value_indices(offsets, np.flatnonzero(np.diff(offsets) > 1)).values] = doubtful.priors
        self._store.save(chunk, Priors(*terms))
