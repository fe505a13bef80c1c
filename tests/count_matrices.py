"""Simulated counts, what FlatGUI makes of them, and what R's DESeq2 and edgeR make of an exported matrix."""

import subprocess

import numpy as np
import polars as pl

from flatengine.comparison.design import design_of
from flatengine.comparison.expression.abundances import Abundances
from flatengine.comparison.expression.changes import changes_of
from flatengine.comparison.expression.fitting import Fit
from flatengine.comparison.soundness.checks import soundness_of
from flatengine.comparison.soundness.measures import OF_PLACEMENT
from flatengine.comparison.soundness.measuring import Measured
from flatengine.samples.table import Sample

READING = """
counts <- read.delim("counts.tsv", row.names = 1, check.names = FALSE, quote = "")
samples <- read.delim("counts.samples.tsv", row.names = 1, colClasses = "factor", quote = "")
"""
DESEQ2 = """
suppressMessages(library(DESeq2))
data <- DESeq(DESeqDataSetFromMatrix(counts, samples, {formula}), quiet = TRUE)
found <- results(data, contrast = c("group", "{treated}", "{control}"), alpha = 0.05)
write.csv(data.frame(id = rownames(found), change = found$log2FoldChange, p = found$pvalue, q = found$padj), "r.csv")
"""
EDGER = """
suppressMessages(library(edgeR))
samples$group <- relevel(samples$group, "{control}")
design <- model.matrix({formula}, samples)
data <- DGEList(counts)
data <- estimateDisp(calcNormFactors(data[filterByExpr(data, design), ]), design)
found <- topTags(glmQLFTest(glmQLFit(data, design), coef = "group{treated}"), Inf)$table
write.csv(data.frame(id = rownames(found), change = found$logFC, p = found$PValue, q = found$FDR), "r.csv")
"""


def beside_r(changes, folder, script=DESEQ2):
    """Our rows with R's `change`, `p` and `q`, from counts.tsv and counts.samples.tsv in the folder."""
    program = READING + script.format(formula=changes.model.formula, **changes.design.contrast._asdict())
    subprocess.run(["Rscript", "-"], input=program, text=True, cwd=folder, check=True)
    types = {"id": pl.String, **dict.fromkeys(("change", "p", "q"), pl.Float64)}
    theirs = pl.read_csv(folder / "r.csv", null_values="NA", columns=list(types), schema_overrides=types)
    return changes.rows.join(theirs, "id", maintain_order="left")


def agreement(rows):
    """Fold changes are compared where each group has a read; elsewhere the estimate is infinite, and arbitrary."""
    finite = rows.filter(pl.min_horizontal("^.* mean$") > 0).select(gap=(pl.col("log2_fold_change") - pl.col("change")))
    ours, theirs = (pl.col(name).fill_null(1) < 0.05 for name in ("q_value", "q"))
    ratios = rows.filter(pl.col("q") > 1e-10).select((pl.col("q_value") / pl.col("q")).log().abs().exp()).to_series()
    return {
        "genes": len(rows),
        "change_gap_99": finite["gap"].abs().quantile(0.99),
        "change_gap_most": finite["gap"].abs().max(),
        "q_ratio_median": ratios.median(),
        "q_ratio_99": ratios.quantile(0.99),
        **rows.select(ours=ours.sum(), theirs=theirs.sum(), both=(ours & theirs).sum()).row(0, named=True),
    }


def simulated(groups, batches=None, genes=2000, seed=0, changed=0.1, dispersion=0.04, scatter=0.6, wild=0.0):
    """Negative binomial counts, as abundances with their samples. `true_change` is of group B against all others.

    `scatter` is that of the dispersions' logarithms about their trend.
    A share `wild` of the counts is thirty times too high.
    """
    rng, batches = np.random.default_rng(seed), batches or [""] * len(groups)
    levels = rng.lognormal(4, 2.3, genes)
    spreads = ((dispersion + 2 / levels) * rng.lognormal(0, scatter, genes))[:, None]
    change = rng.normal(0, 1.5, genes) * (rng.random(genes) < changed)
    shifts = {batch: rng.lognormal(0, 0.3, genes) for batch in dict.fromkeys(batches)}
    means = np.column_stack(
        [levels * shifts[b] * 2 ** (change * (g == "B")) for g, b in zip(groups, batches, strict=True)]
    )
    means *= rng.lognormal(0, 0.3, len(groups)) * np.where(rng.random(means.shape) < wild, 30, 1)
    counts = rng.negative_binomial(1 / spreads, 1 / (1 + spreads * means))
    samples = [Sample(f"{g}{n}", (), group=g, batch=b) for n, (g, b) in enumerate(zip(groups, batches, strict=True))]
    features = pl.DataFrame({"id": [f"g{n}" for n in range(genes)], "gene_name": None, "true_change": change})
    features = features.cast({"gene_name": pl.String})
    return Abundances("gene", features, tuple(each.name for each in samples), counts), samples


def compared(abundances, samples, contrast=None, left_out=()):
    def fit(model):
        return Fit(abundances.of(model.samples), model.matrix())

    return changes_of(abundances, design_of(samples, contrast, left_out), samples, left_out, fit)


def checked(abundances, samples, left_out=(), **measures):
    """The soundness of a placement with these counts, and these values of its measures."""
    values = pl.DataFrame({"sample": abundances.samples, "placed": 0.9, "reads": 1e6} | measures)
    had = tuple(each for each in OF_PLACEMENT if each.column in values.columns)
    measured = Measured(
        had, values, (values["placed"] * values["reads"]).to_numpy(), abundances, pl.DataFrame(), pl.DataFrame()
    )
    return soundness_of(measured, samples, left_out)


def write_counts(abundances, samples, folder):
    counts = pl.DataFrame(abundances.counts, list(abundances.samples), orient="row")
    abundances.features.select("id").hstack(counts).write_csv(folder / "counts.tsv", separator="\t")
    rows = [(each.name, each.group, each.batch) for each in samples]
    pl.DataFrame(rows, ["sample", "group", "batch"], orient="row").write_csv(
        folder / "counts.samples.tsv", separator="\t", quote_style="never"
    )
