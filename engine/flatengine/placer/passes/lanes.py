"""What the survey shows of each lane: its strandedness, and the layouts that were cut."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from flatengine.kits.layout import Layout, LayoutUse
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.models.strandedness import StrandTally, lane_strands, pooled
from flatengine.placer.passes.survey import LayoutReads
from flatengine.placer.settings import PlaceSettings, Strandedness
from flatengine.placer.strands import STRANDS
from flatengine.placer.summary import LaneSummary, SampleStrandedness

_STRAND_NAMES = {strand: name for name, strand in STRANDS.items()}


def strandedness_of(chunks: Iterable[Chunk]) -> SampleStrandedness:
    names: set[Strandedness] = {_STRAND_NAMES[chunk.strand] for chunk in chunks}
    return names.pop() if len(names) == 1 else "mixed"


class Lanes:
    """Gathers the survey's results by lane. Lanes are numbered through the whole run."""

    def __init__(self, settings: PlaceSettings) -> None:
        self._settings = settings
        self._parts: dict[int, list[tuple[Chunk, StrandTally]]] = defaultdict(list)
        self._aligned: set[int] = set()  # the lanes that another aligner wrote
        self.layout_reads: LayoutReads = Counter()

    def add(self, chunk: Chunk, strands: StrandTally, is_aligned: bool) -> None:
        self._parts[chunk.lane].append((chunk, strands))
        if is_aligned:  # its order is the genome's, so a part that differs is a region and not another kit
            self._aligned.add(chunk.lane)

    def assign_strands(self) -> list[Chunk]:
        """Every chunk with its strand, which is the user's or else is decided by its lane's votes."""
        given = self._settings.strandedness
        for lane, parts in self._parts.items():
            tallies = [tally for _, tally in parts]
            strands = [STRANDS[given]] * len(parts) if given else lane_strands(tallies, lane not in self._aligned)
            parts[:] = [
                (replace(chunk, strand=strand), tally) for (chunk, tally), strand in zip(parts, strands, strict=True)
            ]
        return [chunk for parts in self._parts.values() for chunk, _ in parts]

    def sense_share(self, sample: int) -> float:
        """The share of a sample's votes that say that the first mate is the transcript's sense."""
        parts = (part for parts in self._parts.values() for part in parts)
        return pooled([tally for chunk, tally in parts if chunk.sample == sample]).share

    def summaries(self, sample: int) -> tuple[LaneSummary, ...]:
        lanes = [(number, lane) for number, each in enumerate(self._settings.samples) for lane in each.lanes]
        return tuple(
            self._summary(number, lane.reads.name) for number, (owner, lane) in enumerate(lanes) if owner == sample
        )

    def _summary(self, lane: int, name: str) -> LaneSummary:
        chunks, tallies = zip(*self._parts[lane], strict=True)
        return LaneSummary(
            name, strandedness_of(chunks), pooled(tallies).share, self._layouts_cut(lane, 0), self._layouts_cut(lane, 1)
        )

    def _layouts_cut(self, lane: int, mate: int) -> tuple[LayoutUse, ...]:
        """Nothing, if the mate had no more than the usual adapters."""
        uses = tuple(
            LayoutUse(key.layout, reads)
            for key, reads in self.layout_reads.items()
            if (key.lane, key.mate) == (lane, mate)
        )
        return uses if any(use.layout != Layout() for use in uses) else ()
