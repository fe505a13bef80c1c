"""Every export. An entry here is all that the window's dialog, `flatgui export` and `flatengine.export` need."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic

import polars as pl

from flatengine.core.endings import ALIGNMENT_FORMATS, HIT_FORMATS, JUNCTION_FORMATS, TABLE_FORMATS, VARIANT_FORMATS
from flatengine.exports import expression, matching, placement, variants
from flatengine.exports.bedgraph import write_bedgraphs
from flatengine.exports.count_tables import with_reads_path
from flatengine.exports.report import write_figures, write_report
from flatengine.exports.request import Request, SomeRun, Written, write_rows
from flatengine.exports.sample_junctions import leafcutter_lines, star_lines, write_sample_junctions
from flatengine.exports.sashimi import write_sashimi
from flatengine.exports.splicing import write_splicing
from flatengine.exports.trimmed_reads import write_trimmed_reads
from flatengine.figures.files import FORMATS as FIGURE_FORMATS
from flatengine.figures.files import numbers_path
from flatengine.runs.kind import Kind
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.run import Run
from flatengine.smallrna.tables import Unit


@dataclass(frozen=True)
class Export(Generic[SomeRun]):
    name: str  # on the command line and in Python
    title: str  # in the window
    description: str
    run_class: type[SomeRun]  # `Run` itself for an export of all of a project's current runs together
    write: Callable[[Request[SomeRun]], Written]
    formats: tuple[str, ...] = TABLE_FORMATS
    selectable_rows: Callable[[SomeRun], pl.LazyFrame] | None = None  # among which a selection's condition chooses
    is_by_sample: bool = False  # the window also offers each sample by itself
    is_split: bool = False  # several samples get a file each, named after the one that was asked for
    is_folder: bool = False
    compares_groups: bool = False  # so it cannot be limited to a sample
    second_file: Callable[[Path], Path] | None = None  # that may be written beside the first
    suits: Callable[[SomeRun], bool] = lambda _: True  # whether the window offers it for a run

    @property
    def kind(self) -> Kind | None:
        """Of the run that it needs; None takes either or both."""
        return getattr(self.run_class, "kind", None)


def table_export(
    name: str,
    title: str,
    description: str,
    run_class: type[SomeRun],
    rows: Callable[[SomeRun, str | None], pl.LazyFrame | pl.DataFrame],
) -> Export[SomeRun]:
    """As TSV, CSV or a workbook. `rows` is given the reviewed run, and the sample if only one is wanted."""

    def write(request: Request[SomeRun]) -> Written:
        return write_rows(request, rows(request.run, request.sample))

    return Export(name, title, description, run_class, write)


def _review_export(what: str, run_class: type[SomeRun]) -> Export[SomeRun]:
    return table_export(
        f"{what}-to-review",
        f"Review of the {what}",
        f"The {what} in the order of review, each with its risk, reasons and verdict",
        run_class,
        lambda run, sample: run.review_list(what, sample).table(run.verdicts),
    )


def _splicing_export(
    name: str, title: str, description: str, scan: Callable[[PlaceRun], pl.LazyFrame]
) -> Export[PlaceRun]:
    write = partial(write_splicing, scan=scan)
    return Export(
        name,
        title,
        description,
        PlaceRun,
        write,
        selectable_rows=scan,
        compares_groups=True,
        suits=lambda run: len(run.groups) > 1,
    )


def _has_small_rnas(run: MatchRun) -> bool:
    return not run.summary.has_long_reads


def _has_variants(run: MatchRun) -> bool:
    return run.has_variants


def _small_rna_tables(unit: Unit, plural: str) -> list[Export[MatchRun]]:
    return [
        Export(
            f"{unit}-counts",
            f"Counts by {unit}",
            f"Each library's reads by {unit}: raw, per million and non-exact",
            MatchRun,
            partial(matching.write_counts, unit=unit, as_matrix=False),
            suits=_has_small_rnas,
        ),
        Export(
            f"{unit}-matrix",
            f"Count matrix by {unit}",
            f"{plural} by libraries as whole numbers and nothing else, for DESeq2 or edgeR",
            MatchRun,
            partial(matching.write_counts, unit=unit, as_matrix=True),
            suits=_has_small_rnas,
        ),
    ]


def _has_expression(run: Run) -> bool:
    return run.has_abundances and run.has_contrast


def _expression_exports(name: str, run_class: type[SomeRun], unit: str) -> list[Export[SomeRun]]:
    return [
        Export(
            name,
            f"Changes in expression by {unit}",
            f"Each {unit}'s fold change between the two groups, with its q-value and counts",
            run_class,
            partial(expression.write_expression, unit=unit),
            selectable_rows=lambda run: run.changes(unit).table().lazy(),
            compares_groups=True,
            suits=_has_expression,
        ),
        Export(
            f"{name}-matrix",
            f"Matrix and sample table by {unit}",
            "The counts of the samples that are compared, and a table of their groups and batches, for DESeq2 or edgeR",
            run_class,
            partial(expression.write_matrix, unit=unit),
            second_file=expression.sample_table_path,
            compares_groups=True,
            suits=_has_expression,
        ),
    ]


def _checks_export(run_class: type[SomeRun]) -> Export[SomeRun]:
    nouns = run_class.nouns
    return Export(
        f"{nouns.sample}-checks",
        f"Checks of the {nouns.samples}",
        f"The {nouns.samples}' measures of quality side by side, with those that are unlike the rest named",
        run_class,
        expression.write_checks,
    )


def _bedgraph_export(name: str, run_class: type[SomeRun]) -> Export[SomeRun]:
    description = f"The depth of reads along the genome, in a file for each {run_class.nouns.sample}"
    formats = "bedgraph", "bedgraph.gz"
    return Export(name, "Depth as bedGraph", description, run_class, write_bedgraphs, formats, is_split=True)


# In the order shown. Of a run's exports in one format, the first is meant where only a file's name is given.
_ALL: list[Export[Any]] = [
    Export(
        "hits",
        "Hits",
        "Each read at each of its loci",
        MatchRun,
        matching.write_hits,
        HIT_FORMATS,
        selectable_rows=MatchRun.scan_judged,
    ),
    Export(
        "corrected-reads",
        "Corrected reads",
        "Each matched read, with its miscalled flows put right",
        MatchRun,
        matching.write_hits,
        ("fasta",),
        selectable_rows=MatchRun.scan_judged,
    ),
    Export(
        "collapsed-reads",
        "Collapsed reads",
        "Each corrected sequence once, with its count",
        MatchRun,
        matching.write_collapsed,
        ("fasta",),
        selectable_rows=MatchRun.scan_judged,
        suits=_has_small_rnas,
    ),
    table_export(
        "reads", "Reads", "Every read and what became of it", MatchRun, lambda run, sample: run.hit_rows(sample).reads()
    ),
    Export(
        "variants",
        "Variants",
        "Substitutions and indels in each library, with the doubtful ones marked",
        MatchRun,
        variants.write_variants,
        VARIANT_FORMATS,
        selectable_rows=lambda run: variants.all_variants(run).lazy(),
        suits=_has_variants,
    ),
    Export(
        "consensus",
        "Consensus",
        "Each library's own sequence: the reference with its variants, and N where too few reads tell",
        MatchRun,
        variants.write_consensus,
        ("fasta",),
        suits=_has_variants,
    ),
    Export(
        "trimmed-reads",
        "Trimmed reads",
        "Every read without its key, barcode and adapters, in a file for each library",
        MatchRun,
        write_trimmed_reads,
        ("fastq", "fastq.gz"),
        is_split=True,
    ),
    table_export(
        "coverage",
        "Coverage by contig",
        "Each library's reads, breadth, depth and identity on each contig",
        MatchRun,
        MatchRun.coverage,
    ),
    table_export(
        "reference-coverage",
        "Coverage by reference",
        "The same for the genome and for each further reference as a whole",
        MatchRun,
        partial(MatchRun.coverage, by="reference"),
    ),
    *_small_rna_tables("sequence", "Sequences"),
    *_small_rna_tables("locus", "Loci"),
    *_small_rna_tables("feature", "Features"),
    *_expression_exports("locus-expression", MatchRun, "locus"),
    *_expression_exports("feature-expression", MatchRun, "feature"),
    _checks_export(MatchRun),
    _bedgraph_export("hit-bedgraph", MatchRun),
    _review_export("hits", MatchRun),
    replace(_review_export("variants", MatchRun), suits=_has_variants),
    Export(
        "junctions",
        "Junctions",
        "Splice junctions and their support",
        PlaceRun,
        placement.write_junctions,
        JUNCTION_FORMATS,
        selectable_rows=placement.junction_rows,
    ),
    Export(
        "junction-counts",
        "Junction counts",
        "Junctions by samples",
        PlaceRun,
        partial(placement.write_counts, unit="junction"),
        second_file=with_reads_path,
    ),
    Export(
        "star-junctions",
        "Junctions as STAR writes them",
        "An SJ.out.tab for each sample",
        PlaceRun,
        partial(write_sample_junctions, lines=star_lines),
        ("tsv",),
        is_split=True,
    ),
    Export(
        "leafcutter-junctions",
        "Junctions for LeafCutter",
        "A file for each sample, as regtools writes them",
        PlaceRun,
        partial(write_sample_junctions, lines=leafcutter_lines),
        ("junc",),
        is_split=True,
    ),
    _splicing_export(
        "splicing-events",
        "Splicing events",
        "Each event's share in each sample, and its change between the groups",
        PlaceRun.scan_splicing_events,
    ),
    _splicing_export(
        "splicing",
        "Splicing changes by junction",
        "The same for each junction or retained intron of those events",
        PlaceRun.scan_splicing,
    ),
    Export(
        "sashimi",
        "Sashimi figure of the surest event",
        "The plots of one splicing event, stacked by group, with each sample's share",
        PlaceRun,
        write_sashimi,
        FIGURE_FORMATS,
        second_file=numbers_path,
        compares_groups=True,
        suits=lambda run: run.has_contrast,
    ),
    Export(
        "gene-counts",
        "Gene counts",
        "Genes by samples, for DESeq2 or edgeR; needs an annotation",
        PlaceRun,
        partial(placement.write_counts, unit="gene"),
        second_file=with_reads_path,
    ),
    replace(
        table_export(
            "genes",
            "Genes",
            "Each gene's counts and TPM, and how far they rest on multireads",
            PlaceRun,
            PlaceRun.genes,
        ),
        suits=lambda run: run.has_abundances,
    ),
    *_expression_exports("expression", PlaceRun, "gene"),
    _checks_export(PlaceRun),
    _bedgraph_export("bedgraph", PlaceRun),
    Export(
        "placements",
        "Placed reads",
        "The reads, sorted and indexed for IGV, in a file for each sample",
        PlaceRun,
        placement.write_alignments,
        ALIGNMENT_FORMATS,
        is_by_sample=True,
        is_split=True,
    ),
    table_export("pairs", "Pairs", "Every pair and what became of it", PlaceRun, PlaceRun.scan_reads),
    table_export(
        "multireads",
        "Multireads",
        "Pairs with several loci, and where each was put",
        PlaceRun,
        lambda run, sample: run.scan_reads(sample).filter(pl.col("loci") > 1),
    ),
    table_export(
        "moved-multireads",
        "Moved multireads",
        "Pairs that were moved from another aligner's place, with both places",
        PlaceRun,
        PlaceRun.scan_moved,
    ),
    table_export(
        "placement-coverage",
        "Coverage by contig",
        "Each sample's reads, breadth, depth and identity on each contig",
        PlaceRun,
        PlaceRun.coverage,
    ),
    _review_export("junctions", PlaceRun),
    _review_export("multireads", PlaceRun),
    Export(
        "figures",
        "Figures",
        "A folder with each run's figures and their numbers",
        Run,
        write_figures,
        FIGURE_FORMATS,
        is_folder=True,
    ),
    Export(
        "report",
        "Report",
        "One web page with methods, settings, totals, verdicts and figures",
        Run,
        write_report,
        ("html",),
    ),
]
EXPORTS = {export.name: export for export in _ALL}


def available_exports(kinds: Collection[Kind]) -> list[Export[Any]]:
    """For a project that has runs of these kinds."""
    return [export for export in _ALL if export.kind in kinds or (kinds and not export.kind)]
