"""Learning a lane's layout, and cutting it from the reads.

The search cuts the usual adapters (TruSeq and Nextera) itself, so only a layout with more than that is cut here. The
layout code is the matcher's, and works in flow space.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.ragged import Ragged
from flatengine.core.spans import gather, take_rows
from flatengine.genome.index import Genome
from flatengine.kits.catalogue import USUAL_ADAPTERS
from flatengine.kits.layout import GivenParts, Layout
from flatengine.libprep.learning import LayoutLearner
from flatengine.libprep.mixture import Mixture
from flatengine.libprep.trim.base_calls import insert_ranges
from flatengine.libprep.umis import read_umis
from flatengine.placer.evidence.columns import Reads, Uncut
from flatengine.reads.flow_space import to_flows
from flatengine.reads.flows import CALL_ORDER, CALLS_RUN, FlowEvidence, FlowReads
from flatengine.signals.costs import Costs, cost_table
from flatengine.signals.model import DEFAULT_MODEL

_NOTHING_TO_CUT = Mixture((Layout(),))
_SAME_ADAPTER_BASES = 8  # a typed adapter that begins with so many bases of a usual one is that one. A guess.


def _costs() -> Costs:
    return cost_table(FlowEvidence.CALLS, DEFAULT_MODEL)


@dataclass(frozen=True)
class _Mates:
    """The first or the second reads of some pairs, put in flow space only as they are needed."""

    reads: Reads
    mate: int

    def __len__(self) -> int:
        return self.reads.pairs

    def take(self, numbers: IntArray) -> FlowReads:
        values = to_flows(take_rows(self.reads.bases, numbers * self.reads.mates + self.mate), CALL_ORDER)
        return FlowReads(
            run=CALLS_RUN,
            names=Ragged.empty(np.zeros(len(numbers), np.int64)),
            values=values,
            counts=np.ones(len(numbers), np.int32),
            good_flows=values.lengths.astype(np.int32),
        )


def seeks_usual_adapters(typed: Sequence[str]) -> bool:
    """Whether the search should cut the usual adapters: it does unless the user gave another, or said there is none."""
    beginnings = {usual[:_SAME_ADAPTER_BASES] for usual in USUAL_ADAPTERS}
    return all(adapter[:_SAME_ADAPTER_BASES] in beginnings for adapter in typed)


def is_usual(layout: Layout) -> bool:
    """Whether there is nothing to cut but what the search would."""
    rest = replace(layout, adapter3="", adapter3_name="")
    return rest == Layout() and (not layout.adapter3 or layout.adapter3.startswith(USUAL_ADAPTERS))


class LaneLayouts:
    """Learns the layouts of one lane, for each mate by itself."""

    def __init__(self, typed: Sequence[str], genome: Genome) -> None:
        """`typed` has an adapter for both mates or for each, or none. An empty one leaves its mate whole."""
        self._learners: list[LayoutLearner | None] = []
        for adapter in (typed[0], typed[-1]) if typed else (None, None):
            usual = () if adapter else [Layout(adapter3=each) for each in USUAL_ADAPTERS]
            learner = LayoutLearner(GivenParts(adapter3=adapter), [genome.index], _costs(), usual)
            self._learners.append(None if adapter == "" else learner)

    def learn(self, reads: Reads) -> tuple[Mixture, ...]:
        """Each mate's layouts, as these and the lane's earlier reads show them."""
        learners = self._learners[: reads.mates]
        for mate, learner in enumerate(learners):
            if learner:
                learner.study(_Mates(reads, mate))
        return tuple(learner.mixture if learner else _NOTHING_TO_CUT for learner in learners)


class Trimmed(NamedTuple):
    reads: Reads  # the inserts alone
    uncut: Uncut
    umis: Ragged | None  # by pair
    has_adapter: NDArray[np.bool_]  # by read
    layouts: IntArray  # by read, its number in its mate's mixture


def _pair_umis(umis: Sequence[Ragged | None]) -> Ragged | None:
    """The mates' UMIs end to end."""
    parts = [each.as_strings() for each in umis if each]
    return Ragged.from_strings(pl.select(pl.concat_str(parts)).to_series()) if parts else None


def trim(reads: Reads, mixtures: Sequence[Mixture]) -> Trimmed:
    """Cut from each read the likeliest layout of its mate's mixture."""
    starts, ends, has_adapter, layouts = np.zeros((4, reads.pairs, reads.mates), np.int64)
    umis = []
    for mate, mixture in enumerate(mixtures):
        flows = _Mates(reads, mate).take(np.arange(reads.pairs))
        bounds = mixture.inserts(flows, _costs())
        starts[:, mate], ends[:, mate] = insert_ranges(flows, _costs(), bounds)
        has_adapter[:, mate] = bounds["shared3"] > 0
        layouts[:, mate] = bounds["layout"]
        # In a pair, what one mate reads before the adapter is the other's UMI again.
        own = [each.without_umi3() if reads.mates == 2 else each for each in mixture.layouts]
        umis.append(read_umis(own, flows, _costs(), bounds))
    insert_starts, lengths = reads.offsets[:-1] + starts.ravel(), (ends - starts).ravel()
    bases, qualities = gather(reads.codes, insert_starts, lengths), gather(reads.qualities, insert_starts, lengths)
    cut = reads._replace(codes=bases.values, offsets=bases.offsets, qualities=qualities.values)
    uncut = Uncut(reads.codes, reads.offsets, reads.qualities, heads=starts.ravel())
    return Trimmed(cut, uncut, _pair_umis(umis), has_adapter.ravel() > 0, layouts.ravel())
