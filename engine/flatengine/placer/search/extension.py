"""Extending a seed to one end of its read: a best-first search with branch and bound, and an X-drop rule."""

import numpy as np

from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import MATCH_LOG_ODDS, Site
from flatengine.placer.search.alleles import take_variants
from flatengine.placer.search.branches import branch
from flatengine.placer.search.packed_reads import PackedRead, next_mismatch, quality_at
from flatengine.placer.search.paths import (
    BRANCH,
    DONE,
    UNREACHED,
    WALK,
    SeedList,
    Tree,
    add_intron,
    add_node,
    finish_path,
    path_score,
)
from flatengine.placer.search.splicing import SearchContext, first_site
from flatengine.placer.search.steps import clip_cost

_X_DROP = 32.0  # nats under its peak score at which a path is given up. A guess.
_BRANCH_X_DROP = 12.0  # and at which no new indel or intron is sought from it. A guess.
# Nats that a new indel or intron is taken to cost at least, so that a known junction can spare the search. A guess.
_MIN_BRANCH_COST = 2.5
_CLEAN_RUN = 12  # a mismatch that so many matches follow is only a mismatch. A guess.
_MIN_CLIPPED_BLOCK = 8  # bases between an indel or intron and a soft clip. A guess.


@inlined
def _walk(context: SearchContext, read: PackedRead, tree: Tree, number: int) -> None:
    """Follow a node to its next mismatch. Its path may end there in a clip, leave by a known junction or indel on the
    way, or go on through the mismatch, whose cost, by base quality or as a known SNP, is part of the sequence term of
    `placer.evidence.likelihood`.
    """
    scoring, sites = context.scoring, context.sites
    node = tree.nodes[number]
    stop = min(read.length, tree.contig_end - node.diagonal)
    if node.reached > stop:
        return
    node.run_start = node.reached
    node.reached = min(next_mismatch(context.text, read, tree.orientation, node.diagonal, int64(node.run_start)), stop)
    node.peak_score = max(node.peak_score, path_score(node))
    unmatched = read.length - node.reached
    if node.parent < 0 or node.reached - node.block_start >= (_MIN_CLIPPED_BLOCK if unmatched else 1):
        finish_path(tree, number, clip_cost(scoring, tree.orientation, unmatched))
    entry = first_site(sites, node.diagonal + max(node.run_start, node.first_intron))
    while sites.entries[entry].position <= node.diagonal + min(node.reached, read.length - 1):
        site: Site = sites.entries[entry]
        split, length = site.position - node.diagonal, site.partner - site.position
        add_intron(tree, number, split, length, -np.log(np.float64(site.usage)), np.float64(site.leave_one_out))
        entry += 1
    if node.reached == stop:
        return
    if path_score(node) >= node.peak_score - _X_DROP:
        cost: float = np.float64(scoring.mismatch[quality_at(read, tree.orientation, node.reached)])
        if len(context.variants.entries) > 1:
            cost = min(cost, take_variants(context.variants, read, tree, number))
        child = add_node(tree, number, cost)
        child.reached += 1
        child.sequence_cost += cost
        child.edits += 1
    if path_score(node) >= node.peak_score - _BRANCH_X_DROP and node.reached >= min(
        node.first_intron, node.first_indel
    ):
        node.stage = BRANCH


@subkernel
def extend(context: SearchContext, read: PackedRead, seeds: SeedList, tree: Tree, diagonal: int, offset: int) -> None:
    """Fill `tree.ends` with the paths that begin at the read's base `offset` on a diagonal.

    The caller sets the tree's `orientation`, `contig_end`, `bound`, `work`, `work_limit`, `probes` and `scans`.
    """
    root = tree.nodes[0]
    root.diagonal = diagonal
    root.reached = root.block_start = root.first_indel = offset
    root.first_intron = offset + 1
    root.peak_score = MATCH_LOG_ODDS * offset
    root.cost = root.leave_one_out = root.sequence_cost = 0
    root.edits = root.blocks = 0
    root.parent = root.intron = -1
    root.stage = WALK
    root.joined = False
    tree.node_count, tree.end_count = 1, 0
    tree.best_cost = tree.min_cost = UNREACHED
    first_open = 0
    while True:
        while first_open < tree.node_count and tree.nodes[first_open].stage == DONE:
            first_open += 1
        number, min_cost = -1, np.inf
        for other in range(first_open, tree.node_count):
            node = tree.nodes[other]
            cost = node.cost + _MIN_BRANCH_COST * node.stage  # WALK is 0, and BRANCH is 1
            if node.stage != DONE and node.cost <= tree.bound and cost < min_cost:
                number, min_cost = other, cost
        tree.work += 4 + (tree.node_count - first_open) // 8
        if number < 0 or (number and tree.work > 2 * tree.work_limit):  # the root is always walked, to give one end
            return
        node = tree.nodes[number]
        stage, node.stage = node.stage, DONE
        if stage == WALK:
            _walk(context, read, tree, number)
        elif (
            min_cost < tree.best_cost - node.leave_one_out
            and tree.work <= tree.work_limit
            and next_mismatch(context.text, read, tree.orientation, node.diagonal, node.reached + 1)
            <= node.reached + _CLEAN_RUN
        ):
            branch(context, read, seeds, tree, number)
