"""What the colours and strokes in view mean."""

from collections.abc import Sequence

import numpy as np

from flatengine.figures.browser.track import CHARACTER, LINE, Track
from flatengine.figures.description import Boxes, Line, Mark, Texts
from flatengine.figures.palette import Ink
from flatengine.tracks.view import SIZE_CLASSES

_FIRST = (
    *"ACGTN",
    "Insertion",
    "Deletion",
    *SIZE_CLASSES,
    "Depth (+)",
    "Depth (−)",
    "Junction (+)",
    "Junction (−)",
    "Not annotated",
)


def legend_track(tracks: Sequence[Track], width: int) -> Track:
    """An entry for each label, as the last mark that bears it is drawn."""
    marks = (mark for track in tracks for mark in track.marks if isinstance(mark, Boxes | Line))
    entries = {mark.label: mark for mark in marks if mark.label}
    drawn: list[Mark] = []
    x, y = 4.0, 10
    for label in sorted(entries, key=lambda label: _FIRST.index(label) if label in _FIRST else len(_FIRST)):
        mark = entries[label]
        is_stroke = isinstance(mark, Line) and not mark.filled
        sign = 20 if is_stroke else 10
        size = sign + 0.88 * CHARACTER * len(label) + 20
        if x + size > width + 10 and x > 4:
            x, y = 4.0, y + LINE
        if isinstance(mark, Boxes):
            half = 1 if np.size(mark.top) and np.abs(np.subtract(mark.top, mark.bottom)).max() in (1, 2) else 5
            opacity = 1 if label in _FIRST else mark.opacity
            drawn.append(Boxes(x, x + sign, y - half, y + half, mark.ink, hollow=mark.hollow, opacity=opacity))
        elif is_stroke:
            drawn.append(Line([x, x + sign], [y, y], mark.ink, dashed=mark.dashed))
        else:
            drawn.append(Boxes(x, x + sign, y - 5, y + 5, mark.ink))
        drawn.append(Texts([x + sign], [y], [label], Ink.MUTED, "right"))
        x += size
    return Track("legend", y + 8, fixed=drawn)
