"""`flatgui place`."""

import argparse
from functools import partial
from pathlib import Path

import polars as pl

from flatengine.annotation.reading import open_annotation
from flatengine.core.errors import FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.exports.place_outputs import PlaceOutputs
from flatengine.genome.fasta import check_fasta
from flatengine.genome.index import open_genome
from flatengine.genome.names import contig_lengths
from flatengine.junctions.comparison import MAX_TOLERANCE, found_in
from flatengine.junctions.confirmation import confirm
from flatengine.junctions.lists import read_junctions
from flatengine.placer.job import place
from flatengine.placer.settings import PlaceSettings
from flatengine.runs.kind import Kind
from flatengine.runs.placement.run import PlaceRun
from flatengine.samples.given import samples_to_place
from flatengine.samples.table import SampleTable
from flatengine.samples.table_text import describe_table
from flatgui.commands.comparison_options import add_comparison, check_comparison
from flatgui.commands.options import add_genome, add_settings, given_settings
from flatgui.commands.run_option import add_run, check_some_output, run_and_write
from flatgui.commands.sample_options import add_samples, given_samples


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_genome(parser)
    add = parser.add_argument
    parser.usage = "%(prog)s GENOME (READS [MATES] | --samples SHEET) -o PLACED.bam [options]"
    # With nargs="?", they could not follow an option.
    add("reads", type=Path, metavar="READS", help="FASTQ or FASTA, gzipped or not, SAM, BAM or CRAM").required = False
    add("mates", type=Path, metavar="MATES", help="the file of the second mates").required = False
    add_samples(parser, "READS [MATES]")

    add = parser.add_argument_group("outputs", "Tables may be .tsv, .tsv.gz, .csv or .xlsx.").add_argument
    add("-o", "--output", type=Path, metavar="PLACED.bam", help="of several samples: PLACED.NAME.bam")
    add("--junctions", type=Path, metavar="JUNCTIONS.tsv", help="the called junctions; also .bed or .gff3")
    add("--bed", type=Path, metavar="JUNCTIONS.bed", help="the same as BED12")
    add("--junction-counts", type=Path, metavar="COUNTS.tsv", help="reads by junction and sample")
    add("--gene-counts", type=Path, metavar="COUNTS.tsv", help="fragments by gene and sample; needs --annotation")
    add("--splicing", type=Path, metavar="SPLICING.tsv", help="changes between groups, by junction or retained intron")
    add("--splicing-events", type=Path, metavar="EVENTS.tsv", help="the same by event, such as a skipped exon")
    add("--expression", type=Path, metavar="CHANGES.tsv", help="genes' changes between two groups; needs --annotation")
    add_run(parser, add)

    add_comparison(parser)
    add_settings(parser, PlaceSettings)

    add = parser.add_argument_group("comparisons", "Each adds a column to the junction table.").add_argument
    add("--compare", type=Path, metavar="FILE", help="another program's junctions: BED12 or SJ.out.tab")
    add(
        "--tolerance",
        type=int,
        choices=range(MAX_TOLERANCE + 1),
        default=0,
        metavar="0-8",
        help="bases by which the ends may differ from that list's or the annotation's",
    )
    add("--confirm", type=Path, metavar="FASTA", help="ESTs or cDNAs in which to look for the junctions")


def _samples(options: argparse.Namespace) -> SampleTable:
    if options.reads and options.sample:
        raise FlatError("Give either READS [MATES] after the genome, or --sample NAME READS [MATES].")
    reads = [path for path in (options.reads, options.mates) if path]
    return samples_to_place(reads, *given_samples(options))


def _share(flags: pl.Series) -> str:
    count, total = int(flags.sum()), len(flags)
    return f"{count:,} of {total:,}" + (f" ({count / total:.1%})" if total else "")


def _compare(
    junctions: pl.DataFrame, options: argparse.Namespace, workers: Workers
) -> Job[tuple[pl.DataFrame, list[str]]]:
    """The junctions with a column for each comparison that was asked for, and lines for the summary."""
    if not (options.compare or options.confirm or (options.annotation and options.tolerance)):
        return junctions, []
    genome, lists, lines = (yield from open_genome(options.genome, workers, options.index)), {}, []
    if options.annotation:
        lists["in_annotation"] = (
            options.annotation,
            (yield from open_annotation([options.annotation], contig_lengths(genome))).introns,
        )
    if options.compare:
        lists["in_other_list"] = options.compare, read_junctions(options.compare, contig_lengths(genome))
    for column, (path, others) in lists.items():
        junctions = junctions.with_columns(found_in(junctions, others, options.tolerance).alias(column))
        theirs = _share(found_in(others, junctions, options.tolerance))
        ours = _share(junctions[column])
        lines.append(f"Junctions also in {path.name}, within {options.tolerance} bases: {ours}; of its own, {theirs}")
    if options.confirm:
        junctions = junctions.with_columns(confirmed=(yield from confirm(junctions, genome, options.confirm, workers)))
        lines.append(f"Junctions confirmed by {options.confirm.name}: {_share(junctions['confirmed'])}")
    return junctions, lines


def run(options: argparse.Namespace, workers: Workers) -> Job[str]:
    if not (changes := options.expression or options.splicing or options.splicing_events):
        check_some_output(options)
    table = _samples(options)
    settings = given_settings(PlaceSettings, options, genome=options.genome, samples=table.samples)
    if (options.gene_counts or options.expression) and not options.annotation:
        raise FlatError(f"{'--gene-counts' if options.gene_counts else '--expression'} needs --annotation.")
    check_comparison(options, settings.samples, bool(changes))
    outputs = PlaceOutputs(
        options.output,
        options.junctions,
        options.bed,
        options.junction_counts,
        options.gene_counts,
        options.run,
        splicing=options.splicing,
        splicing_events=options.splicing_events,
        expression=options.expression,
    )
    names = [sample.name for sample in settings.samples]
    outputs.check(
        names,
        [settings.genome, settings.annotation, options.compare, options.confirm, options.samples, *settings.read_files],
    )
    # What is compared at the end is refused at the start.
    if options.compare:
        read_junctions(options.compare)
    if options.confirm:
        check_fasta(options.confirm)

    def write(run: PlaceRun) -> Job[list[str]]:
        called = run.stored.junctions().filter("accepted").drop("accepted")
        junctions, lines = yield from _compare(called, options, workers)
        return [*lines, *(yield from outputs.write(run, junctions, workers))]

    fill = partial(place, settings, workers, bams=outputs.bams(names), keeps_reads=bool(options.run))
    summary = yield from run_and_write(Kind.PLACE, settings, options, fill, write, options.output or changes)
    is_told = not options.reads or options.samples or table.guesses or len(table.samples) > 1
    return "\n".join([*(describe_table(table) if is_told else ()), *summary])
