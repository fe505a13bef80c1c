"""From the counts at splice sites to those of each event's two forms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from flatengine.comparison.splicing.graph import NONE, SpliceGraph
from flatengine.core.arrays import FloatArray, IntArray
from flatengine.placer.stored.splice_counts import COUNTS, MIN_OVERHANG
from flatengine.placer.summary import InsertSize

_UNSPLICED_START, _UNSPLICED_END = COUNTS.index("unspliced_start"), COUNTS.index("unspliced_end")
_FAR = 2000  # bases of RNA, across which no fragment reaches


class Measure(NamedTuple):
    """How one form of every event is counted. It is seen at one point or two, and its abundance is their mean count."""

    weights: csr_array  # by event, of a sample's counts laid end to end
    worth: FloatArray  # the independent fragments for each one of that mean: from 1 to 2

    def of(self, counts: FloatArray) -> FloatArray:
        return self.weights @ counts.ravel()

    def take(self, events: IntArray) -> "Measure":
        return Measure(self.weights[events], self.worth[events])


def crossing_both(read_length: float, insert_size: InsertSize | None) -> FloatArray:
    """By the distance between two points of an RNA: of the fragments that count at one, those that count at both."""
    reach, distances = max(read_length - 2 * MIN_OVERHANG + 1, 1), np.arange(_FAR + 1)[:, None]
    if not insert_size:
        return (reach - distances[:, 0]).clip(0) / reach
    sizes = np.arange(5, _FAR, 10)
    shifts = (sizes - read_length).clip(0)  # from one mate to the other
    apart = 2 * (reach - distances).clip(0) + (reach - np.abs(distances - shifts)).clip(0)
    both = np.where(shifts < reach, (shifts + reach - distances).clip(0), apart) @ insert_size.density(sizes)
    return both / both[0]


def measures(events: pl.DataFrame, graph: SpliceGraph, both_by_distance: FloatArray) -> list[Measure]:
    """Of the included form and of the excluded."""
    column = {name: events[name].to_numpy() for name in events.drop("event").columns}
    count, intron, is_unspliced = len(graph.starts), column["excluded_1"], column["included_1"] == NONE
    rows = np.arange(len(events))

    def measure(form: str, has_two: np.ndarray, terms: Sequence[tuple[IntArray, IntArray]]) -> Measure:
        owners, places = map(np.concatenate, zip(*terms, strict=True))
        weights = csr_array((1 / (1 + has_two[owners]), (owners, places)), (len(events), len(COUNTS) * count))
        both = both_by_distance[column[f"{form}_distance"].clip(0, _FAR)]
        return Measure(weights, np.where(has_two, 2 / (1 + both), 1))

    included = []
    for number, end in ((1, _UNSPLICED_START), (2, _UNSPLICED_END)):
        places = np.where(is_unspliced, end * count + intron, column[f"included_{number}"])
        included.append((rows[column[f"counts_{number}"]], places[column[f"counts_{number}"]]))

    has_second = column["excluded_2"] != NONE
    excluded = [(rows, intron), (rows[has_second], column["excluded_2"][has_second])]
    # An intron is spliced out by the longer junctions from its ends too, or a shift to those would pass for retention.
    for side in graph, graph.mirrored():
        owners, others = side.starting_in(side.starts[intron], side.starts[intron] + is_unspliced)
        is_longer = side.ends[others] > side.ends[intron[owners]]
        excluded.append((owners[is_longer], others[is_longer]))
    has_two = column["counts_1"] & column["counts_2"]
    return [measure("included", has_two, included), measure("excluded", has_second, excluded)]
