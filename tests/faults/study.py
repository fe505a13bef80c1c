"""A small study's files, and the command line run on them: in this process, or in one that something befalls."""

import gzip
import io
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from flatengine.project.inputs.files import Role
from flatengine.project.project import Project
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.simulator.flowgrams import write_sff
from flatgui.commands import run_command
from flatresources import example

JOBS = ("match", "place")
ROLES = {
    "genome.fa": Role.GENOME,
    "genes.gff3": Role.ANNOTATION,
    "small.sff": Role.FLOWS,
    "leaf_R1.fastq": Role.RNA_SEQ,
    "leaf_R2.fastq": Role.RNA_SEQ,
}


def write_inputs(folder):
    """The example's genome with the first few of its reads."""
    (folder / "genome.fa").write_bytes(gzip.decompress(example.GENOME.read_bytes()))
    (folder / "genes.gff3").write_bytes(gzip.decompress(example.ANNOTATION.read_bytes()))
    write_sff(folder / "small.sff", next(iter(open_flows(example.SMALL_RNA_READS).batches(50_000))))
    for mate, path in enumerate(example.RNA_SEQ_READS, 1):
        lines = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
        (folder / f"leaf_R{mate}.fastq").write_bytes(b"".join(lines[:2000]))


def contents(folder):
    """Hidden files and empty folders too, so that anything left behind shows."""
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@dataclass(frozen=True)
class Study:
    data: Path
    index: Path
    results: Path

    def command(self, job):
        data, results = self.data, self.results
        words = {
            "index": [],
            "match": [data / "small.sff", "-o", results / "hits.tsv", "--bam", results / "hits.bam"],
            "place": [*sorted(data.glob("*.fastq")), "-o", results / "placed.bam", "--junctions", results / "j.tsv"],
        }[job]
        return [str(word) for word in (job, data / "genome.fa", *words, "--index", self.index)]

    def project(self, folder):
        project = Project.create(folder)
        for name, role in ROLES.items():
            project.inputs.add(self.data / name, role)
        return project


def flatgui(*words):
    """The exit status, and the last line on standard error."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        status = run_command([str(word) for word in words])
    return status, errors.getvalue().rstrip().rpartition("\n")[2]


def start(words, prelude="", launcher=(), **environment):
    """`prelude` is Python that runs first in the new process."""
    program = f"import os, signal, sys\n{prelude}\nfrom flatgui.__main__ import main\nsys.exit(main())"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "errors": "replace"}
    return subprocess.Popen([*launcher, sys.executable, "-c", program, *words], env=os.environ | environment, **pipes)


def outcome(process):
    """As `flatgui` gives it."""
    errors = process.communicate(timeout=600)[1]
    assert "Traceback" not in errors
    return process.returncode, errors.rstrip().rpartition("\n")[2]


def signalled(name, event, ending):
    """A prelude: the process gets a signal as it first does `event` (open, os.rename) to a file of that ending."""
    return f"""
def watch(event, details, endings=[{ending!r}]):
    if event == {event!r} and endings and str(details[0]).endswith(endings[0]):
        endings.clear()
        signal.raise_signal(signal.{name})
sys.addaudithook(watch)"""
