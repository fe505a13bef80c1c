"""A sample's models, and the tables of them that the search reads."""

from dataclasses import dataclass

import numpy as np

from flatengine.introns.lengths import IntronLengths
from flatengine.placer.evidence.records import EXACT_LENGTHS, LENGTH_STEP, MATCH_LOG_ODDS, MAX_INTRON, SCORING, Records
from flatengine.placer.models.errors import USUAL_ERRORS, ReadErrors
from flatengine.placer.models.mate_gap import SLOT_LENGTHS, VAGUE_INSERT, gap_tables
from flatengine.placer.models.splice_sites import SpliceSites
from flatengine.placer.strands import strand_of
from flatengine.placer.summary import InsertSize

_SCANNED_SHARE = 0.995  # of introns
_SCAN_LIMITS = 3_000, 200_000
_SURVEY_SCAN, _SURVEY_ANCHOR, _SURVEY_COST = 4_000, 8, 14.0
_MIN_ANCHOR, _SCAN_COST = 2, 4.5


@dataclass(frozen=True)
class GenomeModel:
    """What all samples share."""

    bases: int
    introns: IntronLengths
    sites: SpliceSites
    longest_intron: int = MAX_INTRON


@dataclass(frozen=True)
class SampleModel:
    errors: ReadErrors = USUAL_ERRORS
    insert: InsertSize = VAGUE_INSERT
    sense_share: float = 0.5

    @property
    def strand(self) -> int:
        return strand_of(self.sense_share)


def _reach(probabilities: np.ndarray, survey: bool) -> np.ndarray:
    mass = np.cumsum(probabilities * np.where(SLOT_LENGTHS < EXACT_LENGTHS, 1, LENGTH_STEP))
    limit = np.clip(SLOT_LENGTHS[mass.searchsorted(_SCANNED_SHARE * mass[-1])], *_SCAN_LIMITS)
    affordable = probabilities >= np.exp(-np.arange(1.0, SCORING["reach"].shape[0] + 1))[:, None]
    return np.minimum((affordable * SLOT_LENGTHS).max(axis=1), min(limit, _SURVEY_SCAN) if survey else limit)


def scoring_tables(genome: GenomeModel, sample: SampleModel, survey: bool = False) -> Records:
    """A survey looks only for the junctions that are quick to find and sure."""
    tables = np.zeros(1, SCORING)
    scoring, errors, insert = tables[0], sample.errors, sample.insert
    scoring["mismatch"] = [*np.log(3 * (1 - errors.mismatches) / errors.mismatches), MATCH_LOG_ODDS]
    scoring["clip"], scoring["indel"] = -np.log(errors.clips), -np.log(errors.indel)
    lengths = np.maximum(genome.introns.probabilities(SLOT_LENGTHS), 1e-30)
    scoring["intron"], scoring["reach"] = -np.log(lengths), _reach(lengths, survey)
    scoring["motifs"], scoring["flanks"] = genome.sites.motifs, genome.sites.flanks
    scoring["reach"], scoring["longest_intron"] = scoring["reach"].clip(0, genome.longest_intron), genome.longest_intron
    gaps = gap_tables(insert, genome.introns)
    scoring["regular_gap"], scoring["regular_share"] = gaps[0, :EXACT_LENGTHS], insert.intron_shares[0]
    scoring["spliced_gap"] = np.array(insert.intron_shares[1:]) @ gaps[1:]
    scoring["longest_insert"] = insert.mean + 6 * insert.deviation
    sense = np.clip(sample.sense_share, 0.005, 0.995) if sample.strand else 0.5
    scoring["sense"], scoring["genome"] = np.log([sense, 1 - sense]), np.log(2 * genome.bases + 1)
    scoring["min_overhang"], scoring["scan_cost"] = (
        (_SURVEY_ANCHOR, _SURVEY_COST) if survey else (_MIN_ANCHOR, _SCAN_COST)
    )
    return tables
