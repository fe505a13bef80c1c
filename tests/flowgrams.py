"""Flowgram matching by its definition, and small runs of the real thing."""

import numpy as np
import polars as pl

from flatengine.core.bases import reverse_complement
from flatengine.core.jobs import finish
from flatengine.matcher.job import match
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.signals.costs import IMPOSSIBLE
from flatengine.simulator.flowgrams import write_sff


def flow(sequence, order):
    """The run length in each flow, and whether the flows were enough for the sequence."""
    lengths = []
    for base in order:
        rest = sequence.lstrip(base)
        lengths.append(len(sequence) - len(rest))
        sequence = rest
    return lengths, not sequence


class NaiveProfile:
    """One insert's flows, from the last that the 5' adapter reaches to the first that the 3' adapter does."""

    def __init__(self, inserts, read, costs):
        bounds = inserts.bounds[read]
        flows = slice(bounds["first"], bounds["last"] + 1)
        self.order = "".join("ACGT"[base] for base in inserts.order[flows])
        self.before, self.after = self.order[0] * bounds["shared5"], self.order[-1] * bounds["shared3"]
        self.shared = [len(self.before), *[0] * (len(self.order) - 2), len(self.after)]
        self.rows = []
        for value, base, shared in zip(inserts.reads.row(read)[flows], inserts.order[flows], self.shared, strict=True):
            row = dict(enumerate(costs.table[value, base].tolist(), max(int(costs.calls[value]) - 3, 0)))
            row = {length: cost for length, cost in row.items() if length >= shared}
            self.rows.append({length: cost - min(row.values()) for length, cost in row.items()})

    def cost(self, sequence):
        lengths, fits = flow(self.before + sequence + self.after, self.order)
        return sum(row.get(n, IMPOSSIBLE) for row, n in zip(self.rows, lengths, strict=True)) if fits else IMPOSSIBLE

    def readings(self, budget):
        """Every choice of run lengths within a budget, with its cost; lengths leave out the adapters."""
        partial = [((), 0)]
        for row, shared in zip(self.rows, self.shared, strict=True):
            partial = [
                ((*so_far, n - shared), c + d) for so_far, c in partial for n, d in row.items() if c + d <= budget
            ]
        return partial

    def sequences(self, budget):
        """Those readings that some sequence really gives."""
        spelt = (("".join(map(str.__mul__, self.order, lengths)), lengths, c) for lengths, c in self.readings(budget))
        return {
            sequence: cost
            for sequence, lengths, cost in spelt
            if flow(self.before + sequence + self.after, self.order)[0] == list(np.add(lengths, self.shared))
        }

    def scan(self, contigs, lengths, budget):
        """{(contig, start, end, strand): cost} for every stretch of either strand within the budget."""
        found = {}
        for name, forward in contigs.items():
            for strand, text in (("+", forward), ("-", reverse_complement(forward))):
                for at in range(len(text)):
                    for length in lengths if self._may_begin(text[at : at + 8], budget) else ():
                        piece = text[at : at + length]
                        if len(piece) == length and "N" not in piece and (cost := self.cost(piece)) <= budget:
                            start = at if strand == "+" else len(text) - at - length
                            found[name, start + 1, start + length, strand] = cost
        return found

    def _may_begin(self, head, budget):
        """Only a short cut: the flows that a few bases complete already cost too much."""
        rest, cost = self.before + head, 0
        for base, row in zip(self.order, self.rows, strict=True):
            length = len(rest) - len(rest.lstrip(base))
            rest = rest[length:]
            if not rest or cost > budget:
                break
            cost += row.get(length, IMPOSSIBLE)
        return cost <= budget


def run_match(folder, workers, genome, reads, **settings):
    """`reads` is a path or simulated FlowReads."""
    if not hasattr(reads, "exists"):
        write_sff(folder / "simulated.sff", reads)
        reads = folder / "simulated.sff"
    run = folder / f"run{len(list(folder.iterdir()))}"
    run.mkdir()
    finish(match(MatchSettings(genome.path, (reads,), index=genome.path.parent / "index", **settings), workers, run))
    return StoredMatch(run)


def with_truth(run, inserts):
    """The hits, and whether each is `right`: at its read's origin."""
    truth = pl.DataFrame(inserts).select(pl.all().name.prefix("true_")).with_row_index("read_id")
    same = (pl.col("contig") == pl.col("true_contig")) & (pl.col("strand") == pl.col("true_strand"))
    near = (pl.col("start") - pl.col("true_start")).abs() <= 3
    return run.hits().collect().join(truth, "read_id", maintain_order="left").with_columns(right=same & near)
