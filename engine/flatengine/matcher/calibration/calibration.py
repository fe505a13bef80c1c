"""What is learnt from a file's first reads before all are matched.

That is its layout, its signal model (`flatengine.signals`) and, from a trial search, its on-target fraction and insert
lengths. The default reporting threshold follows from them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import expand_ranges
from flatengine.core.bases import encode
from flatengine.kits.layout import GivenParts
from flatengine.libprep.learning import LayoutLearner
from flatengine.libprep.mixture import Mixture
from flatengine.matcher.naming import sample_barcodes
from flatengine.matcher.scoring.inserts import Inserts, call_inserts
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES
from flatengine.matcher.search.extension import tail_lengths
from flatengine.matcher.search.hits import EXTRA, TOO_MANY_LOCI, Found, first_of_read, select
from flatengine.matcher.search.searcher import LENIENT_ODDS, STRICT_ODDS, FlowgramSearch
from flatengine.matcher.settings import MatchSettings
from flatengine.reads.flows import FlowEvidence, FlowReads, FlowRun, called_lengths
from flatengine.signals.costs import Costs, cost_table
from flatengine.signals.fitting import count_flows, describe_flows, fit_to_matches, fit_to_signals
from flatengine.signals.model import DEFAULT_MODEL, SignalModel

BATCH_FLOWS = 4_000_000  # the layout is learnt from the first batch of so many flows, and checked on each. A guess.
_SAMPLE_FLOWS = 1_500_000  # the first of these, to which the signal model is fitted. A guess.
MIN_FITTED_FLOWS = 5_000  # with fewer, the built-in signal model is kept. A guess.
# The confident miscall fractions up to which the threshold is strict, and from which it is as lenient as the library
# allows. A guess, set with the sets of docs/benchmarks.md in view.
_FEW_CONFIDENT_MISCALLS, _MANY_CONFIDENT_MISCALLS = 0.05, 0.25
# A lenient threshold still asks for these posterior odds against a foreign origin. A guess, set with the same in view.
_MIN_POSTERIOR_ODDS = 15.0
_TAIL_PRIOR_READS = 30  # before any is seen, one read in so many is taken to have a tail, as in TAIL_COST. A guess.
_RATED_LENGTHS = 10  # a longer run is taken to be miscalled as often as the last of these. A guess.
_WITHOUT_SIGNALS = {
    FlowEvidence.PROBABILITIES: "the file's own probabilities",
    FlowEvidence.CALLS: "none, since the reads have no flow signals",
}


@dataclass(frozen=True)
class Calibration:
    run: FlowRun
    mixture: Mixture
    model: SignalModel
    model_origin: str  # in words, for the summary
    on_target_fraction: float = 0.5  # of the reads that are long enough to search, those from the references
    length_counts: tuple[int, ...] = ()  # short matched inserts by length
    hits_per_read: float = 1.0
    tail_fraction: float = 1 / _TAIL_PRIOR_READS  # of the matched reads, those with an untemplated tail

    @cached_property
    def costs(self) -> Costs:
        return cost_table(self.run.evidence, self.model)

    @cached_property
    def miscall_rates(self) -> NDArray[np.float64]:
        """[base, true run length]: how often rounding the signal gives another length."""
        return np.array([self.model.miscall_rates(base, np.arange(_RATED_LENGTHS)) for base in range(4)])

    @property
    def min_odds(self) -> float:
        """The default threshold on a locus's odds, between LENIENT_ODDS and STRICT_ODDS.

        A miscall with a confident signal leaves a short read with low odds at its true locus. So as such miscalls grow
        common, the threshold falls, log-linearly, from STRICT_ODDS to a lenient one. With the on-target fraction π that
        is _MIN_POSTERIOR_ODDS (1 − π) / π, so a library of many foreign reads, which match by chance, stays strict.
        """
        confident = self.model.confident_miscall_fraction() if self.run.evidence is FlowEvidence.SIGNALS else 0.0
        on_target = self.on_target_fraction
        lenient = np.clip(_MIN_POSTERIOR_ODDS * (1 - on_target) / on_target, LENIENT_ODDS, STRICT_ODDS)
        fractions = _FEW_CONFIDENT_MISCALLS, _MANY_CONFIDENT_MISCALLS
        return float(np.exp(np.interp(confident, fractions, np.log([STRICT_ODDS, lenient]))))

    def inserts(self, reads: FlowReads, bounds: NDArray[Any] | None = None) -> Inserts:
        """`bounds` are those that an earlier call found for these reads."""
        bounds = self.mixture.inserts(reads, self.costs) if bounds is None else bounds
        return call_inserts(reads.values, encode(reads.run.order), bounds, self.costs)


def _count(
    reads: FlowReads, numbers: NDArray[Any], firsts: NDArray[Any], ends: NDArray[Any], lengths: NDArray[Any]
) -> NDArray[np.float64]:
    """`count_flows` of flows `firsts` to `ends`, half-open, of the reads `numbers`. `lengths` has every flow's."""
    counts = np.maximum(ends - firsts, 0)
    flows = expand_ranges(firsts, counts)
    indices = flows + reads.values.offsets[numbers].repeat(counts)
    return count_flows(encode(reads.run.order)[flows], lengths[indices], reads.values.values[indices])


def _calls(reads: FlowReads) -> NDArray[np.int16]:
    return called_lengths(reads.values.values).astype(np.int16)


def _matched_flows(reads: FlowReads, inserts: Inserts, found: Found) -> NDArray[np.float64]:
    """Flows counted by the lengths that each read's best locus has."""
    hits = select(found.hits, first_of_read(found.hits))
    lengths = _calls(reads)
    edit_counts = hits["last_edit"] - hits["first_edit"]
    edits = select(found.edits, expand_ranges(hits["first_edit"], edit_counts))
    indices = reads.values.offsets[hits["read"]].repeat(edit_counts) + edits["flow"]
    is_flow = edits["flow"] >= 0
    np.add.at(lengths, indices[is_flow], np.where(edits["kind"][is_flow] == EXTRA, -1, 1))
    firsts = inserts.called_flows[inserts.called.offsets[hits["read"]] + hits["clip5"]]
    lasts = inserts.called_flows[inserts.called.offsets[hits["read"] + 1] - hits["clip3"] - 1]
    return _count(reads, hits["read"], firsts.astype(np.int64), lasts + 1, lengths.clip(0))


def sample_of(reads: FlowReads) -> FlowReads:
    count = int(reads.values.offsets[:-1].searchsorted(_SAMPLE_FLOWS))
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
    """Search the sample. Returns its flows counted by their lengths in the genome, and the calibration completed."""
    inserts = calibration.inserts(sample)
    search = search.for_training()
    searched = np.flatnonzero(inserts.called.lengths >= search.settings.min_length)
    found = search.find(inserts, calibration.costs, searched)
    best = select(found.hits, first_of_read(found.hits))
    lengths = best["length"]
    tails = np.count_nonzero(tail_lengths(best, inserts.called.lengths))
    on_target = len(lengths) + np.count_nonzero(found.flags & TOO_MANY_LOCI)
    learnt = replace(
        calibration,
        on_target_fraction=float((on_target + 1) / (len(searched) + 2)),  # Laplace's rule keeps it from 0 and 1
        length_counts=tuple(np.bincount(lengths[lengths <= MAX_SHORT_BASES]).tolist()),
        hits_per_read=len(found.hits) / len(sample),
        tail_fraction=(tails + 1) / (len(best) + _TAIL_PRIOR_READS),
    )
    return _matched_flows(sample, inserts, found), learnt


def given_parts(settings: MatchSettings) -> GivenParts:
    """The parts of the layout that the user gave. `settings` are those `of_file`."""
    barcodes = tuple(sample_barcodes(settings)) or settings.barcodes
    return GivenParts(settings.adapter5, settings.adapter3, barcodes, settings.random_bases)


def learn_layout(reads: FlowReads, search: FlowgramSearch, model: SignalModel) -> LayoutLearner:
    indexes = [reference.index for reference in search.references]
    learner = LayoutLearner(given_parts(search.settings), indexes, cost_table(reads.run.evidence, model))
    learner.study(reads.signals_only())
    return learner


def calibrate(reads: FlowReads, search: FlowgramSearch, given: SignalModel | None) -> tuple[Calibration, LayoutLearner]:
    """`reads` is the first batch, and `given` a signal model to use as it is. The learner can check later batches."""
    sample = sample_of(reads)
    model, origin = DEFAULT_MODEL, _WITHOUT_SIGNALS.get(reads.run.evidence)
    is_fitted = False
    if not origin:
        called = called_flows(sample)
        if given:
            model, origin = describe_flows(given, called), "loaded from a file"
        elif called.sum() < MIN_FITTED_FLOWS:
            model, origin = describe_flows(DEFAULT_MODEL, called), "built in, since the reads are few"
        else:
            model, origin = fit_to_signals(called), f"fitted to {len(sample):,} reads"
            is_fitted = True
    learner = learn_layout(reads, search, model)
    matched, calibration = try_matching(sample, Calibration(reads.run, learner.mixture, model, origin), search)
    if is_fitted and matched.sum() >= MIN_FITTED_FLOWS:
        model, origin = fit_to_matches(model, matched), f"{origin} and their matches"
        calibration = replace(calibration, model=model, model_origin=origin)
    return calibration, learner
