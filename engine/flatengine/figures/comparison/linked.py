"""A figure whose points stand for the rows of a table."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.figures.description import Figure

_REACH = 0.025  # of a plot's width and height, within which a click means a point
SPOTS = pl.Schema({"key": pl.String(), "plot": pl.Int64(), "x": pl.Float64(), "y": pl.Float64()})


@dataclass(frozen=True, eq=False)
class Linked:
    figure: Figure
    spots: pl.DataFrame  # SPOTS. A key is a row's `id` or `sample`. Where `x` is null, it has the plot's whole width.

    def key_at(self, plot: int, x: float, y: float) -> str | None:
        """Of the row that is drawn at these values of a plot's axes, if any."""
        spots, drawn = self.spots.filter(plot=plot), self.figure.plots[plot]
        if spots.is_empty():
            return None
        if spots["x"].is_null().all():
            distances, reach = np.abs(spots["y"].to_numpy() - y), 0.5
        else:
            offsets = np.subtract(drawn.placed(spots["x"], spots["y"]), drawn.placed(x, y))
            distances, reach = np.hypot(*(offsets / np.diff([drawn.x.limits, drawn.y.limits]))), _REACH
        return spots["key"][int(distances.argmin())] if distances.min() <= reach else None


def spots(keys: pl.Series, x: object, y: object, plot: int = 0) -> pl.DataFrame:
    return pl.DataFrame({"key": keys, "plot": plot, "x": x, "y": y}).cast(SPOTS)


def shortened(name: str, letters: int = 22) -> str:
    """Names of samples often differ only at their ends."""
    return name if len(name) <= letters else f"{name[: letters // 2]}…{name[letters // 2 + 1 - letters :]}"
