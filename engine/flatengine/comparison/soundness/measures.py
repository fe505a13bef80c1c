"""What is measured of each sample, and how far from the others a sample must be to be named."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["count", "share", "bases"]


@dataclass(frozen=True)
class Limit:
    """A sample is named if it lies this far to one side of its peers, by both tests.

    All are guesses: well beyond what good replicates show, and where a comparison begins to suffer.
    """

    side: Literal[-1, 1]  # below them, or above
    ratio: float  # of the values, or for a share of the odds
    difference: float
    reason: str  # what may have gone wrong
    is_technical: bool = False  # no treatment would do this, so a group of one is named for it too


@dataclass(frozen=True)
class Measure:
    column: str
    title: str
    meaning: str
    kind: Kind = "share"
    limits: tuple[Limit, ...] = ()
    is_of_input: bool = False  # a share of the reads that came in; the others are of those that were aligned

    def text(self, value: float) -> str:
        if self.kind == "share":
            return f"{value:.0%}" if value >= 0.095 or not value else f"{value:.1%}"
        return f"{value:,.0f}" + " bases" * (self.kind == "bases")


_FEW_READS = Limit(-1, 5, 0, "too few reads", True)
_RRNA = Limit(1, 3, 0.1, "much rRNA")

OF_PLACEMENT = (
    Measure("reads", "Reads", "Reads or pairs in the input", "count", (_FEW_READS,)),
    Measure(
        "placed",
        "Placed",
        "The share that was placed",
        limits=(Limit(-1, 3, 0.2, "perhaps contamination or poor reads", True),),
        is_of_input=True,
    ),
    Measure(
        "spliced",
        "Spliced",
        "Of those placed, the share across an intron",
        limits=(Limit(-1, 1.7, 0.02, "perhaps DNA, unspliced RNA or shorter reads"),),
    ),
    Measure("exonic", "Exonic", "The share of the aligned bases in exons"),
    Measure(
        "intronic",
        "Intronic",
        "The share in the rest of the genes",
        limits=(Limit(1, 2.5, 0.1, "perhaps unspliced RNA or DNA"),),
    ),
    Measure(
        "intergenic", "Between genes", "The share outside all genes", limits=(Limit(1, 2.5, 0.04, "perhaps DNA", True),)
    ),
    Measure("rrna", "rRNA", "The share in the annotation's genes of rRNA", limits=(_RRNA,)),
    Measure(
        "organelle",
        "Organelles",
        "The share of the placed on a mitochondrion or plastid",
        limits=(Limit(1, 3, 0.15, "perhaps damaged cells or another tissue"),),
    ),
    Measure(
        "duplicates",
        "Duplicates",
        "The share of pairs that repeat another's ends, or its UMI and ends",
        limits=(Limit(1, 3, 0.25, "perhaps too little RNA, or too much PCR", True),),
    ),
    Measure("sense", "First mate sense", "The share of first mates along the transcript: a half if unstranded"),
    Measure(
        "insert_size",
        "Insert size",
        "The fragments' mean length",
        "bases",
        (
            Limit(-1, 1.6, 0, "perhaps degraded RNA or another protocol", True),
            Limit(1, 1.6, 0, "perhaps another protocol", True),
        ),
    ),
    Measure(
        "three_prime",
        "3′ half of genes",
        "Of the depth along genes, the share in their 3′ half: a half if it is even",
        limits=(Limit(1, 1.5, 0.1, "perhaps degraded RNA", True),),
    ),
)

_ODD_LENGTHS = "perhaps degraded RNA or another size selection"
OF_MATCHING = (
    Measure("reads", "Reads", "Reads in the input", "count", (_FEW_READS,)),
    Measure(
        "too_short",
        "Too short",
        "The share with too short an insert",
        limits=(Limit(1, 4, 0.3, "perhaps adapter dimers or degraded RNA", True),),
        is_of_input=True,
    ),
    Measure(
        "matched",
        "Matched",
        "Of the rest, the share that was matched",
        limits=(Limit(-1, 4, 0.3, "perhaps contamination or poor reads", True),),
        is_of_input=True,
    ),
    Measure("non_exact", "Non-exact", "Of those matched, the share that differs from the reference"),
    Measure(
        "length",
        "Median length",
        "Of the inserts that are not too short",
        "bases",
        (Limit(-1, 1.3, 0, _ODD_LENGTHS), Limit(1, 1.3, 0, _ODD_LENGTHS)),
    ),
    Measure("mirna", "miRNA", "Of those matched, the share in miRNAs", limits=(Limit(-1, 4, 0.2, "few miRNAs"),)),
    Measure("trna", "tRNA", "The share in tRNAs", limits=(Limit(1, 4, 0.2, "perhaps degraded RNA"),)),
    Measure("rrna", "rRNA", "The share in rRNAs", limits=(Limit(1, 4, 0.2, "perhaps degraded RNA"),)),
    Measure("exonic", "Exons", "The share in exons", limits=(Limit(1, 4, 0.2, "perhaps degraded RNA"),)),
    Measure("intronic", "Introns", "The share in introns"),
    Measure("repeats", "Repeats", "The share in repeats"),
    Measure("unannotated", "Not annotated", "The share in none of these"),
)
