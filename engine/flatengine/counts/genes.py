"""Fragments per gene, as sums of the probabilities of their placements."""

import threading
from collections import Counter

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.annotation.intervals import RangeIndex
from flatengine.annotation.model import Annotation
from flatengine.core.arrays import FloatArray, IntArray
from flatengine.genome.contigs import Contigs

_UNIT = 1_000_000  # probabilities are summed as whole millionths, so that the order of batches changes nothing
_SHARING_ROUNDS = 50

Integers = NDArray[np.integer]


class GeneIndex:
    """The exons of an annotation's genes in a genome's text. One serves all samples."""

    def __init__(self, annotation: Annotation, genome: Contigs) -> None:
        self.names, self.lengths = annotation.genes["gene"], annotation.genes["length"].to_numpy()
        genes = annotation.genes.select("gene", "biotype").with_row_index("number")
        exons = annotation.gene_exons.join(genes, "gene", maintain_order="left")
        if (exons["biotype"] != "repeat").any():  # repeats lie within genes, and would take their reads
            exons = exons.filter(pl.col("biotype") != "repeat")
        contigs = exons["contig"].replace_strict(genome.numbers, return_dtype=pl.Int64).to_numpy()
        before, lengths = genome.starts[contigs] - 1, genome.lengths[contigs]
        starts, ends = exons["start"].to_numpy(), np.minimum(exons["end"].to_numpy(), lengths)
        self._exons = RangeIndex(before + starts, before + ends)
        self._exon_genes = exons["number"].to_numpy().astype(np.int64)
        self._exon_strands = exons["strand"].replace_strict({"+": 1, "-": -1, ".": 0}).to_numpy()

    def best_genes(
        self, placements: Integers, starts: Integers, ends: Integers, strands: Integers
    ) -> tuple[IntArray, IntArray]:
        """Pairs, in order, of a placement and a gene whose exons hold most of its bases.

        A placement is given as aligned blocks, each with the placement's number and a half-open range in the genome's
        text. `strands` has each placement's transcript strand: 1, -1, or 0 where it is unknown.
        """
        blocks, exons, bases = self._exons.overlaps(starts.astype(np.int64), ends.astype(np.int64) - 1)
        owners = placements[blocks].astype(np.int64)
        allowed = strands[owners] * self._exon_strands[exons] >= 0
        keys = (owners * len(self.names) + self._exon_genes[exons])[allowed]
        pairs, inverse = np.unique(keys, return_inverse=True)
        owners, genes = np.divmod(pairs, len(self.names))
        shared, most = np.bincount(inverse, bases[allowed]), np.zeros(len(strands))
        np.maximum.at(most, owners, shared)
        best = shared == most[owners]
        return owners[best], genes[best]


class GeneCounter:
    """One sample's counts, kept only for the genes that have any. Genes that tie share by their abundance."""

    def __init__(self, index: GeneIndex) -> None:
        self._lengths = index.lengths
        self._genes, self._units = np.empty(0, np.int64), np.empty(0, np.int64)  # of the placements without a tie
        self._tied = Counter[tuple[int, ...]]()
        self._lock = threading.Lock()

    def add(self, owners: IntArray, genes: IntArray, amounts: NDArray[np.floating]) -> None:
        """The pairs of `best_genes`, and what each placement counts for."""
        units = np.rint(amounts.astype(np.float64) * _UNIT).astype(np.int64)[owners]
        alone = np.bincount(owners)[owners] == 1
        ties = pl.DataFrame({"owner": owners[~alone], "gene": genes[~alone], "units": units[~alone]})
        ties = ties.group_by("owner").agg("gene", pl.first("units")).group_by("gene").agg(pl.sum("units"))
        with self._lock:
            sums = self._untied()
            np.add.at(sums, genes[alone], units[alone])
            self._genes = np.flatnonzero(sums)
            self._units = sums[self._genes]
            self._tied.update({tuple(tie): count for tie, count in ties.iter_rows()})

    def _untied(self) -> IntArray:
        sums = np.zeros(len(self._lengths), np.int64)
        sums[self._genes] = self._units
        return sums

    def counts(self) -> FloatArray:
        """For every gene."""
        ties = sorted(self._tied)
        owners = np.repeat(np.arange(len(ties)), [len(tie) for tie in ties])
        tied, genes = np.unique(np.array([gene for tie in ties for gene in tie], np.int64), return_inverse=True)
        units = np.array([self._tied[tie] for tie in ties], np.float64)[owners]
        counts = self._untied().astype(np.float64)
        own, lengths = counts[tied], np.maximum(self._lengths[tied], 1)
        for _ in range(_SHARING_ROUNDS):
            density = ((counts[tied] + 1) / lengths)[genes]
            counts[tied] = own + np.bincount(genes, units * density / np.bincount(owners, density)[owners], len(tied))
        return (counts / _UNIT).round(3)
