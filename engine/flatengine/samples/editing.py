"""A user's edits of a sample table. Samples are identified by their lanes, since their names may change."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from flatengine.core.errors import FlatError
from flatengine.reads.mate_names import top_of
from flatengine.samples.cells import tidy
from flatengine.samples.file_names import mate_marks, numbered_apart, stem
from flatengine.samples.guessing import lane_name
from flatengine.samples.sheet import MAX_NAME_LENGTH
from flatengine.samples.table import Lane, Sample, by_lane, gathered

Samples = Sequence[Sample]


def _checked(text: str) -> str:
    if len(text := tidy(text)) > MAX_NAME_LENGTH:
        raise FlatError(f"A name has at most {MAX_NAME_LENGTH} characters.")
    return text


def with_label(samples: Samples, lanes: Collection[Lane], column: str, text: str) -> Samples:
    """Set the "group" or "batch" `column` of the samples that have any of these lanes."""
    text = _checked(text)
    return [
        replace(each, group=text if column == "group" else each.group, batch=text if column == "batch" else each.batch)
        if set(each.lanes) & set(lanes)
        else each
        for each in samples
    ]


def with_lanes_in(samples: Samples, lanes: Collection[Lane], name: str) -> Samples:
    """Move lanes to the sample of this name, which keeps its own group and batch.

    A new sample takes the lanes' group and batch, so moving all of a sample's lanes to a new name renames it.
    """
    if not (name := _checked(name)):
        raise FlatError("A sample needs a name.")
    target = next((sample for sample in samples if sample.name == name), None)
    return gathered(
        replace(target or row, name=name, lanes=row.lanes) if row.lanes[0] in lanes else row for row in by_lane(samples)
    )


def _replaced(samples: Samples, old: Sequence[Lane], new: Sequence[Sample]) -> Samples:
    """Without the `old` lanes, and with the `new` rows where the first of those stood."""
    rows = (new if row.lanes[0] == old[0] else [row] * (row.lanes[0] not in old) for row in by_lane(samples))
    return gathered(row for some in rows for row in some)


def _owner(samples: Samples, lane: Lane) -> Sample:
    if not (owner := next((sample for sample in samples if lane in sample.lanes), None)):
        raise FlatError(f"{lane.reads.name} is no longer in the table as it was.")
    return owner


def _other_names(samples: Samples, lanes: Collection[Lane]) -> list[str]:
    return [sample.name for sample in samples if set(sample.lanes) - set(lanes)]


def unpaired(samples: Samples, lanes: Collection[Lane]) -> Samples:
    """Each file becomes a sample, since files that are no mates are most often replicates."""
    for lane in (lane for lane in lanes if lane.mates):
        owner = _owner(samples, lane)
        names = numbered_apart([tidy(stem(path)) for path in lane.files], _other_names(samples, [lane]))
        rows = [replace(owner, name=name, lanes=(Lane(path),)) for name, path in zip(names, lane.files, strict=True)]
        samples = _replaced(samples, [lane], rows)
    return samples


def _mate_number(lane: Lane) -> int:
    top = top_of(lane.reads)
    return (top.mate if top else 0) or next((mark.mate for mark in mate_marks(lane.reads)), 0)


def can_pair(lanes: Sequence[Lane]) -> bool:
    return len(lanes) == 2 and all(lane == Lane(lane.reads) for lane in lanes)


def paired(samples: Samples, lanes: Sequence[Lane]) -> Samples:
    """Two files of single reads become mates, in the sample of the first mates."""
    first, second = sorted(lanes, key=lambda lane: _mate_number(lane) >= 2)
    owner, lane = _owner(samples, first), Lane(first.reads, second.reads)
    name = owner.name
    if owner.lanes == (first,) and name == lane_name(first):  # named after the file, mate number and all
        (name,) = numbered_apart([lane_name(lane)], _other_names(samples, lanes))
    return _replaced(samples, [first, second], [replace(owner, name=name, lanes=(lane,))])
