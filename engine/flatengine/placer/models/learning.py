"""Learning a sample's models from a trial on pairs taken evenly from all of it."""

from collections.abc import Sequence

import numpy as np

from flatengine.core.bases import LETTERS
from flatengine.core.ragged import Ragged, row_ids
from flatengine.core.spans import gather
from flatengine.genome.index import Genome
from flatengine.libprep.losses import MANY_LOST, SAMPLE_SIZE, in_common
from flatengine.placer.evidence.columns import Candidates, Reads, Seeds, log_likelihoods, normalised
from flatengine.placer.evidence.records import REPETITIVE, TOO_SHORT
from flatengine.placer.evidence.store import Chunk, Store
from flatengine.placer.models.errors import fit_read_errors
from flatengine.placer.models.mate_gap import fit_insert_size
from flatengine.placer.models.scoring import GenomeModel, SampleModel

_TRIAL_PAIRS = 12_000


def trial_reads(store: Store, chunks: Sequence[Chunk]) -> Reads:
    """A sorted BAM's first reads would be no fair sample. Where pairs and single reads mix, the pairs are taken."""
    step = sum(chunk.pairs for chunk in chunks) // _TRIAL_PAIRS + 1
    picks = [
        (chunk, np.arange((chunks[0].first_pair - chunk.first_pair) % step, chunk.pairs, step)) for chunk in chunks
    ]
    parts = [store.load(chunk, Reads, mapped=True).take(pairs) for chunk, pairs in picks if len(pairs)]
    mates = max(part.mates for part in parts)
    parts = [part for part in parts if part.mates == mates]
    names, bases = Ragged.join([part.names for part in parts]), Ragged.join([part.bases for part in parts])
    return Reads(*names, *bases, np.concatenate([part.qualities for part in parts]), np.empty(0, np.int64))


def unplaced_in_common(reads: Reads, seeds: Seeds, candidates: Candidates) -> str:
    """Of the trial's first mates, where many pairs have no place."""
    lost = np.flatnonzero((np.diff(candidates.offsets) == 0) & (candidates.flags & (REPETITIVE | TOO_SHORT) == 0))
    if len(lost) < MANY_LOST * reads.pairs:
        return ""
    rows = lost[:: len(lost) // SAMPLE_SIZE + 1] * reads.mates
    bases = gather(LETTERS[reads.codes], reads.offsets[rows], seeds.lengths[rows])
    return in_common(bases.as_strings(), np.ones(len(rows)))


def learn_sample(genome: Genome, model: GenomeModel, reads: Reads, seeds: Seeds, candidates: Candidates) -> SampleModel:
    records, pairs = candidates.records, row_ids(candidates.offsets)
    best = np.flatnonzero(normalised(log_likelihoods(records) + records["known_gap"], candidates.offsets) > 0.5)
    if not len(best):
        return SampleModel()
    lengths = seeds.lengths.reshape(reads.pairs, -1)[pairs[best]].ravel().astype(np.int64)
    errors = fit_read_errors(genome, reads.take(pairs[best]), lengths, candidates, best)
    unique = records.take(best[np.bincount(pairs, records["locus"])[pairs[best]] == 0])
    sizes, spans = (unique[name][unique[name] > 0] for name in ("insert_size", "span"))
    spliced = unique[unique["strand"] != 0]
    sense = ((spliced["strand"] < 0) == spliced["reverse"][:, 0]).sum()
    return SampleModel(errors, fit_insert_size(sizes, spans, model.introns), float((sense + 2) / (len(spliced) + 4)))
