"""What the reads that found no place have in common, which usually names the cause."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.kits.catalogue import ADAPTERS3, ADAPTERS5

MANY_LOST = 0.2  # of a library; a good one loses less
SAMPLE_SIZE = 1_000
_FEWEST_READS = 20
_WORD, _SEARCHED_BASES, _SHOWN_BASES = 12, 150, 40
_COMMON = 0.1  # of the lost reads


def _common_word(lost: pl.DataFrame) -> str:
    places = pl.int_ranges(0, (pl.col("bases").str.len_bytes().cast(pl.Int64) - _WORD + 1).clip(1, _SEARCHED_BASES))
    words = lost.with_row_index().with_columns(at=places).explode("at")
    words = words.with_columns(word=pl.col("bases").str.slice(pl.col("at"), _WORD)).unique(["index", "word"])
    totals = words.group_by("word").agg(pl.col("reads").sum(), pl.col("at").mean().round(3))
    return totals.sort("reads", "at", "word", descending=[True, False, False])["word"][0]


def in_common(bases: pl.Series, reads: NDArray[np.float64]) -> str:
    """A clause on a sample of the lost reads, each of which stands for so many `reads`. Empty if they are few."""
    if reads.sum() < _FEWEST_READS:
        return ""
    lost, column = pl.DataFrame({"bases": bases, "reads": reads}), pl.col("bases")

    def share(holds: pl.Expr) -> float:
        return float(lost.filter(holds)["reads"].sum() / reads.sum())

    def mostly(base: str) -> pl.Expr:
        return column.str.count_matches(base) > 0.7 * column.str.len_bytes()

    top = lost.group_by("bases").sum().sort("reads", "bases")["bases"][-1]
    shown = top if len(top) <= _SHOWN_BASES else f"{top[:_SHOWN_BASES]}…"
    known = reversed((ADAPTERS5 | ADAPTERS3).items())  # of those that begin alike, the first in the list gives the name
    adapters = {sequence[:_WORD]: name for sequence, name in known if len(sequence) >= _WORD}
    kinds = (
        {f"hold an uncut adapter ({name})": column.str.contains(word) for word, name in adapters.items()},
        {f"are mostly {base}": mostly(base) for base in "ACGT"},
        {"hold uncalled bases (N)": column.str.contains("N")},
        {f"are one sequence, {shown}": column == top},
    )
    best = (max((share(holds), words) for words, holds in kind.items()) for kind in kinds)
    findings = sorted((finding for finding in best if finding[0] >= _COMMON), reverse=True)
    word = _common_word(lost)
    if (holders := share(column.str.contains(word))) >= max(_COMMON, 1.5 * max(findings, default=(0,))[0]):
        findings.insert(0, (holders, f"hold {word}"))
    if not findings:
        return "few have a sequence in common, so they may be from another organism or from what the genome lacks"
    return " and ".join(f"{part:.0%} {words}" for part, words in findings[:2])
