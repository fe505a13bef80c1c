"""The probability of a junction. It is beyond Lou et al. 2011, who list the junctions of each pair's best placement.

That its reads are *aligned* rightly is the probability of their locus, times the lower of two more: of the intron's
position, and that no variant or error explains their overhangs. Times the probability that it is no artefact, from
`artefacts.py`, that is the junction's. An annotated junction is doubted only for its locus and its position.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln, logit

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.genome.index import Genome
from flatengine.placer.inference.artefact_signs import find_signs
from flatengine.placer.inference.artefacts import ARTEFACTS, PRIOR_MODEL, fit_artefacts
from flatengine.placer.inference.junction_support import JunctionSupport
from flatengine.placer.inference.pair_support import other_fragments
from flatengine.placer.priors.catalogue import DECOY, MAJOR, Catalogue
from flatengine.placer.priors.junction_frequency import PSEUDOCOUNT
from flatengine.placer.summary import FalseCalls

DOUBTS = ("locus", "position", "variant", "chimera", "repeat")
_ARTEFACT_DOUBTS = [DOUBTS.index(artefact.doubt) for artefact in ARTEFACTS]

# c of `_locus_probabilities`, in fragments. Measured on simulated plant and human reads, where 0.3 to 1 fit alike.
_LOCUS_CONCENTRATION = 0.5
# The log-odds of a locus count for this share, since a fault in the abundances of a family of genes misleads all its
# reads together. Measured on simulated plant and human reads.
_LOCUS_TRUST = 0.5
# The factor on the odds against a lone fragment, for the alignments that the search did not list. Measured likewise.
_LONE_DOUBT = 2.0
_USUAL_OVERHANG_QUANTILE = 0.9  # of the junctions' longest overhangs: what the reads' length allows. A guess.
_NEAR_END_SHARE = 1e-3  # of introns, so near a transcript's end that no overhang is longer than a given one. A guess.
_DEEP = 10  # fragments; the run's own rate of rare introns counts half at this depth, and fully far above it. A guess.
_RATE_PSEUDOCOUNTS = 20  # introns, with model 3's rate. A guess.
_MIN_TESTED = 0.01  # a junction whose reads are aligned with a lower probability is not tested for artefacts
# The search picks an artefact's ends for their good flanks too, so these count for less than their log-odds. A guess.
_FLANK_WEIGHT, _MAX_FLANK_SCORE = 0.5, 6.0


def _locus_probabilities(support: JunctionSupport, entries: IntArray) -> FloatArray:
    """That some fragment takes the junction: the surest one, or another.

    Multireads err together, since all rest on the same abundances. So the number of the others is not Poisson, but
    negative binomial: with a mean of r, none takes it with probability (1 + r / c)^-c.
    """
    surest = support.surest[entries]
    others = np.maximum(support.fragments[entries] - surest, 0)
    return 1 - (1 - surest) * (1 + others / _LOCUS_CONCENTRATION) ** -_LOCUS_CONCENTRATION


def _variant_log_odds(catalogue: Catalogue, support: JunctionSupport, entries: IntArray) -> FloatArray:
    """That the f witnesses lack the intron, and differ from the genome instead, where m other pairs pass.

    Let ε be the likelihood of that for the best witness. The odds against an intron of prior odds o are ε / o if the
    difference is in the sample, and so in each witness. If it is an error, which each makes anew, they are
    (m + α) / α × Π ε (m + i) / i times that, for i from 1 to f - 1. The higher counts. It is divided by the
    probability that the other witnesses of an intron have no longer overhang.
    """
    witnesses, others = np.maximum(support.witnesses[entries], 1), other_fragments(catalogue, entries)
    overhangs, further = support.overhang[entries], witnesses - 1
    rival = np.log(support.rival[entries].clip(np.finfo(float).tiny))
    repeated = further * rival + gammaln(others + witnesses) - gammaln(others + 1) - gammaln(witnesses)
    errors = np.log1p(others / PSEUDOCOUNT) + np.minimum(repeated, 0)

    seen = overhangs[support.witnesses[entries] > 0]
    usual = np.quantile(seen, _USUAL_OVERHANG_QUANTILE) if len(seen) else 1
    none_longer = _NEAR_END_SHARE + (1 - _NEAR_END_SHARE) * np.minimum(overhangs / usual, 1) ** further
    return rival - np.log(catalogue.sites.entries["prior_odds"][entries] * none_longer) + np.maximum(errors, 0)


def _rare_intron_rate(catalogue: Catalogue, support: JunctionSupport, aligned: FloatArray) -> float:
    """The run's own α of model 3: how many introns that just one fragment takes a deep gene has, for each usual one.

    Tissues differ in how sloppily they splice, and a spike-in does not splice at all.
    """
    entries = catalogue.entries
    is_rare = (support.witnesses[entries] == 1) & (other_fragments(catalogue, entries) >= _DEEP)
    rare = aligned[is_rare & (catalogue.scores.motifs != DECOY)].sum()
    usual = aligned[support.fragments[entries] >= _DEEP].sum()
    return float((rare + _RATE_PSEUDOCOUNTS * PSEUDOCOUNT) / (usual + _RATE_PSEUDOCOUNTS))


def _aligned(catalogue: Catalogue, support: JunctionSupport) -> FloatArray:
    """By each of the first three `DOUBTS` and by junction, the probability that the doubt is unfounded."""
    entries = catalogue.entries
    taken, position = _locus_probabilities(support, entries), support.surest_position[entries]
    locus = expit(_LOCUS_TRUST * logit(np.minimum(taken / np.maximum(position, 1e-30), 1)))
    tested = np.flatnonzero(~catalogue.annotated & (locus * position > _MIN_TESTED))
    variant_odds = np.full(len(entries), -np.inf)
    variant_odds[tested] = _variant_log_odds(catalogue, support, entries[tested])
    rate = _rare_intron_rate(catalogue, support, locus * np.minimum(position, expit(-variant_odds)))
    others = other_fragments(catalogue, entries)
    variant_odds -= others / (others + _DEEP) * np.log(rate / PSEUDOCOUNT)
    unlisted = np.log(_LONE_DOUBT) * (~catalogue.annotated & (support.witnesses[entries] <= 1))
    return np.stack([locus, expit(logit(position) - unlisted), expit(-variant_odds - unlisted)])


@dataclass(frozen=True)
class JunctionCalls:
    """The arrays are by junction of the catalogue."""

    probabilities: FloatArray  # to four places, as they are stored
    doubts: IntArray  # the likeliest reason, if it is false, as an index into DOUBTS
    locus: FloatArray  # the probability that it is in this copy of its gene
    aligned: FloatArray  # the probability but for artefacts
    is_decoy: NDArray[np.bool_]  # it is new, and has no spliceosome's motif
    as_target: FloatArray  # a decoy's probability, if it had the major motif
    targets: FloatArray  # the artefacts with a spliceosome's motif that a decoy stands for

    def false_calls(self, min_probability: float) -> FalseCalls:
        """The artefacts among the called junctions are estimated twice, and the higher number is stated."""
        called = self.probabilities >= min_probability
        passes = self.is_decoy & (self.as_target >= min_probability)
        artefacts = (self.aligned - self.probabilities) * called
        by_model, by_decoys = artefacts[~self.is_decoy].sum(), self.targets[passes].sum()
        return FalseCalls(
            expected=round(float((1 - self.probabilities[called]).sum() + max(by_decoys - by_model, 0)), 2),
            decoys=int((self.is_decoy & (self.aligned >= min_probability)).sum()),
            passing_decoys=int(passes.sum()),
            artefacts_by_model=round(float(by_model), 2),
            artefacts_by_decoys=round(float(by_decoys), 2),
        )


def call_junctions(genome: Genome, catalogue: Catalogue, support: JunctionSupport, fits: bool = True) -> JunctionCalls:
    """The catalogue must hold the run's counts. Unless it `fits` the model of artefacts, that is its prior."""
    unfounded = _aligned(catalogue, support)
    aligned = unfounded[0] * unfounded[1:].min(axis=0)
    tested = np.flatnonzero(~catalogue.annotated & (aligned > _MIN_TESTED))
    signs, motifs = find_signs(genome, catalogue, support, aligned, tested), catalogue.scores.motifs[tested]
    model = fit_artefacts(signs, motifs, aligned[tested]) if fits else PRIOR_MODEL

    # Other introns than the spliceosome's do not share its flanks.
    flanks = _FLANK_WEIGHT * catalogue.scores.flanks[tested].clip(-_MAX_FLANK_SCORE, _MAX_FLANK_SCORE)
    posteriors = model.posteriors(signs, motifs, flanks * (motifs != DECOY))
    probabilities, doubts = aligned.copy(), np.zeros((len(DOUBTS), len(aligned)))
    probabilities[tested] *= posteriors[0]
    doubts[: len(unfounded)] = 1 - unfounded
    for doubt, artefact in zip(_ARTEFACT_DOUBTS, posteriors[1:], strict=True):
        doubts[doubt, tested] += artefact

    is_decoy, as_target, targets = np.zeros(len(aligned), bool), np.zeros(len(aligned)), np.zeros(len(aligned))
    is_decoy[tested] = motifs == DECOY
    as_target[tested] = aligned[tested] * model.posteriors(signs, np.full(len(tested), MAJOR), flanks)[0]
    targets[tested] = aligned[tested] * (model.targets_per_decoy() @ posteriors[1:])
    return JunctionCalls(
        probabilities.round(4), doubts.argmax(axis=0), unfounded[0], aligned, is_decoy, as_target, targets
    )
