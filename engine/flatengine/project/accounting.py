"""Where every read of a run went, once the verdicts are taken into account."""

import polars as pl

from flatengine.project.results import OpenRun, judged
from flatengine.runs.kind import Kind
from flatengine.verdicts import HITS, JUNCTIONS, PLACEMENTS, Verdict, Verdicts

REJECTED = "rejected by you"  # the fate of a read whose every hit was
_COUNTS = {"group": pl.String, "fate": pl.String, "reads": pl.Int64}


def _rejected_reads(opened: OpenRun, marks: Verdicts) -> pl.Series:
    if Verdict.REJECTED not in marks.frames[HITS]["verdict"]:
        return pl.Series("read_id", [], pl.UInt32)
    rejected = marks.apply(HITS, opened.results.hits()).filter(verdict=Verdict.REJECTED.value)
    return rejected.filter(pl.len().over("read_id") >= pl.col("n_hits")).select("read_id").collect().to_series()


def fate_counts(opened: OpenRun, marks: Verdicts) -> pl.DataFrame:
    """group (a library or sample), fate and reads, which add up to the reads that were loaded."""
    summary = opened.results.summary
    groups = summary.libraries if opened.run.kind == Kind.MATCH else summary.samples
    rows = [(group.name, str(fate), reads) for group in groups for fate, reads in group.fates.items()]
    counts = pl.DataFrame(rows, _COUNTS, orient="row")
    if opened.run.kind == Kind.MATCH and len(rejected := _rejected_reads(opened, marks)):
        reads = opened.results.reads().filter(pl.col("read_id").is_in(rejected.implode()))
        moved = reads.select(group="library", fate="fate", reads="count").collect().cast(pl.Schema(_COUNTS))
        counts = pl.concat([counts, moved.with_columns(-pl.col("reads")), moved.with_columns(fate=pl.lit(REJECTED))])
    if opened.run.kind == Kind.PLACE and (len(marks.frames[JUNCTIONS]) or len(marks.frames[PLACEMENTS])):
        pairs = judged(opened.run, marks).pairs().group_by(group="sample", fate="fate").agg(reads=pl.len())
        # The run's own rows, emptied, keep the order.
        counts = pl.concat([counts.with_columns(pl.col("reads") * 0), pairs.collect().cast(pl.Schema(_COUNTS))])
    return counts.group_by("group", "fate", maintain_order=True).sum()


def reads_with_fate(opened: OpenRun, marks: Verdicts, fate: str | None, group: str | None) -> pl.LazyFrame:
    """The reads behind a count; None stands for all."""
    if opened.run.kind == Kind.MATCH:
        rejected = pl.col("read_id").is_in(_rejected_reads(opened, marks).implode())
        fates = pl.when(rejected).then(pl.lit(REJECTED)).otherwise(pl.col("fate").cast(pl.String))
        reads, grouping = (
            opened.results.reads().with_columns(fate=fates, length=pl.col("called").str.len_bytes()),
            "library",
        )
    else:
        reads, grouping = judged(opened.run, marks).pairs(), "sample"
    wanted = {"fate": fate, grouping: group}
    return reads.filter(True, *(pl.col(name).cast(pl.String) == value for name, value in wanted.items() if value))
