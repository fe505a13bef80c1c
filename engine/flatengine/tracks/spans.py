"""Counts along the axis, as *spans*: a value over a range, in one channel.

Spans add up, in any order. So samples are pooled by joining theirs, and a verdict is a few of negative value.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.tracks.alignments import (
    DELETION,
    INSERTION,
    INTRON,
    KIND_MASK,
    LENGTH_SHIFT,
    LETTER_SHIFT,
    MATCH,
    MISMATCH,
    ON_MINUS,
    WHOLE,
    Alignments,
)
from flatengine.tracks.axis import Axis
from flatengine.tracks.view import ALLELES, SIZE_CLASSES, SIZE_RANGES

SPAN = np.dtype([("start", "i8"), ("value", "f8"), ("length", "i4"), ("channel", "i4")])
Spans = NDArray[Any]

_SIZES, _ALLELES = len(SIZE_CLASSES), len(ALLELES)
_DELETED, _INSERTED = ALLELES.index("deletion"), ALLELES.index("insertion")
# The channels, in order. Depth is by strand and size class. EXTENT counts reads from end to end and STARTS at their
# first base, whatever their probability; READS is STARTS by weight. Alleles are by strand and allele.
DEPTH_CHANNELS = 2 * _SIZES
EXTENT, STARTS, READS, INSERTED_BASES, FIRST_ALLELE = range(DEPTH_CHANNELS, DEPTH_CHANNELS + 5)
CHANNELS = FIRST_ALLELE + 2 * _ALLELES
DELETION_CHANNELS = range(FIRST_ALLELE + _DELETED, CHANNELS, _ALLELES)

_SIZE_OF_LENGTH = np.full(SIZE_RANGES[-1][1] + 2, _SIZES - 1)
for _size, (_low, _high) in enumerate(SIZE_RANGES):
    _SIZE_OF_LENGTH[_low : _high + 1] = _size
_POSITION_BITS = 48
_NOTHING = 1e-6  # a sum below this is what rounding left of terms that cancel
_SLOTS = 1 << 12  # bins that `_bin` remembers


@inlined
def _add(spans: Spans, count: int, channel: int, start: int, end: int, value: float) -> int:
    span = spans[count]
    span.start, span.length, span.channel, span.value = start, end - start, channel, value
    return count + (end > start)


@kernel
def _list_spans(alignments: Alignments, channels: int, spans: Spans) -> int:
    count, (words, offsets) = 0, alignments.operations
    has_alleles = channels == CHANNELS
    for row in range(len(alignments.records)):
        record = alignments.records[row]
        position = block = record.start
        end, strand = position + record.length, int64(record.flags & ON_MINUS > 0)
        weight = record.count * (1.0 if record.flags & WHOLE else record.probability)
        depth = strand * _SIZES + _SIZE_OF_LENGTH[min(max(record.length, 0), len(_SIZE_OF_LENGTH) - 1)]
        alleles, previous = FIRST_ALLELE + strand * _ALLELES, MATCH
        if channels > STARTS:
            count = _add(spans, count, EXTENT, position, end, float(record.count))
            count = _add(spans, count, STARTS, position, position + 1, float(record.count))
        if has_alleles:
            count = _add(spans, count, READS, position, position + 1, weight)
        for word in words[offsets[row] : offsets[row + 1]]:
            kind, length = int64(word & KIND_MASK), int64(word >> LENGTH_SHIFT)
            if kind == MATCH:
                position += length
            elif kind == MISMATCH:
                if has_alleles:
                    count = _add(spans, count, alleles + int64(word >> LETTER_SHIFT), position, position + 1, weight)
                position += 1
            elif kind == INSERTION and has_alleles:
                at = min(position, end - 1)
                count = _add(spans, count, INSERTED_BASES, at, at + 1, weight * (length & 15))
                count = _add(spans, count, alleles + _INSERTED, at, at + (previous != INSERTION), weight)
            elif kind in (DELETION, INTRON):
                count = _add(spans, count, depth, block, position, weight)
                if has_alleles and kind == DELETION:
                    count = _add(spans, count, alleles + _DELETED, position, position + length, weight)
                position = block = position + length
            previous = kind
        count = _add(spans, count, depth, block, end, weight)
    return count


def spans_of(alignments: Alignments, channels: int = CHANNELS) -> Spans:
    """In the first `channels` channels: all, those up to STARTS, or only DEPTH_CHANNELS."""
    spans = np.empty(4 * alignments.size + 2 * len(alignments.operations.values), SPAN)
    return spans[: _list_spans(alignments, channels, spans)]


def joined(parts: Sequence[Spans]) -> Spans:
    return np.concatenate([np.empty(0, np.uint8), *(part.view(np.uint8) for part in parts)]).view(SPAN)


def pooled(spans: Spans, channels: Sequence[int]) -> Spans:
    """Those of some channels, all put in channel 0."""
    spans = spans.take(np.flatnonzero(np.isin(spans["channel"], channels)))
    spans["channel"] = 0
    return spans


def summed(spans: Spans) -> Spans:
    """The same counts as spans that do not overlap within a channel, by channel and start. None reaches across an end
    of one that was given, and so none leaves its contig."""
    starts = spans["channel"].astype(np.int64) << _POSITION_BITS | spans["start"]
    changes = {"key": np.append(starts, starts + spans["length"]), "change": np.append(spans["value"], -spans["value"])}
    keys, sums = (column.to_numpy() for column in pl.DataFrame(changes).group_by("key").sum().sort("key"))
    values = sums.cumsum()[:-1]
    kept = np.flatnonzero(np.abs(values) > _NOTHING)
    result = np.empty(len(kept), SPAN)
    result["channel"], result["start"] = np.divmod(keys[kept], 1 << _POSITION_BITS)
    result["length"], result["value"] = keys[kept + 1] - keys[kept], values[kept]
    return result


@kernel
def _bin(spans: Spans, starts: IntArray, ends: IntArray, shift: int, slots: IntArray, bins: Spans) -> int:
    """Returns the number of `bins` filled, or -1 if they are too few. A bin that has left `slots` is begun again."""
    count = origin = limit = 0
    for span in spans:
        if span.channel >= DEPTH_CHANNELS:
            continue
        if not origin <= span.start < limit:
            contig = np.searchsorted(starts, span.start, "right") - 1
            origin, limit = starts[contig], ends[contig]
        end = min(span.start + span.length, limit)
        for low in range(origin + (span.start - origin >> shift << shift), end, 1 << shift):
            slot = (low >> shift) * DEPTH_CHANNELS + span.channel & _SLOTS - 1
            found = slots[slot]
            if found < 0 or bins[found].start != low or bins[found].channel != span.channel:
                if count == len(bins):
                    return -1
                found = slots[slot] = count
                count = _add(bins, count, int64(span.channel), low, min(low + (1 << shift), limit), 0.0)
            own = bins[found]
            own.value += span.value * (min(end, low + own.length) - max(span.start, low)) / own.length
    return count


def binned(spans: Spans, axis: Axis, width: int, most: int) -> Spans | None:
    """The mean depth in bins of `width`, a power of two, from each contig's start. None if that takes over `most`."""
    bins = np.empty(most, SPAN)
    count = _bin(spans, axis.starts, axis.ends, width.bit_length() - 1, np.full(_SLOTS, -1), bins)
    return bins[:count] if count >= 0 else None


@kernel
def _add_changes(spans: Spans, low: int, high: int, shift: int, changes: FloatArray) -> None:
    """`changes` is [channel, bin + 2]. Its running sum along the bins is each bin's sum over its bases."""
    width = 1 << shift
    for span in spans:
        start, end = max(span.start, low) - low, min(span.start + span.length, high) - low
        if start < end and 0 <= span.channel < len(changes):
            for edge, value in ((start, span.value), (end, -span.value)):
                past = edge & width - 1
                changes[span.channel, edge >> shift] += value * (width - past)
                changes[span.channel, (edge >> shift) + 1] += value * past


@kernel
def _changes_to_means(changes: FloatArray, edges: IntArray) -> None:
    for channel in changes:
        total = 0.0
        for number in range(len(edges) - 1):
            total += channel[number]
            mean = total / (edges[number + 1] - edges[number])
            channel[number] = np.rint(mean * 1e6) / 1e6 if mean > _NOTHING else 0


class BinSums:
    """Adds up spans in the first `channels` channels, in bins of `width` from `low`; the last bin ends at `high`."""

    def __init__(self, low: int, high: int, width: int, channels: int) -> None:
        self.edges: IntArray = np.append(np.arange(low, high, width), high)
        self._range = low, high, width.bit_length() - 1
        self._changes = np.zeros((channels, len(self.edges) + 1))

    def add(self, spans: Spans) -> None:
        _add_changes(spans, *self._range, self._changes)

    def means(self) -> FloatArray:
        """[channel, bin]. It uses the sums up."""
        _changes_to_means(self._changes, self.edges)
        return self._changes[:, :-2]


def by_allele(counts: NDArray[Any]) -> FloatArray:
    """[strand, allele, n] from [channel, n]."""
    return counts[FIRST_ALLELE:].reshape(2, _ALLELES, -1)


def reads_within(spans: Spans, low: int, high: int) -> float:
    """How many of the reads that the spans count overlap a range: those over its first base, and those that follow."""
    starts, ends = spans["start"], spans["start"] + spans["length"]
    over = (spans["channel"] == EXTENT) & (starts <= low) & (ends > low)
    later = (spans["channel"] == STARTS) * (np.minimum(ends, high) - np.maximum(starts, low + 1)).clip(0)
    return float((spans["value"] * (over + later)).sum())
