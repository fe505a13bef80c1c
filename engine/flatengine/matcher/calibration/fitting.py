"""Fitting a signal model by itself, to be saved and used on other reads."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flatengine.core.errors import FileError
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.genome.index import open_genome
from flatengine.kits.layout import GivenParts
from flatengine.libprep.from_reads.discovery import discover_layout
from flatengine.libprep.mixture import Mixture
from flatengine.matcher.calibration.calibration import (
    BATCH_FLOWS,
    MIN_FITTED_FLOWS,
    Calibration,
    called_flows,
    insert_flows,
    learn_layout,
    try_matching,
)
from flatengine.matcher.search.searcher import FlowgramSearch
from flatengine.matcher.settings import MatchSettings
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.reads.flows import FlowEvidence, FlowReads
from flatengine.signals.fitting import fit_to_matches, fit_to_signals
from flatengine.signals.model import DEFAULT_MODEL, SignalModel


def _fitted_flows(sample: FlowReads) -> NDArray[np.float64]:
    mixture = Mixture((discover_layout(sample, GivenParts()),))
    flows = insert_flows(sample, Calibration(sample.run, mixture, DEFAULT_MODEL, ""))
    return flows if flows.sum() >= MIN_FITTED_FLOWS else called_flows(sample)


def fit_model(
    reads: Sequence[Path],
    workers: Workers,
    genome: Path | None = None,
    index: Path | None = None,
    flow_order: str | None = None,
) -> Job[SignalModel]:
    """One model for the first batch of each file together. With a genome it is refitted to their matches."""
    samples = []
    for path in reads:
        yield Progress(f"Reading {path.name}")
        sample = next(open_flows(path, flow_order, genome).batches(BATCH_FLOWS), None)
        if not sample or sample.run.evidence is not FlowEvidence.SIGNALS:
            raise FileError(path, "has no flow signals to fit a model to")
        samples.append(sample)
    model = fit_to_signals(np.sum([_fitted_flows(sample) for sample in samples], axis=0))
    if not genome:
        return model
    settings = MatchSettings(genome, tuple(reads))
    references = ((yield from open_genome(genome, workers, index)),)
    matched = []
    for sample in samples:
        yield Progress("Fitting to the matches")
        search = FlowgramSearch(settings, references, sample.run.order)
        calibration = Calibration(sample.run, learn_layout(sample, search, model).mixture, model, "")
        flows, _ = try_matching(sample, calibration, search)
        matched.append(flows)
    return fit_to_matches(model, np.sum(matched, axis=0)) if np.sum(matched) >= MIN_FITTED_FLOWS else model
