"""The alignments of one mate: each seed's ways to the two ends, combined."""

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import DELETION, INSERTION, MATCH, SKIP, SOFT_CLIP
from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import MATCH_LOG_ODDS, MIN_INTRON, Record, record
from flatengine.placer.search.extension import extend
from flatengine.placer.search.mates import MATE, Text, count_differences, mate_word, text_word
from flatengine.placer.search.paths import MARGIN, MAX_BLOCKS, MAX_NODES, SEED_LIST, TREE
from flatengine.placer.search.splicing import Sites

MAX_OPERATIONS = 4 * MAX_BLOCKS + 3
MAX_ALIGNMENTS = 700
MATE_MARGIN = 24.0  # wide, because the other mate and the priors may yet favour a worse locus
# Of work on one mate. In a tandem repeat every shift fits and every scan succeeds, so searching on gains nothing.
_ALLOWANCE, _TANDEM_ALLOWANCE = 50_000, 2_000
_PROBED_SEEDS, _SCANNED_SEEDS = 32, 6
_LEAST_GAIN = 14.0
_COPY_BASES = 16

ALIGNMENT = record(
    start="i8",
    end="i8",
    locus_key="i8",
    diagonals=("i8", 2),  # of its first and last block
    contig="i8",
    cost="f4",
    leave_one_out="f4",
    bases="f4",
    skipped="i4",  # the genome's bases from `start` to `end`, less the read's, clipped ones included
    edits="i2",
    locus="i2",
    count="i2",
    reverse="?",
    spliced="?",
    operations=("u4", MAX_OPERATIONS),
)

# A mate with all that is found for it.
SIDE = record(
    mate=MATE,
    seeds=SEED_LIST,
    trees=(TREE, 2),
    alignments=(ALIGNMENT, MAX_ALIGNMENTS + 1),
    count="i8",
    loci="i8",
    best="f8",
    tandem="?",  # the read is one short repeat from end to end
    bounded="?",
)


@inlined
def _contig_of(contig_starts: NDArray[np.int64], position: int) -> int:
    low, high = -1, len(contig_starts)
    while high - low > 1:
        middle = (low + high) >> 1
        if contig_starts[middle] <= position:
            low = middle
        else:
            high = middle
    return low


@inlined
def _add_operation(alignment: Record, length: int, operation: int) -> None:
    alignment.operations[alignment.count] = length << 4 | operation
    alignment.count += 1


@subkernel
def _trace(alignment: Record, tree: Record, node: Record, length: int) -> int:
    """Add a path's operations from the read's end inwards. Returns what is left: its part of the seed's block."""
    end = int64(node.at)
    if end < length:
        _add_operation(alignment, length - end, SOFT_CLIP)
    while node.parent >= 0:
        _add_operation(alignment, end - node.start, MATCH)
        end, shift = int64(node.split), node.diagonal - tree.nodes[node.parent].diagonal
        _add_operation(alignment, abs(shift), INSERTION if shift < 0 else DELETION if shift < MIN_INTRON else SKIP)
        node = tree.nodes[node.parent]
    return end - node.start


@subkernel
def _add_alignment(side: Record, left: Record, right: Record, reverse: bool, anchor: int, contig: int) -> None:
    """Join two ends, named by their side on the forward strand."""
    new, length = side.alignments[side.count], side.mate.length
    new.start, new.end = -(left.diagonal + left.at), right.diagonal + right.at
    new.diagonals[0], new.diagonals[1] = left.diagonal, right.diagonal
    new.locus_key, new.contig, new.reverse, new.spliced = anchor, contig, reverse, max(left.intron, right.intron) >= 0
    new.cost, new.leave_one_out, new.bases = (
        left.cost + right.cost,
        left.leave_one_out + right.leave_one_out,
        left.bases + right.bases,
    )
    new.skipped, new.edits, new.count = new.end - new.start - length, left.edits + right.edits, 0
    middle = _trace(new, side.trees[1 - reverse], left, length)
    first = new.count
    middle += _trace(new, side.trees[int64(reverse)], right, length)
    _add_operation(new, middle, MATCH)
    for offset in range((new.count - first) >> 1):
        low, high = first + offset, new.count - 1 - offset
        new.operations[low], new.operations[high] = new.operations[high], new.operations[low]

    new.locus = side.loci
    for number in range(side.count):
        old = side.alignments[number]
        same_left, same_right = old.diagonals[0] == left.diagonal, old.diagonals[1] == right.diagonal
        if old.reverse == reverse and (same_left or same_right):
            new.locus, new.locus_key = old.locus, old.locus_key
            if same_left and same_right and _same_introns(old, new):
                if new.cost < old.cost:
                    side.alignments[number] = new
                return
    side.loci += new.locus == side.loci
    side.bounded |= side.count == MAX_ALIGNMENTS
    side.count += side.count < MAX_ALIGNMENTS


@subkernel
def next_intron(alignment: Record, after: int) -> tuple[int, int]:
    """The first intron that starts past a position; (0, 0) if none does."""
    position = alignment.start
    for number in range(alignment.count if alignment.spliced else 0):
        length, operation = int64(alignment.operations[number] >> 4), alignment.operations[number] & 15
        if operation == SKIP and position > after:
            return position, position + length
        position += length * (operation != INSERTION and operation != SOFT_CLIP)
    return 0, 0


@inlined
def _same_introns(first: Record, second: Record) -> bool:
    start = int64(0)
    while True:
        intron = next_intron(first, start)
        if intron != next_intron(second, start):
            return False
        start = intron[0]
        if not start:
            return True


@inlined
def _mark_used(text: Text, side: Record, tree: Record, anchor: int) -> None:
    """Seeds on the best path would only lead to the same alignments, unless they also fit the read at `anchor`: then
    they lie in another copy of a repeat, which may hold the whole read."""
    offset = max(min(anchor - _COPY_BASES // 2, side.mate.length - _COPY_BASES), 0)
    word = mate_word(side.mate, 0, offset)
    node = tree.ends[0]
    for number in range(1, tree.end_count):
        if tree.ends[number].cost < node.cost:
            node = tree.ends[number]
    while node.parent >= 0:
        diagonal = -node.diagonal - side.mate.length if tree.turned else node.diagonal
        is_copy = count_differences(word, text_word(text, diagonal + offset), _COPY_BASES) <= _COPY_BASES // 4
        for item in range(0 if is_copy else side.seeds.count):
            side.seeds.used[item] |= side.seeds.items[item].diagonal == diagonal
        node = tree.nodes[node.parent]


@subkernel
def align_seeds(text: Text, contig_starts: NDArray[np.int64], scoring: Record, sites: Sites, side: Record) -> None:
    """Add the alignments of the seeds that are not used yet."""
    length, seeds, tried = side.mate.length, side.seeds, 0
    work, allowance = 0, _TANDEM_ALLOWANCE if side.tandem else _ALLOWANCE
    for item in range(seeds.count):
        seed = seeds.items[item]
        if seeds.used[item]:
            continue
        if work > 2 * allowance:
            seeds.count = item  # so that the other mate can point to one of the rest again
            break
        seeds.used[item] = True
        reverse, anchor = seed.diagonal < 0, abs(seed.diagonal + seed.middle)
        contig = _contig_of(contig_starts, anchor)
        if not 0 <= contig < len(contig_starts) - 1 or anchor == contig_starts[contig]:
            continue
        allowed = bound = min(side.best + MATE_MARGIN, MATCH_LOG_ODDS * length - _LEAST_GAIN)
        promising = 2 * seed.votes > seeds.items[0].votes or side.best > MATE_MARGIN
        tried += promising
        for view in range(2):
            tree = side.trees[view]
            tree.turned, tree.bound, tree.work, tree.allowance = view, bound, work, allowance
            tree.limit = contig_starts[contig + 1] if view == reverse else -contig_starts[contig]
            tree.probes, tree.scans = promising and tried <= _PROBED_SEEDS, tried <= _SCANNED_SEEDS
            diagonal, offset = (
                (-seed.diagonal - length, length - seed.middle) if view else (seed.diagonal, seed.middle + 0)
            )
            extend(text, scoring, sites, side.mate, seeds, tree, diagonal, offset)
            work = tree.work
            side.bounded |= tree.node_count == MAX_NODES
            bound -= max(tree.lowest, 0.0)
            if bound < 0:
                break
        if bound < 0:
            continue
        lefts, rights = side.trees[1 - reverse], side.trees[int64(reverse)]
        best = lefts.best + rights.best
        side.best = min(side.best, best)
        for left in range(lefts.end_count):
            for right in range(rights.end_count):
                if lefts.ends[left].cost + rights.ends[right].cost <= min(best + MARGIN, allowed):
                    _add_alignment(side, lefts.ends[left], rights.ends[right], reverse, anchor, contig)
                    work += 4 + side.count // 8
        _mark_used(text, side, lefts, int64(seed.middle))
        _mark_used(text, side, rights, int64(seed.middle))
    side.bounded |= work > allowance
