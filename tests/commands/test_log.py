import os
import subprocess
import sys

import pytest

from flatengine import __version__
from flatengine.core.jobs import Progress
from flatgui.workspace.log import logged


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("FLATGUI_DATA", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.fa").write_text(">chr1\n" + "ACGGTCATTGCA" * 20)
    return tmp_path / "data" / "flatgui.log"


def flatgui(*words, prelude=""):
    program = f"{prelude}\nimport sys\nfrom flatgui.__main__ import main\nsys.exit(main())"
    return subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)


def test_a_job_and_an_expected_error_are_logged(log):
    done, failed = flatgui("index", "g.fa", "--index", "index"), flatgui("index", "absent.fa")
    text = log.read_text("utf-8")
    assert f"FlatGUI {__version__}" in text and "numba " in text and "'g.fa'" in text
    stages = done.stderr.splitlines()
    assert stages and all(f"index: {stage}" in text for stage in ("started", *stages, "finished", "failed"))
    assert "Traceback" in text and "FileError: absent.fa" in text
    assert failed.returncode == 1 and failed.stderr.splitlines()[-1].startswith("flatgui: absent.fa")
    assert "Traceback" not in failed.stderr


def test_an_unexpected_error_names_the_log(log):
    ended = flatgui("index", "g.fa", prelude="import flatgui.commands; flatgui.commands._parse = lambda _: 1 / 0")
    assert ended.returncode == 1 and "ZeroDivisionError" in ended.stderr and str(log) in ended.stderr
    assert "ZeroDivisionError" in log.read_text("utf-8")


@pytest.mark.parametrize("fault", ["no folder", "full disk"])
def test_a_log_that_cannot_be_written_does_no_harm(log, fault):
    if fault == "no folder":
        log.parent.write_text("a file in its way")
    prelude = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))" * (fault == "full disk")
    if prelude and os.name == "nt":
        pytest.skip("Windows has no limit on the size of files")
    ended = flatgui("place", "g.fa", "-o", "a.bam", "--adapter", "X", prelude=prelude)
    assert (
        ended.returncode == 1 and ended.stderr.startswith("flatgui: The 3' adapter") and ended.stderr.count("\n") == 1
    )


def test_two_processes_share_a_log_of_limited_size(log):
    program = """
from flatgui.workspace import log
log.MAX_BYTES = 5000
log.start_log()
for number in range(500):
    log.log.info("line %d", number)
"""
    writers = [subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) for _ in range(2)]
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [(b"", 0)] * 2
    files = list(log.parent.iterdir())
    assert len(files) <= 2 and max(path.stat().st_size for path in files) < 6000
    assert any("line 499" in path.read_text("utf-8") for path in files)


def test_the_engine_and_the_help_start_no_log(log):
    program = "import logging, flatengine.matcher.job; assert not (logging.root.handlers or logging.root.level != 30)"
    assert flatgui("--version", prelude=program).returncode == 0 and not log.parent.exists()


def test_cancelling_reaches_the_job(caplog):
    def job():
        try:
            yield Progress("Working")
        finally:
            cleared.append(True)

    cleared, inner = [], job()
    caplog.set_level("INFO", "flatgui")
    next(outer := logged("Job", inner))
    outer.close()
    assert cleared and caplog.messages[1:] == ["Job: Working", "Job: cancelled"]
