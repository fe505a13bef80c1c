"""The chosen candidates as BAM records, which counting tools take without any option for multireads."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flatengine.bam.differences import differences
from flatengine.bam.encode import Alignments, Tag, encode, umi_tag
from flatengine.bam.format import DELETION, NO_QUALITY, PROPER_PAIR, SKIP, SOFT_CLIP
from flatengine.bam.header import Header, contig_numbers
from flatengine.bam.names import legal_value
from flatengine.bam.records import Records as BamRecords
from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import Ragged, row_ids
from flatengine.core.spans import take_rows
from flatengine.genome.contigs import Contigs
from flatengine.genome.index import Genome
from flatengine.placer.evidence.columns import Candidates, Extras, Reads, Uncut
from flatengine.placer.evidence.records import CANDIDATE, Records
from flatengine.placer.evidence.store import Chunk, Store
from flatengine.placer.inference.posterior import CONFIDENT, Choice
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored.references import aligned_bases
from flatengine.reads.carried import KEPT_FLAGS, NO_QUALITIES

_MAX_QUALITY = 60


def _with_clips(cigars: Ragged, lengths: IntArray, at_start: np.ndarray) -> Ragged:
    """With so many more bases clipped at one end of each aligned read."""
    rows = np.flatnonzero((lengths > 0) & (cigars.lengths > 0))
    outer = np.where(at_start[rows], cigars.offsets[rows], cigars.offsets[rows + 1] - 1)
    values, sizes, clipped = cigars.values.copy(), cigars.lengths, cigars.values[outer] & 15 == SOFT_CLIP
    values[outer[clipped]] += (lengths[rows[clipped]] << 4).astype(np.uint32)
    rows, outer = rows[~clipped], outer[~clipped]
    sizes[rows] += 1
    return Ragged.from_lengths(np.insert(values, outer + ~at_start[rows], lengths[rows] << 4 | SOFT_CLIP), sizes)


def _with_adapters(cigars: Ragged, lengths: IntArray, reverse: np.ndarray) -> Ragged:
    """Clip what each CIGAR leaves over at its read's 3' end."""
    kinds = cigars.values & 15
    used = Ragged.from_lengths(kinds, (cigars.values >> 4) * ((kinds != DELETION) & (kinds != SKIP))).offsets
    return _with_clips(cigars, lengths - np.diff(used[cigars.offsets]), reverse)


def _as_sequenced(alignments: Alignments, uncut: Uncut) -> Alignments:
    cigars = _with_clips(alignments.cigars, uncut.heads, ~alignments.reverse)
    cigars = _with_adapters(cigars, uncut.bases.lengths, alignments.reverse)
    return replace(alignments, bases=uncut.bases, qualities=uncut.qualities, cigars=cigars)


def _mate_probabilities(candidates: Candidates, choice: Choice) -> FloatArray:
    """One mate may be sure of its locus though the other is not."""
    pairs, loci = row_ids(candidates.offsets), candidates.records["loci"]
    agree = loci == loci[choice.chosen[pairs]]
    sums = [np.bincount(pairs, choice.posteriors * agree[:, mate], len(choice.chosen)) for mate in range(2)]
    return np.minimum(np.stack(sums, axis=1), 1)


def _with_input(alignments: Alignments, extras: Extras, mates: int) -> Alignments:
    """With what the input said of each read."""
    tags, flags = extras.carried
    umis = take_rows(extras.umis, np.arange(len(flags)) // mates)
    assumed = (flags & NO_QUALITIES > 0).repeat(alignments.bases.lengths)
    return replace(
        alignments,
        qualities=np.where(assumed, np.uint8(NO_QUALITY), alignments.qualities),  # type: ignore[arg-type]
        flags=flags & KEPT_FLAGS | alignments.flags,  # type: ignore[operator]
        tags=(*alignments.tags, umi_tag(umis, tags)),
        encoded_tags=tags,
    )


class SampleBam:
    """The header and records of one sample, which has a read group for each lane. Given the contigs alone, and not
    the whole genome, the records lack MD and NM."""

    def __init__(self, contigs: Contigs, settings: PlaceSettings, chunks: Sequence[Chunk]) -> None:
        self._contigs, self._numbers = contigs, contig_numbers(contigs.lengths)
        sample, lanes = settings.samples[chunks[0].sample].name, sorted({chunk.lane for chunk in chunks})
        self._groups = {lane: f"{sample}.{number}" if lanes[1:] else sample for number, lane in enumerate(lanes, 1)}
        groups, lengths = dict.fromkeys(self._groups.values(), sample), contigs.lengths.tolist()
        self.header = Header.for_output(zip(contigs.names, lengths, strict=True), groups)

    def _difference_tags(self, reads: Reads, records: Records, cigars: Ragged, reverse: np.ndarray) -> list[Tag]:
        if not isinstance(self._contigs, Genome):
            return []
        starts, ends, edits = (records[name][:, : reads.mates].ravel() for name in ("starts", "ends", "edits"))
        references = aligned_bases(self._contigs, starts, ends, edits > 0, cigars)
        mismatches, distances = differences(reads.bases, reverse, cigars, references)
        mapped = cigars.lengths > 0
        return [Tag("NM", np.minimum(distances, 255).astype(np.uint8), mapped), Tag("MD", mismatches, mapped)]

    def records(self, store: Store, chunk: Chunk, reads: Reads, candidates: Candidates, choice: Choice) -> BamRecords:
        mates, probabilities = reads.mates, _mate_probabilities(candidates, choice)[:, : reads.mates].ravel()
        nowhere = candidates._replace(records=candidates.records if len(candidates.records) else np.zeros(1, CANDIDATE))
        records = nowhere.records.take(choice.chosen)
        records["operations"][choice.chosen < 0] = 0
        cigars = nowhere._replace(records=records).mate_cigars(np.arange(reads.pairs))
        cigars = Ragged(cigars.values, cigars.offsets[:: 3 - mates].copy())
        starts, reverse = records["starts"][:, :mates].ravel(), records["reverse"][:, :mates].ravel().astype(bool)
        (numbers, positions), mapped = self._contigs.locate(starts), cigars.lengths > 0
        cigars = _with_adapters(cigars, reads.bases.lengths, reverse)
        strands, loci = np.repeat(records["strand"], mates), np.minimum(choice.loci, 255).astype(np.uint8)
        qualities = -10 * np.log10(np.maximum(1 - probabilities, 10 ** (-_MAX_QUALITY / 10)))
        tags = (
            Tag("NH", np.repeat(np.where(choice.probabilities >= CONFIDENT, np.uint8(1), loci), mates), mapped),
            *self._difference_tags(reads, records, cigars, reverse),
            Tag("XS", np.where(strands > 0, b"+", b"-"), mapped & (strands != 0)),
            Tag("XL", np.repeat(choice.loci, mates), mapped & np.repeat(choice.loci > 1, mates)),
            Tag("XP", probabilities.round(4), mapped),
            Tag("RG", legal_value(self._groups[chunk.lane])),
        )
        alignments = Alignments(
            reads.names,
            reads.bases,
            reads.qualities,
            np.where(mapped, self._numbers[numbers], -1),
            positions,
            reverse,
            cigars,
            (qualities + 1e-6).astype(np.uint8),
            mates == 2,
            PROPER_PAIR * (mapped & np.repeat(records["insert_size"] > 0, mates)),
            tags,
        )
        if uncut := store.uncut(chunk):
            alignments = _as_sequenced(alignments, uncut)
        if extras := store.extras(chunk):
            alignments = _with_input(alignments, extras, mates)
        return encode(alignments)
