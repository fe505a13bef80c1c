"""The options of a job that a project stores: the settings that its user changed, by the names of their fields."""

from typing import Any

from flatengine.core.errors import FlatError
from flatengine.project.planning.job_types import JOB_TYPES
from flatengine.project.project import Project
from flatengine.runs.kind import Kind


def chosen_options(project: Project, kind: Kind) -> dict[str, Any]:
    """Options that this version cannot honour are refused, since a run without them would give other results."""
    job_type = JOB_TYPES[kind]
    options = job_type.stored_options.restored(project.state(f"{kind} options", {}))
    for name in options.keys() - {setting.name for setting in job_type.form}:
        raise FlatError(f"The project's settings include {name}, which this FlatGUI lacks; update FlatGUI to use them.")
    return {name: tuple(value) if isinstance(value, list) else value for name, value in options.items()}


def choose_options(project: Project, kind: Kind, options: dict[str, Any]) -> None:
    project.set_state(f"{kind} options", JOB_TYPES[kind].stored_options.stored(options))
