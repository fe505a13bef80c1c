"""Null models: the chance of each run length in a sequence that has nothing to do with the read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import expand_ranges
from flatengine.core.bases import UNKNOWN, encode
from flatengine.core.ragged import Ragged
from flatengine.genome.index import Genome
from flatengine.reads.flow_space import to_flows

LONGEST_RUN = 31


class Null(NamedTuple):
    chances: NDArray[np.float64]  # [previous base or UNKNOWN, base flowed, length]
    real_sequences_only: bool  # whether run lengths that no sequence would give have no chance


def markov_null(genome: Genome) -> Null:
    """Each base follows the one before as often as it does in the genome."""
    # The added counts keep a tiny or one-sided reference from making ordinary sequences look rare.
    counts = genome.transitions + 100
    following = np.vstack([counts, counts.sum(0)])
    following = following / following.sum(1, keepdims=True)
    chances = following[:, :, None] * following.diagonal()[:, None] ** np.arange(-1, LONGEST_RUN)
    chances[:, :, 0] = 1
    return Null(chances, True)


def paper_null(genome: Genome, order: str) -> Null:
    """Each flow's length is drawn by itself, as often as it occurs in samples of the genome in flow space."""
    starts = np.linspace(genome.starts[0], genome.starts[-1], 500, endpoint=False).astype(np.int64)
    windows = genome.codes_at(starts[:, None] + np.arange(200))
    samples = Ragged.from_rows([window[window != UNKNOWN] for window in windows], np.uint8)
    flows = to_flows(samples, order)
    places = expand_ranges(0, flows.lengths)
    bases = encode(order)[places % len(order)]
    counts = np.tile(0.3 ** np.arange(LONGEST_RUN + 1), (4, 1))
    np.add.at(counts, (bases, np.minimum(flows.values // 100, LONGEST_RUN)), 1)
    return Null(np.tile(counts / counts.sum(1, keepdims=True), (5, 1, 1)), False)
