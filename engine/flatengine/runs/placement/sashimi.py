"""Fetches from a run what the sashimi plots of a splicing event draw."""

from typing import Any

import polars as pl

from flatengine.annotation.model import exons_of
from flatengine.comparison.design import Design
from flatengine.figures.comparison.groups import contrast_inks
from flatengine.figures.sashimi.evidence import Evidence, Pile, Stacking
from flatengine.genome.locus import Locus
from flatengine.placer.summary import PLACED_FATES
from flatengine.runs.placement.run import PlaceRun

_MAX_STACKED = 8  # samples, up to which each gets a plot unasked
_FLANK, _LONGEST_FLANK = 150, 300  # bases shown of the exon on either side: if its end is unknown or far, and at most
_MIN_FLANKING = 0.25  # of the reads of the busiest junction on that side, that one needs to end the exon
_BINS = 2**17  # which leaves single bases for all but the longest events


def _view(run: PlaceRun, event: dict[str, Any], design: Design) -> Locus:
    """The event with the exon on either side, as far as the next well-used junction."""
    span, length = Locus(event["contig"], event["span_start"], event["span_end"]), run.contig_lengths()[event["contig"]]
    near = run.stored.junctions_in(span.widened(_LONGEST_FLANK, length), design.samples)
    near = near.filter("accepted", strand=event["strand"])

    def flank(exon: pl.Expr) -> int:
        ends = near.filter(exon > 0).filter(pl.col("reads") >= _MIN_FLANKING * pl.max("reads"))
        return ends.select(exon.min() + 10).item() or _FLANK

    left, right = flank(span.start - pl.col("end") - 1), flank(pl.col("start") - span.end - 1)
    return Locus(span.contig, max(span.start - left, 1), min(span.end + right, length))


def _transcripts(run: PlaceRun, view: Locus) -> pl.DataFrame:
    overlapping = run.transcripts_in(view)
    return overlapping[exons_of(overlapping).filter(view.overlaps)["row"].unique().sort()]


def event_evidence(run: PlaceRun, event_id: str, tracks: Stacking = "auto") -> Evidence:
    """Of an event of the run's own contrast. A group's plot costs no more memory than one sample's."""
    changes = run.splicing_changes()
    design, forms, shares = changes.design, changes.junctions_of(event_id), changes.samples_of(event_id)
    event = changes.events.filter(event_id=event_id).row(0, named=True)
    view, inks, key = _view(run, event, design), contrast_inks(run.sample_table, design.contrast), ["start", "end"]
    junctions = run.stored.junctions_in(view, design.samples)
    junctions = junctions.join(forms.select(pl.col(key).cast(pl.Int64), "form"), key, "left").sort(key)
    is_within = (pl.col("start") > view.start) & (pl.col("end") < view.end)
    junctions = junctions.filter(
        pl.col("form").is_not_null() | (is_within & pl.col("accepted") & (pl.col("reads") > 0))
    )
    placed = {each.name: sum(each.fates[fate] for fate in PLACED_FATES) for each in run.summary.samples}
    is_pooled = tracks == "groups" or (tracks == "auto" and len(design.samples) > _MAX_STACKED)
    piles = []
    for (name,), own in shares.group_by("group" if is_pooled else "sample", maintain_order=True):
        samples, group = own["sample"].to_list(), own["group"][0]
        region, size = run.region_view(view, samples, bins=_BINS, max_reads=0), sum(placed[each] for each in samples)
        reads = junctions.select(key).join(region.junctions, key, "left", maintain_order="left")["reads"].to_numpy()
        piles.append(Pile(name, group, inks[group], size, region.depth.sum(axis=0) * 1e6 / max(size, 1), reads, own))
    return Evidence(event, design, view, region.edges, junctions, piles, _transcripts(run, view), run.read_noun)
