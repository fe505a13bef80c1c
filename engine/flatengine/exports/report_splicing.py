"""The report's section on changes in splicing."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from flatengine.exports.page import element
from flatengine.exports.report_parts import change_cells, first_changes, pictures
from flatengine.exports.sashimi import standing_events, surest_event_figures
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.placement.splicing_text import splicing_methods, splicing_summary


def splicing_section(run: PlaceRun) -> Iterator[str]:
    yield element("h3", "Changes in splicing")
    if lack := run.stored.splicing_lack:
        yield element("p", lack)
        return
    changes = run.splicing_changes()
    yield from (element("p", text) for text in (*splicing_summary(changes), *splicing_methods(changes)))
    standing = standing_events(run, changes.notable)
    if rejected := len(changes.notable) - len(standing):
        yield element("p", f"Rejected in review, and not listed here: {rejected:,}.")
    yield from _listed(standing, changes.design.contrast)
    yield from pictures(surest_event_figures(run))


def _listed(events: pl.DataFrame, groups: tuple[str, str]) -> Iterator[str]:
    def cells(row: dict[str, Any]) -> tuple[str | None, ...]:
        return (
            row["gene_name"] or row["gene"],
            row["event"],
            f"{row['contig']}:{row['start']:,}-{row['end']:,}",
            *(f"{row[f'psi_{group}']:.2f}" for group in groups),
            *change_cells(row["delta_psi"], row["delta_low"], row["delta_high"], row["q_value"]),
            row["verdict"],
        )

    numbers = [*(f"PSI in {group}" for group in groups), "Change", "95% interval", "q-value"]
    return first_changes(events, cells, ["Gene", "Event", "Place", *numbers, "Verdict"], numbers)
