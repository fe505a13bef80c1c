"""Ways to a seed's diagonal that take two steps: a canonical intron with an indel beside it, or a micro-exon.

Too few bases lie between the two steps for either to be found by itself. One intron would then take their place, a few
bases off and with no motif.
"""

import numpy as np

from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import MIN_INTRON
from flatengine.placer.search.packed_reads import (
    PackedRead,
    Text,
    count_differences,
    next_mismatch,
    read_word,
    text_word,
)
from flatengine.placer.search.paths import Tree
from flatengine.placer.search.scanning import next_match
from flatengine.placer.search.splicing import SearchContext, dinucleotide
from flatengine.placer.search.steps import AT_AC, FAR, MOTIFS, NEAR, motif_of, try_indel, try_intron

_MAX_INDEL = 10  # bases, beside an intron. A guess.
_BACKTRACK = 14  # bases before the first mismatch at which an exon may end. A guess.
# The read resumes on a diagonal if so many bases past the first mismatch fit it, with so few mismatches. A guess.
_RESUMED_BASES, _RESUMED_MISMATCHES = 10, 1
_MIN_RESUMED_BASES = 6  # where the read ends sooner. A guess.
_COPY_BASES, _COPY_MISMATCHES = 20, 4  # so many before the mismatch fit another copy, with so few. A guess.
_MIN_MICRO_EXON = 3  # bases. A guess: with its splice sites, a shorter one occurs by chance in most introns.
_MAX_MICRO_EXON = 28  # bases. From the 32 of a pattern, less two for each splice site.
_MAX_MICRO_EXON_HITS = 8  # for one pair of outer splice sites. A guess.
_MAX_MICRO_EXON_SPAN = 200_000  # bases of the two introns together. A guess, which bounds the scan.


@inlined
def _resumes(text: Text, read: PackedRead, tree: Tree, number: int, diagonal: int, offset: int) -> bool:
    """Whether the read fits a diagonal from its base `offset` to well past the node's mismatch."""
    bases = min(max(tree.nodes[number].reached - offset, 0) + _RESUMED_BASES, read.length - offset)
    return bases >= _MIN_RESUMED_BASES and (
        count_differences(read_word(read, tree.orientation, offset), text_word(text, diagonal + offset), bases)
        <= _RESUMED_MISMATCHES
    )


@inlined
def _is_worth_bridging(text: Text, read: PackedRead, tree: Tree, number: int, target: int) -> bool:
    """Whether the read resumes on the target soon after the mismatch, and does not fit it before, as a copy would."""
    reached = tree.nodes[number].reached
    first = max(reached - _COPY_BASES, 0)
    before = read_word(read, tree.orientation, first), text_word(text, target + first)
    if count_differences(before[0], before[1], _COPY_BASES) <= _COPY_MISMATCHES:
        return False
    for offset in range(reached + _MAX_MICRO_EXON, reached, -_MIN_RESUMED_BASES):
        if _resumes(text, read, tree, number, target, min(offset, read.length - _MIN_RESUMED_BASES)):
            return True
    return False


@inlined
def _indel_then_intron(
    context: SearchContext, read: PackedRead, tree: Tree, number: int, target: int, split: int, shift: int
) -> None:
    """An indel of `shift`, and then an intron before the read's base `split` that leads to the diagonal `target`."""
    node = tree.nodes[number]
    inserted, diagonal, child = max(-shift, 0), node.diagonal + shift, tree.node_count
    at = min(int64(node.reached), split - inserted)
    if (
        at >= max(node.run_start, node.first_indel)
        and target - diagonal >= MIN_INTRON
        and next_mismatch(context.text, read, tree.orientation, diagonal, at + inserted) >= split
    ):
        try_indel(context, read, tree, number, at, shift)
        if tree.node_count > child and split >= tree.nodes[child].first_intron:
            try_intron(context, tree, child, split, target - diagonal)


@inlined
def _micro_exon(
    context: SearchContext, read: PackedRead, tree: Tree, number: int, target: int, bases: tuple[int, int], motif: int
) -> None:
    """Look for the read's `bases`, a half-open range, between the two halves of a motif, on the way to `target`."""
    first, last = bases
    size, diagonal = last - first, tree.nodes[number].diagonal
    exon = read_word(read, tree.orientation, first) >> np.uint64(64 - 2 * size)
    spare = np.uint64(60 - 2 * size - 4)
    pattern = ((np.uint64(FAR[motif]) << np.uint64(2 * size) | exon) << np.uint64(4) | np.uint64(NEAR[motif])) << (
        spare
    )
    position, end = diagonal + first + MIN_INTRON - 2, target + first - MIN_INTRON - 1
    tree.work += 8 + (end - position) // 256
    for _ in range(_MAX_MICRO_EXON_HITS):
        position = next_match(context.text, pattern, ~np.uint64(0) << spare, position, end) + 1
        if position > end:
            break
        middle, child = position + 1 - first, tree.node_count
        try_intron(context, tree, number, first, middle - diagonal)
        if tree.node_count > child:
            try_intron(context, tree, child, last, target - middle)


@subkernel
def bridge(context: SearchContext, read: PackedRead, tree: Tree, number: int, target: int) -> None:
    """Add the two-step ways from the node `number`, which has stopped at a mismatch, to the diagonal `target`."""
    text, node = context.text, tree.nodes[number]
    earliest = max(node.run_start, node.reached - _BACKTRACK)
    first_donor = max(earliest, node.first_intron)
    tree.work += 4
    if not _is_worth_bridging(text, read, tree, number, target):
        return
    tree.work += 40

    # An intron comes last, which ends on the target before the read's base `split`.
    for split in range(earliest, min(node.reached + _MAX_MICRO_EXON, read.length) + 1):
        far = dinucleotide(text, target + split - 2)
        if not (far in FAR and _resumes(text, read, tree, number, target, split)):
            continue
        for shift in range(max(earliest - split, -_MAX_MICRO_EXON), _MAX_INDEL + 1):
            motif = motif_of(dinucleotide(text, node.diagonal + split + shift), far)
            if motif >= 0 and 0 < abs(shift) <= _MAX_INDEL:
                _indel_then_intron(context, read, tree, number, target, split, shift)
            if (
                motif >= 0
                and motif % MOTIFS != AT_AC
                and first_donor <= split + shift <= min(node.reached, split - _MIN_MICRO_EXON)
                and 2 * MIN_INTRON <= target - node.diagonal <= _MAX_MICRO_EXON_SPAN
            ):
                _micro_exon(context, read, tree, number, target, (split + shift, split), motif - motif % MOTIFS)

    # The intron comes first. The indel is then found from its node, as any other is.
    for split in range(first_donor, node.reached + 1):
        near = dinucleotide(text, node.diagonal + split)
        for shift in range(-_MAX_INDEL, _MAX_INDEL + 1 if near in NEAR else -_MAX_INDEL):
            middle = target - shift
            if (
                shift
                and middle - node.diagonal >= MIN_INTRON
                and motif_of(near, dinucleotide(text, middle + split - 2)) >= 0
            ):
                resume = next_mismatch(text, read, tree.orientation, middle, split) + max(-shift, 0)
                if _resumes(text, read, tree, number, target, resume):
                    try_intron(context, tree, number, split, middle - node.diagonal)
