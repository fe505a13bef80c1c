"""The `changes` of a hit or an alternative call: each is a FlowChange, or else reads like "base 17 A>G".

For the hits of a run, a kernel in `descriptions.py` writes the same text.
"""

import re
from dataclasses import dataclass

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
