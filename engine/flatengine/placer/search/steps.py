"""The steps of a path that no read has shown before, and what each costs: a clip, an indel, and a new intron."""

import numpy as np

from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import MATCH_LOG_ODDS, MIN_INTRON, Scoring
from flatengine.placer.search.packed_reads import (
    PackedRead,
    Text,
    count_differences,
    is_homopolymer,
    next_mismatch,
    read_word,
    text_word,
)
from flatengine.placer.search.paths import Node, Tree, add_indel, add_intron
from flatengine.placer.search.splicing import SearchContext, dinucleotide, find_junction, intron_cost

# Parts of the likelihood's sequence term, in nats.
_CLIP_EXTENSION_COST = 0.05  # for each clipped base, beyond the match that it forgoes. A guess.
_INDEL_EXTENSION_COST = 0.5  # for each base of an indel after its first. A guess.

_MAX_SITE_SHIFT = 10  # bases between an intron and an indel that may stand for another splice site. A guess.
# A poly-A tail's bases, and the share of them that are not A. Measured on simulated Arabidopsis reads: at 2 bases, one
# true junction in 500 is lost.
_MIN_TAIL, _MAX_TAIL_ERRORS = 6, 0.25
_MATCHES_PAST_TAIL = 4  # bases past a poly-A tail that may match by chance beside a run in the genome. A guess.
_NEW_JUNCTION_LEAVE_ONE_OUT = 5.0  # nats that a new junction may cost more once other reads are counted. A guess.

# An intron's first and last two bases, read rightwards: GT-AG, GC-AG and AT-AC, then the same on the other strand.
NEAR = (0b1011, 0b1001, 0b0011, 0b0111, 0b0111, 0b1011)
FAR = (0b0010, 0b0010, 0b0001, 0b0001, 0b1001, 0b0011)
MOTIFS = len(NEAR) // 2
_MOTIF_INDICES = np.full(256, -1, np.int8)
_MOTIF_INDICES[16 * np.array(NEAR) + FAR] = range(len(NEAR))
GT_AG, AT_AC = 0, 2  # among the motifs of one strand


@inlined
def motif_of(near: int, far: int) -> int:
    """The index in NEAR and FAR of an intron with these ends, or -1 if they are not canonical."""
    return int64(_MOTIF_INDICES[near << 4 | far])


@inlined
def clip_cost(scoring: Scoring, orientation: int, length: int) -> float:
    """A soft clip's part of the sequence term of `placer.evidence.likelihood`: a cost affine in its length."""
    return scoring.clip[orientation] + (MATCH_LOG_ODDS + _CLIP_EXTENSION_COST) * length if length else 0.0


@inlined
def borders_tail(read: PackedRead, orientation: int, offset: int) -> bool:
    """Whether a homopolymer, such as a poly-A tail, lies on one side of a base. Any run in the genome would fit it.

    A poly-A tail that lies ahead may have more errors.
    """
    rest = min(read.length - offset, 32)
    others = count_differences(read_word(read, orientation, offset), np.uint64(0), rest)
    if rest >= _MIN_TAIL and others < _MAX_TAIL_ERRORS * rest:
        return True
    end = offset - _MATCHES_PAST_TAIL
    start = max(end - 32, 0)
    behind, ahead = read_word(read, orientation, start), read_word(read, orientation, offset)
    return is_homopolymer(behind, end - start) or is_homopolymer(ahead, rest)


@inlined
def _is_other_splice_site(text: Text, read: PackedRead, tree: Tree, node: Node, shift: int) -> bool:
    """Whether one GT-AG intron gives the same read as the intron before a node's block and an indel at its mismatch.

    Alternative splice sites a few bases apart are far more common than such indels, so the indel is not offered.
    """
    if node.parent < 0 or node.reached - node.block_start > _MAX_SITE_SHIFT:
        return False
    before, target = tree.nodes[node.parent], node.diagonal + shift
    if min(target, node.diagonal) - before.diagonal < MIN_INTRON:
        return False
    for split in range(max(before.run_start, node.split - _MAX_SITE_SHIFT), before.reached + 1):
        motif = motif_of(dinucleotide(text, before.diagonal + split), dinucleotide(text, target + split - 2))
        is_usual = motif >= 0 and motif % MOTIFS == GT_AG
        if is_usual and next_mismatch(text, read, tree.orientation, target, split) > node.reached + max(-shift, 0):
            return True
    return False


@subkernel
def try_indel(context: SearchContext, read: PackedRead, tree: Tree, number: int, split: int, shift: int) -> None:
    """Add a deletion of `shift` bases before the read's base `split`, or an insertion if `shift` is negative.

    Its part of the sequence term of `placer.evidence.likelihood` is an affine gap cost, less ln of the number of
    positions at which it gives the same read. Inserted bases cost ln 4 each, unless they repeat those before them.
    """
    node = tree.nodes[number]
    if _is_other_splice_site(context.text, read, tree, node, shift):
        return
    diagonal = node.diagonal + shift
    resume = split + max(-shift, 0)
    slack = int64(0)  # in a repeat the indel could as well lie so many bases earlier
    while split - slack > max(node.run_start, node.first_indel):
        before = resume - slack - 1
        if (read_word(read, tree.orientation, before) ^ text_word(context.text, diagonal + before)) >> 62:
            break
        slack += 1
    inserted_cost = MATCH_LOG_ODDS * -shift * (slack < -shift)
    cost = context.scoring.indel + _INDEL_EXTENSION_COST * (abs(shift) - 1) - np.log1p(slack) + inserted_cost
    add_indel(tree, number, split - (slack if diagonal > 0 else 0), shift, cost)  # left-aligned on the forward strand


@subkernel
def try_intron(context: SearchContext, tree: Tree, number: int, split: int, length: int) -> float:
    """Add an intron before the read's base `split`, unless the walk takes it as a known junction. Returns its cost."""
    if length > context.scoring.longest_intron:
        return np.inf
    start = tree.nodes[number].diagonal + split
    cost = intron_cost(context.text, context.scoring, start, start + length)
    tree.work += 6
    if tree.nodes[number].cost + cost <= tree.bound and find_junction(context.sites, start, start + length) < 0:
        add_intron(tree, number, split, length, cost, _NEW_JUNCTION_LEAVE_ONE_OUT)
    return cost
