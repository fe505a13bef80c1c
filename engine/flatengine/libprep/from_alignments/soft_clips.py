"""A sample of reads with their local alignments, and how well a layout fits those.

Under the right layout an insert is the aligned part of its read. What trimming leaves beyond that part is what an
aligner would soft-clip, so the lengths of the soft clips measure a layout.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, FloatArray, IntArray
from flatengine.core.ragged import Ragged
from flatengine.genome.lookup import Index
from flatengine.kits.layout import Layout
from flatengine.libprep.from_alignments.local_alignment import align_locally
from flatengine.libprep.trim.base_calls import called_bases, insert_ranges, windows
from flatengine.libprep.trim.inserts import find_inserts
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import Costs

_OVERTRIM_COST = float(np.log(4))  # nats for each aligned base that is cut. From a base matching by chance once in 4.
_MAX_OVERTRIM_COST = 9.0  # nats, for the rate of chimeras. A guess.
# Nats for a soft clip, for each of its bases, and at most. About one read in ten has a clip of its own, from a tail, a
# miscall or a splice, and longer ones are little rarer. A guess.
_CLIP_COST, _CLIP_BASE_COST, _MAX_CLIP_COST = 2.0, 0.5, 5.0
_LOCUS_BITS = 6  # matches in one bin of 64 bases count as one locus. A guess.
_END_KMER, _END_MARGIN = 8, 2  # bases that tell loci apart, and how far inside the aligned part they lie. A guess.
_MAX_KMER = 27  # From 5^27 < 2^63.


class SoftClips(NamedTuple):
    """Each read's insert under some layout, against its aligned part. The arrays are by read."""

    bounds: NDArray[Any]  # of INSERT
    starts: IntArray  # the insert, as a half-open range of the read's bases
    ends: IntArray
    # Bases of the insert before and after the aligned part. Negative where aligned bases were cut; 0 if none align.
    lengths5: IntArray
    lengths3: IntArray

    @property
    def costs(self) -> FloatArray:
        """Each read's negative log-likelihood if the layout is right, in nats; 0 where both ends fit exactly."""
        lengths = np.stack([self.lengths5, self.lengths3])
        clipped = np.minimum(_CLIP_COST + _CLIP_BASE_COST * lengths, _MAX_CLIP_COST)
        overtrimmed = np.minimum(-_OVERTRIM_COST * lengths, _MAX_OVERTRIM_COST)
        return np.where(lengths > 0, clipped, overtrimmed).sum(axis=0)


@dataclass(frozen=True)
class AlignedSample:
    reads: FlowReads
    costs: Costs
    bases: Ragged  # of the whole reads, as codes
    alignments: NDArray[Any]  # of LOCAL_ALIGNMENT
    _inserts: dict[Layout, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, reads: FlowReads, costs: Costs, references: Sequence[Index]) -> Self:
        bases = called_bases(reads, costs)
        return cls(reads, costs, bases, align_locally(references, bases))

    def __len__(self) -> int:
        return len(self.reads)

    def take(self, rows: IntArray) -> Self:
        return type(self)(self.reads.take(rows), self.costs, self.bases.take(rows), self.alignments[rows])

    @cached_property
    def is_aligned(self) -> NDArray[np.bool_]:
        return self.alignments["score"] > 0

    @cached_property
    def weights(self) -> FloatArray:
        """The `read_weights`, and 0 for a read that does not align."""
        return self.is_aligned * read_weights(self.alignments["position"] >> _LOCUS_BITS)

    def unrelated_loci(self, chosen: NDArray[np.bool_]) -> int:
        """How many loci the chosen reads align to. Those that begin or end alike, as in a gene family, count once."""
        rows = np.flatnonzero(chosen & self.is_aligned)
        bases, alignments = self.bases.take(rows), self.alignments[rows]
        first_kmers = windows(bases, alignments["start"] + _END_MARGIN, _END_KMER)
        last_kmers = windows(bases, alignments["end"] - _END_MARGIN - _END_KMER, _END_KMER)
        loci = np.unique(alignments["position"] >> _LOCUS_BITS)
        return min(len(loci), len(np.unique(first_kmers, axis=0)), len(np.unique(last_kmers, axis=0)))

    def inserts(self, layout: Layout) -> NDArray[Any]:
        """An INSERT for each read. They are cached, since learning comes back to a layout many times."""
        if layout not in self._inserts:
            self._inserts[layout] = find_inserts(self.reads, layout, self.costs)
        return self._inserts[layout].copy()

    def soft_clips(self, bounds: NDArray[Any]) -> SoftClips:
        starts, ends = insert_ranges(self.reads, self.costs, bounds)
        counted = self.is_aligned & (bounds["has_key"] > 0)
        lengths5 = (self.alignments["start"] - starts) * counted
        lengths3 = (ends - self.alignments["end"]) * counted
        # Where the insert ends at the file's own clip, what aligns beyond it says nothing against the layout.
        return SoftClips(bounds, starts, ends, lengths5, np.where(bounds["has_end"], lengths3, lengths3.clip(0)))


def read_weights(loci: IntArray) -> FloatArray:
    """1/√n for each of a locus's n reads, so that a trait of one abundant RNA is not taken for the library's."""
    _, of_read, counts = np.unique(loci, return_inverse=True, return_counts=True)
    return 1 / np.sqrt(counts[of_read])


def weighted_mode(values: NDArray[Any], weights: FloatArray) -> tuple[Any, float]:
    """The value with the most weight, and its share of the weight."""
    distinct, indices = np.unique(values, return_inverse=True)
    totals = np.bincount(indices, weights)
    return distinct[totals.argmax()], float(totals.max() / max(totals.sum(), 1e-9))


def kmer_codes(columns: ByteArray) -> IntArray:
    """A number for each row of base codes, N included. Only the first 27 bases count."""
    return columns[..., :_MAX_KMER].astype(np.int64) @ 5 ** np.arange(min(columns.shape[-1], _MAX_KMER))
