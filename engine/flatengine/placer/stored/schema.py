"""The tables of a placement run's folder, with the type and meaning of each column. `run.json` repeats the meanings.

A single read counts as a pair with one mate. `contig start end` are 1-based and inclusive. A column whose name begins
with `axis_` lies on the one axis along which `contigs` lays the genome, where ranges are half-open. The pairs come in
chunks, and a `ChunkTable` is a folder with a file for each chunk, named by the chunk's first `pair_id`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from flatengine.core.bases import AMBIGUOUS

OPERATION = pl.Enum(["match", "insertion", "deletion", "intron", "clip"])  # in the order of BAM's codes for M I D N S
REFERENCE_BASE = pl.Enum(list(f"ACGT{AMBIGUOUS}"))


class Column(NamedTuple):
    type: Any
    meaning: str


@dataclass(frozen=True, eq=False)
class Table:
    """One Parquet file for the whole run."""

    name: str
    rows: str  # what a row stands for
    columns: Mapping[str, Column]

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({name: column.type for name, column in self.columns.items()})

    @property
    def pattern(self) -> str:
        """Its files, within the run's folder."""
        return f"{self.name}.parquet"

    def conform(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With just this table's columns, in their order and of their types."""
        return pl.DataFrame([rows[name].cast(column.type) for name, column in self.columns.items()])

    def upgraded(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows of an older version: a column that came later is null."""
        later = {name: None for name in self.columns if name not in rows.columns}
        return self.conform(rows.with_columns(**later)) if self.columns else rows

    def of(self, **columns: Any) -> pl.DataFrame:
        """From arrays or series. A single value, or None, fills its column."""
        return self.conform(pl.DataFrame(columns))


@dataclass(frozen=True, eq=False)
class ChunkTable(Table):
    ending: str = "arrow"  # uncompressed Arrow IPC, from which a few rows are read without decoding the rest

    @property
    def pattern(self) -> str:
        return f"{self.name}/*.{self.ending}"


@dataclass(frozen=True, eq=False)
class BySample(Table):
    """A folder with a file for each sample, named by its number from 0. Before version 4 it was one file."""

    @property
    def pattern(self) -> str:
        return f"{self.name}/*.parquet"

    def of_sample(self, sample: int) -> Table:
        return Table(f"{self.name}/{sample}", self.rows, self.columns)


def _by_mate(name: str, column_type: Any, meaning: str) -> dict[str, Column]:
    return {f"{name}_{mate}": Column(column_type, f"mate {mate}: {meaning}") for mate in (1, 2)}


_PAIR_ID = Column(pl.Int64, "the pair's number in the run, from 0")
_SAMPLE = Column(pl.String, "the sample's name")
_MATE = Column(pl.Int8, "1 or 2")
_JUNCTION_ID = Column(pl.Int64, "the junction's number in this run")
_INTRON = {
    "contig": Column(pl.String, "the contig's name"),
    "start": Column(pl.Int64, "the intron's first base"),
    "end": Column(pl.Int64, "its last base"),
}
_READ_COUNTS = {
    "placed_reads": Column(pl.Int64, "pairs whose chosen candidate takes the junction"),
    "unique_reads": Column(pl.Int64, "those of them that have one locus"),
    "molecules": Column(pl.Float64, "molecules among the placed pairs; null in a run without UMIs"),
}

# Every run has these.

CONTIGS = Table(
    "contigs",
    "a contig of the genome",
    {
        "name": Column(pl.String, "the contig's name"),
        "axis_start": Column(pl.Int64, "where its first base lies on the axis"),
        "axis_end": Column(pl.Int64, "where it ends"),
    },
)
JUNCTIONS = Table(
    "junctions",
    "a junction that some pair may take, before any review",
    {
        "junction_id": _JUNCTION_ID,
        **_INTRON,
        "strand": Column(pl.String, "+ or -: the annotation's, or else the more probable"),
        "motif": Column(pl.String, "the intron's first two and last two bases"),
        "probability": Column(pl.Float64, "that it is a true junction"),
        "expected_reads": Column(pl.Float64, "the sum of the probabilities that each pair takes it"),
        "fragments": Column(pl.Int64, "distinct fragments across it, in which PCR copies count once"),
        "share": Column(pl.Float64, "of the fragments that reach its busier splice site and go on, those that take it"),
        "doubt": Column(pl.String, "the likeliest reason, if it is false; null at a probability of 1"),
        "placed_reads": _READ_COUNTS["placed_reads"],
        "left_anchor": Column(pl.Int64, "the longest overhang to its left, in bases"),
        "right_anchor": Column(pl.Int64, "the longest overhang to its right"),
        "max_anchor": Column(pl.Int64, "the longest of each read's shorter overhang"),
        "entropy": Column(pl.Float64, "Shannon entropy of the placed reads' starts, in bits"),
        "class": Column(pl.String, "how it relates to the annotation"),
        "gene": Column(pl.String, "the annotation's gene"),
        "gene_name": Column(pl.String, "that gene's name"),
    },
)
JUNCTION_COUNTS = BySample(
    "junction_counts",
    "a junction in a sample whose reads cross it, before any review",
    {
        "junction_id": _JUNCTION_ID,
        "sample": _SAMPLE,
        **_READ_COUNTS,
        "max_anchor": Column(pl.Int64, "the longest of each read's shorter overhang, in bases"),
    },
)
JUNCTION_SHARES = BySample(
    "junction_shares",
    "a junction in a sample whose reads may cross it, before any review",
    {
        "junction_id": _JUNCTION_ID,
        "sample": _SAMPLE,
        "reads": Column(pl.Float64, "the sum of the probabilities of the pairs' candidates that take it"),
        "molecules": Column(pl.Float64, "the same by molecule; null in a run without UMIs"),
    },
)
INTRON_LENGTHS = Table(
    "intron_lengths",
    "a length among the annotation's introns, or without an annotation among the run's surest junctions",
    {"length": Column(pl.Int64, "in bases"), "count": Column(pl.UInt32, "introns of that length")},
)
SAMPLE_PROFILES = Table(
    "sample_profiles",
    "where a sample's placed pairs lie, before any review",
    {
        "sample": _SAMPLE,
        "exonic": Column(pl.Float64, "the share of the aligned bases in exons; null without an annotation"),
        "intronic": Column(pl.Float64, "the share in the rest of the genes"),
        "rrna": Column(pl.Float64, "the share in genes of rRNA; null if the annotation has none"),
        "organelle": Column(
            pl.Float64, "the share of pairs on a mitochondrion or plastid; null if the genome has none"
        ),
        "duplicates": Column(pl.Float64, "the share of pairs that are copies of another; null for single reads"),
        "along_genes": Column(pl.List(pl.Float64), "the depth in equal parts of the genes, from 5', against its mean"),
        "windows": Column(pl.List(pl.UInt32), "the pairs that begin in each of equal windows along the axis"),
    },
)
SAMPLE_MODELS = Table(
    "sample_models",
    "the models with which a sample's pairs were aligned",
    {
        "sample": _SAMPLE,
        "insert_size": Column(pl.Float64, "the mean, in bases; null for single reads"),
        "insert_deviation": Column(pl.Float64, "its standard deviation"),
        "insert_normals": Column(
            pl.List(pl.Struct(dict.fromkeys(("share", "mean", "deviation"), pl.Float64))),
            "its shape, as a mixture of normal distributions",
        ),
        "intron_shares": Column(pl.List(pl.Float64), "of pairs with 0, 1, 2 and 3 introns between the mates"),
        "sense_share": Column(pl.Float64, "of the pairs that the models were fitted to, those with a sense first mate"),
        "mismatch_rate": Column(pl.Float64, "mismatches per aligned base"),
        "indel_rate": Column(pl.Float64, "one-base insertions per base, and as many deletions"),
        "clip_rate_5": Column(pl.Float64, "the probability that a read's 5' end is clipped by one given short length"),
        "clip_rate_3": Column(pl.Float64, "the same for its 3' end"),
    },
)
MISMATCH_RATES = Table(
    "mismatch_rates",
    "a base quality in a sample",
    {
        "sample": _SAMPLE,
        "quality": Column(pl.Int64, "Phred"),
        "mismatch_rate": Column(pl.Float64, "the probability of a mismatch at a base of that quality"),
    },
)
SPLICE_MOTIFS = Table(
    "splice_motifs",
    "a motif in the model of splice sites",
    {
        "motif": Column(pl.String, "an intron's first two and last two bases"),
        "log_odds": Column(pl.Float64, "for an intron where the genome has this motif, in nats"),
    },
)
SPLICE_FLANKS = Table(
    "splice_flanks",
    "a term of the first-order Markov model of the bases around a splice site",
    {
        "site": Column(pl.String, "donor or acceptor"),
        "offset": Column(pl.Int64, "along the transcript; 0 is the first base after the splice site"),
        "previous": Column(pl.String, "the base before"),
        "base": Column(pl.String, "the base at that offset"),
        "log_odds": Column(pl.Float64, "against the genome at large, in nats"),
    },
)
SITE_DEPTHS = Table(
    "site_depths",
    "a junction's counts in the model of junction frequencies, over all samples and with the annotation's pseudocount",
    {
        **_INTRON,
        "reads": Column(pl.Float64, "expected fragments that take the junction; PCR copies count once"),
        "donor_depth": Column(pl.Float64, "expected fragments that reach its donor and go on, by any way"),
        "acceptor_depth": Column(pl.Float64, "the same for its acceptor"),
    },
)
FITTED = (SAMPLE_MODELS, MISMATCH_RATES, SPLICE_MOTIFS, SPLICE_FLANKS, SITE_DEPTHS)

# A run of several samples has this.

SPLICE_COUNTS = BySample(
    "splice_counts",
    "a junction that the sample's fragments take or pass, before any review; PCR copies count once",
    {
        "junction_id": _JUNCTION_ID,
        "spliced": Column(pl.Float32, "the sum of the probabilities of the fragments with a read across it"),
        "unspliced_start": Column(pl.Float32, "the same for those with a read that runs into the intron at its start"),
        "unspliced_end": Column(pl.Float32, "the same at its end"),
        "linked": Column(pl.Float32, "of both those sums, the part that is spliced elsewhere on the junction's strand"),
        "opposed": Column(pl.Float32, "what they leave out as spliced on the other strand, in an unstranded lane"),
        "read_length": Column(pl.Float32, "the mean aligned length of the sample's reads, in every row"),
    },
)

# A run with an annotation has these.

TRANSCRIPTS = Table("transcripts", "a transcript of the annotation, with its gene, biotype and exons", {})
GENES = Table(
    "genes",
    "a gene of the annotation",
    {"gene": Column(pl.String, "its identifier"), "length": Column(pl.Int64, "bases in the union of its exons")},
)
GENE_COUNTS = BySample(
    "gene_counts",
    "a gene in a sample that has reads of it, before any review",
    {
        "sample": _SAMPLE,
        "gene": Column(pl.String, "the gene's identifier"),
        "reads": Column(pl.Float64, "the sum of the probabilities of the pairs' candidates in it"),
        "molecules": Column(pl.Float64, "the same by molecule; null in a run without UMIs"),
        "unique_reads": Column(pl.Float64, "the part of `reads` from pairs that fit no other locus or gene"),
    },
)
GENE_SHARING = Table(
    "gene_sharing",
    "two genes that fit the same pairs, in either order, before any review",
    {
        "gene": Column(pl.String, "one gene's identifier"),
        "other": Column(pl.String, "the other's"),
        "reads": Column(pl.Int64, "pairs of all samples that have a candidate in both"),
    },
)

# A run that keeps its reads has the rest.

PAIRS = ChunkTable(
    "pairs",
    "a pair and where it was placed, before any review",
    {
        "pair_id": _PAIR_ID,
        "sample": _SAMPLE,
        "read": Column(pl.String, "the pair's name"),
        "fate": Column(pl.String, "what became of it"),
        "loci": Column(pl.Int64, "its plausible loci"),
        "probability": Column(pl.Float64, "of the chosen locus; this and the rest are null if it has none"),
        "contig": Column(pl.String, "the contig's name"),
        "start": Column(pl.Int64, "the fragment's first base, or the first mate's if the two do not face each other"),
        "end": Column(pl.Int64, "its last base"),
    },
    "parquet",
)
MULTIREADS = ChunkTable(
    "multireads",
    "a pair that has several loci, or that was moved from another aligner's place, before any review",
    {
        **PAIRS.columns,
        "risk": Column(pl.Float64, "the probability of its loci that are not tied with the chosen one"),
        "tied_loci": Column(pl.Int64, "its loci with the likelihood or probability of the chosen one, that included"),
        "other_contig": Column(pl.String, "of the likeliest other locus; null if it has none, as are the next nine"),
        "other_start": Column(pl.Int64, "the fragment's first base there"),
        "other_end": Column(pl.Int64, "its last base"),
        "other_probability": Column(pl.Float64, "of that locus"),
        "mismatches_lead": Column(pl.Int16, "how many fewer edits the chosen candidate has than that locus's best"),
        "bases_lead": Column(pl.Float32, "by how much its term for the bases is higher, in nats"),
        "introns_lead": Column(pl.Float32, "the same for the intron lengths and splice sites together"),
        "mate_gap_lead": Column(pl.Float32, "the same for the gap between the mates"),
        "expression_lead": Column(pl.Float32, "the same for the log-prior of model 2"),
        "junction_frequency_lead": Column(pl.Float32, "the same for that of model 3"),
        "old_contig": Column(pl.String, "where the other aligner had put a mate that was moved; else null"),
        "old_start": Column(pl.Int64, "that mate's first base there"),
        "old_end": Column(pl.Int64, "its last base"),
    },
    "parquet",
)
SEARCHES = ChunkTable(
    "searches",
    "what the search found for a pair",
    {
        "pair_id": _PAIR_ID,
        "read": Column(pl.String, "the pair's name"),
        "mates": Column(pl.Int8, "1 or 2: its rows in `reads`"),
        "first_candidate": Column(pl.Int32, "its first row in the chunk's `candidates`, from 0"),
        "candidates": Column(pl.Int32, "its rows there"),
        "name_hash": Column(pl.UInt64, "breaks a tie between loci"),
        "read_through": Column(pl.Boolean, "it ran into the adapter"),
        "bounded": Column(pl.Boolean, "the search was cut short by the bound on work"),
        "repetitive": Column(pl.Boolean, "it has too many loci to list"),
        "too_short": Column(pl.Boolean, "it is too short to be placed"),
        "molecule_share": Column(pl.Float64, "its part of a molecule; null in a run without UMIs"),
    },
)
READS = ChunkTable(
    "reads",
    "a read, as it was sequenced",
    {
        "pair_id": _PAIR_ID,
        "mate": _MATE,
        "bases": Column(pl.String, "A, C, G, T and N"),
        "qualities": Column(pl.String, "Phred+33"),
        "cut_5": Column(pl.Int16, "bases of the library's layout that were cut from its 5' end before the search"),
        "cut_3": Column(pl.Int16, "the same for its 3' end"),
    },
)
READ_EXTRAS = ChunkTable(
    "read_extras",
    "a read of a chunk that has UMIs, or that came from a SAM, BAM or CRAM file",
    {
        "pair_id": _PAIR_ID,
        "mate": _MATE,
        "umi": Column(pl.String, "the pair's UMI, or empty"),
        "tags": Column(pl.Binary, "the input's tags that outputs repeat, encoded as in BAM"),
        "qc_failed": Column(pl.Boolean, "the input's flag 0x200"),
        "duplicate": Column(pl.Boolean, "the input's flag 0x400"),
        "qualities_assumed": Column(pl.Boolean, "the input had no qualities"),
    },
)
CANDIDATES = ChunkTable(
    "candidates",
    "one way to place a pair",
    {
        "pair_id": _PAIR_ID,
        "locus": Column(pl.Int16, "the candidate's locus, numbered within the pair"),
        **_by_mate("locus", pl.Int16, "its own locus, numbered within the pair"),
        **_by_mate("axis_start", pl.Int64, "its first aligned base"),
        **_by_mate("axis_end", pl.Int64, "where its alignment ends"),
        **_by_mate("reverse", pl.Boolean, "it lies on the minus strand"),
        **_by_mate("edits", pl.Int16, "its mismatched, inserted and deleted bases"),
        "strand": Column(pl.Int8, "the transcript's by its introns: 1, -1, or 0 without any"),
        "insert_size": Column(pl.Int32, "in bases; 0 unless the mates face each other"),
        "bases": Column(pl.Float32, "the log-likelihood's term for mismatches, indels and clips, in nats"),
        "intron_lengths": Column(pl.Float32, "its term for the lengths of the introns"),
        "splice_sites": Column(pl.Float32, "its term for their splice sites"),
        "mate_gap": Column(pl.Float32, "its term for the gap between the mates"),
        "expression": Column(pl.Float32, "the log-prior of model 2, in nats; 0 for a pair's only candidate"),
        "junction_frequency": Column(pl.Float32, "the log-prior of model 3"),
        "first_operation": Column(pl.Int32, "its first row in the chunk's `operations`, from 0"),
        **_by_mate("operations", pl.UInt8, "its rows there, the first mate's first; 0 if it is not aligned"),
        "first_block": Column(pl.Int32, "its first row in the chunk's `blocks`, from 0"),
        "blocks": Column(pl.Int16, "its rows there"),
    },
)
OPERATIONS = ChunkTable(
    "operations",
    "an operation of a candidate's CIGAR, which leaves out the adapter and whatever else was cut",
    {"operation": Column(OPERATION, "M, I, D, N or S of SAM"), "length": Column(pl.UInt32, "in bases")},
)
BLOCKS = ChunkTable(
    "blocks",
    "the part of a candidate's mate that lies within one exon",
    {
        "mate": _MATE,
        "axis_start": Column(pl.Int64, "its first base"),
        "axis_end": Column(pl.Int64, "where it ends"),
        "spliced": Column(pl.Boolean, "an intron follows"),
        "junction_id": Column(pl.Int32, "that intron's junction, or -1"),
        "repeated": Column(pl.Boolean, "the first mate has that intron too"),
    },
)
REFERENCE_BASES = ChunkTable(
    "reference_bases",
    "a base of the genome; every one that a candidate of the chunk mismatches or deletes is here",
    {"axis_position": Column(pl.Int64, "ascending"), "base": Column(REFERENCE_BASE, "on the plus strand")},
)

# Two of `tables.position_index`, on the axis, whose ids are of pairs. They hold the chosen candidates, unreviewed.
BLOCK_INDEX = "block_index"
INTRON_INDEX = "intron_index"  # an intron that both mates have is there once

TABLES = (
    *(CONTIGS, JUNCTIONS, JUNCTION_COUNTS, JUNCTION_SHARES, SPLICE_COUNTS, INTRON_LENGTHS, *FITTED, SAMPLE_PROFILES),
    *(TRANSCRIPTS, GENES, GENE_COUNTS, GENE_SHARING),
    *(PAIRS, MULTIREADS, SEARCHES, READS, READ_EXTRAS, CANDIDATES, OPERATIONS, BLOCKS, REFERENCE_BASES),
)
