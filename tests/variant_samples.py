"""Simulated samples with known variants, for the tests and the benchmark of the caller."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from flatengine.core.bases import encode
from flatengine.core.ragged import Ragged
from flatengine.simulator.flowgrams import write_sff
from flatengine.simulator.long_reads import Variant, sequence_fragments

KEY = ["position", "ref", "alt"]


def genome_with_runs(length, rng):
    """Runs of up to nine bases are as common as in a genome rich in A and T."""
    bases = np.cumsum(rng.integers(1, 4, length)) % 4
    return "".join("ACGT"[base] * min(run, 9) for base, run in zip(bases, rng.geometric(0.66, length), strict=True))[
        :length
    ]


def random_variants(genome, spacing, rng, substitutions=0.4, contig="c"):
    """One in each stretch, left-aligned. The indels change a run by one base, and half are in the longest run there."""
    variants = []
    for start in range(100, len(genome) - 100 - spacing, spacing):
        runs = list(re.compile("A+|C+|G+|T+").finditer(genome, start, start + spacing - 20))[1:-1]
        run = max(runs, key=lambda run: len(run[0])) if rng.random() < 0.5 else runs[rng.integers(len(runs))]
        at, base, before = run.start(), run[0][0], genome[run.start() - 1]
        if rng.random() < substitutions:
            at = start + int(rng.integers(spacing - 20))
            variants.append(Variant(contig, at + 1, genome[at], "ACGT".replace(genome[at], "")[rng.integers(3)]))
        else:
            variants.append(Variant(contig, at, *rng.permutation([before, before + base]).tolist()))
    return variants


def with_recurring_errors(simulated, spread, seed):
    """Each run's signal is moved, alike in all reads that have the same five runs around it: by `spread` for each of
    its bases, times a deviate with heavy tails."""
    lengths, reads = simulated.lengths, simulated.reads
    positive = np.nonzero(lengths)
    runs = 4 * lengths[positive] + encode(reads.run.order)[positive[1]]
    contexts = sum(np.roll(runs, step) * 61 ** (step + 2) for step in range(-2, 3))
    deviates = np.random.default_rng(seed).standard_t(5, 1_000_003)[contexts % 1_000_003]
    signals = reads.values.values.reshape(lengths.shape).astype(float)
    signals[positive] += 100 * spread * lengths[positive] * deviates
    return replace(reads, values=Ragged(np.rint(signals).clip(0).astype(np.uint16).ravel(), reads.values.offsets))


def write_flowgrams(path, fragments, recurring=0.0, seed=1, **options):
    write_sff(path, with_recurring_errors(sequence_fragments(fragments, seed=seed, **options), recurring, seed))
    return path


def write_base_calls(path, fragments, seed=1):
    """Each base is wrong as often as its quality says."""
    rng = np.random.default_rng(seed)
    with path.open("w") as file:
        for number, fragment in enumerate(fragments):
            codes = encode(fragment.sequence)
            qualities = rng.choice([11, 25, 37], len(codes), p=[0.04, 0.1, 0.86])
            codes = (codes + rng.integers(1, 4, len(codes)) * (rng.random(len(codes)) < 10 ** (-qualities / 10))) % 4
            letters = np.frombuffer(b"ACGT", np.uint8)[codes].tobytes().decode()
            file.write(f"@simulated_{number}\n{letters}\n+\n{(qualities + 33).astype(np.uint8).tobytes().decode()}\n")
    return path


def against_truth(rows, variants):
    """The rows, with `right`, and a row of probability 0 for each true variant that has none."""
    truth = pl.DataFrame(
        [(each.position, each.ref, each.alt, True) for each in variants], [*KEY, "right"], orient="row"
    )
    joined = rows.join(truth, KEY, "full", coalesce=True)
    return joined.with_columns(
        pl.col("right", "called").fill_null(False), pl.col("probability", "quality").fill_null(0)
    )
