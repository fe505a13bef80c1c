"""Names as SAM 1.6 allows them. A forbidden character is written as in a URL, so that names stay distinct."""

import re
from collections.abc import Sequence
from urllib.parse import quote

import numpy as np

from flatengine.core.ragged import Ragged

_NOT_IN_CONTIG = re.compile(r"^[*=]|[^0-9A-Za-z!#$%&*+./:;=?@^_|~-]")
_NOT_IN_VALUE = re.compile(r"[^ -~]")
_MAX_READ_NAME = 254  # bytes. From the SAM specification, §1.4.
_IN_READ_NAME = np.array([ord("!") <= byte <= ord("~") and byte != ord("@") for byte in range(256)])
_ESCAPES = np.array([list(f"%{byte:02X}".encode()) for byte in range(256)], np.uint8)


def _escaped(forbidden: re.Pattern[str], text: str) -> str:
    return forbidden.sub(lambda found: quote(found[0], "", errors="surrogateescape"), text)


def legal_value(text: str) -> str:
    """For a field of the header, or a tag."""
    return _escaped(_NOT_IN_VALUE, text)


def legal_contigs(names: Sequence[str], forbidden: re.Pattern[str] = _NOT_IN_CONTIG) -> list[str]:
    """A legal name is kept by the first contig that has it; others that come out alike are numbered."""
    legal = [_escaped(forbidden, name) for name in names]
    taken: set[str] = set()
    for number in sorted(range(len(names)), key=lambda number: legal[number] != names[number]):
        stem, copy = legal[number], 1
        while legal[number] in taken:
            copy += 1
            legal[number] = f"{stem}~{copy}"
        taken.add(legal[number])
    return legal


def legal_read_names(names: Ragged) -> Ragged:
    letters, lengths = names.values[: names.offsets[-1]], names.lengths
    is_printable = letters.min(initial=255) >= ord("!") and letters.max(initial=0) <= ord("~")
    if is_printable and ord("@") not in letters and ((lengths > 0) & (lengths <= _MAX_READ_NAME)).all():
        return names
    is_legal, escapes = _IN_READ_NAME[letters], _ESCAPES[letters]
    escapes[is_legal, 0] = letters[is_legal]
    sizes = np.where(is_legal, 1, 3)
    escaped = Ragged(escapes[np.arange(3) < sizes[:, None]], np.append(0, sizes.cumsum())[names.offsets])
    return Ragged.from_strings(escaped.as_strings().str.head(_MAX_READ_NAME).replace("", "*"))


def renaming_notes(contigs: Sequence[str], samples: Sequence[str]) -> list[str]:
    """Sentences for the user, since other programs will look in vain for the names that they know."""
    notes = []
    for kind, names, legal in (
        ("sequence", contigs, legal_contigs(contigs)),
        ("sample", samples, list(map(legal_value, samples))),
    ):
        if changed := [(old, new) for old, new in zip(names, legal, strict=True) if old != new]:
            old, new = changed[0]
            more = f", and {len(changed) - 1:,} more likewise" if changed[1:] else ""
            notes.append(f"SAM forbids some characters in names, so the alignments call the {kind} {old} {new}{more}.")
    return notes
