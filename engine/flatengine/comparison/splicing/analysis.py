"""The comparison of two groups' splicing, from a run's stored counts. The samples are read twice, one at a time."""

from typing import NamedTuple

import numpy as np
import polars as pl

from flatengine.annotation.intervals import RangeIndex
from flatengine.annotation.model import Annotation
from flatengine.comparison.design import Design
from flatengine.comparison.splicing.changes import SplicingChanges
from flatengine.comparison.splicing.counts import FormCounts
from flatengine.comparison.splicing.events import find_events
from flatengine.comparison.splicing.graph import NONE, SpliceGraph, is_far_below, on_stranded_axis
from flatengine.comparison.splicing.measures import Measure, crossing_both, measures
from flatengine.comparison.splicing.overlaps import under_annotated_genes, under_antisense
from flatengine.comparison.splicing.spread import strata
from flatengine.comparison.splicing.testing import find_changes
from flatengine.core.arrays import FloatArray, IntArray
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.placer.stored.splice_counts import COUNTS
from flatengine.verdicts import Verdict

# An event is tested if it has this many fragments of its rarer form in all samples together, that share of both
# forms', and so many of either form in each group. None depends on the change. Guesses.
MIN_RARER_FRAGMENTS, MIN_RARER_SHARE, MIN_GROUP_FRAGMENTS = 2.5, 0.005, 1.5
_MIN_SPLICED = 0.5  # fragments in all samples, without which a junction is not theirs
_SURE = 0.95  # a junction's probability. A guess.


class _Pooled(NamedTuple):
    """The junctions that the compared samples take, with those samples' counts together."""

    junctions: pl.DataFrame
    counts: FloatArray  # by group, kind of count, and junction
    read_length: float


def compare_splicing(stored: StoredPlacement, design: Design, annotation: Annotation) -> SplicingChanges:
    pooled = _pooled(stored, design)
    events, forms = _events_and_measures(stored, design, annotation, pooled)

    fragments = np.array([[form.of(counts) * form.worth for counts in pooled.counts] for form in forms])
    tested = np.flatnonzero(_is_testable(fragments))
    totals = fragments[:, :, tested].sum(axis=1)
    numbers = strata((events["included_1"] == NONE).to_numpy()[tested], totals)
    order = numbers.argsort(kind="stable")  # so that the counts of a stratum lie together
    tested, numbers, totals = tested[order], numbers[order], totals[:, order]

    forms = [form.take(tested) for form in forms]
    counts = _form_counts(stored, design, pooled.junctions["junction_id"].to_numpy(), forms)
    worth = np.array([form.worth for form in forms])
    changes = find_changes(counts, worth, totals, numbers, design)
    return SplicingChanges(design, pooled.junctions, events[tested], counts, changes, totals.sum(axis=0))


def _pooled(stored: StoredPlacement, design: Design) -> _Pooled:
    junctions = _without_shadows(stored.called_junctions())
    ids = junctions["junction_id"].to_numpy()
    counts, lengths = np.zeros((2, len(COUNTS), len(ids))), []
    for sample, is_treated in zip(design.samples, design.is_treated, strict=True):
        rows = stored.splice_counts(sample)
        counts[int(is_treated)] += _by_junction(rows, ids)
        lengths += rows["read_length"].head(1).to_list()
    is_taken = counts[:, COUNTS.index("spliced")].sum(axis=0) >= _MIN_SPLICED
    return _Pooled(junctions.filter(is_taken), counts[:, :, is_taken], float(np.mean(lengths or [0])))


def _events_and_measures(
    stored: StoredPlacement, design: Design, annotation: Annotation, pooled: _Pooled
) -> tuple[pl.DataFrame, list[Measure]]:
    """All events, as `EVENTS`, and how their included and excluded forms are counted."""
    exon_starts, exon_ends = on_stranded_axis(stored.contigs, annotation.exons)
    starts, ends = on_stranded_axis(stored.contigs, pooled.junctions)
    spliced, at_starts, at_ends, linked, opposed = pooled.counts.sum(axis=0)
    graph = SpliceGraph(starts, ends, spliced, at_starts, at_ends, RangeIndex(exon_starts, exon_ends - 1))

    samples = [each for each in stored.summary.samples if each.name in design.samples]
    both_by_distance = np.mean([crossing_both(pooled.read_length, each.insert_size) for each in samples], axis=0)
    is_stranded = all(each.strandedness in ("forward", "reverse") for each in samples)
    is_overlapped = under_annotated_genes(graph, linked, pooled.junctions, annotation, is_stranded)
    if not is_stranded:
        is_overlapped |= under_antisense(graph, linked, opposed, both_by_distance)

    events = find_events(graph, is_overlapped)
    return events, measures(events, graph, both_by_distance)


def _without_shadows(junctions: pl.DataFrame) -> pl.DataFrame:
    """A doubtful junction that is only its reads' second choice, such as one from a gene into its neighbouring copy,
    gets a part of the first choice's counts, and would repeat its changes."""
    is_second = is_far_below(junctions["placed_reads"].to_numpy(), junctions["expected_reads"].to_numpy())
    is_doubtful = (pl.col("probability") < _SURE) & pl.col("verdict").ne_missing(Verdict.ACCEPTED.value)
    return junctions.filter(~(is_doubtful & pl.Series(is_second)))


def _is_testable(fragments: FloatArray) -> np.ndarray:
    """By form, group and event."""
    forms, groups = fragments.sum(axis=1), fragments.sum(axis=0)
    enough = np.maximum(MIN_RARER_FRAGMENTS, MIN_RARER_SHARE * forms.sum(axis=0))
    return (forms.min(axis=0) >= enough) & (groups.min(axis=0) >= MIN_GROUP_FRAGMENTS)


def _by_junction(rows: pl.DataFrame, ids: IntArray) -> FloatArray:
    """A sample's `schema.SPLICE_COUNTS`, by kind of count and for each of some junctions."""
    own = rows["junction_id"].to_numpy()
    counts = np.zeros((len(COUNTS), max(own.max(initial=0), ids.max(initial=0)) + 1))
    counts[:, own] = rows.select(COUNTS).to_numpy().T
    return counts[:, ids]


def _form_counts(stored: StoredPlacement, design: Design, ids: IntArray, forms: list[Measure]) -> FormCounts:
    samples = (_by_junction(stored.splice_counts(sample), ids) for sample in design.samples)
    return FormCounts((np.array([form.of(counts) for form in forms]) for counts in samples), len(forms[0].worth))
