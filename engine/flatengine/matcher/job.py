"""The matching job, which the window and the command line share."""

from contextlib import ExitStack, closing, nullcontext
from pathlib import Path

from flatengine.core.files import open_output, writing
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.version import __version__
from flatengine.genome.fasta import check_fasta
from flatengine.matcher.batches.sources import LayoutChangedError, Sources, Task
from flatengine.matcher.batches.tally import E_VALUES, Tally
from flatengine.matcher.scoring.inserts import called_qualities
from flatengine.matcher.search.references import References, open_references
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.folder import begin_run, end_run, save_batch, save_extras
from flatengine.matcher.summary import MatchSummary
from flatengine.reads.formats import open_flows
from flatengine.tables.writing import hit_lines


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
        chance_reads=tuple(tally.chance.cumsum().tolist()),
        notes=tuple(references.notes),
    )


def _match_all(
    sources: Sources, workers: Workers, folder: Path | None, table: Path | None, for_bam: bool
) -> Job[Tally]:
    def work(task: Task) -> tuple[Tally, memoryview | bytes, float]:
        batch = task.matcher.match(task.reads, task.first_read)
        if folder:
            with writing(folder):
                save_batch(folder, batch.reads, batch.hits, task.reads.values, task.first_value)
                if for_bam:
                    qualities = called_qualities(task.reads, batch.inserts)
                    save_extras(folder, task.first_read, qualities, task.reads.carried)
        return batch.tally, hit_lines(batch.hits, task.first_read == 0) if table else b"", task.fraction

    tally = Tally()
    with ExitStack() as stack:
        output = table and stack.enter_context(open_output(table))
        for batch_tally, lines, fraction in stack.enter_context(closing(workers.map(work, sources.tasks()))):
            tally.add(batch_tally)
            if output:
                output.write(lines)
            yield Progress("Matching", fraction)
    return tally


def match(
    settings: MatchSettings, workers: Workers, folder: Path | None, table: Path | None = None, for_bam: bool = True
) -> Job[MatchSummary]:
    """Keep the run in an empty `folder`, write its hits to a TSV `table` as they come, or both.

    A run that is kept `for_bam` also has the reads' qualities and tags.
    """
    yield Progress("Opening the reads")
    check_fasta(settings.genome)
    files = [open_flows(path, settings.flow_order, settings.genome) for path in dict.fromkeys(settings.reads)]
    references = yield from open_references(settings, workers)
    sources = Sources(settings, files, references)

    yield Progress("Learning adapters and noise from the reads")
    with writing(folder) if folder else nullcontext():
        if folder:
            begin_run(folder)
        try:
            tally = yield from _match_all(sources, workers, folder, table, for_bam)
        except LayoutChangedError:
            yield from sources.survey()
            tally = yield from _match_all(sources, workers, folder, table, for_bam)  # the same batches, written over
        summary = _summarise(settings, sources, references, tally)
        if folder:
            models = [matcher.calibration.model for matcher in sources.matchers.values()]
            end_run(folder, summary, models, references.contigs)
    return summary
