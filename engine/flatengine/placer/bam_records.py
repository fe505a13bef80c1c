"""The chosen candidates as BAM records, which counting tools take without any option for multireads."""

from pathlib import Path

import numpy as np

from flatengine.arrays import Floats, Numbers
from flatengine.bam.encode import Alignments, Tag, encode
from flatengine.bam.format import DELETION, PROPER_PAIR, SKIP, SOFT_CLIP
from flatengine.bam.header import Header
from flatengine.bam.records import Records as BamRecords
from flatengine.bam.writer import SortedBam
from flatengine.genome.contigs import Contigs
from flatengine.jobs import Workers
from flatengine.placer.choice import CONFIDENT, Choice
from flatengine.placer.evidence import Candidates, Reads, owners
from flatengine.placer.layouts import CANDIDATE
from flatengine.ragged import Ragged

_MAX_QUALITY = 60


def open_bam(path: Path, contigs: Contigs, workers: Workers) -> SortedBam:
    return SortedBam(path, Header.for_output(dict(zip(contigs.names, contigs.lengths.tolist(), strict=True))), workers)


def _with_adapters(cigars: Ragged, lengths: Numbers, reverse: np.ndarray) -> Ragged:
    """Clip what each CIGAR leaves over at its read's 3' end."""
    kinds = cigars.values & 15
    used = Ragged.from_lengths(kinds, (cigars.values >> 4) * ((kinds != DELETION) & (kinds != SKIP))).offsets
    rest = lengths - np.diff(used[cigars.offsets])
    rows = np.flatnonzero((rest > 0) & (cigars.lengths > 0))
    outer = np.where(reverse[rows], cigars.offsets[rows], cigars.offsets[rows + 1] - 1)
    values, sizes, clipped = cigars.values.copy(), cigars.lengths, kinds[outer] == SOFT_CLIP
    values[outer[clipped]] += (rest[rows[clipped]] << 4).astype(np.uint32)
    rows, outer = rows[~clipped], outer[~clipped]
    sizes[rows] += 1
    return Ragged.from_lengths(np.insert(values, outer + ~reverse[rows], rest[rows] << 4 | SOFT_CLIP), sizes)


def _mate_probabilities(candidates: Candidates, choice: Choice) -> Floats:
    """One mate may be sure of its locus though the other is not."""
    pairs, loci = owners(candidates.offsets), candidates.records["loci"]
    agree = loci == loci[choice.chosen[pairs]]
    sums = [np.bincount(pairs, choice.chances * agree[:, mate], len(choice.chosen)) for mate in range(2)]
    return np.minimum(np.stack(sums, axis=1), 1)


def bam_records(contigs: Contigs, reads: Reads, candidates: Candidates, choice: Choice) -> BamRecords:
    mates, probabilities = reads.mates, _mate_probabilities(candidates, choice)[:, : reads.mates].ravel()
    nowhere = candidates._replace(records=candidates.records if len(candidates.records) else np.zeros(1, CANDIDATE))
    records = nowhere.records.take(choice.chosen)
    records["operations"][choice.chosen < 0] = 0
    cigars = nowhere._replace(records=records).mate_cigars(np.arange(reads.pairs))
    cigars = Ragged(cigars.values, cigars.offsets[:: 3 - mates].copy())
    starts, reverse, edits = (records[name][:, :mates].ravel() for name in ("starts", "reverse", "edits"))
    (numbers, positions), mapped, reverse = contigs.locate(starts), cigars.lengths > 0, reverse.astype(bool)
    strands, loci = np.repeat(records["strand"], mates), np.minimum(choice.loci, 255).astype(np.uint8)
    qualities = -10 * np.log10(np.maximum(1 - probabilities, 10 ** (-_MAX_QUALITY / 10)))
    tags = (
        Tag("NH", np.repeat(np.where(choice.probabilities >= CONFIDENT, np.uint8(1), loci), mates), mapped),
        Tag("NM", np.minimum(edits, 255).astype(np.uint8), mapped),
        Tag("XS", np.where(strands > 0, b"+", b"-"), mapped & (strands != 0)),
        Tag("XL", np.repeat(choice.loci, mates), mapped & np.repeat(choice.loci > 1, mates)),
        Tag("XP", probabilities.round(4), mapped),
    )
    return encode(
        Alignments(
            reads.names,
            reads.bases,
            reads.qualities,
            np.where(mapped, numbers, -1),
            positions,
            reverse,
            _with_adapters(cigars, reads.bases.lengths, reverse),
            (qualities + 1e-6).astype(np.uint8),
            mates == 2,
            PROPER_PAIR * (mapped & np.repeat(records["insert_size"] > 0, mates)),
            tags,
        )
    )
