"""What a run keeps for each pair, as columns. The order of the fields is the order on disk."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray, expand_ranges
from flatengine.core.ragged import Ragged, row_ids, value_indices
from flatengine.placer.evidence.records import Records
from flatengine.reads.carried import Carried


class Reads(NamedTuple):
    letters: NDArray[np.uint8]  # of the pairs' names
    name_offsets: IntArray
    codes: NDArray[np.uint8]  # of the reads as sequenced, mate after mate
    offsets: IntArray
    qualities: NDArray[np.uint8]
    origins: IntArray  # by read, the start and end that another aligner gave a multiread, else -1; or empty

    @property
    def names(self) -> Ragged:
        return Ragged(self.letters, self.name_offsets)

    @property
    def bases(self) -> Ragged:
        return Ragged(self.codes, self.offsets)

    @property
    def pairs(self) -> int:
        return len(self.name_offsets) - 1

    @property
    def mates(self) -> int:
        return (len(self.offsets) - 1) // self.pairs

    def slice(self, start: int, stop: int) -> "Reads":
        """Consecutive pairs."""
        first, end = start * self.mates, stop * self.mates
        qualities, origins = self.qualities[self.offsets[first] : self.offsets[end]], self.origins[2 * first : 2 * end]
        return Reads(*self.names.slice(start, stop), *self.bases.slice(first, end), qualities, origins)

    def take(self, pairs: IntArray) -> "Reads":
        """Without their origins."""
        rows = (pairs[:, None] * self.mates + np.arange(self.mates)).ravel()
        letters, bases = value_indices(self.name_offsets, pairs), value_indices(self.offsets, rows)
        names, codes = self.letters[letters.values], self.codes[bases.values]
        return Reads(names, letters.offsets, codes, bases.offsets, self.qualities[bases.values], pairs[:0])


class Extras(NamedTuple):
    """What only some libraries have. A read without it has an empty row."""

    umi_letters: NDArray[np.uint8]  # by pair
    umi_offsets: IntArray
    tags: NDArray[np.uint8]  # by read
    tag_offsets: IntArray
    flags: NDArray[np.uint16]

    @classmethod
    def of(cls, reads: Reads, umis: Ragged | None, carried: Carried | None) -> "Extras":
        rows = reads.pairs * reads.mates
        tags, flags = carried or Carried(Ragged.empty(np.zeros(rows, np.int64)), np.zeros(rows, np.uint16))
        return cls(*(umis or Ragged.empty(np.zeros(reads.pairs, np.int64))), *tags, flags)

    @property
    def umis(self) -> Ragged:
        return Ragged(self.umi_letters, self.umi_offsets)

    @property
    def carried(self) -> Carried:
        return Carried(Ragged(self.tags, self.tag_offsets), self.flags)

    def slice(self, start: int, stop: int) -> "Extras":
        """Consecutive pairs."""
        mates = len(self.flags) // self.umis.rows
        tags, flags = self.carried.slice(start * mates, stop * mates)
        return Extras(*self.umis.slice(start, stop), *tags, flags)


class Uncut(NamedTuple):
    """The reads as sequenced, where `Reads` has only what is left after cutting off a library's layout."""

    codes: NDArray[np.uint8]
    offsets: IntArray
    qualities: NDArray[np.uint8]
    heads: IntArray  # by read, the bases cut at its 5' end

    @property
    def bases(self) -> Ragged:
        return Ragged(self.codes, self.offsets)

    def slice(self, start: int, stop: int) -> "Uncut":
        """Consecutive reads."""
        qualities = self.qualities[self.offsets[start] : self.offsets[stop]]
        return Uncut(*self.bases.slice(start, stop), qualities, self.heads[start:stop])


class Seeds(NamedTuple):
    seeds: Records  # by read, those with the most votes first
    offsets: IntArray
    lengths: NDArray[np.int16]  # of each read without its adapter
    flags: NDArray[np.uint8]  # by read

    def slice(self, start: int, stop: int) -> "Seeds":
        """Of consecutive reads."""
        rows = Ragged(self.seeds, self.offsets).slice(start, stop)
        return Seeds(*rows, self.lengths[start:stop], self.flags[start:stop])


class Candidates(NamedTuple):
    records: Records
    cigars: NDArray[np.uint32]  # as in BAM, without the adapter
    offsets: IntArray  # each pair's first candidate
    flags: NDArray[np.uint8]  # by pair
    hashes: NDArray[np.uint64]  # of the pairs' names

    def mate_cigars(self, numbers: IntArray) -> Ragged:
        """Two rows for each of some candidates."""
        records = self.records.take(numbers)
        lengths = records["operations"].astype(np.int64)
        places = expand_ranges(records["cigar"], lengths[:, 0] + lengths[:, 1])
        return Ragged.from_lengths(self.cigars[places], lengths.ravel())


class Blocks(NamedTuple):
    records: Records
    offsets: IntArray  # each candidate's first block


class Priors(NamedTuple):
    """Logarithms, by candidate. They are 0 where a pair has only one."""

    expression: NDArray[np.float32]
    junctions: NDArray[np.float32]


class Evidence(NamedTuple):
    """All that bears on the choice among some pairs' candidates."""

    candidates: Candidates
    blocks: Blocks
    priors: Priors

    def take(self, pairs: IntArray) -> "Evidence":
        numbers, offsets = value_indices(self.candidates.offsets, pairs)
        blocks = value_indices(self.blocks.offsets, numbers)
        records, cigars, _, flags, hashes = self.candidates
        return Evidence(
            Candidates(records.take(numbers), cigars, offsets, flags[pairs], hashes[pairs]),
            Blocks(self.blocks.records.take(blocks.values), blocks.offsets),
            Priors(*(terms[numbers] for terms in self.priors)),
        )

    def detached(self) -> "Evidence":
        """`take` shares all the CIGARs of its source, and so keeps a mapped file open. This has only its own."""
        records = self.candidates.records.copy()
        cigars = self.candidates.mate_cigars(np.arange(len(records)))
        records["cigar"] = cigars.offsets[:-1:2]
        return self._replace(candidates=self.candidates._replace(records=records, cigars=cigars.values))


def log_likelihoods(records: Records) -> FloatArray:
    """The paper's: base agreement, intron lengths and mate gap, and beyond it splice sites."""
    return (
        records["sequence_loglik"].astype(np.float64)
        + records["intron_lengths"]
        + records["splice_sites"]
        + records["mate_gap"]
    )


def fragment_ranges(records: Records) -> tuple[IntArray, IntArray]:
    """From one mate's outer end to the other's; the first mate's range if they do not face each other."""
    starts, ends, facing = records["starts"], records["ends"], records["insert_size"] > 0
    low, high = np.minimum(starts[:, 0], starts[:, 1]), np.maximum(ends[:, 0], ends[:, 1])
    return np.where(facing, low, starts[:, 0]), np.where(facing, high, ends[:, 0])


def row_maxima(values: NDArray[Any], offsets: IntArray) -> NDArray[Any]:
    """For each value, the greatest of its row."""
    lengths = np.diff(offsets)
    return np.repeat(np.maximum.reduceat(values, offsets[:-1][lengths > 0]), lengths[lengths > 0])


def normalised(log_weights: FloatArray, offsets: IntArray) -> FloatArray:
    """Probabilities that add up to 1 in each row, or to 0 where every weight is impossible."""
    rows = row_ids(offsets)
    weights = np.exp(log_weights - np.maximum(row_maxima(log_weights, offsets), -1e30))
    return weights / np.maximum(np.bincount(rows, weights), 1)[rows]
