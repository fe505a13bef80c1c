"""A run described as a paper's methods section would."""

from collections.abc import Iterable, Sequence

from flatengine.core.words import counted
from flatengine.kits.layout import Layout, LayoutUse
from flatengine.matcher.search.searcher import LENIENT_ODDS, PLAUSIBLE_ODDS, SEEDED_ODDS, STRICT_ODDS
from flatengine.matcher.settings import MAX_LOCI
from flatengine.matcher.summary import MatchSummary, Source
from flatengine.placer.summary import PlaceSummary, SampleSummary
from flatengine.reads.flows import FlowEvidence

_EVIDENCE = {
    FlowEvidence.SIGNALS: "matched in flow space by their signals",
    FlowEvidence.PROBABILITIES: "matched in flow space by their run-length probabilities",
    FlowEvidence.CALLS: "matched by their base calls alone, as they carry no flow evidence",
}
_PRIORS = {
    "none": "no prior",
    "expression": "each locus's expression as a prior, estimated by expectation maximisation",
    "junctions": "each junction's frequency as a prior, estimated by expectation maximisation",
    "both": "expression and junction frequency as priors, estimated by expectation maximisation",
}
_STRANDEDNESS = {
    "unstranded": "unstranded",
    "forward": "stranded, with the first read sense",
    "reverse": "stranded, with the first read antisense",
    "mixed": "of mixed strandedness",
}
_MARKOV = "a Markov model of the genome's bases"
_SEEDED = "Hits found by extending seeds (those of long reads, and those with a substitution, a gap or a tail)"
_UMI_METHOD = (
    "A UMI one base away from a commoner one at the same place was counted by its posterior probability of being a "
    "molecule of its own, which extends the directional method of Smith et al. (2017), and molecules that drew the "
    "same UMI were allowed for."
)


def _listed(words: Iterable[str]) -> str:
    *others, last = dict.fromkeys(words)
    return f"{', '.join(others)} and {last}" if others else last


def _by_name(phrases: Iterable[tuple[str, str]], link: str = "in") -> str:
    """From names with a phrase each: the one phrase that all share, or each phrase with its names."""
    names: dict[str, list[str]] = {}
    for name, phrase in phrases:
        names.setdefault(phrase, []).append(name)
    if len(names) == 1:
        return next(iter(names))
    return "; ".join(f"{phrase} {link} {_listed(own)}" for phrase, own in names.items())


def _trimmed(layout: Layout) -> str:
    kind = "UMI" if layout.random_is_umi else "random"
    parts = {
        f"the key {layout.key}": layout.key,
        "the barcode": layout.barcodes or layout.inner_barcodes,
        f"the 5′ adapter {layout.adapter5}": layout.adapter5,
        f"{counted(layout.random5, f'{kind} base')} before the insert": layout.random5,
        f"the spacer {layout.spacer5}": layout.spacer5,
        f"{counted(layout.random3, f'{kind} base')} after the insert": layout.random3,
        f"the poly-{' or poly-'.join(layout.tails)} tail": layout.tails,
        f"the 3′ adapter {layout.adapter3}": layout.adapter3,
        f"the {layout.umi_after_adapter}-base UMI after it": layout.umi_after_adapter,
    }
    present = [words for words, is_present in parts.items() if is_present]
    return _listed(present) if present else "nothing"


def _mixture(uses: Sequence[LayoutUse]) -> str:
    if len(uses) < 2:
        return _trimmed(uses[0].layout) if uses else "nothing"
    total = max(sum(use.reads for use in uses), 1)
    return ", or of ".join(f"{_trimmed(use.layout)} ({use.reads / total:.1%} of the reads)" for use in uses)


def _trimming(subject: str, phrases: Sequence[tuple[str, str]]) -> str:
    if all(phrase == "nothing" for _, phrase in phrases):
        return ""
    return f"{subject} were trimmed {_by_name((name, f'of {phrase}') for name, phrase in phrases)}."


def _source_names(sources: Sequence[Source]) -> list[str]:
    """Files of one name are told apart by their folders."""
    paths = {source.path for source in sources}
    parts = 1 if len({path.name for path in paths}) == len(paths) else 2
    names = ("/".join(source.path.parts[-parts:]) for source in sources)
    return [f"{name} ({each.run.group})" if each.run.group else name for name, each in zip(names, sources, strict=True)]


def _is_first_release(summary: MatchSummary) -> bool:
    """Version 0.1.0 recorded no cut, checked no layout, and kept exact matches whatever their E-value."""
    return summary.sources[0].min_odds is None


def _match_layout(summary: MatchSummary) -> list[str]:
    settings, sources = summary.settings, summary.sources
    phrases = (_mixture(source.mixture or [LayoutUse(source.layout, 1)]) for source in sources)
    trimming = _trimming("They", list(zip(_source_names(sources), phrases, strict=True)))
    options = {
        "5′ adapter": settings.adapter5,
        "3′ adapter": settings.adapter3,
        "barcodes": settings.barcodes or any(lane.barcode for each in settings.samples for lane in each.lanes) or None,
        "random bases": settings.random_bases,
    }
    given = [f"the {name}" for name, value in options.items() if value is not None]
    subject = f"Apart from {_listed(given)}, given by the user, the layout" if given else "The layout"
    checked = "" if _is_first_release(summary) else ", and checked against the matches all through each file"
    return [trimming, f"{subject} was found from the reads{checked}." if trimming else ""]


def _default_cut(summary: MatchSummary) -> list[str]:
    def odds(source: Source) -> str:
        if source.min_odds is None and source.run.evidence is FlowEvidence.SIGNALS:
            return f"between {LENIENT_ODDS:g} and {STRICT_ODDS:g} (that version did not record it)"
        return f"{source.min_odds or STRICT_ODDS:.3g}"

    sources = list(zip(_source_names(summary.sources), summary.sources, strict=True))
    eased = [(name, each) for name, each in sources if round(each.min_odds or STRICT_ODDS, 1) < STRICT_ODDS]
    shares = ((name, f"{each.on_target_fraction:.0%}") for name, each in eased)
    return [
        "Every exact match was reported. For other matches, the least likelihood ratio against an origin outside the "
        f"references was {_by_name(((name, odds(each)) for name, each in sources), 'for')}.",
        f"The cut was eased from {STRICT_ODDS:g} according to the fitted signal model and the estimated share of reads "
        f"that came from the references ({_by_name(shares, 'for')})."
        if eased
        else "",
        f"{_SEEDED} needed a ratio of {SEEDED_ODDS:g}.",
    ]


def _match_cut(summary: MatchSummary) -> list[str]:
    settings, sentences = summary.settings, _default_cut(summary)
    if settings.e_value is not None:
        kind = "Every exact match was reported, and any other" if _is_first_release(summary) else "A match was reported"
        sentences = [f"{kind} if its E-value was at most {settings.e_value:g}."]
    rivals = "All of a read's loci above the cut were listed"
    if not settings.all_loci:
        rivals = f"A matched read's other loci were listed down to 1/{PLAUSIBLE_ODDS} of the best one's likelihood"
    return [*sentences, f"{rivals}; a read with more than {MAX_LOCI} was set aside as repetitive."]


def _match_null(summary: MatchSummary) -> str:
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
    references = _listed(path.name for path in (settings.genome, *settings.references))
    sentences = [
        f"Reads were matched against {references} with FlatGUI {summary.version}, "
        "which extends the flowgram matching of Vacic et al. (2008).",
        *_match_layout(summary),
        f"Inserts of at least {settings.min_length} bases were "
        f"{_listed(_EVIDENCE[source.run.evidence] for source in summary.sources)}, on both strands.",
        *_match_cut(summary),
        _match_null(summary),
        f"Only {settings.keep} matches were kept." if settings.keep != "all" else "",
        f"Decoy reads put the false discovery rate, before any review, at {100 * summary.false_discovery_rate:.2g}%.",
        f"Hits were labelled from {_listed(path.name for path in settings.annotations)}."
        if settings.annotations
        else "",
        f"The small-RNA counts of {_listed(with_umis)} are of molecules, by UMI. {_UMI_METHOD}" if with_umis else "",
    ]
    return " ".join(filter(None, sentences))


def _lane_names(sample: SampleSummary) -> list[str]:
    count = len(sample.lanes)
    return [f"lane {number} of {sample.name}" for number in range(1, count + 1)] if count > 1 else [sample.name]


def _place_layout(summary: PlaceSummary) -> list[str]:
    lanes = [pair for each in summary.samples for pair in zip(_lane_names(each), each.lanes, strict=False)]
    is_paired = any(sample.insert_size for sample in summary.samples)
    trimming = [
        _trimming(
            "First reads" if is_paired else "Reads", [(name, _mixture(lane.first_mates)) for name, lane in lanes]
        ),
        _trimming("Second reads", [(name, _mixture(lane.second_mates)) for name, lane in lanes]),
    ]
    subject = "Apart from the adapters, given by the user, the layout" if summary.settings.adapters else "The layout"
    origin = f"{subject} was found from the reads, and checked against the alignments." if any(trimming) else ""
    return [*trimming, origin, "Where a read ran past its fragment into an adapter or a tail, that end was clipped."]


def _strandedness(summary: PlaceSummary) -> str:
    phrases = [
        (name, _STRANDEDNESS[lane.strandedness])
        for each in summary.samples
        for name, lane in (
            zip(_lane_names(each), each.lanes, strict=True) if each.strandedness == "mixed" else [(each.name, each)]
        )
    ]
    return f"The reads were {'taken' if summary.settings.strandedness else 'found'} to be {_by_name(phrases)}."


def _molecules(summary: PlaceSummary) -> str:
    names = [sample.name for sample in summary.samples if sample.molecules]
    return f"The counts of {_listed(names)} are of molecules, by UMI. {_UMI_METHOD}" if names else ""


def place_methods(summary: PlaceSummary) -> str:
    settings = summary.settings
    sentences = [
        f"Reads of {counted(len(summary.samples), 'sample')} were placed on {settings.genome.name} with FlatGUI "
        f"{summary.version}, which extends the geometric-tail model of Lou et al. (2011).",
        *_place_layout(summary),
        _strandedness(summary),
        "Each candidate placement was weighed by base agreement, intron lengths, splice sites and, for pairs, the gap "
        f"between the mates, with {_PRIORS[settings.prior]}.",
        f"The distribution of intron lengths came from {summary.intron_origin}.",
        f"Introns were limited to {settings.max_intron:,} bases." if settings.max_intron else "",
        f"{settings.annotation.name} served as a prior, and to class junctions and count genes."
        if settings.annotation
        else "",
        f"Junctions with a probability of at least {settings.min_junction_probability:g} were accepted.",
        _molecules(summary),
    ]
    return " ".join(filter(None, sentences))
