"""A run's variants in sentences and totals."""

import polars as pl

from flatengine.annotation.proteins.table import OPEN_FRAME
from flatengine.core.words import counted
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.matcher.summary import MatchSummary, Ploidy
from flatengine.runs.methods import by_name

_KINDS = ("substitution", "insertion", "deletion")
_called = pl.col("called")


def variant_totals(summary: MatchSummary, variants: pl.DataFrame) -> pl.DataFrame:
    """For each `library`: its `ploidy` and the `reason`, the called variants of each kind, and the `doubtful`."""
    rows = [(each.library, each.ploidy.value, each.reason) for each in summary.ploidies]
    libraries = pl.DataFrame(rows, dict.fromkeys(("library", "ploidy", "reason"), pl.String), orient="row")
    counts = variants.group_by("library").agg(
        *((_called & (pl.col("kind") == kind)).sum().alias(kind) for kind in _KINDS),
        minority=(_called & pl.col("copies").is_null()).sum(),
        doubtful=(~_called).sum(),
    )
    return libraries.join(counts, "library", "left", maintain_order="left").fill_null(0)


def _amounts(totals: dict[str, int]) -> str:
    substitutions, insertions, deletions = (counted(totals[kind], kind) for kind in _KINDS)
    minority = f", {totals['minority']:,} of them in a minority" * bool(totals["minority"])
    return f"{substitutions}, {insertions} and {deletions}{minority}; {totals['doubtful']:,} more in doubt"


def open_frame_note(run: StoredMatch) -> list[str]:
    frames = run.variant_effects().filter(pl.col("transcript").is_null(), gene_name=OPEN_FRAME)["gene"].unique()
    if frames.is_empty():
        return []
    which = f", {frames[0]}" if len(frames) == 1 else f" of each of {len(frames):,} contigs"
    return [f"For want of an annotation, changes to the protein are those of the one long open reading frame{which}."]


def variant_lines(run: StoredMatch) -> list[str]:
    """For the command's summary."""
    lines = [
        f"Variants of {row['library']}: {_amounts(row)}\n  {row['ploidy']}: {row['reason']}"
        for row in variant_totals(run.summary, run.variants()).iter_rows(named=True)
    ]
    return [*lines, *open_frame_note(run)]


def variant_outcome(run: StoredMatch) -> list[str]:
    """In all libraries together."""
    totals = variant_totals(run.summary, run.variants())
    return [f"Variants: {_amounts(totals.sum().row(0, named=True))}."] if len(totals) else []


def variant_methods(run: StoredMatch) -> list[str]:
    summary = run.summary
    if not summary.ploidies:
        return []
    words = {Ploidy.MIXED: "haploid with minority alleles"}
    ploidies = by_name(((each.library, words.get(each.ploidy, each.ploidy)) for each in summary.ploidies), "for")
    origin = "given by the user" if summary.settings.ploidy else "inferred from the reads"
    return [
        "Substitutions and indels were called in each library from the pooled likelihoods of its reads, allowing for "
        "errors that recur at a site and on a strand.",
        f"The ploidy, {origin}, was {ploidies}.",
        *open_frame_note(run),
    ]
