"""The evidence at a run of six As, written by hand."""

import numpy as np
import polars as pl

from flatengine.genome.locus import Locus
from flatengine.matcher.variants.evidence import SiteEvidence
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.model import DEFAULT_MODEL


def run_of_six(plus, minus, probability, share=1.0, evidence=FlowEvidence.SIGNALS, depth=None):
    """Of the signals on each strand. `probability` and `share` are those of seven As."""
    signals, strands = np.array([*plus, *minus], float), ["+"] * len(plus) + ["-"] * len(minus)
    depth = depth or len(signals)
    reads = pl.DataFrame({"signal": signals, "strand": pl.Series(strands, dtype=pl.String)}).with_row_index("read_id")
    reads = reads.with_columns(
        sample=pl.lit("a"), read=pl.format("r{}", "read_id"), count=1, flow=9, log_odds=12 * (pl.col("signal") - 6.5)
    )

    def allele(alt, length, probability, share):
        near = reads.filter(pl.col("signal").round() == length)
        favouring = [len(near.filter(strand=sign)) * depth // max(len(reads), 1) for sign in "+-"]
        return "C", alt, length, probability, share, *favouring

    names = ["ref", "alt", "length", "probability", "share", "plus_reads", "minus_reads"]
    rows = [allele("C", 6, 1 - probability * (share == 1), 1 - share), allele("CA", 7, probability, share)]
    values = np.arange(300, 1_000)
    curves = [
        pl.DataFrame(
            {"signal": values / 100, "density": DEFAULT_MODEL.density(0, np.array([length]), values)}
        ).with_columns(length=length, strand=pl.lit(sign))
        for length in range(4, 10)
        for sign in "+-"
    ]
    alleles = pl.DataFrame(rows, names, orient="row")
    return SiteEvidence(Locus("v", 11, 16), "A", evidence, alleles, reads, pl.concat(curves), depth)
