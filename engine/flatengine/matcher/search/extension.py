"""Extending a seed into an alignment in which substitutions, gaps and loose ends have a price, like miscalled flows.

The called bases are aligned, but losing or gaining one costs what the signal of its flow says.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.genome.lookup import base_at
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES
from flatengine.matcher.search.hits import EXTRA, MISSING, SUBSTITUTED, add_edit
from flatengine.signals.costs import NAT, Costs, cost_of

MAX_ALIGNED = 30_000  # bases; the rest of a longer read is clipped
MAX_TAIL = 10
TAIL = round(3.5 * NAT)  # about one small RNA in thirty has an untemplated base
_TAIL_BASE, _ODD_TAIL_BASE = round(0.7 * NAT), round(2.5 * NAT)  # tails are mostly U or A
_CLIP = round(4.6 * NAT)  # and the log of the read's length, for where it falls
GAP, _GAP_BASE = 9 * NAT, round(1.4 * NAT)
_UNCALLED = 3 * NAT
# A long read that has one substitution is likely to have more, from another strain or a poor stretch.
_SHORT_SUBSTITUTION, _LONG_SUBSTITUTION = 10 * NAT, round(6.7 * NAT)
_SHORT_DROP, _LONG_DROP = 11 * NAT, 30 * NAT  # how far below its best an extension may fall
_BAND = 64
_DEAD = -(1 << 28)
_ALIGNED, _LOST, _LOST_IN_GAP, _GAINED, _GAINED_IN_GAP = range(5)

# `gain` is the base's surprise under the null. `adding` is the cost of each base that could come before it.
_PRICES = np.dtype(
    [("gain", "i4"), ("dropping", "i4"), ("adding", "i4", 4), ("adding_flow", "i2", 4), ("flow", "i2"), ("base", "u1")],
    align=True,
)


class Extension(NamedTuple):
    prices: NDArray[Any]  # for each called base
    target: NDArray[np.uint8]
    scores: NDArray[np.int32]  # two rows
    moves: NDArray[np.uint8]  # [row, column - first column of that row]
    first_columns: NDArray[np.int32]


def extension_space(longest: int) -> Extension:
    rows = min(longest, MAX_ALIGNED) + 1
    columns = 2 * rows + 2 * _BAND
    return Extension(
        np.zeros(rows, _PRICES),
        np.zeros(columns, np.uint8),
        np.zeros((2, columns), np.int32),
        np.empty((rows, _BAND), np.uint8),
        np.zeros(rows, np.int32),
    )


@inlined
def _step_cost(costs: Costs, value: int, base: int, length: int, other: int) -> int:
    return min(max(cost_of(costs, value, base, other) - cost_of(costs, value, base, length), 1), GAP - 1)


@subkernel
def set_prices(
    inserts: Inserts, read: int, size: int, costs: Costs, gains: NDArray[np.int32], prices: NDArray[Any]
) -> None:
    start, values = inserts.called.offsets[read], inserts.reads.values[inserts.reads.offsets[read] :]
    previous_base, previous_flow, in_run = int64(UNKNOWN), inserts.bounds[read].first - 1, 0
    for at in range(size + 1):
        price = prices[at]
        price.adding[:], price.adding_flow[:] = GAP, -1
        if at == size:
            break
        base, flow = inserts.called.values[start + at], inserts.called_flows[start + at]
        price.base, price.flow, price.gain, price.dropping = base, flow, 0, _UNCALLED
        rivals = 0.0
        for between in range(previous_flow + 1, flow + 1):
            value, flowed = values[between], inserts.order[between]
            cost = _step_cost(costs, value, flowed, costs.calls[value], costs.calls[value] + 1)
            if cost < price.adding[flowed]:
                price.adding[flowed], price.adding_flow[flowed] = cost, between
            if cost < 2 * NAT:
                rivals += np.exp(-cost / NAT) / 4
        if base != UNKNOWN:
            in_run = in_run + 1 if flow == previous_flow and base == previous_base else 0
            length = costs.calls[values[flow]] - in_run
            price.gain, price.dropping = (
                gains[previous_base, base],
                _step_cost(costs, values[flow], base, length, length - 1),
            )
            if in_run:  # the alignment may drop any base of a run first, so none may be cheaper than the one before
                price.dropping = max(price.dropping, prices[at - 1].dropping)
            elif price.dropping < 4 * NAT:
                rivals += np.exp((price.gain - price.dropping) / NAT)
        if rivals:  # the null, too, may explain a doubtful flow either way
            price.gain -= int(NAT * np.log1p(rivals))
        previous_base, previous_flow = int64(base), flow


@inlined
def _tail_price(tail: NDArray[Any]) -> int:
    price = TAIL - _TAIL_BASE
    for base in tail:
        price += _TAIL_BASE if base.base == 0 or base.base == 3 else _ODD_TAIL_BASE
    return price


@subkernel
def extend(
    text: NDArray[np.uint64],
    position: int,
    available: int,
    reverse: int,
    anchor: int,
    size: int,
    direction: int,
    space: Extension,
    edits: NDArray[Any],
    edit_count: int,
) -> tuple[int, int, int, int]:
    """Align the read on one side of `anchor`, a boundary between called bases that lies at boundary `position`.

    Returns the score, the read and genome bases used, and the count of edits, which run from the far end inward.
    """
    prices, target, moves = space.prices, space.target, space.moves
    rows, heading = size - anchor if direction > 0 else anchor, -direction if reverse else direction
    available = min(available, len(target) - 2)
    is_short = size <= MAX_SHORT_BASES
    substitution, drop = (_SHORT_SUBSTITUTION, _SHORT_DROP) if is_short else (_LONG_SUBSTITUTION, _LONG_DROP)
    clip = _CLIP + int(NAT * np.log(size))
    peak, best, best_row, best_column = 0, _DEAD, 0, 0
    low = high = fetched = 0  # the live columns of the row above, and the genome bases at hand
    for row in range(rows + 1):
        above, scores = space.scores[(row & 1) ^ 1], space.scores[row & 1]
        boundary = anchor + direction * row
        price, adding = prices[max(boundary - (direction > 0), 0)], prices[boundary].adding
        space.first_columns[row], above_first = low, space.first_columns[max(row - 1, 0)]
        left, left_move, row_best, row_column, new_low, new_high = _DEAD, _ALIGNED, _DEAD, 0, -1, -1
        for column in range(low, min(low + _BAND, available + 1)):
            if column > fetched:
                fetched += 1
                target[fetched] = base_at(text, position + heading * fetched - (heading > 0)) ^ (3 * reverse)
            base = target[np.uint64(column)]
            score, move = 0 if row == 0 and column == 0 else _DEAD, _ALIGNED
            if row and low < column <= high + 1:
                penalty = (
                    min(price.adding[base], _UNCALLED) if price.base == UNKNOWN else substitution * (base != price.base)
                )
                score = above[np.uint64(column - 1)] + price.gain - penalty
            if row and column <= high:
                in_gap = moves[np.uint64(row - 1), np.uint64(column - above_first)] == _LOST_IN_GAP
                lost = above[np.uint64(column)] + max(price.gain - price.dropping, -_GAP_BASE if in_gap else _DEAD)
                if lost > score:
                    score, move = lost, _LOST_IN_GAP if price.dropping >= GAP - 1 else _LOST
            cost = _GAP_BASE if left_move == _GAINED_IN_GAP else GAP if left_move == _GAINED else adding[base]
            if left - cost > score:
                score, move = (
                    left - cost,
                    _GAINED_IN_GAP if left_move == _GAINED_IN_GAP or cost >= GAP - 1 else _GAINED,
                )
            scores[np.uint64(column)], moves[np.uint64(row), np.uint64(column - low)] = score, move
            left, left_move = score, move
            if score >= peak - drop:
                new_low, new_high = column if new_low < 0 else new_low, column
                if score > row_best:
                    row_best, row_column = score, column
            elif column > high:
                break
        if new_low < 0:
            break
        low, high, peak = new_low, new_high, max(peak, row_best)
        ending = row_best - (clip if row < rows else 0)
        if is_short and direction > 0 and 0 < rows - row <= MAX_TAIL:
            ending = max(ending, row_best - _tail_price(prices[boundary:size]))
        if ending >= best:
            best, best_row, best_column = ending, row, row_column

    row, column = best_row, best_column
    while row or column:
        move, boundary = moves[row, column - space.first_columns[row]], anchor + direction * row
        at, base = boundary - (direction > 0), target[column]
        if move >= _GAINED:
            follows_gain = moves[row, column - 1 - space.first_columns[row]] >= _GAINED
            flow = -1 if follows_gain else prices[boundary].adding_flow[base]
            edit_count, column = add_edit(edits, edit_count, MISSING, boundary, base, flow), column - 1
        elif move >= _LOST:
            flow = -1 if prices[at].base == UNKNOWN else prices[at].flow
            edit_count, row = add_edit(edits, edit_count, EXTRA, at, prices[at].base, flow), row - 1
        else:
            if prices[at].base != base:
                flow = prices[at].adding_flow[base] if prices[at].base == UNKNOWN else -1
                edit_count = add_edit(edits, edit_count, SUBSTITUTED, at, base, flow)
            row, column = row - 1, column - 1
    return best, best_row, best_column, edit_count
