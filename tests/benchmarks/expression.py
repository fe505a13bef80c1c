"""Changes in expression against R's DESeq2 and edgeR, the samples that are named, and the time and memory of both.

Runs are kept in the work folder, and are used again. The yardstick's experiment is shared with `splicing`.
"""

import gzip
import resource
import subprocess
import sys
import time
from dataclasses import replace
from itertools import chain, combinations, islice
from pathlib import Path

import numpy as np
import polars as pl

import flatengine
from flatengine.comparison.design import design_of
from flatengine.comparison.expression.changes import changes_of
from flatengine.comparison.expression.fitting import Fit
from flatengine.comparison.significance import IS_CHANGED
from flatengine.comparison.soundness.checks import soundness_of
from tests.benchmarks import splicing
from tests.benchmarks.running import DATA, flatgui, report, subfolder, timed
from tests.count_matrices import EDGER, agreement, beside_r, checked, simulated

LARVAE, EMBRYOS, SPIKE_INS = DATA / "rna" / "fly-2L2R", DATA / "small-rna" / "fly-stages", DATA / "rna" / "sirv"
LARVAE_PAIRS = 10_100  # of each of the four libraries of GSE49587, which follow each other in the files
DESIGNS = {
    "2 against 2": ("AABB", None),
    "3 against 3": ("AAABBB", None),
    "3 pairs": ("AAABBB", "123123"),
    "3 groups of 4 in 2 batches": ("AAAABBBBCCCC", "112211221122"),
    "20 against 20": ("A" * 20 + "B" * 20, None),
}


def _run(folder, job, sheet, *arguments):
    if not (folder / "counted.run").exists():
        sheet.write_csv(folder / "counted.tsv", separator="\t")
        timed(flatgui(job, *arguments, "--samples", "counted.tsv", "--run", "counted.run"), folder)
    return flatengine.open_run(folder / "counted.run")


def larvae(work):
    folder, names = subfolder(work, "larvae"), ["wild1", "wild2", "mutant1", "mutant2"]
    for mate in 1, 2:
        with gzip.open(LARVAE / f"reads_{mate}.fq.gz") as lines:
            for name in names:
                (folder / f"{name}_{mate}.fq").write_bytes(b"".join(islice(lines, 4 * LARVAE_PAIRS)))
    rows = [(name, name[:-1], f"{name}_1.fq", f"{name}_2.fq") for name in names]
    sheet = pl.DataFrame(rows, ["sample", "group", "reads", "mates"], orient="row")
    return _run(folder, "place", sheet, LARVAE / "genome.fa.gz", "--annotation", LARVAE / "annotation.gtf")


def embryos(work):
    rows = [(path.name[:13], path.name[:6], path.name[7:13], str(path)) for path in sorted(EMBRYOS.glob("*.gz"))]
    sheet = pl.DataFrame(rows, ["sample", "group", "batch", "reads"], orient="row")
    references = "--reference", EMBRYOS / "rRNA.fa", "--reference", EMBRYOS / "tRNA.fa"
    return _run(subfolder(work, "embryos"), "match", sheet, EMBRYOS / "dme-hairpin.fa", *references)


def spike_ins(work):
    rows = [(path.stem, path.stem[:2], str(path)) for path in sorted(SPIKE_INS.glob("*.cram"))]
    sheet = pl.DataFrame(rows, ["sample", "group", "reads"], orient="row")
    annotation = "--annotation", SPIKE_INS / "annotation.correct.gtf"
    return _run(subfolder(work, "sirv"), "place", sheet, SPIKE_INS / "genome.fa", *annotation)


def against_r(work, title, run):
    """R reads the exported matrix and sample table as they are."""
    folder, changes = subfolder(work, "r"), run.changes()
    flatengine.export(run, "locus-" * (run.kind == "match") + "expression-matrix", folder / "counts.tsv")
    report(f"{title}, DESeq2", **agreement(beside_r(changes, folder)))
    rows = beside_r(changes, folder, EDGER)
    report(
        f"{title}, edgeR",
        correlation=rows.select(pl.corr("log2_fold_change", "change")).item(),
        theirs=len(rows.filter(pl.col("q") < 0.05)),
        both=len(rows.filter(IS_CHANGED, pl.col("q") < 0.05)),
    )


def _told(soundness):
    """The samples that stand out, and those that are said to pair up across the groups."""
    return {each.sample for each in soundness.findings}, set(chain(*soundness.crossed))


def relabelled(title, run):
    """What is said of the samples as they are, and with the groups of two samples swapped, in every way."""
    soundness, samples = run.soundness(), run.sample_table
    print(f"{title}:", *soundness.sentences())
    told = []
    for one, other in combinations(samples, 2):
        if {one.group, other.group} == set(run.design().contrast):
            groups = {one.name: other.group, other.name: one.group}
            swapped = [replace(each, group=groups.get(each.name, each.group)) for each in samples]
            named, crossed = _told(soundness_of(soundness.measured, swapped, ()))
            told.append(not (named | crossed).isdisjoint(groups))
    report(f"{title}, swaps", tried=len(told), told=sum(told))


def against_truth(folder, run):
    truth = pl.read_csv(folder / "genes.tsv", separator="\t").select(id="gene", true="log2_fold_change")
    called = run.expression().filter(IS_CHANGED).join(truth, "id", "left")
    report("the yardstick's truth", called=len(called), false=int((called["true"].fill_null(0) == 0).sum()))


def naming(seeds=range(101, 201)):
    """Simulated counts, from alike to very variable replicates: as they are, with the labels of two groups' first
    samples swapped, and with the first one's counts scattered threefold."""
    for title, (groups, batches) in DESIGNS.items():
        outcomes = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            spread = {"changed": rng.uniform(0.1, 0.4), "dispersion": np.exp(rng.uniform(*np.log([0.005, 0.2])))}
            abundances, samples = simulated(groups, batches, 2_000, seed, **spread)
            order, scattered, other = np.arange(len(groups)), abundances.counts.copy(), groups.index("B")
            order[[0, other]] = other, 0
            scattered[:, 0] = rng.poisson(scattered[:, 0] * rng.lognormal(0, np.log(3), len(scattered)))
            sound, swapped, stray = (
                _told(checked(replace(abundances, counts=each), samples))
                for each in (abundances.counts, abundances.counts[:, order], scattered)
            )
            pair = {samples[0].name, samples[other].name}
            outcomes.append((any(sound), bool(pair & set.union(*swapped)), bool(swapped[0] - pair), stray[0] == {"A0"}))
        names = "false_alarms", "swaps_named", "swaps_blamed_on_another", "strays_named"
        report(title, experiments=len(seeds), **dict(zip(names, np.sum(outcomes, axis=0), strict=True)))


def time_contrasts(samples, genes):
    """Three groups in four batches, of simulated counts. Every gene is expressed."""
    groups, batches = sorted("ABC" * (samples // 3)), "1234" * (samples // 4)
    (abundances, table), fits = simulated(groups, batches, genes), {}

    def fit(model):
        return fits.get(model) or fits.setdefault(model, Fit(abundances.of(model.samples), model.matrix()))

    seconds = {}
    for title, contrast, absent in ("first", "AB", []), ("another", "CB", []), ("one_left_out", "CB", ["A0"]):
        start = time.process_time()
        changes_of(abundances, design_of(table, [*contrast], absent), table, absent, fit).table()
        seconds[title] = time.process_time() - start
    start = time.process_time()
    checked(abundances, table)
    seconds["checks"] = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    report(f"{samples} samples, {genes:,} genes, processor seconds", **seconds, megabytes=megabytes)


def run(work):
    folder, placed = splicing.experiment(work, "arabidopsis", 1, is_annotated=True)
    against_truth(folder, placed)
    runs = {"yardstick": placed, "larvae": larvae(work), "embryos": embryos(work).compared("Stage1", "Stage5")}
    for title, each in runs.items():
        against_r(work, title, each)
        relabelled(title, each)
    relabelled("spike-ins", spike_ins(work))
    naming()
    for size in ("12", "30000"), ("12", "60000"), ("300", "30000"):  # each in a new process, which imports the library
        command = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable, "-m", __name__, *size]
        subprocess.run(command, cwd=Path(__file__).parents[2], check=True)


if __name__ == "__main__":
    time_contrasts(*map(int, sys.argv[1:]))
