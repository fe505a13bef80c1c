"""What a user can choose about placement."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from flatengine.core.errors import FlatError
from flatengine.kits.catalogue import typed_adapter
from flatengine.samples.table import Sample

MAX_LOCI = 300  # a pair with more is repetitive

# The paper's models 1, 2 and 3, and both priors together.
Prior = Literal["none", "expression", "junctions", "both"]
Strandedness = Literal["unstranded", "forward", "reverse"]  # forward: the first mate is the transcript's sense


@dataclass(frozen=True)
class PlaceSettings:
    genome: Path
    samples: tuple[Sample, ...]
    annotation: Path | None = None
    index: Path | None = None
    species: str | None = None  # a preset of intron lengths, for want of an annotation; None learns them from the run
    prior: Prior = "both"
    min_junction_probability: float = 0.5
    quality_offset: Literal[33, 64] | None = None  # None finds it from the reads
    adapters: tuple[str, ...] = ()  # as typed, for both mates or for each; none finds them from the reads
    strandedness: Strandedness | None = None  # None finds it for each lane
    max_intron: int | None = None  # None leaves it to the model of intron lengths

    @property
    def read_files(self) -> list[Path]:
        return [path for sample in self.samples for path in sample.files]


def typed_adapters(texts: Sequence[str]) -> tuple[str, ...]:
    """As plain sequences; an empty one says that the mate has no adapter."""
    if len(texts) > 2:
        raise FlatError("Give one adapter for both mates, or one for each.")
    return tuple(typed_adapter(text, "3'") for text in texts)
