"""A genome with its index: built once, kept on disk, and memory-mapped."""

import json
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import DTypeLike, NDArray

from flatengine.core.bases import UNKNOWN, decode
from flatengine.core.errors import FileError
from flatengine.core.files import DRAFT_MARK, cache_folder, cause_of, checksum, reading, whole_output
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.genome.contigs import Contigs
from flatengine.genome.fasta import check_fasta
from flatengine.genome.lookup import Index

FORMAT_VERSION = 1
_FILES = ("text", "suffixes", "prefixes", "tails", "sieve", "stretches", "starts", "names")  # sieve: the Bloom filter


@dataclass(frozen=True, eq=False)
class Genome(Contigs):
    path: Path
    checksum: str
    transitions: NDArray[np.int64]  # [base, next base] counts in a sample of both strands
    index: Index
    bloom: NDArray[np.uint64]

    @cached_property
    def known_bases(self) -> int:
        return int((self.index.stretch_ends - self.index.stretch_starts).sum())

    def codes_at(self, positions: NDArray[np.int64]) -> NDArray[np.uint8]:
        """The base codes at an array of positions, of any shape."""
        index = self.index
        codes = (index.text[positions >> 5] >> (62 - 2 * (positions & 31)).astype(np.uint64)).astype(np.uint8) & 3
        stretches = index.stretch_starts.searchsorted(positions, side="right") - 1
        return np.where(positions < index.stretch_ends[stretches], codes, UNKNOWN)

    def sequence(self, contig: str, start: int, end: int) -> str:
        """The forward strand of a 0-based, half-open range, clipped to the contig."""
        number = self.numbers[contig]
        offsets = np.arange(max(start, 0), min(end, self.lengths[number]))
        return decode(self.codes_at(self.starts[number] + offsets))


def _load(path: Path, digest: str, folder: Path) -> Genome | None:
    """None for an index that is missing, of another version or damaged: kernels would trust it blindly."""

    def mapped(name: str, dtype: DTypeLike) -> NDArray[Any]:
        with reading(folder / name):
            return np.asarray(np.memmap(folder / name, dtype, "r"))

    try:
        manifest = json.loads((folder / "index.json").read_bytes())
        if manifest != _manifest(folder, digest):
            return None
        build = json.loads((folder / "build.json").read_bytes())
    except (OSError, ValueError, FileError):
        return None
    stretch_starts, stretch_ends = mapped("stretches", np.int64).reshape(2, -1)
    index = Index(
        text=mapped("text", np.uint64),
        suffixes=mapped("suffixes", np.int32),
        prefixes=mapped("prefixes", np.int32),
        tails=mapped("tails", np.uint16),
        stretch_starts=stretch_starts,
        stretch_ends=stretch_ends,
        step=build["step"],
        prefix_length=build["prefix_length"],
    )
    names = (folder / "names").read_text(encoding="utf-8").split("\n")
    return Genome(
        names=names,
        starts=mapped("starts", np.int64),
        path=path,
        checksum=digest,
        transitions=np.array(build["transitions"]),
        index=index,
        bloom=mapped("sieve", np.uint64),
    )


def _manifest(folder: Path, digest: str) -> dict[str, object]:
    checksums = {name: checksum(folder / name) for name in (*_FILES, "build.json")}
    return {"version": FORMAT_VERSION, "genome": digest, "checksums": checksums}


def open_genome(path: Path, workers: Workers, index_folder: Path | None = None, step: int | None = None) -> Job[Genome]:
    """The genome in a FASTA file, indexed first if need be. `step` overrides the density of a new index."""
    check_fasta(path)
    digest = checksum(path)
    parent = index_folder or cache_folder() / "indexes"
    folder = parent / digest[:24]
    if genome := _load(path, digest, folder):
        return genome
    try:
        parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.with_suffix(".lock"), thread_local=False)
        while not _acquired(lock):
            yield Progress(f"Waiting for another FlatGUI to index {path.name}")
    except OSError as error:
        raise FileError(parent, f"cannot hold an index ({cause_of(error)})") from error
    try:
        if not (genome := _load(path, digest, folder)):
            for remains in (folder, *parent.glob(f".*{DRAFT_MARK}{folder.name}")):
                shutil.rmtree(remains, ignore_errors=True)
            from flatengine.genome.build import build_arrays  # most jobs find their index built

            with whole_output(folder, synced=False) as draft:
                draft.mkdir()
                build = yield from build_arrays(path, draft, workers, step)
                if checksum(path) != digest:
                    raise FileError(path, "changed while it was being indexed")
                (draft / "build.json").write_text(json.dumps(build))
                (draft / "index.json").write_text(json.dumps(_manifest(draft, digest)))
            genome = _load(path, digest, folder)
    finally:
        lock.release()
    if not genome:
        raise FileError(folder, "the index could not be read back")
    return genome


def _acquired(lock: FileLock) -> bool:
    try:
        lock.acquire(timeout=0.2)
    except Timeout:
        return False
    return True
