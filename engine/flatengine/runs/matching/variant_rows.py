"""A run's variants under the verdicts, each with its gene and its change to the protein."""

import polars as pl

from flatengine.annotation.proteins.changes import codon_change
from flatengine.annotation.proteins.table import ALLELE, EFFECTS
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.matcher.stored.variants import IS_CALLED
from flatengine.matcher.summary import Ploidy
from flatengine.verdicts import VARIANTS, Verdicts

# A substitution with this share is taken to lie on the molecules of any other in its codon. A guess: it leaves out
# heterozygous ones, whose phase is not known.
_FIXED_SHARE = 0.75
# Reads that a position needs before the lack of a variant there means the reference's base. Measured by thinning
# real reads: at these depths the caller finds nearly every haploid substitution, and nine in ten heterozygous ones.
LEAST_DEPTHS = {Ploidy.HAPLOID: 3, Ploidy.MIXED: 3, Ploidy.DIPLOID: 10}
_CODON = ("library", "reference", "contig", "gene", "transcript", "residue")
_FIRST = (*VARIANTS.columns, "kind", "change", "depth", "reads", "share", "genotype", "probability", "called")
_LABELS = ("gene", "gene_name", "effect", "protein_change", "transcript", "other_effects")


def _change() -> pl.Expr:
    """As C → T, A×6 → A×7, ins GT or del GT."""
    gained, lost = pl.col("alt").str.slice(1), pl.col("ref").str.slice(1)
    return (
        pl.when(pl.col("ref_length") > 0, pl.col("alt_length") > 0)
        .then(pl.format("{}×{} → {}×{}", "run_base", "ref_length", "run_base", "alt_length"))
        .when(kind="insertion")
        .then(pl.format("ins {}", gained))
        .when(kind="deletion")
        .then(pl.format("del {}", lost))
        .otherwise(pl.format("{} → {}", "ref", "alt"))
    )


def _genotype(run: StoredMatch) -> pl.Expr:
    ploidies = {each.library: each.ploidy.value for each in run.summary.ploidies}
    ploidy, copies = pl.col("library").replace(ploidies), pl.col("copies")
    return (
        pl.when(copies.is_null())
        .then(pl.lit("minority"))
        .when(ploidy == Ploidy.DIPLOID.value)
        .then(pl.when(copies == 1).then(pl.lit("heterozygous")).otherwise(pl.lit("homozygous")))
        .otherwise(ploidy.replace(Ploidy.MIXED.value, "majority"))
    )


def _joint_codon(codon: str, own: str, others: list[str]) -> str:
    return "".join(next((new[n] for new in (own, *others) if new[n] != base), base) for n, base in enumerate(codon))


def _with_joint_codons(effects: pl.DataFrame) -> pl.DataFrame:
    """Substitutions in one codon make one amino acid, which may be neither of those that they would make alone."""
    coding = effects.with_row_index("effect_row").drop_nulls("residue")
    fixed = coding.filter("is_fixed").select(*_CODON, there="position", others="new_codon")
    pairs = coding.join(fixed, _CODON, nulls_equal=True).filter(pl.col("position") != pl.col("there"))
    if pairs.is_empty():
        return effects
    codons = pairs.group_by("effect_row", "residue", "codon", "new_codon", "genetic_code").agg("others")
    changes = [
        (row, change.effect.value, change.protein_change)
        for row, residue, codon, own, code, others in codons.iter_rows()
        for change in [codon_change(residue, codon, _joint_codon(codon, own, others), code)]
    ]
    schema = {"effect_row": pl.UInt32(), "effect": EFFECTS["effect"], "protein_change": pl.String()}
    joint = pl.DataFrame(changes, schema, orient="row")
    return effects.with_row_index("effect_row").update(joint, "effect_row").drop("effect_row")


def _labels(variants: pl.DataFrame, effects: pl.DataFrame) -> pl.DataFrame:
    """By `row`: the most severe effect, and in words those on other genes' proteins."""
    rows = variants.select("row", "library", *ALLELE, is_fixed=IS_CALLED & (pl.col("share") >= _FIXED_SHARE))
    found = _with_joint_codons(rows.join(effects, ALLELE, maintain_order="left_right"))
    found = found.sort("row", "effect", maintain_order=True).with_columns(leads=pl.col("row").is_first_distinct())
    words = pl.format("{} {} ({})", "gene_name", "protein_change", pl.col("effect").cast(pl.String))
    others = found.filter(~pl.col("leads")).drop_nulls("protein_change").select("row", other_effects=words)
    others = others.group_by("row").agg(pl.col("other_effects").str.join("; "))
    return found.filter("leads").join(others, "row", "left").select("row", *_LABELS)


def variant_rows(run: StoredMatch, verdicts: Verdicts, library: str | None = None) -> pl.DataFrame:
    """Every variant, with its `verdict` and `note`. `called` is still the run's own answer; see IS_CALLED."""
    variants = run.variants().lazy()
    rows = verdicts.apply(VARIANTS, variants.filter(library=library) if library else variants).collect()
    rows = rows.with_row_index("row").with_columns(
        depth=pl.col("plus_depth") + pl.col("minus_depth"),
        reads=pl.col("plus_reads") + pl.col("minus_reads"),
        change=_change(),
        genotype=_genotype(run),
    )
    rows = rows.join(_labels(rows, run.variant_effects()), "row", "left", maintain_order="left")
    return rows.select(*_FIRST, *_LABELS, pl.exclude(*_FIRST, *_LABELS, "row"))
