"""One transcript with one of its proteins, and what an edit of the genome does to it. Positions count from 1."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from flatengine.annotation.proteins.changes import Change, CodingSequence, Effect
from flatengine.annotation.proteins.genetic_codes import STANDARD, STOP, translate
from flatengine.core.bases import reverse_complement

Range = tuple[int, int]
Bases = Callable[[int, int], str]  # the plus strand of a range
SPLICE_SITE = 2  # bases at each end of an intron, as the Sequence Ontology has it
_MIN_INTRON = 10  # a shorter gap is an annotation's way to write a ribosome's frameshift. A guess.
_MAX_SLIP = 2  # bases that a slipping ribosome reads twice
_FOLLOWING = 30  # bases past the stop codon, which an indel may draw into it. A guess.
MITOCHONDRIAL = r"(?i)^(chr)?mt$|^chrm$|mito"
_ANIMAL_CODES = (2, 5)  # of the mitochondria of vertebrates, and of invertebrates
_YEAST_CODE = 3
_MAX_STOPS_LEFT = 0.1  # of the standard code's. A guess: in a broken gene, another code still leaves most of them.
_MAX_ANIMAL_MITOCHONDRION = 30_000  # bases; those of plants and of yeast are far longer


class Edit(NamedTuple):
    """Bases from `start` to `end` are replaced. An insertion goes before `start`, and has an `end` of one less."""

    start: int
    end: int
    inserted: str

    def touches(self, start: int, end: int) -> bool:
        """An insertion touches a range only between two of its bases."""
        return self.start <= end and self.end >= start


@dataclass(frozen=True, eq=False)
class GeneModel:
    exons: list[Range]  # ascending, as are the coding parts
    coding: list[Range]  # with the stop codon; none for an RNA gene
    is_reverse: bool
    bases: Bases
    phase: int = 0  # bases before the first whole codon, where the annotation lacks the start
    code: int = STANDARD

    @cached_property
    def coding_length(self) -> int:
        return sum(end - start + 1 for start, end in self.coding)

    @cached_property
    def _padding(self) -> int:
        """The unknown bases of an incomplete first codon."""
        return -self.phase % 3

    @cached_property
    def sequence(self) -> CodingSequence:
        bases = "".join(self.bases(*part) for part in self.coding)
        first, last = self.coding[0][0], self.coding[-1][1]
        if self.is_reverse:
            bases = reverse_complement(self.bases(first - _FOLLOWING, first - 1) + bases)
        else:
            bases += self.bases(last + 1, last + _FOLLOWING)
        bases = "N" * self._padding + bases
        codons = (self._padding + self.coding_length + 2) // 3
        return CodingSequence(bases, translate(bases[: 3 * codons], self.code), self.code)

    @cached_property
    def _splice_sites(self) -> list[Range]:
        introns = [(end + 1, start - 1) for (_, end), (start, _) in pairwise(self.exons) if start - end > _MIN_INTRON]
        reach = SPLICE_SITE - 1
        return [site for first, last in introns for site in ((first, first + reach), (last - reach, last))]

    def change(self, edit: Edit) -> Change:
        if any(edit.touches(*site) for site in self._splice_sites):
            return Change(Effect.SPLICE_SITE)
        if coded := self._in_coding(edit):
            return self.sequence.changed(*coded)
        if not edit.touches(self.exons[0][0], self.exons[-1][1]):
            return Change(Effect.INTERGENIC)
        beside = edit.end < edit.start  # an insertion at an exon's edge is in the exon
        if not any(edit.touches(start - beside, end + beside) for start, end in self.exons):
            return Change(Effect.INTRON)
        if not self.coding:
            return Change(Effect.NON_CODING)
        return Change(Effect.UTR5 if (edit.end < self.coding[0][0]) != self.is_reverse else Effect.UTR3)

    def _in_coding(self, edit: Edit) -> tuple[int, int, str] | None:
        """The edit along the coding sequence, as `CodingSequence.changed` takes it."""
        if not self.coding or not edit.touches(self.coding[0][0], self.coding[-1][1]):
            return None
        before = sum(min(max(edit.start - start, 0), end - start + 1) for start, end in self.coding)
        deleted = sum(max(min(edit.end, end) - max(edit.start, start) + 1, 0) for start, end in self.coding)
        if not deleted and not any(start <= edit.start and edit.end <= end for start, end in self.coding):
            return None
        inserted = edit.inserted
        if len(inserted) == edit.end - edit.start + 1:  # keeps to the bases that are coding, and those read twice
            spans = ((max(start, edit.start), min(end, edit.end)) for start, end in self.coding)
            inserted = "".join(inserted[low - edit.start : high - edit.start + 1] for low, high in spans if low <= high)
        if self.is_reverse:
            return self._padding + self.coding_length - before - deleted, deleted, reverse_complement(inserted)
        return self._padding + before, deleted, inserted


def _proteins(lines: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """A virus's gene may have several. IDs tell them apart only where they overlap, as some files number each line."""
    with_id = sorted((line["start"], line["end"]) for line in lines if line["id"] is not None)
    overlap = any(end - start >= _MAX_SLIP for (_, end), (start, _) in pairwise(with_id))
    for key in ("protein", "id") if overlap else ("protein",):
        if len(names := dict.fromkeys(line[key] for line in lines if line[key] is not None)) > 1:
            return [[line for line in lines if line[key] == name] for name in names]
    return [lines]


def _outermost(ranges: Iterable[Range]) -> list[Range]:
    """Without those inside another, as a GFF3 file's stop codon is."""
    kept: list[Range] = []
    for start, end in sorted(ranges, key=lambda each: (each[0], -each[1])):
        if not kept or end > kept[-1][1]:
            kept.append((start, end))
    return kept


def models_of(transcript: Mapping[str, Any], bases: Bases, usual_code: int = STANDARD) -> list[GeneModel]:
    """For a row of `Annotation.with_coding_lines`. The `usual_code` holds where its lines name none."""
    exons = list(zip(transcript["exon_starts"], transcript["exon_ends"], strict=True))
    is_reverse, first, last = transcript["strand"] == "-", transcript["coding_start"], transcript["coding_end"]
    if not transcript["coding_lines"]:
        coding = [(max(start, first), min(end, last)) for start, end in exons] if first is not None else []
        coding = [(start, end) for start, end in coding if start <= end]
        return [GeneModel(exons, coding, is_reverse, bases, 0, usual_code)]
    models, circle = [], transcript["circle"]
    for lines in _proteins(transcript["coding_lines"]):
        turns = [circle * ((transcript["end"] - line["end"]) // circle) if circle else 0 for line in lines]
        ranges = [(line["start"] + turn, line["end"] + turn) for line, turn in zip(lines, turns, strict=True)]
        leading = lines[ranges.index(max(ranges, key=lambda each: each[::-1]) if is_reverse else min(ranges))]
        code = next((line["genetic_code"] for line in lines if line["genetic_code"]), usual_code)
        models.append(GeneModel(exons, _outermost(ranges), is_reverse, bases, leading["phase"] or 0, code))
    return models


def likeliest_code(models: Iterable[GeneModel], length: int) -> int:
    """Of a mitochondrion whose annotation names none: that which rids its genes of the stops within."""
    genes = [model.sequence.bases[: model.coding_length - 3] for model in models if model.coding]
    others = _ANIMAL_CODES if length <= _MAX_ANIMAL_MITOCHONDRION else (_YEAST_CODE,)
    stops = {code: sum(translate(each, code).count(STOP) for each in genes) for code in (STANDARD, *others)}
    best = min(others, key=stops.__getitem__)
    return best if stops[best] < _MAX_STOPS_LEFT * stops[STANDARD] else STANDARD
