"""On which strands a variant is seen, judged by how many reads each strand has."""

import polars as pl

_ONE_SIDED = 5  # one strand shows an allele so many times more often than the other. A guess.
_TELLING_READS = 3  # that the other strand should have shown. A guess.


def strand_words() -> pl.Expr:
    """A clause for rows of VARIANTS, or null where the other strand has too few reads to tell."""
    plus_share, minus_share = (pl.col(f"{each}_reads") / pl.col(f"{each}_depth").clip(1) for each in ("plus", "minus"))
    is_plus = plus_share >= minus_share
    name, other = (pl.when(each).then(pl.lit("plus")).otherwise(pl.lit("minus")) for each in (is_plus, ~is_plus))
    fewer, depth = (pl.when(is_plus).then(f"minus_{each}").otherwise(f"plus_{each}") for each in ("reads", "depth"))
    expected = pl.max_horizontal(plus_share, minus_share) * depth
    amount = pl.when(fewer > 0).then(pl.lit("nearly all")).otherwise(pl.lit("all"))
    return (
        pl.when(depth == 0)
        .then(pl.format("and none was read from the {} strand", other))
        .when(expected >= _TELLING_READS, _ONE_SIDED * fewer <= expected)
        .then(pl.format("{} on the {} strand", amount, name))
        .when(fewer > 0)
        .then(pl.lit("on both strands"))
    )
