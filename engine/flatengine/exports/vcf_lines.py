"""Variants as the lines of VCF 4.2.

The called substitutions of a position share a line, and so do its called indels, so that a genotype can have two of
them. An allele that no sample has for sure gets a line of its own, since FILTER holds for a whole line.
"""

from collections.abc import Callable, Mapping

import polars as pl

from flatengine.annotation.proteins.table import ALLELE
from flatengine.matcher.stored.variants import IS_REJECTED
from flatengine.matcher.summary import Ploidy
from flatengine.runs.matching.variant_rows import LEAST_DEPTHS

DOUBTFUL = "doubtful"
# Each as its number, its type and its meaning.
INFO = {
    "GENE": ("A", "String", "Gene; ORF is the one long open reading frame of a contig without an annotation"),
    "EFFECT": ("A", "String", "Most severe effect on a gene"),
    "PROTEIN": ("A", "String", "Change to the protein, in the short style of HGVS"),
    "OTHER": ("A", "String", "Changes to the proteins of overlapping genes"),
}
FORMAT = {
    "GT": ("1", "String", "Genotype; in a mixed sample the majority's allele, and then each minority's"),
    "GQ": ("1", "Integer", "Phred value of the genotype being wrong"),
    "DP": ("1", "Integer", "Reads that span the site"),
    "AD": ("R", "Integer", "Reads that by themselves favour each allele"),
    "ADF": ("R", "Integer", "Those on the forward strand"),
    "ADR": ("R", "Integer", "Those on the reverse strand"),
    "AF": ("A", "Float", "Share of the molecules that have the allele if it is real, allowing for miscalls"),
}
REVIEW = {"VERDICT": ("A", "String", "The reviewer's verdict"), "NOTE": ("A", "String", "The reviewer's note")}
Depths = Callable[[str, pl.DataFrame], pl.Series]  # of a sample, at the `reference`, `contig` and `position` of rows

_RESERVED = "%:;=, \t\r\n\v\f\0"
_MAX_GQ = 99  # as GATK caps it
_LIKELY = 0.5  # an uncalled allele with this probability leaves the genotype open
_called, _number, _copies = pl.col("called").fill_null(False), pl.col("number"), pl.col("copies")


def _escaped(text: pl.Expr) -> pl.Expr:
    """As VCF 4.3 prescribes, since 4.2 has no way."""
    return text.cast(pl.String).str.replace_many([*_RESERVED], [f"%{ord(each):02X}" for each in _RESERVED])


def _listed(values: pl.Expr) -> pl.Expr:
    return values.cast(pl.String).fill_null(".").str.join(",")


def numbered_alleles(variants: pl.DataFrame, contigs: pl.DataFrame) -> pl.DataFrame:
    """Each allele that stands, with its `line`, its `number` there, and the labels and quality of its best sample.

    `contigs` have a `reference`, a `contig`, a `name` and their `order`.
    """
    best = variants.filter(~IS_REJECTED).sort("called", "quality", descending=True, maintain_order=True)
    alleles = best.unique(ALLELE, keep="first", maintain_order=True).join(contigs, ["reference", "contig"])
    alleles = alleles.with_columns(is_indel=pl.col("kind") != "substitution", doubtful=~_called)
    site = "order", "position", "is_indel", "doubtful"
    alleles = alleles.sort(*site, "ref", "alt")
    line = pl.struct(*site, own=pl.when("doubtful").then(pl.int_range(pl.len()))).rle_id()
    labels = "name", "order", "doubtful", "quality", "gene_name", "effect", "protein_change", "other_effects"
    return alleles.select(*ALLELE, *labels, line=line).with_columns(number=pl.int_range(1, pl.len() + 1).over("line"))


def _sites(alleles: pl.DataFrame) -> pl.DataFrame:
    """The first eight columns, as `text`."""
    ref = pl.col("ref")
    longest = ref.get(ref.str.len_bytes().arg_max()).over("line")
    effect = pl.col("effect").cast(pl.String).str.replace_many(["′", " "], ["_prime", "_"])
    values = pl.col("gene_name"), effect, pl.col("protein_change"), pl.col("other_effects")
    alleles = alleles.with_columns(
        *(_escaped(value).alias(key) for key, value in zip(INFO, values, strict=True)),
        ref=longest,
        alt=pl.col("alt") + longest.str.slice(ref.str.len_bytes()),
    )
    sites = alleles.group_by("line", maintain_order=True).agg(
        pl.first("reference", "contig", "name", "order", "position", "ref", "doubtful"),
        pl.max("quality").cast(pl.Float64).round(2),
        _listed(pl.col("alt")),
        *(pl.when(pl.col(key).is_not_null().any()).then(_listed(pl.col(key))).alias(key) for key in INFO),
    )
    info = pl.concat_str([pl.lit(f"{key}=") + pl.col(key) for key in INFO], separator=";", ignore_nulls=True)
    passes = pl.when("doubtful").then(pl.lit(DOUBTFUL)).otherwise(pl.lit("PASS"))
    fields = "name", "position", pl.lit("."), "ref", "alt", "quality", passes, info.replace("", ".")
    return sites.with_columns(text=pl.concat_str(fields, separator="\t"))


def _genotype(ploidy: Ploidy) -> pl.Expr:
    """Of a line with `carried` alleles, the commonest first, of which that one has so many `copies`."""
    carried = pl.col("carried")
    if ploidy is Ploidy.HAPLOID:
        alleles = carried.list.head(1)
    elif ploidy is Ploidy.DIPLOID:
        other = pl.coalesce(carried.list.get(1, null_on_oob=True), pl.when(_copies == 2).then(carried.list.first()), 0)
        alleles = pl.concat_list(carried.list.first(), other).list.sort()
    else:
        alleles = pl.when(_copies.is_null()).then(pl.concat_list(pl.lit(0, pl.Int64), carried)).otherwise(carried)
    return alleles.cast(pl.List(pl.String)).list.join("/")


def _calls(alleles: pl.DataFrame, own: pl.DataFrame) -> pl.DataFrame:
    """What one sample's variants say of each line on which it has any."""
    rows = alleles.select(*ALLELE, "line", "number").join(own, ALLELE, "left", maintain_order="left")
    rows = rows.filter(pl.col("depth").is_not_null().any().over("line"))
    rows = rows.with_columns(ref_reads=pl.col("plus_ref_reads") + pl.col("minus_ref_reads"))
    counts = {"AD": "", "ADF": "plus_", "ADR": "minus_"}
    lines = rows.group_by("line").agg(
        *(pl.max(f"{strand}ref_reads") for strand in counts.values()),
        *(_listed(pl.col(f"{strand}reads")) for strand in counts.values()),
        pl.max("depth"),
        AF=_listed(pl.col("share").cast(pl.Float64).round(4)),
        GQ=pl.col("genotype_quality").filter(_called).min(),
        doubt=pl.col("probability").filter(~IS_REJECTED).max(),
        VERDICT=_listed(pl.col("verdict")),
        NOTE=_listed(_escaped(pl.col("note"))),
    )
    ranked = rows.filter(_called).sort(_copies.is_null(), -pl.col("share"), maintain_order=True)
    carried = ranked.group_by("line").agg(_copies.first(), carried=_number)
    joined = (pl.format("{},{}", f"{strand}ref_reads", f"{strand}reads").alias(key) for key, strand in counts.items())
    return lines.join(carried, "line", "left").with_columns(joined)


def _sample_column(calls: pl.DataFrame, ploidy: Ploidy, keys: list[str]) -> pl.Series:
    copies, doubt = 2 if ploidy is Ploidy.DIPLOID else 1, pl.col("doubt")
    has_allele = pl.col("carried").is_not_null()
    has_none = (pl.col("depth") >= LEAST_DEPTHS[ploidy]) & (doubt.fill_null(0) < _LIKELY)
    plain = pl.when(has_none).then(pl.lit("/".join("0" * copies))).otherwise(pl.lit("/".join("." * copies)))
    quality = pl.when(has_allele).then("GQ").when(has_none).then(-10 * doubt.log10())
    fields = calls.with_columns(
        GT=pl.when(has_allele).then(_genotype(ploidy)).otherwise(plain),
        GQ=quality.clip(0, _MAX_GQ).round().cast(pl.Int64),
        DP="depth",
    )
    return fields.select(pl.concat_str(pl.col(keys).cast(pl.String).fill_null("."), separator=":")).to_series()


def vcf_lines(
    alleles: pl.DataFrame, variants: pl.DataFrame, ploidies: Mapping[str, Ploidy], keys: list[str], depths: Depths
) -> pl.DataFrame:
    """The `text` of the lines of some `numbered_alleles`, with each one's contig `order`, `position` and `ref`."""
    sites, columns = _sites(alleles), []
    variants = variants.join(alleles, ALLELE, "semi")
    for sample, ploidy in ploidies.items():
        calls = sites.join(_calls(alleles, variants.filter(library=sample)), "line", "left", maintain_order="left")
        if len(lacking := calls["depth"].is_null().arg_true()):
            calls = calls.with_columns(calls["depth"].clone().scatter(lacking, depths(sample, calls[lacking])))
        columns.append(_sample_column(calls, ploidy, keys))
    text = pl.concat_str("text", pl.lit(":".join(keys)), *columns, separator="\t")
    return sites.select("order", "position", "ref", text=text)
