"""Each sample's called junctions, in a file of its own, for programs that start from STAR's or regtools' files."""

from collections.abc import Callable
from contextlib import ExitStack

import polars as pl

from flatengine.core.files import whole_output
from flatengine.core.jobs import Progress, finish
from flatengine.exports.destinations import check_destinations, sample_paths
from flatengine.exports.junction_bed import bed12_lines
from flatengine.exports.request import Request, Written
from flatengine.runs.placement.run import PlaceRun
from flatengine.tables.text import write_lines

_STAR_MOTIFS = {"GT-AG": 1, "GC-AG": 3, "AT-AC": 5}  # on the plus strand; each is one more on the minus strand


def star_lines(junctions: pl.DataFrame) -> pl.DataFrame:
    """The nine columns of SJ.out.tab."""
    is_minus = (pl.col("strand") == "-").cast(pl.Int64)
    return junctions.select(
        *("contig", "start", "end"),
        strand=1 + is_minus,
        motif=(pl.col("motif").cast(pl.String).replace_strict(_STAR_MOTIFS, default=None) + is_minus).fill_null(0),
        annotated=pl.col("class").eq_missing("known").cast(pl.Int64),
        unique_reads="unique_reads",
        multireads=pl.col("placed_reads") - pl.col("unique_reads"),
        max_anchor="max_anchor",
    )


def leafcutter_lines(junctions: pl.DataFrame) -> pl.DataFrame:
    """BED12 as regtools writes it, with any number of reads as the score. LeafCutter takes no track line."""
    return bed12_lines(junctions, max_score=None)


def write_sample_junctions(request: Request[PlaceRun], lines: Callable[[pl.DataFrame], pl.DataFrame]) -> Written:
    run = request.run
    paths = sample_paths(request.path, [request.sample] if request.sample else run.sample_names)
    check_destinations(paths.values(), run.provenance.protected)
    with ExitStack() as stack:  # all appear, or none
        for number, (sample, path) in enumerate(paths.items()):
            yield Progress("Writing the junctions", number / len(paths))
            rows = lines(run.stored.sample_junctions(sample)).lazy()
            finish(write_lines(rows, stack.enter_context(whole_output(path))))
    return []
