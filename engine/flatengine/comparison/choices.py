"""The contrast, the samples left out, and groups given later. As verdicts, they are saved and undone alike."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from flatengine.comparison.design import Contrast, Design, design_of, group_names
from flatengine.samples.table import Sample
from flatengine.verdicts import CONTRASTS, SAMPLES, Verdict, Verdicts, VerdictSubject


def left_out(verdicts: Verdicts, job: str, samples: Sequence[Sample]) -> list[str]:
    rejected = verdicts.keys(SAMPLES, "verdict").filter(job=str(job), verdict=Verdict.REJECTED.value)["sample"]
    return [each.name for each in samples if each.name in rejected]


def relabelled(verdicts: Verdicts, run_name: str, samples: tuple[Sample, ...]) -> tuple[Sample, ...]:
    """With the groups and batches that were given to this run after it was made. A later run has its own."""
    if not verdicts.frames[SAMPLES]["choice"].count():
        return samples
    chosen = ((name, *text.split("\t")) for name, _, text in verdicts.keys(SAMPLES, "choice").iter_rows())
    labels = {name: (group, batch) for name, run, group, batch in chosen if run == run_name}
    return tuple(
        replace(each, group=labels[each.name][0], batch=labels[each.name][1]) if each.name in labels else each
        for each in samples
    )


def labels_edit(job: str, run_name: str, samples: Sequence[Sample]) -> dict[VerdictSubject, pl.DataFrame]:
    rows = [(each.name, str(job), f"{run_name}\t{each.group}\t{each.batch}") for each in samples]
    return {SAMPLES: pl.DataFrame(rows, ["sample", "job", "choice"], orient="row").select(SAMPLES.key, "choice")}


def _chosen(verdicts: Verdicts, job: str) -> list[list[str]]:
    return [each.split("\t") for each in verdicts.keys(CONTRASTS, "choice").filter(job=str(job))["choice"]]


def has_chosen(verdicts: Verdicts, job: str) -> bool:
    return bool(_chosen(verdicts, job))


def chosen_design(verdicts: Verdicts, job: str, samples: Sequence[Sample]) -> Design:
    """A contrast whose groups have no samples any more gives way to the default."""
    absent = left_out(verdicts, job, samples)
    kept = _chosen(verdicts, job)
    stands = kept and set(kept[0]) <= set(group_names(samples, absent))
    return design_of(samples, kept[0] if stands else None, absent)


def contrast_edit(job: str, contrast: Contrast) -> dict[VerdictSubject, pl.DataFrame]:
    return {CONTRASTS: pl.DataFrame({"key": [str(job)], "choice": ["\t".join(contrast)]})}


def left_out_edit(job: str, samples: Iterable[str], absent: Iterable[str]) -> dict[VerdictSubject, pl.DataFrame]:
    """Of these samples, just the `absent` are left out."""
    rows = pl.DataFrame({"sample": list(samples)}, {"sample": pl.String}).with_columns(job=pl.lit(str(job)))
    verdict = pl.when(pl.col("sample").is_in(list(absent))).then(pl.lit(Verdict.REJECTED.value))
    return {SAMPLES: rows.select(SAMPLES.key, verdict=verdict)}
