"""Placed mates as the browser's tracks keep them.

A pair counts in full at its chosen place, as in the BAM file. Unlike there, it is not clipped at a junction that is
not called, since the reads across a doubtful junction are what a reviewer judges it by.
"""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.bam import format as bam
from flatengine.bam.cigars import plus_base
from flatengine.core.arrays import IntArray
from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.genome.contigs import Contigs
from flatengine.placer.stored.mates import PlacedMates
from flatengine.placer.stored.references import AlignedMates, ReferenceBases
from flatengine.samples.file_names import short_names
from flatengine.tracks.alignments import (
    ALIGNMENT,
    CLIP,
    DELETION,
    FIRST_MATE,
    INSERTION,
    INTRON,
    MATCH,
    MISMATCH,
    ON_MINUS,
    REVERSE,
    SECOND_MATE,
    WHOLE,
    Alignments,
    Operations,
    add_length,
    add_letters,
)
from flatengine.tracks.axis import Axis

_M, _I, _D, _N = bam.MATCH, bam.INSERTION, bam.DELETION, bam.SKIP


def axis_of(contigs: Contigs, genome: Path) -> Axis:
    table = {"contig": contigs.names, "length": contigs.lengths, "offset": contigs.starts[:-1]}
    return Axis(pl.DataFrame({"reference": short_names([genome])[0], **table}))


@kernel
def _list_operations(
    mates: AlignedMates, reads: Ragged, known: ReferenceBases, rows: IntArray, records: NDArray[Any], words: Operations
) -> int:
    """For some `rows` of the mates, each of which has a record. Returns how many words they need.

    Only the rows' own slices are read, so mates that were stored without a checksum are safe here.
    """
    size, cigars = 0, mates.cigars
    for number in range(len(rows)):
        row, before = rows[number], size
        bases, reverse = reads.values[reads.offsets[row] : reads.offsets[row + 1]], mates.reverse[row]
        position, offset, done = mates.starts[row], 0, 0
        for item in cigars.values[cigars.offsets[row] : cigars.offsets[row + 1]]:
            length, operation = int64(item >> 4), item & 15
            if operation == _M and mates.edited[row]:
                slot = np.searchsorted(known.positions, position)
                while slot < len(known.positions) and known.positions[slot] < position + length:
                    at = offset + known.positions[slot] - position
                    base = plus_base(bases, reverse, at)
                    if base != known.codes[slot] or base == UNKNOWN:
                        size = add_length(words, size, MATCH, at - done)
                        size, done = add_letters(words, size, MISMATCH, bases, reverse, at, 1), at + 1
                    slot += 1
            elif operation in (_D, _N):
                size, done = add_length(words, size, MATCH, offset - done), offset
                size = add_length(words, size, DELETION if operation == _D else INTRON, length)
            elif operation != _M:
                size, done = add_length(words, size, MATCH, offset - done), offset + length
                kind = INSERTION if operation == _I else CLIP
                size = add_letters(words, size, kind, bases, reverse, offset, min(length, len(bases)))
            position += length * (operation in (_M, _D, _N))
            offset += length * (operation not in (_D, _N))
        records[number].operations = size - before
    return size


def mate_alignments(
    mates: PlacedMates, known: ReferenceBases, pair_ids: IntArray, samples: IntArray, strands: IntArray
) -> Alignments:
    """The last three are by pair; `strands` is as `Chunk.strand`. In a stranded library, depth is counted for the
    strand of the transcript."""
    aligned, per_pair = mates.aligned, mates.bases.rows // len(pair_ids)
    rows = np.flatnonzero(is_aligned := aligned.cigars.lengths > 0)
    pairs, is_second = np.divmod(rows, per_pair)
    lengths, reverse = aligned.ends - aligned.starts, aligned.reverse[rows]
    records = np.zeros(len(rows), ALIGNMENT)
    records["start"], records["length"] = aligned.starts[rows], lengths[rows]
    records["id"], records["sample"], records["count"] = pair_ids[pairs], samples[pairs], 1
    records["probability"] = mates.probabilities[rows].astype(np.float32).round(4)
    is_antisense = strands[pairs] * (1 - 2 * is_second) < 0
    flags = WHOLE + REVERSE * reverse + ON_MINUS * (reverse != is_antisense)
    records["flags"] = flags + (per_pair == 2) * np.where(is_second, SECOND_MATE, FIRST_MATE)
    if per_pair == 2:
        records["mate_shift"] = (aligned.starts[rows ^ 1] - aligned.starts[rows]) * is_aligned[rows ^ 1]
        records["mate_length"] = lengths[rows ^ 1] * is_aligned[rows ^ 1]
    # Kernels are compiled for arrays that can be written, which those from a file are not.
    bases, known = Ragged(*map(np.array, mates.bases)), ReferenceBases(*map(np.array, known))
    words = np.empty(4 * len(rows), np.uint32)
    while (size := _list_operations(aligned, bases, known, rows, records, words)) > len(words):
        words = np.empty(size, np.uint32)
    return Alignments.of(records, words)
