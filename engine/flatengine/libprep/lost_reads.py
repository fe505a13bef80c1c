"""What a library's lost reads, unmatched or unplaced, have in common. It usually names the cause."""

from typing import NamedTuple

import polars as pl

from flatengine.core.arrays import FloatArray
from flatengine.kits.catalogue import ADAPTERS3, ADAPTERS5

MIN_LOST_SHARE = 0.2  # the share of a library from which its lost reads are described; a good one loses less. A guess.
LOST_SAMPLE_SIZE = 1_000  # lost reads that are looked at. A guess.
_MIN_READS = 20  # A guess.
_MIN_SHARE = 0.1  # of the lost reads, that a finding must hold for. A guess.
_KMER, _MAX_KMERS = 12, 150  # the bases of a k-mer or of an adapter's start, and the k-mers of one read. A guess.
_KMER_EXCESS = 1.5  # how many times more reads a k-mer must explain than any named cause does. A guess.
_MOSTLY = 0.7  # of a read's bases. A guess.
_SHOWN_BASES, _SHOWN_FINDINGS = 40, 2


class _Finding(NamedTuple):
    share: float  # of the lost reads
    text: str


def _commonest_kmer(lost: pl.DataFrame) -> str:
    """The one that most reads hold; of several, the one nearest their start."""
    starts = pl.int_ranges(0, (pl.col("bases").str.len_bytes().cast(pl.Int64) - _KMER + 1).clip(1, _MAX_KMERS))
    kmers = lost.with_row_index().with_columns(start=starts).explode("start")
    kmers = kmers.with_columns(kmer=pl.col("bases").str.slice(pl.col("start"), _KMER)).unique(["index", "kmer"])
    totals = kmers.group_by("kmer").agg(pl.col("reads").sum(), pl.col("start").mean().round(3))
    return totals.sort("reads", "start", "kmer", descending=[True, False, False])["kmer"][0]


def in_common(bases: pl.Series, reads: FloatArray) -> str:
    """A clause such as "40% are mostly G", or "" for few reads. Each row of `bases` stands for so many `reads`."""
    if reads.sum() < _MIN_READS:
        return ""
    lost = pl.DataFrame({"bases": bases, "reads": reads})
    column = pl.col("bases")

    def share(holds: pl.Expr) -> float:
        return float(lost.filter(holds)["reads"].sum() / reads.sum())

    def mostly(base: str) -> pl.Expr:
        return column.str.count_matches(base) > _MOSTLY * column.str.len_bytes()

    commonest = lost.group_by("bases").sum().sort("reads", "bases")["bases"][-1]
    shown = commonest if len(commonest) <= _SHOWN_BASES else f"{commonest[:_SHOWN_BASES]}…"
    known = reversed((ADAPTERS5 | ADAPTERS3).items())  # of those that begin alike, the first in the list gives the name
    adapters = {sequence[:_KMER]: name for sequence, name in known if len(sequence) >= _KMER}
    kinds = (
        {f"hold an uncut adapter ({name})": column.str.contains(start) for start, name in adapters.items()},
        {f"are mostly {base}": mostly(base) for base in "ACGT"},
        {"hold uncalled bases (N)": column.str.contains("N")},
        {f"are one sequence, {shown}": column == commonest},
    )
    best_of_kinds = (max(_Finding(share(holds), text) for text, holds in kind.items()) for kind in kinds)
    findings = sorted((finding for finding in best_of_kinds if finding.share >= _MIN_SHARE), reverse=True)
    kmer = _commonest_kmer(lost)
    kmer_share = share(column.str.contains(kmer))
    if kmer_share >= (_KMER_EXCESS * findings[0].share if findings else _MIN_SHARE):
        findings.insert(0, _Finding(kmer_share, f"hold {kmer}"))
    if not findings:
        return "few have a sequence in common, so they may be from another organism or from what the genome lacks"
    return " and ".join(f"{finding.share:.0%} {finding.text}" for finding in findings[:_SHOWN_FINDINGS])
