"""Where results came from: versions, settings and the command line, as labelled facts."""

import platform
from dataclasses import fields
from importlib import import_module

from flatengine import __version__
from flatengine.runs.run import Run
from flatengine.samples.table import Lane, Sample
from flatengine.samples.table_text import describe_lane

Facts = list[tuple[str, str]]

_LABELS = {"adapter5": "5′ adapter", "adapter3": "3′ adapter", "e_value": "E-value", "null": "Null model"}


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
    summary = run.summary
    names = [field.name for field in fields(summary.settings)]
    return [
        ("Made with", f"FlatGUI {summary.version}"),
        ("Finished", f"{run.provenance.finished:%Y-%m-%d %H:%M}"),
        ("Command line", run.provenance.command),
        *(
            (_LABELS.get(name, name.replace("_", " ").capitalize()), _words(getattr(summary.settings, name)))
            for name in names
        ),
    ]


def versions() -> Facts:
    libraries = [(name, import_module(name.lower()).__version__) for name in ("NumPy", "Numba", "Polars", "Matplotlib")]
    return [("FlatGUI", __version__), ("Python", platform.python_version()), *libraries, ("System", platform.system())]
