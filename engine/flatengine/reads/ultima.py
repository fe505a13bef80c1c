"""Ultima's run-length probabilities from BAM records.

A base's quality is the chance that its run has the length that `tp` gives, as an offset from the called one. `t0`
is the chance that a neighbouring flow, called empty, held a base.
"""

import math

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.records import Records
from flatengine.bam.tags import Tags
from flatengine.core.arrays import ByteArray
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.reads.flow_space import to_flows
from flatengine.reads.flows import MAX_FLOWS, UNCALLED
from flatengine.reads.probabilities import FAR_LEVELS, FAR_OFFSETS, FIRST_FAR, LONGEST_FAR, NEAR_LEVELS, NO_EVIDENCE

_MAX_LENGTH = FIRST_FAR // 256 - 2
_CHANCES = 10 ** (-np.arange(256) / 10)  # of an error, by Phred value
_TEXT_OFFSET = 33  # `t0` spells its qualities as FASTQ does
_NEAREST, _NEAREST_FAR = (np.abs(np.arange(16)[:, None] - levels).argmin(1) for levels in (NEAR_LEVELS, FAR_LEVELS))


@inlined
def _level(chance: float) -> int:
    return min(max(int64(0.5 - math.log2(chance)), 1), NO_EVIDENCE - 1) if chance else NO_EVIDENCE


@inlined
def _value(length: int, shorter: float, longer: float, far: int, far_chance: float) -> int:
    """As `reads.probabilities` describes it. `far` numbers one of FAR_OFFSETS."""
    if not far_chance or length > LONGEST_FAR:
        return 256 * min(length, _MAX_LENGTH) + 16 * _level(shorter) + _level(longer)
    cell = ((length - 1) * len(NEAR_LEVELS) + _NEAREST[_level(shorter)]) * len(NEAR_LEVELS) + _NEAREST[_level(longer)]
    return FIRST_FAR + (cell * len(FAR_OFFSETS) + far) * len(FAR_LEVELS) + _NEAREST_FAR[_level(far_chance)]


@inlined
def _chance_of(offset: int, qualities: ByteArray, changes: NDArray[np.int8], start: int, stop: int) -> float:
    """Mirrored bases of a run each carry half of it."""
    chance = 0.0
    for place in range(start, stop):
        chance += _CHANCES[qualities[place]] * (changes[place] == offset)
    return chance


@kernel
def _add_levels(
    flows: Ragged, base_flows: Ragged, qualities: ByteArray, changes: NDArray[np.int8], zeros: ByteArray, longest: int
) -> None:
    """Turn hundredths of called lengths into PROBABILITIES. `zeros` are `t0`'s qualities, 255 without it."""
    for row in range(len(flows.offsets) - 1):
        first, end = base_flows.offsets[row], base_flows.offsets[row + 1]
        values, base, uncalled = flows.values[flows.offsets[row] : flows.offsets[row + 1]], first, 0
        for flow in range(len(values)):
            length, shorter, longer, far, far_chance = int64(values[flow]) // 100, 0.0, 0.0, 0, 0.0
            if values[flow] == UNCALLED:
                uncalled, longer = uncalled + 1, 0.25
                base_flows.values[base] = flow
                base += uncalled % 4 == 0
            elif length:
                stop, farthest = base + length, 0
                for place in range(base, stop):
                    shorter += _CHANCES[qualities[place]] * (changes[place] == -1)
                    longer += _CHANCES[qualities[place]] * (changes[place] == 1)
                    base_flows.values[place], farthest = flow, max(farthest, abs(changes[place]))
                for number in range(len(FAR_OFFSETS) if farthest > 1 else 0):
                    chance = _chance_of(FAR_OFFSETS[number], qualities, changes, base, stop)
                    if chance > far_chance:
                        far, far_chance = number, chance
                # A run at either end may have been cut, and the longest class stands for all longer ones.
                if base == first or stop == end or length >= longest:
                    longer = 0.5
                base = stop
            elif first < base < end and zeros[base] < 255:
                longer = _CHANCES[max(zeros[base - 1], zeros[base])]
            values[flow] = _value(length, shorter, longer, far, far_chance)


def ultima_flows(records: Records, order: str, longest_run: int) -> tuple[Ragged, Ragged]:
    """Values, and the flow of each base. Each record must have a `tp` for each base."""
    tags, bases = Tags(records, "tp", "t0"), records.bases()
    changes = records.as_sequenced(tags.array_spans("tp", "c")[0]).view(np.int8)
    texts = tags.texts("t0")
    has_text = texts.lengths == records.lengths
    zeros = records.as_sequenced(np.where(has_text, texts.starts, records.quality_starts)) - _TEXT_OFFSET
    zeros[~has_text.repeat(records.lengths)] = 255
    flows, base_flows = to_flows(bases, order), Ragged(np.full(len(bases.values), MAX_FLOWS, np.int16), bases.offsets)
    _add_levels(flows, base_flows, records.as_sequenced(records.quality_starts), changes, zeros, longest_run)
    return flows, base_flows
