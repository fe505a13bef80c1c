"""Which samples a comparison uses, and what it can tell from them. It serves both jobs."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from flatengine.core.errors import FlatError
from flatengine.genome.names import some_of
from flatengine.samples.cells import tidy
from flatengine.samples.table import Sample


class Contrast(NamedTuple):
    """Changes are those of the second group against the first."""

    control: str
    treated: str

    def __str__(self) -> str:
        return f"{self.treated} against {self.control}"


@dataclass(frozen=True)
class Design:
    """The samples of two groups. It can be hashed, so results can be kept by it."""

    contrast: Contrast
    samples: tuple[str, ...]  # the first group's and then the second's, each in the order of the sample table
    groups: tuple[str, ...]  # of each sample
    batches: tuple[str, ...] = ()  # of each sample; empty unless batches are allowed for
    notes: tuple[str, ...] = ()  # sentences for the user on what was left out, and on what cannot be told

    @property
    def is_treated(self) -> np.ndarray:
        return np.array(self.groups) == self.contrast.treated

    @property
    def batch_numbers(self) -> np.ndarray:
        """Of each sample, from 0. All are 0 unless batches are allowed for."""
        return np.unique(self.batches or [""] * len(self.samples), return_inverse=True)[1]

    @property
    def residual_freedom(self) -> int:
        """The degrees of freedom that are left to measure the spread between replicates."""
        return len(self.samples) - len(set(self.batches) or {""}) - 1

    @property
    def has_replicates(self) -> bool:
        """Without them there are changes, but no p- or q-values."""
        return self.residual_freedom > 0

    def members(self, group: str) -> list[str]:
        return [name for name, its_group in zip(self.samples, self.groups, strict=True) if its_group == group]

    def loses_a_group(self, without: Collection[str]) -> bool:
        return any(set(self.members(group)) <= set(without) for group in self.contrast)

    def __str__(self) -> str:
        control, treated = (f"{group} ({len(self.members(group))})" for group in self.contrast)
        return f"{treated} against {control}" + f", within {len(set(self.batches))} batches" * bool(self.batches)


def grouped(samples: Sequence[Sample]) -> list[Sample]:
    """Those that have a group. Where none has, each sample is a group of its own."""
    samples = [each for each in samples if not each.is_unassigned]
    return [each for each in samples if each.group] or [replace(each, group=each.name) for each in samples]


def group_names(samples: Sequence[Sample], left_out: Collection[str] = ()) -> list[str]:
    """Those that can be compared, in the order of the sample table."""
    return list(dict.fromkeys(each.group for each in grouped(samples) if each.name not in left_out))


def spelt(name: object, known: Iterable[str], noun: str) -> str:
    """A sample's or group's name as the table has it, whatever the letter case in which it was typed."""
    names, typed = list(known), tidy(str(name))
    alike = [each for each in names if each == typed] or [each for each in names if each.casefold() == typed.casefold()]
    if len(alike) != 1:
        raise FlatError(f"There is no {noun} named {typed}; the {noun}s are {', '.join(names)}.")
    return alike[0]


def design_of(samples: Sequence[Sample], contrast: Sequence[str] | None = None, left_out: Iterable[str] = ()) -> Design:
    """By default the table's second group is compared with its first."""
    absent = {spelt(name, (each.name for each in samples), "sample") for name in left_out}
    chosen = _checked_contrast(samples, contrast, absent)
    members = [each for group in chosen for each in grouped(samples) if each.group == group]
    used = [each for each in members if each.name not in absent]
    batches, notes = _usable_batches(used)
    if missing := [each.name for each in members if each.name in absent]:
        notes.insert(0, f"Left out: {', '.join(missing)}.")
    if len(used) == 2:
        notes.append(
            "There are no p- or q-values: with one sample in each group, a change cannot be told from the spread "
            "between replicates."
        )
    elif lone := [group for group, size in Counter(each.group for each in used).items() if size == 1]:
        notes.append(f"{lone[0]} has one sample, and is taken to vary as the other group's replicates do.")
    names, groups = tuple(each.name for each in used), tuple(each.group for each in used)
    return Design(chosen, names, groups, batches, tuple(notes))


def without_empty(
    design: Design, samples: Sequence[Sample], left_out: Iterable[str], empty: Sequence[str], lack: str
) -> Design:
    """Samples with nothing to count must not pass for replicates. `lack` says what none of their reads is."""
    reason = f"No read of {some_of(empty)} is {lack}"
    if design.loses_a_group(empty):
        raise FlatError(f"{reason}, so {design.contrast} cannot be measured.")
    narrowed = design_of(samples, design.contrast, [*left_out, *empty])
    return replace(narrowed, notes=(*narrowed.notes, f"{reason}."))


def _checked_contrast(samples: Sequence[Sample], contrast: Sequence[str] | None, left_out: set[str]) -> Contrast:
    groups = group_names(samples, left_out)
    if contrast is None:
        if len(groups) < 2:
            only = f"there is only {groups[0]}" if groups else "every sample is left out"
            raise FlatError(f"A comparison needs two groups of samples, but {only}.")
        return Contrast(*groups[:2])
    if isinstance(contrast, str) or len(contrast) != 2:
        raise FlatError(f"A contrast is two of the groups {', '.join(groups)}, and not {contrast!r}.")
    chosen = Contrast(*(spelt(name, group_names(samples), "group") for name in contrast))
    if chosen.control == chosen.treated:
        raise FlatError(f"{chosen.control} cannot be compared with itself; the groups are {', '.join(groups)}.")
    if empty := [group for group in chosen if group not in groups]:
        raise FlatError(f"Every sample of {empty[0]} is left out, so it cannot be compared.")
    return chosen


def _usable_batches(used: Sequence[Sample]) -> tuple[tuple[str, ...], list[str]]:
    """Each sample's batch, if they can be allowed for, and notes. The samples without one are a batch together."""
    sizes = Counter(each.batch for each in used)
    if len(sizes) == 1 or len(used) == 2:
        return (), []
    groups = {batch: {each.group for each in used if each.batch == batch} for batch in sizes}
    if len(sizes) == len(used):
        return (), ["Each sample has a batch of its own, so batches count as part of the spread between replicates."]
    if all(len(each) == 1 for each in groups.values()):
        return (), ["No batch holds both groups, so a difference between batches cannot be told from a change."]
    if len(used) - len(sizes) < 2:
        return (), ["There are too few samples to allow for batches, so they count as spread between replicates."]
    apart = [each.name for each in used if len(groups[each.batch]) == 1]
    note = f"Groups are compared within batches, so the change does not rest on {some_of(apart)}: no sample of the "
    return tuple(each.batch for each in used), [f"{note}other group is in the same batch."] * bool(apart)
