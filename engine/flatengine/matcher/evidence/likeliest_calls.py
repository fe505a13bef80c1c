"""The likeliest candidate calls of a flowgram, with their posteriors. This goes beyond Vacic et al. 2008.

A call gives each flow a run length. Only some calls are those of a sequence: a base that was flowed and not taken up
cannot be the next one. That depends on the last positive flow alone, so the possible calls are the paths of a Markov
chain over the positive flows. The k-best Viterbi algorithm lists them, and the forward algorithm sums them all.
"""

import numpy as np
from numpy.typing import NDArray

FORBIDDEN = 1e4  # nats: stands for the infinite cost of a length that a flow cannot have


def likeliest_calls(
    lengths: NDArray[np.int64], costs: NDArray[np.float64], earlier: NDArray[np.int32], count: int
) -> list[tuple[NDArray[np.int64], float]]:
    """Up to `count` calls with at least one base, the likeliest first: each flow's run length, and the posterior.

    The prior is flat over the possible calls, so posterior = exp(-cost) / sum of exp(-cost) over all of them.
    `lengths` and `costs` (negative log-likelihoods, in nats) are [flow, option]. `earlier` is each flow's previous flow
    of the same base, or negative.
    """
    flows, options = lengths.shape
    # Costs are counted from the call in which every flow is negative, so a path pays only at its positive flows.
    negative = np.where(lengths == 0, costs, FORBIDDEN).min(axis=1)
    gains = np.where(lengths > 0, costs - negative[:, None], np.inf)
    # Row 0 is the start, and row f + 1 holds the paths whose last positive flow is f.
    best = np.full((flows + 1, count), np.inf)  # the costs of the cheapest paths
    totals = np.zeros(flows + 1)  # the log of the summed likelihood of all paths
    steps = np.zeros((flows + 1, count, 3), np.int64)  # the row and rank that a path comes from, and its option
    best[0, 0] = 0
    for flow in range(flows):
        rows = np.append(0, np.arange(max(earlier[flow] + 1, 0), flow) + 1)
        extended = best[rows, :, None] + gains[flow]
        chosen = extended.argsort(axis=None, kind="stable")[:count]
        row, rank, option = np.unravel_index(chosen, (len(rows), count, options))
        best[flow + 1] = extended.ravel()[chosen]
        steps[flow + 1] = np.column_stack([rows[row], rank, option])
        totals[flow + 1] = np.logaddexp.reduce(totals[rows]) + np.logaddexp.reduce(-gains[flow])

    calls = []
    total = np.logaddexp.reduce(totals[1:])
    for end in best[1:].argsort(axis=None, kind="stable")[:count]:
        last, end_rank = divmod(int(end) + count, count)
        cost = best[last, end_rank]
        if cost + negative.sum() >= FORBIDDEN:
            break
        call = np.zeros(flows, np.int64)
        while last:
            flow = last - 1
            last, end_rank, taken = steps[last, end_rank]
            call[flow] = lengths[flow, taken]
        calls.append((call, float(np.exp(-cost - total))))
    return calls
