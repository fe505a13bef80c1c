"""Other computers: without pysam or a screen, with decimal commas, or with Windows' rule on open files."""

import shutil
import subprocess
import sys

import pytest

from tests.bam_files import sam_line, write_alignments
from tests.faults.study import JOBS, flatgui, outcome, start
from tests.window.driving import drop

WITHOUT_PYSAM = "sys.modules['pysam'] = None"
# Windows neither renames nor removes a file that is open or mapped, or a folder that holds one.
AS_ON_WINDOWS = """
def watch(event, details):
    if event in ("os.rename", "os.remove", "shutil.rmtree"):
        paths = [str(path) for path in details[: 1 + (event == "os.rename")] if str(path).startswith("/")]
        with open("/proc/self/maps") as maps:
            in_use = [line.split(maxsplit=5)[-1].strip() for line in maps]
        for number in os.listdir("/proc/self/fd"):
            try:
                in_use.append(os.readlink(f"/proc/self/fd/{number}"))
            except FileNotFoundError:  # another thread has closed it meanwhile
                pass
        for file in in_use:
            if any(f"{file}/".startswith(f"{path}/") for path in paths) and not file.endswith(".lock"):
                print(f"Traceback: {event} while {file} is in use", file=sys.stderr)
sys.addaudithook(watch)"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and the GNU C library")


@linux_only
def test_the_self_test_passes_as_on_windows(tmp_path):
    process = start(["--self-test"], WITHOUT_PYSAM + AS_ON_WINDOWS)
    report, errors = process.communicate(timeout=600)
    assert "Traceback" not in errors
    assert process.returncode == 0 and report.count("panel: opened") == 7 and "as pysam is absent" in report
    assert [path.name for path in (tmp_path / "data folder").iterdir()] == ["flatgui.log"]  # the user's own


def test_the_self_test_can_fail():
    process = start(["--self-test"], "from flatresources import example; example.PAPER_SEQUENCE = 'ACGT'")
    report = process.communicate(timeout=600)[0]
    assert process.returncode == 1 and "was not matched" in report and "FAILED" in report


@linux_only
def test_commands_work_as_on_windows(study, unharmed):
    shutil.rmtree(study.index)
    processes = [start(study.command(job), WITHOUT_PYSAM + AS_ON_WINDOWS) for job in JOBS]
    assert [outcome(process)[0] for process in processes] == [0, 0]
    unharmed()


def test_what_needs_pysam_says_so(study, window, monkeypatch, tmp_path):
    reads = write_alignments(tmp_path / "reads.sam", [sam_line("read", 4, "ACGT" * 9)])
    monkeypatch.setitem(sys.modules, "pysam", None)
    for job in JOBS:
        status, message = flatgui(job, study.data / "genome.fa", reads, "-o", tmp_path / "out", "--index", study.index)
        assert status == 1 and "reading SAM needs pysam" in message
    drop(window, reads)
    assert "reading SAM needs pysam" in window.problems.text.text()


@linux_only
def test_the_window_without_a_screen_says_so():
    status, message = outcome(start([], DISPLAY="", WAYLAND_DISPLAY="", QT_QPA_PLATFORM=""))
    assert status == 2 and "needs a screen" in message


@linux_only
def test_decimal_commas_and_another_encoding_change_no_result(study, unharmed, tmp_path):
    if subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"]).returncode:
        pytest.skip("the system has no definitions of locales")
    # Qt applies the user's locale to the C library, and so to every other library.
    prelude = """
import locale, PySide6.QtCore
application = PySide6.QtCore.QCoreApplication([])
assert locale.localeconv()["decimal_point"] == ","
"""
    processes = [start(study.command(job), prelude, LOCPATH=str(tmp_path), LC_ALL="de_DE") for job in JOBS]
    assert [outcome(process)[0] for process in processes] == [0, 0]
    unharmed()


def test_a_summary_that_nobody_reads_is_no_failure(study, unharmed):
    process = start(study.command("match"))
    process.stdout.close()
    assert "Error" not in process.stderr.read() and process.wait() == 0
    unharmed()
