"""The evidence for one read, laid out for a person to judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.bases import decode, encode
from flatengine.core.ragged import Ragged
from flatengine.libprep.trim.inserts import INSERT
from flatengine.matcher.scoring.inserts import Inserts, call_inserts
from flatengine.matcher.stored.edits import Edit, changed_flows
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.matcher.summary import Source
from flatengine.reads.flow_space import run_lengths
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.costs import NAT, Costs, cost_table, slot_lengths


@dataclass(frozen=True)
class Flowgram:
    """Arrays have one entry for each flow of the read, from flow 0. Lengths include the bases of adapters."""

    evidence: FlowEvidence
    bases: str
    signals: NDArray[np.float64]  # the expected length, for reads without signals
    called: NDArray[np.int64]
    matched: NDArray[np.int64]  # -1 outside the hit, and everywhere without one
    probabilities: NDArray[np.float64]  # [flow, length], from the signal alone
    parts: dict[str, range]  # the flows of "key", "barcode", "5' adapter", "insert" and "3' adapter", where present
    # The call and the genome, column by column, with "-" in gaps and " " opposite clipped bases.
    aligned_called: str
    aligned_matched: str
    aligned_flows: NDArray[np.int64]  # -1 for a base that no flow accounts for

    @property
    def changed(self) -> NDArray[np.int64]:
        return np.flatnonzero((self.matched >= 0) & (self.matched != self.called))


@dataclass(frozen=True)
class StoredRead:
    source: Source
    costs: Costs
    inserts: Inserts


def stored_reads(run: StoredMatch, rows: pl.DataFrame, values: Ragged) -> StoredRead:
    """Reads of one batch, called again from their flow values."""
    source = run.summary.sources[rows["source"][0]]
    costs = cost_table(source.run.evidence, run.signal_model(rows["source"][0]))
    bounds = np.zeros(len(rows), INSERT)
    for name in ("first", "last", "shared5", "shared3"):
        bounds[name] = rows[name].to_numpy()
    order = encode(source.run.order[: values.lengths.max()])
    return StoredRead(source, costs, call_inserts(values, order, bounds, costs))


def stored_read(run: StoredMatch, read_id: int) -> StoredRead:
    row, values = run.evidence_of(read_id)
    return stored_reads(run, row, Ragged(values, np.array([0, len(values)])))


def _length_probabilities(read: StoredRead) -> NDArray[np.float64]:
    """[flow, length]: the posterior of each run length under a flat prior, P(value | length) / its sum over lengths."""
    values = read.inserts.reads.values
    likelihoods = np.exp(-read.costs.table[values, read.inserts.order] / NAT)
    lengths = slot_lengths(read.costs.calls[values])
    probabilities = np.zeros((len(values), lengths.max(initial=0) + 1))
    np.put_along_axis(probabilities, lengths, likelihoods / likelihoods.sum(1, keepdims=True), axis=1)
    return probabilities


def _parts(read: StoredRead) -> dict[str, range]:
    layout, order = read.source.layout, read.source.run.order
    bounds = read.inserts.bounds[0]
    first, last = int(bounds["first"]), int(bounds["last"])
    key_end = min(len(run_lengths(layout.key, order)), first + 1) if layout.key else 0
    # A flow that the insert shares with a neighbour counts as the insert's.
    between = " and ".join(
        name for name, there in (("barcode", layout.barcodes), ("5' adapter", layout.adapter5)) if there
    )
    parts = {
        "key": range(min(key_end, first) if last >= 0 else key_end),
        between or "random bases": range(key_end, first),
        "insert": range(first, last + 1),
        "3' adapter" if bounds["shared3"] else "clipped": range(max(last + 1, key_end), len(read.inserts.order)),
    }
    return {name: flows for name, flows in parts.items() if flows}


def _align(inserts: Inserts, edits: Sequence[Edit], gained: list[int]) -> tuple[str, str, list[int]]:
    """The called and the matched line, and each column's flow.

    `gained` lists the flows to which the edits give more bases than the call does.
    """
    called, called_flows = decode(inserts.called.values), inserts.called_flows.tolist()
    columns = [(base, base, flow) for base, flow in zip(called, called_flows, strict=False)]
    for edit in reversed(edits):  # so that the offsets of the others still hold
        if edit["kind"] == "deletion":
            columns.insert(edit["offset"], ("-", edit["matched_base"], -1))
            continue
        letter = {"clip": " ", "insertion": "-"}.get(edit["kind"]) or edit["matched_base"]
        for offset in range(edit["offset"], edit["offset"] + edit["length"]):
            columns[offset] = (called[offset], letter, called_flows[offset])
    # A base that the call lacks, or has as N, belongs to the next gaining flow of that base.
    flows, previous = [], -1
    for base, other, flow in columns:
        if base in "-N":
            flow = next((each for each in gained if each >= previous and decode(inserts.order[[each]]) == other), -1)
        flows.append(flow)
        previous = max(previous, flow) if base != "N" or flow >= 0 else previous
    return "".join(column[0] for column in columns), "".join(column[1] for column in columns), flows


def explain(run: StoredMatch, read_id: int, hit: Mapping[str, Any] | None) -> Flowgram:
    """The read's flowgram against `hit`, a row of the run's hits, or by itself."""
    read = stored_read(run, read_id)
    values = read.inserts.reads.values
    evidence = read.source.run.evidence
    called = read.costs.calls[values].astype(np.int64)
    probabilities = _length_probabilities(read)
    all_clipped = {"kind": "clip", "offset": 0, "length": len(read.inserts.called.values), "matched_base": None}
    changes = changed_flows(hit["edits"]) if hit else {}
    gained = [flow for flow, length in changes.items() if length > called[flow]]
    aligned_called, aligned_matched, flows = _align(read.inserts, hit["edits"] if hit else [all_clipped], gained)
    matched = np.full(len(values), -1)
    if in_hit := [flow for flow, base in zip(flows, aligned_matched, strict=True) if base != " " and flow >= 0]:
        matched[min(in_hit) : max(in_hit) + 1] = called[min(in_hit) : max(in_hit) + 1]
        matched[list(changes)] = list(changes.values())
        # An end flow may also hold clipped bases, which the genome does not have.
        clipped = [flow for flow, base in zip(flows, aligned_matched, strict=True) if base == " "]
        np.subtract.at(matched, [flow for flow in clipped if flow in (min(in_hit), max(in_hit))], 1)
        matched = matched.clip(-1)
    signals = values / 100 if evidence is FlowEvidence.SIGNALS else probabilities @ np.arange(probabilities.shape[1])
    return Flowgram(
        evidence=evidence,
        bases=decode(read.inserts.order),
        signals=signals,
        called=called,
        matched=matched,
        probabilities=probabilities,
        parts=_parts(read),
        aligned_called=aligned_called,
        aligned_matched=aligned_matched,
        aligned_flows=np.array(flows, int),
    )
