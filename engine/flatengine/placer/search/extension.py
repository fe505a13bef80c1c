"""Extending a seed to one end of its read, the cheapest way first."""

import numpy as np

from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import MATCH_LOG_ODDS, Record
from flatengine.placer.search.branches import branch, clip_cost
from flatengine.placer.search.mates import Text, next_mismatch, quality_at
from flatengine.placer.search.paths import BRANCH, DONE, WALK, finish_path, gain, grow, splice
from flatengine.placer.search.splicing import Sites, first_site

_DROP = 32.0  # a path that has lost so much of its gain is given up
_BRANCH_DROP = 12.0
_BRANCH_COST = 2.5  # what a new junction is taken to cost at least, so that a known one can spare the search
_CLEAN_RUN = 12  # a mismatch that so many matches follow is only a mismatch
_SHORTEST_CLIPPED_BLOCK = 8


@inlined
def _walk(text: Text, scoring: Record, sites: Sites, mate: Record, tree: Record, number: int) -> None:
    """Follow a node to its next mismatch."""
    node = tree.nodes[number]
    stop = min(mate.length, tree.limit - node.diagonal)
    if node.at > stop:
        return
    node.run = node.at
    node.at = min(next_mismatch(text, mate, tree.turned, node.diagonal, int64(node.run)), stop)
    node.peak = max(node.peak, gain(node))
    left = mate.length - node.at
    if node.parent < 0 or node.at - node.start >= (_SHORTEST_CLIPPED_BLOCK if left else 1):
        finish_path(tree, number, int64(node.at), clip_cost(scoring, tree.turned, left))
    entry = first_site(sites, node.diagonal + max(node.run, node.start + 1))
    while sites.entries[entry].position <= node.diagonal + min(node.at, mate.length - 1):
        site = sites.entries[entry]
        cost, length = -np.log(np.float64(site.usage)), site.partner - site.position
        splice(tree, number, site.position - node.diagonal, length, cost, np.float64(site.leave_one_out))
        entry += 1
    if node.at == stop:
        return
    if gain(node) >= node.peak - _DROP:
        cost = np.float64(scoring.mismatch[quality_at(mate, tree.turned, node.at)])
        child = grow(tree, number, cost)
        child.at += 1
        child.bases += cost
        child.edits += 1
    if gain(node) >= node.peak - _BRANCH_DROP and (node.at > node.start or node.parent < 0):
        node.stage = BRANCH


@subkernel
def extend(
    text: Text, scoring: Record, sites: Sites, mate: Record, seeds: Record, tree: Record, diagonal: int, anchor: int
) -> None:
    """Fill `tree.ends`. The caller sets the tree's view, limit, bound, work, allowance and flags."""
    root = tree.nodes[0]
    root.diagonal, root.at, root.start, root.peak = diagonal, anchor, anchor, MATCH_LOG_ODDS * anchor
    root.cost = root.leave_one_out = root.bases = 0
    root.edits = root.blocks = 0
    root.parent = root.intron = -1
    root.stage = WALK
    tree.node_count, tree.end_count, tree.best, tree.lowest = 1, 0, 1e9, 1e9
    first = 0
    while True:
        while first < tree.node_count and tree.nodes[first].stage == DONE:
            first += 1
        number, least = -1, np.inf
        for other in range(first, tree.node_count):
            node = tree.nodes[other]
            cost = node.cost + _BRANCH_COST * node.stage
            if node.stage != DONE and node.cost <= tree.bound and cost < least:
                number, least = other, cost
        tree.work += 4 + (tree.node_count - first) // 8
        if number < 0 or (number and tree.work > 2 * tree.allowance):
            return
        node = tree.nodes[number]
        stage, node.stage = node.stage, DONE
        if stage == WALK:
            _walk(text, scoring, sites, mate, tree, number)
        elif (
            least < tree.best - node.leave_one_out
            and tree.work <= tree.allowance
            and next_mismatch(text, mate, tree.turned, node.diagonal, node.at + 1) <= node.at + _CLEAN_RUN
        ):
            branch(text, scoring, sites, mate, seeds, tree, number)
