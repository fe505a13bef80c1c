"""Junctions confirmed by ESTs or cDNAs: the exon bases on either side, joined, occur in one of them.

This is the validation of Lou et al. 2011, Table 1, done by exact matching. The joined flanks of a junction are its
probe. A Bloom filter of the probes, with one hash, spares most of the file's k-mers the binary search among them.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.genome.fasta import Sequences, read_fasta
from flatengine.genome.index import Genome

FLANK = 15  # bases on each side. A guess: 30 bases hardly occur by chance, and fit one integer.
_PROBE_MASK = (1 << 4 * FLANK) - 1
_BLOOM_BITS = 24


@inlined
def _slot(word: int) -> int:
    return int64(np.uint64(word) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _BLOOM_BITS))


@kernel
def _fill_bloom(probes: NDArray[np.int64], bloom: NDArray[np.uint8]) -> None:
    for probe in probes:
        bloom[_slot(probe) >> 3] |= 1 << (_slot(probe) & 7)


@kernel
def _filter_words(codes: NDArray[np.uint8], bloom: NDArray[np.uint8], words: NDArray[np.int64]) -> int:
    """Collect into `words` the k-mers that pass the filter, two bits a base, and return their number."""
    word = known = count = 0
    for code in codes:
        word = (word << 2 | code & 3) & _PROBE_MASK
        known = 0 if code == UNKNOWN else known + 1
        if bloom[_slot(word) >> 3] >> (_slot(word) & 7) & 1 and known >= 2 * FLANK:
            words[count] = word
            count += 1
    return count


def _probes(junctions: pl.DataFrame, genome: Genome) -> NDArray[np.int64]:
    """[strand, junction]: the joined flanks as a number, or -1 where they hold an N or leave the contig."""
    contigs = junctions["contig"].cast(pl.String).replace_strict(genome.numbers, return_dtype=pl.Int64).to_numpy()
    first, last = (junctions[side].cast(pl.Int64).to_numpy()[:, None] for side in ("start", "end"))
    offsets = np.hstack([first - 1 + np.arange(-FLANK, 0), last + np.arange(FLANK)])
    inside = (offsets >= 0) & (offsets < genome.lengths[contigs, None])
    codes = genome.codes_at(genome.starts[contigs, None] + offsets * inside).astype(np.int64)
    powers = 4 ** np.arange(2 * FLANK, dtype=np.int64)
    return np.where((inside & (codes != UNKNOWN)).all(axis=1), [codes @ powers[::-1], (3 - codes) @ powers], -1)


def _pieces(path: Path) -> Iterator[NDArray[np.uint8]]:
    """The file's bases, with an N between sequences. Pieces overlap by enough that no probe falls between two."""
    sequences = Sequences()
    for _ in read_fasta(path, sequences):
        starts = [start for start in sequences.starts if start >= 0]
        piece = np.insert(np.frombuffer(bytes(sequences.codes), np.uint8), starts, UNKNOWN)
        yield piece
        # Forgetting what has been searched bounds memory.
        kept = piece[-2 * FLANK :].tobytes()
        sequences.starts[:] = [sequences.starts[-1] - len(sequences.codes) + len(kept)]
        sequences.names[:-1], sequences.codes[:] = [], kept


def confirm(junctions: pl.DataFrame, genome: Genome, fasta: Path, workers: Workers) -> Job[pl.Series]:
    """For each junction, whether a sequence in the file holds it, on either strand and without a mismatch."""
    probes = _probes(junctions, genome)
    distinct = np.unique(np.append(probes, _PROBE_MASK + 1))  # the last is beyond every word
    bloom = np.zeros(1 << _BLOOM_BITS - 3, np.uint8)
    _fill_bloom(distinct, bloom)

    def search(codes: NDArray[np.uint8]) -> NDArray[np.intp]:
        words = np.empty(len(codes), np.int64)
        words = np.sort(words[: _filter_words(codes, bloom, words)])
        indices = distinct.searchsorted(words)
        return indices[distinct[indices] == words]

    seen = np.zeros(len(distinct), bool)
    for indices in workers.map(search, _pieces(fasta)):
        seen[indices] = True
        yield Progress(f"Searching {fasta.name} for the junctions")
    return pl.Series("confirmed", np.logical_or.reduce(seen[distinct.searchsorted(probes)]))
