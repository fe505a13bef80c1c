"""Fitting a sample's read errors, insert size and strandedness to a trial: pairs taken evenly from all of it."""

from collections.abc import Sequence

import numpy as np

from flatengine.core.bases import LETTERS
from flatengine.core.ragged import Ragged, row_ids, row_softmax
from flatengine.core.spans import gather
from flatengine.genome.index import Genome
from flatengine.libprep.lost_reads import LOST_SAMPLE_SIZE, MIN_LOST_SHARE, in_common
from flatengine.placer.evidence.columns import Candidates, Reads, Seeds
from flatengine.placer.evidence.likelihood import log_likelihoods
from flatengine.placer.evidence.records import IN_REPEAT, TOO_SHORT
from flatengine.placer.evidence.store import Chunk, Store
from flatengine.placer.models.errors import fit_read_errors
from flatengine.placer.models.mate_gap import fit_insert_size
from flatengine.placer.models.scoring import GenomeModel, SampleModel
from flatengine.placer.models.strandedness import StrandTally

_TRIAL_PAIRS = 12_000  # at most. A guess.
_MIN_POSTERIOR = 0.5  # of a candidate that the models are fitted to. A guess: the lowest that leaves a pair only one.


def trial_reads(store: Store, chunks: Sequence[Chunk]) -> Reads:
    """Every n-th pair, since a sorted BAM file's first reads are no fair sample. Single reads are left out if the
    sample has pairs too."""
    step = sum(chunk.pairs for chunk in chunks) // _TRIAL_PAIRS + 1
    picks = [
        (chunk, np.arange((chunks[0].first_pair - chunk.first_pair) % step, chunk.pairs, step)) for chunk in chunks
    ]
    parts = [store.load(chunk, Reads, mapped=True).take(pairs) for chunk, pairs in picks if len(pairs)]
    mates = max(part.mates for part in parts)
    parts = [part for part in parts if part.mates == mates]
    return Reads.of(
        names=Ragged.join([part.names for part in parts]),
        bases=Ragged.join([part.bases for part in parts]),
        qualities=np.concatenate([part.qualities for part in parts]),
    )


def unplaced_in_common(reads: Reads, seeds: Seeds, candidates: Candidates) -> str:
    """If many of the trial's pairs are unplaced, a clause on what their first mates have in common. Else empty."""
    lost = np.flatnonzero((np.diff(candidates.offsets) == 0) & (candidates.flags & (IN_REPEAT | TOO_SHORT) == 0))
    if len(lost) < MIN_LOST_SHARE * reads.pairs:
        return ""
    rows = lost[:: len(lost) // LOST_SAMPLE_SIZE + 1] * reads.mates
    bases = gather(LETTERS[reads.codes], reads.offsets[rows], seeds.lengths[rows])
    return in_common(bases.as_strings(), np.ones(len(rows)))


def learn_sample(genome: Genome, model: GenomeModel, reads: Reads, seeds: Seeds, candidates: Candidates) -> SampleModel:
    """From the pairs with a likely candidate. The insert size is from those of them that have one locus."""
    records = candidates.records
    pairs = row_ids(candidates.offsets)
    posteriors = row_softmax(log_likelihoods(records) + records["known_gap"], candidates.offsets)
    best = np.flatnonzero(posteriors > _MIN_POSTERIOR)
    if not len(best):
        return SampleModel()
    lengths = seeds.lengths.reshape(reads.pairs, -1)[pairs[best]].ravel().astype(np.int64)
    errors = fit_read_errors(genome, reads.take(pairs[best]), lengths, candidates, best)
    has_one_locus = np.bincount(pairs, records["locus"]) == 0
    unique = records.take(best[has_one_locus[pairs[best]]])
    sizes, spans = (unique[name][unique[name] > 0] for name in ("insert_size", "span"))
    spliced = unique[unique["strand"] != 0]
    sense = np.count_nonzero((spliced["strand"] < 0) == spliced["reverse"][:, 0])
    strands = StrandTally(sense=float(sense), antisense=float(len(spliced) - sense))
    return SampleModel(errors, fit_insert_size(sizes, spans, model.introns), strands.share)
