"""Random sequence, and errors in it."""

import numpy as np

from flatengine.core.bases import decode, encode


def random_bases(length: int, rng: np.random.Generator) -> str:
    return decode(rng.integers(4, size=length, dtype=np.uint8))


def substitute(sequence: str, rate: float, rng: np.random.Generator) -> str:
    """Each base becomes another with probability `rate`."""
    if not rate or not len(positions := np.flatnonzero(rng.random(len(sequence)) < rate)):
        return sequence
    codes = encode(sequence)
    codes[positions] = (codes[positions] + rng.integers(1, 4, len(positions))) % 4
    return decode(codes)
