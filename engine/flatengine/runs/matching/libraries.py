"""The samples of a matching run, which its tables call libraries: their files, and what was trimmed from them."""

from dataclasses import replace

from flatengine.libprep.layout_text import layout_facts, mixture_facts
from flatengine.matcher.summary import Library, MatchSummary, Source
from flatengine.samples.file_names import distinct_paths
from flatengine.samples.table import UNASSIGNED, Lane, Sample


def as_sample(library: Library, summary: MatchSummary) -> Sample:
    """A library is a sample that the user named, or one barcode's part of a sample or file, as `run.MID1` is."""
    source = summary.sources[library.source]
    wholes = [
        sample
        for sample in summary.settings.samples
        if f"{library.name}.".startswith(f"{sample.name}.") and any(lane.reads == source.path for lane in sample.lanes)
    ]
    whole = max(wholes, key=lambda sample: len(sample.name), default=Sample("", (Lane(source.path),)))
    if whole.name == library.name:
        return whole
    parts = {UNASSIGNED: UNASSIGNED} | {barcode.name: barcode.sequence for barcode in source.layout.barcodes}
    barcode = next((sequence for name, sequence in parts.items() if library.name.endswith(f".{name}")), "")
    return replace(whole, name=library.name, lanes=tuple(replace(lane, barcode=barcode) for lane in whole.lanes))


def _source_facts(source: Source) -> dict[str, str]:
    """Without the barcodes, which are in the sample table."""
    if source.mixture:
        return mixture_facts([replace(use, layout=replace(use.layout, barcodes=())) for use in source.mixture])
    facts = layout_facts(replace(source.layout, barcodes=()))
    return {name: text for name, text in facts.items() if text != "none"} or {"trimmed": "nothing"}


def library_facts(summary: MatchSummary, name: str) -> dict[str, str]:
    """What was trimmed from the reads of a library, or for an empty name from all."""
    files = {path for sample in summary.settings.samples if sample.name == name for path in sample.files}
    firsts = {library.source for library in summary.libraries if library.name == name}
    sources = [each for n, each in enumerate(summary.sources) if not name or n in firsts or each.path in files]
    facts = [_source_facts(source) for source in sources]
    if all(each == facts[0] for each in facts):
        return facts[0] if facts else {}
    if not name:
        return {"trimmed": "differently in the libraries; choose one to see how"}
    file_names = distinct_paths([*dict.fromkeys(each.path for each in sources)])
    return {
        f"lane {number}": f"{file_names[source.path]}: {'; '.join(map(' '.join, each.items()))}"
        for number, (source, each) in enumerate(zip(sources, facts, strict=True), 1)
    }
