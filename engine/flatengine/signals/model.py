"""The signal model: P(signal | run length) for each nucleotide.

Its `core` is the distributions of Vacic et al. 2008, §7; the heavy tails of `SignalModel` go beyond the paper.
Parameters are in units of signal, where one base gives about 1. `values` are signals in hundredths.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval, Len
from numpy.typing import NDArray

from flatengine.core.numerics import normal_density
from flatengine.core.records import load_record, save_record
from flatengine.reads.flows import called_lengths

FORMAT_VERSION = 1
FITTED_LENGTHS = 4  # longer runs are too rare to fit, and follow the trend of these. From Vacic et al. 2008, §7.
# A negative flow's signal is a histogram of so many hundredths, and exponential above. From Vacic et al. 2008, §7.
NEGATIVE_BINS = 50
CONFIDENT_ODDS = 100  # a signal is confident of its call if that is so many times likelier than another. A guess.
_MIDDLE_LENGTH = 2.5  # From the mean of the fitted lengths.
_SLOPE_WEIGHTS = (-0.3, -0.1, 0.1, 0.3)  # From least squares: (l − 2.5) / Σ (l − 2.5)² for the fitted lengths l.
_MIN_SPREAD_SLOPE = 0.02  # the standard deviation of longer runs grows by at least this for each base. A guess.
_WIDE_SCALE, _WIDE_SCALE_OFFSET = 1.5, 0.05  # the Laplace scale, in standard deviations and added to that. A guess.
_SLIPS = {1: 0.85, 2: 0.12, 3: 0.03}  # the fraction of slips that are of so many bases, either way. A guess.
_RUN_RATIO = 0.4  # how often a flow has a run one base longer, relative to each length. A guess.

Share = Annotated[float, Interval(gt=0, le=0.5)]
Positive = Annotated[float, Interval(gt=0, le=10)]


@dataclass(frozen=True)
class NucleotideModel:
    means: Annotated[tuple[Positive, ...], Len(4, 4)]  # of lengths 1 to 4
    spreads: Annotated[tuple[Positive, ...], Len(4, 4)]  # their standard deviations
    negative_histogram: Annotated[tuple[Positive, ...], Len(NEGATIVE_BINS, NEGATIVE_BINS)]  # sums to 1
    negative_tail_share: Share  # of negative flows, those with a signal of 0.5 or more
    negative_tail_mean: Positive  # the mean of their excess over 0.5
    observed: tuple[int, ...] = field(default=(), repr=False)  # the flows it was fitted to, by signal in hundredths

    def mean(self, lengths: NDArray[Any]) -> NDArray[np.float64]:
        """Past the fitted lengths it is in proportion to the length."""
        fitted = np.array(self.means)[np.clip(lengths, 1, FITTED_LENGTHS) - 1]
        return np.where(lengths > FITTED_LENGTHS, fitted * lengths / FITTED_LENGTHS, fitted)

    def spread(self, lengths: NDArray[Any]) -> NDArray[np.float64]:
        """The standard deviation. Past the fitted lengths it follows the least-squares line through theirs."""
        fitted = np.array(self.spreads)[np.clip(lengths, 1, FITTED_LENGTHS) - 1]
        slope = max(np.dot(self.spreads, _SLOPE_WEIGHTS), _MIN_SPREAD_SLOPE)
        return np.where(lengths > FITTED_LENGTHS, np.mean(self.spreads) + slope * (lengths - _MIDDLE_LENGTH), fitted)

    def core(self, lengths: NDArray[Any], values: NDArray[Any]) -> NDArray[np.float64]:
        """P(value | length) as in the paper: normal for a run, and a histogram with an exponential tail for none."""
        normal = normal_density(values, 100 * self.mean(lengths), 100 * self.spread(lengths))
        ratio = np.exp(-0.01 / self.negative_tail_mean)
        tail = self.negative_tail_share * (1 - ratio) * ratio ** np.maximum(values - NEGATIVE_BINS, 0)
        head = (1 - self.negative_tail_share) * np.array(self.negative_histogram)[np.minimum(values, NEGATIVE_BINS - 1)]
        return np.where(lengths > 0, normal, np.where(values < NEGATIVE_BINS, head, tail))


@dataclass(frozen=True)
class SignalModel:
    """A mixture for each run length, since real signals have heavier tails than the paper's:

        P(value | length) = (1 − w − s) core + w Laplace + s Σ_d P(d) core of (length ± d)

    The *wide* signals, a fraction w, have a Laplace distribution around the core's mean. The *slips*, a fraction s,
    look like a clean run of another length.
    """

    nucleotides: Annotated[tuple[NucleotideModel, ...], Len(4, 4)]  # A, C, G, T
    wide_shares: Annotated[tuple[Share, ...], Len(5, 5)]  # of lengths 0 to 4
    slip_shares: Annotated[tuple[Share, ...], Len(5, 5)]
    length_shares: tuple[tuple[float, ...], ...] = ()  # [base][length]: frequencies in the flows it was fitted to

    def components(self, base: int, lengths: NDArray[Any], values: NDArray[Any]) -> list[NDArray[np.float64]]:
        """The core, wide and slip parts of `density`."""
        nucleotide = self.nucleotides[base]
        fitted = np.minimum(lengths, FITTED_LENGTHS)
        wide, slip = np.array(self.wide_shares)[fitted], np.array(self.slip_shares)[fitted]
        centre = np.where(lengths > 0, 100 * nucleotide.mean(lengths), 0)
        scale = 100 * (_WIDE_SCALE * nucleotide.spread(lengths) + _WIDE_SCALE_OFFSET)
        laplace = np.exp(-np.abs(values - centre) / scale) / (2 * scale)
        # The core is worked out once, for every length that a slip can reach.
        shortest = max(lengths.min() - len(_SLIPS), 0)
        reachable = np.arange(shortest, lengths.max() + len(_SLIPS) + 1)
        table = nucleotide.core(reachable[:, None], np.arange(values.min(), values.max() + 1))
        columns = values - values.min()

        def core(of_lengths: NDArray[Any]) -> NDArray[np.float64]:
            return table[of_lengths - shortest, columns]

        slipped = sum(
            share * (core(np.abs(lengths - bases)) + core(lengths + bases)) / 2 for bases, share in _SLIPS.items()
        )
        return [(1 - wide - slip) * core(lengths), wide * laplace, slip * slipped]

    def density(self, base: int, lengths: NDArray[Any], values: NDArray[Any]) -> NDArray[np.float64]:
        """P(value | length), for each hundredth of signal. The two arrays broadcast."""
        core, wide, slip = self.components(base, lengths, values)
        return core + wide + slip

    def miscall_rates(self, base: int, lengths: NDArray[Any]) -> NDArray[np.float64]:
        """How often rounding the signal gives another length."""
        values = np.arange(100 * (lengths.max() + 4))
        density = self.density(base, lengths[:, None], values)
        return (density * (called_lengths(values) != lengths[:, None])).sum(1) / density.sum(1)

    def confident_miscall_fraction(self) -> float:
        """The fraction of miscalls whose signal favours another length over the true one by CONFIDENT_ODDS."""
        lengths = np.arange(FITTED_LENGTHS + 3)[:, None]
        values = np.arange(100 * lengths.max() + 50)  # all that are called as one of these
        densities = np.array([self.density(base, lengths, values) for base in range(4)])
        miscalls = densities * (called_lengths(values) != lengths) * _RUN_RATIO**lengths
        is_confident = CONFIDENT_ODDS * densities < densities.max(1, keepdims=True)
        return float(miscalls[is_confident].sum() / miscalls.sum())

    def save(self, path: Path) -> None:
        save_record(path, self, "signal model", FORMAT_VERSION)

    @classmethod
    def load(cls, path: Path) -> "SignalModel":
        return load_record(path, cls, "signal model", FORMAT_VERSION)


def _default_model() -> SignalModel:
    """The built-in model, which is also the prior of every fit.

    The means are from Vacic et al. 2008, §2. Every other number is a guess, meant to be broad enough for 454 and Ion.
    """
    lengths = np.arange(1, FITTED_LENGTHS + 1)
    signals = np.arange(NEGATIVE_BINS) / 100
    negative = np.exp(-0.5 * ((signals - 0.08) / 0.14) ** 2)
    nucleotide = NucleotideModel(
        means=tuple((0.98956 * lengths + 0.0186).tolist()),
        spreads=tuple((0.09 + 0.05 * lengths).tolist()),
        negative_histogram=tuple((negative / negative.sum()).tolist()),
        negative_tail_share=0.004,
        negative_tail_mean=0.08,
    )
    return SignalModel(
        nucleotides=(nucleotide,) * 4,
        wide_shares=(0.002, 0.01, 0.01, 0.01, 0.01),
        slip_shares=(0.0002, 0.0005, 0.001, 0.002, 0.004),
    )


DEFAULT_MODEL = _default_model()
