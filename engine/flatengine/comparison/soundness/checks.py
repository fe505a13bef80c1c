"""The samples side by side, with those that are unlike the rest named."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.comparison.soundness.likeness import Likeness, likeness_of
from flatengine.comparison.soundness.measuring import Measured
from flatengine.comparison.soundness.outliers import Finding, Peers, by_measure, by_strandedness
from flatengine.comparison.soundness.strays import by_counts, crossed_pairs
from flatengine.samples.table import Sample

_MAX_TOLD = 10  # samples that get a sentence each


@dataclass(frozen=True, eq=False)
class Soundness:
    measured: Measured
    likeness: Likeness | None  # of the samples that are not left out
    findings: tuple[Finding, ...]
    table: pl.DataFrame  # a row for each sample
    crossed: tuple[tuple[str, str], ...]  # samples of different groups that are alike, where replicates are not

    def sentences(self) -> list[str]:
        """What a user should know, or that there is nothing."""
        used = self.table.filter(~pl.col("left_out"))
        named = used.drop_nulls("concern")
        told = [f"{name} stands out: {concern}." for name, concern in named["sample", "concern"].iter_rows()]
        if len(told) > _MAX_TOLD:
            told[_MAX_TOLD:] = [f"So do {len(told) - _MAX_TOLD:,} more."]
        told += self.warnings()
        return told or ["No sample stands out." if len(used) > 2 else "There are too few samples for one to stand out."]

    def warnings(self) -> list[str]:
        """The sentences that are about no single sample."""
        used, told = self.table.filter(~pl.col("left_out")), []
        if self.crossed:
            pairs = ", ".join(f"{one} resembles {other}" for one, other in self.crossed[:_MAX_TOLD])
            told.append(f"The groups do not hold together: {pairs}. Labels may be swapped, or batches not given.")
        if "strandedness" in used.columns and not any(each.column == "sense" for each in self.findings):
            kinds = used["strandedness"].drop_nulls().unique().sort()
            if len(kinds) > 1:
                told.append(f"The samples differ in strandedness ({', '.join(kinds)}), which can look like a change.")
        return told


def _by_measures(measured: Measured, peers: Peers) -> Iterator[Finding]:
    for measure in measured.measures:
        values = measured.values[measure.column].cast(pl.Float64).to_numpy()
        reads = measured.values["reads"].to_numpy() if measure.is_of_input else measured.aligned
        yield from by_measure(measure, values, reads, peers)
    if "strandedness" in measured.values.columns:
        yield from by_strandedness(measured.values["strandedness"].to_list(), peers)


def _by_counts(measured: Measured, samples: Sequence[Sample], left_out: Sequence[str]) -> Iterator[Finding]:
    """A sample that is left out is judged too, so that the reason stays in view."""
    if measured.abundances and (likeness := likeness_of(measured.abundances, [each.name for each in samples])):
        peers = Peers([each for each in samples if each.name in likeness.samples], left_out)
        yield from by_counts(likeness, peers)


def _findings(measured: Measured, samples: Sequence[Sample], left_out: Sequence[str]) -> list[Finding]:
    """The reads without a barcode are bound to differ, so they are neither judged nor peers."""
    unassigned = [each.name for each in samples if each.is_unassigned]
    findings = _by_measures(measured, Peers(samples, [*left_out, *unassigned]))
    kept = [each for each in findings if each.sample not in unassigned]
    # A shallow sample's counts are mostly noise, which would also blur the others'.
    blurred = {*unassigned, *(each.sample for each in kept if each.column in ("reads", "placed", "matched"))}
    return [*kept, *_by_counts(measured, [each for each in samples if each.name not in blurred], left_out)]


def soundness_of(measured: Measured, samples: Sequence[Sample], left_out: Sequence[str]) -> Soundness:
    findings = _findings(measured, samples, left_out)
    used = [each.name for each in samples if each.name not in left_out and not each.is_unassigned]
    likeness = likeness_of(measured.abundances, used) if measured.abundances else None
    concerns: dict[str, list[str]] = {}
    for each in findings:
        concerns.setdefault(each.sample, []).append(str(each))
    labels = pl.DataFrame(
        [
            (each.name, each.group or None, each.batch or None, "; ".join(concerns.get(each.name, ())) or None)
            for each in samples
        ],
        dict.fromkeys(("sample", "group", "batch", "concern"), pl.String),
        orient="row",
    )
    table = labels.with_columns(left_out=pl.col("sample").is_in(list(left_out))).hstack(measured.values.drop("sample"))
    crossed = []
    if likeness:
        crossed = crossed_pairs(likeness, Peers([each for each in samples if each.name in likeness.samples], ()))
        first, second = np.round(likeness.components, 3).T + 0.0
        places = pl.DataFrame({"sample": likeness.samples, "pc1": first, "pc2": second})
        table = table.join(places, "sample", "left", maintain_order="left")
    return Soundness(measured, likeness, tuple(findings), table, tuple(crossed))
