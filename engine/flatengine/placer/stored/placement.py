"""A finished run, read from its folder. Tables are 1-based and inclusive; a junction's range is its intron's."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import polars as pl

from flatengine.annotation.model import Annotation
from flatengine.bam.records import Records as BamRecords
from flatengine.bam.writer import SortedBam
from flatengine.core.arrays import IntArray
from flatengine.core.bases import decode
from flatengine.core.errors import FileError, FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.counts.matrices import gene_matrix, junction_matrix, whole
from flatengine.genome.coordinates import positions_of
from flatengine.genome.index import Genome
from flatengine.genome.locus import Locus
from flatengine.introns.lengths import IntronLengths
from flatengine.placer.evidence.columns import Evidence
from flatengine.placer.evidence.store import Chunk, visit_chunks
from flatengine.placer.inference.posterior import PlacementChoice
from flatengine.placer.stored import schema
from flatengine.placer.stored.alignments import alignment_rows
from flatengine.placer.stored.bam_records import SampleBam
from flatengine.placer.stored.folder import RunFolder
from flatengine.placer.stored.gene_counts import SampleGenes
from flatengine.placer.stored.junction_counts import READ_COUNTS, reviewed_junction_counts
from flatengine.placer.stored.junction_shares import SampleJunctions
from flatengine.placer.stored.mates import placed_mates
from flatengine.placer.stored.multireads import StoredMultireads
from flatengine.placer.stored.old_versions import open_run_folder
from flatengine.placer.stored.pairs import Pairs
from flatengine.placer.stored.profiles import SampleProfiles
from flatengine.placer.stored.regions import chosen_blocks, chosen_introns
from flatengine.placer.stored.review import Review
from flatengine.placer.stored.rows import mate_rows, pair_rows, weighed_candidates
from flatengine.placer.stored.sample_splicing import reviewed_splice_counts
from flatengine.placer.stored.tracks import PlaceTracks
from flatengine.placer.summary import Fate
from flatengine.tables.alignments import ALIGNMENTS
from flatengine.tracks.track import Track
from flatengine.tracks.view import DRAWN_JUNCTIONS
from flatengine.verdicts import Verdicts

_MIN_LISTED = 0.05  # the probability below which a junction is listed only if a read is placed across it. A guess.
_PAIRS_AT_ONCE = 20_000  # whose alignments are worked out
_Counter = TypeVar("_Counter", SampleGenes, SampleJunctions, SampleProfiles)
_RANGE = ["contig", "start", "end"]
_JUNCTION_COLUMNS = (
    *(*_RANGE, "strand", "motif", "probability", "unique_reads", "placed_reads", "max_anchor", "class", "gene"),
    *("gene_name", "expected_reads", "entropy", "left_anchor", "right_anchor", "accepted"),
    *("fragments", "share", "doubt"),
)


class StoredPlacement:
    """Every table and export has the verdicts applied. Probabilities of junctions stay as the run gave them.

    A run that did not keep its reads has only its junctions, counts and models; the rest raises a `FileError`.
    """

    def __init__(self, source: "Path | StoredPlacement", verdicts: Verdicts | None = None) -> None:
        """From its folder; or from the same run under other verdicts, which spares most of the reading."""
        self._folder: RunFolder = open_run_folder(source) if isinstance(source, Path) else source._folder
        memory = None if isinstance(source, Path) else source._review.memory
        self._review: Review = Review(self._folder, verdicts or Verdicts(), memory)
        self._molecule_column = ["molecules"] if self._folder.has_umis else []
        self.contigs = self._folder.contigs
        self.summary = self._folder.record.summary
        self.keeps_reads = self._folder.record.keeps_reads
        self.keeps_old_places = schema.MULTIREADS.pattern in self._folder.record.tables
        self.needs_genome = not self._folder.keeps_reference_bases  # for `alignments`

    # Junctions and counts

    def junctions(self, sample: str | None = None) -> pl.DataFrame:
        """The junction table, with uncalled ones too: their `accepted` is false. For one sample, the junctions that
        its reads cross, with its own `placed_reads` and `unique_reads`. With UMIs it has `molecules` too."""
        counts = self._read_totals(sample) if sample else self._all_read_totals
        table = self._review.junctions.drop("placed_reads").join(counts, "junction_id", "left", maintain_order="left")
        crossed = pl.col("placed_reads") > 0
        listed = crossed if sample else crossed | (pl.col("probability") >= _MIN_LISTED) | pl.col("called")
        table = table.with_columns(READ_COUNTS.fill_null(0)).filter(listed).rename({"called": "accepted"})
        return table.select(*_JUNCTION_COLUMNS, *self._molecule_column)

    def counts(self, unit: Literal["gene", "junction"]) -> pl.DataFrame:
        """`sample id reads molecules`, unrounded; `molecules` is null in a run without UMIs.

        Every gene has a row in every sample, with its exonic `length`. A called junction has a row in each sample
        whose reads may cross it, with `contig start end strand`; its `id` is as in chr1:100-200. Both are sums of the
        pairs' probabilities.
        """
        if unit == "junction":
            shares = pl.concat(map(self._junction_shares, self._folder.samples))
            rows = self._called_ranges().join(shares, "junction_id", maintain_order="left_right")
            rows = rows.with_columns(id=pl.format("{}:{}-{}", *_RANGE))
            return rows.select("sample", "id", "reads", "molecules", *_RANGE, "strand")
        again = self._review.moves_pairs or self._folder.rounds_gene_counts
        rows = pl.concat(self._sample_genes(sample, again) for sample in self._folder.samples)
        molecules = pl.when(self._folder.has_umis).then("molecules")
        return rows.select("sample", pl.col("gene").alias("id"), "reads", molecules, "length")

    def sample_junctions(self, sample: str) -> pl.DataFrame:
        """The called ones of `junctions`, with the sample's own `max_anchor` unless the run is of an older version."""
        own = self._junction_counts.filter(sample=sample).select("junction_id", own="max_anchor").collect()
        own = self._review.junctions.select("junction_id", *_RANGE).join(own, "junction_id")
        rows = self.junctions(sample).filter("accepted").join(own, _RANGE, "left", maintain_order="left")
        return rows.with_columns(max_anchor=pl.coalesce("own", "max_anchor")).drop("junction_id", "own")

    def sample_reads(self, junctions: pl.DataFrame) -> IntArray:
        """The placed reads by sample, and by row of some junctions' `contig start end`."""
        ids = junctions.select(_RANGE).with_row_index("row").join(self._review.junctions, _RANGE)
        samples = pl.col("sample").cast(pl.Enum(self._folder.samples)).to_physical()
        wanted = self._junction_counts.filter(pl.col("junction_id").is_in(ids["junction_id"].implode()))
        counts = wanted.select("junction_id", samples, "placed_reads").collect(engine="streaming")
        counts = counts.join(ids.select("junction_id", "row"), "junction_id")
        reads = np.zeros((len(self._folder.samples), len(junctions)), np.int64)
        reads[counts["sample"].to_numpy(), counts["row"].to_numpy()] = counts["placed_reads"].to_numpy()
        return reads

    def junction_matrix(self, sample: str | None = None, reads: bool = False) -> pl.DataFrame:
        """Called junctions by samples, or one sample's column: of molecules where there are UMIs, unless `reads`."""
        samples = ((each, self._junction_shares(each)) for each in self._samples(sample))
        return junction_matrix(self._called_ranges(), samples, self._unit(reads))

    def gene_counts(self, sample: str | None = None, reads: bool = False) -> pl.DataFrame:
        """The matrix of genes by samples, or one sample's column: of molecules where there are UMIs, unless `reads`."""
        genes, samples = self._genes, self._samples(sample)
        columns = (self._sample_genes(each, self._review.moves_pairs)[self._unit(reads)].to_numpy() for each in samples)
        return gene_matrix(genes["gene"], zip(samples, columns, strict=True))

    def called_junctions(self) -> pl.DataFrame:
        """As `schema.JUNCTIONS`, with `unique_reads` and `verdict`."""
        table = self._review.junctions.filter("called").drop("placed_reads")
        table = table.join(self._all_read_totals, "junction_id", "left", maintain_order="left")
        return table.with_columns(READ_COUNTS.fill_null(0))

    @property
    def splicing_lack(self) -> str:
        """Why its samples' splicing cannot be compared, if that is so."""
        if self.keeps_reads or schema.SPLICE_COUNTS.pattern in self._folder.record.tables:
            return ""
        return "This run is of an older version and did not keep its reads. To compare splicing, place them again."

    def splice_counts(self, sample: str) -> pl.DataFrame:
        """As `schema.SPLICE_COUNTS`."""
        if self.splicing_lack:
            raise FlatError(self.splicing_lack)
        return reviewed_splice_counts(self._folder, self._review, self._folder.samples.index(sample))

    def _unit(self, reads: bool) -> str:
        return "molecules" if self._folder.has_umis and not reads else "reads"

    @cached_property
    def _junction_counts(self) -> pl.LazyFrame:
        return reviewed_junction_counts(self._folder, self._review.revision)

    @cached_property
    def _all_read_totals(self) -> pl.DataFrame:
        return self._read_totals(None)

    def _read_totals(self, sample: str | None) -> pl.DataFrame:
        reads = self._junction_counts.filter(pl.col("sample").is_in(self._samples(sample)))
        sums = reads.with_columns(whole("molecules")).group_by("junction_id").agg(READ_COUNTS.sum())
        return sums.collect(engine="streaming")

    def _called_ranges(self) -> pl.DataFrame:
        return self._review.junctions.filter("called").select("junction_id", *_RANGE, "strand")

    def _junction_shares(self, sample: str) -> pl.DataFrame:
        """An older run did not store them. If it has no reads to count either, its placed reads stand in."""
        if self._folder.has(schema.JUNCTION_SHARES) and not self._review.moves_pairs:
            return self._folder.sample_rows(schema.JUNCTION_SHARES, sample)
        if not self.keeps_reads:
            placed = self._junction_counts.filter(sample=sample).rename({"placed_reads": "reads"})
            return schema.JUNCTION_SHARES.conform(placed.collect())
        return self._counted_again(SampleJunctions(self._folder.samples), sample).counts(self._folder.has_umis)

    def _counted_again(self, counter: _Counter, sample: str | None = None) -> _Counter:
        """A verdict changes the posteriors of pairs that it does not move, too, so all are counted."""
        for chunk in self._chunks(sample):
            pairs = self._review.kept.whole(chunk)
            counter.add(chunk, self._review.applier.choose(pairs), pairs.shares)
        return counter

    def _check_annotated(self) -> None:
        if not self.summary.settings.annotation:
            raise FlatError("Genes can be counted only in a run with an annotation.")

    @cached_property
    def _genes(self) -> pl.DataFrame:
        self._check_annotated()
        return self._folder.table(schema.GENES)

    def _sample_genes(self, sample: str, again: bool) -> pl.DataFrame:
        """Every gene with its `GENE_COUNTS`: as they were stored, or counted `again`."""
        genes = self._genes.with_columns(sample=pl.lit(sample))
        own = self._genes_counted_again[0][sample] if again else self._folder.sample_rows(schema.GENE_COUNTS, sample)
        return genes.join(own.drop("sample"), "gene", "left", maintain_order="left").fill_null(0)

    @cached_property
    def _genes_counted_again(self) -> tuple[dict[str, pl.DataFrame], pl.DataFrame]:
        """Each sample's `GENE_COUNTS`, and `GENE_SHARING`."""
        counter = SampleGenes(Annotation(self._folder.table(schema.TRANSCRIPTS), ""), self.contigs)
        has_umis, samples = self._folder.has_umis, self._folder.samples
        counts = {name: self._counted_again(counter, name).end_sample(name, has_umis) for name in samples}
        return counts, counter.sharing()

    def shared_gene_counts(self) -> tuple[Iterator[pl.DataFrame], pl.DataFrame]:
        """Each sample's `GENE_COUNTS` of every gene, and `GENE_SHARING`, which an older run did not store."""
        self._check_annotated()
        again = self._review.moves_pairs or schema.GENE_SHARING.pattern not in self._folder.record.tables
        sharing = self._genes_counted_again[1] if again else self._folder.table(schema.GENE_SHARING)
        return (self._sample_genes(sample, again) for sample in self._folder.samples), sharing

    @cached_property
    def profiles(self) -> pl.DataFrame:
        """As `schema.SAMPLE_PROFILES`. An older run did not store them, and cannot tell its duplicates."""
        if schema.SAMPLE_PROFILES.pattern in self._folder.record.tables:
            return self._folder.table(schema.SAMPLE_PROFILES)
        profiles = SampleProfiles(self.annotation(), self.contigs, self._folder.samples, self._chunks(None))
        return self._counted_again(profiles).table()

    def annotation(self) -> Annotation | None:
        return Annotation(self._folder.table(schema.TRANSCRIPTS), "") if self.summary.settings.annotation else None

    # Models

    def intron_lengths(self) -> IntronLengths:
        return self._folder.record.introns

    def observed_intron_lengths(self) -> pl.DataFrame:
        """`length count`: of the annotation's introns if the model was fitted to them, else of the run's surest."""
        return self._folder.table(schema.INTRON_LENGTHS)

    def fitted_tables(self) -> dict[str, pl.DataFrame]:
        """Each of `schema.FITTED`, by its name. A run of an older version has none."""
        recorded = self._folder.record.tables
        return {table.name: self._folder.table(table) for table in schema.FITTED if table.pattern in recorded}

    # Pairs

    def pairs(self, fate: Fate | None = None) -> pl.LazyFrame:
        """As `schema.PAIRS`."""
        rows = self._reviewed_pairs(self._chunks(None))
        return rows.filter(fate=fate.value) if fate else rows

    def pairs_by_chunk(self, sample: str | None = None) -> Iterator[pl.LazyFrame]:
        return (self._reviewed_pairs([chunk]) for chunk in self._chunks(sample))

    def multireads_by_chunk(self, sample: str | None = None) -> Iterator[pl.LazyFrame]:
        """As `schema.MULTIREADS`, and so before any review."""
        return self._multireads.by_chunk(self._chunks(sample))

    def multiread_places(self, pair_ids: IntArray) -> pl.DataFrame:
        return self._multireads.places(pair_ids)

    @cached_property
    def _multireads(self) -> StoredMultireads:
        return StoredMultireads(self._folder, Review(self._folder, Verdicts()))

    def sequences(self, pair_id: int) -> list[tuple[str, str]]:
        """Each mate's bases and Phred+33 qualities as they were searched: as sequenced, less a layout that was cut."""
        kept = self._review.kept
        uncut = kept.reads(kept.take(np.array([pair_id])))
        reads = uncut.reads
        spans = map(slice, reads.offsets[:-1] + uncut.cut_5, reads.offsets[1:] - uncut.cut_3)
        return [(decode(reads.codes[span]), (reads.qualities[span] + 33).tobytes().decode()) for span in spans]

    def candidates(self, pair_id: int) -> pl.DataFrame:
        """As `weighed_candidates` gives them."""
        pairs = self._review.kept.take(np.array([pair_id]))
        return weighed_candidates(self.contigs, pairs.evidence.candidates, self._review.applier.choose(pairs))

    def write_bam(self, path: Path, sample: str, workers: Workers, genome: Genome | None = None) -> Job[None]:
        """The tags MD and NM need the run's `genome`."""
        self._check_genome(genome)
        chunks, kept, applier = self._chunks(sample), self._review.kept, self._review.applier
        encoder = SampleBam(genome or self.contigs, sample, chunks)

        def encode(chunk: Chunk) -> BamRecords:
            pairs = kept.whole(chunk)
            return encoder.records(chunk, kept.whole_reads(chunk, pairs), applier.written(pairs))

        with SortedBam(path, encoder.header, workers) as bam:
            yield from visit_chunks(f"Placing {sample}", chunks, workers, encode, bam.add)
            yield from bam.finish()

    @cached_property
    def revised_pairs(self) -> pl.DataFrame:
        """The rows of `pairs` that the verdicts bear on."""
        if not (revision := self._review.revision):
            return schema.PAIRS.schema.to_frame()
        return pair_rows(self.contigs, self._review.kept.labels(revision.pairs), revision.after)

    def _reviewed_pairs(self, chunks: Sequence[Chunk]) -> pl.LazyFrame:
        rows, moved = self._folder.scan_pairs(chunks), self.revised_pairs.filter(_is_among("pair_id", chunks))
        return rows.update(moved.lazy(), "pair_id", include_nulls=True) if len(moved) else rows

    # By position

    def tracks(self, genome: Callable[[], Genome | None]) -> PlaceTracks:
        """They serve the run under any verdicts."""
        return PlaceTracks(self._folder, genome)

    def track(self, tracks: PlaceTracks, samples: Sequence[str]) -> Track:
        return tracks.track(samples, self._review)

    def junctions_in(self, locus: Locus, samples: Sequence[str]) -> pl.DataFrame:
        """The junctions, called or not, that overlap a locus, with the `reads` of some samples placed across each."""
        table = self._review.junctions.filter(locus.overlaps).rename({"called": "accepted"})
        ids, counts = table["junction_id"].implode(), self._junction_counts
        placed, counts = pl.col("placed_reads"), counts.filter(pl.col("junction_id").is_in(ids))
        reads = counts.group_by("junction_id").agg(placed.sum(), reads=(placed * pl.col("sample").is_in(samples)).sum())
        rows = table.drop("placed_reads").join(reads.collect(), "junction_id", "left", maintain_order="left")
        rows = rows.with_columns(pl.col("placed_reads", "reads").fill_null(0))
        return rows.select(DRAWN_JUNCTIONS.names()).cast(DRAWN_JUNCTIONS)

    def read_name(self, pair_id: int) -> str:
        return self._review.kept.take(np.array([pair_id])).names.item()

    def junction_reads(self, contig: str, start: int, end: int) -> pl.DataFrame:
        """A row for each pair that is placed across a junction: `pair_id sample read mate fate loci probability`, then
        `contig start end strand cigar` of that mate, and its shorter overhang as `anchor`."""
        starts, ends = positions_of(self.contigs, pl.DataFrame({"contig": [contig], "start": [start], "end": [end]}))
        kept, is_junction = self._review.kept, (pl.col("start") == starts[0]) & (pl.col("end") == ends[0])
        introns = self._with_moved(self._folder.placed_introns_among(starts, ends), chosen_introns, is_junction)
        pairs = kept.take(introns["id"].sort().to_numpy())
        placed = self._review.applier.choose(pairs)
        introns = chosen_introns(*placed, pairs.ids).filter(is_junction)
        mates = mate_rows(self.contigs, placed.evidence.candidates, placed.choice.chosen)
        rows = pair_rows(self.contigs, kept.labels(pairs), placed).drop(_RANGE)
        rows = rows.insert_column(rows.get_column_index("fate"), introns["mate"] + 1)
        own = mates[2 * np.arange(len(rows)) + introns["mate"].to_numpy()]
        return rows.hstack(own).with_columns(anchor=introns["overhang"])

    def alignments(self, locus: Locus, sample: str | None = None, genome: Genome | None = None) -> pl.DataFrame:
        """As `tables.alignments`, by `start`: each aligned mate that overlaps the locus, if only by an intron.

        Only a run of an older version, for which `needs_genome` is true, needs its `genome`.
        """
        self._check_genome(genome)
        low = high = 0
        if (number := self.contigs.numbers.get(locus.contig)) is not None:
            first, length = int(self.contigs.starts[number]), int(self.contigs.lengths[number])
            low, high = first + max(locus.start, 1) - 1, first + min(locus.end, length)
        pair_ids = pl.concat(self._blocks_and_introns(low, high, sample))["id"].unique().sort().to_numpy()
        parts = [ALIGNMENTS.to_frame()]
        for start in range(0, len(pair_ids), _PAIRS_AT_ONCE):
            pairs = self._review.kept.take(pair_ids[start : start + _PAIRS_AT_ONCE])
            for mates in np.unique(pairs.mates):
                parts.append(self._alignments(pairs.take(np.flatnonzero(pairs.mates == mates)), low, high, genome))
        return pl.concat(parts).sort("start", "read_id", "mate")

    def _alignments(self, pairs: Pairs, low: int, high: int, genome: Genome | None) -> pl.DataFrame:
        kept, placed = self._review.kept, self._review.applier.written(pairs)
        mates = placed_mates(kept.reads(pairs), placed)
        aligned = mates.aligned
        rows = np.flatnonzero((aligned.cigars.lengths > 0) & (aligned.starts < high) & (aligned.ends > low))
        if not len(rows):  # the range holds only ends that were clipped, at a junction that is not called
            return ALIGNMENTS.to_frame()
        blocks = chosen_blocks(*placed, pairs.ids).filter(
            pl.col("start") >= aligned.starts[rows].min(), pl.col("end") <= aligned.ends[rows].max()
        )
        known = self._folder.reference_bases(
            kept.chunks_of(pairs.ids), blocks["start"].to_numpy(), blocks["end"].to_numpy(), genome
        )
        return alignment_rows(self.contigs, kept.labels(pairs), mates, rows, known)

    def _blocks_and_introns(self, low: int, high: int, sample: str | None) -> tuple[pl.DataFrame, pl.DataFrame]:
        """`start end id` of those that overlap a range of the axis."""
        chunks = self._chunks(sample)
        wanted = (pl.col("start") < high) & (pl.col("end") > low) & (low < high) & _is_among("id", chunks)
        blocks, introns = self._folder.placed_near(low, high, chunks)
        return self._with_moved(blocks, chosen_blocks, wanted), self._with_moved(introns, chosen_introns, wanted)

    def _with_moved(
        self,
        stored: pl.DataFrame,
        chosen: Callable[[Evidence, PlacementChoice, IntArray], pl.DataFrame],
        wanted: pl.Expr,
    ) -> pl.DataFrame:
        """The `wanted` rows of a position index, where those of the pairs that the verdicts move are `chosen` anew."""
        if revision := self._review.revision:
            staying = stored.filter(~pl.col("id").is_in(pl.Series(revision.pairs.ids).implode()))
            stored = pl.concat([staying, chosen(*revision.after, revision.pairs.ids).select(stored.columns)])
        return stored.filter(wanted)

    def _samples(self, sample: str | None) -> list[str]:
        if sample is not None and sample not in self._folder.samples:
            raise FlatError(f"The run has no sample {sample!r}.")
        return self._folder.samples if sample is None else [sample]

    def _chunks(self, sample: str | None) -> list[Chunk]:
        names = set(self._samples(sample))
        return [chunk for chunk in self._review.kept.chunks if self._folder.samples[chunk.sample] in names]

    def _check_genome(self, genome: Genome | None) -> None:
        if genome and not np.array_equal(genome.starts, self.contigs.starts):
            raise FileError(genome.path, "is not the genome that this run was made with")


def _is_among(pair_id: str, chunks: Sequence[Chunk]) -> pl.Expr:
    """Whether a column's pair is in some consecutive chunks, as a sample's are."""
    return pl.col(pair_id).is_between(chunks[0].first_pair, chunks[-1].first_pair + chunks[-1].pairs, "left")
