"""`flatengine.open_run`."""

from typing import Literal, overload

from flatengine.api.running import PathLike, as_path
from flatengine.core.errors import FlatError
from flatengine.project.opening import open_saved
from flatengine.runs.kind import Kind
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.run import Run


@overload
def open_run(path: PathLike, kind: Literal["match"]) -> MatchRun: ...
@overload
def open_run(path: PathLike, kind: Literal["place"]) -> PlaceRun: ...
@overload
def open_run(path: PathLike, kind: None = None) -> Run: ...


def open_run(path: PathLike, kind: str | None = None) -> Run:
    """Open a run that was made in Python, on the command line or in the window, with the verdicts given so far.

    Nothing on disk is changed, and the window may have the same run open. Open it again to see later verdicts.

    Args:
        path: The folder that was given as `out` or `--run`, or a project's folder or `.flatgui` file. Of several runs
            of one kind, the one that is in view in the window is opened, which at first is the newest.
        kind: "match" or "place". It is needed for a project that has both, and tells a type checker or an editor which
            methods the run has.

    Returns:
        A `MatchRun` or a `PlaceRun`.

    Raises:
        FlatError: There is no such run, or it is damaged or from a newer FlatGUI.

    Example:
        >>> flatengine.open_run("study.run", "place").junctions().filter(verdict="accepted")
    """
    if kind not in (None, *Kind):
        raise FlatError(f"kind must be {' or '.join(repr(each.value) for each in Kind)}, not {kind!r}.")
    return open_saved(as_path(path, "path"), Kind(kind) if kind else None)
