"""UMI deduplication: from reads to molecules, allowing for misread UMIs and for molecules that drew the same one."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, FloatArray, IntArray
from flatengine.counts.misread_umis import molecule_posteriors
from flatengine.counts.umi_collisions import fit_umi_distribution, likeliest_molecules
from flatengine.counts.umi_neighbours import letters_of, resolve_ns

ROWS_AT_ONCE = 500_000  # how many rows callers pass, so that the work takes about 200 MB
_SATURATED = 0.95  # of all UMIs; past that share in use, the estimate is little more than a lower bound. A guess.

_reads = pl.col("reads")


class Molecules(NamedTuple):
    counts: FloatArray  # by row
    saturated: IntArray  # the loci at which nearly every possible UMI is in use
    by_read: NDArray[np.bool_]  # the rows in which each read counts as a molecule, for want of a UMI


class _Estimate(NamedTuple):
    # By distinct UMI.
    resolved: IntArray  # the index of the UMI that it stands for: itself, unless it has Ns
    posteriors: FloatArray  # of being a molecule's own
    # By locus.
    true_umis: FloatArray  # the sum of those posteriors
    saturation: FloatArray  # the probability that a further molecule would draw a UMI that is in use
    molecules: FloatArray


def _estimate(loci: IntArray, letters: ByteArray, reads: IntArray) -> _Estimate:
    """Of distinct UMIs of one length."""
    resolved = resolve_ns(loci, letters, reads)
    kept = np.flatnonzero(resolved == np.arange(len(resolved)))
    loci, letters = loci[kept], letters[:, kept]
    reads = np.bincount(resolved, reads)[kept].astype(np.int64)
    distribution = fit_umi_distribution(loci, letters, reads)
    posteriors = molecule_posteriors(loci, letters, reads, distribution)
    return _Estimate(
        resolved=resolved,
        posteriors=np.bincount(kept, posteriors, len(resolved)).astype(np.float64),
        true_umis=np.bincount(loci, posteriors).astype(np.float64),
        saturation=np.bincount(loci, posteriors * distribution.probability).astype(np.float64).clip(max=1),
        molecules=np.minimum(likeliest_molecules(loci, posteriors, distribution), np.bincount(loci, reads)),
    )


def _count_one_length(rows: pl.DataFrame) -> tuple[FloatArray, IntArray]:
    """The molecules in each row, and the saturated loci. The rows are sorted by locus and UMI.

    A molecule has the variant of most of its reads. Where molecules collide, that vote would favour the common
    variants, so the share of them that collided is divided as the locus's reads are.
    """
    locus_keys = rows["locus"].unique(maintain_order=True).to_numpy()
    rows = rows.with_columns(pl.col("locus").rle_id().cast(pl.Int64), umi_index=pl.struct("locus", "umi").rle_id())
    distinct = rows.group_by("umi_index", maintain_order=True).agg(pl.first("locus", "umi"), _reads.sum())
    estimate = _estimate(distinct["locus"].to_numpy(), letters_of(distinct["umi"]), distinct["reads"].to_numpy())
    rows = rows.with_columns(umi_index=estimate.resolved[rows["umi_index"].to_numpy()])
    # The score sorts by reads, then by the lowest variant.
    scores = rows.select("umi_index", score=_reads.sum().over("umi_index", "variant") * 2**32 - pl.col("variant"))
    wins = scores.select(pl.col("score") == pl.max("score").over("umi_index")).to_series().to_numpy()
    locus, umi, reads = (rows[name].to_numpy() for name in ("locus", "umi_index", "reads"))
    share_of_umi = reads * wins / np.bincount(umi, reads * wins)[umi]
    share_by_vote = share_of_umi * estimate.posteriors[umi] / estimate.true_umis[locus]
    collided = (estimate.saturation * (estimate.true_umis - 1) / estimate.true_umis)[locus]
    shares = (1 - collided) * share_by_vote + collided * reads / np.bincount(locus, reads)[locus]
    return estimate.molecules[locus] * shares, locus_keys[estimate.saturation > _SATURATED]


def count_molecules(rows: pl.DataFrame) -> Molecules:
    """The molecules in each row, of these columns:

    - `locus`: a number for the reads' locus. Only the reads of one locus can be of one molecule.
    - `umi`: a read without one is a molecule. One whose UMI is all N counts as the others of its locus do on average,
      or as a molecule if there are none.
    - `reads`: how many the row stands for.
    - `variant`: a number for what a locus's reads may differ in, such as their sequence. A tie goes to the lowest.

    The result of a locus depends on no other, nor on the order of the rows.
    """
    counts = np.full(len(rows), np.nan)
    saturated = [np.empty(0, np.int64)]
    umi = pl.col("umi").str.to_uppercase().str.replace_all(r"[-+_]", "")  # between the parts of a double UMI
    rows = rows.select(umi.fill_null(""), pl.col("locus", "reads", "variant").cast(pl.Int64))
    rows = rows.with_row_index("row")
    is_unread, is_bases = pl.col("umi").str.contains("^N+$"), pl.col("umi").str.contains("^[ACGTN]+$")
    tagged = rows.filter(pl.col("umi") != "", ~is_unread)
    # Any other text is an identifier that a program has given to each molecule, and is never misread.
    identified = tagged.filter(~is_bases).select("row", molecules=_reads / _reads.sum().over("locus", "umi"))
    counts[identified["row"].to_numpy()] = identified["molecules"].to_numpy()
    for _, of_length in tagged.filter(is_bases).sort("locus", "umi").group_by(pl.col("umi").str.len_bytes()):
        counts[of_length["row"].to_numpy()], saturated_loci = _count_one_length(of_length)
        saturated.append(saturated_loci)
    if len(unread := rows.filter(is_unread)):
        by_locus = tagged.with_columns(molecules=counts[tagged["row"].to_numpy()]).group_by("locus")
        unread = unread.join(by_locus.agg(per_read=pl.sum("molecules") / _reads.sum()), "locus")
        counts[unread["row"].to_numpy()] = (unread["reads"] * unread["per_read"]).to_numpy()
    by_read = np.isnan(counts)
    return Molecules(np.where(by_read, rows["reads"].to_numpy(), counts), np.concatenate(saturated), by_read)
