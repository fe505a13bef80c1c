"""Paired RNA-seq reads from transcripts, with their true alignments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from xopen import xopen

from flatengine.core.bases import reverse_complement
from flatengine.core.files import whole_output
from flatengine.simulator.sequences import random_bases, substitute

# What each mate reads after an insert that is shorter than it: Illumina's TruSeq adapters.
_ADAPTERS = ("AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC", "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGT")
_MIN_INSERT_SIZE = 30  # bases. A guess.


@dataclass(frozen=True)
class Transcript:
    name: str
    contig: str
    strand: str
    exons: tuple[tuple[int, int], ...]  # 1-based and inclusive, ascending
    expression: float = 1.0  # copies, relative to the others

    @property
    def length(self) -> int:
        return sum(end - start + 1 for start, end in self.exons)


@dataclass(frozen=True)
class Mate:
    sequence: str  # as sequenced
    start: int  # 1-based, of the leftmost aligned base
    cigar: str  # along the genome; adapter is soft-clipped
    reverse: bool


@dataclass(frozen=True)
class Pair:
    name: str
    transcript: Transcript
    mates: tuple[Mate, Mate]


def _alignment(transcript: Transcript, first: int, last: int) -> tuple[int, str]:
    """Start and CIGAR of the exonic bases from `first` up to `last`, counted from 0 along the genome."""
    blocks, passed = [], 0
    for start, end in transcript.exons:
        left, right = max(start, start + first - passed), min(end, start + last - 1 - passed)
        if left <= right:
            blocks.append((left, right))
        passed += end - start + 1
    gaps = [f"{after[0] - before[1] - 1}N" for before, after in pairwise(blocks)]
    return blocks[0][0], "".join(f"{b[1] - b[0] + 1}M{gap}" for b, gap in zip(blocks, [*gaps, ""], strict=True))


def simulate_pairs(
    contigs: Mapping[str, str],
    transcripts: Sequence[Transcript],
    count: int,
    seed: int = 1,
    length: int = 75,
    insert_size: tuple[float, float] = (220, 30),
    substitutions: float = 0.003,
    stranded: bool = False,
) -> list[Pair]:
    """`insert_size` is a mean and a standard deviation, in bases. A stranded first mate is antisense, as with dUTP."""
    rng = np.random.default_rng(seed)
    spliced = ["".join(contigs[t.contig][start - 1 : end] for start, end in t.exons).upper() for t in transcripts]
    weights = np.array([transcript.expression * transcript.length for transcript in transcripts], float)

    def read_mate(source: int, first: int, size: int, reverse: bool, adapter: str) -> Mate:
        aligned = min(length, size)
        first += size - aligned if reverse else 0
        start, cigar = _alignment(transcripts[source], first, first + aligned)
        bases = spliced[source][first : first + aligned]
        bases = reverse_complement(bases) if reverse else bases
        if aligned < length:
            bases = (bases + adapter + random_bases(length, rng))[:length]
            cigar = f"{length - aligned}S{cigar}" if reverse else f"{cigar}{length - aligned}S"
        return Mate(substitute(bases, substitutions, rng), start, cigar, reverse)

    pairs = []
    for number, source in enumerate(rng.choice(len(transcripts), count, p=weights / weights.sum())):
        size = min(max(round(rng.normal(*insert_size)), _MIN_INSERT_SIZE), len(spliced[source]))
        first = int(rng.integers(len(spliced[source]) - size + 1))
        reverse = transcripts[source].strand == "+" if stranded else rng.random() < 0.5
        one = read_mate(source, first, size, reverse, _ADAPTERS[0])
        two = read_mate(source, first, size, not reverse, _ADAPTERS[1])
        pairs.append(Pair(f"simulated_{number}", transcripts[source], (one, two)))
    return pairs


def write_fastq(first: Path, second: Path, pairs: Sequence[Pair]) -> None:
    """A name that ends in .gz is compressed."""
    for side, path in enumerate((first, second)):
        with whole_output(path) as draft, xopen(draft, "wt", compresslevel=9, threads=0) as file:
            for pair in pairs:
                sequence = pair.mates[side].sequence
                file.write(f"@{pair.name}\n{sequence}\n+\n{'F' * len(sequence)}\n")
