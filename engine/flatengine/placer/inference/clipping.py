"""Candidates cut short at introns that a review has ruled out."""

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import DELETION, INSERTION, MATCH, SKIP, SOFT_CLIP
from flatengine.core.arrays import IntArray
from flatengine.core.ragged import Ragged, row_ids, value_indices
from flatengine.placer.evidence.columns import Blocks, Evidence, Priors
from flatengine.placer.evidence.records import MATCH_LOG_ODDS, Records
from flatengine.placer.inference.posterior import first_best


def _longest_pieces(cigars: Ragged, is_cut: NDArray[np.bool_]) -> tuple[IntArray, IntArray]:
    """Number the pieces between cuts through all rows. Returns each operation's piece, and its row's longest."""
    rows = row_ids(cigars.offsets)
    begins = is_cut | (np.diff(rows, prepend=-1) > 0)
    pieces = begins.cumsum() - 1
    aligned = np.bincount(pieces, (cigars.values >> 4) * (cigars.values & 15 == MATCH)).astype(np.float64)
    return pieces, first_best(aligned, rows[begins].searchsorted(np.arange(cigars.rows + 1)))[rows]


def _clip(records: Records, cigars: Ragged, cuts: NDArray[np.bool_]) -> tuple[Ragged, IntArray]:
    """Shorten the records, whose introns `cuts` marks in order. Returns their CIGARs, and the pieces that are left."""
    kinds, lengths, rows = cigars.values & 15, (cigars.values >> 4).astype(np.int64), row_ids(cigars.offsets)
    is_cut = np.zeros(len(kinds), bool)
    is_cut[kinds == SKIP] = cuts
    pieces, longest = _longest_pieces(cigars, is_cut)
    kept = (pieces == longest) & ~is_cut & (kinds != SOFT_CLIP)
    before = ~kept & ((pieces < longest) | (pieces == longest) & (is_cut | (np.diff(rows, prepend=-1) > 0)))
    after = ~kept & ~before

    def total(where: NDArray[np.bool_], *operations: int) -> IntArray:
        """By candidate and mate."""
        sums = np.bincount(rows, lengths * (where & np.isin(kinds, operations)), cigars.rows)
        return sums.astype(np.int64).reshape(-1, 2)

    records["starts"] += total(before, MATCH, DELETION, SKIP)
    records["ends"] -= total(after, MATCH, DELETION, SKIP)
    records["sequence_loglik"] -= MATCH_LOG_ODDS * total(~kept, MATCH).sum(axis=1)
    left, right = (total(side, MATCH, INSERTION, SOFT_CLIP).ravel() for side in (before, after))
    new_rows = np.concatenate([np.flatnonzero(left), rows[kept], np.flatnonzero(right)])
    values = np.concatenate([left[left > 0] << 4 | SOFT_CLIP, cigars.values[kept], right[right > 0] << 4 | SOFT_CLIP])
    sizes = np.bincount(new_rows, minlength=cigars.rows)
    records["operations"] = sizes.reshape(-1, 2)
    return Ragged.from_lengths(values[new_rows.argsort(kind="stable")].astype(np.uint32), sizes), longest


def _blocks_left(blocks: Blocks, own: IntArray, is_cut: NDArray[np.bool_], pieces_left: IntArray) -> Blocks:
    """`own` are the blocks of the clipped candidates, and `is_cut` marks those that a cut follows."""
    records, candidates = blocks.records.copy(), row_ids(blocks.offsets)
    ends_piece = is_cut | ~records["spliced"][own]
    kept = np.ones(len(records), bool)
    kept[own] = np.isin(ends_piece.cumsum() - ends_piece, pieces_left)
    records["spliced"][own[is_cut]], records["junction"][own[is_cut]] = False, -1
    # The first mate may have lost an intron that the second only repeated.
    introns, shown = candidates[own] << 32 | records["junction"][own] + 1, (records["spliced"] & kept)[own]
    records["repeated"][own] &= shown & np.isin(introns, introns[shown & (records["mate"][own] == 0)])
    return Blocks(records[kept], np.append(0, kept.cumsum())[blocks.offsets])


def clipped(evidence: Evidence, numbers: IntArray, ruled_out: NDArray[np.bool_]) -> Evidence:
    """Each mate of some candidates keeps only its longest piece between the introns that are `ruled_out`, by entry of
    the catalogue. The likelihood loses what the clipped bases gave it."""
    candidates, own = evidence.candidates, value_indices(evidence.blocks.offsets, numbers).values
    spliced = evidence.blocks.records["spliced"][own]
    is_cut = spliced & ruled_out[evidence.blocks.records["junction"][own]]
    shortened = candidates.records.take(numbers)
    cigars, pieces_left = _clip(shortened, candidates.mate_cigars(numbers), is_cut[spliced])
    shortened["cigar"] = len(candidates.cigars) + cigars.offsets[:-1:2]
    unspliced = np.bincount(row_ids(cigars.offsets) >> 1, cigars.values & 15 == SKIP) == 0
    for term in ("intron_lengths", "splice_sites", "strand"):
        shortened[term][unspliced] = 0
    records, junction_priors = candidates.records.copy(), evidence.priors.junctions.copy()
    records[numbers], junction_priors[numbers[unspliced]] = shortened, 0
    return Evidence(
        candidates._replace(records=records, cigars=np.append(candidates.cigars, cigars.values)),
        _blocks_left(evidence.blocks, own, is_cut, pieces_left),
        Priors(evidence.priors.expression, junction_priors),
    )
