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


def place_methods(summary: PlaceSummary) -> str:
    settings = summary.settings
    sentences = [
        f"Reads of {counted(len(summary.samples), 'sample')} were placed on {settings.genome.name} with FlatGUI "
        f"{summary.version}, which extends the geometric-tail model of Lou et al. (2011).",
        *_layout(summary),
        _strandedness(summary),
        "Each candidate placement was weighed by base agreement, intron lengths, splice sites and, for pairs, the gap "
        f"between the mates, with {_PRIORS[settings.prior]}.",
        f"The distribution of intron lengths came from {summary.intron_origin}.",
        f"Introns were limited to {settings.max_intron:,} bases." if settings.max_intron else "",
        f"{settings.annotation.name} served as a prior, and to class junctions and count genes."
        if settings.annotation
        else "",
        f"Junctions with a probability of at least {settings.min_junction_probability:g} were called.",
        _molecules(summary),
    ]
    return " ".join(filter(None, sentences))
