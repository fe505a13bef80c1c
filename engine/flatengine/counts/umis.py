"""From reads with UMIs to molecules, allowing for misread UMIs and for molecules that drew the same one."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, FloatArray, IntArray
from flatengine.counts.misread_umis import molecule_posteriors
from flatengine.counts.umi_collisions import draws_of, likeliest_molecules
from flatengine.counts.umi_neighbours import completions, letters_of

ROWS_AT_ONCE = 500_000  # how many rows callers pass, so that the work takes about 200 MB
_SATURATED = 0.95  # of all UMIs; past that share in use, the estimate is little more than a lower bound

_reads = pl.col("reads")


class Molecules(NamedTuple):
    counts: FloatArray  # by row
    saturated: IntArray  # the places at which nearly every possible UMI is in use
    by_read: NDArray[np.bool_]  # the rows in which each read counts as a molecule, for want of a UMI


class _Places(NamedTuple):
    """Arrays by place."""

    umis: FloatArray  # the distinct UMIs that molecules have
    in_use: FloatArray  # the probability that a further molecule would draw one of them
    molecules: FloatArray


def _distinct(places: IntArray, letters: ByteArray, reads: IntArray) -> tuple[IntArray, FloatArray, _Places]:
    """Of distinct UMIs of one length: the one that each stands for, and its posterior of being a molecule's own."""
    chosen = completions(places, letters, reads)
    kept = np.flatnonzero(chosen == np.arange(len(chosen)))
    places, letters, reads = places[kept], letters[:, kept], np.bincount(chosen, reads)[kept].astype(np.int64)
    draws = draws_of(places, letters, reads)
    own = molecule_posteriors(places, letters, reads, draws)
    molecules = np.minimum(likeliest_molecules(places, own, draws), np.bincount(places, reads))
    used, in_use = (np.bincount(places, weights).astype(np.float64) for weights in (own, own * draws.probability))
    posteriors = np.bincount(kept, own, len(chosen)).astype(np.float64)
    return chosen, posteriors, _Places(used, in_use.clip(max=1), molecules)


def _of_one_length(rows: pl.DataFrame) -> tuple[FloatArray, IntArray]:
    """The molecules in each row, and the saturated places. The rows are sorted by place and UMI."""
    names = rows["place"].unique(maintain_order=True).to_numpy()
    rows = rows.with_columns(pl.col("place").rle_id().cast(pl.Int64), tag=pl.struct("place", "umi").rle_id())
    tags = rows.group_by("tag", maintain_order=True).agg(pl.first("place", "umi"), _reads.sum())
    places, letters = tags["place"].to_numpy(), letters_of(tags["umi"])
    chosen, posteriors, (used, in_use, molecules) = _distinct(places, letters, tags["reads"].to_numpy())
    reads = np.bincount(places, tags["reads"].to_numpy())
    rows = rows.with_columns(tag=chosen[rows["tag"].to_numpy()])
    # A molecule has the variant of most of its reads. Where molecules share UMIs that vote would favour the common
    # variants, so that part of them is divided as the reads are. A ballot sorts by reads, then by the lowest variant.
    ballots = rows.select(ballot=_reads.sum().over("tag", "variant") * 2**32 - pl.col("variant"), tag="tag")
    wins = ballots.select(pl.col("ballot") == pl.max("ballot").over("tag")).to_series().to_numpy()
    at, tag, own = (rows[name].to_numpy() for name in ("place", "tag", "reads"))
    voted = own * wins / np.bincount(tag, own * wins)[tag] * posteriors[tag] / used[at]
    collided = (in_use * (used - 1) / used)[at]
    counts = molecules[at] * ((1 - collided) * voted + collided * own / reads[at])
    return counts, names[in_use > _SATURATED]


def count_molecules(rows: pl.DataFrame) -> Molecules:
    """The molecules in each row of `place umi reads variant`. Only the reads of one `place` can be of one molecule.

    A place's reads may differ in `variant`, a number; a tie goes to the lowest. A read without a UMI is a molecule.
    One whose UMI is all N counts as the others of its place do on average, or as a molecule if there are none.
    The result of a place depends on no other, nor on the order of the rows.
    """
    counts, saturated = np.full(len(rows), np.nan), [np.empty(0, np.int64)]
    umi = pl.col("umi").str.to_uppercase().str.replace_all(r"[-+_]", "")  # between the parts of a double UMI
    rows = rows.select(umi.fill_null(""), pl.col("place", "reads", "variant").cast(pl.Int64)).with_row_index("row")
    is_unread, is_bases = pl.col("umi").str.contains("^N+$"), pl.col("umi").str.contains("^[ACGTN]+$")
    tagged = rows.filter(pl.col("umi") != "", ~is_unread)
    # Any other text is a number that a program has given to each molecule, and is never misread.
    named = tagged.filter(~is_bases).select("row", molecules=_reads / _reads.sum().over("place", "umi"))
    counts[named["row"].to_numpy()] = named["molecules"].to_numpy()
    for _, alike in tagged.filter(is_bases).sort("place", "umi").group_by(pl.col("umi").str.len_bytes()):
        counts[alike["row"].to_numpy()], full = _of_one_length(alike)
        saturated.append(full)
    if len(unread := rows.filter(is_unread)):
        places = tagged.with_columns(molecules=counts[tagged["row"].to_numpy()]).group_by("place")
        unread = unread.join(places.agg(per_read=pl.sum("molecules") / _reads.sum()), "place")
        counts[unread["row"].to_numpy()] = (unread["reads"] * unread["per_read"]).to_numpy()
    by_read = np.isnan(counts)
    return Molecules(np.where(by_read, rows["reads"].to_numpy(), counts), np.concatenate(saturated), by_read)
