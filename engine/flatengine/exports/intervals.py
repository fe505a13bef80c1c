"""Hits and junctions as BED and GFF3, sorted by position as genome browsers want them."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import polars as pl

from flatengine.core.jobs import Job
from flatengine.tables.batches import sorting_beside
from flatengine.tables.text import write_lines

# What GFF3 1.26 wants escaped in an attribute, and the signs that it allows unescaped in a sequence's name.
_RESERVED = [*"%;=&,\x7f", *map(chr, range(32))]
_SEQUENCE_SIGNS = ".:^*$@!+_?-|"
_HIT_ATTRIBUTES = (
    "library count reference score p_value e_value n_hits exact called matched tail feature gene sense umi"
)
_JUNCTION_ATTRIBUTES = "motif unique_reads placed_reads max_anchor class gene accepted"
_RANGE = ("contig", "start", "end")


def _escaped(text: pl.Expr) -> pl.Expr:
    codes = [f"%{ord(letter):02X}" for letter in _RESERVED]
    return text.cast(pl.String).replace("", None).str.replace_many(_RESERVED, codes)


def _sequence_ids(names: pl.Series) -> pl.Series:
    return names.replace({name: quote(name, _SEQUENCE_SIGNS).replace("~", "%7E") for name in names.unique()})


def _write_gff3(rows: pl.LazyFrame, path: Path, kind: str, name: pl.Expr, attributes: Sequence[str]) -> Job[None]:
    present = rows.collect_schema()
    tags = {column: column for column in (*attributes, "verdict")} | {"note": "Note"}
    pairs = [f"{tag}=" + _escaped(pl.col(column)) for column, tag in tags.items() if column in present]
    described = pl.concat_str("Name=" + _escaped(name), *pairs, separator=";", ignore_nulls=True)
    with sorting_beside(path) as sorter:
        features = yield from sorter.sort(rows.select(*_RANGE, "probability", "strand", attributes=described), _RANGE)
        lines = features.with_row_index(offset=1).select(
            pl.col("contig").cast(pl.String).map_batches(_sequence_ids, pl.String, is_elementwise=True),
            source=pl.lit("FlatGUI"),
            kind=pl.lit(kind),
            start="start",
            end="end",
            score="probability",
            strand="strand",
            phase=pl.lit("."),
            attributes=pl.format(f"ID={kind}{{}};{{}}", "index", "attributes"),
        )
        yield from write_lines(lines, path, "##gff-version 3\n", null_value=".")


def write_hits_gff3(hits: pl.LazyFrame, path: Path) -> Job[None]:
    return _write_gff3(hits, path, "nucleotide_match", pl.col("read"), _HIT_ATTRIBUTES.split())


def write_junctions_gff3(junctions: pl.LazyFrame, path: Path) -> Job[None]:
    return _write_gff3(junctions, path, "intron", pl.format("{}:{}-{}", *_RANGE), _JUNCTION_ATTRIBUTES.split())


def write_hits_bed(hits: pl.LazyFrame, path: Path) -> Job[None]:
    """BED6; the score is the probability in thousandths."""
    score = (1000 * pl.col("probability")).round().clip(0, 1000).cast(pl.Int32)
    lines = hits.select("contig", pl.col("start") - 1, "end", "read", score, "strand")
    with sorting_beside(path) as sorter:
        yield from write_lines((yield from sorter.sort(lines, _RANGE)), path)
