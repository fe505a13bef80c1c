"""Figures as SVG, PDF and PNG on white, drawn by matplotlib, which is slow to import and so imported on use."""

from pathlib import Path

from flatengine.core.errors import FileError
from flatengine.core.files import check_outputs, whole_output
from flatengine.core.jobs import finish
from flatengine.figures.description import Figure
from flatengine.tables.writing import write_table

FORMATS = ("svg", "pdf", "png")


def numbers_path(path: Path) -> Path:
    return path.with_suffix(".numbers.tsv")


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure in the format that the path's ending names, and its numbers beside it."""
    from flatengine.figures.printing import render

    kind = path.suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise FileError(path, "a figure's name must end in .svg, .pdf or .png")
    check_outputs([path, numbers_path(path)], [])
    with whole_output(path) as picture:
        picture.write_bytes(render(figure, kind))
        finish(write_table(figure.numbers, numbers_path(path)))


def figure_svg(figure: Figure) -> str:
    """The `<svg>` element, for a web page."""
    from flatengine.figures.printing import render

    text = render(figure, "svg").decode()
    return text[text.index("<svg") :]
