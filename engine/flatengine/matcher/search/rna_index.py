"""A small index, in memory, of a run's abundant and known RNAs; and the loci of whole sequences in its references."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import kernel
from flatengine.core.ragged import Ragged
from flatengine.genome.index import Genome
from flatengine.genome.lookup import MARGIN, Index
from flatengine.matcher.scoring.sequences import words_of
from flatengine.matcher.search.hits import Found, join, run_search, select
from flatengine.matcher.search.index_search import Weight, locate

# A seed is as short as leaves it half a match by chance, within these. A guess: nearly any read of 19 bases with two
# errors keeps a seed of 7, and any of 20 with one keeps a seed of 10.
_MIN_SEED_BASES, _MAX_SEED_BASES = 7, 10


class RnaIndex(NamedTuple):
    seeds: Index  # of the RNAs' own strands, with prefixes as long as a seed
    max_log_lift: float
    is_dominant: bool  # its RNAs give so many reads that they repay a thorough search


def index_rnas(rnas: Ragged, max_log_lift: float, is_dominant: bool) -> RnaIndex:
    """`rnas` has base codes, and no N."""
    seed_bases = int(np.clip(np.ceil(np.log(2 * len(rnas.values)) / np.log(4)), _MIN_SEED_BASES, _MAX_SEED_BASES))
    starts, seeds = words_of(rnas, seed_bases)
    order = seeds.argsort(kind="stable")
    codes = np.pad(rnas.values, (MARGIN, MARGIN + -len(rnas.values) % 32)).reshape(-1, 32)
    arrays = (
        np.bitwise_or.reduce(codes.astype(np.uint64) << np.arange(62, -1, -2, dtype=np.uint64), axis=1),
        (MARGIN + starts[order]).astype(np.int32),
        np.bincount(seeds.astype(np.int64) + 1, minlength=4**seed_bases + 1).cumsum().astype(np.int32),
        np.empty(0, np.uint16),
        MARGIN + rnas.offsets[:-1],
        MARGIN + rnas.offsets[1:],
    )
    for array in arrays:
        array.flags.writeable = False  # as a genome's are, so that one compiled kernel serves both
    return RnaIndex(Index(*arrays, 1, seed_bases), max_log_lift, is_dominant)


@kernel
def _locate(
    index: Index, sequences: NDArray[Any], max_loci: int, rows: NDArray[np.int64], found: Found
) -> tuple[int, int, int]:
    written = 0
    for done in range(len(rows)):
        if written + max_loci >= len(found.hits):
            return done, written, 0
        count = locate(index, sequences[rows[done]], Weight(0.0, 0), found.hits[written:], 0, max_loci)
        if count > max_loci:
            found.flags[rows[done]] = True
            continue
        for hit in found.hits[written : written + count]:
            hit.read = rows[done]
        written += count
    return len(rows), written, 0


def exact_loci(genomes: Sequence[Genome], sequences: NDArray[Any], max_loci: int) -> Found:
    """The loci of each CANDIDATE, whose row is their `read`. One with too many in a reference is flagged."""
    parts = []
    for number, genome in enumerate(genomes):

        def search(rows: NDArray[np.int64], found: Found, index: Index = genome.index) -> tuple[int, int, int]:
            return _locate(index, sequences, max_loci, rows, found)

        parts.append(run_search(search, np.arange(len(sequences)), len(sequences), max_loci, 0))
        parts[-1].hits["reference"] = number
    found = join(parts, np.bitwise_or.reduce([part.flags for part in parts]))
    return found._replace(hits=select(found.hits, found.hits["read"].argsort(kind="stable")))
