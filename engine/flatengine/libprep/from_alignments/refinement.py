"""Correcting a layout by the alignments, by hill climbing.

Soft clips that many reads share propose an adapter, a spacer or random bases. Aligned bases that were cut propose
dropping a part. Each round trims the sample by every proposal, and keeps the one under which it fits best.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flatengine.core.arrays import ByteArray, FloatArray
from flatengine.core.bases import UNKNOWN, decode, encode
from flatengine.kits.catalogue import ADAPTERS3
from flatengine.kits.layout import GivenParts, Layout
from flatengine.libprep.from_alignments.soft_clips import AlignedSample, SoftClips, kmer_codes, weighted_mode
from flatengine.libprep.from_reads.adapter3 import with_adapter3
from flatengine.libprep.from_reads.adapter5 import with_adapter5
from flatengine.libprep.trim.base_calls import windows
from flatengine.reads.flows import FlowEvidence

_MAX_ROUNDS = 8  # about one for each part of a layout. A guess.
_MIN_GAIN = 12.0  # nats, for a proposal to stand; three reads that come to fit can give it. A guess.
# What one RNA or a family has beside it may be its own: a variant, a spliced leader, the CCA of a tRNA. So a long fixed
# sequence must lie beside a few unrelated loci, and anything less telling beside many. A guess.
FEW_LOCI, MANY_LOCI = 3, 10

# A column is the same position in many reads, and its conservation is the share of its commonest base.
_FIXED = 0.8  # conservation that an adapter exceeds despite errors, and an RNA's first U does not. A guess.
_MAX_RANDOM_CONSERVATION = 0.6  # of random bases; the U or A that cells add have more. A guess.
_MAX_UNIFORM_CONSERVATION = 0.4  # the same, where few loci back them. A guess.
_MAX_DUPLICATE_SHARE = 0.02  # of the reads, that PCR gives one molecule. A guess.
_MIN_COLUMN_COVERAGE = 0.2  # the share of the reads that must reach a column. A guess.

# The share of the reads whose soft clips must have one length. Three quarters have the full length of a random
# stretch, and fewer where flows are miscalled. A guess.
_MIN_LENGTH_SHARE, _MIN_LENGTH_SHARE_IN_SIGNALS = 0.4, 0.25
# The same for one base, which reverse transcriptase adds to only some reads. A cut would shift the rest. A guess.
_MIN_SINGLE_BASE_SHARE = 0.65
_MAX_RANDOM = 32  # bases at one end. A guess.

_MIN_TAG_SHARE = 0.1  # of the soft clips, that begin with one of a few amplicon tags. A guess.
_MIN_ADAPTER3_SHARE = 0.35  # of the soft clips; a k-mer that takes in a random base has a quarter at most. A guess.
_MIN_FIXED_BASES, _MIN_TAG_BASES = 4, 6  # of a soft clip, to be an adapter, or one of several tags. A guess.
_KMER, _KNOWN_KMER = 8, 6  # bases by which an adapter is told, and a known one. A guess.
_SEARCHED_BASES = 40  # after the aligned part: a long UMI, and the start of the adapter after it. A guess.
_OVERREACH = 2  # bases of an adapter that may have aligned by chance. A guess.
_DISTANCE_DECAY = 0.9  # of a k-mer's vote, for each base that it lies from the aligned part. A guess.


def _consensus(columns: ByteArray, weights: FloatArray) -> tuple[str, FloatArray]:
    """Of [read, column]: each column's commonest base, and its conservation, which is 0 where few reads reach it."""
    totals = np.stack([weights @ (columns == base) for base in range(4)])
    coverage = totals.sum(axis=0)
    conservation = totals.max(axis=0) / np.where(coverage > _MIN_COLUMN_COVERAGE * weights.sum(), coverage, np.inf)
    return decode(totals.argmax(axis=0).astype(np.uint8)), conservation


def _fixed_length(conservation: FloatArray) -> int:
    """The number of fixed columns at the start."""
    return int(np.argmin(np.append(conservation >= _FIXED, False)))


def _min_length_share(sample: AlignedSample) -> float:
    return _MIN_LENGTH_SHARE_IN_SIGNALS if sample.reads.run.evidence is FlowEvidence.SIGNALS else _MIN_LENGTH_SHARE


def _are_uniform(columns: ByteArray, weights: FloatArray) -> bool:
    """Whether the columns are random bases, unlike a variable region of 16S, which has a few common sequences."""
    _, conservation = _consensus(columns, weights)
    varied = conservation[conservation < _FIXED]  # a UMI may hold fixed bases too
    _, top_share = weighted_mode(kmer_codes(columns), weights)
    max_top_share = _MAX_UNIFORM_CONSERVATION ** len(varied) + _MAX_DUPLICATE_SHARE
    return bool(len(varied) and np.median(varied) < _MAX_UNIFORM_CONSERVATION and top_share < max_top_share)


def _propose_less(layout: Layout, sample: AlignedSample, clips: SoftClips, given: GivenParts) -> Iterator[Layout]:
    """Where aligned bases are cut: a family of RNAs can pass for barcodes, and their first U for an adapter."""
    has_many_loci = sample.unrelated_loci(clips.bounds["has_prefix"] > 0) >= MANY_LOCI
    overtrim5 = -int(weighted_mode(clips.lengths5, sample.weights * clips.bounds["has_prefix"])[0])
    overtrim3 = -int(weighted_mode(clips.lengths3, sample.weights * clips.bounds["has_end"])[0])
    if given.random_bases is None:
        if overtrim5 > 0 and layout.random5:
            yield replace(layout, random5=max(layout.random5 - overtrim5, 0))
        if overtrim3 > 0 and layout.random3:
            yield replace(layout, random3=max(layout.random3 - overtrim3, 0))
    if overtrim5 > 0 and given.adapter5 is None and not (layout.random5 or layout.adapter5_name):
        if has_many_loci or overtrim5 >= len(layout.adapter5):
            yield with_adapter5(layout, layout.adapter5[:-overtrim5])
        if given.barcodes is None and overtrim5 >= len(layout.adapter5) + _MIN_FIXED_BASES:
            yield replace(with_adapter5(layout, ""), barcodes=())
    if given.adapter3 is None:
        yield from (replace(layout, tails=layout.tails.replace(base, "")) for base in layout.tails)
        if overtrim3 > 0 and not (layout.random3 or layout.adapter3_name) and (has_many_loci or overtrim3 >= _KMER):
            rest = layout.adapter3[overtrim3:]
            yield with_adapter3(layout, rest if len(rest) >= _KMER else "")


def _propose_more5(layout: Layout, sample: AlignedSample, clips: SoftClips, given: GivenParts) -> Iterator[Layout]:
    """From the 5' soft clips: a longer adapter or an amplicon's tag, else random bases and a spacer after them."""
    weights = sample.weights * clips.bounds["has_prefix"]
    length, length_share = weighted_mode(clips.lengths5, weights)
    if length <= 0:
        return
    weights = weights * (clips.lengths5 > 0)
    columns = windows(sample.bases, clips.starts, length)
    kmers = kmer_codes(columns[:, :_KMER])
    kmer, kmer_share = weighted_mode(kmers, weights)
    adapter_can_grow = given.adapter5 is None and not (layout.random5 or layout.spacer5)
    if length >= _MIN_FIXED_BASES and kmer_share >= (_MIN_TAG_SHARE if length >= _MIN_TAG_BASES else _FIXED):
        bases, conservation = _consensus(columns, weights * (kmers == kmer))
        if adapter_can_grow and sample.unrelated_loci((kmers == kmer) & (weights > 0)) >= FEW_LOCI:
            yield with_adapter5(layout, layout.adapter5 + bases[: _fixed_length(conservation)])
        if adapter_can_grow or (kmer_share < _FIXED and not layout.random5):
            return
    if length > _MAX_RANDOM or length_share < (_MIN_SINGLE_BASE_SHARE if length == 1 else _min_length_share(sample)):
        return
    bases, conservation = _consensus(columns, weights)
    spacer = bases[length - _fixed_length(conservation[::-1]) :]
    has_many_loci = sample.unrelated_loci(weights > 0) >= MANY_LOCI
    if random := int(length) - len(spacer):
        if given.random_bases is None and (has_many_loci or _are_uniform(columns[:, :random], weights)):
            yield replace(layout, random5=layout.random5 + len(layout.spacer5) + random, spacer5=spacer)
    elif has_many_loci and adapter_can_grow and layout.adapter5:
        yield with_adapter5(layout, layout.adapter5 + spacer)
    elif has_many_loci and given.adapter5 is None and given.random_bases is None:
        yield replace(layout, spacer5=layout.spacer5 + spacer)


def _known_adapters_in_clips(sample: AlignedSample, clips: SoftClips) -> Iterator[str]:
    """The known adapters that begin in many 3' soft clips. Short reads show too little of one for a consensus."""
    weights = sample.weights * (clips.lengths3 >= _KNOWN_KMER)
    after = windows(sample.bases, sample.alignments["end"] - _OVERREACH, _SEARCHED_BASES)
    kmers = kmer_codes(sliding_window_view(after, _KNOWN_KMER, axis=1))
    by_start = {known[:_KNOWN_KMER]: known for known in reversed(ADAPTERS3)}
    for start, known in by_start.items():
        holds = (kmers == kmer_codes(encode(start))).any(axis=1) & (weights > 0)
        if weights @ holds > _MIN_ADAPTER3_SHARE * weights.sum() and sample.unrelated_loci(holds) >= MANY_LOCI:
            yield known


def _adapter_in_clips(sample: AlignedSample, clips: SoftClips) -> str:
    """The consensus around the commonest k-mer of the 3' soft clips, or "" if few hold that."""
    rows = np.flatnonzero(clips.lengths3 >= _KNOWN_KMER)
    bases, ends, weights = sample.bases.take(rows), sample.alignments["end"][rows], sample.weights[rows]
    kmer_bases = sliding_window_view(windows(bases, ends, _SEARCHED_BASES), _KMER, axis=1)  # [read, distance, base]
    kmers = kmer_codes(kmer_bases)
    distances = np.arange(_SEARCHED_BASES - _KMER + 1)
    in_clip = distances + _KMER <= clips.lengths3[rows, None]
    # With the decay an adapter's first k-mer wins, as does a tail over the adapter after it.
    votes = weights[:, None] * _DISTANCE_DECAY**distances * in_clip * (kmer_bases != UNKNOWN).all(axis=2)
    if not votes.any():
        return ""
    kmer, _ = weighted_mode(kmers.ravel(), votes.ravel())
    holds = (kmers == kmer) & in_clip
    min_weight = _MIN_ADAPTER3_SHARE * weights.sum()
    weights = weights * holds.any(axis=1)
    if weights.sum() < min_weight or sample.take(rows).unrelated_loci(weights > 0) < FEW_LOCI:
        return ""
    # Bases that align by chance have moved some alignments' ends into the adapter, but not most.
    offsets = holds.argmax(axis=1)
    usual = int(weighted_mode(offsets, weights)[0])
    sequence, conservation = _consensus(windows(bases, ends + offsets - usual, usual + _SEARCHED_BASES), weights)
    return sequence[usual - _fixed_length(conservation[:usual][::-1]) : usual + _fixed_length(conservation[usual:])]


def _propose_adapter3(layout: Layout, sample: AlignedSample, clips: SoftClips, given: GivenParts) -> Iterator[Layout]:
    """From a sequence that lies anywhere in the 3' soft clips: an adapter or a tail."""
    if given.adapter3 is not None:
        return
    if not layout.adapter3:
        yield from (with_adapter3(layout, known) for known in _known_adapters_in_clips(sample, clips))
    if len(adapter := _adapter_in_clips(sample, clips)) >= _KMER:
        overlap = adapter.find(layout.adapter3[:_KNOWN_KMER]) if layout.adapter3 else -1
        proposal = with_adapter3(layout, adapter[:overlap] + layout.adapter3 if overlap > 0 else adapter)
        yield proposal
        if layout.random3 and given.random_bases is None:  # they may be a UMI that lies behind this adapter
            yield replace(proposal, random3=0)
        if not proposal.adapter3:  # it was only a tail, which the earlier adapter may follow
            yield with_adapter3(proposal, layout.adapter3)


def _propose_more3(layout: Layout, sample: AlignedSample, clips: SoftClips, given: GivenParts) -> Iterator[Layout]:
    """From 3' soft clips of one length: an earlier start of the adapter, or random bases."""
    weights = sample.weights * clips.bounds["has_end"]
    length, length_share = weighted_mode(clips.lengths3, weights)
    if not 0 < length <= _MAX_RANDOM or length_share < _min_length_share(sample):
        return
    columns = windows(sample.bases, clips.ends - length, length)
    bases, conservation = _consensus(columns, weights)
    has_many_loci = sample.unrelated_loci(weights > 0) >= MANY_LOCI
    if (conservation >= _FIXED).all():
        if has_many_loci and length >= _MIN_FIXED_BASES and given.adapter3 is None and not layout.random3:
            yield with_adapter3(layout, bases + layout.adapter3)
    elif given.random_bases is None and (
        np.median(conservation) < _MAX_RANDOM_CONSERVATION if has_many_loci else _are_uniform(columns, weights)
    ):
        yield replace(layout, random3=layout.random3 + int(length))


def refine_layout(layout: Layout, sample: AlignedSample, given: GivenParts) -> Layout:
    """The parts that were `given` stay as they are."""

    def soft_clips(layout: Layout) -> SoftClips:
        return sample.soft_clips(sample.inserts(layout))

    for _ in range(_MAX_ROUNDS if sample.is_aligned.any() else 0):
        clips = soft_clips(layout)
        proposals = [
            proposal
            for propose in (_propose_less, _propose_more5, _propose_adapter3, _propose_more3)
            for proposal in propose(layout, sample, clips, given)
        ]
        gains = [sample.weights @ (clips.costs - soft_clips(proposal).costs) for proposal in proposals]
        if max(gains, default=0) < _MIN_GAIN:
            break
        layout = proposals[int(np.argmax(gains))]
    return layout
