"""How well a sample's reads cover each contig and each reference."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from flatengine.tracks.axis import Axis
from flatengine.tracks.pages import SHOWN
from flatengine.tracks.spans import (
    CHANNELS,
    DEPTH_CHANNELS,
    INSERTED_BASES,
    READS,
    Spans,
    by_allele,
    joined,
    pooled,
    summed,
)
from flatengine.tracks.track import Track
from flatengine.tracks.view import ALLELES

_MEASURES = {
    "length": pl.Int64(),
    "reads": pl.Float64(),  # a mate counts as one
    "breadth": pl.Float64(),  # the share of its bases that are covered
    "mean_depth": pl.Float64(),
    "median_depth": pl.Float64(),
    "identity": pl.Float64(),  # as BLAST's: matches over matches, mismatches and the bases of gaps; null without reads
}
CONTIG_COVERAGE = pl.Schema({**dict.fromkeys(("sample", "reference", "contig"), pl.String()), **_MEASURES})
REFERENCE_COVERAGE = pl.Schema({"sample": pl.String(), "reference": pl.String(), "contigs": pl.Int64(), **_MEASURES})

# The depth at which a base is covered: it rounds to one read, as that of a read which ties between two loci does,
# even where its probabilities were rounded down.
_COVERED = 0.495
_MAX_LISTED = 1_000  # contigs of a reference; of a larger one, those without reads are left out
_PAGES_AT_ONCE = 32
_SUMS = pl.Schema({"number": pl.UInt32(), **dict.fromkeys(("reads", "bases", "mismatches", "gaps"), pl.Float64())})
_HISTOGRAM = pl.Schema({"number": pl.UInt32(), "depth": pl.Float64(), "positions": pl.Int64()})


class Coverage(NamedTuple):
    contigs: pl.DataFrame  # CONTIG_COVERAGE
    references: pl.DataFrame  # REFERENCE_COVERAGE


def _stretches(track: Track) -> Iterator[Spans]:
    """All the track's spans, a stretch of the axis at a time."""
    end = int(track.axis.ends[-1])
    starts = np.sort(track.pages.starts(track.pages.find(SHOWN, track.samples, 0, end)))
    for low, high in pairwise(np.unique([0, *starts[_PAGES_AT_ONCE::_PAGES_AT_ONCE], end]).tolist()):
        spans = joined([*track.spans(low, high, 1, CHANNELS)])
        ends = np.minimum(spans["start"] + spans["length"], high)
        spans["start"] = np.maximum(spans["start"], low)
        spans["length"] = ends - spans["start"]
        if len(spans := spans.take(np.flatnonzero(spans["length"] > 0))):
            yield spans


def _sums(spans: Spans, axis: Axis) -> pl.DataFrame:
    numbers = axis.numbers_at(spans["start"])
    first, count = numbers.min(), np.ptp(numbers) + 1
    cells = spans["channel"] * count + numbers - first
    sums = np.bincount(cells, spans["value"] * spans["length"], CHANNELS * count).reshape(CHANNELS, count)
    alleles, deletion = by_allele(sums).sum(axis=0), ALLELES.index("deletion")
    columns = (sums[READS], sums[:DEPTH_CHANNELS].sum(axis=0), alleles[:deletion].sum(axis=0))
    return pl.DataFrame([first + np.arange(count), *columns, alleles[deletion] + sums[INSERTED_BASES]], _SUMS)


def _histogram(spans: Spans, axis: Axis) -> pl.DataFrame:
    """How many positions of each contig have each depth above 0."""
    runs = summed(pooled(spans, range(DEPTH_CHANNELS)))
    columns = [axis.numbers_at(runs["start"]), runs["value"].round(3), runs["length"].astype(np.int64)]
    return pl.DataFrame(columns, _HISTOGRAM).group_by("number", "depth").sum()


def depth_steps(track: Track) -> Iterator[pl.DataFrame]:
    """`contig start end depth` where the first reference has reads, in its order. Ranges are half-open, from 0."""
    axis, depth = track.axis, pl.col("depth")
    is_wanted = pl.lit(axis.contigs["reference"] == axis.contigs["reference"][0]).gather("number")
    goes_on = (pl.col("start") == pl.col("end").shift()) & (depth == depth.shift())
    for spans in _stretches(track):
        runs = summed(pooled(spans, range(DEPTH_CHANNELS)))
        numbers = axis.numbers_at(runs["start"])
        starts = runs["start"] - axis.starts[numbers]
        columns = {"number": numbers, "start": starts, "end": starts + runs["length"], "depth": runs["value"].round(2)}
        steps = pl.DataFrame(columns).filter(is_wanted, depth > 0)
        steps = steps.group_by("number", step=(~goes_on).fill_null(True).cum_sum(), maintain_order=True).agg(
            pl.first("start"), pl.last("end"), depth.first()
        )
        yield steps.select(axis.contigs["contig"].gather(steps["number"]), "start", "end", "depth")


def _measures(contigs: pl.DataFrame, sums: pl.DataFrame, histogram: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    groups = contigs.group_by(by, maintain_order=True).agg(pl.sum("length"), contigs=pl.len())
    names, depth, positions = contigs.select("number", *by), pl.col("depth"), pl.col("positions")
    depths = histogram.join(names, "number").join(groups, by).sort("depth", descending=True)
    spread = depths.group_by(by).agg(
        covered=positions.filter(depth >= _COVERED).sum(),
        median_depth=depth.filter(2 * positions.cum_sum() >= pl.col("length")).max(),
    )
    totals = sums.join(names, "number").drop("number").group_by(by).sum()
    rows = groups.join(totals, by, "left", maintain_order="left").join(spread, by, "left", maintain_order="left")
    bases = pl.col("bases").round(6)
    identity = (bases - pl.col("mismatches")) / (bases + pl.col("gaps"))
    return rows.fill_null(0).with_columns(
        pl.col("reads").round(2).abs(),
        pl.col("median_depth").round(2),
        breadth=(pl.col("covered") / pl.col("length")).fill_nan(0).round(6),
        mean_depth=(bases / pl.col("length")).fill_nan(0).round_sig_figs(5).abs(),
        identity=pl.when(pl.col("reads") >= _COVERED).then(identity).round(5),
    )


def _coverage(track: Track) -> Coverage:
    sums, histogram = _SUMS.to_frame(), _HISTOGRAM.to_frame()
    for spans in _stretches(track):
        sums = sums.vstack(_sums(spans, track.axis))
        histogram = histogram.vstack(_histogram(spans, track.axis)).group_by("number", "depth").sum()
    contigs, sample = track.axis.contigs.with_row_index("number"), pl.lit(track.sample_names[0]).alias("sample")
    by_contig = _measures(contigs, sums, histogram, ["reference", "contig"])
    by_contig = by_contig.filter((pl.col("reads") > 0) | (pl.len().over("reference") <= _MAX_LISTED))
    by_reference = _measures(contigs, sums, histogram, ["reference"])
    return Coverage(
        by_contig.with_columns(sample).select(CONTIG_COVERAGE.names()).cast(CONTIG_COVERAGE),
        by_reference.with_columns(sample).select(REFERENCE_COVERAGE.names()).cast(REFERENCE_COVERAGE),
    )


def coverage_of(tracks: Sequence[Track]) -> Coverage:
    """Each track is of one sample. The median is the depth that half of the positions reach."""
    parts = [Coverage(CONTIG_COVERAGE.to_frame(), REFERENCE_COVERAGE.to_frame()), *map(_coverage, tracks)]
    return Coverage(*(pl.concat(frames) for frames in zip(*parts, strict=True)))
