"""The molecules of a simulated library, and where each came from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from flatengine.core.bases import reverse_complement
from flatengine.simulator.sequences import random_bases, substitute

_ABUNDANT_RNAS = 100  # distinct sequences, drawn by Zipf's law. A guess.
_ABUNDANT_WITH_U = 0.7  # the fraction of them that are made to start with U, as miRNAs do. A guess.
_MAX_SCRAP_LENGTH = 14  # bases. A guess: too short to match.
_SCRAPS_WITH_BASES = 0.6  # the fraction of scraps that are not adapter dimers. A guess.


@dataclass(frozen=True)
class Insert:
    sequence: str  # as sequenced, with its substitutions and tail
    contig: str = ""  # empty for a decoy, a dimer or a scrap
    start: int = 0  # 1-based and inclusive, without the tail
    end: int = 0
    strand: str = "."
    tail: str = ""


def cut_insert(contigs: Mapping[str, str], contig: str, start: int, end: int, strand: str) -> Insert:
    sequence = contigs[contig][start - 1 : end].upper()
    return Insert(sequence if strand == "+" else reverse_complement(sequence), contig, start, end, strand)


def add_tail(insert: Insert, rng: np.random.Generator) -> Insert:
    """One to three untemplated Us or As."""
    tail = "TTA"[rng.integers(3)] * int(rng.integers(1, 4))
    return replace(insert, sequence=insert.sequence + tail, tail=tail)


def draw_scrap(rng: np.random.Generator) -> Insert:
    """An adapter dimer, or a fragment too short to match."""
    return Insert(
        random_bases(int(rng.integers(1, _MAX_SCRAP_LENGTH + 1)) if rng.random() < _SCRAPS_WITH_BASES else 0, rng)
    )


def draw_inserts(
    contigs: Mapping[str, str],
    count: int,
    seed: int = 1,
    lengths: tuple[int, int] = (19, 25),
    *,
    decoys: float = 0.0,
    scraps: float = 0.0,
    abundant: float = 0.0,
    substitutions: float = 0.0,
    tails: float = 0.0,
) -> list[Insert]:
    """Pieces of either strand, free of N.

    `scraps` is a fraction of all inserts, `decoys` (random sequence) of the others, and `abundant` (a few RNAs, most of
    which start with U) and `tails` of the rest. `substitutions` is a rate per base.
    """
    rng = np.random.default_rng(seed)
    names, bounds = list(contigs), np.cumsum([len(sequence) for sequence in contigs.values()])

    def draw_length() -> int:
        return int(rng.integers(lengths[0], lengths[1] + 1))

    def draw_piece(first_base: str = "") -> Insert:
        while True:
            name, length = names[bounds.searchsorted(rng.integers(bounds[-1]), "right")], draw_length()
            start = int(rng.integers(len(contigs[name]))) + 1
            piece = cut_insert(contigs, name, start, start + length - 1, "+-"[rng.integers(2)])
            whole = len(piece.sequence) == length and not piece.sequence.strip("ACGT")
            if whole and piece.sequence.startswith(first_base):
                return piece

    common = [
        draw_piece("T" if rng.random() < _ABUNDANT_WITH_U else "") for _ in range(_ABUNDANT_RNAS if abundant else 0)
    ]

    def draw() -> Insert:
        if rng.random() < scraps:
            return draw_scrap(rng)
        if rng.random() < decoys:
            return Insert(random_bases(draw_length(), rng))
        piece = common[int(_ABUNDANT_RNAS ** rng.random()) - 1] if rng.random() < abundant else draw_piece()
        piece = replace(piece, sequence=substitute(piece.sequence, substitutions, rng))
        return add_tail(piece, rng) if rng.random() < tails else piece

    return [draw() for _ in range(count)]
