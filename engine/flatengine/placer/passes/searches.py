"""The two searches, as in an aligner's two-pass mode. A survey finds the junctions that reads show plainly, and the
models are learnt from it; then every pair is aligned again from its seeds, with those junctions, its sample's own
variants, and the models."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from flatengine.annotation.model import Annotation
from flatengine.core.arrays import FloatArray, IntArray, distinct
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.ragged import row_ids
from flatengine.genome.coordinates import positions_of
from flatengine.genome.index import Genome
from flatengine.introns.fitting import fit_intron_lengths
from flatengine.introns.lengths import DEFAULT_PRIOR, IntronLengths
from flatengine.placer.evidence.columns import Candidates, Evidence, Pileup, Reads, Seeds
from flatengine.placer.evidence.records import MAX_INTRON, Records
from flatengine.placer.evidence.store import Chunk, Molecules, Store, visit_chunks
from flatengine.placer.inference.junction_probability import call_junctions
from flatengine.placer.inference.junction_support import SupportTally
from flatengine.placer.inference.pair_support import PairSupport, find_support
from flatengine.placer.intake.batches import LaneBatch
from flatengine.placer.intake.trimming import seeks_usual_adapters
from flatengine.placer.models.learning import learn_sample, trial_reads, unplaced_in_common
from flatengine.placer.models.scoring import GenomeModel, SampleModel, scoring_tables
from flatengine.placer.models.splice_sites import SpliceSites, fit_splice_sites
from flatengine.placer.models.strandedness import KIT_SENSE_SHARES, ExonStrands, StrandTally
from flatengine.placer.models.variants import SampleVariants, learn_variants
from flatengine.placer.passes.lanes import Lanes
from flatengine.placer.passes.survey import LayoutReads, Survey
from flatengine.placer.priors.catalogue import Catalogue, KeySet, block_keys, introns_of, junction_keys
from flatengine.placer.priors.duplicates import count_copies, fragment_keys
from flatengine.placer.priors.estimation import evidence_without_priors
from flatengine.placer.priors.junction_frequency import count_junctions, set_usage
from flatengine.placer.search.blocks import cut_into_blocks
from flatengine.placer.search.candidates import find_candidates
from flatengine.placer.search.loci import split_chained_loci
from flatengine.placer.search.seeds import find_seeds
from flatengine.placer.search.splicing import Sites
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.summary import VariantSummary

# The probability over which a junction of the survey is an example for splice sites and intron lengths. A guess.
_SURE_PROBABILITY = 0.95
# A junction with fewer fragments is judged by the model of splice sites, and must not have shaped it. A guess.
_MIN_EXAMPLE_FRAGMENTS = 3
_NO_KEYS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Searched:
    """What the searches have learnt. The candidates themselves are in the store."""

    chunks: Sequence[Chunk]
    catalogue: Catalogue  # of every junction that a candidate takes, not yet counted
    introns: IntronLengths
    splice_sites: SpliceSites
    learnt_lengths: IntArray  # of the junctions that the survey was sure of
    samples: Sequence[SampleModel]
    variants: Sequence[VariantSummary]  # by sample
    unplaced_in_common: Sequence[str]  # by sample
    lanes: Lanes
    duplicates: Mapping[int, float | None]  # by sample, the share of its pairs that have the ends of an earlier one


class _SurveyedBatch(NamedTuple):
    batch: LaneBatch
    chunks: list[tuple[Chunk, StrandTally, IntArray]]  # each with its votes on strandedness, and its junctions' keys
    layout_reads: LayoutReads


class _Weighed(NamedTuple):
    """A chunk's candidates from the survey, under model 1."""

    chunk: Chunk
    evidence: Evidence
    weights: FloatArray  # what each counts for
    support: PairSupport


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
        self._genome = genome
        self._introns = introns
        self._store = store
        self._scratch = scratch
        self._workers = workers
        self._annotated = _NO_KEYS
        self._exons = None
        max_intron = settings.max_intron or MAX_INTRON
        if annotation:
            allowed = annotation.introns.filter(annotation.intron_lengths <= max_intron)
            self._annotated = distinct(junction_keys(*positions_of(genome, allowed)))
            self._exons = ExonStrands(annotation, genome)
        sites = fit_splice_sites(genome, _NO_KEYS, _NO_KEYS)
        self._model = GenomeModel(genome.known_bases, introns or DEFAULT_PRIOR, sites, min(max_intron, MAX_INTRON))
        self._default_scoring = scoring_tables(self._model, SampleModel())  # before any sample's own models
        self._seeks_adapters = seeks_usual_adapters(settings.adapters)
        self._lanes = Lanes(settings)
        self._chunks: list[Chunk] = []
        self._no_sites = self._catalogue(_NO_KEYS, _NO_KEYS).sites

    def run(self, batches: Iterator[LaneBatch]) -> Job[Searched]:
        """Leaves each chunk's reads and candidates in the store."""
        surveyed_keys = yield from self._survey(batches)
        samples_chunks = [list(chunks) for _, chunks in groupby(self._chunks, lambda chunk: chunk.sample)]
        duplicates = {}
        with closing(self._workers.map(partial(count_copies, self._scratch, self._store), samples_chunks)) as counted:
            for chunks, share in zip(samples_chunks, counted, strict=True):
                duplicates[chunks[0].sample] = share
                yield Progress("Counting PCR copies")
        catalogue, lengths = yield from self._learn_junctions(surveyed_keys)
        yield Progress("Learning variants, insert sizes and error rates")
        trials = self._workers.map(
            lambda sample: self._learn_sample(catalogue, sample), range(self._chunks[-1].sample + 1)
        )
        samples, variants, in_common = zip(*trials, strict=True)
        keys = yield from self._align(catalogue, samples, variants)
        return Searched(
            chunks=self._chunks,
            catalogue=self._catalogue(keys, self._annotated),
            introns=self._model.introns,
            splice_sites=self._model.sites,
            learnt_lengths=lengths,
            samples=samples,
            variants=[each.summary for each in variants],
            unplaced_in_common=in_common,
            lanes=self._lanes,
            duplicates=duplicates,
        )

    def _catalogue(self, keys: IntArray, annotated: IntArray) -> Catalogue:
        return Catalogue.of(self._genome, self._default_scoring, keys, annotated)

    def _junction_keys(self, candidates: Candidates) -> IntArray:
        return distinct(block_keys(cut_into_blocks(candidates, self._no_sites)))

    def _survey(self, batches: Iterator[LaneBatch]) -> Job[IntArray]:
        """The first search, which knows only the annotation's junctions. Returns the keys of those it takes."""
        known = self._catalogue(_NO_KEYS, self._annotated)
        set_usage(known.sites)
        survey = Survey(
            genome=self._genome,
            scoring=scoring_tables(self._model, SampleModel(), survey=True),
            sites=known.sites,
            exons=self._exons,
            seeks_adapters=self._seeks_adapters,
            store=self._store,
            scratch=self._scratch,
        )

        def work(batch: LaneBatch) -> _SurveyedBatch:
            parts, layout_reads = survey.run(batch)
            chunks = []
            for each in parts:
                self._scratch.save(each.chunk, fragment_keys(each.candidates, batch.reads.mates))
                chunks.append((each.chunk, each.strands, self._junction_keys(each.candidates)))
            return _SurveyedBatch(batch, chunks, layout_reads)

        taken = KeySet()
        yield Progress("Looking for junctions", 0.0)
        with closing(self._workers.map(work, batches)) as results:
            for result in results:
                self._lanes.layout_reads += result.layout_reads
                for chunk, strands, keys in result.chunks:
                    self._lanes.add(chunk, strands, is_aligned=len(result.batch.reads.origins) > 0)
                    taken.add(keys)
                yield Progress("Looking for junctions", result.batch.fraction)
        self._chunks = self._lanes.assign_strands()
        return taken.keys()

    def _learn_junctions(self, keys: IntArray) -> Job[tuple[Catalogue, IntArray]]:
        """Count the survey's junctions, and fit splice sites and intron lengths to those that are sure.

        Returns the junctions, ready for the second search, and the intron lengths of the sure ones.
        """
        catalogue = self._catalogue(keys, self._annotated)
        tally = SupportTally(catalogue, is_reinforced=False)

        def weigh(chunk: Chunk) -> _Weighed:
            evidence, posteriors = evidence_without_priors(self._scratch.load(chunk, Candidates), catalogue.sites)
            mates = self._store.load(chunk, Reads, mapped=True).mates
            molecules = self._store.load(chunk, Molecules).values
            support = find_support(evidence, posteriors, molecules, mates, counted=None)
            return _Weighed(chunk, evidence, posteriors * molecules[row_ids(evidence.candidates.offsets)], support)

        def count(weighed: _Weighed) -> None:
            count_junctions(catalogue.sites, weighed.evidence, weighed.weights)
            tally.add(weighed.chunk.sample, weighed.support)

        yield from visit_chunks("Learning splice sites", self._chunks, self._workers, weigh, count)
        support = tally.finish()
        calls = call_junctions(self._genome, catalogue, support, fits=False)
        # An intron is as good an example in whichever copy of its gene it lies.
        sure = (calls.locus > 0.5) & (calls.probabilities > _SURE_PROBABILITY * calls.locus)
        starts, ends = introns_of(catalogue.keys)
        forward = catalogue.strands > 0
        donors, acceptors = np.where(forward, starts, -ends), np.where(forward, ends, -starts)
        examples = sure & (support.witnesses[catalogue.entries] >= _MIN_EXAMPLE_FRAGMENTS) | catalogue.annotated
        sites = fit_splice_sites(self._genome, donors[examples], acceptors[examples])
        lengths = (ends - starts)[sure]
        self._model = replace(self._model, sites=sites, introns=self._introns or fit_intron_lengths(lengths))
        self._default_scoring = scoring_tables(self._model, SampleModel())
        catalogue.score(self._genome, self._default_scoring)
        set_usage(catalogue.sites)
        return catalogue, lengths

    def _learn_sample(self, catalogue: Catalogue, sample: int) -> tuple[SampleModel, SampleVariants, str]:
        """A sample's variants; its models, from a trial search of some of its pairs; and what the unplaced ones of
        those have in common."""
        chunks = [chunk for chunk in self._chunks if chunk.sample == sample]
        variants = learn_variants(self._scratch, chunks)
        reads = trial_reads(self._store, chunks)
        seeds = find_seeds(self._genome.index, reads, self._seeks_adapters)
        known = variants.sites(int(self._genome.starts[-1]))
        candidates = find_candidates(self._genome, self._default_scoring, catalogue.sites, reads, seeds, known)
        model = learn_sample(self._genome, self._model, reads, seeds, candidates)
        return model, variants, unplaced_in_common(reads, seeds, candidates)

    def _align(
        self, catalogue: Catalogue, samples: Sequence[SampleModel], variants: Sequence[SampleVariants]
    ) -> Job[IntArray]:
        """The second search, whose candidates the run keeps. Returns the keys of the junctions that they take."""
        libraries = {(chunk.sample, chunk.strand) for chunk in self._chunks}
        scorings = {(sample, strand): self._scoring(samples[sample], strand) for sample, strand in libraries}

        @lru_cache(maxsize=2)  # the chunks come sample by sample
        def known(sample: int) -> Sites:
            return variants[sample].sites(int(self._genome.starts[-1]))

        def align(chunk: Chunk) -> IntArray:
            reads, seeds = self._store.load(chunk, Reads), self._scratch.load(chunk, Seeds)
            scoring = scorings[chunk.sample, chunk.strand]
            candidates = find_candidates(self._genome, scoring, catalogue.sites, reads, seeds, known(chunk.sample))
            split_chained_loci(candidates)
            self._store.save(chunk, candidates)
            self._scratch.remove(chunk, Seeds, Candidates, Pileup)
            return self._junction_keys(candidates)

        taken = KeySet()
        yield from visit_chunks("Aligning", self._chunks, self._workers, align, taken.add)
        return taken.keys()

    def _scoring(self, model: SampleModel, strand: int) -> Records:
        """The trial's own share of sense pairs is used if it agrees with the chunk's strand; else a kit's."""
        return scoring_tables(
            self._model, model if model.strand == strand else replace(model, sense_share=KIT_SENSE_SHARES[strand])
        )
