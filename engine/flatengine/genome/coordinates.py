"""Between positions in the index's text and the 1-based, inclusive ranges of tables."""

import numpy as np
import polars as pl

from flatengine.core.arrays import IntArray
from flatengine.genome.contigs import Contigs


def ranges_of(contigs: Contigs, starts: IntArray, ends: IntArray) -> pl.DataFrame:
    """Half-open ranges of the text as a table's `contig start end`."""
    numbers, offsets = contigs.locate(starts)
    seen = np.flatnonzero(np.bincount(numbers))  # an assembly may have far more names than there are rows
    names = pl.Series([contigs.names[number] for number in seen], dtype=pl.String).gather(seen.searchsorted(numbers))
    return pl.DataFrame({"contig": names, "start": offsets + 1, "end": offsets + ends - starts})


def positions_of(contigs: Contigs, rows: pl.DataFrame) -> tuple[IntArray, IntArray]:
    """The reverse of `ranges_of`. Rows that leave their contig, or name none of these, become empty."""
    known = {name: contigs.numbers.get(name, -1) for name in rows["contig"].unique()}
    numbers = rows["contig"].replace_strict(known, default=-1, return_dtype=pl.Int64).to_numpy()
    starts, ends = (rows[name].cast(pl.Int64).to_numpy() for name in ("start", "end"))
    inside = (numbers >= 0) & (starts >= 1) & (ends <= contigs.lengths[numbers])
    return (contigs.starts[numbers] + starts - 1) * inside, (contigs.starts[numbers] + ends) * inside
