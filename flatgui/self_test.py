"""`flatgui --self-test`: does this installation work? It runs the examples in the window, as a user would, and then
uses each library that is loaded only on demand. The user's projects and preferences are left alone."""

import os
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from PySide6.QtWidgets import QApplication

from flatengine.comparison.expression.fitting import Fit
from flatengine.core.jobs import finish
from flatengine.exports.job import export
from flatengine.project.example import VIRUS
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.samples.sheet import read_barcodes
from flatengine.tables.writing import write_table
from flatgui.application import open_window, start_application
from flatgui.shell.help import manual_pages
from flatgui.shell.main import MainWindow
from flatresources import example
from flatresources.example import virus

_EXPORTS = {"report": "report.html", "hits": "hits.xlsx", "placements": "placed.bam"}


class _Failure(Exception):
    pass


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise _Failure(fault)


def _settle(window: MainWindow) -> None:
    """Wait until the window has been idle for a while, since one piece of work may set off the next."""
    idle = 0
    while idle < 5:
        QApplication.processEvents()
        idle = 0 if window.workspace.busy else idle + 1
        time.sleep(0.01)


def _jobs(window: MainWindow) -> Iterator[str]:
    _settle(window)
    matching, placing = window.workspace.matching, window.workspace.placing
    if not (matching and placing):
        raise _Failure("a job did not finish")
    hits = matching.run.hits()
    found = hits.filter(read=example.PAPER_READ, matched=example.PAPER_SEQUENCE)
    _require(len(found), "the paper's flowgram was not matched")
    yield f"Matching: {len(hits):,} hits"
    junctions = placing.run.junctions()
    _require(junctions["class"].mode().to_list() == ["known"], "the annotated junctions were not found")
    yield f"Placing: {len(junctions):,} junctions"
    changed = placing.run.splicing_changes().called["gene_name"]
    _require(example.SKIPPING_GENE in changed, "the skipped exon was not found")
    yield "Splicing: the skipped exon found"


def _panels(window: MainWindow, names: Sequence[str]) -> Iterator[str]:
    for name in names:
        window.workspace.navigate(name)
        _settle(window)
        panel = window.panels.current
        _require(panel and panel.exports() and not panel.grab().isNull(), f"the {name} panel shows nothing")
        yield f"{name} panel: opened"


def _resources(window: MainWindow) -> Iterator[str]:
    _require(not window.windowIcon().pixmap(16).isNull(), "icons cannot be drawn")
    _require(manual_pages(), "the manual is missing")
    yield f"Manual: {len(manual_pages())} pages"


def _files(window: MainWindow, folder: Path) -> Iterator[str]:
    project, workers = window.workspace.project, window.workspace.jobs.workers
    for name, file in _EXPORTS.items():
        finish(export(project, name, folder / file, workers))
    for kind in ("pdf", "png"):
        finish(export(project, "figures", folder / kind, workers, figure_format=kind))
    yield "Exports: report, workbook, BAM and figures written"
    finish(write_table(pl.DataFrame({"sample": ["leaf"], "barcode": ["ACGAGTGCGT"]}), folder / "samples.xlsx"))
    _require(read_barcodes(folder / "samples.xlsx"), "a workbook cannot be read")
    if find_spec("pysam"):
        (folder / "read.sam").write_text("@HD\tVN:1.6\nread\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\tIIII\n")
        _require(sum(map(len, open_flows(folder / "read.sam").batches(1000))), "a SAM file cannot be read")
    yield f"SAM and CRAM: {'can be read' if find_spec('pysam') else 'cannot be read, as pysam is absent'}"


def _expression() -> Iterator[str]:
    counts = np.random.default_rng(0).negative_binomial(20, 0.1, (200, 6))
    counts[0, 3:] *= 10
    tests = Fit(counts, np.column_stack([np.ones(6), np.arange(6) >= 3])).test(np.array([0.0, 1.0]))
    _require(tests["q_value"].arg_min() == 0, "a tenfold change in expression was not found")
    yield "Differential expression: a change found"


def _watch(window: MainWindow, problems: list[str]) -> None:
    window.workspace.warned.connect(problems.append)
    window.workspace.crashed.connect(lambda error: problems.append(repr(error)))


def _virus(window: MainWindow, problems: list[str]) -> Iterator[str]:
    window.projects.open_example(VIRUS)
    _watch(window, problems)
    _settle(window)
    if not (matching := window.workspace.matching):
        raise _Failure("the virus was not matched")
    called = matching.run.variants()["position", "ref", "alt"].rows()
    _require(
        virus.TRUE_INDEL in called and virus.MISCALL not in called, "the virus's indel was not told from its miscall"
    )
    yield f"Variants: {len(called)} called"
    yield from _panels(window, ("Variants", "Coverage"))


def _run(folder: Path, problems: list[str]) -> None:
    window = open_window(["--example"])
    _watch(window, problems)
    try:
        for checks in (
            _jobs(window),
            _panels(window, [*window.panels.offered, "Compare"]),  # which is offered once the jobs are done
            _resources(window),
            _files(window, folder),
            _expression(),
            _virus(window, problems),
        ):
            for line in checks:
                print(line, flush=True)
    except _Failure as failure:
        problems.append(str(failure))
    finally:
        window.quit()


def self_test() -> int:
    problems: list[str] = []
    sys.excepthook = lambda *error: problems.append("".join(traceback.format_exception(*error)))
    print("Running the example. The first time includes compiling.", flush=True)
    start_application()
    with tempfile.TemporaryDirectory(prefix="flatgui-", ignore_cleanup_errors=True) as folder:
        os.environ["FLATGUI_DATA"] = folder
        try:
            _run(Path(folder), problems)
        except Exception:
            problems.append(traceback.format_exc())
    print(*problems, "The self-test FAILED." if problems else "The self-test passed.", sep="\n", flush=True)
    return 1 if problems else 0
