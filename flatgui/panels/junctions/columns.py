"""The columns of the tables of junctions, of a junction's reads and of multireads."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from flatgui.panels.formats import position_text, probability_text
from flatgui.widgets.table.columns import REASONS, Column

_CLASS_TIP = (
    "Against the annotation. Known: annotated. New pairing: both ends are annotated, but not together. New donor or "
    "new acceptor: only the other end is annotated. New: neither is."
)
_FATE_TIP = (
    "Unique: one plausible locus. Resolved: one of several has a probability of 0.9 or more. Doubtful: one merely "
    "leads. Tied: none leads."
)
_JUNCTION_COLUMNS = (
    Column("contig", "Contig"),
    Column("start", "Start", "The intron's first base, counted from 1."),
    Column("end", "End", "The intron's last base.", hidden=True),
    Column("strand", "Strand", "The transcript's strand, as the motif or the library tells it.", hidden=True),
    Column("length", "Length", "The intron's length in bases."),
    Column("gene_name", "Gene", "The annotated gene that has or holds this intron."),
    Column("gene", "Gene ID", hidden=True),
    Column("class", "Class", _CLASS_TIP),
    Column("motif", "Motif", "The intron's first and last two bases. GT-AG is canonical; GC-AG and AT-AC are rare."),
    Column("probability", "Probability", "The probability that this junction is real.", probability_text),
    Column("accepted", "Called", "Whether it counts: it is probable enough, or you accepted it."),
    Column("unique_reads", "Unique", "Reads across it that have no other plausible locus.", hidden=True),
    Column("placed_reads", "Reads", "All reads placed across it, the multireads included."),
    Column("fragments", "Fragments", "The distinct fragments that may cross it; PCR copies count once.", hidden=True),
    Column("share", "Share", "Of the pairs at its busier splice site, those that take it.", ".1%", hidden=True),
    Column("doubt", "Doubt", "The likeliest reason, if it is false.", hidden=True),
    Column("molecules", "Molecules", "The placed reads without their PCR copies, by UMI."),
    Column("expected_reads", "Expected", "The sum of its reads' probabilities.", ",.1f", hidden=True),
    Column(
        "max_anchor",
        "Overhang",
        "Bases on the shorter side of the best read. Short overhangs can match by chance.",
        hidden=True,
    ),
    Column("confirmed", "In ESTs", "Whether a sequence in the chosen file of ESTs or cDNAs is spliced here."),
    Column("confirmed_by", "EST file", "The file of ESTs or cDNAs that was searched.", hidden=True),
    Column(
        "entropy",
        "Entropy",
        "How varied its reads' starts are, in bits. 0 may be copies of one molecule.",
        ".2f",
        hidden=True,
    ),
    Column(
        "risk", "Risk", "The probability that the run was wrong to call it, or not to.", probability_text, hidden=True
    ),
)
_SHOWN_SAMPLES = 12  # more columns than these are picked from the header's menu
_READ = Column("read", "Read", "The pair's name in the reads file."), Column("sample", "Sample")
_CHOICE = (
    Column("fate", "Fate", _FATE_TIP, lambda fate: fate.removesuffix(" multiread")),
    Column("loci", "Loci", "How many plausible loci the pair has."),
    Column("probability", "Probability", "The probability that the pair came from the chosen locus.", probability_text),
)
READ_COLUMNS = (
    *_READ,
    Column("mate", "Mate", "Which read of the pair crosses the junction."),
    *_CHOICE,
    Column("start", "Start", "The read's first aligned base."),
    Column("end", "End", "The read's last aligned base."),
    Column("strand", "Strand"),
    Column("anchor", "Overhang", "Aligned bases on the shorter side of the junction."),
    Column("cigar", "Alignment", "M: aligned bases. N: intron. I, D: insertion, deletion. S: clipped.", sequence=True),
)


def junction_columns(samples: Sequence[str] = ()) -> list[Column]:
    hidden = len(samples) > _SHOWN_SAMPLES
    reads = [Column(f"reads_{name}", name, f"The reads of {name} across it.", hidden=hidden) for name in samples]
    return [*_JUNCTION_COLUMNS, REASONS, *reads]


def _place(prefix: str, row: Mapping[str, Any]) -> str:
    return position_text(row[f"{prefix}contig"], row[f"{prefix}start"])


def _gene_or_place(prefix: str, row: Mapping[str, Any]) -> str:
    return row[f"{prefix}gene_name"] or _place(prefix, row)


def _place_and_gene(prefix: str, row: Mapping[str, Any]) -> str:
    return "  ".join(filter(None, (_place(prefix, row), row[f"{prefix}gene_name"])))


MULTIREAD_COLUMNS = (
    replace(_READ[0], hidden=True),
    replace(_READ[1], hidden=True),
    Column(
        "gene_name",
        "Here",
        "The gene in which the run placed the pair, or the position.",
        from_row=partial(_gene_or_place, ""),
    ),
    Column("other_gene_name", "There", "Its likeliest other locus.", from_row=partial(_gene_or_place, "other_")),
    Column(
        "old_start",
        "Moved from",
        "Where the other aligner put it.",
        hidden=True,
        from_row=partial(_place_and_gene, "old_"),
    ),
    Column("start", "Placed at", "Where the run put it.", hidden=True, from_row=partial(_place_and_gene, "")),
    Column("contig", "Contig", hidden=True),
    *(replace(each, hidden=True) for each in _CHOICE[:2]),
    Column("reads", "Pairs", "Identical ones, such as PCR copies. A verdict goes to them all."),
    _CHOICE[2],
    Column(
        "risk",
        "Risk",
        "The probability of its loci that are not tied with the chosen one.",
        probability_text,
        hidden=True,
    ),
    REASONS,
)
