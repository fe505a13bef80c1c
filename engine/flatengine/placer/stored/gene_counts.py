"""Pairs and molecules per gene and sample, as sums of the posteriors of all candidates."""

from typing import NamedTuple

import numpy as np
import polars as pl

from flatengine.annotation.model import Annotation
from flatengine.core.arrays import FloatArray
from flatengine.core.ragged import row_ids
from flatengine.counts.gene_sharing import GeneSharing, fit_several
from flatengine.counts.genes import GeneCounter, GeneIndex
from flatengine.genome.contigs import Contigs
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.stored import schema
from flatengine.placer.stored.rows import Placed


class _Counters(NamedTuple):
    reads: GeneCounter
    molecules: GeneCounter
    unique_reads: GeneCounter


class SampleGenes:
    """It counts one sample after another. Any threads may add that sample's chunks, in any order."""

    def __init__(self, annotation: Annotation, contigs: Contigs) -> None:
        self._index = GeneIndex(annotation, contigs)
        self._counters = self._new_counters()
        self._sharing = GeneSharing()

    def _new_counters(self) -> _Counters:
        return _Counters(*(GeneCounter(self._index) for _ in _Counters._fields))

    def add(self, chunk: Chunk, placed: Placed, shares: FloatArray | None) -> None:
        """A pair's strand is the library's if that is stranded, and otherwise that of its introns.

        In a run with UMIs, `shares` has each pair's part of a molecule.
        """
        candidates, blocks, posteriors = placed.evidence.candidates, placed.evidence.blocks, placed.choice.posteriors
        strands = candidates.records["strand"]
        if chunk.strand:
            strands = np.where(candidates.records["reverse"][:, 0], -chunk.strand, chunk.strand)
        starts, ends, pairs = blocks.records["start"], blocks.records["end"], row_ids(candidates.offsets)
        placements, genes = self._index.best_genes(row_ids(blocks.offsets), starts, ends, strands)
        self._counters.reads.add(placements, genes, posteriors)
        if shares is not None:
            self._counters.molecules.add(placements, genes, posteriors * shares[pairs])
        owners = pairs[placements]
        is_shared = fit_several(owners, genes, chunk.pairs)[owners]
        is_unique = ~is_shared & (placed.choice.loci[owners] == 1)
        self._counters.unique_reads.add(placements[is_unique], genes[is_unique], posteriors)
        self._sharing.add(owners[is_shared], genes[is_shared], posteriors[placements[is_shared]])

    def end_sample(self, name: str, has_umis: bool) -> pl.DataFrame:
        """Its rows of `schema.GENE_COUNTS`."""
        own, self._counters = self._counters, self._new_counters()
        return schema.GENE_COUNTS.of(
            sample=name,
            gene=self._index.names,
            reads=own.reads.counts(),
            molecules=own.molecules.counts() if has_umis else None,
            unique_reads=own.unique_reads.counts(),
        ).filter(pl.max_horizontal("reads", "molecules") > 0)

    def sharing(self) -> pl.DataFrame:
        """As `schema.GENE_SHARING`."""
        pairs, names = self._sharing.pairs(), self._index.names
        return pairs.with_columns(gene=names.gather(pairs["gene"]), other=names.gather(pairs["other"]))
