"""Finding the random bases that some small-RNA kits put between each adapter and the insert, against ligation bias."""

import numpy as np
import polars as pl

from flatengine.libprep.from_reads.suffixes import ReadSuffixes, simpson_index

_NEXTFLEX = (4, 4)  # random bases at the 5' and the 3' end. From the design of the NEXTflex kit.
# Up to 8 random bases are sought at each end, and inserts are copies if they have one length and the same 10 bases
# after the first 8. A guess.
_MAX_RANDOM, _CORE_BASES = 8, 10
_MIN_PAIRS, _MIN_PAIR_SHARE = 25, 0.02  # of copies, and as a share of the inserts. A guess.
# Copies agree in a random base a quarter of the time, or somewhat more. A position is random below 0.48, and the first
# that is not must reach 0.6. A guess.
_MAX_RANDOM_AGREEMENT, _MIN_RNA_AGREEMENT = 0.48, 0.6
# Dimers show NEXTflex if 25 inserts have its 8 bases, with a Simpson's index under 0.01. They must be twice as many as
# those of lengths that miscalls of a dimer seldom give: under 6, or 11. A guess.
_MIN_DIMERS, _MAX_DIMER_SIMPSON, _DIMER_EXCESS, _BELOW_DIMERS, _ABOVE_DIMERS = 25, 0.01, 2, 6, 11


def _random_length(pairs: pl.DataFrame, offsets: range) -> int:
    """At how many of these offsets, from the first on, an `insert` and its `copy` differ as random bases do."""
    same = [pl.col("insert").str.slice(at, 1).eq(pl.col("copy").str.slice(at, 1)).alias(str(at)) for at in offsets]
    agreement = np.array(pairs.select(same).mean().row(0))
    length = int((agreement >= _MAX_RANDOM_AGREEMENT).argmax())
    return length if agreement[length] >= _MIN_RNA_AGREEMENT else 0


def _random_ends(inserts: pl.Series) -> tuple[int, int]:
    """Copies of an RNA differ in the random bases. Where there are few copies, adapter dimers consist of them."""
    lengths = inserts.str.len_bytes()
    pairs = (
        pl.DataFrame({"insert": inserts, "length": lengths, "core": inserts.str.slice(_MAX_RANDOM, _CORE_BASES)})
        .filter(pl.col("length") >= _MAX_RANDOM + _CORE_BASES)
        .with_columns(copy=pl.col("insert").shift().over("length", "core"))
        .drop_nulls()
    )
    if len(pairs) >= max(_MIN_PAIRS, _MIN_PAIR_SHARE * len(inserts)):
        return _random_length(pairs, range(_MAX_RANDOM + 1)), _random_length(pairs, range(-1, -_MAX_RANDOM - 2, -1))
    dimers = inserts.filter(lengths == sum(_NEXTFLEX))
    others = ((lengths < _BELOW_DIMERS) | (lengths == _ABOVE_DIMERS)).sum()
    if len(dimers) >= max(_MIN_DIMERS, _DIMER_EXCESS * others) and simpson_index(dimers) < _MAX_DIMER_SIMPSON:
        return _NEXTFLEX
    return 0, 0


def find_random_bases(suffixes: ReadSuffixes, adapter3: str) -> tuple[int, int]:
    """Their number at the 5' and at the 3' end of a small-RNA library's inserts."""
    if not suffixes.is_small_rna(adapter3):
        return 0, 0
    if adapter3:
        return _random_ends(suffixes.inserts(adapter3).drop_nulls())
    # Trimming tools leave random bases in. But a trimmed library may also be collapsed, and then its "copies" are an
    # RNA's variants, which differ at one end. So only the kit's own pattern is believed.
    return _NEXTFLEX if _random_ends(suffixes.sequences) == _NEXTFLEX else (0, 0)
