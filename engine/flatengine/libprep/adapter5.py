"""The sequence that all reads share after their key and barcode."""

import numpy as np

from flatengine.kits.catalogue import ADAPTERS5
from flatengine.libprep.calls import Calls, Cursors
from flatengine.libprep.consensus import Noise, partings, shared_steps, spell, walk

LONGEST_ADAPTER5 = 45
_VOTERS = 4_000
_OPENING = 4  # bases, by which the reads without an adapter have nearly all differed from it
_MANY, _FEW = 0.04, 0.008  # shares of the reads


def shared_start(calls: Calls, cursors: Cursors, noise: Noise, limit: int = LONGEST_ADAPTER5) -> str:
    """What the reads share from the cursors on. Longer than `limit` if they show no sign of parting."""
    steps = walk(calls, cursors.at_most(_VOTERS), noise, limit + 12)
    shared, leavers = len(shared_steps(steps)), partings(steps)
    # Copies of an adapter have errors all along it.
    leavers -= 1.5 * np.median(leavers[:shared]) if shared >= 8 else 0
    for share in (_MANY, _FEW):
        if (length := int(np.append(leavers[:shared] > share, True).argmax())) <= limit:
            break
    # Few part at the inserts' first bases if most RNAs begin alike, as they often do with U.
    doubts = [max(left, step.excess_dissent * (step.base == "T")) for left, step in zip(leavers, steps, strict=True)]
    while 0 < length <= limit and doubts[length - 1] > 2 * _FEW:
        length -= 1
    return spell(steps[:length])


def shared_by_most(calls: Calls, cursors: Cursors, noise: Noise) -> str:
    """As `shared_start`, where up to about a sixth of the reads lack the adapter altogether."""
    steps = walk(calls, cursors.at_most(_VOTERS), noise, _OPENING)
    if len(steps) < _OPENING or sum(max(0, step.excess_dissent) for step in steps) > 0.35:
        return ""
    holders = cursors.at_most(_VOTERS).take(~np.any([step.dissented for step in steps], axis=0))
    return shared_start(calls, holders, steps[-1].noise)


def begins_with(calls: Calls, cursors: Cursors, noise: Noise, sequence: str) -> bool:
    """Whether most reads go on with `sequence`; this needs no more than one read."""
    steps = walk(calls, cursors.at_most(300), noise, len(sequence), route=sequence)
    agreements = [step.agreement for step in steps]
    lowest = 0.45 if len(cursors.rows) >= 20 or len(sequence) < 10 else 0
    return len(steps) == len(sequence) and min(agreements) >= lowest and sum(agreements) >= 0.65 * len(steps)


def known_adapter5(calls: Calls, cursors: Cursors, noise: Noise, barcoded: bool) -> str:
    """A short one counts only after barcodes, since an abundant RNA could begin with it."""
    candidates = (known for known in ADAPTERS5 if barcoded or len(known) >= 10)
    return next((known for known in candidates if begins_with(calls, cursors, noise, known)), "")
