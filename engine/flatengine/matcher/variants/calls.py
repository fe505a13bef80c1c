"""A library's ploidy, and what is called under it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.core.words import counted
from flatengine.matcher.summary import Ploidy
from flatengine.matcher.variants.genotypes import ALONE, HALF, MINORITY, SUBSTITUTION, Priors, Weighed, posteriors
from flatengine.matcher.variants.likelihoods import TINY
from flatengine.matcher.variants.sites import MAX_ALLELES

# A library is diploid if so many of its substitutions are in half of the reads, if they are this share of all, and if
# they outnumber the large minorities. A guess: in a person they are about 60%.
_MIN_HALVES, _MIN_HALF_SHARE, _LARGE_MINORITY = 2.5, 0.15, 0.15
# Reads at a site of a diploid, below which a minority is taken for an artefact. A guess: fewer than amplicons have.
_MOSAIC_DEPTH = 200
_MAX_QUALITY = 999
_IS_OWN = np.eye(MAX_ALLELES, dtype=bool)


class Calls(NamedTuple):
    """[site, allele]."""

    probability: FloatArray
    quality: FloatArray
    called: NDArray[np.bool_]
    copies: NDArray[np.int8]  # 0 for a minority
    genotype_quality: FloatArray
    share: FloatArray


def _phred(chances: FloatArray) -> FloatArray:
    return np.clip(-10 * np.log10(chances + TINY), 0, _MAX_QUALITY)


def guess_ploidy(weighed: Weighed, priors: Priors) -> tuple[Ploidy, str]:
    """Diploid or haploid, and why. `priors` must allow halves."""
    substitutions = weighed.take(weighed.classes[:, 1] == SUBSTITUTION)
    chances = posteriors(substitutions, priors)
    halves, whole = chances[:, HALF].sum(), chances[:, ALONE, 1:].sum()
    minorities = (chances[:, MINORITY] * (substitutions.shares < 1 - _LARGE_MINORITY)).sum()
    total = halves + whole + minorities
    is_diploid = halves >= max(_MIN_HALVES, _MIN_HALF_SHARE * total, minorities)
    if total < 0.5:
        return Ploidy.HAPLOID, "no substitution shows otherwise"
    found, where = (halves, "about half") if is_diploid else (whole, "all")
    verb = "is" if round(found) == 1 else "are"
    reason = f"{found:,.0f} of {counted(round(total), 'substitution')} {verb} in {where} of the reads"
    return Ploidy.DIPLOID if is_diploid else Ploidy.HAPLOID, reason


def call(weighed: Weighed, priors: Priors, ploidy: Ploidy, is_given: bool, depths: FloatArray) -> Calls:
    """Where the ploidy `is_given`, a minority has its probability but is not called."""
    alone, halves, mixed = posteriors(weighed, priors).transpose(1, 0, 2, 3)
    halves = halves + halves.transpose(0, 2, 1)
    as_alone, as_half, as_major, as_minor = alone.sum(2), halves.sum(2), mixed.sum(2), mixed.sum(1)
    may_be_minor = np.full((len(depths), 1), True) if ploidy is not Ploidy.DIPLOID else depths[:, None] >= _MOSAIC_DEPTH
    # Summed apart, since 1 − P would lose its digits.
    without = ~(_IS_OWN[:, :, None] | _IS_OWN[:, None])
    absent = np.einsum("sij,aij->sa", alone + halves / 2 + mixed, without) + as_minor * ~may_be_minor
    ways = np.array([as_minor * may_be_minor, as_half, as_alone + as_major])
    present, way = ways.sum(0), ways.argmax(0)
    wrong = absent + np.where(np.arange(3)[:, None, None] == way, 0, ways).sum(0)
    pairs = halves + mixed + mixed.transpose(0, 2, 1)
    share = (as_alone + (pairs * weighed.shares).sum(2)) / (as_alone + pairs.sum(2) + TINY)
    called = (ways[1:].sum(0) if is_given else present) > 0.5
    copies = way if ploidy is Ploidy.DIPLOID else np.minimum(way, 1)
    return Calls(present.clip(0, 1), _phred(absent), called, copies.astype(np.int8), _phred(wrong), share)
