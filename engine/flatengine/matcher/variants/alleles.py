"""The alleles that the reads' base calls show, each spelt in one way whatever the read's strand and signals.

An alignment spells a difference as is cheapest for that read: a substitution beside a run may be a base lost and a
base gained, and a lost repeat unit may be two losses. Here neighbouring edits are joined where one allele explains
them and their signals are clear, and indels are moved to the left on the plus strand.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray
from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, kernel, subkernel
from flatengine.core.ragged import Ragged
from flatengine.core.spans import take_rows
from flatengine.matcher.stored.descriptions import apply_edits
from flatengine.matcher.stored.edits import CLIP, DELETION, INSERTION
from flatengine.matcher.variants.aligned_reads import AlignedBatch
from flatengine.matcher.variants.signal_values import signal_table

ALLELE = np.dtype(
    [
        ("key", "i8"),  # of the substituted base, of the first deleted one, or of the one after an insertion
        ("bases", "i8"),  # the new ones, or the deleted ones; two bits each, the first in the highest
        ("change", "i4"),  # bases gained: 0 for a substitution
        ("extent", "i4"),  # bases of the reference, from `key` on, within which it could lie equally well
        ("reads", "f4"),
        ("depth", "f4"),
    ],
    align=True,
)
MAX_INDEL = 31  # bases, which is what `bases` holds
_JOINED_BASES = 48  # edits up to so far apart may be one allele. A guess.
_JOINED_EDITS = 2 * MAX_INDEL
# Among so few edits, one whose signal is so far from its call may well be a miscall beside a true variant. A guess.
_FEW_EDITS, _DOUBTFUL_SIGNAL = 3, 0.2


@inlined
def base_of(bases: int, length: int, index: int) -> int:
    return bases >> 2 * (length - 1 - index) & 3


def is_one_base(alleles: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each allele only changes the length of a run, which is then its extent."""
    ones = (np.left_shift(1, 2 * np.abs(alleles["change"]), dtype=np.int64) - 1) // 3
    return (alleles["change"] != 0) & (alleles["bases"] == (alleles["bases"] & 3) * ones)


@inlined
def _add(alleles: NDArray[Any], count: int, hit: Any, start: int, extent: int, change: int, bases: int) -> int:
    """`start` and `bases` run along the read."""
    allele, length = alleles[count], max(abs(change), 1)
    allele.key = hit.key + (hit.length - start - extent if hit.reverse else start)
    allele.change, allele.extent, allele.bases = change, extent, bases
    allele.reads, allele.depth = hit.count * hit.probability, 0
    if hit.reverse:
        allele.bases = 0
        for index in range(length):
            allele.bases = allele.bases << 2 | 3 - base_of(bases, length, length - 1 - index)
    return count + 1


@subkernel
def _add_indel(
    alleles: NDArray[Any], count: int, hit: Any, matched: ByteArray, at: int, change: int, unit: ByteArray
) -> int:
    """Nothing is added if the read ends within the repeat, since then it cannot tell."""
    length, bases = len(unit), 0
    if length > MAX_INDEL:
        return count
    start, end = at, at + max(-change, 0)
    while start > 0 and matched[start - 1] == unit[(start - 1 - at) % length]:
        start -= 1
    while end < len(matched) and matched[end] == unit[(end - at) % length]:
        end += 1
    for index in range(length):
        base = unit[((end if hit.reverse else start) - at + index) % length]
        if base == UNKNOWN:
            return count
        bases = bases << 2 | int64(base)
    return _add(alleles, count, hit, start, end - start, change, bases) if start > 0 and end < len(matched) else count


@subkernel
def _add_joined(
    alleles: NDArray[Any], count: int, hit: Any, matched: ByteArray, at: int, stop: int, called: ByteArray, edits: int
) -> int:
    """Add what turns `matched[at:stop]` into `called`, if that is one indel, or no more substitutions than there were
    `edits`. Otherwise return -1. With `edits` of 0, only one substitution will do."""
    change, shorter = len(called) - (stop - at), min(len(called), stop - at)
    if change == 0:
        differing = 0
        for index in range(shorter):
            differing += called[index] != matched[at + index]
        if differing > max(edits, 1):
            return -1
        for index in range(shorter):
            if called[index] != matched[at + index] and called[index] != UNKNOWN:
                count = _add(alleles, count, hit, at + index, 1, 0, int64(called[index]))
        return count
    head = tail = 0
    while head < shorter and called[head] == matched[at + head]:
        head += 1
    while head + tail < shorter and called[len(called) - 1 - tail] == matched[stop - 1 - tail]:
        tail += 1
    if head + tail < shorter or not edits:
        return -1
    unit = called[head : head + change] if change > 0 else matched[at + head : at + head - change]
    return _add_indel(alleles, count, hit, matched, at + head, change, unit)


@inlined
def gained(edit: Any) -> int:
    """By how much an edit makes the read longer than the genome's sequence."""
    return int64(edit.length) * ((edit.kind == INSERTION) + (edit.kind == CLIP) - (edit.kind == DELETION))


@inlined
def _holds_miscall(edits: NDArray[Any], is_doubtful: NDArray[np.bool_]) -> bool:
    found = False
    for doubtful in is_doubtful[: len(edits)]:
        found |= doubtful
    return found and len(edits) <= _FEW_EDITS and edits[0].flow != edits[-1].flow


@subkernel
def _begins_substitution(edits: NDArray[Any], lead: int, read: ByteArray, genome: ByteArray) -> bool:
    """Whether the first two edits are a base lost and a base gained that make one substitution."""
    if len(edits) < 2 or edits[1].kind == CLIP or gained(edits[0]) * gained(edits[1]) != -1:
        return False
    differing = 0
    for index in range(edits[0].offset, edits[1].offset + (edits[1].kind != DELETION)):
        differing += read[index] != genome[index - lead]
    return differing == 1


@subkernel
def _add_hit(
    alleles: NDArray[Any],
    count: int,
    hit: Any,
    edits: NDArray[Any],
    is_doubtful: NDArray[np.bool_],
    read: ByteArray,
    genome: ByteArray,
) -> int:
    """Each edit is joined with as many of the next as can be."""
    first = lead = 0  # `lead` is by how many bases the read is ahead of the genome, before the edit `first`
    while first < len(edits):
        stop, further = first + 1, lead + gained(edits[first])
        while stop < min(len(edits), first + _JOINED_EDITS) and edits[first].kind != CLIP and edits[stop].kind != CLIP:
            if edits[stop].offset - edits[stop - 1].offset > _JOINED_BASES:
                break
            stop, further = stop + 1, further + gained(edits[stop])
        while edits[first].kind != CLIP:  # a single edit always succeeds
            start, end = edits[first].offset, edits[stop - 1].offset + (edits[stop - 1].kind != DELETION)
            joined = 0 if _holds_miscall(edits[first:stop], is_doubtful[first:]) else stop - first
            added = _add_joined(alleles, count, hit, genome, start - lead, end - further, read[start:end], joined)
            # An indel leaves its last base to a substitution, which the other strand meets first.
            before_last = further - gained(edits[stop - 1])
            yields = stop - first > 1 and further != lead
            if added >= 0 and not (yields and _begins_substitution(edits[stop - 1 :], before_last, read, genome)):
                count = added
                break
            stop, further = stop - 1, before_last
        first, lead = stop, further
    return count


@kernel
def _list_alleles(
    hits: NDArray[Any],
    edits: Ragged,
    is_doubtful: NDArray[np.bool_],
    called: Ragged,
    matched: Ragged,
    alleles: NDArray[Any],
) -> int:
    count = 0
    for row in range(len(hits)):
        first, stop = edits.offsets[row], edits.offsets[row + 1]
        read = called.values[called.offsets[row] : called.offsets[row + 1]]
        genome = matched.values[matched.offsets[row] : matched.offsets[row + 1]]
        count = _add_hit(alleles, count, hits[row], edits.values[first:stop], is_doubtful[first:stop], read, genome)
    return count


def list_alleles(batch: AlignedBatch) -> NDArray[Any]:
    """An ALLELE for each that each hit shows. Its `reads` are the hit's, and it has no `depth` yet."""
    hits, edits, inserts, _ = batch.reads
    called, flows = take_rows(inserts.called, hits["read"].astype(np.int64)), edits.values["flow"]
    values = inserts.reads.values[inserts.reads.offsets[hits["read"]].repeat(edits.lengths) + np.maximum(flows - 1, 0)]
    signals = signal_table(batch.evidence)[values]
    is_doubtful = (flows > 0) & (np.abs(signals - np.rint(signals)) >= _DOUBTFUL_SIGNAL)
    alleles = np.empty(len(flows), ALLELE)
    return alleles[: _list_alleles(hits, edits, is_doubtful, called, apply_edits(called, edits), alleles)]
