"""The choice among a stored run's candidates, made again under a user's verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flatengine.arrays import Numbers
from flatengine.placer.choice import Choice, choose, log_weights, takes
from flatengine.placer.evidence import Evidence
from flatengine.placer.settings import Prior


@dataclass(frozen=True)
class Verdicts:
    rejected: frozenset[tuple[str, int, int]] = frozenset()  # junctions: contig, start, end
    accepted: frozenset[tuple[str, int, int]] = frozenset()  # junctions to keep whatever their probability
    chosen: frozenset[tuple[str, str, str]] = frozenset()  # sample, read, and the candidate's `place`


@dataclass(frozen=True)
class Judge:
    prior: Prior
    unaccepted: NDArray[np.bool_]  # this and the next by entry of the catalogue
    rejected: NDArray[np.bool_]
    picks: Mapping[int, int]  # by pair, the user's candidate among its own

    def choose(self, evidence: Evidence, pair_ids: Numbers) -> Choice:
        """A candidate with a rejected junction is ruled out, unless the user picked it."""
        weights, offsets = log_weights(evidence, self.prior), evidence.candidates.offsets
        weights[takes(evidence, self.rejected)] = -np.inf
        for row in np.flatnonzero(np.isin(pair_ids, list(self.picks))):
            weights[offsets[row] : offsets[row + 1]] = -np.inf
            weights[offsets[row] + self.picks[pair_ids[row]]] = 0
        return choose(evidence, weights, self.unaccepted)
