import gzip
import io
import struct
import warnings
from dataclasses import replace

import numpy as np
import pytest
from Bio import SeqIO

from flatengine.core.errors import FileError
from flatengine.reads.flow_space import ION_ORDER, repeat_order
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.simulator.flowgrams import simulate_flows, write_sff
from flatengine.simulator.sequences import random_bases


def simulated(count=30, **options):
    rng = np.random.default_rng(count)
    return simulate_flows([random_bases(22, rng) for _ in range(count)], **options).reads


@pytest.fixture
def sff_bytes(tmp_path):
    def make(reads):
        write_sff(tmp_path / "made.sff", reads)
        return (tmp_path / "made.sff").read_bytes()

    return make


@pytest.fixture
def load(tmp_path):
    def read(content, flows=2_000_000):
        (tmp_path / "reads").write_bytes(content)
        file = open_flows(tmp_path / "reads")
        return file, list(file.batches(flows))

    return read


def rows(batches):
    return [
        (batch.names.row(row).tobytes().decode(), batch.values.row(row).tolist(), int(batch.good_flows[row]))
        for batch in batches
        for row in range(len(batch))
    ]


def biopython_rows(content):
    with warnings.catch_warnings(action="ignore"):
        records = list(SeqIO.parse(io.BytesIO(content), "sff"))
    for record in records:
        facts = record.annotations
        clips = [clip for clip in (facts["clip_qual_right"], facts["clip_adapter_right"]) if clip]
        good = sum(facts["flow_index"][: min(clips)]) if clips else len(facts["flow_values"])
        yield record.id, [min(value, 9_999) for value in facts["flow_values"]], good


@pytest.mark.parametrize("flows", [1, 500, 2_000_000])
def test_reads_come_back_in_batches_of_any_size(sff_bytes, load, flows):
    reads = replace(simulated(), good_flows=np.full(30, 8, np.int32))
    content = sff_bytes(reads)
    file, batches = load(content, flows)
    assert rows(batches) == rows([reads]) == list(biopython_rows(content))
    assert (batches[0].run, file.read_count, file.notes) == (reads.run, 30, [])


def test_a_compressed_file_of_many_chunks(sff_bytes, load):
    reads = simulated(700, flows=1_000)
    _, batches = load(gzip.compress(sff_bytes(reads), 1), 300_000)
    assert rows(batches) == rows([reads])
    assert batches[-1].fraction == 1


@pytest.mark.parametrize("keep_padding", [True, False])
def test_joined_files_are_read_whole(sff_bytes, load, keep_padding):
    first, second = simulated(5), simulated(7, order=ION_ORDER, flows=200)
    start = sff_bytes(first) if keep_padding else sff_bytes(first).rstrip(b"\0")
    file, batches = load(start + sff_bytes(second))
    assert rows(batches) == rows([first, second])
    assert [batch.run.platform for batch in batches] == ["454", "Ion Torrent"]
    assert file.read_count == 12
    assert "2 SFF files" in file.notes[0]


@pytest.mark.parametrize("order", [ION_ORDER, "TGCATCAG"])
def test_a_wrong_key_and_order_are_corrected(sff_bytes, load, order):
    reads = simulated(order=order, flows=200)
    content = bytearray(sff_bytes(reads))
    content[31 : 31 + 204] = (repeat_order("TACG", 200) + "GACT").encode()
    file, batches = load(content)
    assert batches[0].run == reads.run
    assert ["flow order" in note for note in file.notes] == [True, False]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda content: b"", "the file is empty"),
        (lambda content: content[:20], "cut short within its header"),
        (lambda content: content[:-200], "cut short at read 30"),
        (lambda content: gzip.compress(content)[:-500], "cut short"),
        (lambda content: content[:20] + struct.pack(">I", 2**32 - 1) + content[24:], "cut short at read 31"),
        (lambda content: content[:20] + struct.pack(">I", 29) + content[24:], "after the 29 reads it announces"),
        (lambda content: content[:208] + b"\xff" * 8 + content[216:], "damaged at read 1 "),
        (lambda content: content[:20] + bytes(4) + content[24:208], "holds no reads"),
        (lambda content: b"\x89PNG\r\n" + content, "is not a file of reads"),
        (lambda content: b">chr1\n" + b"ACGTTGCA\n" * 1_000, "the reads and the genome may be swapped"),
    ],
)
def test_bad_files_get_a_sentence(sff_bytes, load, change, cause):
    with pytest.raises(FileError, match=cause):
        load(change(sff_bytes(simulated())))


def test_public_files_agree_with_biopython(shared, load):
    refused = {"invalid_greek_E3MFGYR02.sff": 34, "invalid_paired_E3MFGYR02.sff": 30, "5readExample_noIndex.sff": 5}
    folders = (shared / "flows" / name for name in ("sff-conformance", "amplicon-454", "ecoli-ion"))
    paths = [path for folder in folders for pattern in ("*.sff", "*.sff.gz") for path in folder.rglob(pattern)]
    assert len(paths) > 20
    for path in paths:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        file, batches = load(content)
        if path.name in refused:
            assert len(rows(batches)) == refused[path.name]
        else:
            assert rows(batches) == list(biopython_rows(content)), path
        corrected = any("was used instead" in note for note in file.notes)
        assert corrected == (path.name in ("2.sff", "SmallTorrentTest.sff"))
