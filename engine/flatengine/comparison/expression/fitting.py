"""DESeq2's method (Love et al. 2014), by PyDESeq2 (Muzellec et al. 2023). It takes seconds to import, so it waits."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from flatengine.comparison.significance import FALSE_DISCOVERY_RATE
from flatengine.core.arrays import FloatArray, IntArray

_lock = threading.Lock()


@contextmanager
def _quietly() -> Iterator[None]:
    """The library warns of what the notes say in plain words, and its import alters the filters of warnings."""
    with _lock, warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


class Fit:
    """The dispersions and coefficients of every feature."""

    def __init__(self, counts: IntArray, matrix: FloatArray) -> None:
        """`counts` are by feature and sample."""
        self.terms, self.has_spread = matrix.shape[1], False
        if not counts[counts.max(axis=1) > 1].any(axis=0).all():  # the library gives such a sample no size factor
            return
        with _quietly():
            import pandas as pd

            from flatengine.comparison.expression.batched import MIN_DISPERSION, BatchedInference
            from flatengine.comparison.expression.few_replicates import DataSet

            samples = pd.RangeIndex(len(matrix)).astype(str)
            self._data = DataSet(
                counts=pd.DataFrame(counts.T, samples, pd.RangeIndex(len(counts)).astype(str)),
                metadata=pd.DataFrame(index=samples),
                design=pd.DataFrame(matrix, samples, [f"term{number}" for number in range(matrix.shape[1])]),
                size_factors_fit_type="ratio" if counts.all(axis=1).any() else "poscounts",
                inference=BatchedInference(),
                quiet=True,
                low_memory=True,
            )
            self._data.deseq2()
        # Where every dispersion is zero there is no prior, and R's DESeq2 refuses too.
        self.has_spread = bool((self._data.var["genewise_dispersions"] >= MIN_DISPERSION).any())

    def test(self, weights: FloatArray) -> pl.DataFrame:
        """The Wald test of a contrast: `log2_fold_change`, `standard_error`, `p_value` and `q_value`."""
        with _quietly():
            from pydeseq2.ds import DeseqStats

            tests = DeseqStats(self._data, weights, FALSE_DISCOVERY_RATE, inference=self._data.inference, quiet=True)
            tests.summary()
        names = {
            "log2_fold_change": "log2FoldChange",
            "standard_error": "lfcSE",
            "p_value": "pvalue",
            "q_value": "padj",
        }
        columns = {ours: tests.results_df[theirs].to_numpy(np.float64) for ours, theirs in names.items()}
        return pl.DataFrame(columns, nan_to_null=True)
