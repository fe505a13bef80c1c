"""Choosing the observations from which the noise is learnt."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.matcher.search.hits import select
from flatengine.matcher.summary import Source
from flatengine.matcher.variants.candidates import CONTROL_READS
from flatengine.matcher.variants.noise.base_calls import fit_calls
from flatengine.matcher.variants.noise.model import NoiseModel
from flatengine.matcher.variants.noise.signals import fit_signals
from flatengine.matcher.variants.observations import OBSERVATION
from flatengine.matcher.variants.sites import Sites
from flatengine.reads.flows import FlowEvidence

_MAX_CEILING_SHARE = 0.1  # of a control's reads. A guess.


def expected_noise(evidence: FlowEvidence) -> NoiseModel:
    return fit_noise(np.empty(0, OBSERVATION), evidence)


def fit_noise(seen: NDArray[Any], evidence: FlowEvidence) -> NoiseModel:
    """`seen` are observations of controls, in which the deciding flow is the only one that differs. With none, this
    gives what is expected beforehand."""
    return fit_calls(seen) if evidence is FlowEvidence.CALLS else fit_signals(seen, evidence)


def _is_control(seen: NDArray[Any], sites: Sites) -> NDArray[np.bool_]:
    """Whether each observation is of a control, and differs from it in the deciding flow alone."""
    control, rows = sites.sites["control"][seen["key"]], np.arange(len(seen))
    is_one_flow = seen["costs"][:, 0] == seen["costs"][rows, control]
    run = sites.alleles["extent"][sites.sites["first_allele"][seen["key"]] + control - 1]
    # Of a run that reaches the base caller's ceiling, only the reads that fall short would be left.
    ceilings = np.bincount(seen["key"], seen["is_ceiling"] - _MAX_CEILING_SHARE)
    is_one_flow &= ~seen["is_ceiling"] & (ceilings[seen["key"]] < 0)
    return (control > 0) & is_one_flow & (seen["lengths"][:, 0] == run) & (seen["lengths"][rows, control] == run + 1)


def learn_noise(parts: Iterator[NDArray[Any]], sites: Sites, sources: Sequence[Source]) -> tuple[NoiseModel, ...]:
    """Sources of one platform share a model, which is fitted to evenly spaced reads of each control."""
    samples = [np.empty(0, OBSERVATION)]
    for part in parts:
        seen = select(part, _is_control(part, sites))
        firsts, stops = seen["key"].searchsorted(seen["key"]), seen["key"].searchsorted(seen["key"], "right")
        samples.append(select(seen, (np.arange(len(seen)) - firsts) % -((firsts - stops) // CONTROL_READS) == 0))
    seen = np.concatenate([sample.view(np.uint8) for sample in samples]).view(OBSERVATION)
    kinds = [(source.run.platform, source.run.evidence) for source in sources]
    numbers = np.array([kinds.index(kind) for kind in kinds])[seen["source"]]
    models = {kind: fit_noise(select(seen, numbers == kinds.index(kind)), kind[1]) for kind in dict.fromkeys(kinds)}
    return tuple(models[kind] for kind in kinds)
