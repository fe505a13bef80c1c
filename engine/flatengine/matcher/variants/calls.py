"""A library's ploidy, and what is called under it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.core.words import counted
from flatengine.matcher.summary import LibraryPloidy, Ploidy
from flatengine.matcher.variants.genotypes import SUBSTITUTION, Priors, Weighed, learn_priors, posteriors
from flatengine.matcher.variants.likelihoods import TINY
from flatengine.matcher.variants.observations import SPANNING, Counts
from flatengine.matcher.variants.sites import MAX_ALLELES

# A library is diploid if so many of its substitutions are in about half of the reads, if they are this share of all,
# and this share of those that are in neither few reads nor nearly all. A guess: in a person they are about 60% of all.
_MIN_HALVES, _MIN_SHARE_OF_ALL, _MIN_SHARE_OF_MIXED, _FEW = 3, 0.15, 0.75, 0.12
_HALF_TOLERANCE, _HALF_ERRORS = 0.06, 1.5  # "about" is within that share and so many standard errors. A guess.
# A genome of more bases is taken for diploid, until so many substitutions can tell. A guess: above any bacterium's.
_LARGE_GENOME, _TELLING_SUBSTITUTIONS = 15_000_000, 10
# Reads at a site of a diploid, below which a minority is taken for an artefact. A guess: fewer than amplicons have.
_MOSAIC_DEPTH = 200
_SURE_LOCUS = 0.9  # the probability of a hit, below which its read may be from elsewhere. A guess.
_CALLED = 0.5001  # an allele is called if it is more likely than not
# A few reads may all be copies of one molecule that PCR miscopied, so their allele must have this probability. A guess.
_SURE = 0.99
_MINORITY_READS = 15  # fewer are few for a minority. Of 500 reads, one of 5% has so many 99 times in 100.
_FAMILY_READS = 5  # and fewer than this for any indel, if they all begin at one place. A guess.
_MAX_QUALITY = 999
_IS_OWN = np.eye(MAX_ALLELES, dtype=bool)


class Coverage(NamedTuple):
    genome: int  # its bases
    bases: FloatArray  # of those, the ones at which the library would show a variant, and a minority
    run_rates: FloatArray  # runs of each length, for each base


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


def guess_ploidy(
    calls: Calls, reads: FloatArray, is_substitution: NDArray[np.bool_], is_large: bool
) -> tuple[Ploidy, str]:
    """Diploid or haploid, and why. `calls` must allow halves and minorities, and `reads` are by site and allele."""
    is_counted = is_substitution & (calls.probability[:, 1] > 0.5)
    depths = np.maximum(reads[is_counted].sum(1), 1)
    distances = np.abs(reads[is_counted, 1] / depths - 0.5)
    is_mixed = distances < 0.5 - _FEW
    halves = np.count_nonzero(is_mixed & (distances <= _HALF_TOLERANCE + _HALF_ERRORS * 0.5 / np.sqrt(depths)))
    if is_large and max(halves, len(depths) - halves / _MIN_SHARE_OF_ALL) < _TELLING_SUBSTITUTIONS:
        return Ploidy.DIPLOID, "the genome is larger than a bacterium's, and no substitutions show otherwise"
    if not len(depths):
        return Ploidy.HAPLOID, "no substitution shows otherwise"
    is_diploid = halves >= max(_MIN_HALVES, _MIN_SHARE_OF_ALL * len(depths), _MIN_SHARE_OF_MIXED * is_mixed.sum())
    found, where = (halves, "about half") if is_diploid else (np.count_nonzero(~is_mixed), "all")
    verb = "is" if found == 1 else "are"
    reason = f"{found:,} of {counted(len(depths), 'substitution')} {verb} in {where} of the reads"
    return Ploidy.DIPLOID if is_diploid else Ploidy.HAPLOID, reason


def call(weighed: Weighed, priors: Priors, ploidy: Ploidy, is_given: bool, counts: Counts) -> Calls:
    """Where the ploidy `is_given`, a minority has its probability but is not called."""
    alone, halves, mixed = posteriors(weighed, priors).transpose(1, 0, 2, 3)
    halves = halves + halves.transpose(0, 2, 1)
    as_alone, as_half, as_major, as_minor = alone.sum(2), halves.sum(2), mixed.sum(2), mixed.sum(1)
    may_be_minor = (counts.reads[:, :, SPANNING].sum(1) >= _MOSAIC_DEPTH)[:, None] | (ploidy is not Ploidy.DIPLOID)
    # If every read of an allele may be from another copy of a repeat, so may the allele.
    is_here = np.where((counts.surest > 0) & (counts.surest < _SURE_LOCUS), counts.surest, 1).astype(float)
    # Summed apart, since 1 − P would lose its digits.
    without = ~(_IS_OWN[:, :, None] | _IS_OWN[:, None])
    absent = np.einsum("sij,aij->sa", alone + halves / 2 + mixed, without) + as_minor * ~may_be_minor
    absent += (1 - absent) * (1 - is_here)
    ways = np.array([as_minor * may_be_minor, as_half, as_alone + as_major]) * is_here
    present, way = ways.sum(0), ways.argmax(0)
    wrong = absent + np.where(np.arange(3)[:, None, None] == way, 0, ways).sum(0)
    pairs = halves + mixed + mixed.transpose(0, 2, 1)
    share = (as_alone + (pairs * weighed.shares).sum(2)) / (as_alone + pairs.sum(2) + TINY)
    reads = counts.reads[:, :, :SPANNING].sum(1)
    may_be_slip = (reads < _FAMILY_READS) & (weighed.origins < 2) & (weighed.classes != SUBSTITUTION)
    is_common = ways[1:].sum(0) > np.where(may_be_slip, _SURE, _CALLED)
    is_present = present > np.where(reads < _MINORITY_READS, _SURE, _CALLED)
    called = is_common | (is_present & (not is_given))
    copies = way if ploidy is Ploidy.DIPLOID else np.minimum(way, 1)
    return Calls(present.clip(0, 1), _phred(absent), called, copies.astype(np.int8), _phred(wrong), share)


def call_library(
    name: str, weighed: Weighed, counts: Counts, given: int | None, coverage: Coverage
) -> tuple[Calls, LibraryPloidy, Priors]:
    """`counts` are of the weighed sites, and `given` is the ploidy if the user set it."""
    priors = learn_priors(weighed, coverage.bases, coverage.run_rates, may_halve=given != 1)
    if given:
        ploidy, reason = Ploidy.HAPLOID if given == 1 else Ploidy.DIPLOID, "as was set"
    else:
        trial, reads = call(weighed, priors, Ploidy.MIXED, False, counts), counts.reads[:, :, :SPANNING].sum(1)
        ploidy, reason = guess_ploidy(
            trial, reads, weighed.classes[:, 1] == SUBSTITUTION, coverage.genome > _LARGE_GENOME
        )
        if ploidy is Ploidy.HAPLOID:
            priors = learn_priors(weighed, coverage.bases, coverage.run_rates, may_halve=False)
    calls = call(weighed, priors, ploidy, bool(given), counts)
    minorities = int((calls.called & (calls.copies == 0)).any(1).sum())
    if ploidy is Ploidy.HAPLOID and not given and minorities:
        ploidy, reason = Ploidy.MIXED, f"more than one allele was found at {counted(minorities, 'site')}"
    return calls, LibraryPloidy(name, ploidy, reason), priors
