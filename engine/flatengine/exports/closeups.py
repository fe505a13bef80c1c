"""The figures of one read and of one locus, for those who have no window to point in."""

import polars as pl

from flatengine.core.errors import FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.figures.alignment import Alignment
from flatengine.figures.description import Figure
from flatengine.figures.flowgram import first_span, printed_flowgram, telling_flow
from flatengine.figures.sashimi import SashimiData, sashimi_figure
from flatengine.figures.tracks import MAX_VIEW
from flatengine.genome.locus import Locus
from flatengine.matcher.evidence.explanation import explain
from flatengine.reads.flows import FlowEvidence
from flatengine.runs.matching.hit_rows import best_first
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.references import annotation_of, genome_of
from flatengine.runs.regions import find_region, region_on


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


def locus_closeup(run: PlaceRun, text: str, sample: str | None, workers: Workers) -> Job[Figure]:
    """The sashimi plot of a gene or a range, with shortened introns."""
    run.check_sample(sample)
    annotation = yield from annotation_of(run, (yield from genome_of(run, workers)))
    lengths = run.contig_lengths()
    if not (view := find_region(lengths, text)) and annotation and len(genes := annotation.find(text)):
        view = Locus(*genes.select("contig", "start", "end").row(0))
    if not view:
        raise FlatError(f"{text} is neither a gene nor a range such as {next(iter(lengths))}:1,000-2,000.")
    view = region_on(lengths, view)
    if view.end - view.start > MAX_VIEW:
        raise FlatError(f"{text} must span at most {MAX_VIEW:,} bases.")
    around = SashimiData.of(run.stored, run.standing_junctions().filter("accepted").collect(), annotation, view, sample)
    return sashimi_figure(around, view, None, True, lengths[view.contig])
