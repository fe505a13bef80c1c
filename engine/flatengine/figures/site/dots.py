"""A dot for each read, stacked in bins: the plus strand's upwards and the minus strand's downwards."""

import math
from dataclasses import dataclass

import polars as pl

from flatengine.figures.description import Axis, Points
from flatengine.figures.palette import Ink

_SIZES = (11, 10, 9, 8, 7, 6, 5, 4, 3)  # the pixels that a dot may take up


@dataclass(frozen=True)
class Bins:
    """They begin at the left end of the axis."""

    x: Axis
    width: float
    fill: float = 1  # the share of a bin that its dots may take up


@dataclass(frozen=True)
class Dots:
    reads: pl.DataFrame  # with each one's `x` and `y`
    height: float  # in reads, of the room for one strand's stacks
    size: float  # pixels

    def points(self, which: pl.Expr, ink: Ink) -> Points:
        some = self.reads.filter(which)
        return Points(some["x"], some["y"], ink, size=self.size)


def stacked(reads: pl.DataFrame, bins: Bins, room: tuple[float, float], scale: float) -> Dots:
    """The largest dots that fit one strand's `room`, in pixels; if none do, they merge into bars.

    `reads` have a `value`. Where they are a sample, each stands for `scale`, so that heights are still those of all.
    """
    stack = "strand", "bin"
    reads = reads.sort("value", "read_id").with_columns(
        bin=((pl.col("value") - bins.x.low) / bins.width + 1e-6).floor()
    )
    reads = reads.with_columns(
        rank=pl.int_range(pl.len()).over(stack),
        members=pl.len().over(stack),
        amount=scale * pl.col("count").cast(pl.Float64).mean().over(stack),
    )
    fullest = int(reads["members"].to_numpy().max(initial=1))
    unit = room[0] / (bins.x.high - bins.x.low)
    width = unit * bins.width * bins.fill
    size = next((size for size in _SIZES if (width // size) * (room[1] // size) >= fullest), _SIZES[-1])
    rows = max(room[1] // size, 1)
    abreast = max(min(math.ceil(fullest / rows), int(width // size)), 1)
    is_merged = abreast * rows < fullest
    pitch = (width / abreast if is_merged else size) / unit
    row = pl.col("rank") // abreast
    in_row = (pl.col("members") - row * abreast).clip(1, abreast)  # a row that is not full is centred
    placed = reads.with_columns(
        x=bins.x.low + bins.width * (pl.col("bin") + 0.5) + pitch * (pl.col("rank") % abreast - (in_row - 1) / 2),
        y=(row + 0.5) * abreast * pl.col("amount") * pl.when(strand="+").then(1).otherwise(-1),
    )
    tallest = float((reads["members"] * reads["amount"]).to_numpy().max(initial=0))
    height = max(tallest, min(rows, 2 * math.ceil(fullest / abreast) + 3) * abreast * scale)
    return Dots(placed.drop("bin", "rank", "members", "amount"), height, size + 1.5 if is_merged else 0.92 * size)
