"""`flatgui match`."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

from flatengine.core.errors import FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.core.settings import declared
from flatengine.exports.match_outputs import MatchOutputs
from flatengine.matcher.job import match
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.summary_text import describe_run
from flatengine.runs.kind import Kind
from flatengine.samples.given import distinct_files, samples_to_match
from flatengine.samples.table_text import describe_table
from flatgui.commands.comparison_options import add_comparison, check_comparison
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
    add("--variants", type=Path, metavar="CALLS.vcf", help="write the variants, as VCF or as the ending says")
    add("--consensus", type=Path, metavar="CONSENSUS.fa", help="write each sample's own sequence")
    add("--expression", type=Path, metavar="CHANGES.tsv", help="write the small-RNA loci's changes between two groups")
    add_run(parser, add)
    add_samples(parser, "READS [barcode=BARCODE]")
    add_comparison(parser)
    add_settings(parser, MatchSettings)


def _calling_as_needed(settings: MatchSettings, outputs: MatchOutputs) -> MatchSettings:
    if outputs.has_variants:
        if settings.call_variants == "no":
            raise FlatError("--variants and --consensus need the variants that --call-variants no leaves uncalled.")
        return replace(settings, call_variants="yes")
    is_needed = outputs.uses_variants or settings.call_variants == "yes"
    return settings if is_needed else replace(settings, call_variants="no")


def _match(settings: MatchSettings, options: argparse.Namespace, workers: Workers) -> Job[list[str]]:
    outputs = MatchOutputs(
        options.output,
        options.bam,
        options.counts,
        options.run,
        options.variants,
        options.consensus,
        options.expression,
    )
    outputs.check([*settings.inputs, options.samples])
    if outputs.is_streamed:
        return [describe_run((yield from match(settings, workers, None, options.output)))]
    settings, is_kept = _calling_as_needed(settings, outputs), bool(options.run)
    indexed = is_kept or outputs.has_variants  # their exports ask for depths
    fill = partial(match, settings, workers, for_bam=outputs.has_alignments or is_kept, indexed=indexed)
    write = partial(outputs.write, workers=workers)
    beside = options.output or options.variants or options.consensus or options.expression
    return (yield from run_and_write(Kind.MATCH, settings, options, fill, write, beside))


def run(options: argparse.Namespace, workers: Workers) -> Job[str]:
    if not (options.variants or options.consensus or options.expression):
        check_some_output(options)
    table = samples_to_match(options.reads, *given_samples(options))
    reads = distinct_files([*options.reads, *table.files])
    settings = given_settings(MatchSettings, options, genome=options.genome, reads=reads, samples=table.samples)
    check_comparison(options, table.samples, bool(options.expression), is_complete=not options.reads)
    summary = yield from _match(settings, options, workers)
    return "\n".join([*(describe_table(table) if table.samples else ()), *summary])
