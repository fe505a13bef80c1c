"""The first start compiles the kernels. Child processes do it, one for each job, each by running the examples:
they use two cores where threads would use one, and leave this process's interpreter to the window."""

import atexit
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from filelock import FileLock
from PySide6.QtCore import QObject, Signal

import flatengine
from flatengine.core.files import kernel_folder
from flatengine.core.jobs import Job, Progress, Workers, finish
from flatengine.genome.locus import Locus
from flatengine.project.example import VIRUS, example_project
from flatengine.project.planning.plans import Plan
from flatengine.runs.classes import run_class
from flatengine.runs.kind import Kind
from flatengine.runs.provenance import Provenance
from flatgui.workspace.loading import load_engine
from flatgui.workspace.log import log
from flatgui.workspace.workspace import Workspace

COMPILE_OPTION = "--compile"
_COMPILING = Progress("Compiling for this computer, the first time only")
_FAILED = (
    "Compiling in the background failed, so the first run takes longer. Results are the same; the log has details."
)


@cache
def _engine_digest() -> str:
    sources = sorted(Path(flatengine.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join([sys.version.encode(), *(path.read_bytes() for path in sources)])).hexdigest()


def _receipt(kind: Kind) -> Path:
    """The file that says for which source of the engine a job's kernels were compiled."""
    return kernel_folder() / f"{kind} compiled"


def is_compiled(kind: Kind) -> bool:
    with suppress(OSError):
        return _receipt(kind).read_text() == _engine_digest()
    return False


class _Child:
    def __init__(self, kind: Kind) -> None:
        program = [sys.executable] if getattr(sys, "frozen", False) else [sys.executable, "-P", "-m", "flatgui"]
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (a pipe that nobody reads would fill and stop the child)
        self.process = subprocess.Popen(
            [*program, COMPILE_OPTION, kind], stdin=subprocess.DEVNULL, stdout=self._output, stderr=subprocess.STDOUT
        )
        atexit.register(self.process.kill)

    def check(self) -> None:
        """Once it has ended."""
        with self._output as output:
            if status := self.process.returncode:
                output.seek(0)
                text = output.read().decode(errors="replace")
                raise ChildProcessError(f"The child ended with status {status}. Its output:\n{text}")


class Compiler(QObject):
    """Starts one child for each job, at most once. Any thread may ask."""

    failed = Signal(str)  # a sentence for the user

    def __init__(self) -> None:
        super().__init__()
        self._children: dict[Kind, _Child] = {}
        self._ended: set[Kind] = set()
        self._turn = threading.Lock()

    def has_ended(self, kind: Kind) -> bool:
        """Whether the job's child has ended, well or not. The first call starts it."""
        with self._turn:
            if kind not in self._ended:
                try:
                    if kind not in self._children:
                        self._children[kind] = _Child(kind)
                    if self._children[kind].process.poll() is None:
                        return False
                    self._children[kind].check()
                except OSError as error:
                    log.warning("Compiling for %s in the background failed. %s", kind, error)
                    self.failed.emit(_FAILED)
                self._ended.add(kind)
        return True


compiler = Compiler()


def compiled(kind: Kind) -> Job[None]:
    """Wait until a job's kernels are in the cache. If the child fails, the job compiles them itself.
    Cancel ends only the waiting, since the next job would need the same."""
    while not (is_compiled(kind) or compiler.has_ended(kind)):
        yield _COMPILING
        time.sleep(0.05)


def _compile_the_browser(kind: Kind, folder: Path) -> None:
    run = run_class(kind)(folder, Provenance("", datetime.now(), "", (), Path, ()))
    run.region_view(Locus(next(iter(run.contig_lengths())), 1, 1_000))


def compile_here(kind: Kind) -> None:
    """What a child does. Two windows' children take turns, and the second finds nothing left to do."""
    scratch = _receipt(kind).with_name(f"{kind} scratch")
    with FileLock(_receipt(kind).with_suffix(".lock")), ThreadPoolExecutor(1) as executor:
        if not is_compiled(kind):
            shutil.rmtree(scratch, ignore_errors=True)
            os.environ["FLATGUI_DATA"] = str(scratch)
            for which in ("", VIRUS) if kind is Kind.MATCH else ("",):
                plan = Plan.of(project := example_project(which), kind)
                plan.options["index"] = scratch / f"index{which}"  # a new one, since building it takes kernels too
                (folder := scratch / f"run{which}").mkdir()
                finish(plan.job(Workers(executor, 1), folder))
                _compile_the_browser(kind, folder)
                project.close()
            _receipt(kind).write_text(_engine_digest())
            shutil.rmtree(scratch, ignore_errors=True)


def prepare(workspace: Workspace) -> None:
    """Use the time in which the user looks for files."""
    workspace.background(load_engine)
    for kind in Kind:
        workspace.background(partial(is_compiled, kind), partial(_start_unless, workspace, kind))


def _start_unless(workspace: Workspace, kind: Kind, ready: bool) -> None:
    if not ready and not workspace.active_run(kind):
        workspace.jobs.start(f"Getting ready to {kind}", lambda _: compiled(kind))
