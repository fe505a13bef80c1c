"""Samples from the files alone. Files are pooled only where their names or headers say so, with a note."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from flatengine.reads.mate_names import top_of
from flatengine.samples.cells import tidy
from flatengine.samples.file_names import (
    orphans_of,
    pair_stem,
    short_names,
    split_lane,
    stem,
    told_apart,
    without_trimming_mark,
)
from flatengine.samples.pairing import paired_lanes
from flatengine.samples.read_groups import split_file, with_read_groups
from flatengine.samples.table import Lane, Sample, SampleTable, gathered

POOLED_BY_NAMES = "Pooled as lanes of one sample, by the file names."
POOLED_BY_HEADERS = "Pooled with another file, whose header names the same sample."
_MAX_LANES = 8  # From Illumina's flow cells, none of which has more.


def guess_libraries(paths: Sequence[Path]) -> SampleTable:
    """For matching: each file, or each sample that it declares."""
    named = zip(short_names(paths), paths, strict=True)
    return SampleTable(with_read_groups(Sample(name, (Lane(path),)) for name, path in named))


def _whole_name(lane: Lane) -> str:
    return pair_stem(lane.reads, lane.mates) if lane.mates else stem(lane.reads)


def _name_parts(lane: Lane) -> tuple[str, str, str]:
    """As `split_lane` gives them. Reads that lost their mates in trimming are a lane beside the pairs."""
    if not lane.mates and (orphans := orphans_of(lane.reads)):
        name, number, lane_mark = split_lane(orphans[0])
        return name, number, f"{lane_mark} {orphans[1]}"
    return split_lane(_whole_name(lane))


def lane_name(lane: Lane) -> str:
    """The name of a sample that has only this lane."""
    return tidy(_name_parts(lane)[0]) or "reads"


def _pool_names(pools: Sequence[Sequence[Lane]]) -> list[str]:
    """A name for each pool. Files of one folder that were not pooled keep the lane numbers that tell them apart."""
    firsts = [pool[0] for pool in pools]
    alike = Counter((lane.reads.parent, lane_name(lane)) for lane in firsts)

    def name(first: Lane, is_pooled: bool) -> str:
        if is_pooled:
            return without_trimming_mark(lane_name(first))
        return tidy(_whole_name(first)) if alike[first.reads.parent, lane_name(first)] > 1 else lane_name(first)

    return [name(pool[0], len(pool) > 1) for pool in pools]


def _are_lanes(members: Sequence[Lane], marks: Iterable[str]) -> bool:
    """Whether files are lanes: not if two begin with the same read, or a mark such as L010 is too high for a lane."""
    starts = [top.names[0] for lane in members if (top := top_of(lane.reads)) and top.has_unique_names]
    numbers = [int(number) for mark in marks for number in re.findall(r"(?i)L0(\d+)", mark)]
    return len(set(starts)) == len(starts) and max(numbers, default=0) <= _MAX_LANES


def _pools(lanes: Sequence[Lane]) -> list[list[Lane]]:
    """Group the lanes of one name that lie in one folder, or each in a folder named after it, as from BaseSpace."""
    alike = defaultdict(list)
    for lane in lanes:
        name, number, mark = _name_parts(lane)
        folder = lane.reads.absolute().parent
        is_lane_folder = mark and folder.name.startswith(name + mark.removeprefix(number).removesuffix("_001"))
        alike[folder.parent if is_lane_folder else folder, without_trimming_mark(name), number].append((mark, lane))
    pools = []
    for members in alike.values():
        # A file without a mark may be the lanes joined, and two with one mark may be copies.
        has_orphans = any(mark.endswith("U") for mark, _ in members)
        marks = Counter(mark for mark, _ in members)
        pooled = [lane for mark, lane in members if marks[mark] == 1 and (mark or (has_orphans and lane.mates))]
        pooled = pooled if len(pooled) > 1 and _are_lanes(pooled, marks) else []
        pools += [pooled] * bool(pooled) + [[lane] for _, lane in members if lane not in pooled]
    return pools


def named_samples(lanes: Sequence[Lane], owners: Mapping[Path, str] | None = None) -> SampleTable:
    """Pool lanes into samples, and name those. `owners` has the sample of each file that the user gave one."""
    owners = owners or {}
    rows = [Sample(owners[lane.reads], (lane,)) for lane in lanes if lane.reads in owners]
    split = {lane: {} if lane.mates else split_file(lane.reads) for lane in lanes if lane.reads not in owners}
    declared = gathered(Sample(name, (part,)) for parts in split.values() for name, part in parts.items())
    pools = _pools([lane for lane, parts in split.items() if not parts])
    stems = _pool_names(pools)
    pools += [list(each.lanes) for each in declared]
    names = told_apart(
        [*stems, *(each.name for each in declared)], [pool[0].reads for pool in pools], "_", owners.values()
    )
    guessed = [Sample(name, tuple(pool)) for name, pool in zip(names, pools, strict=True)]
    guesses = {
        lane.reads: POOLED_BY_HEADERS if lane.read_groups else POOLED_BY_NAMES for pool in pools for lane in pool[1:]
    }
    order = {lane.reads: index for index, lane in enumerate(lanes)}
    samples = sorted([*with_read_groups(rows), *guessed], key=lambda sample: order[sample.lanes[0].reads])
    return SampleTable(tuple(samples), guesses)


def guess_samples(paths: Sequence[Path], owners: Mapping[Path, str] | None = None) -> SampleTable:
    """For placement: pair the mates, then pool the lanes."""
    lanes, guesses = paired_lanes(paths, owners or {})
    table = named_samples(lanes, owners)
    return SampleTable(table.samples, table.guesses | guesses)
