"""A hit's edits from the search's records, and all that follows from edits: sequence, CIGAR and text for display."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.bam.differences import put_number
from flatengine.bam.format import MATCH, OPERATIONS
from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import CODES, LETTERS
from flatengine.core.kernels import inlined, int64, kernel, subkernel
from flatengine.core.ragged import Ragged
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.search.hits import EXTRA, MISSING, Found
from flatengine.matcher.stored.edits import ABSENT, CLIP, DELETION, HIT_EDIT_RECORD, INSERTION, MISMATCH
from flatengine.reads.flows import FlowEvidence

_BASE_WORD = np.frombuffer(b"base ", np.uint8).copy()
_SEPARATOR = np.frombuffer(b"; ", np.uint8).copy()
_OPERATION_LETTERS = np.frombuffer(OPERATIONS.encode(), np.uint8).copy()
_SPACE, _POINT, _ARROW, _DASH, _ZERO = b" .>-0"
_MAX_CHANGE_BYTES, _MAX_OPERATION_BYTES = 32, 10


class _Flows(NamedTuple):
    calls: ByteArray  # the called run length of each flow value
    are_real: bool  # not made up from base calls
    are_signals: bool


@inlined
def _add_edit(edits: NDArray[Any], count: int, kind: int, offset: int, length: int) -> int:
    edit = edits[count]
    edit.kind, edit.offset, edit.length = kind, offset, length
    edit.called_base = edit.matched_base = edit.flow = edit.signal = edit.called_length = edit.matched_length = ABSENT
    return count + 1


@kernel
def _list_edits(inserts: Inserts, flows: _Flows, found: Found, edits: Ragged) -> None:
    """Fills a row of `edits`, whose offsets are set, for each hit."""
    listed = edits.values
    for row in range(len(found.hits)):
        hit, count = found.hits[row], edits.offsets[row]
        called = inserts.called.values[inserts.called.offsets[hit.read] : inserts.called.offsets[hit.read + 1]]
        values = inserts.reads.values[inserts.reads.offsets[hit.read] :]
        if hit.clip5:
            count = _add_edit(listed, count, CLIP, 0, int64(hit.clip5))
        first_of_flow = count
        for given in found.edits[hit.first_edit : hit.last_edit]:
            kind = INSERTION if given.kind == EXTRA else DELETION if given.kind == MISSING else MISMATCH
            edit = listed[count]
            count = _add_edit(listed, count, kind, int64(given.at), 1)
            edit.called_base = ABSENT if kind == DELETION else int64(called[given.at])
            edit.matched_base = ABSENT if kind == INSERTION else int64(given.base)
            if flows.are_real and given.flow >= 0:
                edit.flow, edit.called_length = given.flow + 1, flows.calls[values[given.flow]]
                edit.signal = int64(values[given.flow]) if flows.are_signals else ABSENT
            if listed[first_of_flow].flow != edit.flow:
                first_of_flow = count - 1
            if edit.flow != ABSENT:
                before = listed[count - 2].matched_length if first_of_flow < count - 1 else edit.called_length
                for same_flow in listed[first_of_flow:count]:  # a mismatch here is an N that becomes a base
                    same_flow.matched_length = max(before + (-1 if kind == INSERTION else 1), 0)
        if hit.clip3:
            _add_edit(listed, count, CLIP, len(called) - hit.clip3, int64(hit.clip3))


def list_edits(inserts: Inserts, calls: ByteArray, evidence: FlowEvidence, found: Found) -> Ragged:
    """A row of HIT_EDIT_RECORD for each hit. `calls` has the called run length of each flow value."""
    hits = found.hits
    counts = hits["last_edit"] - hits["first_edit"] + (hits["clip5"] > 0) + (hits["clip3"] > 0)
    edits = Ragged.empty(counts, HIT_EDIT_RECORD)
    flows = _Flows(calls, evidence is not FlowEvidence.CALLS, evidence is FlowEvidence.SIGNALS)
    _list_edits(inserts, flows, found, edits)
    return edits


@kernel
def _apply_edits(called: Ragged, edits: Ragged, is_applied: NDArray[np.bool_], edited: Ragged) -> None:
    """`is_applied` has a flag for each of all the edits. This and the kernels below set their output's offsets."""
    size = 0
    for row in range(len(called.offsets) - 1):
        start = copied = called.offsets[row]
        for index in range(edits.offsets[row], edits.offsets[row + 1]):
            edit = edits.values[index]
            if is_applied[index]:
                size = _put_all(edited.values, size, called.values[copied : start + edit.offset])
                copied = start + edit.offset + (0 if edit.kind == DELETION else edit.length)
                if edit.matched_base != ABSENT:
                    size = _put(edited.values, size, int64(edit.matched_base))
        size = edited.offsets[row + 1] = _put_all(edited.values, size, called.values[copied : called.offsets[row + 1]])


def apply_edits(called: Ragged, edits: Ragged, is_applied: NDArray[np.bool_] | None = None) -> Ragged:
    """Each row of base codes after some of its edits. After all of them, it is the genome's sequence at the hit."""
    edited = Ragged.empty(called.lengths + edits.lengths)
    _apply_edits(called, edits, np.ones(len(edits.values), bool) if is_applied is None else is_applied, edited)
    return edited.slice(0, edited.rows)


@inlined
def _extend(cigars: NDArray[np.uint32], first: int, size: int, operation: int, length: int) -> int:
    """Add to the CIGAR that lies from `first` to `size`, and return where it then ends."""
    if length and size > first and cigars[size - 1] & 15 == operation:
        cigars[size - 1] += length << 4
    elif length:
        cigars[size] = length << 4 | operation
        size += 1
    return size


@kernel
def _list_operations(edits: Ragged, read_lengths: IntArray, backwards: NDArray[np.bool_], cigars: Ragged) -> None:
    items, size = cigars.values, 0
    for row in range(len(read_lengths)):
        first, covered = size, 0
        for edit in edits.values[edits.offsets[row] : edits.offsets[row + 1]]:
            if edit.kind != MISMATCH:
                size = _extend(items, first, size, MATCH, edit.offset - covered)
                size = _extend(items, first, size, int64(edit.kind), int64(edit.length))
                covered = edit.offset + (0 if edit.kind == DELETION else edit.length)
        size = cigars.offsets[row + 1] = _extend(items, first, size, MATCH, read_lengths[row] - covered)
        for step in range((size - first) // 2 if backwards[row] else 0):
            items[first + step], items[size - 1 - step] = items[size - 1 - step], items[first + step]


def cigars_of(edits: Ragged, read_lengths: IntArray, backwards: NDArray[np.bool_]) -> Ragged:
    """Rows of `length << 4 | operation`, as BAM has them: along the read, or against it where `backwards`."""
    cigars = Ragged.empty(2 * edits.lengths + 1, np.uint32)
    _list_operations(edits, read_lengths, backwards, cigars)
    return cigars.slice(0, cigars.rows)


@inlined
def _put(text: ByteArray, size: int, letter: int) -> int:
    """Append to the `size` bytes of a text, and return its new size, as all the `_put` functions do."""
    text[size] = letter
    return size + 1


@inlined
def _put_all(text: ByteArray, size: int, letters: ByteArray) -> int:
    for letter in letters:
        size = _put(text, size, letter)
    return size


@subkernel
def _put_number(text: ByteArray, size: int, number: int, then: int) -> int:
    return _put(text, put_number(text, size, number), then)


@kernel
def _write_cigars(cigars: Ragged, texts: Ragged) -> None:
    size = 0
    for row in range(len(cigars.offsets) - 1):
        for item in cigars.values[cigars.offsets[row] : cigars.offsets[row + 1]]:
            size = _put_number(texts.values, size, int64(item >> 4), _OPERATION_LETTERS[item & 15])
        texts.offsets[row + 1] = size


@subkernel
def _put_flow_change(text: ByteArray, size: int, edit: Any) -> int:
    base = edit.called_base if edit.kind == INSERTION else edit.matched_base
    size = _put_number(text, _put(text, size, LETTERS[base]), int64(edit.flow), _SPACE)
    if edit.signal != ABSENT:
        size = _put(text, _put_number(text, size, edit.signal // 100, _POINT), _ZERO + edit.signal // 10 % 10)
        size = _put_number(text, size, edit.signal % 10, _SPACE)
    return put_number(text, _put_number(text, size, int64(edit.called_length), _ARROW), int64(edit.matched_length))


@subkernel
def _put_base_change(text: ByteArray, size: int, edit: Any) -> int:
    size = _put_number(text, _put_all(text, size, _BASE_WORD), edit.offset + 1, _SPACE)
    size = _put(text, size, _DASH if edit.kind == DELETION else LETTERS[edit.called_base])
    return _put(text, _put(text, size, _ARROW), _DASH if edit.kind == INSERTION else LETTERS[edit.matched_base])


@kernel
def _write_changes(edits: Ragged, texts: Ragged) -> None:
    text, size = texts.values, 0
    for row in range(len(edits.offsets) - 1):
        start, previous_flow = size, ABSENT
        for edit in edits.values[edits.offsets[row] : edits.offsets[row + 1]]:
            if edit.kind != CLIP and (edit.flow == ABSENT or edit.flow != previous_flow):
                if size > start:
                    size = _put_all(text, size, _SEPARATOR)
                size = _put_base_change(text, size, edit) if edit.flow == ABSENT else _put_flow_change(text, size, edit)
            previous_flow = int64(edit.flow)
        texts.offsets[row + 1] = size


def changes_text(edits: Ragged) -> pl.Series:
    """For display: "A4 1.53 2>1; base 17 A>G" says that flow 4, of A with the signal 1.53, was called as two bases and
    is read as one, and that the genome has G for the read's 17th base."""
    texts = Ragged.empty(_MAX_CHANGE_BYTES * edits.lengths)
    _write_changes(edits, texts)
    return texts.as_strings()


def sequence_codes(texts: pl.Series) -> Ragged:
    letters = Ragged.from_strings(texts)
    return Ragged(CODES.take(letters.values), letters.offsets)


def sequence_text(codes: Ragged) -> pl.Series:
    return Ragged(LETTERS.take(codes.values), codes.offsets).as_strings()


def describe(called: Ragged, edits: Ragged) -> pl.DataFrame:
    """The text columns `changes` and `cigar` of some hits, from their reads' base codes and their edits."""
    cigars = cigars_of(edits, called.lengths, np.zeros(called.rows, bool))
    cigar_texts = Ragged.empty(_MAX_OPERATION_BYTES * cigars.lengths)
    _write_cigars(cigars, cigar_texts)
    return pl.DataFrame({"changes": changes_text(edits), "cigar": cigar_texts.as_strings()})
