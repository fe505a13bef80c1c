"""Fitting the signal model, from signals alone or with the true lengths that a genome supplies.

Vacic et al. 2008, §7 take each called length's signals by themselves. That is only the start here: expectation
maximisation (EM) then fits the mixture, with the built-in model as a prior in the form of pseudocounts.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.signals.model import DEFAULT_MODEL, FITTED_LENGTHS, NEGATIVE_BINS, NucleotideModel, SignalModel

# The runs that are counted, and the signals, in hundredths, that are called as those. A guess.
_LENGTHS = np.arange(9)[:, None]
_VALUES = np.arange(850)
# The prior's weight, in flows. Each is a guess.
_NORMAL_PSEUDOCOUNTS = 30  # in a run's mean and variance
_HISTOGRAM_PSEUDOCOUNTS = 300  # in the histogram of negative flows
_TAIL_MEAN_PSEUDOCOUNTS = 10  # in the mean of their tail
_SHARE_PSEUDOCOUNTS = 2_000  # in the fractions of that tail, of wide signals and of slips, which are all small
_LENGTH_PSEUDOCOUNT = 0.01  # added to the count of each run length
_SMOOTHING = (0.25, 0.5, 0.25)  # the weights of a histogram bin and its neighbours. A guess.
_MIN_SPREAD = 0.04  # of a fitted standard deviation. A guess.
# The limits of the fitted fractions: of all three; of the negative flows' tail; of wide signals and of slips. A guess.
_MIN_SHARE, _MAX_TAIL_SHARE, _MAX_OUTLIER_SHARE = 2e-5, 0.2, 0.3
_SIGNAL_ROUNDS, _MATCH_ROUNDS = 8, 6  # of EM without and with the true lengths; it does not test convergence. A guess.
_CORE, _WIDE, _SLIP = range(3)  # the order of `SignalModel.components`


def count_flows(bases: NDArray[Any], lengths: NDArray[Any], values: NDArray[Any]) -> NDArray[np.float64]:
    """The counts [base, length, value] that the fits take, from an entry for each flow."""
    kept = (lengths < len(_LENGTHS)) & (values < len(_VALUES))
    cells = ((bases.astype(np.int32) * len(_LENGTHS) + lengths) * len(_VALUES) + values)[kept]
    return np.bincount(cells, minlength=4 * len(_LENGTHS) * len(_VALUES)).reshape(4, len(_LENGTHS), -1).astype(float)


def _posterior_mean(total: Any, count: Any, prior: Any, pseudocounts: float) -> Any:
    """The mean of `count` observations that sum to `total`, and of `pseudocounts` more at the `prior`."""
    return (total + pseudocounts * np.asarray(prior)) / (count + pseudocounts)


def _fit_nucleotide(counts: NDArray[np.float64], prior: NucleotideModel) -> NucleotideModel:
    """The M step for one nucleotide's core. `counts` is [length, value]."""
    signals = _VALUES / 100
    positive = counts[1 : FITTED_LENGTHS + 1]
    means = _posterior_mean(positive @ signals, positive.sum(1), prior.means, _NORMAL_PSEUDOCOUNTS)
    squares = (positive * (signals - means[:, None]) ** 2).sum(1)
    spreads = np.sqrt(_posterior_mean(squares, positive.sum(1), np.square(prior.spreads), _NORMAL_PSEUDOCOUNTS))
    head, tail = counts[0, :NEGATIVE_BINS].copy(), counts[0, NEGATIVE_BINS:]
    # Bin 0 also holds all that was below zero, so it is not smoothed.
    head[1:] = np.convolve(np.pad(head[1:], 1, "edge"), _SMOOTHING, "valid")
    tail_share = _posterior_mean(tail.sum(), counts[0].sum(), prior.negative_tail_share, _SHARE_PSEUDOCOUNTS)
    histogram = _posterior_mean(head, head.sum(), prior.negative_histogram, _HISTOGRAM_PSEUDOCOUNTS)
    tail_mean = _posterior_mean(
        tail @ signals[: len(tail)], tail.sum(), prior.negative_tail_mean, _TAIL_MEAN_PSEUDOCOUNTS
    )
    return replace(
        prior,
        means=tuple(means.tolist()),
        spreads=tuple(np.maximum(spreads, _MIN_SPREAD).tolist()),
        negative_histogram=tuple(histogram.tolist()),
        negative_tail_share=float(np.clip(tail_share, _MIN_SHARE, _MAX_TAIL_SHARE)),
        negative_tail_mean=float(tail_mean),
    )


def _em_round(model: SignalModel, counts: NDArray[np.float64], lengths_known: bool) -> SignalModel:
    """The E step shares each flow between the components, and unless they are known between the lengths too."""
    parts = np.array([model.components(base, _LENGTHS, _VALUES) for base in range(4)])  # [base, part, length, value]
    if lengths_known:
        expected = parts * (counts / parts.sum(1))[:, None]
    else:
        parts *= np.array(model.length_shares)[:, None, :, None]
        expected = parts * (counts.sum(1) / parts.sum((1, 2)))[:, None, None]
    totals = expected.sum((0, 3))[:, : FITTED_LENGTHS + 1]

    def shares(part: int, prior: tuple[float, ...]) -> tuple[float, ...]:
        fitted = _posterior_mean(totals[part], totals.sum(0), prior, _SHARE_PSEUDOCOUNTS)
        return tuple(np.clip(fitted, _MIN_SHARE, _MAX_OUTLIER_SHARE).tolist())

    nucleotides = tuple(
        replace(_fit_nucleotide(expected[base, _CORE], prior), observed=model.nucleotides[base].observed)
        for base, prior in enumerate(DEFAULT_MODEL.nucleotides)
    )
    # A slip looks just like a clean flow, so only known lengths can show it.
    slips = shares(_SLIP, DEFAULT_MODEL.slip_shares) if lengths_known else model.slip_shares
    length_shares = model.length_shares if lengths_known else _length_shares(expected.sum((1, 3)))
    return SignalModel(nucleotides, shares(_WIDE, DEFAULT_MODEL.wide_shares), slips, length_shares)


def _length_shares(counts: NDArray[np.float64]) -> tuple[tuple[float, ...], ...]:
    return tuple(tuple((row / row.sum()).tolist()) for row in counts + _LENGTH_PSEUDOCOUNT)


def describe_flows(model: SignalModel, called: NDArray[np.float64]) -> SignalModel:
    """The model with a record of the flows that it is used on, which `count_flows` counted by their calls."""
    observed = called.sum(1).astype(int).tolist()
    nucleotides = tuple(
        replace(each, observed=tuple(row)) for each, row in zip(model.nucleotides, observed, strict=True)
    )
    return replace(model, nucleotides=nucleotides, length_shares=_length_shares(called.sum(2)))


def fit_to_signals(called: NDArray[np.float64]) -> SignalModel:
    """Fit to flows that `count_flows` counted by their calls.

    The first round takes the calls for the true lengths, as the paper does. That truncates each distribution at the
    half-integers and so understates its spread, which the later rounds restore.
    """
    model = _em_round(describe_flows(DEFAULT_MODEL, called), called, lengths_known=True)
    model = replace(model, slip_shares=DEFAULT_MODEL.slip_shares)
    for _ in range(_SIGNAL_ROUNDS):
        model = _em_round(model, called, lengths_known=False)
    return model


def fit_to_matches(model: SignalModel, matched: NDArray[np.float64]) -> SignalModel:
    """Refit to flows that `count_flows` counted by the lengths in the genome."""
    for _ in range(_MATCH_ROUNDS):
        model = _em_round(model, matched, lengths_known=True)
    return model
