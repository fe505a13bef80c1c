"""One band of the browser. Its marks are in pixels, which count from its top left corner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from flatengine.figures.description import Anchor, Boxes, Mark, Texts
from flatengine.figures.palette import Ink

FONT_PIXELS = 11
LINE = 14  # pixels for a line of such text
CHARACTER = 6.6  # and for an average letter of it


@dataclass(frozen=True)
class Pointed:
    """What lies under the mouse."""

    kind: Literal["contig", "base", "peak", "gene", "transcripts", "junction", "read", "variant", "sample"]
    text: str
    row: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Track:
    name: str  # its kind, such as "depth"
    height: int
    marks: Sequence[Mark] = ()  # these move with a drag
    fixed: Sequence[Mark] = ()  # and these stay in front of them
    probe: Callable[[float, float], Pointed | None] = lambda x, y: None


def words(x: float, y: float, text: str, anchor: Anchor = "right", ink: Ink = Ink.MUTED, bold: bool = False) -> Texts:
    return Texts([x], [y], [text], ink, anchor, bold, backed=True)


def rules(left: ArrayLike, right: ArrayLike, y: ArrayLike, ink: Ink, label: str = "", opacity: float = 1) -> Boxes:
    """Level lines of one pixel."""
    return Boxes(left, right, y, np.add(y, 1), ink, label, opacity=opacity)


def uprights(x: ArrayLike, top: ArrayLike, bottom: ArrayLike, ink: Ink, label: str = "", width: int = 1) -> Boxes:
    return Boxes(np.subtract(x, width / 2), np.add(x, width / 2), top, bottom, ink, label)
