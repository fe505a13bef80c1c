"""Small simulated experiments with known changes: three controls and three treated samples, in three batches."""

from dataclasses import replace

import numpy as np

from flatengine.simulator.pairs import simulate_pairs
from tests.transcriptomes import Builder, lane_of

SAMPLES = [(f"{group}{batch}", group, f"day{batch}") for group in ("control", "treated") for batch in (1, 2, 3)]
UP, DOWN = 0, 1  # the genes, or small RNAs, that change eightfold
TWINS = "gene60", "gene61"  # identical genes
SILENT = "gene62"


def amounts(rng, levels, group):
    own = levels * rng.lognormal(0, 0.1, len(levels))
    own[[UP, DOWN]] *= (8, 1) if group == "treated" else (1, 8)
    return own


def write_sheet(folder, files):
    rows = [("sample", "group", "batch", "reads", "mates")[: 3 + len(files[0])]]
    rows += [(*sample, *(path.name for path in own)) for sample, own in zip(SAMPLES, files, strict=True)]
    (folder / "samples.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    return folder / "samples.tsv"


def genes_experiment(folder):
    """Writes genome.fa, genes.gtf and the reads. Returns the sample sheet."""
    builder = Builder(4)
    for number in range(60):
        builder.add(builder.parts([500, 600], [150]), strand="+-"[number % 2])
    twin = builder.parts([500, 600], [150])
    builder.add(twin), builder.add(twin), builder.add(builder.parts([700]))
    (folder / "genome.fa").write_text(f">{builder.contig}\n{builder.sequence}\n")
    builder.write_annotation(folder / "genes.gtf")
    levels, lanes = np.append([1, 1], builder.rng.lognormal(0, 0.6, 60)), []
    for seed, (name, group, _) in enumerate(SAMPLES):
        own = zip(builder.transcripts, amounts(builder.rng, levels, group), strict=False)
        genes = [replace(gene, expression=amount) for gene, amount in own]
        lanes.append(lane_of(folder, simulate_pairs(builder.contigs, genes, 1500, seed), name))
    return write_sheet(folder, [(lane.reads, lane.mates) for lane in lanes])


def small_rna_experiment(folder):
    """Writes genome.fa, in which RNA n begins at 500 n + 1, and collapsed reads. Returns the sample sheet."""
    builder, files = Builder(5), []
    genome, levels = builder.random(30_000), np.append([50, 50], builder.rng.lognormal(4, 1, 58))
    (folder / "genome.fa").write_text(f">chr1\n{genome}\n")
    for name, group, _ in SAMPLES:
        counts = enumerate(builder.rng.poisson(amounts(builder.rng, levels, group)))
        files.append([folder / f"{name}.fa"])
        files[-1][0].write_text("".join(f">r{n}_x{count}\n{genome[500 * n :][:21]}\n" for n, count in counts if count))
    return write_sheet(folder, files)
