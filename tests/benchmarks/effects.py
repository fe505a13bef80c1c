"""The effects of random variants on the genes of Arabidopsis, beside those of `bcftools csq`."""

import gzip
import re
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from Bio.SeqUtils import seq1

from flatengine.annotation.proteins.effects import variant_effects
from flatengine.annotation.reading import open_annotation
from flatengine.core.jobs import Workers, finish
from flatengine.genome.index import open_genome
from flatengine.genome.names import contig_lengths
from flatengine.matcher.stored.variants import VARIANTS
from flatengine.simulator.sequences import random_bases
from tests.variant_rows import variant

DATA = Path(__file__).parents[3] / "shared" / "data" / "tair10-chr1"
THEIR_WORDS = {"splice site": "splice_(donor|acceptor)", "in-frame": "inframe", "synonymous": "synonymous|retained"}


def random_variants(sequence, contig, rng):
    for position in range(200, len(sequence) - 200, 200):
        kind, size = rng.random(), rng.choice([1, 1, 2, 3, 3, 6])
        if "N" in sequence[position - 30 : position + 30]:
            continue
        if kind < 0.6:
            others = "ACGT".replace(sequence[position - 1], "")
            yield variant(sequence, position, others[rng.integers(3)], contig=contig)
            continue
        unit = sequence[position : position + size] if kind < 0.8 else random_bases(size, rng)
        while sequence[position - 1] == unit[-1]:
            position, unit = position - 1, unit[-1] + unit[:-1]
        alt, length = ("", size + 1) if kind < 0.8 else (unit, 1)
        yield variant(sequence, position, sequence[position - 1] + alt, length, contig=contig)


def as_ensembl(lines):
    """The coding genes, in the only dialect that bcftools reads."""
    coding = set()
    for fields in (line.rstrip().split("\t") for line in lines if line[0] != "#"):
        own = dict(each.split("=", 1) for each in fields[8].split(";"))
        if fields[2] == "gene" and own["gene_biotype"] == "protein_coding":
            fields[8] = f"ID=gene:{own['ID']};biotype=protein_coding"
        elif fields[2] == "mRNA" and own["Parent"] in coding:
            fields[8] = f"ID=transcript:{own['ID'][4:]};Parent=gene:{own['Parent']};biotype=protein_coding"
        elif fields[2] in ("exon", "CDS") and own["Parent"] in coding:
            fields[8] = f"Parent=transcript:{own['Parent'][4:]}"
        else:
            continue
        coding.add(own["ID"])
        yield "\t".join(fields) + "\n"


def consequences(folder, contig, sequence, variants):
    """By position and transcript: bcftools's words, and its change to the protein."""
    with gzip.open(DATA / "annotation.gff3.gz", "rt") as lines:
        (folder / "genes.gff3").write_text("".join(as_ensembl(lines)))
    (folder / "genome.fa").write_text(f">{contig}\n{sequence}\n")
    header = f"##fileformat=VCFv4.2\n##contig=<ID={contig}>\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    rows = variants.select(pl.format("{}\t{}\t.\t{}\t{}\t.\t.\t.\n", "contig", "position", "ref", "alt").str.join())
    command = "bcftools csq -l -f genome.fa -g genes.gff3 --force - | bcftools query -f '%POS,%BCSQ\\n'"
    done = subprocess.run(
        command, input=header + rows.item(), shell=True, cwd=folder, capture_output=True, text=True, check=True
    )
    lines = (line.split(",") for line in done.stdout.splitlines())
    found = ((int(position), f"{each}|||||".split("|")) for position, *entries in lines for each in entries)
    return {(position, fields[2]): (fields[0], fields[5]) for position, fields in found}


def main():
    genome = finish(open_genome(DATA / "genome.fa.gz", Workers(ThreadPoolExecutor(1), 1)))
    annotation = finish(open_annotation([DATA / "annotation.gff3.gz"], contig_lengths(genome)))
    sequence = genome.sequence(contig := genome.names[0], 0, genome.lengths[0])
    variants = pl.DataFrame(random_variants(sequence, contig, np.random.default_rng(1)), VARIANTS)
    start = time.process_time()
    effects = variant_effects(variants, genome, annotation)
    print(f"{len(variants):,} variants took {time.process_time() - start:.1f} s of CPU")
    with tempfile.TemporaryDirectory() as folder:
        theirs = consequences(Path(folder), contig, sequence, variants)
    tally = Counter()
    coding = annotation.transcripts.drop_nulls("coding_start")
    for row in (
        effects.filter(pl.col("effect") <= "synonymous").join(coding, "transcript", "semi").iter_rows(named=True)
    ):
        words, change = theirs.get((row["position"], row["transcript"]), ("", ""))
        agrees = bool(re.search(THEIR_WORDS.get(row["effect"], row["effect"].replace(" ", "_")), words))
        if row["residue"] and row["effect"] != "start lost":
            old, residue, new = re.fullmatch(r"p\.(\D+)(\d+)(\D+)", row["protein_change"]).groups()
            agrees &= change == f"{residue}{seq1(old)}" + f">{residue}{seq1(new)}" * (new != "=")
        tally["substitutions" if len(row["ref"]) == len(row["alt"]) else "indels", agrees] += 1
    for kind in ("substitutions", "indels"):
        print(f"{kind} in codons and splice sites: {tally[kind, True]:,} agree, {tally[kind, False]:,} differ")


if __name__ == "__main__":
    main()
