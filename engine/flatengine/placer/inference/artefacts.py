"""Telling introns from artefacts, by a mixture that is fitted to each run's new junctions. Beyond Lou et al. 2011.

A spliceosome takes few motifs, and an artefact heeds none. So a junction with any other motif is a *decoy*: it is
almost surely an artefact, and shows what artefacts look like in this library. Each junction is an intron or one of
three artefacts, with prior odds that follow its signs x, and each of these classes has its own shares of the motifs:

    P(class c | x) ∝ exp(β_c · x), with β = 0 for an intron
    P(motif | x) = Σ P(class c | x) × share_c(motif)

That is a latent class model with covariates. EM fits β and the shares to the motifs alone, with normal and Dirichlet
priors, which decide where a run has too few junctions to.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.placer.inference.artefact_signs import Signs
from flatengine.placer.priors.catalogue import DECOY, MAJOR


class Artefact(NamedTuple):
    doubt: str  # as the junction table names it
    is_possible: Callable[[Signs], NDArray[np.bool_]]
    coefficients: dict[str, tuple[float, float]]  # by sign, the prior's mean and standard deviation, in nats
    motif_shares: tuple[float, float, float]  # the prior's, of major, minor and decoy motifs


# The priors are guesses, set with the tuning sets of docs/benchmarks.md in view. Each constant, which is the
# artefact's rate, has a wide one.
_POOR_FIT = 15.0  # nats: two or three mismatches in every witness, as reads from a copy that the genome lacks have
ARTEFACTS = (
    # Two sequences joined while the library was made: seldom twice, and most often in abundant RNAs.
    Artefact(
        "chimera",
        lambda signs: signs["constant"] > 0,
        {
            "constant": (-5, 3),
            "fragments": (-3, 0.3),
            "rarity": (0.25, 0.15),
            "misfit": (0.05, 0.03),
            "length": (-0.5, 0.1),
            "shared ends": (-2, 0.5),
        },
        (0.2, 0.1, 0.7),
    ),
    # A read pieced together from two copies of a repeat. The join can slide, and so often finds a usual motif.
    Artefact(
        "repeat",
        lambda signs: (signs["likeness"] > 0) | (signs["misfit"] > _POOR_FIT),
        {
            "constant": (-6, 2),
            "fragments": (-1, 0.1),
            "likeness": (0.5, 0.06),
            "misfit": (0.1, 0.03),
            "broken": (1, 0.3),
            "length": (-0.5, 0.1),
            "shared ends": (-2, 0.5),
        },
        (0.5, 0.3, 0.2),
    ),
    # A true intron, moved by a few bases to absorb an error or a variant beside it.
    Artefact(
        "position",
        lambda signs: signs["near"] > 0,
        {"constant": (-1, 2), "fragments": (-1, 0.3), "rarity": (0.3, 0.1), "misfit": (0.1, 0.03)},
        (0.05, 0.05, 0.9),
    ),
)
_INTRON_MOTIF_SHARES = (0.98, 0.015, 0.005)  # A guess, after the annotations of plants and animals.
_MOTIF_PSEUDOCOUNTS = (200, 10, 10, 10)  # junctions, for introns and for each artefact. A guess.

_ITERATIONS = 60
_MAX_STEP = 1.0  # nats by which an iteration may move a coefficient
_PLAIN_PROBABILITY = 0.999  # a junction with the major motif that the prior is so sure of teaches little,
_PLAIN_SAMPLE = 1_000  # and so many of them stand for the rest


class _Design(NamedTuple):
    """One artefact's signs, for the junctions that could be it."""

    rows: IntArray
    signs: FloatArray


def _designs(signs: Signs) -> list[_Design]:
    possible = (np.flatnonzero(artefact.is_possible(signs)) for artefact in ARTEFACTS)
    return [
        _Design(rows, np.column_stack([signs[name][rows] for name in artefact.coefficients]))
        for artefact, rows in zip(ARTEFACTS, possible, strict=True)
    ]


def _normalised(weights: FloatArray) -> FloatArray:
    return weights / weights.sum(axis=0)


@dataclass(frozen=True)
class ArtefactModel:
    """Its classes are an intron, and then `ARTEFACTS`."""

    coefficients: tuple[FloatArray, ...]  # by artefact
    motif_shares: FloatArray  # by class and kind of motif

    def _priors(self, designs: list[_Design], count: int) -> FloatArray:
        """P(class | signs), by class and junction."""
        odds = np.zeros((1 + len(designs), count))
        odds[0] = 1
        for row, design, coefficients in zip(odds[1:], designs, self.coefficients, strict=True):
            row[design.rows] = np.exp(design.signs @ coefficients)
        return _normalised(odds)

    def posteriors(self, signs: Signs, motifs: IntArray, intron_log_odds: FloatArray | None = None) -> FloatArray:
        """By class and junction. `intron_log_odds` is any further evidence for an intron, in nats."""
        weights = self._priors(_designs(signs), len(motifs)) * self.motif_shares[:, motifs]
        weights[0] *= 1 if intron_log_odds is None else np.exp(intron_log_odds)
        return _normalised(weights)

    def targets_per_decoy(self) -> FloatArray:
        """By artefact, how many have a spliceosome's motif for each that is a decoy."""
        return 1 / self.motif_shares[1:, DECOY] - 1


_PRIORS = [np.array(list(artefact.coefficients.values()), np.float64).T for artefact in ARTEFACTS]
PRIOR_MODEL = ArtefactModel(
    tuple(means for means, _ in _PRIORS), np.array([_INTRON_MOTIF_SHARES, *(each.motif_shares for each in ARTEFACTS)])
)


def _thinned(signs: Signs, motifs: IntArray, weights: FloatArray) -> FloatArray:
    """The weights, with those of the plain introns gathered on an even sample of them."""
    introns = PRIOR_MODEL.posteriors(signs, motifs)[0]
    plain = np.flatnonzero((motifs == MAJOR) & (introns > _PLAIN_PROBABILITY))
    plain = plain[introns[plain].argsort(kind="stable")]
    step = len(plain) // _PLAIN_SAMPLE + 1
    thinned = weights.copy()
    thinned[plain] = 0
    thinned[plain[::step]] = np.bincount(np.arange(len(plain)) // step, weights[plain])
    return thinned


def fit_artefacts(signs: Signs, motifs: IntArray, weights: FloatArray) -> ArtefactModel:
    """The posterior's mode, by EM with one Newton step for each artefact's coefficients in each iteration.

    `motifs` are the junctions' kinds of motif, and `weights` their probabilities but for artefacts.
    """
    weights = _thinned(signs, motifs, weights)
    kept = np.flatnonzero(weights)
    designs = _designs({name: values[kept] for name, values in signs.items()})
    motifs, weights = motifs[kept], weights[kept]
    is_motif = motifs[:, None] == np.arange(len(_INTRON_MOTIF_SHARES))
    pseudocounts = PRIOR_MODEL.motif_shares * np.array(_MOTIF_PSEUDOCOUNTS)[:, None]
    model = PRIOR_MODEL
    for _ in range(_ITERATIONS):
        priors = model._priors(designs, len(motifs))
        posteriors = _normalised(priors * model.motif_shares[:, motifs])
        counts = pseudocounts + (posteriors * weights) @ is_motif
        coefficients = []
        for number, ((rows, x), (means, deviations)) in enumerate(zip(designs, _PRIORS, strict=True)):
            prior, posterior, old = priors[number + 1, rows], posteriors[number + 1, rows], model.coefficients[number]
            gradient = (weights[rows] * (posterior - prior)) @ x - (old - means) / deviations**2
            curvature = x.T * (weights[rows] * prior * (1 - prior)) @ x + np.diag(deviations**-2)
            step = np.linalg.solve(curvature, gradient)
            coefficients.append(old + step / max(np.abs(step).max() / _MAX_STEP, 1))
        model = ArtefactModel(tuple(coefficients), _normalised(counts.T).T)
    return model
