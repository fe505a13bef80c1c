"""A run's summary in words."""

from collections.abc import Callable, Iterable

from flatengine.core.words import counted
from flatengine.counts.molecule_totals import describe_molecules
from flatengine.genome.names import some_of
from flatengine.libprep.layout_text import describe_layouts, loss_notes
from flatengine.placer.strands import STRANDS, strand_of
from flatengine.placer.summary import Fate, LaneSummary, PlaceSummary, SampleSummary, VariantSummary

PRIOR_NAMES = {
    "none": "none (model 1)",
    "expression": "expression (model 2)",
    "junctions": "junction frequency (model 3)",
    "both": "expression and junction frequency",
}


def _strandedness(reads: SampleSummary | LaneSummary) -> str:
    return f"{reads.strandedness} (the first read is sense in {reads.sense_share:.0%})"


def _variants(variants: VariantSummary) -> str:
    found = f"{counted(variants.snps, 'SNP')} and {counted(variants.indels, 'indel')}"
    if not variants.deep_variants:
        return found
    return f"{found}; one in {variants.deep_sites / variants.deep_variants:,.0f} well-covered bases"


def _lane_facts(sample: SampleSummary) -> dict[str, str]:
    """What all lanes share is said once."""
    columns = {
        "strandedness": [_strandedness(lane) if sample.strandedness == "mixed" else "" for lane in sample.lanes],
        "cut from first reads": [describe_layouts(lane.first_mates) for lane in sample.lanes],
        "cut from second reads": [describe_layouts(lane.second_mates) for lane in sample.lanes],
    }
    facts = {}
    for name, texts in columns.items():
        if len(set(texts)) > 1:
            for number, (lane, text) in enumerate(zip(sample.lanes, texts, strict=True), 1):
                facts[f"{name}, lane {number}"] = f"{text or 'the usual adapters'}, in {lane.name}"
        elif any(texts) and name != "strandedness":
            facts[name] = texts[0]
    return facts


def sample_facts(sample: SampleSummary) -> dict[str, str]:
    facts = {"spliced": f"{sample.spliced:,}", "read into the adapter": f"{sample.read_through:,}"}
    if insert := sample.insert_size:
        facts["mate missing or far away"] = f"{sample.broken:,}"
        facts["insert size"] = f"{insert.mean:.0f} ± {insert.deviation:.0f} bases"
        facts["insert size"] += f", most often {insert.mode}" if len(insert.normals) > 1 else ""
    facts["strandedness"] = _strandedness(sample)
    facts |= _lane_facts(sample)
    facts["mismatches"] = f"{sample.mismatch_rate:.2%} of aligned bases"
    if sample.variants:
        facts["own variants"] = _variants(sample.variants)
    if moves := sample.moves:
        higher = f"{moves.to_higher_expression:,} of them to a more highly expressed gene"
        facts["the input's multireads"] = f"{moves.multireads:,}; {moves.moved:,} were moved, {higher}"
    return facts


def bound_notes(samples: Iterable[SampleSummary]) -> list[str]:
    return [
        f"The search was cut short for {counted(sample.bounded, 'pair')} of {sample.name} with very many candidates."
        for sample in samples
        if sample.bounded
    ]


def molecule_notes(samples: Iterable[SampleSummary]) -> list[str]:
    return [describe_molecules(sample.name, sample.molecules) for sample in samples if sample.molecules]


def _has_barcodes(sample: SampleSummary) -> bool:
    uses = (use for lane in sample.lanes for use in (*lane.first_mates, *lane.second_mates))
    return any(len(use.layout.barcodes or use.layout.inner_barcodes) > 1 for use in uses)


def warnings(summary: PlaceSummary) -> list[str]:
    """What looks wrong with the science, and what to check."""
    given = summary.settings.strandedness or "unstranded"
    symptoms: dict[str, Callable[[SampleSummary], bool]] = {
        "Most of {} has no place: check that the genome is the right one, and whole.": lambda sample: (
            2 * sample.fates[Fate.UNPLACED] > sum(sample.fates.values())
        ),
        "Most mates of {} do not face each other: check that the two files belong together.": lambda sample: (
            2 * sample.broken > sum(sample.fates.values())
        ),
        "The reads of {} have several barcodes, and were pooled: split them first if they are samples.": _has_barcodes,
        f"The reads of {{}} were counted as {given}, but do not look it: check the strandedness.": lambda sample: (
            STRANDS[given] not in (0, strand_of(sample.sense_share))
        ),
    }
    found = []
    for sentence, shows in symptoms.items():
        if names := [sample.name for sample in summary.samples if shows(sample)]:
            found.append(sentence.format(some_of(names)))
    losses = ((each.name, each.fates[Fate.UNPLACED], each.unplaced_in_common) for each in summary.samples)
    found += loss_notes("unplaced pairs or reads", losses)
    if summary.junction_classes and 10 * summary.junction_classes.get("known", 0) < summary.junctions:
        found.append("Few junctions are in the annotation: check that it is for this version of the genome.")
    return found


def _sample_lines(sample: SampleSummary) -> list[str]:
    total = sum(sample.fates.values())
    return [
        f"Sample {sample.name}: {total:,} pairs or single reads",
        *(f"  {fate:<26}{sample.fates[fate]:>12,}{sample.fates[fate] / total:>8.1%}" for fate in Fate),
        *(f"  {name:<25} {value}" for name, value in sample_facts(sample).items()),
    ]


def junction_facts(summary: PlaceSummary) -> dict[str, str]:
    if not (false := summary.false_calls) or not summary.junctions:
        return {}
    rate = false.expected / summary.junctions
    artefacts = f"{false.artefacts_by_decoys:,.1f} by the decoys, {false.artefacts_by_model:,.1f} by the model"
    facts = {
        "expected to be false": f"{false.expected:,.1f}, a false discovery rate of {rate:.2%}",
        "decoys": f"{false.decoys:,}, of which {false.passing_decoys:,} would pass as GT-AG"
        if false.decoys
        else "none",
    }
    return facts | ({"artefacts among the calls": artefacts} if false.decoys else {})


def describe_run(summary: PlaceSummary) -> str:
    classes = ", ".join(f"{count:,} {name}" for name, count in summary.junction_classes.items())
    lines = [line for sample in summary.samples for line in _sample_lines(sample)]
    lines.append(f"Junctions: {summary.junctions:,}" + (f" ({classes})" if classes else ""))
    lines += [f"  {name:<25} {value}" for name, value in junction_facts(summary).items()]
    lines += [f"Intron lengths: from {summary.intron_origin}", f"Prior: {PRIOR_NAMES[summary.settings.prior]}"]
    return "\n".join([*lines, *summary.notes, *warnings(summary)])
