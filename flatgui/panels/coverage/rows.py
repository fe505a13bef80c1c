"""The rows of the tables of coverage, a strip of each contig's depth, and what they amount to in words."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray
from flatengine.genome.locus import Locus
from flatengine.runs.run import Run
from flatengine.tracks.view import RegionView
from flatgui.panels.formats import depth_text, percent_text

KEY = ("sample", "reference", "contig")
_WHOLE = 0.95  # the breadth from which a contig is said to be whole. A guess, which allows for its ends.
_SMALL_PART = 1 / 3  # of a contig
_STRAYS = 0.02  # of a contig's depth, on either side of that part. A guess.
_STRIPS, _BINS = 200, 90  # so many contigs, those with most reads, get a strip of so many bars


@dataclass(frozen=True)
class CoverageRows:
    contigs: pl.DataFrame
    references: pl.DataFrame  # with each one's `share` of its sample's matched reads
    strips: dict[tuple[str, ...], FloatArray]  # by KEY: heights from 0 to 1, on one scale for each sample
    reaches: dict[tuple[str, ...], Locus]  # by KEY: the range with nearly all reads, if that is a small part

    @classmethod
    def of(cls, run: Run) -> "CoverageRows":
        """Within a sample, the reference with most reads comes first."""
        contigs, references = run.coverages()
        order = pl.col("sample").cast(pl.Enum(run.sample_names)), -pl.col("reads").sum().over("sample", "reference")
        contigs, references = (rows.sort(order, maintain_order=True) for rows in (contigs, references))
        share = (pl.col("reads") / pl.col("reads").sum().over("sample")).fill_nan(None)
        views = _views(run, contigs)
        reaches = {key: reach for key, view in views.items() if (reach := _reach(view))}
        return cls(contigs, references.with_columns(share=share), _strips(views), reaches)

    def words(self, sample: str) -> str:
        """Which reference a sample is nearest to, and how much of that was read."""
        references = self.references.filter(sample=sample)
        if not references["reads"].sum():
            return "No read was matched."
        best = references.row(0, named=True)
        lead = f"{percent_text(best['share'])} of the matched reads fit {best['reference']} best,"
        lead = lead if len(references) > 1 else "The reads match the reference"
        breadths = self.contigs.filter(sample=sample, reference=best["reference"])["breadth"]
        whole = f" Contigs covered to {_WHOLE:.0%} or more: {(breadths >= _WHOLE).sum():,} of {best['contigs']:,}."
        cover = f"at {percent_text(best['identity'] or 0)} identity, and cover {percent_text(best['breadth'])} of it"
        if 0 < best["breadth"] < _WHOLE:
            cover += f", at a mean depth of {depth_text(best['mean_depth'] / best['breadth'])} there"
        return f"{lead} {cover}.{whole if best['contigs'] > 1 else ''}"


def _views(run: Run, contigs: pl.DataFrame) -> dict[tuple[str, ...], RegionView]:
    keys = contigs.filter(pl.col("reads") > 0).top_k(_STRIPS, by="reads").select(KEY).iter_rows()
    return {
        (sample, reference, contig): run.region_view(contig, [sample], bins=_BINS, max_reads=0, reference=reference)
        for sample, reference, contig in keys
    }


def _strips(views: dict[tuple[str, ...], RegionView]) -> dict[tuple[str, ...], FloatArray]:
    """By the square root, so that a shallow stretch is not taken for a gap."""
    depths, deepest = {key: view.depth.sum(axis=0).clip(0) for key, view in views.items()}, dict[str, float]()
    for (sample, *_), depth in depths.items():
        deepest[sample] = max(deepest.get(sample, 1e-9), depth.max())
    return {key: np.sqrt(depth / deepest[key[0]]) for key, depth in depths.items()}


def _reach(view: RegionView) -> Locus | None:
    summed = view.depth.sum(axis=0).clip(0).cumsum()
    first, last = summed.searchsorted(summed[-1] * np.array([_STRAYS, 1 - _STRAYS]))
    if not summed[-1] or last - first > _SMALL_PART * len(summed):
        return None
    return Locus(view.locus.contig, int(view.edges[max(first - 1, 0)]), int(view.edges[min(last + 2, len(summed))]) - 1)
