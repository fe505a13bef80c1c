"""The contigs of all of a run's references, laid along one axis, on which ranges are half-open."""

import polars as pl

from flatengine.core.arrays import IntArray
from flatengine.core.errors import FlatError


class Axis:
    def __init__(self, contigs: pl.DataFrame) -> None:
        """`contigs` has `reference`, `contig`, `length`, and the `offset` at which each begins, ascending."""
        self.contigs = contigs
        self.starts: IntArray = contigs["offset"].cast(pl.Int64).to_numpy(writable=True)
        self.ends: IntArray = self.starts + contigs["length"].cast(pl.Int64).to_numpy()
        self._by_reference: dict[str | None, tuple[dict[str, int], dict[str, int]]] = {}

    def lengths(self, reference: str | None = None) -> dict[str, int]:
        """Of one reference's contigs, or of all. Where two have a contig of one name, the first is meant."""
        return self._named(reference)[0]

    def number_of(self, contig: str, reference: str | None = None) -> int:
        return self._named(reference)[1][contig]

    def numbers_at(self, positions: IntArray) -> IntArray:
        return self.starts.searchsorted(positions, "right") - 1

    def _named(self, reference: str | None) -> tuple[dict[str, int], dict[str, int]]:
        if reference not in self._by_reference:
            rows = self.contigs.with_row_index("number")
            if (rows := rows if reference is None else rows.filter(reference=reference)).is_empty():
                names = ", ".join(self.contigs["reference"].unique(maintain_order=True))
                raise FlatError(f"The run has no reference named {reference}; it has {names}.")
            rows = rows.filter(pl.col("contig").is_first_distinct())
            self._by_reference[reference] = dict(rows["contig", "length"].rows()), dict(rows["contig", "number"].rows())
        return self._by_reference[reference]
