"""What is compared: genes or small RNAs, described, with a count in each sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray, IntArray

USUAL_DISPERSION = 0.05  # where none is fitted. A guess, between inbred and outbred replicates.


@dataclass(frozen=True, eq=False)
class Abundances:
    noun: str  # of a row, such as "gene"
    features: pl.DataFrame  # `id`, `gene_name`, and whatever else describes each row
    samples: tuple[str, ...]
    counts: IntArray  # by feature and sample: whole reads, or molecules where a sample has UMIs
    lengths: IntArray | None = None  # where a longer feature gives more reads

    @property
    def nouns(self) -> str:
        return {"locus": "loci"}.get(self.noun, f"{self.noun}s")

    def of(self, samples: Sequence[str], rows: IntArray | slice = slice(None)) -> IntArray:
        """The counts of some samples."""
        return self.counts[rows][:, [self._numbers[name] for name in samples]]

    @cached_property
    def with_reads(self) -> set[str]:
        """The samples that have any."""
        return set(compress(self.samples, self.counts.sum(axis=0)))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.samples)}

    def table(self, samples: Sequence[str] | None = None) -> pl.DataFrame:
        """The features, then each sample's count, and then its TPM or its count per million."""
        counts, rates = {}, {}
        for name in self.samples if samples is None else samples:
            own = counts[f"{name} count"] = self.counts[:, self._numbers[name]]
            amounts = own if self.lengths is None else own / np.maximum(self.lengths, 1)
            heading = f"{name} {'per million' if self.lengths is None else 'TPM'}"
            rates[heading] = (amounts * (1e6 / (amounts.sum() or 1))).round(3)
        return self.features.hstack(pl.DataFrame(counts | rates))


def size_factors(counts: IntArray) -> FloatArray:
    """Each column's depth against the others', as the median of ratios (Anders and Huber 2010). None may be all zero.

    Where no feature is in every sample, the zeros are passed over, as by DESeq2's "poscounts".
    """
    is_complete = (counts > 0).all(axis=1)
    used = counts[is_complete if is_complete.any() else counts.any(axis=1)]
    logs = np.log(np.where(used > 0, used, np.nan))
    log_factors = np.nanmedian(logs - np.nansum(logs, axis=1, keepdims=True) / counts.shape[1], axis=0)
    return np.exp(log_factors if is_complete.any() else log_factors - log_factors.mean())
