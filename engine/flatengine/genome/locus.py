"""A range on a contig, as users write it."""

import re
from dataclasses import dataclass

import polars as pl

LAST_POSITION = 2**31 - 1  # the longest contig that BAM can describe. From the SAM specification, §1.3.
_POSITION = r"(\d[\d,]*(?:\.\d+)?)\s*(kb|mb|k|m|bp)?"
_LOCUS = re.compile(rf"(\S+?)(?:\s*:\s*|\s+){_POSITION}(?:\s*(?:-|–|\.\.|\s)\s*{_POSITION})?", re.IGNORECASE)
_UNITS = {"k": 1_000, "m": 1_000_000}


@dataclass(frozen=True)
class Locus:
    """1-based and inclusive."""

    contig: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.contig}:{self.start:,}-{self.end:,}"

    @property
    def overlaps(self) -> pl.Expr:
        on_contig = pl.col("contig").cast(pl.String) == self.contig
        return on_contig & (pl.col("start") <= self.end) & (pl.col("end") >= self.start)

    def meets(self, other: "Locus") -> bool:
        return self.contig == other.contig and self.start <= other.end and other.start <= self.end

    def holds(self, other: "Locus") -> bool:
        return self.contig == other.contig and self.start <= other.start and other.end <= self.end

    def widened(self, margin: int, contig_length: int = LAST_POSITION) -> "Locus":
        start, end = max(self.start - margin, 1), self.end + margin
        return Locus(self.contig, min(start, contig_length), min(end, contig_length))


def parse_locus(text: str) -> Locus | None:
    """`Chr1:1,000-2,000`, `Chr1:1000..2000`, `Chr1 1000 2000` or `Chr1:1.5Mb`; the contig is not checked."""
    if not (found := _LOCUS.fullmatch(text.strip())):
        return None
    contig, start, start_unit, end, end_unit = found.groups()
    first = _position(start, start_unit)
    first, last = sorted((first, _position(end, end_unit) if end else first))
    return Locus(contig, max(first, 1), max(last, 1))


def _position(number: str, unit: str | None) -> int:
    return round(min(float(number.replace(",", "")) * _UNITS.get((unit or "b")[0].lower(), 1), LAST_POSITION))
