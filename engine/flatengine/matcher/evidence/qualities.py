"""The quality of each called base of a kept run: the file's, or else what the signal model makes of its flow."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import NO_QUALITY
from flatengine.core.bases import UNKNOWN
from flatengine.core.ragged import Ragged, row_ids
from flatengine.matcher.evidence.explanation import stored_reads
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.costs import NAT, cost_table, slot_lengths
from flatengine.signals.model import SignalModel

MAX_QUALITY = 40  # as the instruments' own callers give at most; it also stands where nothing tells a quality
_DOUBTED_BASES = 4  # of a run, from its end; the cost table has no length that is shorter still


@lru_cache(maxsize=8)
def _quality_table(evidence: FlowEvidence, model: SignalModel) -> NDArray[np.uint8]:
    """[value, base, bases that follow in the run]. A base is wrong if the run ends before it, and the last one also
    answers for a run that is longer than its call."""
    costs = cost_table(evidence, model)
    lengths = slot_lengths(costs.calls)[:, None]
    priors = 0.25 ** np.maximum(lengths - 1, 0)  # as in random bases, where a flow is about as often 0 as 1
    posteriors = priors * np.exp(-costs.table / NAT)
    posteriors /= posteriors.sum(2, keepdims=True)
    excess = lengths - costs.calls[:, None, None]
    wrong = [excess != 0, *(excess < -following for following in range(1, _DOUBTED_BASES))]
    errors = np.stack([(posteriors * each).sum(2) for each in wrong], axis=2)
    return np.rint(-10 * np.log10(np.maximum(errors, 10 ** (-MAX_QUALITY / 10)))).astype(np.uint8)


def _modelled(run: StoredMatch, batch: int) -> Ragged:
    rows = run.batch_reads(batch)
    reads = stored_reads(run, rows, run.batch_flows(batch))
    called, evidence = reads.inserts.called, reads.source.run.evidence
    if evidence is FlowEvidence.CALLS:
        qualities = np.full(len(called.values), MAX_QUALITY, np.uint8)
    else:
        flows = reads.inserts.reads.offsets[row_ids(called.offsets)] + reads.inserts.called_flows[: len(called.values)]
        following = sum(np.append(flows[step:] == flows[:-step], [False] * step)[: len(flows)] for step in (1, 2, 3))
        table = _quality_table(evidence, run.signal_model(rows["source"][0]))
        qualities = table[reads.inserts.reads.values[flows], called.values & 3, following]
    return Ragged(qualities * (called.values != UNKNOWN), called.offsets)


def base_qualities(run: StoredMatch, batch: int) -> tuple[Ragged, bool]:
    """Phred values for the `called` of each read of a batch, and whether all of them are the file's."""
    given = run.extras(batch).qualities
    if given is None:
        return _modelled(run, batch), False
    if not (lacking := given.values == NO_QUALITY).any():
        return given, True
    return Ragged(np.where(lacking, _modelled(run, batch).values, given.values), given.offsets), False
