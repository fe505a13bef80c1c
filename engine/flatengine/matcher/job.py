"""The matching job, which the window and the command line share."""

import tempfile
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from flatengine.core.files import is_descriptor, open_output, writing
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.version import __version__
from flatengine.genome.fasta import check_fasta
from flatengine.matcher.batches.batch import MatchedBatch
from flatengine.matcher.batches.sources import LayoutChangedError, Sources, Task
from flatengine.matcher.batches.tally import E_VALUES, Tally
from flatengine.matcher.calibration.census import Census, CensusTaker, count_calls
from flatengine.matcher.scoring.inserts import called_qualities
from flatengine.matcher.scoring.sequences import KeyTable
from flatengine.matcher.search.abundance import Abundance
from flatengine.matcher.search.references import References, open_references
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.files import Extras, RunWriter, writing_run
from flatengine.matcher.summary import MatchSummary
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.tables.writing import hit_lines

_SCRATCH_IN_MEMORY = 16 << 20  # bytes; more goes to a file


@dataclass(frozen=True)
class _Outputs:
    folder: Path | None
    table: Path | None
    for_bam: bool
    indexed: bool

    @property
    def scratch_folder(self) -> Path:
        """Beside the results, since the system's temporary folder is often small, or in memory."""
        table = self.table
        if table and not is_descriptor(table) and (table.is_file() or not table.exists()):
            return table.parent
        return self.folder or Path(tempfile.gettempdir())


def _take_census(settings: MatchSettings, sources: Sources, workers: Workers, outputs: _Outputs) -> Job[Census]:
    def work(task: Task) -> tuple[NDArray[Any], float]:
        called = task.matcher.calibration.inserts(task.reads).called
        return count_calls(called, task.reads.counts, settings.min_length), task.fraction

    folder = outputs.scratch_folder
    with writing(folder), tempfile.SpooledTemporaryFile(_SCRATCH_IN_MEMORY, dir=str(folder)) as scratch:
        taker = CensusTaker(scratch)
        with closing(workers.map(work, sources.tasks())) as results:
            for rows, fraction in results:
                taker.add(rows)
                yield Progress("Counting the sequences", fraction)
        return taker.finish()


def _summarise(settings: MatchSettings, sources: Sources, references: References, tally: Tally) -> MatchSummary:
    return MatchSummary(
        settings=settings,
        version=__version__,
        sources=sources.described(tally),
        libraries=tally.filled_libraries(),
        hits=tally.hits,
        bounded_reads=tally.bounded_reads,
        false_discovery_rate=tally.false_discovery_rate,
        e_values=tuple(E_VALUES.tolist()),
        chance_reads=tuple(tally.false_matches.cumsum().tolist()),
        notes=tuple(references.notes),
        search_space=next(iter(sources.matchers.values())).search.search_space,
    )


def _keep(writer: RunWriter, task: Task, batch: MatchedBatch, for_bam: bool) -> None:
    extras = Extras(called_qualities(task.reads, batch.inserts), task.reads.carried) if for_bam else Extras()
    writer.save_reads(batch.reads, task.reads.values, extras)
    axis_starts = task.matcher.references.axis_starts(batch.found.hits)
    writer.save_hits(batch.reads, task.matcher.hits_with_edits(batch), axis_starts)


def _match_all(
    settings: MatchSettings, sources: Sources, references: References, workers: Workers, outputs: _Outputs
) -> Job[MatchSummary]:
    def work(task: Task) -> tuple[Tally, memoryview | bytes, float]:
        batch = task.matcher.match(task.reads, task.first_read)
        if writer:
            _keep(writer, task, batch, outputs.for_bam)
        return batch.tally, hit_lines(batch.hits, task.first_read == 0) if outputs.table else b"", task.fraction

    tally = Tally()
    with writing_run(outputs.folder, outputs.indexed) if outputs.folder else nullcontext() as writer:
        with ExitStack() as stack:
            output = outputs.table and stack.enter_context(open_output(outputs.table))
            for batch_tally, lines, fraction in stack.enter_context(closing(workers.map(work, sources.tasks()))):
                tally.add(batch_tally)
                if output:
                    output.write(lines)
                yield Progress("Matching", fraction)
        summary = _summarise(settings, sources, references, tally)
        if writer:
            models = [matcher.calibration.model for matcher in sources.matchers.values()]
            yield from writer.finish(summary, models, references.contigs.with_columns(offset=references.offsets))
    return summary


def match(
    settings: MatchSettings,
    workers: Workers,
    folder: Path | None,
    table: Path | None = None,
    for_bam: bool = True,
    indexed: bool = True,
) -> Job[MatchSummary]:
    """Keep the run in an empty `folder`, write its hits to a TSV `table` as they come, or both.

    A run that is kept `for_bam` also has the reads' qualities and tags. One that is thrown away once its files are
    exported need not be `indexed` by position.
    """
    yield Progress("Opening the reads")
    check_fasta(settings.genome)
    files = [open_flows(path, settings.flow_order, settings.genome) for path in dict.fromkeys(settings.reads)]
    references = yield from open_references(settings, workers)
    sources = Sources(settings, files, references)
    outputs = _Outputs(folder, table, for_bam, indexed)

    yield Progress("Learning adapters and noise from the reads")
    try:
        census = yield from _take_census(settings, sources, workers, outputs)
    except LayoutChangedError:
        yield from sources.survey()
        census = yield from _take_census(settings, sources, workers, outputs)
    sources.use(Abundance(KeyTable.of(census.repeated["key"], census.repeated["reads"])))
    return (yield from _match_all(settings, sources, references, workers, outputs))
