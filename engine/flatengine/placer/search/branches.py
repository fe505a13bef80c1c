"""New ways on from a mismatch: an indel, an intron to another seed, or an intron to a place found by scanning."""

import numpy as np

from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import CROWDED_REACH, MATCH_LOG_ODDS, MAX_INTRON, MIN_INTRON, Record
from flatengine.placer.search.mates import Text, is_run, mate_word, next_mismatch, quality_at, text_word
from flatengine.placer.search.paths import NEW_JUNCTION_DOUBT, jump, splice
from flatengine.placer.search.scanning import next_match
from flatengine.placer.search.splicing import Sites, find_junction, flank_score, intron_cost, two_bases

_PROBED_INDEL = 6  # longer ones are found from seeds
_LONGEST_INSERTION = 30
_MANY_SEEDS = 40
_CHANCE_MATCHES = 4  # bases past a tail that may match beside a run in the genome
_SPLITS = 14  # how far before the first mismatch an exon may end
_PATTERN_BASES = 7
_POOR_BASE = 4.5  # a base whose mismatch costs less is left out of a pattern
_GOOD_FLANK = 5.0  # what the far splice site is hoped to score
_SCAN_MARGIN = 4.0

# An intron's first and last two bases, read rightwards: GT-AG, GC-AG and AT-AC, then the same on the other strand.
_NEAR = (0b1011, 0b1001, 0b0011, 0b0111, 0b0111, 0b1011)
_FAR = (0b0010, 0b0010, 0b0001, 0b0001, 0b1001, 0b0011)


@inlined
def clip_cost(scoring: Record, view: int, bases: int) -> float:
    return scoring.clip[view] + (MATCH_LOG_ODDS + 0.05) * bases if bases else 0.0


@subkernel
def _indel(text: Text, scoring: Record, mate: Record, tree: Record, number: int, shift: int) -> None:
    node = tree.nodes[number]
    diagonal, resume = node.diagonal + shift, node.at + max(-shift, 0)
    if next_mismatch(text, mate, tree.turned, diagonal, resume) < resume + 3:
        return
    slack = 0  # in a repeat the indel could as well lie so many bases earlier
    while node.at - slack > max(node.run, node.start + 1):
        if (mate_word(mate, tree.turned, resume - slack - 1) ^ text_word(text, diagonal + resume - slack - 1)) >> 62:
            break
        slack += 1
    cost = scoring.indel + 0.5 * (abs(shift) - 1) - np.log1p(slack) + MATCH_LOG_ODDS * -shift * (slack < -shift)
    child = jump(tree, number, node.at - (slack if diagonal > 0 else 0), shift, cost)  # leftmost on the forward strand
    child.bases += cost
    child.edits += abs(shift)


@subkernel
def _new_intron(text: Text, scoring: Record, sites: Sites, tree: Record, number: int, split: int, length: int) -> float:
    """Returns its cost."""
    if length > scoring.longest_intron:
        return np.inf
    start = tree.nodes[number].diagonal + split
    cost = intron_cost(text, scoring, start, start + length)
    tree.work += 6
    if tree.nodes[number].cost + cost <= tree.bound and find_junction(sites, start, start + length) < 0:
        splice(tree, number, split, length, cost, NEW_JUNCTION_DOUBT)
    return cost


@subkernel
def _join(text: Text, scoring: Record, sites: Sites, mate: Record, tree: Record, number: int, length: int) -> bool:
    """Splice to a seed's diagonal. True if a usual motif leads cleanly to it."""
    node, clean = tree.nodes[number], False
    for split in range(max(node.run, node.start + 1, node.at - 2 * _SPLITS), node.at + 1):
        start = node.diagonal + split
        tree.work += 1
        near, far, usual = two_bases(text, start), two_bases(text, start + length - 2), False
        for motif in range(len(_NEAR)):
            usual |= near == _NEAR[motif] and far == _FAR[motif]
        matches = next_mismatch(text, mate, tree.turned, node.diagonal + length, split) >= min(node.at + 6, mate.length)
        if usual or matches:
            _new_intron(text, scoring, sites, tree, number, split, length)
        clean |= usual and matches
    return clean


@subkernel
def _scan(text: Text, scoring: Record, sites: Sites, mate: Record, tree: Record, number: int, split: int) -> None:
    """Look downstream for the rest of the read, as far as the near splice site can pay for."""
    node, rest = tree.nodes[number], mate.length - split
    start = node.diagonal + split
    near = two_bases(text, start)
    for motif in range(len(_NEAR)):
        if near != _NEAR[motif]:
            continue
        antisense = motif >= 3
        hope = scoring.motifs[_NEAR[motif % 3] << 4 | _FAR[motif % 3]] + _GOOD_FLANK
        hope += flank_score(text, scoring, -start if antisense else start, antisense)
        pattern = np.uint64(_FAR[motif]) << np.uint64(60) | mate_word(mate, tree.turned, split) >> np.uint64(4)
        care = np.uint64(15) << np.uint64(60)
        for place in range(min(rest, _PATTERN_BASES)):
            if scoring.mismatch[quality_at(mate, tree.turned, split + place)] > _POOR_BASE:
                care |= np.uint64(3) << np.uint64(58 - 2 * place)
        position = start + MIN_INTRON - 2
        for _ in range(40):
            # An intron that costs more than the bases it places are worth could as well be chance.
            budget = min(tree.lowest + _SCAN_MARGIN - node.cost, MATCH_LOG_ODDS * min(rest, 12) + _SCAN_MARGIN) + hope
            end = min(start + scoring.reach[min(max(int(budget), 0), 63)], tree.limit - 2)
            last, position = position, next_match(text, pattern, care, position, end) + 1
            tree.work += 8 + max(position - last, 0) // 256
            if position > end:
                break
            length = position + 1 - start
            cost = _new_intron(text, scoring, sites, tree, number, split, length)
            left = mate.length - next_mismatch(text, mate, tree.turned, node.diagonal + length, split)
            tree.lowest = min(tree.lowest, node.cost + cost + clip_cost(scoring, tree.turned, left))


@inlined
def _borders_tail(mate: Record, view: int, at: int) -> bool:
    """Whether a poly-A tail is all that lies on one side. Any run in the genome would fit it."""
    end = at - _CHANCE_MATCHES
    start = max(end - 32, 0)
    behind, ahead = mate_word(mate, view, start), mate_word(mate, view, at)
    return is_run(behind, end - start) or is_run(ahead, min(mate.length - at, 32))


@subkernel
def branch(text: Text, scoring: Record, sites: Sites, mate: Record, seeds: Record, tree: Record, number: int) -> None:
    node, joined = tree.nodes[number], False
    if _borders_tail(mate, tree.turned, int64(node.at)):
        return
    reach = MAX_INTRON if seeds.count <= _MANY_SEEDS else CROWDED_REACH if tree.probes else 0
    tree.work += 8 + seeds.count // 8 * (reach > 0)
    for item in range(seeds.count if reach else 0):
        seed = seeds.items[item]
        diagonal = -seed.diagonal - mate.length if tree.turned else seed.diagonal
        anchor, shift = mate.length - seed.middle if tree.turned else seed.middle, diagonal - node.diagonal
        if tree.work > tree.allowance:
            return
        if anchor > node.at and -_LONGEST_INSERTION <= shift <= reach and diagonal + anchor < tree.limit:
            if shift >= MIN_INTRON:
                joined |= _join(text, scoring, sites, mate, tree, number, shift)
            elif abs(shift) > _PROBED_INDEL:
                _indel(text, scoring, mate, tree, number, shift)
    if joined or not tree.probes:
        return
    if node.cost + scoring.indel - 2 <= tree.bound:
        for shift in range(-_PROBED_INDEL, _PROBED_INDEL + 1):
            if shift:
                _indel(text, scoring, mate, tree, number, shift)
    if tree.scans and tree.lowest - node.cost > scoring.scan_cost:
        last = min(node.at, mate.length - scoring.min_overhang)
        for split in range(last, max(node.run, node.start + 1, node.at - _SPLITS) - 1, -1):
            _scan(text, scoring, sites, mate, tree, number, split)
