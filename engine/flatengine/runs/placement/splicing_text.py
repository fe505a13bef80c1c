"""A comparison of splicing, in words."""

from typing import TYPE_CHECKING

from flatengine.core.words import counted

if TYPE_CHECKING:
    from flatengine.comparison.splicing.changes import SplicingChanges


def splicing_summary(changes: "SplicingChanges") -> list[str]:
    design, tested = changes.design, counted(len(changes.events), "event")
    if changes.events.is_empty():
        found = "no event has enough reads of two forms, in both groups, to be compared"
    elif design.has_replicates:
        found = f"{len(changes.called):,} of {tested} changed, at a false discovery rate of 5%"
    else:
        found = f"{tested} compared"
    return [f"Splicing, {design}: {found}.", *design.notes]
