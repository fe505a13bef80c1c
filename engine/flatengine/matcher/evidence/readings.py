"""The likeliest readings of a flowgram, with their posterior probabilities.

A reading gives each flow a run length. Only some readings are those of a sequence: a base that was flowed and not taken
up cannot be the next one. That depends on the last positive flow alone, so the readings are the paths of a Markov chain
over the positive flows. The k-best Viterbi algorithm lists them, and the forward algorithm sums them all.
"""

import numpy as np
from numpy.typing import NDArray

FORBIDDEN = 1e4  # nats: the cost of a length that a flow cannot have


def likeliest_readings(
    lengths: NDArray[np.int64], costs: NDArray[np.float64], earlier: NDArray[np.int32], count: int
) -> list[tuple[NDArray[np.int64], float]]:
    """Up to `count` readings with at least one base, the likeliest first, each with its share of all such readings.

    `lengths` and `costs` (minus log-likelihoods) are [flow, option]. `earlier` is each flow's previous flow of the same
    base, or negative.
    """
    flows, options = lengths.shape
    # Costs are counted from the reading in which every flow is negative, so a path pays only at its positive flows.
    negative = np.where(lengths == 0, costs, FORBIDDEN).min(axis=1)
    gains = np.where(lengths > 0, costs - negative[:, None], np.inf)
    # Row 0 is the start, and row f + 1 holds the paths whose last positive flow is f.
    best, totals = np.full((flows + 1, count), np.inf), np.zeros(flows + 1)
    steps = np.zeros((flows + 1, count, 3), np.int64)  # the row and rank that a path comes from, and its option
    best[0, 0] = 0
    for flow in range(flows):
        rows = np.append(0, np.arange(max(earlier[flow] + 1, 0), flow) + 1)
        extended = best[rows, :, None] + gains[flow]
        chosen = extended.argsort(axis=None, kind="stable")[:count]
        row, rank, option = np.unravel_index(chosen, (len(rows), count, options))
        best[flow + 1], steps[flow + 1] = extended.ravel()[chosen], np.column_stack([rows[row], rank, option])
        totals[flow + 1] = np.logaddexp.reduce(totals[rows]) + np.logaddexp.reduce(-gains[flow])

    readings, total = [], np.logaddexp.reduce(totals[1:])
    for end in best[1:].argsort(axis=None, kind="stable")[:count]:
        last, place = divmod(int(end) + count, count)
        cost, reading = best[last, place], np.zeros(flows, np.int64)
        if cost + negative.sum() >= FORBIDDEN:
            break
        while last:
            flow = last - 1
            last, place, taken = steps[last, place]
            reading[flow] = lengths[flow, taken]
        readings.append((reading, float(np.exp(-cost - total))))
    return readings
