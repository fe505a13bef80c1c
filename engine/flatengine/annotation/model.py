"""An annotation as one frame of transcripts, and what follows from it. Positions are 1-based and inclusive."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.annotation.circles import past_origin, wrapped
from flatengine.annotation.intervals import merged

# A feature without exons, such as a repeat or a mature miRNA, is a transcript of one exon.
TRANSCRIPT_COLUMNS = pl.Schema(
    {
        "contig": pl.String(),
        "start": pl.Int64(),
        "end": pl.Int64(),
        "strand": pl.String(),
        "transcript": pl.String(),
        "transcript_name": pl.String(),
        "gene": pl.String(),
        "gene_name": pl.String(),
        "biotype": pl.String(),
        "coding_start": pl.Int64(),  # null where nothing is coded
        "coding_end": pl.Int64(),
        "exon_starts": pl.List(pl.Int64),  # ascending on both strands
        "exon_ends": pl.List(pl.Int64),
        "circle": pl.Int64(),  # the length of a circular sequence whose origin it crosses, else null
    }
)
# A transcript's CDS and stop codons, as GTF or GFF3 gives them. `protein` and `id` are hashes of those attributes.
CODING_LINES = pl.List(
    pl.Struct(
        {"start": pl.Int64, "end": pl.Int64, "phase": pl.Int8, "protein": pl.UInt64, "id": pl.UInt64}
        | {"genetic_code": pl.Int8}
    )
)


def exons_of(transcripts: pl.DataFrame) -> pl.DataFrame:
    """A row for each exon, with its transcript's columns and that transcript's `row`."""
    exons = transcripts.drop("start", "end").with_row_index("row").explode("exon_starts", "exon_ends")
    return exons.rename({"exon_starts": "start", "exon_ends": "end"})


def introns_of(exons: pl.DataFrame) -> pl.DataFrame:
    gaps = exons.with_columns(
        start=pl.col("end") + 1, end=pl.col("start").shift(-1) - 1, inner=pl.col("row") == pl.col("row").shift(-1)
    )
    return gaps.filter("inner", pl.col("start") <= pl.col("end")).drop("inner")


@dataclass(frozen=True, eq=False)
class Annotation:
    transcripts: pl.DataFrame  # in order of position
    format: str
    notes: tuple[str, ...] = ()  # how its sequence names were matched to a genome's
    coding_lines: pl.Series | None = None  # CODING_LINES for each transcript; a run does not store them

    def __post_init__(self) -> None:
        if "circle" not in self.transcripts.columns:  # as a run of version 0.1.0 stored them
            object.__setattr__(self, "transcripts", self.transcripts.with_columns(circle=pl.lit(None, pl.Int64)))

    @classmethod
    def empty(cls) -> "Annotation":
        return cls(TRANSCRIPT_COLUMNS.to_frame(), "")

    def with_coding_lines(self) -> pl.DataFrame:
        lines = pl.lit(None, CODING_LINES) if self.coding_lines is None else self.coding_lines
        return self.transcripts.with_columns(coding_lines=lines)

    @cached_property
    def exons(self) -> pl.DataFrame:
        """`row` is the transcript's."""
        columns = "contig", "start", "end", "strand", "gene", "exon_starts", "exon_ends"
        if self.transcripts["circle"].is_null().all():
            return exons_of(self.transcripts.select(columns))
        return wrapped(exons_of(self.transcripts.select(*columns, "circle"))).drop("circle")

    @cached_property
    def gene_exons(self) -> pl.DataFrame:
        """The stretches that are exon in any transcript of each gene."""
        return merged(self.exons, ("gene", "contig", "strand"))

    @cached_property
    def genes(self) -> pl.DataFrame:
        """A row for each gene ID, with its range on the first contig that has it. `length` counts exon bases."""
        ranges = self.transcripts.group_by("gene", "contig", maintain_order=True).agg(
            pl.col("gene_name", "strand").first(),
            pl.col("start").min(),
            pl.col("end").max(),
            pl.col("biotype").get(pl.col("coding_start").is_not_null().arg_max()),
        )
        lengths = self.gene_exons.group_by("gene").agg(length=(pl.col("end") - pl.col("start") + 1).sum())
        genes = ranges.unique("gene", keep="first", maintain_order=True).join(lengths, "gene", maintain_order="left")
        return genes.select("gene", "gene_name", "contig", "start", "end", "strand", "biotype", "length")

    @cached_property
    def introns(self) -> pl.DataFrame:
        """Each distinct intron, with the first gene that has it."""
        locus = ("contig", "start", "end")
        introns = introns_of(self.exons).unique(locus, keep="first", maintain_order=True).sort(locus)
        return introns.select(*locus, "strand", "gene", gene_name=self.transcripts["gene_name"].gather(introns["row"]))

    @cached_property
    def intron_lengths(self) -> NDArray[np.int64]:
        return (self.introns["end"] - self.introns["start"] + 1).to_numpy()

    def region(self, contig: str, start: int, end: int) -> pl.DataFrame:
        """The transcripts that overlap a range; `exons_of` gives their exons."""
        transcripts = pl.concat([past_origin(self.transcripts), self.transcripts])
        return transcripts.filter(pl.col("start") <= end, pl.col("end") >= start, pl.col("contig") == contig)

    def find(self, text: str) -> pl.DataFrame:
        """The genes with this ID or name, or such a transcript, in any letter case and with or without a version."""
        names = pl.col("gene", "gene_name", "transcript", "transcript_name").str.to_lowercase()
        wanted = text.strip().lower()
        found = self.transcripts.filter(pl.any_horizontal((names == wanted) | names.str.starts_with(f"{wanted}.")))
        return self.genes.join(found, "gene", "semi", maintain_order="left")
