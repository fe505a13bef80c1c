"""The writers of a matching run's exports."""

from dataclasses import replace

from flatengine.core.endings import TABLE_FORMATS
from flatengine.exports.hit_files import write_hit_file
from flatengine.exports.provenance import run_facts
from flatengine.exports.request import Request, Written, write_rows
from flatengine.exports.sequences import write_collapsed_reads
from flatengine.runs.matching.hit_rows import HitRows
from flatengine.runs.matching.run import MatchRun
from flatengine.smallrna.tables import Unit
from flatengine.tables.writing import write_table


def _selected_hits(request: Request[MatchRun]) -> HitRows:
    hits = replace(request.run.hit_rows(request.sample), shown=request.selection.shown)
    if (condition := request.selection.condition) is None:
        return hits
    if condition.meta.is_row_separable(schema=hits.table().collect_schema()):  # SQL's comparisons need the types
        return replace(hits, condition=condition)
    return replace(hits, shown=hits.table().filter(condition).collect().lazy())  # as for `score > avg(score)`


def write_hits(request: Request[MatchRun]) -> Written:
    """Tables mark the rejected hits; the other formats leave them out."""
    hits, shown = _selected_hits(request), request.selection.shown
    if request.format in TABLE_FORMATS:
        return write_rows(request, hits.table() if shown is None else shown)
    return write_hit_file(hits, request.path, request.format, request.workers)


def write_collapsed(request: Request[MatchRun]) -> Written:
    yield from write_collapsed_reads(_selected_hits(request), request.path)
    return []


def write_counts(request: Request[MatchRun], unit: Unit, as_matrix: bool) -> Written:
    """All libraries guide the sharing of multireads, so one library has the numbers that it has among them."""
    counts = request.run.small_rna_counts()
    table = counts.raw(unit, request.sample) if as_matrix else counts.detailed(unit, request.sample)
    notes = counts.notes(request.sample)
    yield from write_table(table, request.path, [*run_facts(request.run), *(("Counts", note) for note in notes)])
    return notes
