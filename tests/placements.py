"""Candidate placements written out by hand, so that the placer's statistics can be tested without its search."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flatengine.introns.lengths import DEFAULT_PRIOR
from flatengine.placer.evidence.columns import Candidates, Evidence, Priors
from flatengine.placer.evidence.records import CANDIDATE
from flatengine.placer.models.scoring import GenomeModel, SampleModel, scoring_tables
from flatengine.placer.models.splice_sites import fit_splice_sites
from flatengine.placer.priors.catalogue import Catalogue, junction_keys
from flatengine.placer.search.blocks import cut_into_blocks


class Mate(NamedTuple):
    start: int  # in the genome's text
    cigar: str

    @property
    def operations(self):
        return [(int(length), kind) for length, kind in re.findall(r"(\d+)(\D)", self.cigar)]

    @property
    def blocks(self):
        """Half-open ranges."""
        blocks = [[self.start, self.start]]
        for length, kind in self.operations:
            if kind == "N":
                blocks.append([blocks[-1][1] + length] * 2)
            elif kind in "MD":
                blocks[-1][1] += length
        return blocks

    @property
    def end(self):
        return self.blocks[-1][1]

    @property
    def introns(self):
        return [(left[1], right[0]) for left, right in zip(self.blocks, self.blocks[1:], strict=False)]


@dataclass(frozen=True)
class Placement:
    first: Mate
    second: Mate | None = None
    locus: int = 0
    bases: float = 0.0  # this and the next two in nats
    gap: float = 0.0
    known_gap: float = 0.0
    reverse: bool = False  # the first mate
    strand: int = 0

    @property
    def mates(self):
        return [self.first, self.second] if self.second else [self.first]

    @property
    def introns(self):
        return {intron for mate in self.mates for intron in mate.introns}


def candidates_of(pairs):
    """Each pair is a list of placements."""
    placements, cigars = [placement for pair in pairs for placement in pair], []
    records = np.zeros(len(placements), CANDIDATE)
    for record, placement in zip(records, placements, strict=True):
        first, second = placement.first, placement.second
        record["starts"] = first.start, (second or first).start
        record["ends"] = first.end, (second or first).end
        record["operations"] = len(first.operations), len(second.operations) if second else 0
        record["insert_size"] = second.end - first.start if second else 0
        record["reverse"] = placement.reverse, not placement.reverse
        record["locus"] = record["loci"] = placement.locus
        record["locus_key"] = first.start
        record["strand"] = placement.strand
        record["sequence_loglik"] = placement.bases
        record["mate_gap"] = placement.gap
        record["known_gap"] = placement.known_gap
        record["cigar"] = len(cigars)
        cigars += [length << 4 | "MIDNS".index(kind) for mate in placement.mates for length, kind in mate.operations]
    return Candidates(
        records=records,
        cigars=np.array(cigars, np.uint32),
        offsets=np.cumsum([0, *map(len, pairs)]),
        flags=np.zeros(len(pairs), np.uint8),
        hashes=np.random.default_rng(0).integers(1 << 64, size=len(pairs), dtype=np.uint64),
    )


def keys_of(introns):
    return np.unique(junction_keys(*np.array(list(introns), np.int64).reshape(-1, 2).T))


def default_model(genome):
    nothing = np.empty(0, np.int64)
    return GenomeModel(genome.known_bases, DEFAULT_PRIOR, fit_splice_sites(genome, nothing, nothing))


def catalogue_of(genome, introns, annotated=()):
    """Its junctions are in the order of `sorted(introns)`, if those include the annotated ones."""
    scoring = scoring_tables(default_model(genome), SampleModel())
    return Catalogue.of(genome, scoring, keys_of(introns), keys_of(annotated))


def set_prior_odds(catalogue, odds):
    entries = catalogue.sites.entries
    entries["prior_odds"][catalogue.entries] = odds
    entries["prior_odds"][entries["other_end"][catalogue.entries]] = odds


def evidence_of(pairs, catalogue):
    candidates = candidates_of(pairs)
    priors = Priors(*np.zeros((2, len(candidates.records)), np.float32))
    return Evidence(candidates, cut_into_blocks(candidates, catalogue.sites), priors)


def random_mate(rng, start, introns, length=60):
    """It takes some of the introns that it comes to, and may have clipped ends and a deletion."""
    cigar, position, left = rng.choice(["", "", "4S"]), start, length
    for first, end in rng.sample(introns, len(introns)):
        if 0 < first - position < left and rng.random() < 0.7:
            cigar += f"{first - position}M{end - first}N"
            position, left = end, left - (first - position)
    cigar += f"5M2D{left - 5}M" if left > 10 and rng.random() < 0.2 else f"{left}M"
    return Mate(start, cigar + rng.choice(["", "", "3S"]))
