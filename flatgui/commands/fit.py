"""`flatgui fit`."""

import argparse
from pathlib import Path

import numpy as np

from flatengine.core.endings import output_format
from flatengine.core.files import check_outputs
from flatengine.core.jobs import Job, Workers
from flatengine.core.settings import declared
from flatengine.matcher.calibration.fitting import fit_model
from flatengine.matcher.settings import MatchSettings
from flatgui.commands.options import add_index, add_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reads", type=Path, nargs="+", metavar="READS", help="files with flow signals")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.json")
    parser.add_argument("--genome", type=Path, help="refit on the reads that match it, whose true lengths it tells")
    add_index(parser)
    add_option(parser.add_argument, declared(MatchSettings)["flow_order"])


def run(options: argparse.Namespace, workers: Workers) -> Job[str]:
    check_outputs([options.output], [*options.reads, options.genome])
    output_format(options.output, "a signal model", ("json",))
    model = yield from fit_model(options.reads, workers, options.genome, options.index, options.flow_order)
    model.save(options.output)
    flows, lengths = sum(sum(nucleotide.observed) for nucleotide in model.nucleotides), np.arange(1, 5)
    lines = [f"Fitted to {flows:,} flows.", "base\tlength\tmean\tspread\tmiscalled"]
    for base, nucleotide in enumerate(model.nucleotides):
        rows = zip(lengths, nucleotide.means, nucleotide.spreads, model.miscall_rates(base, lengths), strict=True)
        lines += [
            f"{'ACGT'[base]}\t{length}\t{mean:.3f}\t{spread:.3f}\t{rate:.2%}" for length, mean, spread, rate in rows
        ]
    return "\n".join(lines)
