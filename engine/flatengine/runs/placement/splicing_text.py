"""A comparison of splicing, in words."""

from typing import TYPE_CHECKING

from flatengine.comparison.significance import FALSE_DISCOVERY_RATE
from flatengine.core.words import counted

if TYPE_CHECKING:
    from flatengine.comparison.splicing.changes import SplicingChanges

_WEIGHTING_PAPER = (
    "Genovese CR, Roeder K, Wasserman L (2006). False discovery control with p-value weighting. Biometrika 93:509-524."
)


def splicing_summary(changes: "SplicingChanges") -> list[str]:
    design, tested = changes.design, counted(len(changes.events), "event")
    if changes.events.is_empty():
        found = "no event has enough reads of two forms, in both groups, to be compared"
    elif design.has_replicates:
        found = f"{len(changes.called):,} of {tested} changed, at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}"
    else:
        found = f"{tested} compared"
    return [f"Splicing, {design}: {found}.", *design.notes]


def splicing_methods(changes: "SplicingChanges") -> list[str]:
    """A paragraph for a paper's Methods, and then its references."""
    design = changes.design
    measured = (
        f"Splicing was compared in {design}. Events were found among the run's called junctions. Each of an event's "
        "two forms was counted as the fragments with a read across its junctions or, for a retained intron, across "
        "the intron's ends. Multireads counted by their probabilities, and PCR copies once where their UMIs or both "
        "their ends showed them."
    )
    if not design.has_replicates:
        return [f"{measured} No test was made."]
    tested = (
        "Changes in the included form's share (PSI) were tested in a logistic model with beta-binomial variance"
        f"{', with a term for each batch' * bool(design.batches)}. Each p-value was averaged over the posterior of the "
        "event's overdispersion, whose prior was learnt from like events. The p-values were adjusted as by Benjamini "
        "and Hochberg, weighted by the share of the rarer form (Genovese et al. 2006), and events with a q-value of at "
        f"most {FALSE_DISCOVERY_RATE} were called changed."
    )
    return [f"{measured} {tested}", _WEIGHTING_PAPER]
