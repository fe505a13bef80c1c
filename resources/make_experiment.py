"""The example's RNA-seq reads: three controls and three samples in the heat, with changes that are made up."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from flatengine.annotation.reading import read_annotation
from flatengine.core.jobs import finish
from flatengine.simulator.pairs import Transcript, simulate_pairs, write_fastq
from flatresources import example

PAIRS = (2_600, 3_400)  # the least and most of a sample
LEVELS = {"AT1G29350": 9.0, "AT1G29370": 3.0, example.SKIPPING_GENE: 18.0}  # of two paralogues; the others' are drawn
SKIPPED_EXON = 7  # counted from 0, along the genome
INCLUDED = {"control": 0.85, "heat": 0.3}  # the share of that gene's RNA that has the exon
FOLD_CHANGES = {"WRKY65": 5.0, "PUB17": 3.0, "AT1G66760": 4.0, "COR314-TM2": 0.25, "CYP78A8": 0.3}  # in the heat
SPREAD = 0.1  # between replicates: of the logarithms of the levels, and of the odds of inclusion

Genes = dict[str, list[Transcript]]  # by name; the annotated form comes first


def unannotated_isoform(contigs: Mapping[str, str], transcript: Transcript, skip: bool) -> Transcript:
    """Without its third exon, or with that exon's left end moved to the next AG (AC on the minus strand)."""
    before, (start, end), after = transcript.exons[:2], transcript.exons[2], transcript.exons[3:]
    site = contigs[transcript.contig].find("AG" if transcript.strand == "+" else "AC", start + 8, end - 20)
    exons = before + after if skip or site < 0 else (*before, (site + 3, end), *after)
    return replace(transcript, name=f"{transcript.name} unannotated", exons=exons, expression=transcript.expression / 3)


def draw_genes(contigs: Mapping[str, str], rng: np.random.Generator) -> Genes:
    annotation = finish(read_annotation(example.ANNOTATION))
    coding = annotation.transcripts.filter(pl.col("coding_start").is_not_null()).sort("transcript")
    genes = {}
    for row in coding.unique("gene", keep="first", maintain_order=True).iter_rows(named=True):
        name, exons = row["gene_name"], tuple(zip(row["exon_starts"], row["exon_ends"], strict=True))
        level = LEVELS.get(name, rng.lognormal(0.5, 0.9))
        genes[name] = [Transcript(row["transcript"], row["contig"], row["strand"], exons, level)]
    spliced = [forms for name, forms in genes.items() if len(forms[0].exons) >= 5 and name != example.SKIPPING_GENE]
    for number, forms in enumerate(sorted(spliced, key=lambda forms: -forms[0].expression)[:8]):
        forms.append(unannotated_isoform(contigs, forms[0], number % 2 == 0))
    return genes


def draw_sample(genes: Genes, group: str, rng: np.random.Generator) -> list[Transcript]:
    transcripts = []
    for name, forms in genes.items():
        factor = rng.lognormal(0, SPREAD) * (FOLD_CHANGES.get(name, 1) if group == "heat" else 1)
        transcripts += [replace(form, expression=form.expression * factor) for form in forms]
        if name == example.SKIPPING_GENE:
            whole, odds = transcripts.pop(), INCLUDED[group] / (1 - INCLUDED[group]) * rng.lognormal(0, SPREAD)
            exons, level = whole.exons[:SKIPPED_EXON] + whole.exons[SKIPPED_EXON + 1 :], whole.expression / (1 + odds)
            transcripts += [replace(whole, expression=odds * level), replace(whole, exons=exons, expression=level)]
    return transcripts


def write_experiment(contigs: Mapping[str, str], rng: np.random.Generator) -> None:
    genes, lines = draw_genes(contigs, rng), ["sample\tgroup\treads\tmates"]
    for seed, (name, (reads, mates)) in enumerate(example.SAMPLE_READS.items()):
        group = name.rsplit("_", 1)[0]
        pairs = simulate_pairs(contigs, draw_sample(genes, group, rng), int(rng.integers(*PAIRS)), seed)
        write_fastq(reads, mates, [replace(pair, name=pair.name.replace("_", f"_{name}_")) for pair in pairs])
        lines.append(f"{name}\t{group}\t{reads.name}\t{mates.name}")
    example.SAMPLES.write_text("\n".join([*lines, ""]), encoding="utf-8", newline="\n")
