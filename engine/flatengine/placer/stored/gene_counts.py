"""Pairs and molecules per gene and sample, as sums of the posteriors of all candidates."""

from collections.abc import Iterator, Sequence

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


class SampleGenes:
    """Any threads may add chunks, in any order."""

    def __init__(self, annotation: Annotation, contigs: Contigs, samples: Sequence[str]) -> None:
        self._samples = samples
        self._index = GeneIndex(annotation, contigs)
        self._reads = [GeneCounter(self._index) for _ in samples]
        self._molecules = [GeneCounter(self._index) for _ in samples]
        self._unique = [GeneCounter(self._index) for _ in samples]
        self._sharing = GeneSharing()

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
        self._reads[chunk.sample].add(placements, genes, posteriors)
        if shares is not None:
            self._molecules[chunk.sample].add(placements, genes, posteriors * shares[pairs])
        owners = pairs[placements]
        is_shared = fit_several(owners, genes, chunk.pairs)[owners]
        is_unique = ~is_shared & (placed.choice.loci[owners] == 1)
        self._unique[chunk.sample].add(placements[is_unique], genes[is_unique], posteriors)
        self._sharing.add(owners[is_shared], genes[is_shared], posteriors[placements[is_shared]])

    def tables(self, has_umis: bool) -> dict[schema.Table, pl.DataFrame]:
        pairs, names = self._sharing.pairs(), self._index.names
        sharing = pairs.with_columns(gene=names.gather(pairs["gene"]), other=names.gather(pairs["other"]))
        return {schema.GENE_COUNTS: self._counts(has_umis), schema.GENE_SHARING: sharing}

    def _counts(self, has_umis: bool) -> pl.DataFrame:
        return pl.concat(
            schema.GENE_COUNTS.of(
                sample=sample,
                gene=self._index.names,
                reads=reads.counts(),
                molecules=molecules.counts() if has_umis else None,
                unique_reads=unique.counts(),
            ).filter(pl.max_horizontal("reads", "molecules") > 0)
            for sample, reads, molecules, unique in zip(
                self._samples, self._reads, self._molecules, self._unique, strict=True
            )
        )


def for_every_gene(genes: pl.DataFrame, counts: pl.DataFrame, samples: Sequence[str]) -> Iterator[pl.DataFrame]:
    """For each sample, the rows of `genes` with their `counts`, which are zero where it has no row."""
    by_sample = counts.partition_by("sample", as_dict=True)
    for sample in samples:
        own = by_sample.get((sample,), counts.clear()).drop("sample")
        yield genes.join(own, "gene", "left", maintain_order="left").fill_null(0)
