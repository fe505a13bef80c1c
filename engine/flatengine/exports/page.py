"""The pieces of a web page. Each takes plain text, and escapes it."""

from collections.abc import Iterable, Sequence
from html import escape

_ROOMY_COLUMNS = 10  # that fit the page in its usual type
_STYLE = """
body { font: 16px/1.55 system-ui, sans-serif; color: #1d2430; background: #fff; max-width: 56rem;
       margin: 3rem auto; padding: 0 1.5rem }
p { overflow-wrap: anywhere }
h1 { margin-bottom: 0 }
h2 { margin-top: 3rem; border-bottom: 2px solid #0072b2 }
h3 { margin: 2rem 0 .5rem }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: .92rem }
th, td { padding: .3rem 1.2rem .3rem 0; border-bottom: 1px solid #dde1e7; text-align: left; vertical-align: top }
td { overflow-wrap: anywhere; min-width: 4em }
td.number, th.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; min-width: 0 }
th { vertical-align: bottom }
th.number { white-space: normal }
.dense { font-size: .78rem }
.dense th, .dense td { padding-right: .6rem }
figure { margin: 2.5rem 0; break-inside: avoid }
svg { width: 100%; height: auto }
figcaption { color: #566070; font-size: .92rem }
"""


def element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"


def _cell(tag: str, value: object, is_number: bool) -> str:
    text = f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)
    return f'<{tag} class="number">{escape(text)}</{tag}>' if is_number else element(tag, text)


def table(rows: Sequence[Sequence[object]], titles: Sequence[str] = (), numbers: Sequence[str] = ()) -> str:
    """Columns of integers are set as numbers, and so are those whose titles are among `numbers`."""
    numeric = [any(isinstance(value, int) for value in column) for column in zip(*rows, strict=True)]
    for place in map(titles.index, numbers if rows else ()):
        numeric[place] = True
    lines = [("th", titles)] * bool(titles) + [("td", row) for row in rows]
    cells = ("".join(_cell(tag, *cell) for cell in zip(line, numeric, strict=False)) for tag, line in lines)
    opening = '<table class="dense">' if len(titles) > _ROOMY_COLUMNS else "<table>"
    return f'<div class="wide">{opening}' + "\n".join(f"<tr>{row}</tr>" for row in cells) + "</table></div>"


def picture(svg: str, title: str, caption: str) -> str:
    return f"<figure>{svg}<figcaption>{element('strong', title + '.')} {escape(caption)}</figcaption></figure>"


def page(title: str, parts: Iterable[str]) -> str:
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    head += f"{element('title', title)}<style>{_STYLE}</style>"
    return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>\n' + "\n".join(parts) + "\n</body></html>\n"
