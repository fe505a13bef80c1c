"""A batch of a kept run's hits, with their reads' flows, as the caller's kernels take them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray
from flatengine.core.bases import encode
from flatengine.core.ragged import Ragged
from flatengine.libprep.trim.inserts import INSERT
from flatengine.matcher.scoring.inserts import Inserts, call_inserts
from flatengine.matcher.stored.edits import edit_records
from flatengine.matcher.stored.files import RunFiles
from flatengine.matcher.summary import Source
from flatengine.matcher.variants.axis import Axis
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.costs import Costs, cost_table
from flatengine.signals.model import SignalModel

ALIGNED_HIT = np.dtype(
    [
        ("key", "i8"),  # of its leftmost base
        ("read_id", "u4"),
        ("probability", "f4"),
        ("lot", "f4"),  # from 0 to 1, as if at random, but fixed for the read: it chooses which reads a sample has
        *((name, "i4") for name in ("read", "length", "reverse", "count")),
    ],
    align=True,
)
_MIN_PROBABILITY = 0.2  # of a hit that takes part. A guess: a read of up to four identical copies does.
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples fill the interval from 0 to 1 evenly
HIT_COLUMNS = ("read_id", "library", "count", "reference", "contig", "start", "end", "strand", "probability", "edits")
_BOUNDS = ("first", "last", "shared5", "shared3")


class AlignedReads(NamedTuple):
    hits: NDArray[Any]  # of ALIGNED_HIT
    edits: Ragged  # of HIT_EDIT_RECORD, a row for each hit
    inserts: Inserts  # of all the batch's reads; empty for those without a hit here
    qualities: ByteArray  # of the called bases, where they are all the evidence; otherwise empty


class AlignedBatch(NamedTuple):
    reads: AlignedReads
    costs: Costs
    source: int
    evidence: FlowEvidence


def read_aligned(
    files: RunFiles, batch: int, hits: pl.DataFrame, axis: Axis, sources: Sequence[tuple[Source, SignalModel]]
) -> AlignedBatch:
    """`hits` are some or all of one batch's."""
    hits = hits.filter(pl.col("probability") >= _MIN_PROBABILITY)
    records = np.empty(len(hits), ALIGNED_HIT)
    records["key"], records["reverse"] = axis.keys(hits, "start"), hits["strand"] == "-"
    records["length"] = hits["end"] - hits["start"] + 1
    for name in "read_id", "probability", "count":
        records[name] = hits[name].to_numpy()
    records["read"], records["lot"] = records["read_id"] - batch, (records["read_id"] + 0.5) * _GOLDEN_RATIO % 1

    rows = files.reads([batch]).select("source", *_BOUNDS).collect()
    source, model = sources[rows["source"][0]]
    bounds = np.zeros(len(rows), INSERT)
    bounds["last"] = -1
    for name in _BOUNDS:
        bounds[name][records["read"]] = rows[name].to_numpy()[records["read"]]
    costs = cost_table(source.run.evidence, model)
    inserts = call_inserts(files.flow_values(batch), encode(source.run.order), bounds, costs)
    given = files.extras(batch).qualities if source.run.evidence is FlowEvidence.CALLS else None
    qualities = given.take(np.unique(records["read"])).values if given else np.empty(0, np.uint8)
    return AlignedBatch(
        AlignedReads(records, edit_records(hits["edits"]), inserts, qualities),
        costs,
        rows["source"][0],
        source.run.evidence,
    )
