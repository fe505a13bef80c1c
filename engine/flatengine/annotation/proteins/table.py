"""The columns of variants' effects. A row is one allele in one gene; an allele's most severe comes first."""

import polars as pl

from flatengine.annotation.proteins.changes import Effect

ALLELE = ("reference", "contig", "position", "ref", "alt")
OPEN_FRAME = "ORF"  # the `gene_name` of a contig's one long open reading frame, which has no `transcript`
EFFECTS = pl.Schema(
    {
        **dict.fromkeys(("reference", "contig"), pl.String()),
        "position": pl.Int64(),
        **dict.fromkeys(("ref", "alt", "gene", "gene_name", "transcript"), pl.String()),
        "effect": pl.Enum([effect.value for effect in Effect]),
        "protein_change": pl.String(),
        # Of a substitution in a codon:
        "residue": pl.Int32(),
        **dict.fromkeys(("codon", "new_codon"), pl.String()),
        "genetic_code": pl.Int8(),
    }
)
