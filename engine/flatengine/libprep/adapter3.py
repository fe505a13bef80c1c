"""The sequence that follows the inserts.

An adapter differs from an abundant RNA or an amplicon in three ways: it comes at many distances from the read's
start, all sorts of sequence come before it, and the read ends with it.
"""

import re
from dataclasses import dataclass

import numpy as np

from flatengine.kits.catalogue import ADAPTERS3
from flatengine.libprep.calls import sameness
from flatengine.libprep.consensus import shared_steps, spell, walk
from flatengine.libprep.remainders import LONGEST_RNA, Anchors, Remainders, runs_of

_LONGEST = 90  # bases walked in either direction
_PROBE = 12  # bases of a given adapter that are looked for
_SHORTEST_SEED = 6


@dataclass(frozen=True)
class _Growth:
    """What the reads with a seed share around it."""

    left: str  # up to the first base of the seed's second run
    right: str
    anchors: Anchors


def _seed_start(adapter: str) -> str:
    """Up to the first base of its second run, where the walks to the left and right meet."""
    return adapter[: len(adapter) - len(adapter.lstrip(adapter[0])) + 1]


def _grow(rest: Remainders, seed: str) -> _Growth:
    anchors = rest.anchors(seed)
    right = walk(rest.calls, anchors.rightward, rest.noise, _LONGEST)
    noise = right[:30][-1].noise if right else rest.noise
    left = shared_steps(walk(rest.calls, anchors.leftward, noise, _LONGEST, direction=-1))
    return _Growth(spell(left)[::-1] + seed[:2], spell(right), anchors)


def _follows_variety(rest: Remainders, adapter: str, anchors: Anchors) -> bool:
    """Whether what precedes `adapter` is as varied as inserts are, and not more of the same sequence."""
    inserts = rest.inserts(adapter).gather(anchors.leftward.rows).drop_nulls()
    long_enough = inserts.filter(inserts.str.len_bytes() >= 12)
    if len(long_enough) < max(1, 0.15 * len(inserts)):
        return False
    ends, tolerated = long_enough.str.tail(6), 0.05
    if np.median(long_enough.str.len_bytes().to_numpy()) <= LONGEST_RNA:
        ends, tolerated = ends.filter(ends != ends.mode().min()), 0.25  # one RNA may be most of a library
    return sameness(ends) < tolerated * rest.noise.survival(12)


def _ends_reads(rest: Remainders, growth: _Growth) -> bool:
    """Whether the reads have little more to give where the consensus stops."""
    lengths = rest.calls.beyond(growth.anchors.rightward.at_most(200))
    # The consensus ends at the flow that brings a read to its length, give or take miscalls.
    later = lengths.cumsum(1) > len(growth.right) + 5
    next_flows = later & (later.cumsum(1) <= 30)
    return bool(np.median(np.count_nonzero(next_flows & (lengths > 0), axis=1)) <= 9)


def _unknown_adapter(rest: Remainders) -> str:
    if len(seed := rest.commonest_seed()) < _SHORTEST_SEED:
        return ""
    # That seed may lie far into the adapter, or begin with the inserts' commonest last bases.
    rough = _grow(rest, seed)
    runs = runs_of(rough.left + rough.right)
    if len(runs) < _SHORTEST_SEED:
        return ""
    seed = runs[min(4, len(runs) - _SHORTEST_SEED) :][: rest.seed_width]
    growth = _grow(rest, seed)
    adapter, share = growth.left + growth.right, growth.anchors.reads / len(rest) / rest.noise.survival(len(seed))
    if len(set(adapter)) < 3 or len(adapter) < 10 or len(growth.left) > _LONGEST:
        return ""
    # Few reads may reach the adapter only if the inserts are long.
    lengths = rest.inserts(adapter).drop_nulls().str.len_bytes().to_numpy()
    if share < (0.01 if 2 * np.count_nonzero(lengths > LONGEST_RNA) > len(lengths) else 0.1):
        return ""
    # Illumina reads run on through further adapters and into noise.
    is_last = _ends_reads(rest, growth) or (len(adapter) >= 40 and share >= 0.5 and rest.has_short_inserts(adapter))
    return adapter if is_last and _follows_variety(rest, adapter, growth.anchors) else ""


def _likely_known(rest: Remainders) -> list[str]:
    """The known adapters that the reads hold, those nearest the insert first."""
    found = {known: rest.sequences.str.find(known[:_PROBE], literal=True).drop_nulls() for known in ADAPTERS3}
    enough = max(1, 0.003 * len(rest), 0.2 * max(map(len, found.values())))
    likely = [known for known in found if len(found[known]) >= enough]
    # An adapter that is another with bases before it is also spelt by some inserts' last bases and the other.
    likely = [a for a in likely if all(b not in a or len(found[a]) >= 0.95 * len(found[b]) for b in likely)]
    return sorted(likely, key=lambda known: np.mean(found[known].to_numpy()))


def _known_adapter(rest: Remainders) -> str:
    """With any unknown adapter before it, and all that the reads share after it."""
    for known in _likely_known(rest):
        runs = runs_of(known)
        growth, start = _grow(rest, runs[: rest.seed_width]), _seed_start(known)
        walked = start + growth.right
        if any(ours != theirs for ours, theirs in zip(runs[:15], runs_of(walked), strict=False)):
            continue
        before = growth.left.removesuffix(start) if growth.left.endswith(start) else ""
        is_sure = growth.anchors.reads >= (50 if len(before) < 4 else 15) and len(growth.left) <= _LONGEST
        is_tailing = re.fullmatch("[AT]{0,2}|T+|A{0,5}", before)  # as cells add to RNAs; a kit adds more A
        if is_tailing or not (is_sure and _follows_variety(rest, before + known, growth.anchors)):
            before = ""
        return before + (walked if walked.startswith(known) else known)
    return ""


def find_adapter3(rest: Remainders) -> str:
    return _known_adapter(rest) or _unknown_adapter(rest)


def extend_adapter3(rest: Remainders, adapter: str) -> str:
    """A given adapter, and all that the reads share after it."""
    runs = runs_of(adapter)
    if len(runs) < _SHORTEST_SEED:
        return adapter
    right = walk(rest.calls, rest.anchors(runs[: rest.seed_width]).rightward, rest.noise, _LONGEST)
    walked = _seed_start(adapter) + spell(right)
    return walked if walked.startswith(adapter) else adapter
