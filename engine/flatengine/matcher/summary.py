"""Where every read of a run went."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from flatengine.kits.layout import Layout, LayoutUse
from flatengine.matcher.settings import MatchSettings
from flatengine.reads.flows import FlowRun


class Fate(StrEnum):
    """Each read has exactly one."""

    NO_KEY = "no key"
    TOO_SHORT = "too short"
    EXACT = "exact"
    NON_EXACT = "non-exact"
    REPETITIVE = "repetitive"
    UNMATCHED = "unmatched"


@dataclass(frozen=True)
class Source:
    """The reads of one file, or of one read group in it, which share a signal model."""

    path: Path
    format: str
    run: FlowRun
    layout: Layout  # of its first reads, with the barcodes of all
    model_origin: str  # such as "fitted to 20,000 reads"
    notes: tuple[str, ...]
    mixture: tuple[LayoutUse, ...] = ()  # every layout, where there are several
    min_odds: float | None = None  # the default cut, as chosen from these reads; version 0.1.0 did not record it
    on_target_fraction: float | None = None  # of the reads, as estimated to come from the references

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return tuple(use.layout for use in self.mixture) or (self.layout,)


@dataclass(frozen=True)
class Library:
    name: str
    source: int  # its place in the summary's sources
    fates: dict[Fate, int]  # reads, with collapsed ones counted in full
    insert_lengths: dict[int, int]  # reads by called length, the too short included
    unmatched_in_common: str = ""  # a clause, where many reads are unmatched


@dataclass(frozen=True)
class MatchSummary:
    settings: MatchSettings
    version: str
    sources: tuple[Source, ...]
    libraries: tuple[Library, ...]
    hits: int
    bounded_reads: int  # reads whose search was cut short by the bound on work
    false_discovery_rate: float
    # Of the reads whose best hit has at most each E-value, how many are expected to have no true hit.
    e_values: tuple[float, ...]
    chance_reads: tuple[float, ...]
    notes: tuple[str, ...]  # on the annotation
