"""A finished run, read from its folder. Tables are 1-based and inclusive; a junction's range is its intron's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.annotation.model import Annotation
from flatengine.bam.records import Records as BamRecords
from flatengine.bam.writer import SortedBam
from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.bases import decode
from flatengine.core.errors import FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.core.ragged import value_indices
from flatengine.counts.matrices import junction_matrix, whole
from flatengine.genome.coordinates import positions_of
from flatengine.genome.index import Genome
from flatengine.genome.locus import Locus
from flatengine.introns.lengths import IntronLengths
from flatengine.placer.evidence.columns import Evidence, Reads, Uncut, normalised
from flatengine.placer.evidence.store import Chunk, PlacedBlocks, visit_chunks
from flatengine.placer.inference.posterior import Choice, log_weights
from flatengine.placer.settings import Prior
from flatengine.placer.stored.alignments import alignment_rows
from flatengine.placer.stored.bam_records import SampleBam
from flatengine.placer.stored.folder import RunFolder
from flatengine.placer.stored.gene_counts import SampleGenes
from flatengine.placer.stored.junction_reads import READ_COUNTS, placed_across
from flatengine.placer.stored.mates import placed_mates
from flatengine.placer.stored.molecules import molecule_shares
from flatengine.placer.stored.references import ReferenceBases, differing_bases
from flatengine.placer.stored.regions import Region, blocks_before, blocks_near, describe_region, with_moved
from flatengine.placer.stored.rows import candidate_rows, mate_rows, pair_rows, placed_blocks
from flatengine.placer.stored.verdicts import VerdictApplier, junctions_judged
from flatengine.placer.summary import Fate
from flatengine.tables.alignments import ALIGNMENTS
from flatengine.verdicts import PLACEMENTS, Verdict, Verdicts

_LISTED = 0.05  # junctions less probable are listed only if a read is placed across them
_PLACE = ["contig", "start", "end"]
_JUNCTION_COLUMNS = (
    *(*_PLACE, "strand", "motif", "probability", "unique_reads", "placed_reads", "max_anchor", "class", "gene"),
    *("gene_name", "expected_reads", "entropy", "left_anchor", "right_anchor", "accepted"),
)


@dataclass(frozen=True)
class _Revision:
    """The pairs of a chunk that the verdicts move."""

    pairs: IntArray
    before: tuple[Evidence, Choice]
    after: tuple[Evidence, Choice]


class StoredPlacement:
    """Every table and export has the verdicts applied. Probabilities of junctions stay as the run gave them."""

    def __init__(self, folder: Path, verdicts: Verdicts | None = None) -> None:
        self._folder, self._verdicts = RunFolder(folder), verdicts or Verdicts()
        self._rejected = junctions_judged(self._verdicts, Verdict.REJECTED)
        self._chosen = self._verdicts.keys(PLACEMENTS, "choice").rename({"choice": "place"})
        self._record, self.contigs, self._store = self._folder.record(), self._folder.contigs(), self._folder.store
        self.summary = self._record.summary
        self._samples = [sample.name for sample in self.summary.samples]
        self._molecules = [sample.molecules for sample in self.summary.samples]
        self._molecule_column = ["molecules"] if any(self._molecules) else []

    def junctions(self, sample: str | None = None) -> pl.DataFrame:
        """The junction table, with the doubtful ones too: their `accepted` is false. For one sample, the junctions
        that its reads cross, with its own `placed_reads` and `unique_reads`. With UMIs it has `molecules` too."""
        reads = self._junction_reads.filter(sample=self._samples.index(sample)) if sample else self._junction_reads
        counts = reads.group_by("entry").agg(READ_COUNTS.sum())
        table = self._junctions.drop(READ_COUNTS).join(counts, "entry", "left", maintain_order="left")
        crossed = pl.col("placed_reads") > 0
        listed = crossed if sample else crossed | (pl.col("probability") >= _LISTED) | pl.col("accepted")
        return table.fill_null(0).filter(listed).select(*_JUNCTION_COLUMNS, *self._molecule_column)

    def junction_counts(self) -> pl.DataFrame:
        """sample contig start end strand reads, and with UMIs molecules, for accepted junctions."""
        counts = (
            self._junctions.filter("accepted")
            .select("entry", *_PLACE, "strand")
            .join(self._junction_reads, "entry", maintain_order="left_right")
        )
        names = pl.lit(pl.Series(self._samples)).gather(pl.col("sample"))
        return counts.filter(pl.col("placed_reads") > 0).select(
            names.alias("sample"), *_PLACE, "strand", pl.col("placed_reads").alias("reads"), *self._molecule_column
        )

    def junction_matrix(self, sample: str | None = None, reads: bool = False) -> pl.DataFrame:
        """The same, with a column for each sample, or for one: of molecules where there are UMIs, unless of `reads`."""
        counts, column = self.junction_counts(), "molecules" if any(self._molecules) and not reads else "reads"
        samples = {name: counts.filter(sample=name) for name in self._samples if sample in (None, name)}
        return junction_matrix(samples, column)

    def gene_counts(self, sample: str | None = None, reads: bool = False) -> pl.DataFrame:
        """The matrix of genes by samples, or one sample's column: of molecules where there are UMIs, unless `reads`."""
        matrix = self._gene_matrix(any(self._molecules) and not reads)
        return matrix.select(pl.nth(0, 1 + self._samples.index(sample))) if sample else matrix

    def _gene_matrix(self, of_molecules: bool) -> pl.DataFrame:
        if not self.summary.settings.annotation:
            raise FlatError("Genes can be counted only in a run with an annotation.")
        if not (len(self._rejected) or len(self._chosen)):
            return self._folder.table("gene molecules" if of_molecules else "genes")
        return self._genes.matrix(of_molecules)

    @cached_property
    def _genes(self) -> SampleGenes:
        if not self.summary.settings.annotation:
            raise FlatError("Genes can be counted only in a run with an annotation.")
        annotation = Annotation(self._folder.table("transcripts"), "")
        genes = SampleGenes(annotation, self.contigs, self.summary.settings)
        for chunk in self._record.chunks:
            evidence, choice = self._judged(chunk)
            genes.add(chunk, evidence, choice.posteriors, self._shares(chunk))
        return genes

    def counts(self, unit: Literal["gene", "junction"]) -> pl.DataFrame:
        """`sample id reads molecules`, unrounded; then `length` for genes, or `contig start end strand`."""
        if unit == "gene":
            return self._genes.counts(any(self._molecules))
        molecules = pl.col("molecules") if any(self._molecules) else pl.lit(None)
        return self.junction_counts().select(
            "sample",
            pl.format("{}:{}-{}", *_PLACE).alias("id"),
            pl.col("reads").cast(pl.Float64),
            molecules.cast(pl.Float64).alias("molecules"),
            *_PLACE,
            "strand",
        )

    def alignments(self, locus: Locus, sample: str | None = None, genome: Genome | None = None) -> pl.DataFrame:
        """A row for each aligned mate that overlaps the locus, by `start`. An older run needs its `genome`."""
        starts, ends = positions_of(self.contigs, pl.DataFrame({"contig": [locus.contig], "start": [1], "end": [1]}))
        if not ends[0]:
            return ALIGNMENTS.to_frame()
        length = int(self.contigs.lengths[self.contigs.numbers[locus.contig]])
        low, high = starts[0] + max(locus.start, 1) - 1, starts[0] + min(locus.end, length)
        parts = [ALIGNMENTS.to_frame()]
        for chunk in self._chunks(sample):
            blocks = self._blocks(chunk, starts[0], high).records
            pairs = np.unique(blocks["pair"][np.maximum(blocks["end"], blocks["next_start"]) > low]).astype(np.int64)
            if not len(pairs):
                continue
            reads, uncut = self._store.load(chunk, Reads).take(pairs), self._store.uncut(chunk)
            if uncut:
                rows = (pairs[:, None] * reads.mates + np.arange(reads.mates)).ravel()
                kept = value_indices(uncut.offsets, rows)
                uncut = Uncut(uncut.codes[kept.values], kept.offsets, uncut.qualities[kept.values], uncut.heads[rows])
            evidence, choice = self._judge.choose(self._store.evidence(chunk).take(pairs), chunk.first_pair + pairs)
            if (path := self._store.path(chunk, "reference")).exists():
                known = ReferenceBases(*(column.to_numpy() for column in pl.read_parquet(path, glob=False)))
            elif genome:
                known = differing_bases(genome, reads, evidence.candidates)
            else:
                raise FlatError("This run was made by an older FlatGUI, so its alignments need its genome.")
            mates = placed_mates(reads, uncut, evidence.candidates, choice)
            aligned = mates.aligned
            rows = np.flatnonzero((aligned.cigars.lengths > 0) & (aligned.starts < high) & (aligned.ends > low))
            names = pl.DataFrame({"read_id": chunk.first_pair + pairs, "read": reads.names.as_strings()})
            names = names.with_columns(sample=pl.lit(self._samples[chunk.sample]))
            parts.append(alignment_rows(self.contigs, names, mates, rows, known))
        return pl.concat(parts).sort("start", "read_id", "mate")

    def _shares(self, chunk: Chunk, pairs: IntArray | None = None) -> FloatArray | None:
        shares = molecule_shares(self._store, chunk, self._molecules)
        return shares if shares is None or pairs is None else shares[pairs]

    def _revised_pairs(self, chunks: Sequence[Chunk]) -> pl.LazyFrame:
        rows, revisions = self._folder.pairs(chunks), self._revisions
        revised = [self._pair_rows(c, revisions[c].pairs, *revisions[c].after) for c in chunks if c in revisions]
        return rows.update(pl.concat(revised).lazy(), "pair_id", include_nulls=True) if revised else rows

    def pairs(self, fate: Fate | None = None) -> pl.LazyFrame:
        """pair_id sample read fate loci probability contig start end."""
        rows = self._revised_pairs(self._record.chunks)
        return rows.filter(fate=fate.value) if fate else rows

    def pairs_by_chunk(self, sample: str | None = None) -> Iterator[pl.LazyFrame]:
        return (self._revised_pairs([chunk]) for chunk in self._chunks(sample))

    def sequences(self, pair_id: int) -> list[tuple[str, str]]:
        """Each mate's bases and qualities, as sequenced."""
        chunk, pairs = self._find(pair_id)
        reads = self._store.load(chunk, Reads, mapped=True).take(pairs)
        qualities = reads.bases._replace(values=reads.qualities + 33)
        return [(decode(reads.bases.row(mate)), qualities.row(mate).tobytes().decode()) for mate in range(reads.mates)]

    def candidates(self, pair_id: int) -> pl.DataFrame:
        """place contig start end strand cigar mate_contig mate_start mate_end mate_cigar chosen mismatches insert_size;
        the natural logarithms bases intron_lengths splice_sites mate_gap expression junction_frequency;
        the probabilities model_1 model_2 model_3 both, and probability (by the run's prior and the verdicts)."""
        chunk, pairs = self._find(pair_id)
        evidence, choice = self._judged(chunk, pairs)
        records, _, offsets, *_ = evidence.candidates
        models = zip(("model_1", "model_2", "model_3", "both"), get_args(Prior), strict=True)
        rows = candidate_rows(self.contigs, evidence.candidates).with_columns(
            place=self._places(chunk, pairs),
            chosen=np.arange(len(records)) == choice.chosen[0],
            mismatches=records["edits"].sum(axis=1),
            insert_size=pl.Series(records["insert_size"].copy()).replace(0, None),
            bases=records["sequence_loglik"].astype(np.float64),
            **{term: records[term].astype(np.float64) for term in ("intron_lengths", "splice_sites", "mate_gap")},
            expression=evidence.priors.expression.astype(np.float64),
            junction_frequency=evidence.priors.junctions.astype(np.float64),
            **{name: normalised(log_weights(evidence, prior), offsets) for name, prior in models},
            probability=choice.posteriors,
        )
        return rows.sort("chosen", "probability", descending=True, maintain_order=True)

    def junction_reads(self, contig: str, start: int, end: int) -> pl.DataFrame:
        """pair_id sample read mate fate loci probability contig start end strand cigar anchor; a row for each pair."""
        starts, ends = positions_of(self.contigs, pl.DataFrame({"contig": [contig], "start": [start], "end": [end]}))
        found = (
            (chunk, blocks_before(self._blocks(chunk, starts[0], starts[0]), starts, ends))
            for chunk in self._record.chunks
        )
        return pl.concat(
            self._reads_across(chunk, blocks) for chunk, blocks in found if len(blocks.starts) or not chunk.first_pair
        )

    def region(self, contig: str, start: int, end: int, sample: str | None = None) -> Region:
        """The depth of aligned bases, and the junctions whose introns overlap the region."""
        number = self.contigs.numbers[contig]
        origin, length = int(self.contigs.starts[number]) - 1, int(self.contigs.lengths[number])
        start = min(max(start, 1), length)
        low, high = origin + start, origin + min(max(end, start), length) + 1
        reaching = self._junctions.filter(
            pl.col("contig") == contig, pl.col("end") >= start, pl.col("placed_reads") > 0
        )
        first = origin + int(reaching["start"].to_numpy().min(initial=start))
        return describe_region([self._blocks(chunk, first, high) for chunk in self._chunks(sample)], origin, low, high)

    def intron_lengths(self) -> IntronLengths:
        return self._record.introns

    def observed_intron_lengths(self) -> pl.DataFrame:
        """length count: of the annotation's introns if the model was fitted to them, else of the run's surest."""
        return self._folder.table("intron lengths")

    def write_bam(self, path: Path, sample: str, workers: Workers, genome: Genome | None = None) -> Job[None]:
        """MD and NM need the run's `genome`."""
        chunks, judge = self._chunks(sample), self._judge
        encoder = SampleBam(genome or self.contigs, self.summary.settings, chunks)

        def encode(chunk: Chunk) -> BamRecords:
            evidence, choice = judge.choose(self._store.evidence(chunk), chunk.first_pair + np.arange(chunk.pairs))
            return encoder.records(self._store, chunk, self._store.load(chunk, Reads), evidence.candidates, choice)

        with SortedBam(path, encoder.header, workers) as bam:
            yield from visit_chunks(f"Placing {sample}", chunks, workers, encode, bam.add)
            yield from bam.finish()

    def _chunks(self, sample: str | None) -> list[Chunk]:
        return [chunk for chunk in self._record.chunks if sample in (None, self._samples[chunk.sample])]

    def _find(self, pair_id: int) -> tuple[Chunk, IntArray]:
        chunk = next(chunk for chunk in self._record.chunks if pair_id < chunk.first_pair + chunk.pairs)
        return chunk, np.array([pair_id - chunk.first_pair])

    def _judged(self, chunk: Chunk, pairs: IntArray | None = None) -> tuple[Evidence, Choice]:
        evidence = (
            self._store.evidence(chunk) if pairs is None else self._store.evidence(chunk, mapped=True).take(pairs)
        )
        return self._judge.choose(evidence, chunk.first_pair + (np.arange(chunk.pairs) if pairs is None else pairs))

    def _places(self, chunk: Chunk, pairs: IntArray) -> pl.Series:
        """The names of the candidates as the run found them, which stay the same when a verdict clips one."""
        return candidate_rows(self.contigs, self._store.evidence(chunk, mapped=True).take(pairs).candidates)["place"]

    def _pair_rows(self, chunk: Chunk, pairs: IntArray, evidence: Evidence, choice: Choice) -> pl.DataFrame:
        names = self._store.load(chunk, Reads, mapped=True).names.take(pairs)
        return pair_rows(self.contigs, chunk.first_pair + pairs, self._samples[chunk.sample], names, evidence, choice)

    def _blocks(self, chunk: Chunk, low: int, high: int) -> PlacedBlocks:
        blocks = blocks_near(self._store.load(chunk, PlacedBlocks, mapped=True), low, high)
        if not (revision := self._revisions.get(chunk)):
            return blocks
        moved = blocks_near(placed_blocks(*revision.after, revision.pairs), low, high)
        return with_moved(blocks, revision.pairs, moved)

    def _reads_across(self, chunk: Chunk, blocks: PlacedBlocks) -> pl.DataFrame:
        order = blocks.records["pair"].argsort()
        records = blocks.records[order]
        pairs = records["pair"].astype(np.int64)
        evidence, choice = self._judged(chunk, pairs)
        mates = mate_rows(self.contigs, evidence.candidates, choice.chosen)[2 * np.arange(len(pairs)) + records["mate"]]
        rows = (
            self._pair_rows(chunk, pairs, evidence, choice)
            .drop(_PLACE)
            .insert_column(3, pl.Series("mate", records["mate"] + 1))
        )
        return rows.hstack(mates).with_columns(anchor=records["overhang"].astype(np.int64))

    @cached_property
    def _junctions(self) -> pl.DataFrame:
        table = self._folder.table("junctions")

        def among(rows: pl.DataFrame) -> pl.Expr:
            return pl.col("entry").is_in(table.join(rows, _PLACE, "semi")["entry"].implode())

        probable, rejected = (
            pl.col("probability") >= self.summary.settings.min_junction_probability,
            among(self._rejected),
        )
        return table.with_columns(
            probable=probable,
            rejected=rejected,
            accepted=(probable | among(junctions_judged(self._verdicts, Verdict.ACCEPTED))) & ~rejected,
        )

    def _marked(self, condition: pl.Expr) -> NDArray[np.bool_]:
        marks = np.zeros(self._record.entries, bool)
        marks[self._junctions.filter(condition)["entry"].to_numpy()] = True
        return marks

    @cached_property
    def _judge(self) -> VerdictApplier:
        picks = {}
        if len(self._chosen):
            wanted = self._chosen.lazy()
            found = self._folder.pairs(self._record.chunks).join(wanted, ["sample", "read"]).select("pair_id", "place")
            for pair_id, place in found.collect().iter_rows():
                if (
                    number := self._places(*self._find(pair_id)).index_of(place)
                ) is not None:  # a later run may lack it
                    picks[pair_id] = number
        improbable, rejected = self._marked(~pl.col("probable")), self._marked(pl.col("rejected"))
        unaccepted = np.append(~self._marked(pl.col("accepted"))[:-1], False)
        return VerdictApplier(self.summary.settings.prior, improbable, rejected, unaccepted, picks)

    @cached_property
    def _revisions(self) -> dict[Chunk, _Revision]:
        if not (len(self._rejected) or len(self._chosen)):
            return {}
        unjudged = replace(self._judge, rejected=np.zeros_like(self._judge.rejected), picks={})
        starts, ends = positions_of(self.contigs, self._junctions.filter("rejected"))
        picked, revisions = np.array(list(self._judge.picks), np.int64), {}
        for chunk in self._record.chunks:
            own = picked[(picked >= chunk.first_pair) & (picked < chunk.first_pair + chunk.pairs)] - chunk.first_pair
            across = blocks_before(self._store.load(chunk, PlacedBlocks, mapped=True), starts, ends)
            pairs = np.union1d(own, across.records["pair"])
            if len(pairs):
                evidence, ids = (
                    self._store.evidence(chunk, mapped=True).take(pairs).detached(),
                    chunk.first_pair + pairs,
                )
                revisions[chunk] = _Revision(pairs, unjudged.choose(evidence, ids), self._judge.choose(evidence, ids))
        return revisions

    @cached_property
    def _junction_reads(self) -> pl.DataFrame:
        """entry sample placed_reads unique_reads, and with UMIs molecules."""
        parts = [self._folder.table("junction reads")]
        for chunk, revision in self._revisions.items():
            for sign, placed in ((-1, revision.before), (1, revision.after)):
                across = placed_across(*placed, self._shares(chunk, revision.pairs))
                parts.append(across.select("entry", pl.lit(chunk.sample).alias("sample"), READ_COUNTS * sign))
        counts = pl.concat(parts, how="vertical_relaxed").group_by("entry", "sample").agg(READ_COUNTS.sum())
        return counts.with_columns(map(whole, self._molecule_column)).sort("entry", "sample")
