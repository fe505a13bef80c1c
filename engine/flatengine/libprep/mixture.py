"""The layouts of one file, which has several if runs or kits were joined, and the choice among them for each read.

The choice is a hidden Markov model along the file, whose states are the layouts. So a read that does not show its
layout takes its neighbours'.
"""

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
from flatengine.libprep.from_alignments.soft_clips import AlignedSample
from flatengine.libprep.inner_barcodes import read_inner_barcodes
from flatengine.libprep.trim.inserts import UNASSIGNED, find_inserts
from flatengine.libprep.umis import read_umis
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import NAT, Costs

# Nats for a change of layout between reads. An adapter that is found, worth 13, pays for a change there and back; a
# soft clip or two does not. A guess.
_SWITCH_COST = 5.5
# The kits are taken for shuffled if neighbours overrule 8% of the aligned reads against 3.4 nats of their own evidence,
# which a soft clip of three bases gives. A change then costs only 0.7 nats. A guess.
_SHUFFLED_SHARE, _CLEAR_EVIDENCE, _SHUFFLED_SWITCH_COST = 0.08, 3.4, 0.7


@inlined
def _best_state(scores: FloatArray, row: int) -> int:
    best = 0
    for state in range(1, scores.shape[1]):
        if scores[row, state] > scores[row, best]:
            best = state
    return best


@kernel
def _viterbi(scores: FloatArray, switch_cost: float, path: IntArray) -> None:
    """Fills `path`, by row. Overwrites `scores[row, state]` with the best total of a path that ends there."""
    for row in range(1, len(scores)):
        switched = scores[row - 1, _best_state(scores, row - 1)] - switch_cost
        for state in range(scores.shape[1]):
            scores[row, state] += max(scores[row - 1, state], switched)
    state = _best_state(scores, len(scores) - 1)
    for row in range(len(scores) - 1, -1, -1):
        if scores[row, state] < scores[row, _best_state(scores, row)] - switch_cost:
            state = _best_state(scores, row)
        path[row] = state


def viterbi_path(scores: FloatArray, switch_cost: float) -> IntArray:
    """Viterbi's algorithm: the states that maximise Σ scores[row, state], less `switch_cost` for each change."""
    path = np.zeros(len(scores), np.int64)
    _viterbi(np.array(scores, np.float64, order="C"), switch_cost, path)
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
        """An INSERT for each read, by its likeliest layout. Its barcode is an index into those of `main`."""
        if len(self.layouts) == 1:
            return self._labelled(0, find_inserts(reads, self.layouts[0], costs), reads, costs)
        return self.aligned_inserts(AlignedSample.of(reads, costs, self.references))

    def _labelled(self, index: int, bounds: NDArray[Any], reads: FlowReads, costs: Costs) -> NDArray[Any]:
        """The inserts of one of the layouts, with its index, and with their barcodes as indices into `main`'s."""
        layout = self.layouts[index]
        if layout.inner_barcodes:
            bounds["barcode"] = read_inner_barcodes(layout, reads, costs, bounds)
            bounds["prefix_mismatch"] |= bounds["barcode"] == UNASSIGNED
        if self.main.barcodes and len(self.layouts) > 1:
            in_main = map(self.main.barcodes.index, layout.barcodes or layout.inner_barcodes)
            bounds["barcode"] = np.array([*in_main, UNASSIGNED])[bounds["barcode"]]
        bounds["layout"] = index
        return bounds

    def aligned_inserts(self, sample: AlignedSample) -> NDArray[Any]:
        """As `inserts`, for reads that are aligned already."""
        by_layout = [
            self._labelled(index, sample.inserts(layout), sample.reads, sample.costs)
            for index, layout in enumerate(self.layouts)
        ]
        if len(by_layout) == 1:
            return by_layout[0]
        scores = np.stack([bounds["log_odds"] / NAT - sample.soft_clips(bounds).costs for bounds in by_layout], axis=1)
        path = viterbi_path(scores, _SWITCH_COST)
        overruled = scores.max(axis=1) - scores[np.arange(len(path)), path] >= _CLEAR_EVIDENCE
        if overruled.sum() >= _SHUFFLED_SHARE * sample.is_aligned.sum():
            path = viterbi_path(scores, _SHUFFLED_SWITCH_COST)
        chosen = by_layout[0]
        for index, bounds in enumerate(by_layout):
            chosen[path == index] = bounds[path == index]
        return chosen

    def umis(self, reads: FlowReads, costs: Costs, bounds: NDArray[Any]) -> Ragged | None:
        """Those that the file declares, or else those within the reads."""
        return reads.umis or read_umis(self.layouts, reads, costs, bounds)
