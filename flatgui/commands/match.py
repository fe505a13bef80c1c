"""`flatgui match`."""

import argparse
from pathlib import Path

from flatengine.core.jobs import Job, Workers
from flatengine.core.settings import declared
from flatengine.exports.match_outputs import MatchOutputs
from flatengine.matcher.job import match
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.matcher.summary_text import describe_run
from flatengine.samples.filling import check_single
from flatengine.samples.guessing import guess_libraries
from flatengine.samples.table import SampleTable
from flatengine.samples.table_text import describe_table
from flatgui.commands.options import add_genome, add_settings, given_settings
from flatgui.commands.sample_options import add_samples, chosen_samples
from flatgui.commands.scratch import scratch_beside


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_genome(parser)
    add = parser.add_argument
    parser.usage = "%(prog)s GENOME (READS... | --samples SHEET) -o HITS.tsv [options]"
    formats = declared(MatchSettings)["reads"].help
    # With nargs="*", READS could not follow an option.
    add("reads", type=Path, nargs="+", default=[], metavar="READS", help=formats).required = False
    add("-o", "--output", type=Path, required=True, metavar="HITS.tsv", help="the hits, as the ending says")
    add("--bam", type=Path, metavar="HITS.bam", help="also write the hits as a sorted, indexed BAM file")
    add("--counts", type=Path, metavar="DIR", help="also write small-RNA loci and count tables into this folder")
    add_samples(parser, "READS [barcode=BARCODE]")
    add_settings(parser, MatchSettings)


def _samples(options: argparse.Namespace) -> SampleTable:
    """Empty where only READS are given, which the job names by itself."""
    if options.reads and not (options.sample or options.samples):
        return SampleTable()
    table = chosen_samples(options, list(dict.fromkeys(options.reads)), guess_libraries, pair=False)
    check_single(table)
    return table


def _settings(options: argparse.Namespace, table: SampleTable) -> MatchSettings:
    reads = dict.fromkeys([*options.reads, *table.files])
    return given_settings(MatchSettings, options, genome=options.genome, reads=reads, samples=table.samples)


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
