"""`flatengine.match` and `flatengine.place`."""

import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

from flatengine.api.progress import Report
from flatengine.api.running import PathLike, as_path, run_to_end
from flatengine.core.errors import FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.core.settings import checked_settings, keywords_text
from flatengine.matcher.settings import MatchSettings
from flatengine.placer.settings import PlaceSettings
from flatengine.project.planning.job_types import JOB_TYPES
from flatengine.project.planning.keeping import keep_run, open_unkept
from flatengine.runs.kind import Kind
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.run import Run
from flatengine.samples.cells import tidy
from flatengine.samples.given import distinct_files, samples_to_match, samples_to_place
from flatengine.samples.sheet import Sheet, read_sheet
from flatengine.samples.table import Lane, Sample, SampleTable
from flatengine.samples.table_text import table_notes

Paths = PathLike | Sequence[PathLike]

_SHARED_ARGUMENTS = """\
        out: A folder to keep the run in, which the window, `flatgui export` and `open_run` all open. If it holds a
            run already, the new one is added, and the verdicts follow. Without it the run is temporary.
        threads: By default, every core. Results do not depend on it.
        progress: True shows a bar in a notebook or a terminal. A function is called with each `Progress`.
        **settings: The command's options, with _ for -:
"""


def match(
    genome: PathLike,
    *reads: Paths,
    samples: PathLike | Mapping[str, Paths] | None = None,
    out: PathLike | None = None,
    threads: int | None = None,
    progress: bool | Report = True,
    **settings: Any,
) -> MatchRun:
    """Match flowgrams or small RNAs against a genome, as `flatgui match` does.

    Keys, barcodes, adapters and the noise of the signals are found from the reads. What looks wrong with the data is
    told as a warning.

    Args:
        genome: A FASTA file, compressed or not. It is indexed the first time.
        *reads: SFF, Ion Torrent or Ultima BAM, text flowgrams, FASTQ or FASTA. Each file is a sample.
        samples: A sample sheet, or each sample's name with its file or files.
        {shared arguments}

    Returns:
        The run, whose `hits()` is the main table.

    Raises:
        FlatError: An input or a setting cannot be used. The message says why.

    Example:
        >>> run = flatengine.match("genome.fa", "leaf.sff", annotation="mirbase.gff3")
        >>> run.hits().filter(exact=False)
    """
    if "reads" in settings:
        raise FlatError("Give the files of reads after the genome, without reads=.")
    files = [path for each in reads for path in _paths(each, "reads")]
    named = [Sample(name, tuple(map(Lane, paths))) for name, paths in _named_files(samples, files)]
    sheet = _sheet(samples)
    table = samples_to_match(files, named, sheet)
    all_reads = distinct_files([*files, *table.files])
    checked = checked_settings(MatchSettings, genome=genome, reads=all_reads, samples=table.samples, **settings)
    return cast(MatchRun, _run(Kind.MATCH, checked, table, sheet, out, threads, progress))


def place(
    genome: PathLike,
    reads: PathLike | None = None,
    mates: PathLike | None = None,
    *,
    samples: PathLike | Mapping[str, Paths] | None = None,
    out: PathLike | None = None,
    threads: int | None = None,
    progress: bool | Report = True,
    **settings: Any,
) -> PlaceRun:
    """Place RNA-seq reads on a genome and call splice junctions, as `flatgui place` does.

    Adapters, strandedness, insert sizes and intron lengths are found from the reads. What looks wrong with the data
    is told as a warning.

    Args:
        genome: A FASTA file, compressed or not. It is indexed the first time.
        reads: FASTQ or FASTA, compressed or not, or SAM, BAM or CRAM.
        mates: The file of the second mates.
        samples: In place of `reads`: a sample sheet, or each sample's name with its file or its two files of mates.
            Lanes, groups and batches need a sheet.
        {shared arguments}

    Returns:
        The run, whose `junctions()` and `counts()` are the main tables.

    Raises:
        FlatError: An input or a setting cannot be used. The message says why.

    Example:
        >>> run = flatengine.place("genome.fa", samples={"wt": ("wt_1.fq.gz", "wt_2.fq.gz")}, out="study.run")
        >>> run.alignments("chr1:1,000-9,000")
    """
    if (mates is not None and reads is None) or (reads is not None and isinstance(samples, Mapping)):
        raise FlatError("Give either reads, with or without mates, or the samples by name.")
    files = [as_path(path, "reads and mates") for path in (reads, mates) if path is not None]
    named = [Sample(name, (_lane(name, paths),)) for name, paths in _named_files(samples, files)]
    sheet = _sheet(samples)
    table = samples_to_place(files, named, sheet)
    checked = checked_settings(PlaceSettings, genome=genome, samples=table.samples, **settings)
    return cast(PlaceRun, _run(Kind.PLACE, checked, table, sheet, out, threads, progress))


for _function, _settings_class in ((match, MatchSettings), (place, PlaceSettings)):
    _arguments = _SHARED_ARGUMENTS + keywords_text(_settings_class, indent=" " * 12)
    _function.__doc__ = (_function.__doc__ or "").replace("{shared arguments}", _arguments.lstrip())


def _paths(value: Paths, called: str) -> list[Path]:
    items = value if isinstance(value, list | tuple) else [value]
    return [as_path(cast(PathLike, item), called) for item in items]


def _named_files(samples: PathLike | Mapping[str, Paths] | None, reads: Sequence[Path]) -> list[tuple[str, list[Path]]]:
    if not (samples is None or isinstance(samples, str | os.PathLike | Mapping)):
        raise FlatError(f"samples must be a sheet's path or a dict of names and files, not a {type(samples).__name__}.")
    if not (samples or reads):
        raise FlatError("Give files of reads after the genome, or samples.")
    if not isinstance(samples, Mapping):
        return []
    named = [(tidy(str(name)), _paths(paths, f"The files of {name}")) for name, paths in samples.items()]
    if not all(name and paths for name, paths in named):
        raise FlatError("Each of the samples needs a name and a file.")
    return named


def _lane(name: str, paths: Sequence[Path]) -> Lane:
    if len(paths) > 2:
        raise FlatError(f"{name} has {len(paths)} files; give a file of reads and at most one of mates, or a sheet.")
    return Lane(paths[0], paths[1] if len(paths) > 1 else None)


def _sheet(samples: PathLike | Mapping[str, Paths] | None) -> Sheet | None:
    return None if samples is None or isinstance(samples, Mapping) else read_sheet(as_path(samples, "samples"))


def _temporary_run(kind: Kind, settings: Any, sheet: Path | None, workers: Workers) -> Job[Run]:
    folder = Path(tempfile.mkdtemp(prefix="flatgui-"))
    try:
        summary = yield from JOB_TYPES[kind].run(settings, workers, folder)
        run = open_unkept(kind, settings, folder, sheet, summary)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(run.provenance, shutil.rmtree, folder, ignore_errors=True)  # every reviewed copy shares it
    return run


def _run(
    kind: Kind,
    settings: Any,
    table: SampleTable,
    sheet: Sheet | None,
    out: PathLike | None,
    threads: int | None,
    progress: bool | Report,
) -> Run:
    sheet_path = sheet.path if sheet else None

    def job(workers: Workers) -> Job[Run]:
        if out is None:
            return _temporary_run(kind, settings, sheet_path, workers)
        fill = partial(JOB_TYPES[kind].run, settings, workers)
        return keep_run(as_path(out, "out"), kind, settings, fill, sheet_path)

    run = run_to_end(job, threads, progress)
    for sentence in (*table_notes(table), *run.warnings()):
        warnings.warn(sentence, stacklevel=3)
    return run
