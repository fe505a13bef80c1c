"""The last passes over the store: junction probabilities, then each pair's place and all that follows from it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from flatengine.annotation.model import Annotation
from flatengine.bam.records import Records as BamRecords
from flatengine.bam.writer import SortedBam
from flatengine.core.arrays import FloatArray
from flatengine.core.bases import LETTERS
from flatengine.core.jobs import Job, Workers
from flatengine.counts.molecule_totals import MoleculeTotals
from flatengine.genome.coordinates import ranges_of
from flatengine.genome.index import Genome
from flatengine.junctions.classes import classify
from flatengine.placer.evidence.columns import Blocks, Candidates, Evidence, Priors, Reads, normalised
from flatengine.placer.evidence.records import BOUNDED, READ_THROUGH
from flatengine.placer.evidence.store import Chunk, visit_chunks
from flatengine.placer.inference.junction_probability import JunctionEvidence, Support, find_support
from flatengine.placer.inference.posterior import FATES, Choice, choose, log_weights
from flatengine.placer.models.splice_sites import site_bases
from flatengine.placer.passes.lanes import strandedness_of
from flatengine.placer.passes.searches import Searched
from flatengine.placer.priors.catalogue import introns_of
from flatengine.placer.priors.estimation import Expression
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored.bam_records import SampleBam
from flatengine.placer.stored.folder import RunFolder
from flatengine.placer.stored.gene_counts import SampleGenes
from flatengine.placer.stored.junction_reads import JunctionReads, placed_across
from flatengine.placer.stored.molecules import find_molecules, molecule_shares
from flatengine.placer.stored.references import differing_bases
from flatengine.placer.stored.rows import pair_rows, placed_blocks
from flatengine.placer.summary import Moves, SampleSummary


def _count_moves(
    reads: Reads, evidence: Evidence, choice: Choice, expression: Expression, sample: int
) -> dict[str, int]:
    """A pair has moved if one of its multiread mates no longer overlaps its old place."""
    origins = reads.origins.reshape(reads.pairs, reads.mates, 2)
    multi = origins[:, :, 0] >= 0
    pairs = np.flatnonzero(multi.any(axis=1) & (choice.chosen >= 0))
    records, origins = evidence.candidates.records.take(choice.chosen[pairs]), origins[pairs]
    starts, ends = records["starts"][:, : reads.mates], records["ends"][:, : reads.mates]
    left = multi[pairs] & ((starts >= origins[:, :, 1]) | (ends <= origins[:, :, 0]))
    moved = np.flatnonzero(left.any(axis=1))
    mates = left[moved].argmax(axis=1)
    higher = expression.at(sample, starts[moved, mates]) > expression.at(sample, origins[moved, mates, 0])
    return {"aligned": 1, "multireads": int(multi.any(axis=1).sum()), "moved": len(moved), "higher": int(higher.sum())}


def _count_pairs(reads: Reads, evidence: Evidence, choice: Choice) -> Counter[str]:
    records, flags = evidence.candidates.records.take(choice.chosen[choice.chosen >= 0]), evidence.candidates.flags
    counts = Counter[str](dict(zip(FATES, np.bincount(choice.fates, minlength=len(FATES)).tolist(), strict=True)))
    marks = {"spliced": records["strand"], "read through": flags & READ_THROUGH, "bounded": flags & BOUNDED}
    if reads.mates == 2:
        marks["broken"] = records["insert_size"] == 0
    counts.update({name: int(np.count_nonzero(values)) for name, values in marks.items()})
    return counts


def _summarise(
    name: str, sample: int, counts: Counter[str], searched: Searched, molecules: MoleculeTotals | None
) -> SampleSummary:
    model = searched.samples[sample]
    return SampleSummary(
        name=name,
        fates={fate: counts[fate] for fate in FATES},
        spliced=counts["spliced"],
        broken=counts["broken"],
        read_through=counts["read through"],
        bounded=counts["bounded"],
        insert_size=model.insert if model.insert.observed else None,
        strandedness=strandedness_of(chunk for chunk in searched.chunks if chunk.sample == sample),
        sense_share=searched.lanes.sense_share(sample),
        mismatch_rate=model.errors.overall,
        moves=Moves(counts["multireads"], counts["moved"], counts["higher"]) if counts["aligned"] else None,
        lanes=searched.lanes.summaries(sample),
        unplaced_in_common=searched.unplaced_in_common[sample],
        molecules=molecules,
    )


@dataclass(frozen=True)
class Reporter:
    settings: PlaceSettings
    genome: Genome
    annotation: Annotation | None
    searched: Searched
    expression: Expression
    folder: RunFolder
    workers: Workers

    def run(self, bams: Mapping[str, Path], browsable: bool) -> Job[tuple[list[SampleSummary], pl.DataFrame]]:
        """Returns the samples' summaries and the junction table."""
        sums, reads = JunctionEvidence(self.searched.catalogue), JunctionReads()
        yield from visit_chunks("Calling junctions", self.searched.chunks, self.workers, self._support, sums.add)
        probabilities, summaries = sums.probabilities(self.genome).round(4), []
        genes = SampleGenes(self.annotation, self.genome, self.settings) if self.annotation else None
        store, prior, molecules = self.folder.store, self.settings.prior, []
        for number in range(len(self.settings.samples)):
            molecules.append((yield from find_molecules(store, self._chunks(number), prior, self.workers)))
        for number, sample in enumerate(self.settings.samples):
            bam = bams.get(sample.name)
            counts = yield from self._place_sample(number, probabilities, reads, genes, molecules, bam, browsable)
            summaries.append(_summarise(sample.name, number, counts, self.searched, molecules[number]))
        junctions = self._junction_table(probabilities, sums.expected, reads)
        self.folder.save_contigs(self.genome)
        self.folder.save_table("junctions", junctions)
        self.folder.save_table("junction reads", reads.by_sample())
        if genes:
            self.folder.save_table("genes", genes.matrix())
        if genes and any(molecules):
            self.folder.save_table("gene molecules", genes.matrix(of_molecules=True))
        return summaries, junctions

    def _chunks(self, sample: int) -> list[Chunk]:
        return [chunk for chunk in self.searched.chunks if chunk.sample == sample]

    def _support(self, chunk: Chunk) -> Support:
        evidence = self.folder.store.evidence(chunk)
        return find_support(
            evidence, normalised(log_weights(evidence, self.settings.prior), evidence.candidates.offsets)
        )

    def _place_sample(
        self,
        sample: int,
        probabilities: FloatArray,
        junction_reads: JunctionReads,
        genes: SampleGenes | None,
        molecules: Sequence[MoleculeTotals | None],
        bam_path: Path | None,
        browsable: bool,
    ) -> Job[Counter[str]]:
        store, name, totals = self.folder.store, self.settings.samples[sample].name, Counter[str]()
        unaccepted = np.append(probabilities[:-1] < self.settings.min_junction_probability, False)

        def work(chunk: Chunk) -> tuple[Counter[str], pl.DataFrame, BamRecords | None]:
            reads, evidence = store.load(chunk, Reads), store.evidence(chunk)
            choice = choose(evidence, log_weights(evidence, self.settings.prior), unaccepted)
            counts, pairs = _count_pairs(reads, evidence, choice), np.arange(chunk.pairs)
            if len(reads.origins):
                counts.update(_count_moves(reads, evidence, choice, self.expression, sample))
            shares = molecule_shares(store, chunk, molecules)
            if genes:
                genes.add(chunk, evidence, choice.posteriors, shares)
            if browsable:
                known = pl.DataFrame(differing_bases(self.genome, reads, evidence.candidates)._asdict())
                self.folder._save(store.path(chunk, "reference"), known)
                store.save(chunk, placed_blocks(evidence, choice, pairs))
                self.folder.save_pairs(
                    chunk, pair_rows(self.genome, chunk.first_pair + pairs, name, reads.names, evidence, choice)
                )
            else:  # the sort needs the room
                store.remove(chunk, Reads, Candidates, Blocks, Priors)
            records = encoder.records(store, chunk, reads, evidence.candidates, choice) if bam else None
            return counts, placed_across(evidence, choice, shares), records

        def gather(result: tuple[Counter[str], pl.DataFrame, BamRecords | None]) -> None:
            totals.update(result[0])
            junction_reads.add(sample, result[1])
            if bam and result[2]:
                bam.add(result[2])

        chunks = self._chunks(sample)
        with ExitStack() as stack:
            bam = None
            if bam_path:
                encoder = SampleBam(self.genome, self.settings, chunks)
                bam = stack.enter_context(SortedBam(bam_path, encoder.header, self.workers))
            yield from visit_chunks(f"Placing {name}", chunks, self.workers, work, gather)
            if bam:
                yield from bam.finish()
        return totals

    def _junction_table(self, probabilities: FloatArray, expected: FloatArray, reads: JunctionReads) -> pl.DataFrame:
        """Every junction that some candidate takes."""
        catalogue = self.searched.catalogue
        taken = expected[catalogue.entries] > 0
        entries, (starts, ends), forward = (
            catalogue.entries[taken],
            introns_of(catalogue.keys[taken]),
            catalogue.strands[taken] > 0,
        )
        letters = np.full((len(entries), 5), ord("-"), np.uint8)
        letters[:, :2] = LETTERS[site_bases(self.genome, np.where(forward, starts, -ends), 0, 2)]
        letters[:, 3:] = LETTERS[site_bases(self.genome, np.where(forward, ends, -starts), 2, 2)]
        table = ranges_of(self.genome, starts, ends).with_columns(
            strand=pl.Series(["-", "+"]).gather(forward.astype(np.int64)),
            motif=pl.Series(letters.view("S5").ravel(), dtype=pl.Binary).cast(pl.String),
            probability=probabilities[entries],
            expected_reads=expected[entries].round(2),
            entry=entries,
        )
        table = table.join(reads.totals(), "entry", "left", maintain_order="left").fill_null(0)
        return classify(table, self.annotation)
