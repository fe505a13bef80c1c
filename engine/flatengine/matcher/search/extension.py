"""Extending a seed by banded alignment with an X-drop, as BLAST does. This goes beyond Vacic et al. 2008.

The called bases are aligned, and the score approximates the log-odds of `scoring.profile`, in 1/NAT of a nat. Each base
scores −log P(base | previous base) under the Markov null model. Deleting or inserting one costs what the signal of its
flow says, and substitutions, gaps, tails and soft clips have fixed costs: minus the logs of their prior probabilities.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.core.ragged import Ragged
from flatengine.genome.lookup import base_at
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES
from flatengine.matcher.search.hits import EXTRA, MISSING, SUBSTITUTED, add_edit
from flatengine.signals.costs import NAT, Costs, cost_of

MAX_ALIGNED = 30_000  # bases; the rest of a longer read is clipped. A position in it must fit 15 bits. A guess.
MAX_TAIL = 10  # the most untemplated bases at the 3' end of a short read. A guess.
TAIL_COST = round(3.5 * NAT)  # of a tail of one U or A, as if one small RNA in thirty had it. A guess.
# Of each U or A in a tail, and of each C or G. A guess, set with the sets of docs/benchmarks.md in view.
_TAIL_UA_COST, _TAIL_CG_COST = round(0.7 * NAT), round(2.5 * NAT)
# Of the CCA that ends every mature tRNA, and that few genomes encode. A guess: as if one small RNA in 300 had it, less
# the 4.6 nats that the null model pays for those bases.
_CCA_COST = NAT
CCA = (1, 1, 0)
_CLIP_COST = round(4.6 * NAT)  # of a soft clip, as if 1% of ends had one; log(read length) is added. A guess.
GAP_OPEN_COST, _GAP_EXTEND_COST = 9 * NAT, round(1.4 * NAT)  # of a gap's first base, and of each further one. A guess.
_N_COST = 3 * NAT  # of deleting a called N, and at most of aligning it to a base. A guess.
# Of a substitution in a short read, such that 21 bases cannot afford one in a 30 Mb genome. A guess.
_SHORT_SUBSTITUTION_COST = 10 * NAT
# And in a long read, which if it has one is likely to have more, from another strain or a poor stretch. A guess.
_LONG_SUBSTITUTION_COST = round(6.7 * NAT)
_SHORT_X_DROP, _LONG_X_DROP = 11 * NAT, 30 * NAT  # how far below its best score an extension may fall. A guess.
# An insertion or deletion that costs less is counted in the null likelihood too. A guess.
_CHEAP_INSERTION, _CHEAP_DELETION = 2 * NAT, 4 * NAT
# An extension that ends at an indel of 6 to MAX_GAP bases, beyond which 12 bases match, is made again with an X-drop
# that can cross it. A guess.
_MIN_LONG_GAP, MAX_GAP, _PROBE_BASES = 6, 31, 12
_GAP_X_DROP = GAP_OPEN_COST + MAX_GAP * _GAP_EXTEND_COST + 12 * NAT
_BAND = 96  # the most columns in a row of the matrix. A guess.
_UNREACHABLE = -(1 << 28)
# The moves of the matrix. A called base is deleted or a genome base inserted, as a miscall or in a gap.
_ALIGNED, _DELETED, _DELETED_IN_GAP, _INSERTED, _INSERTED_IN_GAP = range(5)

_CALLED_BASE = np.dtype(
    [
        ("score", "i4"),
        ("deletion_cost", "i4"),
        ("insertion_costs", "i4", 4),  # of each base that the genome might have before this one
        ("insertion_flows", "i2", 4),  # the flow that would then have been undercalled, or -1
        ("flow", "i2"),
        ("base", "u1"),
    ],
    align=True,
)


class ShortReadRules(NamedTuple):
    x_drop: int = _SHORT_X_DROP
    run_extend_cost: int = _GAP_EXTEND_COST  # of a gap's further base, where it was called in the same flow
    may_clip: bool = True  # or it is aligned from end to end, without a tail


class ExtensionScratch(NamedTuple):
    rules: ShortReadRules
    called: NDArray[Any]  # of _CALLED_BASE, with one more for the read's end
    target: NDArray[np.uint8]  # [column]: the genome's bases in the order of the extension, from column 1 on
    scores: NDArray[np.int32]  # [row % 2, column]
    moves: NDArray[np.uint8]  # [row, column - first column of that row]
    first_columns: NDArray[np.int32]  # [row]


class Origin(NamedTuple):
    """The point between two bases from which a seed is extended both ways."""

    read_position: int  # the called bases before it
    read_length: int
    position: int  # of the base to its right on the genome's forward strand
    reverse: int
    stretch_start: int  # the half-open stretch of the genome, free of N, that the alignment must stay in
    stretch_end: int


class Extension(NamedTuple):
    """The best alignment on one side of the origin."""

    score: int
    read_bases: int
    genome_bases: int


def tail_lengths(hits: NDArray[Any], called_lengths: NDArray[np.int64]) -> NDArray[np.int32]:
    """The untemplated bases of each hit: its 3' clip, if that and the read are short."""
    return hits["clip3"] * ((hits["clip3"] <= MAX_TAIL) & (called_lengths[hits["read"]] <= MAX_SHORT_BASES))


def rna_lengths(hits: NDArray[Any], called: Ragged) -> NDArray[np.int32]:
    """Each hit's bases, with a tail of CCA, which is a part of the mature RNA."""
    lengths = hits["length"].copy()
    tailed = np.flatnonzero(tail_lengths(hits, called.lengths) == len(CCA))
    tails = called.values[called.offsets[hits["read"][tailed] + 1, None] + np.arange(-len(CCA), 0)]
    lengths[tailed[(tails == CCA).all(1)]] += len(CCA)
    return lengths


def extension_scratch(longest_read: int, rules: ShortReadRules) -> ExtensionScratch:
    rows = min(longest_read, MAX_ALIGNED) + 1
    columns = 2 * rows + 2 * _BAND
    return ExtensionScratch(
        rules=rules,
        called=np.zeros(rows, _CALLED_BASE),
        target=np.zeros(columns, np.uint8),
        scores=np.zeros((2, columns), np.int32),
        moves=np.empty((rows, _BAND), np.uint8),
        first_columns=np.zeros(rows, np.int32),
    )


@inlined
def _miscall_cost(costs: Costs, value: int, base: int, length: int, other: int) -> int:
    """Of giving a flow the `other` length: never nothing, and always less than a gap."""
    return min(max(cost_of(costs, value, base, other) - cost_of(costs, value, base, length), 1), GAP_OPEN_COST - 1)


@subkernel
def score_called_bases(
    inserts: Inserts, read: int, size: int, costs: Costs, base_scores: NDArray[np.int32], called: NDArray[Any]
) -> None:
    """Fill in `called` for the read's first `size` bases. `base_scores` is [previous base, base]."""
    start = inserts.called.offsets[read]
    values = inserts.reads.values[inserts.reads.offsets[read] :]
    previous_base, previous_flow = int64(UNKNOWN), inserts.bounds[read].first - 1
    in_run = 0  # the bases of the same flow before this one
    for at in range(size + 1):
        own = called[at]
        own.insertion_costs[:] = GAP_OPEN_COST
        own.insertion_flows[:] = -1
        if at == size:
            break
        base, flow = inserts.called.values[start + at], inserts.called_flows[start + at]
        own.base, own.flow = base, flow
        own.score = 0
        own.deletion_cost = _N_COST
        # The null model, too, can explain an uncertain flow in other ways. This is their likelihood over the call's.
        other_calls = 0.0
        for between in range(previous_flow + 1, flow + 1):
            value, flowed = values[between], inserts.order[between]
            cost = _miscall_cost(costs, value, flowed, costs.calls[value], costs.calls[value] + 1)
            if cost < own.insertion_costs[flowed]:
                own.insertion_costs[flowed], own.insertion_flows[flowed] = cost, between
            if cost < _CHEAP_INSERTION:
                other_calls += np.exp(-cost / NAT) / 4  # one base more, of four
        if base != UNKNOWN:
            in_run = in_run + 1 if flow == previous_flow and base == previous_base else 0
            length = costs.calls[values[flow]] - in_run
            own.score = base_scores[previous_base, base]
            own.deletion_cost = _miscall_cost(costs, values[flow], base, length, length - 1)
            if in_run:  # the alignment may delete any base of a run first, so none may be cheaper than the one before
                own.deletion_cost = max(own.deletion_cost, called[at - 1].deletion_cost)
            elif own.deletion_cost < _CHEAP_DELETION:
                other_calls += np.exp((own.score - own.deletion_cost) / NAT)
        if other_calls:
            own.score -= int(NAT * np.log1p(other_calls))
        previous_base, previous_flow = int64(base), flow


@inlined
def _tail_cost(tail: NDArray[Any]) -> int:
    if len(tail) == len(CCA) and (int64(tail[0].base), int64(tail[1].base), int64(tail[2].base)) == CCA:
        return _CCA_COST
    cost = TAIL_COST - _TAIL_UA_COST
    for called in tail:
        cost += _TAIL_UA_COST if called.base == 0 or called.base == 3 else _TAIL_CG_COST
    return cost


@inlined
def _fill(
    text: NDArray[np.uint64], origin: Origin, direction: int, x_drop: int, scratch: ExtensionScratch
) -> Extension:
    """Fill the matrix, whose rows count called bases from the origin and whose columns count the genome's.

    Gaps are affine, but a cell keeps only its best move and not Gotoh's three scores.
    """
    called, target, moves = scratch.called, scratch.target, scratch.moves
    size = origin.read_length
    rows = size - origin.read_position if direction > 0 else origin.read_position
    heading = -direction if origin.reverse else direction  # along the forward strand
    columns = origin.stretch_end - origin.position if heading > 0 else origin.position - origin.stretch_start
    columns = min(columns, len(target) - 2)
    is_short = size <= MAX_SHORT_BASES
    substitution_cost = _SHORT_SUBSTITUTION_COST if is_short else _LONG_SUBSTITUTION_COST
    clip_cost = _CLIP_COST + int(NAT * np.log(size))
    peak = 0  # the best score of any cell
    best = Extension(_UNREACHABLE, 0, 0)  # with the cost of ending there
    low = high = 0  # the first and last column of the row above that are within the X-drop
    fetched = 0  # the last column whose base is in `target`
    for row in range(rows + 1):
        above, scores = scratch.scores[(row & 1) ^ 1], scratch.scores[row & 1]
        boundary = origin.read_position + direction * row
        own = called[max(boundary - (direction > 0), 0)]
        # These are read once for the row, since the compiler cannot see that they stay.
        own_base, own_score = int64(own.base), int64(own.score)
        deletion_score = own_score - own.deletion_cost
        deletion = _DELETED_IN_GAP if own.deletion_cost >= GAP_OPEN_COST - 1 else _DELETED
        continues_run = row > 1 and own.flow == called[boundary - (direction > 0) - direction].flow
        extend_cost = scratch.rules.run_extend_cost if continues_run else _GAP_EXTEND_COST
        insertion_costs = called[boundary].insertion_costs
        above_first = scratch.first_columns[max(row - 1, 0)]
        scratch.first_columns[row] = low
        left, left_move = _UNREACHABLE, _ALIGNED
        row_best, row_column = _UNREACHABLE, 0
        new_low = new_high = -1
        for column in range(low, min(low + _BAND, columns + 1)):
            if column > fetched:
                fetched += 1
                position = origin.position + heading * fetched - (heading > 0)
                target[fetched] = base_at(text, position) ^ (3 * origin.reverse)
            base = target[np.uint64(column)]
            score, move = 0 if row == 0 and column == 0 else _UNREACHABLE, _ALIGNED
            if row and low < column <= high + 1:
                if own_base == UNKNOWN:
                    mismatch_cost = min(own.insertion_costs[base], _N_COST)
                else:
                    mismatch_cost = substitution_cost * (base != own_base)
                score = above[np.uint64(column - 1)] + own_score - mismatch_cost
            if row and column <= high:
                in_gap = moves[np.uint64(row - 1), np.uint64(column - above_first)] == _DELETED_IN_GAP
                deleted = above[np.uint64(column)] + max(deletion_score, -extend_cost if in_gap else _UNREACHABLE)
                if deleted > score:
                    score, move = deleted, deletion
            if left_move == _INSERTED_IN_GAP:
                cost = _GAP_EXTEND_COST
            else:
                cost = GAP_OPEN_COST if left_move == _INSERTED else insertion_costs[base]
            if left - cost > score:
                score = left - cost
                move = _INSERTED_IN_GAP if left_move == _INSERTED_IN_GAP or cost >= GAP_OPEN_COST - 1 else _INSERTED
            scores[np.uint64(column)] = score
            moves[np.uint64(row), np.uint64(column - low)] = move
            left, left_move = score, move
            if score >= peak - x_drop:
                new_low, new_high = column if new_low < 0 else new_low, column
                if score > row_best:
                    row_best, row_column = score, column
            elif column > high:
                break
        if new_low < 0:
            break
        low, high = new_low, new_high
        peak = max(peak, row_best)
        ending = row_best - (clip_cost if row < rows else 0)
        if is_short and direction > 0 and 0 < rows - row <= MAX_TAIL:
            ending = max(ending, row_best - _tail_cost(called[boundary:size]))
        if ending >= best.score and (row == rows or scratch.rules.may_clip):
            best = Extension(ending, row, row_column)
    return best


@subkernel
def _resumes(text: NDArray[np.uint64], origin: Origin, direction: int, best: Extension, called: NDArray[Any]) -> bool:
    """Whether the part that would be clipped matches again on a diagonal nearby, as it does beyond a long indel."""
    rows = origin.read_length - origin.read_position if direction > 0 else origin.read_position
    heading, left = -direction if origin.reverse else direction, rows - best.read_bases - _PROBE_BASES
    for skipped in min(left, _PROBE_BASES // 2), min(left, MAX_GAP + _PROBE_BASES // 2):
        at = origin.read_position + direction * (best.read_bases + skipped) - (direction < 0)
        for column in range(max(skipped - MAX_GAP, -_PROBE_BASES), skipped + MAX_GAP + 1 if skipped >= 0 else -MAX_GAP):
            position = origin.position + heading * (best.genome_bases + column) - (heading < 0)
            same = 0
            while same < _PROBE_BASES:
                if (
                    base_at(text, position + heading * same) ^ (3 * origin.reverse)
                    != called[at + direction * same].base
                ):
                    break
                same += 1
            if same == _PROBE_BASES and abs(column - skipped) >= _MIN_LONG_GAP:
                return True
    return False


@inlined
def _lengthens_one_run(scratch: ExtensionScratch, row: int, column: int) -> bool:
    """Whether the base inserted at this cell, and those inserted just before it, are all one base."""
    before = column - 1
    while scratch.moves[row, before - scratch.first_columns[row]] >= _INSERTED:
        if scratch.target[before] != scratch.target[column]:
            return False
        before -= 1
    return True


@subkernel
def extend(
    text: NDArray[np.uint64],
    origin: Origin,
    direction: int,
    scratch: ExtensionScratch,
    edits: NDArray[Any],
    edit_count: int,
) -> tuple[Extension, int]:
    """Align the read towards its 5' end (`direction` -1) or its 3' end (1).

    Its edits are appended from the far end inward, and their new count is returned too.
    """
    is_short = origin.read_length <= MAX_SHORT_BASES
    x_drop = scratch.rules.x_drop if is_short else _LONG_X_DROP
    while True:
        best = _fill(text, origin, direction, x_drop, scratch)
        if is_short or x_drop == _GAP_X_DROP or not _resumes(text, origin, direction, best, scratch.called):
            break
        x_drop = _GAP_X_DROP
    called, moves = scratch.called, scratch.moves
    row, column = best.read_bases, best.genome_bases
    while row or column:
        move = moves[row, column - scratch.first_columns[row]]
        boundary = origin.read_position + direction * row
        at = boundary - (direction > 0)
        base = scratch.target[column]
        if move >= _INSERTED:
            flow = called[boundary].insertion_flows[base] if _lengthens_one_run(scratch, row, column) else -1
            edit_count = add_edit(edits, edit_count, MISSING, boundary, base, flow)
            column -= 1
        elif move >= _DELETED:
            flow = -1 if called[at].base == UNKNOWN else called[at].flow
            edit_count = add_edit(edits, edit_count, EXTRA, at, called[at].base, flow)
            row -= 1
        else:
            if called[at].base != base:
                flow = called[at].insertion_flows[base] if called[at].base == UNKNOWN else -1
                edit_count = add_edit(edits, edit_count, SUBSTITUTED, at, base, flow)
            row, column = row - 1, column - 1
    return best, edit_count
