"""Groups and batches guessed from the names of samples. They are only offered: a wrong one makes false replicates."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from flatengine.samples.table import Sample

_SEPARATOR = re.compile(r"[\s_.-]+")
_REPLICATE = re.compile(r"(?i)(?<![^\s_.-])(?:(?:bio)?rep(?:licate)?[\s_.-]?\d+|r\d+)(?![^\s_.-])")
_BATCH = re.compile(r"(?i)(?<![^\s_.-])(?:batch|patient|donor|subject|mouse|animal|pair)[\s_.-]?\d+(?![^\s_.-])")
_NUMBER_AT_END = re.compile(r"(?:(?i:rep)?\d+|(?<=[A-Z])[a-f])$")  # as in WT1, WTrep1 or KOa
_CONTROL = re.compile(
    r"(?i)(?<![a-z])(controls?|ctrl|ctl|wt|wild.?type|untreated|mock|vehicle|dmso|normal|healthy|scrambled?|col.?0)(?![a-z])"
)


def _words(names: Sequence[str]) -> list[list[str]]:
    """Without the marks of replicates and batches, and without a first word that all share or that numbers them."""
    words = [[*filter(None, _SEPARATOR.split(_BATCH.sub("", _REPLICATE.sub("", name))))] for name in names]
    while all(len(each) > 1 for each in words):
        firsts = [each[0] for each in words]
        is_number = len(set(firsts)) == len(firsts) and len({re.sub(r"\d+", "", first) for first in firsts}) == 1
        if not (is_number or (len(set(firsts)) == 1 and not any(each[1].isdigit() for each in words))):
            break
        words = [each[1:] for each in words]
    return words


def _labellings(words: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    """The beginnings of the names, from the shortest on."""
    for count in range(1, max(map(len, words)) + 1):
        whole = ["_".join(each[:count]) for each in words]
        yield [_NUMBER_AT_END.sub("", each).rstrip("_") for each in whole]
        yield whole
    yield [_NUMBER_AT_END.sub("", "_".join(each)).rstrip("_") for each in words]


def _are_groups(labels: Sequence[str]) -> bool:
    sizes = Counter(labels)
    return len(sizes) > 1 and min(sizes.values()) > 1 and all(re.search(r"[^\W\d_]", label) for label in sizes)


def with_guessed_groups(samples: Sequence[Sample]) -> Sequence[Sample]:
    """Into the most groups that all have replicates. Where the names suggest none, the samples stay as they are."""
    names = [each.name for each in samples]
    possible = [labels for labels in _labellings(_words(names)) if _are_groups(labels)] if samples else []
    if not possible:
        return samples
    groups = max(possible, key=lambda labels: len(set(labels)))
    batches = [found[0] if (found := _BATCH.search(name)) else "" for name in names]
    are_batches = all(batches) and 1 < len(set(batches)) < len(set(zip(batches, groups, strict=True)))
    return [
        replace(each, group=group, batch=each.batch or batch * are_batches)
        for each, group, batch in zip(samples, groups, batches, strict=True)
    ]


def guessed_contrast(samples: Sequence[Sample]) -> tuple[str, str] | None:
    """The first group that is named like a control, and the first other; None if the table begins with that anyway."""
    groups = list(dict.fromkeys(each.group for each in samples if each.group))
    control = next(filter(_CONTROL.search, groups), None)
    return (control, groups[0]) if control and control != groups[0] else None
