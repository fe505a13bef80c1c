"""Each multiread beside its likeliest other locus, and beside the place where another aligner had put it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import row_argmax, row_ids, row_softmax
from flatengine.genome.contigs import Contigs
from flatengine.genome.coordinates import ranges_of
from flatengine.placer.evidence.columns import Reads, fragment_ranges
from flatengine.placer.evidence.likelihood import log_likelihoods
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.inference.posterior import TIE_RATIO, locus_slots
from flatengine.placer.stored import schema
from flatengine.placer.stored.folder import RunFolder, chunk_file
from flatengine.placer.stored.review import Review
from flatengine.placer.stored.rows import Placed, candidate_rows

# A tied locus is named as the other one only if it is so many times as probable as any that is not tied. A guess.
_TIE_HANDICAP = 100


class Departures(NamedTuple):
    """The pairs that have left another aligner's place, each with the first of its mates that has."""

    pairs: IntArray
    starts: IntArray  # of that mate now, on the axis
    old_starts: IntArray
    old_ends: IntArray


def departures(reads: Reads, placed: Placed) -> Departures:
    """A pair has moved if a mate that the aligner called a multiread no longer overlaps where it was put."""
    evidence, choice = placed
    origins = reads.origins.reshape(-1, reads.mates, 2)  # empty unless the input was aligned
    is_multiread = origins[:, :, 0] >= 0
    pairs = np.flatnonzero(is_multiread.any(axis=1) & (choice.chosen[: len(origins)] >= 0))
    records = evidence.candidates.records.take(choice.chosen[pairs])
    starts, ends = records["starts"][:, : reads.mates], records["ends"][:, : reads.mates]
    old_starts, old_ends = origins[pairs, :, 0], origins[pairs, :, 1]
    has_left = is_multiread[pairs] & ((starts >= old_ends) | (ends <= old_starts))
    moved = np.flatnonzero(has_left.any(axis=1))
    mates = has_left[moved].argmax(axis=1)
    return Departures(pairs[moved], starts[moved, mates], old_starts[moved, mates], old_ends[moved, mates])


class _Rivalry(NamedTuple):
    """By pair."""

    risks: FloatArray
    tied_loci: IntArray
    others: IntArray  # the best candidate of the other locus; -1 without one
    other_probabilities: FloatArray


def _are_level(some: NDArray[Any], others: NDArray[Any]) -> NDArray[np.bool_]:
    return (np.minimum(some, others) >= TIE_RATIO * np.maximum(some, others)) & (some > 0)


def _rivalry(placed: Placed) -> _Rivalry:
    """A locus is tied with the chosen one if their posteriors, or the likelihoods of their most probable candidates,
    agree to within TIE_RATIO, so that a person has nothing to tell them apart by. The risk is the posterior of all the
    loci that are not tied."""
    candidates, choice = placed.evidence.candidates, placed.choice
    pairs, slots, count = row_ids(candidates.offsets), locus_slots(candidates), len(choice.chosen)
    fits, rising = np.zeros(len(slots)), np.argsort(choice.posteriors, kind="stable")
    fits[slots[rising]] = row_softmax(log_likelihoods(candidates.records), candidates.offsets)[rising]
    posteriors = np.bincount(slots, choice.posteriors, len(slots))
    own_slots = slots[choice.chosen[pairs]]
    is_tied = _are_level(fits, fits[own_slots]) | _are_level(posteriors, posteriors[own_slots])  # by slot
    is_tied[own_slots] = True
    ranks = np.where(slots == own_slots, -1, (posteriors / np.where(is_tied, _TIE_HANDICAP, 1))[slots])
    other_slots = np.append(slots, -1)[row_argmax(ranks, candidates.offsets)]
    others = row_argmax(np.where(slots == other_slots[pairs], choice.posteriors, -1), candidates.offsets)
    return _Rivalry(
        risks=np.bincount(pairs, posteriors * ~is_tied, count).clip(0, 1),
        tied_loci=np.bincount(pairs, is_tied, count).astype(np.int64),
        others=np.where((choice.loci > 1) & (choice.chosen >= 0), others, -1),
        other_probabilities=np.append(posteriors, 0)[other_slots],
    )


def _comparison(contigs: Contigs, placed: Placed, own: IntArray, others: IntArray) -> pl.DataFrame:
    """Where some candidates lie, and by how much each term favours the `own` ones over them."""
    records, priors = placed.evidence.candidates.records, placed.evidence.priors
    ours, theirs = records.take(own), records.take(others)

    def lead(*terms: str) -> FloatArray:
        return np.sum([ours[term] - theirs[term] for term in terms], axis=0)

    ranges = ranges_of(contigs, *fragment_ranges(theirs)).select(pl.all().name.prefix("other_"))
    return ranges.with_columns(
        mismatches_lead=theirs["edits"].sum(axis=1) - ours["edits"].sum(axis=1),
        bases_lead=lead("sequence_loglik"),
        introns_lead=lead("intron_lengths", "splice_sites"),
        mate_gap_lead=lead("mate_gap"),
        expression_lead=priors.expression[own] - priors.expression[others],
        junction_frequency_lead=priors.junctions[own] - priors.junctions[others],
    )


def multiread_rows(
    contigs: Contigs, pairs: pl.DataFrame, placed: Placed, moved: Departures | None = None
) -> pl.DataFrame:
    """As `schema.MULTIREADS`, given the rows of `schema.PAIRS`."""
    rivalry = _rivalry(placed)
    contested = np.flatnonzero(rivalry.others >= 0)
    compared = _comparison(contigs, placed, placed.choice.chosen[contested], rivalry.others[contested])
    compared = compared.with_columns(row=contested, other_probability=rivalry.other_probabilities[contested])
    moved = moved or Departures(*np.empty((4, 0), np.int64))
    old = ranges_of(contigs, moved.old_starts, moved.old_ends).select(pl.all().name.prefix("old_"))
    listed = np.union1d(np.flatnonzero(placed.choice.loci > 1), moved.pairs)
    rows = pairs[listed].with_columns(row=listed, risk=rivalry.risks[listed], tied_loci=rivalry.tied_loci[listed])
    for more in (compared, old.with_columns(row=moved.pairs)):
        rows = rows.join(more, "row", "left", maintain_order="left")
    return schema.MULTIREADS.conform(rows)


class StoredMultireads:
    """As the run placed them, before any review."""

    def __init__(self, folder: RunFolder, unreviewed: Review) -> None:
        self._folder = folder
        self._review = unreviewed

    def by_chunk(self, chunks: Sequence[Chunk]) -> Iterator[pl.LazyFrame]:
        """As `schema.MULTIREADS`. For a run of an older format they are worked out anew, and have no old place."""
        folder, kept = self._folder, self._review.kept
        for chunk in chunks:
            if schema.MULTIREADS.pattern in folder.record.tables:
                yield pl.scan_parquet(folder.path / chunk_file(schema.MULTIREADS, chunk), glob=False)
                continue
            stored = folder.scan_pairs([chunk]).filter(pl.col("loci") > 1).collect()
            pairs = kept.whole(chunk).take(stored["pair_id"].to_numpy() - chunk.first_pair)
            yield multiread_rows(folder.contigs, stored, self._review.applier.choose(pairs)).lazy()

    def places(self, pair_ids: IntArray) -> pl.DataFrame:
        """`sample read`, and the names of the chosen candidate and of the other locus's best: `place other_place`."""
        pairs = self._review.kept.take(np.unique(pair_ids))
        placed = self._review.applier.choose(pairs)
        names = candidate_rows(self._folder.contigs, placed.evidence.candidates)["place"].append(pl.Series([None]))
        rows = self._review.kept.labels(pairs)
        return rows.with_columns(place=names[placed.choice.chosen], other_place=names[_rivalry(placed).others])
