"""Where each position of a contig is drawn."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.genome.locus import Locus

LETTER_WIDTH = 7  # pixels that a base needs for its letter
_CUT_WIDTH = 70  # pixels that stand for the middle of an intron whose two ends are shown
_MARGIN = 0.6  # of the width, drawn on either side so that a drag finds something there


@dataclass(frozen=True, eq=False)
class Frame:
    """Base n reaches from n − ½ to n + ½. Pixels count from `low`."""

    contig: str
    low: float
    high: float
    width: int
    # Stretches that are drawn narrower than they are: the two edges of each, in order, and its width in bases.
    edges: FloatArray = field(default_factory=lambda: np.empty(0))
    widths: FloatArray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, view: Locus, width: int) -> "Frame":
        return cls(view.contig, view.start - 0.5, view.end + 0.5, width)

    def shortened(self, starts: IntArray, ends: IntArray) -> "Frame":
        """With what lies between some spans drawn shorter. A longer intron still looks longer."""
        order = np.argsort(starts)
        reached, following = np.maximum.accumulate(ends[order])[:-1] + 0.5, starts[order][1:] - 0.5
        edges = np.column_stack([reached, following])[following - reached > 16].ravel()
        return replace(self, edges=edges, widths=4 * np.sqrt(np.diff(edges)[::2]))

    def without(self, cut: Locus) -> "Frame":
        """With a stretch left out."""
        left_out = max(min(self.high, cut.end + 0.5) - max(self.low, cut.start - 0.5), 0)
        width = max(self.high - self.low - left_out, 1) * _CUT_WIDTH / max(self.width - _CUT_WIDTH, 1)
        return replace(self, edges=np.array([cut.start - 0.5, cut.end + 0.5]), widths=np.array([width]))

    def moved(self, other: "Frame") -> "Frame":
        """The other's view, with the same stretches shortened."""
        return replace(other, edges=self.edges, widths=self.widths)

    @cached_property
    def _knots(self) -> tuple[FloatArray, FloatArray]:
        """Positions, and how far along each is drawn, in bases."""
        if not len(self.edges):
            return np.zeros(1), np.zeros(1)
        steps = np.diff(self.edges)
        steps[::2] = self.widths
        return self.edges, np.append(0, steps.cumsum())

    @cached_property
    def _origin(self) -> float:
        return float(_continued(self.low, *self._knots))

    @cached_property
    def base_width(self) -> float:
        """In pixels, where nothing is shortened."""
        return self.width / (float(_continued(self.high, *self._knots)) - self._origin)

    def x(self, positions: ArrayLike) -> FloatArray:
        return (_continued(positions, *self._knots) - self._origin) * self.base_width

    def sides(self, starts: ArrayLike, ends: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """The left of some bases and the right of others."""
        return self.x(np.asarray(starts) - 0.5), self.x(np.asarray(ends) + 0.5)

    def positions(self, x: ArrayLike) -> FloatArray:
        return _continued(np.asarray(x) / self.base_width + self._origin, *self._knots[::-1])

    def base_at(self, x: float) -> int:
        return round(float(self.positions(x)))

    def is_whole(self, positions: ArrayLike) -> NDArray[np.bool_]:
        """Whether each base has its full width."""
        return self.edges.searchsorted(np.asarray(positions)) % 2 == 0

    @property
    def has_letters(self) -> bool:
        return self.base_width >= LETTER_WIDTH

    @property
    def view(self) -> Locus:
        return bases_between(self.contig, self.low, self.high)

    @cached_property
    def drawn(self) -> Locus:
        """The view with its margins."""
        return bases_between(self.contig, *self.positions([-_MARGIN * self.width, (1 + _MARGIN) * self.width]))

    def whole_stretches(self, locus: Locus) -> tuple[IntArray, IntArray]:
        """The first and last bases of the parts of a locus that are not shortened."""
        starts = np.append(locus.start, np.maximum(self.edges[1::2] + 0.5, locus.start)).astype(np.int64)
        ends = np.append(np.minimum(self.edges[::2] - 0.5, locus.end), locus.end).astype(np.int64)
        return starts[starts <= ends], ends[starts <= ends]


def bases_between(contig: str, low: float, high: float) -> Locus:
    """Those of which any part lies there."""
    start = max(math.floor(low + 0.5 + 1e-6), 1)
    return Locus(contig, start, max(math.ceil(high - 0.5 - 1e-6), start))


def _continued(values: ArrayLike, knots: FloatArray, images: FloatArray) -> FloatArray:
    """Linear between the knots, and at slope one beyond them."""
    numbers = np.asarray(values, np.float64)
    return np.interp(numbers, knots, images) + (numbers - np.clip(numbers, knots[0], knots[-1]))
