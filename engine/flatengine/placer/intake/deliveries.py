"""Every lane of every sample, as chunks of reads."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flatengine.core.arrays import IntArray
from flatengine.core.errors import FileError, FlatError
from flatengine.core.files import unchanged
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.genome.index import Genome
from flatengine.genome.names import SEARCHED_AGAIN, contig_lengths, reconcile
from flatengine.libprep.mixture import Mixture
from flatengine.placer.evidence.columns import Extras, Reads
from flatengine.placer.evidence.records import MAX_LENGTH
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.intake.trimming import LaneLayouts
from flatengine.placer.settings import PlaceSettings
from flatengine.reads.batch import ReadBatch, ReadFile
from flatengine.reads.late_mates import LateMatesError
from flatengine.reads.pairs import open_reads
from flatengine.reads.read_groups import holds_reads

CHUNK_PAIRS = 25_000


@dataclass(frozen=True)
class LaneBatch:
    chunk: Chunk
    reads: Reads
    extras: Extras | None
    mixtures: tuple[Mixture, ...]  # by mate
    fraction: float  # of the whole run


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
    samples, notes = [], []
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
    if (lengths := batch.bases.lengths).max() > MAX_LENGTH:
        name = batch.names.row(int(lengths.argmax()) >> batch.paired).tobytes().decode()
        raise FileError(
            file.path, f"read {name} has {lengths.max():,} bases, and placement takes at most {MAX_LENGTH:,}"
        )


def _origins(batch: ReadBatch, contig_starts: IntArray) -> IntArray:
    if not (origins := batch.origins):
        return np.empty(0, np.int64)
    starts = contig_starts[origins.contigs]
    ranges = np.stack([starts + origins.positions, starts + origins.ends], axis=1)
    return np.where((origins.multiread & (starts >= 0))[:, None], ranges, -1).ravel()


class LaneReader:
    """Opening checks the top of every file, so that a wrong one is refused before any work."""

    def __init__(self, settings: PlaceSettings) -> None:
        _check_samples(settings)
        self.settings, self.notes = _without_empty_groups(settings)
        self._opening_notes = self.notes
        self._lanes = [
            (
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
        """In every file of single reads, so that the run has to begin again only once."""
        for done, (_, _, file) in enumerate(self._lanes):
            with suppress(LateMatesError):
                for batch in () if file.paired else file.batches(workers, CHUNK_PAIRS):
                    yield Progress("Looking for mates", (done + batch.fraction) / len(self._lanes))

    def deliveries(self, genome: Genome, workers: Workers) -> Iterator[LaneBatch]:
        """Raises LateMatesError, unless they have been found before."""
        self.notes = list(self._opening_notes)
        pairs, starts = 0, [self._contig_starts(file, genome) for _, _, file in self._lanes]
        for done, (sample, lane, file) in enumerate(self._lanes):
            earlier_pairs, layouts = pairs, LaneLayouts(self.settings.adapters, genome)
            with ExitStack() as stack:
                for path in filter(None, (lane.reads, lane.mates)):
                    stack.enter_context(unchanged(path))
                for batch in filter(len, file.batches(workers, CHUNK_PAIRS)):
                    _check_lengths(file, batch)
                    reads = Reads(*batch.names, *batch.bases, batch.qualities, _origins(batch, starts[done]))
                    extras = Extras.of(reads, batch.umis, batch.carried) if batch.umis or batch.carried else None
                    fraction = (done + batch.fraction) / len(self._lanes)
                    yield LaneBatch(
                        Chunk(sample, pairs, len(batch), done), reads, extras, layouts.study(reads), fraction
                    )
                    pairs += len(batch)
            if pairs == earlier_pairs:
                raise FileError(file.path, "the file holds no reads")
            self.notes += file.notes
