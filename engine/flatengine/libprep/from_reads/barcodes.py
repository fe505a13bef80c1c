"""Finding the barcodes at the start of the reads, from the built-in lists or from the reads alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from flatengine.core.errors import FlatError
from flatengine.kits.catalogue import BARCODE_LISTS, KNOWN_BARCODES
from flatengine.kits.layout import Barcode, Layout
from flatengine.libprep.from_reads.adapter5 import MAX_ADAPTER5, shared_prefix, with_adapter5
from flatengine.libprep.from_reads.consensus import MIN_VOTERS, Miscalls
from flatengine.libprep.from_reads.run_lengths import CalledRuns
from flatengine.libprep.from_reads.suffixes import compress_homopolymers
from flatengine.samples.sheet import read_barcodes

_MIN_LENGTH, _MAX_LENGTH = 4, 16  # bases of a barcode that is in no list. A guess.
# A set of barcodes differs in length by at most 4 bases, each pair has 2 mismatches or more, and over 90% stay distinct
# with homopolymers compressed. A set of only two needs equal lengths and 3 mismatches. A guess.
_MAX_LENGTH_RANGE, _MIN_MISMATCHES, _MIN_DISTINCT_SHARE, _MIN_MISMATCHES_OF_TWO = 4, 2, 0.9, 3
_MAX_SIMILARITY = 0.85  # difflib's ratio; above it, two barcodes are one with an indel. A guess.
_CROSSTALK = 0.2  # the share of a barcode's reads with two miscalls that may read as one other barcode. A guess.

_MIN_LISTED_READS, _READS_PER_LISTED = 3, 400  # a listed barcode needs 3 reads, or one in 400 if that is less. A guess.
# A list is used if it accounts for 30% of the reads. Unknown barcodes are sought first, unless it accounts for 85% of
# those that 3 more bases would leave free of miscalls. A guess.
_MIN_LISTED_SHARE, _SURE_LISTED_SHARE, _SURE_MARGIN_BASES = 0.3, 0.85, 3

_KMER_LENGTHS = 8, 6, 4  # by which reads are grouped to find unknown barcodes, tried in turn. A guess.
# Of all 4^k k-mers, at most a quarter and 400 are looked at, and at most an eighth can begin barcodes. A guess.
_KMERS_PER_CANDIDATE, _MAX_CANDIDATES, _KMERS_PER_BARCODE = 4, 400, 8
_MIN_SHARE_OF_COMMONEST = 0.02  # the reads of a barcode's k-mer, over those of the commonest. A guess.
# A k-mer an indel away from a commoner one is its miscall if it has under 0.3 of its reads. The share of miscalled
# k-mers is added to that, up to 0.7. A guess.
_INDEL_RATIO, _MAX_INDEL_RATIO = 0.3, 0.7
# The barcodes' k-mers must begin 70% of the reads, times the share of error-free k-mers to the power 1.3. A guess.
_MIN_COVERED_SHARE, _COVERED_EXPONENT = 0.7, 1.3
_GROUP_READS = 200  # for the consensus after each k-mer. A guess, for speed.
_MIN_FITTING_SHARE = 0.85  # of those reads, whose consensus must give a barcode of a possible length. A guess.
# An adapter after the barcodes is told by 8 bases that are in 75% of the consensus sequences, and in 90% as many as the
# commonest 8 are. A guess.
_ADAPTER_PROBE, _MIN_ADAPTER_SHARE, _MIN_SHARE_OF_BEST_PROBE = 8, 0.75, 0.9
# Where 60% of the consensus sequences have one length, any up to 3 bases longer ran on into the inserts. A guess.
_USUAL_LENGTH_SHARE, _MAX_RUN_ON = 0.6, 3
_MIN_COMMON_SUFFIX = 3  # bases that all barcodes end in, to be an adapter and not alike by chance. A guess.


class _Listed(NamedTuple):
    barcodes: list[Barcode]  # those of a list that begin some reads
    share: float  # of the reads that they account for, corrected for miscalls


def _kmer_counts(heads: pl.Series, length: int) -> Counter[str]:
    """Of the reads' first `length` bases."""
    kmers = heads.filter(heads.str.len_bytes() >= length).str.head(length)
    return Counter(dict(kmers.value_counts().sort(kmers.name).iter_rows()))


def _listed_barcodes(heads: pl.Series, barcodes: Sequence[Barcode], miscalls: Miscalls) -> _Listed:
    kmers = {length: _kmer_counts(heads, length) for length in {len(barcode.sequence) for barcode in barcodes}}
    counts = {barcode: kmers[len(barcode.sequence)][barcode.sequence] for barcode in barcodes}
    total = sum(counts.values())
    error_free = miscalls.error_free(max(kmers))
    crosstalk = _CROSSTALK * (1 - error_free) ** 2 * max(counts.values())
    min_reads = max(1, min(total / _READS_PER_LISTED, _MIN_LISTED_READS), crosstalk)
    present = [barcode for barcode, count in counts.items() if count >= min_reads]
    return _Listed(present, total / max(1, len(heads)) / error_free)


def _common_prefix_length(sequences: list[str]) -> int:
    columns = enumerate(zip(*sequences, strict=False))
    return next((index for index, bases in columns if len(set(bases)) > 1), min(map(len, sequences)))


def _common_suffix_length(sequences: list[str]) -> int:
    return _common_prefix_length([sequence[::-1] for sequence in sequences])


def _one_indel_apart(first: str, second: str) -> bool:
    """Of two k-mers at the start of reads, where an indel also shifts the last base in or out."""
    index = _common_prefix_length([first, second])
    return first[index + 1 :] == second[index:-1] or second[index + 1 :] == first[index:-1]


def _dominant_kmers(heads: pl.Series, length: int, miscalls: Miscalls) -> list[str]:
    """The few k-mers that nearly all reads begin with, but for miscalls; none if the reads begin otherwise."""
    counts = _kmer_counts(heads, length)
    error_free = miscalls.error_free(length)
    min_share = max(_MIN_SHARE_OF_COMMONEST, _CROSSTALK * (1 - error_free) ** 2)
    indel_ratio = min(_MAX_INDEL_RATIO, _INDEL_RATIO + 1 - error_free)
    dominant: list[str] = []
    for kmer, count in counts.most_common(min(_MAX_CANDIDATES, 4**length // _KMERS_PER_CANDIDATE)):
        if dominant and count < max(MIN_VOTERS, counts[dominant[0]] * min_share):
            break
        if not any(count < indel_ratio * counts[other] and _one_indel_apart(kmer, other) for other in dominant):
            dominant.append(kmer)
    min_covered = _MIN_COVERED_SHARE * error_free**_COVERED_EXPONENT * len(heads)
    are_few = 2 <= len(dominant) <= 4**length // _KMERS_PER_BARCODE
    return dominant if are_few and sum(counts[kmer] for kmer in dominant) >= min_covered else []


def _cut_at_adapter(sequences: list[str]) -> list[str]:
    """Each consensus up to an adapter or primer that most of them hold, or "" if it lacks that. [] if there is none."""
    distinct = set(sequences)
    probes = Counter(
        sequence[start : start + _ADAPTER_PROBE]
        for start in range(_MIN_LENGTH, _MAX_LENGTH + 1)
        for sequence in distinct
        if len(sequence) >= start + _ADAPTER_PROBE
    )
    min_count = max(2, _MIN_ADAPTER_SHARE * len(distinct), _MIN_SHARE_OF_BEST_PROBE * max(probes.values(), default=0))
    probe = next((probe for probe, count in probes.items() if count >= min_count), None)
    if probe is None:
        return []
    return [each[: each.index(probe, _MIN_LENGTH)] if probe in each[_MIN_LENGTH:] else "" for each in sequences]


def _cut_at_inserts(sequences: list[str]) -> list[str]:
    """Each consensus, which ends where its reads become varied, without any short adapter that all end in."""
    ((usual, count),) = Counter(map(len, sequences)).most_common(1)
    if count >= _USUAL_LENGTH_SHARE * len(sequences):
        sequences = [each[:usual] if len(each) <= usual + _MAX_RUN_ON else each for each in sequences]
    suffix = _common_suffix_length(sequences)
    return [each[:-suffix] if suffix >= _MIN_COMMON_SUFFIX else each for each in sequences]


def could_be_barcodes(sequences: list[str]) -> bool:
    """Barcodes are about equally long and differ in several bases, unlike variants of an RNA or a degenerate primer."""
    max_range = 0 if len(sequences) == 2 else _MAX_LENGTH_RANGE
    min_mismatches = _MIN_MISMATCHES_OF_TWO if len(sequences) == 2 else _MIN_MISMATCHES
    if len(sequences) < 2 or np.ptp([len(sequence) for sequence in sequences]) > max_range:
        return False
    mismatches = (sum(a != b for a, b in zip(*pair, strict=False)) for pair in combinations(sequences, 2))
    are_distinct = len(set(map(compress_homopolymers, sequences))) > _MIN_DISTINCT_SHARE * len(sequences)
    return are_distinct and all(count >= min_mismatches for count in mismatches)


def _unknown_barcodes(calls: CalledRuns, prefix: str, miscalls: Miscalls) -> list[str]:
    """Group the reads by their first k-mer after `prefix`, and cut each group's consensus down to its barcode."""
    cursors = calls.after([prefix])
    heads = calls.heads(cursors)
    for length in _KMER_LENGTHS:
        consensuses, sizes = [], []
        for kmer in _dominant_kmers(heads, length, miscalls):
            rows = cursors.rows[np.flatnonzero(heads.str.starts_with(kmer).to_numpy())][:_GROUP_READS]
            group = CalledRuns(calls.order, calls.lengths[rows], calls.ends[rows])
            rest = shared_prefix(group, group.after([prefix + kmer]), miscalls, _MAX_LENGTH + _ADAPTER_PROBE - length)
            consensuses.append(kmer + rest)
            sizes.append(len(rows))
        if not consensuses:
            continue
        candidates = _cut_at_adapter(consensuses) or _cut_at_inserts(consensuses)
        fitting = [_MIN_LENGTH <= len(each) <= _MAX_LENGTH for each in candidates]
        sequences = sorted({each for each, fits in zip(candidates, fitting, strict=True) if fits})
        if np.dot(fitting, sizes) >= _MIN_FITTING_SHARE * sum(sizes) and could_be_barcodes(sequences):
            return sequences
    return []


def _named(sequence: str) -> Barcode:
    """By its name in a list, or else by itself. A last base that all of a run's barcodes share joins the adapter."""
    same = (known for known in KNOWN_BARCODES if sequence in (known.sequence, known.sequence[:-1]))
    return Barcode(next((known.name for known in same), sequence), sequence)


def find_barcodes(calls: CalledRuns, key: str, miscalls: Miscalls) -> list[Barcode]:
    after_key = calls.after([key])
    heads = calls.heads(after_key)
    listed = max((_listed_barcodes(heads, kit, miscalls) for kit in BARCODE_LISTS.values()), key=lambda k: k.share)
    is_unsure = listed.share < _SURE_LISTED_SHARE * miscalls.error_free(_SURE_MARGIN_BASES)
    if is_unsure and len(lead := shared_prefix(calls, after_key, miscalls)) <= MAX_ADAPTER5:
        # Bases that all barcodes begin with, or an adapter before them, count as part of each.
        for shared in dict.fromkeys((lead, "") if len(lead) < _MIN_LENGTH else (lead,)):
            if unknown := _unknown_barcodes(calls, key + shared, miscalls):
                return [_named(shared + sequence) for sequence in unknown]
    return listed.barcodes if listed.share >= _MIN_LISTED_SHARE else []


def chosen_barcodes(
    calls: CalledRuns, key: str, miscalls: Miscalls, choice: str | tuple[Barcode, ...]
) -> list[Barcode]:
    """The barcodes that the user gave. Of a built-in list, those that the reads have, or else all."""
    if not isinstance(choice, str):
        return list(choice)
    if choice.strip().lower() in ("none", ""):
        return []
    for name, barcodes in BARCODE_LISTS.items():
        if choice.strip().lower() == name.lower():
            return _listed_barcodes(calls.heads(calls.after([key])), barcodes, miscalls).barcodes or barcodes
    if not Path(choice).exists():
        raise FlatError(f"{choice} is neither a sample sheet nor a list of barcodes ({', '.join(BARCODE_LISTS)}).")
    return read_barcodes(Path(choice))


def merge_by_barcodes(first: Layout, second: Layout) -> Layout | None:
    """One layout with barcodes for two that differ only in their prefixes, or None if those are no barcodes.

    A barcode that is alone in its part of a file is first learnt as a 5' adapter.
    """
    other_parts = {
        (each.key, each.skipped5, each.skipped3, each.inner_end, each.tails, each.adapter3[:_ADAPTER_PROBE])
        for each in (first, second)
    }
    prefixes = list(dict.fromkeys(prefix.removeprefix(first.key) for prefix in (*first.prefixes, *second.prefixes)))
    adapter_length = _common_suffix_length(prefixes)
    if barcoded := next((each for each in (first, second) if each.barcodes), None):
        # Its adapter may shrink a little, since the barcodes that came first may have ended alike.
        if len(barcoded.adapter5) > adapter_length + _MIN_COMMON_SUFFIX:
            return None
        adapter_length = min(len(barcoded.adapter5), adapter_length)
    elif adapter_length < _MIN_COMMON_SUFFIX:
        adapter_length = 0
    sequences = [prefix[: len(prefix) - adapter_length] for prefix in prefixes]
    if len(other_parts) > 1 or not all(_MIN_LENGTH <= len(sequence) <= _MAX_LENGTH for sequence in sequences):
        return None
    count = len(set(first.prefixes))
    similarities = (SequenceMatcher(None, new, old).ratio() for new in sequences[count:] for old in sequences[:count])
    if any(ratio > _MAX_SIMILARITY for ratio in similarities) or not could_be_barcodes(sequences):
        return None
    return with_adapter5(replace(first, barcodes=tuple(map(_named, sequences))), prefixes[0][len(sequences[0]) :])
