"""The figures that describe a whole run, for reports and exports."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from flatengine.figures.description import Figure
from flatengine.figures.junction_summary import summary_figure
from flatengine.figures.match_yield import threshold_figure, yield_figure
from flatengine.figures.placement_models import insert_figure, intron_figure
from flatengine.figures.signals import NamedModel, fit_figure, histogram_figure
from flatengine.figures.small_rna import classes_figure, first_base_figure
from flatengine.matcher.stored.correction import corrected
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.reads.flows import FlowEvidence


def signal_models(run: StoredMatch) -> list[NamedModel]:
    """The model of each file, or read group, that has signals."""
    return [
        NamedModel(f"{each.path.name} {each.run.group}".strip(), run.signal_model(number), each.model_origin)
        for number, each in enumerate(run.summary.sources)
        if each.run.evidence is FlowEvidence.SIGNALS
    ]


def match_figures(run: StoredMatch, hits: pl.LazyFrame) -> Iterator[Figure]:
    """`hits` are those that count under the verdicts."""
    summary, models = run.summary, signal_models(run)
    yield from filter(None, (yield_figure(summary, hits), threshold_figure(summary, hits)))
    hits = hits.with_columns(corrected(run))
    yield from filter(None, (first_base_figure(hits), classes_figure(hits, run.genome_reference)))
    for number, model in enumerate(models, 1):
        for figure in histogram_figure(model), fit_figure(model):
            yield replace(figure, name=f"{figure.name}-{number}") if len(models) > 1 else figure


def place_figures(run: StoredPlacement, junctions: pl.LazyFrame) -> Iterator[Figure]:
    """`junctions` are those that count under the verdicts."""
    yield summary_figure(junctions.filter("accepted").collect())
    yield from filter(None, (intron_figure(run), insert_figure(run.summary.samples)))
