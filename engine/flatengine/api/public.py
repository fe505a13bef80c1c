"""The names that `flatengine` loads when one of them is first used."""

from flatengine.api.exporting import export
from flatengine.api.jobs import match, place
from flatengine.api.opening import open_run
from flatengine.core.jobs import Progress
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.run import Run
from flatengine.verdicts import Verdicts

__all__ = ["MatchRun", "PlaceRun", "Progress", "Run", "Verdicts", "export", "match", "open_run", "place"]
