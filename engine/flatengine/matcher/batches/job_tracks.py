"""The tracks that a job writes: for the browser, and for the coverage in its summary."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from flatengine.core.files import DRAFT_MARK, writing
from flatengine.core.jobs import Job, Workers
from flatengine.matcher.batches.batch import MatchedBatch, SourceMatcher
from flatengine.matcher.batches.sources import Sources
from flatengine.matcher.stored.track_alignments import hit_alignments
from flatengine.matcher.summary import Covered, MatchSummary
from flatengine.tracks.alignments import Alignments
from flatengine.tracks.axis import Axis
from flatengine.tracks.coverage import coverage_of
from flatengine.tracks.pages import FOLDER, Pages
from flatengine.tracks.track import Track
from flatengine.tracks.writing import TrackWriter, writing_tracks

_FEW_CONTIGS = 50  # of all references, for which the summary has the coverage. A guess: several segmented viruses.


class JobTracks:
    def __init__(self, writer: TrackWriter, is_summarised: bool) -> None:
        self._writer = writer
        self._is_summarised = is_summarised

    def add(self, matcher: SourceMatcher, batch: MatchedBatch) -> None:
        hits = batch.found.hits
        called = batch.inserts.called, hits["read"].astype(np.int64)
        starts, names = matcher.references.axis_starts(hits), self._writer.sample_names
        self._writer.add(hit_alignments(batch.hits, starts, names, *called, matcher.edits_of(batch)))

    def finish(self, summary: MatchSummary, workers: Workers) -> Job[MatchSummary]:
        yield from self._writer.finish(workers)
        if not self._is_summarised:
            return summary
        pages, unrevised = Pages(self._writer.folder), Alignments.join([])
        coverage = coverage_of([Track(pages, self._writer.axis, [each.name], unrevised) for each in summary.libraries])
        rows = [*coverage.references.drop("contigs").iter_rows(named=True), *coverage.contigs.iter_rows(named=True)]
        return replace(summary, coverage=tuple(Covered(**row) for row in rows))


@contextmanager
def job_tracks(
    sources: Sources, has_long_reads: bool, run_folder: Path | None, scratch_folder: Path
) -> Iterator[JobTracks | None]:
    """Kept in `run_folder`. Without one they are written only if the summary needs them, and then removed."""
    references = sources.references
    is_summarised = has_long_reads and len(references.contigs) <= _FEW_CONTIGS
    if not (run_folder or is_summarised):
        yield None
        return
    axis = Axis(references.contigs.with_columns(offset=references.offsets))
    names = list(dict.fromkeys(name for matcher in sources.matchers.values() for name in matcher.libraries))
    with writing(scratch_folder), ExitStack() as stack:
        parent = run_folder or stack.enter_context(
            tempfile.TemporaryDirectory("", f".flatgui{DRAFT_MARK}", scratch_folder)
        )
        yield JobTracks(stack.enter_context(writing_tracks(Path(parent, FOLDER), axis, names)), is_summarised)
