"""`flatgui match`."""

import argparse
import sys
from pathlib import Path

from flatengine.core.jobs import Job, Workers
from flatengine.exports.match_outputs import MatchOutputs
from flatengine.matcher.job import match
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.matcher.summary_text import describe_run
from flatengine.samples.filling import check_single
from flatengine.samples.guessing import guess_libraries
from flatengine.samples.table import SampleTable
from flatengine.samples.table_text import describe_table
from flatgui.commands.options import add_flow_order, add_genome, positive_integer, positive_number
from flatgui.commands.sample_options import add_samples, chosen_samples
from flatgui.commands.scratch import scratch_beside


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_genome(parser)
    add = parser.add_argument
    parser.usage = "%(prog)s GENOME (READS... | --samples SHEET) -o HITS.tsv [options]"
    formats = "SFF, Ion or Ultima BAM, text flowgrams, FASTQ or FASTA"
    # With nargs="*", READS could not follow an option.
    add("reads", type=Path, nargs="+", default=[], metavar="READS", help=formats).required = False
    add("-o", "--output", type=Path, required=True, metavar="HITS.tsv", help="the hits, as the ending says")
    add("--bam", type=Path, metavar="HITS.bam", help="also write the hits as a sorted, indexed BAM file")
    add("--counts", type=Path, metavar="DIR", help="also write small-RNA loci and count tables into this folder")
    add_samples(parser, "READS [barcode=BARCODE]")

    add = parser.add_argument_group("references").add_argument
    add("--reference", type=Path, action="append", default=[], metavar="FASTA", help="search this too (repeatable)")
    add("--annotation", type=Path, action="append", default=[], metavar="FILE", help="label the hits (repeatable)")

    library = parser.add_argument_group("library", "Whatever is not given is found from the reads.")
    add = library.add_argument
    add("--adapter5", metavar="SEQ", help="the 5' adapter, or 'none'")
    add("--adapter3", metavar="SEQ", help="the 3' adapter, or 'none'")
    add("--barcodes", metavar="LIST", help="MID, RL, IonXpress, a sample sheet, or 'none'")
    add("--random-bases", type=int, nargs=2, choices=range(33), metavar=("N5", "N3"), help="beside the adapters")
    add("--model", type=Path, metavar="MODEL.json", help="a signal model from `flatgui fit`")
    add_flow_order(parser)

    add = parser.add_argument_group("which hits").add_argument
    add("--min-length", type=positive_integer, default=MatchSettings.min_length, metavar="N", help="default: 18")
    add(
        "--e-value",
        type=positive_number(sys.float_info.max, "above 0, such as 0.001 or 1e-3"),
        metavar="E",
        help="cut on the E-value, not on the likelihood ratio",
    )
    add("--null", choices=("markov", "paper"), default="markov", help="the null model of scores and E-values")
    add("--all-loci", action="store_true", help="every locus above the cut, not only those near a read's best")
    add("--keep", choices=("all", "exact", "non-exact"), default="all", help="non-exact: reads with no exact hit")


def _samples(options: argparse.Namespace) -> SampleTable:
    """Empty where only READS are given, which the job names by itself."""
    if options.reads and not (options.sample or options.samples):
        return SampleTable()
    table = chosen_samples(options, list(dict.fromkeys(options.reads)), guess_libraries, pair=False)
    check_single(table)
    return table


def _settings(options: argparse.Namespace, table: SampleTable) -> MatchSettings:
    return MatchSettings(
        genome=options.genome,
        reads=tuple(dict.fromkeys([*options.reads, *table.files])),
        references=tuple(options.reference),
        annotations=tuple(options.annotation),
        index=options.index,
        model=options.model,
        adapter5=options.adapter5,
        adapter3=options.adapter3,
        barcodes=options.barcodes,
        random_bases=options.random_bases and tuple(options.random_bases),
        flow_order=options.flow_order,
        min_length=options.min_length,
        e_value=options.e_value,
        null=options.null,
        all_loci=options.all_loci,
        keep=options.keep,
        samples=table.samples,
    )


def _match(settings: MatchSettings, options: argparse.Namespace, workers: Workers) -> Job[str]:
    inputs = [*settings.inputs, *filter(None, [options.samples])]
    outputs = MatchOutputs(options.output, options.bam, options.counts)
    outputs.check(inputs)
    if outputs.is_streamed:
        return describe_run((yield from match(settings, workers, None, options.output)))
    with scratch_beside(options.output) as folder:
        summary = yield from match(settings, workers, folder, for_bam=outputs.has_alignments)
        notes = yield from outputs.write(StoredMatch(folder), workers)
    return "\n".join([describe_run(summary), *notes])


def run(options: argparse.Namespace, workers: Workers) -> Job[str]:
    table = _samples(options)
    summary = yield from _match(_settings(options, table), options, workers)
    return "\n".join([*(describe_table(table) if table.samples else ()), summary])
