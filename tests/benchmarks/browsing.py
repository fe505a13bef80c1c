"""Jumps of the browser in three simulated runs of ten million reads, each with a depth of 100,000 or more somewhere.

Small RNAs and RNA-seq pairs lie on one contig of 30 Mb. The long reads cover a virus of 15 kb that deep throughout.
"""

import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import polars as pl

import flatengine
from flatengine.genome.locus import Locus
from flatengine.verdicts import HITS, JUNCTIONS, SCHEMA, Verdicts
from tests.benchmarks.running import flatgui, report, subfolder, timed

READS, _BATCH = 10_000_000, 250_000
_LETTERS = np.frombuffer(b"ACGT", np.uint8)
_CONTIG_BASES, _VIRUS_BASES, _DEEP_START = 30_000_000, 15_000, 15_010_000
_WIDTHS = (50, 1_000, 10_000, 100_000, 1_000_000, _CONTIG_BASES)
_JUMPS = 10  # for each width, at random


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
        for first in range(0, READS, _BATCH):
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


def _milliseconds(call):
    """By the clock; of the processor; and the longest that another thread, such as the window's, had to wait."""
    ticks, processor = [time.perf_counter()], time.process_time()
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(call)
        while not wait([future], 0.001).done:
            ticks.append(time.perf_counter())
        future.result()
    ticks.append(time.perf_counter())
    return 1e3 * np.array([ticks[-1] - ticks[0], time.process_time() - processor, np.diff(ticks).max()])


def _report_times(title, calls):
    clock, processor, held = np.array([*map(_milliseconds, calls)]).T
    report(title, median_ms=np.median(clock), longest_ms=clock.max(), processor_ms=processor.max(), held_ms=held.max())


def _rejecting(run, position):
    """The junction or the hit that begins first from a position on."""
    if run.kind == "place":
        subject, rows = JUNCTIONS, run.junctions().filter(pl.col("start") >= position)
    else:
        subject, rows = HITS, run.stored.hits().filter(pl.col("start") == position).head(1).collect()
    frame = rows.head(1).select(subject.key, verdict=pl.lit("rejected"), note=None, choice=None).cast(SCHEMA)
    return run.reviewed(Verdicts(Verdicts().frames | {subject: frame}))


def time_jumps(name, run):
    length, rng = run.contig_lengths()["simulated"], np.random.default_rng(2)
    deep = _DEEP_START + 1 if length == _CONTIG_BASES else length // 2

    def jump(middle, width, reviewed=None, **options):
        used = reviewed or type(run)(run.folder, run.provenance)  # opened anew, so that it has kept nothing
        return lambda: used.region_view(Locus("simulated", middle, middle).widened((width - 1) // 2, length), **options)

    jump(1, 50)()  # loads the kernels
    report(f"{name}, the deep locus", depth=round(jump(deep + 100 * (run.kind == "place"), 50)().depth.sum(0).max()))
    for width in sorted({min(width, 2 * length) for width in _WIDTHS}):
        middles = [deep, *rng.integers(1, length, _JUMPS).tolist()]
        _report_times(f"{name}, {min(width, length):,} bases", [jump(middle, width) for middle in middles])
    _report_times(f"{name}, by the alleles at the deep locus", [jump(deep + 10, 300, position=deep + 10)])
    if run.kind == "place":
        junction = run.junctions().filter(pl.col("start") > deep)["start", "end"].row(2)
        _report_times(f"{name}, across a deep junction", [jump(junction[0], 300, junction=junction)])
    reviewed = _rejecting(run, deep)
    _report_times(f"{name}, first after a verdict at the deep locus", [jump(deep, 1_000, reviewed)])
    _report_times(f"{name}, later ones", [jump(deep, 1_000, reviewed)] * 3)
    _report_times(f"{name}, coverage", [run.coverage])


def time_without_tracks(name, run, scratch):
    """As a run of an earlier version is. This bounds what the tracks add to a job, which need not read its hits."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        bare = shutil.copytree(run.folder, Path(folder, "run"), ignore=lambda *_: ["tracks"], copy_function=os.link)
        _report_times(
            f"{name}, first without tracks", [lambda: type(run)(bare, run.provenance).region_view("simulated")]
        )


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
        kept = flatengine.open_run(folder / f"{name}.run")
        sizes = (sum(path.stat().st_size for path in kept.folder.rglob(each)) >> 20 for each in ("*.*", "pages.*"))
        report(f"{name}, megabytes on disk", **dict(zip(("all", "tracks"), sizes, strict=True)))
        time_jumps(name, kept)
        time_without_tracks(name, kept, folder)
