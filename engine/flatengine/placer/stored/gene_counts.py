"""Fragments and molecules per gene and sample, from the probabilities of all candidates."""

import numpy as np
import polars as pl

from flatengine.annotation.model import Annotation
from flatengine.core.arrays import FloatArray
from flatengine.core.ragged import row_ids
from flatengine.counts.genes import GeneCounter, GeneIndex
from flatengine.counts.matrices import gene_matrix
from flatengine.genome.contigs import Contigs
from flatengine.placer.evidence.columns import Evidence
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.settings import PlaceSettings


class SampleGenes:
    def __init__(self, annotation: Annotation, contigs: Contigs, settings: PlaceSettings) -> None:
        self._names = [sample.name for sample in settings.samples]
        self._index = GeneIndex(annotation, contigs)
        self._fragments = [GeneCounter(self._index) for _ in self._names]
        self._molecules = [GeneCounter(self._index) for _ in self._names]

    def add(self, chunk: Chunk, evidence: Evidence, posteriors: FloatArray, shares: FloatArray | None = None) -> None:
        """A fragment's strand is the library's if it has one, and otherwise that of its introns.

        In a run with UMIs, `shares` has each pair's part of a molecule.
        """
        records, blocks = evidence.candidates.records, evidence.blocks
        library = chunk.strand
        strands = np.where(records["reverse"][:, 0], -library, library) if library else records["strand"]
        best = self._index.best_genes(row_ids(blocks.offsets), blocks.records["start"], blocks.records["end"], strands)
        self._fragments[chunk.sample].add(*best, posteriors)
        if shares is not None:
            self._molecules[chunk.sample].add(*best, posteriors * shares[row_ids(evidence.candidates.offsets)])

    def counts(self, has_umis: bool) -> pl.DataFrame:
        """`sample id reads molecules length`, for every gene in every sample."""
        genes = pl.DataFrame({"id": self._index.names, "length": self._index.lengths.astype(np.int64)})
        return pl.concat(
            genes.select(
                pl.lit(name).alias("sample"),
                "id",
                pl.Series("reads", fragments.counts()),
                pl.lit(pl.Series(molecules.counts()) if has_umis else None, pl.Float64).alias("molecules"),
                "length",
            )
            for name, fragments, molecules in zip(self._names, self._fragments, self._molecules, strict=True)
        )

    def matrix(self, of_molecules: bool = False) -> pl.DataFrame:
        counters = self._molecules if of_molecules else self._fragments
        return gene_matrix(self._index.names, zip(self._names, (each.counts() for each in counters), strict=True))
