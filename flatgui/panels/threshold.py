"""The E-value threshold, which is dragged in the Models panel and filters the Hits panel. 0 means none."""

from flatgui.workspace.workspace import Workspace

_NAME = "e_value_threshold"


def threshold(workspace: Workspace) -> float:
    if workspace.property(_NAME) is None:
        workspace.setProperty(_NAME, workspace.project.state(_NAME, 0.0))
    return workspace.property(_NAME)


def set_threshold(workspace: Workspace, value: float) -> None:
    workspace.setProperty(_NAME, value)
    if not workspace.project.read_only_reason:
        workspace.edit(lambda: workspace.project.set_state(_NAME, value))
