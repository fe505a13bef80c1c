"""The class of each job's runs. Each loads the compiler and its own job's code, so it is imported only on use."""

from flatengine.runs.kind import Kind
from flatengine.runs.run import Run


def run_class(kind: Kind) -> type[Run]:
    match kind:
        case Kind.MATCH:
            from flatengine.runs.matching.run import MatchRun

            return MatchRun
        case Kind.PLACE:
            from flatengine.runs.placement.run import PlaceRun

            return PlaceRun
