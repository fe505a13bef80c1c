"""The sequences that an alignment file's header lists, found in the user's genome."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from flatengine.bam.header import Header
from flatengine.core.errors import FileError
from flatengine.core.files import cache_folder, checksum, reading, whole_output
from flatengine.genome.fasta import IGNORED, fasta_pieces
from flatengine.genome.names import reconcile

_LETTERS, _SPANS = "letters", "spans.json"


class Span(NamedTuple):
    """Of one sequence among the genome's letters."""

    start: int
    length: int
    md5: str  # as the M5 field of a header gives it


def _write_letters(genome: Path, folder: Path) -> None:
    """The index will not do: it has N for each IUPAC letter, which changes a sequence's MD5."""
    names, starts, digests = [], [], []
    with (folder / _LETTERS).open("wb") as file:
        for header, text in fasta_pieces(genome):
            if header is not None:
                names.append("".join(header.decode(errors="replace").split()[:1]))
                starts.append(file.tell())
                digests.append(hashlib.md5(usedforsecurity=False))
            letters = text.translate(None, IGNORED).upper()
            file.write(letters)
            digests[-1].update(letters)
        ends = [*starts[1:], file.tell()]
    rows = zip(names, starts, ends, digests, strict=True)
    spans = {name: Span(start, end - start, digest.hexdigest()) for name, start, end, digest in rows if end > start}
    (folder / _SPANS).write_text(json.dumps(spans), encoding="ascii")


@dataclass(frozen=True)
class HeaderSequences:
    """The genome is copied into the cache, as bare letters, when it is first needed."""

    header: Header
    genome: Path

    @cached_property
    def letters(self) -> Path:
        folder = cache_folder() / "references" / f"{checksum(self.genome)[:24]}-letters"
        if not folder.exists():
            with whole_output(folder) as draft:
                draft.mkdir(parents=True)
                _write_letters(self.genome, draft)
        return folder / _LETTERS

    @cached_property
    def _stated_md5s(self) -> dict[str, str]:
        return {line.get("SN", ""): line["M5"].lower() for line in self.header.lines("SQ") if "M5" in line}

    @cached_property
    def likely(self) -> list[Span | None]:
        """For each of the header's sequences, the one with its MD5, or else with its name."""
        with reading(path := self.letters.with_name(_SPANS)):
            spans = {name: Span(*span) for name, span in json.loads(path.read_bytes()).items()}
        try:
            names = reconcile(path, self.header.contigs, {name: span.length for name, span in spans.items()}).names
        except FileError:
            names = {}
        by_md5 = {span.md5: span for span in spans.values()}
        return [
            by_md5.get(self._stated_md5s.get(name, "")) or spans.get(names.get(name, ""))
            for name in self.header.contigs
        ]

    @cached_property
    def certain(self) -> list[Span | None]:
        """As `likely`, without those whose length or MD5 is not what the header states."""
        return [
            span if span and (span.length, span.md5) == (length, self._stated_md5s.get(name, span.md5)) else None
            for span, (name, length) in zip(self.likely, self.header.contigs.items(), strict=True)
        ]
