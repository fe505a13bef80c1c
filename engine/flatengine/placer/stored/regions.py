"""The blocks and introns of the candidates that were chosen."""

import numpy as np
import polars as pl

from flatengine.core.arrays import IntArray
from flatengine.core.ragged import value_indices
from flatengine.placer.evidence.columns import Evidence
from flatengine.placer.inference.posterior import PlacementChoice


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
