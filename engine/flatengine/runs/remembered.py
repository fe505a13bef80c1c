"""Results that take seconds, kept for a run and its reviewed copies."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import polars as pl

from flatengine.verdicts import Verdict, Verdicts, VerdictSubject

Result = TypeVar("Result")
_KEPT = 2  # of each kind, so that a choice can be undone at once


class Remembered:
    """Any thread may ask. One that asks for what another is working out waits for it."""

    def __init__(self) -> None:
        self._results: dict[str, dict[Hashable, Any]] = {}
        self._locks: dict[str, threading.Lock] = {}

    def get(self, kind: str, key: Hashable, work_out: Callable[[], Result]) -> Result:
        with self._locks.setdefault(kind, threading.Lock()):
            results = self._results.setdefault(kind, {})
            results[key] = results.pop(key) if key in results else work_out()
            if len(results) > _KEPT:
                del results[next(iter(results))]
            return results[key]


def counting_verdicts(verdicts: Verdicts, judged: VerdictSubject, chosen: VerdictSubject) -> Hashable:
    """Those that bear on counts. An acceptance does only by giving a rejected row's reads somewhere to go."""
    given = verdicts.frames[judged].drop_nulls("verdict").select("key", "verdict")
    choices = verdicts.frames[chosen].drop_nulls("choice").select("key", "choice")
    moves_reads = given.select((pl.col("verdict") == Verdict.REJECTED.value).any()).item()
    return frozenset(given.rows() if moves_reads else ()), frozenset(choices.rows())
