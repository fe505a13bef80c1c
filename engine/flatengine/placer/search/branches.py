"""New ways on from a mismatch: an indel, an intron to another seed, or an intron to a position found by scanning.

Each function adds children to the node `number` of a tree, whose path has stopped at a mismatch. What they add to
`tree.work` is a guess at the time that each step takes.
"""

import numpy as np

from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import MATCH_LOG_ODDS, MAX_INTRON, MIN_INTRON, Scoring
from flatengine.placer.search.packed_reads import (
    PackedRead,
    Text,
    is_homopolymer,
    next_mismatch,
    quality_at,
    read_word,
    text_word,
)
from flatengine.placer.search.paths import SeedList, Tree, add_block, add_intron
from flatengine.placer.search.scanning import next_match
from flatengine.placer.search.splicing import (
    MAX_REACH_IN_REPEAT,
    SearchContext,
    dinucleotide,
    find_junction,
    flank_score,
    intron_cost,
)

# Parts of the likelihood's sequence term, in nats.
_CLIP_EXTENSION_COST = 0.05  # for each clipped base, beyond the match that it forgoes. A guess.
_INDEL_EXTENSION_COST = 0.5  # for each base of an indel after its first. A guess.

_MAX_PROBED_INDEL = 6  # bases; every indel up to this length is tried, and longer ones only towards a seed. A guess.
_MAX_INSERTION = 30  # bases. A guess.
_MATCHES_AFTER_INDEL = 3  # bases that must match before an indel is followed. A guess.
_MAX_INDEL_DISCOUNT = 2.0  # nats that a repeat is hoped to take off an indel's cost, for the bound. A guess.

_MANY_SEEDS = 40  # a read with more is taken to lie in a repeat. A guess.
_MATCHES_PAST_TAIL = 4  # bases past a poly-A tail that may match by chance beside a run in the genome. A guess.
_NEW_JUNCTION_LEAVE_ONE_OUT = 5.0  # nats that a new junction may cost more once other reads are counted. A guess.

# Bases before the first mismatch at which an exon may end, since an intron can begin like the next exon. A guess.
_SCAN_BACKTRACK, _JOIN_BACKTRACK = 14, 28
_MATCHES_AFTER_JOIN = 6  # bases past the mismatch that a seed's diagonal must match for any motif to do. A guess.
_PATTERN_BASES = 7  # of the overhang, that a scan looks for. A guess.
_MIN_PATTERN_COST = 4.5  # nats; a base whose mismatch costs no more is a wildcard in the pattern. A guess.
_GOOD_FLANK_SCORE = 5.0  # nats that the far splice site is hoped to score, for the bound. A guess.
_SCAN_MARGIN = 4.0  # nats by which a scanned intron may cost more than the best path so far. A guess.
_MAX_PAYING_BASES = 12  # of the overhang, whose matches may pay for an intron's length. A guess.
_MAX_SCAN_HITS = 40  # for one splice site and motif. A guess.

# An intron's first and last two bases, read rightwards: GT-AG, GC-AG and AT-AC, then the same on the other strand.
_NEAR = (0b1011, 0b1001, 0b0011, 0b0111, 0b0111, 0b1011)
_FAR = (0b0010, 0b0010, 0b0001, 0b0001, 0b1001, 0b0011)
_MOTIFS = len(_NEAR) // 2


@inlined
def clip_cost(scoring: Scoring, orientation: int, length: int) -> float:
    """A soft clip's part of the sequence term of `placer.evidence.likelihood`: a cost affine in its length."""
    return scoring.clip[orientation] + (MATCH_LOG_ODDS + _CLIP_EXTENSION_COST) * length if length else 0.0


@subkernel
def _try_indel(text: Text, scoring: Scoring, read: PackedRead, tree: Tree, number: int, shift: int) -> None:
    """Add a deletion of `shift` bases, or an insertion if that is negative.

    Its part of the sequence term of `placer.evidence.likelihood` is an affine gap cost, less ln of the number of
    positions at which it gives the same read. Inserted bases cost ln 4 each, unless they repeat those before them.
    """
    node = tree.nodes[number]
    diagonal = node.diagonal + shift
    resume = node.reached + max(-shift, 0)
    if next_mismatch(text, read, tree.orientation, diagonal, resume) < resume + _MATCHES_AFTER_INDEL:
        return
    slack = 0  # in a repeat the indel could as well lie so many bases earlier
    while node.reached - slack > max(node.run_start, node.block_start + 1):
        before = resume - slack - 1
        if (read_word(read, tree.orientation, before) ^ text_word(text, diagonal + before)) >> 62:
            break
        slack += 1
    inserted_cost = MATCH_LOG_ODDS * -shift * (slack < -shift)
    cost = scoring.indel + _INDEL_EXTENSION_COST * (abs(shift) - 1) - np.log1p(slack) + inserted_cost
    split = node.reached - (slack if diagonal > 0 else 0)  # left-aligned on the forward strand
    child = add_block(tree, number, split, shift, cost)
    child.sequence_cost += cost
    child.edits += abs(shift)


@subkernel
def _try_intron(context: SearchContext, tree: Tree, number: int, split: int, length: int) -> float:
    """Add an intron before the read's base `split`, unless the walk took it as a known junction. Returns its cost."""
    if length > context.scoring.longest_intron:
        return np.inf
    start = tree.nodes[number].diagonal + split
    cost = intron_cost(context.text, context.scoring, start, start + length)
    tree.work += 6
    if tree.nodes[number].cost + cost <= tree.bound and find_junction(context.sites, start, start + length) < 0:
        add_intron(tree, number, split, length, cost, _NEW_JUNCTION_LEAVE_ONE_OUT)
    return cost


@subkernel
def _join_seed(context: SearchContext, read: PackedRead, tree: Tree, number: int, length: int) -> bool:
    """Try an intron of `length` bases, which leads to a seed's diagonal, at each split that has a canonical motif or
    lets the read match on. Returns whether some split has both."""
    text = context.text
    node = tree.nodes[number]
    clean = False
    for split in range(max(node.run_start, node.block_start + 1, node.reached - _JOIN_BACKTRACK), node.reached + 1):
        start = node.diagonal + split
        tree.work += 1
        near, far = dinucleotide(text, start), dinucleotide(text, start + length - 2)
        canonical = False
        for motif in range(len(_NEAR)):
            canonical |= near == _NEAR[motif] and far == _FAR[motif]
        mismatch = next_mismatch(text, read, tree.orientation, node.diagonal + length, split)
        matches = mismatch >= min(node.reached + _MATCHES_AFTER_JOIN, read.length)
        if canonical or matches:
            _try_intron(context, tree, number, split, length)
        clean |= canonical and matches
    return clean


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
    for motif in range(len(_NEAR)):
        if near != _NEAR[motif]:
            continue
        antisense = motif >= _MOTIFS
        site_bound = scoring.motifs[_NEAR[motif % _MOTIFS] << 4 | _FAR[motif % _MOTIFS]] + _GOOD_FLANK_SCORE
        site_bound += flank_score(text, scoring, -start if antisense else start, antisense)
        pattern = np.uint64(_FAR[motif]) << np.uint64(60) | read_word(read, tree.orientation, split) >> np.uint64(4)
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
            cost = _try_intron(context, tree, number, split, length)
            unmatched = read.length - next_mismatch(text, read, tree.orientation, node.diagonal + length, split)
            tree.min_cost = min(tree.min_cost, node.cost + cost + clip_cost(scoring, tree.orientation, unmatched))


@inlined
def _borders_tail(read: PackedRead, orientation: int, offset: int) -> bool:
    """Whether a homopolymer, such as a poly-A tail, lies on one side of a base. Any run in the genome would fit it."""
    end = offset - _MATCHES_PAST_TAIL
    start = max(end - 32, 0)
    behind, ahead = read_word(read, orientation, start), read_word(read, orientation, offset)
    return is_homopolymer(behind, end - start) or is_homopolymer(ahead, min(read.length - offset, 32))


@subkernel
def branch(context: SearchContext, read: PackedRead, seeds: SeedList, tree: Tree, number: int) -> None:
    """Try the diagonals of the read's later seeds. Unless a clean intron leads to one, try short indels and scan."""
    text, scoring = context.text, context.scoring
    node = tree.nodes[number]
    if _borders_tail(read, tree.orientation, int64(node.reached)):
        return
    reach = MAX_INTRON if seeds.count <= _MANY_SEEDS else MAX_REACH_IN_REPEAT if tree.probes else 0
    tree.work += 8 + seeds.count // 8 * (reach > 0)
    joined = False
    for item in range(seeds.count if reach else 0):
        if tree.work > tree.work_limit:
            return
        seed = seeds.items[item]
        diagonal = -seed.diagonal - read.length if tree.orientation else seed.diagonal
        seed_offset = read.length - seed.middle if tree.orientation else seed.middle
        shift = diagonal - node.diagonal
        if (
            seed_offset > node.reached
            and -_MAX_INSERTION <= shift <= reach
            and diagonal + seed_offset < tree.contig_end
        ):
            if shift >= MIN_INTRON:
                joined |= _join_seed(context, read, tree, number, shift)
            elif abs(shift) > _MAX_PROBED_INDEL:
                _try_indel(text, scoring, read, tree, number, shift)
    if joined or not tree.probes:
        return
    if node.cost + scoring.indel - _MAX_INDEL_DISCOUNT <= tree.bound:
        for shift in range(-_MAX_PROBED_INDEL, _MAX_PROBED_INDEL + 1):
            if shift:
                _try_indel(text, scoring, read, tree, number, shift)
    if tree.scans and tree.min_cost - node.cost > scoring.scan_cost:
        first = max(node.run_start, node.block_start + 1, node.reached - _SCAN_BACKTRACK)
        last = min(node.reached, read.length - scoring.min_overhang)
        for split in range(last, first - 1, -1):
            _scan_for_exon(context, read, tree, number, split)
