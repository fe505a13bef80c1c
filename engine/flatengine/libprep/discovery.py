"""A library's layout, from what the user gave and from a sample of its reads alone.

A wrong guess would silently cut inserts, so an unknown sequence is taken for an adapter only on good evidence.
"""

from dataclasses import replace
from pathlib import Path

import polars as pl

from flatengine.core.errors import FlatError
from flatengine.kits.catalogue import ADAPTERS5, BARCODE_LISTS, KEYS, typed_adapter
from flatengine.kits.layout import Barcode, Given, Layout
from flatengine.libprep.adapter3 import extend_adapter3, find_adapter3
from flatengine.libprep.adapter5 import LONGEST_ADAPTER5, begins_with, known_adapter5, shared_by_most, shared_start
from flatengine.libprep.barcodes import find_barcodes, present_barcodes
from flatengine.libprep.calls import Calls, sameness
from flatengine.libprep.consensus import Noise, walk
from flatengine.libprep.random_bases import NEXTFLEX, find_random_bases
from flatengine.libprep.remainders import SHORTEST_RNA, Remainders
from flatengine.libprep.tails import find_tails, with_adapter3, with_tails
from flatengine.reads.flows import FlowEvidence, FlowReads, FlowRun
from flatengine.samples.sheet import read_barcodes

_SHORTEST_UNKNOWN_ADAPTER5 = 4  # fewer shared bases can be the RNAs' own
_LONG_ADAPTER5 = 10  # too long for most of a library to begin with it by nature, and go on variously


def _first_bases(calls: Calls) -> pl.Series:
    return calls.heads(calls.after([""]).at_most(500)).str.head(12)


def _find_key(calls: Calls, run: FlowRun) -> str:
    if run.key:
        return run.key
    if run.evidence == FlowEvidence.SIGNALS:
        return next((key for key in KEYS if begins_with(calls, calls.after([""]), Noise(), key)), "")
    # Base calls seldom keep their key, and an abundant RNA may begin like one.
    heads = _first_bases(calls).unique()
    return next((key for key in KEYS if heads.str.starts_with(key).sum() >= max(20, 0.7 * len(heads))), "")


def _is_sorted(calls: Calls) -> bool:
    """The top of a file sorted by sequence shares its first bases, which are no adapter."""
    heads = _first_bases(calls)
    return heads.n_unique() >= 20 and heads.str.head(8).is_sorted()


def _key_noise(calls: Calls, key: str) -> Noise:
    reads = calls.after([""]).take(calls.after([key]).rows)
    steps = walk(calls, reads, Noise(), len(key), route=key)
    return steps[-1].noise if steps else Noise()


def _chosen_barcodes(calls: Calls, key: str, noise: Noise, choice: str | tuple[Barcode, ...]) -> list[Barcode]:
    if not isinstance(choice, str):
        return list(choice)
    if choice.strip().lower() in ("none", ""):
        return []
    for name, barcodes in BARCODE_LISTS.items():
        if choice.strip().lower() == name.lower():
            return present_barcodes(calls.heads(calls.after([key])), barcodes, noise)[0] or barcodes
    if not Path(choice).exists():
        raise FlatError(f"{choice} is neither a sample sheet nor a list of barcodes ({', '.join(BARCODE_LISTS)}).")
    return read_barcodes(Path(choice))


def _fitted_adapter5(calls: Calls, layout: Layout, noise: Noise, typed: str) -> str:
    """Users also give the whole primer with the key in it, or only the adapter's end."""
    cursors = calls.after(layout.prefixes)
    if not typed or begins_with(calls, cursors, noise, typed):
        return typed
    shared = shared_start(calls, cursors, noise)
    if typed in shared:
        return shared[: shared.index(typed) + len(typed)]
    tails = (typed[at + len(layout.key) :] for at in range(len(typed)) if typed.startswith(layout.key, at))
    return next(
        (tail for tail in tails if layout.key and (not tail or begins_with(calls, cursors, noise, tail))), typed
    )


def _likely_adapters5(calls: Calls, layout: Layout, noise: Noise) -> list[str]:
    """In the order in which to try them. The last needs no further evidence."""
    cursors = calls.after(layout.prefixes)
    known, shared = known_adapter5(calls, cursors, noise, bool(layout.barcodes)), shared_start(calls, cursors, noise)
    if (
        len(shared) < _SHORTEST_UNKNOWN_ADAPTER5
        and len(of_most := shared_by_most(calls, cursors, noise)) >= _LONG_ADAPTER5
    ):
        shared = of_most
    shortest = len(known) + 2 if known or layout.barcodes else _SHORTEST_UNKNOWN_ADAPTER5
    if shared.startswith(known) and shortest <= len(shared) <= LONGEST_ADAPTER5:
        return [shared, known]
    return [known if len(known) >= _LONG_ADAPTER5 or shared.startswith(known) else ""]


def _surrounds_inserts(rest: Remainders, adapter3: str) -> bool:
    """Whether the reads go on as a library does after its 5' adapter, and not as an amplicon after its primer."""
    is_small_rna = rest.has_short_inserts(adapter3)
    if adapter3 and is_small_rna:
        return True
    false_bases = rest.noise.false_base_rate * len(rest.calls.order)  # what an empty read is called as
    starts = rest.sequences.filter(rest.sequences.str.len_bytes() >= SHORTEST_RNA + false_bases).str.slice(2, 6)
    tolerated, enough = (0.3, 20) if is_small_rna else (0.02, max(20, len(rest) // 2))
    return len(starts) >= enough and sameness(starts) < tolerated * rest.noise.survival(12)


def _random_bases(rest: Remainders, adapter3: str) -> tuple[int, int]:
    """Trimming tools leave them in. But a trimmed library may be collapsed, and then its copies are an RNA's variants,
    which differ at one end: only the kits' pattern is believed."""
    if not rest.has_short_inserts(adapter3):
        return 0, 0
    if adapter3:
        return find_random_bases(rest.inserts(adapter3).drop_nulls())
    return NEXTFLEX if find_random_bases(rest.sequences) == NEXTFLEX else (0, 0)


def _with_adapters(calls: Calls, layout: Layout, noise: Noise, adapters5: list[str], typed3: str | None) -> Layout:
    """With the first of `adapters5` that the rest of the reads bear out, or else the last."""
    for adapter5 in adapters5:
        layout = replace(layout, adapter5=adapter5, adapter5_name=ADAPTERS5.get(adapter5, ""))
        rest = Remainders(calls, calls.after(layout.prefixes), noise)
        adapter3 = find_adapter3(rest) if typed3 is None else extend_adapter3(rest, typed3)
        if _surrounds_inserts(rest, adapter3):
            break
    layout = with_adapter3(layout, adapter3)
    if typed3 is None:
        inserts = rest.inserts(layout.adapter3).fill_null(rest.sequences) if layout.adapter3 else rest.sequences
        layout = with_tails(layout, find_tails(inserts))
    random5, random3 = _random_bases(rest, adapter3)
    return replace(layout, random5=random5, random3=random3)


def _typed(text: str | None, end: str) -> tuple[str | None, int]:
    """An adapter as the user gave it, and the number of random bases beside it."""
    if text is None:
        return None, 0
    sequence = typed_adapter(text, end)
    return sequence.strip("N"), sequence.count("N")


def discover_layout(sample: FlowReads, given: Given) -> Layout:
    """What is not given is guessed from the sample, which must not be empty."""
    (typed5, random5), (typed3, random3) = _typed(given.adapter5, "5'"), _typed(given.adapter3, "3'")
    calls = Calls.from_reads(sample)
    key = _find_key(calls, sample.run)
    keyed, noise, is_sorted = calls.after([key]), _key_noise(calls, key), _is_sorted(calls)

    barcodes = []
    if given.barcodes is not None:
        barcodes = _chosen_barcodes(calls, key, noise, given.barcodes)
    elif not is_sorted and not (typed5 and begins_with(calls, keyed, noise, typed5)):
        barcodes = find_barcodes(calls, key, keyed, noise)
    layout = Layout(key, tuple(barcodes))

    if typed5 is None:
        adapters5 = _likely_adapters5(calls, layout, noise)[-1 if is_sorted else 0 :]
    else:
        adapters5 = [_fitted_adapter5(calls, layout, noise, typed5)]
    layout = _with_adapters(calls, layout, noise, adapters5, typed3)
    random5, random3 = given.random_bases or (random5 or layout.random5, random3 or layout.random3)
    return replace(layout, random5=random5, random3=random3)
