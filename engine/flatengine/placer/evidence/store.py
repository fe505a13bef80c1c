"""Scratch files, in which the job's passes hand each other a run's pairs: one for each kind of columns of each chunk.

They are raw arrays, which only the process that wrote them can read, and none outlives the job. What a run keeps is
declared in `placer.stored.schema`.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from flatengine.core.errors import FileError
from flatengine.core.files import writing
from flatengine.core.jobs import Job, Progress, Result, Workers
from flatengine.placer.evidence.columns import Blocks, Candidates, Evidence, Extras, Pileup, Priors, Reads, Seeds, Uncut
from flatengine.placer.evidence.records import BLOCK, CANDIDATE, SEED


class UniquePairs(NamedTuple):
    """For EM: where each pair that has just one candidate lies."""

    candidates: NDArray[np.integer]  # its index among the chunk's
    locus_keys: NDArray[np.int64]
    reverse: NDArray[np.bool_]
    molecules: NDArray[np.float64]


class Fits(NamedTuple):
    """For model 2: how well each of the other pairs fits each of its candidates."""

    offsets: NDArray[np.int64]  # each pair's first candidate
    locus_keys: NDArray[np.int64]  # this and the next three by candidate
    reverse: NDArray[np.bool_]
    fits: NDArray[np.float64]  # but for its bases, from 0 to 1
    likelihoods: NDArray[np.float64]  # which add up to 1 in a pair
    is_plain: NDArray[np.bool_]  # by pair: its likeliest candidate has no indel and no clip


class FragmentKeys(NamedTuple):
    """By pair, a number that its PCR copies share."""

    values: NDArray[np.uint64]


class Molecules(NamedTuple):
    """What each pair counts for in the priors: 1, or 0 for a PCR copy of an earlier pair."""

    values: NDArray[np.float64]


class Posteriors(NamedTuple):
    """For EM: the posterior with which each candidate of the other pairs is counted."""

    values: NDArray[np.float64]


class Shares(NamedTuple):
    """In a sample with UMIs, each pair's part of a molecule."""

    values: NDArray[np.float64]


# The type of each field, in order.
_TYPES: dict[type, tuple[Any, ...]] = {
    Reads: ("u1", "i8", "u1", "i8", "u1", "i8"),
    Extras: ("u1", "i8", "u1", "i8", "u2"),
    Uncut: ("u1", "i8", "u1", "i8"),
    Seeds: (SEED, "i8", "i2", "u1"),
    Candidates: (CANDIDATE, "u4", "i8", "u1", "u8"),
    Pileup: ("i8", "i8", "i8"),
    Blocks: (BLOCK, "i8"),
    Priors: ("f4", "f4"),
    UniquePairs: ("i4", "i8", "?", "f8"),
    Fits: ("i8", "i8", "?", "f8", "f8", "?"),
    FragmentKeys: ("u8",),
    Molecules: ("f8",),
    Posteriors: ("f8",),
    Shares: ("f8",),
}

Columns = TypeVar("Columns", bound=tuple[NDArray[Any], ...])


@dataclass(frozen=True)
class Chunk:
    """Consecutive pairs of one lane, which are worked on and stored together."""

    sample: int  # its index among the samples
    first_pair: int  # counted through the whole run
    pairs: int
    lane: int = 0  # counted through the whole run
    strand: int = 0  # of its library: 1 if the first mate is the transcript's sense, -1 if antisense, 0 if either


def visit_chunks(
    stage: str,
    chunks: Sequence[Chunk],
    workers: Workers,
    work: Callable[[Chunk], Result],
    gather: Callable[[Result], object],
) -> Job[None]:
    """Work on the chunks side by side, and gather the results in order."""
    with closing(workers.map(work, chunks)) as results:
        for number, result in enumerate(results):
            gather(result)
            yield Progress(stage, (number + 1) / len(chunks))


@dataclass(frozen=True)
class Store:
    """A file holds a CRC-32, each column's size in bytes, and the columns, each padded to a multiple of 8."""

    folder: Path

    def path(self, chunk: Chunk, kind: str) -> Path:
        return self.folder / f"{chunk.first_pair:012}.{kind.lower()}"

    def save(self, chunk: Chunk, columns: Columns) -> None:
        typed = zip(columns, _TYPES[type(columns)], strict=True)
        arrays = [np.ascontiguousarray(column, dtype).view(np.uint8) for column, dtype in typed]
        parts: list[bytes | memoryview] = [np.array([len(array) for array in arrays]).tobytes()]
        parts += [part for array in arrays for part in (array.data, bytes(-len(array) % 8))]
        digest = 0
        for part in parts:
            digest = crc32(part, digest)
        with writing(self.folder), self.path(chunk, type(columns).__name__).open("wb") as file:
            file.writelines([np.int64(digest).tobytes(), *parts])

    def load(self, chunk: Chunk, kind: type[Columns], mapped: bool = False) -> Columns:
        """Mapped columns are quick to pick from, but unchecked, so they must not reach a kernel."""
        path, types = self.path(chunk, kind.__name__), _TYPES[kind]
        try:
            content = np.asarray(np.memmap(path, np.uint8, "r")) if mapped else np.fromfile(path, np.uint8)
            digest, *sizes = content[: 8 + 8 * len(types)].view(np.int64).tolist()
            ends = 8 + 8 * len(types) + np.cumsum([0, *(size + -size % 8 for size in sizes)])
            if ends[-1] != len(content) or not (mapped or crc32(content[8:].data) == digest):
                raise ValueError
            return kind(
                *(content[at:][:size].view(dtype) for at, size, dtype in zip(ends[:-1], sizes, types, strict=True))
            )
        except (OSError, ValueError) as error:
            raise FileError(path, "this part of the run is missing or damaged; run it again") from error

    def remove(self, chunk: Chunk, *kinds: type) -> None:
        for kind in kinds:
            self.path(chunk, kind.__name__).unlink()

    def clear(self, chunk: Chunk) -> None:
        """Remove all the chunk's files."""
        for kind in _TYPES:
            self.path(chunk, kind.__name__).unlink(missing_ok=True)

    def extras(self, chunk: Chunk) -> Extras | None:
        return self.load(chunk, Extras) if self.path(chunk, Extras.__name__).exists() else None

    def uncut(self, chunk: Chunk) -> Uncut | None:
        return self.load(chunk, Uncut) if self.path(chunk, Uncut.__name__).exists() else None

    def evidence(self, chunk: Chunk, mapped: bool = False) -> Evidence:
        return Evidence(
            self.load(chunk, Candidates, mapped), self.load(chunk, Blocks, mapped), self.load(chunk, Priors, mapped)
        )
