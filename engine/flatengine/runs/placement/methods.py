"""A placement run, described as a paper's Methods would."""

from flatengine.core.words import counted
from flatengine.placer.summary import PlaceSummary, SampleSummary
from flatengine.runs.methods import UMI_METHOD, by_name, listed, trimmed_parts, trimming_sentence

PAPER = (
    "Lou S-K, Li J-W, Qin H, et al. (2011). Detection of splicing events and multiread locations from RNA-seq data "
    "based on a geometric-tail (GT) distribution of intron length. BMC Bioinformatics 12(Suppl 5):S2."
)
_PRIORS = {
    "none": "no prior",
    "expression": "each locus's expression as a prior, estimated from the run's reads",
    "junctions": "each junction's frequency as a prior, estimated from the run's reads",
    "both": "expression and junction frequency as priors, estimated from the run's reads",
}
_STRANDEDNESS = {
    "unstranded": "unstranded",
    "forward": "stranded, with the first read sense",
    "reverse": "stranded, with the first read antisense",
    "mixed": "of mixed strandedness",
}


def _lane_names(sample: SampleSummary) -> list[str]:
    count = len(sample.lanes)
    return [f"lane {number} of {sample.name}" for number in range(1, count + 1)] if count > 1 else [sample.name]


def _layout(summary: PlaceSummary) -> list[str]:
    lanes = [pair for each in summary.samples for pair in zip(_lane_names(each), each.lanes, strict=False)]
    is_paired = any(sample.insert_size for sample in summary.samples)
    trimming = [
        trimming_sentence(
            "First reads" if is_paired else "Reads", [(name, trimmed_parts(lane.first_mates)) for name, lane in lanes]
        ),
        trimming_sentence("Second reads", [(name, trimmed_parts(lane.second_mates)) for name, lane in lanes]),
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
    return f"The reads were {'taken' if summary.settings.strandedness else 'found'} to be {by_name(phrases)}."


def _molecules(summary: PlaceSummary) -> str:
    names = [sample.name for sample in summary.samples if sample.molecules]
    return f"The counts of {listed(names)} are of molecules, by UMI. {UMI_METHOD}" if names else ""


def _learnt(summary: PlaceSummary) -> str:
    """What runs of older formats did not learn."""
    has_variants = any(sample.variants for sample in summary.samples)
    has_mixture = any(sample.insert_size and sample.insert_size.components for sample in summary.samples)
    parts = ["SNPs and indels"] * has_variants + ["insert sizes (as a mixture of normal distributions)"] * has_mixture
    return f"Each sample's own {' and its '.join(parts)} were learnt from its reads." if parts else ""


def _junctions(summary: PlaceSummary) -> list[str]:
    called = f"Junctions with a probability of at least {summary.settings.min_junction_probability:g} were called"
    if not (false := summary.false_calls):
        return [f"{called}."]
    rate = false.expected / max(summary.junctions, 1)
    return [
        "Each junction's probability came from a latent class model of introns and artefacts, fitted to the run, in "
        "which pairs with the same ends counted once and junctions with motifs that no spliceosome takes served as "
        "decoys.",
        f"{called}, with an estimated false discovery rate of {100 * rate:.2g}% before any review; reads across other "
        "junctions were clipped.",
    ]


def place_methods(summary: PlaceSummary) -> str:
    settings = summary.settings
    sentences = [
        f"Reads of {counted(len(summary.samples), 'sample')} were placed on {settings.genome.name} with FlatGUI "
        f"{summary.version}, which extends the geometric-tail model of Lou et al. (2011).",
        *_layout(summary),
        _strandedness(summary),
        "Each candidate placement was weighed by base agreement, intron lengths, splice sites and, for pairs, the gap "
        f"between the mates, with {_PRIORS[settings.prior]}.",
        _learnt(summary),
        f"The distribution of intron lengths came from {summary.intron_origin}.",
        f"Introns were limited to {settings.max_intron:,} bases." if settings.max_intron else "",
        f"{settings.annotation.name} served as a prior, and to class junctions and count genes."
        if settings.annotation
        else "",
        *_junctions(summary),
        "In the counts of genes and junctions, multireads were shared by their probabilities."
        * bool(summary.false_calls),
        _molecules(summary),
    ]
    return " ".join(filter(None, sentences))
