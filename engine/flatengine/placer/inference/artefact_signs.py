"""The signs by which a junction's reads and sequence point to an artefact. None depends on its motif, so that
`artefacts.py` can learn what each is worth from the decoys."""

import numpy as np

from flatengine.core.arrays import FloatArray, IntArray, expand_ranges
from flatengine.genome.index import Genome
from flatengine.placer.evidence.records import MAX_INTRON, MIN_INTRON
from flatengine.placer.inference.junction_support import JunctionSupport
from flatengine.placer.inference.pair_support import other_fragments
from flatengine.placer.models.splice_sites import site_bases
from flatengine.placer.priors.catalogue import Catalogue, introns_of

Signs = dict[str, FloatArray]

_FLANK_BASES = 24  # compared on each side of the two ends. A guess: about an overhang that a seed needs.
_CHANCE_MATCHES = 11  # of those. From the binomial: unrelated sequences, 30% alike, have more in 3% of cases.
_MAX_SEQUENCE_COST = 50.0  # nats; a worse fit says no more. A guess.
_NEAR = 10  # bases, at each end; a variant or an error seldom moves a splice site further. A guess.
_BATCH = 20_000  # junctions


def _likeness(genome: Genome, keys: IntArray) -> FloatArray:
    """The matches, beyond chance, between the bases around each intron's start and those around its end."""
    parts = []
    for batch in np.array_split(keys, len(keys) // _BATCH + 1):
        starts, ends = (site_bases(genome, each, _FLANK_BASES, 2 * _FLANK_BASES) for each in introns_of(batch))
        matches = (starts == ends).reshape(-1, 2, _FLANK_BASES).sum(axis=2)
        parts.append(np.maximum(matches - _CHANCE_MATCHES, 0).sum(axis=1))
    return np.concatenate(parts).astype(np.float64)


def _stronger_within(
    positions: IntArray, strengths: FloatArray, own: IntArray, reach: int
) -> tuple[IntArray, IntArray]:
    """The stronger junctions within `reach` of each of `own`, as pairs of an index into `own` and a junction."""
    order = np.flatnonzero(strengths > 0)
    order = order[positions[order].argsort(kind="stable")]
    firsts, stops = (positions[order].searchsorted(positions[own] + step) for step in (-reach, reach + 1))
    rows, others = np.arange(len(own)).repeat(stops - firsts), order[expand_ranges(firsts, stops - firsts)]
    is_stronger = strengths[others] > strengths[own][rows]
    return rows[is_stronger], others[is_stronger]


def _neighbours(keys: IntArray, strengths: FloatArray, own: IntArray) -> tuple[FloatArray, FloatArray]:
    """For each junction of `own`: whether a stronger one is near it at both ends; and if not, how many of its ends
    stronger ones share."""
    starts, ends = introns_of(keys)
    rows, others = _stronger_within(starts, strengths, own, _NEAR)
    near = np.bincount(rows, np.abs(ends[others] - ends[own][rows]) <= _NEAR, len(own)) > 0
    shared = np.zeros(len(own))
    for positions in (starts, ends):
        shared += np.bincount(_stronger_within(positions, strengths, own, 0)[0], minlength=len(own)) > 0
    return near.astype(np.float64), shared * ~near


def find_signs(
    genome: Genome, catalogue: Catalogue, support: JunctionSupport, aligned: FloatArray, tested: IntArray
) -> Signs:
    """Of the junctions `tested`. `aligned` is every junction's probability but for artefacts.

    A junction is stronger than another if it is annotated, or probable and has more fragments.
    """
    entries, keys = catalogue.entries[tested], catalogue.keys[tested]
    strengths = np.where(catalogue.annotated, np.inf, support.fragments[catalogue.entries] * (aligned > 0.5))
    near, shared_ends = _neighbours(catalogue.keys, strengths, tested)
    starts, ends = introns_of(keys)
    has_witness = support.witnesses[entries] > 0
    return {
        "constant": np.ones(len(tested)),
        # ln of its distinct fragments, and of the pairs at its busier end for each that takes it
        "fragments": np.log(np.maximum(support.witnesses[entries], 1)),
        "rarity": np.log1p(
            other_fragments(catalogue, entries) / np.maximum(catalogue.sites.entries["reads"][entries], 1)
        ),
        # the log-odds of its length, for an intron against a join that is as likely at every scale
        "length": catalogue.scores.lengths[tested] + np.log((ends - starts) * np.log(MAX_INTRON / MIN_INTRON)),
        "shared ends": shared_ends,
        "near": near,
        "likeness": _likeness(genome, keys),
        # nats that even its cleanest witness loses to mismatches, indels and clips
        "misfit": np.minimum(support.sequence_cost[entries], _MAX_SEQUENCE_COST) * has_witness,
        "broken": (support.is_broken[entries] & has_witness).astype(np.float64),
    }
