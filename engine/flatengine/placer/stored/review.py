"""A kept run under a user's verdicts: which junctions are called, and which candidate each pair then takes.

The run's files never change. The few pairs that the verdicts move are chosen again, and every table is corrected by
the difference.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.ragged import row_ids
from flatengine.genome.coordinates import positions_of
from flatengine.placer.evidence.columns import Evidence
from flatengine.placer.inference.clipping import clipped
from flatengine.placer.inference.posterior import PlacementChoice, choose, log_weights, uses_junction
from flatengine.placer.settings import Prior
from flatengine.placer.stored import schema
from flatengine.placer.stored.folder import RunFolder
from flatengine.placer.stored.pairs import KeptPairs, Pairs, RememberedRows
from flatengine.placer.stored.rows import Placed, candidate_rows
from flatengine.verdicts import JUNCTIONS, PLACEMENTS, Verdict, Verdicts


@dataclass(frozen=True)
class VerdictApplier:
    prior: Prior
    improbable: NDArray[np.bool_]  # this and the next two by junction id
    rejected: NDArray[np.bool_]
    uncalled: NDArray[np.bool_]  # rejected, or improbable and not accepted
    picks: Mapping[int, int]  # by pair id, the index of the user's choice among the pair's candidates

    def _picked(self, offsets: IntArray, pair_ids: IntArray) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which candidates the user picked, and which lost to those."""
        picked, has_pick = np.zeros(offsets[-1], bool), np.isin(pair_ids, list(self.picks))
        picked[[offsets[row] + self.picks[pair_ids[row]] for row in np.flatnonzero(has_pick)]] = True
        return picked, has_pick[row_ids(offsets)] & ~picked

    def choose(self, pairs: Pairs) -> Placed:
        """No read stays across a rejected junction.

        A pair that was placed across one may move to a candidate that takes only called junctions; its other spliced
        candidates are mostly the same intron, shifted by a base or two. It also keeps its candidates across the
        junction, clipped there, so the evidence that is returned differs from that given.
        """
        evidence, offsets = pairs.evidence, pairs.evidence.candidates.offsets
        picked, ruled_out = self._picked(offsets, pairs.ids)

        def choice_among(evidence: Evidence) -> PlacementChoice:
            weights = np.where(ruled_out, -np.inf, log_weights(evidence, self.prior))
            return choose(evidence, np.where(picked, 0, weights), self.improbable)

        choice, crosses = choice_among(evidence), uses_junction(evidence, self.rejected)
        if not crosses.any():
            return Placed(evidence, choice)
        is_displaced = np.append(crosses, False)[choice.chosen]
        displaced = is_displaced[row_ids(offsets)]
        ruled_out |= np.where(displaced, uses_junction(evidence, self.uncalled) & ~crosses, crosses)
        if displaced.any():
            evidence = clipped(evidence, np.flatnonzero(crosses & displaced), self.uncalled)
        # Other pairs stay where they were, though a tie among fewer loci would now be broken differently.
        revised = choice_among(evidence)
        return Placed(evidence, replace(revised, chosen=np.where(is_displaced, revised.chosen, choice.chosen)))

    def moves_as(self, other: "VerdictApplier") -> bool:
        marks = (self.rejected, other.rejected), (self.uncalled, other.uncalled)
        return self.picks == other.picks and all(np.array_equal(*both) for both in marks)

    def unreviewed(self) -> "VerdictApplier":
        """One that leaves every pair where the run put it."""
        return replace(self, rejected=np.zeros_like(self.rejected), picks={})

    def written(self, pairs: Pairs) -> Placed:
        """The alignments that are shown and exported."""
        return self.choose(pairs).clipped_at(self.uncalled)


class Revision(NamedTuple):
    """The pairs that the verdicts move."""

    pairs: Pairs
    before: Placed
    after: Placed


@dataclass
class ReviewMemory:
    """What one state of a review leaves for the next, which mostly moves the same pairs."""

    rows: RememberedRows = field(default_factory=RememberedRows)
    latest: tuple[VerdictApplier, Revision | None] | None = None
    splice_counts: dict[int, pl.DataFrame] = field(default_factory=dict)  # by sample, of a run that did not store them


class Review:
    def __init__(self, folder: RunFolder, verdicts: Verdicts, memory: ReviewMemory | None = None) -> None:
        self.memory = memory or ReviewMemory()
        self._folder = folder
        self._settings = folder.record.summary.settings
        self._judged = verdicts.keys(JUNCTIONS, "verdict").with_columns(pl.col("start", "end").cast(pl.Int64))
        self._chosen = verdicts.keys(PLACEMENTS, "choice")
        self.moves_pairs = Verdict.REJECTED.value in self._judged["verdict"] or not self._chosen.is_empty()

    @cached_property
    def kept(self) -> KeptPairs:
        """A `FileError` if the run did not keep its reads."""
        return KeptPairs(self._folder)

    @cached_property
    def moved(self) -> KeptPairs:
        """The same, for the pairs of the `revision`."""
        return KeptPairs(self._folder, self.memory.rows)

    @cached_property
    def junctions(self) -> pl.DataFrame:
        """The stored table, with whether each is `probable`, `rejected` and `called`."""
        table = self._folder.table(schema.JUNCTIONS).join(
            self._judged, JUNCTIONS.columns, "left", maintain_order="left"
        )
        probable = pl.col("probability") >= self._settings.min_junction_probability
        accepted, rejected = (pl.col("verdict").eq_missing(each.value) for each in (Verdict.ACCEPTED, Verdict.REJECTED))
        return table.with_columns(probable=probable, rejected=rejected, called=(probable | accepted) & ~rejected)

    @cached_property
    def applier(self) -> VerdictApplier:
        def marked(condition: str) -> NDArray[np.bool_]:
            marks = np.zeros(self._folder.record.junction_ids, bool)
            marks[self.junctions.filter(condition)["junction_id"].to_numpy()] = True
            return marks

        def unmarked(condition: str) -> NDArray[np.bool_]:
            return np.append(~marked(condition)[:-1], False)  # a block without an intron indexes the last

        return VerdictApplier(
            prior=self._settings.prior,
            improbable=unmarked("probable"),
            rejected=marked("rejected"),
            uncalled=unmarked("called"),
            picks=self._picks(),
        )

    @cached_property
    def revision(self) -> Revision | None:
        if not self.moves_pairs:
            return None
        if not (latest := self.memory.latest) or not self.applier.moves_as(latest[0]):
            latest = self.memory.latest = self.applier, self._revised()
        return latest[1]

    def _revised(self) -> Revision | None:
        kept, applier = self.moved, self.applier
        pair_ids = np.array(list(applier.picks), np.int64)
        if len(rejected := self.junctions.filter("rejected")):
            across = self._folder.placed_introns_among(*positions_of(self._folder.contigs, rejected))
            pair_ids = np.append(pair_ids, across["id"])
        pairs = kept.take(np.unique(pair_ids))
        return Revision(pairs, applier.unreviewed().choose(pairs), applier.choose(pairs)) if len(pairs.ids) else None

    def _picks(self) -> dict[int, int]:
        """A choice that was made in another run may name a read or a candidate that this one lacks."""
        if self._chosen.is_empty():
            return {}
        kept, rows = self.kept, self._folder.scan_pairs(self._folder.record.chunks)
        found = rows.join(self._chosen.lazy(), PLACEMENTS.columns).select("pair_id", place="choice").collect()
        pairs = kept.take(found["pair_id"].sort().to_numpy())
        offsets = pairs.evidence.candidates.offsets
        owners = row_ids(offsets)
        candidates = candidate_rows(self._folder.contigs, pairs.evidence.candidates).with_columns(
            pair_id=pairs.ids[owners], index=np.arange(len(owners)) - offsets[owners]
        )
        picks = candidates.join(found, ["pair_id", "place"]).group_by("pair_id").agg(pl.min("index"))
        return dict(picks.iter_rows())
