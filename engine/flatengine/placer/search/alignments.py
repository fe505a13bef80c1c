"""The alignments of one mate: each seed is extended to both ends of the read, and the paths are joined."""

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import DELETION, INSERTION, MATCH, SKIP, SOFT_CLIP
from flatengine.core.arrays import IntArray
from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import MATCH_LOG_ODDS, MIN_INTRON, field
from flatengine.placer.search.extension import extend
from flatengine.placer.search.overhangs import seed_overhang
from flatengine.placer.search.packed_reads import PackedRead, Text, count_differences, read_word, text_word
from flatengine.placer.search.paths import MAX_BLOCKS, MAX_NODES, WITHIN_LOCUS_MARGIN, Node, SeedList, Tree
from flatengine.placer.search.splicing import SearchContext

MAX_OPERATIONS = 4 * MAX_BLOCKS + 3  # on each side a gap and a match for each block, and a clip; and the seed's block
# Nats over a mate's best cost within which its other loci are kept. A guess, and wide, because the other mate and the
# priors may yet favour a worse locus.
MATE_MARGIN = 24.0
_MAX_ALIGNMENTS = 700  # of a mate; one with more is BOUNDED. A guess.
_MIN_SCORE = 14.0  # nats of log-odds against random sequence that an alignment needs. A guess: about 10 matches.

_WORK_LIMIT = 50_000  # for one mate, in the units of `Tree.work`. A guess.
# In a tandem repeat every shift fits and every scan succeeds, so searching on gains nothing. A guess.
_TANDEM_WORK_LIMIT = 2_000
# The promising seeds of a mate from which indels are probed, and from which introns are scanned for. A guess.
_PROBED_SEEDS, _SCANNED_SEEDS = 32, 6
_BRIDGED_SEEDS = 12  # a mate with more lies in a repeat, where a looser search would only join the copies. A guess.
# A diagonal lies in another copy of a repeat if so many bases around the seed fit it with so few mismatches. A guess.
_COPY_BASES, _COPY_MISMATCHES = 16, 4


class Alignment:
    start: int = field("i8")  # on the forward strand, without clips
    end: int = field("i8")
    locus_key: int = field("i8")  # the position of the seed from which its locus was first found
    diagonals: NDArray[np.int64] = field("i8", 2)  # of its leftmost block, mirrored, and of its rightmost
    contig: int = field("i8")
    cost: float = field("f4")  # this and the next two are the sums of its two paths'
    leave_one_out: float = field("f4")
    sequence_cost: float = field("f4")
    skipped: int = field("i4")  # the genome's bases from `start` to `end`, less the read's, clipped ones included
    edits: int = field("i2")
    locus: int = field("i2")  # numbered within the mate
    operation_count: int = field("i2")
    reverse: bool = field("?")
    spliced: bool = field("?")
    operations: NDArray[np.uint32] = field("u4", MAX_OPERATIONS)  # the CIGAR, as in BAM


class Mate:
    """One read of a pair, with all that the search has found for it."""

    read: PackedRead = field(PackedRead)
    seeds: SeedList = field(SeedList)
    trees: list[Tree] = field(Tree, 2)  # of the seed in hand, by orientation
    alignments: list[Alignment] = field(Alignment, _MAX_ALIGNMENTS + 1)  # and a spare, in which the next is built
    alignment_count: int = field("i8")
    locus_count: int = field("i8")
    best_cost: float = field("f8")  # of an alignment, with its `leave_one_out`
    tandem: bool = field("?")  # the read is one short repeat from end to end
    bounded: bool = field("?")  # a limit on work or room cut its search short


@inlined
def _contig_of(contig_starts: IntArray, position: int) -> int:
    """-1 before the first contig, and the number of contigs after the last."""
    low, high = -1, len(contig_starts)
    while high - low > 1:
        middle = (low + high) >> 1
        if contig_starts[middle] <= position:
            low = middle
        else:
            high = middle
    return low


@inlined
def _add_operation(alignment: Alignment, length: int, operation: int) -> None:
    alignment.operations[alignment.operation_count] = length << 4 | operation
    alignment.operation_count += 1


@subkernel
def _trace_back(alignment: Alignment, tree: Tree, node: Node, read_length: int) -> int:
    """Add a path's operations from the read's end inwards, up to the seed's block. Returns its bases in that block."""
    end = int64(node.reached)
    if end < read_length:
        _add_operation(alignment, read_length - end, SOFT_CLIP)
    while node.parent >= 0:
        if end > node.block_start:
            _add_operation(alignment, end - node.block_start, MATCH)
        shift = node.diagonal - tree.nodes[node.parent].diagonal
        _add_operation(alignment, abs(shift), INSERTION if shift < 0 else DELETION if shift < MIN_INTRON else SKIP)
        end = int64(node.split)
        node = tree.nodes[node.parent]
    return end - node.block_start


@subkernel
def _add_alignment(mate: Mate, left: Node, right: Node, reverse: bool, seed_position: int, contig: int) -> None:
    """Join the paths that run leftwards and rightwards on the forward strand.

    Alignments whose outer blocks share a diagonal at either end are one locus. Of those that share both and have the
    same introns, only the cheapest is kept.
    """
    new = mate.alignments[mate.alignment_count]
    length = mate.read.length
    new.start, new.end = -(left.diagonal + left.reached), right.diagonal + right.reached
    new.diagonals[0], new.diagonals[1] = left.diagonal, right.diagonal
    new.locus_key = seed_position
    new.contig = contig
    new.reverse = reverse
    new.spliced = max(left.intron, right.intron) >= 0
    new.cost = left.cost + right.cost
    new.leave_one_out = left.leave_one_out + right.leave_one_out
    new.sequence_cost = left.sequence_cost + right.sequence_cost
    new.edits = left.edits + right.edits
    new.skipped = new.end - new.start - length

    new.operation_count = 0
    seed_block = _trace_back(new, mate.trees[1 - reverse], left, length)
    first = new.operation_count
    seed_block += _trace_back(new, mate.trees[int64(reverse)], right, length)
    _add_operation(new, seed_block, MATCH)
    for offset in range((new.operation_count - first) >> 1):  # the right half was traced backwards
        low, high = first + offset, new.operation_count - 1 - offset
        new.operations[low], new.operations[high] = new.operations[high], new.operations[low]

    new.locus = mate.locus_count
    for number in range(mate.alignment_count):
        old = mate.alignments[number]
        same_left, same_right = old.diagonals[0] == left.diagonal, old.diagonals[1] == right.diagonal
        if old.reverse == reverse and (same_left or same_right):
            new.locus, new.locus_key = old.locus, old.locus_key
            if same_left and same_right and _same_introns(old, new):
                if new.cost < old.cost:
                    mate.alignments[number] = new
                return
    mate.locus_count += new.locus == mate.locus_count
    mate.bounded |= mate.alignment_count == _MAX_ALIGNMENTS
    mate.alignment_count += mate.alignment_count < _MAX_ALIGNMENTS


@subkernel
def next_intron(alignment: Alignment, after: int) -> tuple[int, int]:
    """The start and end of the first intron that starts past a position; (0, 0) if none does."""
    position = alignment.start
    for number in range(alignment.operation_count if alignment.spliced else 0):
        length, operation = int64(alignment.operations[number] >> 4), alignment.operations[number] & 15
        if operation == SKIP and position > after:
            return position, position + length
        position += length * (operation != INSERTION and operation != SOFT_CLIP)
    return 0, 0


@inlined
def _same_introns(first: Alignment, second: Alignment) -> bool:
    start = int64(0)
    while True:
        intron = next_intron(first, start)
        if intron != next_intron(second, start):
            return False
        start, _ = intron
        if not start:
            return True


@inlined
def _mark_used_seeds(text: Text, mate: Mate, tree: Tree, seed_offset: int) -> None:
    """Mark the seeds on a tree's cheapest path, since extending them would only give the same alignments again.

    A seed is spared if its diagonal also fits the read around `seed_offset`, where this tree began: it then lies in
    another copy of a repeat, which may hold the whole read.
    """
    offset = max(min(seed_offset - _COPY_BASES // 2, mate.read.length - _COPY_BASES), 0)
    word = read_word(mate.read, 0, offset)
    node = tree.ends[0]
    for number in range(1, tree.end_count):
        if tree.ends[number].cost < node.cost:
            node = tree.ends[number]
    while node.parent >= 0:
        diagonal = -node.diagonal - mate.read.length if tree.orientation else node.diagonal
        if count_differences(word, text_word(text, diagonal + offset), _COPY_BASES) > _COPY_MISMATCHES:
            for item in range(mate.seeds.count):
                mate.seeds.used[item] |= mate.seeds.items[item].diagonal == diagonal
        node = tree.nodes[node.parent]


@subkernel
def align_seeds(context: SearchContext, contig_starts: IntArray, mate: Mate) -> None:
    """Add the alignments through each of the mate's seeds that is not used yet."""
    length = mate.read.length
    seeds = mate.seeds
    work_limit = _TANDEM_WORK_LIMIT if mate.tandem else _WORK_LIMIT
    work = promising_seeds = 0
    for item in range(seeds.count):
        seed = seeds.items[item]
        if seeds.used[item]:
            continue
        if work > 2 * work_limit:
            seeds.count = item  # the rest are forgotten, so that mate rescue can find one of them again
            break
        seeds.used[item] = True
        reverse = seed.diagonal < 0
        seed_position = abs(seed.diagonal + seed.middle)
        contig = _contig_of(contig_starts, seed_position)
        if not 0 <= contig < len(contig_starts) - 1 or seed_position == contig_starts[contig]:
            continue
        max_cost = bound = min(mate.best_cost + MATE_MARGIN, MATCH_LOG_ODDS * length - _MIN_SCORE)
        # Probing and scanning are slow, so they are for seeds with over half of the most votes, or while nothing fits.
        promising = 2 * seed.votes > seeds.items[0].votes or mate.best_cost > MATE_MARGIN
        promising_seeds += promising
        for orientation in range(2):
            tree = mate.trees[orientation]
            tree.orientation = orientation
            tree.contig_end = contig_starts[contig + 1] if orientation == reverse else -contig_starts[contig]
            tree.work, tree.work_limit = work, work_limit
            tree.probes = promising and promising_seeds <= _PROBED_SEEDS
            tree.scans = promising_seeds <= _SCANNED_SEEDS
            tree.bridges = tree.probes and tree.scans and seeds.count <= _BRIDGED_SEEDS
            diagonal = -seed.diagonal - length if orientation else seed.diagonal
            offset = length - seed.middle if orientation else int64(seed.middle)
            for attempt in range(2):
                tree.bound = bound
                extend(context, mate.read, seeds, tree, diagonal, offset)
                may_seek = tree.bridges and tree.min_cost > context.scoring.seeding_cost and 2 * tree.work < work_limit
                if attempt or not (may_seek and seed_overhang(context, mate.read, seeds, tree)):
                    break
            work = tree.work
            mate.bounded |= tree.node_count == MAX_NODES
            bound -= max(tree.min_cost, 0.0)
            if bound < 0:
                break
        if bound < 0:
            continue
        lefts, rights = mate.trees[1 - reverse], mate.trees[int64(reverse)]
        best_cost = lefts.best_cost + rights.best_cost
        mate.best_cost = min(mate.best_cost, best_cost)
        for left in range(lefts.end_count):
            for right in range(rights.end_count):
                if lefts.ends[left].cost + rights.ends[right].cost <= min(best_cost + WITHIN_LOCUS_MARGIN, max_cost):
                    _add_alignment(mate, lefts.ends[left], rights.ends[right], reverse, seed_position, contig)
                    work += 4 + mate.alignment_count // 8
        _mark_used_seeds(context.text, mate, lefts, int64(seed.middle))
        _mark_used_seeds(context.text, mate, rights, int64(seed.middle))
    mate.bounded |= work > work_limit
