"""What can be exported from a project. The window reads this before any kernel is loaded."""

from dataclasses import dataclass
from pathlib import Path

from flatengine.core.endings import ALIGNMENT_FORMATS, HIT_FORMATS, JUNCTION_FORMATS, TABLE_FORMATS
from flatengine.exports.destinations import check_destinations
from flatengine.figures.files import FORMATS as FIGURE_FORMATS
from flatengine.project.project import Project
from flatengine.runs.kind import Kind


@dataclass(frozen=True)
class Export:
    name: str
    title: str
    description: str
    kind: Kind | None  # of the run that it needs; None takes either or both
    formats: tuple[str, ...] = TABLE_FORMATS


def _count_tables(unit: str, plural: str) -> list[Export]:
    detailed = f"Each library's reads by {unit}: raw, per million and non-exact"
    plain = f"{plural} by libraries as whole numbers and nothing else, for DESeq2 or edgeR"
    return [
        Export(f"{unit}-counts", f"Counts by {unit}", detailed, Kind.MATCH),
        Export(f"{unit}-matrix", f"Count matrix by {unit}", plain, Kind.MATCH),
    ]


_ALL = [
    Export("hits", "Hits", "Each read at each of its loci", Kind.MATCH, HIT_FORMATS),
    Export(
        "corrected-reads",
        "Corrected reads",
        "Each matched read, with its miscalled flows put right",
        Kind.MATCH,
        ("fasta",),
    ),
    Export(
        "collapsed-reads", "Collapsed reads", "Each corrected sequence once, with its count", Kind.MATCH, ("fasta",)
    ),
    Export("reads", "Reads", "Every read and what became of it", Kind.MATCH),
    *_count_tables("sequence", "Sequences"),
    *_count_tables("locus", "Loci"),
    *_count_tables("feature", "Features"),
    Export("junctions", "Junctions", "Splice junctions and their support", Kind.PLACE, JUNCTION_FORMATS),
    Export("junction-counts", "Junction counts", "Junctions by samples", Kind.PLACE),
    Export("gene-counts", "Gene counts", "Genes by samples, for DESeq2 or edgeR; needs an annotation", Kind.PLACE),
    Export(
        "placements", "Placed reads", "One sample's reads, sorted and indexed for IGV", Kind.PLACE, ALIGNMENT_FORMATS
    ),
    Export("pairs", "Pairs", "Every pair and what became of it", Kind.PLACE),
    Export("multireads", "Multireads", "Pairs with several loci, and where each was put", Kind.PLACE),
    Export("figures", "Figures", "A folder with each run's figures and their numbers", None, FIGURE_FORMATS),
    Export("report", "Report", "One web page with methods, settings, totals, verdicts and figures", None, ("html",)),
]
EXPORTS = {export.name: export for export in _ALL}


def available_exports(project: Project) -> list[Export]:
    kinds = {run.kind for run in project.runs.all()}
    return [export for export in _ALL if export.kind in kinds or (kinds and not export.kind)]


def check_export(project: Project, *paths: Path) -> None:
    """Refuse paths that cannot be written, or would replace one of the project's files."""
    check_destinations(paths, [project.path, *(item.path for item in project.inputs.all())])
