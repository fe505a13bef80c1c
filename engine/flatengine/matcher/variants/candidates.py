"""The alleles that enough base calls show to be worth weighing, and the runs from which the noise is learnt."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.bases import UNKNOWN
from flatengine.matcher.search.hits import select
from flatengine.matcher.variants.aligned_reads import AlignedBatch
from flatengine.matcher.variants.alleles import ALLELE, is_one_base, list_alleles
from flatengine.matcher.variants.axis import Axis

MAX_RUN = 24  # bases; a longer run is treated as one of this length. Ultima's base caller stops at 12 or 20.
CONTROL_READS = 60  # of a run that only serves to learn the noise. A guess.
# A candidate has 1.5 reads or more, and this share of the depth; or, where reads are many, a few more reads than a
# share that grows with the length of the run. A guess: under what the likelihoods can tell from noise.
_MIN_READS, _MIN_SHARE, _MINORITY_READS, _MINORITY_SHARE = 1.5, 0.12, 4, 0.007
_MINORITY_DEPTHS = (6, 300)  # from which some minorities can be seen, and nearly all. A guess.
_TILE = 128  # bases
_MAX_TILES = 2_000  # in which controls are sought. A guess: enough for a few dozen runs of ten bases.
_MIN_CONTROL_DEPTH = 3  # A guess.
# Controls of each length are taken until they have so many reads and are so many. A guess.
_READS_PER_LENGTH, _CONTROLS_PER_LENGTH = 3_000, 60
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, as in Fibonacci hashing


def concatenated(parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate([np.empty(0, np.uint8), *(part.view(np.uint8) for part in parts)]).view(ALLELE)


def added_up(alleles: NDArray[Any]) -> NDArray[Any]:
    """One row for each allele, in order."""
    names = ("bases", "change", "extent", "key")
    alleles = select(alleles, np.lexsort([alleles[name] for name in names]))
    firsts = np.flatnonzero(np.any([np.diff(alleles[name], prepend=-1) != 0 for name in names], axis=0))
    totals = select(alleles, firsts)
    for name in ("reads", "depth") if len(firsts) else ():
        totals[name] = np.add.reduceat(alleles[name].astype(np.float64), firsts)
    return totals


def tally(batch: AlignedBatch) -> NDArray[Any]:
    """A batch's alleles. Among them are rows without reads, whose `depth` is a step in the depth at their key."""
    hits = batch.reads.hits
    keys, ranks = np.unique(np.concatenate([hits["key"], hits["key"] + hits["length"]]), return_inverse=True)
    steps = np.zeros(len(keys), ALLELE)
    weights = np.round(hits["count"] * hits["probability"] * 16) / 16  # such sums are exact
    steps["key"], steps["depth"] = keys, np.bincount(ranks, np.concatenate([weights, -weights]), len(keys))
    return added_up(concatenated([steps, list_alleles(batch)]))


class Candidates(NamedTuple):
    alleles: NDArray[Any]
    controls: NDArray[Any]  # an allele of each of some runs, chosen without regard to what the reads show there
    covered: FloatArray  # [library]: its bases that have reads enough to show a variant, and a typical minority
    run_rates: FloatArray  # runs of each length up to MAX_RUN, for each such base


def _shuffled(keys: IntArray) -> IntArray:
    return np.argsort(keys.astype(np.uint64) * _MIXER, kind="stable")


def _worth_weighing(alleles: NDArray[Any]) -> NDArray[np.bool_]:
    run = np.where(is_one_base(alleles), np.maximum(alleles["extent"], 1), 1)
    minority = _MINORITY_READS + _MINORITY_SHARE * np.sqrt(run) * alleles["depth"]
    # Many reads of a long indel are clipped at it, and none has it by miscall.
    share = _MIN_SHARE / np.where(is_one_base(alleles), 1, np.abs(alleles["change"]).clip(1, 4))
    return alleles["reads"] >= np.maximum(np.minimum(share * alleles["depth"], minority), _MIN_READS)


def _controls(tiles: NDArray[Any], axis: Axis) -> tuple[NDArray[Any], FloatArray]:
    """Each control has one more base in a run; for the length 0, a base that neither neighbour has."""
    keys = tiles["key"][:, None] + np.arange(-1, _TILE + MAX_RUN + 1)
    bases = axis.bases(keys).ravel().astype(np.int64)
    is_first = np.diff(bases, prepend=-1) != 0
    is_first[:: keys.shape[1]] = True
    starts = np.flatnonzero(is_first)
    lengths, columns = np.diff(starts, append=len(bases)), starts % keys.shape[1]
    inside = (columns > 0) & (columns <= _TILE) & (lengths <= MAX_RUN) & (bases[starts] != UNKNOWN)
    starts, lengths = starts[inside], lengths[inside]
    rates = np.bincount(lengths, minlength=MAX_RUN + 1) / max(lengths.sum(), 1)
    rates[0] = 2 * rates.sum()  # between two runs, either of the other two bases
    parts = []
    for length in range(MAX_RUN + 1):
        own = starts[lengths == length] if length else starts
        own = own[:: max(len(own) // (2 * _READS_PER_LENGTH), 1)]
        own = own[_shuffled(keys.ravel()[own] + length)]
        depths = tiles["depth"][own // keys.shape[1]]
        count = np.minimum(depths, CONTROL_READS).cumsum().searchsorted(_READS_PER_LENGTH)
        own = own[: max(count, _CONTROLS_PER_LENGTH)]
        controls = np.zeros(len(own), ALLELE)
        controls["key"], controls["depth"] = keys.ravel()[own], depths[: len(own)]
        controls["change"], controls["extent"], controls["bases"] = 1, length, bases[own]
        if not length:
            controls["bases"] = (bases[own] + 1 + controls["key"] % 3) % 4
            controls = select(controls, controls["bases"] != bases[own - 1])
        parts.append(controls)
    return concatenated(parts), rates


def find_candidates(parts: Iterable[NDArray[Any]], axis: Axis) -> Candidates:
    """`parts` are the rows of all the batches' `tally`, in the order of their keys."""
    found, tiles = [], np.empty(0, ALLELE)
    covered, last_key, last_depth = np.zeros((len(axis.libraries), 2)), 0, 0.0
    for part in parts:
        rows = added_up(part)
        depths = last_depth + np.cumsum(rows["depth"], dtype=np.float64)
        spans, before = np.diff(rows["key"], prepend=last_key), np.append(last_depth, depths[:-1])
        shown = before >= _MIN_READS, np.interp(np.log(np.maximum(before, 1)), np.log(_MINORITY_DEPTHS), (0, 1))
        covered += np.transpose([np.bincount(rows["key"] // axis.length, spans * each, len(covered)) for each in shown])
        last_key, last_depth = rows["key"][-1], depths[-1]
        rows["depth"] = np.maximum(depths, rows["reads"])
        found.append(select(rows, _worth_weighing(rows)))

        deep = select(rows, rows["depth"] >= _MIN_CONTROL_DEPTH)
        deep["key"] -= deep["key"] % _TILE
        tiles = concatenated([tiles, deep])
        tiles = select(tiles, np.argsort(-tiles["depth"], kind="stable"))
        tiles = select(tiles, np.unique(tiles["key"], return_index=True)[1])
        tiles = select(tiles, _shuffled(tiles["key"])[:_MAX_TILES])
    controls, run_rates = _controls(tiles, axis)
    return Candidates(concatenated(found), controls, covered, run_rates)
