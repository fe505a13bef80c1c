"""Building the arrays of an index. `lookup.py` says what they mean."""

from collections.abc import Iterator
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray
from pydivsufsort import divsufsort

from flatengine.core.bases import UNKNOWN
from flatengine.core.errors import FileError
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.kernels import int64, kernel, prefetch
from flatengine.genome.bloom import build_bloom
from flatengine.genome.fasta import Sequences, read_fasta
from flatengine.genome.lookup import MARGIN, TAIL_BASES, first_bases, word_at

_CHUNK = 1 << 22
# Genome sizes in bases at which the step rises by one. They keep suffix numbers within int32, and a human index under
# 8 GB. The step cannot pass 4, since that many bases fill the byte that is sorted.
_STEP_LIMITS = (500_000_000, 1_500_000_000, 3_400_000_000)
_MAX_PREFIX_LENGTH = 13  # bases: a table of 4^13 ranks takes 268 MB
# Pairs of adjacent bases sampled for the Markov null model. A guess: it gives each frequency to within about 1%.
_TRANSITION_SAMPLES = 1_000_000


def choose_step(bases: int) -> int:
    """The distance between the suffixes that are kept. A dense array is faster to search, and a sparse one smaller."""
    return 1 + sum(bases > limit for limit in _STEP_LIMITS)


@kernel
def _pack(codes: NDArray[np.uint8], text: NDArray[np.uint64]) -> None:
    """Two bits a base, 32 bases a word, after a margin of MARGIN bases."""
    noise = np.uint64(1)
    for slot in range(len(text)):
        # Pseudorandom bases stand for N, since any fixed one would make a vast repeat.
        noise = noise * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        filler = noise ^ (noise >> np.uint64(32))
        word = np.uint64(0)
        first = slot * 32 - MARGIN
        for offset in range(32):
            code = codes[np.uint64(first + offset)] if 0 <= first + offset < len(codes) else UNKNOWN
            base = np.uint64(code) if code < UNKNOWN else (filler >> np.uint64(2 * offset)) & np.uint64(3)
            word = word << np.uint64(2) | base
        text[slot] = word
    text[-2:] = 0  # past the last suffix: reads as the smallest base, just as the end of the text sorts


@kernel
def _symbols(text: NDArray[np.uint64], step: int, symbols: NDArray[np.uint8]) -> None:
    for number in range(len(symbols)):
        symbols[number] = first_bases(word_at(text, number * step), step)


@kernel
def _split_heads(
    text: NDArray[np.uint64],
    suffixes: NDArray[np.int32],
    step: int,
    prefix_length: int,
    tails: NDArray[np.uint16],
    prefixes: NDArray[np.int32],
) -> None:
    """For each suffix, its first `prefix_length` bases into `prefixes`, and the next TAIL_BASES into `tails`."""
    for rank in range(len(suffixes)):
        prefetch(text, int64(suffixes[min(rank + 16, len(suffixes) - 1)]) * step >> 5)
        head = first_bases(word_at(text, int64(suffixes[rank]) * step), prefix_length + TAIL_BASES)
        tails[rank] = head & np.uint64(0xFFFF)
        prefixes[rank] = head >> np.uint64(2 * TAIL_BASES)


def _sorted_suffixes(text: NDArray[np.uint64], step: int) -> NDArray[Any]:
    """Sorting symbols of `step` bases sorts just the suffixes that are kept."""
    symbols = np.empty(-(-(len(text) - 2) * 32 // step), np.uint8)
    _symbols(text, step, symbols)
    return np.asarray(divsufsort(symbols))


def _stretches(codes: NDArray[np.uint8], contig_starts: NDArray[np.int64]) -> NDArray[np.int64]:
    """[start or end, stretch] of the runs without N in each contig. The first is empty, and serves the margin."""
    edges = [contig_starts, np.array([len(codes)])]
    for first in range(0, len(codes), _CHUNK):
        unknown = codes[first : first + _CHUNK + 1] == UNKNOWN
        edges.append(first + 1 + np.flatnonzero(unknown[1:] != unknown[:-1]))
    bounds = np.unique(np.concatenate(edges))
    real = codes[bounds[:-1]] != UNKNOWN
    return np.insert(np.stack([bounds[:-1][real], bounds[1:][real]]) + MARGIN, 0, 0, axis=1)


def _transition_counts(codes: NDArray[np.uint8]) -> list[list[int]]:
    """[base, next base] dinucleotide counts of both strands, at positions spread evenly over the genome."""
    positions = np.arange(0, len(codes) - 1, max(1, len(codes) // _TRANSITION_SAMPLES))
    counts = np.bincount(codes[positions] * 5 + codes[positions + 1], minlength=25).reshape(5, 5)[:4, :4]
    return (counts + counts[::-1, ::-1].T).tolist()


def _check_resources(path: Path, folder: Path, bases: int, step: int) -> None:
    memory = 5 * bases // step + bases  # bytes
    disk = 7 * bases // step + bases // 4
    if (free := psutil.virtual_memory().available) < memory:
        raise FileError(path, f"indexing needs {memory / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB are free")
    if (free := psutil.disk_usage(str(folder)).free) < disk:
        raise FileError(folder.parent, f"the index needs {disk / 1e9:.1f} GB of disk, and {free / 1e9:.1f} GB are free")


def build_arrays(path: Path, folder: Path, workers: Workers, step: int | None) -> Job[dict[str, Any]]:
    """Write the index's arrays into `folder`, and return the parameters that go with them."""
    sequences = Sequences()
    for _ in read_fasta(path, sequences):
        yield Progress(f"Reading {path.name}")
    codes = np.frombuffer(sequences.codes, np.uint8)
    names = sequences.names
    starts = np.array([*sequences.starts, len(codes)])
    transitions = _transition_counts(codes)
    stretches = _stretches(codes, starts)
    step = step or choose_step(len(codes))
    text = np.empty((len(codes) + 2 * MARGIN) // 32 + 3, np.uint64)
    _pack(codes, text)
    del codes, sequences
    _check_resources(path, folder, int(starts[-1]), step)

    yield Progress(f"Indexing {path.name}")
    suffixes, bloom = workers.map(call, (partial(_sorted_suffixes, text, step), partial(build_bloom, text)))
    prefix_length = min(_MAX_PREFIX_LENGTH, (len(suffixes) // 4).bit_length() - 1 >> 1)
    counts = np.zeros(4**prefix_length + 1, np.int32)

    def split_heads(first: int) -> tuple[NDArray[np.uint16], int, NDArray[np.int64]]:
        part = suffixes[first : first + _CHUNK]
        tails, prefixes = np.empty(len(part), np.uint16), np.empty(len(part), np.int32)
        _split_heads(text, part, step, prefix_length, tails, prefixes)
        return tails, prefixes[0] + 1, np.bincount(prefixes - prefixes[0])

    firsts = range(0, len(suffixes), _CHUNK)
    parts: Iterator[tuple[NDArray[np.uint16], int, NDArray[np.int64]]] = workers.map(split_heads, firsts)
    with (folder / "tails").open("wb") as file:
        for first, (tails, slot, part_counts) in zip(firsts, parts, strict=True):
            file.write(tails.data)
            counts[slot : slot + len(part_counts)] += part_counts
            yield Progress(f"Indexing {path.name}", first / len(suffixes))
    arrays = {"text": text, "suffixes": suffixes, "prefixes": counts.cumsum(dtype=np.int32), "stretches": stretches}
    # The Bloom filter's file is named "sieve".
    for name, array in (arrays | {"starts": starts + MARGIN, "sieve": bloom}).items():
        (folder / name).write_bytes(np.ascontiguousarray(array).data)
    (folder / "names").write_text("\n".join(names), encoding="utf-8")
    return {"step": step, "prefix_length": prefix_length, "transitions": transitions}
