import random
import re

import numpy as np
import pytest

from flatengine.core.bases import encode
from flatengine.core.kernels import kernel
from flatengine.genome.lookup import find, position_of, reversed_word, stretch_at


@kernel
def occurrences(index, word, length, found):
    low, high = find(index, word, length)
    count = 0
    for rank in range(low, high):
        position = position_of(index, rank)
        if position + length <= stretch_at(index, position)[1]:
            found[count] = position
            count += 1
    return count


@kernel
def reverse(word):
    return reversed_word(word)


def word_of(sequence):
    return np.uint64(int("".join(map(str, encode(sequence.ljust(32, "T")))), 4))


@pytest.mark.parametrize("step", [1, 2, 3, 4])
def test_find_agrees_with_a_scan(make_genome, step):
    rng = random.Random(step)
    unit = "".join(rng.choices("ACGT", k=25))
    pieces = [unit, unit[:17], "N" * 7, "A" * 40, "R", *("".join(rng.choices("ACGT", k=9)) for _ in range(30))]
    contigs = {name: "".join(rng.choices(pieces, k=200)) for name in "abc"}
    genome = make_genome(contigs, step)
    found = np.empty(10_000, np.int64)
    for _ in range(300):
        start, length = rng.randrange(1000), rng.randint(1, 32)
        query = re.sub("[NR]", "A", contigs[rng.choice("abc")][start : start + length])
        expected = [
            offset + match.start()
            for offset, sequence in zip(genome.starts, contigs.values(), strict=False)
            for match in re.finditer(f"(?={query})", sequence)
            if (offset + match.start()) % step == 0
        ]
        assert sorted(found[: occurrences(genome.index, word_of(query), length, found)]) == expected


def test_a_word_is_reversed_base_by_base():
    sequence = "ACGTTGCAAGGCTTAACCGATATCGGGTACAT"
    assert reverse(word_of(sequence)) == word_of(sequence[::-1])
