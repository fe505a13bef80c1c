"""Where reference sequences occur whole in others: a mature miRNA in its hairpin, a tRNA in the genome."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from flatengine.core.arrays import IntArray
from flatengine.core.kernels import inlined, kernel
from flatengine.genome.index import Genome
from flatengine.genome.lookup import Index, find, first_bases, position_of, reversed_word, stretch_at, word_at

LONGEST_MATURE = 30  # bases; between the longest mature miRNAs and the shortest hairpins
LONGEST_RNA = 15_000  # the 45S precursor of rRNA has 13,400
_SHORTEST = 16  # shorter sequences occur by chance
_MOST_PLACES = 1000  # of a first word; the reads of such a sequence are repetitive, and have no hits


@inlined
def _word(source: Index, start: int, end: int, reverse: int, offset: int) -> np.uint64:
    """The 32 bases from `offset` of a sequence, or of its reverse complement."""
    return ~reversed_word(word_at(source.text, end - offset - 32)) if reverse else word_at(source.text, start + offset)


@inlined
def _occurs(source: Index, start: int, end: int, reverse: int, target: Index, position: int) -> bool:
    low, high = stretch_at(target, position)
    if position < low or position + end - start > high:
        return False
    for offset in range(0, end - start, 32):
        difference = _word(source, start, end, reverse, offset) ^ word_at(target.text, position + offset)
        if first_bases(difference, min(end - start - offset, 32)):
            return False
    return True


@kernel
def _find_whole(source: Index, starts: IntArray, ends: IntArray, target: Index, found: IntArray) -> int:
    """Returns the number of occurrences. As many as fit go to `found`, as sequence, position and whether reversed."""
    count = 0
    for number in range(len(starts)):
        start, end = starts[number], ends[number]
        if stretch_at(source, start)[1] < end:  # it has an N
            continue
        for reverse in range(2):
            for offset in range(target.step):
                low, high = find(target, _word(source, start, end, reverse, offset), min(end - start - offset, 32))
                for rank in range(low, min(high, low + _MOST_PLACES)):
                    position = position_of(target, rank) - offset
                    if _occurs(source, start, end, reverse, target, position):
                        if count < len(found):
                            found[count, 0], found[count, 1], found[count, 2] = number, position, reverse
                        count += 1
    return count


def _occurrences(source: Genome, contigs: IntArray, target: Genome) -> IntArray:
    arguments = source.index, source.starts[contigs], source.starts[contigs + 1], target.index
    found = np.empty((_find_whole(*arguments, np.empty((0, 3), np.int64)), 3), np.int64)
    _find_whole(*arguments, found)
    return found


def find_copies(genomes: Sequence[Genome]) -> pl.DataFrame:
    """`copy` lies at `start end strand` of `host`, which is longer or of an earlier reference.

    Both are numbers of sequences, counted through all the references. Of the genome, the first reference, only
    sequences as short as mature miRNAs are looked for: its scaffolds are loci in their own right.
    """
    firsts = np.cumsum([0, *(len(genome.names) for genome in genomes)])
    parts = [pl.DataFrame(schema=dict.fromkeys(("copy", "host", "start", "end", "reverse"), pl.Int64))]
    for number, source in enumerate(genomes):
        short = np.flatnonzero(
            (source.lengths >= _SHORTEST) & (source.lengths <= (LONGEST_RNA if number else LONGEST_MATURE))
        )
        for other, target in enumerate(genomes if len(short) else ()):
            rows, positions, reverse = _occurrences(source, short, target).T
            (hosts, offsets), lengths = target.locate(positions), source.lengths[short[rows]]
            places = {"start": offsets + 1, "end": offsets + lengths, "reverse": reverse}
            part = pl.DataFrame({"copy": firsts[number] + short[rows], "host": firsts[other] + hosts, **places})
            parts.append(part.filter((target.lengths[hosts] > lengths) | (other < number)))
    strand = pl.lit(pl.Series(["+", "-"])).gather(pl.col("reverse"))
    return pl.concat(parts).with_columns(strand=strand).drop("reverse").sort("copy", "host", "start", "strand")
