"""Runs of one base that follow the inserts."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.kernels import subkernel
from flatengine.kits.catalogue import ADAPTERS3, adapter3_name
from flatengine.kits.layout import Layout

# Six of a base end one read in 4,000 by chance. Tailing kits prime on ten or more, and what follows may be noise.
SHORTEST_LAST_TAIL, SHORTEST_INNER_TAIL = 6, 10
# In the public genomic and RNA-seq reads that were tried, far fewer than 2% end in ten of a base, or 30% hold them.
_ENDING_SHARE, _HOLDING_SHARE, _FEWEST_READS = 0.02, 0.3, 8
_SHORTEST_ADAPTER = 8
_LEADING_RUN = re.compile(rf"(.)\1{{{SHORTEST_LAST_TAIL - 1},}}")
_EARLY_RUN = re.compile(rf".{{1,3}}?(.)\1{{{SHORTEST_INNER_TAIL - 1},}}")
TAIL_ERROR = 3  # bases of a tail that must lie beyond another base, for that to be a misread one


@subkernel
def find_tail(
    values: NDArray[np.uint16],
    order: NDArray[np.uint8],
    calls: NDArray[np.uint8],
    base: int,
    first: int,
    last: int,
    shared3: int,
) -> int:
    """The flow in which a tail of this base begins, or -1. It ends the insert, or has a long run anywhere in it."""
    for flow in range(first + 1, last):
        if order[flow] == base and calls[values[flow]] >= SHORTEST_INNER_TAIL:
            last, shared3 = flow, 0
            break
    score, best, start = 0, 0, -1
    for flow in range(last, first, -1):
        length = max(calls[values[flow]] - shared3 * (flow == last), 0)
        score += length if order[flow] == base else -TAIL_ERROR * length
        if score > best:
            best, start = score, flow
        elif score < best - 3 * TAIL_ERROR:
            break
    return start if best >= SHORTEST_LAST_TAIL else -1


def find_tails(inserts: pl.Series) -> str:
    """The bases whose runs come after other sequence in many inserts."""

    def are_many(pattern: str, share: float) -> bool:
        return inserts.str.contains(pattern).sum() >= max(_FEWEST_READS, share * len(inserts))

    runs = {base: f"[^{base}].{{11,}}{base}{{{SHORTEST_INNER_TAIL}}}" for base in "ACGT"}
    return "".join(
        base for base, run in runs.items() if are_many(f"{run}$", _ENDING_SHARE) or are_many(run, _HOLDING_SHARE)
    )


def with_tails(layout: Layout, bases: str) -> Layout:
    return replace(layout, tails="".join(sorted({*layout.tails, *bases})))


def with_adapter3(layout: Layout, adapter: str) -> Layout:
    """A run that the sequence begins with is a tail, whose length differs from read to read. A consensus may have
    the inserts' commonest last bases before it, and lose the adapter's first ones after it."""
    if run := _LEADING_RUN.match(adapter) or _EARLY_RUN.match(adapter):
        layout, rest = with_tails(layout, run[1]), adapter[run.end() :]
        if len(rest) < _SHORTEST_ADAPTER or len(set(rest)) <= 2:
            rest = ""
        known = (each for each in ADAPTERS3 if rest and rest[:14] in each[: 14 + SHORTEST_LAST_TAIL])
        adapter = next(known, rest)
    return replace(layout, adapter3=adapter, adapter3_name=adapter3_name(adapter))
