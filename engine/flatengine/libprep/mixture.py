"""The layouts of one file, which has several if runs or kits were joined, and the choice among them for each read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import inlined, kernel
from flatengine.core.ragged import Ragged
from flatengine.genome.lookup import Index
from flatengine.kits.layout import Layout
from flatengine.libprep.inner_barcodes import read_inner_barcodes
from flatengine.libprep.overhangs import AlignedReads
from flatengine.libprep.trimming import UNASSIGNED, find_inserts
from flatengine.libprep.umis import read_umis
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import NAT, Costs

# Nats. An adapter that is found, worth 13, pays for a change there and back; an untemplated end or two does not.
_CHANGE = 5.5
# Where neighbours overrule so many reads that have three untemplated bases or more to show, the kits are shuffled.
_SHUFFLED_SHARE, _OWN_EVIDENCE, _CHANGE_IF_SHUFFLED = 0.08, 3.4, 0.7


@inlined
def _best_state(scores: FloatArray, row: int) -> int:
    best = 0
    for state in range(1, scores.shape[1]):
        if scores[row, state] > scores[row, best]:
            best = state
    return best


@kernel
def _viterbi(scores: FloatArray, change: float, path: IntArray) -> None:
    """Overwrites `scores` with the best total that ends in each state."""
    for row in range(1, len(scores)):
        arrival = scores[row - 1, _best_state(scores, row - 1)] - change
        for state in range(scores.shape[1]):
            scores[row, state] += max(scores[row - 1, state], arrival)
    state = _best_state(scores, len(scores) - 1)
    for row in range(len(scores) - 1, -1, -1):
        if scores[row, state] < scores[row, _best_state(scores, row)] - change:
            state = _best_state(scores, row)
        path[row] = state


def best_path(scores: FloatArray, change: float) -> IntArray:
    """The state of each row that gives the highest sum of `scores[row, state]`, less a cost for each change."""
    totals, path = np.array(scores, np.float64, order="C"), np.zeros(len(scores), np.int64)
    _viterbi(totals, change, path)
    return path


@dataclass(frozen=True)
class Mixture:
    layouts: tuple[Layout, ...]
    references: tuple[Index, ...] = ()  # needed to choose among several

    @cached_property
    def main(self) -> Layout:
        """The first layout, with the barcodes of all, inner ones too: those that the file is split by."""
        barcodes = dict.fromkeys(each for layout in self.layouts for each in layout.barcodes or layout.inner_barcodes)
        return replace(self.layouts[0], barcodes=tuple(barcodes))

    def inserts(self, reads: FlowReads, costs: Costs) -> NDArray[Any]:
        """An INSERT for each read, with its barcode numbered as in `main`."""
        if len(self.layouts) == 1:
            return self._numbered(0, find_inserts(reads, self.layouts[0], costs), reads, costs)
        return self.choose(AlignedReads.of(reads, costs, self.references))

    def _numbered(self, number: int, bounds: NDArray[Any], reads: FlowReads, costs: Costs) -> NDArray[Any]:
        """The inserts of one of the layouts, with the numbers of that and of their barcodes."""
        layout = self.layouts[number]
        if layout.inner_barcodes:
            bounds["barcode"] = read_inner_barcodes(layout, reads, costs, bounds)
            bounds["starts_oddly"] |= bounds["barcode"] == UNASSIGNED
        if self.main.barcodes and len(self.layouts) > 1:
            own = map(self.main.barcodes.index, layout.barcodes or layout.inner_barcodes)
            bounds["barcode"] = np.array([*own, UNASSIGNED])[bounds["barcode"]]
        bounds["layout"] = number
        return bounds

    def choose(self, reads: AlignedReads) -> NDArray[Any]:
        """As `inserts`. A read that does not show its layout takes its neighbours'."""
        options = [
            self._numbered(number, reads.inserts(layout), reads.reads, reads.costs)
            for number, layout in enumerate(self.layouts)
        ]
        if len(options) == 1:
            return options[0]
        scores = np.stack([bounds["evidence"] / NAT - reads.overhangs(bounds).misfits for bounds in options], axis=1)
        chosen, path = options[0], best_path(scores, _CHANGE)
        overruled = scores.max(axis=1) - scores[np.arange(len(path)), path] >= _OWN_EVIDENCE
        if overruled.sum() >= _SHUFFLED_SHARE * reads.is_templated.sum():
            path = best_path(scores, _CHANGE_IF_SHUFFLED)
        for number, bounds in enumerate(options):
            chosen[path == number] = bounds[path == number]
        return chosen

    def umis(self, reads: FlowReads, costs: Costs, bounds: NDArray[Any]) -> Ragged | None:
        """Those that the file declares, or else those within the reads."""
        return reads.umis or read_umis(self.layouts, reads, costs, bounds)
