"""The likeliest other ways to call one read, and where each occurs in the genome."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.bases import UNKNOWN, decode, encode
from flatengine.core.ragged import Ragged
from flatengine.genome.index import Genome
from flatengine.libprep.trim.inserts import INSERT
from flatengine.matcher.evidence.explanation import StoredRead, stored_read
from flatengine.matcher.evidence.likeliest_calls import FORBIDDEN, likeliest_calls
from flatengine.matcher.scoring.inserts import call_inserts
from flatengine.matcher.search.hits import (
    EDIT,
    EXTRA,
    HIT,
    MISSING,
    TOO_MANY_LOCI,
    Found,
    is_exact,
    select,
)
from flatengine.matcher.search.references import References
from flatengine.matcher.search.searcher import FlowgramSearch
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.descriptions import changes_text, list_edits
from flatengine.matcher.stored.edits import edit_lists
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.reads.flow_space import to_flows
from flatengine.reads.flows import CALL_ORDER, MAX_FLOWS, FlowEvidence
from flatengine.signals.costs import NAT, cost_table, slot_lengths
from flatengine.signals.model import DEFAULT_MODEL

# Bases: the shortest call that is looked up. A guess: anything shorter occurs all over a genome by chance.
_MIN_LOOKUP_LENGTH = 12


def _scored_calls(read: StoredRead, count: int) -> list[tuple[str, float | None, IntArray]]:
    """Each one's sequence, its posterior given the flows alone, and the bases that it adds to each flow of the read."""
    inserts, bounds = read.inserts, read.inserts.bounds[0]
    flows = np.arange(bounds["first"], bounds["last"] + 1)
    values, bases = inserts.reads.values[flows], inserts.order[flows]
    shared = bounds["shared5"] * (flows == bounds["first"]) + bounds["shared3"] * (flows == bounds["last"])
    called = read.costs.calls[values].astype(int)
    lengths = slot_lengths(called)
    costs = np.where(lengths >= shared[:, None], read.costs.table[values, bases] / NAT, FORBIDDEN)
    return [
        (decode(bases.repeat(np.maximum(call - shared, 0))), posterior, np.pad(call - called, (flows[0], 0)))
        for call, posterior in likeliest_calls(lengths, costs, inserts.earlier[flows] - flows[0], count)
    ]


def _flow_edits(read: StoredRead, gains: Sequence[IntArray]) -> Ragged:
    """The edits of each call, as if it were a hit. `gains` has the bases that each adds to each flow."""
    called = read.inserts.called.values
    called_flows = read.inserts.called_flows[: len(called)] + (called == UNKNOWN)  # an N precedes the next flow's bases
    flows = Ragged.from_rows((np.arange(len(gain)).repeat(np.abs(gain)) for gain in gains), np.int64)
    # Bases are added after a flow's run, or taken from its end.
    steps = np.concatenate([np.arange(bases, 0) if bases < 0 else np.zeros(bases) for gain in gains for bases in gain])
    hits, edits = np.zeros(len(gains), HIT), np.zeros(len(steps), EDIT)
    hits["first_edit"], hits["last_edit"] = flows.offsets[:-1], flows.offsets[1:]
    edits["kind"] = np.where(steps < 0, EXTRA, MISSING)
    edits["at"] = called_flows.searchsorted(flows.values, "right") + steps
    edits["flow"] = flows.values
    edits["base"] = read.inserts.order[flows.values]
    found = Found(hits, edits, np.zeros(1, np.uint8))
    return list_edits(read.inserts, read.costs.calls, read.source.run.evidence, found)


def _occurrences(sequences: Sequence[str], genome: Genome) -> tuple[pl.DataFrame, NDArray[np.bool_]]:
    """The exact loci of each sequence by its `row`, and whether it has too many to list."""
    costs = cost_table(FlowEvidence.CALLS, DEFAULT_MODEL)
    flows = to_flows(Ragged.from_rows(map(encode, sequences), np.uint8), CALL_ORDER)
    bounds = np.zeros(flows.rows, INSERT)
    bounds["last"] = flows.lengths - 1
    inserts = call_inserts(
        flows, np.resize(encode(CALL_ORDER), min(flows.lengths.max(initial=1), MAX_FLOWS)), bounds, costs
    )
    search = FlowgramSearch(MatchSettings(genome.path, (), min_length=_MIN_LOOKUP_LENGTH), (genome,), CALL_ORDER)
    found = search.find(inserts, costs, np.arange(flows.rows))
    hits = select(found.hits, is_exact(found.hits))
    loci = References([genome], None).loci(hits).drop("reference")
    return loci.with_columns(row=hits["read"].astype(np.uint32)), found.flags & TOO_MANY_LOCI > 0


def alternative_calls(run: StoredMatch, read_id: int, genome: Genome | None, count: int = 10) -> pl.DataFrame:
    """The likeliest calls: `sequence`, `probability` from the signals alone, `changes` and `edits`.

    With a genome they also have `loci` and `repetitive`. The edits are those of flows only, and say nothing of an N.
    A read without signals has only its base call, whose probability is null.
    """
    read = stored_read(run, read_id)
    has_flows = len(read.inserts.called.values) > 0 and read.source.run.evidence is not FlowEvidence.CALLS
    as_called = (decode(read.inserts.called.values), None, np.zeros(1, np.int64))
    scored = _scored_calls(read, count) if has_flows else []
    sequences, posteriors, gains = zip(*scored or [as_called], strict=True)
    edits = _flow_edits(read, gains)
    calls = pl.DataFrame(
        {
            "sequence": sequences,
            "probability": pl.Series(posteriors, dtype=pl.Float64),
            "changes": changes_text(edits),
            "edits": edit_lists(edits),
        }
    )
    if not genome:
        return calls
    loci, repetitive = _occurrences(calls["sequence"].to_list(), genome)
    listed = loci.group_by("row").agg(loci=pl.struct("contig", "start", "end", "strand"))
    calls = calls.with_row_index("row").join(listed, "row", "left", maintain_order="left").drop("row")
    return calls.with_columns(pl.col("loci").fill_null([]), repetitive=repetitive)
