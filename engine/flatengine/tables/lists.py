"""List columns from flat arrays and back, without an object for each row."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.ragged import Ragged


def as_lists(values: pl.Series, lengths: NDArray[Any]) -> pl.Series:
    """The values in order, so many to each row."""
    is_filled = lengths > 0
    rows = pl.Series("row", np.arange(len(lengths), dtype=np.uint32).repeat(lengths)).set_sorted()
    lists = pl.DataFrame([rows, values.alias("values")]).group_by("row", maintain_order=True).agg("values")["values"]
    if not is_filled.all():
        lists = pl.concat([values.clear().implode(), lists], rechunk=True).gather(is_filled.cumsum() * is_filled)
    return lists.alias(values.name)


def ragged_as_lists(rows: Ragged) -> pl.Series:
    values, lengths = pl.Series(rows.values[: rows.offsets[-1]]), rows.lengths
    if len(values) and (lengths == lengths[0]).all():  # as the flows of an SFF file are; this copies nothing
        return values.reshape((rows.rows, int(lengths[0]))).arr.to_list()
    return as_lists(values, lengths)


def as_ragged(lists: pl.Series, writable: bool = False) -> Ragged:
    """For lists of numbers. The values are copied only to be `writable`, as kernels are compiled to take them."""
    values = lists.explode(empty_as_null=False).to_numpy(writable=writable)
    return Ragged.from_lengths(values, lists.list.len().to_numpy())
