"""The figures of one read and of one locus, for those who have no window to point in."""

import polars as pl

from flatengine.core.errors import FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.exports.hit_rows import best_first
from flatengine.exports.reviewed import ReviewedMatch, ReviewedPlacement, check_sample
from flatengine.figures.alignment import Alignment
from flatengine.figures.description import Figure
from flatengine.figures.flowgram import first_span, printed_flowgram, telling_flow
from flatengine.figures.sashimi import SashimiData, sashimi_figure
from flatengine.genome.locus import Locus, parse_locus
from flatengine.matcher.evidence.explanation import explain
from flatengine.project.project import Project
from flatengine.project.results import OpenRun, with_references
from flatengine.reads.flows import FlowEvidence

_MAX_VIEW = 5_000_000


def read_closeup(match: ReviewedMatch, name: str, library: str | None) -> Figure:
    """The tri-flowgram of a read at its accepted or most probable hit."""
    check_sample(match, library)
    reads = match.results.reads().filter(pl.col("read") == name, pl.col("library") == library if library else True)
    if len(found := reads.collect()) != 1:
        choice = f"; name one of the libraries {', '.join(found['library'])}" if len(found) else ""
        raise FlatError(f"{len(found) or 'No'} reads are named {name}{choice}.")
    hits = best_first(match.counted().filter(read_id=found["read_id"][0])).collect()
    hit = hits.row(0, named=True) if len(hits) else None
    flowgram = explain(match.results, found["read_id"][0], hit)
    if flowgram.evidence is FlowEvidence.CALLS:
        raise FlatError(f"{name} has base calls but no flowgram.")
    span = first_span(flowgram, telling_flow(flowgram))
    return printed_flowgram(flowgram, Alignment.of(flowgram, hit, None), name, span)


def locus_closeup(
    project: Project, placement: ReviewedPlacement, place: str, sample: str | None, workers: Workers
) -> Job[Figure]:
    """The sashimi plot of a gene or a range, with shortened introns."""
    check_sample(placement, sample)
    opened = yield from with_references(project, OpenRun(placement.run, placement.results), workers)
    if opened.problems or not (genome := opened.genome):
        raise FlatError(opened.problems[0])
    annotation, view = opened.annotation, parse_locus(place)
    if not view and annotation and len(genes := annotation.find(place)):
        view = Locus(*genes.select("contig", "start", "end").row(0))
    if not view or view.contig not in genome.numbers:
        raise FlatError(f"{place} is neither a gene nor a range such as {genome.names[0]}:1,000-2,000.")
    length = int(genome.lengths[genome.numbers[view.contig]])
    if view.start > length or min(view.end, length) - view.start > _MAX_VIEW:
        raise FlatError(f"{place} must lie in the {length:,} bases of {view.contig}, and span at most {_MAX_VIEW:,}.")
    view = view.widened(0, length)
    junctions = placement.counted().collect()
    return sashimi_figure(
        SashimiData.of(placement.results, junctions, annotation, view, sample), view, None, True, length
    )
