"""The rows of the table: reads to review, hits one by one, by distinct sequence, or gathered into small-RNA loci."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.matcher.stored.correction import corrected
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.runs.matching.hit_review import hit_list
from flatengine.runs.review_list import ReviewList
from flatengine.smallrna.sharing import SEQUENCE
from flatengine.smallrna.tables import SmallRnaCounts
from flatengine.verdicts import CALLS, HITS, Verdict, Verdicts

SEQUENCE_KEY = ("sequence", "matched", "tail", "exact")
_KEPT = pl.col("verdict").ne_missing(Verdict.REJECTED.value)


def to_review(run: StoredMatch, max_hits: int) -> ReviewList:
    return hit_list(by_hit(run).head(max_hits).collect(), run.summary.pools_run_lengths)


def by_hit(run: StoredMatch) -> pl.LazyFrame:
    return run.hits().with_columns(length=(pl.col("end") - pl.col("start") + 1).cast(pl.Int32))


def rejections(verdicts: Verdicts) -> list[pl.DataFrame]:
    """The verdicts that change counts."""
    return [verdicts.keys(HITS, "verdict").filter(~_KEPT), verdicts.keys(CALLS, "choice")]


def _standing_hits(run: StoredMatch, verdicts: Verdicts) -> pl.LazyFrame:
    """Each read's best hit that is not rejected, or failing that its best, with the read's own `sequence`."""
    has_kept = pl.col("read_id").is_in(pl.col("read_id").filter(_KEPT).implode())
    standing = verdicts.apply(HITS, by_hit(run)).filter(_KEPT | ~has_kept)
    # As `best_hits`, by a filter: to group by read is slow with the list column `edits`.
    read_id = pl.col("read_id")
    has_exact = read_id.is_in(read_id.filter("exact").implode())
    best = standing.with_columns(exact=has_exact).filter(read_id.ne_missing(read_id.shift()))
    return best.with_columns(corrected(run)).with_columns(SEQUENCE)


def by_sequence(run: StoredMatch, verdicts: Verdicts) -> pl.LazyFrame:
    """The commonest first. A row is that of the sequence's best read, with the number of its `reads`."""
    columns = [name for name in by_hit(run).collect_schema() if name != "umi"] + ["sequence"]
    hits, count = _standing_hits(run, verdicts).collect(), pl.col("count").cast(pl.Int64)
    ranked = hits.lazy().with_row_index().with_columns(count, kept=count * _KEPT, rank=pl.col("score") - 1e4 * ~_KEPT)
    groups = ranked.sort("rank", descending=True, maintain_order=True).group_by(SEQUENCE_KEY)
    # The order takes no account of verdicts, so that a row stays where it is when it gets one.
    rows = groups.agg(pl.first("index"), pl.sum("count", "kept"), first=pl.min("index")).sort(-count, "first").collect()
    hits = hits.with_columns(hits["edits"].rechunk())  # polars gathers lists from several chunks very slowly
    return hits.select(columns)[rows["index"]].with_columns(reads=rows["kept"]).lazy()


def hits_of_sequences(run: StoredMatch, verdicts: Verdicts, sequences: pl.DataFrame) -> pl.DataFrame:
    """What a verdict on rows of `by_sequence` judges: every hit in which one of their reads has that sequence."""
    reads = _standing_hits(run, verdicts).join(sequences.lazy(), SEQUENCE_KEY, "semi", nulls_equal=True)
    return run.hits().join(reads, ["read_id", "matched"], "semi").collect()


def reads_in(rows: pl.DataFrame, shown: NDArray[np.uint32]) -> int:
    """How many reads some rows of any table of hits stand for."""
    if "reads" in rows.columns:
        return int(rows["reads"].gather(shown).sum())
    # Column by column: `select` would first copy every column of millions of rows, to line up their chunks.
    in_read_order = np.sort(shown)
    is_first = np.diff(rows["read_id"].gather(in_read_order).to_numpy(), prepend=-1) != 0
    return int(rows["count"].gather(in_read_order[is_first]).to_numpy().sum(dtype=np.int64))


def by_locus(run: StoredMatch, verdicts: Verdicts) -> pl.LazyFrame:
    loci = SmallRnaCounts.of(run, verdicts.counted(HITS, run.hits())).loci
    return loci.lazy().sort("reads", descending=True, maintain_order=True)
