"""All the small-RNA tables of a run, in one folder."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

import polars as pl

from flatengine.core.errors import FileError
from flatengine.core.files import check_outputs, whole_output, writing
from flatengine.core.jobs import Job, Progress
from flatengine.figures.match_yield import yield_figure
from flatengine.figures.small_rna import classes_figure, first_base_figure
from flatengine.matcher.stored.correction import corrected
from flatengine.runs.matching.run import MatchRun
from flatengine.smallrna.tables import UNITS, SmallRnaCounts
from flatengine.tables.writing import write_table

_TABLES = (
    *(f"{unit}-{form}" for unit in UNITS for form in ("matrix", "counts")),
    *("yield-per-library", "length-by-first-base", "classes-by-length"),
)


def count_paths(folder: Path) -> list[Path]:
    """Every file that `write_counts` may write or remove."""
    return [folder / f"{name}.tsv" for name in _TABLES]


def check_counts_folder(folder: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, a folder that cannot be made or in which a table would replace an input."""
    if folder.exists() and not folder.is_dir():
        raise FileError(folder, "is a file, not a folder for the count tables")
    check_outputs(count_paths(folder) if folder.exists() else [folder], inputs)


def write_counts(run: MatchRun, folder: Path) -> Job[list[str]]:
    """The tables, in place of all of an earlier run's. Returns notes on them.

    The folder is made if need be.
    """
    yield Progress("Counting small RNAs")
    hits = run.counted_hits()
    counts = SmallRnaCounts.of(run.stored, hits)
    tables: dict[str, pl.DataFrame] = {}
    for unit in UNITS:
        yield Progress("Counting small RNAs")
        tables |= {f"{unit}-matrix": counts.raw(unit), f"{unit}-counts": counts.detailed(unit)}
    hits = hits.with_columns(corrected(run.stored))
    figures = (
        yield_figure(run.summary, hits),
        first_base_figure(hits),
        classes_figure(hits, run.stored.genome_reference),
    )
    tables |= {figure.name: figure.numbers for figure in figures if figure}
    with writing(folder):
        folder.mkdir(exist_ok=True)
    with ExitStack() as drafts:  # renamed together at the end, so that a failure leaves no mixture of two runs
        for path in count_paths(folder):
            if path.stem in tables:
                draft = drafts.enter_context(whole_output(path))
                for _ in drafts.enter_context(closing(write_table(tables[path.stem], draft))):
                    yield Progress(f"Writing {path.name}")
        for path in count_paths(folder):
            if path.stem not in tables:
                with writing(path):
                    path.unlink(missing_ok=True)
    return counts.notes()
