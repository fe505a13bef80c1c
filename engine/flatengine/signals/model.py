"""The signal model: for each nucleotide, the chance of each signal given each run length."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval, Len
from numpy.typing import NDArray

from flatengine.core.records import load_record, save_record
from flatengine.reads.flows import called_lengths

FORMAT_VERSION = 1
FITTED_LENGTHS = 4  # longer runs are too rare to fit, and follow the trend of these
NEGATIVE_BINS = 50  # a negative flow's signal is a histogram below 0.5, and an exponential above
_SLIPS = {1: 0.85, 2: 0.12, 3: 0.03}  # by how many bases

Share = Annotated[float, Interval(gt=0, le=0.5)]
Positive = Annotated[float, Interval(gt=0, le=10)]


@dataclass(frozen=True)
class NucleotideModel:
    means: Annotated[tuple[Positive, ...], Len(4, 4)]  # of lengths 1 to 4
    spreads: Annotated[tuple[Positive, ...], Len(4, 4)]
    negative_histogram: Annotated[tuple[Positive, ...], Len(NEGATIVE_BINS, NEGATIVE_BINS)]  # sums to 1
    negative_tail_share: Share
    negative_tail_mean: Positive  # above 0.5
    observed: tuple[int, ...] = field(default=(), repr=False)  # the flows it was fitted to, by signal in hundredths

    def mean(self, lengths: NDArray[Any]) -> NDArray[np.float64]:
        fitted = np.array(self.means)[np.clip(lengths, 1, FITTED_LENGTHS) - 1]
        return np.where(lengths > FITTED_LENGTHS, fitted * lengths / FITTED_LENGTHS, fitted)

    def spread(self, lengths: NDArray[Any]) -> NDArray[np.float64]:
        fitted = np.array(self.spreads)[np.clip(lengths, 1, FITTED_LENGTHS) - 1]
        slope = max(np.dot(self.spreads, (-0.3, -0.1, 0.1, 0.3)), 0.02)  # of the least-squares line
        return np.where(lengths > FITTED_LENGTHS, np.mean(self.spreads) + slope * (lengths - 2.5), fitted)

    def core(self, lengths: NDArray[Any], values: NDArray[Any]) -> NDArray[np.float64]:
        """The paper's model: the chance of a signal in hundredths, given a length."""
        spread = 100 * self.spread(lengths)
        normal = np.exp(-0.5 * ((values - 100 * self.mean(lengths)) / spread) ** 2) / (spread * np.sqrt(2 * np.pi))
        ratio = np.exp(-0.01 / self.negative_tail_mean)
        tail = self.negative_tail_share * (1 - ratio) * ratio ** np.maximum(values - NEGATIVE_BINS, 0)
        head = (1 - self.negative_tail_share) * np.array(self.negative_histogram)[np.minimum(values, NEGATIVE_BINS - 1)]
        return np.where(lengths > 0, normal, np.where(values < NEGATIVE_BINS, head, tail))


@dataclass(frozen=True)
class SignalModel:
    """Real tails are heavier than the paper's. So a share of signals is `wide`, a Laplace curve around the mean, and
    a share are `slips`, which look like a clean run of another length."""

    nucleotides: Annotated[tuple[NucleotideModel, ...], Len(4, 4)]  # A, C, G, T
    wide_shares: Annotated[tuple[Share, ...], Len(5, 5)]  # of lengths 0 to 4
    slip_shares: Annotated[tuple[Share, ...], Len(5, 5)]
    length_shares: tuple[tuple[float, ...], ...] = ()  # [base][length], among the flows it was fitted to

    def components(self, base: int, lengths: NDArray[Any], values: NDArray[Any]) -> list[NDArray[np.float64]]:
        """The core, wide and slip parts of `density`."""
        nucleotide, fitted = self.nucleotides[base], np.minimum(lengths, FITTED_LENGTHS)
        wide, slip = np.array(self.wide_shares)[fitted], np.array(self.slip_shares)[fitted]
        scale = 100 * (1.5 * nucleotide.spread(lengths) + 0.05)
        laplace = np.exp(-np.abs(values - np.where(lengths > 0, 100 * nucleotide.mean(lengths), 0)) / scale) / (
            2 * scale
        )
        shortest, lowest = max(lengths.min() - len(_SLIPS), 0), values.min()
        rows, columns = np.arange(shortest, lengths.max() + len(_SLIPS) + 1), np.arange(lowest, values.max() + 1)
        cores, values = nucleotide.core(rows[:, None], columns), values - lowest
        neighbours = sum(
            share * (cores[np.abs(lengths - bases) - shortest, values] + cores[lengths + bases - shortest, values]) / 2
            for bases, share in _SLIPS.items()
        )
        return [(1 - wide - slip) * cores[lengths - shortest, values], wide * laplace, slip * neighbours]

    def density(self, base: int, lengths: NDArray[Any], values: NDArray[Any]) -> NDArray[np.float64]:
        """The chance of signals in hundredths, given run lengths. The two arrays broadcast."""
        core, wide, slip = self.components(base, lengths, values)
        return core + wide + slip

    def miscall_rates(self, base: int, lengths: NDArray[Any]) -> NDArray[np.float64]:
        """How often rounding the signal gives another length."""
        values = np.arange(100 * (lengths.max() + 4))
        density = self.density(base, lengths[:, None], values)
        return (density * (called_lengths(values) != lengths[:, None])).sum(1) / density.sum(1)

    def confident_miscall_fraction(self) -> float:
        """The share of miscalls whose signal makes the true length over a hundred times less likely than the call."""
        lengths, values = np.arange(FITTED_LENGTHS + 3)[:, None], np.arange(100 * FITTED_LENGTHS + 250)
        densities = np.array([self.density(base, lengths, values) for base in range(4)])
        miscalls = densities * (called_lengths(values) != lengths) * 0.4**lengths  # longer runs are rarer
        return float(miscalls[100 * densities < densities.max(1, keepdims=True)].sum() / miscalls.sum())

    def save(self, path: Path) -> None:
        save_record(path, self, "signal model", FORMAT_VERSION)

    @classmethod
    def load(cls, path: Path) -> "SignalModel":
        return load_record(path, cls, "signal model", FORMAT_VERSION)


def _default_model() -> SignalModel:
    """Broad enough for any 454 or Ion run. The means are those reported for the first 454 instrument."""
    lengths, signals = np.arange(1, FITTED_LENGTHS + 1), np.arange(NEGATIVE_BINS) / 100
    negative = np.exp(-0.5 * ((signals - 0.08) / 0.14) ** 2)
    nucleotide = NucleotideModel(
        means=tuple((0.98956 * lengths + 0.0186).tolist()),
        spreads=tuple((0.09 + 0.05 * lengths).tolist()),
        negative_histogram=tuple((negative / negative.sum()).tolist()),
        negative_tail_share=0.004,
        negative_tail_mean=0.08,
    )
    return SignalModel((nucleotide,) * 4, (0.002, 0.01, 0.01, 0.01, 0.01), (0.0002, 0.0005, 0.001, 0.002, 0.004))


DEFAULT_MODEL = _default_model()
