"""A change to a coding sequence, as its effect and in the short style of HGVS: p.Thr315Ile, p.Lys12fs."""

from enum import StrEnum
from typing import NamedTuple

from flatengine.annotation.proteins.genetic_codes import STOP, is_start, translate

_LETTERS = "ARNDCQEGHILKMFPSTWYVX*"
_NAMES = "Ala Arg Asn Asp Cys Gln Glu Gly His Ile Leu Lys Met Phe Pro Ser Thr Trp Tyr Val Xaa Ter"
_SPELLING = str.maketrans(dict(zip(_LETTERS, _NAMES.split(), strict=True)))


class Effect(StrEnum):
    """The most severe first, in the order of Ensembl's consequences."""

    SPLICE_SITE = "splice site"
    STOP_GAINED = "stop gained"
    FRAMESHIFT = "frameshift"
    STOP_LOST = "stop lost"
    START_LOST = "start lost"
    IN_FRAME = "in-frame"
    MISSENSE = "missense"
    SYNONYMOUS = "synonymous"
    UTR5 = "5′ UTR"
    UTR3 = "3′ UTR"
    NON_CODING = "non-coding"
    INTRON = "intron"
    INTERGENIC = "intergenic"


class Change(NamedTuple):
    effect: Effect
    protein_change: str | None = None
    # Of a substitution within one codon, so that it can be read together with its neighbours:
    residue: int | None = None
    codon: str | None = None
    new_codon: str | None = None


def _spelt(residues: str) -> str:
    return residues.translate(_SPELLING)


def _common_start(one: str, other: str) -> int:
    shorter = min(len(one), len(other))
    return next((index for index in range(shorter) if one[index] != other[index]), shorter)


def codon_change(residue: int, codon: str, new_codon: str, code: int) -> Change:
    """`residue` counts from 1."""
    old, new = translate(codon, code), translate(new_codon, code)
    if residue == 1 and is_start(codon, code):
        effect, text = (Effect.SYNONYMOUS, "Met1=") if is_start(new_codon, code) else (Effect.START_LOST, "Met1?")
    elif old == new:
        effect, text = Effect.SYNONYMOUS, f"{_spelt(old)}{residue}="
    else:
        effect = Effect.STOP_LOST if old == STOP else Effect.STOP_GAINED if new == STOP else Effect.MISSENSE
        text = f"{_spelt(old)}{residue}{_spelt(new)}"
    return Change(effect, f"p.{text}", residue, codon, new_codon)


class CodingSequence(NamedTuple):
    bases: str  # from the first codon on, with a few bases that follow the last
    protein: str  # with its stop, if the sequence has it
    code: int

    def changed(self, offset: int, deleted: int, inserted: str) -> Change:
        """With `deleted` bases from `offset` on replaced by others."""
        first, last = offset // 3, (offset + deleted + 2) // 3  # the codons, half-open
        kept = self.bases[3 * first : offset] + inserted
        new = kept + self.bases[offset + deleted : 3 * last]
        if deleted == len(inserted) and last == first + 1:
            return codon_change(last, self.bases[3 * first : 3 * last], new, self.code)
        onward = kept + self.bases[offset + deleted :]
        if first == 0 and is_start(self.bases[:3], self.code) and not is_start(onward[:3], self.code):
            return Change(Effect.START_LOST, "p.Met1?")
        if (len(inserted) - deleted) % 3:
            return self._shifted(first, onward)
        return self._in_frame(first, self.protein[first:last], translate(new, self.code))

    def _named(self, first: int, count: int = 1) -> str:
        """Some residues, as Lys12 or Lys12_Arg14."""
        ends = dict.fromkeys((first, first + count - 1))
        return "_".join(f"{_spelt(self.protein[index : index + 1] or 'X')}{index + 1}" for index in ends)

    def _shifted(self, first: int, onward: str) -> Change:
        """A frameshift is named by the first residue that changes."""
        for index in range(first, len(self.protein)):
            old, new = self.protein[index], translate(onward[3 * (index - first) :][:3], self.code)
            if old == STOP:
                kept = new == STOP
                effect = Effect.SYNONYMOUS if kept else Effect.STOP_LOST
                return Change(effect, f"p.{self._named(index)}{'=' if kept else _spelt(new or 'X')}")
            if new != old:
                return Change(Effect.FRAMESHIFT, f"p.{self._named(index)}{'Ter' if new == STOP else 'fs'}")
        return Change(Effect.FRAMESHIFT, f"p.{self._named(first)}fs")

    def _in_frame(self, first: int, old: str, new: str) -> Change:
        if STOP in new:
            new = new[: new.index(STOP) + 1]
        same = _common_start(old, new)
        if old == new or STOP in new[:same]:
            return Change(Effect.SYNONYMOUS, f"p.{self._named(first, len(old))}=")
        first, old, new = first + same, old[same:], new[same:]
        if STOP in new and STOP not in old:
            return Change(Effect.STOP_GAINED, f"p.{self._named(first)}{'delins' * (new != STOP)}{_spelt(new)}")
        if STOP in old and STOP not in new:
            return Change(Effect.STOP_LOST, f"p.{self._named(first + old.index(STOP))}ext")
        same = _common_start(old[::-1], new[::-1])
        old, new = old[: len(old) - same], new[: len(new) - same]
        if old and new:
            effect = Effect.MISSENSE if len(old) == len(new) else Effect.IN_FRAME
            return Change(effect, f"p.{self._named(first, len(old))}{'delins' * (len(old + new) > 2)}{_spelt(new)}")
        return Change(Effect.IN_FRAME, f"p.{self._gap(first, old, new)}")

    def _gap(self, first: int, old: str, new: str) -> str:
        """Residues that are only lost, or only gained. In a repeat, HGVS names the last place that they can have."""
        moved = old or new
        while self.protein[first + len(old) :][:1] == moved[0]:
            first, moved = first + 1, moved[1:] + moved[0]
        if old:
            return f"{self._named(first, len(old))}del"
        if self.protein.endswith(moved, 0, first):
            return f"{self._named(first - len(moved), len(moved))}dup"
        return f"{self._named(max(first - 1, 0), 2)}ins{_spelt(moved)}"
