"""Flow reads from SAM, BAM or CRAM: Ion Torrent's signals, Ultima's probabilities, or else the bases alone."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path

import numpy as np

from flatengine.bam import format as bam
from flatengine.bam.reader import AlignmentFile
from flatengine.bam.records import Records
from flatengine.bam.tags import Tags
from flatengine.core.arrays import IntArray
from flatengine.core.errors import FileError
from flatengine.core.ragged import Ragged
from flatengine.reads.flow_space import repeat_order, to_flows
from flatengine.reads.flowgrams.ion import ion_flows
from flatengine.reads.flowgrams.ultima import ultima_flows
from flatengine.reads.flows import CALL_ORDER, CALLS_RUN, MAX_FLOWS, FlowEvidence, FlowReads, FlowRun
from flatengine.reads.records.collapsed import Counts
from flatengine.reads.records.read_groups import group_numbers, read_groups_of
from flatengine.reads.records.repeats import SeenReads, are_later_records, may_recur, read_keys, shows_repeats
from flatengine.reads.records.tags import umis_and_carried
from flatengine.reads.records.umis import NamedUmis, find_named_umis

_DEFAULT_MAX_RUN = 12  # bases; the longest run that Ultima calls, where a read group has no `mc`. From GATK.
_CHECKED_NAMES = 10_000  # that tell whether the names hold counts. A guess.


class _Kind(IntEnum):
    """What a record keeps of its flows."""

    BASES = 0
    ZM = 1
    FZ = 2
    TP = 3


@dataclass(frozen=True)
class _Group:
    name: str  # as users are shown it
    order: str  # empty where the header gives none
    key: str
    max_run: int
    is_454: bool

    def run(self, kind: _Kind) -> FlowRun:
        if kind == _Kind.BASES:
            return replace(CALLS_RUN, group=self.name)
        if kind == _Kind.TP:
            return FlowRun("Ultima", FlowEvidence.PROBABILITIES, repeat_order(self.order, MAX_FLOWS), group=self.name)
        return FlowRun("454" if self.is_454 else "Ion Torrent", FlowEvidence.SIGNALS, self.order, self.key, self.name)


def _read_group(path: Path, line: dict[str, str]) -> _Group:
    order = line.get("FO", "").strip("*").upper()
    key = line.get("KS", "").upper()
    longest = line.get("mc", "")
    if len(order) > MAX_FLOWS:
        raise FileError(path, f"read group {line['ID']} has more than {MAX_FLOWS:,} flows")
    if (order and set(order) != set("ACGT")) or set(key) - set("ACGT"):
        raise FileError(path, f"read group {line['ID']} has a flow order or key that is not made of A, C, G and T")
    max_run = int(longest) if re.fullmatch("[0-9]{1,3}", longest) else _DEFAULT_MAX_RUN
    return _Group(line.get("SM") or line["ID"], order, key, max_run, line.get("PL", "").upper() == "LS454")


def _read_groups(file: AlignmentFile) -> dict[str, _Group]:
    """By ID. The lanes of a sample become one library, unless their barcodes or flow orders differ."""
    groups = {name: _read_group(file.path, line) for name, line in read_groups_of(file.header).items()}
    variants = Counter(group.name for group in set(groups.values()))
    if variants.total() == 1:
        return {name: replace(group, name="") for name, group in groups.items()}
    return {name: group if variants[group.name] == 1 else replace(group, name=name) for name, group in groups.items()}


def _kinds(records: Records, tags: Tags) -> IntArray:
    has_probabilities = (tags.array_spans("tp", "c")[1] == records.lengths) & (records.lengths > 0)
    evidence = [tags.array_spans("ZM", "s")[1] > 0, tags.array_spans("FZ", "S")[1] > 0, has_probabilities]
    return np.select(evidence, [_Kind.ZM, _Kind.FZ, _Kind.TP], _Kind.BASES)


@dataclass(frozen=True)
class _Top:
    """What the first records show."""

    shows_repeats: bool
    umis: NamedUmis | None
    counts: Counts | None  # collapsed reads keep them in their names when they are aligned
    notes: list[str]


def _look_at_top(path: Path, records: Records) -> _Top:
    rows = np.flatnonzero(~are_later_records(records.names().hashes()))[:_CHECKED_NAMES]
    has_flows = _kinds(records, Tags(records, "ZM", "FZ", "tp")).any()
    if not has_flows and (counts := Counts.of(path, records.names().take(rows), records.lengths[rows])).dialects:
        return _Top(shows_repeats(records), None, counts, counts.notes)
    umis = find_named_umis(records.names(), records.bases())
    return _Top(shows_repeats(records), umis, None, [umis.note] if umis else [])


def _flow_reads(records: Records, group: _Group, kind: _Kind, top: _Top) -> FlowReads:
    run = group.run(kind)
    base_flows = clips = None
    if run.evidence == FlowEvidence.SIGNALS:
        values, base_flows, clips = ion_flows(records, run, raw=kind == _Kind.ZM)
    elif kind == _Kind.TP:
        values, base_flows = ultima_flows(records, run.order, group.max_run)
    else:
        values = to_flows(records.bases(), CALL_ORDER)
    good_flows = values.lengths
    if clips is not None:
        # The user's random 3' bases are trimmed back from the last good flow. With `YT`, the base caller has trimmed
        # them already, so the good flows do not end at the clip, or they would be trimmed twice.
        good_flows = np.where(Tags(records, "YT").texts("YT").lengths > 0, good_flows, clips["last"] + 1)
    names = records.names().as_ragged()
    umis, carried = umis_and_carried(records)
    return FlowReads(
        run,
        names,
        values,
        counts=top.counts.read(records.names(), records.lengths) if top.counts else np.ones(names.rows, np.int32),
        good_flows=good_flows.astype(np.int32),
        umis=top.umis.read(records.names()) if top.umis and not umis else umis,
        carried=carried,
        qualities=Ragged.from_lengths(records.as_sequenced(records.quality_starts), records.lengths),
        base_flows=base_flows,
        clips=clips,
    )


def _repeats(records: Records, has_repeats: bool, seen: SeenReads) -> IntArray:
    """The primary records of reads that have had one already."""
    unsure = np.flatnonzero(may_recur(records, Tags(records, "NH").integers("NH"), has_repeats))
    return unsure[seen.add(read_keys(records.take(unsure)))]


def _split(reads: FlowReads, flows: int) -> Iterator[FlowReads]:
    parts = max(1, round(len(reads.values.values) / flows))
    return reads.parts(-(-len(reads) // parts))


class AlignmentFlows:
    """A `FlowFile`."""

    def __init__(self, path: Path, reference: Path | None = None) -> None:
        self._file = AlignmentFile(path, reference)
        self.path, self.format = path, self._file.format
        self.read_count: int | None = None
        self.notes: list[str] = []
        by_id = _read_groups(self._file)
        self._groups = list(dict.fromkeys(by_id.values()))
        if len(self._groups) != 1:  # for records that name none
            self._groups.append(_Group("", "", "", _DEFAULT_MAX_RUN, is_454=False))
        self._ids = list(by_id)
        self._numbers = np.array([*map(self._groups.index, by_id.values()), len(self._groups) - 1])

    def batches(self, flows: int = 2_000_000) -> Iterator[FlowReads]:
        skipped = repeated = 0
        counts = Counter[tuple[_Kind, bool]]()
        seen = SeenReads()
        top = None
        for chunk in self._file.chunks():
            top = top or _look_at_top(self.path, chunk.records)
            is_further = chunk.records.flagged(bam.SECONDARY | bam.SUPPLEMENTARY)
            repeats = _repeats(chunk.records, top.shows_repeats, seen)
            skipped += int(is_further.sum())
            repeated += len(repeats)
            rows = np.setdiff1d(np.flatnonzero(~is_further), repeats, assume_unique=True)
            for group, kind, records in self._by_group_and_kind(chunk.records.take(rows)):
                counts[kind, bool(group.order)] += len(records)
                reads = _flow_reads(records, group, kind if group.order else _Kind.BASES, top)
                yield from _split(replace(reads, fraction=chunk.fraction), flows)
        self.read_count = counts.total()
        self.notes = _notes(skipped, repeated, counts) + (top.notes if top else [])

    def _by_group_and_kind(self, records: Records) -> Iterator[tuple[_Group, _Kind, Records]]:
        tags = Tags(records, "RG", "ZM", "FZ", "tp")
        classes = self._numbers[group_numbers(tags, self._ids)] * len(_Kind) + _kinds(records, tags)
        for value in np.unique(classes).tolist():
            number, kind = divmod(value, len(_Kind))
            yield self._groups[number], _Kind(kind), records.take(np.flatnonzero(classes == value))


def _notes(skipped: int, repeated: int, counts: Counter[tuple[_Kind, bool]]) -> list[str]:
    """`counts` are reads by their kind, and by whether their group has a flow order."""
    notes = {
        "{:,} secondary or supplementary record(s) were skipped, so that no read counts twice.": skipped,
        "{:,} record(s) give a further locus of a read without marking it as secondary, and were skipped.": repeated,
        "The signals of {:,} read(s) were corrected for phasing.": counts[_Kind.ZM, True],
        "{:,} read(s) have no flow evidence (no ZM, FZ or tp tag), so only their bases were used.": (
            counts[_Kind.BASES, True] + counts[_Kind.BASES, False]
        ),
        "The header gives no flow order for {:,} read(s) with flow evidence, so only their bases were used.": sum(
            counts[kind, False] for kind in _Kind if kind != _Kind.BASES
        ),
    }
    return [note.format(count) for note, count in notes.items() if count]
