"""A placement run's counts of genes or junctions. A matrix of molecules gets a second table, with the reads too."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from flatengine.core.files import COMPRESSED_ENDINGS, writing
from flatengine.core.jobs import Job
from flatengine.counts.matrices import with_reads
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.tables.writing import write_table


def with_reads_path(matrix: Path) -> Path:
    """genes.with-reads.tsv for genes.tsv. It is written with the matrix, or else an earlier one is removed."""
    ending = "".join(matrix.suffixes[-2:]) if matrix.suffix.lower()[1:] in COMPRESSED_ENDINGS else matrix.suffix
    return matrix.with_name(f"{matrix.name.removesuffix(ending)}.with-reads{ending}")


def write_count_table(
    run: StoredPlacement,
    unit: Literal["gene", "junction"],
    path: Path,
    sample: str | None = None,
    about: Sequence[tuple[str, str]] = (),
) -> Job[list[str]]:
    """Returns sentences for the user."""
    counts, second = run.gene_counts if unit == "gene" else run.junction_matrix, with_reads_path(path)
    samples = {each.name: bool(each.molecules) for each in run.summary.samples if sample in (None, each.name)}
    if not any(samples.values()):
        yield from write_table(counts(sample), path, about)
        with writing(second):
            second.unlink(missing_ok=True)
        return []
    molecules = counts(sample)
    about = [*about, ("Counts", f"molecules, by UMI, for {', '.join(filter(samples.get, samples))}")]
    yield from write_table(with_reads(molecules, counts(sample, reads=True), samples), second, about)
    yield from write_table(molecules, path, about)
    return [f"{path.name} counts molecules, and {second.name} has the reads beside them."]
