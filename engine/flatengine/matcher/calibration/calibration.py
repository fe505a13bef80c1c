"""What is learnt from a file's first reads before all are matched: its layout, its noise, and how many are native."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import expand_ranges
from flatengine.core.bases import encode
from flatengine.kits.layout import Given
from flatengine.libprep.learning import LayoutLearner
from flatengine.libprep.mixture import Mixture
from flatengine.matcher.naming import sample_barcodes
from flatengine.matcher.scoring.inserts import Inserts, call_inserts
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES
from flatengine.matcher.search.hits import EXTRA, REPETITIVE, Found, select
from flatengine.matcher.search.searcher import LENIENT_ODDS, STRICT_ODDS, FlowgramSearch, first_of_read
from flatengine.matcher.settings import MatchSettings
from flatengine.reads.flows import FlowEvidence, FlowReads, FlowRun, called_lengths
from flatengine.signals.costs import Costs, cost_table
from flatengine.signals.fitting import count_flows, describe_flows, fit_to_matches, fit_to_signals
from flatengine.signals.model import DEFAULT_MODEL, SignalModel

BATCH_FLOWS = 4_000_000
_FITTED_FLOWS = 1_500_000
FEWEST_FLOWS = 5_000  # with fewer, the built-in model is the better guess
_WITHOUT_SIGNALS = {
    FlowEvidence.PROBABILITIES: "the file's own probabilities",
    FlowEvidence.CALLS: "none, since the reads have no flow signals",
}


@dataclass(frozen=True)
class Calibration:
    run: FlowRun
    mixture: Mixture
    model: SignalModel
    model_origin: str
    on_target_fraction: float = 0.5  # of the reads that are long enough to search
    length_counts: tuple[int, ...] = ()  # short matched inserts by length
    hits_per_read: float = 1.0

    @cached_property
    def costs(self) -> Costs:
        return cost_table(self.run.evidence, self.model)

    @property
    def min_odds(self) -> float:
        """A miscall that its signal does not betray leaves a short read with low odds at its true locus. Where such
        miscalls are common the cut is eased, unless so many reads are foreign that chance matches would abound."""
        unwarned = self.model.confident_miscall_fraction() if self.run.evidence is FlowEvidence.SIGNALS else 0.0
        eased = np.clip(
            6 * LENIENT_ODDS * (1 - self.on_target_fraction) / self.on_target_fraction, LENIENT_ODDS, STRICT_ODDS
        )
        return float(np.exp(np.interp(unwarned, (0.05, 0.25), np.log([STRICT_ODDS, eased]))))

    def inserts(self, reads: FlowReads) -> Inserts:
        return call_inserts(reads.values, encode(reads.run.order), self.mixture.inserts(reads, self.costs), self.costs)


def _count(
    reads: FlowReads, numbers: NDArray[Any], firsts: NDArray[Any], ends: NDArray[Any], lengths: NDArray[Any]
) -> NDArray[np.float64]:
    """Count a range of flows in each of some reads, by the given length of every flow."""
    counts = np.maximum(ends - firsts, 0)
    flows = expand_ranges(firsts, counts)
    places = flows + reads.values.offsets[numbers].repeat(counts)
    return count_flows(encode(reads.run.order)[flows], lengths[places], reads.values.values[places])


def _calls(reads: FlowReads) -> NDArray[np.int16]:
    return called_lengths(reads.values.values).astype(np.int16)


def _matched_flows(reads: FlowReads, inserts: Inserts, found: Found) -> NDArray[np.float64]:
    """Flows counted by the lengths that each read's best locus has."""
    hits, lengths = select(found.hits, first_of_read(found.hits)), _calls(reads)
    edit_counts = hits["last_edit"] - hits["first_edit"]
    edits = select(found.edits, expand_ranges(hits["first_edit"], edit_counts))
    places = reads.values.offsets[hits["read"]].repeat(edit_counts) + edits["flow"]
    is_flow = edits["flow"] >= 0
    np.add.at(lengths, places[is_flow], np.where(edits["kind"][is_flow] == EXTRA, -1, 1))
    firsts = inserts.called_flows[inserts.called.offsets[hits["read"]] + hits["clip5"]]
    lasts = inserts.called_flows[inserts.called.offsets[hits["read"] + 1] - hits["clip3"] - 1]
    return _count(reads, hits["read"], firsts.astype(np.int64), lasts + 1, lengths.clip(0))


def sample_of(reads: FlowReads) -> FlowReads:
    count = int(reads.values.offsets[:-1].searchsorted(_FITTED_FLOWS))
    return reads.slice(0, count)


def called_flows(sample: FlowReads) -> NDArray[np.float64]:
    """Flows counted by their calls, up to each read's clip."""
    ends = np.minimum(sample.good_flows, sample.values.lengths)
    return _count(sample, np.arange(len(sample)), np.zeros_like(ends), ends, _calls(sample))


def insert_flows(sample: FlowReads, calibration: Calibration) -> NDArray[np.float64]:
    """As `called_flows`, but only within the inserts: the runs that every adapter has would skew the fit."""
    bounds = calibration.inserts(sample).bounds
    return _count(sample, np.arange(len(sample)), bounds["first"].astype(np.int64) + 1, bounds["last"], _calls(sample))


def try_matching(
    sample: FlowReads, calibration: Calibration, search: FlowgramSearch
) -> tuple[NDArray[np.float64], Calibration]:
    """Flows counted by the lengths in the genome, and the calibration with what else the matches show."""
    inserts, search = calibration.inserts(sample), search.for_training()
    searched = np.flatnonzero(inserts.called.lengths >= search.settings.min_length)
    found = search.find(inserts, calibration.costs, searched)
    lengths = found.hits["length"][first_of_read(found.hits)]
    on_target_fraction = (len(lengths) + np.count_nonzero(found.flags & REPETITIVE) + 1) / (len(searched) + 2)
    length_counts = tuple(np.bincount(lengths[lengths <= MAX_SHORT_BASES]).tolist())
    hits_per_read = len(found.hits) / len(sample)
    learnt = replace(
        calibration,
        on_target_fraction=float(on_target_fraction),
        length_counts=length_counts,
        hits_per_read=hits_per_read,
    )
    return _matched_flows(sample, inserts, found), learnt


def given_parts(settings: MatchSettings) -> Given:
    """From the settings of one file."""
    barcodes = tuple(sample_barcodes(settings)) or settings.barcodes
    return Given(settings.adapter5, settings.adapter3, barcodes, settings.random_bases)


def learn_layout(reads: FlowReads, search: FlowgramSearch, model: SignalModel) -> LayoutLearner:
    indexes = [reference.index for reference in search.references]
    learner = LayoutLearner(given_parts(search.settings), indexes, cost_table(reads.run.evidence, model))
    learner.study(reads.signals_only())
    return learner


def calibrate(reads: FlowReads, search: FlowgramSearch, given: SignalModel | None) -> tuple[Calibration, LayoutLearner]:
    """`reads` is the first batch."""
    sample = sample_of(reads)
    model, origin, is_fitted = DEFAULT_MODEL, _WITHOUT_SIGNALS.get(reads.run.evidence), False
    if not origin:
        called = called_flows(sample)
        if given:
            model, origin = describe_flows(given, called), "loaded from a file"
        elif called.sum() < FEWEST_FLOWS:
            model, origin = describe_flows(DEFAULT_MODEL, called), "built in, since the reads are few"
        else:
            model, origin, is_fitted = fit_to_signals(called), f"fitted to {len(sample):,} reads", True
    learner = learn_layout(reads, search, model)
    matched, calibration = try_matching(sample, Calibration(reads.run, learner.mixture, model, origin), search)
    if is_fitted and matched.sum() >= FEWEST_FLOWS:
        model, origin = fit_to_matches(model, matched), f"{origin} and their matches"
        calibration = replace(calibration, model=model, model_origin=origin)
    return calibration, learner
