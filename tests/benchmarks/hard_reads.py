"""Both jobs on nothing but the reads that are hardest to search: poly-A, tandem repeats, satellite and noise."""

import re

import numpy as np

from flatengine.core.bases import reverse_complement
from flatengine.core.files import open_input
from flatengine.simulator.flowgrams import simulate_flows, write_sff
from tests.benchmarks.running import CHROMOSOME, flatgui, report, subfolder, timed

_READS, _MATE_BASES, _ERROR_RATE = 20_000, 100, 0.005
_CENTROMERE = slice(15_085_000, 15_200_000)  # arrays of the 178-base satellite


def _pieces(source, shortest, longest, rng):
    starts, lengths = rng.integers(len(source) - longest, size=_READS), rng.integers(shortest, longest, _READS)
    return [source[start : start + length] for start, length in zip(starts, lengths, strict=True)]


def _run(title, folder, *arguments):
    seconds, megabytes = timed(flatgui(*arguments), folder)
    summary = (folder / "log.txt").read_text()
    patterns = {"repetitive": r"repetitive +([\d,]+)", "bounded": r"cut short for ([\d,]+)"}
    patterns |= {"junctions": r"Junctions: ([\d,]+)"} if arguments[0] == "place" else {}
    counts = {name: (re.search(pattern, summary) or "00")[1] for name, pattern in patterns.items()}
    report(f"{arguments[0]} {_READS:,} of {title}", seconds=seconds, megabytes=megabytes, **counts)


def _match(title, folder, reads):
    write_sff(folder / "hard.sff", reads)
    _run(title, folder, "match", CHROMOSOME, "hard.sff", "-o", "hits.tsv", "--adapter5", "ATCGTAGGCACCTGAAA")


def _place(title, folder, fragments, rng):
    for name, sequences in (("hard_1.fq", fragments), ("hard_2.fq", map(reverse_complement, fragments))):
        letters = np.array([list(sequence[:_MATE_BASES]) for sequence in sequences])
        letters = np.where(rng.random(letters.shape) < _ERROR_RATE, rng.choice(list("ACGT"), letters.shape), letters)
        records = (f"@{number}\n{''.join(row)}\n+\n{'I' * _MATE_BASES}\n" for number, row in enumerate(letters))
        (folder / name).write_text("".join(records))
    _run(title, folder, "place", CHROMOSOME, "hard_1.fq", "hard_2.fq", "-o", "placed.bam")


def run(work):
    folder, rng = subfolder(work, "hard"), np.random.default_rng(1)
    timed(flatgui("index", CHROMOSOME), folder)
    with open_input(CHROMOSOME) as file:
        genome = "".join(file.read().decode().upper().splitlines()[1:]).replace("N", "A")
    repeats = {
        "poly-A": "A" * 2000,
        "(AC)n": "AC" * 1000,
        "telomere": "TTTAGGG" * 300,
        "satellite": genome[_CENTROMERE],
    }
    for title, source in repeats.items():
        _match(title, folder, simulate_flows(_pieces(source, 19, 90, rng), flows=300).reads)
        _place(title, folder, _pieces(source, 200, 300, rng), rng)
    _place("poly-A tails", folder, [piece.ljust(250, "A") for piece in _pieces(genome, 60, 240, rng)], rng)
    noise = simulate_flows([""] * _READS, flows=300).reads
    noise.values.values.reshape(_READS, -1)[:, 36:] = rng.integers(160, size=(_READS, 264))
    noise.good_flows[:] = rng.integers(70, 300, _READS)
    _match("noise", folder, noise)
    _place("noise", folder, ["".join(row) for row in rng.choice(list("ACGT"), (_READS, 250))], rng)
