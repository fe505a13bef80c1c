"""Where reference sequences occur whole in others: a mature miRNA in its hairpin, a tRNA in the genome."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from flatengine.core.arrays import IntArray
from flatengine.core.kernels import inlined, kernel
from flatengine.genome.index import Genome
from flatengine.genome.lookup import Index, find, first_bases, position_of, reversed_word, stretch_at, word_at

MAX_MATURE_LENGTH = 30  # bases. A guess, between the longest mature miRNAs and the shortest hairpins.
MAX_KNOWN_RNA_LENGTH = (
    15_000  # bases of a known RNA that is looked for. A guess, above the 13,400 of rRNA's 45S precursor.
)
_MIN_LENGTH = 16  # bases. A guess: shorter sequences occur by chance.
# Occurrences of a sequence's first 32 bases that are tried. A guess: with more, its reads are repetitive anyway.
_MAX_OCCURRENCES = 1000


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
                for rank in range(low, min(high, low + _MAX_OCCURRENCES)):
                    position = position_of(target, rank) - offset
                    if _occurs(source, start, end, reverse, target, position):
                        if count < len(found):
                            found[count, 0], found[count, 1], found[count, 2] = number, position, reverse
                        count += 1
    return count


def _occurrences(source: Genome, contigs: IntArray, target: Genome) -> IntArray:
    """[occurrence, 3], as `_find_whole` gives them, of some contigs of the source."""
    starts, ends = source.starts[contigs], source.starts[contigs + 1]
    found = np.empty((len(contigs), 3), np.int64)
    while (count := _find_whole(source.index, starts, ends, target.index, found)) > len(found):
        found = np.empty((count, 3), np.int64)
    return found[:count]


def find_copies(genomes: Sequence[Genome]) -> pl.DataFrame:
    """`copy` lies at `start end strand` of `host`, which is longer or of an earlier reference.

    Both are numbers of sequences, counted through all the references. Of the genome, the first reference, only
    sequences as short as mature miRNAs are looked for: its scaffolds are loci in their own right.
    """
    firsts = np.cumsum([0, *(len(genome.names) for genome in genomes)])
    parts = [pl.DataFrame(schema=dict.fromkeys(("copy", "host", "start", "end", "reverse"), pl.Int64))]
    for number, source in enumerate(genomes):
        short = np.flatnonzero(
            (source.lengths >= _MIN_LENGTH)
            & (source.lengths <= (MAX_KNOWN_RNA_LENGTH if number else MAX_MATURE_LENGTH))
        )
        for other, target in enumerate(genomes if len(short) else ()):
            rows, positions, reverse = _occurrences(source, short, target).T
            hosts, offsets = target.locate(positions)
            lengths = source.lengths[short[rows]]
            ranges = {"start": offsets + 1, "end": offsets + lengths, "reverse": reverse}
            part = pl.DataFrame({"copy": firsts[number] + short[rows], "host": firsts[other] + hosts, **ranges})
            parts.append(part.filter((target.lengths[hosts] > lengths) | (other < number)))
    strand = pl.lit(pl.Series(["+", "-"])).gather(pl.col("reverse"))
    return pl.concat(parts).with_columns(strand=strand).drop("reverse").sort("copy", "host", "start", "strand")
