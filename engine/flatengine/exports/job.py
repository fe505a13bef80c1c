"""Making one export of the catalogue. The window and `flatgui export` both come here."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, cast

import polars as pl

from flatengine.bam.names import renaming_notes
from flatengine.core.endings import ALIGNMENT_FORMATS, TABLE_FORMATS, output_format
from flatengine.core.errors import FlatError
from flatengine.core.files import whole_output
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.words import counted
from flatengine.exports.catalogue import EXPORTS, check_export
from flatengine.exports.count_tables import with_reads_path, write_count_table
from flatengine.exports.destinations import with_index
from flatengine.exports.hit_files import write_hit_file
from flatengine.exports.hit_rows import HitRows
from flatengine.exports.intervals import write_junctions_gff3
from flatengine.exports.junction_bed import write_bed12
from flatengine.exports.provenance import run_facts
from flatengine.exports.report import write_report
from flatengine.exports.reviewed import Reviewed, ReviewedMatch, ReviewedPlacement, check_sample, reviewed_runs
from flatengine.exports.sequences import write_collapsed_reads
from flatengine.figures.files import numbers_path, save_figure
from flatengine.genome.index import open_genome
from flatengine.project.project import Project
from flatengine.project.results import present_path
from flatengine.smallrna.tables import SmallRnaCounts, Unit
from flatengine.tables.batches import sorting_beside
from flatengine.tables.writing import RUN_NUMBERS, write_table

_COUNTED: dict[str, Literal["gene", "junction"]] = {"gene-counts": "gene", "junction-counts": "junction"}


@dataclass(frozen=True, eq=False)
class Query:
    """Which rows of the hits or the junctions are wanted, and in which order."""

    condition: pl.Expr | None = None
    sort: str | None = None
    descending: bool = False


@dataclass(frozen=True, eq=False)
class _Request:
    name: str
    path: Path
    format: str
    sample: str | None
    shown: pl.LazyFrame | None
    query: Query | None


def export(
    project: Project,
    name: str,
    path: Path,
    workers: Workers,
    rows: pl.LazyFrame | None = None,
    sample: str | None = None,
    figure_format: str = "svg",
    query: Query | None = None,
) -> Job[str]:
    """`rows` are those on screen, of the hits or the junctions, with their marks. Returns sentences for the user."""
    runs, what, notes = reviewed_runs(project, EXPORTS[name].kind), EXPORTS[name], list[str]()
    if sample is not None and not what.kind:
        raise FlatError(f"The export {name} describes whole runs, and cannot be limited to one sample.")
    check_sample(runs[0], sample)
    kind = figure_format if name == "figures" else output_format(path, name, what.formats, has_default=False)
    if name != "figures" or not path.is_dir():
        check_export(project, *(with_index(path) if kind == "bam" else [path]))
    if name in _COUNTED:
        check_export(project, with_reads_path(path))
    yield Progress(f"Gathering {what.title.lower()}")
    request = _Request(name, path, kind, sample, rows, query)
    if name == "figures":
        yield from _write_figures(project, runs, path, kind)
    elif name == "report":
        yield from write_report(project, runs, path)
    elif isinstance(runs[0], ReviewedMatch):
        notes = yield from _export_match(runs[0], request, workers)
    elif kind in ALIGNMENT_FORMATS:
        notes = yield from _export_alignments(project, runs[0], request, workers)
    else:
        notes = yield from _export_placement(runs[0], request)
    return " ".join([f"{what.title}{f' of {sample}' if sample else ''} exported to {path}.", *notes])


def _write_figures(project: Project, runs: list[Reviewed], folder: Path, figure_format: str) -> Job[None]:
    with nullcontext(folder) if folder.is_dir() else whole_output(folder) as draft:
        draft.mkdir(exist_ok=True)
        for figure in (figure for reviewed in runs for figure in reviewed.figures()):
            yield Progress("Drawing figures")
            check_export(project, path := draft / f"{figure.name}.{figure_format}", numbers_path(path))
            save_figure(figure, path)


def _write_table(reviewed: Reviewed, rows: pl.LazyFrame | pl.DataFrame, request: _Request) -> Job[None]:
    with sorting_beside(request.path) as sorter:
        if request.query and request.query.sort:
            rows = yield from sorter.sort(rows.lazy(), [request.query.sort], request.query.descending)
        yield from write_table(rows.drop(RUN_NUMBERS, strict=False), request.path, run_facts(reviewed))


def _chosen_hits(match: ReviewedMatch, request: _Request) -> HitRows:
    hits = replace(match.hits, library=request.sample, shown=request.shown)
    if not request.query or (condition := request.query.condition) is None:
        return hits
    if condition.meta.is_row_separable():
        return replace(hits, condition=condition)
    return replace(hits, shown=hits.table().filter(condition).collect().lazy())  # as for `score > avg(score)`


def _export_small_rna_counts(match: ReviewedMatch, request: _Request) -> Job[list[str]]:
    """All libraries guide the sharing of multireads, so one library has the numbers that it has among them."""
    counts, (unit, form) = SmallRnaCounts.of(match.results, match.counted()), request.name.split("-")
    table = (counts.raw if form == "matrix" else counts.detailed)(cast(Unit, unit), request.sample)
    notes = counts.notes(request.sample)
    yield from write_table(table, request.path, [*run_facts(match), *(("Counts", note) for note in notes)])
    return notes


def _export_match(match: ReviewedMatch, request: _Request, workers: Workers) -> Job[list[str]]:
    hits = _chosen_hits(match, request)
    if request.name == "collapsed-reads":
        yield from write_collapsed_reads(hits, request.path)
    elif request.format not in TABLE_FORMATS:
        return (yield from write_hit_file(hits, request.path, request.format, workers))
    elif request.name == "hits":
        yield from _write_table(match, hits.table() if request.shown is None else request.shown, request)
    elif request.name == "reads":
        yield from _write_table(match, hits.reads(), request)
    else:
        return (yield from _export_small_rna_counts(match, request))
    return []


def _export_alignments(
    project: Project, placement: ReviewedPlacement, request: _Request, workers: Workers
) -> Job[list[str]]:
    results, names = placement.results, placement.samples
    if not request.sample and len(names) > 1:
        raise FlatError(f"Name the sample to export: {', '.join(names)}.")
    sample, settings, genome = request.sample or names[0], results.summary.settings, None
    notes = renaming_notes(results.contigs.names, [sample])
    try:
        genome = yield from open_genome(present_path(project, placement.run, settings.genome), workers, settings.index)
    except FlatError as error:
        notes.append(f"They lack the tags MD and NM, which need the genome ({error}).")
    yield from results.write_bam(request.path, sample, workers, genome)
    return notes


def _chosen_junctions(placement: ReviewedPlacement, request: _Request) -> pl.LazyFrame | None:
    """None unless some were chosen."""
    if not request.query:
        return request.shown
    rows, condition = placement.table(request.sample), request.query.condition
    return rows if condition is None else rows.filter(condition)


def _placement_table(placement: ReviewedPlacement, name: str, sample: str | None) -> pl.LazyFrame | pl.DataFrame:
    if name == "junctions":
        return placement.table(sample).filter(pl.col("accepted") | pl.coalesce("verdict", "note").is_not_null())
    pairs = placement.pairs(sample)
    return pairs.filter(pl.col("loci") > 1) if name == "multireads" else pairs


def _export_placement(placement: ReviewedPlacement, request: _Request) -> Job[list[str]]:
    if unit := _COUNTED.get(request.name):
        return (
            yield from write_count_table(placement.results, unit, request.path, request.sample, run_facts(placement))
        )
    rows = _chosen_junctions(placement, request)
    if request.format in TABLE_FORMATS:
        table = _placement_table(placement, request.name, request.sample) if rows is None else rows
        yield from _write_table(placement, table, request)
        return []
    junctions = placement.counted(rows, request.sample).collect()
    if request.format == "gff3":
        yield from write_junctions_gff3(junctions.lazy(), request.path)
        return []
    write_bed12(accepted := junctions.filter("accepted"), request.path)
    if not (doubtful := len(junctions) - len(accepted)):
        return []
    return [f"BED has no place for a probability, so it leaves out {counted(doubtful, 'doubtful junction')}."]
