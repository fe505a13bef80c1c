"""One scale for every kind of read: a flow's value as a signal, in bases."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from flatengine.reads.flows import MAX_VALUE, FlowEvidence
from flatengine.reads.probabilities import VALUE_COUNT, called_run_lengths, log_probabilities

_CEILINGS = (12, 20)  # the longest runs that Ultima's base callers report. From their read groups' `mc`.


@cache
def signal_table(evidence: FlowEvidence) -> NDArray[np.float32]:
    """Each flow value in bases. Probabilities p of one base less, the call and one more become the signal that gives
    them if noise is normal: call + ln(p₊ / p₋) / (2 ln(p₀² / p₊p₋))."""
    if evidence is not FlowEvidence.PROBABILITIES:
        return (np.arange(MAX_VALUE + 1) / 100).astype(np.float32)
    values = np.arange(VALUE_COUNT)
    less, own, more = log_probabilities(values[:, None], np.arange(-1, 2)).T
    offsets = (more - less) / (2 * np.maximum(2 * own - more - less, 1))
    calls = called_run_lengths(values)
    is_marked = np.isin(calls, _CEILINGS) & (more > np.log(0.4))  # the reader marks it so
    # Only a ceiling gets exactly a half.
    return (calls + np.where(is_marked, 0.5, offsets.clip(-0.49, 0.49))).astype(np.float32)


def is_ceiling(signals: NDArray[np.float32], evidence: FlowEvidence) -> NDArray[np.bool_]:
    """Whether each is the most that the base caller reports, so that the run may be longer."""
    return (signals % 1 == 0.5) & (evidence is FlowEvidence.PROBABILITIES)
