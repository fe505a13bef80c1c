"""Other programs' lists of junctions, and FlatGUI's own table."""

from functools import partial
from pathlib import Path

import polars as pl

from flatengine.annotation.model import exons_of, introns_of
from flatengine.annotation.text_tables import NUMBER, STRAND, TEXT, RowLayout, TextTable, find_table
from flatengine.annotation.ucsc import BED12, with_exons
from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.genome.names import Lengths, reconcile

_LOCUS = ("contig", "start", "end")
# Known by its header, in which the columns may stand in any order. A table of hits has `read`.
_TABLE = RowLayout(
    "junction table", "".join(rf"(?=(.*\t)?{name}\t)" for name in _LOCUS) + r"(?!(.*\t)?(read|name)\t)", ()
)
_STAR = RowLayout(
    "SJ.out.tab",
    TEXT + NUMBER * 2 + r"[012]\t[0-6]\t[01]\t" + NUMBER * 3,
    (*_LOCUS, "strand", "motif", "annotated", "unique_reads", "multireads"),
)
_HISAT2 = RowLayout("HISAT2 splice sites", f"{TEXT}{NUMBER * 2}{STRAND}$", (*_LOCUS, "strand"))
_LAYOUTS = (_TABLE, _STAR, BED12, _HISAT2)


def junction_format(path: Path) -> str | None:
    """Judged by the top of the file alone. BED12 with other than two blocks to a line is taken for an annotation."""
    table = find_table(path, _LAYOUTS)
    if not table or (table.layout is BED12 and any(table.fields(line)[9:10] != ["2"] for line in table.head)):
        return None
    return table.layout.name


def _junctions(table: TextTable, rows: pl.DataFrame) -> pl.DataFrame:
    if table.layout is BED12:
        rows = introns_of(exons_of(with_exons(table, rows))).with_columns(reads="score")
    elif table.layout is _STAR:
        rows = rows.with_columns(pl.col("strand").replace({"0": ".", "1": "+", "2": "-"}))
        rows = table.whole_numbers(table.with_ranges(rows), "unique_reads", "multireads")
        rows = rows.with_columns(reads=pl.col("unique_reads") + pl.col("multireads"))
    elif table.layout is _HISAT2:  # it names the exon bases on either side, from 0
        rows = table.with_ranges(rows).with_columns(pl.col("start") + 2, reads=None)
        table.require(rows, pl.col("start") <= pl.col("end"), "there is no room for an intron")
    else:
        absent = {name: pl.lit(None, pl.String) for name in ("strand", "placed_reads") if name not in rows.columns}
        is_total = pl.first().str.contains(r"(?i)^(grand )?totals?:?$")  # as spreadsheets add below a table
        rows = table.with_ranges(rows.filter(pl.col("line") > table.first_line, ~is_total).with_columns(**absent))
        rows = rows.with_columns(reads=pl.col("placed_reads").str.replace(",", "."))
    return rows.select(*_LOCUS, "strand", pl.col("reads").cast(pl.Float64, strict=False))


def _header(table: TextTable) -> list[str]:
    names = [name.lower().replace(" ", "_") for name in table.fields(table.head[0])]
    wanted = (*_LOCUS, "strand", "placed_reads")
    return [name if name in wanted and name not in names[:index] else str(index) for index, name in enumerate(names)]


def read_junctions(path: Path, genome: Lengths | None = None) -> pl.DataFrame:
    """Distinct junctions, in order: `contig start end strand reads`, the last null where the list has no counts.

    Given a genome, those on its sequences, under its names.
    """
    table = find_table(path, _LAYOUTS)
    if not table:
        raise FileError(path, "is not a junction list (BED12, SJ.out.tab, HISAT2's splice sites or FlatGUI's table)")
    columns = _header(table) if table.layout is _TABLE else ()
    junctions = pl.concat(finish(table.read(partial(_junctions, table), columns)))
    if genome is not None:
        junctions = reconcile(path, dict.fromkeys(junctions["contig"].unique().sort()), genome).applied(junctions)
    reads = pl.when(pl.col("reads").count() > 0).then(pl.sum("reads"))
    return junctions.group_by(_LOCUS).agg(pl.first("strand"), reads.alias("reads")).sort(_LOCUS)
