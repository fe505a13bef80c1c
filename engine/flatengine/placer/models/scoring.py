"""The fitted models, and the tables of them from which the search computes each term of the likelihood."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.introns.lengths import IntronLengths
from flatengine.placer.evidence.records import EXACT_LENGTHS, LENGTH_STEP, MATCH_LOG_ODDS, MAX_INTRON, SCORING, Records
from flatengine.placer.models.errors import DEFAULT_ERRORS, ReadErrors
from flatengine.placer.models.mate_gap import DEFAULT_INSERT_SIZE, SLOT_LENGTHS, gap_tables
from flatengine.placer.models.splice_sites import SpliceSites
from flatengine.placer.strands import strand_of
from flatengine.placer.summary import InsertSize

_MIN_LENGTH_PROBABILITY = 1e-30  # keeps the cost of every intron length finite
_MAX_INSERT_DEVIATIONS = 6  # above the mean: the longest insert that the search follows. A guess.
_MIN_STRAND_SHARE = 0.005  # of pairs on the other strand, however clean a stranded library looks. A guess.
_SCANNED_SHARE = 0.995  # a scan for an intron's far end reaches so far that it covers this share of introns. A guess.
_MIN_SCAN_REACH = 3_000  # bases, even where introns are shorter. A guess.


class _Scan(NamedTuple):
    """How hard the search scans the genome for a new junction that no seed points to."""

    max_reach: int  # bases
    min_overhang: int  # bases
    min_cost: float  # nats; a read's end that can be explained for less is not scanned for
    seeding_cost: float  # and under this it is not seeded anew


# A guess: only what is quick to find and sure.
_SURVEY_SCAN = _Scan(max_reach=4_000, min_overhang=8, min_cost=14.0, seeding_cost=np.inf)
_FULL_SCAN = _Scan(max_reach=200_000, min_overhang=2, min_cost=4.5, seeding_cost=14.0)  # A guess.


@dataclass(frozen=True)
class GenomeModel:
    """What all samples share."""

    genome_size: int  # bases other than N
    introns: IntronLengths
    sites: SpliceSites
    longest_intron: int = MAX_INTRON


@dataclass(frozen=True)
class SampleModel:
    """What each sample has of its own."""

    errors: ReadErrors = DEFAULT_ERRORS
    insert: InsertSize = DEFAULT_INSERT_SIZE
    sense_share: float = 0.5  # of pairs whose first mate is the transcript's sense

    @property
    def strand(self) -> int:
        return strand_of(self.sense_share)


def _reach_by_cost(probabilities: FloatArray, max_reach: int) -> IntArray:
    """For 1, 2, 3, ... nats, the longest intron to scan for whose length costs no more. `probabilities` is by slot."""
    cumulative = np.cumsum(probabilities * np.where(SLOT_LENGTHS < EXACT_LENGTHS, 1, LENGTH_STEP))
    quantile = SLOT_LENGTHS[cumulative.searchsorted(_SCANNED_SHARE * cumulative[-1])]
    affordable = probabilities >= np.exp(-np.arange(1.0, SCORING["reach"].shape[0] + 1))[:, None]
    return np.minimum((affordable * SLOT_LENGTHS).max(axis=1), np.clip(quantile, _MIN_SCAN_REACH, max_reach))


def scoring_tables(genome: GenomeModel, sample: SampleModel, survey: bool = False) -> Records:
    """One SCORING record. For a `survey`, it limits the search to the junctions that are quick to find and sure."""
    tables = np.zeros(1, SCORING)
    scoring = tables[0]
    scoring["genome"] = np.log(2 * genome.genome_size + 1)  # the search space has both strands

    errors = sample.errors
    scoring["mismatch"] = [*np.log(3 * (1 - errors.mismatches) / errors.mismatches), MATCH_LOG_ODDS]  # last, an N's
    scoring["clip"] = -np.log(errors.clips)
    scoring["indel"] = -np.log(errors.indel)

    length_probabilities = np.maximum(genome.introns.probabilities(SLOT_LENGTHS), _MIN_LENGTH_PROBABILITY)
    scoring["intron"] = -np.log(length_probabilities)
    scoring["longest_intron"] = genome.longest_intron

    scoring["motifs"] = genome.sites.motifs
    scoring["flanks"] = genome.sites.flanks
    sense = np.clip(sample.sense_share, _MIN_STRAND_SHARE, 1 - _MIN_STRAND_SHARE) if sample.strand else 0.5
    scoring["sense"] = np.log([sense, 1 - sense])

    insert = sample.insert
    gaps = gap_tables(insert, genome.introns)
    scoring["regular_gap"] = gaps[0, :EXACT_LENGTHS]
    scoring["regular_share"] = insert.intron_shares[0]
    scoring["spliced_gap"] = np.array(insert.intron_shares[1:]) @ gaps[1:]
    scoring["longest_insert"] = insert.mean + _MAX_INSERT_DEVIATIONS * insert.deviation

    scan = _SURVEY_SCAN if survey else _FULL_SCAN
    scoring["reach"] = np.minimum(_reach_by_cost(length_probabilities, scan.max_reach), genome.longest_intron)
    scoring["min_overhang"] = scan.min_overhang
    scoring["scan_cost"] = scan.min_cost
    scoring["seeding_cost"] = scan.seeding_cost
    return tables
