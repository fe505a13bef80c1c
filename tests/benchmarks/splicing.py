"""Changes in splicing: in simulated experiments, in real ones, under the null, and their time and memory.

Simulated reads and their runs are kept in the work folder, and are used again.
"""

import itertools
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

import flatengine
from flatengine.annotation.model import TRANSCRIPT_COLUMNS, Annotation
from flatengine.annotation.reading import read_annotation
from flatengine.comparison.design import Contrast, Design
from flatengine.comparison.splicing.analysis import compare_splicing
from flatengine.core.jobs import finish
from flatengine.placer.stored import schema
from flatengine.placer.stored.writing import save_contigs, save_sample_table, save_table
from flatengine.runs.placement.run import PlaceRun
from tests.benchmarks.running import ANNOTATION, CHROMOSOME, DATA, flatgui, report, subfolder, timed, words, yardstick
from tests.splicing_counts import DESIGNS, GENE_LENGTH, SimulatedCounts, samples_of
from tests.splicing_study import write_study

RNA = DATA / "rna"
READS = "--length", 100, "--fragment", 250, 40, "--variants", 0.002, "--duplicates", 0.1
GENOMES = {
    "arabidopsis": (CHROMOSOME, ANNOTATION, "--pairs", 300_000),
    "null": (CHROMOSOME, ANNOTATION, "--pairs", 75_000, "--genes", 300, "--changed", 0),
    "fullnull": (CHROMOSOME, ANNOTATION, "--pairs", 300_000, "--changed", 0),
    "fly": (RNA / "fly-2L2R" / "genome.fa.gz", RNA / "fly-2L2R" / "annotation.gtf", "--pairs", 60_000),
    "human": (RNA / "human-chr1" / "genome.fa.gz", RNA / "human-chr1" / "annotation.gtf", "--pairs", 60_000),
}
# Seed 1 is the yardstick's own. Those from 101 were not looked at while the method was made.
SEEDS = {"arabidopsis": (1, 101, 102), "fly": (2, 101), "human": (101,), "null": range(101, 106), "fullnull": (1,)}
ANNOTATED = ("arabidopsis", 1), ("arabidopsis", 101), ("fly", 101), ("human", 101)
# With this filter and test it calls as many genes as in the yardstick's own measurement.
EDGER = """
suppressMessages(library(edgeR))
rows <- read.delim("true-counts.tsv")
counts <- rows[, -(1:4)]
design <- model.matrix(~ startsWith(names(counts), "treated"))
y <- DGEList(counts, genes = rows[, 1:4])
y <- estimateDisp(calcNormFactors(y[rowSums(counts) >= 10, ]), design)
tests <- diffSpliceDGE(glmQLFit(y, design), geneid = "gene", exonid = "start", verbose = FALSE)
calls <- topSpliceDGE(tests, test = "exon", number = Inf)
write.table(transform(calls, q_value = FDR), "edger.tsv", sep = "\\t", quote = FALSE, row.names = FALSE)
"""
RANGE = ["contig", "start", "end"]
IS_CALLED = pl.col("q_value") <= 0.05


def _placed(folder, name, genome, *options):
    if not (folder / f"{name}.run").exists():
        timed(flatgui("place", genome, "--samples", "samples.tsv", "--run", f"{name}.run", *options), folder)
    return flatengine.open_run(folder / f"{name}.run", "place")


def experiment(work, name, seed, is_annotated=False):
    folder, (genome, annotation, *options) = subfolder(work, f"{name}-{seed}"), GENOMES[name]
    if not (folder / "samples.tsv").exists():
        yardstick("simulate_experiment.py", genome, annotation, folder, *READS, *options, "--seed", seed)
    label = "annotated" if is_annotated else "plain"
    run = _placed(folder, label, genome, *["--annotation", annotation] * is_annotated)
    flatengine.export(run, "splicing", folder / f"{label}.tsv")
    _score(folder, label)
    return folder, run


def _score(folder, label):
    (figures,) = yardstick("score_experiment.py", folder / "genes.tsv", folder / f"{label}.tsv")
    report(f"{folder.name}, {label}", **figures)


def _true_counts(folder, sample):
    """Distinct fragments across each intron, from the simulator's record of its reads."""
    mates = pl.read_csv(folder / f"{sample}.truth.tsv", separator="\t", schema_overrides={"contig": pl.String})
    pairs = mates.drop_nulls().group_by("read", "contig").agg(pl.col("blocks").sort().str.join(" "))
    gaps = pairs.unique(["contig", "blocks"]).with_columns(pl.col("blocks").str.extract_all(r"\d+,\d+"))
    before, end = (pl.col("blocks").str.split(",").list.get(side).cast(pl.Int64) for side in (0, 1))
    introns = gaps.explode("blocks").drop_nulls().select("read", "contig", start=before + 1, end=end).unique()
    return introns.group_by(RANGE).len(sample)


def edger(folder, run, annotation):
    """It gets the annotation, and the junction counts of a faultless aligner."""
    counts = finish(read_annotation(annotation)).introns.select(*RANGE, "gene").unique(RANGE, maintain_order=True)
    for sample in run.sample_names:
        counts = counts.join(_true_counts(folder, sample), RANGE, "left")
    counts.fill_null(0).write_csv(folder / "true-counts.tsv", separator="\t")
    subprocess.run(["Rscript", "-"], input=EDGER, text=True, cwd=folder, check=True)
    _score(folder, "edger")


def shrinkage(folder, run):
    """The slope of the measured changes on those that the reads' true alignments give. The junction prior is pooled
    over the samples, and would lower it if it drew them together."""
    changes = run.splicing_changes()
    intron = pl.format("{}:{}-{}", *RANGE)
    fragments = {name: dict(_true_counts(folder, name).select(intron, name).rows()) for name in changes.design.samples}
    events = changes.events.filter(
        pl.col("event").cast(pl.String).str.starts_with("alternative"), pl.col("fragments") >= 60
    )
    rows = []
    for event in events.iter_rows(named=True):
        samples = changes.samples_of(event["event_id"])
        true = [
            [fragments[name].get(f"{event['contig']}:{event[form]}", 0) for name in samples["sample"]]
            for form in ("included", "excluded")
        ]
        sums = np.array([true, samples.select("included", "excluded").to_numpy().T]).reshape(2, 2, 2, -1).sum(axis=3)
        if sums.sum(axis=1).all():
            rows.append((event["end"] - event["start"] < 10, *np.diff(sums[:, 0] / sums.sum(axis=1))[:, 0]))
    is_near, true, measured = np.array(rows).T
    for title, wanted in ("all", np.full(len(true), True)), ("within 10 bases", is_near > 0):
        slope = measured[wanted] @ true[wanted] / (true[wanted] @ true[wanted])
        report(f"{folder.name}, measured on true changes, {title}", events=int(wanted.sum()), slope=slope)


def _real(work, name, genome, files):
    folder = subfolder(work, name)
    rows = (f"{path.name.split('.')[0]}\t{path.name[:2]}\t{path}\n" for path in files)
    (folder / "samples.tsv").write_text("sample\tgroup\treads\n" + "".join(rows))
    return _placed(folder, "plain", genome)


def spike_ins(work):
    run = _real(work, "sirv", RNA / "sirv" / "genome.fa", sorted((RNA / "sirv").glob("*.cram")))
    truth = pl.read_csv(RNA / "sirv" / "truth.junctions.tsv", separator="\t").rename({"first": "start", "last": "end"})
    mixes = pl.col("E0", "E1")
    shares = mixes / (mixes.sum().over("strand", "start") + mixes.sum().over("strand", "end") - mixes)
    truth = truth.with_columns(shares).select("start", "end", change=pl.col("E1") - pl.col("E0"))
    moved = truth.filter(pl.col("change").abs() >= 0.2)
    rows = run.splicing("E0", "E1").filter(IS_CALLED, pl.col("form") != "unspliced").join(moved, ["start", "end"])
    right = int((rows["delta_psi"] * rows["change"] > 0).sum())
    report("SIRV, E1 against E0", moved=len(moved), found=right, wrong_direction=len(rows) - right)
    for mix in "E0", "E1":
        names, splits = [name for name in run.sample_names if name.startswith(mix)], []
        for half in itertools.combinations(names[len(names) % 2 == 0 :], 2):
            order = (*half, *(name for name in names if name not in half))
            design = Design(Contrast("a", "b"), order, ("a", "a", *"b" * (len(names) - 2)))
            splits.append(compare_splicing(run.stored, design, Annotation.empty()).events)
        events = pl.concat(splits)
        report(
            f"SIRV, {len(splits)} splits of {mix}'s replicates",
            tests=len(events),
            calls=len(events.filter(IS_CALLED)),
            below_5_percent=(events["p_value"] < 0.05).mean(),
        )


def heart(work):
    files = sorted((RNA / "mouse-heart").glob("*.fq.gz"))
    first = (
        _real(work, "heart", RNA / "mouse-heart" / "genome.fa.gz", files).splicing_events("WT", "KO").row(0, named=True)
    )
    report(
        "mouse heart, first event", **{name: first[name] for name in ("event", "start", "end", "delta_psi", "q_value")}
    )


def calibration(seeds=range(101, 106)):
    for title, (samples, options) in DESIGNS.items():
        null, changed = (
            [SimulatedCounts(samples, 3_000, seed, share, **options).events() for seed in seeds] for share in (0, 0.1)
        )
        p_values, events = pl.concat(null)["p_value"], pl.concat(changed)
        called, true = events.filter(IS_CALLED), pl.col("true_change")
        report(
            title,
            null_below_1_percent=(p_values < 0.01).mean(),
            null_runs_with_a_call=sum(len(each.filter(IS_CALLED)) > 0 for each in null),
            called=len(called) / len(seeds),
            false=called.select((true == 0).mean()).item(),
            covered=events.select(true.is_between("delta_low", "delta_high").mean()).item(),
        )


def _write_large_run(folder, count, exons=66_667):
    """A real run of tiny samples, and a copy whose junctions, counts and annotation are simulated, and large."""
    write_study(folder, pairs=200)
    counts = SimulatedCounts(samples_of(count // 2, count // 2), exons, changed=0.1)
    rows = ["sample\tgroup\treads"]
    for sample in counts.samples:
        shutil.copy(folder / "cold1_1.fq", folder / f"{sample.name}.fq")
        rows.append(f"{sample.name}\t{sample.group}\t{sample.name}.fq")
    (folder / "samples.tsv").write_text("\n".join(rows) + "\n")
    large = shutil.copytree(_placed(folder, "plain", "genome.fa", "--annotation", "genes.gtf").folder, folder / "large")
    save_contigs(large, counts.contigs)
    save_table(large, schema.JUNCTIONS, counts.called_junctions())
    for number, sample in enumerate(counts.samples):
        save_sample_table(large, schema.SPLICE_COUNTS, number, counts.splice_counts(sample.name))
    first = pl.col("number") // 6 * GENE_LENGTH + pl.col("number") % 6
    transcripts = pl.DataFrame({"number": np.arange(6 * exons)}).select(
        **dict.fromkeys(TRANSCRIPT_COLUMNS)
        | {"contig": pl.lit("c"), "strand": pl.lit("+"), "gene": pl.col("number") // 6, "transcript": "number"}
        | {"start": first + 700, "end": first + 2900, "biotype": pl.lit("protein_coding")}
        | {"exon_starts": pl.concat_list(first + 700, first + 1501, first + 2601)}
        | {"exon_ends": pl.concat_list(first + 995, first + 1995, first + 2900)}
    )
    save_table(large, schema.TRANSCRIPTS, transcripts.cast(TRANSCRIPT_COLUMNS))


def time_contrasts(folder):
    run = PlaceRun(folder / "large", flatengine.open_run(folder / "plain.run").provenance)
    for title, contrast in ("first", ("control", "treated")), ("another", ("treated", "control")):
        start, processor = time.perf_counter(), time.process_time()
        events = len(run.compared(*contrast).splicing_changes().events)
        seconds, processor = time.perf_counter() - start, time.process_time() - processor
        report(f"{folder.name}, {title} contrast", events=events, seconds=seconds, processor=processor)
    flatengine.export(run, "splicing-events", folder / "events.tsv")


def speed(work, counts=(12, 200)):
    """With 200,000 junctions, in a process of its own."""
    for count in counts:
        if not ((folder := subfolder(work, f"{count} samples")) / "large").exists():
            _write_large_run(folder, count)
        command = words("env", "-C", Path(__file__).parents[2], sys.executable, "-m", __name__, folder)
        seconds, megabytes = timed(command, folder)
        print((folder / "log.txt").read_text(), end="")
        report(f"{folder.name}, both and the export", seconds=seconds, megabytes=megabytes)


def many_samples(work, counts=(20, 200), pairs=1_000):
    """From their reads, which are slices of one simulated sample."""
    source = subfolder(work, "arabidopsis-1")
    for count in counts:
        folder, rows = subfolder(work, f"{count} placed"), ["sample\tgroup\treads\tmates\n"]
        for mate in 1, 2:
            with (source / f"control1_{mate}.fq").open() as lines:
                for number in range(count):
                    (folder / f"{number}_{mate}.fq").write_text("".join(itertools.islice(lines, 4 * pairs)))
        rows += (f"s{number}\t{'ab'[number % 2]}\t{number}_1.fq\t{number}_2.fq\n" for number in range(count))
        (folder / "samples.tsv").write_text("".join(rows))
        outputs = "--splicing", folder / "splicing.tsv", "--junctions", folder / "junctions.tsv"
        seconds, megabytes = timed(flatgui("place", CHROMOSOME, "--samples", folder / "samples.tsv", *outputs), source)
        calls = len(pl.read_csv(folder / "splicing.tsv", separator="\t").filter(IS_CALLED))
        report(f"{count} samples of {pairs} pairs", seconds=seconds, megabytes=megabytes, calls=calls)


def run(work):
    for name, seeds in SEEDS.items():
        for seed in seeds:
            folder, placed = experiment(work, name, seed)
            if "null" not in name:
                edger(folder, placed, GENOMES[name][1])
            if name == "arabidopsis":
                shrinkage(folder, placed)
    for name, seed in ANNOTATED:
        experiment(work, name, seed, is_annotated=True)
    spike_ins(work)
    heart(work)
    calibration()
    speed(work)
    many_samples(work)


if __name__ == "__main__":
    time_contrasts(Path(sys.argv[1]))
