"""The text of a hit that differs from its call: the matched sequence, the CIGAR string and the list of changes."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.bam.differences import put_number
from flatengine.core.bases import LETTERS
from flatengine.core.kernels import inlined, int64, kernel, subkernel
from flatengine.core.ragged import Ragged
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.search.hits import EXTRA, MISSING, SUBSTITUTED
from flatengine.matcher.stored.changes import SEPARATOR
from flatengine.reads.flows import FlowEvidence

_BASE_WORD = np.frombuffer(b"base ", np.uint8).copy()
_SEPARATOR = np.frombuffer(SEPARATOR.encode(), np.uint8).copy()
_MATCH, _INSERTION, _DELETION, _CLIP, _SPACE, _POINT, _ARROW, _DASH, _ZERO = b"MIDS .>-0"


@inlined
def _put(text: NDArray[np.uint8], size: int, letter: int) -> int:
    text[size] = letter
    return size + 1


@subkernel
def _put_all(text: NDArray[np.uint8], size: int, letters: NDArray[np.uint8]) -> int:
    for letter in letters:
        size = _put(text, size, letter)
    return size


@subkernel
def _put_number(text: NDArray[np.uint8], size: int, number: int, then: int) -> int:
    return _put(text, put_number(text, size, number), then)


@subkernel
def _put_cigar(text: NDArray[np.uint8], size: int, hit: Any, edits: NDArray[Any], bases: int) -> int:
    if hit.clip5:
        size = _put_number(text, size, int64(hit.clip5), _CLIP)
    at, operation, count = int64(hit.clip5), _MATCH, 0
    for edit in edits:
        if edit.kind == SUBSTITUTED:
            continue
        gap = _INSERTION if edit.kind == EXTRA else _DELETION
        if count and (edit.at > at or gap != operation):
            size, count = _put_number(text, size, count, operation), 0
        if edit.at > at:
            size = _put_number(text, size, edit.at - at, _MATCH)
        at, operation, count = edit.at + (edit.kind == EXTRA), gap, count + 1
    if count:
        size = _put_number(text, size, count, operation)
    if bases - hit.clip3 > at:
        size = _put_number(text, size, bases - hit.clip3 - at, _MATCH)
    return _put_number(text, size, int64(hit.clip3), _CLIP) if hit.clip3 else size


@subkernel
def _put_matched(text: NDArray[np.uint8], size: int, hit: Any, edits: NDArray[Any], called: NDArray[np.uint8]) -> int:
    at = int64(hit.clip5)
    for number in range(len(edits) + 1):
        for base in called[at : edits[number].at if number < len(edits) else len(called) - hit.clip3]:
            size = _put(text, size, LETTERS[base])
        if number < len(edits):
            edit = edits[number]
            at = edit.at + (edit.kind != MISSING)
            if edit.kind != EXTRA:
                size = _put(text, size, LETTERS[edit.base])
    return size


@kernel
def _describe(
    inserts: Inserts,
    calls: NDArray[np.uint8],
    hits: NDArray[Any],
    all_edits: NDArray[Any],
    has_flows: bool,
    has_signals: bool,
    texts: Ragged,
) -> None:
    """Three rows of `texts` for each hit."""
    text, size = texts.values, 0
    for row in range(len(hits)):
        hit = hits[row]
        edits, values = (
            all_edits[hit.first_edit : hit.last_edit],
            inserts.reads.values[inserts.reads.offsets[hit.read] :],
        )
        called = inserts.called.values[inserts.called.offsets[hit.read] : inserts.called.offsets[hit.read + 1]]
        size = texts.offsets[3 * row + 1] = _put_matched(text, size, hit, edits, called)
        size = start = texts.offsets[3 * row + 2] = _put_cigar(text, size, hit, edits, len(called))
        difference = 0
        for number in range(len(edits)):
            edit, is_flow = edits[number], has_flows and edits[number].flow >= 0
            difference += -1 if edit.kind == EXTRA else 1
            if is_flow and number + 1 < len(edits) and edits[number + 1].flow == edit.flow:
                continue
            if size > start:
                size = _put_all(text, size, _SEPARATOR)
            if is_flow:
                value = int64(values[edit.flow])
                size = _put_number(text, _put(text, size, LETTERS[edit.base]), edit.flow + 1, _SPACE)
                if has_signals:
                    size = _put(text, _put_number(text, size, value // 100, _POINT), _ZERO + value // 10 % 10)
                    size = _put_number(text, size, value % 10, _SPACE)
                size = _put_number(text, size, int64(calls[value]), _ARROW)
                size = _put_number(text, size, max(calls[value] + difference, 0), _SPACE) - 1
            else:
                size = _put_number(text, _put_all(text, size, _BASE_WORD), edit.at + 1, _SPACE)
                size = _put(text, size, _DASH if edit.kind == MISSING else LETTERS[called[edit.at]])
                size = _put(text, _put(text, size, _ARROW), _DASH if edit.kind == EXTRA else LETTERS[edit.base])
            difference = 0
        texts.offsets[3 * row + 3] = size


def describe(
    inserts: Inserts, calls: NDArray[np.uint8], evidence: FlowEvidence, hits: NDArray[Any], edits: NDArray[Any]
) -> pl.DataFrame:
    room = int(hits["length"].sum()) + 48 * int((hits["last_edit"] - hits["first_edit"] + 1).sum())
    texts = Ragged(np.empty(room, np.uint8), np.zeros(3 * len(hits) + 1, np.int64))
    _describe(inserts, calls, hits, edits, evidence is not FlowEvidence.CALLS, evidence is FlowEvidence.SIGNALS, texts)
    strings = texts.as_strings()
    return pl.DataFrame(
        {name: strings.gather_every(3, row) for row, name in enumerate(("matched", "cigar", "changes"))}
    )
