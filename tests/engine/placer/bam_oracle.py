"""What pysam reads in a BAM file, against which a run's alignments are checked."""

import pysam
import pytest

from flatengine.tables.alignments import ALIGNMENTS

KINDS = {pysam.CINS: "insertion", pysam.CDEL: "deletion", pysam.CREF_SKIP: "intron", pysam.CSOFT_CLIP: "clip"}


def edits_of(record):
    """From the CIGAR and the MD tag."""
    genome = dict(zip(reference_positions(record), record.get_reference_sequence().upper(), strict=True))
    edits, offset, position = [], 0, record.reference_start + 1
    for operation, length in record.cigartuples:
        if operation == pysam.CMATCH:
            for step in range(length):
                base, true = record.query_sequence[offset + step], genome[position + step]
                if base != true or base == "N":
                    edits.append(("mismatch", position + step, offset + step, 1, true, None))
        else:
            deleted = "".join(genome[position + step] for step in range(length)) if operation == pysam.CDEL else None
            edits.append((KINDS[operation], position, offset, length, deleted, None))
        offset += length * (operation in (pysam.CMATCH, pysam.CINS, pysam.CSOFT_CLIP))
        position += length * (operation in (pysam.CMATCH, pysam.CDEL, pysam.CREF_SKIP))
    return edits


def reference_positions(record):
    position = record.reference_start + 1
    for operation, length in record.cigartuples:
        if operation in (pysam.CMATCH, pysam.CDEL):
            yield from range(position, position + length)
        position += length * (operation in (pysam.CMATCH, pysam.CDEL, pysam.CREF_SKIP))


def assert_as_in_bam(rows, path, locus):
    with pysam.AlignmentFile(path) as file:
        records = [each for each in file.fetch(locus.contig, locus.start - 1, locus.end) if not each.is_unmapped]
    assert rows.schema == ALIGNMENTS and rows["start"].is_sorted() and len(rows) == len(records)
    found = {(row["read"], row["mate"]): row for row in rows.iter_rows(named=True)}
    for record in records:
        row = found[record.query_name, 1 + record.is_read2 if record.is_paired else None]
        assert (row["contig"], row["start"], row["end"]) == ("chr1", record.reference_start + 1, record.reference_end)
        assert (row["strand"], row["bases"]) == ("+-"[record.is_reverse], record.query_sequence)
        assert row["probability"] == pytest.approx(record.get_tag("XP"), abs=1e-4)
        assert [tuple(edit.values()) for edit in row["edits"]] == edits_of(record)


def lines_of(path):
    with pysam.AlignmentFile(path) as file:
        return [record.to_string() for record in file]
