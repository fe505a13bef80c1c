"""EM read by read. A read is a list of its candidates, each a group and a likelihood."""

import random

import numpy as np


def random_reads(seed, likelihoods=(1, 0.05)):
    rng = random.Random(seed)
    return [[(rng.randrange(6), rng.choice(likelihoods)) for _ in range(rng.randint(1, 3))] for _ in range(150)]


def naive_em(reads, sizes, unique_counts, pseudocount=0.5, rounds=200):
    counts = list(unique_counts)
    for _ in range(rounds):
        abundances = [(count + pseudocount) / size for count, size in zip(counts, sizes, strict=True)]
        counts = list(unique_counts)
        for read in reads:
            total = sum(likelihood * abundances[group] for group, likelihood in read)
            for group, likelihood in read:
                counts[group] += likelihood * abundances[group] / total
    return np.array(counts)
