"""How fast the window is: python tests/benchmarks/window.py GENOME FLOWGRAMS PAIRS_GENOME READS MATES

The flowgrams are added under several names, as often as it takes to reach five million hits. Each part runs in a
process of its own, on the display if there is one. Kernels must be compiled, so run the example once before.
"""

import argparse
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[2])  # for tests.window, which this file's own name would hide
if not os.environ.get("DISPLAY") and sys.platform == "linux":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

HITS = 5_000_000


def report(what, seconds, goal):
    print(f"{what:<62}{seconds:>8.3f} s   goal {goal:.3g} s   {'met' if seconds <= goal else 'MISSED'}", flush=True)


class Bench:
    """A window, started as the program starts it, whose event loop is watched."""

    def __init__(self, arguments):
        from PySide6.QtCore import Qt, QTimer

        from flatgui.application import open_window, start_application

        self.application = start_application()
        self.window = open_window([str(word) for word in arguments])
        self.window.resize(1366, 768)
        self.wait(lambda: self.window.windowHandle().isExposed())
        self.window.repaint()
        self.longest_stall, self._tick = 0.0, time.perf_counter()
        self._watch = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        self._watch.timeout.connect(self._ticked)
        self._watch.start()

    def _ticked(self):
        now = time.perf_counter()
        self.longest_stall, self._tick = max(self.longest_stall, now - self._tick), now

    def wait(self, condition):
        from PySide6.QtCore import QEventLoop, QTimer

        loop, poll = QEventLoop(), QTimer(interval=5)
        poll.timeout.connect(lambda: condition() and loop.quit())
        poll.start()
        loop.exec()

    def settle(self):
        for _ in range(3):
            self.wait(lambda: not self.window.workspace.busy)

    def timed(self, action, signal):
        """From an action until a signal has come and what it changed is painted."""
        from PySide6.QtCore import QEventLoop

        self.settle()
        loop, began = QEventLoop(), time.perf_counter()
        signal.connect(loop.quit)
        action()
        loop.exec()
        signal.disconnect(loop.quit)
        self.application.processEvents()
        return time.perf_counter() - began

    def run(self, kind):
        from flatengine.runs.kind import Kind

        workspace = self.window.workspace
        self.settle()
        self.longest_stall, began = 0.0, time.perf_counter()
        self.window.panels.built["Data"].cards[Kind(kind)].start.click()
        self.wait(lambda: not workspace.active_run(Kind(kind)))
        seconds = time.perf_counter() - began
        self.settle()
        return seconds, workspace.runs[Kind(kind)]


def start(started):
    bench = Bench([])
    report("window up", time.time() - float(started), 1.5)
    return bench


def first_start(started):
    bench = Bench(["--example"])
    workspace = bench.window.workspace
    bench.wait(lambda: (panel := bench.window.panels.current) and panel.table and panel.table.current)
    report("very first start, until the example's hits show", time.time() - float(started), 45)
    bench.wait(lambda: workspace.placing)
    report("very first start, until both jobs are done", time.time() - float(started), 45)
    bench.settle()
    report("longest hold of the event loop meanwhile", bench.longest_stall, 0.1)
    return bench


def job(kind, *files):
    bench = Bench(files)
    seconds, opened = bench.run(kind)
    report(f"{kind}: longest hold of the event loop, until the results show", bench.longest_stall, 0.1)
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", *shlex.split(opened.entry.command)], check=True, capture_output=True)
    command_line = time.perf_counter() - began
    report(f"{kind} in the window; on the command line {command_line:.2f} s", seconds, 1.1 * command_line)
    if kind == "match":
        Path("hits").write_text(str(opened.run.summary.hits))
    return bench


def many_hits(*files):
    bench = Bench(files)
    bench.run("match")
    return bench


def reopen():
    bench = Bench([])  # the last project, as it was left
    began = time.perf_counter()
    bench.wait(lambda: (panel := bench.window.panels.current) and panel.table and panel.table.current)
    panel = bench.window.panels.current
    table = panel.table
    table.repaint()
    report(
        f"reopening {table.model.rows.frame.height:,} hits, from the window's showing", time.perf_counter() - began, 2
    )
    bench.settle()
    bench.longest_stall = 0.0
    rows = [bench.timed(lambda: table.step(97), panel.evidence.flowgram.drawn) for _ in range(40)]
    report("selected row drawn, median of 40", statistics.median(rows), 0.05)
    report("listing all rows again", bench.timed(table.clear_filters, table.rows_changed), 0.5)
    names = [column.name for column in table.model.columns]
    for name in ("probability", "e_value", "start", "read", "matched"):
        click = lambda name=name: table.view.horizontalHeader().sectionClicked.emit(names.index(name))  # noqa: E731
        report(f"sorting by {name}, until the top is shown", bench.timed(click, table.rows_changed), 0.5)
    for name, text in (("probability", "> 0.9"), ("start", "1,000,000-2,000,000"), ("matched", "GATTACA")):
        state = table.view_state() | {"typed": {name: text}, "sorting": None, "row": 0}
        report(f"filtering by {name} {text}", bench.timed(lambda s=state: table.restore(s), table.rows_changed), 0.5)
    report("longest hold of the event loop meanwhile", bench.longest_stall, 0.1)
    return bench


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("genome", "flowgrams", "pairs_genome", "reads", "mates"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    files = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=".") as name:
        folder = Path(name).absolute()

        def part(*words, **variables):
            command = [sys.executable, Path(__file__).absolute(), "--part", *map(str, words)]
            subprocess.run(
                command, check=True, cwd=folder, env=os.environ | {"FLATGUI_DATA": str(folder / "data")} | variables
            )

        part("first_start", time.time(), FLATGUI_CACHE=str(folder / "cache"))
        part("start", time.time())
        part("job", "match", files.genome, files.flowgrams)
        copies = [
            folder / f"{n}-{files.flowgrams.name}" for n in range(math.ceil(HITS / int((folder / "hits").read_text())))
        ]
        for copy in copies:
            copy.symlink_to(files.flowgrams)
        part("many_hits", files.genome, *copies)
        part("reopen")
        part("job", "place", files.pairs_genome, files.reads, files.mates)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--part"]:
        globals()[sys.argv[2]](*sys.argv[3:]).window.quit()
    else:
        main()
