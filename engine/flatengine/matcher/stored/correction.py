"""A read as its signals say that it was: the base call, with the miscalls that a hit reveals put right.

A hit lists every difference from the genome. The sample's variants stay, and so do other differences that the signals
are sure of, substitutions and clipped ends. A read without flow evidence is never changed.
"""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.matcher.stored.descriptions import apply_edits, sequence_codes, sequence_text
from flatengine.matcher.stored.edits import edit_records, edit_table
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.matcher.stored.site_odds import site_odds, with_site_odds
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.costs import IMPOSSIBLE, LENGTHS_PER_VALUE, NAT, Costs, cost_table, slot_lengths
from flatengine.signals.model import CONFIDENT_ODDS, SignalModel
from flatengine.verdicts import VARIANTS, Verdicts

# A substitution shows as a base lost and a base gained at most so many flows apart. A guess: one cycle of four bases.
SUBSTITUTION_FLOWS = 4


@lru_cache(maxsize=8)
def _costs(evidence: FlowEvidence, model: SignalModel) -> Costs:
    """The costs without slips, which are clean signals of a wrong length: the fit takes true indels for slips too."""
    return cost_table(evidence, replace(model, slip_shares=(0.0,) * len(model.slip_shares)))


def _cost_of(costs: Costs, flows: pl.DataFrame, length: str) -> IntArray:
    """-log P(value | run length) of each flow, over that of its likeliest length, in units of 1/NAT nats."""
    values, bases = flows["value"].to_numpy(), flows["base"].to_numpy()
    slots = flows[length].to_numpy() - slot_lengths(costs.calls[values])[:, 0]
    kept = slots.clip(0, LENGTHS_PER_VALUE - 1)
    return np.where(slots == kept, costs.table[values, bases, kept], IMPOSSIBLE).astype(np.int64)


def _miscalls(run: StoredMatch, odds: pl.DataFrame, hits: pl.DataFrame) -> NDArray[np.bool_]:
    """Whether each edit of the hits puts a miscall right.

    It does if P(signals | call) / P(signals | genome), over the flows of one event, is less than the odds against the
    call. Those are the site's where all its reads have settled them. Elsewhere they are CONFIDENT_ODDS, which leans to
    the read, since under 1% of sites are true indels.
    """
    row, flow, kind = pl.col("row"), pl.col("flow"), pl.col("kind")
    begins_change = ~((row.diff() == 0) & (flow.diff() == 0)).fill_null(False)
    gained = pl.col("length") * (kind.is_in(["insertion", "clip"]).cast(pl.Int32) - (kind == "deletion"))
    edits = edit_table(hits["edits"]).with_columns(begins_change=begins_change, lead=gained.cum_sum() - gained)
    lead = pl.col("lead") - pl.when(row.is_first_distinct()).then("lead").forward_fill()
    edits = edits.with_columns(matched=pl.col("offset") - lead)
    base = pl.coalesce("matched_base", "called_base").to_physical()
    changes = edits.filter("begins_change").with_columns(base=base).with_row_index("change")
    flows = changes.drop_nulls("flow")
    flows = flows.hstack(run.flow_values(hits["read_id"].gather(flows["row"]), flows["flow"] - 1))
    costs = np.full(len(changes), IMPOSSIBLE)
    for (source,), own in flows.group_by("source"):
        table = _costs(run.summary.sources[source].run.evidence, run.signal_model(source))
        costs[own["change"].to_numpy()] = _cost_of(table, own, "matched_length") - _cost_of(table, own, "called_length")

    # To mend only one half of a substitution would make an indel that is in neither the read nor the genome.
    gain = (pl.col("matched_length") - pl.col("called_length")).sign()
    follows = (row.diff() == 0) & (flow.diff() <= SUBSTITUTION_FLOWS) & (gain * gain.shift() < 0)
    events = with_site_odds(changes, hits, odds).with_columns(cost=costs, event=(~follows.fill_null(False)).cum_sum())
    against = -pl.col("log_odds").max().over("event").fill_null(-np.log(CONFIDENT_ODDS))
    events = events.with_columns(miscall=pl.sum("cost").over("event") < NAT * against)
    # An N stands for a stretch of flows without any signal, so it goes with the miscall beside it.
    miscall, drops_unknown = pl.col("miscall"), (kind == "insertion") & (pl.col("called_base") == "N")
    beside = (miscall.shift(1, fill_value=False) | miscall.shift(-1, fill_value=False)).over("row")
    changes = events.select("bases", miscall=miscall | drops_unknown & beside)[edits["begins_change"].cum_sum() - 1]
    # Where the sample's run is a base longer, a call that is two longer is still one too long.
    rank = pl.int_range(pl.len()) - pl.when(edits["begins_change"]).then(pl.int_range(pl.len())).forward_fill()
    return changes.select(miscall | (rank >= pl.col("bases")).fill_null(False)).to_series().to_numpy(writable=True)


def _corrected(run: StoredMatch, odds: pl.DataFrame, rows: pl.Series) -> pl.Series:
    hits = rows.rechunk().struct.unnest()
    changed = edit_table(hits["edits"]).drop_nulls("flow")["row"].unique(maintain_order=True)
    if changed.is_empty():
        return hits["called"]
    others = hits[changed]
    mended = apply_edits(sequence_codes(others["called"]), edit_records(others["edits"]), _miscalls(run, odds, others))
    return hits["called"].clone().scatter(changed, sequence_text(mended))


def corrected(run: StoredMatch, verdicts: Verdicts | None = None) -> pl.Expr:
    """The column `corrected`, for any rows of the run's hits."""
    if all(source.run.evidence is FlowEvidence.CALLS for source in run.summary.sources):
        return pl.col("called").alias("corrected")
    hits = pl.struct("read_id", "called", "edits", "library", "reference", "contig", "strand", "start", "end")
    odds = site_odds((verdicts or Verdicts()).apply(VARIANTS, run.variants().lazy()).collect())
    return hits.map_batches(partial(_corrected, run, odds), pl.String, is_elementwise=True).alias("corrected")
