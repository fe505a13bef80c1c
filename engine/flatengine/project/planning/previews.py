"""What a file holds, in a few words, before any run.

Each reader is imported where it is used, since most import numba, and the window starts without it.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from flatengine.core.errors import FileError, FlatError
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.words import counted
from flatengine.genome.names import SEARCHED_AGAIN, contig_lengths, reconcile, some_of
from flatengine.libprep.layout_text import layout_facts
from flatengine.matcher.naming import is_split, sample_barcodes
from flatengine.matcher.summary_text import describe_order
from flatengine.project.inputs.files import Input, Role
from flatengine.project.planning.descriptions import titled
from flatengine.project.planning.plans import Plan, flows_preview_key
from flatengine.reads.flows import FlowEvidence
from flatengine.samples.sheet import read_sheet
from flatengine.samples.table import Lane

_BATCHES = 4  # of RNA-seq reads that a preview looks at
_SHOWN_FRACTION = 0.995  # of the reads, in the histogram of lengths
_SHEET_FACTS = {"sample": "Samples", "group": "Groups", "batch": "Batches", "barcode": "Barcodes"}


@dataclass(frozen=True)
class Preview:
    headline: str
    facts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what was corrected, or looks wrong
    lengths: list[int] = field(default_factory=list)  # sampled reads by insert length, from 0
    failed: bool = False  # the headline says why
    barcodes: list[tuple[str, str]] = field(default_factory=list)  # names and sequences, where they split the file


def _about(estimate: float, noun: str) -> str:
    return f"about {counted(round(float(f'{estimate:.2g}')), noun)}"


def _histogram(reads_by_length: dict[int, int]) -> list[int]:
    """Reads by length from 0, without the longest few, which would squeeze the rest of the plot."""
    counts = np.bincount(list(reads_by_length) or [0], list(reads_by_length.values()) or [0]).astype(int)
    return counts[: np.cumsum(counts).searchsorted(_SHOWN_FRACTION * counts.sum()) + 2].tolist()


def _flows(path: Path, plan: Plan, workers: Workers) -> Job[Preview]:
    from flatengine.matcher.calibration.preview import preview_flows

    yield Progress(f"Looking at {path.name}")
    found = preview_flows(path, settings := plan.settings().of_file(path))
    facts = {"Platform": found.run.platform}
    if found.run.evidence != FlowEvidence.CALLS:
        facts["Flow order"] = describe_order(found.run.order)
    facts |= titled(layout_facts(found.layout))
    if found.layout.barcodes:
        facts["Barcodes"] = some_of(dict.fromkeys(barcode.name for barcode in found.layout.barcodes))
    amount = (counted if found.is_counted else _about)(found.read_count, "read")
    amount += f" of {counted(found.sequences, 'sequence')}" if found.sequences else ""
    barcodes = [(each.name, each.sequence) for each in found.layout.barcodes if is_split(settings, found.layout)]
    lengths = _histogram(found.insert_lengths)
    return Preview(f"{found.format} · {amount}", facts, list(found.notes), lengths, barcodes=barcodes)


def _lane(path: Path, plan: Plan) -> Lane:
    return next((lane for sample in plan.samples for lane in sample.lanes if path in lane.files), Lane(path))


def _rna_seq(path: Path, plan: Plan, workers: Workers) -> Job[Preview]:
    """Mates are read together, which shows at once if they do not belong together."""
    from flatengine.reads.fragments.late_mates import LateMatesError
    from flatengine.reads.fragments.opening import open_reads

    yield Progress(f"Looking at {path.name}")
    lane = _lane(path, plan)
    file = open_reads(lane.reads, lane.mates, reference=next(iter(plan.paths(Role.GENOME)), None))
    try:
        batches = list(islice(file.batches(workers), _BATCHES))
    except LateMatesError:  # the file now knows that mates lie far apart, and reads them another way
        batches = list(islice(file.batches(workers), _BATCHES))
    if not batches:
        raise FileError(path, "the file holds no reads")
    noun = "pair" if batches[0].paired else "read"
    reads = sum(map(len, batches))
    lengths = batches[0].bases.lengths
    amount = counted(reads, noun) if len(batches) < _BATCHES else _about(reads / max(batches[-1].fraction, 1e-9), noun)
    span = " to ".join(map(str, sorted({lengths.min(), lengths.max()})))
    aligned = {"Aligned by": file.aligner, "Sequences": some_of(list(file.contigs))}
    facts = {"Read length": f"{span} bases"} | {name: value for name, value in aligned.items() if value}
    genome = (yield from _genome_lengths(plan, workers)) if file.contigs else None
    renaming = reconcile(path, file.contigs, genome, SEARCHED_AGAIN).notes if genome else ()
    return Preview(f"{file.format} · {amount}", facts, [*file.notes, *renaming])


def _sequences(path: Path, plan: Plan, workers: Workers) -> Job[Preview]:
    from flatengine.genome.index import open_genome

    genome = yield from open_genome(path, workers)
    bases = int(genome.lengths.sum())
    facts = {"Sequences": some_of(genome.names), "Longest": counted(genome.lengths.max(), "base")}
    facts["Unknown (N)"] = counted(bases - genome.known_bases, "base")
    return Preview(f"FASTA · {counted(bases, 'base')} in {counted(len(genome.names), 'sequence')}", facts)


def _genome_lengths(plan: Plan, workers: Workers) -> Job[dict[str, int] | None]:
    from flatengine.genome.index import open_genome

    genomes = [path for path in plan.paths(Role.GENOME) if path.is_file()]
    return contig_lengths((yield from open_genome(genomes[0], workers))) if genomes else None


def _annotation(path: Path, plan: Plan, workers: Workers) -> Job[Preview]:
    from flatengine.annotation.reading import open_annotation, read_annotation

    lengths = yield from _genome_lengths(plan, workers)
    found = yield from open_annotation([path], lengths) if lengths else read_annotation(path)
    facts = {"Transcripts": f"{found.transcripts.height:,}", "Introns": f"{found.introns.height:,}"}
    facts["Sequences"] = some_of(found.genes["contig"].unique(maintain_order=True).to_list())
    return Preview(f"{found.format} · {counted(found.genes.height, 'gene')}", facts, list(found.notes))


def _junctions(path: Path, plan: Plan, workers: Workers) -> Job[Preview]:
    from flatengine.junctions.lists import junction_format, read_junctions

    junctions = read_junctions(path, (yield from _genome_lengths(plan, workers)))
    use = {"Used for": "the overlap in the Junctions panel"}
    return Preview(f"{junction_format(path)} · {counted(junctions.height, 'junction')}", use)


def _sample_sheet(path: Path, plan: Plan, workers: Workers) -> Job[Preview]:
    yield Progress(f"Looking at {path.name}")
    sheet = read_sheet(path)
    values = {name: [*filter(None, dict.fromkeys(getattr(row, name) for row in sheet.rows))] for name in _SHEET_FACTS}
    facts = {title: some_of(values[name]) for name, title in _SHEET_FACTS.items() if values[name]}
    amounts = [(len(values["sample"]), "sample"), (len(sheet.files), "file"), (len(values["barcode"]), "barcode")]
    return Preview(", ".join(counted(*amount) for amount in amounts if amount[0]), facts)


def _model(path: Path, plan: Plan, workers: Workers) -> Job[Preview]:
    from flatengine.signals.model import SignalModel

    yield Progress(f"Looking at {path.name}")
    SignalModel.load(path)
    return Preview("used in place of a model fitted to each file")


_READERS: dict[Role, Callable[[Path, Plan, Workers], Job[Preview]]] = {
    Role.FLOWS: _flows,
    Role.RNA_SEQ: _rna_seq,
    Role.GENOME: _sequences,
    Role.REFERENCE: _sequences,
    Role.ANNOTATION: _annotation,
    Role.JUNCTIONS: _junctions,
    Role.SAMPLE_SHEET: _sample_sheet,
    Role.MODEL: _model,
}


def preview_key(item: Input, plan: Plan) -> str:
    """Names all that a preview depends on, so that it can be kept in the project."""
    if item.role == Role.FLOWS:
        return flows_preview_key(item, plan.options, sample_barcodes(plan.settings().of_file(item.path)))
    if item.role == Role.SAMPLE_SHEET:  # it is often edited in place
        return f"preview {item.id} {[key for key, sheet in plan.sampling.sheets.items() if sheet.path == item.path]}"
    needs_genome = item.role not in (Role.GENOME, Role.REFERENCE)
    genomes = [other.id for other in plan.inputs if other.role == Role.GENOME and needs_genome]
    if item.role == Role.RNA_SEQ:
        return f"preview {item.id} {genomes} {_lane(item.path, plan).files}"
    return f"preview {item.id} {item.role.name} {genomes} "


def preview(item: Input, plan: Plan, workers: Workers) -> Job[Preview]:
    """For reads, `plan` is that of the job that takes them. A genome is indexed on the way."""
    try:
        return (yield from _READERS[item.role](item.path, plan, workers))
    except FlatError as error:
        logging.getLogger(__name__).info("%s cannot be previewed.", item.path, exc_info=True)
        return Preview(str(error).removeprefix(f"{item.path}: "), failed=True)
