"""A module of SciPy takes a tenth of a second or more to import, so each job loads only those that it uses."""

import subprocess
import sys

import pytest

from flatresources.example import ANNOTATION, GENOME, RNA_SEQ_READS, SMALL_RNA_READS

PROGRAM = "import sys; from flatgui.__main__ import main; assert not main(); print(*sys.modules)"


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["match", GENOME, SMALL_RNA_READS, "-o", "hits.tsv"], {"fft", "linalg", "sparse", "special", "stats"}),
        (["place", GENOME, *RNA_SEQ_READS, "-o", "placed.bam"], {"signal", "stats"}),
    ],
    ids=["match", "place"],
)
def test_a_job_imports_no_more_of_scipy_than_it_uses(arguments, unused, tmp_path):
    """A kernel that calls an array's `sum`, or the like, brings in `scipy.linalg` as it loads."""
    command = [sys.executable, "-c", PROGRAM, *arguments, "--annotation", ANNOTATION]
    for _ in range(2):  # the first run may compile, and the compiler imports `scipy.linalg`
        output = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, encoding="utf-8").stdout
        if not (imported := {f"scipy.{name}" for name in unused} & set(output.split())):
            break
    assert not imported
