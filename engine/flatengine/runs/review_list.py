"""Rows in the order in which they deserve a person's time, and the words that say why each is believed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.verdicts import Verdicts, VerdictSubject

RowNumbers = NDArray[np.uint32]
Members = Callable[[pl.DataFrame], pl.DataFrame]
# Identical reads above and below this risk get separate rows, so that one verdict does not cover both. A guess.
_DOUBTFUL = 0.1
_MAX_MINOR_STAKE = 0.1  # A guess.


def themselves(rows: pl.DataFrame) -> pl.DataFrame:
    return rows


@dataclass(frozen=True, eq=False)
class ReviewList:
    """`rows` have a `risk`: the probability that the row is wrong in a way that a person could see, which a tie is
    not. Their order takes no account of verdicts, so that a row stays where it is when it gets one."""

    subject: VerdictSubject | None
    rows: pl.DataFrame
    derived: tuple[pl.Expr, ...] = ()  # further columns, such as `reasons`, worked out only for the rows that are used
    members: Members = themselves  # turns some rows into all that a verdict on them judges
    order: RowNumbers | None = None  # lists only these of the `rows`, which saves copying millions

    @property
    def listed(self) -> pl.DataFrame:
        return self.rows if self.order is None else self.rows[self.order]

    def table(self, verdicts: Verdicts) -> pl.LazyFrame:
        rows = self.listed.lazy().with_columns(self.derived)
        return verdicts.apply(self.subject, rows) if self.subject else rows


def priority(risk: pl.Expr, reads: pl.Expr) -> pl.Expr:
    """Doubt times consequence: risk × (1 + ln reads). The logarithm keeps a row that is all but sure, and has a million
    reads, from the top. A guess."""
    return risk * (1 + reads.clip(1).log())


def minor(risk: pl.Expr, cap: float = _MAX_MINOR_STAKE) -> pl.Expr:
    """What the risk r of an error that matters little, or that is hard to settle, counts for in the order:
    r / (1 + r / cap). A small one counts in full, and none outranks a row in real doubt."""
    return risk / (1 + risk / cap)


class Gathered(NamedTuple):
    """Identical reads, which share a row."""

    rows: pl.DataFrame  # in the order of review: the `index` of each row's most doubtful read, its `reads` and `risk`
    likeness: pl.Series  # by read; equal within a row

    def beside(self, shown: IntArray) -> pl.DataFrame:
        """The `index` of each read that shares a row with one of some reads, and that one as `shown`."""
        own = pl.DataFrame({"likeness": self.likeness.gather(shown), "shown": shown})
        found = self.likeness.is_in(own["likeness"].implode()).arg_true()
        reads = pl.DataFrame({"index": found, "likeness": self.likeness.gather(found)})
        return reads.join(own, "likeness", maintain_order="left").drop("likeness")


def gathered(reads: pl.DataFrame, alike: Sequence[str | pl.Expr]) -> Gathered:
    """`reads` have a `count`, a `risk`, and a `stake`: the risk with minor errors weighted down. A row has the mean of
    its reads', and is ranked by its stake."""
    risk, count, index = pl.col("risk").fill_null(0), pl.col("count").cast(pl.Int64), pl.col("index")
    likeness = pl.struct(*alike, is_doubtful=risk >= _DOUBTFUL).hash()
    reads = reads.select(count, risk, pl.col("stake").fill_null(0), likeness=likeness).with_row_index()
    rows = reads.group_by("likeness", maintain_order=True).agg(
        index.get(risk.arg_max()), (pl.col("risk", "stake") * count).sum(), reads=count.sum()
    )
    rows = rows.select(index, "reads", pl.col("risk", "stake") / pl.col("reads"))
    order = rows.select(-priority(pl.col("stake"), pl.col("reads"))).to_series().arg_sort()
    return Gathered(rows.drop("stake")[order], reads["likeness"])


def reasons(*clauses: pl.Expr) -> pl.Expr:
    """The column `reasons`, from those clauses that are not null."""
    return pl.concat_str(clauses, separator="; ", ignore_nulls=True).alias("reasons")


def with_commas(number: pl.Expr) -> pl.Expr:
    digits = number.round().cast(pl.Int64).cast(pl.String)
    return digits.str.reverse().str.replace_all(r"\d{3}", "$0,").str.reverse().str.strip_prefix(",")


def counted(number: pl.Expr, noun: str, plural: str = "") -> pl.Expr:
    """As `core.words.counted`, for a column."""
    many = pl.format("{} {}", with_commas(number), pl.lit(plural or f"{noun}s"))
    return pl.when(number.round() == 1).then(pl.lit(f"1 {noun}")).otherwise(many)


def percent(share: pl.Expr) -> pl.Expr:
    whole = pl.format("{}%", with_commas(100 * share))
    return pl.when(share < 0.01).then(pl.lit("under 1%")).otherwise(whole)
