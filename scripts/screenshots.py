"""Make the manual's screenshots again, from the example: python scripts/screenshots.py

It needs a display of at least 1366x768. Without one, put `xvfb-run -s "-screen 0 1920x1080x24"` before the command.
"""

import os
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))  # the window is driven as the tests drive it

import polars as pl  # noqa: E402
from PySide6.QtTest import QTest  # noqa: E402

from flatengine.project.example import VIRUS  # noqa: E402
from flatgui.application import open_window, start_application  # noqa: E402
from flatgui.widgets.theme import apply_look  # noqa: E402
from flatresources import example  # noqa: E402
from flatresources.example import virus  # noqa: E402
from tests.window.driving import open_panel, press, search, settle  # noqa: E402
from tests.window.pointing import turn_to  # noqa: E402

FOLDER = ROOT / "docs" / "images"


def capture(window, name):
    window.top.search.clear()
    window.statusBar().clearMessage()
    QTest.qWait(300)  # the box's clear button fades
    settle(window)
    window.grab().save(str(FOLDER / f"{name}.png"))


def matching(window):
    open_panel(window, "Data")
    capture(window, "data")
    hits = open_panel(window, "Hits")
    press(window, "A", "A", "U")
    capture(window, "hits")
    search(window, example.PAPER_READ)
    turn_to(window, hits.evidence.figures, "Browser")
    turn_to(window, hits.evidence.lists, "Calls")
    capture(window, "calls")
    models = open_panel(window, "Models")
    capture(window, "signals")
    models.choose("E-value threshold")
    settle(window)
    models.card.view.handle_dropped.emit(1e-5)
    capture(window, "threshold")


def placing(window):
    panel = open_panel(window, "Junctions")
    search(window, "CIPK9")
    panel.table.select(pl.col("class") != "known")
    capture(window, "junctions")
    turn_to(window, panel.junctions.details, "Both ends")
    capture(window, "ends")
    turn_to(window, panel.pages, "Multireads")
    apply_look("Dark")
    capture(window, "multireads")
    apply_look("Light")
    open_panel(window, "Models").choose("Intron lengths")
    capture(window, "introns")


def comparing(window):
    open_panel(window, "Compare")
    capture(window, "compare")


def variants(window):
    window.projects.open_example(VIRUS)
    settle(window)
    window.panels.current.table.select(pl.col("position") == virus.MISCALL[0])
    capture(window, "variants")
    browser = open_panel(window, "Coverage").browser
    search(window, f"{virus.CONTIG}:2,655-2,750")
    browser.sort_at(virus.TRUE_INDEL[0] + 1, group="base")
    capture(window, "browser")


def main():
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as data:
        os.environ["FLATGUI_DATA"] = data
        start_application()
        apply_look("Light")
        window = open_window(["--example"])
        window.resize(1366, 768)
        settle(window)
        matching(window)
        placing(window)
        comparing(window)
        variants(window)
        window.quit()


if __name__ == "__main__":
    main()
