"""The index of a sorted BAM or VCF file: BAI or TBI, or CSI where a contig is too long. SAM specification, §5.

Records are filed in bins, which form a tree with eight children to a node and windows of 16 kb as leaves. A record is
found by a virtual offset: its block's byte in the file << 16 | its byte in the block.
"""

import struct
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.bam import bgzf
from flatengine.bam.format import UNMAPPED
from flatengine.bam.records import Records
from flatengine.core.arrays import IntArray

BAI_DEPTH = 5
_WINDOW_BITS = 14
_CONTIG_SHIFT = 32  # a key is `contig << 32 | bin`, or the same with a window
# From tabix's specification: the format, the columns of contig, start and end, the mark of a comment, lines to skip.
_VCF_LAYOUT = (2, 1, 2, 0, ord("#"), 0)


def index_depth(contigs: dict[str, int]) -> int:
    return BAI_DEPTH + (max(contigs.values(), default=0) >= 1 << _WINDOW_BITS + 3 * BAI_DEPTH)


def _first_bin(level: int) -> int:
    return (8**level - 1) // 7


def bins_of(starts: NDArray[Any], ends: NDArray[Any], depth: int) -> IntArray:
    """The smallest bin that holds each range."""
    windows = starts.astype(np.int64) >> _WINDOW_BITS
    differing = np.frexp(windows ^ (ends - 1) >> _WINDOW_BITS)[1]
    height = np.minimum((differing + 2) // 3, depth)
    return np.array([_first_bin(depth - above) for above in range(depth + 1)])[height] + (windows >> 3 * height)


def compressed(content: memoryview, bounds: IntArray) -> tuple[bytes, IntArray]:
    """Records as BGZF blocks, and the virtual offsets of their `bounds`."""
    blocks = bgzf.compress(content)
    block_starts = np.cumsum([0, *map(len, blocks)])
    numbers, within = np.divmod(bounds, bgzf.BLOCK_SIZE)
    offsets = block_starts[numbers] << 16 | within
    offsets[-1] = block_starts[-1] << 16
    return b"".join(blocks), offsets


def _changes(keys: NDArray[Any]) -> NDArray[np.bool_]:
    return np.diff(keys, prepend=-1) != 0


def _joined(keys: IntArray, spans: IntArray) -> tuple[IntArray, IntArray]:
    """Spans sorted by key, with those of one key joined where they meet in a block."""
    order = keys.argsort(kind="stable")
    keys, spans = keys[order], spans[order]
    first = _changes(keys) | (spans[:, 0] >> 16 > np.roll(spans[:, 1], 1) >> 16)
    return keys[first], np.column_stack([spans[first, 0], spans[np.roll(first, -1), 1]])


@dataclass(frozen=True)
class IndexPart:
    """What an index needs of some consecutive records."""

    bins: IntArray  # keys
    spans: IntArray  # [span, 2]: virtual offsets of a stretch of records in each of `bins`
    windows: IntArray  # keys of the last window of each record that reaches further than all before it
    window_offsets: IntArray  # and where those records are
    counts: IntArray  # [row, 3]: contig, whether unmapped, and number of records

    @classmethod
    def of(cls, records: Records, offsets: IntArray, depth: int) -> "IndexPart":
        """`offsets` are the virtual offsets of the records, and of their end."""
        contigs, starts = records.fields["contig"].astype(np.int64), records.fields["position"]
        return cls.of_ranges(contigs, starts, records.ends(), offsets, depth, records.flagged(UNMAPPED))

    @classmethod
    def of_ranges(
        cls,
        contigs: IntArray,
        starts: NDArray[Any],
        ends: NDArray[Any],
        offsets: IntArray,
        depth: int,
        unmapped: NDArray[np.bool_] | bool = False,
    ) -> "IndexPart":
        kinds, numbers = np.unique(2 * contigs + unmapped, return_counts=True)
        positioned = np.count_nonzero(contigs >= 0)  # the others come last
        contigs, ends = contigs[:positioned] << _CONTIG_SHIFT, ends[:positioned]
        bins = contigs | bins_of(starts[:positioned], ends, depth)
        firsts = np.flatnonzero(_changes(bins))
        spans = np.column_stack([offsets[firsts], offsets[np.append(firsts, positioned)[1:]]])
        windows = np.maximum.accumulate(contigs | (ends - 1) >> _WINDOW_BITS)
        further = np.flatnonzero(_changes(windows))
        counts = np.column_stack([kinds >> 1, kinds & 1, numbers])
        return cls(*_joined(bins[firsts], spans), windows[further], offsets[further], counts)

    def moved(self, byte: int) -> "IndexPart":
        """For blocks that start so far into the file."""
        return replace(self, spans=self.spans + (byte << 16), window_offsets=self.window_offsets + (byte << 16))


def _first_window(bin_number: int, depth: int) -> int:
    level = ((7 * bin_number + 1).bit_length() - 1) // 3
    return bin_number - _first_bin(level) << 3 * (depth - level)


def _contig_index(bins: IntArray, spans: IntArray, linear: IntArray, counts: IntArray, depth: int) -> bytes:
    """`linear` has, for each window, the first record that reaches it or beyond."""

    def entry(number: int, first_offset: int, pairs: IntArray) -> bytes:
        head = struct.pack("<I", number) if depth == BAI_DEPTH else struct.pack("<IQ", number, first_offset)
        return head + struct.pack("<i", len(pairs)) + pairs.astype("<u8").tobytes()

    firsts = np.flatnonzero(_changes(bins))
    entries = [
        entry(number, linear[_first_window(number, depth)], pairs)
        for number, pairs in zip(bins[firsts].tolist(), np.split(spans, firsts[1:]), strict=True)
    ]
    entries.append(entry(_first_bin(depth + 1) + 1, 0, np.array([[spans.min(), spans.max()], counts])))
    windows = struct.pack("<i", len(linear)) + linear.astype("<u8").tobytes() if depth == BAI_DEPTH else b""
    return struct.pack("<i", len(entries)) + b"".join(entries) + windows


def _entries(parts: list[IndexPart], contig_count: int, depth: int) -> bytes:
    bins, spans = _joined(np.concatenate([p.bins for p in parts]), np.concatenate([p.spans for p in parts]))
    windows = np.maximum.accumulate(np.concatenate([part.windows for part in parts]))
    window_offsets = np.concatenate([part.window_offsets for part in parts])
    counts = np.zeros((contig_count + 1, 2), np.int64)  # the last row, -1, is for records without a position
    contigs, unmapped, numbers = np.concatenate([part.counts for part in parts]).T
    np.add.at(counts, (contigs, unmapped), numbers)
    keys = np.arange(contig_count + 1) << _CONTIG_SHIFT
    bin_bounds, window_bounds = bins.searchsorted(keys), windows.searchsorted(keys)
    entries = [bytes(8 if depth == BAI_DEPTH else 4)] * contig_count
    for contig in np.flatnonzero(np.diff(bin_bounds)):
        own = slice(bin_bounds[contig], bin_bounds[contig + 1])
        linear = window_offsets[
            windows.searchsorted(np.arange(keys[contig], windows[window_bounds[contig + 1] - 1] + 1))
        ]
        entries[contig] = _contig_index(bins[own] - keys[contig], spans[own], linear, counts[contig], depth)
    return b"".join(entries) + struct.pack("<Q", counts[-1].sum())


def _packed(content: bytes) -> bytes:
    return b"".join(bgzf.compress(memoryview(content))) + bgzf.END_BLOCK


def _csi_head(depth: int, extra: bytes = b"") -> bytes:
    return b"CSI\1" + struct.pack("<3i", _WINDOW_BITS, depth, len(extra)) + extra


def index_bytes(parts: list[IndexPart], contig_count: int, depth: int) -> bytes:
    """The index file of a BAM file. There must be at least one part."""
    body = struct.pack("<i", contig_count) + _entries(parts, contig_count, depth)
    return b"BAI\1" + body if depth == BAI_DEPTH else _packed(_csi_head(depth) + body)


def tabix_bytes(parts: list[IndexPart], contigs: list[str], depth: int) -> bytes:
    """That of a VCF file, which also names the contigs."""
    names, count = "".join(f"{name}\0" for name in contigs).encode(), struct.pack("<i", len(contigs))
    layout = struct.pack("<7i", *_VCF_LAYOUT, len(names)) + names
    head = b"TBI\1" + count + layout if depth == BAI_DEPTH else _csi_head(depth, layout) + count
    return _packed(head + _entries(parts, len(contigs), depth))
