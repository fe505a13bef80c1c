"""Whether two files hold the mates of the same fragments, judged by their first reads. It does not import numba."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from pathlib import Path
from statistics import median

from flatengine.core.bases import reverse_complement
from flatengine.core.errors import FileError
from flatengine.core.files import open_input, stamp
from flatengine.reads.detection import Format, first_records, reads_format

_READS = 200  # at the top of each file that are compared. A guess.
_MAX_COUNTED = 30_000_000  # bytes; counting the reads of a larger file would keep the user waiting
_MAX_INDEX_LENGTH = 19  # bases; so short a read is an index or a UMI, which shares the mates' name. A guess.
_WORD = 16  # bases that show an overlap. Derived: two reads of 150 share one by chance 135² / 4^16 of the time.
# Files are mates if this many pairs overlap, plus so many times the pairs that overlap when out of step. A guess.
_MIN_OVERLAPS = 5
_CHANCE_OVERLAP_FACTOR = 3
_COPY_BASES = 20  # of a read's start, found in its namesake if one is a trimmed copy of the other. A guess.
_MAX_INTERLEAVED_NAMES = 0.6  # distinct names per read in an interleaved file: a half, and some lone mates. A guess.
# Names that no other run has: an archive's accession, or a machine's with a position on the flow cell (Illumina, MGI).
_UNIQUE = re.compile(r"[SED]RR\d{5,}\.\d|[^:]+(:[^:]+)*(:\d+){4}|\w+L\dC\d{3}R\d{3}")


class MateEvidence(IntEnum):
    AGAINST = 0
    NONE = 1  # the reads have no names, or serial ones that any two files could share
    FOR = 2


@dataclass(frozen=True, eq=False)
class Top:
    """The first reads of a FASTQ or FASTA file."""

    path: Path
    names: tuple[str, ...]  # without mate numbers
    sequences: tuple[str, ...]
    mate: int  # the number that every header gives, or 0

    @cached_property
    def has_unique_names(self) -> bool:
        return all(map(_UNIQUE.match, self.names))

    @property
    def is_index(self) -> bool:
        return median(map(len, self.sequences)) <= _MAX_INDEX_LENGTH

    @property
    def is_interleaved(self) -> bool:
        return (
            any(self.names)
            and len(self.names) > 3
            and 1 < len(set(self.names)) < _MAX_INTERLEAVED_NAMES * len(self.names)
        )

    @cached_property
    def size(self) -> int | None:
        """Its number of records, or None if the file is too large to count them at once."""
        if stamp(self.path)[0] > _MAX_COUNTED:
            return None
        with open_input(self.path) as file:
            count, mark = 0, b">" if file.read(1) == b">" else b"\n"
            while chunk := file.read(1 << 20):
                count += chunk.count(mark)
        return count if mark == b">" else round(count / 4)


def _without_mate_numbers(headers: list[str]) -> tuple[list[str], int]:
    """The number is in the name, as in `r7/1` and `SRR1.7.1`, or after it, as in `1:N:0:ACGT` and `7/1`."""
    names = [next(iter(header.split()), "") for header in headers]
    for mate in "123":
        ending = rf"/{mate}$" if len(names) < 2 else rf"[/._:]{mate}$"
        if all(re.search(ending, name) for name in names):
            return [name[:-2] for name in names], int(mate)
        if all(re.search(rf"\s{mate}:[YN]:|\s\S*/{mate}(\s|$)", header) for header in headers):
            return names, int(mate)
    return [re.sub("/[12]$", "", name) for name in names], 0


@lru_cache(maxsize=2_000)
def _read_top(path: Path, state: tuple[int, int]) -> Top | None:
    headers, sequences = first_records(path) if reads_format(path) in (Format.FASTQ, Format.FASTA) else ([], [])
    if not headers:
        return None
    names, mate = _without_mate_numbers(headers[:_READS])
    return Top(path, tuple(names), tuple(sequences[:_READS]), mate)


def top_of(path: Path) -> Top | None:
    """None for any other file, or one that cannot be read: opening it for a job will say why."""
    try:
        return _read_top(path, stamp(path)) if path.is_file() else None
    except FileError:
        return None


def _are_copies(first: Top, second: Top) -> bool:
    """Whether most reads are the same in both, as in a file and its trimmed copy."""
    same = [
        one[:_COPY_BASES] in other or other[:_COPY_BASES] in one
        for one, other in zip(first.sequences, second.sequences, strict=False)
    ]
    return 2 * sum(same) > len(same)


def _overlaps(firsts: tuple[str, ...], seconds: tuple[str, ...]) -> int:
    """How many pairs read the same bases from opposite strands."""
    backs = map(reverse_complement, seconds)
    return sum(
        any(back[at : at + _WORD] in first for at in range(0, len(back) - _WORD + 1, _WORD // 2))
        for first, back in zip(firsts, backs, strict=False)
    )


def _mates_overlap(first: Top, second: Top) -> bool:
    """The mates of short inserts overlap. So do reads of abundant RNAs by chance, as pairs out of step show."""
    by_chance = _overlaps(first.sequences, second.sequences[1:])
    return _overlaps(first.sequences, second.sequences) >= _MIN_OVERLAPS + _CHANCE_OVERLAP_FACTOR * by_chance


def _differ_in_size(first: Top, second: Top) -> bool:
    try:
        return None not in (first.size, second.size) and first.size != second.size
    except FileError:
        return False


def evidence(first: Top, second: Top) -> MateEvidence:
    """Whether two files are mates. Ones that fall out of step still are: a run will name the read at which they do."""
    names, others = set(first.names), set(second.names)
    are_same_mate = first.mate and first.mate == second.mate
    if 2 * len(names & others) <= min(len(names), len(others)) or are_same_mate or _are_copies(first, second):
        return MateEvidence.AGAINST
    if first.is_interleaved or second.is_interleaved or first.is_index or second.is_index:
        return MateEvidence.AGAINST
    if first.has_unique_names or (first.mate and second.mate) or _mates_overlap(first, second):
        return MateEvidence.FOR
    return MateEvidence.AGAINST if _differ_in_size(first, second) else MateEvidence.NONE
