"""Multireads, on pairs from FlatGUI's own simulator, whose abundances are known: the floor, and calibration by tenths.

The floor is the share of mates misplaced when the true abundances are the prior. It knows which of two identical genes
is the abundant one, which no reads can tell. So it is also given with k identical copies right one time in k.
"""

import shutil

import numpy as np
import polars as pl
import pysam

from flatengine.annotation.reading import read_annotation
from flatengine.core.bases import reverse_complement
from flatengine.core.jobs import finish
from flatengine.core.ragged import row_ids
from flatengine.counts.genes import GeneIndex
from flatengine.placer.inference.posterior import choose, log_weights, mate_probabilities
from flatengine.placer.stored.old_versions import open_run_folder
from flatengine.placer.stored.pairs import KeptPairs
from flatengine.simulator.pairs import Transcript, simulate_pairs, write_fastq
from tests.benchmarks.running import ANNOTATION, CHROMOSOME, flatgui, report, report_tenths, subfolder, timed

SEEDS, PAIRS = range(1, 6), 500_000
_LOG_EXPRESSION_DEVIATION = 1.8
_SILENT = 1e-7  # the true prior of a candidate in no simulated gene


def _simulate(folder, contigs, annotation, seed):
    """One transcript of each gene. Returns the pairs."""
    rng = np.random.default_rng(seed)
    transcripts = [
        Transcript(
            row["gene"],
            row["contig"],
            row["strand"],
            tuple(zip(row["exon_starts"], row["exon_ends"], strict=True)),
            rng.lognormal(0, _LOG_EXPRESSION_DEVIATION),
        )
        for row in annotation.transcripts.unique("gene", keep="first", maintain_order=True).iter_rows(named=True)
    ]
    pairs = simulate_pairs(contigs, [each for each in transcripts if each.length > 250], PAIRS, seed)
    write_fastq(folder / "reads_1.fq", folder / "reads_2.fq", pairs)
    return pairs


def _is_right(evidence, choice, middles):
    """By mate, whether one of its blocks has its middle base."""
    blocks, owners = evidence.blocks.records, row_ids(evidence.blocks.offsets)
    pairs = row_ids(evidence.candidates.offsets)[owners]
    mates = 2 * pairs + blocks["mate"]
    holds = (choice.chosen[pairs] == owners) & (blocks["start"] <= middles[mates]) & (middles[mates] < blocks["end"])
    return np.bincount(mates, holds, len(middles)) > 0


def _middle(mate):
    record = pysam.AlignedSegment()
    record.reference_start, record.cigarstring = mate.start - 1, mate.cigar
    positions = record.get_reference_positions()
    return positions[len(positions) // 2]


def _placed_mates(run, annotation, pairs):
    """For each mate, its true `gene`, `loci` and `probability`, and whether it is `right`, and so at the `floor`."""
    folder = open_run_folder(next(run.rglob("run.json")).parent)
    kept, index = KeptPairs(folder), GeneIndex(annotation, folder.contigs)
    levels = {pair.transcript.name: pair.transcript.expression for pair in pairs}
    levels = np.array([levels.get(name, 0) for name in index.names])
    uncalled, origins = np.zeros(folder.record.junction_ids, bool), folder.contigs.starts
    for chunk in kept.chunks:
        own, evidence = pairs[chunk.first_pair :][: chunk.pairs], kept.whole(chunk).evidence
        middles = np.array(
            [
                origins[folder.contigs.numbers[pair.transcript.contig]] + _middle(mate)
                for pair in own
                for mate in pair.mates
            ]
        )
        blocks, strands = evidence.blocks.records, evidence.candidates.records["strand"]
        candidates, genes = index.best_genes(row_ids(evidence.blocks.offsets), blocks["start"], blocks["end"], strands)
        true_priors = np.log(np.bincount(candidates, levels[genes], len(strands)) + _SILENT)
        choice = choose(evidence, log_weights(evidence, "both"), uncalled)
        floor = choose(evidence, log_weights(evidence, "junctions") + true_priors, uncalled)
        yield pl.DataFrame(
            {
                "gene": [pair.transcript.name for pair in own for _ in pair.mates],
                "loci": choice.loci.repeat(2),
                "probability": mate_probabilities(evidence.candidates, choice, 2).ravel().round(4),
                "right": _is_right(evidence, choice, middles),
                "floor": _is_right(evidence, floor, middles),
            }
        )


def _with_copies(mates, contigs, pairs):
    """How often the genome has each mate's gene, base for base. Only genes of mostly multireads are looked for."""
    transcripts, copies = {pair.transcript.name: pair.transcript for pair in pairs}, {}
    for name in mates.group_by("gene").agg((pl.col("loci") > 1).mean()).filter(pl.col("loci") > 0.8)["gene"]:
        gene = transcripts[name]
        bases = contigs[gene.contig][gene.exons[0][0] - 1 : gene.exons[-1][1]]
        copies[name] = sum(text.count(bases) + text.count(reverse_complement(bases)) for text in contigs.values())
    return mates.with_columns(copies=pl.col("gene").replace_strict(copies, default=1))


def run(work):
    folder, annotation, parts = subfolder(work, "multireads"), finish(read_annotation(ANNOTATION)), []
    contigs = {record.name: record.sequence.upper() for record in pysam.FastxFile(CHROMOSOME)}
    for seed in SEEDS:
        pairs = _simulate(folder, contigs, annotation, seed)
        shutil.rmtree(folder / "run", ignore_errors=True)
        timed(flatgui("place", CHROMOSOME, "reads_1.fq", "reads_2.fq", "--run", "run"), folder)
        mates = pl.concat(_placed_mates(folder / "run", annotation, pairs))
        parts.append(_with_copies(mates, contigs, pairs).with_columns(seed=seed))
    mates = pl.concat(parts)
    reachable = pl.when(pl.col("copies") > 1).then(1 / pl.col("copies")).otherwise("floor")
    shares = mates.select(
        misplaced=pl.col("right"), floor=pl.col("floor"), floor_with_identical_copies_unknown=reachable
    )
    report("multireads, share of mates", **shares.select((1 - pl.all().mean()).name.keep()).row(0, named=True))
    report_tenths("multireads", mates.filter(pl.col("loci") > 0), genes=pl.struct("seed", "gene").n_unique())
