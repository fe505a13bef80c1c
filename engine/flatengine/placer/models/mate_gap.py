"""The insert size, and the gap between mates: its convolution with the lengths of the introns in between."""

from dataclasses import replace

import numpy as np

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.introns.lengths import IntronLengths
from flatengine.placer.evidence.records import EXACT_LENGTHS, LENGTH_SLOTS, LENGTH_STEP
from flatengine.placer.summary import InsertSize

VAGUE_INSERT = InsertSize(250.0, 120.0, {}, (0.7, 0.24, 0.05, 0.01))

_FEWEST_PAIRS = 30
_STRAY_SHARE, _STRAY_WIDTH = 0.02, 3.0  # real libraries have heavier tails than a normal
_ANY_LENGTH = 1e-7  # the probability of each length under EXACT_LENGTHS that is far from the usual
_LEAST = 1e-14

# The length that each slot of a table by length stands for.
SLOT_LENGTHS = np.append(
    np.arange(EXACT_LENGTHS), EXACT_LENGTHS + LENGTH_STEP // 2 + LENGTH_STEP * np.arange(LENGTH_SLOTS - EXACT_LENGTHS)
)


def slots_of(lengths: IntArray) -> IntArray:
    return (SLOT_LENGTHS - np.where(SLOT_LENGTHS < EXACT_LENGTHS, 0, LENGTH_STEP // 2)).searchsorted(
        lengths, "right"
    ) - 1


def _convolve(first: FloatArray, second: FloatArray) -> FloatArray:
    size = 2 * len(first)
    return np.maximum(np.fft.irfft(np.fft.rfft(first, size) * np.fft.rfft(second, size))[: len(first)], 0)


def _normal(lengths: IntArray, mean: float, deviation: float) -> FloatArray:
    return np.exp(-0.5 * ((lengths - mean) / deviation) ** 2) / (deviation * np.sqrt(2 * np.pi))


def gap_tables(insert: InsertSize, introns: IntronLengths) -> FloatArray:
    """By number of introns between the mates, the probability of each slot's distance between their outer ends."""
    lengths = np.arange(2 * EXACT_LENGTHS)
    fine = (1 - _STRAY_SHARE) * _normal(lengths, insert.mean, insert.deviation) + _ANY_LENGTH * (
        lengths < EXACT_LENGTHS - 1
    )
    fine += _STRAY_SHARE * _normal(lengths, insert.mean, _STRAY_WIDTH * insert.deviation)
    # Long distances are summed in steps, each at its nearest multiple.
    steps = LENGTH_STEP * np.arange(SLOT_LENGTHS[-1] // LENGTH_STEP + 2)
    nearest, fine_introns = (lengths + LENGTH_STEP // 2) // LENGTH_STEP, introns.probabilities(lengths)
    coarse, coarse_introns = (
        np.bincount(nearest, fine, len(steps)).astype(float),
        introns.probabilities(steps) * LENGTH_STEP,
    )
    coarse_introns[: nearest[-1]] = np.bincount(nearest, fine_introns)[:-1]
    tables = []
    for _ in insert.intron_shares:
        tables.append(
            np.append(fine[:EXACT_LENGTHS], np.interp(SLOT_LENGTHS[EXACT_LENGTHS:], steps, coarse) / LENGTH_STEP)
        )
        fine, coarse = _convolve(fine, fine_introns), _convolve(coarse, coarse_introns)
    return np.maximum(tables, _LEAST)


def fit_insert_size(sizes: IntArray, spans: IntArray, introns: IntronLengths) -> InsertSize:
    """From unique pairs' insert sizes, and the spans on the genome of those whose mates leave a gap.

    As in BWA, a pair is regular unless it lies far outside the quartiles.
    """
    if len(sizes) < _FEWEST_PAIRS:
        return VAGUE_INSERT
    low, high = np.percentile(sizes, [25, 75])
    regular = sizes[(sizes >= low - 3 * (high - low)) & (sizes <= min(high + 3 * (high - low), EXACT_LENGTHS))]
    if len(regular) < _FEWEST_PAIRS:
        return VAGUE_INSERT
    observed = dict(zip(*(column.tolist() for column in np.unique(regular, return_counts=True)), strict=True))
    insert = InsertSize(float(regular.mean()), max(float(regular.std()), 5.0), observed, VAGUE_INSERT.intron_shares)
    slots, counts = np.unique(slots_of(spans), return_counts=True)
    likelihoods, shares = gap_tables(insert, introns)[:, slots], np.array(insert.intron_shares)
    for _ in range(30):
        joint = shares[:, None] * likelihoods
        shares = (joint / joint.sum(axis=0) @ counts + 10 * np.array(insert.intron_shares)) / (len(spans) + 10)
    return replace(insert, intron_shares=tuple(shares.tolist()))
