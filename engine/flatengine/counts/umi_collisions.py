"""How likely a molecule is to draw each UMI, and so how many molecules drew one that another had.

UMIs are not all equally likely: synthesis favours some bases, and designs such as NNNRYNNN rule some out.
"""

from typing import NamedTuple

import numpy as np

from flatengine.core.arrays import ByteArray, FloatArray, IntArray

_UNEVEN = 11.3  # the chi-squared, of 3 degrees of freedom, that four equally likely bases pass once in a hundred times
_HALVINGS = 30  # of the range in which the number of molecules lies


class Draws(NamedTuple):
    """Both are by UMI."""

    probability: FloatArray  # that a molecule of its place draws it
    space: FloatArray  # how many equally likely UMIs would be shared as often as its place's are


def draws_of(places: IntArray, letters: ByteArray, reads: IntArray) -> Draws:
    """From the bases at each position among a place's reads, shrunk to evenness as in James and Stein's estimate."""
    totals = np.bincount(places, reads)
    independent = totals**2 / np.bincount(places, reads**2.0)  # Kish's effective sample size, as reads are copies
    probability, sameness = np.ones(len(places)), np.ones(len(totals))
    for row in letters:
        is_base = row == np.frombuffer(b"ACGT", np.uint8)[:, None]
        counts = np.stack([np.bincount(places, reads * each) for each in is_base])
        excess = (counts - counts.mean(axis=0)) / totals  # [base, place]
        chi_squared = 4 * independent * (excess**2).sum(axis=0)
        excess *= 1 - _UNEVEN / np.maximum(chi_squared, _UNEVEN)
        probability *= 1 / 4 + is_base.any(axis=0) * excess[is_base.argmax(axis=0), places]
        sameness *= 1 / 4 + (excess**2).sum(axis=0)
    return Draws(probability, 1 / sameness[places])


def likeliest_molecules(places: IntArray, posteriors: FloatArray, draws: Draws) -> FloatArray:
    """For each place, the number of draws that most likely gave its distinct UMIs, which count by their `posteriors`.

    At that number M, the sum of p / (1 - (1 - p)^M) over them is 1. If k of K equally likely UMIs were drawn, M is
    about -K ln(1 - k/K). It is at most what would leave half a UMI undrawn, since all K fit ever larger numbers.
    """
    used, space = np.bincount(places, posteriors), np.bincount(places, draws.space) / np.bincount(places)
    low, high = used, np.maximum(space * np.log(2 * space), used)
    weights, log_missed = posteriors * draws.probability, np.log1p(-draws.probability)
    for _ in range(_HALVINGS):
        middle = np.sqrt(low * high)
        is_too_few = np.bincount(places, weights / -np.expm1(middle[places] * log_missed)) > 1
        low, high = np.where(is_too_few, middle, low), np.where(is_too_few, high, middle)
    return low.astype(np.float64)
