"""The genetic codes, by the numbers that NCBI gives them and GFF3's `transl_table` cites."""

from functools import cache
from itertools import product

STANDARD = 1
STOP = "*"
_AMINO_ACIDS = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"  # of TTT, TTC, TTA, TTG, TCT...
_DIFFERENCES = {
    2: "AGA* AGG* ATAM TGAW",
    3: "ATAM CTTT CTCT CTAT CTGT TGAW",
    4: "TGAW",
    5: "AGAS AGGS ATAM TGAW",
    6: "TAAQ TAGQ",
    9: "AAAN AGAS AGGS TGAW",
    10: "TGAC",
    12: "CTGS",
    13: "AGAG AGGG ATAM TGAW",
    14: "AAAN AGAS AGGS TAAY TGAW",
    15: "TAGQ",
    16: "TAGL",
    21: "AAAN AGAS AGGS ATAM TGAW",
    22: "TAGL TCA*",
    23: "TTA*",
    24: "AGAS AGGK TGAW",
    25: "TGAG",
    26: "CTGA",
    29: "TAAY TAGY",
    30: "TAAE TAGE",
    33: "AGAS AGGK TAAY TGAW",
}
# Other start codons are common only in bacteria, plastids and mitochondria.
_OTHER_STARTS = {
    2: "ATT ATC ATA GTG",
    3: "ATA GTG",
    4: "ATT ATC ATA GTG TTG CTG TTA",
    5: "ATT ATC ATA GTG TTG",
    11: "ATT ATC ATA GTG TTG CTG",
}


@cache
def _amino_acids(code: int) -> dict[str, str]:
    standard = dict(zip(map("".join, product("TCAG", repeat=3)), _AMINO_ACIDS, strict=True))
    return standard | {each[:3]: each[3] for each in _DIFFERENCES.get(code, "").split()}


def translate(bases: str, code: int = STANDARD) -> str:
    """Whole codons, as single letters. One with an unknown base gives X."""
    table = _amino_acids(code)
    return "".join([table.get(bases[start : start + 3], "X") for start in range(0, len(bases) - 2, 3)])


def is_start(codon: str, code: int) -> bool:
    return codon == "ATG" or codon in _OTHER_STARTS.get(code, "").split()
