"""The two searches. A survey finds the junctions that reads show plainly, and the models are learnt from it; then
every pair is aligned again from its seeds, with those junctions and models."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from flatengine.annotation.model import Annotation
from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.genome.coordinates import positions_of
from flatengine.genome.index import Genome
from flatengine.introns.fitting import fit_intron_lengths
from flatengine.introns.lengths import DEFAULT_PRIOR, IntronLengths
from flatengine.placer.evidence.columns import Candidates, Evidence, Reads, Seeds
from flatengine.placer.evidence.records import MAX_INTRON, Records
from flatengine.placer.evidence.store import Chunk, Store, visit_chunks
from flatengine.placer.inference.junction_probability import JunctionEvidence, Support, find_support
from flatengine.placer.intake.deliveries import LaneBatch
from flatengine.placer.intake.trimming import seeks_usual_adapters
from flatengine.placer.models.learning import learn_sample, trial_reads, unplaced_in_common
from flatengine.placer.models.scoring import GenomeModel, SampleModel, scoring_tables
from flatengine.placer.models.splice_sites import fit_splice_sites
from flatengine.placer.models.strandedness import KIT_SHARES, ExonStrands, Tally
from flatengine.placer.passes.lanes import Lanes
from flatengine.placer.passes.survey import LayoutReads, Survey
from flatengine.placer.priors.catalogue import Catalogue, KeySet, block_keys, introns_of, junction_keys
from flatengine.placer.priors.estimation import count_junctions, weighed_by_likelihood
from flatengine.placer.priors.frequencies import set_shares
from flatengine.placer.search.blocks import cut_into_blocks
from flatengine.placer.search.candidates import find_candidates
from flatengine.placer.search.loci import part_chained_loci
from flatengine.placer.search.seeds import find_seeds
from flatengine.placer.settings import PlaceSettings

_SURE = 0.95
_NO_KEYS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Searched:
    chunks: Sequence[Chunk]
    catalogue: Catalogue  # of every junction that a candidate takes, not yet counted
    introns: IntronLengths
    learnt_lengths: IntArray  # of the junctions that the survey was sure of
    samples: Sequence[SampleModel]
    unplaced_in_common: Sequence[str]  # by sample
    lanes: Lanes


class SearchPasses:
    def __init__(
        self,
        settings: PlaceSettings,
        genome: Genome,
        annotation: Annotation | None,
        introns: IntronLengths | None,
        store: Store,
        scratch: Store,
        workers: Workers,
    ) -> None:
        """Without `introns`, their lengths are learnt from the run."""
        self._genome, self._introns, self._store, self._scratch, self._workers = (
            genome,
            introns,
            store,
            scratch,
            workers,
        )
        longest, self._annotated, self._exons = settings.max_intron or MAX_INTRON, _NO_KEYS, None
        if annotation:
            allowed = annotation.introns.filter(annotation.intron_lengths <= longest)
            self._annotated = np.unique(junction_keys(*positions_of(genome, allowed)))
            self._exons = ExonStrands(annotation, genome)
        sites = fit_splice_sites(genome, _NO_KEYS, _NO_KEYS)
        self._model = GenomeModel(genome.known_bases, introns or DEFAULT_PRIOR, sites, min(longest, MAX_INTRON))
        self._plain_scoring = scoring_tables(self._model, SampleModel())  # before any sample's own models
        self._seeks_adapters, self._lanes = seeks_usual_adapters(settings.adapters), Lanes(settings)
        self._chunks: list[Chunk] = []
        self._empty = self._catalogue(_NO_KEYS, _NO_KEYS)

    def run(self, deliveries: Iterator[LaneBatch]) -> Job[Searched]:
        """Leaves each chunk's reads and candidates in the store."""
        keys = yield from self._survey(deliveries)
        catalogue, lengths = yield from self._learn_junctions(keys)
        yield Progress("Learning insert sizes and error rates")
        trials = self._workers.map(
            lambda sample: self._learn_sample(catalogue, sample), range(self._chunks[-1].sample + 1)
        )
        samples, losses = zip(*trials, strict=True)
        kinds, taken = {(chunk.sample, chunk.strand) for chunk in self._chunks}, KeySet()
        scorings = {(sample, strand): self._scoring(samples[sample], strand) for sample, strand in kinds}

        def align(chunk: Chunk) -> IntArray:
            reads, seeds = self._store.load(chunk, Reads), self._scratch.load(chunk, Seeds)
            candidates = find_candidates(
                self._genome, scorings[chunk.sample, chunk.strand], catalogue.sites, reads, seeds
            )
            part_chained_loci(candidates)
            self._store.save(chunk, candidates)
            self._scratch.remove(chunk, Seeds, Candidates)
            return self._keys_of(candidates)

        yield from visit_chunks("Aligning", self._chunks, self._workers, align, taken.add)
        final = self._catalogue(taken.keys(), self._annotated)
        return Searched(self._chunks, final, self._model.introns, lengths, samples, losses, self._lanes)

    def _catalogue(self, keys: IntArray, annotated: IntArray) -> Catalogue:
        return Catalogue.of(self._genome, self._plain_scoring, keys, annotated)

    def _keys_of(self, candidates: Candidates) -> IntArray:
        return np.unique(block_keys(cut_into_blocks(candidates, self._empty.sites)))

    def _survey(self, deliveries: Iterator[LaneBatch]) -> Job[IntArray]:
        known = self._catalogue(_NO_KEYS, self._annotated)
        set_shares(known.sites)
        scoring, found = scoring_tables(self._model, SampleModel(), survey=True), KeySet()

        survey = Survey(
            self._genome, scoring, known.sites, self._exons, self._seeks_adapters, self._store, self._scratch
        )

        def work(delivery: LaneBatch) -> tuple[LaneBatch, list[tuple[Chunk, Tally, IntArray]], LayoutReads]:
            parts, layout_reads = survey.run(delivery)
            return (
                delivery,
                [(each.chunk, each.strands, self._keys_of(each.candidates)) for each in parts],
                layout_reads,
            )

        yield Progress("Looking for junctions", 0.0)
        with closing(self._workers.map(work, deliveries)) as results:
            for delivery, parts, layout_reads in results:
                self._lanes.layout_reads += layout_reads
                for chunk, strands, keys in parts:
                    self._lanes.add(chunk, strands, is_aligned=len(delivery.reads.origins) > 0)
                    found.add(keys)
                yield Progress("Looking for junctions", delivery.fraction)
        self._chunks = self._lanes.settle()
        return found.keys()

    def _learn_junctions(self, keys: IntArray) -> Job[tuple[Catalogue, IntArray]]:
        """Count the survey's junctions, and fit splice sites and intron lengths to those that are sure."""
        catalogue = self._catalogue(keys, self._annotated)
        sums = JunctionEvidence(catalogue)

        def weigh(chunk: Chunk) -> tuple[Evidence, FloatArray, Support]:
            evidence, posteriors = weighed_by_likelihood(self._scratch.load(chunk, Candidates), catalogue.sites)
            return evidence, posteriors, find_support(evidence, posteriors)

        def count(result: tuple[Evidence, FloatArray, Support]) -> None:
            count_junctions(catalogue.sites, *result[:2])
            sums.add(result[2])

        yield from visit_chunks("Learning splice sites", self._chunks, self._workers, weigh, count)
        sure = sums.probabilities(self._genome)[catalogue.entries] > _SURE
        starts, ends = introns_of(catalogue.keys)
        examples, forward = sure | catalogue.annotated, catalogue.strands > 0
        sites = fit_splice_sites(
            self._genome, np.where(forward, starts, -ends)[examples], np.where(forward, ends, -starts)[examples]
        )
        lengths = (ends - starts)[sure]
        self._model = replace(self._model, sites=sites, introns=self._introns or fit_intron_lengths(lengths))
        self._plain_scoring = scoring_tables(self._model, SampleModel())
        catalogue.score(self._genome, self._plain_scoring)
        set_shares(catalogue.sites)
        return catalogue, lengths

    def _learn_sample(self, catalogue: Catalogue, sample: int) -> tuple[SampleModel, str]:
        """With what its unplaced pairs have in common."""
        reads = trial_reads(self._store, [chunk for chunk in self._chunks if chunk.sample == sample])
        seeds = find_seeds(self._genome.index, reads, self._seeks_adapters)
        trial = reads, seeds, find_candidates(self._genome, self._plain_scoring, catalogue.sites, reads, seeds)
        return learn_sample(self._genome, self._model, *trial), unplaced_in_common(*trial)

    def _scoring(self, model: SampleModel, strand: int) -> Records:
        """The trial's own share of sense pairs is used where it agrees with the chunk's strand."""
        return scoring_tables(
            self._model, model if model.strand == strand else replace(model, sense_share=KIT_SHARES[strand])
        )
