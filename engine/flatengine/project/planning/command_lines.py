"""The command lines that do what the window does."""

import os
import shlex
import subprocess
from dataclasses import MISSING, fields
from pathlib import Path

from flatengine.matcher.settings import MatchSettings
from flatengine.placer.settings import PlaceSettings
from flatengine.samples.arguments import sample_arguments

_SINGULARS = {"references": "reference", "annotations": "annotation", "adapters": "adapter"}


def _quoted(*arguments: object) -> str:
    """For this system's shell."""
    words = ["flatgui", *map(str, arguments)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def command_line(settings: MatchSettings | PlaceSettings) -> str:
    samples = sample_arguments(settings.samples)
    if isinstance(settings, MatchSettings):
        words = ["match", settings.genome, *settings.reads, *samples, "-o", "hits.tsv"]
    else:
        words = ["place", settings.genome, *samples, "-o", "placed.bam", "--junctions", "junctions.tsv"]
    for field in fields(settings):
        value = getattr(settings, field.name)
        if field.name != "samples" and field.default not in (MISSING, value):
            words += _option(field.name, value)
    return _quoted(*words)


def export_command(project: Path, name: str, path: Path, sample: str | None, ending: str) -> str:
    options = [f"--sample={sample}"] * bool(sample) + [f"--figure-format={ending}"] * (name == "figures")
    return _quoted("export", project, name, "-o", path, *options)


def _option(name: str, value: object) -> list[object]:
    option = "--" + _SINGULARS.get(name, name).replace("_", "-")
    if not isinstance(value, tuple):
        return [option] if value is True else [option, "none" if value == "" else value]
    return [word for each in value for word in (option, each or "none")] if name in _SINGULARS else [option, *value]
