import gzip
import random
import sys
from contextlib import suppress

import numpy as np
import pysam
import pytest

from flatengine.bam import bgzf, reader
from flatengine.core.bases import reverse_complement
from flatengine.core.errors import FileError
from flatengine.reads.fragments import spool
from flatengine.reads.fragments.opening import open_reads
from tests.bam_files import bam_mutations, fragments, sam_line, write_alignments


def shuffled_pairs(count):
    generator, pairs, lines = random.Random(1), [], []
    for number in range(count):
        name, places = f"pair{number}", generator.choice([1, 1, 2])
        first, second = ("".join(generator.choices("ACGT", k=length)) for length in (50, 49))
        pairs.append((name, first, second))
        tag = f"NH:i:{places}"
        lines += [sam_line(name, 65, first, tag), sam_line(name, 145, reverse_complement(second), tag)]
        lines += [sam_line(name, 321, first, tag), sam_line(name, 385, "*", tag, cigar="49M")] * (places - 1)
        lines += [sam_line(name, 2113, first[:20], cigar="20M30H")] * (number % 7 == 0)
    generator.shuffle(lines)
    return sorted(pairs), lines


@pytest.mark.parametrize("ending", ["bam", "sam"])
def test_mates_meet_in_any_order_through_the_disk(tmp_path, workers, monkeypatch, ending):
    monkeypatch.setattr(reader, "_BLOCKS", 1)
    monkeypatch.setattr(spool, "_MEMORY", 100_000)
    monkeypatch.setattr(spool, "_PART_SIZE", 50_000)
    pairs, lines = shuffled_pairs(1_500)
    file = open_reads(write_alignments(tmp_path / f"reads.{ending}", lines))
    assert sorted(fragments(file.batches(workers))) == pairs
    assert fragments(file.batches(workers, size=77)) == fragments(file.batches(workers))
    assert (file.format, file.paired, file.notes) == (ending.upper(), True, [])


def test_every_read_is_accounted_for(tmp_path, workers):
    lines = [
        sam_line("orphan/2", 145, "AAC", qualities="#5I"),
        sam_line("secondary", 256, "CCG", "NH:i:2"),
        sam_line("secondary", 272, "CGG", "NH:i:2"),
        sam_line("lost", 256, "*", cigar="3M"),
        sam_line("clipped", 2048, "ACG", cigar="9H3M"),
        *[sam_line("twice primary", 0, "GGA", "NH:i:2")] * 2,
        *[sam_line("namesake", 4, "TTA", qualities="*")] * 2,
    ]
    file = open_reads(write_alignments(tmp_path / "reads.bam", lines))
    batches = list(file.batches(workers))
    singles = [("namesake", "TTA"), ("namesake", "TTA"), ("secondary", "CCG"), ("twice primary", "GGA")]
    assert sorted(fragments(batches)) == sorted([*singles, ("orphan", "", "GTT")])
    assert (batches[0].qualities.tolist(), batches[-1].qualities.tolist()) == ([30] * 6, [40, 20, 2])
    starts = ["1 pair(s) lack one mate", "1 read(s) have no primary", "2 read(s) were left out", "2 read(s) have no q"]
    assert all(note.startswith(start) for note, start in zip(file.notes, starts, strict=True))


def test_origins_of_each_aligner(tmp_path, workers):
    lines = [
        sam_line("unique", 16, "ACGT", "NH:i:1", position=11, cigar="2M100N2M"),
        sam_line("aln", 0, "ACGT", "XT:A:R"),
        sam_line("mem", 0, "ACGT", mapping_quality=0),
        sam_line("unmapped", 4, "ACGT"),
        sam_line("star", 0, "ACGT", "NH:i:3"),
    ]
    first, last = (batch.origins for batch in open_reads(write_alignments(tmp_path / "r.bam", lines)).batches(workers))
    assert [*first.multiread, *last.multiread] == [False, True, False, True, True]
    assert first.contigs.tolist() == [0, 0, -1]
    assert (first.positions[0], first.ends[0]) == (10, 114)


@pytest.mark.parametrize("ending", ["bam", "sam"])
def test_unaligned_files(tmp_path, workers, ending):
    lines = [sam_line("r", 77, "ACGT"), sam_line("r", 141, "GGC")]
    (batch,) = open_reads(write_alignments(tmp_path / f"r.{ending}", lines, "@HD\tVN:1.6\n")).batches(workers)
    assert (fragments([batch]), batch.origins) == ([("r", "ACGT", "GGC")], None)


def test_cram_is_decoded_by_its_genome_alone(tmp_path, workers, monkeypatch):
    monkeypatch.setenv("FLATGUI_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("REF_PATH", str(tmp_path / "none"))  # older versions of htslib default to a public server
    bases, made_with, cram = "ACGGTCATTG" * 10, tmp_path / "made.fa", tmp_path / "r.cram"
    made_with.write_text(f">one\n{bases}\n")
    text = write_alignments(tmp_path / "r.sam", [sam_line("r", 0, bases[:30], position=1)], "@SQ\tSN:one\tLN:100\n")
    pysam.view("-C", "-T", str(made_with), "-o", str(cram), str(text), catch_stdout=False)
    (tmp_path / "genome.fa.gz").write_bytes(gzip.compress(made_with.read_bytes()))
    (tmp_path / "other.fa").write_text(f">one\n{bases[::-1]}\n")
    made_with.unlink()
    assert fragments(open_reads(cram, reference=tmp_path / "genome.fa.gz").batches(workers)) == [("r", bases[:30])]
    for reference, message in ((None, "without the genome"), (tmp_path / "other.fa", "not made with the genome other")):
        with pytest.raises(FileError, match=message):
            list(open_reads(cram, reference=reference).batches(workers))


def test_only_sam_and_cram_need_pysam(tmp_path, workers, monkeypatch):
    path = write_alignments(tmp_path / "r.bam", [sam_line("r", 0, "ACGT")])
    monkeypatch.setitem(sys.modules, "pysam", None)
    assert fragments(open_reads(path).batches(workers)) == [("r", "ACGT")]
    with pytest.raises(FileError, match="SAM needs pysam"):
        open_reads(path.with_suffix(".sam"))


@pytest.mark.parametrize(("ending", "cut"), [("bam", len(bgzf.END_BLOCK)), ("bam", 500), ("sam", 30)])
def test_a_truncated_file_names_the_record(tmp_path, workers, ending, cut):
    path = write_alignments(tmp_path / f"r.{ending}", [sam_line(f"r{n}", 0, "ACGT" * 20) for n in range(900)])
    path.write_bytes(path.read_bytes()[:-cut])
    with pytest.raises(FileError, match=r"cut short at record \d{3}|record 900 is cut short"):
        list(open_reads(path).batches(workers))


def test_damaged_files_give_sound_reads_or_a_message(tmp_path, workers):
    path, sound = write_alignments(tmp_path / "r.bam", shuffled_pairs(3)[1]), 0
    for content in list(bam_mutations(path, 300)):
        path.write_bytes(content)
        with suppress(FileError):
            batches = list(open_reads(path).batches(workers))
            assert all(batch.bases.values.max(initial=0) <= 4 for batch in batches)
            sound += len(fragments(batches)) > 0
    assert 0 < sound < 300


@pytest.mark.parametrize("aligner", ["star", "hisat2", "bwa-aln"])
def test_real_files_give_back_their_fastq(shared, workers, aligner):
    folder = shared / "rna"
    original = next(open_reads(folder / "yeast/reads_1.fq.gz", folder / "yeast/reads_2.fq.gz").batches(workers, 10_000))
    batches = list(open_reads(folder / f"bams/yeast.{aligner}.bam").batches(workers))
    assert sorted(fragments(batches)) == sorted(fragments([original]))
    assert np.array_equal(np.sort(np.concatenate([batch.qualities for batch in batches])), np.sort(original.qualities))
