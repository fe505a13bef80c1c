import numpy as np
import pytest

from flatengine.core.errors import FileError
from flatengine.project.inputs.recognition import FileKind, recognise
from flatengine.signals.model import DEFAULT_MODEL
from flatengine.simulator.sequences import random_bases
from flatresources import example

RNG = np.random.default_rng(1)


def fastq(sequences):
    return "".join(f"@r{number}\n{bases}\n+\n{'I' * len(bases)}\n" for number, bases in enumerate(sequences))


def test_the_example():
    paths = (example.GENOME, example.ANNOTATION, example.SMALL_RNA_READS, example.RNA_SEQ_READS[1])
    kinds = [FileKind.REFERENCE, FileKind.ANNOTATION, FileKind.FLOW_READS, FileKind.RNA_SEQ_READS]
    assert list(map(recognise, paths)) == kinds


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (example.PAPER_FLOWGRAM, FileKind.FLOW_READS),
        (fastq(random_bases(22, RNG) for _ in range(50)), FileKind.SMALL_RNA_READS),
        (fastq(random_bases(22, RNG) + "GGTCAGTTCAGCCATAGGACTTGACCAT" for _ in range(50)), FileKind.SMALL_RNA_READS),
        (fastq(random_bases(36, RNG) for _ in range(50)), FileKind.RNA_SEQ_READS),
        ("".join(f">{n}\n{random_bases(100, RNG)}\n" for n in range(200)), FileKind.RNA_SEQ_READS),
        (
            "".join(f"@\n{random_bases(25, RNG)}\nACGTACGTAC\n+\n{'I' * 25}\n{'I' * 10}\n" for _ in "123"),
            FileKind.RNA_SEQ_READS,
        ),
        (">1-20\nTGACAGAAGAGAGTGAGCAC\n>2-3\nTTTGGATTGAAGGGAGCTCTA\n", FileKind.SMALL_RNA_READS),
        (">ath-miR156a\nUGACAGAAGAGAGUGAGCAC\n>ath-miR159a\nUUUGGAUUGAAGGGAGCUCUA\n", FileKind.REFERENCE),
        (f">segment4\n{random_bases(900, RNG)}\n", FileKind.REFERENCE),
        ("sample,barcode\nleaf,MID1\nroot,ACGCTCGACA\n", FileKind.SAMPLE_SHEET),
        ("chr1\t101\t200\t1\t1\t0\t12\t0\t30\n", FileKind.JUNCTIONS),
    ],
    ids=range(11),
)
def test_text_files(tmp_path, text, kind):
    (tmp_path / "dropped").write_text(text)
    assert recognise(tmp_path / "dropped") == kind


def test_a_signal_model(tmp_path):
    DEFAULT_MODEL.save(tmp_path / "dropped")
    assert recognise(tmp_path / "dropped") == FileKind.SIGNAL_MODEL


@pytest.mark.parametrize(("content", "cause"), [(b" \n", "is empty"), (b"%PDF-1.4\0\xff", "is not reads, a genome")])
def test_other_files(tmp_path, content, cause):
    (tmp_path / "dropped").write_bytes(content)
    with pytest.raises(FileError, match=cause):
        recognise(tmp_path / "dropped")


def test_public_alignments(shared):
    assert recognise(shared / "flows" / "ecoli-ion" / "rawlib.bam") == FileKind.FLOW_READS
    assert recognise(shared / "rna" / "bams" / "hcc1395.tophat.bam") == FileKind.RNA_SEQ_READS
