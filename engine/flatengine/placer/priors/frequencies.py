"""Junction frequency: how often the fragments that reach a splice site take each way on.

A way is taken in proportion to the other fragments that took it, or else, with the weight CONCENTRATION, by its odds
alone. So a new junction is cheap in a gene that few reads cover, and dear where many reads have not shown it.
"""

import numpy as np

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import inlined, kernel, subkernel
from flatengine.placer.evidence.columns import Blocks
from flatengine.placer.evidence.records import Record, Records
from flatengine.placer.search.splicing import Sites, first_site

CONCENTRATION = 0.1
_ANNOTATED_READS = 0.3  # what the annotation counts for
_CLIP_SLACK = 5  # a clipped block may well run so far past the end of its exon
_MOST_DOUBT = 10.0


@inlined
def _pass_sites(sites: Sites, first: int, last: int, own_end: int, skipped: tuple[int, int], weight: float) -> float:
    """Add a weight to the sites from `first` to `last`, but for those inside the range `skipped`.

    Returns the least chance of passing one, `own_end` aside.
    """
    number, least, taken = first_site(sites, first), 1.0, 0.0
    while sites.entries[number].position <= last:
        entry = sites.entries[number]
        number += 1
        if not skipped[0] < entry.position < skipped[1]:
            entry.depth += weight
            taken += entry.reads
            if sites.entries[number].position != entry.position:
                if entry.position != own_end:
                    least = min(least, (max(entry.depth - taken, 0.0) + CONCENTRATION) / (entry.depth + CONCENTRATION))
                taken = 0.0
    return least


@subkernel
def _visit(sites: Sites, candidate: Record, blocks: Blocks, number: int, weight: float) -> float:
    """Count a candidate with a weight. Returns the factor by which the counts change its likelihood."""
    factor, passing, entered = 1.0, 1.0, False
    for place in range(blocks.offsets[number], blocks.offsets[number + 1]):
        block = blocks.records[place]
        first, last = (
            block.start + 1 + _CLIP_SLACK * (block.clipped & 1),
            block.end - 1 - _CLIP_SLACK * (block.clipped >> 1),
        )
        low, high = (candidate.starts[0], candidate.ends[0]) if block.mate and candidate.operations[0] else (0, 0)
        forward = _pass_sites(sites, first, block.end if block.spliced else last, block.end, (low, high), weight)
        backward = _pass_sites(sites, -last, -block.start if entered else -first, -block.start, (-high, -low), weight)
        passing, entered = min(passing, forward, backward), block.spliced
        if block.junction >= 0 and not block.repeated:
            entry = sites.entries[block.junction]
            twin = sites.entries[entry.other_end]
            entry.reads += weight
            twin.reads += weight
            depth = max(entry.depth, twin.depth, entry.reads)
            factor *= (max(entry.reads - 1e-6, 0.0) / entry.prior_odds + CONCENTRATION) / (depth + CONCENTRATION)
    return factor * passing


@kernel
def tally(
    sites: Sites,
    records: Records,
    offsets: IntArray,
    blocks: Blocks,
    bases: FloatArray,
    posteriors: FloatArray,
    terms: FloatArray,
) -> None:
    """Count the candidates by their `posteriors`, if `bases` is empty. Otherwise they are counted already, and each
    pair in turn is taken out, weighed by its log-weights `bases` and the other pairs' counts, and put back."""
    for pair in range(len(offsets) - 1):
        first, end = offsets[pair], offsets[pair + 1]
        if len(bases):
            best, total = -np.inf, 0.0
            for number in range(first, end):
                _visit(sites, records[number], blocks, number, -posteriors[number])
            for number in range(first, end):
                terms[number] = np.log(_visit(sites, records[number], blocks, number, 0.0)) + records[number].known_gap
                best = max(best, bases[number] + terms[number])
            for number in range(first, end):
                posteriors[number] = np.exp(bases[number] + terms[number] - best)
                total += posteriors[number]
            for number in range(first, end):
                posteriors[number] /= total
        for number in range(first, end):
            _visit(sites, records[number], blocks, number, posteriors[number])


def add_annotated(sites: Sites, forward: IntArray) -> None:
    """Count some junctions as seen, though by less than a read."""
    entries = sites.entries
    ends, places = (
        np.append(forward, entries["other_end"][forward]),
        np.cumsum(np.diff(entries["position"], prepend=0) != 0),
    )
    entries["reads"][ends] += _ANNOTATED_READS
    entries["depth"] += _ANNOTATED_READS * np.bincount(places[ends], minlength=places[-1] + 1)[places]


def set_shares(sites: Sites) -> None:
    """Ready the counts for a search."""
    entries = sites.entries[:-1]
    reads, unseen = entries["reads"], CONCENTRATION * np.minimum(entries["prior_odds"], 1)
    depth = np.maximum(entries["depth"], reads)
    entries["usage"] = (reads + unseen) / (depth + CONCENTRATION)
    entries["leave_one_out"] = np.minimum(np.log((reads + unseen) / (np.maximum(reads - 1, 0) + unseen)), _MOST_DOUBT)
