"""Make the files of flatresources/example: the reads, and given TAIR10's genome and annotation, the excerpt too."""

import argparse
import gzip
import re
import textwrap
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from flatengine.core.bases import decode
from flatengine.core.files import open_input
from flatengine.core.ragged import Ragged
from flatengine.genome.fasta import Sequences, read_fasta
from flatengine.reads.flow_space import run_lengths
from flatengine.simulator.flowgrams import SMALL_RNA_LAYOUT, simulate_flows, write_sff
from flatengine.simulator.inserts import Insert, add_tail, cut_insert, draw_inserts
from flatresources import example
from make_experiment import write_experiment
from make_virus import write_virus

SEED = 2008
SMALL_RNAS = 6_000
REGIONS = (  # 1-based and inclusive
    (60_001, 100_000),  # MIR165a
    (10_220_001, 10_290_000),  # MIR399a, and the paralogues AT1G29350 and AT1G29370
    (21_245_001, 21_275_000),  # the start of an array of tRNA genes
    (24_875_001, 24_935_000),  # MIR163, MIR157a and MIR157b
    (26_260_001, 26_285_000),  # MIR395d to MIR395f
    (27_705_001, 27_725_000),  # MIR159a
)
ATTRIBUTES = ("ID", "Parent", "Name", "gene", "gene_biotype", "locus_tag", "product")
CREDIT = "Arabidopsis thaliana TAIR10.1, from The Arabidopsis Information Resource"

Contigs = dict[str, str]


def contig_name(start: int) -> str:
    return f"Chr1_{start}"


def write_gzip(path: Path, content: bytes) -> None:
    path.write_bytes(gzip.compress(content, mtime=0))


def write_genome(source: Path) -> str:
    """Returns the chromosome's name in the source."""
    sequences = Sequences()
    list(read_fasta(source, sequences))
    codes = np.frombuffer(sequences.codes, np.uint8)
    lines = []
    for start, end in REGIONS:
        sequence = decode(codes[start - 1 : end])
        lines += [f">{contig_name(start)} {CREDIT}, chromosome 1, bases {start}-{end}", *textwrap.wrap(sequence, 80)]
    write_gzip(example.GENOME, "\n".join([*lines, ""]).encode())
    return sequences.names[0]


def write_annotation(source: Path, chromosome: str) -> None:
    """Of the genes that lie wholly in a region, on its coordinates."""
    with open_input(source) as file:
        table = [line.split("\t") for line in file.read().decode().splitlines() if line.startswith(f"{chromosome}\t")]
    rows, kept = [], set()
    for _, origin, kind, left, right, *middle, text in table:
        attributes = dict(pair.split("=", 1) for pair in text.split(";"))
        first = next((start for start, end in REGIONS if start <= int(left) and int(right) <= end), None)
        if first and ("Parent" not in attributes or attributes["Parent"] in kept):
            kept.add(attributes["ID"])
            place = (str(int(position) - first + 1) for position in (left, right))
            text = ";".join(f"{key}={attributes[key]}" for key in ATTRIBUTES if key in attributes)
            rows.append([contig_name(first), origin, kind, *place, *middle, text])
    lines = ["##gff-version 3", f"# An excerpt of {CREDIT} and Araport", *map("\t".join, rows), ""]
    write_gzip(example.ANNOTATION, "\n".join(lines).encode())


def read_excerpt() -> tuple[Contigs, list[list[str]]]:
    """Its sequences, and the rows of its annotation."""
    fasta, gff = (gzip.decompress(path.read_bytes()).decode() for path in (example.GENOME, example.ANNOTATION))
    records = (record.splitlines() for record in fasta.split(">")[1:])
    rows = [line.split("\t") for line in gff.splitlines() if not line.startswith("#")]
    return {lines[0].split()[0]: "".join(lines[1:]) for lines in records}, rows


def draw_small_rnas(contigs: Contigs, rows: list[list[str]], rng: np.random.Generator) -> list[Insert]:
    """miRNAs with ragged ends and tails, tRNA fragments, clusters of siRNAs, and a background of scraps and decay."""

    def features(kind: str) -> list[tuple[str, int, int, str]]:
        return [(row[0], int(row[3]), int(row[4]), row[6]) for row in rows if row[2] == kind]

    def from_5_end(feature: tuple[str, int, int, str], length: int) -> Insert:
        contig, start, end, strand = feature
        place = (start, start + length - 1) if strand == "+" else (end - length + 1, end)
        return cut_insert(contigs, contig, *place, strand)

    inserts = []
    mirnas = features("miRNA")
    weights = rng.lognormal(0, 1, len(mirnas)) * [
        8 if cut_insert(contigs, *m).sequence[0] == "T" else 1 for m in mirnas
    ]
    for number in rng.choice(len(mirnas), SMALL_RNAS * 27 // 100, p=weights / weights.sum()):
        _, start, end, _ = mirnas[number]
        mirna = from_5_end(mirnas[number], end - start + 1 + rng.choice([-1, 0, 1], p=[0.12, 0.82, 0.06]))
        inserts.append(add_tail(mirna, rng) if rng.random() < 0.06 else mirna)
    trnas = features("tRNA")
    for number in rng.integers(len(trnas), size=SMALL_RNAS * 5 // 100):
        inserts.append(from_5_end(trnas[number], rng.choice([19, 19, 19, 20, 21])))
    # siRNAs come from both strands of the widest gaps between genes, and tend to start with A.
    gaps = [(b[1] - a[2], a[0], (a[2] + b[1]) // 2) for a, b in pairwise(features("gene")) if a[0] == b[0]]
    clusters = sorted(gaps, reverse=True)[:12]
    while len(inserts) < SMALL_RNAS * 56 // 100:
        _, contig, middle = clusters[int((len(clusters) + 1) ** rng.random()) - 1]
        start, length = middle + int(rng.normal(0, 90)), rng.choice([21, 22, 23, 24], p=[0.08, 0.07, 0.15, 0.7])
        sirna = cut_insert(contigs, contig, start, start + length - 1, "+-"[rng.integers(2)])
        inserts += [sirna] * (sirna.sequence[0] == "A" or rng.random() < 0.35)
    inserts += draw_inserts(contigs, SMALL_RNAS - len(inserts), SEED, (18, 27), decoys=0.45, scraps=0.75)
    return [inserts[number] for number in rng.permutation(len(inserts))]


def write_small_rnas(inserts: list[Insert]) -> None:
    reads = simulate_flows([example.PAPER_SEQUENCE, *inserts[1:]], seed=SEED).reads
    signals = [round(100 * float(signal)) for signal in re.findall(r"[\d.]+", example.PAPER_FLOWGRAM)]
    end = len(run_lengths(SMALL_RNA_LAYOUT.prefixes[0] + example.PAPER_SEQUENCE, reads.run.order))
    reads.values.values[end - len(signals) : end] = signals
    names = Ragged.from_strings([example.PAPER_READ, *reads.names.as_strings()[1:]])
    write_sff(example.SMALL_RNA_READS, replace(reads, names=names))
    write_gzip(example.SMALL_RNA_READS, example.SMALL_RNA_READS.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("genome", type=Path, nargs="?", help="a FASTA file that begins with chromosome 1")
    parser.add_argument("annotation", type=Path, nargs="?", help="RefSeq's GFF3 file for it")
    arguments = parser.parse_args()
    if arguments.genome and not arguments.annotation:
        parser.error("the genome needs its annotation")
    if arguments.genome:
        write_annotation(arguments.annotation, write_genome(arguments.genome))
    rng, (contigs, rows) = np.random.default_rng(SEED), read_excerpt()
    write_virus()
    write_small_rnas(draw_small_rnas(contigs, rows, rng))
    write_experiment(contigs, rng)


if __name__ == "__main__":
    main()
