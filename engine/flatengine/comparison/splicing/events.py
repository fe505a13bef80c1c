"""Splicing events, found from the junctions alone. Each is a choice between two forms of an RNA.

The *included* form keeps more of the gene: it has the exon, the retained intron or the shorter intron. Of mutually
exclusive exons it has the first. A form is one or two junctions, by their numbers in the graph.
"""

from enum import StrEnum
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.comparison.splicing.graph import NONE, SpliceGraph, is_far_below
from flatengine.core.arrays import IntArray

_MAJOR_SHARE = 0.1  # at a splice site, from which junctions are compared with each other too. A guess.
_MAX_EXON = 1500  # bases of an inner exon that the annotation lacks. A guess: about one in 200 is longer.
_NEAR = 30  # bases between two splice sites, within which no RNA is taken to end. A guess.


class EventKind(StrEnum):
    SKIPPED_EXON = "skipped exon"
    SKIPPED_EXONS = "skipped exons"
    EXCLUSIVE_EXONS = "mutually exclusive exons"
    DONOR = "alternative donor"
    ACCEPTOR = "alternative acceptor"
    DONOR_AND_ACCEPTOR = "alternative donor and acceptor"
    FIRST_EXON = "alternative first exon"
    LAST_EXON = "alternative last exon"
    COMPLEX = "complex"
    RETAINED_INTRON = "retained intron"
    START_IN_INTRON = "start in intron"
    END_IN_INTRON = "end in intron"


KINDS = pl.Enum([kind.value for kind in EventKind])
FORMS = ("included", "excluded")
EVENTS = pl.Schema(
    {
        "event": KINDS,
        # Each form's junctions. An included form that is unspliced has none, and the excluded one is its intron.
        **{f"{form}_{number}": pl.Int64() for form in FORMS for number in (1, 2)},
        # Which of the included form's two junctions, or which ends of the unspliced intron, measure it.
        "counts_1": pl.Boolean(),
        "counts_2": pl.Boolean(),
        # Bases of RNA between a form's two points.
        **{f"{form}_distance": pl.Int64() for form in FORMS},
    }
)
_DEFAULTS = dict.fromkeys(("included_1", "included_2", "excluded_2"), NONE) | {
    "counts_1": True,
    "counts_2": False,
    "included_distance": 0,
    "excluded_distance": 0,
}


def find_events(graph: SpliceGraph, is_overlapped: NDArray[np.bool_]) -> pl.DataFrame:
    """As `EVENTS`. One with two splice sites is found from both, and listed once. An intron that
    `is_overlapped` by another gene has no unspliced form."""
    spliced = _at_starts(graph), _at_starts(graph.mirrored()), _staggered(graph)
    found = pl.concat([*spliced, _unspliced(graph, ~is_overlapped)])
    both = [pl.col(f"{form}_1", f"{form}_2") for form in FORMS]
    keys = [ordered(form) for form in both for ordered in (pl.min_horizontal, pl.max_horizontal)]
    return found.filter(pl.struct(key.alias(str(number)) for number, key in enumerate(keys)).is_first_distinct())


def _events(wanted: NDArray[np.bool_], *kinds: tuple[Any, EventKind], **columns: Any) -> pl.DataFrame:
    """The `wanted` rows of some columns. Each has the first of the `kinds` whose condition holds."""
    conditions = [np.broadcast_to(condition, len(wanted)) for condition, _ in kinds]
    numbers = np.select(conditions, [list(EventKind).index(kind) for _, kind in kinds])[wanted]
    values = {name: np.broadcast_to(column, len(wanted))[wanted] for name, column in (_DEFAULTS | columns).items()}
    return pl.DataFrame(values).with_columns(event=KINDS.categories.gather(numbers)).select(EVENTS.names()).cast(EVENTS)


def _rivals(graph: SpliceGraph) -> tuple[IntArray, IntArray]:
    """The shorter and the longer of pairs of junctions with one start: each with the site's strongest, and the major
    ones with each other."""
    short, long = graph.starting_in(graph.starts, graph.starts + 1)
    count, spliced = len(graph.starts), graph.spliced
    is_strongest = graph.strongest(count, short, long, np.ones(len(short), bool)) == np.arange(count)
    is_major = spliced >= _MAJOR_SHARE * np.bincount(short, spliced[long], count)
    is_paired = is_strongest[short] | is_strongest[long] | is_major[short] & is_major[long]
    wanted = is_paired & (graph.ends[short] < graph.ends[long])
    return short[wanted], long[wanted]


def _at_starts(graph: SpliceGraph) -> pl.DataFrame:
    """Two junctions with one start are named by where the shorter's exon leads."""
    short, long = _rivals(graph)
    starts, ends, spliced = graph.starts, graph.ends, graph.spliced
    near, far, count = ends[short], ends[long], len(short)
    pairs, onward = graph.starting_in(near + 1, far)
    carries_on = ~is_far_below(spliced[onward], spliced[short[pairs]])

    # An exon is skipped if a junction leads from it back to the longer one's end.
    closing = graph.strongest(count, pairs, onward, carries_on & (ends[onward] == far[pairs]))
    inner = graph.strongest(count, pairs, onward, carries_on & (ends[onward] < starts[closing[pairs]]))
    has_inner = (inner != NONE) & ~is_far_below(spliced[inner], spliced[closing])
    is_skipped = (closing != NONE) & (has_inner | _may_be_exon(graph, near, starts[closing]))
    skipped = _events(
        is_skipped,
        (has_inner, EventKind.SKIPPED_EXONS),
        (True, EventKind.SKIPPED_EXON),
        included_1=short,
        included_2=closing,
        excluded_1=long,
        counts_2=~is_far_below(spliced[short], spliced[closing]),  # else it mostly serves another form
        included_distance=np.where(has_inner, np.minimum(starts[inner] - near, 2 * _NEAR), starts[closing] - near),
    )

    passing = graph.strongest(count, pairs, onward, carries_on & (ends[onward] > far[pairs]))
    exclusive, is_exclusive = _exclusive_exons(graph, short, long, np.where(is_skipped, NONE, passing))

    # Otherwise the exon runs on through the far site, or ends before it, or is spliced elsewhere.
    runs_on = _runs_on(graph, near, far, graph.unspliced_ends[long], spliced[short])
    at_donor = graph.starts_at_donor[short]
    others = _events(
        ~is_skipped & ~is_exclusive,
        (runs_on & at_donor, EventKind.ACCEPTOR),
        (runs_on, EventKind.DONOR),
        (passing != NONE, EventKind.COMPLEX),
        (at_donor, EventKind.LAST_EXON),
        (True, EventKind.FIRST_EXON),
        included_1=short,
        excluded_1=long,
    )
    return pl.concat([skipped, exclusive, others])


def _may_be_exon(graph: SpliceGraph, starts: IntArray, ends: IntArray) -> NDArray[np.bool_]:
    return (ends - starts <= _MAX_EXON) | graph.is_annotated_exon(starts, ends)


def _runs_on(graph: SpliceGraph, near: IntArray, far: IntArray, unspliced: Any, spliced: Any) -> NDArray[np.bool_]:
    """Whether the exon that `spliced` fragments enter at `near` reaches `far`, which so many pass `unspliced`."""
    is_seen = ~is_far_below(unspliced, spliced) & (unspliced > 0) & (far - near <= _MAX_EXON)
    return is_seen | (far - near <= _NEAR) | graph.is_annotated_exon(near, far + 1)


def _exclusive_exons(
    graph: SpliceGraph, short: IntArray, long: IntArray, passing: IntArray
) -> tuple[pl.DataFrame, NDArray[np.bool_]]:
    """The junction that leaves the shorter's exon is `passing` the longer's, whose own must meet it at its end."""
    starts, ends, spliced = graph.starts, graph.ends, graph.spliced
    pairs, meeting = graph.ending_in(ends[passing], ends[passing] + (passing != NONE))
    leaves = (starts[meeting] > ends[long[pairs]]) & ~is_far_below(spliced[meeting], spliced[long[pairs]])
    second = graph.strongest(len(short), pairs, meeting, leaves)
    are_exons = _may_be_exon(graph, ends[short], starts[passing]) & _may_be_exon(graph, ends[long], starts[second])
    are_own = ~is_far_below(spliced[short], spliced[passing]) & ~is_far_below(spliced[long], spliced[second])
    forms = np.array([[short, passing, starts[passing] - ends[short]], [long, second, starts[second] - ends[long]]])
    forms = np.where(graph.starts_at_donor[short], forms, forms[::-1])
    names = (f"{form}_{part}" for form in FORMS for part in ("1", "2", "distance"))
    columns, wanted = dict(zip(names, np.concatenate(forms), strict=True)), (second != NONE) & are_exons & are_own
    return _events(wanted, (True, EventKind.EXCLUSIVE_EXONS), counts_2=True, **columns), wanted


def _staggered(graph: SpliceGraph) -> pl.DataFrame:
    """Overlapping junctions with no end in common, each the strongest at both its sites, between the same two exons."""
    starts, ends, spliced = graph.starts, graph.ends, graph.spliced
    numbers, leads = np.arange(len(starts)), np.ones(len(starts), bool)
    for owners, others in graph.starting_in(starts, starts + 1), graph.ending_in(ends, ends + 1):
        leads &= graph.strongest(len(starts), owners, others, np.ones(len(owners), bool)) == numbers
    first, second = graph.starting_in(starts + 1, np.where(leads, np.minimum(ends, starts + _MAX_EXON), 0))
    first, second = first[leads[second]], second[leads[second]]
    early, late = np.where(ends[first] < ends[second], [first, second], [second, first])
    between, _ = graph.starting_in(ends[early], ends[late])
    before, _ = graph.ending_in(starts[first], starts[second])
    wanted = ~np.isin(np.arange(len(first)), np.append(between, before))
    wanted &= _runs_on(graph, ends[early], ends[late], graph.unspliced_ends[late], spliced[early])
    wanted &= _runs_on(graph, starts[first] - 1, starts[second] - 1, graph.unspliced_starts[first], spliced[second])
    short, long = np.where((ends - starts)[first] <= (ends - starts)[second], [first, second], [second, first])
    return _events(wanted, (True, EventKind.DONOR_AND_ACCEPTOR), included_1=short, excluded_1=long)


def _unspliced(graph: SpliceGraph, wanted: NDArray[np.bool_]) -> pl.DataFrame:
    """Reads that run into an intron tell of its retention only if no other form has an exon there."""
    starts, ends, spliced = graph.starts, graph.ends, graph.spliced
    for outer, inner in graph.starting_in(starts + 1, ends), graph.ending_in(starts + 1, ends):
        is_slight = is_far_below(spliced[inner], spliced[outer])
        wanted[outer[~is_slight]] = False
        is_variant = (starts[inner] == starts[outer]) | (ends[inner] == ends[outer])
        wanted[inner[is_slight & is_variant]] = False
    at_start = ~is_far_below(graph.unspliced_starts, graph.unspliced_ends)
    at_end = ~is_far_below(graph.unspliced_ends, graph.unspliced_starts)
    return _events(
        wanted,
        (at_start & at_end, EventKind.RETAINED_INTRON),
        (at_start == graph.starts_at_donor, EventKind.END_IN_INTRON),
        (True, EventKind.START_IN_INTRON),
        excluded_1=np.arange(len(starts)),
        counts_1=at_start,
        counts_2=at_end,
        included_distance=ends - starts,
    )
