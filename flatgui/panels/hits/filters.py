"""A search, or a click elsewhere in the window, as filters on the hits."""

from dataclasses import replace

import polars as pl

from flatengine.figures.small_rna import NON_EXACT_READS
from flatengine.project.search.target import Target
from flatgui.widgets.table.columns import Filter

KINDS = {
    "miscall": "Miscalls",
    "tail": "Tails",
    "substitution": "Substitutions",
    "gap": "Gaps",
    "clip": "Clipped ends",
}


def hit_filters(target: Target, threshold: float) -> dict[str, Filter]:
    """Each is named after the field of the target that it comes from."""
    filters = {}
    if target.exact is not None:
        filters["exact"] = Filter("Exact", pl.col("exact")) if target.exact else Filter("Non-exact", NON_EXACT_READS)
    if target.difference:
        filters["difference"] = Filter(KINDS[target.difference], pl.col("difference") == target.difference)
    if target.locus:
        filters["locus"] = Filter(target.gene or str(target.locus), target.has_row)
    if target.name:
        filters["name"] = Filter(f"Named like {target.name}" if target.is_family else target.name, target.names_feature)
    if target.read:
        filters["read"] = Filter(f"Read: {target.read}", target.names_read)
    if target.sequence:
        holds = pl.any_horizontal(pl.col("matched", "called").str.contains(target.sequence, literal=True))
        filters["sequence"] = Filter(target.sequence, holds)
    if target.library:
        filters["library"] = Filter(f"Library: {target.library}", pl.col("library") == target.library)
    if threshold:
        filters["threshold"] = Filter(f"E-value ≤ {threshold:.2g}", pl.col("e_value") <= threshold)
    return filters


def without(target: Target, name: str) -> Target:
    """The target less what one of its filters stands for."""
    target = replace(target, gene="", gene_id="") if name == "locus" else target
    return replace(target, **{name: getattr(Target(), name)}) if hasattr(target, name) else target
