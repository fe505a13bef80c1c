"""Libraries are called apart. So that one sort serves them all, each has its own copy of the references' axis, and a
`key` is a position on those copies, laid end to end."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.genome.lookup import MARGIN


@dataclass(frozen=True, eq=False)
class Axis:
    contigs: pl.DataFrame  # `reference`, `contig`, `length` and `offset`, as the run keeps them
    libraries: tuple[str, ...]
    codes_at: Callable[[IntArray], ByteArray]  # the bases at positions on the references' axis

    @cached_property
    def length(self) -> int:
        return self.contigs["offset"][-1] + self.contigs["length"][-1] + MARGIN

    def keys(self, rows: pl.DataFrame, position: str) -> IntArray:
        """Of rows that have `library`, `reference`, `contig`, and a column of positions that count from 1."""
        library = pl.col("library").cast(pl.Enum(self.libraries)).to_physical().cast(pl.Int64)
        placed = rows.select("library", "reference", "contig", position).join(
            self.contigs, ["reference", "contig"], "left", maintain_order="left"
        )
        return placed.select(library * self.length + pl.col("offset") + pl.col(position) - 1).to_series().to_numpy()

    def places(self, keys: IntArray) -> pl.DataFrame:
        """The reverse of `keys`, with the column `position`."""
        libraries, positions = divmod(keys, self.length)
        contigs = self.contigs[self.contigs["offset"].to_numpy().searchsorted(positions, "right") - 1]
        return contigs.select(
            pl.Series("library", self.libraries).gather(libraries),
            "reference",
            "contig",
            position=pl.Series(positions) - pl.col("offset") + 1,
        )

    def bases(self, keys: IntArray) -> ByteArray:
        """The codes at an array of keys, of any shape."""
        return self.codes_at(keys % self.length)
