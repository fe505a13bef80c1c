"""Whether the flows that a hit reads at another length were miscalled, or the molecule does differ from the locus.

This goes beyond Vacic et al. 2008. Changes that lie close together are one *event*. With Δ the nats by which the
signals favour the called lengths over the hit's, and v the prior odds that a molecule has just that difference,

    P(all are miscalls | locus) = 1 / (Π (1 + v exp(Δ)) + r exp(Σ Δ))

over the events. r is the same prior for the call as a whole, where the run has it more often than miscalls explain.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.matcher.calibration.calibration import Calibration
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.stored.correction import SUBSTITUTION_FLOWS
from flatengine.matcher.stored.edits import ABSENT, INSERTION
from flatengine.signals.costs import NAT, Costs, cost_of

# The prior odds that a molecule has one given indel, and one given substitution. A guess: the first is about that at
# which people differ from their reference; RNAs are also edited, and misread by reverse transcriptase.
_INDEL_ODDS, _SUBSTITUTION_ODDS = 1e-5, 3e-4
_LONGER_RATIO = 0.25  # of indels and tails that are one base longer, to those of each length. A guess.
_TAIL_SHARES = np.array([0.25, 0.05, 0.05, 0.35])  # of tails, those that are one A, C, G or U. A guess.
_MAX_FLOW_NATS = 14.0  # no signal is surer than this, whatever the model says. A guess: one flow in a million is wild.
# The rate of one miscall is taken to be at most this times the model's, and that more: a fit sees few slips. A guess.
_RATE_FACTOR, _RATE_FLOOR = 1.5, 0.01
_MISCALL_DEVIATIONS = 3.0  # by which the reads of one miscall may outnumber their Poisson mean. A guess.


class _Priors(NamedTuple):
    tail_odds: FloatArray  # [base]
    miscall_rates: FloatArray  # [base, true length]


class _Evidence(NamedTuple):
    """[hit]"""

    log_product: FloatArray  # log Π (1 + v exp(Δ))
    nats: FloatArray  # Σ Δ
    rates: FloatArray  # at most so many of the locus's reads are miscalled in just these flows


@inlined
def _log_event(nats: float, gained: int, tail_odds: float) -> float:
    """log(1 + v exp(Δ)) of an event that gives the molecule so many bases more than the locus."""
    odds = (tail_odds + _INDEL_ODDS) * _LONGER_RATIO ** (abs(gained) - 1) if gained else _SUBSTITUTION_ODDS
    return np.logaddexp(0.0, nats + np.log(odds))


@kernel
def _weigh(
    inserts: Inserts, costs: Costs, priors: _Priors, reads: NDArray[np.int64], edits: Ragged, evidence: _Evidence
) -> None:
    for row in range(len(reads)):
        read = reads[row]
        values = inserts.reads.values[inserts.reads.offsets[read] :]
        last_base = inserts.called.offsets[read + 1] - inserts.called.offsets[read] - 1
        nats = tail_odds = 0.0
        gained, previous_flow = 0, ABSENT
        for edit in edits.values[edits.offsets[row] : edits.offsets[row + 1]]:
            flow, called, matched = int64(edit.flow), int64(edit.called_length), int64(edit.matched_length)
            if flow == ABSENT:
                continue
            if previous_flow != ABSENT and flow - previous_flow > SUBSTITUTION_FLOWS:
                evidence.log_product[row] += _log_event(nats, gained, 0.0)
                nats, gained = 0.0, 0
            value, base = values[flow - 1], inserts.order[flow - 1]
            if flow != previous_flow and edit.called_base != UNKNOWN:  # no molecule gives the flows of an N
                step = (cost_of(costs, value, base, matched) - cost_of(costs, value, base, called)) / NAT
                step = min(step, _MAX_FLOW_NATS)
                nats, gained = nats + step, gained + called - matched
                evidence.nats[row] += step
                evidence.rates[row] *= priors.miscall_rates[base, min(matched, priors.miscall_rates.shape[1] - 1)]
            # An alignment may drop any base of the last run.
            ends_read = edit.kind == INSERTION and edit.offset + called - 1 >= last_base
            tail_odds, previous_flow = priors.tail_odds[base] * ends_read, flow
        evidence.log_product[row] += _log_event(nats, gained, tail_odds) if previous_flow != ABSENT else np.nan


def miscall_posteriors(
    calibration: Calibration, inserts: Inserts, reads: NDArray[np.int64], edits: Ragged, counts: tuple[FloatArray, ...]
) -> FloatArray:
    """The module's formula for hits of the inserts `reads`; NaN for one that changes no flow.

    `edits` has a row of HIT_EDIT_RECORD for each, and `counts` the run's reads of its `called` and of its `matched`.
    """
    evidence = _Evidence(np.zeros(len(reads)), np.zeros(len(reads)), np.ones(len(reads)))
    rates = np.minimum(_RATE_FACTOR * calibration.miscall_rates + _RATE_FLOOR, 1)
    priors = _Priors(calibration.tail_fraction * _TAIL_SHARES, rates)
    _weigh(inserts, calibration.costs, priors, reads, edits, evidence)
    called, matched = counts
    miscalled = (called + matched) * evidence.rates
    surplus = np.maximum(called - 1 - miscalled - _MISCALL_DEVIATIONS * np.sqrt(miscalled), 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.exp(-np.logaddexp(evidence.log_product, np.log(surplus / (matched + 1)) + evidence.nats))
