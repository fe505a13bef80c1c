import bz2
import gzip
import hashlib
import http.server
import io
import lzma
import random
import threading
from contextlib import suppress

import pysam
import pytest

from flatengine.bam import conversion
from flatengine.bam.cram import CramFile
from flatengine.bam.reader import AlignmentFile
from flatengine.core.bases import decode, reverse_complement
from flatengine.core.errors import FileError
from tests.bam_files import mutations, sam_line, write_alignments

generator = random.Random(6)
ONE, TWO = ("".join(generator.choices("ACGT", k=length)) for length in (3_000, 500))
TWO = TWO[:-1] + "R"
HEADER = "@SQ\tSN:one\tLN:3000\n@SQ\tSN:two\tLN:500\n@RG\tID:a\tSM:leaf\n"
READS = [ONE[start : start + 40] for start in range(0, 2_900, 10)]
LINES = [sam_line(f"r{n}", 0, bases, "RG:Z:a", position=10 * n + 1) for n, bases in enumerate(READS)]


def sequences(path, genome=None):
    bases = [chunk.records.bases() for chunk in AlignmentFile(path, genome).chunks()]
    return [decode(rows.row(row)) for rows in bases for row in range(rows.rows)]


@pytest.fixture
def write_genome(tmp_path, monkeypatch):
    monkeypatch.setenv("FLATGUI_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("REF_PATH", str(tmp_path / "none"))  # older versions of htslib default to a public server

    def write(**contigs):
        (tmp_path / "genome.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in contigs.items()))
        return tmp_path / "genome.fa"

    return write


@pytest.fixture
def write_cram(tmp_path):
    """Its header names the FASTA file in the folder `elsewhere`, unless it is given another address."""

    def write(*options, address=None):
        (made_with := tmp_path / "elsewhere" / "made.fa").parent.mkdir()
        made_with.write_text(f">one\n{ONE}\n>two\n{TWO}\n")
        md5s = (hashlib.md5(bases.encode()).hexdigest() for bases in (ONE, TWO))
        header = HEADER.replace("00\n", f"00\tM5:{{}}\tUR:{address or made_with}\n").format(*md5s)
        text, cram = write_alignments(tmp_path / "r.sam", LINES, header), tmp_path / "r.cram"
        settings = ",".join(["cram", "seqs_per_slice=50", *options])
        pysam.view("--no-PG", "-O", settings, "-T", str(made_with), "-o", str(cram), str(text), catch_stdout=False)
        made_with.with_suffix(".fa.fai").unlink()
        return cram

    return write


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
    ],
)
def test_sam_as_people_save_it(tmp_path, save):
    (tmp_path / "reads").write_bytes(save((HEADER + "".join(LINES)).encode()))
    assert sequences(tmp_path / "reads") == READS


@pytest.mark.parametrize("option", ["version=2.1", "version=3.0", "version=3.1", "multi_seq_per_slice=1"])
def test_cram_in_many_parts_with_a_renamed_genome(write_cram, write_genome, monkeypatch, option):
    monkeypatch.setattr(conversion, "_FIRST_PART", 1)
    cram, genome = write_cram(option), write_genome(other=ONE[::-1], renamed=f"{ONE[:70]}\r\n{ONE[70:].lower()}")
    assert sequences(cram, genome) == READS
    assert AlignmentFile(cram).header.lines("RG") == [{"ID": "a", "SM": "leaf"}]
    assert b"RGZa\0" in next(AlignmentFile(cram, genome).chunks()).records.rows.row(0).tobytes()


@pytest.mark.parametrize("option", ["embed_ref=1", "no_ref=1"])
def test_cram_that_holds_its_bases_needs_no_genome(write_cram, write_genome, option):
    cram = write_cram(option)
    cram.write_bytes(gzip.compress(cram.read_bytes()))
    assert sequences(cram) == sequences(cram, write_genome(other="ACGT")) == READS


@pytest.mark.parametrize("option", ["multi_seq_per_slice=0", "multi_seq_per_slice=1"])
def test_another_version_of_the_genome_gives_no_wrong_bases(write_cram, write_genome, option):
    with pytest.raises(FileError, match="not made with the genome"):
        sequences(write_cram(option), write_genome(one=ONE[:100] + ONE[100:200][::-1] + ONE[200:], two=TWO))


def test_a_genome_that_differs_only_away_from_the_reads_serves(write_cram, write_genome):
    assert sequences(write_cram(), write_genome(one=ONE[:2_950])) == READS


@pytest.fixture
def server():
    """Its address on the loopback interface, and the paths that it is asked for."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as service:
        thread = threading.Thread(target=service.serve_forever, args=(0.01,))
        thread.start()
        yield f"http://127.0.0.1:{service.server_port}", asked
        service.shutdown()
        thread.join()


@pytest.mark.parametrize("place", ["file", "UR", "REF_PATH", "REF_CACHE"])
def test_cram_looks_nowhere_but_in_the_genome(tmp_path, write_cram, write_genome, server, monkeypatch, place):
    address, asked = server
    cram = write_cram(address=f"{address}/made.fa" if place == "UR" else None)
    (tmp_path / hashlib.md5(ONE.encode()).hexdigest()).write_text(ONE)
    monkeypatch.setenv("REF_PATH", f"URL={address}/%s" if place == "REF_PATH" else str(tmp_path / "none"))
    monkeypatch.setenv("REF_CACHE", f"{tmp_path}/%s" if place == "REF_CACHE" else str(tmp_path / "none"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for genome in (None, write_genome(two=TWO)):
        with pytest.raises(FileError, match="record 1 cannot be decoded"):
            sequences(cram, genome)
    assert (asked, [path.name for path in (tmp_path / "elsewhere").iterdir()]) == ([], ["made.fa"])
    if place == "REF_PATH":  # left to itself, htslib does ask
        with pysam.AlignmentFile(cram) as file:
            next(file)
        assert asked


def test_cram_that_is_cut_short_anywhere(write_cram, write_genome):
    cram, genome = write_cram(), write_genome(one=ONE)
    content = cram.read_bytes()
    with cram.open("rb") as file:
        ends = [file.tell() for _ in CramFile(file).containers()]
    assert len(ends) == 6
    for end in (*ends, 10, 100, ends[2] + 3, ends[2] + 60, len(content) - 1):
        cram.write_bytes(content[:end])
        with pytest.raises(FileError, match="cut short"):
            sequences(cram, genome)


def test_damaged_cram_gives_its_reads_or_a_message(write_cram, write_genome):
    cram, genome, sound = write_cram(), write_genome(one=ONE), 0
    for content in list(mutations(cram.read_bytes(), 100)):
        cram.write_bytes(content)
        with suppress(FileError):
            assert sequences(cram, genome) == READS
            sound += 1
    assert sound < 50


def test_no_byte_of_a_crams_reads_is_damaged_unseen(write_cram):
    content = write_cram().read_bytes()
    container = list(CramFile(io.BufferedReader(io.BytesIO(content))).containers())[2]
    start = content.index(container.head)
    for place in range(start, start + len(container.head + container.blocks)):
        damaged = content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
        with pytest.raises((ValueError, EOFError)):
            list(CramFile(io.BufferedReader(io.BytesIO(damaged))).containers())


def test_equals_signs_are_the_bases_of_the_genome(tmp_path, write_genome):
    lines = [
        sam_line("spliced", 0, "GG===T=AC=====", position=11, cigar="2S5M2I2M100N1M1D2M"),
        sam_line("reverse", 16, "=====", position=2_996),
        sam_line("last", 0, "AC=", position=1),
        sam_line("plain", 0, "ACG"),
    ]
    path = write_alignments(tmp_path / "r.bam", lines, HEADER)
    spliced = f"GG{ONE[10:13]}T{ONE[14]}AC{ONE[15:17]}{ONE[117]}{ONE[119:121]}"
    expected = [spliced, reverse_complement(ONE[-5:]), "AC" + ONE[2], "ACG"]
    assert sequences(path, write_genome(two=TWO, chrOne=ONE)) == expected
    with pytest.raises(FileError, match=r"has = signs for the bases of one, and genome\.fa lacks"):
        sequences(path, write_genome(one=ONE + "A"))
