"""Introns whose unspliced reads belong to another gene. A change in that gene's level would pass for retention.

Most are in unstranded libraries, where a gene on the other strand cannot be told apart read by read. But a fragment
that is spliced elsewhere shows whose it is.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.annotation.intervals import FeatureIndex
from flatengine.annotation.model import Annotation
from flatengine.comparison.splicing.graph import NONE, SpliceGraph, is_far_below
from flatengine.core.arrays import FloatArray

_UNLINKED = 0.05  # of the unspliced fragments, below which share hardly any is spliced elsewhere. A guess.


def under_annotated_genes(
    graph: SpliceGraph, linked: FloatArray, junctions: pl.DataFrame, annotation: Annotation, is_stranded: bool
) -> NDArray[np.bool_]:
    """Another gene's exon lies across an end that reads pass, and hardly any of them is `linked` to the own gene."""
    exons = annotation.gene_exons.join(annotation.genes.filter(biotype="repeat"), "gene", "anti")
    index, is_under = FeatureIndex(exons), np.zeros(len(junctions), bool)
    ends = (pl.col("start") - 1, graph.unspliced_starts), (pl.col("end"), graph.unspliced_ends)
    for before, unspliced in ends:
        rows, covering, bases = index.overlaps(junctions.select("contig", start=before, end=before + 1))
        own, other = junctions[rows], exons[covering]
        is_other = (own["gene"] != other["gene"]).fill_null(own["strand"] != other["strand"])
        is_seen = (own["strand"] == other["strand"]) | (not is_stranded)
        rows = rows[(is_other & is_seen).fill_null(False).to_numpy() & (bases == 2)]
        is_under[rows] |= ~is_far_below(unspliced, np.maximum(graph.unspliced_starts, graph.unspliced_ends))[rows]
    return is_under & (linked < _UNLINKED * (graph.unspliced_starts + graph.unspliced_ends))


def under_antisense(
    graph: SpliceGraph, linked: FloatArray, opposed: FloatArray, both_by_distance: FloatArray
) -> NDArray[np.bool_]:
    """More of the unspliced fragments are spliced on the other strand than on their own; or far fewer are spliced on
    their own than would reach the gene's next junctions."""
    expected = np.zeros(len(linked))
    for side in graph, graph.mirrored():
        owners, onward = side.starting_in(side.ends + 1, side.ends + len(both_by_distance))
        is_own = ~is_far_below(side.spliced[onward], side.spliced[owners])
        exons = np.full(len(linked), NONE)  # the last distance, which no fragment reaches
        exons[owners[is_own][::-1]] = (side.starts[onward] - side.ends[owners])[is_own][::-1]
        expected += side.unspliced_ends * both_by_distance[exons]
    return (opposed > linked + 2) | is_far_below(linked, expected)
