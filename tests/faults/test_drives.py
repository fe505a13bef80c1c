"""Power cuts, network drives, links, and the files that file managers leave."""

import errno
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from flatengine.core.errors import FileError
from flatengine.core.files import check_outputs, open_input, open_output, whole_output
from flatengine.core.jobs import Progress, finish
from flatengine.project.planning.plans import Plan, run_plan
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from tests.faults.study import JOBS, contents, flatgui
from tests.window.driving import drop

APPLE_DOUBLE = b"\0\5\26\7\0\2\0\0Mac OS X        ".ljust(4096, b"\0")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, links and signals")


@pytest.fixture
def synced(monkeypatch):
    """The paths that are synced, in order and under the names that they had then."""
    paths = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: paths.append(Path(f"/proc/self/fd/{descriptor}").readlink()))
    return paths


@pytest.mark.parametrize("kind", Kind)
def test_a_run_is_on_the_disk_before_it_has_its_name(study, tmp_path, workers, synced, kind):
    with closing(study.project(tmp_path / "Leaf")) as project:
        synced.clear()
        run = finish(run_plan(project, Plan.of(project, kind), workers))
    *parts, draft, parent = (path for path in synced if path.is_relative_to(run.folder.parent))
    assert draft.name.endswith(f".partial.{run.folder.name}") and parent == run.folder.parent
    assert sorted(part.relative_to(draft).as_posix() for part in parts) == sorted(contents(run.folder))


@pytest.mark.parametrize("job", JOBS)
def test_a_command_syncs_its_outputs_and_not_its_scratch_files(study, synced, job):
    assert flatgui(*study.command(job))[0] == 0
    outputs = {"match": ["hits.bam", "hits.bam.bai", "hits.tsv"], "place": ["j.tsv", "placed.bam", "placed.bam.bai"]}
    beside = [path for path in synced if path.is_relative_to(study.results)]
    assert sorted(path.name.split(".partial.")[1] for path in beside[::2]) == outputs[job]
    assert beside[1::2] == [study.results] * 3


@pytest.mark.parametrize(("number", "content"), [(errno.EINVAL, "new"), (errno.ENOSPC, "earlier")])
def test_a_failed_sync_keeps_the_earlier_file_unless_the_drive_has_none(tmp_path, monkeypatch, number, content):
    def fail(descriptor):
        raise OSError(number, os.strerror(number))

    (path := tmp_path / "table").write_text("earlier")
    monkeypatch.setattr(os, "fsync", fail)
    try:
        with whole_output(path) as draft:
            draft.write_text("new")
    except FileError as error:
        assert "no space left" in str(error)
    assert contents(tmp_path) == {"table": content.encode()}


@pytest.mark.parametrize("job", JOBS)
def test_outputs_are_written_through_links(study, untroubled, tmp_path, job):
    large_disk = shutil.move(study.results, tmp_path / "large disk")
    study.results.mkdir()
    for name in contents(large_disk):
        (study.results / name).symlink_to(Path("..", "large disk", name))
    changed = "hits" if job == "match" else "placed"
    (large_disk / f"{changed}.bam").unlink()
    (large_disk / f"{changed}.bam.bai").write_text("earlier")
    assert flatgui(*study.command(job))[0] == 0
    assert all(path.is_symlink() for path in study.results.iterdir())
    assert contents(large_disk).keys() == contents(untroubled.results).keys()
    assert (large_disk / f"{changed}.bam.bai").read_bytes().startswith(b"BAI")


def test_the_links_own_ending_gives_the_format(tmp_path):
    (link := tmp_path / "hits.tsv.gz").symlink_to("stored")
    with open_output(link) as file:
        file.write(b"rows")
    with open_input(link) as file:
        assert file.read() == b"rows" and (tmp_path / "stored").read_bytes().startswith(b"\x1f\x8b")


@pytest.mark.parametrize(("target", "message"), [("link", "circle"), ("pipe", "a pipe"), ("no/a", "cannot be written")])
def test_a_link_that_leads_to_no_place_for_a_file_stays(tmp_path, target, message):
    os.mkfifo(tmp_path / "pipe")
    (link := tmp_path / "link").symlink_to(target)
    with pytest.raises(FileError, match=message):
        check_outputs([link], [])
    with pytest.raises(FileError, match=message), whole_output(link) as draft:
        draft.write_text("rows")
    assert link.is_symlink() and (tmp_path / "pipe").is_fifo()


def visible(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


def test_an_open_project_is_one_plain_file_that_others_can_read(tmp_path):
    with closing(Project.create(tmp_path / "Leaf")) as project:
        for work in ("of a day", "of a week"):
            with closing(sqlite3.connect(project.path, timeout=0)) as other:
                assert other.execute("PRAGMA journal_mode").fetchone() == ("delete",)
            project.set_state("work", work)
        assert visible(project.path.parent) == ["Leaf.flatgui"]
        with closing(Project(shutil.copy(project.path, tmp_path / "Backup.flatgui"))) as backup:
            assert backup.state("work") == "of a week"


def test_a_long_change_does_not_hold_up_reading(tmp_path):
    with closing(Project.create(tmp_path / "Leaf")) as project, ThreadPoolExecutor(1) as thread:
        project.set_state("work", "saved")
        with project._database.transaction() as change:
            change.execute("UPDATE state SET value = json_quote(hex(zeroblob(5000000)))")  # more than SQLite's cache
            assert thread.submit(project.state, "work").result(timeout=30) == "saved"


@pytest.fixture
def killed_with_a_log(tmp_path):
    """A project as a killed FlatGUI 0.1.0 left it: its last change is only in the write-ahead log."""
    Project.create(tmp_path / "Leaf").close()
    program = """
import signal, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; INSERT INTO state VALUES ('work', 7)")
signal.raise_signal(signal.SIGKILL)"""
    path = tmp_path / "Leaf" / "Leaf.flatgui"
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGKILL
    assert visible(path.parent) == ["Leaf.flatgui", "Leaf.flatgui-shm", "Leaf.flatgui-wal"]
    return path


@pytest.mark.parametrize("has_its_index", [True, False])
def test_a_write_ahead_log_is_taken_in(killed_with_a_log, has_its_index):
    path = killed_with_a_log
    if not has_its_index:
        Path(f"{path}-shm").unlink()
    before = contents(path.parent)
    with closing(Project(path, read_only=True)) as project:
        copy = finish(project.copy_to(path.parents[1] / "Copy"))
        assert project.state("work") == 7 and contents(path.parent) == before
    for file in (path, copy):
        with closing(Project(file)) as project, closing(Project(file)) as second:
            assert project.state("work") == second.state("work") == 7 and not project.read_only_reason
            assert visible(file.parent) == [file.name]


def litter(folder):
    for path in list(folder.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(APPLE_DOUBLE)
        path.with_name(".DS_Store").write_bytes(b"\0\0\0\1Bud1")


def test_what_macos_leaves_in_a_project_changes_nothing(study, tmp_path, workers, window):
    with closing(study.project(tmp_path / "Leaf")) as project:
        for kind in Kind:
            finish(run_plan(project, Plan.of(project, kind), workers))
    folder = project.path.parent

    def tables():
        for name in ("hits", "pairs"):
            assert flatgui("export", folder, "-o", tmp_path / f"{name}.tsv")[0] == 0
            yield (tmp_path / f"{name}.tsv").read_bytes()

    clean = list(tables())
    litter(folder)
    shutil.copy(project.path, folder / "Leaf (conflicted copy).flatgui")
    assert list(tables()) == clean
    drop(window, folder / "._Leaf.flatgui", folder / ".DS_Store", project.path)
    assert window.workspace.project.path == project.path and len(window.workspace.runs) == 2
    assert not window.problems.isVisible()


def test_a_run_made_on_a_shared_drive_is_whole_without_what_macos_added(tmp_path):
    def fill(folder):
        (folder / "results").write_text("results")
        litter(folder)
        yield Progress("Working")

    with closing(Project.create(tmp_path / "Leaf")) as project:
        run = finish(project.runs.record(Kind.MATCH, fill, "", {}))
    for path in run.folder.glob(".*"):
        path.unlink()
    run.check_whole()
    assert list(run.sealed_files()) == [run.folder / "results"]


def test_a_dropped_folder_is_taken_without_what_macos_left(study, window):
    names = sorted(contents(study.data))
    litter(study.data)
    drop(window, study.data)
    assert sorted(item.path.name for item in window.workspace.project.inputs.listed()) == names
    assert not window.problems.isVisible()
