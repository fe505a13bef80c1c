"""Giving verdicts, writing notes and choosing alternatives. Each step is saved at once and can be undone."""

import json
import sqlite3
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from flatengine.comparison.choices import contrast_edit, labels_edit, left_out_edit
from flatengine.comparison.design import Contrast
from flatengine.core.errors import FlatError
from flatengine.project.database import Database
from flatengine.samples.table import Sample
from flatengine.verdicts import CALLS, HITS, PLACEMENTS, SCHEMA, SUBJECTS, Renaming, Verdict, Verdicts, VerdictSubject

MAX_AT_ONCE = 500_000  # rows; more would hold up the saving of the next verdict for seconds
_PLACES: dict[Verdict | None, str] = {Verdict.ACCEPTED: "place", Verdict.REJECTED: "other_place"}
Changes = dict[VerdictSubject, pl.DataFrame]  # whole verdicts by key; one of nulls stands for none


@dataclass(frozen=True)
class Step:
    label: str  # completes "Undo ..."
    before: Changes
    after: Changes


class Review:
    """`rows` are rows of the subject's table; only the columns that identify them are needed."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._turn = threading.Lock()
        query = "SELECT key, verdict, note, choice FROM marks WHERE subject = ?"
        self.verdicts = Verdicts(
            {s: pl.DataFrame(database.rows(query, s.name), SCHEMA, orient="row") for s in SUBJECTS}
        )
        self.done: list[Step] = []
        self.undone: list[Step] = []

    def judge(self, subject: VerdictSubject, rows: pl.DataFrame, verdict: Verdict | None) -> None:
        """None takes the verdict away. Pairs also need their `place` and `other_place`: an accepted one is held at the
        first, and a rejected one goes to the second."""
        label = f"marking as {verdict}" if verdict else "clearing a verdict"
        marks = [pl.lit(verdict and verdict.value, pl.String).alias("verdict")]
        if subject == PLACEMENTS:
            place = _PLACES.get(verdict)
            if place and rows[place].has_nulls():
                raise FlatError(f"The pair {rows.filter(pl.col(place).is_null())['read'][0]} has no locus to go to.")
            marks.append((pl.col(place) if place else pl.lit(None, pl.String)).alias("choice"))
        self._change(label, {subject: rows.select(subject.key, *marks)})

    def annotate(self, subject: VerdictSubject, rows: pl.DataFrame, note: str) -> None:
        self._change("a note", {subject: rows.select(subject.key, note=pl.lit(note.strip() or None, pl.String))})

    def choose_locus(self, read_hits: pl.DataFrame, chosen: int) -> None:
        """Of all the hits of one read, or of identical ones, accept those at the locus of row `chosen` and reject the
        rest. A read without a hit there is left alone."""
        there = pl.all_horizontal(pl.col(name) == read_hits[name][chosen] for name in HITS.columns[2:])
        hits = read_hits.filter(there.any().over(CALLS.columns))
        self._change("the choice of a locus", {HITS: _accept_only(hits, there)})

    def choose_call(self, read_hits: pl.DataFrame, sequence: str) -> None:
        """Read a flowgram as `sequence`. Those of all its hits that match it are accepted, the rest rejected."""
        edits = {
            CALLS: read_hits.select(CALLS.key, choice=pl.lit(sequence)),
            HITS: _accept_only(read_hits, pl.col("matched") == sequence),
        }
        self._change("the choice of a base call", edits)

    def choose_placement(self, sample: str, read: str, placement: str | None) -> None:
        """Put a multiread at another of its candidates, which rejects the run's own choice. None leaves the choice to
        the model again."""
        row = pl.DataFrame({"sample": [sample], "read": [read]})
        marks = {"choice": placement, "verdict": placement and Verdict.REJECTED.value}
        edit = row.select(PLACEMENTS.key, *(pl.lit(value, pl.String).alias(name) for name, value in marks.items()))
        self._change("the choice of a placement", {PLACEMENTS: edit})

    def choose_contrast(self, job: str, contrast: Contrast) -> None:
        self._change("the choice of groups", contrast_edit(job, contrast))

    def leave_out(self, job: str, samples: Sequence[str], absent: Collection[str]) -> None:
        """Of these samples, just the `absent` are left out of the job's comparisons."""
        self._change("the choice of samples", left_out_edit(job, samples, absent))

    def relabel(self, job: str, run_name: str, samples: Sequence[Sample]) -> None:
        """Give a finished run's samples the groups and batches of these."""
        self._change("the naming of groups", labels_edit(job, run_name, samples))

    def undo(self) -> Step | None:
        with self._turn:
            if not self.done:
                return None
            self._save(self.done[-1].before)
            self.undone.append(self.done.pop())
            return self.undone[-1]

    def redo(self) -> Step | None:
        with self._turn:
            if not self.undone:
                return None
            self._save(self.undone[-1].after)
            self.done.append(self.undone.pop())
            return self.done[-1]

    def rename(self, renamings: dict[VerdictSubject, Renaming], states: dict[str, object]) -> None:
        """Give verdicts, and the steps that can be undone, new names. The `states` that tell whose names they are go
        into the same transaction. A read-only project changes in memory alone."""
        needed = {subject: renaming for subject, renaming in renamings.items() if renaming}

        def moved(changes: Changes) -> Changes:
            return {s: needed[s].applied(rows) if s in needed else rows for s, rows in changes.items()}

        with self._turn:
            frames = moved(self.verdicts.frames)
            if not self._database.read_only_reason:
                with self._database.transaction() as database:
                    for subject in needed:
                        database.execute("DELETE FROM marks WHERE subject = ?", (subject.name,))
                        _insert(database, subject, frames[subject])
                    values = [(name, json.dumps(value)) for name, value in states.items()]
                    database.executemany("INSERT OR REPLACE INTO state VALUES (?, ?)", values)
            if needed:
                self.verdicts = Verdicts(frames)
                for steps in (self.done, self.undone):
                    steps[:] = [Step(step.label, moved(step.before), moved(step.after)) for step in steps]

    def _change(self, label: str, edits: dict[VerdictSubject, pl.DataFrame]) -> None:
        """Each edit has `key` and the columns that it sets."""
        if (count := max(edit.height for edit in edits.values())) > MAX_AT_ONCE:
            raise FlatError(
                f"These are {count:,} rows; mark at most {MAX_AT_ONCE:,} at a time, or export them by a filter."
            )
        with self._turn:
            step = Step(label, {}, {})
            for subject, edit in edits.items():
                edit = edit.unique("key", maintain_order=True)
                before = edit.select("key").join(self.verdicts.frames[subject], "key", "left", maintain_order="left")
                step.before[subject], step.after[subject] = before, before.with_columns(edit.get_columns())
            self._save(step.after)
            self.done.append(step)
            self.undone.clear()

    def _save(self, changes: Changes) -> None:
        frames = dict(self.verdicts.frames)
        with self._database.transaction() as database:
            for subject, verdicts in changes.items():
                kept = verdicts.filter(pl.any_horizontal(pl.exclude("key").is_not_null()))
                keys = verdicts.select(subject=pl.lit(subject.name), key="key")
                database.executemany("DELETE FROM marks WHERE subject = ? AND key = ?", keys.iter_rows())
                _insert(database, subject, kept)
                others = frames[subject].filter(~pl.col("key").is_in(verdicts["key"].implode()))
                frames[subject] = pl.concat([others, kept], rechunk=True)
        self.verdicts = Verdicts(frames)


def _insert(database: sqlite3.Connection, subject: VerdictSubject, verdicts: pl.DataFrame) -> None:
    rows = verdicts.select(pl.lit(subject.name), pl.all()).iter_rows()
    database.executemany("INSERT INTO marks VALUES (?, ?, ?, ?, ?)", rows)


def _accept_only(hits: pl.DataFrame, condition: pl.Expr) -> pl.DataFrame:
    accepted, rejected = pl.lit(Verdict.ACCEPTED.value), pl.lit(Verdict.REJECTED.value)
    return hits.select(HITS.key, verdict=pl.when(condition).then(accepted).otherwise(rejected))
