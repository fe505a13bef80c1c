"""New ways on from a mismatch: an indel, an intron to another seed, or an intron to a position found by scanning.

Each function adds children to the node `number` of a tree, whose path has stopped at a mismatch. What they add to
`tree.work` is a guess at the time that each step takes.
"""

import numpy as np

from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import MATCH_LOG_ODDS, MAX_INTRON, MIN_INTRON, Seed
from flatengine.placer.search.bridges import bridge
from flatengine.placer.search.packed_reads import PackedRead, next_mismatch, quality_at, read_word
from flatengine.placer.search.paths import Node, SeedList, Tree
from flatengine.placer.search.scanning import next_match
from flatengine.placer.search.splicing import MAX_REACH_IN_REPEAT, SearchContext, dinucleotide, flank_score
from flatengine.placer.search.steps import (
    FAR,
    GT_AG,
    MOTIFS,
    NEAR,
    borders_tail,
    clip_cost,
    motif_of,
    try_indel,
    try_intron,
)

_MAX_PROBED_INDEL = 6  # bases; every indel up to this length is tried, and longer ones only towards a seed. A guess.
_MAX_INSERTION = 30  # bases. A guess.
_MATCHES_AFTER_INDEL = 3  # bases that must match before an indel is followed. A guess.
_MAX_INDEL_DISCOUNT = 2.0  # nats that a repeat is hoped to take off an indel's cost, for the bound. A guess.

_MANY_SEEDS = 40  # a read with more is taken to lie in a repeat. A guess.
# Nats; an intron to a seed is good if it is GT-AG, or has a rarer canonical motif and costs no more. A guess.
_GOOD_INTRON_COST = 5.0
_NO_JOIN, _POOR_JOIN, _GOOD_JOIN = range(3)

# Bases before the first mismatch at which an exon may end, since an intron can begin like the next exon. A guess.
_SCAN_BACKTRACK, _JOIN_BACKTRACK = 14, 28
_MATCHES_AFTER_JOIN = 6  # bases past the mismatch that a seed's diagonal must match for any motif to do. A guess.
_PATTERN_BASES = 7  # of the overhang, that a scan looks for. A guess.
_MIN_PATTERN_COST = 4.5  # nats; a base whose mismatch costs no more is a wildcard in the pattern. A guess.
_GOOD_FLANK_SCORE = 5.0  # nats that the far splice site is hoped to score, for the bound. A guess.
_SCAN_MARGIN = 4.0  # nats by which a scanned intron may cost more than the best path so far. A guess.
_MAX_PAYING_BASES = 12  # of the overhang, whose matches may pay for an intron's length. A guess.
_MAX_SCAN_HITS = 40  # for one splice site and motif. A guess.


@inlined
def _probe_indel(context: SearchContext, read: PackedRead, tree: Tree, number: int, shift: int) -> None:
    """Add an indel at the mismatch, if the read matches on after it."""
    node = tree.nodes[number]
    resume = node.reached + max(-shift, 0)
    mismatch = next_mismatch(context.text, read, tree.orientation, node.diagonal + shift, resume)
    if mismatch >= resume + _MATCHES_AFTER_INDEL and node.reached >= node.first_indel:
        try_indel(context, read, tree, number, int64(node.reached), shift)


@subkernel
def _join_seed(context: SearchContext, read: PackedRead, tree: Tree, number: int, length: int, any_motif: bool) -> int:
    """Try an intron of `length` bases, which leads to a seed's diagonal, at each split that has a canonical motif or,
    with `any_motif`, lets the read match on. Returns how well the best one does both."""
    text = context.text
    node = tree.nodes[number]
    join = _NO_JOIN
    for split in range(max(node.run_start, node.first_intron, node.reached - _JOIN_BACKTRACK), node.reached + 1):
        start = node.diagonal + split
        tree.work += 1
        motif = motif_of(dinucleotide(text, start), dinucleotide(text, start + length - 2))
        canonical = motif >= 0
        mismatch = next_mismatch(text, read, tree.orientation, node.diagonal + length, split)
        matches = mismatch >= min(node.reached + _MATCHES_AFTER_JOIN, read.length)
        if canonical or (matches and any_motif):
            cost = try_intron(context, tree, number, split, length)
            if canonical and matches:
                join = max(join, _GOOD_JOIN if motif % MOTIFS == GT_AG or cost <= _GOOD_INTRON_COST else _POOR_JOIN)
    return join


@subkernel
def _scan_for_exon(context: SearchContext, read: PackedRead, tree: Tree, number: int, split: int) -> None:
    """If a canonical motif begins at `split`, look downstream for its other half followed by the read's next bases.

    The scan ends where an intron's length would cost more than its splice sites and its overhang could make up for.
    """
    text, scoring = context.text, context.scoring
    node = tree.nodes[number]
    overhang = read.length - split
    start = node.diagonal + split
    near = dinucleotide(text, start)
    for motif in range(len(NEAR)):
        if near != NEAR[motif]:
            continue
        antisense = motif >= MOTIFS
        site_bound = scoring.motifs[NEAR[motif % MOTIFS] << 4 | FAR[motif % MOTIFS]] + _GOOD_FLANK_SCORE
        site_bound += flank_score(text, scoring, -start if antisense else start, antisense)
        pattern = np.uint64(FAR[motif]) << np.uint64(60) | read_word(read, tree.orientation, split) >> np.uint64(4)
        mask = np.uint64(15) << np.uint64(60)
        for offset in range(min(overhang, _PATTERN_BASES)):
            if scoring.mismatch[quality_at(read, tree.orientation, split + offset)] > _MIN_PATTERN_COST:
                mask |= np.uint64(3) << np.uint64(58 - 2 * offset)
        position = start + MIN_INTRON - 2
        # An intron that costs more than its overhang is worth could as well be a match by chance.
        overhang_bound = MATCH_LOG_ODDS * min(overhang, _MAX_PAYING_BASES) + _SCAN_MARGIN
        for _ in range(_MAX_SCAN_HITS):
            budget = min(tree.min_cost + _SCAN_MARGIN - node.cost, overhang_bound) + site_bound
            end = min(start + scoring.reach[min(max(int(budget), 0), len(scoring.reach) - 1)], tree.contig_end - 2)
            previous = position
            position = next_match(text, pattern, mask, position, end) + 1
            tree.work += 8 + max(position - previous, 0) // 256
            if position > end:
                break
            length = position + 1 - start
            cost = try_intron(context, tree, number, split, length)
            unmatched = read.length - next_mismatch(text, read, tree.orientation, node.diagonal + length, split)
            tree.min_cost = min(tree.min_cost, node.cost + cost + clip_cost(scoring, tree.orientation, unmatched))


@inlined
def _shift_to(read: PackedRead, tree: Tree, node: Node, seed: Seed) -> int:
    """From a node's diagonal to that of a seed which lies ahead of it on its contig, or else 0."""
    diagonal = -seed.diagonal - read.length if tree.orientation else seed.diagonal
    offset = read.length - seed.middle if tree.orientation else seed.middle
    return diagonal - node.diagonal if offset > node.reached and diagonal + offset < tree.contig_end else 0


@subkernel
def branch(context: SearchContext, read: PackedRead, seeds: SeedList, tree: Tree, number: int) -> None:
    """Try the diagonals of the read's later seeds. Unless a good intron leads to one, try bridges; and unless a
    canonical one does, try short indels and scan."""
    scoring, node = context.scoring, tree.nodes[number]
    if borders_tail(read, tree.orientation, int64(node.reached)):
        return
    reach = MAX_INTRON if seeds.count <= _MANY_SEEDS else MAX_REACH_IN_REPEAT if tree.probes else 0
    tree.work += 8 + seeds.count // 8 * (reach > 0)
    join = _NO_JOIN
    for item in range(seeds.count if reach else 0):
        if tree.work > tree.work_limit:
            return
        shift = _shift_to(read, tree, node, seeds.items[item])
        if MIN_INTRON <= shift <= reach:
            join = max(join, _join_seed(context, read, tree, number, shift, seeds.items[item].votes > 0))
        elif -_MAX_INSERTION <= shift < MIN_INTRON and abs(shift) > _MAX_PROBED_INDEL:
            _probe_indel(context, read, tree, number, shift)
    for other in range(number, tree.node_count if join == _GOOD_JOIN else 0):  # those that walk on through mismatches
        tree.nodes[other].joined |= (
            tree.nodes[other].parent == node.parent and tree.nodes[other].diagonal == node.diagonal
        )
    for item in range(seeds.count if tree.bridges and not node.joined else 0):
        shift = _shift_to(read, tree, node, seeds.items[item])
        if MIN_INTRON <= shift <= reach and tree.work <= tree.work_limit:
            bridge(context, read, tree, number, node.diagonal + shift)
    if join != _NO_JOIN or not tree.probes:
        return
    if node.cost + scoring.indel - _MAX_INDEL_DISCOUNT <= tree.bound:
        for shift in range(-_MAX_PROBED_INDEL, _MAX_PROBED_INDEL + 1):
            if shift:
                _probe_indel(context, read, tree, number, shift)
    if tree.scans and tree.min_cost - node.cost > scoring.scan_cost:
        first = max(node.run_start, node.first_intron, node.reached - _SCAN_BACKTRACK)
        last = min(node.reached, read.length - scoring.min_overhang)
        for split in range(last, first - 1, -1):
            _scan_for_exon(context, read, tree, number, split)
