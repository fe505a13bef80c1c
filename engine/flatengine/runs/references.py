"""The genome and annotation that a run was made with, opened again from wherever they are now."""

from pathlib import Path

from flatengine.annotation.model import Annotation
from flatengine.annotation.reading import open_annotation
from flatengine.core.jobs import Job, Workers
from flatengine.genome.index import Genome, open_genome
from flatengine.genome.names import contig_lengths
from flatengine.runs.run import Run


def genome_of(run: Run, workers: Workers, reference: Path | None = None) -> Job[Genome]:
    """Or one of its further references. A run from another computer names a folder of indexes that is not here."""
    index = run.settings.index if run.settings.index and run.settings.index.is_dir() else None
    return open_genome(run.provenance.locate(reference or run.settings.genome), workers, index)


def annotation_of(run: Run, genome: Genome) -> Job[Annotation | None]:
    if paths := [run.provenance.locate(path) for path in run.annotation_files]:
        return (yield from open_annotation(paths, contig_lengths(genome)))
    return None
