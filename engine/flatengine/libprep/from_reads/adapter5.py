"""Finding the 5' adapter: the sequence that all reads share after their key and barcode."""

from dataclasses import replace

import numpy as np

from flatengine.kits.catalogue import ADAPTERS5
from flatengine.kits.layout import Layout
from flatengine.libprep.from_reads.consensus import (
    Miscalls,
    divergence_rates,
    sequence_of,
    shared_steps,
    walk_consensus,
)
from flatengine.libprep.from_reads.run_lengths import CalledRuns, Cursors
from flatengine.libprep.from_reads.suffixes import MIN_SMALL_RNA, ReadSuffixes, simpson_index

MAX_ADAPTER5 = 45  # bases; more shared sequence is an amplicon or one RNA. A guess.
# Bases of an adapter that is in no list, since fewer can be the RNAs' own. After a barcode or a known adapter, 2 more
# are enough. A guess.
_MIN_UNKNOWN_LENGTH, _MIN_FURTHER_BASES = 4, 2
_LONG_ADAPTER = 10  # bases: too many for most of a library to begin with by nature, and then vary. A guess.
_VOTERS, _TEST_VOTERS = 4_000, 300  # reads, to find a sequence and to test a given one. A guess, for speed.

# Shared sequence ends at the first base where 4% of the reads diverge or, failing that, 0.8%. A guess.
_CLEAR_DIVERGENCE, _SLIGHT_DIVERGENCE = 0.04, 0.008
_STEPS_BEYOND = 12  # that are walked past the longest sequence sought, since divergence shows in later steps. A guess.
# Synthesis errors make reads diverge all along an adapter. Of 8 bases or more, 1.5 times the median rate is discounted.
# A guess.
_MIN_BACKGROUND_BASES, _BACKGROUND_FACTOR = 8, 1.5
# Reads without the adapter have nearly all differed from it within 4 bases. Their excess dissent over those may add up
# to 0.35, which allows about a sixth of the reads. A guess.
_OPENING_BASES, _MAX_OPENING_DISSENT = 4, 0.35
# Reads begin with a sequence if 65% agree with it on average, and 45% at each base. Under 20 reads are spared the
# latter for a long adapter. A guess.
_MIN_MEAN_AGREEMENT, _MIN_BASE_AGREEMENT, _MIN_READS = 0.65, 0.45, 20
# Inserts are varied if their 6 bases from the third on have a Simpson's index under 0.02, or under 0.3 for small RNAs.
# A guess.
_VARIED_START, _VARIED_BASES, _MAX_SIMPSON, _MAX_SMALL_RNA_SIMPSON = 2, 6, 0.02, 0.3


def with_adapter5(layout: Layout, adapter: str) -> Layout:
    return replace(layout, adapter5=adapter, adapter5_name=ADAPTERS5.get(adapter, ""))


def shared_prefix(calls: CalledRuns, cursors: Cursors, miscalls: Miscalls, max_length: int = MAX_ADAPTER5) -> str:
    """What the reads share from the cursors on. It is longer than `max_length` if they do not diverge by then."""
    steps = walk_consensus(calls, cursors.at_most(_VOTERS), miscalls, max_length + _STEPS_BEYOND)
    shared = len(shared_steps(steps))
    divergence = divergence_rates(steps)
    if shared >= _MIN_BACKGROUND_BASES:
        divergence -= _BACKGROUND_FACTOR * np.median(divergence[:shared])
    for threshold in (_CLEAR_DIVERGENCE, _SLIGHT_DIVERGENCE):
        if (length := int(np.append(divergence[:shared] > threshold, True).argmax())) <= max_length:
            break
    # Few reads diverge at the inserts' first bases if most RNAs begin alike, as they often do with U. So step back.
    differing = [
        max(rate, step.excess_dissent * (step.base == "T")) for rate, step in zip(divergence, steps, strict=True)
    ]
    while 0 < length <= max_length and differing[length - 1] > 2 * _SLIGHT_DIVERGENCE:
        length -= 1
    return sequence_of(steps[:length])


def _majority_prefix(calls: CalledRuns, cursors: Cursors, miscalls: Miscalls) -> str:
    """As `shared_prefix`, where a minority of the reads lack the adapter altogether."""
    voters = cursors.at_most(_VOTERS)
    steps = walk_consensus(calls, voters, miscalls, _OPENING_BASES)
    if len(steps) < _OPENING_BASES or sum(max(0, step.excess_dissent) for step in steps) > _MAX_OPENING_DISSENT:
        return ""
    majority = voters.take(~np.any([step.dissented for step in steps], axis=0))
    return shared_prefix(calls, majority, steps[-1].miscalls)


def begins_with(calls: CalledRuns, cursors: Cursors, miscalls: Miscalls, sequence: str) -> bool:
    """Whether most reads go on from the cursors with `sequence`. One read is enough to tell."""
    steps = walk_consensus(calls, cursors.at_most(_TEST_VOTERS), miscalls, len(sequence), along=sequence)
    agreements = [step.agreement for step in steps]
    min_agreement = _MIN_BASE_AGREEMENT if len(cursors.rows) >= _MIN_READS or len(sequence) < _LONG_ADAPTER else 0
    return (
        len(steps) == len(sequence)
        and min(agreements) >= min_agreement
        and sum(agreements) >= _MIN_MEAN_AGREEMENT * len(steps)
    )


def adapter5_candidates(calls: CalledRuns, layout: Layout, miscalls: Miscalls) -> list[str]:
    """Adapters that may follow the layout's key and barcodes, in the order in which to try them.

    The last is a known one or none. Any before it stands only if it `precedes_inserts`.
    """
    cursors = calls.after(layout.prefixes)
    # A short known adapter counts only after barcodes, since an abundant RNA could begin with it.
    listed = (each for each in ADAPTERS5 if layout.barcodes or len(each) >= _LONG_ADAPTER)
    known = next((each for each in listed if begins_with(calls, cursors, miscalls, each)), "")
    shared = shared_prefix(calls, cursors, miscalls)
    if len(shared) < _MIN_UNKNOWN_LENGTH:
        majority = _majority_prefix(calls, cursors, miscalls)
        shared = majority if len(majority) >= _LONG_ADAPTER else shared
    min_length = len(known) + _MIN_FURTHER_BASES if known or layout.barcodes else _MIN_UNKNOWN_LENGTH
    if shared.startswith(known) and min_length <= len(shared) <= MAX_ADAPTER5:
        return [shared, known]
    return [known if len(known) >= _LONG_ADAPTER or shared.startswith(known) else ""]


def precedes_inserts(suffixes: ReadSuffixes, adapter3: str) -> bool:
    """Whether the reads go on as a library does after its 5' adapter, and not as an amplicon after its primer."""
    is_small_rna = suffixes.is_small_rna(adapter3)
    if adapter3 and is_small_rna:
        return True
    false_bases = suffixes.miscalls.false_base_rate * len(suffixes.calls.order)  # that an empty read is called as
    inserts = suffixes.sequences.filter(suffixes.sequences.str.len_bytes() >= MIN_SMALL_RNA + false_bases)
    if len(inserts) < (_MIN_READS if is_small_rna else max(_MIN_READS, len(suffixes) // 2)):
        return False
    max_simpson = _MAX_SMALL_RNA_SIMPSON if is_small_rna else _MAX_SIMPSON
    # Miscalls make copies of one sequence differ: two words are the same only if both are free of them.
    both_error_free = suffixes.miscalls.error_free(2 * _VARIED_BASES)
    return simpson_index(inserts.str.slice(_VARIED_START, _VARIED_BASES)) < max_simpson * both_error_free


def adapter5_as_read(calls: CalledRuns, layout: Layout, miscalls: Miscalls, typed: str) -> str:
    """A user's adapter as the reads have it: users also give only its end, or the whole primer with the key in it."""
    cursors = calls.after(layout.prefixes)
    if not typed or begins_with(calls, cursors, miscalls, typed):
        return typed
    shared = shared_prefix(calls, cursors, miscalls)
    if typed in shared:
        return shared[: shared.index(typed) + len(typed)]
    for start in range(len(typed)):
        if layout.key and typed.startswith(layout.key, start):
            after_key = typed[start + len(layout.key) :]
            if not after_key or begins_with(calls, cursors, miscalls, after_key):
                return after_key
    return typed
