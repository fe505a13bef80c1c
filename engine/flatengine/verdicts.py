"""Verdicts, notes and choices, and what they do to a table. Each is keyed by what it judges, not by a run."""

from dataclasses import dataclass, field
from enum import StrEnum

import polars as pl


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    UNSURE = "unsure"


@dataclass(frozen=True)
class VerdictSubject:
    """A kind of thing that is judged, and the columns that identify one."""

    name: str
    columns: tuple[str, ...]
    prefilter: str  # the most selective of them, by which rows are filtered before whole keys are compared

    @property
    def key(self) -> pl.Expr:
        return pl.concat_str([pl.col(name).cast(pl.String) for name in self.columns], separator="\t").alias("key")

    @property
    def parts(self) -> list[pl.Expr]:
        """The reverse of `key`, as text."""
        return [_key_part(self, name) for name in self.columns]


HITS = VerdictSubject("hit", ("library", "read", "reference", "contig", "start", "end", "strand"), "read")
JUNCTIONS = VerdictSubject("junction", ("contig", "start", "end"), "start")
CALLS = VerdictSubject("call", ("library", "read"), "read")  # the choice is a sequence
PLACEMENTS = VerdictSubject("placement", ("sample", "read"), "read")  # the choice is a candidate's `place`
VARIANTS = VerdictSubject("variant", ("library", "reference", "contig", "position", "ref", "alt"), "position")
EVENTS = VerdictSubject("event", ("event_id",), "event_id")  # of splicing
SAMPLES = VerdictSubject("sample", ("sample", "job"), "sample")  # rejected: left out. The choice: a run, group, batch
CONTRASTS = VerdictSubject("contrast", ("job",), "job")  # the choice is two groups
SUBJECTS = (HITS, JUNCTIONS, CALLS, PLACEMENTS, VARIANTS, EVENTS, SAMPLES, CONTRASTS)
SCHEMA = dict.fromkeys(("key", "verdict", "note", "choice"), pl.String)
BY_READ = pl.Schema(dict.fromkeys(("owner", "read", "name"), pl.String()))
_OWNER, _READ = (pl.col("key").str.split("\t").list.get(n).alias(name) for n, name in enumerate(("owner", "read")))


@dataclass(frozen=True)
class Verdicts:
    """Every verdict, note and choice of a review at one moment. `Verdicts()` has none.

    It never changes, so any thread may use it.
    """

    frames: dict[VerdictSubject, pl.DataFrame] = field(
        default_factory=lambda: dict.fromkeys(SUBJECTS, pl.DataFrame(schema=SCHEMA))
    )

    def keys(self, subject: VerdictSubject, having: str) -> pl.DataFrame:
        """What has a verdict, a note or a choice: the subject's columns, as text, and that column."""
        return self.frames[subject].drop_nulls(having).select(*subject.parts, having)

    def owned_reads(self, subject: VerdictSubject) -> pl.DataFrame:
        """`owner` and `read` of each verdict of a subject whose key begins with a library or sample, and a read."""
        return self.frames[subject].select(_OWNER, _READ)

    def of_rows(self, subject: VerdictSubject, rows: pl.DataFrame) -> "Verdicts":
        """Only those of a few rows, which are then quick to apply however many there are in all."""
        frames = dict(self.frames)
        for each in (subject, CALLS) if subject == HITS else (subject,):
            frames[each] = frames[each].filter(pl.col("key").is_in(rows.select(each.key).to_series().implode()))
        return Verdicts(frames)

    def edited(self, edits: dict[VerdictSubject, pl.DataFrame]) -> "Verdicts":
        """With some replaced, in memory alone. Each edit has `key` and the columns that it sets."""
        frames = dict(self.frames)
        for subject, edit in edits.items():
            frames[subject] = frames[subject].update(edit, "key", "full", include_nulls=True)
        return Verdicts(frames)

    def _attach(self, subject: VerdictSubject, rows: pl.LazyFrame, **columns: str) -> pl.LazyFrame:
        """`rows` with columns of their verdicts, given as `new name=verdict's column`, null where there is none."""
        verdicts = self.frames[subject]
        if verdicts.is_empty():
            return rows.with_columns(pl.lit(None, pl.String).alias(name) for name in columns)
        numbered = rows.with_row_index("_row")
        prefilter = verdicts.select(_key_part(subject, subject.prefilter)).to_series().implode()
        sifted = numbered.filter(pl.col(subject.prefilter).cast(pl.String).is_in(prefilter)).select("_row", subject.key)
        found = sifted.join(verdicts.lazy(), on="key").select("_row", **columns)
        return numbered.join(found, on="_row", how="left", maintain_order="left").drop("_row")

    def apply(self, subject: VerdictSubject, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Every row, with `verdict` and `note`. Hits also get `chosen_call`. This is what tables show and export."""
        rows = self._attach(subject, rows, verdict="verdict", note="note")
        return self._attach(CALLS, rows, chosen_call="choice") if subject == HITS else rows

    def counted(self, subject: VerdictSubject, rows: pl.LazyFrame) -> pl.LazyFrame:
        """What counts and figures use: `apply` less the rejected rows, whose share goes to a read's other hits."""
        rows = self.apply(subject, rows)
        if Verdict.REJECTED not in self.frames[subject]["verdict"]:
            return rows
        rejected = pl.col("verdict").eq_missing(Verdict.REJECTED.value)
        kept = rows.filter(~rejected)
        if subject != HITS:
            return kept
        losses = rows.filter(rejected).group_by("read_id").agg(_lost=pl.col("probability").sum(), _gone=pl.len())
        probability, schema = pl.col("probability"), rows.collect_schema()
        remaining = pl.max_horizontal(1 - pl.col("_lost").fill_null(0), probability, 1e-30)
        shared = kept.join(losses, on="read_id", how="left", maintain_order="left").with_columns(
            (probability / remaining).cast(schema["probability"]),
            (pl.col("n_hits") - pl.col("_gone").fill_null(0)).cast(schema["n_hits"]),
        )
        return shared.drop("_lost", "_gone")


def _key_part(subject: VerdictSubject, name: str) -> pl.Expr:
    return pl.col("key").str.split("\t").list.get(subject.columns.index(name), null_on_oob=True).alias(name)


@dataclass(frozen=True, eq=False)
class Renaming:
    """New names for the libraries or samples with which a subject's keys begin."""

    moves: dict[str, str]  # of whole ones
    by_read: pl.DataFrame = field(default_factory=BY_READ.to_frame)  # the new `name` for an `owner` and `read`

    def __bool__(self) -> bool:
        return bool(self.moves or self.by_read.height)

    def applied(self, verdicts: pl.DataFrame) -> pl.DataFrame:
        """Where two verdicts meet, the one that moved stands."""
        rows = verdicts.with_columns(_OWNER, _READ).join(self.by_read, ["owner", "read"], "left", maintain_order="left")
        owner = pl.col("owner")
        name = pl.coalesce("name", owner.replace(self.moves))
        rows = rows.with_columns(key=name + pl.col("key").str.strip_prefix(owner), stays=name == owner)
        kept = rows.sort("stays", maintain_order=True).unique("key", keep="first", maintain_order=True)
        return kept.select(verdicts.columns)
