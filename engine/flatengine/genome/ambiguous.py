"""The genome's IUPAC letters, such as R and Y. The index has an N for each, and only the MD tag must name them."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import AMBIGUOUS, UNKNOWN
from flatengine.core.errors import FileError
from flatengine.core.files import cache_folder
from flatengine.core.records import load_record, save_record
from flatengine.genome.fasta import IGNORED, fasta_pieces
from flatengine.genome.index import Genome

_KIND = "list of ambiguous bases"
FORMAT_VERSION = 1
_CODES = bytes(max(AMBIGUOUS.find(chr(byte).upper()), 0) for byte in range(256))  # 0 for a base or an N
_lock = threading.Lock()


@dataclass(frozen=True)
class _Found:
    positions: list[int]
    letters: list[int]  # indices into AMBIGUOUS


def _scan(genome: Genome) -> _Found:
    found = _Found([], [])
    start = int(genome.starts[0])
    for _, piece in fasta_pieces(genome.path):
        letters = np.frombuffer(piece.translate(_CODES, IGNORED), np.uint8)
        found.positions.extend((start + np.flatnonzero(letters)).tolist())
        found.letters.extend(letters[letters > 0].tolist())
        start += len(letters)
    return found


@lru_cache(maxsize=1)
def _table(genome: Genome) -> tuple[IntArray, ByteArray]:
    """Sorted positions and their letters, with a sentinel. The FASTA file is scanned once, and the result cached."""
    path = cache_folder() / "ambiguous bases" / genome.checksum[:24]
    try:
        found = load_record(path, _Found, _KIND, FORMAT_VERSION)
    except FileError:
        found = _scan(genome)
        with suppress(OSError, FileError):
            path.parent.mkdir(parents=True, exist_ok=True)
            save_record(path, found, _KIND, FORMAT_VERSION)
    return np.array([*found.positions, genome.starts[-1]], np.int64), np.array([*found.letters, 0], np.uint8)


def unknown_codes(genome: Genome, positions: IntArray) -> ByteArray:
    """For positions that the index has an N at: UNKNOWN, plus the letter's index in AMBIGUOUS."""
    with _lock:
        listed, letters = _table(genome)
    rows = listed.searchsorted(positions)
    return UNKNOWN + letters[rows] * (listed[rows] == positions)
