"""What a run keeps for each pair, as columns: its reads, seeds, candidate placements and their priors.

A single read counts as a pair with one mate. An `offsets` column is as in `Ragged`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray, expand_ranges
from flatengine.core.ragged import Ragged, value_indices
from flatengine.placer.evidence.records import Records
from flatengine.reads.carried import Carried


class Reads(NamedTuple):
    """The names, bases and qualities of some pairs. Read `pair * mates + mate` is a row of `codes` and `qualities`."""

    letters: NDArray[np.uint8]  # of the pairs' names
    name_offsets: IntArray
    codes: NDArray[np.uint8]  # of the reads as sequenced, mate after mate
    offsets: IntArray
    qualities: NDArray[np.uint8]
    origins: IntArray  # by read, the start and end that another aligner gave a multiread, else -1; or empty

    @classmethod
    def of(cls, names: Ragged, bases: Ragged, qualities: NDArray[np.uint8], origins: IntArray | None = None) -> "Reads":
        return cls(
            letters=names.values,
            name_offsets=names.offsets,
            codes=bases.values,
            offsets=bases.offsets,
            qualities=qualities,
            origins=np.empty(0, np.int64) if origins is None else origins,
        )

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
        return Reads.of(
            names=self.names.slice(start, stop),
            bases=self.bases.slice(first, end),
            qualities=self.qualities[self.offsets[first] : self.offsets[end]],
            origins=self.origins[2 * first : 2 * end],
        )

    def take(self, pairs: IntArray) -> "Reads":
        """Some pairs, without their origins."""
        rows = (pairs[:, None] * self.mates + np.arange(self.mates)).ravel()
        indices, offsets = value_indices(self.offsets, rows)
        return Reads.of(self.names.take(pairs), Ragged(self.codes[indices], offsets), self.qualities[indices])


class Extras(NamedTuple):
    """What only some libraries have: UMIs, and the tags and flags of an input BAM file. Other rows are empty."""

    umi_letters: NDArray[np.uint8]  # by pair
    umi_offsets: IntArray
    tags: NDArray[np.uint8]  # by read
    tag_offsets: IntArray
    flags: NDArray[np.uint16]

    @classmethod
    def of(cls, reads: Reads, umis: Ragged | None, carried: Carried | None) -> "Extras":
        rows = reads.pairs * reads.mates
        return cls.joined(
            umis or Ragged.empty(np.zeros(reads.pairs, np.int64)),
            carried or Carried(Ragged.empty(np.zeros(rows, np.int64)), np.zeros(rows, np.uint16)),
        )

    @classmethod
    def joined(cls, umis: Ragged, carried: Carried) -> "Extras":
        return cls(
            umi_letters=umis.values,
            umi_offsets=umis.offsets,
            tags=carried.tags.values,
            tag_offsets=carried.tags.offsets,
            flags=carried.flags,
        )

    @property
    def umis(self) -> Ragged:
        return Ragged(self.umi_letters, self.umi_offsets)

    @property
    def carried(self) -> Carried:
        return Carried(Ragged(self.tags, self.tag_offsets), self.flags)

    def slice(self, start: int, stop: int) -> "Extras":
        """Consecutive pairs."""
        mates = len(self.flags) // self.umis.rows
        return Extras.joined(self.umis.slice(start, stop), self.carried.slice(start * mates, stop * mates))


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
        bases = self.bases.slice(start, stop)
        qualities = self.qualities[self.offsets[start] : self.offsets[stop]]
        return Uncut(bases.values, bases.offsets, qualities, self.heads[start:stop])


class Seeds(NamedTuple):
    """Each read's exact matches to the genome, from which its alignments are extended."""

    seeds: Records  # by read, those with the most votes first
    offsets: IntArray
    lengths: NDArray[np.int16]  # of each read without its adapter
    flags: NDArray[np.uint8]  # by read

    def slice(self, start: int, stop: int) -> "Seeds":
        """Consecutive reads."""
        rows = Ragged(self.seeds, self.offsets).slice(start, stop)
        return Seeds(rows.values, rows.offsets, self.lengths[start:stop], self.flags[start:stop])


class Candidates(NamedTuple):
    """The plausible placements of each pair, with the terms of their likelihoods."""

    records: Records  # of type CANDIDATE
    cigars: NDArray[np.uint32]  # as in BAM, without the adapter
    offsets: IntArray  # each pair's first candidate
    flags: NDArray[np.uint8]  # by pair
    hashes: NDArray[np.uint64]  # of the pairs' names

    def mate_cigars(self, indices: IntArray) -> Ragged:
        """The CIGARs of some candidates, in a row for each of the two mates."""
        records = self.records.take(indices)
        lengths = records["operations"].astype(np.int64)
        operations = expand_ranges(records["cigar"], lengths[:, 0] + lengths[:, 1])
        return Ragged.from_lengths(self.cigars[operations], lengths.ravel())


class Pileup(NamedTuple):
    """What reads show of their sample's own sequence. Each column is sorted by itself."""

    sightings: IntArray  # of mismatches and indels, as `placer.models.pileup` packs them
    starts: IntArray  # this and the next: of the stretches in which they could have been seen
    ends: IntArray


class Blocks(NamedTuple):
    """The candidates' alignments, split at their introns."""

    records: Records  # of type BLOCK
    offsets: IntArray  # each candidate's first block


class Priors(NamedTuple):
    """Each candidate's log-priors in nats, up to a constant for its pair. They are 0 for a pair's only candidate."""

    expression: NDArray[np.float32]  # model 2
    junctions: NDArray[np.float32]  # model 3


class Evidence(NamedTuple):
    """All that bears on the choice among some pairs' candidates."""

    candidates: Candidates
    blocks: Blocks
    priors: Priors

    def take(self, pairs: IntArray) -> "Evidence":
        indices, offsets = value_indices(self.candidates.offsets, pairs)
        blocks = value_indices(self.blocks.offsets, indices)
        return Evidence(
            self.candidates._replace(
                records=self.candidates.records.take(indices),
                offsets=offsets,
                flags=self.candidates.flags[pairs],
                hashes=self.candidates.hashes[pairs],
            ),
            Blocks(self.blocks.records.take(blocks.values), blocks.offsets),
            Priors(self.priors.expression[indices], self.priors.junctions[indices]),
        )


def fragment_ranges(records: Records) -> tuple[IntArray, IntArray]:
    """From one mate's outer end to the other's; the first mate's range if they do not face each other."""
    starts, ends = records["starts"], records["ends"]
    facing = records["insert_size"] > 0
    low, high = np.minimum(starts[:, 0], starts[:, 1]), np.maximum(ends[:, 0], ends[:, 1])
    return np.where(facing, low, starts[:, 0]), np.where(facing, high, ends[:, 0])
