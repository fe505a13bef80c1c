"""Finding what follows the inserts: the 3' adapter, and any homopolymer tail before it.

An adapter differs from an abundant RNA or an amplicon in three ways: it comes at many distances from the read's start,
varied sequence comes before it, and the read ends with it. Its sequence is the consensus on both sides of a seed.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from flatengine.kits.catalogue import ADAPTERS3, adapter3_name
from flatengine.kits.layout import Layout
from flatengine.libprep.from_reads.consensus import BACKWARD, sequence_of, shared_steps, walk_consensus
from flatengine.libprep.from_reads.suffixes import (
    MAX_SMALL_RNA,
    ReadSuffixes,
    SeedHits,
    compress_homopolymers,
    simpson_index,
)
from flatengine.libprep.trim.tails import MIN_INNER_TAIL, MIN_TAIL

_MAX_EXTENSION = 90  # bases of consensus on each side of a seed. A guess.
_MIN_SEED_RUNS = 6  # A guess.
_MISCALL_STEPS = 30  # of the consensus after a seed, from which the rate of miscalls before it is taken. A guess.

# Inserts are varied if 15% of them have at least 12 bases, and the last 6 bases of those have a Simpson's index under
# 0.05. For small RNAs, one of which may be most of a library, it is 0.25 without the commonest ending. A guess.
_MIN_LONG_SHARE, _LONG_INSERT, _ENDING_BASES, _MAX_SIMPSON, _MAX_SMALL_RNA_SIMPSON = 0.15, 12, 6, 0.05, 0.25
# Reads end with a consensus if the median of 200 of them calls bases in at most 9 of the 30 flows after it, where
# sequence would fill half. Those flows start 5 bases late, for miscalls. A guess.
_END_READS, _MAX_CALLED_FLOWS, _END_FLOWS, _END_SLACK = 200, 9, 30, 5

_MIN_UNKNOWN_LENGTH = 10  # bases of an adapter that is in no list. A guess.
_MIN_DISTINCT_BASES = 3  # with fewer, a sequence is a tail or a simple repeat. A guess.
_RESEED_OFFSET = 4  # runs into the first consensus, which skips the inserts' commonest last bases. A guess.
# The share of the reads that must hold an unknown adapter. Where inserts are long, few reads reach it. A guess.
_MIN_SHARE, _MIN_SHARE_AFTER_LONG_INSERTS = 0.1, 0.01
# Illumina reads run on through further adapters and into noise. So after small RNAs, a consensus of 40 bases that half
# of the reads hold need not end them. A guess.
_RUN_ON_LENGTH, _RUN_ON_SHARE = 40, 0.5

# A known adapter is tried if its first 12 bases are in 0.3% of the reads, and in a fifth as many as the commonest
# one's. A guess.
_KNOWN_PROBE, _MIN_KNOWN_SHARE, _MIN_SHARE_OF_COMMONEST = 12, 0.003, 0.2
# One known adapter may be another with a few bases before it, which some inserts end in by chance. It must then be in
# this share of the reads that have the other. A guess.
_MIN_SHARE_OF_CONTAINED = 0.95
_CONFIRMED_RUNS = 15  # of a known adapter, that the consensus must not contradict. A guess.
# Shared bases before a known adapter join it on the evidence of 15 reads, or of 50 if they are under 4. A guess.
_MIN_LEAD_READS, _MIN_SHORT_LEAD_READS, _SHORT_LEAD = 15, 50, 4
_ADDED_BY_CELLS = re.compile("[AT]{0,2}|T+|A{0,5}")  # uridylation and adenylation; a kit adds more A. A guess.

# A library has tails if 2% of its inserts end in MIN_INNER_TAIL of a base, or 30% hold them, and at least 8 do.
# Measured on public genomic and RNA-seq reads, which stay far below both shares.
_TAIL_ENDING_SHARE, _TAIL_HOLDING_SHARE, _MIN_TAILED_READS = 0.02, 0.3, 8
_MIN_TAILED_INSERT = 12  # bases before a tail. A guess.
_LEADING_RUN = re.compile(rf"(.)\1{{{MIN_TAIL - 1},}}")
_EARLY_RUN = re.compile(rf".{{1,3}}?(.)\1{{{MIN_INNER_TAIL - 1},}}")  # after up to 3 bases of the inserts. A guess.
# What follows a tail is an adapter if it has 8 bases, and a known one if its first 14 are near that one's start.
# A guess.
_MIN_ADAPTER_AFTER_TAIL, _PROBE_AFTER_TAIL = 8, 14


@dataclass(frozen=True)
class _Extension:
    """The consensus around a seed."""

    left: str  # up to and with the first base of the seed's second run
    right: str  # after that base
    hits: SeedHits


def _up_to_second_run(adapter: str) -> str:
    """With the first base of that run, where the two sides of an `_Extension` meet."""
    return adapter[: len(adapter) - len(adapter.lstrip(adapter[0])) + 1]


def _extend_seed(suffixes: ReadSuffixes, seed: str) -> _Extension:
    hits = suffixes.seed_hits(seed)
    right = walk_consensus(suffixes.calls, hits.rightward, suffixes.miscalls, _MAX_EXTENSION)
    miscalls = right[:_MISCALL_STEPS][-1].miscalls if right else suffixes.miscalls
    left = shared_steps(walk_consensus(suffixes.calls, hits.leftward, miscalls, _MAX_EXTENSION, BACKWARD))
    return _Extension(sequence_of(left)[::-1] + seed[:2], sequence_of(right), hits)


def _follows_varied_inserts(suffixes: ReadSuffixes, adapter: str, hits: SeedHits) -> bool:
    """Whether what precedes `adapter` is as varied as inserts are, and not more of one sequence."""
    inserts = suffixes.inserts(adapter).gather(hits.leftward.rows).drop_nulls()
    long_inserts = inserts.filter(inserts.str.len_bytes() >= _LONG_INSERT)
    if len(long_inserts) < max(1, _MIN_LONG_SHARE * len(inserts)):
        return False
    endings = long_inserts.str.tail(_ENDING_BASES)
    max_simpson = _MAX_SIMPSON
    if np.median(long_inserts.str.len_bytes().to_numpy()) <= MAX_SMALL_RNA:
        endings = endings.filter(endings != endings.mode().min())
        max_simpson = _MAX_SMALL_RNA_SIMPSON
    # Miscalls make copies of one sequence differ: two endings are the same only if both are free of them.
    return simpson_index(endings) < max_simpson * suffixes.miscalls.error_free(2 * _ENDING_BASES)


def _ends_reads(suffixes: ReadSuffixes, extension: _Extension) -> bool:
    """Whether the reads have few bases after the end of the consensus."""
    lengths = suffixes.calls.lengths_after(extension.hits.rightward.at_most(_END_READS))
    is_after = lengths.cumsum(1) > len(extension.right) + _END_SLACK
    next_flows = is_after & (is_after.cumsum(1) <= _END_FLOWS)
    return bool(np.median(np.count_nonzero(next_flows & (lengths > 0), axis=1)) <= _MAX_CALLED_FLOWS)


def _unknown_adapter(suffixes: ReadSuffixes) -> str:
    if len(seed := suffixes.commonest_moving_seed()) < _MIN_SEED_RUNS:
        return ""
    # That seed may lie far into the adapter, or begin within the inserts. So seed again near the consensus's start.
    rough = _extend_seed(suffixes, seed)
    runs = compress_homopolymers(rough.left + rough.right)
    if len(runs) < _MIN_SEED_RUNS:
        return ""
    seed = runs[min(_RESEED_OFFSET, len(runs) - _MIN_SEED_RUNS) :][: suffixes.seed_runs]
    extension = _extend_seed(suffixes, seed)
    adapter = extension.left + extension.right
    is_too_simple = len(set(adapter)) < _MIN_DISTINCT_BASES or len(adapter) < _MIN_UNKNOWN_LENGTH
    if is_too_simple or len(extension.left) > _MAX_EXTENSION:
        return ""
    share = extension.hits.reads / len(suffixes) / suffixes.miscalls.error_free(len(seed))
    lengths = suffixes.inserts(adapter).drop_nulls().str.len_bytes().to_numpy()
    are_long = 2 * np.count_nonzero(lengths > MAX_SMALL_RNA) > len(lengths)
    if share < (_MIN_SHARE_AFTER_LONG_INSERTS if are_long else _MIN_SHARE):
        return ""
    is_last = _ends_reads(suffixes, extension) or (
        len(adapter) >= _RUN_ON_LENGTH and share >= _RUN_ON_SHARE and suffixes.is_small_rna(adapter)
    )
    return adapter if is_last and _follows_varied_inserts(suffixes, adapter, extension.hits) else ""


def _known_candidates(suffixes: ReadSuffixes) -> list[str]:
    """The known adapters that the reads hold, those nearest the insert first."""
    starts = {each: suffixes.sequences.str.find(each[:_KNOWN_PROBE], literal=True).drop_nulls() for each in ADAPTERS3}
    reads = {known: len(found) for known, found in starts.items()}
    min_reads = max(1, _MIN_KNOWN_SHARE * len(suffixes), _MIN_SHARE_OF_COMMONEST * max(reads.values()))
    common = [known for known in reads if reads[known] >= min_reads]
    candidates = (
        known
        for known in common
        if all(reads[known] >= _MIN_SHARE_OF_CONTAINED * reads[other] for other in common if other in known)
    )
    return sorted(candidates, key=lambda known: np.mean(starts[known].to_numpy()))


def _known_adapter(suffixes: ReadSuffixes) -> str:
    """The first candidate that the consensus confirms, with any unknown adapter before it and the consensus after."""
    for known in _known_candidates(suffixes):
        runs, start = compress_homopolymers(known), _up_to_second_run(known)
        extension = _extend_seed(suffixes, runs[: suffixes.seed_runs])
        consensus = start + extension.right
        pairs = zip(runs[:_CONFIRMED_RUNS], compress_homopolymers(consensus), strict=False)
        if any(listed != found for listed, found in pairs):
            continue
        lead = extension.left.removesuffix(start) if extension.left.endswith(start) else ""
        is_adapter = (
            not _ADDED_BY_CELLS.fullmatch(lead)
            and extension.hits.reads >= (_MIN_SHORT_LEAD_READS if len(lead) < _SHORT_LEAD else _MIN_LEAD_READS)
            and len(extension.left) <= _MAX_EXTENSION
            and _follows_varied_inserts(suffixes, lead + known, extension.hits)
        )
        return (lead if is_adapter else "") + (consensus if consensus.startswith(known) else known)
    return ""


def find_adapter3(suffixes: ReadSuffixes) -> str:
    """Empty if there is none. It may begin with a tail, which `with_adapter3` takes off."""
    return _known_adapter(suffixes) or _unknown_adapter(suffixes)


def extend_adapter3(suffixes: ReadSuffixes, adapter: str) -> str:
    """An adapter that the user gave, and all that the reads share after it."""
    runs = compress_homopolymers(adapter)
    if len(runs) < _MIN_SEED_RUNS:
        return adapter
    hits = suffixes.seed_hits(runs[: suffixes.seed_runs])
    right = walk_consensus(suffixes.calls, hits.rightward, suffixes.miscalls, _MAX_EXTENSION)
    consensus = _up_to_second_run(adapter) + sequence_of(right)
    return consensus if consensus.startswith(adapter) else adapter


def find_tail_bases(inserts: pl.Series) -> str:
    """The bases of which many inserts have a long run, after other sequence."""

    def are_many(pattern: str, share: float) -> bool:
        return inserts.str.contains(pattern).sum() >= max(_MIN_TAILED_READS, share * len(inserts))

    def is_tail(base: str) -> bool:
        run = f"[^{base}].{{{_MIN_TAILED_INSERT - 1},}}{base}{{{MIN_INNER_TAIL}}}"
        return are_many(f"{run}$", _TAIL_ENDING_SHARE) or are_many(run, _TAIL_HOLDING_SHARE)

    return "".join(filter(is_tail, "ACGT"))


def with_tails(layout: Layout, bases: str) -> Layout:
    return replace(layout, tails="".join(sorted({*layout.tails, *bases})))


def with_adapter3(layout: Layout, adapter: str) -> Layout:
    """The layout with this 3' adapter. A long run at its start becomes a tail, whose length differs between reads.

    A consensus may have the inserts' commonest last bases before that run, and may lose the adapter's first bases
    after it. A known adapter gets those back.
    """
    if run := _LEADING_RUN.match(adapter) or _EARLY_RUN.match(adapter):
        layout = with_tails(layout, run[1])
        adapter = adapter[run.end() :]
        if len(adapter) < _MIN_ADAPTER_AFTER_TAIL or len(set(adapter)) < _MIN_DISTINCT_BASES:
            adapter = ""
        else:
            probe = adapter[:_PROBE_AFTER_TAIL]
            adapter = next((known for known in ADAPTERS3 if probe in known[: _PROBE_AFTER_TAIL + MIN_TAIL]), adapter)
    return replace(layout, adapter3=adapter, adapter3_name=adapter3_name(adapter))
