"""What file names suggest: `liver_S1_L002_R1_001.fastq.gz` holds the first mates of a lane of `liver`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from flatengine.core.files import COMPRESSED_ENDINGS

_ENDINGS = re.compile(rf"(\.sff)?\.[A-Za-z]+(\.({'|'.join(COMPRESSED_ENDINGS)}))?$", re.IGNORECASE)
_READS_ENDINGS = re.compile(
    rf"(\.(fastq|fq|fasta|fa|fna|txt|bam|sam|cram))?(\.({'|'.join(COMPRESSED_ENDINGS)}))?$", re.IGNORECASE
)
_TRIM_GALORE = re.compile(r"_val_[12]$")
_WORD_START, _WORD_END = r"(?:^|[._ -])", r"(?![0-9A-Za-z])"
# Marks of first and second mates, the surest first. A bare number marks a replicate just as often.
_MATE_MARKS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"(?i){_WORD_START}(?:r|read|mate|end|pair)_?([12]){_WORD_END}",
        rf"(?i){_WORD_START}([12])[PU]{_WORD_END}",  # Trimmomatic's paired and unpaired reads
        rf"(?i){_WORD_START}(left|right|forward|reverse|fwd|rev){_WORD_END}",
        rf"(?:R|(?i:read))([12]){_WORD_END}",
        rf"{_WORD_START}([FR]){_WORD_END}",
        rf"{_WORD_START}([12]){_WORD_END}",
        r"(?<!\d)([12])$",
    )
)
_SURE_MARKS = 3  # how many of those mean mates and nothing else: ctrlR1 may be a replicate, and x_F a female
_SECOND = ("2", "right", "reverse", "rev", "r")
_REPLICATE = re.compile(r"(?i)(?<![a-z])(rep|repl|replicate|sample|batch|day|run|lane|part|clone|mouse|patient)$")
_TRIMMED = re.compile(r"(?i)[._-](un)?paired(?![0-9a-z])(_[12]$)?")  # Trimmomatic's manual, and Trim Galore
_ARCHIVE_RUN = re.compile(r"[SED]RR\d+")  # fasterq-dump and ENA give reads without mates the bare accession
_LANE = re.compile(r"(?i)(?P<index>_S\d+)?[._-](?P<lane>L0\d\d?|lane_?\d+)(_00\d)?(?![0-9a-z])|_S\d+_001$")


@dataclass(frozen=True)
class MateMark:
    """The part of a file's name that says which mates it holds, such as _R1."""

    rest: str  # the name without it
    mate: int  # 1 or 2
    kind: int  # the index of its pattern; files are mates only by marks of one kind
    is_orphans: bool  # the file holds reads whose mates were lost in trimming

    @property
    def is_sure(self) -> bool:
        return self.kind < _SURE_MARKS

    @property
    def counts_replicates(self) -> bool:
        """Whether the number is likelier a replicate's, as in wt1 or rep_1."""
        return self.kind == len(_MATE_MARKS) - 1 or (not self.is_sure and bool(_REPLICATE.search(self.rest)))


def stem(path: Path) -> str:
    """The name without the endings of a reads file, of compression and of Trim Galore."""
    return _TRIM_GALORE.sub("", _READS_ENDINGS.sub("", path.name, count=1)) or path.name


def mate_marks(path: Path) -> list[MateMark]:
    """Each way in which the name may mark a mate, the likeliest first."""
    name = stem(path)
    marks = {}
    for kind, pattern in enumerate(_MATE_MARKS):
        for found in pattern.finditer(name):
            rest = (name[: found.start()] + name[found.end() :]).strip("._ -")
            is_orphans = found[0].upper().endswith("U") or "unpaired" in name.lower()
            mark = MateMark(rest, 1 + (found[1].lower() in _SECOND), kind, is_orphans)
            marks[mark] = min(kind, _SURE_MARKS), -found.end()
    return sorted(marks, key=marks.__getitem__)


def pair_stem(reads: Path, mates: Path) -> str:
    """What the names of two files of mates have in common; for R1.fq and R2.fq, their folder."""
    others = {(mark.rest, mark.kind, 3 - mark.mate) for mark in mate_marks(mates)}
    rests = (mark.rest for mark in mate_marks(reads) if (mark.rest, mark.kind, mark.mate) in others)
    return next(rests, stem(reads)) or reads.absolute().parent.name or stem(reads)


def without_trimming_mark(name: str) -> str:
    return _TRIMMED.sub("", name) or name


def orphans_of(path: Path) -> tuple[str, str] | None:
    """If the name marks reads that lost their mates: the name of the pairs that they belong with, and the mark."""
    name = stem(path)
    mark = next(iter(mate_marks(path)), None)
    if mark and mark.is_orphans and mark.rest:
        return without_trimming_mark(mark.rest), f"{mark.mate}U"
    return (name, "U") if _ARCHIVE_RUN.fullmatch(name) else None


def split_lane(name: str) -> tuple[str, str, str]:
    """A sample's name, its number in the sequencer's sheet, and the mark of its lane."""
    if not (mark := _LANE.search(name)):
        return name, "", ""
    return _LANE.sub("", name) or name, mark["index"] or "", mark[0] if mark["lane"] else ""


def _distinguishing_folders(paths: Sequence[Path]) -> list[str] | None:
    """The nearest level of folders that tells the files apart: `wt` and `ko` of wt/fastq/x.fq and ko/fastq/x.fq."""
    levels = zip(*(reversed(path.absolute().parent.parts[1:]) for path in paths), strict=False)
    varied = [level for level in levels if len(set(level)) > 1]
    joined = [["_".join(reversed(parts)) for parts in zip(*varied[:depth], strict=True)] for depth in (2, 3)]
    return next((list(level) for level in (*varied, *joined) if len(set(level)) == len(paths)), None)


def numbered_apart(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """Names that are alike, or are `taken`, gain a number."""
    counts = Counter([*names, *taken])
    result = []
    for number, name in enumerate(names, 1):
        if counts[name] > 1:
            name = f"{name}.{number}"
            while name in counts:
                name += f".{number}"
        result.append(name)
    return result


def told_apart(names: Sequence[str], paths: Sequence[Path], separator: str, taken: Iterable[str] = ()) -> list[str]:
    """Names that are alike gain the folder that tells their files apart, or else a number."""
    alike = defaultdict(list)
    result = list(names)
    for index, name in enumerate(names):
        alike[name].append(index)
    for name, indices in alike.items():
        if len(indices) > 1 and (folders := _distinguishing_folders([paths[index] for index in indices])):
            for index, folder in zip(indices, folders, strict=True):
                result[index] = f"{folder}{separator}{name}"
    return numbered_apart(result, list(taken))


def short_names(paths: Sequence[Path]) -> list[str]:
    """File names without their endings. Those that are then alike keep them, or gain their folder or a number."""
    stems = [_ENDINGS.sub("", path.name) or path.name for path in paths]
    same_stem, same_name = Counter(stems), Counter(path.name for path in paths)
    names = [
        path.name if same_stem[stem] > 1 and same_name[path.name] == 1 else stem
        for path, stem in zip(paths, stems, strict=True)
    ]
    return told_apart(names, paths, ".")


def distinct_paths(paths: Sequence[Path]) -> dict[Path, str]:
    """Each file's name, after as many of its folders as it takes to tell it from its namesakes."""
    alike = defaultdict(list)
    names: dict[Path, str] = {}
    for path in paths:
        alike[path.name].append(path)
    for members in alike.values():
        parts = [path.absolute().parts for path in members]
        depths = range(1, max(map(len, parts)) + 1)
        depth = next((n for n in depths if len({each[-n:] for each in parts}) == len(parts)), depths[-1])
        names |= {path: str(Path(*each[-depth:])) for path, each in zip(members, parts, strict=True)}
    return names
