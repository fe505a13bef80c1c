"""The comparisons of splicing that a run has worked out lately. All its reviewed copies share them."""

import threading
from collections.abc import Hashable
from typing import TYPE_CHECKING

from flatengine.annotation.model import Annotation
from flatengine.comparison.design import Design
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.verdicts import JUNCTIONS, PLACEMENTS, Verdicts

if TYPE_CHECKING:
    from flatengine.comparison.splicing.changes import SplicingChanges

_KEPT = 3


class SplicingMemory:
    def __init__(self) -> None:
        self._kept: dict[Hashable, SplicingChanges] = {}  # the one that was used last comes last
        self._annotation: Annotation | None = None  # with what it has worked out, which takes seconds for a human's
        self._lock = threading.Lock()

    def changes(self, stored: StoredPlacement, verdicts: Verdicts, design: Design) -> "SplicingChanges":
        """`stored` is under these verdicts, of which only those that can move a read matter."""
        from flatengine.comparison.splicing.analysis import compare_splicing  # SciPy is slow to import

        moving = verdicts.keys(JUNCTIONS, "verdict"), verdicts.keys(PLACEMENTS, "choice")
        key = design, *(frozenset(rows.iter_rows()) for rows in moving)
        with self._lock:
            self._annotation = self._annotation or stored.annotation() or Annotation.empty()
            self._kept[key] = changes = self._kept.pop(key, None) or compare_splicing(stored, design, self._annotation)
            self._kept = dict(list(self._kept.items())[-_KEPT:])
        return changes
