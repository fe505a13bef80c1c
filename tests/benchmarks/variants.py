"""The caller: on real reads with planted variants, beside freebayes and bcftools; in simulation; and its time."""

import gzip
import io
import itertools

import numpy as np
import polars as pl
from Bio import SeqIO

import flatengine
from flatengine.simulator.long_reads import Haplotype, draw_fragments
from tests.benchmarks.running import (
    DATA,
    ION_ORDER,
    flatgui,
    in_turn,
    report,
    report_tenths,
    subfolder,
    timed,
    yardstick,
)
from tests.variant_samples import against_truth, genome_with_runs, random_variants, write_base_calls, write_flowgrams

FLOWS = DATA / "flows"
ULTIMA, DENGUE, INFLUENZA = FLOWS / "human-ultima-47x", FLOWS / "dengue-454", FLOWS / "influenza-454"
SEEDS = 1, *range(101, 110)  # the first is the yardstick's own; the others were never looked at while tuning
INSTRUMENTS = {
    "454": lambda path, fragments, seed: write_flowgrams(path.with_suffix(".sff"), fragments, 0.02, seed),
    "noisy Ion": lambda path, fragments, seed: write_flowgrams(
        path.with_suffix(".sff"), fragments, 0.03, seed, order=ION_ORDER, flows=520, noise=0.9
    ),
    "base calls": lambda path, fragments, seed: write_base_calls(path.with_suffix(".fq"), fragments, seed),
}


def _aligned(folder, reference, fastq, name):
    timed(f"bwa index -p {name} {reference} && bwa mem {name} {fastq} | samtools sort -o {name}.bam", folder)
    timed(f"samtools index {name}.bam", folder)
    return folder / f"{name}.bam"


def _errors(folder, calls, quality=0):
    (found,) = yardstick("score_variants.py", folder / "planted", folder / calls, "--quality", quality)
    return [
        found[f"missed_{kind}"] + found[f"known_{kind}_missed"] + found[f"unexpected_{kind}"]
        for kind in ("indels", "substitutions")
    ]


def _planted(work, name, reference, reads, ploidy, *options):
    """Each peer gets the QUAL cut that suits it best, for each seed. FlatGUI is told nothing."""
    folder = subfolder(work, name)
    if reads.suffix == ".bam":
        timed(f"samtools fastq {reads} > reads.fq", folder)
        aligned = reads
    else:
        records = SeqIO.parse(io.BytesIO(gzip.decompress(reads.read_bytes())), "sff-trim")
        SeqIO.write(records, folder / "reads.fq", "fastq")
        aligned = _aligned(folder, reference, "reads.fq", "original")
    peers = {
        "freebayes": f"freebayes -p {ploidy} -f planted.fa planted.bam",
        "bcftools": f"bcftools mpileup -f planted.fa planted.bam | bcftools call -mv --ploidy {ploidy}",
    }
    errors = {tool: [] for tool in ("flatgui", *peers)}
    for seed in SEEDS:
        (folder / "planted.fa.fai").unlink(missing_ok=True)
        yardstick("plant_variants.py", reference, aligned, folder / "planted", "--seed", seed, *options)
        timed(flatgui("match", "planted.fa", reads, "--variants", "flatgui.vcf"), folder)
        errors["flatgui"].append(_errors(folder, "flatgui.vcf"))
        _aligned(folder, "planted.fa", "reads.fq", "planted")
        for tool, command in peers.items():
            timed(f"{command} > {tool}.vcf", folder)
            errors[tool].append(min(_errors(folder, f"{tool}.vcf", quality) for quality in (0, 20, 50)))
    for tool, found in errors.items():
        indels, substitutions = np.transpose(found)
        report(f"{name}, {tool}", indel_errors=indels.tolist(), mean=indels.mean(), substitutions=substitutions.mean())


def _simulated(folder, instrument, kind, length, depth, seed):
    rng = np.random.default_rng(seed)
    genome = genome_with_runs(length, rng)
    (folder / "genome.fa").write_text(f">c\n{genome}\n")
    variants = random_variants(genome, 400, rng)
    own = tuple(variants[::2]), tuple(variants[1::2])
    haplotypes = {
        "haploid": [Haplotype(tuple(variants))],
        "diploid": [Haplotype((*own[0], *own[1][::2])), Haplotype(own[1])],
        "minority": [Haplotype(own[0], 0.05), Haplotype(own[1], 0.05), Haplotype((), 0.9)],
    }[kind]
    fragments = draw_fragments({"c": genome}, haplotypes, length * depth // 195, seed, substitutions=3e-4)
    run = flatengine.match(folder / "genome.fa", INSTRUMENTS[instrument](folder / "reads", fragments, seed))
    rows = against_truth(run.stored.variants(), variants)
    return rows.with_columns(
        is_indel=pl.col("ref").str.len_bytes() != pl.col("alt").str.len_bytes(),
        ploidy=pl.lit(str(run.summary.ploidies[0].ploidy)),
    )


def simulation(work, seeds=(1, 2)):
    folder, everything = subfolder(work, "simulated variants"), []
    samples = ("haploid", 100_000, 6), ("diploid", 100_000, 15), ("minority", 10_000, 500)
    for instrument, sample in itertools.product(INSTRUMENTS, samples):
        rows = pl.concat(_simulated(folder, instrument, *sample, seed) for seed in seeds)
        everything.append(rows)
        called, right = pl.col("called"), pl.col("right")
        figures = rows.group_by("is_indel").agg(
            true=right.sum(),
            found=(called & right).sum(),
            false=(called & ~right).sum(),
            stated=(1 - pl.col("probability")).filter(called).sum(),
        )
        for row in figures.sort("is_indel").iter_rows(named=True):
            kind = "indels" if row.pop("is_indel") else "substitutions"
            report(
                f"{instrument}, {sample[0]} at {sample[2]}x, {kind}", **row, guessed=rows["ploidy"].unique().to_list()
            )
    listed = pl.concat(everything).filter(pl.col("probability") > 0)
    report_tenths("probability", listed)
    for low, high in itertools.pairwise((3, 10, 20, 30, 1000)):
        own = listed.filter(pl.col("quality").is_between(low, high, "left"))
        report(
            f"QUAL {low} to {high}",
            calls=len(own),
            stated=(10 ** (-own["quality"] / 10)).sum(),
            false=(~own["right"]).sum(),
        )


def speed(work):
    folder, rng = subfolder(work, "variant speed"), np.random.default_rng(1)
    inputs = {
        "dengue": (DENGUE / "ref.fa", DENGUE / "input.sff.gz"),
        "Ultima": (next(ULTIMA.glob("*.fa.gz")), ULTIMA / "reads.bam"),
    }
    for name, length, reads in (
        ("bacterium", 2_000_000, 300_000),
        ("virus", 10_000, 100_000),
        ("deep virus", 10_000, 500_000),
    ):
        genome = genome_with_runs(length, rng)
        inputs[name] = folder / f"{length}-{reads}.fa", folder / f"{length}-{reads}.sff"
        if not inputs[name][1].exists():
            inputs[name][0].write_text(f">c\n{genome}\n")
            haplotype = Haplotype(tuple(random_variants(genome, 2_000, np.random.default_rng(2))))
            write_flowgrams(
                inputs[name][1], draw_fragments({"c": genome}, [haplotype], reads, substitutions=3e-4), 0.02
            )
    for name, files in inputs.items():
        commands = (
            f"rm -rf kept.run; {flatgui('match', *files, '--run', 'kept.run', '--call-variants', each)}"
            for each in ("no", "yes")
        )
        seconds, megabytes = in_turn(folder, *commands, rounds=7)
        report(name, without=seconds[0], calling=seconds[1], added=seconds[1] / seconds[0] - 1, megabytes=megabytes)


def planted(work):
    viral = "--spacing", 60, "--depth", 10
    _planted(
        work, "ultima", next(ULTIMA.glob("*.fa.gz")), ULTIMA / "reads.bam", 2, "--known", ULTIMA / "deepvariant.vcf.gz"
    )
    _planted(work, "dengue", DENGUE / "ref.fa", DENGUE / "input.sff.gz", 1, *viral)
    _planted(work, "influenza", INFLUENZA / "H3N2_Managua.fasta", INFLUENZA / "454Reads1.sff.gz", 1, *viral)


def run(work):
    planted(work)
    simulation(work)
    speed(work)
