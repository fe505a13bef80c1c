"""Reproduce the figures of docs/benchmarks.md: python -m tests.benchmarks WORK [PART...]"""

import argparse
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from tests.benchmarks.running import SHARED

PARTS = (
    "matching",
    "real_reads",
    "kits",
    "cut_reads",
    "variants",
    "placement",
    "multireads",
    "splicing",
    "expression",
    "speed",
    "hard_reads",
    "scale",
    "browsing",
    "window",
)


def window(work):
    """It runs by itself, to time a start from nothing, on the reads that `matching` and `placement` simulate."""
    files = "flows/genome.fa", "flows/reads.sff", "pairs/genome.fa", "pairs/reads_1.fq", "pairs/reads_2.fq"
    subprocess.run([sys.executable, Path(__file__).with_name("window.py"), *files], cwd=work, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder with 50 GB free")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    options = parser.parse_args()
    if set(options.parts) - set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if not SHARED.is_dir():
        parser.error(f"the benchmarks need the public data and the yardstick in {SHARED}")
    options.work.mkdir(parents=True, exist_ok=True)
    for part in options.parts or PARTS:
        (window if part == "window" else import_module(f"tests.benchmarks.{part}").run)(options.work.resolve())


main()
