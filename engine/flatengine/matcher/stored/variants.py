"""The columns of a run's variants. A row is one allele in one library, left-aligned as in VCF."""

import polars as pl

from flatengine.verdicts import Verdict

VARIANT_KIND = pl.Enum(["substitution", "insertion", "deletion"])
VARIANTS = pl.Schema(
    {
        "library": pl.String(),
        "reference": pl.String(),
        "contig": pl.String(),
        "position": pl.Int64(),  # as VCF's POS: for an insertion or a deletion, the base before it
        "ref": pl.String(),
        "alt": pl.String(),
        "kind": VARIANT_KIND,
        # The substituted base, or the whole run or repeat within which an indel could lie. For an insertion that
        # lengthens none, the two bases beside it.
        "start": pl.Int64(),
        "end": pl.Int64(),
        # Null unless only the length of one run changes, which may be from 0 or to 0.
        "run_base": pl.String(),
        "ref_length": pl.Int32(),
        "alt_length": pl.Int32(),
        # Reads that span the site; those that by themselves favour this allele; and those that favour the reference's.
        **dict.fromkeys(("plus_depth", "minus_depth", "plus_reads", "minus_reads"), pl.Int64()),
        **dict.fromkeys(("plus_ref_reads", "minus_ref_reads"), pl.Int64()),
        "share": pl.Float32(),  # of the molecules, if the variant is real; it allows for miscalls
        "copies": pl.Int8(),  # if it is real: 1 or 2 of a diploid's, 1 of a haploid's, or null for a minority
        "genotype_quality": pl.Float32(),  # the Phred value of `copies` being wrong, or the variant
        "probability": pl.Float64(),  # that the sample has the allele
        "quality": pl.Float32(),  # the Phred value of 1 − probability, which keeps its digits near 1
        "called": pl.Boolean(),
    }
)

# Of rows that have their verdicts.
IS_REJECTED = pl.col("verdict").eq_missing(Verdict.REJECTED.value)
IS_CALLED = pl.col("verdict").eq_missing(Verdict.ACCEPTED.value) | pl.col("called") & ~IS_REJECTED
