"""Finding each read's insert and barcode in flow space, so that a miscall in an adapter does not lose the read."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import encode
from flatengine.core.kernels import inlined, int64, kernel, subkernel
from flatengine.core.ragged import Ragged
from flatengine.kits.layout import Layout
from flatengine.libprep.declared_bounds import keep_within_clips
from flatengine.libprep.spelling import uncalled_value
from flatengine.libprep.tails import SHORTEST_LAST_TAIL, find_tail
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import NAT, Costs, cost_of

# The insert lies in flows `first` to `last`. Its neighbours may have `shared5` and `shared3` bases in those two flows.
# `has_end` says that the molecule's own end was read, and `evidence` how much the parts that were found speak for the
# `layout`, which is its number among the file's.
_PLACE, _FINDINGS = (
    ("first", "last", "shared5", "shared3"),
    ("has_key", "has_prefix", "starts_oddly", "has_end", "evidence"),
)
INSERT = np.dtype([(name, np.int32) for name in (*_PLACE, "barcode", *_FINDINGS, "layout")], align=True)
UNASSIGNED = -1

_KEY_BASES = 4  # a BAM file's key goes on through the barcode
_BASE_GAIN = round(1.35 * NAT)  # how much a base that agrees speaks for a sequence
_RUN_GAIN = _BASE_GAIN * 4 // 3  # a run has that many bases on average
_FLOW_CAP = 6 * NAT  # no single flow may speak against it more than this
_FOUND, _CERTAIN, _FOUND_AT_END = 13 * NAT, 20 * NAT, 6 * NAT
_MISFIT = 13 * NAT  # more than two flows are plainly wrong
_BARCODE_MISFIT, _BARCODE_MARGIN = 10 * NAT, 3 * NAT
_ADAPTER_BASES, _ADAPTER5_END_BASES = 20, 12
# The part of a 3' adapter that is sought if its start is not found. One short read in 5,000 has nine bases by chance.
_LATER_START, _LATER_END, _LATER_BASES = 11, 23, 9
_FEW_FLOWS = 20  # in which a read can hold only the first bases of an adapter


class _Patterns(NamedTuple):
    """Sequences as rows of (base, length) runs."""

    key: NDArray[np.int64]
    barcodes: NDArray[np.int64]  # key and barcode, and the whole prefix, for each barcode in turn
    barcode_offsets: NDArray[np.int64]
    adapter5_end: NDArray[np.int64]
    adapter3: NDArray[np.int64]
    adapter3_later: NDArray[np.int64]
    later_start: int
    tails: NDArray[np.uint8]
    skipped5: int  # bases that are cut by their place
    skipped3: int
    has_barcodes: bool
    adapter5_runs: int
    comes_trimmed: bool  # nothing marks the insert's end
    uncalled: int


def _runs(sequence: str) -> NDArray[np.int64]:
    return np.array([(base, len(list(run))) for base, run in groupby(encode(sequence))], np.int64).reshape(-1, 2)


@inlined
def _misfit(costs: Costs, value: int, base: int, length: int, at_least: bool) -> int:
    if at_least and costs.likeliest[value, base] >= length:
        return 0
    return min(cost_of(costs, value, base, length), _FLOW_CAP)


@subkernel
def _fit_start(
    values: NDArray[np.uint16], order: NDArray[np.uint8], costs: Costs, runs: NDArray[np.int64], limit: int
) -> tuple[int, int]:
    """The cost of a read beginning with these runs, and their last flow. It gives up past `limit`."""
    cost = run = 0
    for flow in range(len(values)):
        flowed = order[flow] == runs[run, 0]
        is_last = flowed & (run == len(runs) - 1)
        cost += _misfit(costs, values[flow], order[flow], runs[run, 1] * flowed, is_last)
        if is_last or cost > limit:
            return cost, flow
        run += flowed
    return cost + _FLOW_CAP * (len(runs) - run), len(values) - 1


@subkernel
def _find(
    values: NDArray[np.uint16], order: NDArray[np.uint8], costs: Costs, runs: NDArray[np.int64], first: int, whole: bool
) -> tuple[int, int]:
    """The first and last flow of the best copy of these runs, or -1. Unless `whole`, its beginning is enough."""
    needed = min(_FOUND, runs[:, 1].sum() * _BASE_GAIN * 2 // 3)
    best, best_start, best_end = 0, -1, -1
    for start in range(first, len(values) if len(runs) else 0):
        if order[start] != runs[0, 0]:
            continue
        if best >= _CERTAIN and start > best_start + 12:
            break
        score = peak = run = 0
        flow = start
        while (
            flow < len(values) and run < len(runs) and score > peak - _FLOW_CAP * (3 if peak > _FOUND // 2 else 1) - NAT
        ):
            flowed = order[flow] == runs[run, 0]
            length = runs[run, 1] * flowed
            if flow == len(values) - 1 and not whole:  # base calls may end within a run
                length = min(length, max(costs.calls[values[flow]], 1))
            open_ended = flowed & ((run == 0) | (run == len(runs) - 1))
            score += length * _BASE_GAIN - _misfit(costs, values[flow], order[flow], length, open_ended)
            peak = max(peak, score)
            run += flowed
            flow += 1
        if whole:
            peak = score if run == len(runs) else 0
        cut_off = flow == len(values) and not whole and score >= _FOUND_AT_END
        if peak > best and (peak >= needed or cut_off):
            best, best_start, best_end = peak, start, flow - 1
    return best_start, best_end


@subkernel
def _choose_barcode(
    values: NDArray[np.uint16],
    order: NDArray[np.uint8],
    costs: Costs,
    runs: NDArray[np.int64],
    offsets: NDArray[np.int64],
) -> int:
    best, chosen, runner_up = -_MISFIT * 100, UNASSIGNED, -_MISFIT * 100
    for number in range(len(offsets) // 2):
        barcode = runs[offsets[2 * number] : offsets[2 * number + 1]]
        cost, _ = _fit_start(values, order, costs, barcode, _BARCODE_MISFIT + _BARCODE_MARGIN)
        if cost <= _BARCODE_MISFIT + _BARCODE_MARGIN:
            score = barcode[:, 1].sum() * _BASE_GAIN - cost
            runner_up = max(runner_up, min(score, best))
            if score > best:
                best, chosen = score, number if cost <= _BARCODE_MISFIT else UNASSIGNED
    return chosen if best - runner_up >= _BARCODE_MARGIN else UNASSIGNED


@subkernel
def _skip(
    values: NDArray[np.uint16], calls: NDArray[np.uint8], uncalled: int, flow: int, shared: int, bases: int, end: int
) -> tuple[int, int]:
    """Move one end of the insert inward by so many called bases, but not past flow `end`."""
    direction, quarters = 1 if end > flow else -1, 0
    while flow != end and bases > calls[values[flow]] - shared:
        quarters += values[flow] == uncalled
        bases -= max(calls[values[flow]] - shared, 0) + quarters // 4
        quarters %= 4
        flow, shared = flow + direction, 0
    return flow, shared + bases


@inlined
def _last_useful(values: NDArray[np.uint16], calls: NDArray[np.uint8], first: int, last: int) -> int:
    """Flows go on after a template has ended. A few are kept, in case one hides a last base."""
    positive = last
    while positive > first and calls[values[positive]] == 0:
        positive -= 1
    return min(last, positive + 4)


@inlined
def _cut_prefix(
    values: NDArray[np.uint16], order: NDArray[np.uint8], costs: Costs, patterns: _Patterns, insert: Any
) -> None:
    """Move the insert's start past the barcode and the 5' adapter."""
    offsets, barcode = patterns.barcode_offsets, 0
    if patterns.has_barcodes:
        insert.barcode = barcode = _choose_barcode(values, order, costs, patterns.barcodes, offsets)
    prefix = patterns.barcodes[offsets[2 * max(barcode, 0) + 1] : offsets[2 * max(barcode, 0) + 2]]
    if len(prefix):
        cost, end = _fit_start(values, order, costs, prefix, _MISFIT)
        insert.starts_oddly = barcode == UNASSIGNED or cost > _MISFIT
        if insert.starts_oddly:
            # A base lost or gained in synthesis shifts all later flows.
            _, end = _find(values[: 4 * len(prefix) + 16], order, costs, patterns.adapter5_end, insert.first, True)
        insert.has_prefix = end >= 0
        if end >= 0:
            insert.first, insert.shared5 = end, prefix[-1, 1]
            if insert.shared5 >= SHORTEST_LAST_TAIL:  # the primer of a tail, which is cut whole as the tail would be
                insert.shared5 = costs.calls[values[end]]
            insert.evidence += min(patterns.adapter5_runs * _RUN_GAIN, _FOUND)
        if patterns.has_barcodes and barcode != UNASSIGNED:
            insert.evidence += _FOUND if cost < _FLOW_CAP else _FOUND_AT_END


@inlined
def _cut_adapter3(
    values: NDArray[np.uint16], order: NDArray[np.uint8], costs: Costs, patterns: _Patterns, insert: Any
) -> None:
    first, later_runs = int64(insert.first), patterns.adapter3_later
    found, end = _find(values, order, costs, patterns.adapter3, first, False)
    # A substitution shifts all later flows, and so hides the adapter if it comes early.
    later = _find(values, order, costs, later_runs, first, True)[0] if found < 0 else -1
    insert.has_end = found >= 0 or later > first
    if found >= 0:
        insert.last, insert.shared3 = found, patterns.adapter3[0, 1]
    elif later > first:
        insert.last, insert.shared3 = _skip(
            values, costs.calls, patterns.uncalled, later, later_runs[0, 1], patterns.later_start, first
        )
    else:
        insert.last = _last_useful(values, costs.calls, first, int64(insert.last))
    if insert.has_end:
        insert.evidence += _FOUND_AT_END if end == len(values) - 1 and end - found < _FEW_FLOWS else _FOUND


@inlined
def _cut_beside_insert(
    values: NDArray[np.uint16], order: NDArray[np.uint8], calls: NDArray[np.uint8], patterns: _Patterns, insert: Any
) -> None:
    """Random bases, the spacer and tails."""
    first, last = int64(insert.first), int64(insert.last)
    shared5, shared3 = int64(insert.shared5), int64(insert.shared3)
    if patterns.skipped5 and first < last:
        first, shared5 = _skip(values, calls, patterns.uncalled, first, shared5, patterns.skipped5, last)
    for _ in range(len(patterns.tails)):  # one tail may hide another
        for base in patterns.tails:
            tail = find_tail(values, order, calls, base, first, last, shared3)
            if tail >= 0:
                last, shared3, insert.has_end = tail - 1, 0, True
    if patterns.skipped3 and (insert.has_end or patterns.comes_trimmed) and first < last:
        last, shared3 = _skip(values, calls, patterns.uncalled, last, shared3, patterns.skipped3, first)
    insert.first, insert.last, insert.shared5, insert.shared3 = first, last, shared5, shared3


@kernel
def _trim(
    reads: Ragged,
    good_flows: NDArray[np.int32],
    order: NDArray[np.uint8],
    costs: Costs,
    patterns: _Patterns,
    inserts: NDArray[Any],
) -> None:
    for read in range(len(inserts)):
        values, insert = reads.values[reads.offsets[read] : reads.offsets[read + 1]], inserts[read]
        if len(patterns.key):
            cost, first = _fit_start(values, order, costs, patterns.key, _MISFIT)
            if cost > _MISFIT:
                insert.last, insert.evidence = -1, -_FOUND
                continue
            insert.first, insert.shared5 = first, patterns.key[-1, 1]
        insert.has_key, insert.has_prefix, insert.last = True, True, min(good_flows[read], len(values)) - 1
        _cut_prefix(values, order, costs, patterns, insert)
        _cut_adapter3(values, order, costs, patterns, insert)
        _cut_beside_insert(values, order, costs.calls, patterns, insert)
        insert.has_end |= patterns.comes_trimmed and good_flows[read] >= len(values)


def find_inserts(reads: FlowReads, layout: Layout, costs: Costs) -> NDArray[Any]:
    """An INSERT for each read. Without barcodes all have barcode 0; a read without the key has no flows."""
    barcodes = [barcode.sequence for barcode in layout.barcodes] or [""]
    rows = [_runs(layout.key + barcode + rest) for barcode in barcodes for rest in ("", layout.adapter5)]
    later_start = min(_LATER_START, len(layout.adapter3) - _LATER_BASES)
    patterns = _Patterns(
        key=_runs(layout.key[:_KEY_BASES]),
        barcodes=np.concatenate(rows),
        barcode_offsets=np.cumsum([0, *map(len, rows)]),
        adapter5_end=_runs(layout.adapter5[-_ADAPTER5_END_BASES:] if len(layout.adapter5) >= 8 else ""),
        adapter3=_runs(layout.adapter3[:_ADAPTER_BASES]),
        adapter3_later=_runs(layout.adapter3[later_start:_LATER_END] if later_start >= _LATER_BASES else ""),
        later_start=later_start,
        tails=encode(layout.tails),
        skipped5=layout.skipped5,
        skipped3=layout.skipped3,
        has_barcodes=bool(layout.barcodes),
        adapter5_runs=len(_runs(layout.adapter5)),
        comes_trimmed=not (layout.adapter3 or layout.tails),
        uncalled=uncalled_value(reads),
    )
    inserts = np.zeros(len(reads), INSERT)
    _trim(reads.values, reads.good_flows, encode(reads.run.order), costs, patterns, inserts)
    lasts = inserts["last"].copy()
    keep_within_clips(reads, costs, inserts)
    inserts["has_end"] &= inserts["last"] == lasts
    return inserts
