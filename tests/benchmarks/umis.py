"""Reproduce the table of docs/umis.md: python -m tests.benchmarks.umis"""

import polars as pl

from flatengine.counts.umis import count_molecules
from tests.engine.counts.test_umis import rows_of, simulated

LIBRARIES = (12, 2000), (12, 50_000), (8, 2000), (8, 30_000), (6, 300), (6, 4000), (4, 50)


def per_hundred(length, molecules, reads, misread):
    """The mean over enough loci to hold 20,000 molecules."""
    loci = range(-(-20_000 // molecules))
    rows = pl.concat(rows_of(simulated(molecules, length, reads, misread, locus), locus) for locus in loci)
    return round(100 * count_molecules(rows).counts.sum() / molecules / len(loci))


if __name__ == "__main__":
    print("| UMI bases | molecules | 1 read each | 4 on average | 10 | 100 |\n|---|---|---|---|---|---|")
    for length, molecules in LIBRARIES:
        cells = (", ".join(str(per_hundred(length, molecules, n, e)) for e in (0.002, 0.01)) for n in (1, 4, 10, 100))
        print(f"| {length} | {molecules:,} | {' | '.join(cells)} |")
