"""Totals that grow batch by batch into a run's summary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.libprep.lost_reads import LOST_SAMPLE_SIZE, MIN_LOST_SHARE, in_common
from flatengine.matcher.summary import Fate, Library

E_VALUES = 10 ** (np.arange(-48, 13) / 4)  # the upper edges of the summary's bins: 1e-12 to 1e3, four to a decade
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # the fractional parts of its multiples stand in for uniform random numbers


def count_e_values(e_values: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float64]:
    """A weighted histogram with the bins of E_VALUES, the last of which also takes all greater values."""
    return np.bincount(E_VALUES[:-1].searchsorted(e_values), weights, len(E_VALUES)).astype(float)


def count_reads(
    names: Sequence[str],
    source: int,
    libraries: NDArray[Any],
    fates: NDArray[Any],
    lengths: NDArray[Any],
    counts: NDArray[Any],
    is_poor: NDArray[np.bool_],
) -> list[Library]:
    """The arrays have an entry for each read. `libraries` and `fates` are indices into `names` and into Fate."""
    counted = []
    for number, name in enumerate(names):
        own = libraries == number
        by_fate = np.bincount(fates[own], counts[own], len(Fate)).astype(int).tolist()
        own &= fates != list(Fate).index(Fate.NO_KEY)
        by_length = np.bincount(lengths[own], counts[own]).astype(int).tolist()
        insert_lengths = {length: reads for length, reads in enumerate(by_length) if reads}
        poor = int(counts[own & is_poor].sum())
        counted.append(Library(name, source, dict(zip(Fate, by_fate, strict=True)), insert_lengths, poor_reads=poor))
    return counted


def sample_unmatched(reads: pl.DataFrame, unmatched: NDArray[np.bool_]) -> dict[str, pl.DataFrame]:
    """A sample of each library's unmatched reads.

    It is a priority sample (Duffield, Lund and Thorup 2007): the reads with the greatest count / uniform draw. So
    batches can be merged in any order, and a collapsed read is drawn in proportion to its count.
    """
    rows = reads.select("read_id", "library", "count", "called").filter(unmatched)
    draws = (rows["read_id"].to_numpy() + 1.0) * _GOLDEN_RATIO % 1
    parts = rows.with_columns(priority=rows["count"] / draws).partition_by("library")
    return {part["library"][0]: part.top_k(LOST_SAMPLE_SIZE + 1, by="priority") for part in parts}


def _with_losses(library: Library, sample: pl.DataFrame | None) -> Library:
    if sample is None or library.fates[Fate.UNMATCHED] < MIN_LOST_SHARE * sum(library.fates.values()):
        return library
    sample = sample.sort("priority", descending=True)
    # A sampled read stands for its count or the first priority that was left out, whichever is greater.
    min_weight = sample["priority"][LOST_SAMPLE_SIZE] if len(sample) > LOST_SAMPLE_SIZE else 0.0
    sample = sample.head(LOST_SAMPLE_SIZE)
    weights = sample["count"].to_numpy().clip(min_weight).astype(float)
    return replace(library, unmatched_in_common=in_common(sample["called"], weights))


def _no_reads() -> NDArray[np.float64]:
    return np.zeros(len(E_VALUES))


def _added(library: Library, other: Library) -> Library:
    fates = {fate: library.fates[fate] + other.fates[fate] for fate in Fate}
    lengths = Counter(library.insert_lengths) + Counter(other.insert_lengths)
    poor = library.poor_reads + other.poor_reads
    return Library(library.name, library.source, fates, dict(sorted(lengths.items())), poor_reads=poor)


@dataclass
class Tally:
    libraries: list[Library] = field(default_factory=list)
    hits: int = 0
    bounded_reads: int = 0
    matched_reads: int = 0
    # The matched reads that are expected to have no true hit, by the E-value of their best one.
    false_matches: NDArray[np.float64] = field(default_factory=_no_reads)
    layout_reads: Counter[tuple[int, int]] = field(default_factory=Counter)  # by source and layout
    unmatched: dict[str, pl.DataFrame] = field(default_factory=dict)  # a sample for each library

    def add(self, other: "Tally") -> None:
        libraries = {library.name: library for library in self.libraries}
        for library in other.libraries:
            known = libraries.get(library.name)
            libraries[library.name] = _added(known, library) if known else library
        self.libraries = list(libraries.values())
        self.hits += other.hits
        self.bounded_reads += other.bounded_reads
        self.matched_reads += other.matched_reads
        self.false_matches += other.false_matches
        self.layout_reads += other.layout_reads
        for name, sample in other.unmatched.items():
            both = pl.concat([self.unmatched.get(name, sample.clear()), sample])
            # Rows keep their whole batch's text in memory unless it is copied.
            self.unmatched[name] = both.top_k(LOST_SAMPLE_SIZE + 1, by="priority").with_columns(pl.col("called") + "")

    def filled_libraries(self) -> tuple[Library, ...]:
        filled = (library for library in self.libraries if any(library.fates.values()))
        return tuple(_with_losses(library, self.unmatched.get(library.name)) for library in filled)

    @property
    def false_discovery_rate(self) -> float:
        """The expected fraction of the matched reads that have no true hit."""
        return float(min(self.false_matches.sum() / max(self.matched_reads, 1), 1))
