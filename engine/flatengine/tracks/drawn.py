"""Alignments as the rows that the browser draws, and what each shows at one place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray, expand_ranges
from flatengine.core.bases import LETTERS
from flatengine.core.ragged import Ragged, row_ids
from flatengine.tables.lists import as_lists
from flatengine.tracks.alignments import (
    DELETION,
    FIRST_MATE,
    INSERTION,
    INTRON,
    KIND_MASK,
    LENGTH_SHIFT,
    LETTER_BITS,
    LETTER_SHIFT,
    MATCH,
    MISCALL,
    MISMATCH,
    REVERSE,
    SECOND_MATE,
    Alignments,
    has_letters,
)
from flatengine.tracks.axis import Axis
from flatengine.tracks.view import ALLELE, ALLELES, DRAWN_EDIT_KIND, DRAWN_READS

NO_ALLELE = -1
_REFERENCE = len(ALLELES)


class _Edits(NamedTuple):
    """The operations other than MATCH."""

    rows: IntArray  # of their alignments
    kinds: IntArray
    positions: IntArray  # on the axis
    lengths: IntArray
    words: IntArray

    @classmethod
    def of(cls, alignments: Alignments) -> "_Edits":
        words, offsets = alignments.operations.values.astype(np.int64), alignments.operations.offsets
        rows, kinds, lengths = row_ids(offsets), words & KIND_MASK, words >> LENGTH_SHIFT
        lengths = np.where(has_letters(kinds), lengths & 15, lengths)
        passed = np.append(0, (lengths * ((kinds <= INTRON) & (kinds != INSERTION))).cumsum())
        positions = (alignments.records["start"] - passed[offsets[:-1]])[rows] + passed[:-1]
        kept = np.flatnonzero(kinds != MATCH)
        return cls(rows[kept], kinds[kept], positions[kept], lengths[kept], words[kept])


def alleles_at(alignments: Alignments, position: int) -> IntArray:
    """Each one's index in ALLELE, or NO_ALLELE. An insertion before the base goes before what the base is."""
    edits = _Edits.of(alignments)
    alleles = np.where((alignments.records["start"] <= position) & (position < alignments.ends), _REFERENCE, NO_ALLELE)
    begins, covers = (
        edits.positions == position,
        (edits.positions <= position) & (position < edits.positions + edits.lengths),
    )
    mismatches = begins & (edits.kinds == MISMATCH)
    alleles[edits.rows[mismatches]] = edits.words[mismatches] >> LETTER_SHIFT
    alleles[edits.rows[covers & (edits.kinds == INTRON)]] = NO_ALLELE
    alleles[edits.rows[covers & (edits.kinds == DELETION)]] = ALLELES.index("deletion")
    alleles[edits.rows[begins & (edits.kinds == INSERTION)]] = ALLELES.index("insertion")
    return alleles


def cross(alignments: Alignments, low: int, high: int) -> NDArray[np.bool_]:
    """Which have exactly that range of the axis as an intron."""
    edits, crosses = _Edits.of(alignments), np.zeros(alignments.size, bool)
    crosses[edits.rows[(edits.kinds == INTRON) & (edits.positions == low) & (edits.lengths == high - low)]] = True
    return crosses


def _edit_lists(alignments: Alignments, origin: int) -> pl.Series:
    rows, kinds, positions, lengths, words = _Edits.of(alignments)
    letters = lengths * has_letters(kinds)
    codes = words.repeat(letters) >> LETTER_SHIFT + LETTER_BITS * expand_ranges(0, letters) & (1 << LETTER_BITS) - 1
    # The words of one long insertion or clip make one edit.
    is_first = np.diff([rows, kinds, positions], prepend=-1).any(axis=0)
    firsts, edits = np.flatnonzero(is_first), is_first.cumsum() - 1
    bases = Ragged.from_lengths(LETTERS[codes], np.bincount(edits, letters).astype(np.int64))
    fields = {
        "kind": pl.Series(DRAWN_EDIT_KIND.categories, dtype=DRAWN_EDIT_KIND).gather(kinds[firsts] - 1),
        "position": positions[firsts] - origin,
        "length": np.bincount(edits, lengths).astype(np.int32),
        "bases": bases.as_strings().replace("", None),
        "miscall": words[firsts] & MISCALL > 0,
    }
    return as_lists(pl.DataFrame(fields).to_struct(), np.bincount(rows[firsts], minlength=alignments.size))


def drawn_reads(alignments: Alignments, axis: Axis, samples: Sequence[str], position: int | None) -> pl.DataFrame:
    """DRAWN_READS, for alignments on one contig. `position` is on the axis."""
    if not alignments.size:
        return DRAWN_READS.to_frame()
    records = alignments.records
    starts, flags = records["start"], records["flags"].astype(np.int64)
    origin = int(axis.starts[axis.numbers_at(starts[:1])[0]]) - 1
    mate_contigs = axis.numbers_at(starts + records["mate_shift"])
    mate_starts = starts + records["mate_shift"] - axis.starts[mate_contigs]
    alleles = np.full(alignments.size, NO_ALLELE) if position is None else alleles_at(alignments, position)
    rows = pl.DataFrame(
        {
            "read_id": records["id"].copy(),
            "sample": pl.Series(samples).gather(records["sample"].copy()),
            "mate": pl.Series((flags & FIRST_MATE > 0) + 2 * (flags & SECOND_MATE > 0)).replace(0, None),
            "count": records["count"].copy(),
            "start": starts - origin,
            "end": alignments.ends - origin - 1,
            "strand": pl.Series(["+", "-"]).gather(flags & REVERSE),
            "probability": records["probability"].round(6),
            "mate_contig": axis.contigs["contig"].gather(mate_contigs),
            "mate_start": mate_starts + 1,
            "mate_end": mate_starts + records["mate_length"],
            "allele": pl.Series([*ALLELE.categories, None], dtype=ALLELE).gather(alleles),
            "edits": _edit_lists(alignments, origin),
        }
    )
    rows = rows.with_columns(pl.when(pl.Series(records["mate_length"] > 0)).then(pl.col("^mate_.*$")))
    return rows.cast(DRAWN_READS).sort("start", "read_id", "mate", "strand", "end")
