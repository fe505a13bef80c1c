"""The tree of ways to extend a seed to one end of its read."""

from flatengine.core.kernels import inlined, subkernel
from flatengine.placer.evidence.records import MATCH_LOG_ODDS, SEED, Record, record
from flatengine.placer.search.seeds import MAX_SEEDS

MARGIN = 7.0  # ways that cost so much more than the best are dropped
MAX_BLOCKS = 8  # on one side of a seed
MAX_NODES = 250
MAX_ENDS = 12
NEW_JUNCTION_DOUBT = 5.0

WALK, BRANCH, DONE = range(3)

# A block of the read on one diagonal, followed as far as `at`.
NODE = record(
    diagonal="i8",
    cost="f4",  # so far, at best
    leave_one_out="f4",  # what other reads may yet add to the cost of its junctions
    bases="f4",  # the part of the cost that is not due to introns
    peak="f4",  # the most that the path has gained over chance
    at="i4",
    run="i4",  # where the matches before `at` began
    start="i4",
    split="i4",  # where the block before ended: less than `start` after an insertion
    parent="i2",  # a node of that block
    intron="i2",  # the node that began with the latest intron, which names the path's set of introns
    edits="i2",
    blocks="i1",
    stage="i1",
)

TREE = record(
    nodes=(NODE, MAX_NODES + 1),
    ends=(NODE, MAX_ENDS),  # the best way to finish with each set of introns
    node_count="i8",
    end_count="i8",
    turned="i8",  # the view of the read; numba keeps the name `view` for itself
    limit="i8",  # the end of the contig
    best="f8",  # the least cost with leave_one_out of any end
    lowest="f8",  # the least without
    bound="f8",
    work="i8",  # spent on the mate so far, in steps of about 10 ns
    allowance="i8",  # past so much work no new intron or indel is sought, and at twice as much the search ends
    probes="?",  # whether to look for indels that no seed points to
    scans="?",  # and for such junctions
)

# A read's seeds, and whether an alignment already runs through each.
SEED_LIST = record(items=(SEED, MAX_SEEDS + 64), used=("u1", MAX_SEEDS + 64), count="i8")


@inlined
def gain(node: Record) -> float:
    return MATCH_LOG_ODDS * node.at - node.cost


@subkernel
def grow(tree: Record, parent: int, cost: float) -> Record:
    """A copy of a node that costs more. If it is hopeless or there is no room, the copy is made but not kept."""
    tree.nodes[tree.node_count] = tree.nodes[parent]
    node = tree.nodes[tree.node_count]
    node.cost += cost
    node.stage = WALK
    tree.node_count += node.cost <= tree.bound and tree.node_count < MAX_NODES
    return node


@subkernel
def jump(tree: Record, parent: int, split: int, shift: int, cost: float) -> Record:
    """Begin a block `shift` diagonals on."""
    node = grow(tree, parent, cost if tree.nodes[parent].blocks < MAX_BLOCKS else 1e9)
    node.diagonal += shift
    node.parent, node.split = parent, split
    node.at = node.start = split + max(-shift, 0)
    node.blocks += 1
    return node


@subkernel
def splice(tree: Record, parent: int, split: int, length: int, cost: float, leave_one_out: float) -> None:
    number = tree.node_count
    node = jump(tree, parent, split, length, max(cost, 0.0))
    node.intron = number
    node.leave_one_out += leave_one_out


@subkernel
def finish_path(tree: Record, number: int, at: int, clip: float) -> None:
    node = tree.nodes[number]
    cost, slot = node.cost + clip, 0
    for other in range(tree.end_count):
        if tree.ends[other].intron == node.intron:
            slot = other
            break
        if tree.ends[other].cost > tree.ends[slot].cost or slot == 0:  # the first has no intron, and stays
            slot = other
    else:
        if tree.end_count < MAX_ENDS:
            slot = tree.end_count
            tree.end_count += 1
            tree.ends[slot].cost = 1e9
    if cost < tree.ends[slot].cost:
        tree.ends[slot] = node
        end = tree.ends[slot]
        end.at, end.cost, end.bases = at, cost, node.bases + clip
        tree.best, tree.lowest = min(tree.best, cost + node.leave_one_out), min(tree.lowest, cost)
        tree.bound = min(tree.bound, tree.best + MARGIN)
