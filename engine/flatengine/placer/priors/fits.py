"""What model 2 needs to know of a chunk's pairs, which it visits many times."""

import numpy as np

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import row_argmax, row_ids, row_maxima, row_softmax
from flatengine.placer.evidence.columns import Evidence
from flatengine.placer.evidence.likelihood import log_likelihoods
from flatengine.placer.evidence.records import Records
from flatengine.placer.evidence.store import Fits, UniquePairs

# Loci whose introns and mate gaps are within these odds of the best fit alike. The counts of a rare junction drift that
# far apart between identical copies, which all their pairs would then show. Measured on simulated pairs.
_ALIKE_ODDS = 100


def _first_loci(evidence: Evidence) -> IntArray:
    """By candidate, the locus of its first mate, numbered through all pairs."""
    records, offsets = evidence.candidates.records, evidence.candidates.offsets
    return np.unique(row_ids(offsets) << 16 | records["loci"][:, 0] + 1, return_inverse=True)[1]


def coverage_weights(evidence: Evidence) -> FloatArray:
    """How much each candidate adds to the coverage: up to one fragment for each locus of the pair's first mate.

    Within a locus the weight is shared by the posteriors p. The locus's fit is its log-likelihood without the bases'
    term, Σ p (log-weight - sequence_loglik - ln p), and its weight is exp(its fit - the pair's best fit). So copies
    that differ by a mismatch or two get 1 each, and a locus that needs an unlikely intron or mate gap gets little.
    """
    records, offsets = evidence.candidates.records, evidence.candidates.offsets
    loci = _first_loci(evidence)
    log_weights = log_likelihoods(records) + evidence.priors.junctions
    within_locus = np.exp(log_weights - row_maxima(log_weights, offsets)) + 1e-100
    within_locus /= np.bincount(loci, within_locus)[loci]
    fits = np.bincount(loci, within_locus * (log_weights - records["sequence_loglik"] - np.log(within_locus)))[loci]
    return within_locus * np.exp(fits - row_maxima(fits, offsets))


def unique_pairs(records: Records, indices: IntArray, molecules: FloatArray) -> UniquePairs:
    """`indices` are of the candidates that are their pairs' only ones."""
    own = records.take(indices)
    return UniquePairs(indices, own["locus_key"], own["reverse"][:, 0], molecules)


def fits_of(evidence: Evidence, weights: FloatArray) -> Fits:
    """For pairs with several candidates, and their `coverage_weights`."""
    records, offsets, loci = evidence.candidates.records, evidence.candidates.offsets, _first_loci(evidence)
    factors = 1 / np.maximum(np.bincount(loci, weights), 1 / _ALIKE_ODDS)[loci]
    likelihoods = row_softmax(log_likelihoods(records) + evidence.priors.junctions + np.log(factors), offsets)
    # A CIGAR of matches and introns alone has an operation for each block, and for each gap between its blocks.
    plain_operations = 2 * np.diff(evidence.blocks.offsets) - np.count_nonzero(records["operations"], axis=1)
    is_plain = records["operations"].sum(axis=1) == plain_operations
    return Fits(
        offsets=offsets,
        locus_keys=records["locus_key"],
        reverse=records["reverse"][:, 0],
        fits=weights * factors,
        likelihoods=likelihoods,
        is_plain=is_plain[row_argmax(likelihoods, offsets)],
    )
