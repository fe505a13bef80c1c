"""The example's virus: a made-up genome of three genes, and 454 reads of a sample that differs from it."""

import gzip
import textwrap
from itertools import product

import numpy as np

from flatengine.simulator.flowgrams import write_sff
from flatengine.simulator.long_reads import Bias, Haplotype, Variant, draw_fragments, sequence_fragments
from flatengine.simulator.sequences import random_bases
from flatresources.example import virus

SEED, FRAGMENT_SEED = 454, 4  # with the second, the minority has about its share of the reads
LENGTH = 3_000
READS = 1_100
GENES = {  # from 1 and inclusive, with the stop codon
    "rep": (91, 1_800, "replicase"),
    "cap": (1_861, 2_520, "capsid protein"),
    "acc": (2_581, 2_910, "accessory protein"),
}
# Codons at the sites of the variants, by their first base. The two runs of A have the same neighbours.
CODONS = {451: "AAG", 898: "GTCAAAAAAGCT", 1_288: "GAC", 1_501: "CAT", 2_104: "GAG", 2_698: "GTCAAAAAAGCT"}
NOTICE = "A made-up sequence, for simulated reads"


def draw_genome(rng: np.random.Generator) -> str:
    sense = [codon for codon in map("".join, product("ACGT", repeat=3)) if codon not in ("TAA", "TAG", "TGA")]
    genes = {
        start: "ATG" + "".join(rng.choice(sense, (end - start + 1) // 3 - 2)) + "TAA"
        for start, end, _ in GENES.values()
    }
    sequence = random_bases(LENGTH, rng)
    for start, bases in (*genes.items(), *CODONS.items()):
        sequence = sequence[: start - 1] + bases + sequence[start - 1 + len(bases) :]
    return sequence


def write_annotation() -> None:
    lines = ["##gff-version 3", f"# {NOTICE}"]
    for name, (start, end, protein) in GENES.items():
        for kind, phase, attributes in (
            ("gene", ".", f"ID={name};Name={name};gene_biotype=protein_coding"),
            ("CDS", "0", f"ID=cds-{name};Parent={name};product={protein}"),
        ):
            lines.append(f"{virus.CONTIG}\tsimulated\t{kind}\t{start}\t{end}\t.\t+\t{phase}\t{attributes}")
    virus.ANNOTATION.write_bytes("\n".join([*lines, ""]).encode())


def write_reads(genome: str) -> None:
    common = tuple(Variant(virus.CONTIG, *each) for each in (virus.TRUE_INDEL, *virus.SUBSTITUTIONS))
    haplotypes = [
        Haplotype(common, 1 - virus.MINORITY_SHARE),
        Haplotype((*common, Variant(virus.CONTIG, *virus.MINORITY)), virus.MINORITY_SHARE),
    ]
    fragments = draw_fragments(
        {virus.CONTIG: genome}, haplotypes, READS, FRAGMENT_SEED, (180, 330), substitutions=0.0003
    )
    run = virus.MISCALL[0] + 1
    biases = [Bias(virus.CONTIG, run, 0.8, "+"), Bias(virus.CONTIG, run, 0.15, "-")]
    write_sff(virus.READS, sequence_fragments(fragments, biases, flows=560, seed=SEED).reads)
    virus.READS.write_bytes(gzip.compress(virus.READS.read_bytes(), mtime=0))


def write_virus() -> None:
    genome = draw_genome(np.random.default_rng(SEED))
    virus.GENOME.write_bytes("\n".join([f">{virus.CONTIG} {NOTICE}", *textwrap.wrap(genome, 80), ""]).encode())
    write_annotation()
    write_reads(genome)
