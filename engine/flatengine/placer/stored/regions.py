"""What is placed in a stretch of the genome: the depth of aligned bases, and the reads across each junction."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.core.arrays import IntArray
from flatengine.core.ragged import value_indices
from flatengine.placer.evidence.columns import Evidence
from flatengine.placer.inference.posterior import PlacementChoice


@dataclass(frozen=True)
class Region:
    edges: IntArray  # 1-based; depth[i] holds from edges[i] up to, but not at, edges[i + 1]
    depth: IntArray
    junctions: pl.DataFrame  # start end reads


def chosen_block_indices(evidence: Evidence, choice: PlacementChoice) -> tuple[IntArray, IntArray]:
    """The indices of the chosen candidates' blocks, and the row of each one's pair."""
    placed = np.flatnonzero(choice.chosen >= 0)
    blocks = value_indices(evidence.blocks.offsets, choice.chosen[placed])
    return blocks.values, placed.repeat(blocks.lengths)


def chosen_blocks(evidence: Evidence, choice: PlacementChoice, pair_ids: IntArray) -> pl.DataFrame:
    """`start end id` of each block of the chosen candidates: its range on the axis, and its pair."""
    indices, rows = chosen_block_indices(evidence, choice)
    blocks = evidence.blocks.records
    return pl.DataFrame({"start": blocks["start"][indices], "end": blocks["end"][indices], "id": pair_ids[rows]})


def chosen_introns(evidence: Evidence, choice: PlacementChoice, pair_ids: IntArray) -> pl.DataFrame:
    """The same for their introns, with the first `mate` (0 or 1) that has each, and that mate's shorter `overhang`."""
    indices, rows = chosen_block_indices(evidence, choice)
    blocks = evidence.blocks.records
    precedes_intron = blocks["spliced"][indices] & ~blocks["repeated"][indices]
    left, right = blocks.take(indices[precedes_intron]), blocks.take(indices[precedes_intron] + 1)
    return pl.DataFrame(
        {
            "start": left["end"],
            "end": right["start"],
            "id": pair_ids[rows[precedes_intron]],
            "mate": left["mate"],
            "overhang": np.minimum(left["end"] - left["start"], right["end"] - right["start"]),
        }
    )


def describe_region(blocks: pl.DataFrame, introns: pl.DataFrame, origin: int, low: int, high: int) -> Region:
    """From what overlaps the axis between `low` and `high`. `origin` is the position just before the contig."""
    starts, ends = (np.sort(np.clip(blocks[name].to_numpy(), low, high)) for name in ("start", "end"))
    edges = np.sort(np.concatenate([[low, high], starts, ends]))
    edges = edges[np.append(True, edges[1:] > edges[:-1])]
    depth = starts.searchsorted(edges[:-1], "right") - ends.searchsorted(edges[:-1], "right")
    counts = introns.group_by(pl.col("start") - origin, pl.col("end") - origin - 1).agg(reads=pl.len().cast(pl.Int64))
    return Region(edges - origin, depth, counts.sort("start", "end"))
