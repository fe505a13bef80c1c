"""Cancel, quit and kill, at any moment."""

import shutil
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from itertools import count, islice

import pytest
from filelock import FileLock

from flatengine.core.jobs import finish
from flatengine.project.planning.plans import Plan, run_plan
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatgui import commands
from tests.faults.study import JOBS, contents, flatgui, outcome, signalled, start
from tests.window.driving import click, wait_until


def interrupted_after(steps):
    @contextmanager
    def display(**_):
        taken = count()

        def report(progress):
            if next(taken) == steps:
                raise KeyboardInterrupt

        yield report

    return display


@pytest.mark.parametrize("job", JOBS)
def test_a_command_cancelled_at_any_step_leaves_only_whole_files(study, unharmed, monkeypatch, job):
    shutil.rmtree(study.index)
    for steps in count():
        monkeypatch.setattr(commands, "progress_display", interrupted_after(steps))
        status, message = flatgui(*study.command(job))
        unharmed()
        assert not list(study.index.glob(".*"))
        if status == 0:
            break
        assert (status, message) == (130, "flatgui: cancelled.")
    assert steps > 3


@pytest.mark.parametrize(
    ("name", "job", "event", "ending"),
    [
        ("SIGINT", "match", "import", "polars"),
        ("SIGTERM", "match", "open", ".parquet"),
        ("SIGHUP", "place", "open", "placed.bam"),
    ],
)
def test_a_signal_cancels(study, unharmed, name, job, event, ending):
    assert outcome(start(study.command(job), signalled(name, event, ending))) == (130, "flatgui: cancelled.")
    unharmed()


def test_an_index_is_built_again_after_a_kill(study, untroubled, unharmed):
    shutil.rmtree(study.index)
    assert outcome(start(study.command("index"), signalled("SIGKILL", "open", "/prefixes")))[0] == -signal.SIGKILL
    assert list(study.index.glob(".*.partial.*/suffixes"))
    assert flatgui(*study.command("match"))[0] == 0
    assert contents(study.index) == contents(untroubled.index)
    unharmed()


@pytest.mark.parametrize(("job", "output"), [("match", "hits.tsv"), ("place", "placed.bam")])
def test_a_kill_before_an_output_is_renamed_leaves_the_earlier_one(study, job, output):
    (study.results / output).write_text("earlier")
    visible = contents(study.results)
    assert outcome(start(study.command(job), signalled("SIGKILL", "os.rename", output)))[0] == -signal.SIGKILL
    assert {name: content for name, content in contents(study.results).items() if name[0] != "."} == visible


def test_two_processes_build_one_index(study, untroubled, unharmed):
    (lock,) = study.index.glob("*.lock")
    shutil.rmtree(lock.with_suffix(""))
    with FileLock(lock):  # so that both find no index, and then race
        processes = [start(study.command(job)) for job in JOBS]
        for process in processes:
            assert any(line.startswith("Waiting for another FlatGUI") for line in process.stderr)
    logs = [process.communicate(timeout=600)[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    assert sum("Indexing genome.fa" in log for log in logs) == 1
    assert contents(study.index) == contents(untroubled.index)
    unharmed()


KILLED_SAVES = {
    "a change": """
with Project(path)._database.transaction() as change:
    change.execute("PRAGMA cache_size = 1")  # so that it reaches the disk
    change.execute("UPDATE state SET value = hex(zeroblob(99999))")
    kill()""",
    "opening or closing": """
change = sqlite3.connect(path)  # with a rollback journal, as when the log is switched on or off
change.execute("PRAGMA cache_size = 1")
change.execute("UPDATE state SET value = hex(zeroblob(99999))")
kill()""",
    "Save As": """
sys.addaudithook(lambda event, _: event == "os.rename" and kill())
list(Project(path).copy_to(path.parents[1] / "Copy"))""",
}


@pytest.mark.parametrize("moment", KILLED_SAVES)
def test_a_kill_during_a_save_keeps_what_was_saved(study, tmp_path, moment):
    with closing(study.project(tmp_path / "Leaf")) as project:
        project.set_state("work", "of a week")
    program = f"""
import signal, sqlite3, sys, pathlib
from flatengine.project.project import Project
path, kill = pathlib.Path(sys.argv[1]), lambda: signal.raise_signal(signal.SIGKILL){KILLED_SAVES[moment]}"""
    assert subprocess.run([sys.executable, "-c", program, project.path]).returncode == -signal.SIGKILL
    with closing(Project(project.path)) as reopened:
        assert reopened.state("work") == "of a week" and not reopened.read_only_reason
    assert not (tmp_path / "Copy").exists()


@pytest.mark.parametrize("kind", Kind)
def test_a_run_cancelled_at_any_step_leaves_the_project_as_it_was(study, tmp_path, workers, kind):
    with closing(study.project(tmp_path / "Leaf")) as project:
        plan, steps = Plan.of(project, kind), []
        finish(run_plan(project, plan, workers))
        finish(run_plan(project, plan, workers), steps.append)
        runs, files = project.runs.all(), contents(project.runs.folder)
        for taken in range(1, len(steps) + 1, 2):
            with closing(run_plan(project, plan, workers)) as job:
                assert len(list(islice(job, taken))) == taken
            assert (project.runs.all(), contents(project.runs.folder)) == (runs, files)


def test_quitting_while_both_jobs_run(study, make_window, tmp_path):
    window = make_window(study.project(tmp_path / "Leaf"))
    project = window.workspace.project
    for card in window.panels.current.cards.values():
        click(card.start)
    wait_until(lambda: any(project.runs.folder.glob("*place*/scratch/evidence")))
    window.quit()
    assert not list(project.runs.folder.glob(".*"))
    window = make_window(Project(project.path))
    assert not window.problems.isVisible() and not window.workspace.project.read_only_reason
