import random
import re

import numpy as np
import polars as pl
import pysam
import pytest

from flatengine.bam.encode import Alignments, Tag, encode
from flatengine.bam.header import Header
from flatengine.bam.reader import AlignmentFile
from flatengine.bam.tags import Tags
from flatengine.bam.writer import SortedBam, write_sorted_bam
from flatengine.core.bases import encode as codes
from flatengine.core.bases import reverse_complement
from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.core.ragged import Ragged


def random_reads(count, contigs, seed=1):
    generator, reads = random.Random(seed), []
    for number in range(count):
        contig, length = generator.choice([-1, 0, 0, 2]), generator.randint(20, 41)
        skip = generator.choice([50, 20_000, 300_000])
        room = list(contigs.values())[contig] - 400_000
        read = {
            "name": f"read{number}",
            "bases": "".join(generator.choices("ACGTN", k=length)),
            "qualities": generator.choices(range(42), k=length),
            "contig": contig,
            "position": generator.choice([16_380, generator.randrange(room)]),
            "reverse": generator.random() < 0.5,
            "cigar": generator.choice([f"{length}M", f"2S5M{skip}N3M1I1M2D{length - 12}M"]),
        }
        reads.append(read)
    return pl.DataFrame(reads)


def operations(cigar):
    return [int(length) << 4 | "MIDNS".index(letter) for length, letter in re.findall(r"(\d+)(\D)", cigar)]


def alignments(reads, paired=False, tags=()):
    return Alignments(
        Ragged.from_strings(reads["name"][:: 1 + paired]),
        Ragged.from_rows(map(codes, reads["bases"]), np.uint8),
        Ragged.from_rows(reads["qualities"].to_list(), np.uint8).values,
        *(reads[name].to_numpy() for name in ("contig", "position", "reverse")),
        Ragged.from_rows(map(operations, reads["cigar"]), np.uint32),
        np.full(len(reads), 37),
        paired,
        tags=tags,
    )


CONTIGS = {"one": 3_000_000, "unused": 500, "three": 900_000}


@pytest.mark.parametrize(("longest", "ending"), [(3_000_000, ".bai"), (2_100_000_000, ".csi")])
@pytest.mark.parametrize("memory", [40_000, 400_000_000])
def test_records_and_regions_agree_with_pysam(tmp_path, workers, longest, ending, memory):
    contigs, path = CONTIGS | {"one": longest}, tmp_path / "out.bam"
    reads = random_reads(3_000, contigs)
    with SortedBam(path, Header.for_output(contigs.items()), workers, memory) as bam:
        for part in reads.iter_slices(170):
            bam.add(encode(alignments(part)))
        finish(bam.finish())
    assert sorted(file.name for file in tmp_path.iterdir()) == ["out.bam", "out.bam" + ending]
    mapped = pl.col("contig") >= 0
    expected = reads.sort(~mapped, "contig", pl.col("position") * mapped, maintain_order=True)
    with pysam.AlignmentFile(path) as file:
        records = list(file.fetch(until_eof=True))
        for record, read in zip(records, expected.iter_rows(named=True), strict=True):
            assert (record.query_name, record.get_forward_sequence()) == (read["name"], read["bases"])
            assert list(record.get_forward_qualities()) == read["qualities"]
            place = record.reference_id, record.reference_start, record.is_reverse, record.cigarstring
            assert place == (tuple(read.values())[3:] if read["contig"] >= 0 else (-1, -1, False, None))
        assert (file.mapped, file.nocoordinate) == (len(reads.filter(mapped)), len(reads.filter(~mapped)))
        placed = [(r.query_name, r.reference_name, r.reference_start, r.reference_end) for r in records[: file.mapped]]
        for _, contig, first, last in random.Random(2).sample(placed, 40):
            for start, end in ((first, first + 1), (last - 1, last), (last, last + 50_000)):
                inside = [name for name, own, left, right in placed if own == contig and left < end and right > start]
                assert [record.query_name for record in file.fetch(contig, start, end)] == inside
        assert not list(file.fetch("unused"))


def test_mates_are_filled_in(tmp_path, workers):
    path = tmp_path / "out.bam"
    chunk = encode(alignments(random_reads(400, CONTIGS), paired=True))
    finish(write_sorted_bam(path, Header.for_output(CONTIGS.items()), [chunk], workers))
    records = {(r.query_name, r.is_read2): r for r in pysam.AlignmentFile(path).fetch(until_eof=True)}
    assert len(records) == 400
    for (name, second), record in records.items():
        mate = records[name, not second]
        assert (record.is_paired, record.is_read1) == (True, not second)
        assert (record.next_reference_id, record.next_reference_start) == (mate.reference_id, mate.reference_start)
        assert (record.mate_is_reverse, record.mate_is_unmapped) == (mate.is_reverse, mate.is_unmapped)
        assert record.template_length == -mate.template_length
        if record.is_unmapped:
            assert (record.reference_start, record.template_length) == (mate.reference_start, 0)
        elif mate.is_mapped and record.reference_id == mate.reference_id and record.pos < mate.pos:
            assert record.template_length == max(record.reference_end, mate.reference_end) - record.pos


def test_tags_come_back_through_both_readers(tmp_path, workers):
    path, present = tmp_path / "out.bam", np.array([True, False])
    tags = (
        Tag("NH", np.array([1, 200], np.uint8)),
        Tag("XS", np.array([b"+", b"-"]), present),
        Tag("XI", np.array([-70_000, 3])),
        Tag("XP", np.array([0.5, 0.25])),
        Tag("XZ", Ragged.from_strings(["a b", "c"]), ~present),
        Tag("RG", "group"),
    )
    reads = random_reads(2, CONTIGS).with_columns(contig=0, position=5, reverse=True)
    finish(write_sorted_bam(path, Header.for_output(CONTIGS.items()), [encode(alignments(reads, tags=tags))], workers))
    first, second = pysam.AlignmentFile(path)
    assert first.to_string().split("\t")[11:] == ["NH:i:1", "XS:A:+", "XI:i:-70000", "XP:f:0.5", "RG:Z:group"]
    assert second.to_string().split("\t")[11:] == ["NH:i:200", "XI:i:3", "XP:f:0.25", "XZ:Z:c", "RG:Z:group"]
    assert first.query_sequence == reverse_complement(reads["bases"][0])
    (chunk,) = AlignmentFile(path).chunks()
    found = Tags(chunk.records, "XI", "XS", "XZ")
    assert found.integers("XI").tolist() == [-70_000, 3]
    assert found.integers("XS", default=9).tolist() == [9, 9]
    assert found.letters("XS").tobytes() == b"+\0"
    assert found.texts("XZ").as_ragged().as_strings().to_list() == ["", "c"]
    assert chunk.records.ends().tolist() == [first.reference_end, second.reference_end]


def test_no_records_make_a_sound_file(tmp_path, workers):
    finish(write_sorted_bam(tmp_path / "out.bam", Header.for_output(CONTIGS.items()), [], workers))
    assert not list(pysam.AlignmentFile(tmp_path / "out.bam").fetch("one"))


def test_cancelling_leaves_the_earlier_file(tmp_path, workers):
    path = tmp_path / "out.bam"
    path.write_text("earlier")
    job = write_sorted_bam(
        path, Header.for_output(CONTIGS.items()), [encode(alignments(random_reads(9, CONTIGS)))], workers
    )
    assert [next(job).stage, next(job).stage] == ["Sorting the alignments", "Writing out.bam"]
    job.close()
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


def test_a_missing_folder_is_named(tmp_path, workers):
    with pytest.raises(FileError, match=r"out\.bam: cannot be written"):
        finish(write_sorted_bam(tmp_path / "gone" / "out.bam", Header.for_output(CONTIGS.items()), [], workers))
