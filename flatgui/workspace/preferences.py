"""What is remembered across projects, and the file dialogs, which start in the last folder."""

import json
import re
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog, QWidget

from flatengine.project.inputs.files import Role
from flatengine.project.project import Project, data_folder, is_unnamed

RECENT_PROJECTS = 8


def preferences() -> QSettings:
    return QSettings(str(data_folder() / "preferences.ini"), QSettings.Format.IniFormat)


def recent_projects() -> dict[Path, str]:
    """The newest first, each with words that tell it from the others."""
    titles = json.loads(str(preferences().value("recent projects", "{}")))
    return {Path(name): title for name, title in titles.items() if Path(name).is_file()}


def remember_project(project: Project) -> None:
    if project.unnamed:
        files = project.inputs.listed(Role.FLOWS, Role.RNA_SEQ) or project.inputs.all()
        title = f"{project.name}  ·  {files[0].path.name}  ·  {datetime.now():%d %b %Y, %H:%M}"
    else:
        title = f"{project.name}  ·  in {project.path.parent.parent.name}"
    others = [(str(path), words) for path, words in recent_projects().items() if path != project.path]
    # An unnamed project can be found nowhere else, so it never drops off the list.
    kept = [each for position, each in enumerate(others, 1) if position < RECENT_PROJECTS or is_unnamed(Path(each[0]))]
    preferences().setValue("recent projects", json.dumps({str(project.path): title} | dict(kept)))


def last_folder() -> Path:
    return Path(str(preferences().value("folder", str(Path.home()))))


def _remembered(names: list[str]) -> list[Path]:
    paths = [Path(name) for name in names if name]
    if paths:
        preferences().setValue("folder", str(paths[0].parent))
    return paths


def ask_for_files(parent: QWidget, title: str) -> list[Path]:
    return _remembered(QFileDialog.getOpenFileNames(parent, title, str(last_folder()))[0])


def ask_for_file(parent: QWidget, title: str, kinds: str = "") -> Path | None:
    """`kinds` is a Qt name filter, such as "Signal models (*.json)"."""
    return next(iter(_remembered([QFileDialog.getOpenFileName(parent, title, str(last_folder()), kinds)[0]])), None)


def ask_where_to_save(parent: QWidget, title: str, name: str, kinds: str = "") -> Path | None:
    """`name` is suggested, and its ending is added to a name that has none of the endings in `kinds`."""
    chosen = _remembered([QFileDialog.getSaveFileName(parent, title, str(last_folder() / name), kinds)[0]])
    endings = re.findall(r"\*(\.\w+)", kinds)
    if not chosen or not endings or any(suffix.lower() in endings for suffix in chosen[0].suffixes):
        return next(iter(chosen), None)
    ending = "".join(Path(name).suffixes[-2 if name.endswith(".gz") else -1 :])
    completed = chosen[0].with_name(chosen[0].name + ending)
    # The dialog has not asked about replacing a file of the completed name.
    return ask_where_to_save(parent, title, completed.name, kinds) if completed.exists() else completed
