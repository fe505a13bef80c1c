"""Mates that overlap read the same bases of one molecule, so a mismatch that both show is one event and not two."""

import numpy as np

from flatengine.bam.format import DELETION, INSERTION, MATCH, SKIP, SOFT_CLIP
from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import UNKNOWN_QUALITY
from flatengine.placer.search.alignments import Alignment
from flatengine.placer.search.alleles import snp_cost
from flatengine.placer.search.packed_reads import PackedRead, next_mismatch, quality_at, read_word
from flatengine.placer.search.splicing import SearchContext


@inlined
def _offset_at(alignment: Alignment, wanted: int) -> int:
    """The read's base, counted along the forward strand, that is aligned to a position; -1 if none is."""
    position, offset = alignment.start, 0
    for number in range(alignment.operation_count):
        length, operation = int64(alignment.operations[number] >> 4), alignment.operations[number] & 15
        if operation == MATCH and position <= wanted < position + length:
            return offset + wanted - position
        position += length * (operation in (MATCH, DELETION, SKIP))
        offset += length * (operation in (MATCH, INSERTION, SOFT_CLIP))
    return -1


@subkernel
def shared_cost(
    context: SearchContext, forward: PackedRead, left: Alignment, reverse: PackedRead, right: Alignment
) -> float:
    """What a forward and a reverse mate have paid twice, in nats: for each mismatch that both show, the lesser cost."""
    mismatch, total = context.scoring.mismatch, 0.0
    position, offset = left.start, int64(0)
    for number in range(left.operation_count):
        length, operation = int64(left.operations[number] >> 4), left.operations[number] & 15
        diagonal, at = position - offset, offset + max(right.start - position, 0)
        while operation == MATCH and at < offset + length:
            at = next_mismatch(context.text, forward, 0, diagonal, at)
            other = _offset_at(right, diagonal + at) if at < offset + length else -1
            base = int64(read_word(forward, 0, at) >> np.uint64(62))
            if other >= 0 and base == int64(read_word(reverse, 1, other) >> np.uint64(62)):
                qualities = quality_at(forward, 0, at), quality_at(reverse, 1, other)
                if UNKNOWN_QUALITY not in qualities:
                    known = snp_cost(context.variants, diagonal + at, base)
                    total += min(mismatch[qualities[0]], mismatch[qualities[1]], known)
            at += 1
        position += length * (operation in (MATCH, DELETION, SKIP))
        offset += length * (operation in (MATCH, INSERTION, SOFT_CLIP))
    return total
