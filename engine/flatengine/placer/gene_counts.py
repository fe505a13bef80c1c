"""Fragments per gene and sample, from the probabilities of all candidates."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from flatengine.annotation.model import Annotation
from flatengine.arrays import Floats
from flatengine.counts.genes import GeneCounter
from flatengine.counts.matrices import gene_matrix
from flatengine.genome.contigs import Contigs
from flatengine.placer.evidence import Evidence, owners
from flatengine.placer.settings import PlaceSettings


class SampleGenes:
    def __init__(
        self, annotation: Annotation, contigs: Contigs, settings: PlaceSettings, strands: Sequence[int]
    ) -> None:
        self._names, self._strands = [sample.name for sample in settings.samples], strands
        self._counters = [GeneCounter(annotation, contigs) for _ in strands]

    def add(self, sample: int, evidence: Evidence, chances: Floats) -> None:
        """A fragment's strand is the library's if it has one, and otherwise that of its introns."""
        records, blocks = evidence.candidates.records, evidence.blocks
        library = self._strands[sample]
        strands = np.where(records["reverse"][:, 0], -library, library) if library else records["strand"]
        self._counters[sample].add(
            owners(blocks.offsets), blocks.records["start"], blocks.records["end"], chances, strands
        )

    def matrix(self) -> pl.DataFrame:
        return gene_matrix({name: counter.table() for name, counter in zip(self._names, self._counters, strict=True)})
