"""Where a read leaves its insert and runs into one of the usual adapters, or into a long tail."""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, subkernel
from flatengine.kits.catalogue import USUAL_ADAPTERS
from flatengine.libprep.trim.tails import TAIL_MISMATCH_PENALTY
from flatengine.placer.search.packed_reads import PackedRead, count_differences, read_word

_ADAPTER_BASES = min(map(len, USUAL_ADAPTERS))
_MIN_ADAPTER_BASES = 6  # at the end of a read that has no mate to confirm them. A guess.
_OVERLAP_BASES = 20  # that are compared where the mates would overlap. A guess.
_MAX_OVERLAP_DIFFERENCES = 3  # among those. A guess.
_BASES_PER_ADAPTER_DIFFERENCE = 4  # after such an overlap, one base in so many may differ from the adapter. A guess.

_TAIL_BASES = (0, 2)  # A, and the G that a two-colour sequencer calls for no signal
_MIN_TAIL = 20  # bases; the alignment soft-clips a shorter tail by itself. A guess.
_TAIL_DIVISOR = 3  # a tail is cut only if it is also 1 / this of its read. A guess.
_TAIL_X_DROP = 2 * TAIL_MISMATCH_PENALTY  # the fall in a tail's score at which no longer tail is sought. A guess.


def _word(sequence: str) -> np.uint64:
    return np.uint64(int(sequence.ljust(32, "A").translate(str.maketrans("ACGT", "0123")), 4))


_TRUSEQ, _NEXTERA = map(_word, USUAL_ADAPTERS)


@inlined
def _adapter_differences(word: np.uint64, length: int) -> int:
    return min(count_differences(word, _TRUSEQ, length), count_differences(word, _NEXTERA, length))


@subkernel
def length_before_adapter(read: PackedRead, mate: PackedRead) -> int:
    """The bases of a read that belong to its insert. A single read has a `mate` of no length.

    The insert ends where the mate began, if what follows is a usual adapter or is alike in both mates. Without a mate,
    or with an insert too short to show the overlap, the adapter's sequence alone decides.
    """
    paired = mate.length >= _OVERLAP_BASES
    if paired:
        ending = read_word(mate, 1, mate.length - _OVERLAP_BASES)
        for end in range(read.length - 1, _OVERLAP_BASES - 1, -1):
            overlap = read_word(read, 0, end - _OVERLAP_BASES)
            if count_differences(overlap, ending, _OVERLAP_BASES) <= _MAX_OVERLAP_DIFFERENCES:
                rest = read_word(read, 0, end)
                length = min(read.length - end, _ADAPTER_BASES)
                differences = _adapter_differences(rest, length)
                if end + length <= mate.length:
                    differences = min(differences, count_differences(rest, read_word(mate, 0, end), length))
                if differences <= (length + _BASES_PER_ADAPTER_DIFFERENCE // 2) // _BASES_PER_ADAPTER_DIFFERENCE:
                    return end
    ends = min(_OVERLAP_BASES, read.length - _ADAPTER_BASES) if paired else read.length - _MIN_ADAPTER_BASES + 1
    for end in range(ends):
        length = min(read.length - end, _ADAPTER_BASES)
        # Only a single read that shows all of the adapter's known bases may have a mismatch in them.
        if _adapter_differences(read_word(read, 0, end), length) <= (0 if paired else length // _ADAPTER_BASES):
            return end
    return read.length


@subkernel
def length_before_tail(bases: NDArray[np.uint8]) -> int:
    """The bases before a long poly-A or poly-G tail, which would cost so much to clip that the rest could go unplaced.

    The tail is the suffix with the best score, at +1 for its own base and -TAIL_ERROR for any other.
    """
    for base in _TAIL_BASES:
        score = best = 0
        start = len(bases)
        for offset in range(len(bases) - 1, -1, -1):
            score += 1 if bases[offset] == base else -TAIL_MISMATCH_PENALTY
            if score > best:
                best, start = score, offset
            elif score < best - _TAIL_X_DROP:
                break
        if best >= max(_MIN_TAIL, len(bases) // _TAIL_DIVISOR):
            return start
    return len(bases)
