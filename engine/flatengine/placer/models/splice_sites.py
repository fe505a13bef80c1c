"""Splice sites: the odds of an intron's motif, and a first-order Markov model of the bases around each end."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.bases import encode
from flatengine.genome.index import Genome
from flatengine.placer.evidence.records import ACCEPTOR_BASES, ACCEPTOR_LEAD, DONOR_BASES, DONOR_LEAD

_INTRONS_PER_BASE = 1 / 250  # of a transcript
_USUAL_MOTIFS = {"GTAG": 0.986, "GCAG": 0.011, "ATAC": 0.001}
_RARE_SHARE = 0.002
_RARE_DECAY = 0.06  # a rare motif is so much rarer for each base by which it differs from GT-AG

# What eukaryotes share, from DONOR_LEAD and ACCEPTOR_LEAD bases before the boundary. Lower case is a weak liking.
_CONSENSUS = ("nmaG..RAGtnn", "nnnnnnnnnnyyyyyyyyyynY..gn")
_LIKED = {"a": "A", "g": "G", "t": "T", "m": "AC", "r": "AG", "y": "CT", "n": "", ".": ""}
_CONSENSUS_WEIGHT = 20.0  # in introns
_INDEPENDENCE_WEIGHT = 60.0  # so many introns speak for a base not depending on the one before it
_PLACE_VALUES = np.array([64, 16, 4, 1])  # of a motif's bases in its number
_MOST_INTRONS = 20_000


@dataclass(frozen=True)
class SpliceSites:
    motifs: FloatArray
    flanks: FloatArray


def site_bases(genome: Genome, boundaries: IntArray, lead: int, length: int) -> NDArray[np.uint8]:
    """The bases around boundaries of either strand, with N read as A."""
    positions = boundaries[:, None] + np.arange(-lead, length - lead)
    codes = genome.codes_at(np.where(positions < 0, -1 - positions, positions)) & 3
    return np.where(positions < 0, 3 - codes, codes)


def _consensus(pattern: str, background: FloatArray) -> FloatArray:
    likings = [
        [(8 if letter.isupper() else 2.5) if base in _LIKED[letter.lower()] else 1 for base in "ACGT"]
        for letter in pattern
    ]
    weights = np.array(likings) * background
    return weights / weights.sum(axis=1, keepdims=True)


def _flank(bases: NDArray[np.uint8], pattern: str, transitions: FloatArray) -> FloatArray:
    """Log-odds by place, and by base with the one before it."""
    table, chance = np.zeros((ACCEPTOR_BASES, 16)), transitions / transitions.sum(axis=1, keepdims=True)
    background = transitions.sum(axis=0) / transitions.sum()
    for place, expected in list(enumerate(_consensus(pattern, background)))[1:]:
        if pattern[place] != ".":
            counts = np.bincount(bases[:, place - 1] * 4 + bases[:, place], minlength=16).reshape(4, 4)
            alone = (counts.sum(axis=0) + _CONSENSUS_WEIGHT * expected) / (len(bases) + _CONSENSUS_WEIGHT)
            neutral = chance * alone / background  # the place's own liking, on top of the genome's
            counts = counts + _INDEPENDENCE_WEIGHT * neutral / neutral.sum(axis=1, keepdims=True)
            table[place] = np.log(counts / counts.sum(axis=1, keepdims=True) / chance).ravel()
    return table


def _motif_number(motif: str) -> int:
    return int(encode(motif) @ _PLACE_VALUES)


def _motifs(seen: IntArray, transitions: FloatArray) -> FloatArray:
    bases = np.arange(256)[:, None] >> np.array([6, 4, 2, 0]) & 3
    shares, usual = _RARE_DECAY ** (bases != encode("GTAG")).sum(axis=1), list(map(_motif_number, _USUAL_MOTIFS))
    shares[usual] = 0
    shares *= _RARE_SHARE / shares.sum()
    counts = np.bincount(seen, minlength=256)[usual] + 500 * np.array(list(_USUAL_MOTIFS.values()))
    shares[usual] = (1 - _RARE_SHARE) * counts / counts.sum()
    chance = transitions.ravel() / transitions.sum()
    return np.log(_INTRONS_PER_BASE * shares / np.outer(chance, chance).ravel())


def fit_splice_sites(genome: Genome, donors: IntArray, acceptors: IntArray) -> SpliceSites:
    """From introns read in the direction of transcription. With none, the consensus is all there is."""
    step, transitions = len(donors) // _MOST_INTRONS + 1, genome.transitions.astype(float) + 100
    starts = site_bases(genome, donors[::step], DONOR_LEAD, DONOR_BASES)
    ends = site_bases(genome, acceptors[::step], ACCEPTOR_LEAD, ACCEPTOR_BASES)
    motifs = np.hstack([starts[:, DONOR_LEAD:][:, :2], ends[:, :ACCEPTOR_LEAD][:, -2:]]) @ _PLACE_VALUES
    usual = np.isin(motifs, list(map(_motif_number, _USUAL_MOTIFS)))
    flanks = [
        _flank(bases[usual], pattern, transitions) for bases, pattern in zip((starts, ends), _CONSENSUS, strict=True)
    ]
    return SpliceSites(_motifs(motifs, transitions), np.array(flanks))
