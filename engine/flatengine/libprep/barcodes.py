"""The barcodes that a sample of reads carries, from the built-in lists or from the reads alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import combinations

import numpy as np
import polars as pl

from flatengine.kits.catalogue import ADAPTERS5, BARCODE_LISTS, KNOWN_BARCODES
from flatengine.kits.layout import Barcode, Layout
from flatengine.libprep.adapter5 import LONGEST_ADAPTER5, shared_start
from flatengine.libprep.calls import Calls, Cursors
from flatengine.libprep.consensus import MIN_VOTERS, Noise
from flatengine.libprep.remainders import runs_of

_SHORTEST, _LONGEST = 4, 16
_LINK = 8  # bases that must be common to what follows the barcodes, to show where they end
_MOST = 400
_MISREAD = 0.85  # the likeness of a barcode to itself with a base more or less


def _counts(heads: pl.Series, length: int) -> Counter[str]:
    words = heads.filter(heads.str.len_bytes() >= length).str.head(length)
    return Counter(dict(words.value_counts().sort(words.name).iter_rows()))


def present_barcodes(heads: pl.Series, barcodes: Sequence[Barcode], noise: Noise) -> tuple[list[Barcode], float]:
    """Those that begin some reads, and about what share of the reads they account for."""
    words = {length: _counts(heads, length) for length in {len(barcode.sequence) for barcode in barcodes}}
    counts = {barcode: words[len(barcode.sequence)][barcode.sequence] for barcode in barcodes}
    total, survival = sum(counts.values()), noise.survival(max(words))
    # One barcode can be miscalled as another.
    enough = max(1, min(total / 400, 3), 0.2 * (1 - survival) ** 2 * max(counts.values()))
    return [barcode for barcode, count in counts.items() if count >= enough], total / max(1, len(heads)) / survival


def _common_start(sequences: list[str]) -> int:
    columns = enumerate(zip(*sequences, strict=False))
    return next((place for place, bases in columns if len(set(bases)) > 1), min(map(len, sequences)))


def _one_base_apart(first: str, second: str) -> bool:
    """Of two equally long beginnings of reads: whether a base more or less makes them the same."""
    place = _common_start([first, second])
    return first[place + 1 :] == second[place:-1] or second[place + 1 :] == first[place:-1]


def _peaks(heads: pl.Series, length: int, noise: Noise) -> list[str]:
    """The few words that nearly all reads begin with, but for miscalls; none if there are no such words."""
    counts, survival = _counts(heads, length), noise.survival(length)
    peaks: list[str] = []
    for word, count in counts.most_common(min(_MOST, 4**length // 4)):
        if peaks and count < max(MIN_VOTERS, counts[peaks[0]] * max(0.02, 0.2 * (1 - survival) ** 2)):
            break
        echo = min(0.7, 0.3 + 1 - survival)
        if not any(count < echo * counts[peak] and _one_base_apart(word, peak) for peak in peaks):
            peaks.append(word)
    covered = sum(counts[peak] for peak in peaks) >= 0.7 * survival**1.3 * len(heads)
    return peaks if covered and 2 <= len(peaks) <= 4**length // 8 else []


def _cut_at_link(stems: list[str]) -> list[str]:
    """Stems cut where a primer or adapter begins that most of them share."""
    places = range(_SHORTEST, _LONGEST + 1)
    links = Counter(stem[at : at + _LINK] for at in places for stem in set(stems) if len(stem) >= at + _LINK)
    enough = max(2, 0.75 * len(set(stems)), 0.9 * max(links.values(), default=0))
    link = next((word for word, count in links.items() if count >= enough), None)
    if link is None:
        return []
    return [stem[: stem.index(link, _SHORTEST)] if link in stem[_SHORTEST:] else "" for stem in stems]


def _cut_at_inserts(stems: list[str]) -> list[str]:
    """Stems that end where the reads become varied, less any ending common to all."""
    ((usual, count),) = Counter(map(len, stems)).most_common(1)
    if count >= 0.6 * len(stems):
        stems = [stem[:usual] if len(stem) <= usual + 3 else stem for stem in stems]
    ending = _common_start([stem[::-1] for stem in stems])
    return [stem[: len(stem) - ending] if ending >= 3 else stem for stem in stems]


def could_be_barcodes(sequences: list[str]) -> bool:
    """Barcodes are about equally long and differ in several bases, unlike variants of an RNA or a degenerate primer."""
    spread, differences = (0, 3) if len(sequences) == 2 else (4, 2)
    if len(sequences) < 2 or np.ptp([len(sequence) for sequence in sequences]) > spread:
        return False
    differ = (sum(a != b for a, b in zip(*pair, strict=False)) >= differences for pair in combinations(sequences, 2))
    return all(differ) and len(set(map(runs_of, sequences))) > 0.9 * len(sequences)


def _unknown_barcodes(calls: Calls, prefix: str, noise: Noise) -> list[str]:
    """Sequences that take turns after `prefix`, and are followed by one shared sequence or by all sorts."""
    cursors = calls.after([prefix])
    heads = calls.heads(cursors)
    for length in (8, 6, 4):
        stems, sizes = [], []
        for peak in _peaks(heads, length, noise):
            rows = cursors.rows[np.flatnonzero(heads.str.starts_with(peak).to_numpy())][:200]
            group = Calls(calls.order, calls.lengths[rows], calls.ends[rows])
            rest = shared_start(group, group.after([prefix + peak]), noise, _LONGEST + _LINK - length)
            stems.append(peak + rest)
            sizes.append(len(rows))
        if not stems:
            continue
        cut = _cut_at_link(stems) or _cut_at_inserts(stems)
        sound = [_SHORTEST <= len(stem) <= _LONGEST for stem in cut]
        sequences = sorted({stem for stem, fits in zip(cut, sound, strict=True) if fits})
        if np.dot(sound, sizes) >= 0.85 * sum(sizes) and could_be_barcodes(sequences):
            return sequences
    return []


def _named(sequence: str) -> Barcode:
    """A barcode's last base is lost to the adapter if all in the run share it."""
    same = (known for known in KNOWN_BARCODES if sequence in (known.sequence, known.sequence[:-1]))
    return Barcode(next((known.name for known in same), sequence), sequence)


def find_barcodes(calls: Calls, key: str, keyed: Cursors, noise: Noise) -> list[Barcode]:
    heads = calls.heads(keyed)
    known, share = max((present_barcodes(heads, kit, noise) for kit in BARCODE_LISTS.values()), key=lambda k: k[1])
    if share < 0.85 * noise.survival(3) and len(lead := shared_start(calls, keyed, noise)) <= LONGEST_ADAPTER5:
        # Bases that all barcodes begin with, or an adapter before them, count as part of each.
        for shared in dict.fromkeys((lead, "") if len(lead) < _SHORTEST else (lead,)):
            if unknown := _unknown_barcodes(calls, key + shared, noise):
                return [_named(shared + sequence) for sequence in unknown]
    return known if share >= 0.3 else []


def as_barcodes(first: Layout, second: Layout) -> Layout | None:
    """One layout for two that differ only by a barcode, which alone in its part of a file looked like an adapter."""
    alike = [
        (each.key, each.skipped5, each.skipped3, each.inner_end, each.tails, each.adapter3[:_LINK])
        for each in (first, second)
    ]
    starts = list(dict.fromkeys(start.removeprefix(first.key) for start in (*first.prefixes, *second.prefixes)))
    ending = _common_start([start[::-1] for start in starts])
    if barcoded := next((each for each in (first, second) if each.barcodes), None):
        # The barcodes that came first may have ended alike.
        ending = min(len(barcoded.adapter5), ending) if len(barcoded.adapter5) <= ending + 3 else -1
    elif ending < 3:
        ending = 0
    stems = [start[: len(start) - ending] for start in starts]
    if alike[0] != alike[1] or ending < 0 or not all(_SHORTEST <= len(stem) <= _LONGEST for stem in stems):
        return None
    known = len(set(first.prefixes))
    if any(SequenceMatcher(None, new, old).ratio() > _MISREAD for new in stems[known:] for old in stems[:known]):
        return None
    adapter5 = starts[0][len(stems[0]) :]
    merged = replace(first, barcodes=tuple(map(_named, stems)), adapter5=adapter5)
    return replace(merged, adapter5_name=ADAPTERS5.get(adapter5, "")) if could_be_barcodes(stems) else None
