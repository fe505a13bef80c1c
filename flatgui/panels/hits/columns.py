"""The columns of the tables of hits, distinct sequences, loci and alternative calls."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from flatengine.core.words import counted
from flatengine.figures.marks import run_words
from flatengine.matcher.stored.edits import Edit, changes_of
from flatengine.matcher.summary import MatchSummary
from flatgui.panels.formats import percent_text, position_text, probability_text, tiny
from flatgui.widgets.table.columns import REASONS, VERDICT, Column


def _change_words(change: Edit, with_signal: bool) -> str:
    called, matched = change["called_base"], change["matched_base"]
    if not change["flow"]:
        return f"{called or f'no {matched}'} → {matched or f'no {called}'} (base {change['offset'] + 1})"
    before, after = (run_words(matched or called, change[name]) for name in ("called_length", "matched_length"))
    signal = f": {change['signal']:.2f}" if change["signal"] is not None and with_signal else ""
    return f"{before} → {after} (flow {change['flow']}{signal})"


def _first_change(edits: Sequence[Edit]) -> str:
    if not (changes := changes_of(edits)):
        return ""
    return _change_words(changes[0], len(changes) == 1) + (f" +{len(changes) - 1}" if changes[1:] else "")


def _change_and_tail(row: Mapping[str, Any]) -> str:
    return ", ".join(filter(None, (_first_change(row["edits"]), row["tail"] and f"tail {row['tail']}")))


def _change_counts(edits: Sequence[Edit]) -> str:
    """A long read has too many changes to name."""
    kinds = Counter(
        "run length" if change["flow"] else "substitution" if change["kind"] == "mismatch" else "gap base"
        for change in changes_of(edits)
    )
    return ", ".join(counted(number, kind) for kind, number in sorted(kinds.items(), reverse=True))


def _gene_or_place(row: Mapping[str, Any]) -> str:
    return row.get("gene_name") or position_text(row["contig"], row["start"])


def _all_changes(edits: Sequence[Edit]) -> str:
    return ", ".join(_change_words(change, False) for change in changes_of(edits)) or "as called"


def _call_probability(value: float) -> str:
    """Every call of a long read is improbable, but some more so than others."""
    return probability_text(value) if value >= 0.001 else tiny(value)


_CHANGES_TIP = (
    "What was called, and what is read instead. “AA → A (flow 4: 1.53)” is a flow with the signal 1.53 that was "
    "called as two bases. “+2” counts further changes. A non-exact hit without any has a tail, or ends that do not "
    "match; they are marked in the sequences below."
)
_CHANGES = Column("changes", "Changes", _CHANGES_TIP, _first_change, shown_from="edits")
_CONTIG = Column("contig", "Contig", is_name=True)
_START = Column("start", "Start", "The first base, counted from 1 along the plus strand.")
_END = Column("end", "End", "The last base.", hidden=True)
_STRAND = Column("strand", "Strand")
_GENE = Column("gene_name", "Gene", "The annotated gene or RNA at this locus.", optional=True)
_FEATURE = Column(
    "feature",
    "Feature",
    "What the annotation has here: miRNA, tRNA, rRNA, exon, repeat or intron.",
    optional=True,
    default="none",
)
_PROBABILITY = Column(
    "probability", "Probability", "The probability that this locus is the read's origin.", probability_text
)
_REFERENCE = Column("reference", "Reference", "The FASTA file that holds the contig.", hidden=True)
_KIND = Column(
    "difference",
    "Kind",
    "How the read differs from the genome: exact, a miscalled flow, a tail, a substitution, a gap or a clipped end. A "
    "read with several has the last of these.",
)
_CORRECTION = Column(
    "correction_probability",
    "Correction",
    "The probability that the molecule had the corrected sequence, to its very ends, at whichever of its loci.",
    probability_text,
    optional=True,
)

HIT_COLUMNS = (
    Column(
        "read",
        "Read",
        "The read's name. For a distinct sequence, the read that matches best, shown below.",
        is_name=True,
    ),
    Column("reads", "Reads", "Reads with this sequence, but for those that you rejected."),
    Column(
        "sequence",
        "Sequence",
        "As it was read, with only the miscalls that the signals allow put right.",
        sequence=True,
    ),
    Column("matched", "Matched sequence", "The genome's sequence, 5′ to 3′ as the read was sequenced.", sequence=True),
    Column("length", "Length", "Bases matched."),
    replace(_KIND, hidden=True),
    replace(_CHANGES, from_row=_change_and_tail),
    Column("tail", "Tail", "Bases at the 3′ end that the genome lacks.", sequence=True, hidden=True),
    _CORRECTION,
    _PROBABILITY,
    Column(
        "e_value", "E-value", "How many hits this good one read would find by chance in this genome.", tiny, hidden=True
    ),
    Column("n_hits", "Loci", "How many plausible loci the read has."),
    _CONTIG,
    _START,
    _END,
    _STRAND,
    _GENE,
    _FEATURE,
    Column(
        "library",
        "Library",
        "The reads file, or the barcode in it. For a distinct sequence, its best read's.",
        is_name=True,
    ),
    Column("count", "Count", "How many reads this one stands for in a collapsed file.", optional=True, default=1),
    Column("umi", "UMI", "The read's unique molecular identifier.", sequence=True, optional=True),
    Column("sense", "Sense", "Whether the read lies on its feature's own strand.", hidden=True),
    Column("called", "Called sequence", "What rounding the signals gives.", sequence=True, hidden=True),
    Column("exact", "Exact", "Whether the called sequence itself matches.", hidden=True),
    Column("score", "Score", "The log-odds of the signals given this locus.", ".1f", hidden=True),
    Column("p_value", "p-value", "The probability of so good a score at a random position.", tiny, hidden=True),
    _REFERENCE,
)
_BY_NAME = {each.name: each for each in HIT_COLUMNS}
REVIEW_COLUMNS = (
    Column("read", "Read", "The most doubtful of the row's reads, which is shown below.", hidden=True),
    _BY_NAME["matched"],
    Column("reads", "Reads", "Reads that were called and matched alike. A verdict goes to them all."),
    _KIND,
    replace(_CHANGES, from_row=_change_and_tail),
    _CORRECTION,
    Column("risk", "Risk", "The probability that the read is not of this sequence.", probability_text),
    Column(
        "start",
        "Best locus",
        "Its gene, or its position. The tab Loci has the others.",
        from_row=_gene_or_place,
        is_name=True,
    ),
    replace(_GENE, hidden=True),
    *(
        replace(_BY_NAME[name], hidden=True)
        for name in ("probability", "n_hits", "e_value", "contig", "strand", "feature", "library", "called")
    ),
    REASONS,
)
_IDENTITY = Column(
    "identity", "Identity", "Of the aligned part, the share in which the call is the genome's.", percent_text
)
_ALIGNED = Column("aligned_share", "Aligned", "The share of the read's bases that are aligned.", percent_text)
_LONG_CHANGES = replace(
    _CHANGES,
    tip="How the call differs from the genome. A run of another length is a miscall, or an indel that the sample has.",
    format=_change_counts,
)
# What stands in a column's place for long reads.
_FOR_LONG_READS = {
    "read": (_BY_NAME["read"],),
    "sequence": (replace(_BY_NAME["sequence"], hidden=True),),
    "matched": (replace(_BY_NAME["matched"], hidden=True),),
    "length": (),
    "difference": (_BY_NAME["length"], _IDENTITY, _ALIGNED, replace(_KIND, hidden=True)),
    "changes": (_LONG_CHANGES,),
    "correction_probability": (replace(_CORRECTION, hidden=True),),
    "end": (replace(_END, hidden=False),),
    **dict.fromkeys(("tail", "feature", "sense"), ()),
}
OTHER_LOCUS_COLUMNS = (
    VERDICT,
    _PROBABILITY,
    _CONTIG,
    _START,
    _STRAND,
    _GENE,
    _CHANGES,
)
CLUSTER_COLUMNS = (
    Column("locus", "Locus", "Hits that lie close together, from the first base to the last."),
    Column("reads", "Reads", "Reads with several loci are shared out by local abundance.", ",.0f"),
    Column("molecules", "Molecules", "In the libraries with UMIs: the reads less their copies.", ",.0f"),
    Column("unique_reads", "Unique", "Reads that have no other locus.", ",.0f"),
    Column("non_exact_reads", "Non-exact", "Reads that the called bases alone would have missed.", ",.0f"),
    Column("sequences", "Sequences", "Distinct sequences."),
    Column("major_rna", "Major RNA", "The commonest sequence.", sequence=True),
    Column("major_reads", "Its reads", "Reads of the major RNA.", ",.0f"),
    Column("plus_share", "Plus strand", "The share of reads on the plus strand.", ".0%"),
    _GENE,
    _FEATURE,
    *(Column(f"reads_{n}", f"{n} nt", f"Reads of {n} bases.", ",.0f", hidden=not 21 <= n <= 24) for n in range(18, 31)),
    _REFERENCE,
)
CALL_COLUMNS = (
    Column("chosen", "", format=lambda chosen: "✓" * chosen),
    Column("probability", "Probability", "Of this call, from the signals alone.", _call_probability),
    Column("occurs", "In genome", "How often exactly this sequence occurs, on either strand."),
    Column("changes", "Changes", _CHANGES_TIP, _all_changes, shown_from="edits"),
    Column("sequence", "Sequence", sequence=True),
)


def for_run(columns: Sequence[Column], summary: MatchSummary) -> list[Column]:
    """Of `HIT_COLUMNS` or `REVIEW_COLUMNS`, those that tell something about a run."""
    others = dict(_FOR_LONG_READS) if summary.has_long_reads else {}
    if len({library.name for library in summary.libraries}) == 1:
        others["library"] = (replace(_BY_NAME["library"], hidden=True),)
    return [each for column in columns for each in others.get(column.name, (column,))]
