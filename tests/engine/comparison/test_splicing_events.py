"""Events in graphs of a few junctions, on both strands and in both directions."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

from flatengine.annotation.intervals import RangeIndex
from flatengine.comparison.splicing.events import find_events
from flatengine.comparison.splicing.graph import SpliceGraph, on_stranded_axis
from flatengine.genome.contigs import Contigs

CONTIGS = Contigs(["c"], np.array([0, 20_000]))
# Each junction's start and end along the RNA, its fragments, and those that pass its start and its end.
CASES = [
    ([(100, 400, 50, 0, 0), (100, 900, 50, 0, 0), (500, 900, 50, 0, 0)], {"skipped exon"}),
    ([(100, 400, 50, 0, 0), (100, 403, 50, 0, 50)], {"alternative acceptor"}),
    ([(100, 400, 50, 50, 0), (200, 400, 50, 0, 0)], {"alternative donor"}),
    ([(100, 400, 50, 0, 0), (100, 900, 50, 0, 0)], {"alternative last exon"}),
    ([(100, 900, 50, 0, 0), (500, 900, 50, 0, 0)], {"alternative first exon"}),
    ([(100, 400, 50, 50, 0), (150, 470, 50, 0, 50)], {"alternative donor and acceptor"}),
    ([(100, 400, 50, 0, 0), (100, 900, 50, 0, 0), (500, 1500, 50, 0, 0)], {"complex"}),
    ([(100, 400, 50, 40, 30)], {"retained intron"}),
    ([(100, 400, 50, 40, 0)], {"end in intron"}),
    ([(100, 400, 50, 0, 40)], {"start in intron"}),
    # One stray read within an intron does not hide its retention.
    ([(100, 400, 50, 40, 30), (100, 397, 1, 40, 30)], {"retained intron", "alternative acceptor"}),
]


def kinds(junctions, strand, exons=()):
    """Of the events of which both forms have reads."""
    starts, ends, spliced, *unspliced = np.array(junctions).T
    if strand == "-":
        starts, ends, unspliced = 10_000 - ends, 10_000 - starts, unspliced[::-1]
    ranges = on_stranded_axis(CONTIGS, pl.DataFrame({"contig": "c", "start": starts, "end": ends, "strand": strand}))
    graph = SpliceGraph(*ranges, spliced, *unspliced, RangeIndex(*np.array(exons, np.int64).reshape(-1, 2).T))
    events = find_events(graph, np.zeros(len(starts), bool))
    is_passed = sum(unspliced)[events["excluded_1"].to_numpy()] > 0
    return set(events.filter((pl.col("included_1") >= 0) | is_passed)["event"])


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(("junctions", "expected"), CASES)
def test_an_event_is_named_along_the_rna(junctions, expected, strand):
    assert kinds(junctions, strand) == expected


def test_a_very_long_exon_is_skipped_only_if_the_annotation_has_it():
    junctions = [(100, 400, 50, 0, 0), (100, 5_000, 50, 0, 0), (4_000, 5_000, 50, 0, 0)]
    assert kinds(junctions, "+") == {"alternative first exon", "alternative last exon"}
    assert kinds(junctions, "+", exons=[(400, 3_998)]) == {"skipped exon"}


def test_memory_does_not_grow_with_genes_times_annotated_exons():
    origins = 5_000 * np.arange(2_000)
    starts, ends = ((origins[:, None] + sites).ravel() for sites in ([100, 100, 500], [400, 900, 900]))
    graph = SpliceGraph(starts, ends, *np.ones((3, len(starts))), RangeIndex(origins + 400, origins + 499))
    tracemalloc.start()
    events = find_events(graph, np.zeros(len(starts), bool))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(events.filter(event="skipped exon")) == len(origins) and peak < 10e6
