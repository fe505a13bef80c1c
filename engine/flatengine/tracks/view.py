"""One track of a region, as the browser is given it. Positions count from 1, and all runs along the plus strand."""

from dataclasses import dataclass

import polars as pl

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.genome.locus import Locus

READS_REACH = 100_000  # bases; a wider view has no reads, which would be thinner than a pixel
# The aligned lengths of each class but the last, which has all others. From the UEA sRNA Workbench.
SIZE_RANGES = ((20, 21), (22, 23), (24, 25))
SIZE_CLASSES = (*(f"{low}–{high} nt" for low, high in SIZE_RANGES), "Other lengths")
ALLELES = ("A", "C", "G", "T", "N", "deletion", "insertion")  # an insertion belongs to the base that follows it
ALLELE = pl.Enum([*ALLELES, "reference"])

DRAWN_EDIT_KIND = pl.Enum(["mismatch", "insertion", "deletion", "intron", "clip", "tail"])
DRAWN_EDIT = pl.Struct(
    {
        "kind": DRAWN_EDIT_KIND,
        "position": pl.Int64(),  # its first base; for an insertion, a clip or a tail, the base that follows it
        "length": pl.Int32(),
        "bases": pl.String(),  # the read's; null for a deletion or an intron
        "miscall": pl.Boolean(),  # the hit reads a flow at another length than was called
    }
)
DRAWN_READS = pl.Schema(
    {
        "read_id": pl.Int64(),  # which mates share. Identical small RNAs are one row, which names the first of them
        "sample": pl.String(),
        "mate": pl.Int8(),  # 1 or 2; null for a single read
        "count": pl.Int64(),  # reads that the row stands for
        "start": pl.Int64(),
        "end": pl.Int64(),
        "strand": pl.String(),
        "probability": pl.Float64(),  # that this is their locus
        "mate_contig": pl.String(),  # this and the next two are null without an aligned mate
        "mate_start": pl.Int64(),
        "mate_end": pl.Int64(),
        "allele": ALLELE,  # at the position that was asked about; null where the read shows nothing there
        "edits": pl.List(DRAWN_EDIT),  # from left to right; every other base of the read is the reference's
    }
)
# Columns of the table of junctions, and the `reads` (or pairs) of the track's samples that are placed across each.
DRAWN_JUNCTIONS = pl.Schema(
    {
        "contig": pl.String(),
        "start": pl.Int64(),
        "end": pl.Int64(),
        **dict.fromkeys(("strand", "motif", "class", "gene", "gene_name"), pl.String()),
        "probability": pl.Float64(),
        "accepted": pl.Boolean(),
        "placed_reads": pl.Int64(),  # in all samples
        "reads": pl.Int64(),
    }
)


@dataclass(frozen=True)
class ReadChoice:
    """Which reads to draw."""

    max_reads: int = 3_000  # rows, about; those that the next fields ask for come on top
    position: int | None = None  # every allele there gets reads of its own
    junction: tuple[int, int] | None = None  # only the reads across this intron, wherever it lies on the contig
    read: tuple[int, int] | None = None  # the ID of one that is never left out, and a position that it covers


@dataclass(frozen=True, eq=False)
class RegionView:
    """Depth and alleles count all reads, and never only those that are drawn. A strand is 0 for plus, 1 for minus."""

    locus: Locus
    bin_width: int  # a power of two. Bins are aligned to the contig's start, so they stay as the view pans
    edges: IntArray  # bin i reaches from edges[i] up to, but not to, edges[i + 1]
    size_depth: FloatArray  # [strand, size class, bin]: the mean depth of aligned bases, without deletions and introns
    alleles: FloatArray | None  # [strand, allele, base]: reads that differ from the reference; None unless per base
    junctions: pl.DataFrame  # DRAWN_JUNCTIONS: all that overlap, with or without reads
    reads: pl.DataFrame  # DRAWN_READS, by `start`
    total_reads: int | None  # of which those were chosen; None where no reads were sought

    @property
    def depth(self) -> FloatArray:
        """[strand, bin]."""
        return self.size_depth.sum(axis=1)

    @property
    def shown_reads(self) -> int:
        return int(self.reads["count"].sum())

    @property
    def is_thinned(self) -> bool:
        return self.shown_reads < (self.total_reads or 0)
