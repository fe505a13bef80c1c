"""Estimating the priors of models 2 and 3 together, each given the other, in passes over the stored candidates.

Lou et al. 2011 take one prior at a time, from plain counts. Here the passes are:

1. Count the junctions, with the posteriors that the likelihood alone gives.
2. Update the junction counts, and make the transcription units.
3. Estimate each sample's expression, in passes of its own (`sample_expression.py`).
4. Update the junction counts with that, twice.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from flatengine.core.arrays import FloatArray
from flatengine.core.jobs import Item, Job, Progress, Result, Workers
from flatengine.core.ragged import row_ids, row_softmax, value_indices
from flatengine.placer.evidence.columns import Candidates, Evidence, Priors
from flatengine.placer.evidence.likelihood import log_likelihoods
from flatengine.placer.evidence.store import Chunk, Molecules, Posteriors, Store, visit_chunks
from flatengine.placer.priors.expression import Coverage, Expression
from flatengine.placer.priors.fits import coverage_weights, fits_of, unique_pairs
from flatengine.placer.priors.junction_frequency import count_junctions, update_leave_one_out
from flatengine.placer.priors.sample_expression import SampleExpression
from flatengine.placer.search.blocks import cut_into_blocks
from flatengine.placer.search.splicing import Sites
from flatengine.reads.fragments.spool import scratch_file

_WEIGHING = Progress("Weighing multireads")


def evidence_without_priors(candidates: Candidates, sites: Sites) -> tuple[Evidence, FloatArray]:
    """The evidence with flat priors, and each candidate's posterior under model 1."""
    flat = np.zeros(len(candidates.records), np.float32)
    posteriors = row_softmax(log_likelihoods(candidates.records), candidates.offsets)
    return Evidence(candidates, cut_into_blocks(candidates, sites), Priors(flat, flat)), posteriors


class _Ambiguous(NamedTuple):
    """A chunk's pairs that have several candidates. The arrays are by candidate."""

    chunk: Chunk
    evidence: Evidence
    posteriors: FloatArray  # with which they are counted
    log_expression: FloatArray
    molecules: FloatArray  # by pair


class Estimation:
    """Pairs with one candidate are counted once. The ambiguous ones are copied to `scratch`, and visited again."""

    def __init__(self, store: Store, scratch: Store, chunks: Sequence[Chunk], sites: Sites, workers: Workers) -> None:
        self._store = store
        self._scratch = scratch
        self._chunks = chunks
        self._sites = sites
        self._workers = workers

    def run(self, extent: int) -> Job[Expression]:
        """Leaves each chunk's blocks and priors in the store. `extent` is the end of the genome's last contig."""
        coverage = Coverage(extent)

        def count(result: tuple[Evidence, FloatArray, FloatArray]) -> None:
            evidence, weights, unique_weights = result
            count_junctions(self._sites, evidence, weights)
            coverage.add(evidence, unique_weights)

        yield from visit_chunks("Counting junctions", self._chunks, self._workers, self._set_ambiguous_aside, count)
        yield from self._update_junctions(None, self._save_fits, lambda result: coverage.add(*result))
        unstranded = {chunk.sample for chunk in self._chunks if not chunk.strand}
        samples = range(self._chunks[-1].sample + 1)
        units = coverage.covered_regions().linked(self._sites.entries)
        expression = Expression(units, [sample not in unstranded for sample in samples], [])
        expression = yield from self._with_abundances(expression)
        yield from self._update_junctions(expression)
        yield from self._update_junctions(expression, self._save_priors)
        return expression

    def _with_abundances(self, expression: Expression) -> Job[Expression]:
        """They are mapped from a file, since for a large genome each sample's take many megabytes."""
        samples = len(expression.stranded)
        with scratch_file() as file:
            for sample in range(samples):
                chunks = [chunk for chunk in self._chunks if chunk.sample == sample]
                passes = SampleExpression(self._store, self._scratch, expression, chunks, self._visit)
                file.write((yield from passes.abundances()).data)
            file.flush()
            mapped = np.asarray(np.memmap(file, np.float32, "r"))
        return replace(expression, abundances=list(mapped.reshape(samples, -1)))

    def _visit(
        self, work: Callable[[Item], Result], items: Iterable[Item], gather: Callable[[Result], object]
    ) -> Job[None]:
        """As `visit_chunks`, but the many short passes show as one stage."""
        with closing(self._workers.map(work, items)) as results:
            for result in results:
                gather(result)
                yield _WEIGHING

    def _set_ambiguous_aside(self, chunk: Chunk) -> tuple[Evidence, FloatArray, FloatArray]:
        """Returns all the chunk's evidence, what each candidate counts for, and that again for the unique ones."""
        evidence, posteriors = evidence_without_priors(self._store.load(chunk, Candidates), self._sites)
        self._store.save(chunk, evidence.blocks)
        counts, molecules = np.diff(evidence.candidates.offsets), self._store.load(chunk, Molecules).values
        ambiguous = evidence.take(np.flatnonzero(counts > 1))
        self._scratch.save(chunk, ambiguous.candidates._replace(cigars=np.empty(0, np.uint32)))
        self._scratch.save(chunk, ambiguous.blocks)
        self._scratch.save(chunk, ambiguous.priors)
        records = evidence.candidates.records
        is_unique = np.repeat(counts == 1, counts)
        self._scratch.save(chunk, unique_pairs(records, np.flatnonzero(is_unique), molecules[counts == 1]))
        self._scratch.save(chunk, Molecules(molecules[counts > 1]))
        self._scratch.save(chunk, Posteriors(posteriors[~is_unique]))
        weights = posteriors * molecules.repeat(counts)
        return evidence, weights, weights * is_unique

    def _update_junctions(
        self,
        expression: Expression | None,
        work: Callable[[Chunk, Evidence], Any] = lambda *_: None,
        gather: Callable[[Any], object] = lambda _: None,
    ) -> Job[None]:
        """Give the ambiguous pairs new priors and posteriors, then `work` on each chunk of them and `gather` that.

        Loading and saving go side by side. The update goes chunk after chunk, since all share the counts.
        """

        def load(chunk: Chunk) -> _Ambiguous:
            evidence = self._scratch.evidence(chunk)
            records = evidence.candidates.records
            log_expression = expression.log_priors(chunk, records) if expression else np.zeros(len(records))
            posteriors, molecules = self._scratch.load(chunk, Posteriors), self._scratch.load(chunk, Molecules)
            return _Ambiguous(chunk, evidence, posteriors.values, log_expression, molecules.values)

        def update(pairs: _Ambiguous) -> _Ambiguous:
            log_weights = log_likelihoods(pairs.evidence.candidates.records) + pairs.log_expression
            log_junctions = update_leave_one_out(
                self._sites, pairs.evidence, log_weights, pairs.posteriors, pairs.molecules
            )
            priors = Priors(pairs.log_expression.astype(np.float32), log_junctions.astype(np.float32))
            return pairs._replace(evidence=pairs.evidence._replace(priors=priors))

        def save(pairs: _Ambiguous) -> Any:
            self._scratch.save(pairs.chunk, pairs.evidence.priors)
            self._scratch.save(pairs.chunk, Posteriors(pairs.posteriors))
            return work(pairs.chunk, pairs.evidence)

        with closing(self._workers.map(load, self._chunks)) as loaded:
            yield from self._visit(save, map(update, loaded), gather)

    def _save_fits(self, chunk: Chunk, ambiguous: Evidence) -> tuple[Evidence, FloatArray]:
        """Before expression bears on the junction counts, which thus still treat identical copies alike."""
        weights = coverage_weights(ambiguous)
        self._scratch.save(chunk, fits_of(ambiguous, weights))
        return ambiguous, weights * self._scratch.load(chunk, Molecules).values[row_ids(ambiguous.candidates.offsets)]

    def _save_priors(self, chunk: Chunk, ambiguous: Evidence) -> None:
        offsets = self._store.load(chunk, Candidates, mapped=True).offsets
        indices = value_indices(offsets, np.flatnonzero(np.diff(offsets) > 1)).values
        priors = Priors(np.zeros(offsets[-1], np.float32), np.zeros(offsets[-1], np.float32))
        priors.expression[indices] = ambiguous.priors.expression
        priors.junctions[indices] = ambiguous.priors.junctions
        self._store.save(chunk, priors)
