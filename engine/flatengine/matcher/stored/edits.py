"""A hit's edits: what turns its read's base call into the genome's sequence, in the direction of the read.

Tables have them as the list column `edits`, and kernels as records. An edit is of one base, or of a whole clipped end.
A *change* is what a person is shown: all the edits of one flow, or one edit that no flow accounts for.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from flatengine.core.ragged import Ragged
from flatengine.tables.alignments import EDIT_KIND
from flatengine.tables.lists import as_lists

BASE = pl.Enum(list("ACGTN"))
HIT_EDIT = pl.Struct(
    {
        "kind": EDIT_KIND,  # never "intron"; an insertion is a called base that the genome lacks
        "offset": pl.Int32(),  # called bases that precede it
        "length": pl.Int32(),  # 1 but for a clip
        "called_base": BASE,  # null for a deletion or a clip
        "matched_base": BASE,  # null for an insertion or a clip
        # The rest are null unless the edit reads a flow at another length than was called.
        "flow": pl.Int16(),  # from 1
        "signal": pl.Float32(),  # in bases; null too for a read that has probabilities in place of signals
        "called_length": pl.Int16(),  # of the flow's run, any bases of an adapter included
        "matched_length": pl.Int16(),  # the same, after all the edits of that flow
    }
)
# The same fields for kernels. `signal` is in hundredths, and ABSENT stands for null.
HIT_EDIT_RECORD = np.dtype(
    [
        *((name, "i4") for name in ("offset", "length")),
        *((name, "i2") for name in ("flow", "signal", "called_length", "matched_length")),
        *((name, "i1") for name in ("kind", "called_base", "matched_base")),
    ],
    align=True,
)
ABSENT = -1
MISMATCH, INSERTION, DELETION, _, CLIP = range(5)  # in the order of EDIT_KIND, which is that of the CIGAR operations

Edit = Mapping[str, Any]  # one item of a row's `edits`


def edit_lists(edits: Ragged) -> pl.Series:
    """The column `edits`, from a row of records for each hit."""
    fields = []
    for name, dtype in HIT_EDIT.to_schema().items():
        field: pl.Expr = pl.when(pl.col(name) != ABSENT).then(pl.col(name) / 100 if name == "signal" else name)
        if isinstance(dtype, pl.Enum):
            field = pl.lit(pl.Series(dtype.categories, dtype=dtype)).gather(field)
        fields.append(field.cast(dtype).alias(name))
    numbers = pl.DataFrame({name: edits.values[name].copy() for name in HIT_EDIT.to_schema()})
    return as_lists(numbers.select(edits=pl.struct(fields)).to_series(), edits.lengths)


def edit_table(edits: pl.Series) -> pl.DataFrame:
    """A row for each edit of the column `edits`: its fields, and the `row` of its hit."""
    rows = np.arange(len(edits), dtype=np.uint32).repeat(edits.list.len().to_numpy())
    return edits.explode(empty_as_null=False).struct.unnest().with_columns(row=rows)


def edit_records(edits: pl.Series) -> Ragged:
    """The inverse of `edit_lists`."""
    table = edit_table(edits).with_columns((pl.col("signal") * 100).round())
    records = np.empty(len(table), HIT_EDIT_RECORD)
    for name in HIT_EDIT.to_schema():
        records[name] = table[name].to_physical().cast(pl.Int32).fill_null(ABSENT).to_numpy()
    return Ragged.from_lengths(records, edits.list.len().to_numpy())


def changes_of(edits: Sequence[Edit]) -> list[Edit]:
    """One edit for each change of one hit. A clip is no change."""
    changes: list[Edit] = []
    for edit in edits:
        if edit["kind"] != "clip" and not (edit["flow"] and changes and changes[-1]["flow"] == edit["flow"]):
            changes.append(edit)
    return changes


def changed_flows(edits: Sequence[Edit]) -> dict[int, int]:
    """The matched length of each flow, counted from 0, that one hit reads at another length than was called."""
    return {edit["flow"] - 1: edit["matched_length"] for edit in edits if edit["flow"]}
