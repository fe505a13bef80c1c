import random

import numpy as np

from flatengine.core.bases import encode, reverse_complement
from flatengine.core.kernels import kernel
from flatengine.genome.bloom import BLOOM_BASES, bloom_key, may_occur


@kernel
def ask(bloom, words, answers):
    for row in range(len(words)):
        answers[row] = may_occur(bloom, bloom_key(words[row]))


def passes(genome, kmers, generator):
    """Each is followed by other bases, which must not matter."""
    padded = [kmer + "".join(generator.choices("ACGT", k=32 - len(kmer))) for kmer in kmers]
    words = np.array([int("".join(map(str, encode(each))), 4) for each in padded], np.uint64)
    ask(genome.bloom, words, answers := np.empty(len(words), bool))
    return answers


def test_the_filter_passes_every_kmer_of_both_strands_and_few_others(make_genome):
    generator = random.Random(1)
    contigs = {name: "".join(generator.choices("ACGT", k=length)) for name, length in (("a", 4_001), ("b", 777))}
    genome = make_genome(contigs)
    strands = [*contigs.values(), *map(reverse_complement, contigs.values())]
    present = [text[at : at + BLOOM_BASES] for text in strands for at in range(len(text) - BLOOM_BASES + 1)]
    others = ["".join(generator.choices("ACGT", k=BLOOM_BASES)) for _ in range(3_000)]
    assert passes(genome, present, generator).all()
    assert passes(genome, others, generator).mean() < 0.1
