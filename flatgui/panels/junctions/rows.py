"""The rows of the table of junctions, under the verdicts of one moment."""

from dataclasses import dataclass

import polars as pl

from flatengine.runs.placement.run import PlaceRun
from flatengine.verdicts import JUNCTIONS

KEY = list(JUNCTIONS.columns)
_MAX_SAMPLE_COUNTS = 25_000_000  # junctions times samples, which take 200 MB. Of more, only the export has them.


@dataclass(frozen=True, eq=False)
class JunctionRows:
    run: PlaceRun
    junctions: pl.DataFrame

    @classmethod
    def of(cls, run: PlaceRun) -> "JunctionRows":
        """This applies the verdicts to the reads, so it is called on a thread."""
        rows = run.listed_junctions().with_columns(length=pl.col("end") - pl.col("start") + 1)
        fits = len(rows) * len(run.sample_names) <= _MAX_SAMPLE_COUNTS
        return cls(run, run.with_sample_reads(rows.lazy()).collect() if fits else rows)

    @property
    def called(self) -> pl.DataFrame:
        return self.junctions.filter("accepted")


def is_junction(row: dict[str, object]) -> pl.Expr:
    return pl.all_horizontal(pl.col(name) == row[name] for name in KEY)
