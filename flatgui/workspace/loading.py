"""The engine is imported on a thread, so that the window appears without waiting for the compiler."""

import threading
from functools import cache
from importlib import import_module

_turn = threading.Lock()


@cache
def _import_engine() -> None:
    for name in (
        "exports.catalogue",
        "matcher.evidence.alternatives",
        "matcher.calibration.fitting",
        "junctions.confirmation",
    ):
        import_module(f"flatengine.{name}")


def load_engine() -> None:
    """One thread imports it while the others wait. Libraries whose modules import each other, as numba's and
    pydantic's do, fail with an ImportError when two threads enter them at once."""
    with _turn:
        _import_engine()
