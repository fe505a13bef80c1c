"""The placement job, from reads to a run's folder. Lou et al. 2011; each step's module cites its section.

The search passes find each pair's candidates and their likelihoods. EM then estimates the priors. The last passes call
junctions, choose a candidate for each pair, count, and write what the run keeps.
"""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from flatengine.annotation.model import Annotation
from flatengine.annotation.reading import open_annotation
from flatengine.core.arrays import IntArray
from flatengine.core.files import writing
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.version import __version__
from flatengine.genome.fasta import check_fasta
from flatengine.genome.index import open_genome
from flatengine.genome.names import contig_lengths
from flatengine.introns.fitting import fit_intron_lengths
from flatengine.introns.lengths import DEFAULT_PRIOR, IntronLengths
from flatengine.introns.presets import species_preset
from flatengine.placer.evidence.records import MIN_INTRON
from flatengine.placer.evidence.store import Store
from flatengine.placer.intake.batches import LaneReader
from flatengine.placer.passes.reporting import Estimated, Report, Reporter
from flatengine.placer.passes.searches import Searched, SearchPasses
from flatengine.placer.priors.estimation import Estimation
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored import schema
from flatengine.placer.stored.fitted import fitted_tables
from flatengine.placer.stored.folder import RunRecord
from flatengine.placer.stored.schema import Table
from flatengine.placer.stored.writing import describe_tables, save_contigs, save_run_record, save_table, writing_chunks
from flatengine.placer.summary import PlaceSummary
from flatengine.placer.summary_text import bound_notes, molecule_notes
from flatengine.reads.fragments.late_mates import LateMatesError


def _annotated_lengths(annotation: Annotation | None) -> IntArray | None:
    """Of its introns, if any. Annotations also use shorter gaps to step over frameshifts in the assembly."""
    lengths = annotation.intron_lengths[annotation.intron_lengths >= MIN_INTRON] if annotation else None
    return lengths if lengths is not None and len(lengths) else None


def _intron_origin(settings: PlaceSettings, annotated: IntArray | None, learnt: IntArray) -> str:
    if annotated is not None:
        return f"the annotation's {len(annotated):,} introns"
    if settings.species:
        return f"the preset for {settings.species}"
    return (
        f"the run's {len(learnt):,} surest junctions" if len(learnt) else "a broad default, since no junction was sure"
    )


def _estimate(reader: LaneReader, workers: Workers, scratch: Path) -> Job[Estimated]:
    """Find every pair's candidates, and estimate their priors."""
    settings, annotation = reader.settings, None
    introns: IntronLengths | None = species_preset(settings.species) if settings.species else None
    genome = yield from open_genome(settings.genome, workers, settings.index)
    if settings.annotation:
        annotation = yield from open_annotation([settings.annotation], contig_lengths(genome))
    if (annotated := _annotated_lengths(annotation)) is not None:
        introns = fit_intron_lengths(annotated, prior=introns or DEFAULT_PRIOR)
    store, interim = Store(scratch / "evidence"), Store(scratch / "interim")

    def search() -> Job[Searched]:
        shutil.rmtree(scratch, ignore_errors=True)
        with writing(scratch.parent):
            for folder in (scratch, store.folder, interim.folder):
                folder.mkdir()
        passes = SearchPasses(settings, genome, annotation, introns, store, interim, workers)
        return passes.run(reader.batches(genome, workers))

    try:
        searched = yield from search()
    except LateMatesError:
        yield from reader.find_late_mates(workers)
        searched = yield from search()
    estimation = Estimation(store, interim, searched.chunks, searched.catalogue.sites, workers)
    expression = yield from estimation.run(int(genome.starts[-1]))
    shutil.rmtree(interim.folder, ignore_errors=True)
    return Estimated(settings, genome, annotation, searched, expression, store)


def _summary(estimated: Estimated, report: Report, reader: LaneReader) -> PlaceSummary:
    settings, annotation = estimated.settings, estimated.annotation
    called = report.tables[schema.JUNCTIONS].filter(pl.col("probability") >= settings.min_junction_probability)
    return PlaceSummary(
        settings=settings,
        version=__version__,
        samples=tuple(report.samples),
        junctions=len(called),
        junction_classes=dict(called["class"].drop_nulls().value_counts().sort("class").iter_rows()),
        false_calls=report.false_calls,
        intron_origin=_intron_origin(settings, _annotated_lengths(annotation), estimated.searched.learnt_lengths),
        notes=(
            *(annotation.notes if annotation else ()),
            *reader.notes,
            *bound_notes(report.samples),
            *molecule_notes(report.samples),
        ),
    )


def _model_tables(estimated: Estimated) -> dict[Table, pl.DataFrame]:
    """The fitted models, and what the run keeps of the annotation."""
    searched, annotation = estimated.searched, estimated.annotation
    models = {sample.name: model for sample, model in zip(estimated.settings.samples, searched.samples, strict=True)}
    tables = fitted_tables(estimated.genome, models, searched.splice_sites, searched.catalogue)
    annotated = _annotated_lengths(annotation)
    lengths = pl.Series("length", searched.learnt_lengths if annotated is None else annotated)
    tables[schema.INTRON_LENGTHS] = lengths.value_counts().sort("length")
    if annotation:
        tables |= {schema.TRANSCRIPTS: annotation.transcripts, schema.GENES: annotation.genes}
    return tables


def place(
    settings: PlaceSettings,
    workers: Workers,
    folder: Path,
    bams: Mapping[str, Path] | None = None,
    keeps_reads: bool = True,
) -> Job[PlaceSummary]:
    """Keep the run in an empty `folder`, and write the BAM files of the samples named in `bams`.

    A run that is not `keeps_reads` keeps its junctions, counts and models, but not its reads.
    """
    yield Progress("Opening the reads")
    check_fasta(settings.genome)
    reader, scratch = LaneReader(settings), folder / "scratch"
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        estimated = yield from _estimate(reader, workers, scratch)
        samples = [sample.name for sample in settings.samples]
        writer = stack.enter_context(writing_chunks(folder, estimated.genome, samples)) if keeps_reads else None
        report = yield from Reporter(estimated, folder, writer, workers).run(bams or {})
        checksums = (yield from writer.finish(workers)) if writer else {}
    save_contigs(folder, estimated.genome)
    for table, rows in (report.tables | _model_tables(estimated)).items():
        save_table(folder, table, rows)
    record = RunRecord(
        summary=_summary(estimated, report, reader),
        chunks=tuple(estimated.searched.chunks),
        junction_ids=len(estimated.searched.catalogue.sites.entries),
        introns=estimated.searched.introns,
        keeps_reads=keeps_reads,
        checksums=checksums,
        tables=describe_tables(folder),
    )
    save_run_record(folder, record)
    return record.summary
