"""The report's section on changes in splicing."""

from collections.abc import Iterator

import polars as pl

from flatengine.exports.page import element, picture, table
from flatengine.exports.sashimi import surest_event_figures
from flatengine.figures.files import figure_svg
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.placement.splicing_text import splicing_methods, splicing_summary
from flatengine.verdicts import EVENTS, Verdict

_LISTED = 50  # events


def splicing_section(run: PlaceRun) -> Iterator[str]:
    yield element("h3", "Changes in splicing")
    if lack := run.stored.splicing_lack:
        yield element("p", lack)
        return
    changes = run.splicing_changes()
    yield from (element("p", text) for text in (*splicing_summary(changes), *splicing_methods(changes)))
    events = run.verdicts.apply(EVENTS, (changes.called if changes.design.has_replicates else changes.events).lazy())
    standing = events.filter(pl.col("verdict").ne_missing(Verdict.REJECTED.value)).collect()
    if rejected := len(events.collect()) - len(standing):
        yield element("p", f"Rejected in review, and not listed here: {rejected:,}.")
    if len(standing) > _LISTED:
        yield element("p", f"These are the first {_LISTED} of {len(standing):,}. The exported table has them all.")
    if len(standing):
        yield _listed(standing.head(_LISTED), changes.design.contrast)
    yield from (picture(figure_svg(each), each.title, each.caption) for each in surest_event_figures(run))


def _listed(events: pl.DataFrame, groups: tuple[str, str]) -> str:
    rows = [
        (
            row["gene_name"] or row["gene"],
            row["event"],
            f"{row['contig']}:{row['start']:,}-{row['end']:,}",
            *(f"{row[f'psi_{group}']:.2f}" for group in groups),
            f"{row['delta_psi']:+.2f}",
            None if row["delta_low"] is None else f"{row['delta_low']:+.2f} to {row['delta_high']:+.2f}",
            None if row["q_value"] is None else f"{row['q_value']:.2g}",
            row["verdict"],
        )
        for row in events.iter_rows(named=True)
    ]
    numbers = [*(f"PSI in {group}" for group in groups), "Change", "95% interval", "q-value"]
    return table(rows, ["Gene", "Event", "Place", *numbers, "Verdict"], numbers)
