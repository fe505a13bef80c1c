"""Where a read leaves its fragment and runs into the adapter, or into a long tail."""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, subkernel
from flatengine.kits.catalogue import USUAL_ADAPTERS
from flatengine.libprep.tails import TAIL_ERROR
from flatengine.placer.evidence.records import Record
from flatengine.placer.search.mates import count_differences, mate_word

_ADAPTER_BASES = 12
_OVERLAP_BASES = 20
_TAIL_BASES = (0, 2)  # A, and the G that a two-colour sequencer calls for no signal
_LONG_TAIL = 20  # bases; the alignment clips a shorter tail by itself


def _word(sequence: str) -> np.uint64:
    return np.uint64(int(sequence.ljust(32, "A").translate(str.maketrans("ACGT", "0123")), 4))


_TRUSEQ, _NEXTERA = map(_word, USUAL_ADAPTERS)


@inlined
def _adapter_differences(word: np.uint64, length: int) -> int:
    return min(count_differences(word, _TRUSEQ, length), count_differences(word, _NEXTERA, length))


@subkernel
def length_before_adapter(mate: Record, other: Record) -> int:
    """A fragment ends where the other mate began, if what follows is a common adapter or alike in both mates.

    A read with no mate, or next to no fragment, is cut at a common adapter alone.
    """
    paired = other.length >= _OVERLAP_BASES
    if paired:
        ending = mate_word(other, 1, other.length - _OVERLAP_BASES)
        for end in range(mate.length - 1, _OVERLAP_BASES - 1, -1):
            if count_differences(mate_word(mate, 0, end - _OVERLAP_BASES), ending, _OVERLAP_BASES) <= 3:
                tail, length = mate_word(mate, 0, end), min(mate.length - end, _ADAPTER_BASES)
                differences = _adapter_differences(tail, length)
                if end + length <= other.length:
                    differences = min(differences, count_differences(tail, mate_word(other, 0, end), length))
                if differences <= (length + 2) // 4:
                    return end
    for end in range(min(_OVERLAP_BASES, mate.length - _ADAPTER_BASES) if paired else mate.length - 5):
        length = min(mate.length - end, _ADAPTER_BASES)
        if _adapter_differences(mate_word(mate, 0, end), length) <= (0 if paired else length // _ADAPTER_BASES):
            return end
    return mate.length


@subkernel
def length_before_tail(bases: NDArray[np.uint8]) -> int:
    """A tail that is a third of a read or more would cost so much to clip that the rest could go unplaced."""
    for base in _TAIL_BASES:
        score, best, start = 0, 0, len(bases)
        for at in range(len(bases) - 1, -1, -1):
            score += 1 if bases[at] == base else -TAIL_ERROR
            if score > best:
                best, start = score, at
            elif score < best - 2 * TAIL_ERROR:
                break
        if best >= max(_LONG_TAIL, len(bases) // 3):
            return start
    return len(bases)
