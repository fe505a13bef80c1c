"""The figures of one read and of one locus, for those who have no window to point in."""

from typing import Literal

import polars as pl

from flatengine.core.errors import FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.figures.alignment import Alignment
from flatengine.figures.browser.figure import PAGE_WIDTH, browser_figure
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.scene import Focus, Options
from flatengine.figures.description import Figure
from flatengine.figures.flowgram import first_span, printed_flowgram, telling_flow
from flatengine.genome.locus import Locus
from flatengine.matcher.evidence.explanation import explain
from flatengine.reads.flows import FlowEvidence
from flatengine.runs.browsing import Browsing
from flatengine.runs.kind import Kind
from flatengine.runs.matching.hit_rows import best_first
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.references import annotation_of, genome_of
from flatengine.runs.regions import find_region, region_on
from flatengine.runs.run import Run


def read_closeup(run: MatchRun, name: str, library: str | None) -> Figure:
    """The tri-flowgram of a read at its accepted or most probable hit."""
    run.check_sample(library)
    reads = run.stored.reads().filter(pl.col("read") == name, pl.col("library") == library if library else True)
    if len(found := reads.collect()) != 1:
        choice = f"; name one of the libraries {', '.join(found['library'])}" if len(found) else ""
        raise FlatError(f"{len(found) or 'No'} reads are named {name}{choice}.")
    hits = best_first(run.hit_rows().counted().filter(read_id=found["read_id"][0])).collect()
    hit = hits.row(0, named=True) if len(hits) else None
    flowgram = explain(run.stored, found["read_id"][0], hit)
    if flowgram.evidence is FlowEvidence.CALLS:
        raise FlatError(f"{name} has base calls but no flowgram.")
    span = first_span(flowgram, telling_flow(flowgram))
    return printed_flowgram(flowgram, Alignment.of(flowgram, hit, None), name, span)


def locus_closeup(run: Run, text: str, sample: str | None, workers: Workers) -> Job[Figure]:
    """The browser's view of a gene or a range, with shortened introns."""
    run.check_sample(sample)
    genome = yield from genome_of(run, workers)
    annotation = yield from annotation_of(run, genome)
    lengths, gene = run.contig_lengths(), ""
    if not (view := find_region(lengths, text)) and annotation and len(genes := annotation.find(text)):
        view, gene = Locus(*genes.select("contig", "start", "end").row(0)), genes["gene"][0]
    if not view:
        raise FlatError(f"{text} is neither a gene nor a range such as {next(iter(lengths))}:1,000-2,000.")
    view = region_on(lengths, view)
    for reference in run.reference_files:
        if view.contig not in genome.numbers:
            genome = yield from genome_of(run, workers, reference)
    frame, focus = Frame.of(view, PAGE_WIDTH), Focus(gene=gene)
    # A whole gene of RNA-seq is a sashimi plot, which reads would only lengthen.
    rows: Literal["auto", "none"] = "none" if run.kind is Kind.PLACE and frame.base_width < 1 else "auto"
    options = Options(sample=sample, rows=rows, shorten=not frame.has_letters)
    scene = Browsing(run, genome, annotation, view.contig).scene(frame, focus, options)
    return browser_figure(scene, frame, focus, options)
