"""GTF and GFF3, which spread a transcript over many lines in any order."""

from urllib.parse import unquote

import polars as pl

from flatengine.annotation.biotypes import REPEAT_WORDS
from flatengine.annotation.intervals import merged
from flatengine.annotation.text_tables import NUMBER, STRAND, TEXT, RowLayout, TextTable, head_lines
from flatengine.core.jobs import Job

# Values in the ninth column. A key counts only at the start of an attribute, so the pattern steps over whole
# attributes, quotes and all. Tabs part them too, since a spreadsheet may have spread them over columns.
_GTF_START = r'^[;\s]*(?:(?:[^;"#\s][^;\t"]*)?(?:"[^"]*"|[;\t])[;\s]*)*?'
_GFF3_START = r"(?:^|[;\t]) *"
_VALUE = r'(?:"[^"]+|[^;"\s][^;"\t]*)'  # up to the closing quote, if it has quotes

_attributes = pl.col("attributes")

GFF = RowLayout(
    "GFF",
    TEXT * 2 + r"[a-z35][^\t]*\t" + NUMBER * 2 + TEXT + STRAND,
    ("contig", "source", "type", "start", "end", "score", "strand", "frame", "attributes"),
)

_EXONS = ["exon", "pseudogenic_exon", "noncoding_exon"]
_CODING = ["cds", "stop_codon"]  # GTF leaves the stop codon out of the CDS
_UTRS = ["utr", "5utr", "3utr", "five_prime_utr", "three_prime_utr"]
_IGNORED = ["start_codon", "intron", "selenocysteine"]
# Types that are often given without exons. An mRNA without them is the remnant of a truncated file.
_WITHOUT_EXONS = r"^(pre_)?(mi|t|r|sn|sno|pi|si|tm|nc|srp_|misc_)rna$|primary_transcript"
_GENERAL_TYPES = ["transcript", "primary_transcript", "ncrna", "gene"]
_ABOVE_GENES = ["operon", "gene_group", "region", "chromosome", "contig", "supercontig", "scaffold", "plasmid"]
# GFF3 allows a type's accession in the Sequence Ontology in place of its name.
_ACCESSIONS = {
    "SO:0000147": "exon",
    "SO:0000204": "five_prime_UTR",
    "SO:0000205": "three_prime_UTR",
    "SO:0000234": "mRNA",
    "SO:0000252": "rRNA",
    "SO:0000253": "tRNA",
    "SO:0000276": "miRNA",
    "SO:0000316": "CDS",
    "SO:0000647": "miRNA_primary_transcript",
    "SO:0000673": "transcript",
    "SO:0000704": "gene",
}
_CIRCULAR = r'(?i)(^|[;\s])is_circular[= ]"?true'
_LOCUS = ("contig", "start", "end", "strand")
_DETAILS = ("phase", "protein", "line_id", "genetic_code")

_kind = pl.col("kind")  # the type in lower case
_is_part = _kind.is_in(_EXONS + _CODING + _UTRS)


def _gtf_value(*keys: str) -> pl.Expr:
    """The value of the first of the keys that a line has.

    Capture groups are slow, so the line is matched up to the value's end, and all before the value is then removed.
    """
    values = []
    for key in keys:
        start = rf"{_GTF_START}{key}[ \t]+"
        lines = pl.when(_attributes.str.contains(key)).then(_attributes)  # far quicker to rule out
        values.append(lines.str.extract(start + _VALUE, 0).str.replace(f'{start}"?', ""))
    return pl.coalesce(values).str.strip_chars()


def _gff3_value(*keys: str) -> pl.Expr:
    """As `_gtf_value`, but percent-encoded, so that a list can be split. Quotes are not GFF3's, but are common."""
    patterns = (rf'{_GFF3_START}{key} *= *(?:"[^"]+|[^;"\s][^;\t]*)' for key in keys)
    attributes = pl.coalesce(_attributes.str.extract(pattern, 0) for pattern in patterns)
    return attributes.str.replace('^[^=]*= *"?', "").str.strip_chars()


def _with_coding_details(rows: pl.DataFrame) -> pl.DataFrame:
    """What only the translation needs. Plain patterns do for both dialects, as these values are single words."""
    attributes = pl.when(_kind.is_in(_CODING)).then(_attributes)

    def hashed(text: pl.Expr) -> pl.Expr:
        return pl.when(text.is_not_null()).then(text.hash())

    return rows.with_columns(
        phase=pl.col("frame").cast(pl.Int8, strict=False),
        protein=hashed(attributes.str.extract(r'protein_id[ ="]+[^";\t]+', 0)),
        line_id=hashed(pl.when(_kind == "cds").then(attributes).str.extract(r"ID=[^;\t]+", 0)),
        genetic_code=attributes.str.extract(r'transl_table[ ="]+(\d+)').cast(pl.Int8, strict=False),
    )


def gff_dialect(table: TextTable) -> str:
    # A GFF3 file may have these keys too, but with an equals sign.
    has_ids = table.head_rows().select((~_gtf_value("(?:gene|transcript)_id").str.starts_with("=")).any()).item()
    return "GTF" if has_ids else "GFF3"


def declared_lengths(table: TextTable) -> dict[str, int]:
    """The lengths of sequences, where the top of the file gives them."""
    patterns = (
        r"^##sequence-region\s+(\S+)\s+1\s+(\d{1,11})\s*$",
        r"^([^\t]+)\t[^\t]*\t(?:region|chromosome)\t1\t(\d{1,11})\t",
    )
    lines = head_lines(table.path)["text"]
    found = pl.concat(lines.str.extract_groups(pattern).struct.unnest() for pattern in patterns).drop_nulls()
    return {name: int(length) for name, length in found.iter_rows()}


def _repeat_by_source() -> pl.Expr:
    return pl.when(pl.col("source").str.contains(REPEAT_WORDS)).then(pl.lit("repeat"))


def _gtf_chunk(table: TextTable, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The parts of transcripts, and descriptions of transcripts and genes; a gene's has no `transcript`."""
    # NCBI has given this one ID to every transcript without an accession.
    transcript = _gtf_value("transcript_id").replace("unknown_transcript_1", None)
    genes = rows.filter(_kind == "gene")
    rows = rows.filter(_kind != "gene").with_columns(transcript=transcript)
    if rows["transcript"].has_nulls():
        rows = rows.with_columns(pl.col("transcript").fill_null(_gtf_value("gene_id")))
    named = pl.col("transcript").is_not_null()
    table.require(rows, named | ~_is_part, "there is neither a transcript_id nor a gene_id")
    kinds = rows["kind"].unique()
    whole = _kind.is_in(kinds.filter(kinds.str.contains(f"{_WITHOUT_EXONS}|{REPEAT_WORDS}")).implode())
    # The parts of a transcript repeat their attributes, but its own line and its gene's may have more.
    described = rows.filter(named, pl.col("transcript").is_first_distinct() | _kind.is_in(["transcript", "mrna"]))
    descriptions = pl.concat([described, genes], how="diagonal").select(
        "transcript",
        transcript_name=_gtf_value("transcript_name", "transcript_symbol"),
        gene=_gtf_value("gene_id"),
        gene_name=_gtf_value("gene_name", "gene_symbol", "gene"),
        biotype=pl.coalesce(
            _gtf_value("transcript_(?:bio)?type", "gene_(?:bio)?type"),
            pl.when(whole).then("type"),
            _repeat_by_source(),
            pl.when(pl.col("source").str.contains("RNA$|pseudogene")).then("source"),  # as Ensembl once did
        ),
    )
    return rows.filter(named, _is_part | whole).select(*_LOCUS, "transcript", "kind", *_DETAILS), descriptions


def _gtf_descriptions(lines: pl.DataFrame) -> pl.DataFrame:
    genes = lines.filter(pl.col("transcript").is_null()).unique("gene", keep="first")
    transcripts = lines.drop_nulls("transcript").group_by("transcript").agg(pl.all().first(ignore_nulls=True))
    filled = (pl.coalesce(name, f"{name}_right") for name in ("gene_name", "biotype"))
    return transcripts.join(genes, "gene", "left").with_columns(filled).select(lines.columns)


def _gff3_chunk(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The parts of transcripts, and every other feature."""
    identity = _gff3_value("ID").fill_null(pl.format("{}:{}-{}", "contig", "start", "end"))
    parts = rows.filter(_is_part).with_columns(transcript=_gff3_value("Parent"))
    # A part without a parent stands for its own transcript, as the CDS of a bacterial gene does.
    own = _gff3_value("transcript_id", "ID", "gene_id")
    orphans = parts.filter(pl.col("transcript").is_null()).with_columns(id=own, parent=_gff3_value("gene_id"))
    if len(orphans):
        parts = parts.with_columns(pl.coalesce("transcript", own, identity))
    parts = parts.select(*_LOCUS, pl.col("transcript").str.split(","), "kind", *_DETAILS).explode("transcript")
    mature = _kind == "mirna"
    others = rows.filter(~_is_part).with_columns(id=identity, parent=_gff3_value("Parent").str.replace(",.*", ""))
    features = pl.concat([others, orphans.drop("transcript").drop_nulls("id")]).select(
        *_LOCUS,
        "kind",
        "type",
        "id",
        "parent",
        hairpin=pl.when(mature).then(_gff3_value("Derives_from").str.replace(",.*", "")),
        name=pl.coalesce(
            _gff3_value("Name"),
            pl.when(mature).then(_gff3_value("product").str.strip_prefix("microRNA ")),
            pl.when(_kind == "gene").then(_gff3_value("gene_name")),
            _gff3_value("transcript_name"),
        ),
        biotype=pl.coalesce(_gff3_value("(?:transcript_(?:bio)?|bio)type", "gene_(?:bio)?type"), _repeat_by_source()),
    )
    return parts.with_columns(pl.col("transcript").str.strip_chars()), features


def _gff3_descriptions(features: pl.DataFrame) -> pl.DataFrame:
    """Each feature as a transcript, whose gene is its furthest ancestor short of an operon or a whole sequence."""
    features = features.unique("id", keep="first", maintain_order=True)
    too_high = pl.col("parent").is_in(features.filter(_kind.is_in(_ABOVE_GENES))["id"].implode())
    features = features.with_columns(pl.coalesce(pl.when(~too_high).then("parent"), "hairpin"))
    ancestors = features.select(gene="id", above="parent", gene_name="name", gene_biotype="biotype")
    features = features.with_columns(gene="id")
    for _ in range(2):  # a mature miRNA is its gene's grandchild
        features = features.join(ancestors.select("gene", "above"), "gene", "left", maintain_order="left")
        features = features.with_columns(gene=pl.coalesce("above", "gene")).drop("above")
    general = _kind.is_in(_GENERAL_TYPES)
    return features.join(ancestors, "gene", "left", maintain_order="left").select(
        transcript="id",
        transcript_name="name",
        gene="gene",
        gene_name="gene_name",
        biotype=pl.coalesce("biotype", pl.when(general).then("gene_biotype"), pl.when(~_is_part).then("type")),
    )


def _gff3_parts(parts: pl.DataFrame, features: pl.DataFrame) -> pl.DataFrame:
    """The parts that belong to transcripts, and as parts of their own the RNAs and repeats that have none."""
    proteins = features.filter(_kind.is_in(["protein", "polypeptide"]))
    has_parts = pl.col("id").is_in(parts["transcript"].unique().implode())
    # A hairpin is more than the mature miRNAs below it.
    has_children = pl.col("id").is_in(features["parent"].drop_nulls().implode()) & ~_kind.str.contains("primary")
    wanted = _kind.str.contains(_WITHOUT_EXONS) | pl.coalesce("biotype", "kind").str.contains(REPEAT_WORDS)
    if parts.is_empty():
        wanted |= _kind.str.contains("gene$|transcript$|rna$")
    childless = features.filter(wanted, ~has_parts, ~has_children)
    parts = parts.filter(~pl.col("transcript").is_in(proteins["id"].implode()))
    return pl.concat([parts, childless.select(*_LOCUS, transcript="id", kind="kind")], how="diagonal")


def _assembled(parts: pl.DataFrame) -> pl.DataFrame:
    """A row for each transcript. One ID on two contigs or strands makes two."""
    identity = ("transcript", "contig", "strand")
    rank = pl.when(_kind.is_in(_EXONS)).then(0).when(_is_part).then(1).otherwise(2)
    coding = _kind.is_in(_CODING)
    transcripts = (
        parts.with_columns(
            rank=rank, coding_start=pl.when(coding).then("start"), coding_end=pl.when(coding).then("end")
        )
        .group_by(identity, maintain_order=True)
        .agg("start", "end", "rank", pl.min("coding_start"), pl.max("coding_end"), best=pl.min("rank"))
        .with_row_index("row")
    )
    # Without exon lines, the CDS and UTRs stand in for them, and without those the transcript's own line.
    pieces = transcripts.select("row", "start", "end", "rank", "best").explode("start", "end", "rank")
    exons = merged(pieces.filter(pl.col("rank") == pl.col("best")), ["row"]).group_by("row", maintain_order=True)
    ranges = exons.agg(pl.first("start"), pl.last("end"), exon_starts="start", exon_ends="end").drop("row")
    line = pl.struct("start", "end", "phase", "protein", pl.col("line_id").alias("id"), "genetic_code")
    lines = parts.filter(coding).select(*identity, coding_lines=line).group_by(identity).agg("coding_lines")
    transcripts = transcripts.select(*identity, "coding_start", "coding_end").hstack(ranges)
    return transcripts.join(lines, identity, "left", maintain_order="left")


def _unescaped(names: pl.Series) -> pl.Series:
    escaped = names.filter(names.str.contains("%", literal=True)).unique()
    return names.replace(escaped, pl.Series([unquote(name) for name in escaped], dtype=pl.String))


def _plain_names(transcripts: pl.DataFrame) -> pl.DataFrame:
    """Without percent escapes, and without the prefixes that only keep IDs of different types apart."""
    names = "transcript", "transcript_name", "gene", "gene_name"
    transcripts = transcripts.with_columns(_unescaped(transcripts[name]) for name in ("contig", *names))
    return transcripts.with_columns(pl.col(names).str.replace(r"^((gene|transcript|mRNA):|(gene|rna)-)(.)", "$4"))


def gff_transcripts(table: TextTable) -> Job[tuple[pl.DataFrame, set[str]]]:
    """The transcripts, and the sequences that are said to be circular."""
    is_gtf = gff_dialect(table) == "GTF"
    circular = set[str]()

    def parse(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        rows = table.with_ranges(rows)
        if rows["type"].str.starts_with("SO:").any():
            rows = rows.with_columns(pl.col("type").replace(_ACCESSIONS))
        rows = rows.with_columns(kind=pl.col("type").str.to_lowercase())
        landmarks = rows.filter(pl.col("start") == 1).filter(pl.col("attributes").str.contains(_CIRCULAR))
        circular.update(_unescaped(landmarks["contig"]))
        table.require(rows, pl.col("frame").is_not_null(), "too few columns for GFF")
        rows = _with_coding_details(rows.filter(~_kind.is_in(_IGNORED)))
        return _gtf_chunk(table, rows) if is_gtf else _gff3_chunk(rows)

    chunks = yield from table.read(parse)
    parts, others = (pl.concat(frames) for frames in zip(*chunks, strict=True))
    if is_gtf:
        descriptions = _gtf_descriptions(others)
    else:
        parts, descriptions = _gff3_parts(parts, others), _gff3_descriptions(others)
    transcripts = _assembled(parts).join(descriptions, "transcript", "left", maintain_order="left")
    coding = pl.when(pl.col("coding_start").is_not_null()).then(pl.lit("protein_coding"))
    biotype = pl.col("biotype").replace("mRNA", "protein_coding")
    biotype = pl.coalesce(biotype.replace("gene", None), coding, biotype, pl.lit("transcript"))
    return (transcripts if is_gtf else _plain_names(transcripts)).with_columns(biotype=biotype), circular
