"""The placement job, which the window and the command line share."""

import shutil
from collections.abc import Mapping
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
from flatengine.placer.intake.deliveries import LaneReader
from flatengine.placer.passes.searches import Searched, SearchPasses
from flatengine.placer.priors.estimation import Estimation
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored.folder import RunFolder, RunRecord
from flatengine.placer.stored.reporting import Reporter
from flatengine.placer.summary import PlaceSummary
from flatengine.placer.summary_text import bound_notes, molecule_notes
from flatengine.reads.late_mates import LateMatesError


def _annotated_lengths(annotation: Annotation | None) -> IntArray | None:
    """Shorter gaps mend frameshifts in the assembly; they are no introns."""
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


def place(
    settings: PlaceSettings,
    workers: Workers,
    folder: Path,
    bams: Mapping[str, Path] | None = None,
    browsable: bool = True,
) -> Job[PlaceSummary]:
    """Keep the run in an empty `folder`, and write the BAM files of the samples named in `bams`.

    A run that is not `browsable` gives its junctions and counts, but lists no reads.
    """
    yield Progress("Opening the reads")
    check_fasta(settings.genome)
    introns: IntronLengths | None = species_preset(settings.species) if settings.species else None
    intake, annotation = LaneReader(settings), None
    settings = intake.settings
    genome = yield from open_genome(settings.genome, workers, settings.index)
    if settings.annotation:
        annotation = yield from open_annotation([settings.annotation], contig_lengths(genome))
    if (annotated := _annotated_lengths(annotation)) is not None:
        introns = fit_intron_lengths(annotated, prior=introns or DEFAULT_PRIOR)

    run, scratch = RunFolder(folder), Store(folder / "scratch")

    def search() -> Job[Searched]:
        with writing(folder):
            for store in (run.store, scratch):
                shutil.rmtree(store.folder, ignore_errors=True)
                store.folder.mkdir()
        passes = SearchPasses(settings, genome, annotation, introns, run.store, scratch, workers)
        return passes.run(intake.deliveries(genome, workers))

    try:
        searched = yield from search()
    except LateMatesError:
        yield from intake.find_late_mates(workers)
        searched = yield from search()
    estimation = Estimation(run.store, scratch, searched.chunks, searched.catalogue.sites, workers)
    expression = yield from estimation.run(int(genome.starts[-1]))
    shutil.rmtree(scratch.folder, ignore_errors=True)
    reporter = Reporter(settings, genome, annotation, searched, expression, run, workers)
    samples, junctions = yield from reporter.run(bams or {}, browsable)

    accepted = junctions.filter(pl.col("probability") >= settings.min_junction_probability)
    summary = PlaceSummary(
        settings=settings,
        version=__version__,
        samples=tuple(samples),
        junctions=len(accepted),
        junction_classes=dict(accepted["class"].drop_nulls().value_counts().sort("class").iter_rows()),
        intron_origin=_intron_origin(settings, annotated, searched.learnt_lengths),
        notes=(
            *(annotation.notes if annotation else ()),
            *intake.notes,
            *bound_notes(samples),
            *molecule_notes(samples),
        ),
    )
    lengths = pl.Series("length", searched.learnt_lengths if annotated is None else annotated)
    run.save_table("intron lengths", lengths.value_counts().sort("length"))
    if annotation:
        run.save_table("transcripts", annotation.transcripts)
    run.save_record(RunRecord(summary, tuple(searched.chunks), len(searched.catalogue.sites.entries), searched.introns))
    return summary
