"""Flowgrams as text: sffinfo's listing, mothur's .flow, AmpliconNoise's .dat, and printed flowgrams.

A printed flowgram is as in Vacic et al. 2008, (C,2.06)(G,1.02)(T 0.23), or bare signals, under an optional >name.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from flatengine.core.bases import encode
from flatengine.core.errors import FileError
from flatengine.core.files import open_input
from flatengine.core.lines import filled_lines, record_chunks, refuse_first
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import MAX_NAME_LENGTH
from flatengine.reads.batch import MAX_QUALITY
from flatengine.reads.detection import Format
from flatengine.reads.flow_space import ROCHE_ORDER, likely_order, platform_of, repeat_order
from flatengine.reads.flowgrams.declared import CHECKED_READS, CalledRead, checked_run, sff_clips
from flatengine.reads.flows import MAX_FLOWS, MAX_VALUE, FlowEvidence, FlowReads, FlowRun

_CHARACTERS_PER_FLOW = 5
_CLIPS = ("Qual Left", "Qual Right", "Adap Left", "Adap Right")
_SFFINFO_FIELDS = {
    "name": ">",
    "signals": "Flowgram:",
    "flows": "Flow Indexes:",
    "bases": "Bases:",
    "qualities": "Quality Scores:",
    **{clip: f"Clip {clip}:" for clip in _CLIPS},
}

_MAX_PRINTED_BYTES = 2_000_000
_MAX_PRINTED_ORDERS = 100
_FLOW = re.compile(r"([ACGTU])[\s,:;=]{0,8}(-?\d{0,4}[.,]\d+|-?\d+)", re.IGNORECASE)
_BARE_SIGNAL = re.compile(r"()(-?\d{0,4}\.\d+|-?\d{1,4},\d+(?![\d.,])|-?\d+)")
_STRAY = re.compile(r"[^\s()\[\]{},;.\"'\x1a]+")


def _numbers(column: str) -> pl.Expr:
    """A list for each row, with null for what is no number. A spreadsheet may have written decimal commas."""
    text = pl.col(column).str.replace_many(["\t", ","], [" ", "."]).str.replace_all("  +", " ").str.strip_chars()
    return text.str.split(" ").cast(pl.List(pl.Float32), strict=False)


def _signal_rows(path: Path, rows: pl.DataFrame) -> tuple[Ragged, Ragged]:
    """The names and values of rows with a `line`, a `name` and `signals` as text."""
    refuse_first(path, rows, pl.col("name").str.len_bytes() > MAX_NAME_LENGTH, "the read's name is too long")
    refuse_first(path, rows, pl.col("signals").is_null(), "read {name} has no signals; the file may be cut short")
    lists = rows.select(_numbers("signals")).to_series()
    refuse_first(path, rows, lists.list.len() > MAX_FLOWS, f"read {{name}} has more than {MAX_FLOWS:,} flows")
    signals = Ragged.from_lengths(lists.explode().to_numpy(), lists.list.len().to_numpy())
    faulty = np.logical_or.reduceat(~np.isfinite(signals.values), signals.offsets[:-1])
    refuse_first(path, rows, pl.Series(faulty), "read {name} has a signal that is not a number")
    values = np.rint(100 * signals.values.clip(0, MAX_VALUE / 100)).astype(np.uint16)
    return Ragged.from_strings(rows["name"]), Ragged(values, signals.offsets)


def _reads(run: FlowRun, names: Ragged, values: Ragged, good_flows: pl.Series, fraction: float) -> FlowReads:
    good = np.minimum(good_flows.fill_null(MAX_FLOWS).to_numpy(), values.lengths).clip(0).astype(np.int32)
    return FlowReads(run, names, values, np.ones(names.rows, np.int32), good, fraction)


class FlowTable:
    """mothur's and AmpliconNoise's files: a line of counts, then a name, a length and the signals on each line."""

    def __init__(self, path: Path, format_name: Format, flow_order: str | None) -> None:
        self.path, self.format = path, format_name.value
        first, _ = next(filled_lines(path, 1 << 20))
        *reads, self._flows = (int(count) for count in first["text"][0].split())
        self._first_line: int = first["line"][0]
        self.read_count = reads[0] if reads else None
        if not 0 < self._flows <= MAX_FLOWS:
            raise FileError(path, f"its reads have {self._flows:,} flows, and the limit is {MAX_FLOWS:,}")
        if len(first) == 1:
            raise FileError(path, "holds no reads")
        _, values, _ = self._parse(first[1 : 1 + CHECKED_READS])
        order = repeat_order(flow_order, self._flows) if flow_order else likely_order(values, self._flows)
        self._run = FlowRun(platform_of(order), FlowEvidence.SIGNALS, order)
        self.notes = [] if flow_order else [f"The file stores no flow order; {order[:16]}… fits its signals best."]

    def _parse(self, lines: pl.DataFrame) -> tuple[Ragged, Ragged, pl.Series]:
        start = pl.col("text").str.head(2 * MAX_NAME_LENGTH).str.extract(r"^\S+\s+\d{1,9}\s", 0).alias("start")
        rows = lines.with_columns(start)
        refuse_first(self.path, rows, pl.col("start").is_null(), "expected a read's name, its length and its signals")
        rows = rows.with_columns(
            name=pl.col("start").str.extract(r"^\S+", 0),
            length=pl.col("start").str.extract(r"\s(\d+)").cast(pl.Int64),
            signals=pl.col("text").str.strip_prefix(pl.col("start")),
        )
        names, values = _signal_rows(self.path, rows)
        # AmpliconNoise's filters leave only the good flows.
        flows = pl.lit(pl.Series(values.lengths))
        faulty = (flows > self._flows) | ((flows < self._flows) & (flows != pl.col("length")))
        refuse_first(self.path, rows, faulty, f"read {{name}} does not have the {self._flows:,} signals announced")
        return names, values, rows["length"]

    def batches(self, flows: int = 2_000_000) -> Iterator[FlowReads]:
        total = 0
        for lines, fraction in filled_lines(self.path, flows * _CHARACTERS_PER_FLOW):
            if len(rows := lines.filter(pl.col("line") > self._first_line)):
                total += len(rows)
                names, values, good_flows = self._parse(rows)
                yield _reads(self._run, names, values, good_flows, fraction)
        if total < (self.read_count or 0):
            raise FileError(self.path, f"is cut short: it announces {self.read_count:,} reads and holds {total:,}")
        self.read_count = total


def _sffinfo_records(lines: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    fields = {
        name: text.filter(text.str.starts_with(label)).first().str.strip_prefix(label).str.strip_chars()
        for name, label in _SFFINFO_FIELDS.items()
    }
    records = lines.group_by(text.str.starts_with(">").cum_sum().alias("record"), maintain_order=True)
    return records.agg(pl.first("line"), **fields).filter(pl.col("name").is_not_null())


def _whole_numbers(records: pl.DataFrame, column: str) -> Ragged:
    """An empty row where the record lacks the line."""
    lists = records.select(_numbers(column).list.drop_nulls().fill_null([])).to_series()
    numbers = np.nan_to_num(lists.explode().drop_nulls().to_numpy()).clip(0, MAX_FLOWS).astype(np.int16)
    return Ragged.from_lengths(numbers, lists.list.len().to_numpy())


def _sffinfo_reads(run: FlowRun, names: Ragged, values: Ragged, records: pl.DataFrame, fraction: float) -> FlowReads:
    flows, qualities = (_whole_numbers(records, column) for column in ("flows", "qualities"))
    base_flows = Ragged(np.maximum(flows.values - 1, 0), flows.offsets)
    points = records.select(pl.col(_CLIPS).cast(pl.UInt16, strict=False).fill_null(0)).to_numpy().astype(np.int64)
    clips = sff_clips(base_flows, values.lengths, points * (flows.lengths > 0)[:, None])
    reads = replace(_reads(run, names, values, pl.Series(clips["last"] + 1), fraction), clips=clips)
    if not np.array_equal(flows.offsets, qualities.offsets):
        return reads
    phred_values = np.minimum(qualities.values, MAX_QUALITY).astype(np.uint8)
    return replace(reads, qualities=Ragged(phred_values, flows.offsets), base_flows=base_flows)


class SffinfoText:
    format = Format.SFFINFO.value

    def __init__(self, path: Path) -> None:
        self.path = path
        lines, _ = next(record_chunks(path, 1 << 20))
        top = "\n".join(lines["text"][:50]).partition("\n>")[0]
        order, key, reads = (
            found[1] if (found := re.search(pattern, top, re.MULTILINE)) else ""
            for pattern in (r"Flow Chars:\s*([ACGT]+)$", r"Key Sequence:\s*([ACGT]+)$", r"of Reads:\s*(\d{1,12})$")
        )
        if not 0 < len(order) <= MAX_FLOWS:
            raise FileError(path, f"its header gives no flow order (Flow Chars) of up to {MAX_FLOWS:,} flows")
        self.read_count = int(reads) if reads else None
        self._declared_order = order
        first = _sffinfo_records(lines).head(CHECKED_READS).drop_nulls(["bases", "flows"])
        calls = [
            CalledRead(encode(bases), np.array(flows, np.int64) - 1)
            for bases, flows in first.select("bases", _numbers("flows").cast(pl.List(pl.Int32), strict=False)).rows()
            if len(bases.encode()) == len(flows) and None not in flows
        ]
        self._run, self._corrections = checked_run(order, key, calls)
        self.notes = self._corrections
        self._announced = self.read_count

    def batches(self, flows: int = 2_000_000) -> Iterator[FlowReads]:
        total = 0
        text = pl.col("text")
        for lines, fraction in record_chunks(self.path, 2 * flows * _CHARACTERS_PER_FLOW):
            other_order = text.str.extract(r"^Flow Chars:\s*(\S+)") != self._declared_order
            refuse_first(self.path, lines, other_order, "the flow order changes; give each listing as its own file")
            if len(records := _sffinfo_records(lines)):
                names, values = _signal_rows(self.path, records)
                uneven = pl.Series(values.lengths != len(self._run.order))
                refuse_first(self.path, records, uneven, "read {name} is cut short, or has more signals than flows")
                total += len(records)
                yield _sffinfo_reads(self._run, names, values, records, fraction)
        if not total:
            raise FileError(self.path, "holds no reads")
        # sffinfo keeps the whole run's count in the header when it lists some of the reads.
        if self._announced and total < self._announced:
            self.notes = [*self._corrections, f"The header announces {self._announced:,} reads, but {total:,} follow."]
        self.read_count = total


def _printed_flows(path: Path, line: int, text: str) -> tuple[str, str]:
    """The bases flowed, if they are given, and the signals with spaces between them."""
    pattern = _FLOW if _FLOW.search(text) else _BARE_SIGNAL
    if stray := _STRAY.search(pattern.sub(" ", text)):
        raise FileError(path, f"the flowgram at line {line:,} holds {stray[0][:20]!r}, not a flow such as (A,1.53)")
    if not (flows := pattern.findall(text)):
        raise FileError(path, f"the flowgram at line {line:,} has no flows")
    bases, signals = zip(*flows, strict=True)
    return "".join(bases).upper().replace("U", "T"), " ".join(signals)


def _printed_rows(path: Path, flow_order: str) -> pl.DataFrame:
    with open_input(path) as file:
        content = file.read(_MAX_PRINTED_BYTES + 1)
    if len(content) > _MAX_PRINTED_BYTES:
        raise FileError(
            path, f"is over {_MAX_PRINTED_BYTES // 1_000_000} MB of printed flowgrams; give the SFF file instead"
        )
    flowgrams: list[tuple[int, str, list[str]]] = []
    for number, line in enumerate(map(str.strip, content.decode("utf-8-sig", "replace").splitlines()), 1):
        if line.startswith(">") or (line and not flowgrams):
            words = line[1:].split() if line.startswith(">") else []
            flowgrams.append((number, words[0] if words else f"flowgram_{len(flowgrams) + 1}", []))
        if line and not line.startswith(">"):
            flowgrams[-1][2].append(line)
    rows = []
    for number, name, lines in flowgrams:
        order, signals = _printed_flows(path, number, " ".join(lines))
        rows.append((number, name, order or repeat_order(flow_order, signals.count(" ") + 1), signals))
    return pl.DataFrame(rows, schema=["line", "name", "order", "signals"], orient="row")


class PrintedFlowgrams:
    format = Format.PRINTED.value

    def __init__(self, path: Path, flow_order: str | None) -> None:
        self.path = path
        self.notes: list[str] = []
        rows = _printed_rows(path, flow_order or ROCHE_ORDER)
        self.read_count: int | None = len(rows)
        self._batches: list[FlowReads] = []
        while len(rows):
            if len(self._batches) == _MAX_PRINTED_ORDERS:
                raise FileError(path, f"its flowgrams have more than {_MAX_PRINTED_ORDERS} different flow orders")
            order = max(rows["order"], key=len)
            alike = pl.lit(order).str.starts_with(pl.col("order"))
            names, values = _signal_rows(path, rows.filter(alike))
            rows = rows.filter(~alike)
            run = FlowRun(platform_of(order), FlowEvidence.SIGNALS, order)
            counts, good_flows = np.ones(names.rows, np.int32), values.lengths.astype(np.int32)
            self._batches.append(FlowReads(run, names, values, counts, good_flows))

    def batches(self, flows: int = 2_000_000) -> Iterator[FlowReads]:
        return iter(self._batches)
