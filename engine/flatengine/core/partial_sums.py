"""Totals that are gathered batch by batch, in memory that grows with the distinct keys and not with the batches."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Part = TypeVar("Part")


class PartialSums(Generic[Part]):
    """`merge` makes one part of several, with each key once. `size` counts a part's entries.

    The newer parts are merged into the first once they outgrow both it and `merge_at` entries. So merging costs, over
    all, a constant times what was added.
    """

    def __init__(self, merge: Callable[[Sequence[Part]], Part], size: Callable[[Part], int], merge_at: int) -> None:
        self._merge = merge
        self._size = size
        self._merge_at = merge_at
        self.parts: list[Part] = []

    def add(self, part: Part) -> None:
        self.parts.append(part)
        if sum(map(self._size, self.parts[1:])) > max(self._merge_at, self._size(self.parts[0])):
            self.merged()

    def merged(self) -> Part:
        """All that has been added, which must be one part at least."""
        self.parts = [self._merge(self.parts)]
        return self.parts[0]
