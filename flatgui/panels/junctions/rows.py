"""The rows of the table of junctions, under the verdicts of one moment."""

from dataclasses import dataclass

import polars as pl

from flatengine.runs.placement.run import PlaceRun
from flatengine.verdicts import JUNCTIONS

KEY = list(JUNCTIONS.columns)


@dataclass(frozen=True, eq=False)
class JunctionRows:
    run: PlaceRun
    junctions: pl.DataFrame

    @classmethod
    def of(cls, run: PlaceRun) -> "JunctionRows":
        """This applies the verdicts to the reads, so it is called on a thread."""
        return cls(run, run.listed_junctions().with_columns(length=pl.col("end") - pl.col("start") + 1))

    @property
    def called(self) -> pl.DataFrame:
        return self.junctions.filter("accepted")


def is_junction(row: dict[str, object]) -> pl.Expr:
    return pl.all_horizontal(pl.col(name) == row[name] for name in KEY)
