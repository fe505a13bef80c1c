"""The likeliest other ways to call one read, and where each occurs in the genome."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.bases import decode, encode
from flatengine.core.ragged import Ragged
from flatengine.genome.index import Genome
from flatengine.libprep.trimming import INSERT
from flatengine.matcher.evidence.explanation import StoredRead, stored_read
from flatengine.matcher.evidence.readings import FORBIDDEN, likeliest_readings
from flatengine.matcher.scoring.inserts import call_inserts
from flatengine.matcher.search.hits import REPETITIVE, select
from flatengine.matcher.search.references import References
from flatengine.matcher.search.searcher import FlowgramSearch, is_exact
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.changes import SEPARATOR, FlowChange
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.reads.flow_space import to_flows
from flatengine.reads.flows import CALL_ORDER, MAX_FLOWS, FlowEvidence
from flatengine.signals.costs import NAT, cost_table, slot_lengths
from flatengine.signals.model import DEFAULT_MODEL


def _calls(read: StoredRead, count: int) -> Iterator[tuple[str, float, str]]:
    """The likeliest sequences that could give the read's flows, each with its probability and its changes."""
    inserts, bounds = read.inserts, read.inserts.bounds[0]
    flows = np.arange(bounds["first"], bounds["last"] + 1)
    values, bases = inserts.reads.values[flows], inserts.order[flows]
    shared = bounds["shared5"] * (flows == bounds["first"]) + bounds["shared3"] * (flows == bounds["last"])
    called = read.costs.calls[values].astype(int)
    lengths = slot_lengths(called)
    costs = np.where(lengths >= shared[:, None], read.costs.table[values, bases] / NAT, FORBIDDEN)
    has_signals = read.source.run.evidence is FlowEvidence.SIGNALS
    letters, signals = decode(bases), [value / 100 if has_signals else None for value in values.tolist()]
    for reading, probability in likeliest_readings(lengths, costs, inserts.earlier[flows] - flows[0], count):
        changes = SEPARATOR.join(
            str(FlowChange(letters[at], flows[at] + 1, signals[at], called[at], reading[at]))
            for at in np.flatnonzero(reading != called)
        )
        yield decode(bases.repeat(np.maximum(reading - shared, 0))), probability, changes


def _occurrences(sequences: Sequence[str], genome: Genome) -> tuple[pl.DataFrame, NDArray[np.bool_]]:
    """The exact loci of each sequence by its `row`, and whether it has too many to list."""
    costs, flows = (
        cost_table(FlowEvidence.CALLS, DEFAULT_MODEL),
        to_flows(Ragged.from_rows(map(encode, sequences), np.uint8), CALL_ORDER),
    )
    bounds = np.zeros(flows.rows, INSERT)
    bounds["last"] = flows.lengths - 1
    inserts = call_inserts(
        flows, np.resize(encode(CALL_ORDER), min(flows.lengths.max(initial=1), MAX_FLOWS)), bounds, costs
    )
    search = FlowgramSearch(MatchSettings(genome.path, (), min_length=12), (genome,), CALL_ORDER)
    found = search.find(inserts, costs, np.arange(flows.rows))
    hits = select(found.hits, is_exact(found.hits))
    loci = References([genome], None).loci(hits).drop("reference")
    return loci.with_columns(row=hits["read"].astype(np.uint32)), found.flags & REPETITIVE > 0


def alternative_calls(run: StoredMatch, read_id: int, genome: Genome | None, count: int = 10) -> pl.DataFrame:
    """`sequence`, `probability` from the signals alone, and `changes`; with a genome also `loci` and `repetitive`.

    A read without signals has only its call, whose probability is null.
    """
    read = stored_read(run, read_id)
    has_flows = len(read.inserts.called.values) > 0 and read.source.run.evidence is not FlowEvidence.CALLS
    schema = {"sequence": pl.String, "probability": pl.Float64, "changes": pl.String}
    rows, as_called = list(_calls(read, count)) if has_flows else [], (decode(read.inserts.called.values), None, "")
    calls = pl.DataFrame(rows or [as_called], schema, orient="row")
    if not genome:
        return calls
    loci, repetitive = _occurrences(calls["sequence"].to_list(), genome)
    listed = loci.group_by("row").agg(loci=pl.struct("contig", "start", "end", "strand"))
    calls = calls.with_row_index("row").join(listed, "row", "left", maintain_order="left").drop("row")
    return calls.with_columns(pl.col("loci").fill_null([]), repetitive=repetitive)
