"""Signs that some of a file's reads have another layout: many that fit badly in one and the same way."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.libprep.from_alignments.soft_clips import AlignedSample, SoftClips, kmer_codes, weighted_mode
from flatengine.libprep.trim.base_calls import windows

_MIN_READS, _MIN_SHARE = 8, 0.03  # that have one anomaly. A guess.
_KMER5, _KMER3 = 4, 6  # bases of a soft clip that are compared: the shortest barcode, and an adapter's start. A guess.
# Bases from which a soft clip, or an overtrimmed end, is long. Three bases past an insert align by chance in about one
# read of a hundred. A guess.
_LONG_CLIP, _LONG_OVERTRIM = 3, 4
# Miscalls, tails and splices leave clips of every length, and short ones in up to a third of the reads. So a long
# length must be that of half of the long clips, and anything vaguer be in 40% of the reads. A guess.
_MIN_SHARE_OF_LONG, _MIN_VAGUE_SHARE = 0.5, 0.4


class Anomaly(NamedTuple):
    key: tuple[str, int]  # its kind, and the length or k-mer that the reads have in common
    share: float  # of the reads, by weight
    reads: NDArray[np.bool_]


def _commonest(
    kind: str,
    values: NDArray[Any],
    is_suspect: NDArray[np.bool_],
    weights: FloatArray,
    min_share: float,
    min_share_of_suspects: float = 0,
) -> Iterator[Anomaly]:
    """The commonest value among the suspect reads, if enough of all reads and of the suspects have it."""
    is_suspect = is_suspect & (weights > 0)
    if np.count_nonzero(is_suspect) >= _MIN_READS:
        value, share_of_suspects = weighted_mode(values[is_suspect], weights[is_suspect])
        reads = is_suspect & (values == value)
        share = float(weights @ reads / weights.sum())
        if np.count_nonzero(reads) >= _MIN_READS and share >= min_share and share_of_suspects >= min_share_of_suspects:
            yield Anomaly((kind, int(value)), share, reads)


def find_anomalies(sample: AlignedSample, clips: SoftClips, among: NDArray[np.bool_], key: str) -> Iterator[Anomaly]:
    """Those `among` some of the reads: soft clips of one sequence or of one length, or a barcode that is not known."""
    weights = sample.weights * among
    kmers5 = kmer_codes(windows(sample.bases, clips.starts, _KMER5))
    yield from _commonest("5' bases", kmers5, clips.lengths5 >= _KMER5, weights, _MIN_SHARE)
    kmers3 = kmer_codes(windows(sample.bases, sample.alignments["end"], _KMER3))
    yield from _commonest("3' bases", kmers3, clips.lengths3 >= _KMER3, weights, _MIN_SHARE)
    for kind, lengths in (("5' length", clips.lengths5), ("3' length", clips.lengths3)):
        is_long = (lengths >= _LONG_CLIP) | (lengths <= -_LONG_OVERTRIM)
        yield from _commonest(kind, lengths, is_long, weights, _MIN_SHARE, _MIN_SHARE_OF_LONG)
        yield from _commonest(kind, lengths, (lengths != 0) & ~is_long, weights, _MIN_VAGUE_SHARE)
    # An adapter behind random bases gives clips that are neither alike nor equally long.
    yield from _commonest("any 3' clip", np.zeros(len(sample)), clips.lengths3 >= _KMER3, weights, _MIN_VAGUE_SHARE)
    after_key = kmer_codes(windows(sample.bases, np.full(len(sample), len(key)), _KMER5))
    is_mismatch = clips.bounds["prefix_mismatch"] > 0
    yield from _commonest("barcode", after_key, is_mismatch, among.astype(np.float64), _MIN_SHARE)
