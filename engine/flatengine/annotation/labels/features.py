"""Choosing one feature for each hit, among those that overlap it."""

import numpy as np
import polars as pl

from flatengine.annotation.intervals import FeatureIndex

FEATURES = pl.Enum(["miRNA", "tRNA", "rRNA", "exon", "repeat", "intron", "none"])  # the first that fits is taken
LABELS = ("feature", "gene", "gene_name", "sense")
# The prior odds of a known miRNA against another locus of the same sequence. A guess: such reads are nearly always the
# miRNA's, and the other locus is often its target, or lies among its target's siRNAs.
MIRNA_ODDS = 1000
LENGTH = pl.col("end") - pl.col("start") + 1


class Features:
    """Of a frame with `contig start end strand`, `feature gene gene_name`, and whether each is a `mature` miRNA."""

    def __init__(self, features: pl.DataFrame) -> None:
        self._features = features = features.sort(LENGTH, maintain_order=True)
        self._index = FeatureIndex(features)
        self._classes = features["feature"].to_physical().to_numpy().astype(np.int64)
        self._plus, self._minus = ((features["strand"] == strand).to_numpy() for strand in "+-")
        self._starts, self._ends, self._mature = (features[name].to_numpy() for name in ("start", "end", "mature"))

    def best(self, hits: pl.DataFrame) -> pl.DataFrame:
        """For each hit the columns of its feature, with `sense` and `misfit` in place of a position; null for none.

        The feature holds at least half of the hit. The first class wins, then sense, a mature miRNA, the lowest
        misfit, the nearest 5' end of a mature miRNA, and the shortest. The misfit is the hit's bases outside the
        feature, and for a mature miRNA also its own bases outside the hit.
        """
        rows, features, bases = self._index.overlaps(hits)
        starts, ends, plus = hits["start"].to_numpy(), hits["end"].to_numpy(), (hits["strand"] == "+").to_numpy()
        outside = (ends - starts + 1)[rows] - bases
        held = np.flatnonzero(bases >= outside)
        rows, features, bases, outside = rows[held], features[held], bases[held], outside[held]
        mature, first, last = self._mature[features], self._starts[features], self._ends[features]
        antisense = np.where(plus[rows], self._minus[features], self._plus[features])
        misfit = outside + mature * (last - first + 1 - bases)
        shift = mature * np.abs(np.where(plus[rows], starts[rows] - first, ends[rows] - last))
        # One sort key, for a quick minimum. From the top: rank, 16 bits of misfit, 8 of shift, 32 of feature.
        ranks = 4 * self._classes[features] + 2 * antisense + ~mature
        keys = ranks << 56 | misfit.clip(max=0xFFFF) << 40 | shift.clip(max=0xFF) << 32 | features
        nothing = np.iinfo(np.int64).max
        best = np.full(len(hits), nothing)
        np.minimum.at(best, rows, keys)
        chosen = pl.Series(best & 0xFFFFFFFF).set(pl.Series(best == nothing), None)
        found = self._features.select(pl.exclude("contig", "start", "end").gather(chosen))
        sense = pl.when(pl.col("strand") != ".").then(pl.col("strand") == hits["strand"])
        return found.with_columns(sense=sense, misfit=best >> 40 & 0xFFFF).drop("strand")
