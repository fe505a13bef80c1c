"""The first start compiles the kernels. Child processes do it, one for each job, each by running the example:
they use two cores where threads would use one, and leave this process's interpreter to the window."""

import atexit
import hashlib
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from filelock import FileLock

import flatengine
from flatengine.core.files import cache_folder
from flatengine.core.jobs import Job, Progress, Workers, finish
from flatengine.project.example import example_project
from flatengine.project.planning.plans import Plan
from flatengine.runs.kind import Kind
from flatgui.workspace.loading import load_engine
from flatgui.workspace.workspace import Workspace

COMPILE_OPTION = "--compile"
_COMPILING = Progress("Compiling for this computer, the first time only")
_starting = threading.Lock()


@cache
def _engine_digest() -> str:
    sources = sorted(Path(flatengine.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join([sys.version.encode(), *(path.read_bytes() for path in sources)])).hexdigest()


def _receipt(kind: Kind) -> Path:
    return cache_folder() / "kernels" / f"{kind} compiled"


def is_compiled(kind: Kind) -> bool:
    with suppress(OSError):
        return _receipt(kind).read_text() == _engine_digest()
    return False


def compiled(kind: Kind) -> Job[None]:
    """Wait until a job's kernels are in the cache. If the child fails, the job compiles them itself.
    Cancel ends only the waiting, since the next job would need the same."""
    while not is_compiled(kind):
        with _starting:
            child = _child(kind)
        if child.poll() is not None:
            return
        yield _COMPILING
        time.sleep(0.05)


@cache
def _child(kind: Kind) -> subprocess.Popen[bytes]:
    program = [sys.executable] if getattr(sys, "frozen", False) else [sys.executable, "-P", "-m", "flatgui"]
    quiet = subprocess.DEVNULL
    child = subprocess.Popen([*program, COMPILE_OPTION, kind], stdin=quiet, stdout=quiet, stderr=quiet)
    atexit.register(child.kill)
    return child


def compile_here(kind: Kind) -> None:
    """What a child does. Two windows' children take turns, and the second finds nothing left to do."""
    scratch = _receipt(kind).with_name(f"{kind} scratch")
    with FileLock(_receipt(kind).with_suffix(".lock")), ThreadPoolExecutor(1) as executor:
        if not is_compiled(kind):
            shutil.rmtree(scratch, ignore_errors=True)
            os.environ["FLATGUI_DATA"] = str(scratch)
            plan = Plan.of(project := example_project(), kind)
            plan.options["index"] = scratch / "index"  # a new one, since building it takes kernels too
            (scratch / "run").mkdir()
            finish(plan.job(Workers(executor, 1), scratch / "run"))
            _receipt(kind).write_text(_engine_digest())
            project.close()
            shutil.rmtree(scratch, ignore_errors=True)


def prepare(workspace: Workspace) -> None:
    """Use the time in which the user looks for files."""
    workspace.background(load_engine)
    for kind in Kind:
        workspace.background(partial(is_compiled, kind), partial(_start_unless, workspace, kind))


def _start_unless(workspace: Workspace, kind: Kind, ready: bool) -> None:
    if not ready and not workspace.active_run(kind):
        workspace.jobs.start(f"Getting ready to {kind}", lambda _: compiled(kind))
