"""What a run found out: each read's fate, and every value that was fitted. Its fields are the keys of `run.json`."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from flatengine.kits.layout import Layout, LayoutUse
from flatengine.matcher.settings import MatchSettings
from flatengine.reads.flows import FlowRun

_LONGEST_SMALL_RNA = 45  # bases. A guess: above piRNAs and tRNA halves, and below the shortest reads of genomes.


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
    # The rest are fitted to the source's first reads. Version 0.1.0 recorded none of them.
    # The default threshold, as a likelihood ratio: a non-exact hit needs a score of log(min_odds * search_space) nats.
    min_odds: float | None = None
    on_target_fraction: float | None = None  # of the reads, as estimated to come from the references
    length_counts: tuple[int, ...] = ()  # short matched inserts by length, from 0: the prior on where a hit ends

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return tuple(use.layout for use in self.mixture) or (self.layout,)


@dataclass(frozen=True)
class Library:
    name: str
    source: int  # its index in the summary's sources
    fates: dict[Fate, int]  # reads, with collapsed ones counted in full
    insert_lengths: dict[int, int]  # reads by called length, the too short included
    unmatched_in_common: str = ""  # words on what the unmatched reads share, where they are many
    # Matched reads whose best hit leaves much of them unaligned, or is of low identity. Not counted before version 4.
    poor_reads: int = 0


class Ploidy(StrEnum):
    HAPLOID = "haploid"
    DIPLOID = "diploid"
    MIXED = "mixed"  # haploid, with minorities


@dataclass(frozen=True)
class LibraryPloidy:
    library: str
    ploidy: Ploidy
    reason: str  # a clause, such as "61 of 116 substitutions are in about half of the reads"


@dataclass(frozen=True)
class Covered:
    """A row of `Run.coverage`."""

    sample: str
    reference: str
    length: int
    reads: float
    breadth: float
    mean_depth: float
    median_depth: float
    identity: float | None
    contig: str | None = None  # None for the whole reference


@dataclass(frozen=True)
class MatchSummary:
    settings: MatchSettings
    version: str
    sources: tuple[Source, ...]
    libraries: tuple[Library, ...]
    hits: int
    bounded_reads: int  # reads whose search was stopped by the limit on work
    false_discovery_rate: float  # the estimated fraction of matched reads that have no true hit
    # Of the reads whose best hit has at most each E-value, how many are expected to have no true hit.
    e_values: tuple[float, ...]
    chance_reads: tuple[float, ...]
    notes: tuple[str, ...]  # on the annotation
    search_space: int | None = None  # positions searched, on both strands of all references; not in version 1
    # What the prior by abundance rests on: sequences of the references that were read exactly, and known
    # small RNAs. Before version 4 there was no such prior.
    abundant_sequences: int | None = None
    known_rnas: int | None = None
    ploidies: tuple[LibraryPloidy, ...] = ()  # of every library; empty where no variants were called
    coverage: tuple[Covered, ...] = ()  # only of long reads, on references with few contigs

    @property
    def pools_run_lengths(self) -> bool:
        """Whether homopolymers are judged from all their reads, as variants, and not read by read."""
        return bool(self.ploidies) and self.has_long_reads

    @property
    def has_long_reads(self) -> bool:
        return are_long(self.libraries)


def are_long(libraries: Iterable[Library]) -> bool:
    """Whether most inserts, adapter dimers apart, are longer than small RNAs."""
    return are_long_inserts(each for library in libraries for each in library.insert_lengths.items())


def are_long_inserts(lengths: Iterable[tuple[int, int]]) -> bool:
    """The same, from each length with its reads."""
    counted = [(length > _LONGEST_SMALL_RNA, reads) for length, reads in lengths if length >= MatchSettings.min_length]
    return 2 * sum(reads for is_long, reads in counted if is_long) > sum(reads for _, reads in counted)
