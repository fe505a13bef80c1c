"""The writers of a placement run's exports."""

from typing import Literal

import polars as pl

from flatengine.bam.names import renaming_notes
from flatengine.core.endings import TABLE_FORMATS
from flatengine.core.errors import FlatError
from flatengine.core.words import counted
from flatengine.exports.count_tables import write_count_table
from flatengine.exports.destinations import check_destinations, sample_paths, with_index
from flatengine.exports.intervals import write_junctions_gff3
from flatengine.exports.junction_bed import write_bed12
from flatengine.exports.provenance import run_facts
from flatengine.exports.request import Request, Written, write_rows
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.references import genome_of
from flatengine.verdicts import JUNCTIONS


def junction_rows(run: PlaceRun) -> pl.LazyFrame:
    return run.with_sample_reads(run.scan_judged())


def _selected_junctions(request: Request[PlaceRun]) -> pl.LazyFrame:
    """Unless rows are chosen or sorted: the called junctions, and any other that has a verdict or a note."""
    selection = request.selection
    if selection.shown is not None:
        return selection.shown
    rows = request.run.scan_judged(request.sample).sort(JUNCTIONS.columns)
    if selection.condition is not None:
        if set(selection.condition.meta.root_names()).difference(rows.collect_schema()):
            rows = request.run.with_sample_reads(rows)
        return rows.filter(selection.condition)
    if selection.sort:
        return rows
    is_noted = pl.coalesce("verdict", "note").is_not_null() if request.format in TABLE_FORMATS else False
    return rows.filter(pl.col("accepted") | is_noted)


def write_junctions(request: Request[PlaceRun]) -> Written:
    """Tables mark the rejected junctions; the other formats leave them out."""
    rows = _selected_junctions(request)
    if request.format in TABLE_FORMATS:
        return (yield from write_rows(request, rows if request.sample else request.run.with_sample_reads(rows)))
    standing = request.run.standing_junctions(request.sample)
    junctions = standing.join(rows, JUNCTIONS.columns, "semi", maintain_order="left").collect()
    if request.format == "gff3":
        yield from write_junctions_gff3(junctions.lazy(), request.path)
        return []
    write_bed12(called := junctions.filter("accepted"), request.path)
    if not (doubtful := len(junctions) - len(called)):
        return []
    return [f"BED has no place for a probability, so it leaves out {counted(doubtful, 'doubtful junction')}."]


def write_counts(request: Request[PlaceRun], unit: Literal["gene", "junction"]) -> Written:
    return write_count_table(request.run.stored, unit, request.path, request.sample, run_facts(request.run))


def write_alignments(request: Request[PlaceRun]) -> Written:
    run, genome = request.run, None
    paths = sample_paths(request.path, [request.sample] if request.sample else run.sample_names)
    check_destinations((each for path in paths.values() for each in with_index(path)), run.provenance.protected)
    notes = renaming_notes(run.stored.contigs.names, list(paths))
    try:
        genome = yield from genome_of(run, request.workers)
    except FlatError as error:
        notes.append(f"They lack the tags MD and NM, which need the genome ({error}).")
    for sample, path in paths.items():
        yield from run.stored.write_bam(path, sample, request.workers, genome)
    return notes
