"""Long flow reads from a mixture of haplotypes, with errors that recur at a site."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import reverse_complement
from flatengine.kits.layout import Layout
from flatengine.reads.flow_space import ROCHE_ORDER
from flatengine.simulator.flowgrams import SimulatedFlows, simulate_flows
from flatengine.simulator.sequences import substitute

SHOTGUN_LAYOUT = Layout(key="TCAG", adapter3="CTGAGACTGCCAAGGCACACAGGGGATAGG")  # Roche's Titanium B adaptor
_MIN_FRAGMENT = 60  # bases. A guess: a library is selected by size.


@dataclass(frozen=True)
class Variant:
    """As in VCF: an indel's alleles begin with the base before it."""

    contig: str
    position: int  # from 1
    ref: str
    alt: str


@dataclass(frozen=True)
class Haplotype:
    variants: tuple[Variant, ...] = ()  # which do not overlap
    share: float = 1.0  # of the molecules, relative to the other haplotypes


@dataclass(frozen=True)
class Bias:
    """The flow that reads a base of the reference signals too high, or too low, in every read of some strands."""

    contig: str
    position: int  # from 1
    offset: float  # in bases
    strands: str = "+-"


@dataclass(frozen=True)
class Fragment:
    sequence: str  # as sequenced
    contig: str
    strand: str
    haplotype: int
    positions: NDArray[np.int64]  # of each base in the reference, from 1; 0 for an inserted one


def with_variants(sequence: str, variants: Sequence[Variant]) -> tuple[str, NDArray[np.int64]]:
    """A contig with its variants, and the position in it of each base, as in `Fragment`."""
    positions = np.arange(1, len(sequence) + 1)
    for variant in sorted(variants, key=lambda each: -each.position):
        first, stop = variant.position - 1, variant.position - 1 + len(variant.ref)
        if sequence[first:stop] != variant.ref:
            raise ValueError(f"{variant} does not fit the reference")
        own = np.pad(positions[first:stop], (0, len(variant.alt)))[: len(variant.alt)]
        sequence = sequence[:first] + variant.alt + sequence[stop:]
        positions = np.concatenate([positions[:first], own, positions[stop:]])
    return sequence, positions


def draw_fragments(
    contigs: Mapping[str, str],
    haplotypes: Sequence[Haplotype],
    count: int,
    seed: int = 1,
    lengths: tuple[int, int] | None = (150, 240),
    *,
    plus_share: float = 0.5,
    substitutions: float = 0.0,
) -> list[Fragment]:
    """Pieces that cover the contigs to their ends, or without `lengths` whole contigs, as amplicons.

    `substitutions` is a rate per base, as of PCR errors.
    """
    rng = np.random.default_rng(seed)
    templates = [
        (number, name, *with_variants(sequence, [each for each in haplotype.variants if each.contig == name]))
        for number, haplotype in enumerate(haplotypes)
        for name, sequence in contigs.items()
    ]
    weights = np.array([haplotypes[number].share * len(contigs[name]) for number, name, *_ in templates])
    fragments = []
    for template in rng.choice(len(templates), count, p=weights / weights.sum()):
        number, name, sequence, positions = templates[template]
        piece = slice(None)
        if lengths:
            length = int(rng.integers(lengths[0], lengths[1] + 1))
            least = min(_MIN_FRAGMENT, length, len(sequence))
            first = int(rng.integers(least - length, len(sequence) - least + 1))
            piece = slice(max(first, 0), first + length)
        bases = substitute(sequence[piece], substitutions, rng)
        if rng.random() < plus_share:
            fragments.append(Fragment(bases, name, "+", number, positions[piece]))
        else:
            fragments.append(Fragment(reverse_complement(bases), name, "-", number, positions[piece][::-1]))
    return fragments


def sequence_fragments(
    fragments: Sequence[Fragment],
    biases: Sequence[Bias] = (),
    layout: Layout = SHOTGUN_LAYOUT,
    order: str = ROCHE_ORDER,
    flows: int = 400,
    noise: float = 0.6,
    seed: int = 1,
) -> SimulatedFlows:
    """As `simulate_flows`. Four flows of the 454 order read about 2.5 bases."""
    offsets = [
        (number, int(base), bias.offset)
        for bias in biases
        for number, fragment in enumerate(fragments)
        if fragment.contig == bias.contig and fragment.strand in bias.strands
        for base in np.flatnonzero(fragment.positions == bias.position)
    ]
    return simulate_flows([each.sequence for each in fragments], layout, order, flows, noise, seed, offsets)
