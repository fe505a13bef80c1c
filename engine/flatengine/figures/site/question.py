"""The allele that a site's evidence is asked about, and the answer in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from flatengine.core.words import counted
from flatengine.figures.palette import Ink
from flatengine.matcher.stored.strands import strand_words
from flatengine.matcher.variants.evidence import SiteEvidence

Allele = dict[str, Any]  # a row of `SiteEvidence.alleles`
# The least probability for each answer. Guesses.
_REAL, _PROBABLY_REAL, UNCERTAIN, _PROBABLY_NOT = 0.99, 0.9, 0.1, 0.01
_NOTICEABLE = 0.1  # the share of reads from which a false allele looks like a variant. A guess.
_WHOLE = 0.9  # the share of molecules above which none is worth a mention. A guess.
UNDECIDED = 0.5  # powers of ten: a read's odds of up to about 3 to 1 say little
_LONGEST_NAME = 8  # bases that are spelt out


@dataclass(frozen=True)
class Answer:
    word: str  # such as "Real"
    why: str  # the rest of the sentence
    ink: Ink

    def __str__(self) -> str:
        return f"{self.word}: {self.why}"


def asked_allele(site: SiteEvidence, variant: Allele | None = None) -> Allele | None:
    """That of a row of the table of variants, whose numbers stand, since the run weighed it among all its neighbours.
    Or else a probable one, or the one that most reads favour."""
    others = site.alleles[1:]
    if variant and len(named := others.filter(ref=variant["ref"], alt=variant["alt"])):
        return named.row(0, named=True) | {name: variant[name] for name in ("probability", "share", "called")}
    reads = pl.col("plus_reads") + pl.col("minus_reads")
    ranked = others.sort(pl.col("probability") >= 0.5, reads, "probability", descending=True)
    return ranked.row(0, named=True) if len(ranked) else None


def length_name(base: str, length: int) -> str:
    return f"{base}×{length}" if length else f"no {base}"


def allele_name(site: SiteEvidence, allele: Allele) -> str:
    if site.run_base and allele["length"] is not None:
        return length_name(site.run_base, allele["length"])
    ref, alt = allele["ref"], allele["alt"]
    if len(ref) == len(alt):
        return alt
    bases, sign = (alt[len(ref) :], "ins ") if len(alt) > len(ref) else (ref[len(alt) :], "del ")
    return sign + (bases if len(bases) <= _LONGEST_NAME else f"{len(bases)} bases")


def reference_name(site: SiteEvidence, asked: Allele) -> str:
    if site.run_base:
        return length_name(site.run_base, site.alleles["length"][0])
    return asked["ref"] if len(asked["ref"]) == len(asked["alt"]) else "no indel"


def probability_words(probability: float) -> str:
    if not 0.001 <= probability <= 0.999:
        return "<0.1%" if probability < 0.5 else ">99.9%"
    return f"{probability:.0%}" if 0.01 <= probability <= 0.99 else f"{probability:.1%}"


def _strand_words(site: SiteEvidence, allele: Allele) -> str:
    scale = site.depth / max(int(site.reads["count"].sum()), 1)
    depths = {
        f"{name}_depth": scale * int(site.reads.filter(strand=sign)["count"].sum())
        for name, sign in (("plus", "+"), ("minus", "-"))
    }
    words = pl.DataFrame([allele | depths]).select(strand_words()).item()
    return f", {words}" if words else ""


def _weakness_words(site: SiteEvidence, favouring: int) -> str:
    """A read favours the allele that it fits best, however narrowly; the figure of odds draws such reads in grey."""
    sure = site.reads.filter(pl.col("log_odds") >= UNDECIDED * np.log(10))["count"].sum()
    is_weak = not site.run_base and 2 * sure * site.depth < favouring * site.reads["count"].sum()
    return ", mostly by little" * is_weak


def answer(site: SiteEvidence, asked: Allele | None) -> Answer:
    """Is it real?"""
    if not site.depth:
        return Answer("Unknown", "no read spans this site.", Ink.MUTED)
    depth = counted(site.depth, "read")
    if not asked:
        return Answer("No variant", f"of {depth}, none favours another allele.", Ink.TEXT)
    name, probability, reads = (
        allele_name(site, asked),
        asked["probability"],
        asked["plus_reads"] + asked["minus_reads"],
    )
    favour = f"{reads:,} of {depth} {'favours' if reads == 1 else 'favour'} {name}"
    favour += _weakness_words(site, reads) + _strand_words(site, asked)
    probable = f"{probability_words(probability).replace('<', 'under ').replace('>', 'over ')} probable"
    if probability >= _PROBABLY_REAL:
        part = f", in about {asked['share']:.0%} of the molecules" if asked["share"] < _WHOLE else ""
        word = "Real" if probability >= _REAL else "Probably real"
        uncalled = "" if asked.get("called", True) else " The run did not call it: so few reads may be one PCR error."
        return Answer(word, f"{favour}; it is {probable}{part}.{uncalled}", Ink.GREEN)
    if probability >= UNCERTAIN:
        return Answer("Uncertain", f"{favour}; it is {probable}.", Ink.TEXT)
    if reads < max(_NOTICEABLE * site.depth, 2):
        few = f"only {favour}" if reads else f"of {depth}, none favours {name}"
        return Answer("No variant", f"{few}; it is {probable}.", Ink.TEXT)
    word = "A miscall" if probability < _PROBABLY_NOT else "Probably a miscall"
    return Answer(word, f"{favour}, but with all the reads together it is {probable}.", Ink.RED)
