"""The command lines that do what the window does."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

from flatengine.core.settings import Several, declared, option_arguments
from flatengine.project.planning.job_types import JOB_TYPES
from flatengine.samples.arguments import sample_arguments


def _quoted(*arguments: object) -> str:
    """For this system's shell."""
    words = ["flatgui", *map(str, arguments)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _positional_arguments(settings: Any) -> list[str]:
    """The files that are no options: the genome, and any reads."""
    words: list[str] = []
    for setting in declared(type(settings)).values():
        if setting.is_file and not setting.group:
            values, value = setting.values, getattr(settings, setting.name)
            words += map(values.each.word, value) if isinstance(values, Several) else [values.word(value)]
    return words


def command_line(settings: Any) -> str:
    """The command that runs a job with these settings."""
    (job_type,) = (each for each in JOB_TYPES.values() if each.settings_class is type(settings))
    inputs = [*_positional_arguments(settings), *sample_arguments(settings.samples)]
    return _quoted(job_type.kind, *inputs, *job_type.outputs, *option_arguments(settings))


def export_command(project: Path, name: str, path: Path, sample: str | None, ending: str) -> str:
    options = [f"--sample={sample}"] * bool(sample) + [f"--figure-format={ending}"] * (name == "figures")
    return _quoted("export", project, name, "-o", path, *options)
