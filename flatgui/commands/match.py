"""`flatgui match`."""

import argparse
from functools import partial
from pathlib import Path

from flatengine.core.jobs import Job, Workers
from flatengine.core.settings import declared
from flatengine.exports.match_outputs import MatchOutputs
from flatengine.matcher.job import match
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.summary_text import describe_run
from flatengine.runs.kind import Kind
from flatengine.samples.given import distinct_files, samples_to_match
from flatengine.samples.table_text import describe_table
from flatgui.commands.options import add_genome, add_settings, given_settings
from flatgui.commands.run_option import add_run, check_some_output, run_and_write
from flatgui.commands.sample_options import add_samples, given_samples


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_genome(parser)
    add = parser.add_argument
    parser.usage = "%(prog)s GENOME (READS... | --samples SHEET) -o HITS.tsv [options]"
    formats = declared(MatchSettings)["reads"].help
    # With nargs="*", READS could not follow an option.
    add("reads", type=Path, nargs="+", default=[], metavar="READS", help=formats).required = False
    add("-o", "--output", type=Path, metavar="HITS.tsv", help="the hits, as the ending says")
    add("--bam", type=Path, metavar="HITS.bam", help="also write the hits as a sorted, indexed BAM file")
    add("--counts", type=Path, metavar="DIR", help="also write small-RNA loci and count tables into this folder")
    add_run(parser, add)
    add_samples(parser, "READS [barcode=BARCODE]")
    add_settings(parser, MatchSettings)


def _match(settings: MatchSettings, options: argparse.Namespace, workers: Workers) -> Job[list[str]]:
    outputs = MatchOutputs(options.output, options.bam, options.counts, options.run)
    outputs.check([*settings.inputs, options.samples])
    if outputs.is_streamed:
        return [describe_run((yield from match(settings, workers, None, options.output)))]
    is_kept = bool(options.run)
    fill = partial(match, settings, workers, for_bam=outputs.has_alignments or is_kept, indexed=is_kept)
    return (yield from run_and_write(Kind.MATCH, settings, options, fill, partial(outputs.write, workers=workers)))


def run(options: argparse.Namespace, workers: Workers) -> Job[str]:
    check_some_output(options)
    table = samples_to_match(options.reads, *given_samples(options))
    reads = distinct_files([*options.reads, *table.files])
    settings = given_settings(MatchSettings, options, genome=options.genome, reads=reads, samples=table.samples)
    summary = yield from _match(settings, options, workers)
    return "\n".join([*(describe_table(table) if table.samples else ()), *summary])
