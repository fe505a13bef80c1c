"""Columns of alignments as BAM records."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.bam import format as bam
from flatengine.bam.cigars import genome_spans
from flatengine.bam.index import BAI_DEPTH, bins_of
from flatengine.bam.names import legal_read_names
from flatengine.bam.records import Records, reverse_spans
from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.kernels import int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.core.spans import copy_spans

_NIBBLES = np.array([[1, 2, 4, 8, 15], [8, 4, 2, 1, 15]], np.uint8)  # [reverse, code]


@dataclass(frozen=True)
class Tag:
    """The values' type gives the tag's: "S1" A, uint8 C, other integers i, floats f, text Z."""

    name: str
    values: NDArray[Any] | Ragged | str  # one for each record, or one text for all
    present: NDArray[np.bool_] | None = None  # None where every record has it


@dataclass(frozen=True)
class Alignments:
    """One row for each record. If `paired`, rows 2i and 2i + 1 are mates, and share name i."""

    names: Ragged
    bases: Ragged  # codes, as sequenced
    qualities: ByteArray | None  # on the offsets of `bases`
    contigs: NDArray[Any]  # -1 for an unmapped read, whose position, strand and CIGAR are ignored
    positions: NDArray[Any]  # 0-based
    reverse: NDArray[np.bool_]
    cigars: Ragged  # uint32, along the genome
    mapping_qualities: NDArray[Any]
    paired: bool = False
    flags: NDArray[Any] | None = None  # those that do not follow from the rest, such as PROPER_PAIR
    tags: tuple[Tag, ...] = ()
    encoded_tags: Ragged | None = None  # more, as another BAM file had them


@dataclass(frozen=True)
class _Part:
    """A span of `source` for each record."""

    source: ByteArray
    starts: IntArray
    lengths: IntArray


def umi_tag(umis: Ragged, encoded_tags: Ragged | None) -> Tag:
    """RX, unless the input's own tags have it, or have a cell barcode, which `umis` then begin with."""
    present = umis.lengths > 0
    if encoded_tags and encoded_tags.offsets[-1]:
        tags = encoded_tags.as_bytes().bin
        present &= ~(tags.contains(b"RXZ") | tags.contains(b"CBZ") | tags.contains(b"CRZ")).to_numpy()
    return Tag("RX", umis, present)


def _items(items: NDArray[Any], present: NDArray[np.bool_]) -> _Part:
    return _Part(items.view(np.uint8), np.arange(len(items)) * items.itemsize, present * items.itemsize)


def _constant(content: bytes, present: NDArray[np.bool_]) -> _Part:
    return _Part(np.frombuffer(content, np.uint8).copy(), np.zeros(len(present), np.int64), present * len(content))


def _tag_parts(tag: Tag, count: int) -> list[_Part]:
    present = np.ones(count, bool) if tag.present is None else tag.present
    name, values = tag.name.encode(), tag.values
    if isinstance(values, str):
        return [_constant(name + b"Z" + values.encode() + b"\0", present)]
    if isinstance(values, Ragged):
        text = _Part(values.values, values.offsets[:-1], values.lengths * present)
        return [_constant(name + b"Z", present), text, _constant(b"\0", present)]
    kinds = {"S": (b"A", "S1"), "f": (b"f", "<f4")}
    kind, dtype = (b"C", "u1") if values.dtype == np.uint8 else kinds.get(values.dtype.kind, (b"i", "<i4"))
    items = np.empty(count, [("head", "S3"), ("value", dtype)])
    items["head"], items["value"] = name + kind, values
    return [_items(items, present)]


def _add_mates(fields: NDArray[Any], ends: IntArray, mapped: NDArray[np.bool_], reverse: NDArray[np.bool_]) -> None:
    rows = np.arange(len(fields))
    mates = rows ^ 1
    for field in ("contig", "position"):  # an unmapped read is filed with its mate
        fields[field] = np.where(mapped, fields[field], fields[field][mates])
        fields[f"mate_{field}"] = fields[field][mates]
    flags = bam.PAIRED | bam.FIRST_MATE << (rows & 1) | bam.MATE_UNMAPPED * ~mapped[mates]
    fields["flags"] |= (flags | bam.MATE_REVERSE * reverse[mates]).astype(np.uint16)
    starts, mate_starts = fields["position"], fields["mate_position"]
    spans = np.maximum(ends, ends[mates]) - np.minimum(starts, mate_starts)
    leftmost = np.where(starts != mate_starts, starts < mate_starts, 2 * reverse + rows < 2 * reverse[mates] + mates)
    together = mapped & mapped[mates] & (fields["contig"] == fields["mate_contig"])
    fields["template_length"] = np.where(leftmost, spans, -spans) * together


def _fields(alignments: Alignments, mapped: NDArray[np.bool_], reverse: NDArray[np.bool_]) -> NDArray[Any]:
    fields = np.zeros(len(mapped), bam.FIELDS)
    fields["contig"] = np.where(mapped, alignments.contigs, -1)
    fields["position"] = np.where(mapped, alignments.positions, -1)
    fields["mapping_quality"] = alignments.mapping_qualities * mapped
    fields["operations"] = alignments.cigars.lengths * mapped
    fields["length"] = alignments.bases.lengths
    fields["mate_contig"] = fields["mate_position"] = -1
    given = 0 if alignments.flags is None else alignments.flags
    fields["flags"] = bam.UNMAPPED * ~mapped | bam.REVERSE * reverse | given
    spans = np.where(mapped, genome_spans(alignments.cigars), 1)
    if alignments.paired:
        _add_mates(fields, fields["position"] + spans, mapped, reverse)
    fields["bin"] = bins_of(fields["position"], fields["position"] + spans, BAI_DEPTH)
    return fields


@kernel
def _pack_bases(bases: Ragged, reverse: NDArray[np.bool_], packed: Ragged) -> None:
    """Codes as sequenced to BAM's nibbles, two to a byte, along the genome."""
    for row in range(len(reverse)):
        read = bases.values[bases.offsets[row] : bases.offsets[row + 1]]
        target = packed.values[packed.offsets[row] :]
        table = _NIBBLES[int64(reverse[row])]
        if reverse[row]:
            read = read[::-1]
        for pair in range(len(read) >> 1):
            target[pair] = table[read[2 * pair]] << 4 | table[read[2 * pair + 1]]
        if len(read) & 1:
            target[len(read) >> 1] = table[read[-1]] << 4


def encode(alignments: Alignments) -> Records:
    mapped = alignments.contigs >= 0
    reverse = alignments.reverse & mapped
    everywhere = np.ones(len(mapped), bool)
    fields = _fields(alignments, mapped, reverse)
    names = legal_read_names(alignments.names)
    bases, cigars = alignments.bases, alignments.cigars
    name_rows = np.arange(len(mapped)) >> alignments.paired
    fields["name_size"] = names.lengths[name_rows] + 1
    packed = Ragged.empty((bases.lengths + 1) // 2)
    _pack_bases(bases, reverse, packed)
    qualities = np.full_like(bases.values, bam.NO_QUALITY) if alignments.qualities is None else alignments.qualities
    before_qualities = [
        _items(fields, everywhere),
        _Part(names.values, names.offsets[name_rows], names.lengths[name_rows]),
        _constant(b"\0", everywhere),
        _Part(cigars.values.astype("<u4").view(np.uint8), 4 * cigars.offsets[:-1], 4 * cigars.lengths * mapped),
        _Part(packed.values, packed.offsets[:-1], packed.lengths),
    ]
    parts = [*before_qualities, _Part(qualities, bases.offsets[:-1], bases.lengths)]
    parts += [part for tag in alignments.tags for part in _tag_parts(tag, len(mapped))]
    if encoded := alignments.encoded_tags:
        parts.append(_Part(encoded.values, encoded.offsets[:-1], encoded.lengths))
    rows = Ragged.empty(sum((part.lengths for part in parts), np.zeros(len(mapped), np.int64)))
    fields["size"] = rows.lengths - 4
    targets = rows.offsets[:-1].copy()
    for part in parts:
        copy_spans(part.source, part.starts, part.lengths, rows.values, targets)
        targets += part.lengths
    quality_starts = rows.offsets[:-1] + sum(part.lengths for part in before_qualities)
    reverse_spans(rows.values, quality_starts, bases.lengths * reverse)
    return Records(rows)
