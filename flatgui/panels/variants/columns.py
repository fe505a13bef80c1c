"""The columns of the table of variants."""

from collections.abc import Mapping
from typing import Any

from flatengine.figures.site.question import UNCERTAIN
from flatengine.runs.matching.run import MatchRun
from flatengine.verdicts import Verdict
from flatgui.panels.formats import probability_text
from flatgui.widgets.table.columns import REASONS, Column


def _strands(row: Mapping[str, Any]) -> str:
    return f"+{row['plus_reads']:,}/{row['plus_depth']:,}  −{row['minus_reads']:,}/{row['minus_depth']:,}"


def is_uncalled(row: Mapping[str, Any]) -> bool:
    return not (row["called"] or row["verdict"] == Verdict.ACCEPTED)


def _is_disbelieved(row: Mapping[str, Any]) -> bool:
    return is_uncalled(row) and row["probability"] < UNCERTAIN


def _genotype(row: Mapping[str, Any]) -> str:
    return "not called" if is_uncalled(row) else row["genotype"]


def _protein(row: Mapping[str, Any]) -> str:
    return " ".join(filter(None, (row["protein_change"], row["effect"])))


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{share:.1%}"


def variant_columns(run: MatchRun) -> list[Column]:
    """A run of one sample, or on one contig, does not repeat its name in every row."""
    return [
        Column("library", "Sample", hidden=len(run.sample_names) == 1, is_name=True),
        Column("contig", "Contig", hidden=len(run.stored.contigs()) == 1, is_name=True),
        Column("position", "Position", "As in VCF, from 1: for an insertion or a deletion, the base before it."),
        Column("change", "Change", "From the reference to the sample, on the plus strand. A×6 is a run of six As."),
        Column("kind", "Kind", hidden=True),
        Column("depth", "Depth", "Reads that span the site."),
        Column(
            "share",
            "Share",
            "Of the molecules, were the variant real. It allows for miscalls.",
            _share,
            is_blank=_is_disbelieved,
        ),
        Column(
            "reads",
            "Strands",
            "On each strand, the reads that favour the variant, of those that span it. Sorts and filters by their sum.",
            from_row=_strands,
        ),
        Column("called", "Called", "Whether the run called it. Accepting a variant calls it too.", hidden=True),
        Column(
            "genotype",
            "Genotype",
            "A variant that is not called stays out of the consensus, unless you accept it.",
            from_row=_genotype,
        ),
        Column("probability", "Probability", "That the sample has it, from all the reads together.", probability_text),
        Column("quality", "QUAL", "The Phred value of its being wrong, as in the VCF file.", ".0f", hidden=True),
        Column(
            "risk", "Risk", "The probability that it was wrong to call it, or not to.", probability_text, hidden=True
        ),
        Column("gene_name", "Gene", optional=True),
        Column("effect", "Protein", "The change to the protein, and its kind.", from_row=_protein, optional=True),
        Column("other_effects", "Other genes", "Changes to overlapping genes' proteins.", hidden=True, optional=True),
        Column("reference", "Reference", "The FASTA file that holds the contig.", hidden=True),
        REASONS,
    ]
