"""The choice among a stored run's candidates, made again under a user's verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.ragged import row_ids
from flatengine.placer.evidence.columns import Evidence
from flatengine.placer.inference.clipping import clipped
from flatengine.placer.inference.posterior import Choice, choose, log_weights, uses_junction
from flatengine.placer.settings import Prior
from flatengine.verdicts import JUNCTIONS, Verdict, Verdicts


def junctions_judged(verdicts: Verdicts, verdict: Verdict) -> pl.DataFrame:
    """`contig start end` of the junctions that have this verdict."""
    keys = verdicts.keys(JUNCTIONS, "verdict").filter(verdict=verdict.value)
    return keys.select("contig", pl.col("start", "end").cast(pl.Int64))


@dataclass(frozen=True)
class VerdictApplier:
    prior: Prior
    improbable: NDArray[np.bool_]  # this and the next two by entry of the catalogue
    rejected: NDArray[np.bool_]
    unaccepted: NDArray[np.bool_]  # rejected, or improbable and not accepted in review
    picks: Mapping[int, int]  # by pair, the user's candidate among its own

    def _picked(self, offsets: IntArray, pair_ids: IntArray) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which candidates the user picked, and which lost to those."""
        picked, has_pick = np.zeros(offsets[-1], bool), np.isin(pair_ids, list(self.picks))
        picked[[offsets[row] + self.picks[pair_ids[row]] for row in np.flatnonzero(has_pick)]] = True
        return picked, has_pick[row_ids(offsets)] & ~picked

    def choose(self, evidence: Evidence, pair_ids: IntArray) -> tuple[Evidence, Choice]:
        """No read stays across a rejected junction. Returns the evidence as the choice has it.

        A pair that was placed across one may go to another place that needs accepted junctions alone; the rest of its
        spliced candidates are mostly the same intron, shifted by a base or two. Failing that, it is clipped.
        """
        offsets = evidence.candidates.offsets
        picked, ruled_out = self._picked(offsets, pair_ids)

        def choice_among(evidence: Evidence) -> Choice:
            weights = np.where(ruled_out, -np.inf, log_weights(evidence, self.prior))
            return choose(evidence, np.where(picked, 0, weights), self.improbable)

        choice, crosses = choice_among(evidence), uses_junction(evidence, self.rejected)
        if not crosses.any():
            return evidence, choice
        is_displaced = np.append(crosses, False)[choice.chosen]
        displaced = is_displaced[row_ids(offsets)]
        ruled_out |= np.where(displaced, uses_junction(evidence, self.unaccepted) & ~crosses, crosses)
        if displaced.any():
            evidence = clipped(evidence, np.flatnonzero(crosses & displaced), self.unaccepted)
        # Other pairs stay where they were, though a tie among fewer loci would now be broken differently.
        revised = choice_among(evidence)
        return evidence, replace(revised, chosen=np.where(is_displaced, revised.chosen, choice.chosen))
