"""The keys, barcodes and adapters that FlatGUI knows by name, and sequences as users type them."""

import re

from flatengine.core.errors import FlatError
from flatengine.kits.layout import Barcode
from flatresources import FOLDER

KEYS = ("TCAG", "GACT")  # that begin 454 and Ion Torrent reads; the second is of 454's Rapid Libraries
USUAL_ADAPTERS = ("AGATCGGAAGAG", "CTGTCTCTTATA")  # how TruSeq's and Nextera's begin, in either mate
MAX_ADAPTER_LENGTH = 200


def _rows(name: str) -> list[list[str]]:
    lines = (FOLDER / name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


BARCODE_LISTS: dict[str, list[Barcode]] = {}
for _list, _name, _sequence in _rows("barcodes.tsv"):
    BARCODE_LISTS.setdefault(_list, []).append(Barcode(_name, _sequence))
KNOWN_BARCODES = [barcode for barcodes in BARCODE_LISTS.values() for barcode in barcodes]
# The name of each adapter, by its sequence.
ADAPTERS5, ADAPTERS3 = ({row[2]: row[1] for row in _rows("adapters.tsv") if row[0] == end} for end in "53")
# The length of the UMI that a kit puts after its 3' adapter, by that adapter's sequence.
UMIS_AFTER_ADAPTERS = {row[2]: int(row[3]) for row in _rows("adapters.tsv") if row[3:]}


def plain_sequence(text: str) -> str:
    """Upper case, T for U, and without spaces or the 5'- and -3' of a data sheet."""
    return re.sub(r"[53]['′’]|[\s-]", "", text).upper().replace("U", "T")


def typed_adapter(text: str, end: str) -> str:
    """An adapter that a user gave for the 5' or 3' `end`. N stands for a kit's random bases, beside the insert."""
    sequence = "" if text.strip().lower() == "none" else plain_sequence(text)
    if len(sequence) > MAX_ADAPTER_LENGTH:
        raise FlatError(f"The {end} adapter has {len(sequence):,} bases, and the limit is {MAX_ADAPTER_LENGTH}.")
    if foreign := re.search("[^ACGT]", sequence.rstrip("N") if end == "5'" else sequence.lstrip("N")):
        raise FlatError(f"The {end} adapter {text} holds {foreign[0]!r}, where only A, C, G, T or U can stand.")
    return sequence


def adapter3_name(sequence: str) -> str:
    """The name of the known adapter that `sequence` begins with; empty if there is none."""
    return next((name for known, name in ADAPTERS3.items() if sequence.startswith(known)), "")
