"""The engine is imported on a thread, so that the window appears without waiting for the compiler."""

import threading
from functools import cache

_turn = threading.Lock()


@cache
def _import_engine() -> None:
    """These bring in all the engine modules that the panels need."""
    import pydantic.type_adapter  # noqa: F401  # the engine imports it on use, which may be on any thread

    import flatengine.exports.catalogue
    import flatengine.figures.alignment
    import flatengine.figures.browser.figure
    import flatengine.figures.comparison.replicates
    import flatengine.figures.flowgram
    import flatengine.figures.likeness
    import flatengine.figures.match_yield
    import flatengine.figures.site.figure
    import flatengine.figures.small_rna
    import flatengine.junctions.confirmation
    import flatengine.junctions.lists
    import flatengine.matcher.calibration.fitting
    import flatengine.matcher.evidence.alternatives
    import flatengine.matcher.variants.evidence
    import flatengine.runs.browsing
    import flatengine.runs.matching.belief  # noqa: F401


def load_engine() -> None:
    """One thread imports it while the others wait. Libraries whose modules import each other, as numba's and
    pydantic's do, fail with an ImportError when two threads enter them at once."""
    with _turn:
        _import_engine()
