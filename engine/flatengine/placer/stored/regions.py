"""What is placed in a stretch of the genome, from each chunk's blocks in order of position."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.core.arrays import IntArray, expand_ranges
from flatengine.placer.evidence.records import MAX_LENGTH
from flatengine.placer.evidence.store import PlacedBlocks

_LONGEST_BLOCK = 2 * MAX_LENGTH  # deletions included


@dataclass(frozen=True)
class Region:
    edges: IntArray  # 1-based; depth[i] holds from edges[i] up to, but not at, edges[i + 1]
    depth: IntArray
    junctions: pl.DataFrame  # start end reads


def _take(blocks: PlacedBlocks, numbers: IntArray) -> PlacedBlocks:
    return PlacedBlocks(blocks.starts[numbers], blocks.records.take(numbers))


def blocks_near(blocks: PlacedBlocks, low: int, high: int) -> PlacedBlocks:
    """Those that touch a range, and a few more."""
    return _take(blocks, np.arange(*blocks.starts.searchsorted([low - _LONGEST_BLOCK, high])))


def blocks_before(blocks: PlacedBlocks, starts: IntArray, ends: IntArray) -> PlacedBlocks:
    """Those that one of some introns follows."""
    firsts, lasts = blocks.starts.searchsorted([starts - _LONGEST_BLOCK, starts])
    introns, numbers = np.arange(len(starts)).repeat(lasts - firsts), expand_ranges(firsts, lasts - firsts)
    records = blocks.records.take(numbers)
    return _take(blocks, numbers[(records["end"] == starts[introns]) & (records["next_start"] == ends[introns])])


def with_moved(blocks: PlacedBlocks, pairs: IntArray, moved: PlacedBlocks) -> PlacedBlocks:
    """With other blocks in place of those of some pairs."""
    kept = _take(blocks, np.flatnonzero(~np.isin(blocks.records["pair"], pairs)))
    both = PlacedBlocks(np.append(kept.starts, moved.starts), np.append(kept.records, moved.records))
    return _take(both, both.starts.argsort())


def describe_region(parts: Sequence[PlacedBlocks], origin: int, low: int, high: int) -> Region:
    """`origin` is the position just before the contig."""
    starts = np.concatenate([part.starts for part in parts])
    ends, nexts = (np.concatenate([part.records[name] for part in parts]) for name in ("end", "next_start"))
    starts, stops = np.sort(np.clip(starts, low, high)), np.sort(np.clip(ends, low, high))
    edges = np.sort(np.concatenate([[low, high], starts, stops]))
    edges = edges[np.append(True, edges[1:] > edges[:-1])]
    depth = starts.searchsorted(edges[:-1], "right") - stops.searchsorted(edges[:-1], "right")
    spliced = (nexts > low) & (ends < high)
    introns = pl.DataFrame({"start": ends[spliced] - origin, "end": nexts[spliced] - origin - 1})
    counts = introns.group_by("start", "end").agg(reads=pl.len().cast(pl.Int64)).sort("start", "end")
    return Region(edges - origin, depth, counts)
