"""Stored views: those of FlatGUI 0.1.0, newer ones and damaged ones."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from flatengine.core.versions import StoredForm
from flatengine.project.project import Project
from flatgui.shell import panel_stack
from tests.window.driving import open_panel


@pytest.fixture
def folder(tmp_path):
    released = shutil.copytree(Path(__file__).parents[1] / "released", tmp_path / "released")
    return released / "Study"


def stored(folder):
    with closing(Project(folder)) as project:
        return project.state("views")


def store(folder, text):
    with closing(sqlite3.connect(folder / "Study.flatgui")) as connection, connection:
        connection.execute("UPDATE state SET value = ? WHERE name = 'views'", (text,))


def shown(window):
    return json.loads(json.dumps({name: open_panel(window, name).view_state() for name in window.panels.offered}))


def holds(whole, part):
    """Columns that a table has gained since may be hidden too."""
    if not isinstance(part, dict):
        return whole == part
    return all({*whole[key]} >= {*part[key]} if key == "hidden" else holds(whole[key], part[key]) for key in part)


def test_released_views_come_back_and_are_saved_with_a_version(folder, make_window):
    released = stored(folder)
    window = make_window(Project(folder))
    assert window.panels.name == released["panel"] == "Hits"
    views = panel_stack.VIEWS.restored(released)
    assert holds(shown(window), {name: views[name] for name in window.panels.offered if name != "Compare"})
    window.close()
    assert stored(folder)["version"] == panel_stack.VIEWS.version
    assert make_window(Project(folder)).panels.name == "Compare"


def test_a_migration_is_applied(folder, make_window, monkeypatch):
    monkeypatch.setattr(panel_stack, "VIEWS", StoredForm("views", [lambda views: views.update(panel="Models")]))
    assert make_window(Project(folder)).panels.name == "Models"


@pytest.mark.parametrize(
    "text", ['{"version": 999, "content": {"panel": "Hits"}}', "[1]", "7", '{"panel": "Unheard of"}']
)
def test_newer_or_unreadable_views_are_dropped(folder, make_window, text):
    store(folder, text)
    window = make_window(Project(folder))
    assert window.panels.name == "Data" and not window.problems.isVisible()


def test_views_whose_checksum_differs_are_dropped(folder, make_window):
    views = panel_stack.VIEWS.stored(stored(folder))
    views["content"]["Hits"]["hits"]["sorting"] = ["start"]
    store(folder, json.dumps(views))
    assert shown(make_window(Project(folder)))["Hits"]["hits"]["sorting"] is None


def damaged(view, value, depth):
    """With `value` for each part at that depth."""
    if depth == 0:
        return value
    return {key: damaged(part, value, depth - 1) for key, part in view.items()} if isinstance(view, dict) else view


@pytest.mark.parametrize(("depth", "value"), [(1, "?"), (2, None), (2, ["?"]), (3, "?")])
def test_a_damaged_released_view_leaves_its_panel_working(folder, make_window, value, depth):
    store(folder, json.dumps(damaged(stored(folder), value, depth)))
    window = make_window(Project(folder))
    shown(window)
    assert all(window.panels.built[name].table.model.rowCount() for name in ("Hits", "Junctions"))
    assert not window.problems.isVisible()
