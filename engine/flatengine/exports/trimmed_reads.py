"""Every read as it was called, without key, barcode and adapters, in a FASTQ file for each library."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import polars as pl
from xopen import xopen

from flatengine.core.files import whole_output, writing
from flatengine.core.jobs import Progress
from flatengine.core.ragged import Ragged
from flatengine.core.words import counted
from flatengine.exports.destinations import check_destinations, sample_paths
from flatengine.exports.request import Request, Written
from flatengine.matcher.evidence.qualities import MAX_QUALITY, base_qualities
from flatengine.reads.flows import FlowEvidence
from flatengine.runs.matching.run import MatchRun
from flatengine.tables.text import as_lines

_OFFSET, _HIGHEST = 33, 93  # of FASTQ's qualities
_RECORDS = 50_000  # that are spelt out at once
_STATED_COUNT = r"(?i)[;_|](size|counts?|reads)[=:]\d+;?"  # which other programs would go on reading as one


def _records(reads: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """FASTQ has no counts, so a collapsed read is written once for each that it stands for, and numbered. A UMI ends
    the name, as umi_tools writes it."""
    name, umi = pl.col("read"), pl.col("umi")
    name = name.str.replace(_STATED_COUNT, "")
    name = pl.when(pl.col("count") > 1).then(pl.format("{}.{}", name, "copy")).otherwise(name)
    has_umi = name.str.extract("[_:]([ACGTN]+)(/[12])?$") == umi
    name = pl.when(umi.is_null() | has_umi.fill_null(False)).then(name).otherwise(pl.format("{}_{}", name, umi))
    counts = reads["count"].to_numpy().astype(np.int64)
    firsts, total = counts.cumsum() - counts, int(counts.sum())
    for start in range(0, total, _RECORDS):
        numbers = np.arange(start, min(start + _RECORDS, total))
        rows = firsts.searchsorted(numbers, "right") - 1
        copies = reads[rows].with_columns(copy=numbers - firsts[rows] + 1)
        yield copies.select("library", record=pl.format("@{}\n{}\n+\n{}", name, "called", "qualities"))


def write_trimmed_reads(request: Request[MatchRun]) -> Written:
    """Files are opened only to be added to, since a plate may have more barcodes than a process may have files."""
    run, stored = request.run, request.run.stored
    paths = sample_paths(request.path, [request.sample] if request.sample else run.sample_names)
    check_destinations(paths.values(), run.provenance.protected)
    tally, unqualified = Counter[bool](), set[FlowEvidence]()
    with ExitStack() as stack:
        drafts = {name: stack.enter_context(whole_output(path)) for name, path in paths.items()}

        def add(name: str, lines: memoryview | bytes) -> None:
            with writing(paths[name]), xopen(drafts[name], "ab", threads=0) as file:
                file.write(lines)

        for number, batch in enumerate(stored.batches):
            reads = stored.batch_reads(batch)
            if not (wanted := reads["library"].is_in(list(paths))).any():
                continue
            qualities, are_given = base_qualities(stored, batch)
            if not are_given:
                unqualified.add(run.summary.sources[reads["source"][0]].run.evidence)
            letters = Ragged(np.minimum(qualities.values, _HIGHEST) + _OFFSET, qualities.offsets).as_strings()
            reads = reads.with_columns(qualities=letters, has_bases=pl.col("called") != "").filter(wanted)
            tally.update(dict(reads.group_by("has_bases").agg(pl.col("count").cast(pl.Int64).sum()).iter_rows()))
            for records in _records(reads.filter("has_bases")):
                yield Progress("Writing the reads", number / len(stored.batches))
                for (name,), own in records.group_by("library"):
                    add(name, as_lines(own.select("record")))
        for name in paths:
            if not drafts[name].exists():
                add(name, b"")
    files = f" in {len(paths):,} files" * (len(paths) > 1)
    notes = {
        f"That is {counted(tally[True], 'read')}{files}.": True,
        f"Left out, for want of a key or of any base after trimming: {counted(tally[False], 'read')}.": tally[False],
        "Where the input has no qualities, they are the signal model's.": unqualified - {FlowEvidence.CALLS},
        f"Base calls without qualities are given {MAX_QUALITY}.": FlowEvidence.CALLS in unqualified,
    }
    return [note for note, holds in notes.items() if holds]
