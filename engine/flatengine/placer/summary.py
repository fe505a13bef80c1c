"""What became of a run's pairs, and what was learnt from them. A single read counts as a pair.

The names of the fields are keys in `run.json`, so to change one takes a migration.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import numpy as np

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.numerics import normal_density
from flatengine.counts.molecule_totals import MoleculeTotals
from flatengine.kits.layout import LayoutUse
from flatengine.placer.settings import PlaceSettings, Strandedness

SampleStrandedness = Strandedness | Literal["mixed"]


class Fate(StrEnum):
    """Each pair has exactly one."""

    UNIQUE = "unique"  # one plausible locus
    RESOLVED = "resolved multiread"  # several, and one has a probability of at least 0.9
    DOUBTFUL = "doubtful multiread"  # several, and one leads
    TIED = "tied multiread"  # several, and none leads
    REPETITIVE = "repetitive"  # too many loci or candidates to list, or a tandem repeat
    TOO_SHORT = "too short"
    UNPLACED = "unplaced"


PLACED_FATES = (Fate.UNIQUE, Fate.RESOLVED, Fate.DOUBTFUL, Fate.TIED)


@dataclass(frozen=True)
class Normal:
    """One component of a mixture."""

    share: float
    mean: float
    deviation: float


@dataclass(frozen=True)
class InsertSize:
    """The distribution g of Lou et al. 2011, in bases. Theirs is one normal, and this a mixture of them."""

    mean: float
    deviation: float
    observed: dict[int, int]  # by insert size, the pairs that it was fitted to
    intron_shares: tuple[float, ...]  # of pairs with 0, 1, 2 and 3 introns between the mates
    components: tuple[Normal, ...] = ()  # none stands for one normal, as in a run of a format before 4

    @property
    def normals(self) -> tuple[Normal, ...]:
        return self.components or (Normal(1.0, self.mean, self.deviation),)

    def density(self, lengths: IntArray) -> FloatArray:
        return np.sum(
            [each.share * normal_density(lengths, each.mean, each.deviation) for each in self.normals], axis=0
        )

    @property
    def mode(self) -> int:
        """The most probable size."""
        return int(self.density(np.arange(int(max(each.mean for each in self.normals)) + 2)).argmax())


@dataclass(frozen=True)
class VariantSummary:
    """How a sample differs from the genome, by its own reads."""

    snps: int  # this and the next: those that are sure
    indels: int
    deep_sites: int  # the genome's bases with enough reads to show any variant plainly
    deep_variants: int


@dataclass(frozen=True)
class Moves:
    """How the multireads of another aligner's file fared."""

    multireads: int
    moved: int
    to_higher_expression: int  # those of the moved whose new locus is expressed more than the old


@dataclass(frozen=True)
class LaneSummary:
    name: str  # of its first file
    strandedness: SampleStrandedness
    sense_share: float
    first_mates: tuple[LayoutUse, ...]  # what was cut; empty where that was only the usual adapters
    second_mates: tuple[LayoutUse, ...]


@dataclass(frozen=True)
class SampleSummary:
    name: str
    fates: dict[Fate, int]
    spliced: int  # this count and the next three cut across the fates
    broken: int  # placed with one mate missing or far away
    read_through: int  # ran into the adapter
    bounded: int  # the search was cut short by the bound on work
    insert_size: InsertSize | None  # None for single reads
    strandedness: SampleStrandedness
    sense_share: float  # of the pairs that show a strand, those whose first mate is sense
    mismatch_rate: float  # per aligned base
    moves: Moves | None  # None unless the input was aligned
    lanes: tuple[LaneSummary, ...] = ()
    unplaced_in_common: str = ""  # a clause on what the unplaced pairs share, if there are many
    molecules: MoleculeTotals | None = None  # None unless its reads have UMIs
    variants: VariantSummary | None = None  # None in a run of a format before 4


@dataclass(frozen=True)
class FalseCalls:
    """Among the called junctions, before any review. A *decoy* is a new junction with a motif that no intron has."""

    expected: float
    decoys: int  # whose reads are aligned well enough for a call
    passing_decoys: int  # that would be called with the motif GT-AG
    artefacts_by_model: float  # the part of `expected` that the decoys can check
    artefacts_by_decoys: float


@dataclass(frozen=True)
class PlaceSummary:
    settings: PlaceSettings
    version: str  # of FlatGUI
    samples: tuple[SampleSummary, ...]
    junctions: int  # called, before any review
    junction_classes: dict[str, int]  # of the called junctions; empty without an annotation
    intron_origin: str  # such as "the annotation's 1,370 introns"
    notes: tuple[str, ...]  # sentences: how names were reconciled, and what looks wrong
    false_calls: FalseCalls | None = None  # None in a run of an older version
