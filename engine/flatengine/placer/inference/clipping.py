"""Soft-clipping candidates at the introns that are not called, or that a review has ruled out.

Such introns split a mate's alignment into pieces. The piece with the most aligned bases stays, and the rest is clipped.
"""

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import DELETION, INSERTION, MATCH, SKIP, SOFT_CLIP
from flatengine.core.arrays import IntArray
from flatengine.core.ragged import Ragged, row_argmax, row_ids, value_indices
from flatengine.placer.evidence.columns import Blocks, Evidence, Priors
from flatengine.placer.evidence.records import MATCH_LOG_ODDS, Records


def _longest_pieces(cigars: Ragged, is_split: NDArray[np.bool_]) -> tuple[IntArray, IntArray]:
    """For each CIGAR operation, its piece and the longest piece of its row. Pieces are numbered through all rows."""
    rows = row_ids(cigars.offsets)
    begins = is_split | (np.diff(rows, prepend=-1) > 0)
    pieces = begins.cumsum() - 1
    aligned = np.bincount(pieces, (cigars.values >> 4) * (cigars.values & 15 == MATCH)).astype(np.float64)
    return pieces, row_argmax(aligned, rows[begins].searchsorted(np.arange(cigars.rows + 1)))[rows]


def _clip(records: Records, cigars: Ragged, ruled_out: NDArray[np.bool_]) -> tuple[Ragged, IntArray]:
    """Shorten the records in place. `ruled_out` has a flag for each of their introns, set where it is ruled out.

    Returns their new CIGARs, and the numbers of the pieces that stay.
    """
    kinds, lengths = cigars.values & 15, (cigars.values >> 4).astype(np.int64)
    rows = row_ids(cigars.offsets)
    is_split = np.zeros(len(kinds), bool)
    is_split[kinds == SKIP] = ruled_out
    pieces, longest = _longest_pieces(cigars, is_split)
    # An indel beside the intron goes with it, so what stays begins and ends with aligned bases.
    matches = np.append(0, np.cumsum((pieces == longest) & (kinds == MATCH)))
    before, after = matches[1:] == matches[cigars.offsets[rows]], matches[:-1] == matches[cigars.offsets[rows + 1]]
    kept = ~before & ~after

    def total(where: NDArray[np.bool_], *operations: int) -> IntArray:
        """The bases in the marked operations of these kinds, by candidate and mate."""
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


def _blocks_left(blocks: Blocks, own: IntArray, is_split: NDArray[np.bool_], pieces_left: IntArray) -> Blocks:
    """`own` indexes the clipped candidates' blocks, and `is_split` marks those that a ruled-out intron follows."""
    records = blocks.records.copy()
    candidates = row_ids(blocks.offsets)
    ends_piece = is_split | ~records["spliced"][own]
    kept = np.ones(len(records), bool)
    kept[own] = np.isin(ends_piece.cumsum() - ends_piece, pieces_left)
    records["spliced"][own[is_split]] = False
    records["junction"][own[is_split]] = -1
    # The first mate may have lost an intron that the second only repeated.
    introns = candidates[own] << 32 | records["junction"][own] + 1
    shown = (records["spliced"] & kept)[own]
    records["repeated"][own] &= shown & np.isin(introns, introns[shown & (records["mate"][own] == 0)])
    return Blocks(records[kept], np.append(0, kept.cumsum())[blocks.offsets])


def clipped(evidence: Evidence, indices: IntArray, ruled_out: NDArray[np.bool_]) -> Evidence:
    """A copy in which the candidates `indices` are clipped at the introns `ruled_out`, which is by catalogue entry.

    Each clipped base loses its ln 4. A candidate with no intron left loses its intron terms and prior.
    """
    candidates = evidence.candidates
    own = value_indices(evidence.blocks.offsets, indices).values
    spliced = evidence.blocks.records["spliced"][own]
    is_split = spliced & ruled_out[evidence.blocks.records["junction"][own]]
    shortened = candidates.records.take(indices)
    cigars, pieces_left = _clip(shortened, candidates.mate_cigars(indices), is_split[spliced])
    shortened["cigar"] = len(candidates.cigars) + cigars.offsets[:-1:2]
    unspliced = np.bincount(row_ids(cigars.offsets) >> 1, cigars.values & 15 == SKIP) == 0
    for term in ("intron_lengths", "splice_sites", "strand"):
        shortened[term][unspliced] = 0
    records = candidates.records.copy()
    records[indices] = shortened
    junction_priors = evidence.priors.junctions.copy()
    junction_priors[indices[unspliced]] = 0
    return Evidence(
        candidates._replace(records=records, cigars=np.append(candidates.cigars, cigars.values)),
        _blocks_left(evidence.blocks, own, is_split, pieces_left),
        Priors(evidence.priors.expression, junction_priors),
    )
