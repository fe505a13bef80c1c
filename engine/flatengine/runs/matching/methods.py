"""A matching run, described as a paper's Methods would."""

from collections.abc import Sequence

from flatengine.kits.layout import LayoutUse
from flatengine.matcher.search.searcher import LENIENT_ODDS, PLAUSIBLE_ODDS, SEEDED_ODDS, STRICT_ODDS
from flatengine.matcher.summary import MatchSummary, Source
from flatengine.reads.flows import FlowEvidence
from flatengine.runs.methods import UMI_METHOD, by_name, listed, trimmed_parts, trimming_sentence

PAPER = (
    "Vacic V, Jin H, Zhu J-K, Lonardi S (2008). A probabilistic method for small RNA flowgram matching. "
    "Pacific Symposium on Biocomputing 13:75–86."
)
_EVIDENCE = {
    FlowEvidence.SIGNALS: "matched in flow space by their signals",
    FlowEvidence.PROBABILITIES: "matched in flow space by their run-length probabilities",
    FlowEvidence.CALLS: "matched by their base calls alone, as they carry no flow evidence",
}
_MARKOV = "a Markov model of the genome's bases"
_SEEDED = "Hits found by extending seeds (those of long reads, and those with a substitution, a gap or a tail)"


def _source_names(sources: Sequence[Source]) -> list[str]:
    """Files of one name are told apart by their folders."""
    paths = {source.path for source in sources}
    parts = 1 if len({path.name for path in paths}) == len(paths) else 2
    names = ("/".join(source.path.parts[-parts:]) for source in sources)
    return [f"{name} ({each.run.group})" if each.run.group else name for name, each in zip(names, sources, strict=True)]


def _is_first_release(summary: MatchSummary) -> bool:
    """Version 0.1.0 recorded no threshold, checked no layout, and kept exact matches whatever their E-value."""
    return summary.sources[0].min_odds is None


def _layout(summary: MatchSummary) -> list[str]:
    settings, sources = summary.settings, summary.sources
    phrases = (trimmed_parts(source.mixture or [LayoutUse(source.layout, 1)]) for source in sources)
    trimming = trimming_sentence("They", list(zip(_source_names(sources), phrases, strict=True)))
    options = {
        "5′ adapter": settings.adapter5,
        "3′ adapter": settings.adapter3,
        "barcodes": settings.barcodes or any(lane.barcode for each in settings.samples for lane in each.lanes) or None,
        "random bases": settings.random_bases,
    }
    given = [f"the {name}" for name, value in options.items() if value is not None]
    subject = f"Apart from {listed(given)}, given by the user, the layout" if given else "The layout"
    checked = "" if _is_first_release(summary) else ", and checked against the matches all through each file"
    return [trimming, f"{subject} was found from the reads{checked}." if trimming else ""]


def _default_threshold(summary: MatchSummary) -> list[str]:
    def odds(source: Source) -> str:
        if source.min_odds is None and source.run.evidence is FlowEvidence.SIGNALS:
            return f"between {LENIENT_ODDS:g} and {STRICT_ODDS:g} (that version did not record it)"
        return f"{source.min_odds or STRICT_ODDS:.3g}"

    sources = list(zip(_source_names(summary.sources), summary.sources, strict=True))
    eased = [(name, each) for name, each in sources if round(each.min_odds or STRICT_ODDS, 1) < STRICT_ODDS]
    shares = ((name, f"{each.on_target_fraction:.0%}") for name, each in eased)
    return [
        "Every exact match was reported. For other matches, the minimum likelihood ratio against an origin outside "
        f"the references was {by_name(((name, odds(each)) for name, each in sources), 'for')}.",
        f"The threshold was lowered from {STRICT_ODDS:g} according to the fitted signal model and the estimated "
        f"share of reads that came from the references ({by_name(shares, 'for')})."
        if eased
        else "",
        f"{_SEEDED} needed a ratio of {SEEDED_ODDS:g}.",
        "At the run's abundant sequences and at known small RNAs, that ratio included a prior by abundance."
        if summary.abundant_sequences or summary.known_rnas
        else "",
    ]


def _threshold(summary: MatchSummary) -> list[str]:
    settings, sentences = summary.settings, _default_threshold(summary)
    if settings.e_value is not None:
        kind = "Every exact match was reported, and any other" if _is_first_release(summary) else "A match was reported"
        sentences = [f"{kind} if its E-value was at most {settings.e_value:g}."]
    rivals = "All of a read's loci above the threshold were listed"
    if not settings.all_loci:
        rivals = f"A matched read's other loci were listed down to 1/{PLAUSIBLE_ODDS} of the best one's likelihood"
    return [*sentences, f"{rivals}; a read with more than {settings.max_loci} was set aside as repetitive."]


def _null_model(summary: MatchSummary) -> str:
    if summary.settings.null == "markov":
        return f"Scores and E-values rest on {_MARKOV}."
    return (
        "Scores and E-values rest on two null models: the independent run lengths of Vacic et al. for short reads "
        f"matched from end to end, and {_MARKOV} for hits found by extending seeds. Likelihood ratios and "
        "probabilities rest on the latter throughout."
    )


def match_methods(summary: MatchSummary, with_umis: Sequence[str] = ()) -> str:
    """`with_umis` are the libraries in which reads have UMIs."""
    settings = summary.settings
    references = listed(path.name for path in (settings.genome, *settings.references))
    sentences = [
        f"Reads were matched against {references} with FlatGUI {summary.version}, "
        "which extends the flowgram matching of Vacic et al. (2008).",
        *_layout(summary),
        f"Inserts of at least {settings.min_length} bases were "
        f"{listed(_EVIDENCE[source.run.evidence] for source in summary.sources)}, on both strands.",
        *_threshold(summary),
        _null_model(summary),
        f"Only {settings.keep} matches were kept." if settings.keep != "all" else "",
        f"Decoy reads put the false discovery rate, before any review, at {100 * summary.false_discovery_rate:.2g}%.",
        f"Hits were labelled from {listed(path.name for path in settings.annotations)}."
        if settings.annotations
        else "",
        f"The small-RNA counts of {listed(with_umis)} are of molecules, by UMI. {UMI_METHOD}" if with_umis else "",
    ]
    return " ".join(filter(None, sentences))
