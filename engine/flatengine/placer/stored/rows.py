"""Candidates and choices as the rows that people see: 1-based, inclusive, and on named contigs."""

import numpy as np
import polars as pl

from flatengine.bam.format import OPERATIONS
from flatengine.core.arrays import IntArray
from flatengine.core.ragged import Ragged, row_ids
from flatengine.genome.contigs import Contigs
from flatengine.genome.coordinates import ranges_of
from flatengine.placer.evidence.columns import Candidates, Evidence, fragment_ranges
from flatengine.placer.evidence.store import PLACED_BLOCK, PlacedBlocks
from flatengine.placer.inference.posterior import FATES, Choice


def _cigar_texts(cigars: Ragged) -> pl.Series:
    operations = pl.DataFrame(
        {
            "row": row_ids(cigars.offsets),
            "length": cigars.values >> 4,
            "kind": pl.Series(list(OPERATIONS)).gather(cigars.values & 15),
        }
    )
    texts = operations.group_by("row").agg(cigar=pl.format("{}{}", "length", "kind").str.join(""))
    return pl.DataFrame({"row": np.arange(cigars.rows)}).join(texts, "row", "left", maintain_order="left")["cigar"]


def mate_rows(contigs: Contigs, candidates: Candidates, numbers: IntArray) -> pl.DataFrame:
    """`contig start end strand cigar`, two rows for each of some candidates; null for a mate that is not aligned."""
    records = candidates.records.take(numbers)
    rows = ranges_of(contigs, records["starts"].ravel(), records["ends"].ravel()).with_columns(
        strand=pl.Series(["+", "-"]).gather(records["reverse"].ravel().astype(np.int64)),
        cigar=_cigar_texts(candidates.mate_cigars(numbers)),
    )
    return rows.select(pl.when(pl.col("cigar").is_not_null()).then(pl.all()))


def candidate_rows(contigs: Contigs, candidates: Candidates) -> pl.DataFrame:
    """Where both mates of each candidate lie. `place` names the candidate in any run."""
    rows = mate_rows(contigs, candidates, np.arange(len(candidates.records)))
    rows = rows.with_columns(place=pl.format("{}:{}:{}", "contig", "start", "cigar").fill_null("*"))
    seconds = rows[1::2].drop("strand").select(pl.all().name.prefix("mate_"))
    both = rows[::2].hstack(seconds).with_columns(place=pl.format("{} {}", "place", "mate_place"))
    return both.select("place", pl.exclude("place", "mate_place"))


def pair_rows(
    contigs: Contigs, pair_ids: IntArray, sample: str, names: Ragged, evidence: Evidence, choice: Choice
) -> pl.DataFrame:
    placed = choice.chosen >= 0
    starts, ends = np.full((2, len(placed)), contigs.starts[0])
    starts[placed], ends[placed] = fragment_ranges(evidence.candidates.records.take(choice.chosen[placed]))
    places = ranges_of(contigs, starts, ends).with_columns(probability=choice.probabilities)
    return places.select(
        pl.Series("pair_id", pair_ids),
        pl.lit(sample).alias("sample"),
        names.as_strings().alias("read"),
        pl.Series("fate", [fate.value for fate in FATES]).gather(choice.fates),
        pl.Series("loci", choice.loci),
        pl.when(pl.Series(placed)).then(pl.col("probability", "contig", "start", "end")),
    )


def placed_blocks(evidence: Evidence, choice: Choice, pairs: IntArray) -> PlacedBlocks:
    """`pairs` numbers the evidence's pairs within their chunk."""
    numbers = row_ids(evidence.blocks.offsets)
    owning = row_ids(evidence.candidates.offsets)[numbers]
    kept, starts = np.flatnonzero(choice.chosen[owning] == numbers), evidence.blocks.records["start"]
    kept = kept[starts[kept].argsort()]
    blocks, records = evidence.blocks.records.take(kept), np.zeros(len(kept), PLACED_BLOCK)
    records["end"], records["pair"], records["mate"] = blocks["end"], pairs[owning[kept]], blocks["mate"]
    following = evidence.blocks.records.take(kept + blocks["spliced"])
    records["next_start"] = following["start"] * (blocks["spliced"] & ~blocks["repeated"])
    records["overhang"] = np.minimum(blocks["end"] - blocks["start"], following["end"] - following["start"])
    return PlacedBlocks(starts[kept], records)
