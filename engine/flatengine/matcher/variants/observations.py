"""What each read says at each site that it spans.

A haplotype fixes the run length of every flow, so the read's flows are compared with each haplotype's without any
alignment. One flow, the *deciding* one, is where the alleles differ; for a change in a run's length it is the only one.
Its signal is kept for `noise/`, which allows for errors that a site's reads share. The other flows are priced by the
run's signal model.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray
from flatengine.core.kernels import inlined, int64, kernel, subkernel
from flatengine.matcher.stored.edits import CLIP, DELETION, INSERTION
from flatengine.matcher.variants.aligned_reads import AlignedBatch, AlignedReads
from flatengine.matcher.variants.alleles import MAX_INDEL, gained
from flatengine.matcher.variants.signal_values import is_ceiling, signal_table
from flatengine.matcher.variants.sites import MAX_ALLELES, OVERRUN, Sites
from flatengine.signals.costs import NAT, Costs, cost_of

# What a signal depends on beside its run: the flow's number; the signals of the same base's flows before and after it,
# and of the flow before; and how far the read's signals nearby lie above whole numbers, and from them.
CONTEXT = ("flow", "earlier", "later", "previous", "gain", "noise")
OBSERVATION = np.dtype(
    [
        ("key", "i4"),  # the site's number
        ("read_id", "u4"),
        ("weight", "f4"),  # the reads that it stands for among those that are weighed
        ("error", "f4"),  # the probability that the read shows any allele, whatever its molecule had
        ("signal", "f4"),  # of the deciding flow, in bases
        *((name, "f4") for name in CONTEXT),
        ("costs", "i2", MAX_ALLELES),  # of all other flows, and of the background
        ("source", "i2"),
        ("origin", "u2"),  # how many bases of the reference lie between the read's start and the site; 1 at least
        ("lengths", "u1", MAX_ALLELES),  # of the deciding flow's run
        ("base", "u1"),
        ("reverse", "u1"),
        ("favoured", "u1"),  # the allele that it fits best
        ("is_ceiling", "?"),  # the signal is the most that the base caller reports, so the run may be longer
    ],
    align=True,
)
SPANNING = MAX_ALLELES  # where counts of reads by allele have those of all reads
_MAX_FLOWS = 1_024  # of a window
_MAX_FLOW_COST = 7 * NAT  # A guess: a flow is wrong for some other reason, such as an error of PCR, once in a thousand.
_MAX_COST = 40 * NAT
# A read fits no haplotype, and is left out, if its best costs more than this and that for each flow. A guess: two
# wrong flows.
_MISFIT_COST, _MISFIT_FLOW_COST = 13 * NAT, NAT // 4
_ERROR = 1e-3  # where there are no qualities to go by. A guess: substitutions by PCR and sequencing.
# Of one wrong base of three, by quality. A guess below 1e-4.
_ERRORS = np.maximum(10 ** (-np.arange(256) / 10) / 3, 1e-4)
# The least error, by the number of the read's other indels within so many bases; one may well be a true variant.
# Measured on 454 and Ultima reads: half the share of their signals that are off by 0.8 or more.
_POOR_BASES, _POOR_ERRORS = 25, np.array([0, 0, 0.02, 0.04, 0.08])
_NEARBY = 8  # flows on either side, which show a read's local gain and noise. A guess.
_ANCHOR_STEPS = (0, -1, 1, -2, 2)


class Counts(NamedTuple):
    """Of all the reads, weighed or not."""

    reads: NDArray[np.float32]  # [site, strand, allele or SPANNING]
    surest: NDArray[np.float32]  # [site, allele]: the highest probability of a hit that favours it

    def take(self, sites: Any) -> "Counts":
        return Counts(self.reads[sites], self.surest[sites])

    def add(self, other: "Counts") -> None:
        self.reads[:] += other.reads
        np.maximum(self.surest, other.surest, out=self.surest)


class _Flowgram(NamedTuple):
    values: NDArray[np.uint16]
    order: ByteArray
    first: int  # the flows of the window's first and last base, which are not compared
    last: int
    reverse: int
    skipped: int  # bases of a haplotype before that of the first flow


class _Scratch(NamedTuple):
    lengths: ByteArray  # [allele, or last for the haplotype at hand; flow of the window]
    costs: NDArray[np.int64]  # [allele]


@inlined
def _called_offset(edits: NDArray[Any], offset: int) -> int:
    """Where in the base call a base of the hit's locus is, counted along the read."""
    for edit in edits:
        if edit.offset > offset or (edit.kind == CLIP and edit.offset):
            break
        offset = max(offset + gained(edit), int64(edit.offset))
    return offset


@inlined
def _flow_near(called: ByteArray, flows: NDArray[np.int16], offset: int, base: int) -> int:
    for step in _ANCHOR_STEPS:
        if 0 <= offset + step < len(called) and called[offset + step] == base:
            return int64(flows[offset + step])
    return -1


@subkernel
def _compare(read: _Flowgram, bases: ByteArray, costs: Costs, lengths: ByteArray) -> int:
    """The cost of a read's flows given a haplotype, whose run lengths are filled in."""
    at, step = (len(bases) - 1 - read.skipped, -1) if read.reverse else (read.skipped, 1)
    total = 0
    for flow in range(read.first, read.last):
        wanted, start = 3 - read.order[flow] if read.reverse else int64(read.order[flow]), at
        while 0 <= at < len(bases) and bases[at] == wanted:
            at += step
        length = lengths[flow - read.first] = min(abs(at - start), 255)
        if flow > read.first:
            total += min(cost_of(costs, read.values[flow], read.order[flow], length), _MAX_FLOW_COST)
    return total


@subkernel
def _compare_all(read: _Flowgram, site: Any, sites: Sites, costs: Costs, scratch: _Scratch) -> tuple[int, bool]:
    """The best allele, or -1 if none fits, and whether another is as good. The scratch gets the cost and the lengths of
    each allele in its best background."""
    for number in range(site.backgrounds * site.alleles):
        haplotype, allele = sites.haplotypes[site.first_haplotype + number], number % site.alleles
        is_first = number < site.alleles
        lengths = scratch.lengths[allele if is_first else MAX_ALLELES]
        cost = haplotype.cost + _compare(read, sites.bases[haplotype.start : haplotype.stop], costs, lengths)
        if is_first or cost < scratch.costs[allele]:
            scratch.costs[allele] = cost
            for index in range(0 if is_first else read.last - read.first):
                scratch.lengths[allele, index] = lengths[index]
    best, is_tied = 0, False
    for allele in range(1, site.alleles):
        if scratch.costs[allele] <= scratch.costs[best]:
            best, is_tied = allele, scratch.costs[allele] == scratch.costs[best]
    return best if scratch.costs[best] <= _MISFIT_COST + _MISFIT_FLOW_COST * (read.last - read.first) else -1, is_tied


@inlined
def _deciding_flow(read: _Flowgram, alleles: int, lengths: ByteArray) -> int:
    """The first at which the alleles differ, or one of the next four if that has a longer run, which is less sure."""
    chosen, longest, stop = 1, -1, read.last - read.first
    for index in range(1, stop):
        low = high = lengths[0, index]
        for allele in range(1, alleles):
            low, high = min(low, lengths[allele, index]), max(high, lengths[allele, index])
        if low < high and low > longest:
            stop = min(stop, index + 5)
            chosen, longest = index, int64(low)
        if index + 1 >= stop:
            break
    return read.first + chosen


@subkernel
def _describe_flow(seen: Any, read: _Flowgram, flow: int, signals: NDArray[np.float32]) -> None:
    seen.flow, seen.signal, seen.base = flow, signals[read.values[flow]], read.order[flow]
    seen.previous, seen.earlier, seen.later = signals[read.values[flow - 1]], 0, 0
    excess = bases = noise = 0.0
    for distance in range(_NEARBY, 0, -1):
        for other in max(flow - distance, 0), min(flow + distance, len(read.values) - 1):
            signal = signals[read.values[other]]
            call = np.floor(signal + 0.5)
            excess, bases, noise = excess + (signal - call) * (call > 0), bases + call, noise + abs(signal - call)
            if read.order[other] == seen.base and other < flow:
                seen.earlier = signal
            elif read.order[other] == seen.base:
                seen.later = signal
    seen.gain, seen.noise = excess / (bases + 1), noise / (2 * _NEARBY)


@inlined
def _window_flows(reads: AlignedReads, row: int, site: Any, sites: Sites) -> _Flowgram:
    """Its `first` is negative if the window cannot be found in the read. The read may begin or end within it, and a
    clipped 3' end takes part, since a long indel may be why it was clipped."""
    hit, inserts = reads.hits[row], reads.inserts
    edits, reference = (
        reads.edits.values[reads.edits.offsets[row] : reads.edits.offsets[row + 1]],
        sites.haplotypes[site.first_haplotype],
    )
    called, flows = (
        inserts.called.values[inserts.called.offsets[hit.read] : inserts.called.offsets[hit.read + 1]],
        inserts.called_flows[inserts.called.offsets[hit.read] : inserts.called.offsets[hit.read + 1]],
    )
    near = hit.key + hit.length - site.high if hit.reverse else site.low - hit.key
    skipped = min(OVERRUN + max(-near, 0), reference.stop - reference.start - 1)
    base = int64(sites.bases[reference.stop - 1 - skipped if hit.reverse else reference.start + skipped])
    first = _flow_near(called, flows, _called_offset(edits, max(near, 0)), 3 - base if hit.reverse else base)
    last = int64(flows[min(_called_offset(edits, near + site.high - site.low - 1), len(called) - 1)])
    values = inserts.reads.values[inserts.reads.offsets[hit.read] : inserts.reads.offsets[hit.read + 1]]
    return _Flowgram(
        values, inserts.order, first if 1 < last - first <= _MAX_FLOWS else -1, last, int64(hit.reverse), skipped
    )


@inlined
def _error_of(reads: AlignedReads, row: int, origin: int, bases: int) -> float:
    """For some bases, which lie `origin` bases of the reference from the read's start: by their worst quality, and by
    how many indels the read has nearby."""
    edits, read = reads.edits.values[reads.edits.offsets[row] : reads.edits.offsets[row + 1]], reads.hits[row].read
    first, indels, previous = _called_offset(edits, origin), 0, -2
    for edit in edits:
        if edit.kind == INSERTION or edit.kind == DELETION:
            is_nearby = first - _POOR_BASES <= edit.offset < first or 0 < edit.offset - first - bases <= _POOR_BASES
            indels, previous = indels + (is_nearby and edit.offset > previous + 1), edit.offset
    error = _ERROR
    if len(reads.qualities):
        qualities = reads.qualities[reads.inserts.called.offsets[read] : reads.inserts.called.offsets[read + 1]]
        lowest = 255
        for quality in qualities[min(first, len(qualities) - 1) : first + max(bases, 1)]:
            lowest = min(lowest, quality)
        error = _ERRORS[lowest]
    return max(error, _POOR_ERRORS[min(indels, len(_POOR_ERRORS) - 1)])


@kernel
def _observe(
    reads: AlignedReads,
    spanned: NDArray[np.int64],
    sites: Sites,
    costs: Costs,
    signals: NDArray[np.float32],
    scratch: _Scratch,
    counts: Counts,
    found: NDArray[Any],
) -> int:
    """`spanned` has each hit's range of sites."""
    size = 0
    for row in range(len(reads.hits)):
        hit, edits = reads.hits[row], reads.edits.values[reads.edits.offsets[row] : reads.edits.offsets[row + 1]]
        clipped = edits[-1].length if len(edits) and edits[-1].kind == CLIP and edits[-1].offset else 0
        reads_there = hit.count * hit.probability
        for number in range(spanned[0, row], spanned[1, row]):
            site = sites.sites[number]
            weight = np.floor(reads_there * min(site.kept, 1.0) + 1 - hit.lot)
            origin = hit.key + hit.length - site.end if hit.reverse else site.key - hit.key
            beyond = hit.length - origin - (site.end - site.key)
            if origin <= 0 or beyond + clipped <= 0 or not (weight or site.is_candidate):
                continue
            read = _window_flows(reads, row, site, sites)
            best, is_tied = _compare_all(read, site, sites, costs, scratch) if read.first >= 0 else (-1, False)
            counts.reads[number, hit.reverse, SPANNING] += reads_there * (best >= 0 or beyond > 0)
            if best >= 0 and not is_tied:
                counts.reads[number, hit.reverse, best] += reads_there
                counts.surest[number, best] = max(counts.surest[number, best], hit.probability)
            if best < 0 or not weight:
                continue
            seen, flow = found[size], _deciding_flow(read, site.alleles, scratch.lengths)
            size += 1
            seen.key, seen.read_id, seen.weight, seen.reverse = number, hit.read_id, weight, hit.reverse
            seen.favoured, seen.origin, seen.error = best, origin, _error_of(reads, row, origin, site.end - site.key)
            _describe_flow(seen, read, flow, signals)
            seen.lengths[:] = scratch.lengths[0, flow - read.first]  # also for the alleles that the site lacks
            for allele in range(site.alleles):
                length = seen.lengths[allele] = scratch.lengths[allele, flow - read.first]
                own = min(cost_of(costs, read.values[flow], read.order[flow], length), _MAX_FLOW_COST)
                seen.costs[allele] = min(scratch.costs[allele] - own, _MAX_COST)
    return size


def empty_counts(sites: int) -> Counts:
    return Counts(np.zeros((sites, 2, SPANNING + 1), np.float32), np.zeros((sites, MAX_ALLELES), np.float32))


def observe(batch: AlignedBatch, sites: Sites) -> tuple[NDArray[Any], Counts]:
    """An OBSERVATION for each read that is weighed at each site, in the order of the reads."""
    hits = batch.reads.hits
    spanned = sites.sites["key"].searchsorted(np.array([hits["key"] - MAX_INDEL, hits["key"] + hits["length"]]))
    found, counts = np.zeros((spanned[1] - spanned[0]).sum(), OBSERVATION), empty_counts(len(sites.sites))
    scratch = _Scratch(np.empty((MAX_ALLELES + 1, _MAX_FLOWS), np.uint8), np.empty(MAX_ALLELES, np.int64))
    found = found[
        : _observe(batch.reads, spanned, sites, batch.costs, signal_table(batch.evidence), scratch, counts, found)
    ]
    found["source"] = batch.source
    found["is_ceiling"] = is_ceiling(found["signal"], batch.evidence)
    return found, counts
