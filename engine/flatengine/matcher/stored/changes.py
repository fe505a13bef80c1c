"""The `changes` of a hit or an alternative call: each is a FlowChange, or else reads like "base 17 A>G".

For the hits of a run, a kernel in `descriptions.py` writes the same text.
"""

import re
from dataclasses import dataclass

import polars as pl

SEPARATOR = "; "
_FLOW_CHANGE = re.compile(r"([ACGT])(\d+) (?:([\d.]+) )?(\d+)>(\d+)")


@dataclass(frozen=True)
class FlowChange:
    """As text, "A4 1.53 2>1"."""

    base: str
    number: int  # of the flow, from 1
    signal: float | None  # None for a read without signals
    called: int
    matched: int

    @classmethod
    def parse(cls, text: str) -> "FlowChange | None":
        if not (found := _FLOW_CHANGE.fullmatch(text)):
            return None
        base, number, signal, called, matched = found.groups()
        return cls(base, int(number), float(signal) if signal else None, int(called), int(matched))

    def __str__(self) -> str:
        signal = "" if self.signal is None else f" {self.signal:.2f}"
        return f"{self.base}{self.number}{signal} {self.called}>{self.matched}"


def changed_flows(changes: str) -> dict[int, int]:
    """The matched length of each 0-based flow that is named."""
    flows = filter(None, map(FlowChange.parse, changes.split(SEPARATOR)))
    return {flow.number - 1: flow.matched for flow in flows}


def change_table(changes: pl.Series) -> pl.DataFrame:
    """A row for each change of each `row` of the series. `flow`, from 0, its `base` code and the `called` and `matched`
    lengths are null for a change of no flow; `drops_unknown` marks an N that the genome has no base for."""
    rows = changes.str.split(SEPARATOR).to_frame("text").with_row_index("row").explode("text")
    parts = pl.col("text").str.extract_groups(f"^{_FLOW_CHANGE.pattern}$").struct
    return rows.select(
        "row",
        base=parts[0].cast(pl.Enum(list("ACGT"))).to_physical(),
        flow=parts[1].cast(pl.Int64) - 1,
        called=parts[3].cast(pl.Int64),
        matched=parts[4].cast(pl.Int64),
        drops_unknown=pl.col("text").str.ends_with("N>-"),
    )
