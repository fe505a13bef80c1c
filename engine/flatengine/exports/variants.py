"""The writers of variants and of the consensus."""

import polars as pl

from flatengine.core.errors import FlatError
from flatengine.exports.request import Request, Written, write_rows
from flatengine.runs.matching.run import MatchRun
from flatengine.verdicts import VARIANTS


def _check_called(run: MatchRun) -> None:
    if not run.has_variants:
        raise FlatError("No variants were called in this run; match the reads again with Call variants set to yes.")


def all_variants(run: MatchRun, sample: str | None = None) -> pl.DataFrame:
    return run.variants(sample, include_rejected=True, include_uncalled=True)


def _selected(request: Request[MatchRun]) -> pl.LazyFrame | None:
    """None for no choice of rows. Those on screen keep their order, but are taken from the run."""
    rows, selection = all_variants(request.run, request.sample).lazy(), request.selection
    if selection.shown is not None:
        return selection.shown.select(VARIANTS.columns).join(rows, VARIANTS.columns, maintain_order="left")
    return None if selection.condition is None else rows.filter(selection.condition)


def write_variants(request: Request[MatchRun]) -> Written:
    """Tables mark the rejected variants, and VCF leaves them out. Both mark the doubtful ones."""
    _check_called(request.run)
    rows = _selected(request)
    if request.format == "vcf":
        from flatengine.exports.vcf import write_vcf

        return write_vcf(request.run, request.path, request.sample, rows)
    return write_rows(request, all_variants(request.run, request.sample) if rows is None else rows)


def write_consensus(request: Request[MatchRun]) -> Written:
    from flatengine.exports import consensus

    _check_called(request.run)
    return consensus.write_consensus(request.run, request.path, request.workers, request.sample)
