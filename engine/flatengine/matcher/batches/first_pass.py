"""The first pass over a run's reads. It trims them and counts their base calls, for the prior by abundance."""

import io
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.files import writing
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.keyed_spool import KeyedSpool
from flatengine.libprep.trim.inserts import INSERT
from flatengine.matcher.batches.sources import LayoutChangedError, Sources, Task
from flatengine.matcher.calibration.census import COUNTED, Census, count_calls, sum_up
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.summary import are_long_inserts

_SCRATCH_IN_MEMORY = 16 << 20  # bytes; more go to a file


@contextmanager
def scratch_in(folder: Path) -> Iterator[IO[bytes]]:
    with writing(folder), tempfile.SpooledTemporaryFile(_SCRATCH_IN_MEMORY, dir=str(folder)) as scratch:
        yield scratch


class FirstPass:
    """It keeps where the inserts lie in `scratch`, so that no read is trimmed twice."""

    def __init__(self, settings: MatchSettings, sources: Sources, folder: Path, scratch: IO[bytes]) -> None:
        self._sources, self._folder, self._scratch = sources, folder, scratch
        # A raised minimum only sets reads aside: they are counted all the same, lest longer sequences explain them.
        self._min_length = max(min(settings.min_length, MatchSettings.min_length) - 1, 1)
        self._sizes: list[int] = []  # of each task's bounds, in bytes
        self._lengths = Counter[int]()  # reads by the length of their inserts

    @property
    def has_long_reads(self) -> bool:
        return are_long_inserts(self._lengths.items())

    def _work(self, task: Task) -> tuple[NDArray[Any], NDArray[Any], bytes, float]:
        inserts = task.matcher.calibration.inserts(task.reads)
        pl.from_numpy(inserts.bounds).write_ipc_stream(bounds := io.BytesIO(), compression="lz4")
        calls = count_calls(inserts.called, task.reads.counts, self._min_length)
        return calls, np.bincount(inserts.called.lengths, task.reads.counts), bounds.getvalue(), task.fraction

    def _count(self, workers: Workers) -> Job[Census]:
        self._sizes, self._lengths = [], Counter()
        self._scratch.seek(0)
        with scratch_in(self._folder) as scratch, closing(workers.map(self._work, self._sources.tasks())) as results:
            counted = KeyedSpool(scratch, COUNTED)
            for rows, lengths, bounds, fraction in results:
                counted.add(rows)
                self._lengths.update(dict(enumerate(lengths.tolist())))
                self._sizes.append(self._scratch.write(bounds))
                yield Progress("Counting the sequences", fraction)
            return sum_up(counted)

    def run(self, workers: Workers) -> Job[Census]:
        try:
            return (yield from self._count(workers))
        except LayoutChangedError:
            yield from self._sources.survey()
            return (yield from self._count(workers))

    def trimmed_tasks(self) -> Iterator[tuple[Task, NDArray[Any]]]:
        """The tasks again, each with an INSERT for each of its reads."""
        self._scratch.seek(0)
        for task, size in zip(self._sources.tasks(), self._sizes, strict=True):
            bounds = pl.read_ipc_stream(self._scratch.read(size)).to_numpy(structured=True)
            yield task, bounds.astype(INSERT)
