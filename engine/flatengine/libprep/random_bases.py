"""The random bases that some kits put between each adapter and the insert."""

import numpy as np
import polars as pl

from flatengine.libprep.calls import sameness

NEXTFLEX = (4, 4)
_MOST = 8
_CORE = 10
_MIN_PAIRS = 25


def _random_columns(pairs: pl.DataFrame, offsets: range) -> int:
    """How many of these places, from the first on, differ between copies of one RNA as if by chance."""
    same = [pl.col("insert").str.slice(at, 1).eq(pl.col("copy").str.slice(at, 1)).alias(str(at)) for at in offsets]
    agreement = np.array(pairs.select(same).mean().row(0))
    count = int((agreement >= 0.48).argmax())
    return count if agreement[count] >= 0.6 else 0


def find_random_bases(inserts: pl.Series) -> tuple[int, int]:
    """Copies of an RNA differ in them; failing copies, adapter dimers consist of them."""
    lengths = inserts.str.len_bytes()
    pairs = (
        pl.DataFrame({"insert": inserts, "length": lengths, "core": inserts.str.slice(_MOST, _CORE)})
        .filter(pl.col("length") >= _MOST + _CORE)
        .with_columns(copy=pl.col("insert").shift().over("length", "core"))
        .drop_nulls()
    )
    if len(pairs) >= max(_MIN_PAIRS, 0.02 * len(inserts)):
        return _random_columns(pairs, range(_MOST + 1)), _random_columns(pairs, range(-1, -_MOST - 2, -1))
    dimers = inserts.filter(lengths == sum(NEXTFLEX))
    others = ((lengths < sum(NEXTFLEX) - 2) | (lengths == sum(NEXTFLEX) + 3)).sum()
    if len(dimers) >= max(_MIN_PAIRS, 2 * others) and sameness(dimers) < 0.01:
        return NEXTFLEX
    return 0, 0
