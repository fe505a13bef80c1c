"""Reads of one strand that begin at one place, which may be copies of one molecule.

Such a *family* has the same flows, and so shares errors of its signals. If it is a clone it also shares every error
made before it was copied. An amplicon's family is no clone; a randomly primed virus's often is. Which kind a run
has is learnt from how often a whole family is at odds with the other reads of its site.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.matcher.search.hits import select
from flatengine.matcher.variants.sites import MAX_ALLELES, SUBSTITUTIONS, Sites

_MIN_SHARE = 0.05  # of a site's reads; a smaller family decides nothing, and is taken as single reads. A guess.
_MIN_COUNTED, _UNANIMOUS = 3, 0.8  # reads of a family, and the share that agree, for it to count in the fit. A guess.
# Of a clone, the errors in a base: substitutions, and indels. A guess, from reverse transcriptase and Taq.
_ERROR_RATES = np.array([3e-4, 4e-4])
_PRIOR_CLONALITY, _PRIOR_ERRORS, _MAX_CLONALITY = 0.05, 1.0, 10.0  # and how many errors that prior is worth. A guess.


class Families(NamedTuple):
    seen: NDArray[Any]  # the observations by site and strand, and then by family, with the single reads first
    starts: IntArray  # of each group of them, and the end of the last: a family, or a strand's single reads
    is_family: NDArray[np.bool_]  # of each group


def find_families(seen: NDArray[Any]) -> Families:
    strands = (2 * seen["key"].astype(np.int64) + seen["reverse"]) << 16
    _, family = np.unique(strands | seen["origin"], return_inverse=True)
    _, site = np.unique(seen["key"], return_inverse=True)
    sizes = np.bincount(family, seen["weight"])[family]
    groups = strands | seen["origin"] * (sizes >= np.maximum(_MIN_SHARE * np.bincount(site, seen["weight"])[site], 2))
    order = groups.argsort(kind="stable")
    firsts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return Families(select(seen, order), np.append(firsts, len(seen)), groups[order][firsts] & 0xFFFF > 0)


def count_origins(seen: NDArray[Any], sites: IntArray) -> NDArray[np.int32]:
    """[site, allele]: at how many places, on either strand, its reads begin. `sites` are the numbers of those seen.

    Reads of one place reach a site in the same flow, even where a miscall has moved the start of a hit."""
    alleles = sites.searchsorted(seen["key"]) * MAX_ALLELES + seen["favoured"]
    distinct = np.unique((2 * alleles + seen["reverse"]) << 16 | seen["flow"].astype(np.uint16))
    return np.bincount(distinct >> 17, minlength=len(sites) * MAX_ALLELES).astype(np.int32).reshape(-1, MAX_ALLELES)


def count_discord(families: Families, sites: Sites) -> FloatArray:
    """The families that are at odds with their site over a substitution, and over an indel; those at controls that
    could have been; and the controls."""
    seen, firsts = families.seen, families.starts[:-1]
    if not len(seen):
        return np.zeros(4)
    votes = np.add.reduceat(np.eye(MAX_ALLELES)[seen["favoured"]] * seen["weight"][:, None], firsts)
    sizes = votes.sum(1)
    # A family has one vote against another, however many reads it has.
    witnesses = np.where(families.is_family[:, None], votes / sizes[:, None], votes)
    numbers, site = np.unique(seen["key"][firsts], return_inverse=True)
    others = np.add.reduceat(witnesses, seen["key"][firsts].searchsorted(numbers))[site] - witnesses
    own, rows = votes.argmax(1), np.arange(len(votes))
    could = families.is_family & (sizes >= _MIN_COUNTED) & (others.sum(1) >= 1)
    is_at_odds = (
        could & (votes[rows, own] >= _UNANIMOUS * sizes) & (others[rows, own] <= (1 - _UNANIMOUS) * others.sum(1))
    )
    is_at_odds &= own > 0
    is_indel, is_control = sites.sites["kind"][numbers] != SUBSTITUTIONS, sites.sites["control"][numbers] > 0
    return np.append(
        np.bincount(is_indel[site][is_at_odds], minlength=2), (could[is_control[site]].sum(), is_control.sum())
    )


def fit_clonality(discord: FloatArray, covered: float) -> tuple[float, float]:
    """How often a family has a substitution throughout, and an indel, against how often one molecule has."""
    expected = _ERROR_RATES * covered * discord[2] / max(discord[3], 1)
    substitutions, indels = (discord[:2] + _PRIOR_CLONALITY * _PRIOR_ERRORS) / (expected + _PRIOR_ERRORS)
    return min(float(substitutions), _MAX_CLONALITY), min(float(indels), _MAX_CLONALITY)
