"""The letters of FASTQ records as base codes and Phred values."""

import numpy as np

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import AMBIGUOUS, CODES
from flatengine.core.kernels import kernel
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names
from flatengine.reads.batch import MAX_QUALITY, ReadBatch
from flatengine.reads.fastq_lines import BASES, QUALITIES, Lines

_FOREIGN = 128  # a bit that no base code or quality has
_BASE_CODES = np.array(
    [CODES[byte] if chr(byte).upper() in f"ACGTU{AMBIGUOUS}." else _FOREIGN for byte in range(256)], np.uint8
)
_LOWEST_64 = ord(";")  # Solexa's -5


def _quality_table(offset: int) -> ByteArray:
    table = np.full(256, _FOREIGN, np.uint8)
    table[offset:127] = np.minimum(np.arange(127 - offset), MAX_QUALITY)
    if offset == 64:
        table[_LOWEST_64:64] = np.rint(10 * np.log10(10 ** (np.arange(-5, 0) / 10) + 1))
    return table


def guess_offset(sample: Lines) -> int:
    """Letters that fit both offsets are read with today's, 33, unless that gives qualities that no sequencer does."""
    letters = sample.values(QUALITIES)
    return 64 if len(letters) and letters.min() >= _LOWEST_64 and ord("S") < letters.max() <= ord("n") else 33


@kernel
def _translate(
    text: ByteArray, starts: IntArray, table: ByteArray, target: ByteArray, places: IntArray, ends: IntArray
) -> int:
    """Returns the first row that has a foreign letter, or -1."""
    for row in range(len(starts)):
        letters, values = text[starts[row] :], target[places[row] : ends[row]]
        seen = 0
        for place in range(len(values)):
            values[place] = value = table[letters[place]]
            seen |= value
        if seen & _FOREIGN:
            return row
    return -1


def _fill(lines: Lines, line: int, table: ByteArray, target: ByteArray, places: IntArray, meaning: str) -> None:
    starts, lengths = lines.starts[line], lines.lengths[line]
    if (row := _translate(lines.text, starts.copy(), table, target, places.copy(), places + lengths)) >= 0:
        letters = lines.text[starts[row] :][: lengths[row]]
        raise lines.fault(row, f"has {chr(letters[table[letters].argmax()])!r}, which is not {meaning}")


def decoded(names: Names, sides: list[tuple[Lines, int]], paired: bool) -> ReadBatch:
    """`sides` are the lines and quality offset of each file, whose reads take turns."""
    bases = Ragged.empty(np.column_stack([lines.lengths[BASES] for lines, _ in sides]).ravel())
    qualities = np.empty_like(bases.values)
    for side, (lines, offset) in enumerate(sides):
        places = bases.offsets[side : -1 : len(sides)]
        _fill(lines, BASES, _BASE_CODES, bases.values, places, "a base")
        _fill(lines, QUALITIES, _quality_table(offset), qualities, places, f"a Phred+{offset} quality")
    return ReadBatch(names.as_ragged(), bases, qualities, paired, sides[0][0].fraction)


def single_batch(lines: Lines, offset: int) -> ReadBatch:
    lines.check()
    return decoded(lines.names, [(lines, offset)], paired=False)
