"""FlatGUI's methods, without the window: flowgram matching and RNA-seq placement, with a probability for each answer.

    run = flatengine.match("genome.fa", "leaf.sff", annotation="mirbase.gff3")
    run.hits()
    run = flatengine.place("genome.fa", samples="samples.tsv", out="study.run")
    run.junctions()
    run = flatengine.open_run("study.run")

The names in `__all__` are the whole public API, which docs/python.md describes. The subpackages may change freely.
"""

from typing import TYPE_CHECKING

from flatengine.core.errors import FileError, FlatError
from flatengine.core.version import __version__

if TYPE_CHECKING:
    from flatengine.api.exporting import export
    from flatengine.api.jobs import match, place
    from flatengine.api.opening import open_run
    from flatengine.core.jobs import Progress
    from flatengine.runs.matching.run import MatchRun
    from flatengine.runs.placement.run import PlaceRun
    from flatengine.runs.run import Run
    from flatengine.verdicts import Verdicts
else:

    def __getattr__(name: str) -> object:
        """The API loads the compiler, which takes a second that the window and `flatgui --help` must not wait."""
        if name not in __all__:
            raise AttributeError(f"module 'flatengine' has no attribute {name!r}")
        from flatengine.api import public

        return getattr(public, name)

    def __dir__() -> list[str]:
        return sorted(__all__)


__all__ = [
    "FileError",
    "FlatError",
    "MatchRun",
    "PlaceRun",
    "Progress",
    "Run",
    "Verdicts",
    "__version__",
    "export",
    "match",
    "open_run",
    "place",
]
