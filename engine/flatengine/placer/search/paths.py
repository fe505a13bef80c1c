"""The tree of paths that extend a seed to one end of its read.

A path always runs rightwards: to the 3' end of the read as sequenced, or to that of its reverse complement. A *block*
is a stretch of a path on one diagonal, so an indel or an intron begins a new one. Costs are in nats.
"""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, subkernel
from flatengine.placer.evidence.records import MATCH_LOG_ODDS, MIN_INTRON, Seed, field
from flatengine.placer.search.seeds import MAX_SEEDS

# Nats; within a locus, a path, alignment or pairing that costs so much more than the best is dropped. A guess: about a
# thousand times less likely.
WITHIN_LOCUS_MARGIN = 7.0
MAX_BLOCKS = 8  # indels and introns on one side of a seed. A guess.
MAX_NODES = 250  # of a tree; a read that fills one is BOUNDED. A guess.
_MAX_ENDS = 12  # finished paths of a tree. A guess.
_MAX_RESCUE_SEEDS = 64  # room for those that mate rescue and overhangs add to a full list
UNREACHED = 1e9  # a cost that no path has

# What is next done with a node.
WALK, BRANCH, DONE = range(3)


class Node:
    """A path from the seed as far as the read's base `reached`. Offsets count in the tree's orientation of the read."""

    diagonal: int = field("i8")  # of its last block
    cost: float = field("f4")
    # How much dearer its junctions may prove, once their usage is estimated without this read.
    leave_one_out: float = field("f4")
    sequence_cost: float = field("f4")  # the part of `cost` that is due to mismatches, indels and a clip
    peak_score: float = field("f4")  # the highest `path_score` on the way
    reached: int = field("i4")
    run_start: int = field("i2")  # where the run of matches before `reached` began
    block_start: int = field("i2")
    # The first bases before which this block may end in an intron, and in an indel. It is empty only between the two.
    first_intron: int = field("i2")
    first_indel: int = field("i2")
    split: int = field("i2")  # where the block before ended: less than `block_start` after an insertion
    parent: int = field("i2")  # a node of the block before, or -1
    intron: int = field("i2")  # the node that took the latest intron, or -1; it identifies the path's set of introns
    edits: int = field("i2")
    blocks: int = field("i1")  # after the seed's
    stage: int = field("i1")
    joined: bool = field("?")  # a good intron has led from its block to a seed


class Tree:
    nodes: list[Node] = field(Node, MAX_NODES + 1)  # and a spare, to which a node that is not kept is written
    ends: list[Node] = field(Node, _MAX_ENDS)  # the cheapest finished path with each set of introns
    node_count: int = field("i8")
    end_count: int = field("i8")
    orientation: int = field("i8")  # of the read
    contig_end: int = field("i8")  # mirrored, if the paths run on the reverse strand
    best_cost: float = field("f8")  # of a finished path, with its `leave_one_out`
    min_cost: float = field("f8")  # without it
    bound: float = field("f8")  # a path that costs more is pruned
    work: int = field("i8")  # spent on the read so far, in units of roughly 10 ns
    work_limit: int = field("i8")  # past it no new intron or indel is sought, and at twice as much the search ends
    probes: bool = field("?")  # whether to look for indels that no seed points to
    scans: bool = field("?")  # and, if it does, for such introns
    bridges: bool = field("?")  # and for two steps to a seed, and for seeds in an overhang


class SeedList:
    items: list[Seed] = field(Seed, MAX_SEEDS + _MAX_RESCUE_SEEDS)
    used: NDArray[np.uint8] = field("u1", MAX_SEEDS + _MAX_RESCUE_SEEDS)  # it was extended, or lies on a best path
    count: int = field("i8")


@subkernel
def add_seed(seeds: SeedList, diagonal: int, middle: int, votes: int) -> None:
    """Unless the list has its diagonal, or is full. A seed without votes is not extended, but only joined."""
    for item in range(seeds.count):
        if seeds.items[item].diagonal == diagonal:
            return
    if seeds.count < len(seeds.used):
        seed = seeds.items[seeds.count]
        seed.diagonal, seed.middle, seed.votes = diagonal, middle, votes
        seeds.used[seeds.count] = not votes
        seeds.count += 1


@inlined
def path_score(node: Node) -> float:
    """The log-odds of a path against random sequence, in nats, as if the read matched up to the seed."""
    return MATCH_LOG_ODDS * node.reached - node.cost


@subkernel
def add_node(tree: Tree, parent: int, cost: float) -> Node:
    """A copy of a node that costs `cost` more. Past the bound, or with no room, the copy is made but not kept."""
    tree.nodes[tree.node_count] = tree.nodes[parent]
    node = tree.nodes[tree.node_count]
    node.cost += cost
    node.stage = WALK
    tree.node_count += node.cost <= tree.bound and tree.node_count < MAX_NODES
    return node


@subkernel
def _add_block(tree: Tree, parent: int, split: int, shift: int, cost: float) -> Node:
    """End a node's block before the read's base `split`, and begin one `shift` diagonals on (back for an insertion)."""
    node = add_node(tree, parent, cost if tree.nodes[parent].blocks < MAX_BLOCKS else UNREACHED)
    node.diagonal += shift
    node.parent = parent
    node.split = split
    node.reached = node.block_start = split + max(-shift, 0)
    may_be_empty = split > tree.nodes[parent].block_start
    node.first_intron = node.block_start + 1 - (may_be_empty and shift < MIN_INTRON)
    node.first_indel = node.block_start + 1 - (may_be_empty and shift >= MIN_INTRON)
    node.blocks += 1
    node.joined = False
    return node


@subkernel
def add_indel(tree: Tree, parent: int, split: int, shift: int, cost: float) -> None:
    node = _add_block(tree, parent, split, shift, cost)
    node.sequence_cost += cost
    node.edits += abs(shift)


@subkernel
def add_intron(tree: Tree, parent: int, split: int, length: int, cost: float, leave_one_out: float) -> None:
    """An intron never costs less than 0 here, since a best-first search needs costs that do not fall."""
    number = tree.node_count
    node = _add_block(tree, parent, split, length, max(cost, 0.0))
    node.intron = number
    node.leave_one_out += leave_one_out


@subkernel
def finish_path(tree: Tree, number: int, clip_cost: float) -> None:
    """Offer a node to `tree.ends`, with the rest of the read clipped, and tighten the bound.

    It competes with the end that has the same introns; if there is none and no room, with the dearest spliced one.
    """
    node = tree.nodes[number]
    cost = node.cost + clip_cost
    slot = 0
    for other in range(tree.end_count):
        if tree.ends[other].intron == node.intron:
            slot = other
            break
        if tree.ends[other].cost > tree.ends[slot].cost or slot == 0:  # the first has no intron, and stays
            slot = other
    else:
        if tree.end_count < _MAX_ENDS:
            slot = tree.end_count
            tree.end_count += 1
            tree.ends[slot].cost = UNREACHED
    if cost < tree.ends[slot].cost:
        tree.ends[slot] = node
        end = tree.ends[slot]
        end.cost = cost
        end.sequence_cost = node.sequence_cost + clip_cost
        tree.best_cost = min(tree.best_cost, cost + node.leave_one_out)
        tree.min_cost = min(tree.min_cost, cost)
        tree.bound = min(tree.bound, tree.best_cost + WITHIN_LOCUS_MARGIN)
