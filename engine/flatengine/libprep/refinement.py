"""Correcting a layout by the alignments. Each change is only a proposal, and stands if the reads then fit better."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.core.bases import UNKNOWN, decode, encode
from flatengine.kits.catalogue import ADAPTERS3, ADAPTERS5
from flatengine.kits.layout import Given, Layout
from flatengine.libprep.overhangs import AlignedReads, Overhangs, commonest, words_of
from flatengine.libprep.spelling import windows
from flatengine.libprep.tails import with_adapter3
from flatengine.reads.flows import FlowEvidence

_ROUNDS = 8  # one for each part of a layout
_CLEAR_GAIN = 12.0  # nats; three reads that come to fit can give it
# What one RNA or a family has beside it may be its own: a variant, a spliced leader, the CCA of a tRNA.
FEW_TEMPLATES, MANY_TEMPLATES = 3, 10
_FIXED = 0.8  # the share of a column's commonest base; an adapter has more despite errors, and an RNA's first U less
_RANDOM = 0.6  # the same, below which a column is no tail of U or A
_EVEN, _COPIES_SHARE = 0.4, 0.02  # the most that random bases give one base, and PCR one molecule
# Three quarters of the overhangs have a random stretch's full length, and fewer where flows are miscalled.
_ALIKE, _ALIKE_IN_SIGNALS = 0.4, 0.25
_ALWAYS_ONE = (
    0.65  # with fewer, reverse transcriptase has added a base to only some reads, and a cut would shift the rest
)
_LONGEST_RANDOM = 32
_TAG_SHARE = 0.1  # of the reads, that begin with one of a few amplicon tags
_ADAPTER_SHARE = 0.35  # of the overhangs; a word that takes in a random base has a quarter at most
_SHORTEST_TAG, _SHORTEST_ADAPTER5, _SHORTEST_ADAPTER3 = 6, 4, 6
_WORD = 8  # bases by which an adapter is told
_REACH = 40  # bases beyond the template that are looked at: a long UMI, and the adapter after it


def _profile(columns: NDArray[np.uint8], weights: FloatArray) -> tuple[str, FloatArray]:
    """Each column's commonest base, and its share of the reads that reach the column."""
    totals = np.stack([weights @ (columns == base) for base in range(4)])
    reached = totals.sum(axis=0)
    shares = totals.max(axis=0) / np.where(reached > 0.2 * weights.sum(), reached, np.inf)
    return decode(totals.argmax(axis=0).astype(np.uint8)), shares


def _fixed_length(shares: FloatArray) -> int:
    return int(np.argmin(np.append(shares >= _FIXED, False)))


def _are_alike(sample: AlignedReads, share: float) -> bool:
    """Whether so many overhangs of one length can be a part of the layout."""
    return share >= (_ALIKE_IN_SIGNALS if sample.reads.run.evidence is FlowEvidence.SIGNALS else _ALIKE)


def _differ_evenly(columns: NDArray[np.uint8], weights: FloatArray) -> bool:
    """What shows random bases where templates are few. A variable region of 16S has a few common sequences."""
    shares = _profile(columns, weights)[1]
    varied, top_word = shares[shares < _FIXED], commonest(words_of(columns), weights)[1]  # a UMI may hold fixed bases
    return bool(len(varied) and np.median(varied) < _EVEN and top_word < _EVEN ** len(varied) + _COPIES_SHARE)


def _with_adapter5(layout: Layout, adapter: str) -> Layout:
    return replace(layout, adapter5=adapter, adapter5_name=ADAPTERS5.get(adapter, ""))


def _cutting_less(layout: Layout, sample: AlignedReads, found: Overhangs, given: Given) -> Iterator[Layout]:
    """Where the template reaches into what is cut: a family of RNAs can pass for barcodes, and their U for adapter."""
    is_varied = sample.variety(found.bounds["has_prefix"] > 0) >= MANY_TEMPLATES
    at5 = int(commonest(found.at5, sample.weights * found.bounds["has_prefix"])[0])
    at3 = int(commonest(found.at3, sample.weights * found.bounds["has_end"])[0])
    if given.random_bases is None:
        if at5 < 0 and layout.random5:
            yield replace(layout, random5=max(layout.random5 + at5, 0))
        if at3 < 0 and layout.random3:
            yield replace(layout, random3=max(layout.random3 + at3, 0))
    if at5 < 0 and given.adapter5 is None and not (layout.random5 or layout.adapter5_name):
        if is_varied or -at5 >= len(layout.adapter5):
            yield _with_adapter5(layout, layout.adapter5[:at5])
        if given.barcodes is None and -at5 >= len(layout.adapter5) + _SHORTEST_ADAPTER5:
            yield replace(_with_adapter5(layout, ""), barcodes=())
    if given.adapter3 is None:
        yield from (replace(layout, tails=layout.tails.replace(base, "")) for base in layout.tails)
        if at3 < 0 and not (layout.random3 or layout.adapter3_name) and (is_varied or -at3 >= _WORD):
            rest = layout.adapter3[-at3:]
            yield with_adapter3(layout, rest if len(rest) >= _WORD else "")


def _cutting_more5(layout: Layout, sample: AlignedReads, found: Overhangs, given: Given) -> Iterator[Layout]:
    weights = sample.weights * found.bounds["has_prefix"]
    length, of_length = commonest(found.at5, weights)
    if length <= 0:
        return
    columns, weights = windows(sample.bases, found.starts, length), weights * (found.at5 > 0)
    words = words_of(columns[:, :_WORD])
    word, share = commonest(words, weights)
    is_open = given.adapter5 is None and not (layout.random5 or layout.spacer5)
    if length >= _SHORTEST_ADAPTER5 and share >= (_TAG_SHARE if length >= _SHORTEST_TAG else _FIXED):
        bases, shares = _profile(columns, weights * (words == word))
        if is_open and sample.variety((words == word) & (weights > 0)) >= FEW_TEMPLATES:
            yield _with_adapter5(layout, layout.adapter5 + bases[: _fixed_length(shares)])
        if is_open or (share < _FIXED and not layout.random5):
            return
    bases, shares = _profile(columns, weights)
    spacer = bases[length - _fixed_length(shares[::-1]) :]
    if not _are_alike(sample, of_length) or length > _LONGEST_RANDOM or (length == 1 and of_length < _ALWAYS_ONE):
        return
    is_varied = sample.variety(weights > 0) >= MANY_TEMPLATES
    if varied := int(length) - len(spacer):
        if given.random_bases is None and (is_varied or _differ_evenly(columns[:, :varied], weights)):
            yield replace(layout, random5=layout.random5 + len(layout.spacer5) + varied, spacer5=spacer)
    elif not is_varied:
        return
    elif is_open and layout.adapter5:
        yield _with_adapter5(layout, layout.adapter5 + spacer)
    elif given.adapter5 is None and given.random_bases is None:
        yield replace(layout, spacer5=layout.spacer5 + spacer)


def _known_after_templates(sample: AlignedReads, found: Overhangs) -> Iterator[str]:
    """The known adapters that begin in many overhangs. Short reads show too little of one to spell it."""
    weights = sample.weights * (found.at3 >= _SHORTEST_ADAPTER3)
    after = windows(sample.bases, sample.templates["end"] - 2, _REACH)  # chance may match its first bases
    words = words_of(np.lib.stride_tricks.sliding_window_view(after, _SHORTEST_ADAPTER3, axis=1))
    starts = {known[:_SHORTEST_ADAPTER3]: known for known in reversed(ADAPTERS3)}
    for start, known in starts.items():
        holds = (words == words_of(encode(start))).any(axis=1) & (weights > 0)
        if weights @ holds > _ADAPTER_SHARE * weights.sum() and sample.variety(holds) >= MANY_TEMPLATES:
            yield known


def _adapter_after_templates(sample: AlignedReads, found: Overhangs) -> str:
    """The sequence that many reads have soon after their template, whatever that is."""
    rows = np.flatnonzero(found.at3 >= _SHORTEST_ADAPTER3)
    bases, ends, weights = sample.bases.take(rows), sample.templates["end"][rows], sample.weights[rows]
    frames = np.lib.stride_tricks.sliding_window_view(windows(bases, ends, _REACH), _WORD, axis=1)
    words, distances = words_of(frames), np.arange(_REACH - _WORD + 1)
    inside = distances + _WORD <= found.at3[rows, None]
    # Of an adapter's words the first wins, as does a tail over the adapter after it.
    votes = weights[:, None] * 0.9**distances * inside * (frames != UNKNOWN).all(axis=2)
    if not votes.any():
        return ""
    holds = (words == commonest(words.ravel(), votes.ravel())[0]) & inside
    total, weights, offsets = weights.sum(), weights * holds.any(axis=1), holds.argmax(axis=1)
    if weights.sum() < _ADAPTER_SHARE * total or sample.take(rows).variety(weights > 0) < FEW_TEMPLATES:
        return ""
    # Bases that match by chance have moved some templates' ends into the adapter, but not most.
    before = int(commonest(offsets, weights)[0])
    letters, shares = _profile(windows(bases, ends + offsets - before, before + _REACH), weights)
    start = before - _fixed_length(shares[:before][::-1])
    return letters[start : before + _fixed_length(shares[before:])]


def _cutting_more3(layout: Layout, sample: AlignedReads, found: Overhangs, given: Given) -> Iterator[Layout]:
    if given.adapter3 is None and not layout.adapter3:
        yield from (with_adapter3(layout, known) for known in _known_after_templates(sample, found))
    if given.adapter3 is None and len(adapter := _adapter_after_templates(sample, found)) >= _WORD:
        overlap = adapter.find(layout.adapter3[:_SHORTEST_ADAPTER3]) if layout.adapter3 else -1
        ended = with_adapter3(layout, adapter[:overlap] + layout.adapter3 if overlap > 0 else adapter)
        yield ended
        if layout.random3 and given.random_bases is None:  # they may be a UMI that lies behind this adapter
            yield replace(ended, random3=0)
        if not ended.adapter3:
            yield with_adapter3(ended, layout.adapter3)
    weights = sample.weights * found.bounds["has_end"]
    length, of_length = commonest(found.at3, weights)
    if not 0 < length <= _LONGEST_RANDOM or not _are_alike(sample, of_length):
        return
    columns = windows(sample.bases, found.ends - length, length)
    bases, shares = _profile(columns, weights)
    is_varied = sample.variety(weights > 0) >= MANY_TEMPLATES
    if (shares >= _FIXED).all():
        if is_varied and length >= _SHORTEST_ADAPTER5 and given.adapter3 is None and not layout.random3:
            yield with_adapter3(layout, bases + layout.adapter3)
    elif given.random_bases is None and (
        np.median(shares) < _RANDOM if is_varied else _differ_evenly(columns, weights)
    ):
        yield replace(layout, random3=layout.random3 + int(length))


def refine_layout(layout: Layout, sample: AlignedReads, given: Given) -> Layout:
    def overhangs(layout: Layout) -> Overhangs:
        return sample.overhangs(sample.inserts(layout))

    for _ in range(_ROUNDS if sample.is_templated.any() else 0):
        found = overhangs(layout)
        proposals = [
            proposal
            for propose in (_cutting_less, _cutting_more5, _cutting_more3)
            for proposal in propose(layout, sample, found, given)
        ]
        gains = [sample.weights @ (found.misfits - overhangs(proposal).misfits) for proposal in proposals]
        if max(gains, default=0) < _CLEAR_GAIN:
            break
        layout = proposals[int(np.argmax(gains))]
    return layout
