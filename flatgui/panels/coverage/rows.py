"""The rows of the tables of coverage, a strip of each contig's depth, and what they amount to in words."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray
from flatengine.runs.run import Run
from flatgui.panels.formats import percent_text

KEY = ("sample", "reference", "contig")
_WHOLE = 0.95  # the breadth from which a contig is said to be whole. A guess, which allows for its ends.
_STRIPS, _BINS = 200, 90  # so many contigs, those with most reads, get a strip of so many bars


@dataclass(frozen=True)
class CoverageRows:
    contigs: pl.DataFrame
    references: pl.DataFrame  # with each one's `share` of its sample's matched reads
    strips: dict[tuple[str, ...], FloatArray]  # by KEY: heights from 0 to 1, on one scale for each sample

    @classmethod
    def of(cls, run: Run) -> "CoverageRows":
        """Within a sample, the reference with most reads comes first."""
        contigs, references = run.coverages()
        order = pl.col("sample").cast(pl.Enum(run.sample_names)), -pl.col("reads").sum().over("sample", "reference")
        contigs, references = (rows.sort(order, maintain_order=True) for rows in (contigs, references))
        share = (pl.col("reads") / pl.col("reads").sum().over("sample")).fill_nan(None)
        return cls(contigs, references.with_columns(share=share), _strips(run, contigs))

    def words(self, sample: str) -> str:
        """Which reference a sample is nearest to, and how much of that was read."""
        references = self.references.filter(sample=sample)
        if not references["reads"].sum():
            return "No read was matched."
        best = references.row(0, named=True)
        part = f"{percent_text(best['share'])} of the matched reads" if len(references) > 1 else "The reads"
        lead = f"{part} fit {best['reference']}{' best' * (len(references) > 1)}"
        breadths = self.contigs.filter(sample=sample, reference=best["reference"])["breadth"]
        whole = f" Contigs covered to {_WHOLE:.0%} or more: {(breadths >= _WHOLE).sum():,} of {best['contigs']:,}."
        cover = f"at {percent_text(best['identity'] or 0)} identity, and cover {percent_text(best['breadth'])} of it."
        return f"{lead}, {cover}{whole if best['contigs'] > 1 else ''}"


def _strips(run: Run, contigs: pl.DataFrame) -> dict[tuple[str, ...], FloatArray]:
    """By the square root, so that a shallow stretch is not taken for a gap."""
    strips: dict[tuple[str, ...], FloatArray] = {}
    for (sample,), rows in contigs.filter(pl.col("reads") > 0).top_k(_STRIPS, by="reads").group_by("sample"):
        depths = {
            (sample, reference, contig): run.region_view(
                contig, [sample], bins=_BINS, max_reads=0, reference=reference
            ).depth.sum(axis=0)
            for reference, contig in rows["reference", "contig"].iter_rows()
        }
        deepest = max(max(each.max() for each in depths.values()), 1e-9)
        strips |= {key: np.sqrt(each.clip(0) / deepest) for key, each in depths.items()}
    return strips
