"""Telling which of a genome's sequences another file means, when the two spell their names differently."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from flatengine.core.errors import FileError
from flatengine.genome.contigs import Contigs

Lengths = Mapping[str, int | None]  # by name; None where a file does not say

_ORGANELLES = {
    **dict.fromkeys(("mt", "mito", "mitochondria", "mitochondrion", "mitochondrion_genome", "mtdna"), "m"),
    **dict.fromkeys(("pt", "pltd", "plastid", "chloroplast"), "c"),
}
_REFSEQ_CHROMOSOMES = {
    **dict(zip((3070, 3071, 3074, 3075, 3076, 37304, 1284, 932), "12345mmc", strict=True)),  # Arabidopsis
    **dict(enumerate((*map(str, range(1, 23)), "x", "y"), start=1)),  # human
    # The mitochondria of human, mouse, rat, zebrafish, fly, worm and yeast
    **dict.fromkeys((12920, 5089, 1665, 2333, 24511, 1328, 1224), "m"),
}
SEARCHED_AGAIN = "their reads are searched for again"  # what becomes of an aligned file's unpaired sequences


@dataclass(frozen=True)
class NameMatch:
    names: dict[str, str]  # the genome's name for each of the file's that has one
    unmatched: tuple[str, ...]
    notes: tuple[str, ...]  # sentences for a summary; none where the names simply agree

    def applied(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows whose `contig` is in the genome, under its names."""
        contigs = pl.col("contig").replace_strict(self.names, default=None, return_dtype=pl.String)
        return rows.with_columns(contigs).drop_nulls("contig")


def contig_lengths(genome: Contigs) -> dict[str, int]:
    return dict(zip(genome.names, genome.lengths.tolist(), strict=True))


def _plain(name: str) -> str:
    bare = re.sub(r"^(chromosome|chrom|chr)?[_-]?0*(?=.)", "", name.lower())
    return _ORGANELLES.get(bare, bare)


def _chromosome(name: str) -> str:
    accession = re.fullmatch(r"NC_(\d{6})(\.\d+)?", name.upper())
    return _REFSEQ_CHROMOSOMES.get(int(accession[1]), name) if accession else _plain(name)


def are_organelles(names: Iterable[str]) -> list[bool]:
    """Which of a genome's sequences are mitochondria or plastids. Some fungi letter their chromosomes from A to M."""
    chromosomes = [_chromosome(name) for name in names]
    letters = {own for own, before in (("m", "l"), ("c", "b")) if before not in chromosomes}
    return [each in letters for each in chromosomes]


_Key = Callable[[str, int | None], Hashable]
_RULES: dict[str, _Key] = {
    "by spelling": lambda name, _: _plain(name),
    "by equal length": lambda _, length: length,
    "by RefSeq accession": lambda name, _: _chromosome(name),
}


def _unique_keys(lengths: Lengths, taken: Iterable[str], key: _Key) -> dict[Hashable, str]:
    groups, taken = defaultdict(list), set(taken)
    for name, length in lengths.items():
        if name not in taken:
            groups[key(name, length)].append(name)
    return {value: names[0] for value, names in groups.items() if value is not None and len(names) == 1}


def some_of(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def reconcile(path: Path, theirs: Lengths, genome: Lengths, consequence: str = "left out") -> NameMatch:
    """Pair the sequences named in the file at `path` with the genome's, one to one. An ambiguous pair is not made.

    `consequence` tells the user what becomes of the sequences that stay unpaired.
    """
    names = {name: name for name in theirs if name in genome}
    notes = []
    for how, key in _RULES.items():
        if len(names) == min(len(theirs), len(genome)):
            break
        ours = _unique_keys(genome, names.values(), key)
        pairs = {name: ours[value] for value, name in _unique_keys(theirs, names, key).items() if value in ours}
        if pairs:
            notes.append(f"names matched to the genome's {how}: {some_of(f'{a} as {b}' for a, b in pairs.items())}")
        names |= pairs
    if theirs and not names:
        raise FileError(
            path,
            f"shares no sequence name with the genome (it has {some_of(theirs)}; the genome has {some_of(genome)})",
        )
    if unmatched := tuple(name for name in theirs if name not in names):
        notes.append(f"not in the genome, and {consequence}: {some_of(unmatched)}")
    if unequal := [a for a, b in names.items() if theirs[a] and genome[b] and theirs[a] != genome[b]]:
        notes.append(f"the genome has another length for {some_of(unequal)}; check that both are of one assembly")
    return NameMatch(names, unmatched, tuple(f"{path.name}: {note}." for note in notes))
