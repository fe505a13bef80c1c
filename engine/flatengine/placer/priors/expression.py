"""Model 2, the expression prior. Lou et al. 2011, Methods: Algorithm.

The paper's prior is the depth of reads at a candidate's position. Here it is the abundance of the transcription unit
that the candidate lies in, (fragments + pseudocounts) / effective length, with the multireads shared among the units by
EM. The units need no annotation:

1. `Coverage` sums the depth of whole fragments, and splits it into covered regions at its gaps and deep valleys.
2. `TranscriptionUnits` joins the regions by the junctions that most fragments take, and gives each unit its length.
3. `MultireadClasses` gathers the multireads into equivalence classes for EM (`counts/em.py`).
4. `Expression` holds the abundances.

In steps 1 and 2 a multiread counts in full at each of its loci, so that identical copies of a gene come out alike. An
effective length is fragments / the geometric mean of their depths, and not a span on the genome: EM would take even a
slight difference in the spans of two copies as strong evidence for the shorter. The mean is geometric so that a thinly
covered stretch (a minor isoform, unspliced RNA) counts little against the one copy that has it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import kernel
from flatengine.core.numerics import component_roots
from flatengine.core.partial_sums import PartialSums
from flatengine.core.ragged import Ragged, row_ids, row_maxima, row_softmax, value_indices
from flatengine.counts.em import EquivalenceClasses, expected_counts
from flatengine.placer.evidence.columns import Evidence, fragment_ranges
from flatengine.placer.evidence.likelihood import log_likelihoods
from flatengine.placer.evidence.records import Records
from flatengine.placer.evidence.store import Chunk

# Coverage is kept in bins of 2 ** 4 bases, or wider ones where a genome would need too many. A guess.
_MIN_BIN_BITS = 4
_MAX_BINS = 1 << 23
_ONE_FRAGMENT = 64  # depths are whole 64ths of a fragment, so that the order of the sums changes nothing. A guess.
_VALLEY_RATIO = 0.2  # two regions part where depth + 1 is under this share of the peaks on both sides. A guess.
_MAX_FILLED_SPAN = 2_000  # bases; a fragment that spans less also covers its introns, and so joins its exons. A guess.

# A junction joins two regions if over this share of the fragments at each of its ends take it, and over so many.
_LINK_USAGE = 0.5  # A guess.
_LINK_READS = 0.4  # A guess: more than the annotation's pseudocount alone.

# A unit with few fragments is likely a piece of a longer one. One with none is given this length, in insert sizes; the
# addition falls to half at so many fragments. Both are guesses.
_UNSEEN_LENGTH = 6.0
_UNSEEN_HALF_AT = 3
# Coverage is never quite even, so a small excess in a deep unit proves nothing: each unit gets this share of its depth
# as pseudocounts. A guess, set with the calibration of placements in view.
_DEPTH_PSEUDOCOUNTS = 0.01

_LEVEL_NATS = 0.05  # in a class, log-likelihoods are rounded to multiples of this. A guess.
_LEVELS = 1024  # so they go down to 51 nats below the best. A guess.
_MERGE_AT = 2_000_000  # candidates


def coverage_weights(evidence: Evidence) -> FloatArray:
    """How much each candidate adds to the coverage: up to one fragment for each locus of the pair's first mate.

    Within a locus the weight is shared by the posteriors p. The locus's fit is its log-likelihood without the bases'
    term, Σ p (log-weight - sequence_loglik - ln p), and its weight is exp(its fit - the pair's best fit). So copies
    that differ by a mismatch or two get 1 each, and a locus that needs an unlikely intron or mate gap gets little.
    """
    records, offsets = evidence.candidates.records, evidence.candidates.offsets
    _, loci = np.unique(row_ids(offsets) << 16 | records["loci"][:, 0] + 1, return_inverse=True)
    log_weights = log_likelihoods(records) + evidence.priors.junctions
    within_locus = np.exp(log_weights - row_maxima(log_weights, offsets)) + 1e-100
    within_locus /= np.bincount(loci, within_locus)[loci]
    fits = np.bincount(loci, within_locus * (log_weights - records["sequence_loglik"] - np.log(within_locus)))[loci]
    return within_locus * np.exp(fits - row_maxima(fits, offsets))


class CandidateCoverage(NamedTuple):
    """What each of some candidates adds to the sums of its covered region."""

    regions: NDArray[np.int32]
    log_depths: FloatArray
    fragments: FloatArray


class UnitSizes(NamedTuple):
    """By unit."""

    effective_lengths: FloatArray  # in insert sizes
    pseudocounts: FloatArray  # in fragments


@dataclass(frozen=True)
class TranscriptionUnits:
    """The covered regions, and the unit of each. The gaps between them are regions too."""

    bin_bits: int  # a position's bin is `position >> bin_bits`
    regions: NDArray[np.int32]  # by bin
    depths: NDArray[np.int32]  # by bin, the fragments that span it, in parts of _ONE_FRAGMENT
    units: IntArray  # by region: the lowest region of its unit
    log_depths: FloatArray  # by region, Σ ln(depth) over its fragments
    fragments: FloatArray  # by region

    def at(self, positions: IntArray) -> IntArray:
        """The unit at each position."""
        return self.units[self.regions.take(positions >> self.bin_bits, mode="clip")]

    def measure(self, locus_keys: IntArray, weights: FloatArray, offsets: IntArray) -> CandidateCoverage:
        """For pairs' candidates with their `coverage_weights`. A pair has one depth: the mean over its loci."""
        bins = locus_keys >> self.bin_bits
        pairs = row_ids(offsets)
        depths = np.bincount(pairs, weights * self.depths[bins]) / np.bincount(pairs, weights)
        depths = np.maximum(depths / _ONE_FRAGMENT, 1)[pairs]
        return CandidateCoverage(self.regions[bins], weights * np.log(depths), weights)

    def add(self, measured: Iterable[CandidateCoverage]) -> None:
        for coverage in measured:
            np.add.at(self.log_depths, coverage.regions, coverage.log_depths)
            np.add.at(self.fragments, coverage.regions, coverage.fragments)

    def sizes(self) -> UnitSizes:
        log_depths = np.bincount(self.units, self.log_depths, len(self.units))
        fragments = np.bincount(self.units, self.fragments, len(self.units)).astype(np.float64)
        mean_log_depths = log_depths / np.maximum(fragments, 1e-30)
        lengths = fragments * np.exp(-mean_log_depths) + _UNSEEN_LENGTH / (1 + fragments / _UNSEEN_HALF_AT)
        return UnitSizes(lengths, _DEPTH_PSEUDOCOUNTS * fragments / lengths)

    def linked(self, entries: Records) -> "TranscriptionUnits":
        """With the units joined that a well-used junction connects. `entries` are the catalogue's, counted."""
        junctions = entries[len(entries) // 2 : -1]
        depths = np.maximum(junctions["depth"], entries["depth"][junctions["other_end"]])
        links = junctions[(junctions["reads"] > _LINK_USAGE * depths) & (junctions["reads"] > _LINK_READS)]
        roots = component_roots(len(self.units), self.at(links["position"] - 1), self.at(links["partner"]))
        return replace(self, units=roots[self.units])


@kernel
def _mark_region_starts(depths: NDArray[np.int32], starts: NDArray[np.bool_]) -> None:
    """Mark each bin where coverage begins or has just ended, and the floor of each deep valley. Both are by bin."""
    peak = 0  # the highest depth of the region so far; 0 in a gap
    valley, valley_bin = 0, 0  # the lowest depth since that peak
    for index in range(len(depths)):
        depth = int(depths[index])
        if depth and (not peak or valley + _ONE_FRAGMENT < _VALLEY_RATIO * min(peak, depth)):
            starts[valley_bin if peak else index] = True
            peak = 0
        starts[index] |= peak and not depth
        if depth > peak or not depth:
            peak = valley = depth
            valley_bin = index
        elif depth < valley:
            valley, valley_bin = depth, index


class Coverage:
    """The depth of fragments in bins, over `extent` positions. It is kept as each bin's difference from the last."""

    def __init__(self, extent: int) -> None:
        self._bin_bits = max(_MIN_BIN_BITS, (extent // _MAX_BINS).bit_length())
        bins = (extent >> self._bin_bits) + 3
        self._spanned = np.zeros(bins, np.int32)  # from each fragment's start to its end
        self._covered = np.zeros(bins, np.int32)  # the same, but only the aligned blocks of one that spans far

    def _add(self, differences: NDArray[np.int32], starts: IntArray, ends: IntArray, depths: NDArray[np.int32]) -> None:
        np.add.at(differences, starts >> self._bin_bits, depths)
        np.add.at(differences, (ends - 1 >> self._bin_bits) + 1, -depths)

    def add(self, evidence: Evidence, weights: FloatArray) -> None:
        """`weights` is by candidate, in fragments."""
        starts, ends = fragment_ranges(evidence.candidates.records)
        depths = np.rint(_ONE_FRAGMENT * weights).astype(np.int32)
        is_filled = ends - starts < _MAX_FILLED_SPAN
        self._add(self._spanned, starts, ends, depths)
        self._add(self._covered, starts, ends, depths * is_filled)
        indices = value_indices(evidence.blocks.offsets, np.flatnonzero(~is_filled))
        blocks = evidence.blocks.records.take(indices.values)
        self._add(self._covered, blocks["start"], blocks["end"], np.repeat(depths[~is_filled], indices.lengths))

    def covered_regions(self) -> TranscriptionUnits:
        """Each region as a unit of its own, with nothing measured yet."""
        starts = np.zeros(len(self._covered), bool)
        _mark_region_starts(self._covered.cumsum(dtype=np.int32), starts)
        regions = starts.cumsum(dtype=np.int32)
        count = regions[-1] + 1
        return TranscriptionUnits(
            bin_bits=self._bin_bits,
            regions=regions,
            depths=self._spanned.cumsum(dtype=np.int32),
            units=np.arange(count),
            log_depths=np.zeros(count),
            fragments=np.zeros(count),
        )


class GroupedPairs(NamedTuple):
    """A chunk's pairs, with each candidate's group in place of its position."""

    unique_groups: IntArray  # of the pairs with one candidate
    offsets: IntArray  # each other pair's first candidate
    groups: IntArray  # by candidate
    log_weights: FloatArray  # by candidate, without the expression prior


class _Classes(NamedTuple):
    # A row for each class, of `group * _LEVELS + level`. The level is the group's log-likelihood below the best's.
    rows: Ragged
    reads: FloatArray


def _merge_classes(parts: Sequence[_Classes]) -> _Classes:
    """Equal rows are found by a 64-bit hash, with two constants of SplitMix64."""
    rows = Ragged.join([part.rows for part in parts])
    mixed = (rows.values.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    hashes = np.add.reduceat((mixed ^ mixed >> 29) * np.uint64(0xBF58476D1CE4E5B9), rows.offsets[:-1])
    _, firsts, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    reads = np.bincount(inverse, np.concatenate([part.reads for part in parts]))
    return _Classes(rows.take(firsts), reads.astype(float))


class MultireadClasses:
    """A sample's pairs for EM, in memory that does not grow with them.

    Pairs with the same groups and the same rounded likelihoods are one equivalence class. Those with one group are
    only counted, on top of that group's `pseudocounts`.
    """

    def __init__(self, pseudocounts: FloatArray) -> None:
        self._unique_counts = pseudocounts.copy()
        self._classes = PartialSums(_merge_classes, lambda part: len(part.rows.values), _MERGE_AT)

    def add(self, pairs: GroupedPairs) -> None:
        group_count = len(self._unique_counts)
        keys, inverse = np.unique(row_ids(pairs.offsets) * group_count + pairs.groups, return_inverse=True)
        pair_of, groups = np.divmod(keys, group_count)
        rows = Ragged.from_lengths(groups, np.bincount(pair_of))
        likelihoods = np.bincount(inverse, row_softmax(pairs.log_weights, pairs.offsets)) + 1e-30
        levels = np.rint(np.log(row_maxima(likelihoods, rows.offsets) / likelihoods) / _LEVEL_NATS).astype(np.int64)
        has_one_group = rows.lengths == 1
        np.add.at(self._unique_counts, np.append(pairs.unique_groups, groups[rows.offsets[:-1][has_one_group]]), 1.0)
        coded = Ragged(groups * _LEVELS + np.minimum(levels, _LEVELS - 1), rows.offsets)
        shared = coded.take(np.flatnonzero(~has_one_group))
        self._classes.add(_Classes(shared, np.ones(shared.rows)))

    def expected_counts(self, effective_lengths: FloatArray) -> FloatArray:
        """Each group's fragments by EM, with its pseudocounts."""
        rows, reads = self._classes.merged()
        groups, levels = np.divmod(rows.values, _LEVELS)
        classes = EquivalenceClasses(rows.offsets, groups, np.exp(-_LEVEL_NATS * levels), reads)
        return expected_counts(classes, self._unique_counts, effective_lengths)


@dataclass(frozen=True)
class Expression:
    """Abundances by group: `2 * unit`, plus 1 for the reverse strand in a stranded sample."""

    units: TranscriptionUnits
    stranded: Sequence[bool]  # by sample, whether all its lanes are
    abundances: list[FloatArray]  # by sample and group, in fragments per insert size

    def groups(self, chunk: Chunk, positions: IntArray, reverse: NDArray[np.bool_]) -> IntArray:
        """`reverse` says whether the first mate is aligned to the reverse strand."""
        return 2 * self.units.at(positions) + ((reverse ^ (chunk.strand < 0)) & self.stranded[chunk.sample])

    def groups_of(self, chunk: Chunk, candidates: Records) -> IntArray:
        return self.groups(chunk, candidates["locus_key"], candidates["reverse"][:, 0])

    def log_priors(self, chunk: Chunk, candidates: Records) -> FloatArray:
        """Model 2's term: ln(abundance) of each candidate's group."""
        return np.log(self.abundances[chunk.sample][self.groups_of(chunk, candidates)])

    def at(self, sample: int, positions: IntArray) -> FloatArray:
        """The abundance on both strands together."""
        return self.abundances[sample].reshape(-1, 2)[self.units.at(positions)].sum(axis=1)
