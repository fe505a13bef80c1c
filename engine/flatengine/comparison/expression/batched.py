"""A backend for PyDESeq2 that solves many genes at once.

`Inference` is the library's public interface for backends. Its default calls SciPy for each gene, some ten times too
slowly to try one choice of samples after another. This one solves the same equations (Love et al. 2014) on arrays, and
is tested against that default. The method remains the library's: size factors, the trend, shrinkage, Cook's distances,
outliers, independent filtering and q-values. As there, `counts` and `mu` are by sample and gene.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydeseq2.default_inference import DefaultInference
from pydeseq2.utils import irls_solver
from scipy.optimize.elementwise import find_root
from scipy.special import digamma, gammaln, ndtr

from flatengine.core.arrays import FloatArray, IntArray

_CELLS = 200_000  # genes times samples, or times coefficients squared, that are worked on at once
_RIDGE = 1e-6  # this and the next three are PyDESeq2's
_MAX_COEFFICIENT = 30
_MAX_ROUNDS = 250
_MIN_MU = 0.5
MIN_DISPERSION = 1e-6  # DESeq2's; below it the likelihood is flat, as its slope is lost in rounding
_TOLERANCE = 1e-4  # of a dispersion's logarithm


def _blocks(genes: int, design: FloatArray) -> Iterator[slice]:
    size = _CELLS // max(len(design), design.shape[1] ** 2) + 1
    return (slice(start, start + size) for start in range(0, genes, size))


def _outer_products(design: FloatArray) -> FloatArray:
    """Of each sample's row with itself, flattened."""
    return (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)


def _information(design: FloatArray, weights: FloatArray) -> FloatArray:
    """XᵀWX for each gene's row of weights."""
    return (weights @ _outer_products(design)).reshape(-1, design.shape[1], design.shape[1])


def _leverages(design: FloatArray, weights: FloatArray, ridge: float = 0) -> FloatArray:
    """The diagonal of each gene's hat matrix."""
    inverses = np.linalg.inv(_information(design, weights) + ridge * np.eye(design.shape[1]))
    return weights * (inverses.reshape(len(weights), -1) @ _outer_products(design).T)


def _slopes(log_alpha: FloatArray, counts: FloatArray, mu: FloatArray, design: FloatArray) -> FloatArray:
    """Of each gene's Cox-Reid adjusted log-likelihood, along the logarithm of its dispersion."""
    size = np.exp(-log_alpha)[:, None]
    terms = digamma(size) - digamma(counts + size) + np.log1p(mu / size) + (counts - mu) / (mu + size)
    weights = mu * size / (mu + size)
    return (size * terms + 0.5 * _leverages(design, weights) * weights / size).sum(axis=1)


def _dispersions(
    counts: FloatArray, mu: FloatArray, design: FloatArray, start: FloatArray, limits: FloatArray, prior_variance: float
) -> FloatArray:
    """Logarithms: the maximum that lies uphill of `start`, which is also the prior's mean."""

    def slopes(log_alpha: FloatArray, genes: IntArray) -> FloatArray:
        return _slopes(log_alpha, counts[genes], mu[genes], design) - (log_alpha - start[genes]) / prior_variance

    genes, flat = np.arange(len(start)), np.log(MIN_DISPERSION)
    near = np.clip(start, flat, limits[1])
    rises = slopes(near, genes) > 0
    # Without a prior, neither PyDESeq2's search nor DESeq2's leaves the flat, where there is no slope to follow.
    result = np.where(rises & ((start > flat) | np.isfinite(prior_variance)), limits[1], limits[0])
    genes = genes[(start > flat) | np.isfinite(prior_variance)]
    low, high, step = near.copy(), near.copy(), 1.0
    is_bracketed = np.zeros(len(start), bool)
    while len(genes):
        far = np.clip(near[genes] + np.where(rises[genes], step, -step), flat, limits[1])
        low[genes], high[genes] = np.minimum(near[genes], far), np.maximum(near[genes], far)
        is_bracketed[genes] = (slopes(far, genes) > 0) != rises[genes]
        near[genes], step = far, 2 * step
        genes = genes[~is_bracketed[genes] & (far > flat) & (far < limits[1])]
    if len(genes := np.flatnonzero(is_bracketed)):
        roots = find_root(slopes, (low[genes], high[genes]), args=(genes,), tolerances={"xatol": _TOLERANCE})
        result[genes] = np.where(roots.success, roots.x, near[genes])
    return result


def _coefficients(
    counts: FloatArray, factors: FloatArray, design: FloatArray, alpha: FloatArray, tolerance: float
) -> tuple[FloatArray, np.ndarray]:
    """By iteratively reweighted least squares. Also says which genes converged."""
    beta = np.log(counts / factors + 0.1) @ np.linalg.pinv(design).T
    size = 1 / alpha[:, None]
    constants = (gammaln(counts + size) - gammaln(counts + 1) - gammaln(size) + size * np.log(size)).sum(axis=1)
    deviances, converged = np.full(len(beta), np.inf), np.zeros(len(beta), bool)
    genes, mu = np.arange(len(beta)), np.maximum(factors * np.exp(beta @ design.T), _MIN_MU)
    for _ in range(_MAX_ROUNDS):
        own, weights = counts[genes], mu / (1 + mu / size[genes])
        targets = (weights * (np.log(mu / factors) + (own - mu) / mu)) @ design
        information = _information(design, weights) + _RIDGE * np.eye(design.shape[1])
        beta[genes] = np.linalg.solve(information, targets[:, :, None])[:, :, 0]
        mu = np.maximum(factors * np.exp(beta[genes] @ design.T), _MIN_MU)
        kernels = (own * np.log(mu) - (own + size[genes]) * np.log(size[genes] + mu)).sum(axis=1)
        previous, deviances[genes] = deviances[genes], -2 * (constants[genes] + kernels)
        is_bounded = np.abs(beta[genes]).max(axis=1) <= _MAX_COEFFICIENT
        converged[genes] = is_bounded & (abs(deviances[genes] - previous) <= tolerance * (abs(deviances[genes]) + 0.1))
        goes_on = is_bounded & ~converged[genes]
        genes, mu = genes[goes_on], mu[goes_on]
        if not len(genes):
            break
    return beta, converged


class BatchedInference(DefaultInference):
    def lin_reg_mu(
        self, counts: IntArray, size_factors: FloatArray, design_matrix: FloatArray, min_mu: float
    ) -> FloatArray:
        fitted = design_matrix @ (np.linalg.pinv(design_matrix) @ (counts / size_factors[:, None]))
        return np.maximum(size_factors[:, None] * fitted, min_mu)

    def irls(
        self, counts: IntArray, size_factors: FloatArray, design_matrix: FloatArray, disp: FloatArray, **options: Any
    ) -> tuple[FloatArray, FloatArray, FloatArray, np.ndarray]:
        genes = counts.shape[1]
        beta, converged = np.empty((genes, design_matrix.shape[1])), np.empty(genes, bool)
        mu, leverages = np.empty(counts.shape), np.empty(counts.shape)
        for block in _blocks(genes, design_matrix):
            own, alpha = counts[:, block].T.astype(np.float64), disp[block]
            beta[block], converged[block] = _coefficients(own, size_factors, design_matrix, alpha, options["beta_tol"])
            for gene in block.start + np.flatnonzero(~converged[block]):
                # After `maxiter` rounds of least squares, the library turns to a slower and surer optimiser.
                solved = irls_solver(counts[:, gene], size_factors, design_matrix, disp[gene], maxiter=1, **options)
                beta[gene], converged[gene] = solved[0], solved[3]
            mu[:, block] = size_factors[:, None] * np.exp(design_matrix @ beta[block].T)
            floored = np.maximum(mu[:, block].T, _MIN_MU)
            leverages[:, block] = _leverages(design_matrix, floored / (1 + floored * alpha[:, None]), _RIDGE).T
        return beta, np.maximum(mu, _MIN_MU), leverages, converged

    def alpha_mle(
        self,
        counts: IntArray,
        design_matrix: FloatArray,
        mu: FloatArray,
        alpha_hat: FloatArray,
        min_disp: float,
        max_disp: float,
        prior_disp_var: float = np.inf,
        **_: Any,
    ) -> tuple[FloatArray, np.ndarray]:
        result, limits = np.empty(len(alpha_hat)), np.log([min_disp, max_disp])
        for block in _blocks(len(result), design_matrix):
            own, means = (np.ascontiguousarray(each[:, block].T, np.float64) for each in (counts, mu))
            result[block] = _dispersions(own, means, design_matrix, np.log(alpha_hat[block]), limits, prior_disp_var)
        return np.exp(result), np.ones(len(result), bool)

    def wald_test(
        self,
        design_matrix: FloatArray,
        disp: FloatArray,
        lfc: FloatArray,
        mu: FloatArray,
        contrast: FloatArray,
        **_: Any,
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Two-sided. A mean counts as half a read at least, as in DESeq2; PyDESeq2 has no such floor here."""
        errors, fitted = np.full(len(disp), np.nan), np.flatnonzero(np.isfinite(disp))
        for block in _blocks(len(fitted), design_matrix):
            genes = fitted[block]
            means = np.maximum(mu[:, genes].T, _MIN_MU)
            information = _information(design_matrix, means / (1 + means * disp[genes, None]))
            weights = np.linalg.inv(information + _RIDGE * np.eye(len(contrast))) @ contrast
            errors[genes] = np.sqrt(np.einsum("gi,gij,gj->g", weights, information, weights))
        statistics = lfc @ contrast / errors
        return 2 * ndtr(-np.abs(statistics)), statistics, errors

    def dispersion_trend_gamma_glm(self, covariates: Any, targets: Any) -> tuple[FloatArray, FloatArray, bool]:
        """Without the genes whose dispersion is as good as zero, as in DESeq2. PyDESeq2 drops them only after they have
        lowered a first fit, which leaves some q-values a third off R's."""
        used = targets > MIN_DISPERSION
        coefficients, _, converged = super().dispersion_trend_gamma_glm(covariates[used], targets[used])
        return coefficients, coefficients[0] + coefficients[1] * covariates.to_numpy(), converged
