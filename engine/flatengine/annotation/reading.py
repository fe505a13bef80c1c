"""From an annotation file in any dialect to an Annotation, under a genome's names."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from flatengine.annotation import ucsc
from flatengine.annotation.circles import with_circles
from flatengine.annotation.gff import GFF, declared_lengths, gff_dialect, gff_transcripts
from flatengine.annotation.intervals import with_clusters
from flatengine.annotation.model import CODING_LINES, TRANSCRIPT_COLUMNS, Annotation, exons_of
from flatengine.annotation.text_tables import TextTable, find_table
from flatengine.core.errors import FileError
from flatengine.core.jobs import Job
from flatengine.core.numerics import component_roots
from flatengine.genome.names import Lengths, reconcile

_LAYOUTS = (GFF, *ucsc.LAYOUTS)
_COLUMNS = pl.Schema({**TRANSCRIPT_COLUMNS, "coding_lines": CODING_LINES})


def _format(table: TextTable) -> str:
    return gff_dialect(table) if table.layout is GFF else table.layout.name


def annotation_format(path: Path) -> str | None:
    """Judged by the top of the file alone."""
    table = find_table(path, _LAYOUTS)
    return _format(table) if table and table.mostly_fits() else None


def _table(path: Path) -> TextTable:
    if table := find_table(path, _LAYOUTS):
        return table
    raise FileError(path, "is not an annotation (it does not begin as GTF, GFF3, genePred or BED in plain UTF-8 text)")


def _with_genes(transcripts: pl.DataFrame) -> pl.DataFrame:
    """Transcripts without a gene get one: those that share exon bases on a strand take the first one's name."""
    exons = exons_of(transcripts.with_row_index("member").filter(pl.col("gene").is_null()))
    links = with_clusters(exons, ("contig", "strand"), gap=-1).select("member", first=pl.min("member").over("cluster"))
    members = links["member"].to_numpy()
    leaders = component_roots(len(transcripts), members, links["first"].to_numpy())[members]
    genes = transcripts["gene"].clone().scatter(members, transcripts["transcript"].gather(leaders))
    return transcripts.with_columns(genes)


def _transcripts(table: TextTable) -> Job[tuple[pl.DataFrame, set[str]]]:
    """With the sequences that the file calls circular."""
    circular = set[str]()
    if table.layout is GFF:
        transcripts, circular = yield from gff_transcripts(table)
        chunks = [transcripts]
    else:
        chunks = yield from table.read(partial(ucsc.ucsc_transcripts, table))
    transcripts = pl.concat([_COLUMNS.to_frame(), *chunks], how="diagonal").select(*_COLUMNS)
    if transcripts.is_empty():
        raise FileError(table.path, "has no genes, transcripts or repeats")
    names = pl.coalesce("gene_name", "gene"), pl.coalesce("transcript_name", "transcript")
    return _with_genes(_in_order(transcripts)).with_columns(names), circular


def _in_order(transcripts: pl.DataFrame) -> pl.DataFrame:
    return transcripts.sort("contig", "start", "end", "transcript", maintain_order=True)


def _annotation(transcripts: pl.DataFrame, formats: str, notes: Sequence[str] = ()) -> Annotation:
    return Annotation(transcripts.drop("coding_lines"), formats, tuple(notes), transcripts["coding_lines"])


def read_annotation(path: Path) -> Job[Annotation]:
    table = _table(path)
    transcripts, _ = yield from _transcripts(table)
    return _annotation(transcripts, _format(table))


def open_annotation(paths: Sequence[Path], genome: Mapping[str, int]) -> Job[Annotation]:
    """One or more files as one annotation, on the genome's sequences and under their names."""
    tables = [_table(path) for path in paths]
    parts, notes = [], list[str]()
    for table in tables:
        transcripts, circular = yield from _transcripts(table)
        lengths = declared_lengths(table) if table.layout is GFF else {}
        contigs = transcripts["contig"].unique(maintain_order=True)
        match = reconcile(table.path, {name: lengths.get(name) for name in contigs}, genome)
        circular = {match.names[name] for name in circular if name in match.names}
        transcripts = with_circles(match.applied(transcripts), circular, genome)
        parts.append(transcripts)
        notes += [*match.notes, *_overhangs(table.path, transcripts, genome)]
    return _annotation(_in_order(pl.concat(parts)), ", ".join(map(_format, tables)), notes)


def _overhangs(path: Path, transcripts: pl.DataFrame, genome: Lengths) -> list[str]:
    limits = transcripts["contig"].replace_strict(dict(genome), return_dtype=pl.Int64)
    beyond = ((transcripts["end"] > limits) & transcripts["circle"].is_null()).sum()
    return [f"{path.name}: {beyond:,} transcripts run past the end of their sequence in the genome."] if beyond else []
