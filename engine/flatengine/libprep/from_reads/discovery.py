"""A first guess at a layout, from what the user gave and from a sample of the reads alone.

The parts are found from the read's start on: key, barcodes, 5' adapter, then 3' adapter, tails and random bases.
A wrong guess would silently cut inserts, so an unknown sequence is taken for an adapter only on good evidence.
"""

from dataclasses import replace

import polars as pl

from flatengine.kits.catalogue import KEYS, typed_adapter
from flatengine.kits.layout import GivenParts, Layout
from flatengine.libprep.from_reads.adapter3 import (
    extend_adapter3,
    find_adapter3,
    find_tail_bases,
    with_adapter3,
    with_tails,
)
from flatengine.libprep.from_reads.adapter5 import (
    adapter5_as_read,
    adapter5_candidates,
    begins_with,
    precedes_inserts,
    with_adapter5,
)
from flatengine.libprep.from_reads.barcodes import chosen_barcodes, find_barcodes
from flatengine.libprep.from_reads.consensus import Miscalls, walk_consensus
from flatengine.libprep.from_reads.random_bases import find_random_bases
from flatengine.libprep.from_reads.run_lengths import CalledRuns
from flatengine.libprep.from_reads.suffixes import ReadSuffixes
from flatengine.reads.flows import FlowEvidence, FlowReads, FlowRun

# A key in base calls, or a sorted file, is told by the first 12 bases of 500 reads, of which 20 must differ. A guess.
_HEAD_BASES, _HEAD_READS, _MIN_DISTINCT_HEADS = 12, 500, 20
_MIN_KEYED_SHARE = 0.7  # of the distinct heads. A guess.
_SORTED_BASES = 8  # of each head, that must be in order. A guess.


def _heads(calls: CalledRuns) -> pl.Series:
    return calls.heads(calls.starts().at_most(_HEAD_READS)).str.head(_HEAD_BASES)


def _find_key(calls: CalledRuns, run: FlowRun) -> str:
    if run.key:
        return run.key
    if run.evidence == FlowEvidence.SIGNALS:
        return next((key for key in KEYS if begins_with(calls, calls.starts(), Miscalls(), key)), "")
    # Base calls seldom keep their key, and an abundant RNA may begin like one, so each sequence counts once.
    heads = _heads(calls).unique()
    min_keyed = max(_MIN_DISTINCT_HEADS, _MIN_KEYED_SHARE * len(heads))
    return next((key for key in KEYS if heads.str.starts_with(key).sum() >= min_keyed), "")


def _is_sorted(calls: CalledRuns) -> bool:
    """The top of a file that is sorted by sequence shares its first bases, which are no adapter or barcode."""
    heads = _heads(calls)
    return heads.n_unique() >= _MIN_DISTINCT_HEADS and heads.str.head(_SORTED_BASES).is_sorted()


def _miscalls_in_key(calls: CalledRuns, key: str) -> Miscalls:
    keyed = calls.starts().take(calls.after([key]).rows)
    steps = walk_consensus(calls, keyed, Miscalls(), len(key), along=key)
    return steps[-1].miscalls if steps else Miscalls()


def _with_adapters(
    calls: CalledRuns, layout: Layout, miscalls: Miscalls, adapters5: list[str], typed3: str | None
) -> Layout:
    """With the first of `adapters5` that inserts follow, or else the last, and with all that comes after it."""
    for adapter5 in adapters5:
        layout = with_adapter5(layout, adapter5)
        suffixes = ReadSuffixes(calls, calls.after(layout.prefixes), miscalls)
        adapter3 = find_adapter3(suffixes) if typed3 is None else extend_adapter3(suffixes, typed3)
        if precedes_inserts(suffixes, adapter3):
            break
    layout = with_adapter3(layout, adapter3)
    if typed3 is None:
        inserts = suffixes.sequences
        if layout.adapter3:
            inserts = suffixes.inserts(layout.adapter3).fill_null(inserts)
        layout = with_tails(layout, find_tail_bases(inserts))
    random5, random3 = find_random_bases(suffixes, adapter3)
    return replace(layout, random5=random5, random3=random3)


def _typed(text: str | None, end: str) -> tuple[str | None, int]:
    """An adapter as the user gave it but without its Ns, and the number of random bases that those stand for."""
    if text is None:
        return None, 0
    sequence = typed_adapter(text, end)
    return sequence.strip("N"), sequence.count("N")


def discover_layout(sample: FlowReads, given: GivenParts) -> Layout:
    """What is not given is guessed from the sample, which must not be empty."""
    typed5, random5 = _typed(given.adapter5, "5'")
    typed3, random3 = _typed(given.adapter3, "3'")
    calls = CalledRuns.from_reads(sample)
    key = _find_key(calls, sample.run)
    miscalls = _miscalls_in_key(calls, key)
    is_sorted = _is_sorted(calls)

    barcodes = []
    if given.barcodes is not None:
        barcodes = chosen_barcodes(calls, key, miscalls, given.barcodes)
    elif not is_sorted and not (typed5 and begins_with(calls, calls.after([key]), miscalls, typed5)):
        barcodes = find_barcodes(calls, key, miscalls)
    layout = Layout(key, tuple(barcodes))

    if typed5 is None:
        adapters5 = adapter5_candidates(calls, layout, miscalls)[-1 if is_sorted else 0 :]
    else:
        adapters5 = [adapter5_as_read(calls, layout, miscalls, typed5)]
    layout = _with_adapters(calls, layout, miscalls, adapters5, typed3)
    random5, random3 = given.random_bases or (random5 or layout.random5, random3 or layout.random3)
    return replace(layout, random5=random5, random3=random3)
