"""Every lane of every sample, checked and read in batches."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flatengine.core.arrays import IntArray
from flatengine.core.errors import FileError, FlatError
from flatengine.core.files import unchanged
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.genome.index import Genome
from flatengine.genome.names import SEARCHED_AGAIN, contig_lengths, reconcile
from flatengine.libprep.mixture import Mixture
from flatengine.placer.evidence.columns import Extras, Reads
from flatengine.placer.evidence.records import MAX_MATE_LENGTH
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.intake.trimming import LaneLayouts
from flatengine.placer.settings import PlaceSettings
from flatengine.reads.batch import ReadBatch, ReadFile
from flatengine.reads.fragments.late_mates import LateMatesError
from flatengine.reads.fragments.opening import open_reads
from flatengine.reads.records.read_groups import holds_reads
from flatengine.samples.table import Lane

# Pairs in a batch. A lane's layout and strandedness are judged batch by batch. A guess, which bounds memory.
CHUNK_PAIRS = 25_000


@dataclass(frozen=True)
class LaneBatch:
    chunk: Chunk
    reads: Reads
    extras: Extras | None
    mixtures: tuple[Mixture, ...]  # of layouts, by mate
    fraction: float  # of the whole run that has been read with this batch


class _OpenLane(NamedTuple):
    sample: int
    lane: Lane
    file: ReadFile


def _check_samples(settings: PlaceSettings) -> None:
    if not (settings.samples and all(sample.lanes for sample in settings.samples)):
        raise FlatError("There are no reads to place.")
    for name, count in Counter(sample.name for sample in settings.samples).items():
        if count > 1:
            raise FlatError(f"Two samples are named {name}.")
    uses: dict[Path, list[str | None]] = defaultdict(list)  # read groups, or None for the whole file
    for lane in (lane for sample in settings.samples for lane in sample.lanes):
        for path in lane.files:
            uses[path.resolve()] += lane.read_groups or [None]
    for path, groups in uses.items():
        if len(groups) > 1 and (None in groups or len(set(groups)) < len(groups)):
            raise FileError(path, "is given twice, so its reads would count twice")


def _without_empty_groups(settings: PlaceSettings) -> tuple[PlaceSettings, list[str]]:
    """The settings without the read groups that only a header lists, and a note on each."""
    samples = []
    notes = []
    for sample in settings.samples:
        lanes = []
        for lane in sample.lanes:
            if not lane.read_groups or holds_reads(lane.reads, lane.read_groups, settings.genome):
                lanes.append(lane)
            else:
                notes.append(f"{lane.reads.name} holds no reads of the sample {sample.name}.")
        samples += [replace(sample, lanes=tuple(lanes))] if lanes else []
    if not samples:
        raise FlatError(notes[0])
    return replace(settings, samples=tuple(samples)), notes


def _check_lengths(file: ReadFile, batch: ReadBatch) -> None:
    if (lengths := batch.bases.lengths).max() > MAX_MATE_LENGTH:
        name = batch.names.row(int(lengths.argmax()) >> batch.paired).tobytes().decode()
        raise FileError(
            file.path, f"read {name} has {lengths.max():,} bases, and placement takes at most {MAX_MATE_LENGTH:,}"
        )


def _origins(batch: ReadBatch, contig_starts: IntArray) -> IntArray:
    """The column `Reads.origins`: where another aligner put each multiread, as positions in the index's text."""
    if not (origins := batch.origins):
        return np.empty(0, np.int64)
    starts = contig_starts[origins.contigs]
    ranges = np.stack([starts + origins.positions, starts + origins.ends], axis=1)
    return np.where((origins.multiread & (starts >= 0))[:, None], ranges, -1).ravel()


class LaneReader:
    """A run's read files. Opening checks the top of each, so that a wrong one is refused before any work."""

    def __init__(self, settings: PlaceSettings) -> None:
        _check_samples(settings)
        self.settings, self.notes = _without_empty_groups(settings)
        self._opening_notes = self.notes
        self._lanes = [
            _OpenLane(
                number,
                lane,
                open_reads(
                    lane.reads,
                    lane.mates,
                    reference=settings.genome,
                    phred_offset=settings.quality_offset,
                    read_groups=lane.read_groups,
                ),
            )
            for number, sample in enumerate(self.settings.samples)
            for lane in sample.lanes
        ]

    def _contig_starts(self, file: ReadFile, genome: Genome) -> IntArray:
        """Where each of the file's contigs lies in the text, or -1; the last stands for unmapped reads."""
        if not file.contigs:
            return np.array([-1])
        match = reconcile(file.path, file.contigs, contig_lengths(genome), SEARCHED_AGAIN)
        self.notes += match.notes
        numbers = (genome.numbers.get(match.names.get(name, "")) for name in file.contigs)
        return np.array([*(-1 if number is None else genome.starts[number] for number in numbers), -1])

    def find_late_mates(self, workers: Workers) -> Job[None]:
        """Read through each file that began with single reads, in case its second mates follow all the first.

        Such a file is read as pairs from then on. Looking at all of them lets the run begin again only once.
        """
        for done, file in enumerate(each.file for each in self._lanes):
            with suppress(LateMatesError):
                for batch in () if file.paired else file.batches(workers, CHUNK_PAIRS):
                    yield Progress("Looking for mates", (done + batch.fraction) / len(self._lanes))

    def batches(self, genome: Genome, workers: Workers) -> Iterator[LaneBatch]:
        """Every lane in turn. Raises LateMatesError for second mates that `find_late_mates` has not found yet."""
        self.notes = list(self._opening_notes)
        contig_starts = [self._contig_starts(each.file, genome) for each in self._lanes]
        pairs = 0
        for number, (sample, lane, file) in enumerate(self._lanes):
            earlier_pairs = pairs
            layouts = LaneLayouts(self.settings.adapters, genome)
            with ExitStack() as stack:
                for path in filter(None, (lane.reads, lane.mates)):
                    stack.enter_context(unchanged(path))
                for batch in filter(len, file.batches(workers, CHUNK_PAIRS)):
                    _check_lengths(file, batch)
                    reads = Reads.of(batch.names, batch.bases, batch.qualities, _origins(batch, contig_starts[number]))
                    yield LaneBatch(
                        chunk=Chunk(sample=sample, first_pair=pairs, pairs=len(batch), lane=number),
                        reads=reads,
                        extras=Extras.of(reads, batch.umis, batch.carried) if batch.umis or batch.carried else None,
                        mixtures=layouts.learn(reads),
                        fraction=(number + batch.fraction) / len(self._lanes),
                    )
                    pairs += len(batch)
            if pairs == earlier_pairs:
                raise FileError(file.path, "the file holds no reads")
            self.notes += file.notes
