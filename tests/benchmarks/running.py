"""What the benchmarks share: where the public data and the yardstick lie, and timing whole processes."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

SHARED = Path(__file__).resolve().parents[3] / "shared"
DATA, YARDSTICK = SHARED / "data", SHARED / "yardstick"
CHROMOSOME, ANNOTATION = DATA / "tair10-chr1" / "genome.fa.gz", DATA / "tair10-chr1" / "annotation.gff3.gz"
FLATGUI = Path(sys.executable).with_name("flatgui")
ION_ORDER = "TACGTACGTCTGAGCATCGATCGATGTACAGC"


def words(*parts):
    return shlex.join(map(str, parts))


def _own_bytes(process):
    """Without mapped files, such as the index, which the system pages in and out as it likes."""
    with suppress(psutil.Error):
        return sum(
            memory.rss - memory.shared for memory in map(psutil.Process.memory_info, [process, *process.children()])
        )
    return 0


def timed(command, folder):
    """Seconds and peak megabytes of a shell command, whose output goes to log.txt."""
    with (folder / "log.txt").open("w") as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(["bash", "-o", "pipefail", "-c", command], cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            time.sleep(0.02)
            peak = max(peak, _own_bytes(process))
    if process.returncode:
        sys.exit(f"failed: {command}\n{(folder / 'log.txt').read_text()[-2000:]}")
    return time.perf_counter() - start, peak >> 20


def in_turn(folder, *commands, rounds=3):
    """Each command's median seconds and megabytes. They take turns, so that a machine's moods fall on all alike."""
    runs = np.median([[timed(command, folder) for command in commands] for _ in range(rounds)], axis=0)
    return runs[:, 0].tolist(), runs[:, 1].tolist()


def flatgui(*arguments, threads=2):
    return words(FLATGUI, *arguments, "--index", "flatgui.index", "--threads", threads)


def yardstick(script, *arguments):
    """The JSON lines that one of its scripts prints."""
    command = [sys.executable, "-B", YARDSTICK / script, *map(str, arguments)]
    output = subprocess.check_output(command, text=True, env=os.environ | {"FLATGUI": str(FLATGUI)})
    return [json.loads(line) for line in output.splitlines()]


def report(title, **figures):
    shown = (
        f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}" for name, value in figures.items()
    )
    print(f"{title}: {', '.join(shown)}", flush=True)


def report_tenths(title, rows, **more):
    """For each tenth of `probability`, the rows, their mean, the share that is `right`, and `more` aggregations."""
    tenths = rows.group_by(tenth=(pl.col("probability") * 10).floor().clip(0, 9) / 10)
    for row in tenths.agg(pl.len(), pl.mean("probability", "right"), **more).sort("tenth").iter_rows(named=True):
        report(f"{title} from {row.pop('tenth'):.1f}", **row)


def race(job, folder, *arguments):
    tools = {figures.pop("tool"): figures for figures in yardstick("race.py", job, folder, *arguments)}
    for tool, figures in tools.items():
        report(f"{folder.name}, {tool}", **figures)
    return tools


def subfolder(work, name):
    (work / name).mkdir(parents=True, exist_ok=True)
    return work / name
