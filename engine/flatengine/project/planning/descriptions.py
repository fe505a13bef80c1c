"""Plans and finished runs in a sentence or two."""

import re
from collections.abc import Sequence
from dataclasses import replace

from flatengine.core.words import counted
from flatengine.libprep.layout_text import layout_facts, mixture_facts
from flatengine.matcher.summary import MatchSummary, Source
from flatengine.matcher.summary_text import run_notes, source_notes
from flatengine.matcher.summary_text import warnings as matching_warnings
from flatengine.placer.summary_text import sample_facts
from flatengine.placer.summary_text import warnings as placing_warnings
from flatengine.project.inputs.files import Role
from flatengine.project.planning.plans import Plan
from flatengine.project.results import OpenRun
from flatengine.runs.kind import Kind
from flatengine.samples.file_names import distinct_paths
from flatengine.samples.table import Sample, by_lane


def read_noun(opened: OpenRun) -> str:
    paired = opened.run.kind == Kind.PLACE and any(sample.insert_size for sample in opened.results.summary.samples)
    return "pair" if paired else "read"


def describe_plan(plan: Plan) -> str:
    if plan.lacking:
        return f"Add {plan.lacking}."
    reads, files = counted(len(plan.samples), "sample"), len(plan.paths(Role.FLOWS))
    if plan.kind == Kind.MATCH:
        reads = counted(files, "file") if files == len(plan.samples) else f"{reads} in {counted(files, 'file')}"
    more = counted(references, "more reference") if (references := len(plan.paths(Role.REFERENCE))) else ""
    genomes = " and ".join(filter(None, (plan.paths(Role.GENOME)[0].name, more)))
    if plan.kind == Kind.PLACE and (annotations := len(plan.paths(Role.ANNOTATION))) > 1:
        genomes += f", with only the largest of {annotations} annotations"
    changes = f" · {counted(len(plan.options), 'setting')} changed" if plan.options else ""
    return f"{reads} against {genomes}{changes}"


def samples_differ(plan: Plan, opened: OpenRun) -> bool:
    """Whether running again would name, group or pool the samples otherwise. Files may have moved meanwhile."""

    def outline(samples: Sequence[Sample]) -> set[tuple[object, ...]]:
        return {(row.name, row.group, row.batch, *(path.name for path in row.files)) for row in by_lane(samples)}

    settings = opened.results.summary.settings
    if plan.kind == Kind.MATCH:
        if sorted(path.name for path in settings.reads) != sorted(path.name for path in plan.paths(Role.FLOWS)):
            return True
        if settings.barcodes != plan.options.get("barcodes"):  # 0.1.0 gave a sheet's samples in this way
            return False
    return outline(plan.given_samples) != outline(settings.samples)


def titled(facts: dict[str, str]) -> dict[str, str]:
    """With their names as the window shows them."""
    return {re.sub(r"(?<=\d)'", "′", name[0].upper() + name[1:]): text for name, text in facts.items()}


def _source_facts(source: Source) -> dict[str, str]:
    """The barcodes are in the sample table."""
    if source.mixture:
        return mixture_facts([replace(use, layout=replace(use.layout, barcodes=())) for use in source.mixture])
    facts = layout_facts(replace(source.layout, barcodes=()))
    return {name: text for name, text in facts.items() if text != "none"} or {"trimmed": "nothing"}


def _library_facts(summary: MatchSummary, name: str) -> dict[str, str]:
    """What was cut from the reads of a library, or of all, which the run may know better than the previews."""
    files = {path for sample in summary.settings.samples if sample.name == name for path in sample.files}
    firsts = {library.source for library in summary.libraries if library.name == name}
    sources = [each for n, each in enumerate(summary.sources) if not name or n in firsts or each.path in files]
    names, facts = distinct_paths([*dict.fromkeys(each.path for each in sources)]), list(map(_source_facts, sources))
    if all(each == facts[0] for each in facts):
        return facts[0] if facts else {}
    if not name:
        return {"trimmed": "differently in the libraries; choose one to see how"}
    return {
        f"lane {number}": f"{names[source.path]}: {'; '.join(map(' '.join, each.items()))}"
        for number, (source, each) in enumerate(zip(sources, facts, strict=True), 1)
    }


def group_facts(opened: OpenRun, group: str) -> dict[str, str]:
    """What was learnt about one sample or library, or about the only one."""
    summary = opened.results.summary
    if opened.run.kind == Kind.MATCH:
        return titled(_library_facts(summary, group))
    meant = [sample for sample in summary.samples if sample.name == group or len(summary.samples) == 1]
    return titled(sample_facts(meant[0])) if meant else {}


def describe_outcome(opened: OpenRun) -> list[str]:
    """What the counts of reads do not tell."""
    summary = opened.results.summary
    if opened.run.kind == Kind.PLACE:
        called = f"{counted(summary.junctions, 'junction')} called before any review."
        return [f"{called} Intron lengths: {summary.intron_origin}.", *summary.notes]
    share = summary.false_discovery_rate
    rate = (
        f"Decoys put the false discovery rate at {100 * share:.2g}%." if share else "No decoy read matched by chance."
    )
    return [f"{counted(summary.hits, 'hit')} found. {rate}", *source_notes(summary), *run_notes(summary)]


def describe_warnings(opened: OpenRun) -> list[str]:
    summary = opened.results.summary
    return placing_warnings(summary) if opened.run.kind == Kind.PLACE else matching_warnings(summary)
