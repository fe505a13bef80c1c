"""Fragments per gene, as sums of the posteriors of their placements."""

import threading
from collections import Counter

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.annotation.intervals import RangeIndex
from flatengine.annotation.model import Annotation
from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import Ragged
from flatengine.counts.em import EmSettings, EquivalenceClasses, expected_counts
from flatengine.genome.contigs import Contigs

UNITS_PER_FRAGMENT = 1_000_000  # posteriors are summed as integers, so that the order of batches changes nothing
# The pseudocount is one such unit, so that genes with no fragments of their own still share. A guess.
_EM = EmSettings(pseudocount=1, max_rounds=50, tolerance=0)

Integers = NDArray[np.integer]


def in_units(fragments: NDArray[np.floating]) -> IntArray:
    return np.rint(fragments.astype(np.float64) * UNITS_PER_FRAGMENT).astype(np.int64)


def counted_exons(annotation: Annotation) -> pl.DataFrame:
    """`gene_exons` with each gene's `number` and `biotype`. Repeats lie within genes, and would take their reads."""
    genes = annotation.genes.select("gene", "biotype").with_row_index("number")
    exons = annotation.gene_exons.join(genes, "gene", maintain_order="left")
    return exons.filter(pl.col("biotype") != "repeat") if (exons["biotype"] != "repeat").any() else exons


def on_axis(ranges: pl.DataFrame, genome: Contigs) -> tuple[IntArray, IntArray]:
    """The first and last position of each in the genome's text. None runs on into the next contig."""
    contigs = ranges["contig"].replace_strict(genome.numbers, return_dtype=pl.Int64).to_numpy()
    before, lengths = genome.starts[contigs] - 1, genome.lengths[contigs]
    return before + ranges["start"].to_numpy(), before + np.minimum(ranges["end"].to_numpy(), lengths)


class GeneIndex:
    """The exons of an annotation's genes in a genome's text. One serves all samples."""

    def __init__(self, annotation: Annotation, genome: Contigs) -> None:
        self.names = annotation.genes["gene"]
        self.lengths = annotation.genes["length"].to_numpy()
        exons = counted_exons(annotation)
        self._exons = RangeIndex(*on_axis(exons, genome))
        self._exon_genes = exons["number"].to_numpy().astype(np.int64)
        self._exon_strands = exons["strand"].replace_strict({"+": 1, "-": -1, ".": 0}).to_numpy()

    def best_genes(
        self, block_placements: Integers, starts: Integers, ends: Integers, strands: Integers
    ) -> tuple[IntArray, IntArray]:
        """Sorted pairs of a placement and the gene whose exons overlap it most; several genes if they tie.

        A placement is given as aligned blocks, each with the placement's number and a half-open range in the genome's
        text. `strands` has each placement's transcript strand: 1, -1, or 0 where it is unknown.
        """
        blocks, exons, bases = self._exons.overlaps(starts.astype(np.int64), ends.astype(np.int64) - 1)
        placements = block_placements[blocks].astype(np.int64)
        allowed = strands[placements] * self._exon_strands[exons] >= 0
        keys = (placements * len(self.names) + self._exon_genes[exons])[allowed]
        pairs, inverse = np.unique(keys, return_inverse=True)
        placements, genes = np.divmod(pairs, len(self.names))
        overlaps = np.bincount(inverse, bases[allowed])
        max_overlaps = np.zeros(len(strands))
        np.maximum.at(max_overlaps, placements, overlaps)
        best = overlaps == max_overlaps[placements]
        return placements[best], genes[best]


class GeneCounter:
    """One sample's counts, kept only for the genes that have any."""

    def __init__(self, index: GeneIndex) -> None:
        self._lengths = index.lengths
        self._genes, self._units = np.empty(0, np.int64), np.empty(0, np.int64)  # of the placements without a tie
        self._ambiguous = Counter[tuple[int, ...]]()  # units by equivalence class: the genes that tie
        self._lock = threading.Lock()

    def add(self, placements: IntArray, genes: IntArray, amounts: NDArray[np.floating]) -> None:
        """The pairs of `best_genes`, and what each placement counts for."""
        units = in_units(amounts)[placements]
        is_unique = np.bincount(placements)[placements] == 1
        ties = pl.DataFrame(
            {"placement": placements[~is_unique], "gene": genes[~is_unique], "units": units[~is_unique]}
        )
        if len(ties):
            ties = ties.group_by("placement").agg("gene", pl.first("units")).group_by("gene").agg(pl.sum("units"))
        with self._lock:
            sums = self._unique_units()
            np.add.at(sums, genes[is_unique], units[is_unique])
            self._genes = np.flatnonzero(sums)
            self._units = sums[self._genes]
            self._ambiguous.update({tuple(tie): count for tie, count in ties.iter_rows()})

    def _unique_units(self) -> IntArray:
        sums = np.zeros(len(self._lengths), np.int64)
        sums[self._genes] = self._units
        return sums

    def counts(self) -> FloatArray:
        """For every gene. EM divides each equivalence class among its genes in proportion to count / length."""
        ties = sorted(self._ambiguous)
        genes = Ragged.from_rows(ties, np.int64)
        units = np.array([self._ambiguous[tie] for tie in ties])
        classes = EquivalenceClasses(genes.offsets, genes.values, np.ones(len(genes.values)), units)
        counts = expected_counts(classes, self._unique_units(), np.maximum(self._lengths, 1), _EM)
        return (counts / UNITS_PER_FRAGMENT).round(3)
