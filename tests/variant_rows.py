"""Variants written by hand, and runs that are given them in place of the caller's."""

import shutil
from dataclasses import replace

import polars as pl

from flatengine.core.jobs import Workers, finish
from flatengine.core.records import save_record
from flatengine.matcher.search.references import open_references
from flatengine.matcher.stored import files
from flatengine.matcher.stored.variants import VARIANTS
from flatengine.matcher.summary import LibraryPloidy, Ploidy
from flatengine.runs.matching.run import MatchRun
from flatengine.verdicts import SCHEMA, Verdicts
from flatengine.verdicts import VARIANTS as SUBJECT


def variant(sequence, position, alt, length=1, **others):
    """A sure one, in all of 20 reads. `alt` replaces `length` bases from `position` on, as in VCF."""
    ref, end = sequence[position - 1 : position - 1 + length], position + length - 1
    kind = "substitution" if len(alt) == length else "insertion" if len(alt) > length else "deletion"
    unit = "" if kind == "substitution" else max(ref, alt, key=len)[1:]
    while unit and sequence[end : end + 1] == unit[0]:
        end, unit = end + 1, unit[1:] + unit[0]
    return {
        **{"library": "a", "reference": "genome", "contig": "chr1", "position": position, "ref": ref, "alt": alt},
        **{"kind": kind, "start": position + bool(unit), "end": end, "plus_ref_reads": 0, "minus_ref_reads": 0},
        **dict.fromkeys(("plus_depth", "minus_depth", "plus_reads", "minus_reads"), 10),
        **{"share": 1.0, "copies": 1, "genotype_quality": 60, "probability": 1 - 1e-6, "quality": 60, "called": True},
        **others,
    }


def with_variants(run, folder, rows, workers: Workers, **ploidies):
    shutil.copytree(run.folder, folder)
    variants = pl.DataFrame(rows, VARIANTS).sort("contig", "position", "library", maintain_order=True)
    writer = files.RunWriter(folder, None)
    writer.save_variants(variants)
    writer.save_effects(finish(open_references(run.settings, workers)).effects_of(variants))
    found = tuple(LibraryPloidy(name, Ploidy(ploidies.get(name, "mixed")), "as given") for name in run.sample_names)
    summary = replace(run.summary, ploidies=found)
    save_record(folder / files.SUMMARY_FILE, summary, files.FORMAT_NAME, files.FORMAT_VERSION)
    return MatchRun(folder, run.provenance)


def judged(run, *marks):
    """Each mark is a variant, its verdict and its note."""
    rows = [("\t".join(str(row[name]) for name in SUBJECT.columns), *rest, None) for row, *rest in marks]
    return run.reviewed(Verdicts(run.verdicts.frames | {SUBJECT: pl.DataFrame(rows, SCHEMA, orient="row")}))
