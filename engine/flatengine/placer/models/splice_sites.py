"""The splice site model: the odds of an intron's motif, and a first-order Markov model of the bases around each end.

It gives the likelihood's `splice_sites`, and is beyond Lou et al. 2011. The model of the flanks is a weight array
matrix. Every log-odds is in nats, against the genome's own dinucleotide frequencies.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.bases import encode
from flatengine.genome.index import Genome
from flatengine.placer.evidence.records import ACCEPTOR_BASES, ACCEPTOR_LEAD, DONOR_BASES, DONOR_LEAD

_MAX_INTRONS = 20_000  # that the model is fitted to, evenly spread. A guess.
_BACKGROUND_PSEUDOCOUNTS = 100  # of each dinucleotide in the genome. A guess.

# A motif is an intron's first two bases and its last two.
_INTRONS_PER_BASE = 1 / 250  # of a transcript. A guess.
_CANONICAL_SHARES = {"GTAG": 0.986, "GCAG": 0.011, "ATAC": 0.001}  # of introns, before the run's are counted. A guess.
_MOTIF_PSEUDOCOUNTS = 500  # introns with those shares. A guess.
_NON_CANONICAL_SHARE = 0.002  # of introns, which is not fitted. A guess.
_NON_CANONICAL_DECAY = 0.06  # such a motif's share falls by this factor for each base that is not GT-AG's. A guess.
_DIGIT_VALUES = np.array([64, 16, 4, 1])  # a motif's index has its bases as digits
_CANONICAL = [int(encode(motif) @ _DIGIT_VALUES) for motif in _CANONICAL_SHARES]

# The prior of the flanks, in IUPAC letters from DONOR_LEAD and ACCEPTOR_LEAD bases before the boundary. Dots are the
# motif, and lower case is a weak preference. A guess, after the consensus that eukaryotes share.
_DONOR_CONSENSUS = "nmaG..RAGtnn"
_ACCEPTOR_CONSENSUS = "nnnnnnnnnnyyyyyyyyyynY..gn"
_PREFERRED = {"a": "A", "g": "G", "t": "T", "m": "AC", "r": "AG", "y": "CT", "n": "", ".": ""}
_STRONG_PREFERENCE, _WEAK_PREFERENCE = 8, 2.5  # the factor on a preferred base's frequency in the genome. A guess.
_CONSENSUS_PSEUDOCOUNTS = 20.0  # introns that follow the consensus. A guess.
_INDEPENDENCE_PSEUDOCOUNTS = 60.0  # introns in which a base depends on the one before only as in the genome. A guess.


@dataclass(frozen=True)
class SpliceSites:
    motifs: FloatArray  # by motif, ln(introns per base × the motif's share of introns / its frequency in the genome)
    flanks: FloatArray  # log-odds by donor or acceptor, by position, and by 4 × the base before + the base


def site_bases(genome: Genome, boundaries: IntArray, lead: int, length: int) -> NDArray[np.uint8]:
    """A row of `length` base codes for each boundary, from `lead` bases before it. N is read as A.

    A negative boundary is on the reverse strand.
    """
    positions = boundaries[:, None] + np.arange(-lead, length - lead)
    codes = genome.codes_at(np.where(positions < 0, -1 - positions, positions)) & 3
    return np.where(positions < 0, 3 - codes, codes)


def _consensus_frequencies(consensus: str, background: FloatArray) -> FloatArray:
    """By position and base."""
    factors = np.ones((len(consensus), 4))
    for position, letter in enumerate(consensus):
        preferred = [base in _PREFERRED[letter.lower()] for base in "ACGT"]
        factors[position, preferred] = _STRONG_PREFERENCE if letter.isupper() else _WEAK_PREFERENCE
    weights = factors * background
    return weights / weights.sum(axis=1, keepdims=True)


def _flank_log_odds(bases: NDArray[np.uint8], consensus: str, dinucleotides: FloatArray) -> FloatArray:
    """ln(P(base | the base before, position) / P(base | the base before) in the genome), from a row for each site.

    A position's base frequencies are shrunk towards the consensus, and its transitions towards those frequencies.
    """
    table = np.zeros((ACCEPTOR_BASES, 16))
    genome_transitions = dinucleotides / dinucleotides.sum(axis=1, keepdims=True)
    background = dinucleotides.sum(axis=0) / dinucleotides.sum()
    pseudocounts = _CONSENSUS_PSEUDOCOUNTS * _consensus_frequencies(consensus, background)
    for position in range(1, len(consensus)):
        if consensus[position] != ".":
            counts = np.bincount(bases[:, position - 1] * 4 + bases[:, position], minlength=16).reshape(4, 4)
            frequencies = (counts.sum(axis=0) + pseudocounts[position]) / (len(bases) + _CONSENSUS_PSEUDOCOUNTS)
            independent = genome_transitions * frequencies / background
            counts = counts + _INDEPENDENCE_PSEUDOCOUNTS * independent / independent.sum(axis=1, keepdims=True)
            table[position] = np.log(counts / counts.sum(axis=1, keepdims=True) / genome_transitions).ravel()
    return table


def _motif_log_odds(seen: IntArray, dinucleotides: FloatArray) -> FloatArray:
    """For all 256 motifs, from the index of each intron's."""
    bases = np.arange(256)[:, None] // _DIGIT_VALUES % 4
    shares = _NON_CANONICAL_DECAY ** (bases != encode("GTAG")).sum(axis=1)
    shares[_CANONICAL] = 0
    shares *= _NON_CANONICAL_SHARE / shares.sum()
    pseudocounts = _MOTIF_PSEUDOCOUNTS * np.array(list(_CANONICAL_SHARES.values()))
    counts = np.bincount(seen, minlength=256)[_CANONICAL] + pseudocounts
    shares[_CANONICAL] = (1 - _NON_CANONICAL_SHARE) * counts / counts.sum()
    frequencies = dinucleotides.ravel() / dinucleotides.sum()
    return np.log(_INTRONS_PER_BASE * shares / np.outer(frequencies, frequencies).ravel())


def fit_splice_sites(genome: Genome, donors: IntArray, acceptors: IntArray) -> SpliceSites:
    """From introns' boundaries, negative on the reverse strand. Without any, the model is its prior.

    Only the introns with a canonical motif shape the flanks.
    """
    step = len(donors) // _MAX_INTRONS + 1
    dinucleotides = genome.transitions.astype(float) + _BACKGROUND_PSEUDOCOUNTS
    starts = site_bases(genome, donors[::step], DONOR_LEAD, DONOR_BASES)
    ends = site_bases(genome, acceptors[::step], ACCEPTOR_LEAD, ACCEPTOR_BASES)
    motifs = np.hstack([starts[:, DONOR_LEAD:][:, :2], ends[:, :ACCEPTOR_LEAD][:, -2:]]) @ _DIGIT_VALUES
    canonical = np.isin(motifs, _CANONICAL)
    flanks = [
        _flank_log_odds(starts[canonical], _DONOR_CONSENSUS, dinucleotides),
        _flank_log_odds(ends[canonical], _ACCEPTOR_CONSENSUS, dinucleotides),
    ]
    return SpliceSites(_motif_log_odds(motifs, dinucleotides), np.array(flanks))
