"""A placement run under the verdicts of one moment."""

from dataclasses import dataclass

import polars as pl

from flatengine.placer.stored.placement import StoredPlacement
from flatengine.project.results import OpenRun, judged, with_rejected
from flatengine.verdicts import JUNCTIONS, Verdicts

KEY = list(JUNCTIONS.columns)


@dataclass(frozen=True, eq=False)
class JudgedJunctions:
    run: StoredPlacement
    junctions: pl.DataFrame  # a rejected one stays, with the reads that it had, so that it can be judged again

    @classmethod
    def of(cls, opened: OpenRun[StoredPlacement], marks: Verdicts) -> "JudgedJunctions":
        run = judged(opened.run, marks)
        original = opened.results.junctions()
        rows = with_rejected(run.junctions(), original, marks)
        order = original.select(KEY).with_row_index("order")
        rows = rows.join(order, KEY, "left").sort("order", *KEY, nulls_last=True).drop("order")
        return cls(run, rows.with_columns(length=pl.col("end") - pl.col("start") + 1))

    @property
    def called(self) -> pl.DataFrame:
        return self.junctions.filter("accepted")


def is_junction(row: dict[str, object]) -> pl.Expr:
    return pl.all_horizontal(pl.col(name) == row[name] for name in KEY)
