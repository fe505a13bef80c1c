"""Hits as the browser's tracks keep them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.bam.cigars import plus_base
from flatengine.core.arrays import IntArray
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.matcher.stored import edits as hit_edits
from flatengine.matcher.stored.edits import ABSENT
from flatengine.tracks.alignments import (
    ALIGNMENT,
    CLIP,
    DELETION,
    INSERTION,
    MATCH,
    MERGES,
    MISCALL,
    MISMATCH,
    ON_MINUS,
    REVERSE,
    TAIL,
    WORD_LETTERS,
    Alignments,
    Operations,
    add_length,
    add_letters,
)

# Identical hits up to this length are drawn as one row. Longer ones are not, since a row for all the flawless reads
# and one for each flawed read would misstate their shares. A guess, just above the longest small RNAs.
_MERGED_LENGTH = 50
_CLIP, _INSERTION, _DELETION, _MISMATCH = hit_edits.CLIP, hit_edits.INSERTION, hit_edits.DELETION, hit_edits.MISMATCH


@inlined
def _continues(edits: NDArray[Any], index: int) -> bool:
    """Whether an edit and the one before it are neighbouring bases of one insertion or deletion."""
    before, edit = edits[index - 1], edits[index]
    is_gap = edit.kind == before.kind and edit.kind in (_INSERTION, _DELETION)
    return is_gap and edit.offset == before.offset + (edit.kind == _INSERTION)


@inlined
def _left_aligned(bases: Any, reverse: bool, gap: NDArray[Any], offset: int, limit: int) -> int:
    """The leftmost offset, down to `limit`, at which the edits of one insertion or deletion say the same."""
    step = 0
    while offset - step > limit:
        edit = gap[step % len(gap) if reverse else len(gap) - 1 - step % len(gap)]
        base = int64(edit.called_base if edit.kind == _INSERTION else edit.matched_base)
        if base > 3 or (3 - base if reverse else base) != plus_base(bases, reverse, offset - step - 1):
            break
        step += 1
    return offset - step


@kernel
def _list_operations(
    called: Ragged,
    reads: IntArray,
    edits: Ragged,
    has_tail: NDArray[np.bool_],
    records: NDArray[Any],
    words: Operations,
) -> None:
    size = 0
    for row in range(len(records)):
        record, before, done = records[row], size, 0
        bases = called.values[called.offsets[reads[row]] : called.offsets[reads[row] + 1]]
        left, reverse = edits.values[edits.offsets[row] : edits.offsets[row + 1]], record.flags & REVERSE > 0
        while len(left):
            count = 1
            while count < len(left) and _continues(left, len(left) - count if reverse else count):
                count += 1
            run = left[len(left) - count :] if reverse else left[:count]
            left, edit = left[: len(left) - count] if reverse else left[count:], run[0]
            length = 0 if edit.kind == _DELETION else count * int64(edit.length)
            offset = len(bases) - edit.offset - length if reverse else int64(edit.offset)
            kind = MISMATCH if edit.kind == _MISMATCH else TAIL if has_tail[row] and edit.offset > 0 else CLIP
            if edit.kind in (_INSERTION, _DELETION):
                kind = INSERTION if edit.kind == _INSERTION else DELETION
                offset = _left_aligned(bases, reverse, run, offset, done + 1)
            size = add_length(words, size, MATCH, offset - done)
            flagged = kind | MISCALL * (edit.flow != ABSENT)
            if kind == DELETION:
                size = add_length(words, size, flagged, count)
            else:
                size = add_letters(words, size, flagged, bases, reverse, offset, length)
            done = offset + length
        record.operations = size - before


def hit_alignments(
    hits: pl.DataFrame, axis_starts: IntArray, libraries: Sequence[str], called: Ragged, reads: IntArray, edits: Ragged
) -> Alignments:
    """`reads` has each hit's row of the base codes `called`, and `edits` a row of HIT_EDIT_RECORD for each.

    Indels are moved to the left end of their repeat, as variants are, so that those of both strands line up.
    """
    records = np.zeros(len(hits), ALIGNMENT)
    lengths, is_minus = (hits["end"] - hits["start"] + 1).to_numpy(), (hits["strand"] == "-").to_numpy()
    records["start"], records["length"] = axis_starts, lengths
    records["id"], records["count"] = hits["read_id"].to_numpy(), hits["count"].to_numpy()
    records["probability"] = hits["probability"].to_numpy()
    records["sample"] = hits["library"].cast(pl.Enum(libraries)).to_physical().to_numpy()
    records["flags"] = is_minus * (REVERSE | ON_MINUS) + (lengths <= _MERGED_LENGTH) * MERGES
    words = np.empty(2 * len(edits.values) + int(edits.values["length"].sum()) // WORD_LETTERS, np.uint32)
    _list_operations(called, reads, edits, hits["tail"].is_not_null().to_numpy(writable=True), records, words)
    return Alignments.of(records, words)
