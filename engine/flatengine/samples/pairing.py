"""Files of RNA-seq reads as lanes. File names propose which are mates, and the reads decide."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from flatengine.core.errors import FileError
from flatengine.reads.mate_names import MateEvidence, evidence, top_of
from flatengine.samples.file_names import MateMark, mate_marks, stem
from flatengine.samples.table import Lane, Sample

BY_FILE_NAMES = "Paired by file names alone, since the reads' own names cannot tell."
BY_READ_NAMES = "Paired by their reads, although the file names do not say so."
NOT_MATES = "Not paired, although the file names suggest it: the reads do not belong together."
REPLICATES = "Taken for replicates, not mates; the reads' own names cannot tell."
AS_GIVEN = "Paired as given, but the files are named like replicates, and the reads' own names cannot tell."

_MAX_FILES_OF_A_LANE = 4  # two mates and two index reads


class _Pairing:
    """Pairs files step by step. `mates` and `guesses` are by the file of first mates."""

    def __init__(self, paths: Sequence[Path], owners: Mapping[Path, str]) -> None:
        self._paths, self._owners = paths, owners
        self._tops = {path: top_of(path) for path in paths}
        self._marks = {path: mate_marks(path) for path in paths}
        self._stems = {(path.parent, stem(path)): path for path in paths}
        self._free = set(paths)
        self.mates: dict[Path, Path] = {}
        self.guesses: dict[Path, str] = {}

    def _are_free(self, first: Path, second: Path) -> bool:
        return {first, second} <= self._free and self._owners.get(first, "") == self._owners.get(second, "")

    def _pair(self, first: Path, second: Path, guess: str = "") -> None:
        self.mates[first] = second
        self._free -= {first, second}
        for path in (first, second):
            self.guesses.pop(path, None)
        if guess:
            self.guesses[first] = guess

    def _evidence(self, first: Path, second: Path) -> MateEvidence:
        one, other = self._tops[first], self._tops[second]
        if one and other:
            return evidence(one, other)
        is_alignment = any(path.suffix.lower() in (".bam", ".sam", ".cram") for path in (first, second))
        return MateEvidence.AGAINST if is_alignment else MateEvidence.NONE

    def _are_replicates(self, second: Path, mark: MateMark) -> bool:
        """As rep_1 and rep_2 are, or wt_1 and wt_2 beside a wt_3 that holds no index reads."""
        third = self._stems.get((second.parent, "3".join(stem(second).rsplit("2", 1))), second)
        top = self._tops[third]
        return mark.counts_replicates or (third != second and not (top and top.is_index))

    def by_file_names(self) -> None:
        seconds = defaultdict(list)
        for path in self._paths:
            for mark in (mark for mark in self._marks[path] if mark.mate == 2):
                seconds[path.parent, mark.rest, mark.kind].append(path)
        firsts = [(mark, path) for path in self._paths for mark in self._marks[path] if mark.mate == 1]
        for mark, first in sorted(firsts, key=lambda each: each[0].kind):
            rivals = seconds[first.parent, mark.rest, mark.kind]
            for second in sorted(rivals, key=lambda path: path.suffix != first.suffix):
                if first != second and self._are_free(first, second):
                    self._try(first, second, mark)

    def _try(self, first: Path, second: Path, mark: MateMark) -> None:
        found = self._evidence(first, second)
        is_likeliest = mark == self._marks[first][0]
        if found == MateEvidence.FOR:
            self._pair(first, second)
        elif mark.is_orphans:
            return
        elif found == MateEvidence.NONE and is_likeliest:
            if self._are_replicates(second, mark):
                self.guesses[first] = REPLICATES
            else:
                names_agree = (top := self._tops[first]) and any(top.names)
                self._pair(first, second, "" if mark.is_sure and names_agree else BY_FILE_NAMES)
        elif is_likeliest and mark.is_sure and self._tops[first]:
            self.guesses[first] = NOT_MATES

    def by_read_names(self) -> None:
        """Pair any two of the remaining files that begin with mates of one read, if no third file fits as well."""
        starts = defaultdict(list)
        for path in self._paths:
            if path in self._free and (top := self._tops[path]):
                starts[top.names[0]].append(top)
        for tops in (tops for tops in starts.values() if len(tops) <= _MAX_FILES_OF_A_LANE):
            pairs = [pair for pair in combinations(tops, 2) if evidence(*pair) == MateEvidence.FOR]
            if len(pairs) == 1:
                first, second = sorted(pairs[0], key=lambda top: (top.mate, top.path))
                if self._are_free(first.path, second.path):
                    self._pair(first.path, second.path, BY_READ_NAMES)


def paired_lanes(paths: Sequence[Path], owners: Mapping[Path, str]) -> tuple[list[Lane], dict[Path, str]]:
    """The lanes, and what was guessed of each. Files that `owners` gives to different samples are never mates."""
    pairing = _Pairing(paths, owners)
    pairing.by_file_names()
    pairing.by_read_names()
    seconds = set(pairing.mates.values())
    return [Lane(path, pairing.mates.get(path)) for path in paths if path not in seconds], pairing.guesses


def check_mates(samples: Iterable[Sample]) -> None:
    """Refuse a user's pair whose files are marked as the same mate. Their serial read names would agree anyway."""
    for lane in (lane for sample in samples for lane in sample.lanes):
        first, second = top_of(lane.reads), lane.mates and top_of(lane.mates)
        is_same_mate = first and second and first.mate and first.mate == second.mate
        if first and second and is_same_mate and not first.path.samefile(second.path):
            cause = f"its reads are marked as mate {first.mate}, as those of {first.path.name} are, so they are no pair"
            raise FileError(second.path, f"{cause}; give each file as a sample or lane of its own")


def doubtful_pairs(samples: Iterable[Sample]) -> dict[Path, str]:
    """A note for each of the user's pairs that would have been taken for replicates, by its first file."""
    pairs = [lane for sample in samples for lane in sample.lanes if lane.mates]
    return {lane.reads: AS_GIVEN for lane in pairs if REPLICATES in paired_lanes(lane.files, {})[1].values()}
