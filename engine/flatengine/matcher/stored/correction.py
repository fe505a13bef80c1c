"""A read as its signals say that it was: the base call, with the miscalls that a hit reveals put right.

A hit lists every difference from the genome. Those that the signals are sure of are the sample's own, so they stay,
and so do substitutions and clipped ends. A read without flow evidence is never changed.
"""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import polars as pl

from flatengine.bam.cigars import parse_cigars
from flatengine.bam.format import DELETION, INSERTION, SOFT_CLIP
from flatengine.core.arrays import IntArray
from flatengine.core.kernels import kernel
from flatengine.core.ragged import Ragged
from flatengine.matcher.stored.changes import change_table
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.costs import IMPOSSIBLE, LENGTH_SLOTS, NAT, Costs, cost_table, slot_lengths
from flatengine.signals.model import SignalModel

# Signals are sure of a call if they make it so many times likelier than the genome's length. It is a choice, the
# same as in `SignalModel.confident_miscall_fraction`, and leans to the read: under 1% of sites are true indels.
SURE_ODDS = 100
_CYCLE = 4  # flows; a substitution shows as a base lost and a base gained within about one cycle


@lru_cache(maxsize=8)
def _costs(evidence: FlowEvidence, model: SignalModel) -> Costs:
    """Without slips: they look like a clean run of another length, so they are fitted to a sample's indels too."""
    return cost_table(evidence, replace(model, slip_shares=(0.0,) * len(model.slip_shares)))


def _cost_of(costs: Costs, flows: pl.DataFrame, length: str) -> IntArray:
    values, bases = flows["value"].to_numpy(), flows["base"].to_numpy()
    slots = flows[length].to_numpy() - slot_lengths(costs.calls[values])[:, 0]
    kept = slots.clip(0, LENGTH_SLOTS - 1)
    return np.where(slots == kept, costs.table[values, bases, kept], IMPOSSIBLE).astype(np.int64)


def _miscalls(run: StoredMatch, hits: pl.DataFrame) -> pl.DataFrame:
    """For each change its hit's `row`, how many `bases` differ by it, and whether it is a `miscall`."""
    changes = change_table(hits["changes"]).with_row_index("change")
    flows = changes.drop_nulls("flow")
    flows = flows.hstack(run.flow_values(hits["read_id"].gather(flows["row"]), flows["flow"]))
    costs = np.full(len(changes), IMPOSSIBLE)
    for (source,), own in flows.group_by("source"):
        table = _costs(run.summary.sources[source].run.evidence, run.signal_model(source))
        costs[own["change"].to_numpy()] = _cost_of(table, own, "matched") - _cost_of(table, own, "called")
    gained = pl.col("matched") - pl.col("called")
    # To mend only one half of a substitution would make an indel that is in neither the read nor the genome.
    follows = (pl.col("row").diff() == 0) & (pl.col("flow").diff() <= _CYCLE) & (gained * gained.shift() < 0)
    events = changes.with_columns(cost=costs, event=(~follows.fill_null(False)).cum_sum())
    is_doubtful = pl.sum("cost").over("event") < NAT * np.log(SURE_ODDS)
    # An N stands for a stretch of flows without any signal, so it goes with the miscall beside it.
    miscall = pl.col("miscall")
    beside = (miscall.shift(1, fill_value=False) | miscall.shift(-1, fill_value=False)).over("row")
    return events.with_columns(miscall=is_doubtful).select(
        "row", miscall | pl.col("drops_unknown") & beside, bases=gained.abs().fill_null(1)
    )


@kernel
def _mend(called: Ragged, matched: Ragged, cigars: Ragged, miscalls: Ragged, mended: Ragged) -> None:
    """`miscalls` has a flag for each inserted, deleted or mismatched base: set where the genome's reading is taken."""
    size = 0
    for row in range(len(called.offsets) - 1):
        at, place, edit = called.offsets[row], matched.offsets[row], miscalls.offsets[row]
        for item in cigars.values[cigars.offsets[row] : cigars.offsets[row + 1]]:
            operation = item & 15
            in_read, in_genome = operation != DELETION, operation != INSERTION and operation != SOFT_CLIP
            for _ in range(item >> 4):
                base, other = called.values[at] if in_read else 0, matched.values[place] if in_genome else 0
                if base != other and operation != SOFT_CLIP and edit < miscalls.offsets[row + 1]:
                    base, edit = other if miscalls.values[edit] else base, edit + 1
                if base:
                    mended.values[size], size = base, size + 1
                at, place = at + in_read, place + in_genome
        mended.offsets[row + 1] = size


def _corrected(run: StoredMatch, rows: pl.Series) -> pl.Series:
    hits = rows.struct.unnest()
    changed = hits["changes"].str.contains(r"\d>").fill_null(False).to_numpy()  # in some flow
    if not changed.any():
        return hits["called"]
    others = hits.filter(changed)
    changes = _miscalls(run, others)
    bases = changes["bases"].to_numpy()
    flags = changes["miscall"].to_numpy().repeat(bases)
    miscalls = Ragged.from_lengths(flags, np.bincount(changes["row"], bases, len(others)).astype(np.int64))
    called, matched = Ragged.from_strings(others["called"]), Ragged.from_strings(others["matched"])
    mended = Ragged.empty(called.lengths + miscalls.lengths)
    _mend(called, matched, parse_cigars(others["cigar"], np.zeros(len(others), bool)), miscalls, mended)
    return hits["called"].clone().scatter(np.flatnonzero(changed), mended.as_strings())


def corrected(run: StoredMatch) -> pl.Expr:
    """The column `corrected`, for any rows of the run's hits."""
    if all(source.run.evidence is FlowEvidence.CALLS for source in run.summary.sources):
        return pl.col("called").alias("corrected")
    hits = pl.struct("read_id", "called", "matched", "cigar", "changes")
    return hits.map_batches(partial(_corrected, run), pl.String, is_elementwise=True).alias("corrected")
