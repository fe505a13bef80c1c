"""Placed mates as rows of `tables.alignments`: with their bases, and their differences from the genome as edits."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.bam.format import DELETION, INSERTION, MATCH, SKIP, SOFT_CLIP
from flatengine.core.arrays import IntArray, expand_ranges
from flatengine.core.bases import AMBIGUOUS, LETTERS, UNKNOWN
from flatengine.core.ragged import Ragged, row_ids
from flatengine.genome.contigs import Contigs
from flatengine.genome.coordinates import ranges_of
from flatengine.placer.stored.mates import PlacedMates
from flatengine.placer.stored.references import ReferenceBases
from flatengine.tables.alignments import ALIGNMENTS, EDIT, EDIT_KIND

_KINDS = {MATCH: "mismatch", INSERTION: "insertion", DELETION: "deletion", SKIP: "intron", SOFT_CLIP: "clip"}
_COMPLEMENTS = np.array([3, 2, 1, 0, UNKNOWN], np.uint8)
_REFERENCE_LETTERS = np.frombuffer(f"ACGT{AMBIGUOUS}".encode(), np.uint8)


def _along_plus_strand(bases: Ragged, rows: IntArray, reverse: NDArray[np.bool_]) -> Ragged:
    """Some rows of `bases`, reverse-complemented where `reverse` says so."""
    forward = bases.take(rows)
    flipped, codes = np.flatnonzero(reverse), forward.values
    lengths = forward.lengths[flipped]
    sources = -expand_ranges(1 - forward.offsets[flipped + 1], lengths)
    codes[expand_ranges(forward.offsets[flipped], lengths)] = _COMPLEMENTS[codes[sources]]
    return forward


def _preceding(lengths: IntArray, offsets: IntArray) -> IntArray:
    """For each operation of some CIGARs, the sum of `lengths` over the earlier ones of its CIGAR."""
    sums = np.append(0, lengths.cumsum())
    return sums[:-1] - sums[offsets[row_ids(offsets)]]


def _edits(bases: Ragged, cigars: Ragged, starts: IntArray, origins: IntArray, known: ReferenceBases) -> pl.Series:
    """Each row's list of edits. `origins` are the positions in the index's text just before the rows' contigs."""
    rows, kinds, lengths = row_ids(cigars.offsets), cigars.values & 15, (cigars.values >> 4).astype(np.int64)
    offsets = _preceding(lengths * np.isin(kinds, (MATCH, INSERTION, SOFT_CLIP)), cigars.offsets)
    positions = starts[rows] + _preceding(lengths * np.isin(kinds, (MATCH, DELETION, SKIP)), cigars.offsets)
    firsts = known.positions.searchsorted(positions)
    counts = (known.positions.searchsorted(positions + lengths) - firsts) * (kinds == MATCH)

    # Every M is compared with the genome where that is known, and every other operation is an edit as it stands.
    compared, slots = np.arange(len(kinds)).repeat(counts), expand_ranges(firsts, counts)
    steps = known.positions[slots] - positions[compared]
    called = bases.values[bases.offsets[rows[compared]] + offsets[compared] + steps]
    differs, whole = (called != known.codes[slots]) | (called == UNKNOWN), np.flatnonzero(kinds != MATCH)
    operations = np.append(compared[differs], whole)
    order = operations.argsort(kind="stable")
    operations = operations[order]
    steps = np.append(steps[differs], np.zeros(len(whole), np.int64))[order]
    slots = np.append(slots[differs], firsts[whole])[order]

    kinds, rows = kinds[operations], rows[operations]
    lengths = np.where(kinds == MATCH, 1, lengths[operations])
    shown = lengths * np.isin(kinds, (MATCH, DELETION))
    references = Ragged.from_lengths(_REFERENCE_LETTERS[known.codes[expand_ranges(slots, shown)]], shown)
    edits = pl.DataFrame(
        {
            "kind": pl.Series(kinds).replace_strict(_KINDS, return_dtype=EDIT_KIND),
            "position": positions[operations] + steps - origins[rows],
            "offset": offsets[operations] + steps,
            "length": lengths,
            "reference": references.as_strings().replace("", None),
        }
    )
    structs = edits.with_columns(flow=None).cast(pl.Schema(EDIT.to_schema())).to_struct()
    by_row = pl.DataFrame({"row": rows, "edits": structs}).group_by("row").agg("edits")
    lists = pl.DataFrame({"row": np.arange(cigars.rows)}).join(by_row, "row", "left", maintain_order="left")
    return lists["edits"].fill_null([])


def alignment_rows(
    contigs: Contigs, pairs: pl.DataFrame, mates: PlacedMates, rows: IntArray, known: ReferenceBases
) -> pl.DataFrame:
    """For some `rows` of the mates, all aligned. `pairs` has `pair_id sample read` for all their pairs."""
    aligned, per_pair = mates.aligned, mates.bases.rows // len(pairs)
    starts, reverse = aligned.starts[rows], aligned.reverse[rows]
    ranges = ranges_of(contigs, starts, aligned.ends[rows])
    bases = _along_plus_strand(mates.bases, rows, reverse)
    table = pairs[rows // per_pair].with_columns(
        *ranges,
        read_id="pair_id",
        mate=rows % 2 + 1 if per_pair == 2 else None,
        count=1,
        strand=pl.Series(["+", "-"]).gather(reverse.astype(np.int64)),
        probability=mates.probabilities[rows],
        bases=bases._replace(values=LETTERS[bases.values]).as_strings(),
        edits=_edits(bases, aligned.cigars.take(rows), starts, starts - ranges["start"].to_numpy(), known),
    )
    return table.select(ALIGNMENTS.names()).cast(ALIGNMENTS)
