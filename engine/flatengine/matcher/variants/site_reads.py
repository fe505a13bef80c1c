"""The reads at one place of a kept run, fetched again. The genome is not needed, since each hit has its sequence."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import UNKNOWN, encode, reverse_complement
from flatengine.genome.locus import Locus
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.matcher.variants.aligned_reads import HIT_COLUMNS, AlignedBatch, read_aligned
from flatengine.matcher.variants.axis import Axis
from flatengine.matcher.variants.sites import MAX_READS
from flatengine.tables.parquet import reading_parquet

_POOLED = "all"


@dataclass(frozen=True)
class SiteReads:
    hits: pl.DataFrame  # with their `sample`, and one `library` for all
    batches: list[AlignedBatch]
    axis: Axis
    origin: int  # the key of the contig's first base
    scale: float  # the reads that are there, over those that were fetched


def _sampled_hits(run: StoredMatch, locus: Locus, reference: str, sample: str | None) -> tuple[pl.DataFrame, float]:
    """Of whole batches, from all over the input, until they are enough."""
    batches, counts = np.unique(run.batches_of(run.files.reads_in(locus, reference)), return_counts=True)
    order = np.random.default_rng(0).permutation(len(batches))
    parts, done = [run.batch_hits(run.batches[0]).clear().collect()], 0
    while done < len(order) and (found := sum(map(len, parts))) < MAX_READS:
        step = order[done : done + 1 + counts[order[done:]].cumsum().searchsorted(MAX_READS - found)]
        there = run.files.hits(batches[step].tolist()).filter(locus.overlaps, reference=reference)
        with reading_parquet(run.folder / "hits"):
            parts.append((there if sample is None else there.filter(library=sample)).collect())
        done += len(step)
    hits = pl.concat(parts).select(*HIT_COLUMNS, "read", "matched", sample="library").sort("read_id")
    return hits.with_columns(library=pl.lit(_POOLED)), counts.sum() / counts[order[:done]].sum() if done else 1.0


def fetch_site_reads(run: StoredMatch, reference: str, contig: str, position: int, sample: str | None) -> SiteReads:
    hits, scale = _sampled_hits(run, Locus(contig, position, position), reference, sample)
    origin = run.files.contigs.filter(reference=reference, contig=contig)["offset"].item()
    first, last = (hits.select(pl.min("start"), pl.max("end")).row(0)) if len(hits) else (position, position)
    known = np.full(last - first + 3, UNKNOWN, np.uint8)  # with an N at either end
    for start, strand, matched in (
        hits.filter((pl.col("start") == first) | (pl.col("end") == last)).select("start", "strand", "matched").rows()
    ):
        bases = encode(matched if strand == "+" else reverse_complement(matched))
        known[start - first + 1 :][: len(bases)] = bases

    def codes_at(positions: IntArray) -> ByteArray:
        return known.take(positions - origin - first + 2, mode="clip")

    axis = Axis(run.files.contigs, (_POOLED,), codes_at)
    sources = [(source, run.signal_model(number)) for number, source in enumerate(run.summary.sources)]
    parts = hits.with_columns(batch=run.batches_of(hits["read_id"].to_numpy())).partition_by("batch")
    batches = [read_aligned(run.files, part["batch"][0], part, axis, sources) for part in parts]
    return SiteReads(hits, batches, axis, origin, float(scale))
