import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import polars as pl
import pytest

from flatengine.core.errors import FileError
from flatengine.core.jobs import Progress, finish
from flatengine.project.inputs.files import Role
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatengine.verdicts import JUNCTIONS, Verdict


def junctions(*starts):
    return pl.DataFrame({"contig": "Chr1", "start": starts, "end": 10**6})


def verdicts(project):
    return project.review.verdicts.frames[JUNCTIONS].height


def fill(folder):
    (folder / "results").write_text("results")
    yield Progress("Working")


@pytest.fixture
def project(tmp_path):
    """With a genome beside it, a run and a verdict."""
    (tmp_path / "étude 100% #1").mkdir()
    (genome := tmp_path / "étude 100% #1" / "genome.fa").write_text(">a\nACGT\n")
    project = Project.create(genome.with_name("My [study]"))
    project.inputs.seal(item := project.inputs.add(genome, Role.GENOME))
    finish(project.runs.record(Kind.MATCH, fill, "flatgui match", {item.path: item}))
    project.review.judge(JUNCTIONS, junctions(1), Verdict.ACCEPTED)
    yield project
    project.close()


@pytest.mark.parametrize("with_its_data", [True, False])
def test_a_moved_project_finds_its_inputs_and_runs(project, tmp_path, with_its_data):
    project.close()
    moved = shutil.move(project.path.parents[with_its_data], tmp_path / "elsewhere")
    opened = Project(moved / "My [study]" if with_its_data else moved)
    assert opened.inputs.listed()[0].is_intact() and verdicts(opened) == 1
    opened.current_run(Kind.MATCH).check_whole()
    opened.close()


def test_a_missing_input_is_located_by_its_content(project, tmp_path):
    item = project.inputs.listed()[0]
    found = shutil.copyfile(item.path, tmp_path / "renamed.fa")
    item.path.unlink()
    (impostor := tmp_path / "other.fa").write_text(">a\nTTTT\n")
    with pytest.raises(FileError, match="is not the genome"):
        project.inputs.relocate(item, impostor)
    project.inputs.relocate(item, found)
    assert [(each.id, each.path, each.is_intact()) for each in project.inputs.listed()] == [(item.id, found, True)]


def test_a_changed_input_gets_a_new_entry_but_a_touched_one_does_not(project):
    item = project.inputs.listed()[0]
    os.utime(item.path, (1, 1))
    assert project.inputs.renewed(item) == item
    item.path.write_text(">a\nGGGG\n")
    assert project.inputs.renewed(item).id != item.id
    assert [(each.listed, each.is_intact()) for each in project.inputs.all()] == [(False, False), (True, True)]


def test_a_second_opening_reads_but_cannot_write(project):
    second = Project(project.path)
    assert verdicts(second) == 1
    with pytest.raises(FileError, match="open in another window"):
        second.review.judge(JUNCTIONS, junctions(2), Verdict.REJECTED)
    second.close()
    project.review.judge(JUNCTIONS, junctions(3), Verdict.REJECTED)
    assert verdicts(project) == 2


def test_a_folder_that_takes_no_lock_opens_read_only(project):
    project.close()
    (lock := project.path.with_name(f".{project.path.name}.lock")).unlink(missing_ok=True)
    lock.mkdir()  # permissions would not stop an administrator
    opened = Project(project.path)
    assert "cannot be written" in opened.read_only_reason and verdicts(opened) == 1
    opened.close()


def _from_the_future(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (_from_the_future, "newer FlatGUI"),
        (lambda path: path.write_bytes(b""), "not a FlatGUI project"),
        (lambda path: path.write_text("notes " * 99), "not a FlatGUI project"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096), "damaged"),
    ],
)
def test_a_project_that_cannot_be_opened_stays_as_it_is(project, damage, message):
    project.close()
    damage(project.path)
    before = project.path.read_bytes()
    with pytest.raises(FileError, match=message):
        Project(project.path)
    assert project.path.read_bytes() == before


def test_a_kill_in_the_middle_of_a_change_is_rolled_back(project):
    project.close()
    program = (
        "import os, sqlite3, sys; database = sqlite3.connect(sys.argv[1]); database.execute('PRAGMA cache_size = 1');"
        "database.executemany('INSERT INTO marks VALUES (?, ?, 1, 1, 1)', [('junction', n) for n in range(9000)]);"
        "os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", program, project.path], check=False)
    assert project.path.with_name(f"{project.path.name}-journal").exists()
    assert verdicts(Project(project.path, read_only=True)) == 1


def test_a_full_disk_refuses_a_change_and_keeps_the_rest(project):
    with project._database.transaction() as database:
        database.execute("PRAGMA max_page_count = 1")  # SQLite then reports a full disk for any new page
    with pytest.raises(FileError, match="disk is full"):
        project.review.judge(JUNCTIONS, junctions(*range(2000)), Verdict.REJECTED)
    assert verdicts(project) == 1 and len(project.review.done) == 1
    project.close()
    assert verdicts(Project(project.path, read_only=True)) == 1


def test_a_cancelled_or_killed_run_leaves_nothing(project):
    before = sorted(project.runs.folder.iterdir())
    job = project.runs.record(Kind.MATCH, fill, "", {})
    next(job)
    assert len(list(project.runs.folder.iterdir())) == 2
    project.close()
    reopened = Project(project.path)  # as after a kill, with the draft still there
    assert sorted(reopened.runs.folder.iterdir()) == before and len(reopened.runs.all()) == 1
    job.close()
    reopened.close()


def test_damaged_results_are_noticed(project):
    run = project.current_run(Kind.MATCH)
    (run.folder / "results").write_text("res")
    with pytest.raises(FileError, match="match the reads again"):
        run.check_whole()


def test_a_copy_has_the_edits_made_while_it_was_written(project, tmp_path):
    file = finish(project.copy_to(tmp_path / "Copy"))
    project.review.judge(JUNCTIONS, junctions(2), Verdict.UNSURE)
    copy = project.continue_in(file)
    assert verdicts(copy) == 2 and copy.inputs.listed() == project.inputs.listed()
    copy.current_run(Kind.MATCH).check_whole()
    with pytest.raises(FileError, match="exists already"):
        finish(project.copy_to(tmp_path / "Copy"))
    copy.close()
