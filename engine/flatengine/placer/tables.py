"""Candidates and choices as the rows that people see: 1-based, inclusive, and on named contigs."""

import numpy as np
import polars as pl

from flatengine.arrays import Numbers
from flatengine.bam.format import OPERATIONS
from flatengine.genome.contigs import Contigs
from flatengine.placer.choice import FATES, Choice
from flatengine.placer.evidence import Candidates, Evidence, fragment_ranges, owners
from flatengine.placer.store import PLACED_BLOCK, PlacedBlocks
from flatengine.ragged import Ragged


def ranges_of(contigs: Contigs, starts: Numbers, ends: Numbers) -> pl.DataFrame:
    """Half-open ranges of the text as a table's `contig start end`."""
    numbers, offsets = contigs.locate(starts)
    seen = np.flatnonzero(np.bincount(numbers))  # an assembly may have far more names than there are rows
    names = pl.Series([contigs.names[number] for number in seen], dtype=pl.String).gather(seen.searchsorted(numbers))
    return pl.DataFrame({"contig": names, "start": offsets + 1, "end": offsets + ends - starts})


def positions_of(contigs: Contigs, rows: pl.DataFrame) -> tuple[Numbers, Numbers]:
    """The reverse of `ranges_of`. Rows that leave their contig, or name none of these, become empty."""
    known = {name: contigs.numbers.get(name, -1) for name in rows["contig"].unique()}
    numbers = rows["contig"].replace_strict(known, default=-1, return_dtype=pl.Int64).to_numpy()
    starts, ends = (rows[name].cast(pl.Int64).to_numpy() for name in ("start", "end"))
    inside = (numbers >= 0) & (starts >= 1) & (ends <= contigs.lengths[numbers])
    return (contigs.starts[numbers] + starts - 1) * inside, (contigs.starts[numbers] + ends) * inside


def _cigar_texts(cigars: Ragged) -> pl.Series:
    operations = pl.DataFrame(
        {
            "row": owners(cigars.offsets),
            "length": cigars.values >> 4,
            "kind": pl.Series(list(OPERATIONS)).gather(cigars.values & 15),
        }
    )
    texts = operations.group_by("row").agg(cigar=pl.format("{}{}", "length", "kind").str.join(""))
    return pl.DataFrame({"row": np.arange(cigars.rows)}).join(texts, "row", "left", maintain_order="left")["cigar"]


def mate_rows(contigs: Contigs, candidates: Candidates, numbers: Numbers) -> pl.DataFrame:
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
    contigs: Contigs, pair_ids: Numbers, sample: str, names: Ragged, evidence: Evidence, choice: Choice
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


def placed_blocks(evidence: Evidence, choice: Choice, pairs: Numbers) -> PlacedBlocks:
    """`pairs` numbers the evidence's pairs within their chunk."""
    numbers = owners(evidence.blocks.offsets)
    owning = owners(evidence.candidates.offsets)[numbers]
    kept, starts = np.flatnonzero(choice.chosen[owning] == numbers), evidence.blocks.records["start"]
    kept = kept[starts[kept].argsort()]
    blocks, records = evidence.blocks.records.take(kept), np.zeros(len(kept), PLACED_BLOCK)
    records["end"], records["pair"], records["mate"] = blocks["end"], pairs[owning[kept]], blocks["mate"]
    following = evidence.blocks.records.take(kept + blocks["spliced"])
    records["next_start"] = following["start"] * (blocks["spliced"] & ~blocks["repeated"])
    records["anchor"] = np.minimum(blocks["end"] - blocks["start"], following["end"] - following["start"])
    return PlacedBlocks(starts[kept], records)
