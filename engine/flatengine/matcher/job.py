"""The matching job, which the window and the command line share."""

import tempfile
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from flatengine.core.errors import FlatError
from flatengine.core.files import is_descriptor, open_output
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.version import __version__
from flatengine.genome.fasta import check_fasta
from flatengine.matcher.batches.batch import MatchedBatch
from flatengine.matcher.batches.first_pass import FirstPass, scratch_in
from flatengine.matcher.batches.job_tracks import job_tracks
from flatengine.matcher.batches.sources import Sources, Task
from flatengine.matcher.batches.tally import E_VALUES, Tally
from flatengine.matcher.scoring.inserts import called_qualities
from flatengine.matcher.search.references import References, open_references
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.files import Extras, RunWriter, writing_run
from flatengine.matcher.summary import MatchSummary
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.model import SignalModel
from flatengine.tables.writing import hit_lines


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


def _summarise(settings: MatchSettings, sources: Sources, tally: Tally) -> MatchSummary:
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
        notes=tuple(sources.references.notes),
        search_space=next(iter(sources.matchers.values())).search.search_space,
        abundant_sequences=sources.learnt.abundant_sequences,
        known_rnas=sources.learnt.known_rnas,
    )


def _keep(writer: RunWriter, task: Task, batch: MatchedBatch, for_bam: bool) -> None:
    may_call = task.matcher.search.settings.call_variants != "no" and task.reads.run.evidence is FlowEvidence.CALLS
    qualities = called_qualities(task.reads, batch.inserts) if for_bam or may_call else None
    extras = Extras(qualities, task.reads.carried if for_bam else None)
    writer.save_reads(batch.reads, task.reads.values, extras)
    axis_starts = task.matcher.references.axis_starts(batch.found.hits)
    writer.save_hits(batch.reads, task.matcher.hits_with_edits(batch), axis_starts)


def _with_variants(
    summary: MatchSummary, writer: RunWriter, references: References, models: list[SignalModel], workers: Workers
) -> Job[MatchSummary]:
    """Call the variants and save them, if the settings ask for that."""
    settings = summary.settings
    is_expected = settings.keep == "all" and (summary.has_long_reads or settings.ploidy)
    if not {"yes": True, "no": False, "auto": is_expected}[settings.call_variants]:
        return summary
    from flatengine.matcher.variants.calling import call_variants  # other runs start sooner without it

    with scratch_in(writer.folder) as scratch:
        called = yield from call_variants(writer.folder, summary, references, models, workers, scratch)
    writer.save_variants(called.variants)
    writer.save_effects(references.effects_of(called.variants))
    return replace(summary, ploidies=called.ploidies)


def _match_all(
    settings: MatchSettings, sources: Sources, first_pass: FirstPass, workers: Workers, outputs: _Outputs
) -> Job[MatchSummary]:
    def work(trimmed: tuple[Task, NDArray[Any]]) -> tuple[Tally, memoryview | bytes, float]:
        task, bounds = trimmed
        batch = task.matcher.match(task.reads, bounds, task.first_read)
        if writer:
            _keep(writer, task, batch, outputs.for_bam)
        if tracks:
            tracks.add(task.matcher, batch)
        return batch.tally, hit_lines(batch.hits, task.first_read == 0) if outputs.table else b"", task.fraction

    tally, references = Tally(), sources.references
    browsed = outputs.folder if outputs.indexed else None
    with (
        writing_run(outputs.folder, outputs.indexed) if outputs.folder else nullcontext() as writer,
        job_tracks(sources, first_pass.has_long_reads, browsed, outputs.scratch_folder) as tracks,
    ):
        with ExitStack() as stack:
            output = outputs.table and stack.enter_context(open_output(outputs.table))
            results = stack.enter_context(closing(workers.map(work, first_pass.trimmed_tasks())))
            for batch_tally, lines, fraction in results:
                tally.add(batch_tally)
                if output:
                    output.write(lines)
                yield Progress("Matching", fraction)
        summary = _summarise(settings, sources, tally)
        if tracks:
            summary = yield from tracks.finish(summary, workers)
        if writer:
            models = [matcher.calibration.model for matcher in sources.matchers.values()]
            summary = yield from _with_variants(summary, writer, references, models, workers)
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
    if settings.call_variants == "yes" and settings.keep != "all":
        raise FlatError(f"Variants cannot be called from the {settings.keep} hits alone; keep all hits.")
    check_fasta(settings.genome)
    files = [open_flows(path, settings.flow_order, settings.genome) for path in dict.fromkeys(settings.reads)]
    references = yield from open_references(settings, workers)
    sources = Sources(settings, files, references)
    outputs = _Outputs(folder, table, for_bam, indexed)

    yield Progress("Learning adapters and noise from the reads")
    with scratch_in(outputs.scratch_folder) as scratch:
        first_pass = FirstPass(settings, sources, outputs.scratch_folder, scratch)
        census = yield from first_pass.run(workers)
        yield Progress("Finding the abundant RNAs")
        sources.learn_abundance(census)
        return (yield from _match_all(settings, sources, first_pass, workers, outputs))
