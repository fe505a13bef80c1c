"""What both searches write: hits, and the edits that turn a read's call into the genome's sequence."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined
from flatengine.core.limits import MAX_LOCI

# Scores are log-odds in nats, and costs are in 1/NAT of a nat. Only the short search knows the costs.
HIT = np.dtype(
    [
        ("position", "i8"),  # of the leftmost base, in its reference's index
        ("p_value", "f8"),
        ("key", "u8"),  # of the locus's sequence, as in `scoring.sequences`
        ("score", "f4"),  # as reported: of one candidate call, under the null model that the settings name
        # What ranks loci and gives their posteriors: under the Markov null model, and with the likelihoods of all the
        # candidate calls that fit the locus summed, each times its prior by abundance and by length.
        ("marginal_score", "f4"),
        ("own_score", "f4"),  # the same of the one candidate call that describes the hit
        ("unlisted_score", "f4"),  # the same for all of the read's loci that are known to exist but are not hits
        # The odds that reads which share this sequence are foreign, so that their number says nothing for the locus.
        ("foreign_odds", "f4"),
        *((name, "i4") for name in ("read", "reference", "length", "reverse", "clip5", "clip3")),
        ("cost", "i4"),  # of the miscalls
        ("ranking_cost", "i4"),  # chooses between the candidate calls of one locus; it adds their priors
        ("first_edit", "i4"),
        ("last_edit", "i4"),
    ],
    align=True,
)
# `at` is a 0-based position in the called insert, and `flow` is the flow that was miscalled, or -1.
EDIT = np.dtype([("at", "i4"), ("flow", "i2"), ("kind", "u1"), ("base", "u1")], align=True)
# The genome has another base than the call at `at`, lacks that base, or has one more before it.
SUBSTITUTED, EXTRA, MISSING = range(3)

# The flags of a read.
TOO_MANY_LOCI = 1  # over `max_loci`, or COMMON_SEEDS
BOUNDED = 2  # its search stopped at a limit on work
TOO_SHORT = 4  # its best locus is below the minimum length
COMMON_SEEDS = 8  # it has no hit, and most of its seeds have too many loci


NO_WINDOW = 1e6  # nats: more than any two scores differ by


class Thresholds(NamedTuple):
    """Which loci are hits."""

    min_score: float  # nats, under the Markov null model
    max_p_value: float  # 0 by default; any other value replaces `min_score` and `max_cost`
    window: float  # nats below a read's best locus, down to which others are reported too
    min_length: int  # bases
    max_cost: int  # of the short search, above that of the cheapest sequence; costlier matches are left to seeds
    max_loci: int = MAX_LOCI


class Found(NamedTuple):
    hits: NDArray[Any]  # of HIT, by read; `first_edit` to `last_edit` is a half-open range of `edits`
    edits: NDArray[Any]  # of EDIT
    flags: NDArray[np.uint8]  # for each read of the batch


def run_search(
    search: Callable[[NDArray[np.int64], Found], tuple[int, int, int]],
    reads: NDArray[np.int64],
    batch_size: int,
    max_loci: int,
    max_edits: int,
) -> Found:
    """Call a kernel until all of `reads` are done, of which each may have `max_loci` hits and `max_edits` edits.

    The kernel stops when its output is nearly full, and returns how many reads it did and hits and edits it wrote.
    """
    flags = np.zeros(batch_size, np.uint8)
    room = 3 * len(reads) + 6 * max_loci + 200
    parts = [Found(np.empty(0, HIT), np.empty(0, EDIT), flags)]
    while len(reads):
        found = Found(np.empty(room, HIT), np.empty(room + 3 * max_edits // 2, EDIT), flags)
        done, hit_count, edit_count = search(reads, found)
        parts.append(Found(found.hits[:hit_count], found.edits[:edit_count], flags))
        reads = reads[done:]
    return parts[1] if len(parts) == 2 else join(parts, flags)


def select(records: NDArray[Any], chosen: NDArray[Any]) -> NDArray[Any]:
    """Records by mask or by index. NumPy's own indexing copies them slowly, field by field."""
    indices = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
    return records.view(f"V{records.itemsize}").take(indices).view(records.dtype)


def join(parts: list[Found], flags: NDArray[np.uint8]) -> Found:
    hits = np.concatenate([part.hits.view(np.uint8) for part in parts]).view(HIT)
    shifts = np.cumsum([0] + [len(part.edits) for part in parts[:-1]]).repeat([len(part.hits) for part in parts])
    hits["first_edit"] += shifts
    hits["last_edit"] += shifts
    return Found(hits, np.concatenate([part.edits.view(np.uint8) for part in parts]).view(EDIT), flags)


def is_exact(hits: NDArray[Any]) -> NDArray[np.bool_]:
    return (hits["first_edit"] == hits["last_edit"]) & (hits["clip5"] == 0) & (hits["clip3"] == 0)


def first_of_read(hits: NDArray[Any]) -> NDArray[np.int64]:
    """The index of each read's first hit, for hits that are in order of read."""
    return np.flatnonzero(np.diff(hits["read"], prepend=-1))


def max_by_read(hits: NDArray[Any], values: NDArray[Any], batch_size: int) -> NDArray[np.float32]:
    """For each read of the batch, the greatest value of its hits; minus infinity if it has none."""
    best = np.full(batch_size, -np.inf, np.float32)
    np.maximum.at(best, hits["read"].astype(np.intp), values.astype(np.float32))
    return best


def best_scores(found: Found) -> NDArray[np.float32]:
    return max_by_read(found.hits, found.hits["marginal_score"], len(found.flags))


def best_first(reads: NDArray[Any], nats_behind: NDArray[Any]) -> NDArray[np.int64]:
    """The order of hits by read, then by how far each is behind its read's best, to a thousandth of a nat."""
    # One key sorts faster than two.
    return np.argsort(reads.astype(np.int64) << 32 | (1000 * nats_behind).astype(np.int64), kind="stable")


@inlined
def add_edit(edits: NDArray[Any], count: int, kind: int, at: int, base: int, flow: int) -> int:
    """Write an edit after the first `count`, and return the new count."""
    edit = edits[count]
    edit.kind, edit.at, edit.base, edit.flow = kind, at, base, flow
    return count + 1
