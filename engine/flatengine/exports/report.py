"""One web page that needs no other file: methods, totals, verdicts, figures, settings and versions."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import polars as pl

from flatengine.core.files import whole_output
from flatengine.core.jobs import Job, Progress
from flatengine.exports.methods import match_methods, place_methods
from flatengine.exports.page import element, page, picture, table
from flatengine.exports.provenance import run_facts, versions
from flatengine.exports.reviewed import Reviewed, ReviewedMatch, ReviewedPlacement
from flatengine.figures.files import figure_svg
from flatengine.matcher.summary import Fate as ReadFate
from flatengine.matcher.summary_text import run_notes, source_notes
from flatengine.matcher.summary_text import warnings as match_warnings
from flatengine.placer.summary import Fate as PairFate
from flatengine.placer.summary_text import warnings as place_warnings
from flatengine.project.project import Project
from flatengine.verdicts import CALLS, PLACEMENTS, Verdict, VerdictTarget

_MATCH_PAPER = (
    "Vacic V, Jin H, Zhu J-K, Lonardi S (2008). A probabilistic method for small RNA flowgram matching. "
    "Pacific Symposium on Biocomputing 13:75–86."
)
_PLACE_PAPER = (
    "Lou S-K, Li J-W, Qin H, et al. (2011). Detection of splicing events and multiread locations from RNA-seq data "
    "based on a geometric-tail (GT) distribution of intron length. BMC Bioinformatics 12(Suppl 5):S2."
)
_UMI_PAPER = (
    "Smith T, Heger A, Sudbery I (2017). UMI-tools: modeling sequencing errors in Unique Molecular Identifiers to "
    "improve quantification accuracy. Genome Research 27:491–499."
)


def _review(reviewed: Reviewed, things: str, choices: VerdictTarget, chosen: str) -> Iterator[str]:
    counts = Counter(dict(reviewed.table().group_by("verdict").len().collect().iter_rows()))
    rows = [(verdict.capitalize(), counts[verdict.value]) for verdict in Verdict]
    yield element("h3", "Review")
    yield table([*rows, ("Not reviewed", counts[None]), ("All", counts.total())], ["Verdict", things.capitalize()])
    yield element(
        "p",
        f"{chosen} chosen in review: {len(reviewed.marks.keys(choices, 'choice')):,}. "
        f"Rejected {things} are left out of the figures.",
    )


def _libraries_with_umis(match: ReviewedMatch) -> list[str]:
    if "umi" not in (hits := match.counted()).collect_schema():
        return []
    found = hits.filter(pl.col("umi").is_not_null()).select(pl.col("library").unique()).collect().to_series()
    return [name for name in match.samples if name in found]


def _match_parts(match: ReviewedMatch) -> Iterator[str]:
    summary = match.results.summary
    with_umis = _libraries_with_umis(match)
    yield from (element("h2", "Flowgram matching"), element("h3", "Methods"))
    yield from (element("p", text) for text in (match_methods(summary, with_umis), _MATCH_PAPER))
    yield from [element("p", _UMI_PAPER)] * bool(with_umis)
    reads = match.hits.reads().filter(pl.col("n_hits") > 0)
    standing = dict(reads.group_by("library").agg(pl.col("count").cast(pl.Int64).sum()).collect().iter_rows())
    rows = [
        (
            each.name,
            sum(each.fates.values()),
            *(each.fates.get(fate, 0) for fate in ReadFate),
            standing.get(each.name, 0),
        )
        for each in summary.libraries
    ]
    yield element("h3", "Where every read went")
    yield table(rows, ["Library", "Reads", *(fate.capitalize() for fate in ReadFate), "With a hit after review"])
    yield from (element("p", note) for note in (*source_notes(summary), *run_notes(summary), *match_warnings(summary)))
    yield from _review(match, "hits", CALLS, "Base calls")


def _placement_parts(placement: ReviewedPlacement) -> Iterator[str]:
    summary = placement.results.summary
    yield from (element("h2", "RNA-seq placement"), element("h3", "Methods"), element("p", place_methods(summary)))
    yield element("p", _PLACE_PAPER)
    yield from [element("p", _UMI_PAPER)] * any(sample.molecules for sample in summary.samples)
    fates = placement.pairs().group_by("sample", "fate").len().collect()
    pairs = Counter({(sample, fate): count for sample, fate, count in fates.iter_rows()})
    rows = [
        (each.name, sum(each.fates.values()), *(pairs[each.name, fate] for fate in PairFate), each.strandedness)
        for each in summary.samples
    ]
    yield element("h3", "Where every pair went")
    yield table(rows, ["Sample", "Pairs", *(fate.capitalize() for fate in PairFate), "Strandedness"])
    accepted = placement.counted().select(pl.len()).collect().item()
    yield element("p", f"The run accepted {summary.junctions:,} junctions; {accepted:,} stand after review.")
    yield from (element("p", note) for note in (*summary.notes, *place_warnings(summary)))
    yield from _review(placement, "junctions", PLACEMENTS, "Placements")


def write_report(project: Project, runs: list[Reviewed], path: Path) -> Job[None]:
    parts = [element("h1", project.name), element("p", f"FlatGUI report, {datetime.now():%Y-%m-%d %H:%M}")]
    for reviewed in runs:
        parts += _match_parts(reviewed) if isinstance(reviewed, ReviewedMatch) else _placement_parts(reviewed)
        for figure in reviewed.figures():
            yield Progress("Drawing figures")
            parts.append(picture(figure_svg(figure), figure.title, figure.caption))
        parts += element("h3", "Settings"), table(run_facts(reviewed))
    used = {number for reviewed in runs for number in reviewed.run.inputs.values()}
    inputs = [(item.path.name, item.role, item.size, item.checksum) for item in project.inputs.all() if item.id in used]
    parts += element("h2", "Input files"), table(inputs, ["File", "Role", "Bytes", "SHA-256"])
    parts += element("h2", "Versions that made this report"), table(versions())
    with whole_output(path) as draft:
        draft.write_text(page(f"{project.name}: FlatGUI report", parts), encoding="utf-8", errors="replace")
