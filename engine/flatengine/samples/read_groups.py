"""The samples that a SAM, BAM or CRAM file declares in its read groups."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from flatengine.bam.detection import alignment_format
from flatengine.core.errors import FileError
from flatengine.core.files import stamp
from flatengine.samples.cells import tidy
from flatengine.samples.file_names import numbered_apart
from flatengine.samples.table import Lane, Sample, by_lane, gathered

ReadGroups = dict[str, tuple[str, ...]]  # IDs by sample


@lru_cache(maxsize=2_000)
def _declared(path: Path, state: tuple[int, int]) -> ReadGroups:
    """`state` is only part of the cache's key, so that a changed file is read again."""
    if not alignment_format(path):
        return {}
    from flatengine.reads.records.read_groups import samples_of  # with it comes numba

    return samples_of(path)


def declared_samples(path: Path) -> ReadGroups:
    """Empty for a file of another format, or one that cannot be read: opening it for a job will say why."""
    try:
        return _declared(path, stamp(path)) if path.is_file() else {}
    except FileError:
        return {}


def split_file(path: Path) -> dict[str, Lane]:
    """A lane for each sample of a file that holds several; nothing for any other file."""
    declared = declared_samples(path)
    names = numbered_apart([tidy(name) or "unnamed" for name in declared])
    lanes = {name: Lane(path, read_groups=ids) for name, ids in zip(names, declared.values(), strict=True)}
    return lanes if len(lanes) > 1 else {}


def _chosen_ids(lane: Lane) -> tuple[str, ...]:
    """Users name a read group by its ID or by its sample."""
    declared = declared_samples(lane.reads)
    known = declared | {each: (each,) for ids in declared.values() for each in ids}
    if lane.reads.is_file() and (unknown := [name for name in lane.read_groups if name not in known]):
        raise FileError(lane.reads, f"has no read group or sample named {unknown[0]}")
    return tuple(dict.fromkeys(each for name in lane.read_groups for each in known.get(name, (name,))))


def _parts(row: Sample) -> Iterator[Sample]:
    (lane,) = row.lanes
    if lane.read_groups:
        yield replace(row, lanes=(replace(lane, read_groups=_chosen_ids(lane)),))
    elif lane.mates or lane.barcode or not (lanes := split_file(lane.reads)):
        yield row
    elif row.name in lanes:
        yield replace(row, lanes=(lanes[row.name],))
    else:
        yield from (replace(row, name=f"{row.name}.{name}", lanes=(part,)) for name, part in lanes.items())


def with_read_groups(samples: Iterable[Sample]) -> tuple[Sample, ...]:
    """Split the samples whose file declares several, unless they say which read groups they take.

    A sample that has the name of a declared one takes only that. Any other becomes NAME.DECLARED for each of them.
    """
    return gathered(part for row in by_lane(samples) for part in _parts(row))
