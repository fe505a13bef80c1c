import gzip
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flatengine.core.bases import UNKNOWN
from flatengine.core.errors import FileError
from flatengine.genome import fasta
from tests.bam_files import mutations

CLEAN = b">one first\nACGTN\nACG\n>two\nGGT\n"


def read(folder, content):
    (path := folder / "genome.fa").write_bytes(content)
    sequences = fasta.Sequences()
    list(fasta.read_fasta(path, sequences))
    return sequences


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + CLEAN.rstrip(),
        b"My genome\n\n" + CLEAN.replace(b"\n", b" \n\n"),
        b"> one\tfirst > second\n1 acgur 6 acg>two\nggt\x1a",
        gzip.compress(CLEAN[:9], mtime=0) + gzip.compress(CLEAN[9:], mtime=0),
    ],
)
def test_a_file_as_people_save_it(tmp_path, content):
    assert read(tmp_path, content) == fasta.Sequences(
        ["one", "two"], [0, 8], bytearray([0, 1, 2, 3, 4, 0, 1, 2, 2, 2, 3])
    )


@given(st.lists(st.text("ACGTN", max_size=40), min_size=1, max_size=6).filter(any), st.integers(20, 60))
def test_chunks_and_the_index_give_back_every_contig(make_genome, sequences, chunk):
    contigs = {f"contig{number}": sequence for number, sequence in enumerate(sequences)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fasta, "_CHUNK", chunk)
        genome = make_genome(contigs)
    assert {name: genome.sequence(name, -5, 99) for name in genome.names} == contigs


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "is empty"),
        (b"@read\nACGT\n+\nIIII\n", "the reads and the genome may be swapped"),
        (b"ACGT\n", "no line near its top starts with '>'"),
        (CLEAN.decode().encode("utf-16"), "not a plain-text FASTA"),
        (b">one\n>two\n", "names but no bases"),
        (CLEAN + b">\nA", "sequence 3 has no name"),
        (CLEAN + b">t\x01\nA", "name of sequence 3 is damaged"),
        (CLEAN + b">one\nA", "two sequences are named one"),
        (CLEAN + b">protein\nMAT\nEL", "protein has 'E' at position 4"),
        (b">" + b"n" * 1001 + b"\nA", "over 1,000 characters"),
        (gzip.compress(CLEAN, mtime=0)[:-10], "cut short"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(FileError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_BASES", "more than 1 bases"), ("MAX_CONTIGS", "than 1 sequences")]
)
def test_limits(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(fasta, limit, 1)
    with pytest.raises(FileError, match=message):
        read(tmp_path, CLEAN)


def test_damaged_files_give_sound_sequences_or_a_sentence(tmp_path):
    sound = 0
    for content in mutations(CLEAN, 1000):
        with suppress(FileError):
            sequences = read(tmp_path, content)
            assert max(sequences.codes) <= UNKNOWN and len(set(sequences.names)) == len(sequences.starts)
            assert [0, *sequences.starts[1:], len(sequences.codes)] == sorted([*sequences.starts, len(sequences.codes)])
            sound += 1
    assert 0 < sound < 1000
