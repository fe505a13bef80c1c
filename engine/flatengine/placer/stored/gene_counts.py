"""Pairs and molecules per gene and sample, as sums of the posteriors of all candidates."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from flatengine.annotation.model import Annotation
from flatengine.core.arrays import FloatArray
from flatengine.core.ragged import row_ids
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

    def add(self, chunk: Chunk, placed: Placed, shares: FloatArray | None) -> None:
        """A pair's strand is the library's if that is stranded, and otherwise that of its introns.

        In a run with UMIs, `shares` has each pair's part of a molecule.
        """
        candidates, blocks, posteriors = placed.evidence.candidates, placed.evidence.blocks, placed.choice.posteriors
        strands = candidates.records["strand"]
        if chunk.strand:
            strands = np.where(candidates.records["reverse"][:, 0], -chunk.strand, chunk.strand)
        best = self._index.best_genes(row_ids(blocks.offsets), blocks.records["start"], blocks.records["end"], strands)
        self._reads[chunk.sample].add(*best, posteriors)
        if shares is not None:
            self._molecules[chunk.sample].add(*best, posteriors * shares[row_ids(candidates.offsets)])

    def counts(self, has_umis: bool) -> pl.DataFrame:
        """As `schema.GENE_COUNTS`."""
        return pl.concat(
            schema.GENE_COUNTS.of(
                sample=sample,
                gene=self._index.names,
                reads=reads.counts(),
                molecules=molecules.counts() if has_umis else None,
            ).filter(pl.max_horizontal("reads", "molecules") > 0)
            for sample, reads, molecules in zip(self._samples, self._reads, self._molecules, strict=True)
        )


def for_every_gene(genes: pl.DataFrame, counts: pl.DataFrame, samples: Sequence[str]) -> Iterator[pl.DataFrame]:
    """For each sample, `gene length reads molecules` in the order of `genes`, with zeros where `counts` has no row."""
    by_sample = counts.partition_by("sample", as_dict=True)
    for sample in samples:
        own = by_sample.get((sample,), counts.clear()).drop("sample")
        yield genes.join(own, "gene", "left", maintain_order="left").fill_null(0)
