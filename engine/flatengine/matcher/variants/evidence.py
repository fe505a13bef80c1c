"""All that the reads say at one site: a run of the reference, or a variant."""

from dataclasses import dataclass

import polars as pl

from flatengine.genome.locus import Locus
from flatengine.reads.flows import FlowEvidence


@dataclass(frozen=True)
class SiteEvidence:
    """Positions count from 1.

    Attributes:
        locus: The run, the substituted base or the repeat.
        run_base: The run's base on the plus strand; empty if the alleles are not the lengths of one run.
        evidence: What the reads have. Ultima's probabilities are shown as the signal that would give them.
        alleles: A row for each allele, the reference's first: `ref` and `alt` as in the table of variants, the run's
            `length` or null, the `probability` that the sample has it, from all the reads together, its `share` of
            the molecules if so, and the `plus_reads` and `minus_reads` that by themselves favour it.
        reads: A row for each read, up to a few thousand: `read_id`, `sample`, `read`, `count`, `strand`; the `flow`
            that read the run and its `signal` in bases, which are null if no single flow tells the alleles apart; and
            its `log_odds`, in nats, for the likeliest allele other than the reference's, against the reference's.
        curves: For a run, the model's `density` of each `signal`, for each `length` and `strand`. For base calls the
            signals are whole numbers, and the densities are probabilities.
        depth: The reads that span the site, of which `reads` may be a sample.
    """

    locus: Locus
    run_base: str
    evidence: FlowEvidence
    alleles: pl.DataFrame
    reads: pl.DataFrame
    curves: pl.DataFrame
    depth: int
