"""Flowgrams as the paper prints them, (C,2.06)(G,1.02)(T 0.23), or as bare signals, each under an optional >name."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from flatengine.core.errors import FileError
from flatengine.core.files import open_input
from flatengine.reads.detection import Format
from flatengine.reads.flow_space import ROCHE_ORDER, platform_of, repeat_order
from flatengine.reads.flows import FlowEvidence, FlowReads, FlowRun
from flatengine.reads.text_flowgrams import signal_rows

_MAX_BYTES = 2_000_000
_MAX_ORDERS = 100
_FLOW = re.compile(r"([ACGTU])[\s,:;=]{0,8}(-?\d{0,4}[.,]\d+|-?\d+)", re.IGNORECASE)
_BARE_SIGNAL = re.compile(r"()(-?\d{0,4}\.\d+|-?\d{1,4},\d+(?![\d.,])|-?\d+)")
_STRAY = re.compile(r"[^\s()\[\]{},;.\"'\x1a]+")


def _flows(path: Path, line: int, text: str) -> tuple[str, str]:
    """The bases flowed, if they are given, and the signals with spaces between them."""
    pattern = _FLOW if _FLOW.search(text) else _BARE_SIGNAL
    if stray := _STRAY.search(pattern.sub(" ", text)):
        raise FileError(path, f"the flowgram at line {line:,} holds {stray[0][:20]!r}, not a flow such as (A,1.53)")
    if not (flows := pattern.findall(text)):
        raise FileError(path, f"the flowgram at line {line:,} has no flows")
    bases, signals = zip(*flows, strict=True)
    return "".join(bases).upper().replace("U", "T"), " ".join(signals)


def _rows(path: Path, flow_order: str) -> pl.DataFrame:
    with open_input(path) as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise FileError(path, f"is over {_MAX_BYTES // 1_000_000} MB of printed flowgrams; give the SFF file instead")
    flowgrams: list[tuple[int, str, list[str]]] = []
    for number, line in enumerate(map(str.strip, content.decode("utf-8-sig", "replace").splitlines()), 1):
        if line.startswith(">") or (line and not flowgrams):
            words = line[1:].split() if line.startswith(">") else []
            flowgrams.append((number, words[0] if words else f"flowgram_{len(flowgrams) + 1}", []))
        if line and not line.startswith(">"):
            flowgrams[-1][2].append(line)
    rows = []
    for number, name, lines in flowgrams:
        order, signals = _flows(path, number, " ".join(lines))
        rows.append((number, name, order or repeat_order(flow_order, signals.count(" ") + 1), signals))
    return pl.DataFrame(rows, schema=["line", "name", "order", "signals"], orient="row")


class PrintedFlowgrams:
    format = Format.PRINTED.value

    def __init__(self, path: Path, flow_order: str | None) -> None:
        self.path = path
        self.notes: list[str] = []
        rows = _rows(path, flow_order or ROCHE_ORDER)
        self.read_count: int | None = len(rows)
        self._batches: list[FlowReads] = []
        while len(rows):
            if len(self._batches) == _MAX_ORDERS:
                raise FileError(path, f"its flowgrams have more than {_MAX_ORDERS} different flow orders")
            order = max(rows["order"], key=len)
            alike = pl.lit(order).str.starts_with(pl.col("order"))
            names, values = signal_rows(path, rows.filter(alike))
            run, rows = FlowRun(platform_of(order), FlowEvidence.SIGNALS, order), rows.filter(~alike)
            counts, good_flows = np.ones(names.rows, np.int32), values.lengths.astype(np.int32)
            self._batches.append(FlowReads(run, names, values, counts, good_flows))

    def batches(self, flows: int = 2_000_000) -> Iterator[FlowReads]:
        return iter(self._batches)
