"""Which UMIs of one locus differ by a substitution or two, by an indel, or by an N, without comparing all pairs.

It is tabulation hashing: a UMI's hash is its locus's plus a random term for each of its letters and positions. Masking
a position is then a subtraction, after which UMIs that differ only there have one hash.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, IntArray

Hashes = NDArray[np.uint64]
_N = ord("N")


def letters_of(umis: pl.Series) -> ByteArray:
    """A row for each position, and a column for each UMI. They must be ASCII, and equally long."""
    return np.frombuffer(umis.str.join("").cast(pl.Binary).item(), np.uint8).reshape(len(umis), -1).T.copy()


def _hashes(loci: IntArray, letters: ByteArray) -> tuple[Hashes, Hashes]:
    """Each UMI's hash, and the table of terms as [position, letter]."""
    table = np.random.default_rng(0).integers(1 << 64, size=(len(letters), 256), dtype=np.uint64)
    hashes = pl.Series(loci).hash().to_numpy().copy()
    for terms, row in zip(table, letters, strict=True):
        hashes += terms[row]
    return hashes, table


def neighbours(loci: IntArray, letters: ByteArray) -> tuple[IntArray, IntArray]:
    """Each pair, once, of distinct UMIs that are of one locus and differ in one letter."""
    hashes, table = _hashes(loci, letters)
    pairs = [np.empty((2, 0), np.int64)]
    for terms, row in zip(table, letters, strict=True):
        rest = hashes - terms[row]
        order = rest.argsort()
        rest = rest[order]
        for distance in range(1, len("ACGTN")):
            alike = np.flatnonzero(rest[distance:] == rest[:-distance])
            pairs.append(np.stack([order[alike], order[alike + distance]]))
    first, second = np.concatenate(pairs, axis=1)
    return first, second


def _without_each_letter(hashes: Hashes, table: Hashes, letters: ByteArray) -> Iterator[Hashes]:
    """The hash of what is left when one letter is taken out and the later ones move up, from the last to the first."""
    hashes = hashes - table[-1][letters[-1]]
    yield hashes
    for position in reversed(range(len(letters) - 1)):
        hashes = hashes - table[position][letters[position]] + table[position][letters[position + 1]]
        yield hashes


def _max_reads(keys: Hashes, parent_keys: Hashes, parent_reads: IntArray) -> IntArray:
    """For each key, the most reads of a parent that has it, or 0."""
    parents = pl.DataFrame({"key": parent_keys, "reads": parent_reads}).group_by("key").max()
    found = pl.DataFrame({"key": keys}).join(parents, "key", "left", maintain_order="left")
    return found["reads"].fill_null(0).to_numpy()


def distant_neighbourhood(length: int) -> int:
    """About how many UMIs are two substitutions from a random one, or equal to it once each has lost a letter."""
    return 9 * length * (length - 1) // 2 + 2 * length * (length - 2)


def distant_parent_reads(loci: IntArray, letters: ByteArray, reads: IntArray, is_parent: NDArray[np.bool_]) -> IntArray:
    """For each UMI, the most reads of a parent in its `distant_neighbourhood`, or 0. A parent finds itself.

    A UMI is cut from a read at a fixed length, so an indel also pushes a letter out at one end, or draws one in.
    """
    hashes, table = _hashes(loci, letters)
    parents = np.flatnonzero(is_parent)
    shortened = np.concatenate(list(_without_each_letter(hashes[parents], table, letters[:, parents])))
    shortened_reads = np.tile(reads[parents], len(letters))
    max_reads = np.zeros(len(loci), np.int64)
    for keys in _without_each_letter(hashes, table, letters):
        max_reads = np.maximum(max_reads, _max_reads(keys, shortened, shortened_reads))
    for one, other in combinations(range(len(letters)), 2):
        keys = hashes - table[one][letters[one]] - table[other][letters[other]]
        max_reads = np.maximum(max_reads, _max_reads(keys, keys[parents], reads[parents]))
    return max_reads


def resolve_ns(loci: IntArray, letters: ByteArray, reads: IntArray) -> IntArray:
    """The index of the UMI that each stands for: with Ns, its locus's commonest that fits and has none; else itself."""
    chosen = np.arange(len(loci))
    unknown = letters == _N
    has_n = unknown.any(axis=0)
    whole = np.flatnonzero(~has_n & np.isin(loci, loci[has_n]))
    if not len(whole):
        return chosen
    hashes, table = _hashes(loci, letters)
    whole = whole[np.argsort(-reads[whole], kind="stable")]
    patterns, pattern_indices = np.unique(unknown[:, has_n], axis=1, return_inverse=True)
    for index, pattern in enumerate(patterns.T):
        partial = np.flatnonzero(has_n)[pattern_indices.ravel() == index]
        masked = hashes[whole]
        for position in np.flatnonzero(pattern):
            masked += table[position, _N] - table[position, letters[position, whole]]
        fitting = pl.Series(masked).is_in(pl.Series(hashes[partial]).implode()).to_numpy()
        keys, firsts = np.unique(masked[fitting], return_index=True)
        found = partial[np.isin(hashes[partial], keys)]
        chosen[found] = whole[fitting][firsts[keys.searchsorted(hashes[found])]]
    return chosen
