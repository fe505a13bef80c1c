import re
import subprocess
import sys
from pathlib import Path

import pytest

import flatengine
from flatengine.core.jobs import finish
from flatengine.runs.kind import Kind
from flatgui.workspace import compiling
from flatgui.workspace.compiling import is_compiled
from flatresources import example
from tests.window.driving import click, drop, settle


def test_a_child_compiles_once_and_leaves_a_receipt(monkeypatch):
    monkeypatch.setattr(compiling, "is_compiled", is_compiled)
    monkeypatch.setattr(compiling, "compiler", compiling.Compiler())
    compiling._receipt(Kind.MATCH).unlink(missing_ok=True)
    stages = set()
    finish(compiling.compiled(Kind.MATCH), lambda progress: stages.add(progress.stage))
    assert compiling.compiler._children[Kind.MATCH].process.wait() == 0 and is_compiled(Kind.MATCH)
    assert stages == {"Compiling for this computer, the first time only"}
    monkeypatch.setattr(compiling, "compiler", compiling.Compiler())
    monkeypatch.setattr(subprocess, "Popen", None)
    assert list(compiling.compiled(Kind.MATCH)) == []


@pytest.mark.parametrize(
    ("broken", "name", "value", "logged"),
    [
        (compiling, "COMPILE_OPTION", "--unheard-of", "--unheard-of is not an option"),
        (sys, "executable", "absent python", "absent python"),
    ],
)
def test_a_child_that_fails_is_told_once_and_the_job_goes_on(
    make_window, monkeypatch, caplog, broken, name, value, logged
):
    monkeypatch.setattr(compiling, "compiler", compiling.Compiler())
    monkeypatch.setattr(compiling, "is_compiled", lambda kind: False)
    monkeypatch.setattr(broken, name, value)
    drop(window := make_window(), example.GENOME, example.SMALL_RNA_READS)
    assert window.problems.text.text() == compiling._FAILED
    click(window.panels.current.cards[Kind.MATCH].start)
    settle(window)
    assert window.workspace.runs[Kind.MATCH] and not window.problems.isVisible()
    assert caplog.text.count("in the background failed") == 1 and logged in caplog.text


def test_numba_is_imported_whole_before_its_parts():
    """Otherwise two threads that import at once can each find it half made."""
    sources = [path.read_text(encoding="utf-8") for path in Path(flatengine.__file__).parent.rglob("*.py")]
    firsts = {found[0] for source in sources if (found := re.search(r"(?m)^(import|from) numba\b", source))}
    assert firsts == {"import numba"}


def test_no_qt_class_is_made_on_a_thread():
    program = """
import sys
from flatgui.workspace.loading import load_engine
before = set(sys.modules)
load_engine()
assert not [name for name in set(sys.modules) - before if name.startswith(("flatgui", "pyqtgraph", "PySide6"))]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_panel_imports_nothing_of_the_engine_on_the_event_loop():
    program = """
import sys
from flatgui.shell.panel_stack import panel_class
from flatgui.workspace.loading import load_engine
panel_class("Data"), load_engine()
before = set(sys.modules)
for name in "Models", "Hits", "Junctions", "Variants", "Coverage", "Compare":
    panel_class(name)
assert not (late := [name for name in set(sys.modules) - before if name.startswith("flatengine")]), late
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_one_thread_alone_imports_the_libraries_that_two_cannot(example_window):
    example_window.close()
    program = """
import sys, threading
from flatgui.workspace import compiling
from flatgui.application import open_window, start_application
from tests.window.driving import settle
compiling.is_compiled, threads = lambda kind: True, {"numba": set(), "pydantic": set()}
def watch(event, details):
    if event == "import" and details[0].split(".")[0] in threads and not ready():
        threads[details[0].split(".")[0]].add(threading.get_ident())
def ready():
    from flatgui.workspace.loading import _import_engine
    return _import_engine.cache_info().currsize
ready(), sys.addaudithook(watch), start_application()
window = open_window(sys.argv[1:])
settle(window)
assert len(window.workspace.runs) == 2 and ready()
window.quit()
assert len((threads["numba"] | threads["pydantic"]) - {threading.get_ident()}) <= 1, threads
"""
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", program, example_window.workspace.project.path], check=True, cwd=root)


def test_the_window_appears_without_waiting_for_the_compiler():
    program = "import sys, flatgui.application, flatgui.panels.data.panel; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_compare_panel_leaves_slow_imports_to_its_threads():
    program = "import sys, flatgui.panels.comparison.panel; assert not {'scipy.special', 'matplotlib'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", program], check=True)
