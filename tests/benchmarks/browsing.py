"""The window's browser in three simulated runs, each with a depth of 100,000 or more somewhere.

Ten million small RNAs, or reads of RNA-seq, lie on a contig of 30 Mb. A million long reads cover all 1.5 kb of a virus.
To time one run that is already made: python -m tests.benchmarks.browsing NAME.run
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks.running import flatgui, report, subfolder, timed
from tests.benchmarks.window import Bench

READS, _LONG_READS, _BATCH = 10_000_000, 1_000_000, 250_000
_LETTERS = np.frombuffer(b"ACGT", np.uint8)
_CONTIG_BASES, _VIRUS_BASES, _DEEP_START = 30_000_000, 1_500, 15_010_000
_WIDTHS = (50, 1_000, 10_000, 100_000, 1_000_000, _CONTIG_BASES)
_JUMPS = 4  # for each width, at random, before one to the deep locus
_DRAG_STEPS, _DRAG_PIXELS = 40, 40  # a step for each frame of the screen


def _write_reads(file, first, codes, lengths, rate, rng):
    """`codes` has a row for each read, which is cut at its length and given substitutions."""
    codes = (codes + (rng.random(codes.shape, np.float32) < rate) * rng.integers(1, 4, codes.shape, np.uint8)) % 4
    bases = pl.Series(_LETTERS[codes].view(f"S{codes.shape[1]}").ravel()).cast(pl.String)
    rows = pl.DataFrame({"name": first + np.arange(len(codes)), "bases": bases, "length": lengths})
    bases, qualities = (text.str.head(pl.col("length")) for text in (pl.col("bases"), pl.lit("?" * codes.shape[1])))
    records = rows.select(pl.format("@simulated_{}\n{}\n+\n{}", "name", bases, qualities))
    records.write_csv(file, include_header=False, quote_style="never")


def _cut(text, starts, reverse, length):
    """So many bases from each start, or leftwards from there and complemented."""
    codes = text[starts[:, None] + np.where(reverse, -1, 1)[:, None] * np.arange(length)]
    return np.where(reverse[:, None], 3 - codes, codes)


def _small_rnas(folder, genome, rng):
    """Half are from anywhere, and half from 2,000 RNAs by Zipf's law, the first of them at the deep locus."""
    rnas = np.append(_DEEP_START, rng.integers(100, len(genome) - 100, 1_999))
    with (folder / "small.fq").open("wb") as file:
        for first in range(0, READS, _BATCH):
            abundant = rnas[(2_001 ** rng.random(_BATCH)).astype(int) - 1]
            is_abundant, anywhere = rng.random(_BATCH) < 0.5, rng.integers(100, len(genome) - 100, _BATCH)
            starts = np.where(is_abundant, abundant + rng.binomial(2, 0.1, _BATCH), anywhere)
            reverse = np.where(is_abundant, abundant, anywhere // 2) % 2 > 0
            _write_reads(file, first, _cut(genome, starts, reverse, 25), rng.integers(20, 26, _BATCH), 0.002, rng)


def _long_reads(folder, virus, rng):
    with (folder / "long.fq").open("wb") as file:
        for first in range(0, _LONG_READS, _BATCH):
            reverse = rng.random(_BATCH) < 0.5
            starts = rng.integers(len(virus) - 160, size=_BATCH) + 160 * reverse
            _write_reads(file, first, _cut(virus, starts, reverse, 160), rng.integers(140, 161, _BATCH), 0.005, rng)


def _plant_genes(genome, rng):
    """Give the introns of 2,000 genes their GT and AG. Returns the positions of each one's 1,400 exonic bases."""
    introns = rng.integers(80, 1_800, (len(starts := np.arange(10_000, len(genome) - 15_000, 15_000)), 7))
    exons = starts[:, None] + (introns + 200).cumsum(axis=1) - introns - 200
    genome[exons + 200], genome[exons + 201], genome[exons + introns + 198], genome[exons + introns + 199] = 2, 3, 0, 2
    return (exons[:, :, None] + np.arange(200)).reshape(len(starts), -1)


def _pairs(folder, genome, exonic, rng):
    """Expression is log-normal, but for the deep gene, which has a quarter of the pairs."""
    weights, spliced = rng.lognormal(0, 1.5, len(exonic)), genome[exonic].ravel()
    weights[exonic[:, 0] == _DEEP_START] = weights.sum() / 3
    with (folder / "pairs_1.fq").open("wb") as firsts, (folder / "pairs_2.fq").open("wb") as seconds:
        for first in range(0, READS // 2, _BATCH):
            sizes, reverse = rng.normal(250, 30, _BATCH).astype(int).clip(100), rng.random(_BATCH) < 0.5
            lefts = rng.choice(len(exonic), _BATCH, p=weights / weights.sum()) * 1_400 + rng.integers(1_400 - sizes)
            for file, backwards in ((firsts, reverse), (seconds, ~reverse)):
                codes = _cut(spliced, lefts + (sizes - 1) * backwards, backwards, 100)
                _write_reads(file, first, codes, np.full(_BATCH, 100), 0.003, rng)


def write_inputs(folder):
    rng = np.random.default_rng(1)
    genome, virus = (rng.integers(4, size=size, dtype=np.uint8) for size in (_CONTIG_BASES, _VIRUS_BASES))
    exonic = _plant_genes(genome, rng)
    _small_rnas(folder, genome, rng)
    _long_reads(folder, virus, rng)
    _pairs(folder, genome, exonic, rng)
    for name, codes in (("genome", genome), ("virus", virus)):
        (folder / f"{name}.fa").write_bytes(b">simulated\n%s\n" % _LETTERS[codes].tobytes())


def _drag(bench, view):
    """The longest hold of the event loop, in milliseconds, in a drag to the right and back."""
    from PySide6.QtCore import QPoint, Qt
    from PySide6.QtTest import QTest

    bench.settle()
    bench.longest_stall, start = 0.0, QPoint(20, view.viewport().height() // 2)
    QTest.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=start)
    for step in range(1, _DRAG_STEPS + 1):
        QTest.mouseMove(view.viewport(), start + QPoint(_DRAG_PIXELS * min(step, _DRAG_STEPS - step), 0))
        due = time.perf_counter() + 1 / 60
        bench.wait(lambda due=due: time.perf_counter() > due)
    QTest.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=start)
    bench.settle()
    return 1e3 * bench.longest_stall


def time_browser(folder):
    """From Return in the search box until the locus is painted, in a browser that fills a window of 1920x1080."""
    bench = Bench([folder])
    window = bench.window
    window.resize(1920, 1080)
    bench.settle()
    (opened,) = window.workspace.runs.values()
    is_placed, length = opened.run.kind == "place", opened.run.contig_lengths()["simulated"]
    deep = _DEEP_START + (200 if is_placed else 10) if length == _CONTIG_BASES else length // 2

    def search(middle, width):
        window.top.search.setText(f"simulated:{max(middle - width // 2, 1)}-{min(middle + width // 2, length)}")
        window.top.search.returnPressed.emit()

    search(length // 3, 50)  # builds the panel, and loads the kernels
    bench.settle()
    panel, rng = window.panels.current, np.random.default_rng(2)
    browser = panel.junctions.browser if is_placed else panel.evidence.locus
    browser.fill.set_filling(True)
    for width in sorted({min(width, length) for width in _WIDTHS}):
        middles = [*rng.integers(1, length, _JUMPS).tolist(), deep]
        jumps = [1e3 * bench.timed(partial(search, middle, width), browser.drawn) for middle in middles]
        depth = round(browser.picture.scene.piles[0].parts[0].depth.sum(axis=0).max())
        report(
            f"{Path(folder).stem}, {width:,} bases",
            median_ms=np.median(jumps),
            longest_ms=max(jumps),
            depth=depth,
            drag_held_ms=_drag(bench, browser.view),
        )
    search(deep, 100)
    seconds = bench.timed(partial(browser.sort_at, deep), browser.drawn)
    report(f"{Path(folder).stem}, sorting the deep locus by a base", ms=1e3 * seconds)
    window.quit()


def run(work):
    folder = subfolder(work, "browsing")
    if not (folder / "virus.fa").exists():
        write_inputs(folder)
    jobs = {
        "small": ("match", "genome.fa", "small.fq"),
        "pairs": ("place", "genome.fa", "pairs_1.fq", "pairs_2.fq"),
        "long": ("match", "virus.fa", "long.fq", "--call-variants", "no"),
    }
    for name, arguments in jobs.items():
        if not (folder / f"{name}.run").exists():
            seconds, megabytes = timed(flatgui(*arguments, "--run", f"{name}.run"), folder)
            report(f"{name}, the job", seconds=seconds, megabytes=megabytes)
        command = [sys.executable, "-m", __name__, folder / f"{name}.run"]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data:
        os.environ["FLATGUI_DATA"] = data
        time_browser(Path(sys.argv[1]).resolve())
