"""Which UMIs of one place differ by a base or two, by an indel, or by an N. They are found by hashes, not in pairs.

A UMI's hash is its place's plus one number for each of its letters, so that leaving a letter out is a subtraction.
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


def _hashes(places: IntArray, letters: ByteArray) -> tuple[Hashes, Hashes]:
    """Of each UMI, and of each letter at each position."""
    table = np.random.default_rng(0).integers(1 << 64, size=(len(letters), 256), dtype=np.uint64)
    hashes = pl.Series(places).hash().to_numpy().copy()
    for numbers, row in zip(table, letters, strict=True):
        hashes += numbers[row]
    return hashes, table


def neighbours(places: IntArray, letters: ByteArray) -> tuple[IntArray, IntArray]:
    """Each pair, once, of distinct UMIs that are of one place and differ in one letter."""
    hashes, table = _hashes(places, letters)
    pairs = [np.empty((2, 0), np.int64)]
    for numbers, row in zip(table, letters, strict=True):
        rest = hashes - numbers[row]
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


def _most_reads(keys: Hashes, parent_keys: Hashes, parent_reads: IntArray) -> IntArray:
    """For each key, the most reads of a parent that has it, or 0."""
    parents = pl.DataFrame({"key": parent_keys, "reads": parent_reads}).group_by("key").max()
    found = pl.DataFrame({"key": keys}).join(parents, "key", "left", maintain_order="left")
    return found["reads"].fill_null(0).to_numpy()


def distant_neighbourhood(length: int) -> int:
    """About how many UMIs are two substitutions from a random one, or equal to it once each has lost a letter."""
    return 9 * length * (length - 1) // 2 + 2 * length * (length - 2)


def distant_parent_reads(
    places: IntArray, letters: ByteArray, reads: IntArray, is_parent: NDArray[np.bool_]
) -> IntArray:
    """For each UMI, the most reads of a parent in its `distant_neighbourhood`, or 0. A parent is in its own.

    A UMI is cut from a read at a fixed length, so an indel also pushes a letter out at one end, or draws one in.
    """
    (hashes, table), parents = _hashes(places, letters), np.flatnonzero(is_parent)
    shortened = np.concatenate(list(_without_each_letter(hashes[parents], table, letters[:, parents])))
    most, shortened_reads = np.zeros(len(places), np.int64), np.tile(reads[parents], len(letters))
    for keys in _without_each_letter(hashes, table, letters):
        most = np.maximum(most, _most_reads(keys, shortened, shortened_reads))
    for one, other in combinations(range(len(letters)), 2):
        keys = hashes - table[one][letters[one]] - table[other][letters[other]]
        most = np.maximum(most, _most_reads(keys, keys[parents], reads[parents]))
    return most


def completions(places: IntArray, letters: ByteArray, reads: IntArray) -> IntArray:
    """For a UMI with Ns, the commonest of its place that has none and agrees with the rest; else the UMI itself."""
    chosen, unknown = np.arange(len(places)), letters == _N
    has_n = unknown.any(axis=0)
    whole = np.flatnonzero(~has_n & np.isin(places, places[has_n]))
    if not len(whole):
        return chosen
    hashes, table = _hashes(places, letters)
    whole = whole[np.argsort(-reads[whole], kind="stable")]
    patterns, numbers = np.unique(unknown[:, has_n], axis=1, return_inverse=True)
    for number, pattern in enumerate(patterns.T):
        partial, masked = np.flatnonzero(has_n)[numbers.ravel() == number], hashes[whole]
        for position in np.flatnonzero(pattern):
            masked += table[position, _N] - table[position, letters[position, whole]]
        fitting = pl.Series(masked).is_in(pl.Series(hashes[partial]).implode()).to_numpy()
        keys, firsts = np.unique(masked[fitting], return_index=True)
        found = partial[np.isin(hashes[partial], keys)]
        chosen[found] = whole[fitting][firsts[keys.searchsorted(hashes[found])]]
    return chosen
