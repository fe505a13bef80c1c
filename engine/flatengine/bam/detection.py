"""Telling SAM, BAM and CRAM from other files. It does not import numba."""

import codecs
import re
from pathlib import Path

from flatengine.core.files import open_input

_STARTS = {
    "BAM": rb"BAM\x01",
    "CRAM": rb"CRAM[\x01-\x04]",
    "SAM": rb"@(HD|SQ|RG|PG)\t\w\w:|@CO\t|[!-?A-~]\S*\t\d+\t\S+\t\d+\t\d+\t(\*|(\d+[MIDNSHP=X])+)\t",
}


def alignment_format(path: Path) -> str | None:
    with open_input(path) as file:
        head = file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()
    return next((name for name, start in _STARTS.items() if re.match(start, head)), None)
