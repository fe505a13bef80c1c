"""What a file of reads looks like, from its top and without a genome."""

from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from flatengine.core.errors import FileError
from flatengine.kits.layout import GivenParts, Layout
from flatengine.libprep.from_alignments.soft_clips import AlignedSample
from flatengine.libprep.from_reads.discovery import discover_layout
from flatengine.libprep.mixture import Mixture
from flatengine.libprep.umis import with_umis
from flatengine.matcher.calibration.calibration import BATCH_FLOWS, Calibration, given_parts
from flatengine.matcher.settings import MatchSettings
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.reads.flows import FlowRun
from flatengine.signals.costs import cost_table
from flatengine.signals.model import DEFAULT_MODEL

_BATCHES = 4  # from which the file's read count is extrapolated; each read group comes in batches of its own
_UMI_READS = 4_000  # in which a UMI is sought. A guess.


@dataclass(frozen=True)
class FlowPreview:
    format: str
    read_count: int  # an estimate unless `is_counted`
    is_counted: bool
    run: FlowRun
    layout: Layout
    insert_lengths: dict[int, int]  # reads of the first batch by called length
    notes: tuple[str, ...]
    sequences: int | None = None  # of a collapsed file


def preview_flows(path: Path, settings: MatchSettings | None = None) -> FlowPreview:
    """`settings` may give adapters, barcodes, a flow order, and the genome that a CRAM file needs."""
    file = open_flows(path, settings.flow_order, settings.genome) if settings else open_flows(path)
    declared = file.read_count
    rest = filter(len, file.batches(BATCH_FLOWS))
    batches = list(islice(rest, _BATCHES if declared is None else 1))
    if not batches:
        raise FileError(path, "the file holds no reads")
    reads = batches[0]
    # The top of a collapsed file has its commonest sequences, and so tells nothing of its total.
    is_collapsed = any(batch.counts.max() > 1 for batch in batches)
    sizes = [(len(batch), int(batch.counts.sum())) for batch in chain(batches, rest if is_collapsed else ())]
    sequences, seen = map(sum, zip(*sizes, strict=True))
    is_whole = is_collapsed or len(batches) < _BATCHES
    layout = discover_layout(reads, given_parts(settings.of_file(path)) if settings else GivenParts())
    costs = cost_table(reads.run.evidence, DEFAULT_MODEL)
    layout = with_umis(layout, AlignedSample.of(reads.slice(0, _UMI_READS), costs, references=()))
    inserts = Calibration(reads.run, Mixture((layout,)), DEFAULT_MODEL, "").inserts(reads)
    lengths = np.bincount(inserts.called.lengths, reads.counts * inserts.bounds["has_key"]).astype(int).tolist()
    return FlowPreview(
        format=file.format,
        read_count=declared or (seen if is_whole else round(seen / max(batches[-1].fraction, 1e-6))),
        is_counted=is_whole,
        run=reads.run,
        layout=layout,
        insert_lengths={length: count for length, count in enumerate(lengths) if count},
        notes=tuple(file.notes),
        sequences=sequences if is_collapsed else None,
    )
