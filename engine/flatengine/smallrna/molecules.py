"""The molecules among matched reads with UMIs. Copies of one need not have one sequence, only about one 5' end."""

import numpy as np
import polars as pl

from flatengine.core.arrays import IntArray
from flatengine.counts.molecule_totals import MoleculeTotals
from flatengine.counts.umis import ROWS_AT_ONCE, count_molecules
from flatengine.smallrna.collapsing import UmiFile

_END_SLACK = 3  # bases by which trimming or a miscall may move the 5' end of a copy. A guess.
_MIN_RELATIVE_PROBABILITY = 0.1  # of a read's best hit, for another to be a possible locus of its molecule. A guess.
_STRAND_SPAN = 2**35  # longer than any sequence, so that one number holds a strand and a position on it


def _peaks(positions: IntArray, reads: IntArray) -> IntArray:
    """Hill climbing: for each of some ascending positions, the index of the local peak of `reads` that it leads to.

    Each step goes to the position with the most reads within _END_SLACK. Single linkage would instead chain an evenly
    covered RNA into one locus, whose UMIs would saturate.
    """
    own = np.arange(len(positions))
    peaks = own.copy()
    for step in range(-_END_SLACK, _END_SLACK + 1):
        others = (own + step).clip(0, len(own) - 1)
        is_higher = (reads[others] > reads[peaks]) | (reads[others] == reads[peaks]) & (others < peaks)
        peaks = np.where(is_higher & (np.abs(positions[others] - positions) <= _END_SLACK), others, peaks)
    while (peaks[peaks] != peaks).any():
        peaks = peaks[peaks]
    return peaks


def _umi_loci(hits: pl.DataFrame) -> pl.DataFrame:
    """A row for each read, with the `locus` and `variant` that `count_molecules` takes.

    `locus` numbers the peak of 5' ends. A read with several loci takes the one with the most reads, as its copies do.
    """
    strand = pl.struct("library", "reference", "contig", "strand").rank("dense").cast(pl.Int64)
    end = pl.when(pl.col("strand") == "+").then("start").otherwise("end")
    hits = hits.filter(pl.col("probability") >= _MIN_RELATIVE_PROBABILITY * pl.max("probability").over("read_id"))
    hits = hits.with_columns(position=strand * _STRAND_SPAN + end)
    ends = hits.group_by("position").agg(pl.sum("count")).sort("position")
    ends = ends.with_columns(locus=_peaks(ends["position"].to_numpy(), ends["count"].to_numpy()))
    hits = hits.join(ends.select("position", "locus", depth=pl.sum("count").over("locus")), "position")
    reads = hits.sort(-pl.col("depth"), "locus", -pl.col("probability"), "sequence").unique("read_id", keep="first")
    # Between two sequences with as many of a molecule's reads, the commoner is believed, and then the exact one.
    rarity, inexact = -pl.sum("count").over("locus", "sequence"), ~pl.col("exact").any().over("locus", "sequence")
    return reads.with_columns(variant=pl.struct(rarity, inexact, "sequence").rank("dense"))


def _counted(distinct: pl.DataFrame, umis: UmiFile) -> pl.DataFrame:
    """With the `molecules` among the reads that each row stands for, and its `locus` again if that is `saturated`."""
    rows = umis.of(distinct["fingerprint"]).join(distinct.select("fingerprint", "locus", "variant"), "fingerprint")
    counts, saturated, by_read = count_molecules(rows)
    tagged = rows.select("fingerprint", tagged=counts, unread=rows["reads"] * by_read).group_by("fingerprint").sum()
    return distinct.join(tagged, "fingerprint", "left").with_columns(
        molecules=(pl.col("tagged").fill_null(0) + pl.col("without_umi")).round(6),
        without_umi=pl.col("unread").fill_null(0) + pl.col("without_umi"),
        saturated=pl.when(pl.col("locus").is_in(saturated.tolist())).then("locus"),
    )


def with_molecules(hits: pl.DataFrame, umis: UmiFile) -> tuple[pl.DataFrame, dict[str, MoleculeTotals]]:
    """Collapsed hits with the `molecules` among their reads, and the totals of the libraries with UMIs."""
    distinct = _umi_loci(hits).sort("locus")
    parts = distinct.with_columns(part=pl.col("umi_rows").cum_sum() // ROWS_AT_ONCE)
    parts = parts.with_columns(pl.max("part").over("locus"))
    distinct = pl.concat(_counted(part, umis) for part in parts.partition_by("part"))
    totals = distinct.group_by("library").agg(
        pl.sum("molecules").round().cast(pl.Int64),
        pl.sum("count", "without_umi"),
        pl.col("saturated").drop_nulls().n_unique(),
    )
    with_umis = totals.filter(pl.col("count") > pl.col("without_umi"))
    libraries = {name: MoleculeTotals(*row) for name, *row in with_umis.iter_rows()}
    return hits.join(distinct.select("read_id", "molecules"), "read_id", maintain_order="left"), libraries
