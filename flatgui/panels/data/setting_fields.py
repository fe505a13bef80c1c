"""The settings that each job offers, in words. Each starts at a default that needs no change."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from flatengine.introns.presets import SPECIES
from flatengine.kits.catalogue import BARCODE_LISTS, typed_adapter
from flatengine.placer.settings import typed_adapters
from flatengine.runs.kind import Kind


@dataclass(frozen=True)
class Field:
    name: str  # in the job's settings
    title: str
    tip: str
    default: str  # in words
    choices: Sequence[tuple[str, object]] = ()  # beside the default
    parse: Callable[[str], object] = str  # for a field that is typed; raises ValueError or FlatError
    expected: str = ""


def _number(text: str, kind: type, low: float, high: float) -> float:
    if not low <= (number := kind(text.replace(",", "."))) <= high:
        raise ValueError
    return number


def _bases(text: str) -> float:
    """Long lengths are typed with their thousands set apart."""
    return _number(re.sub(r"(?<=\d)[,.'\s](?=\d{3}\b)", "", text), int, 1, 1e10)


def _two_numbers(text: str) -> tuple[float, float]:
    before, after = text.replace(",", " ").split()
    return _number(before, int, 0, 20), _number(after, int, 0, 20)


_FOUND = "Found from the reads"
FIELDS = {
    Kind.MATCH: (
        Field("adapter5", "5′ adapter", "Its bases, or “none”.", _FOUND, parse=partial(typed_adapter, end="5'")),
        Field("adapter3", "3′ adapter", "Its bases, or “none”.", _FOUND, parse=partial(typed_adapter, end="3'")),
        Field(
            "barcodes",
            "Barcodes",
            "To name the libraries yourself, add a sample sheet to the files.",
            "From the sample sheet, or the reads",
            [("None", "none"), *((name, name) for name in BARCODE_LISTS)],
        ),
        Field(
            "random_bases",
            "Random bases",
            "Bases that the kit puts before and after the insert, such as “4 4”.",
            _FOUND,
            parse=_two_numbers,
            expected="two whole numbers up to 20, such as 4 4",
        ),
        Field("flow_order", "Flow order", "For text files that store none, such as TACG.", "From the file"),
        Field(
            "min_length",
            "Shortest insert",
            "Shorter inserts are counted, and set aside.",
            "18",
            parse=partial(_number, kind=int, low=1, high=10_000),
            expected="a whole number of bases",
        ),
        Field(
            "e_value",
            "Largest E-value",
            "Cut on the expected number of chance matches, as the method's paper does.",
            "None: cut on the likelihood ratio",
            parse=partial(_number, kind=float, low=1e-300, high=1e6),
            expected="a number above 0, such as 0.001",
        ),
        Field(
            "null",
            "Chance model",
            "What E-values are measured against. The paper's model understates chance.",
            "The genome's own bases",
            [("Independent run lengths (the paper's)", "paper")],
        ),
        Field(
            "all_loci",
            "Loci of a read",
            "Which of a read's loci are listed.",
            "Those near its best",
            [("All above the cut", True)],
        ),
        Field(
            "keep",
            "Hits to keep",
            "The other reads are still counted.",
            "All",
            [("Only exact", "exact"), ("Only non-exact", "non-exact")],
        ),
    ),
    Kind.PLACE: (
        Field(
            "species",
            "Intron lengths",
            "A related species' intron lengths help where there is no annotation.",
            "From the annotation, or the reads",
            [(name.capitalize(), name) for name in SPECIES],
        ),
        Field(
            "prior",
            "Prior",
            "What else speaks for a place, beside how well the read fits it.",
            "Expression and junctions",
            [("None (model 1)", "none"), ("Expression (model 2)", "expression"), ("Junctions (model 3)", "junctions")],
        ),
        Field(
            "min_junction_probability",
            "Least junction probability",
            "Junctions below it are listed as doubtful.",
            "0.5",
            parse=partial(_number, kind=float, low=1e-300, high=1),
            expected="a number above 0 and at most 1",
        ),
        Field(
            "max_intron",
            "Longest intron",
            "No read is placed across a longer one.",
            "No limit",
            parse=_bases,
            expected="a whole number of bases",
        ),
        Field(
            "adapters",
            "Adapters",
            "The bases that follow a short fragment, or “none”. If the mates differ, give both: “SEQ1, SEQ2”.",
            _FOUND,
            parse=lambda text: typed_adapters(text.replace(";", ",").strip(",").split(",")),
        ),
        Field(
            "strandedness",
            "Strandedness",
            "Which strand of the transcript the first mate reads.",
            _FOUND,
            [("Unstranded", "unstranded"), ("Forward (sense)", "forward"), ("Reverse (antisense, dUTP)", "reverse")],
        ),
        Field(
            "quality_offset",
            "Base qualities",
            "How FASTQ files write them.",
            _FOUND,
            [("Phred+33", 33), ("Phred+64", 64)],
        ),
    ),
}
