"""Simulated counts of skipped exons, which stand in for a run where the reads would only cost time.

The noise between replicates is logit-normal, and so is not the beta-binomial that the test assumes.
"""

from types import SimpleNamespace

import numpy as np
import polars as pl
from scipy.special import expit

from flatengine.annotation.model import Annotation
from flatengine.comparison.design import design_of
from flatengine.comparison.splicing.analysis import compare_splicing
from flatengine.genome.contigs import Contigs
from flatengine.placer.stored import schema
from flatengine.samples.table import Sample

GENE_LENGTH = 5_000
_INTRONS = np.array([(1001, 1500), (1001, 2600), (2001, 2600)])  # no read reaches across the exon between them


def samples_of(control, treated, batches=1):
    groups = {"control": control, "treated": treated}
    return [
        Sample(f"{group}{number}", (), group=group, batch=str(number % batches))
        for group, size in groups.items()
        for number in range(size)
    ]


DESIGNS = {
    "3 against 3": (samples_of(3, 3), {}),
    "2 against 2": (samples_of(2, 2), {}),
    "1 against 3": (samples_of(3, 1), {}),
    "depths of 0.2 to 5": (samples_of(3, 3), {"depths": (5, 3, 1, 0.2, 0.3, 1)}),
    "4 against 4 in 2 batches": (samples_of(4, 4, 2), {"batch_effect": 0.7}),
    "3 pairs": (samples_of(3, 3, 3), {"batch_effect": 0.7}),
    "12 pairs": (samples_of(12, 12, 12), {"batch_effect": 0.7}),
    "one outlying replicate": (samples_of(3, 3), {"outlying": 0.2}),
    "20 against 20": (samples_of(20, 20), {}),
}


class SimulatedCounts:
    """As much of a `StoredPlacement` as a comparison of splicing needs. A sample's counts are drawn when asked for.

    `changed` is the share of exons that change, `depths` multiplies each sample's reads in turn, `batch_effect` is a
    deviation of the log-odds, and the last sample has `outlying` of its exons shifted far.
    """

    def __init__(self, samples, exons=2_000, seed=0, changed=0.0, depths=(1,), batch_effect=0.0, outlying=0.0):
        rng = np.random.default_rng(seed)
        self.samples, self._seed, self._depths = samples, seed, depths
        self._levels, self._noise = rng.lognormal(3.3, 1.3, exons), rng.lognormal(np.log(0.2), 0.5, exons)
        self._log_odds = rng.normal(0.5, 1.6, exons)
        self._shifts = rng.normal(0, 1.5, exons) * (rng.random(exons) < changed)
        self._batches = {
            batch: rng.normal(0, batch_effect, exons) for batch in sorted({each.batch for each in samples})
        }
        self._outlier = rng.normal(0, 2, exons) * (rng.random(exons) < outlying)
        self.true_changes = expit(self._log_odds + self._shifts) - expit(self._log_odds)
        self.contigs = Contigs(["c"], np.array([0, exons * GENE_LENGTH]))
        library = {"strandedness": "reverse", "insert_size": None}
        self.summary = SimpleNamespace(samples=[SimpleNamespace(name=each.name, **library) for each in samples])

    def called_junctions(self):
        starts, ends = (np.arange(len(self._levels))[:, None, None] * GENE_LENGTH + _INTRONS).reshape(-1, 2).T
        rows = pl.DataFrame({"junction_id": np.arange(len(starts)), "contig": "c", "start": starts, "end": ends})
        rows = rows.with_columns(strand=pl.lit("+"), probability=1.0, placed_reads=1, expected_reads=1.0)
        return schema.JUNCTIONS.upgraded(rows).with_columns(unique_reads=1, verdict=None)

    def splice_counts(self, name):
        number = [each.name for each in self.samples].index(name)
        sample, rng = self.samples[number], np.random.default_rng([self._seed, number])
        log_odds = self._log_odds + self._batches[sample.batch] + rng.normal(0, self._noise)
        log_odds += self._shifts * (sample.group == "treated") + self._outlier * (sample is self.samples[-1])
        shares, levels = expit(log_odds), self._levels * self._depths[number % len(self._depths)]
        spliced = rng.poisson(levels[:, None] * np.stack([shares, 1 - shares, shares], axis=1)).ravel()
        at_start, at_end = rng.poisson(0.02 * levels.repeat(3), (2, len(spliced)))
        return schema.SPLICE_COUNTS.of(
            junction_id=np.arange(len(spliced)),
            spliced=spliced,
            unspliced_start=at_start,
            unspliced_end=at_end,
            linked=0,
            opposed=0,
            read_length=100,
        )

    def events(self, samples=None):
        """The compared skipped exons, with each one's `true_change`."""
        changes = compare_splicing(self, design_of(samples or self.samples), Annotation.empty())
        events = changes.events.filter(event="skipped exon")
        return events.with_columns(true_change=self.true_changes[events["start"].to_numpy() // GENE_LENGTH])
