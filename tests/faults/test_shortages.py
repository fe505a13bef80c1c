"""A full disk, a folder that cannot be written to, and too little memory."""

import os
import resource
import shutil
from contextlib import closing, contextmanager
from types import SimpleNamespace

import psutil
import pytest

from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.project.planning.plans import Plan, run_plan
from flatengine.runs.kind import Kind
from tests.faults.study import JOBS, contents, flatgui, outcome, start

SIZES = (0, 3_000, 30_000)


@contextmanager
def files_of_at_most(size):
    """The system fails longer writes, in whichever library, as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("job", ["index", *JOBS])
def test_a_command_on_a_full_disk(study, unharmed, job):
    if job == "index":
        shutil.rmtree(study.index)
    for size in SIZES:
        with files_of_at_most(size):
            status, message = flatgui(*study.command(job))
        assert status == 1 and "cannot be written (file too large" in message
        assert not list(study.index.glob(".*"))
        unharmed()


@pytest.fixture
def project(study, tmp_path, workers):
    with closing(study.project(tmp_path / "Leaf")) as project:
        for kind in Kind:
            finish(run_plan(project, Plan.of(project, kind), workers))
        yield project


def test_a_projects_run_on_a_full_disk(project, workers):
    runs, files = project.runs.all(), contents(project.runs.folder)
    for kind in Kind:
        for size in SIZES:
            with pytest.raises(FileError, match="cannot be written"), files_of_at_most(size):
                finish(run_plan(project, Plan.of(project, kind), workers))
    assert (project.runs.all(), contents(project.runs.folder)) == (runs, files)


def test_an_export_on_a_full_disk(project, study, unharmed):
    project.close()
    names = "hits.tsv hits.xlsx hits.bam hits.gff3 corrected-reads.fasta junctions.bed placements.bam report.html"
    for name in names.split():
        with files_of_at_most(600):
            status, message = flatgui("export", project.path, "-o", study.results / name)
        assert status == 1 and f"{name}: cannot be written (file too large" in message
        unharmed()


def test_an_index_that_cannot_fit_is_refused_with_the_figures(study, monkeypatch):
    shutil.rmtree(study.index)
    monkeypatch.setattr(psutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert "GB of disk" in flatgui(*study.command("match"))[1]
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    assert "genome.fa: indexing needs" in flatgui(*study.command("place"))[1]
    assert not list(study.index.glob(".*"))


def test_a_genome_too_large_for_the_memory(study, unharmed, tmp_path):
    (genome := tmp_path / "large.fa").write_text(">large\n" + "GATTACA" * 5_000_000)
    prelude = """
import resource, psutil, flatgui.commands.index
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 50_000_000,) * 2)"""
    status, message = outcome(start(["index", genome, "--index", study.index], prelude))
    assert status == 1 and "ran out of memory" in message and not list(study.index.glob(".*"))


@pytest.fixture
def ordinary_user():
    """A launcher under which permissions hold. Root gives up its power to override them."""
    if os.geteuid() != 0:
        return ()
    if not shutil.which("setpriv"):
        pytest.skip("root ignores permissions")
    return "setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"


@contextmanager
def read_only(*folders):
    paths = [path for folder in folders for path in (folder, *folder.rglob("*"))]
    for path in paths:
        path.chmod(0o555)
    try:
        yield
    finally:
        for path in paths:
            path.chmod(0o755)


def test_data_and_index_may_be_read_only(study, unharmed, ordinary_user):
    with read_only(study.data, study.index):
        processes = [start(study.command(job), launcher=ordinary_user) for job in JOBS]
        assert [outcome(process)[0] for process in processes] == [0, 0]
    unharmed()


def test_a_read_only_folder_for_results_or_a_new_index_is_named(study, unharmed, ordinary_user):
    with read_only(study.results, study.index):
        matching = start(study.command("match"), launcher=ordinary_user)
        indexing = start([*study.command("index"), "--index", study.index / "new"], launcher=ordinary_user)
        assert outcome(matching) == (
            1,
            f"flatgui: {study.results}/hits.tsv: cannot be written (its folder is read-only).",
        )
        assert outcome(indexing) == (1, f"flatgui: {study.index}/new: cannot hold an index (permission denied).")
    unharmed()


def test_a_read_only_project_is_exported(project, tmp_path, ordinary_user):
    project.close()
    with read_only(project.path.parent):
        assert outcome(start(["export", project.path, "-o", tmp_path / "hits.tsv"], launcher=ordinary_user))[0] == 0
    assert len((tmp_path / "hits.tsv").read_text().splitlines()) > 100
