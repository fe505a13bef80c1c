"""The chosen candidates as BAM records, which counting tools take without any option for multireads."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flatengine.bam.differences import differences
from flatengine.bam.encode import Alignments, Tag, encode, umi_tag
from flatengine.bam.format import NO_QUALITY, PROPER_PAIR
from flatengine.bam.header import Header, contig_numbers
from flatengine.bam.names import legal_value
from flatengine.bam.records import Records as BamRecords
from flatengine.core.arrays import ByteArray, FloatArray
from flatengine.core.spans import take_rows
from flatengine.genome.contigs import Contigs
from flatengine.genome.index import Genome
from flatengine.placer.evidence.columns import Extras
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.inference.posterior import MIN_RESOLVED_POSTERIOR
from flatengine.placer.stored.mates import PlacedMates, WholeReads, placed_mates
from flatengine.placer.stored.references import aligned_bases
from flatengine.placer.stored.rows import Placed
from flatengine.reads.carried import KEPT_FLAGS, NO_QUALITIES

_MAX_MAPQ = 60  # Phred. From BWA's and HISAT2's convention for a sure alignment.


def _mapping_qualities(probabilities: FloatArray) -> ByteArray:
    """MAPQ = -10 log10(1 - probability), rounded down; the small term keeps 0.9 from becoming 9 by a rounding error."""
    return (-10 * np.log10(np.maximum(1 - probabilities, 10 ** (-_MAX_MAPQ / 10))) + 1e-6).astype(np.uint8)


def _with_input(alignments: Alignments, qualities: ByteArray, extras: Extras) -> Alignments:
    """With the UMIs, and with the flags, tags and missing qualities of a SAM, BAM or CRAM input."""
    tags, flags = extras.carried
    umis = take_rows(extras.umis, np.arange(len(flags)) // (1 + alignments.paired))
    assumed = (flags & NO_QUALITIES > 0).repeat(alignments.bases.lengths)
    return replace(
        alignments,
        qualities=np.where(assumed, np.uint8(NO_QUALITY), qualities),
        flags=np.bitwise_or(flags & KEPT_FLAGS, np.asarray(alignments.flags)),
        tags=(*alignments.tags, umi_tag(umis, tags)),
        encoded_tags=tags,
    )


class SampleBam:
    """The header and records of one sample, which has a read group for each lane. Given the contigs alone, and not
    the whole genome, the records lack MD and NM."""

    def __init__(self, contigs: Contigs, sample: str, chunks: Sequence[Chunk]) -> None:
        self._contigs = contigs
        self._numbers = contig_numbers(contigs.lengths)
        lanes = sorted({chunk.lane for chunk in chunks})
        self._groups = {lane: f"{sample}.{number}" if lanes[1:] else sample for number, lane in enumerate(lanes, 1)}
        lengths = zip(contigs.names, contigs.lengths.tolist(), strict=True)
        self.header = Header.for_output(lengths, dict.fromkeys(self._groups.values(), sample))

    def _difference_tags(self, mates: PlacedMates) -> list[Tag]:
        if not isinstance(self._contigs, Genome):
            return []
        aligned, references = mates.aligned, aligned_bases(self._contigs, mates.aligned)
        mismatches, distances = differences(mates.bases, aligned.reverse, aligned.cigars, references)
        mapped = aligned.cigars.lengths > 0
        return [Tag("NM", np.minimum(distances, 255).astype(np.uint8), mapped), Tag("MD", mismatches, mapped)]

    def records(self, chunk: Chunk, whole: WholeReads, placed: Placed) -> BamRecords:
        reads, candidates, choice = whole.reads, placed.evidence.candidates, placed.choice
        mates = placed_mates(whole, placed)
        mapped = mates.aligned.cigars.lengths > 0
        numbers, positions = self._contigs.locate(mates.aligned.starts)
        strands, insert_sizes = (
            np.append(candidates.records[name], 0)[choice.chosen].repeat(reads.mates)
            for name in ("strand", "insert_size")
        )
        loci = choice.loci.repeat(reads.mates)
        hits = np.where(choice.probabilities.repeat(reads.mates) >= MIN_RESOLVED_POSTERIOR, 1, np.minimum(loci, 255))
        tags = (
            Tag("NH", hits.astype(np.uint8), mapped),
            *self._difference_tags(mates),
            Tag("XS", np.where(strands > 0, b"+", b"-"), mapped & (strands != 0)),
            Tag("XL", loci, mapped & (loci > 1)),
            Tag("XP", mates.probabilities.round(4), mapped),
            Tag("RG", legal_value(self._groups[chunk.lane])),
        )
        alignments = Alignments(
            names=reads.names,
            bases=mates.bases,
            qualities=mates.qualities,
            contigs=np.where(mapped, self._numbers[numbers], -1),
            positions=positions,
            reverse=mates.aligned.reverse,
            cigars=mates.aligned.cigars,
            mapping_qualities=_mapping_qualities(mates.probabilities),
            paired=reads.mates == 2,
            flags=PROPER_PAIR * (mapped & (insert_sizes > 0)),
            tags=tags,
        )
        return encode(_with_input(alignments, mates.qualities, whole.extras) if whole.extras else alignments)
