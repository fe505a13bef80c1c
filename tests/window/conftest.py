import gc
import shutil

import pytest

from flatengine.core.jobs import finish
from flatengine.project.example import VIRUS, example_project
from flatengine.project.planning.plans import Plan, run_plan
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatgui.shell import main
from flatgui.shell.crashes import show_crash
from flatgui.shell.main import MainWindow
from flatgui.widgets.theme import apply_look
from flatgui.workspace import compiling
from tests.window.driving import settle


@pytest.fixture(autouse=True)
def _private(tmp_path, monkeypatch):
    """Its own preferences and unnamed projects; and kernels compile in this process, where other tests need them."""
    monkeypatch.setenv("FLATGUI_DATA", str(tmp_path / "data folder"))
    monkeypatch.setattr(compiling, "is_compiled", lambda kind: True)


@pytest.fixture(scope="module")
def _collected_by_hand():
    """As in the program: a widget must not be collected on a worker thread, as one of an earlier test could be."""
    gc.disable()
    yield
    gc.collect()
    gc.enable()


@pytest.fixture
def make_window(qapp, qtbot, monkeypatch, _collected_by_hand):
    """Open a project, or a new one, in a window that is closed after the test. An unexpected error in it fails the
    test, unless that takes it out of the window's `crashes`."""
    windows, crashes = [], []
    monkeypatch.setattr(main, "show_crash", lambda parent, error: (crashes.append(error), show_crash(parent, error)))

    def make(project=None):
        windows.append(window := MainWindow(project or Project.create_unnamed()))
        window.crashes = crashes
        window.resize(1366, 768)
        window.show()
        window.activateWindow()
        settle(window)
        return window

    apply_look("Light")
    yield make
    for window in windows:
        window.quit()
        window.deleteLater()
    qtbot.wait(1)
    gc.collect(1)
    if crashes:
        raise crashes[0]


@pytest.fixture
def window(make_window):
    return make_window()


def _example_after(kinds, tmp_path_factory, workers, which=""):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FLATGUI_DATA", str(tmp_path_factory.mktemp("example")))
        project = example_project(which)
    for kind in kinds:
        finish(run_plan(project, Plan.of(project, kind), workers))
    project.close()
    return project.path.parent


@pytest.fixture(scope="session")
def _matched_example(tmp_path_factory, workers):
    return _example_after([Kind.MATCH], tmp_path_factory, workers)


@pytest.fixture(scope="session")
def _whole_example(tmp_path_factory, workers):
    return _example_after(Kind, tmp_path_factory, workers)


@pytest.fixture(scope="session")
def _matched_virus(tmp_path_factory, workers):
    return _example_after([Kind.MATCH], tmp_path_factory, workers, VIRUS)


@pytest.fixture
def virus_window(make_window, _matched_virus, tmp_path):
    """The virus example after matching, in the Data panel."""
    return make_window(Project(shutil.copytree(_matched_virus, tmp_path / "Virus")))


@pytest.fixture
def matched_window(make_window, _matched_example, tmp_path):
    """The example after matching, in the Data panel."""
    return make_window(Project(shutil.copytree(_matched_example, tmp_path / "Example")))


@pytest.fixture
def example_window(make_window, _whole_example, tmp_path):
    """The example after both jobs, in the Data panel."""
    return make_window(Project(shutil.copytree(_whole_example, tmp_path / "Example")))
