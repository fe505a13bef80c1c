"""Ultima's run-length probabilities from BAM records.

A base's quality is the probability that its run has the length that `tp` gives, as an offset from the called one. `t0`
is the probability that a neighbouring flow, called empty, held a base.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.records import Records
from flatengine.bam.tags import Tags
from flatengine.core.arrays import ByteArray
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.reads.flow_space import to_flows
from flatengine.reads.flows import MAX_FLOWS, UNCALLED
from flatengine.reads.probabilities import FAR_LEVELS, FAR_OFFSETS, FIRST_FAR, MAX_FAR_LENGTH, NEAR_LEVELS, NO_EVIDENCE

_MAX_LENGTH = FIRST_FAR // 256 - 2
_PROBABILITIES = 10 ** (-np.arange(256) / 10)  # of an error, by Phred value
_TEXT_OFFSET = 33  # `t0` spells its qualities as FASTQ does
_NO_T0 = 255  # in place of a quality, in a record without that tag
_UNCALLED_LONGER = 0.25  # the probability that a flow of an N held the base. Derived: it is one of four.
# The probability that a run is longer than called, where the call is only a lower bound: a run at either end may have
# been trimmed, and the longest length that is called stands for all longer ones. A guess.
_CENSORED_LONGER = 0.5
_NEAREST, _NEAREST_FAR = (np.abs(np.arange(16)[:, None] - levels).argmin(1) for levels in (NEAR_LEVELS, FAR_LEVELS))


class _BaseEvidence(NamedTuple):
    """One value for each base of all the reads, as sequenced."""

    qualities: ByteArray
    changes: NDArray[np.int8]  # `tp`: the change of its run's length whose probability the quality gives
    zeros: ByteArray  # `t0`, as Phred values


@inlined
def _level(probability: float) -> int:
    """-log2 of a probability, rounded."""
    return min(max(int64(0.5 - math.log2(probability)), 1), NO_EVIDENCE - 1) if probability else NO_EVIDENCE


@inlined
def _value(length: int, shorter: float, longer: float, far: int, far_probability: float) -> int:
    """As `reads.probabilities` describes it. `far` numbers one of FAR_OFFSETS."""
    if not far_probability or length > MAX_FAR_LENGTH:
        return 256 * min(length, _MAX_LENGTH) + 16 * _level(shorter) + _level(longer)
    cell = ((length - 1) * len(NEAR_LEVELS) + _NEAREST[_level(shorter)]) * len(NEAR_LEVELS) + _NEAREST[_level(longer)]
    return FIRST_FAR + (cell * len(FAR_OFFSETS) + far) * len(FAR_LEVELS) + _NEAREST_FAR[_level(far_probability)]


@inlined
def _probability_of(offset: int, qualities: ByteArray, changes: NDArray[np.int8], start: int, stop: int) -> float:
    """That a run's length is off by `offset`. Two bases, mirrored about the run's middle, each carry half of it."""
    probability = 0.0
    for index in range(start, stop):
        probability += _PROBABILITIES[qualities[index]] * (changes[index] == offset)
    return probability


@kernel
def _add_levels(flows: Ragged, base_flows: Ragged, evidence: _BaseEvidence, max_run: int) -> None:
    """Turn `flows` from hundredths of called lengths into PROBABILITIES, and fill in the flow of each base."""
    qualities, changes, zeros = evidence
    for row in range(len(flows.offsets) - 1):
        first, end = base_flows.offsets[row], base_flows.offsets[row + 1]
        values = flows.values[flows.offsets[row] : flows.offsets[row + 1]]
        base = first
        uncalled = 0
        for flow in range(len(values)):
            length = int64(values[flow]) // 100
            shorter = longer = far_probability = 0.0
            far = 0
            if values[flow] == UNCALLED:
                uncalled += 1
                longer = _UNCALLED_LONGER
                base_flows.values[base] = flow
                base += uncalled % 4 == 0
            elif length:
                stop = base + length
                farthest = 0
                for index in range(base, stop):
                    shorter += _PROBABILITIES[qualities[index]] * (changes[index] == -1)
                    longer += _PROBABILITIES[qualities[index]] * (changes[index] == 1)
                    base_flows.values[index] = flow
                    farthest = max(farthest, abs(changes[index]))
                for number in range(len(FAR_OFFSETS) if farthest > 1 else 0):
                    probability = _probability_of(FAR_OFFSETS[number], qualities, changes, base, stop)
                    if probability > far_probability:
                        far, far_probability = number, probability
                if base == first or stop == end or length >= max_run:
                    longer = _CENSORED_LONGER
                base = stop
            elif first < base < end and zeros[base] < _NO_T0:
                longer = _PROBABILITIES[max(zeros[base - 1], zeros[base])]
            values[flow] = _value(length, shorter, longer, far, far_probability)


def ultima_flows(records: Records, order: str, max_run: int) -> tuple[Ragged, Ragged]:
    """Values, and the flow of each base. Each record must have a `tp` for each base."""
    tags, bases = Tags(records, "tp", "t0"), records.bases()
    changes = records.as_sequenced(tags.array_spans("tp", "c")[0]).view(np.int8)
    texts = tags.texts("t0")
    has_text = texts.lengths == records.lengths
    zeros = records.as_sequenced(np.where(has_text, texts.starts, records.quality_starts)) - _TEXT_OFFSET
    zeros[~has_text.repeat(records.lengths)] = _NO_T0
    flows = to_flows(bases, order)
    base_flows = Ragged(np.full(len(bases.values), MAX_FLOWS, np.int16), bases.offsets)
    qualities = records.as_sequenced(records.quality_starts)
    _add_levels(flows, base_flows, _BaseEvidence(qualities, changes, zeros), max_run)
    return flows, base_flows
