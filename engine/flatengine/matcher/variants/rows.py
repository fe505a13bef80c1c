"""Alleles as rows of the table of variants."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import expand_ranges
from flatengine.core.ragged import Ragged
from flatengine.matcher.search.hits import select
from flatengine.matcher.stored.descriptions import sequence_text
from flatengine.matcher.stored.variants import VARIANTS
from flatengine.matcher.variants.alleles import is_one_base
from flatengine.matcher.variants.axis import Axis
from flatengine.matcher.variants.calls import Calls
from flatengine.matcher.variants.observations import SPANNING, Counts
from flatengine.matcher.variants.rivals import with_rivals_settled
from flatengine.matcher.variants.sites import Sites

_LISTED_PROBABILITY = 0.02  # a less likely allele is not listed... A guess.
# ...unless it looks like a variant: this share of one strand's reads favour it, and so many at least. A guess.
_LISTED_SHARE, _LISTED_READS = 0.5, 5


def spelt(alleles: NDArray[Any], axis: Axis) -> pl.DataFrame:
    """The columns of VARIANTS up to `alt_length`."""
    keys, change, extent = (alleles[name].astype(np.int64) for name in ("key", "change", "extent"))
    lengths = np.maximum(np.abs(change), 1)
    shifts = 2 * (lengths.repeat(lengths) - 1 - expand_ranges(0, lengths))
    codes = (alleles["bases"].repeat(lengths) >> shifts & 3).astype(np.uint8)
    anchors = Ragged.from_lengths(axis.bases(keys - (change != 0)), np.ones(len(keys), np.int64))
    rows = axis.places(keys).with_columns(
        bases=sequence_text(Ragged.from_lengths(codes, lengths)),
        anchor=sequence_text(anchors),
        change=change,
        extent=extent,
        is_run=is_one_base(alleles),
    )
    position, bases, anchor, gained, span = map(pl.col, ("position", "bases", "anchor", "change", "extent"))
    return rows.select(
        "library",
        "reference",
        "contig",
        position=position - (gained != 0),
        ref=pl.when(gained < 0).then(anchor + bases).otherwise(anchor),
        alt=pl.when(gained < 0).then(anchor).when(gained > 0).then(anchor + bases).otherwise(bases),
        kind=pl.when(gained < 0)
        .then(pl.lit("deletion"))
        .when(gained > 0)
        .then(pl.lit("insertion"))
        .otherwise(pl.lit("substitution")),
        start=position - (span == 0),
        end=position + pl.max_horizontal(span - 1, 0),
        run_base=pl.when("is_run").then(bases.str.head(1)),
        ref_length=pl.when("is_run").then(span),
        alt_length=pl.when("is_run").then(span + gained),
    )


def looks_like_variant(counts: Counts) -> NDArray[np.bool_]:
    """[site, allele], by the reads' own verdicts."""
    reads, depths = counts.reads[:, :, :SPANNING], counts.reads[:, :, SPANNING:]
    looks = (reads >= np.maximum(_LISTED_SHARE * depths, _LISTED_READS)).any(1)
    looks[:, 0] = False
    return looks


def variant_rows(sites: Sites, numbers: NDArray[Any], calls: Calls, counts: Counts, axis: Axis) -> pl.DataFrame:
    """`calls` and `counts` are of the sites with these numbers."""
    is_listed = (calls.probability >= _LISTED_PROBABILITY) | looks_like_variant(counts)
    is_listed[:, 0] = False
    site, allele = np.nonzero(is_listed)
    reads = np.rint(counts.reads).astype(np.int64)
    alleles = select(sites.alleles, sites.sites["first_allele"][numbers[site]] + allele - 1)
    rows = spelt(alleles, axis).with_columns(
        call_share=alleles["reads"] / np.maximum(alleles["depth"], 1),
        **{
            f"{strand}_{name}": reads[site, number, column]
            for number, strand in enumerate(("plus", "minus"))
            for name, column in (("depth", SPANNING), ("reads", allele), ("ref_reads", 0))
        },
        **{name: column[site, allele] for name, column in calls._asdict().items()},
    )
    rows = with_rivals_settled(rows).with_columns(pl.col("copies").replace(0, None))
    return rows.select(VARIANTS.names()).cast(VARIANTS)
