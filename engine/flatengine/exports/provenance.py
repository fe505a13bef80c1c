"""Where results came from: versions, settings and the command line, as labelled facts."""

import platform
from collections.abc import Sequence
from importlib import import_module

from flatengine.comparison.design import Design
from flatengine.core.settings import declared
from flatengine.core.version import __version__
from flatengine.runs.run import Run
from flatengine.samples.table import Lane, Sample
from flatengine.samples.table_text import describe_lane

Facts = list[tuple[str, str]]


def _words(value: object) -> str:
    match value:
        case None:
            return "not given"
        case bool():
            return "yes" if value else "no"
        case tuple():
            return ", ".join(map(_words, value)) or "none"
        case Sample():
            labels = (f"{name} {text}; " for name, text in (("group", value.group), ("batch", value.batch)) if text)
            return f"{value.name} ({''.join(labels)}{_words(value.lanes)})"
        case Lane():
            return describe_lane(value, {path: str(path) for path in value.files})
    return str(value) or "none"


def run_facts(run: Run) -> Facts:
    settings = declared(type(run.settings))
    return [
        ("Made with", f"FlatGUI {run.summary.version}"),
        ("Finished", f"{run.provenance.finished:%Y-%m-%d %H:%M}"),
        ("Command line", run.provenance.command),
        *((setting.title, _words(getattr(run.settings, name))) for name, setting in settings.items()),
        *(
            (f"{now.name}, as labelled after the run", f"group {now.group or 'none'}; batch {now.batch or 'none'}")
            for now, then in zip(run.sample_table, run.recorded_samples, strict=True)
            if now != then
        ),
    ]


def comparison_facts(design: Design, notes: Sequence[str]) -> Facts:
    """A workbook of changes must say which way they run."""
    return [("Comparison", str(design)), *(("Note", note) for note in notes)]


def versions() -> Facts:
    libraries = [(name, import_module(name.lower()).__version__) for name in ("NumPy", "Numba", "Polars", "Matplotlib")]
    return [("FlatGUI", __version__), ("Python", platform.python_version()), *libraries, ("System", platform.system())]
