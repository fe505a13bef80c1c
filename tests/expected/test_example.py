"""Both jobs give on the example what is stored here. `python -m tests.expected.test_example` stores it anew, which
is right only for a change that is meant to move results."""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from flatresources.example import ANNOTATION, GENOME, SAMPLES, SMALL_RNA_READS

HERE = Path(__file__).parent
COMMANDS = {
    "match": [SMALL_RNA_READS, "-o", "hits.tsv", "--bam", "hits.sam", "--counts", "."],
    "place": [
        *("--samples", SAMPLES, "-o", "placed.sam", "--junctions", "junctions.tsv"),
        *("--junction-counts", "junction-counts.tsv", "--gene-counts", "gene-counts.tsv"),
        *("--splicing-events", "splicing-events.tsv", "--expression", "expression.tsv"),
    ],
}


def _without_sequences(sam):
    """The bases and qualities are the input's, and would make the stored file ten times as large."""
    records = (line.split("\t") for line in sam.splitlines() if not line.startswith("@"))
    lines = ["\t".join([*fields[:9], " ".join(fields[11:])]) for fields in records]
    return "\n".join(["read\tflag\tcontig\tstart\tmapq\tcigar\tmate_contig\tmate_start\tinsert\ttags", *lines, ""])


def outputs(job, folder):
    """Each output's text, by the name that it is stored under."""
    command = [sys.executable, "-m", "flatgui", job, GENOME, *COMMANDS[job], "--annotation", ANNOTATION]
    summary = subprocess.run(command, cwd=folder, check=True, capture_output=True, encoding="utf-8").stdout
    texts = {path.name: path.read_text("utf-8") for path in folder.glob("*.tsv")}
    texts |= {f"{path.name}.tsv": _without_sequences(path.read_text("utf-8")) for path in folder.glob("*.sam")}
    return texts | {"summary.txt": summary}


def _table(text):
    return pl.read_csv(text.encode(), separator="\t", quote_char=None, infer_schema_length=None)


@pytest.mark.parametrize("job", COMMANDS)
def test_the_example_gives_the_stored_results(job, tmp_path):
    found = outputs(job, tmp_path)
    expected = {path.stem: gzip.decompress(path.read_bytes()).decode() for path in (HERE / job).glob("*.gz")}
    assert found.keys() == expected.keys()
    assert found.pop("summary.txt") == expected["summary.txt"]
    for name, text in found.items():
        # Another processor may round a last printed digit the other way.
        assert_frame_equal(_table(text), _table(expected[name]), rel_tol=0.011, abs_tol=1e-4)


if __name__ == "__main__":
    for job in COMMANDS:
        (HERE / job).mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            for name, text in outputs(job, Path(scratch)).items():
                (HERE / job / f"{name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
