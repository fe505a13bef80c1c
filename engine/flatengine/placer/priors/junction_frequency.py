"""Model 3, the junction frequency prior. Lou et al. 2011, Methods: Algorithm.

The paper's prior is a junction's read count over the total. Here it is a junction's usage among the fragments that
reach its splice sites, with a pseudocount α, as in a Dirichlet process. Let n other fragments reach a site and go on,
let k of them take a junction there, and let o be that junction's prior odds from its length and splice sites. Then

    P(take the junction) = (k + α o) / (n + α)
    P(read through the site) = (n - Σ k + α) / (n + α)

The likelihood holds o already. So a candidate's prior is the product of P(take) / o over its junctions, times the
lowest P(read through) of the sites that it crosses unspliced (neighbouring sites are crossed by the same fragments, so
a product would count them twice), times exp(`known_gap`) for the junctions between its mates. A new junction thus
costs little in a gene that few reads cover, and much where many reads have not shown it.

k and n are the fields `reads` and `depth` of the catalogue's entries. They are sums of posteriors, without
PCR copies. They are leave-one-out: a pair is scored without its own part in them.
"""

from typing import NamedTuple

import numpy as np

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import inlined, kernel, subkernel
from flatengine.placer.evidence.columns import Blocks, Evidence
from flatengine.placer.evidence.records import CLIPPED_END, CLIPPED_START, Records
from flatengine.placer.search.splicing import Sites, first_site

PSEUDOCOUNT = 0.1  # α, in fragments. A guess.
_ANNOTATION_PSEUDOCOUNT = 0.3  # fragments that an annotated junction counts for. A guess.
_CLIP_SLACK = 5  # bases by which a clipped block may overrun its exon, and cross no site there. A guess.
_MAX_LEAVE_ONE_OUT = 10.0  # nats that the search allows for a junction's losing one read. A guess.
_ROUNDING = 1e-6  # fragments; taking a pair out of k may leave up to so much, which a tiny o would magnify. A guess.


class _Pairs(NamedTuple):
    """What the kernels need of `Evidence`."""

    candidates: Records
    offsets: IntArray  # each pair's first candidate
    blocks: Blocks

    @classmethod
    def of(cls, evidence: Evidence) -> "_Pairs":
        return cls(evidence.candidates.records, evidence.candidates.offsets, evidence.blocks)


@inlined
def _reach_sites(sites: Sites, first: int, last: int, taken: int, counted: tuple[int, int], weight: float) -> float:
    """Add `weight` to n at the sites from position `first` to `last`, except strictly inside the range `counted`.

    Returns the lowest P(read through) of those sites, but for the one at `taken`, where the block may be spliced.
    """
    index = first_site(sites, first)
    lowest = 1.0
    spliced = 0.0  # Σ k over the junctions of one site, whose entries are neighbours
    while sites.entries[index].position <= last:
        entry = sites.entries[index]
        index += 1
        if not counted[0] < entry.position < counted[1]:
            entry.depth += weight
            spliced += entry.reads
            if sites.entries[index].position != entry.position:
                if entry.position != taken:
                    lowest = min(lowest, (max(entry.depth - spliced, 0.0) + PSEUDOCOUNT) / (entry.depth + PSEUDOCOUNT))
                spliced = 0.0
    return lowest


@subkernel
def _add_candidate(sites: Sites, pairs: _Pairs, index: int, weight: float) -> float:
    """Add `weight` to k and n along a candidate. With a weight of 0, the result is its prior but for `known_gap`."""
    candidate, blocks = pairs.candidates[index], pairs.blocks
    taking, reading_through = 1.0, 1.0
    follows_intron = False
    for block_index in range(blocks.offsets[index], blocks.offsets[index + 1]):
        block = blocks.records[block_index]
        # The boundaries with aligned bases on both sides.
        first = block.start + 1 + _CLIP_SLACK * (block.clipped & CLIPPED_START > 0)
        last = block.end - 1 - _CLIP_SLACK * (block.clipped & CLIPPED_END > 0)
        # A fragment counts once, so the second mate skips the range of the first.
        low, high = (candidate.starts[0], candidate.ends[0]) if block.mate and candidate.operations[0] else (0, 0)
        # The starts of introns, then their ends, whose positions are negated.
        starts = _reach_sites(sites, first, block.end if block.spliced else last, block.end, (low, high), weight)
        ends = _reach_sites(
            sites, -last, -block.start if follows_intron else -first, -block.start, (-high, -low), weight
        )
        reading_through = min(reading_through, starts, ends)
        follows_intron = block.spliced
        if block.junction >= 0 and not block.repeated:
            entry = sites.entries[block.junction]
            other_end = sites.entries[entry.other_end]
            entry.reads += weight
            other_end.reads += weight
            depth = max(entry.depth, other_end.depth, entry.reads)
            taking *= (max(entry.reads - _ROUNDING, 0.0) / entry.prior_odds + PSEUDOCOUNT) / (depth + PSEUDOCOUNT)
    return taking * reading_through


@kernel
def _count(sites: Sites, pairs: _Pairs, posteriors: FloatArray) -> None:
    for index in range(len(posteriors)):
        _add_candidate(sites, pairs, index, posteriors[index])


@kernel
def _update(
    sites: Sites,
    pairs: _Pairs,
    log_weights: FloatArray,
    posteriors: FloatArray,
    molecules: FloatArray,
    log_priors: FloatArray,
) -> None:
    """`molecules` is by pair, and the other arrays by candidate."""
    for pair in range(len(pairs.offsets) - 1):
        first, end = pairs.offsets[pair], pairs.offsets[pair + 1]
        for index in range(first, end):
            _add_candidate(sites, pairs, index, -posteriors[index] * molecules[pair])
        best = -np.inf
        for index in range(first, end):
            log_priors[index] = np.log(_add_candidate(sites, pairs, index, 0.0)) + pairs.candidates[index].known_gap
            best = max(best, log_weights[index] + log_priors[index])
        total = 0.0
        for index in range(first, end):
            posteriors[index] = np.exp(log_weights[index] + log_priors[index] - best)
            total += posteriors[index]
        for index in range(first, end):
            posteriors[index] /= total
            _add_candidate(sites, pairs, index, posteriors[index] * molecules[pair])


def count_junctions(sites: Sites, evidence: Evidence, weights: FloatArray) -> None:
    """Add each candidate's weight to k of its junctions, and to n of the sites that it reaches."""
    _count(sites, _Pairs.of(evidence), weights)


def update_leave_one_out(
    sites: Sites, evidence: Evidence, log_weights: FloatArray, posteriors: FloatArray, molecules: FloatArray
) -> FloatArray:
    """One sweep of incremental EM over pairs that are counted with `posteriors` times their `molecules`. Returns the
    log-priors in nats.

    Each pair in turn is taken out of the counts, given new posteriors ∝ exp(`log_weights`) × prior, and put back.
    Both the counts and `posteriors` change in place.
    """
    log_priors = np.zeros(len(posteriors))
    _update(sites, _Pairs.of(evidence), log_weights, posteriors, molecules, log_priors)
    return log_priors


def add_annotated(sites: Sites, annotated: IntArray) -> None:
    """Add the annotation's pseudocount to k of some junctions, given by their entries, and to n of their sites."""
    entries = sites.entries
    ends = np.append(annotated, entries["other_end"][annotated])
    site_of = np.cumsum(np.diff(entries["position"], prepend=0) != 0)  # by entry
    entries["reads"][ends] += _ANNOTATION_PSEUDOCOUNT
    entries["depth"] += _ANNOTATION_PSEUDOCOUNT * np.bincount(site_of[ends], minlength=site_of[-1] + 1)[site_of]


def set_usage(sites: Sites) -> None:
    """Fill in what the search reads: `usage` is P(take), and `leave_one_out` the nats that it loses with k - 1."""
    entries = sites.entries[:-1]
    reads = entries["reads"]
    pseudocounts = PSEUDOCOUNT * np.minimum(entries["prior_odds"], 1)
    entries["usage"] = (reads + pseudocounts) / (np.maximum(entries["depth"], reads) + PSEUDOCOUNT)
    loss = np.log((reads + pseudocounts) / (np.maximum(reads - 1, 0) + pseudocounts))
    entries["leave_one_out"] = np.minimum(loss, _MAX_LEAVE_ONE_OUT)
