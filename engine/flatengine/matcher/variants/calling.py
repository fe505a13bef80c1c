"""Calling a run's variants, once its hits are stored.

1. The base calls of all hits are tallied, and the alleles that enough of them show are the candidates.
2. Each read's flows are compared with the haplotypes of the candidates that it spans, and of some controls.
3. The noise is learnt from the controls.
4. Each site's reads are pooled into likelihoods.
5. Each library's priors and ploidy are learnt from its sites, and its alleles get their probabilities.

What grows with the reads waits in scratch files, so memory grows only with the candidates.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.keyed_spool import KeyedSpool, in_key_order
from flatengine.matcher.search.hits import select
from flatengine.matcher.search.references import References
from flatengine.matcher.stored.files import RunFiles
from flatengine.matcher.stored.variants import VARIANTS
from flatengine.matcher.summary import LibraryPloidy, MatchSummary
from flatengine.matcher.variants.aligned_reads import HIT_COLUMNS, AlignedBatch, read_aligned
from flatengine.matcher.variants.alleles import ALLELE
from flatengine.matcher.variants.axis import Axis
from flatengine.matcher.variants.calls import Coverage, call_library
from flatengine.matcher.variants.candidates import find_candidates, tally
from flatengine.matcher.variants.families import count_discord, find_families, fit_clonality
from flatengine.matcher.variants.genotypes import ALONE, Weighed, weigh_sites
from flatengine.matcher.variants.model import VariantModel
from flatengine.matcher.variants.noise.fitting import learn_noise
from flatengine.matcher.variants.observations import OBSERVATION, Counts, empty_counts, observe
from flatengine.matcher.variants.rows import looks_like_variant, variant_rows
from flatengine.matcher.variants.sites import make_sites
from flatengine.signals.model import SignalModel

_HELD_ALLELES, _HELD_OBSERVATIONS, _HELD_BATCHES = 1_000_000, 30_000, 4
_MIN_LOG_ODDS = 1.0  # a site is dropped unless its reads are so much likelier with some variant than with none


class Called(NamedTuple):
    variants: pl.DataFrame
    ploidies: tuple[LibraryPloidy, ...]


def _over_batches(
    work: Callable[[int], Any], batches: Sequence[int], workers: Workers, take: Callable[[Any], None], stage: str
) -> Job[None]:
    with closing(workers.map(work, batches)) as results:
        for done, result in enumerate(results, 1):
            take(result)
            yield Progress(stage, done / len(batches))


def call_variants(
    folder: Path,
    summary: MatchSummary,
    references: References,
    models: Sequence[SignalModel],
    workers: Workers,
    scratch: IO[bytes],
) -> Job[Called]:
    files, ploidy, sources = RunFiles(folder), summary.settings.ploidy, list(zip(summary.sources, models, strict=True))
    names = tuple(dict.fromkeys(library.name for library in summary.libraries))
    axis = Axis(references.contigs.with_columns(offset=references.offsets), names, references.codes_at)

    @lru_cache(_HELD_BATCHES)
    def aligned(batch: int) -> AlignedBatch:
        return read_aligned(files, batch, files.hits([batch]).select(HIT_COLUMNS).collect(), axis, sources)

    tallies = KeyedSpool(scratch, ALLELE)
    yield from _over_batches(
        lambda batch: tally(aligned(batch)), files.batches, workers, tallies.add, "Finding candidate variants"
    )
    candidates = find_candidates(tallies.parts(_HELD_ALLELES), axis)
    sites = make_sites(candidates.alleles, candidates.controls, axis)
    scratch.truncate(0)
    observations, counts = KeyedSpool(scratch, OBSERVATION), empty_counts(len(sites.sites))

    def observed(batch: int) -> tuple[NDArray[Any], Counts]:
        seen, own = observe(aligned(batch), sites)
        return in_key_order(seen), own

    def keep(result: tuple[NDArray[Any], Counts]) -> None:
        observations.add(result[0])
        counts.add(result[1])

    yield from _over_batches(observed, files.batches, workers, keep, "Weighing the reads")
    noise = learn_noise(observations.parts(_HELD_OBSERVATIONS), sites, [source for source, _ in sources])
    parts = observations.parts(_HELD_OBSERVATIONS)
    discord = sum((count_discord(find_families(part), sites) for part in parts), np.zeros(4))
    clonality = fit_clonality(discord, candidates.covered[:, 0].sum())
    is_listed = np.asarray(looks_like_variant(counts).any(1))

    def weighed_part(seen: NDArray[Any]) -> Weighed:
        weighed = weigh_sites(select(seen, sites.sites["is_candidate"][seen["key"]]), sites, noise, clonality)
        odds = weighed.likelihoods.max((1, 2, 3)) - weighed.likelihoods[:, ALONE, 0, 0]
        return weighed.take((odds > _MIN_LOG_ODDS) | is_listed[weighed.sites])

    kept = [weighed_part(np.empty(0, OBSERVATION))]
    with closing(workers.map(weighed_part, observations.parts(_HELD_OBSERVATIONS))) as results:
        for part in results:
            kept.append(part)
            yield Progress("Calling variants")
    weighed = Weighed(*map(np.concatenate, zip(*kept, strict=True)))

    rows, ploidies, priors = [VARIANTS.to_frame()], [], {}
    for number, name in enumerate(axis.libraries):
        own = weighed.take(sites.sites["key"][weighed.sites] // axis.length == number)
        own_counts = counts.take(own.sites)
        calls, found, priors[name] = call_library(
            name, own, own_counts, ploidy, Coverage(axis.length, candidates.covered[number], candidates.run_rates)
        )
        rows.append(variant_rows(sites, own.sites, calls, own_counts, axis))
        ploidies.append(found)
    variants = pl.concat(rows).join(
        axis.contigs.select("reference", "contig", "offset"), ["reference", "contig"], maintain_order="left"
    )
    VariantModel(noise, clonality, priors).save(folder)
    return Called(variants.sort("offset", "position", maintain_order=True).drop("offset"), tuple(ploidies))
