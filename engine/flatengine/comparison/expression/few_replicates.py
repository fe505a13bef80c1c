"""The width of the dispersions' prior in small experiments, the one step of DESeq2 that PyDESeq2 lacks.

With three residual degrees of freedom or fewer, as in two samples against two or in three pairs, the logarithms of the
dispersion estimates are too skewed for their MAD. PyDESeq2 only warns of it; its prior is then too narrow, and some
q-values are five times off R's. Love et al. 2014 (Methods: three or less residual degrees of freedom) match a histogram
by simulation; here the expected histogram is computed. `fit_dispersion_prior` is a public step of the library's fit.
"""

import numpy as np
from pydeseq2.dds import DeseqDataSet
from scipy.special import ndtr
from scipy.stats import chi2

from flatengine.comparison.expression.batched import MIN_DISPERSION
from flatengine.core.arrays import FloatArray

_MAX_FREEDOM = 3  # this and the next three are DESeq2's
_EDGES = np.linspace(-10, 10, 41)
_MIN_VARIANCE, _MAX_VARIANCE = 0.25, 8
_MIN_SHARE = 1e-4  # of a bin: one of its 10,000 draws
_QUANTILES = 2_000


def _prior_variance(residuals: FloatArray, freedom: int) -> float:
    """That of the normal which, added to log(χ² / freedom), is closest to the residuals by Kullback and Leibler."""
    observed = np.histogram(residuals, _EDGES)[0] / max(np.count_nonzero(np.abs(residuals) <= _EDGES[-1]), 1)
    sampling = np.log(chi2.ppf((np.arange(_QUANTILES) + 0.5) / _QUANTILES, freedom) / freedom)
    variances = np.geomspace(_MIN_VARIANCE, _MAX_VARIANCE, 100)
    expected = np.diff([ndtr((_EDGES[:, None] - sampling) / np.sqrt(each)).mean(axis=1) for each in variances])
    return variances[(np.log(expected / expected.sum(axis=1, keepdims=True) + _MIN_SHARE) @ observed).argmax()]


class DataSet(DeseqDataSet):
    def fit_dispersion_prior(self) -> None:
        super().fit_dispersion_prior()
        if (freedom := self.n_obs - self.obsm["design_matrix"].shape[1]) <= _MAX_FREEDOM:
            own, trend = self.var["genewise_dispersions"].to_numpy(), self.var["fitted_dispersions"].to_numpy()
            self.uns["prior_disp_var"] = _prior_variance(np.log(own / trend)[own >= MIN_DISPERSION], freedom)
