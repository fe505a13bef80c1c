"""What a user can choose about placement. `core/settings.py` says what derives from each declaration."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from flatengine.core.settings import (
    Choice,
    File,
    Genome,
    IndexFolder,
    Instance,
    PositiveNumber,
    Setting,
    Several,
    Text,
    WholeNumber,
)
from flatengine.introns.presets import SPECIES, species_preset
from flatengine.kits.catalogue import typed_adapter
from flatengine.samples.table import Sample

Prior = Literal["none", "expression", "junctions", "both"]  # models 1, 2 and 3 of Lou et al. 2011, and 2 with 3
Strandedness = Literal["unstranded", "forward", "reverse"]  # forward: the first mate is the transcript's sense

_FOUND = "found from the reads"


def _species(name: str) -> str | None:
    """As it was typed, once it is known to have a preset."""
    return name if name and species_preset(name) else None


@dataclass(frozen=True)
class PlaceSettings:
    genome: Genome
    samples: Annotated[tuple[Sample, ...], Setting("Samples", "They are placed together.", Several(Instance(Sample)))]
    annotation: Annotated[
        Path | None,
        Setting(
            "Annotation",
            "GTF, GFF3, genePred or BED12: a prior for junctions and intron lengths, and the genes to count.",
            File("FILE"),
            "files",
        ),
    ] = None
    index: IndexFolder = None
    species: Annotated[
        str | None,
        Setting(
            "Intron lengths",
            f"Where there is no annotation, take intron lengths from the nearest of {', '.join(SPECIES)}.",
            Text("NAME", "the name of a species", _species, {name: name for name in SPECIES}),
            "model",
            "from the annotation, or the reads",
        ),
    ] = None
    prior: Annotated[
        Prior,
        Setting(
            "Prior",
            "The prior used to choose between alignments.",
            Choice(
                {
                    "both": "expression and junctions",
                    "none": "uniform (model 1)",
                    "expression": "expression (model 2)",
                    "junctions": "junction frequencies (model 3)",
                }
            ),
            "model",
        ),
    ] = "both"
    min_junction_probability: Annotated[
        float,
        Setting(
            "Minimum junction probability",
            "The probability at which a junction is called.",
            PositiveNumber("P", maximum=1),
            "model",
        ),
    ] = 0.5
    quality_offset: Annotated[
        Literal[33, 64] | None,
        Setting(
            "Quality offset",
            "How FASTQ files write base qualities.",
            Choice({33: "Phred+33", 64: "Phred+64"}),
            "library",
            _FOUND,
        ),
    ] = None
    adapters: Annotated[
        tuple[str, ...],  # "" for a mate that has none
        Setting(
            "Adapters",
            "The bases that follow a short insert, or 'none'. Give one adapter for both mates, or one for each.",
            Several(
                Text("SEQ", "a sequence or 'none'", partial(typed_adapter, end="3'")),
                "one sequence for both mates, or one for each",
                max_count=2,
            ),
            "library",
            _FOUND,
            keyword="adapter",
        ),
    ] = ()
    strandedness: Annotated[
        Strandedness | None,
        Setting(
            "Strandedness",
            "Which strand of the transcript the first mate reads.",
            Choice({"unstranded": "unstranded", "forward": "forward (sense)", "reverse": "reverse (antisense, dUTP)"}),
            "library",
            "found for each lane",
        ),
    ] = None
    max_intron: Annotated[
        int | None,
        Setting(
            "Maximum intron length",
            "No read is placed across an intron of more bases.",
            WholeNumber(1),
            "model",
            "left to the model of intron lengths",
        ),
    ] = None

    @property
    def read_files(self) -> list[Path]:
        return [path for sample in self.samples for path in sample.files]
