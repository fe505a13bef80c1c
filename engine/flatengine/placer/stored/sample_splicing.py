"""A sample's `schema.SPLICE_COUNTS` as the verdicts have left them."""

import numpy as np
import polars as pl

from flatengine.genome.coordinates import positions_of
from flatengine.placer.priors.duplicates import fragment_keys, originals
from flatengine.placer.stored import schema
from flatengine.placer.stored.folder import RunFolder
from flatengine.placer.stored.pairs import Pairs
from flatengine.placer.stored.review import Review
from flatengine.placer.stored.splice_counts import COUNTS, Introns, SpliceCounter


def reviewed_splice_counts(folder: RunFolder, review: Review, sample: int) -> pl.DataFrame:
    """The run's counts, less what the moved pairs gave before the verdicts, plus what they give now."""
    counts = _unreviewed(folder, review, sample)
    if not review.revision or not len(rows := np.flatnonzero(review.revision.pairs.samples == sample)):
        return counts
    pairs, chunks = review.revision.pairs.take(rows), folder.record.chunks
    firsts, strands = np.array([(chunk.first_pair, chunk.strand) for chunk in chunks]).T
    strands, parts = strands[firsts.searchsorted(pairs.ids, "right") - 1], [counts.drop("read_length")]
    for sign, applier in ((-1, review.applier.unreviewed()), (1, review.applier)):
        counter = _counter(folder, review)
        counter.add(applier.choose(pairs), strands, originals(_keys(pairs)), _shares(folder, pairs, sample))
        parts.append(counter.counts().select("junction_id", pl.col(COUNTS) * sign))
    sums = pl.concat(parts).group_by("junction_id").agg(pl.col(COUNTS).sum().clip(0)).sort("junction_id")
    return schema.SPLICE_COUNTS.conform(sums.with_columns(read_length=counts["read_length"].max()))


def _unreviewed(folder: RunFolder, review: Review, sample: int) -> pl.DataFrame:
    """A run that did not store them counts its kept reads, once."""
    if schema.SPLICE_COUNTS.pattern in folder.record.tables:
        return folder.table(schema.SPLICE_COUNTS.of_sample(sample))
    if sample not in (remembered := review.memory.splice_counts):
        chunks = [chunk for chunk in review.kept.chunks if chunk.sample == sample]
        is_original = originals(np.concatenate([_keys(review.kept.whole(chunk)) for chunk in chunks]))
        counter, applier = _counter(folder, review), review.applier.unreviewed()
        for chunk in chunks:
            pairs = review.kept.whole(chunk)
            own = is_original[pairs.ids - chunks[0].first_pair]
            counter.add(applier.choose(pairs), chunk.strand, own, _shares(folder, pairs, sample))
        remembered[sample] = counter.counts()
    return remembered[sample]


def _counter(folder: RunFolder, review: Review) -> SpliceCounter:
    table = review.junctions
    ids, is_forward = table["junction_id"].to_numpy(), (table["strand"] == "+").to_numpy()
    return SpliceCounter(Introns(ids, *positions_of(folder.contigs, table), is_forward))


def _keys(pairs: Pairs) -> np.ndarray:
    return fragment_keys(pairs.evidence.candidates, 2).values * (pairs.mates == 2)


def _shares(folder: RunFolder, pairs: Pairs, sample: int) -> np.ndarray | None:
    return pairs.shares if folder.record.summary.samples[sample].molecules else None
