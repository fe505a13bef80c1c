"""Junction lists against each other. Two junctions match if both their ends lie within a tolerance.

Lou et al. 2011, Results: Splice-site comparison, and the Venn diagrams of its Figure 3.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.annotation.intervals import FeatureIndex

MAX_TOLERANCE = 8  # bases. From Lou et al. 2011, Results: Splice-site comparison.


@dataclass(frozen=True)
class Overlap:
    """The regions of a Venn diagram. With a tolerance, each counts the junctions of the first list that it names."""

    ours_only: int
    theirs_only: int
    annotated_only: int
    ours_and_theirs: int
    ours_and_annotated: int
    theirs_and_annotated: int
    all_three: int


def found_in(junctions: pl.DataFrame, others: pl.DataFrame, tolerance: int = 0) -> pl.Series:
    """For each junction, whether `others` has its match. Strands are not compared, since programs guess them."""
    start = pl.col("start").cast(pl.Int64)
    starts = FeatureIndex(others.select("contig", "start", end="start"))
    rows, matches, _ = starts.overlaps(junctions.select("contig", start=start - tolerance, end=start + tolerance))
    ends, other_ends = (frame["end"].cast(pl.Int64).to_numpy() for frame in (junctions, others))
    near = np.abs(ends[rows] - other_ends[matches]) <= tolerance
    return pl.Series("found", np.bincount(rows[near], minlength=len(junctions)) > 0)


def three_way(ours: pl.DataFrame, theirs: pl.DataFrame, annotated: pl.DataFrame, tolerance: int = 0) -> Overlap:
    shared, known = found_in(ours, theirs, tolerance), found_in(ours, annotated, tolerance)
    theirs_known = found_in(theirs.filter(~found_in(theirs, ours, tolerance)), annotated, tolerance)
    unseen = ~found_in(annotated, ours, tolerance) & ~found_in(annotated, theirs, tolerance)
    return Overlap(
        ours_only=int((~shared & ~known).sum()),
        theirs_only=int((~theirs_known).sum()),
        annotated_only=int(unseen.sum()),
        ours_and_theirs=int((shared & ~known).sum()),
        ours_and_annotated=int((known & ~shared).sum()),
        theirs_and_annotated=int(theirs_known.sum()),
        all_three=int((shared & known).sum()),
    )
