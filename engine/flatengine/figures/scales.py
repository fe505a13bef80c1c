"""How values are spread along an axis. A figure is drawn in the linear coordinates that `transform` gives."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from flatengine.core.arrays import FloatArray

Ticks = list[tuple[float, str]]
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def round_step(span: float, max_ticks: int) -> float:
    """The smallest of 1, 2, 5, 10, 20... (or a tenth of one, and so on) that cuts a span into at most so many steps."""
    min_step = max(span, 1e-12) / max(max_ticks, 1)
    power = 10.0 ** math.floor(math.log10(min_step))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= min_step * (1 - 1e-9))


def signed(value: float, digits: int = 2) -> str:
    """A change, with its sign unless it rounds to none."""
    return f"{value:+.{digits}f}".replace("-", "−") if round(value, digits) else f"{0:.{digits}f}"


def _multiples(low: float, high: float, step: float) -> list[float]:
    return [number * step for number in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


@dataclass(frozen=True)
class Linear:
    whole: bool = False  # ticks at whole numbers only
    pattern: str = "{}"  # of a label, such as "{}%"
    mirrored: bool = False  # below zero lies the other strand, not a negative amount

    def transform(self, values: ArrayLike) -> FloatArray:
        return np.asarray(values, np.float64)

    def values(self, coordinates: ArrayLike) -> FloatArray:
        return np.asarray(coordinates, np.float64)

    def value(self, coordinate: float) -> float:
        return float(self.values(coordinate))

    def ticks(self, low: float, high: float, max_ticks: int) -> Ticks:
        """At most about `max_ticks` coordinates between two coordinates, with their labels."""
        step = max(round_step(high - low, max_ticks), self.whole)
        return [(value, self._label(value)) for value in _multiples(low, high, step)]

    def ticks_across(self, low: float, high: float, letters: float) -> Ticks:
        """For a lying axis that is so many letters long."""
        widest = max((len(label) for _, label in self.ticks(low, high, 10)), default=1)
        return self.ticks(low, high, int(np.clip(letters / (1.4 * widest + 2.5), 2, 14)))

    def ticks_up(self, low: float, high: float, letters: float) -> Ticks:
        ticks = self.ticks(low, high, max(int(min(letters / 2.5, 3 + letters / 14)), 2))
        return ticks if len(ticks) > 1 else self.ticks(low, high, 3)

    def _label(self, value: float) -> str:
        return self.pattern.format(f"{abs(value) if self.mirrored else value:,.12g}".replace("-", "−"))


@dataclass(frozen=True)
class Amounts(Linear):
    """For a plot that keeps room for other marks below zero, or above the largest amount there can be."""

    largest: float = math.inf

    def ticks(self, low: float, high: float, max_ticks: int) -> Ticks:
        top = min(high, self.largest)
        return super().ticks(0, top, max(round(max_ticks * top / (high - low)), 2))


@dataclass(frozen=True)
class Logarithmic(Linear):
    def transform(self, values: ArrayLike) -> FloatArray:
        return np.log10(np.maximum(np.asarray(values, np.float64), 1e-300))

    def values(self, coordinates: ArrayLike) -> FloatArray:
        return np.power(10.0, coordinates)

    def ticks(self, low: float, high: float, max_ticks: int) -> Ticks:
        powers = _multiples(low, high, max(round_step(high - low, max_ticks), 1))
        if all(-4 <= power <= 5 for power in powers):
            return [(power, self._label(10**power)) for power in powers]
        return [(power, self.pattern.format("10" + f"{power:.0f}".translate(_SUPERSCRIPTS))) for power in powers]


@dataclass(frozen=True)
class Odds(Linear):
    """For powers of ten, which are labelled as odds for and against."""

    whole: bool = True
    most: float = math.inf  # the power that also stands for all greater ones

    def _label(self, value: float) -> str:
        power = round(abs(value))
        odds = f"{10**power:,}" if power < 4 else "10" + str(power).translate(_SUPERSCRIPTS)
        odds = "≥" * (power >= self.most) + odds
        return f"{odds}:1" if value > 0 else f"1:{odds}"


@dataclass(frozen=True)
class Named(Linear):
    """Categories at 0, 1, 2 and so on."""

    names: tuple[str, ...] = ()

    def ticks(self, low: float, high: float, max_ticks: int) -> Ticks:
        # Names are short or stand one above the other, so they can lie closer than numbers.
        every = math.ceil(len(self.names) / (3 * max(max_ticks, 1))) or 1
        return [(float(coordinate), name) for coordinate, name in enumerate(self.names) if coordinate % every == 0]

    def ticks_up(self, low: float, high: float, letters: float) -> Ticks:
        """All of them, where each has the height of a line."""
        fits = letters >= 1.5 * len(self.names)
        return self.ticks(low, high, len(self.names)) if fits else super().ticks_up(low, high, letters)
