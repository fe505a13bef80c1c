"""Verdicts follow their reads when a run names its samples otherwise than the run before.

Verdicts are keyed by the names of the run in view. Beside them the project keeps the files that each name stands for.
"""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from flatengine.core.errors import FileError
from flatengine.project.opening import open_entry
from flatengine.project.project import Project
from flatengine.project.runs import RunEntry
from flatengine.runs.kind import Kind
from flatengine.runs.run import Run
from flatengine.samples.table import Lane
from flatengine.verdicts import BY_READ, SAMPLES, VARIANTS, Renaming

Owners = dict[str, list[Lane]]  # by sample or library; a lane for each file


def _owners_of(project: Project, entry: RunEntry, run: Run) -> Owners:
    """With the files where they are now."""
    paths = {item.id: item.path for item in project.inputs.all()}
    now = {Path(path): paths[number] for path, number in entry.inputs.items() if number in paths}
    return {
        sample.name: [
            replace(lane, reads=now[path], mates=None) for lane in sample.lanes for path in lane.files if path in now
        ]
        for sample in run.sample_table
    }


def _as_state(project: Project, owners: Owners) -> dict[str, object]:
    ids = {item.path: item.id for item in project.inputs.all()}
    return {name: [(ids[each.reads], each.read_groups, each.barcode) for each in owners[name]] for name in owners}


def _kept_owners(project: Project, kind: Kind, shown: RunEntry | None) -> Owners:
    """Of a project that has kept none, or cannot, they are those of the run that is `shown`."""
    paths, state = {item.id: item.path for item in project.inputs.all()}, project.state(f"{kind} owners")
    if state is not None and not project.read_only_reason:
        return {
            name: [
                Lane(paths[number], None, tuple(groups), barcode)
                for number, groups, barcode in lanes
                if number in paths
            ]
            for name, lanes in state.items()
        }
    with suppress(FileError):  # the verdicts of a damaged run go by their names alone
        return _owners_of(project, shown, open_entry(project, shown)) if shown else {}
    return {}


def keep_owners(project: Project, kind: Kind) -> None:
    """Call it before the run in view is deleted, or another is made."""
    project.set_state(f"{kind} owners", _as_state(project, _kept_owners(project, kind, project.current_run(kind))))


def _reads_of(run: Run, wanted: pl.Series) -> pl.DataFrame:
    rows = run.scan_fates().select(pl.col(run.nouns.sample).cast(pl.String).alias("name"), "read")
    return rows.filter(pl.col("read").is_in(wanted.implode())).unique().collect()


def view_run(project: Project, run: RunEntry, shown: RunEntry | None = None) -> None:
    """Make it the run in view, with the verdicts under its names. A read-only project does so in memory, and must be
    told the run that is `shown` now."""
    opened, before = open_entry(project, run), _kept_owners(project, run.kind, shown or project.current_run(run.kind))
    owners, holders = _owners_of(project, run, opened), defaultdict(list)
    for name, lanes in owners.items():
        for lane in lanes:
            holders[lane.reads].append((name, lane))
    moves, splits = {}, {}
    for name, lanes in before.items():
        if lanes == owners.get(name):
            continue
        heirs = [{heir for heir, other in holders[lane.reads] if lane.overlaps(other)} for lane in lanes]
        # The verdicts of a file that this run lacks wait under their old name.
        absent = [lane for lane, found in zip(lanes, heirs, strict=True) if not found]
        if absent:
            owners[name] = owners.get(name, []) + absent
        if len(names := sorted(set().union(*heirs))) == 1 and not absent:
            moves[name] = names[0]
        elif names:
            splits[name] = names
    subjects = [subject for subject in (opened.judged, opened.chosen) if "read" in subject.columns]
    verdicts = project.review.verdicts
    # Where a sample was split, each verdict goes to the part that has its read.
    judged = pl.concat([verdicts.owned_reads(subject) for subject in subjects]).filter(
        pl.col("owner").is_in(list(splits))
    )
    holding = _reads_of(opened, judged["read"]) if judged.height else judged.select(name="owner", read="read")
    candidates = [(name, heir) for name, heirs in splits.items() for heir in heirs]
    by_read = pl.DataFrame(candidates, {"owner": pl.String, "name": pl.String}, orient="row").join(holding, "name")
    states = {f"{run.kind} owners": _as_state(project, owners), f"current {run.kind} run": run.id}
    moved = {old: new for old, new in moves.items() if old != new}
    renamings = dict.fromkeys(subjects, Renaming(moved, by_read))
    # A sample or a variant is judged by all of the sample's reads, so its verdict waits while they are pooled or split.
    sources = Counter([*moves.values(), *(heir for heirs in splits.values() for heir in heirs)])
    sources.update(name for name, lanes in before.items() if lanes == owners.get(name))
    whole = {old: new for old, new in moved.items() if sources[new] == 1}
    of_this_job = [(old, run.kind.value, new) for old, new in whole.items()]  # the job stands where a read would
    renamings[SAMPLES] = Renaming({}, pl.DataFrame(of_this_job, BY_READ, orient="row"))
    if run.kind is Kind.MATCH:
        renamings[VARIANTS] = Renaming(whole)
    project.review.rename(renamings, states)


def delete_run(project: Project, run: RunEntry) -> None:
    """The newest of the others comes into view."""
    keep_owners(project, run.kind)
    project.runs.delete(run)
    if current := project.current_run(run.kind):
        with suppress(FileError):  # opening it will say that it is damaged
            view_run(project, current)
