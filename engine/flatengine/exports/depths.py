"""Depth where a sample has no variant, which tells the reference's base from an unread one."""

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray
from flatengine.exports.contig_names import KEYS
from flatengine.genome.locus import Locus
from flatengine.runs.run import Run

WINDOW = 1 << 20  # bases whose depths are held at once


def whole_depths(run: Run, sample: str, reference: str, locus: Locus) -> FloatArray:
    """Rounded, since a read counts by its probability, which is seldom quite 1."""
    return np.rint(run.base_depths(locus, sample, reference))


def depths_at(run: Run, sample: str, places: pl.DataFrame) -> pl.Series:
    """At the `reference`, `contig` and `position` of each row."""
    depths = np.zeros(len(places), np.int64)
    for (reference, contig, _), own in places.with_row_index().group_by(*KEYS, window=pl.col("position") // WINDOW):
        positions = own["position"].to_numpy()
        locus = Locus(contig, int(positions.min()), int(positions.max()))
        depths[own["index"].to_numpy()] = whole_depths(run, sample, reference, locus)[positions - locus.start]
    return pl.Series(depths)
