"""The exports that describe whole runs: their figures, and a report on one web page that needs no other file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from itertools import chain

import polars as pl

from flatengine.core.files import whole_output
from flatengine.core.jobs import Progress
from flatengine.exports.destinations import check_destinations
from flatengine.exports.page import element, page, table
from flatengine.exports.provenance import run_facts, versions
from flatengine.exports.report_comparison import comparison_figures, comparison_sections
from flatengine.exports.report_parts import pictures
from flatengine.exports.report_splicing import splicing_section
from flatengine.exports.request import Request, Written
from flatengine.exports.sashimi import surest_event_figures
from flatengine.exports.variants import all_variants
from flatengine.figures.description import Figure
from flatengine.figures.files import numbers_path, save_figure
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.matching.variant_text import variant_totals
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.run import Run
from flatengine.verdicts import Verdict

_LISTED = 100  # variants
_LISTED_CONTIGS = 200


def _distinct_figures(runs: Sequence[Run]) -> Iterator[Figure]:
    """Both jobs draw a comparison alike, so the second one's figures are named after it."""
    names = set[str]()
    for run in runs:
        events = surest_event_figures(run) if isinstance(run, PlaceRun) else ()
        for figure in chain(run.figures(), comparison_figures(run), events):
            yield replace(figure, name=f"{run.kind}-{figure.name}") if figure.name in names else figure
            names.add(figure.name)


def write_figures(request: Request[Run]) -> Written:
    folder = request.path
    with nullcontext(folder) if folder.is_dir() else whole_output(folder) as draft:
        draft.mkdir(exist_ok=True)
        for figure in _distinct_figures(request.runs):
            yield Progress("Drawing figures")
            path = draft / f"{figure.name}.{request.format}"
            check_destinations([path, numbers_path(path)], request.run.provenance.protected)
            save_figure(figure, path)
    return []


def _review(run: Run) -> Iterator[str]:
    counts = Counter(dict(run.scan_judged().group_by("verdict").len().collect().iter_rows()))
    rows = [(verdict.capitalize(), counts[verdict.value]) for verdict in Verdict]
    rows += [("Not reviewed", counts[None]), ("All", counts.total())]
    choices = len(run.verdicts.keys(run.chosen, "choice"))
    yield element("h3", "Review")
    yield table(rows, ["Verdict", run.nouns.rows.capitalize()])
    yield element(
        "p",
        f"{run.nouns.choices} chosen in review: {choices:,}. Rejected {run.nouns.rows} are left out of the figures.",
    )


def _variants(run: MatchRun) -> Iterator[str]:
    totals, called = variant_totals(run.summary, run.variants(include_uncalled=True)), run.variants()
    headings = ["Library", "Ploidy", "Why", "Substitutions", "Insertions", "Deletions", "In a minority", "Doubtful"]
    verdicts = Counter(dict(all_variants(run).group_by("verdict").len().iter_rows()))
    yield element("h3", "Variants")
    yield table(totals.rows(), headings)
    yield element("p", f"In review: {', '.join(f'{verdicts[each.value]:,} {each}' for each in Verdict)}.")
    if called.is_empty():
        return
    share = pl.format("{}%", (100 * pl.col("share")).round().cast(pl.Int64))
    labels = pl.col("gene_name", "effect", "protein_change", "note").cast(pl.String).fill_null("")
    severest = called.with_row_index().sort("effect", nulls_last=True, maintain_order=True).head(_LISTED).sort("index")
    if len(called) > _LISTED:
        yield element("p", f"These are the {_LISTED} with the most severe effects, of {len(called):,} called variants.")
    rows = severest.select("library", "contig", "position", "change", "depth", share, labels).rows()
    yield table(
        rows, ["Library", "Contig", "Position", "Change", "Depth", "Share", "Gene", "Effect", "Protein", "Note"]
    )


def _coverage(run: MatchRun) -> Iterator[str]:
    """A reference's contigs follow it, unless it has only one or they are too many."""
    contigs, references = run.coverages()
    is_listed = (pl.len().over("sample", "reference") > 1) & (pl.len() <= _LISTED_CONTIGS)
    rows = pl.concat([references.drop("contigs"), contigs.filter(is_listed)], how="diagonal").with_row_index()
    rows = rows.sort(pl.col("index").min().over("sample", "reference"), maintain_order=True)
    cells = [
        (
            *(row["sample"], row["reference"], row["contig"] or "all", row["length"], round(row["reads"])),
            *(f"{row['breadth']:.1%}", f"{row['mean_depth']:,.1f}", f"{row['median_depth']:,.1f}"),
            "" if row["identity"] is None else f"{row['identity']:.2%}",
        )
        for row in rows.iter_rows(named=True)
    ]
    measures = ["Length", "Reads", "Breadth", "Mean depth", "Median depth", "Identity"]
    yield element("h3", "Coverage")
    yield table(cells, ["Library", "Reference", "Contig", *measures], measures)


def _account(run: Run) -> Iterator[str]:
    yield element("h2", run.nouns.job)
    yield element("h3", "Methods")
    yield from (element("p", text) for text in run.methods())
    headings, rows, notes = run.totals()
    yield element("h3", f"Where every {run.read_noun} went")
    yield table(rows, headings)
    yield from (element("p", note) for note in notes)
    if isinstance(run, MatchRun) and run.summary.has_long_reads:
        yield from _coverage(run)
    yield from _review(run)
    if isinstance(run, MatchRun) and run.has_variants:
        yield from _variants(run)


def write_report(request: Request[Run]) -> Written:
    name = request.run.provenance.name
    parts = [element("h1", name), element("p", f"FlatGUI report, {datetime.now():%Y-%m-%d %H:%M}")]
    for run in request.runs:
        parts += _account(run)
        for part in pictures(run.figures()):
            yield Progress("Drawing figures")
            parts.append(part)
        for part in comparison_sections(run):
            yield Progress("Comparing the samples")
            parts.append(part)
        if isinstance(run, PlaceRun) and run.has_contrast:
            yield Progress("Comparing the splicing")
            parts += splicing_section(run)
        parts += element("h3", "Settings"), table(run_facts(run))
    used = dict.fromkeys(item for run in request.runs for item in run.provenance.inputs)
    inputs = [(item.path.name, item.role, item.size, item.checksum) for item in used]
    parts += element("h2", "Input files"), table(inputs, ["File", "Role", "Bytes", "SHA-256"])
    parts += element("h2", "Versions that made this report"), table(versions())
    with whole_output(request.path) as draft:
        draft.write_text(page(f"{name}: FlatGUI report", parts), encoding="utf-8", errors="replace")
    return []
