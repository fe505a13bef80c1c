"""Adapter trimming and demultiplexing in flow space, so that a miscall in an adapter does not lose the read.

A sequence is a list of homopolymer runs, and the flow order fixes the flow of each. It is therefore compared with a
read without gaps, flow by flow. Its score is a log-odds against random sequence: a reward for each base, less the cost
of reading each flow's value as the length that the sequence gives it (`signals.costs`). Scores are in 1/NAT of a nat.

In the kernels `values` are one read's flow values, `order` is the base of each flow, `runs` is a sequence as rows of
(base, length), and `insert` is the read's INSERT record, which each step narrows.
"""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import encode
from flatengine.core.kernels import inlined, int64, kernel, subkernel
from flatengine.core.ragged import Ragged
from flatengine.kits.layout import Layout
from flatengine.libprep.trim.base_calls import FLOWS_PER_N, uncalled_value
from flatengine.libprep.trim.declared_clips import keep_within_clips
from flatengine.libprep.trim.tails import MIN_TAIL, find_tail
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import NAT, Costs, cost_of

INSERT = np.dtype(
    [
        ("first", np.int32),  # the insert lies in flows `first` to `last`, inclusive
        ("last", np.int32),
        ("shared5", np.int32),  # bases of flow `first` that belong to what precedes the insert
        ("shared3", np.int32),  # bases of flow `last` that belong to what follows it
        ("barcode", np.int32),  # its index among the layout's, or UNASSIGNED
        ("has_key", np.int32),
        ("has_prefix", np.int32),  # the end of the key, barcode and 5' adapter was found
        ("prefix_mismatch", np.int32),  # the read has none of the barcodes, or does not begin as the layout says
        ("has_end", np.int32),  # the molecule's own 3' end was read
        ("log_odds", np.int32),  # for this layout, from the parts that were found
        ("layout", np.int32),  # its index among the file's
    ],
    align=True,
)
UNASSIGNED = -1

_KEY_BASES = 4  # a BAM file's key goes on through the barcode. From the keys of 454 and Ion Torrent, which have four.
_MATCH_SCORE = round(1.35 * NAT)  # for each base: a little under ln 4. A guess.
_RUN_SCORE = _MATCH_SCORE * 4 // 3  # From the mean length of a run in random sequence, 4/3 bases.
_MAX_FLOW_COST = 6 * NAT  # so that no single flow rules a sequence out. A guess.

# The scores at which an adapter is found, is found although the read ends within it, and is so sure that the search
# stops: about 10, 5 and 15 bases. A guess.
_MIN_SCORE, _MIN_PARTIAL_SCORE, _SURE_SCORE = 13 * NAT, 6 * NAT, 20 * NAT
_SURE_FLOWS = 12  # after the start of a sure match, in which a better one is still sought. A guess.
# A comparison ends when it falls this far below its best score: past one wrong flow, or past three once it has half of
# _MIN_SCORE. A guess.
_X_DROP, _LATE_X_DROP = _MAX_FLOW_COST + NAT, 3 * _MAX_FLOW_COST + NAT
_PARTIAL_FLOWS = 20  # an adapter that a read ends within so many flows of counts only as partial. A guess.

_MAX_PREFIX_COST = 13 * NAT  # of a key or a whole prefix: above it, more than two flows are plainly wrong. A guess.
_MAX_BARCODE_COST = 10 * NAT  # A guess.
_BARCODE_MARGIN = 3 * NAT  # by which the best barcode must beat the second: odds of 20 to 1. A guess.
_NO_SCORE = -1_300 * NAT  # lower than any barcode's

_ADAPTER3_BASES = 20  # of its start, that are sought. A guess.
# A substitution or an indel shifts all later flows, and so hides an adapter if it comes early. A 3' adapter is then
# sought by its bases 11 to 23, or by the last 9 of a shorter one. One short read in 5,000 has nine by chance. A guess.
_FALLBACK3_START, _FALLBACK3_END, _MIN_FALLBACK3_BASES = 11, 23, 9
# Likewise a 5' adapter of 8 bases or more is sought by its last 12, within 4 flows for each run of the prefix and 16
# more. A guess.
_MIN_FALLBACK5_BASES, _FALLBACK5_BASES, _MAX_FLOWS_PER_RUN, _SPARE_FLOWS = 8, 12, 4, 16
_KEPT_EMPTY_FLOWS = 4  # after a read's last base, since one of them may hide another: one cycle. A guess.


class _Patterns(NamedTuple):
    """A layout as the kernel takes it. Each sequence is an array of runs."""

    key: IntArray
    barcodes: Ragged  # for each barcode: the key and the barcode
    prefixes: Ragged  # for each barcode, or once if there are none: the key, the barcode and the 5' adapter
    has_barcodes: bool
    adapter5_runs: int
    fallback5: IntArray
    adapter3: IntArray
    fallback3: IntArray
    fallback3_start: int  # bases of the adapter before `fallback3`
    tails: ByteArray  # base codes
    skipped5: int  # bases that are cut by their number, whatever they are
    skipped3: int
    is_pretrimmed: bool  # no adapter or tail marks the insert's end, so the read's own end is taken for it
    uncalled: int  # the flow value that marks an N


class _Edge(NamedTuple):
    """One end of an insert."""

    flow: int
    shared: int  # bases of that flow that lie outside the insert


@inlined
def _total_bases(runs: IntArray) -> int:
    """Not `sum`: a kernel that calls it imports `scipy.linalg` as it loads, which takes a tenth of a second."""
    bases = 0
    for run in range(len(runs)):
        bases += runs[run, 1]
    return bases


@inlined
def _flow_cost(costs: Costs, value: int, base: int, length: int, may_be_longer: bool) -> int:
    """A sequence's first and last run may be longer in the read, where they join the same base beside them."""
    if may_be_longer and costs.likeliest[value, base] >= length:
        return 0
    return min(cost_of(costs, value, base, length), _MAX_FLOW_COST)


@subkernel
def _match_start(
    values: NDArray[np.uint16], order: ByteArray, costs: Costs, runs: IntArray, max_cost: int
) -> tuple[int, int]:
    """The cost of the read beginning with these runs, and their last flow. It gives up past `max_cost`."""
    cost = run = 0
    for flow in range(len(values)):
        is_flowed = order[flow] == runs[run, 0]
        is_last = is_flowed & (run == len(runs) - 1)
        cost += _flow_cost(costs, values[flow], order[flow], runs[run, 1] * is_flowed, is_last)
        if is_last or cost > max_cost:
            return cost, flow
        run += is_flowed
    return cost + _MAX_FLOW_COST * (len(runs) - run), len(values) - 1


@subkernel
def _search(
    values: NDArray[np.uint16], order: ByteArray, costs: Costs, runs: IntArray, first: int, whole: bool
) -> tuple[int, int]:
    """The first and last flow of the best match of these runs from flow `first` on, or (-1, -1).

    Unless the match must be `whole`, it scores as its best prefix does. A sequence too short for _MIN_SCORE needs two
    thirds of its perfect score.
    """
    min_score = min(_MIN_SCORE, _total_bases(runs) * _MATCH_SCORE * 2 // 3)
    best = 0
    best_start = best_end = -1
    for start in range(first, len(values) if len(runs) else 0):
        if order[start] != runs[0, 0]:
            continue
        if best >= _SURE_SCORE and start > best_start + _SURE_FLOWS:
            break
        score = peak = run = 0
        flow = start
        while (
            flow < len(values)
            and run < len(runs)
            and score > peak - (_LATE_X_DROP if peak > _MIN_SCORE // 2 else _X_DROP)
        ):
            is_flowed = order[flow] == runs[run, 0]
            length = runs[run, 1] * is_flowed
            if flow == len(values) - 1 and not whole:  # base calls may end within a run
                length = min(length, max(costs.calls[values[flow]], 1))
            is_outer_run = is_flowed & ((run == 0) | (run == len(runs) - 1))
            score += length * _MATCH_SCORE - _flow_cost(costs, values[flow], order[flow], length, is_outer_run)
            peak = max(peak, score)
            run += is_flowed
            flow += 1
        if whole:
            peak = score if run == len(runs) else 0
        is_partial = flow == len(values) and not whole and score >= _MIN_PARTIAL_SCORE
        if peak > best and (peak >= min_score or is_partial):
            best, best_start, best_end = peak, start, flow - 1
    return best_start, best_end


@subkernel
def _choose_barcode(values: NDArray[np.uint16], order: ByteArray, costs: Costs, barcodes: Ragged) -> int:
    """The index of the barcode that scores best, if it fits and clearly beats the second; else UNASSIGNED."""
    best = runner_up = _NO_SCORE
    chosen = UNASSIGNED
    for index in range(len(barcodes.offsets) - 1):
        runs = barcodes.values[barcodes.offsets[index] : barcodes.offsets[index + 1]]
        cost, _ = _match_start(values, order, costs, runs, _MAX_BARCODE_COST + _BARCODE_MARGIN)
        if cost <= _MAX_BARCODE_COST + _BARCODE_MARGIN:
            score = _total_bases(runs) * _MATCH_SCORE - cost
            runner_up = max(runner_up, min(score, best))
            if score > best:
                best = score
                chosen = index if cost <= _MAX_BARCODE_COST else UNASSIGNED
    return chosen if best - runner_up >= _BARCODE_MARGIN else UNASSIGNED


@subkernel
def _skip_bases(
    values: NDArray[np.uint16], calls: ByteArray, uncalled: int, edge: _Edge, bases: int, last_flow: int
) -> _Edge:
    """Move an edge by so many called bases towards `last_flow`, but not past it."""
    flow, shared = edge
    direction = 1 if last_flow > flow else -1
    uncalled_flows = 0
    while flow != last_flow and bases > calls[values[flow]] - shared:
        uncalled_flows += values[flow] == uncalled
        bases -= max(calls[values[flow]] - shared, 0) + uncalled_flows // FLOWS_PER_N
        uncalled_flows %= FLOWS_PER_N
        flow += direction
        shared = 0
    return _Edge(flow, shared + bases)


@inlined
def _last_useful_flow(values: NDArray[np.uint16], calls: ByteArray, first: int, last: int) -> int:
    """The sequencer goes on flowing after a molecule has ended."""
    last_called = last
    while last_called > first and calls[values[last_called]] == 0:
        last_called -= 1
    return min(last, last_called + _KEPT_EMPTY_FLOWS)


@inlined
def _cut_prefix(values: NDArray[np.uint16], order: ByteArray, costs: Costs, patterns: _Patterns, insert: Any) -> None:
    """Choose the barcode, and move the insert's start past it and the 5' adapter."""
    barcode = 0
    if patterns.has_barcodes:
        insert.barcode = barcode = _choose_barcode(values, order, costs, patterns.barcodes)
    row = max(barcode, 0)
    prefix = patterns.prefixes.values[patterns.prefixes.offsets[row] : patterns.prefixes.offsets[row + 1]]
    if len(prefix):
        cost, end = _match_start(values, order, costs, prefix, _MAX_PREFIX_COST)
        insert.prefix_mismatch = barcode == UNASSIGNED or cost > _MAX_PREFIX_COST
        if insert.prefix_mismatch:
            head = values[: _MAX_FLOWS_PER_RUN * len(prefix) + _SPARE_FLOWS]
            _, end = _search(head, order, costs, patterns.fallback5, insert.first, True)
        insert.has_prefix = end >= 0
        if end >= 0:
            insert.first, insert.shared5 = end, prefix[-1, 1]
            if insert.shared5 >= MIN_TAIL:  # an oligo-dT primer, whose run is cut whole as a tail is
                insert.shared5 = costs.calls[values[end]]
            insert.log_odds += min(patterns.adapter5_runs * _RUN_SCORE, _MIN_SCORE)
        if patterns.has_barcodes and barcode != UNASSIGNED:
            insert.log_odds += _MIN_SCORE if cost < _MAX_FLOW_COST else _MIN_PARTIAL_SCORE


@inlined
def _cut_adapter3(values: NDArray[np.uint16], order: ByteArray, costs: Costs, patterns: _Patterns, insert: Any) -> None:
    first = int64(insert.first)
    start, end = _search(values, order, costs, patterns.adapter3, first, False)
    fallback = -1
    if start < 0:
        fallback, _ = _search(values, order, costs, patterns.fallback3, first, True)
    insert.has_end = start >= 0 or fallback > first
    if start >= 0:
        insert.last, insert.shared3 = start, patterns.adapter3[0, 1]
    elif fallback > first:
        edge = _Edge(fallback, patterns.fallback3[0, 1])
        insert.last, insert.shared3 = _skip_bases(
            values, costs.calls, patterns.uncalled, edge, patterns.fallback3_start, first
        )
    else:
        insert.last = _last_useful_flow(values, costs.calls, first, int64(insert.last))
    if insert.has_end:
        is_partial = end == len(values) - 1 and end - start < _PARTIAL_FLOWS
        insert.log_odds += _MIN_PARTIAL_SCORE if is_partial else _MIN_SCORE


@inlined
def _cut_beside_insert(
    values: NDArray[np.uint16], order: ByteArray, calls: ByteArray, patterns: _Patterns, insert: Any
) -> None:
    """Cut what lies between the adapters and the insert: random bases, an inner barcode, the spacer and tails."""
    if patterns.skipped5 and insert.first < insert.last:
        edge = _Edge(int64(insert.first), int64(insert.shared5))
        insert.first, insert.shared5 = _skip_bases(
            values, calls, patterns.uncalled, edge, patterns.skipped5, int64(insert.last)
        )
    for _ in range(len(patterns.tails)):  # one tail may hide another
        for base in patterns.tails:
            tail = find_tail(values, order, calls, base, insert)
            if tail >= 0:
                insert.last, insert.shared3 = tail - 1, 0
                insert.has_end = True
    if patterns.skipped3 and (insert.has_end or patterns.is_pretrimmed) and insert.first < insert.last:
        edge = _Edge(int64(insert.last), int64(insert.shared3))
        insert.last, insert.shared3 = _skip_bases(
            values, calls, patterns.uncalled, edge, patterns.skipped3, int64(insert.first)
        )


@kernel
def _trim(
    reads: Ragged,
    good_flows: NDArray[np.int32],
    order: ByteArray,
    costs: Costs,
    patterns: _Patterns,
    inserts: NDArray[Any],
) -> None:
    """Fills `inserts`, which start as zeros. They and `good_flows` are by read."""
    for read in range(len(inserts)):
        values = reads.values[reads.offsets[read] : reads.offsets[read + 1]]
        insert = inserts[read]
        if len(patterns.key):
            cost, key_end = _match_start(values, order, costs, patterns.key, _MAX_PREFIX_COST)
            if cost > _MAX_PREFIX_COST:
                insert.last = -1
                insert.log_odds = -_MIN_SCORE
                continue
            insert.first, insert.shared5 = key_end, patterns.key[-1, 1]
        insert.has_key = insert.has_prefix = True
        insert.last = min(good_flows[read], len(values)) - 1
        _cut_prefix(values, order, costs, patterns, insert)
        _cut_adapter3(values, order, costs, patterns, insert)
        _cut_beside_insert(values, order, costs.calls, patterns, insert)
        insert.has_end |= patterns.is_pretrimmed and good_flows[read] >= len(values)


def _runs(sequence: str) -> IntArray:
    return np.array([(base, len(list(run))) for base, run in groupby(encode(sequence))], np.int64).reshape(-1, 2)


def _runs_of_each(sequences: list[str]) -> Ragged:
    rows = [_runs(sequence) for sequence in sequences]
    return Ragged.from_lengths(np.concatenate(rows), np.array([len(row) for row in rows]))


def _patterns(layout: Layout, uncalled: int) -> _Patterns:
    fallback5 = layout.adapter5[-_FALLBACK5_BASES:] if len(layout.adapter5) >= _MIN_FALLBACK5_BASES else ""
    fallback3_start = min(_FALLBACK3_START, len(layout.adapter3) - _MIN_FALLBACK3_BASES)
    fallback3 = layout.adapter3[fallback3_start:_FALLBACK3_END] if fallback3_start >= _MIN_FALLBACK3_BASES else ""
    return _Patterns(
        key=_runs(layout.key[:_KEY_BASES]),
        barcodes=_runs_of_each([prefix.removesuffix(layout.adapter5) for prefix in layout.prefixes]),
        prefixes=_runs_of_each(layout.prefixes),
        has_barcodes=bool(layout.barcodes),
        adapter5_runs=len(_runs(layout.adapter5)),
        fallback5=_runs(fallback5),
        adapter3=_runs(layout.adapter3[:_ADAPTER3_BASES]),
        fallback3=_runs(fallback3),
        fallback3_start=fallback3_start,
        tails=encode(layout.tails),
        skipped5=layout.skipped5,
        skipped3=layout.skipped3,
        is_pretrimmed=not (layout.adapter3 or layout.tails),
        uncalled=uncalled,
    )


def find_inserts(reads: FlowReads, layout: Layout, costs: Costs) -> NDArray[Any]:
    """An INSERT for each read. Without barcodes all have barcode 0; a read without the key has an empty insert."""
    inserts = np.zeros(len(reads), INSERT)
    patterns = _patterns(layout, uncalled_value(reads))
    _trim(reads.values, reads.good_flows, encode(reads.run.order), costs, patterns, inserts)
    unclipped_lasts = inserts["last"].copy()
    keep_within_clips(reads, costs, inserts)
    inserts["has_end"] &= inserts["last"] == unclipped_lasts
    return inserts
