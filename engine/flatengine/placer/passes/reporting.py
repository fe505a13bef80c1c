"""The job's last passes: each junction's probability, then each pair's chosen candidate and what follows from it."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from flatengine.annotation.model import Annotation
from flatengine.bam.records import Records as BamRecords
from flatengine.bam.writer import SortedBam
from flatengine.core.jobs import Job, Workers
from flatengine.counts.molecule_totals import MoleculeTotals
from flatengine.genome.index import Genome
from flatengine.placer.evidence.columns import Reads
from flatengine.placer.evidence.records import BOUNDED, READ_THROUGH
from flatengine.placer.evidence.store import Chunk, Molecules, Store, visit_chunks
from flatengine.placer.inference.posterior import FATES, choose, log_weights
from flatengine.placer.passes.junction_calls import CalledJunctions, follow_annotation, gather_support
from flatengine.placer.passes.lanes import strandedness_of
from flatengine.placer.passes.molecules import find_molecules, molecule_shares
from flatengine.placer.passes.searches import Searched
from flatengine.placer.priors.expression import Expression
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored import schema
from flatengine.placer.stored.bam_records import SampleBam
from flatengine.placer.stored.gene_counts import SampleGenes
from flatengine.placer.stored.junction_counts import JunctionCounter, placed_across
from flatengine.placer.stored.junction_shares import SampleJunctions
from flatengine.placer.stored.mates import WholeReads
from flatengine.placer.stored.multireads import departures
from flatengine.placer.stored.profiles import SampleProfiles
from flatengine.placer.stored.references import differing_bases
from flatengine.placer.stored.rows import Placed
from flatengine.placer.stored.schema import Table
from flatengine.placer.stored.splice_counts import SpliceCounter
from flatengine.placer.stored.writing import ChunkWriter, save_sample_table
from flatengine.placer.summary import FalseCalls, Moves, SampleSummary


@dataclass(frozen=True)
class Estimated:
    """All that the earlier passes leave. `store` has each chunk's reads and evidence."""

    settings: PlaceSettings
    genome: Genome
    annotation: Annotation | None
    searched: Searched
    expression: Expression
    store: Store


class Report(NamedTuple):
    samples: list[SampleSummary]
    false_calls: FalseCalls
    tables: dict[Table, pl.DataFrame]  # of junctions and genes


class _ChunkReport(NamedTuple):
    counts: Counter[str]
    introns: pl.DataFrame  # as `placed_across` gives them
    records: BamRecords | None


class _Splicing(NamedTuple):
    """What counts one sample's fragments at junctions."""

    shares: SampleJunctions
    compared: SpliceCounter | None  # a run of one sample has nothing to compare


def _count_moves(reads: Reads, placed: Placed, expression: Expression, sample: int) -> dict[str, int]:
    """For another aligner's file."""
    moved = departures(reads, placed)
    higher = expression.at(sample, moved.starts) > expression.at(sample, moved.old_starts)
    multireads = int((reads.origins.reshape(reads.pairs, reads.mates, 2)[:, :, 0] >= 0).any(axis=1).sum())
    return {"aligned": 1, "multireads": multireads, "moved": len(moved.pairs), "higher": int(higher.sum())}


def _count_pairs(reads: Reads, placed: Placed) -> Counter[str]:
    """By fate, and by each of the traits that cut across the fates."""
    candidates, choice = placed.evidence.candidates, placed.choice
    chosen = candidates.records.take(choice.chosen[choice.chosen >= 0])
    counts = Counter[str](dict(zip(FATES, np.bincount(choice.fates, minlength=len(FATES)).tolist(), strict=True)))
    traits = {
        "spliced": chosen["strand"],
        "read through": candidates.flags & READ_THROUGH,
        "bounded": candidates.flags & BOUNDED,
        "broken": (chosen["insert_size"] == 0) & (reads.mates == 2),
    }
    counts.update({name: int(np.count_nonzero(values)) for name, values in traits.items()})
    return counts


class Reporter:
    def __init__(self, estimated: Estimated, folder: Path, writer: ChunkWriter | None, workers: Workers) -> None:
        """Without a `writer`, the run keeps no reads."""
        self._estimated = estimated
        self._settings = estimated.settings
        self._genome = estimated.genome
        self._searched = estimated.searched
        self._store = estimated.store
        self._folder = folder
        self._writer = writer
        self._workers = workers
        self._samples = [sample.name for sample in estimated.settings.samples]
        self._junctions = JunctionCounter()
        self._genes = SampleGenes(estimated.annotation, self._genome) if estimated.annotation else None
        self._profiles = SampleProfiles(estimated.annotation, self._genome, self._samples, self._searched.chunks)
        self._molecules: list[MoleculeTotals | None] = []  # by sample

    def run(self, bams: Mapping[str, Path]) -> Job[Report]:
        """Write a BAM file for each sample that `bams` names. The store is emptied on the way."""
        support = yield from gather_support(self._store, self._searched, self._settings.prior, self._workers)
        junctions = CalledJunctions.of(self._genome, self._estimated.annotation, self._searched.catalogue, support)
        for sample in range(len(self._samples)):
            totals = yield from find_molecules(self._store, self._chunks(sample), self._settings.prior, self._workers)
            self._molecules.append(totals)
        summaries = []
        for sample, name in enumerate(self._samples):
            counts = yield from self._place_sample(sample, junctions, bams.get(name))
            summaries.append(self._summary(sample, counts))
        tables = {
            schema.JUNCTIONS: junctions.table(self._junctions.totals()),
            schema.SAMPLE_PROFILES: self._profiles.table([*map(self._duplicates, range(len(self._samples)))]),
        }
        if self._genes:
            tables[schema.GENE_SHARING] = self._genes.sharing()
        return Report(summaries, junctions.calls.false_calls(self._settings.min_junction_probability), tables)

    def _duplicates(self, sample: int) -> float | None:
        totals = self._molecules[sample]
        return 1 - totals.molecules / totals.reads if totals and totals.reads else self._searched.duplicates.get(sample)

    def _chunks(self, sample: int) -> list[Chunk]:
        return [chunk for chunk in self._searched.chunks if chunk.sample == sample]

    def _place_sample(self, sample: int, junctions: CalledJunctions, bam_path: Path | None) -> Job[Counter[str]]:
        name, chunks, counts = self._samples[sample], self._chunks(sample), Counter[str]()
        splicing = _Splicing(
            SampleJunctions(self._samples), SpliceCounter(junctions.introns()) if len(self._samples) > 1 else None
        )
        with ExitStack() as stack:
            bam = encoder = None
            if bam_path:
                encoder = SampleBam(self._genome, name, chunks)
                bam = stack.enter_context(SortedBam(bam_path, encoder.header, self._workers))

            def work(chunk: Chunk) -> _ChunkReport:
                return self._place_chunk(chunk, junctions, encoder, splicing)

            def gather(report: _ChunkReport) -> None:
                counts.update(report.counts)
                self._junctions.add(report.introns)
                if bam and report.records:
                    bam.add(report.records)

            yield from visit_chunks(f"Placing {name}", chunks, self._workers, work, gather)
            if bam:
                yield from bam.finish()
        tables = {
            schema.JUNCTION_COUNTS: self._junctions.end_sample(name, any(self._molecules)),
            schema.JUNCTION_SHARES: splicing.shares.counts(any(self._molecules)),
        }
        if splicing.compared:
            tables[schema.SPLICE_COUNTS] = splicing.compared.counts()
        if self._genes:
            tables[schema.GENE_COUNTS] = self._genes.end_sample(name, any(self._molecules))
        for table, rows in tables.items():
            save_sample_table(self._folder, table, sample, rows)
        return counts

    def _place_chunk(
        self, chunk: Chunk, junctions: CalledJunctions, encoder: SampleBam | None, splicing: _Splicing
    ) -> _ChunkReport:
        store = self._store
        reads, evidence = store.load(chunk, Reads), store.evidence(chunk)
        whole = WholeReads.of(reads, store.uncut(chunk), store.extras(chunk)) if encoder or self._writer else None
        shares = molecule_shares(store, chunk, self._molecules)
        originals = store.load(chunk, Molecules).values if splicing.compared else np.empty(0)
        store.clear(chunk)  # the kept tables and the BAM file's sort need the room

        if junctions.annotation:
            follow_annotation(evidence, junctions.annotated_strands)
        uncalled = junctions.uncalled(self._settings.min_junction_probability)
        placed = Placed(evidence, choose(evidence, log_weights(evidence, self._settings.prior), uncalled))
        counts = _count_pairs(reads, placed)
        if len(reads.origins):
            counts.update(_count_moves(reads, placed, self._estimated.expression, chunk.sample))
        splicing.shares.add(chunk, placed, shares)
        if splicing.compared:
            splicing.compared.add(placed, chunk.strand, originals, shares if self._molecules[chunk.sample] else None)
        self._profiles.add(chunk, placed)
        if self._genes:
            self._genes.add(chunk, placed, shares)
        if whole and self._writer:
            self._writer.save_reads(chunk, whole, differing_bases(self._genome, reads, evidence.candidates), placed)
            self._writer.save_evidence(chunk, self._samples[chunk.sample], reads, placed, shares)
        introns = placed_across(placed, np.full(chunk.pairs, chunk.sample), shares)
        records = encoder.records(chunk, whole, placed.clipped_at(uncalled)) if whole and encoder else None
        return _ChunkReport(counts, introns, records)

    def _summary(self, sample: int, counts: Counter[str]) -> SampleSummary:
        searched = self._searched
        model = searched.samples[sample]
        return SampleSummary(
            name=self._samples[sample],
            fates={fate: counts[fate] for fate in FATES},
            spliced=counts["spliced"],
            broken=counts["broken"],
            read_through=counts["read through"],
            bounded=counts["bounded"],
            insert_size=model.insert if model.insert.observed else None,
            strandedness=strandedness_of(self._chunks(sample)),
            sense_share=searched.lanes.sense_share(sample),
            mismatch_rate=model.errors.overall,
            moves=Moves(counts["multireads"], counts["moved"], counts["higher"]) if counts["aligned"] else None,
            lanes=searched.lanes.summaries(sample),
            unplaced_in_common=searched.unplaced_in_common[sample],
            molecules=self._molecules[sample],
            variants=searched.variants[sample],
        )
