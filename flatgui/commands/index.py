"""`flatgui index`."""

import argparse

from flatengine.core.jobs import Job, Workers
from flatengine.core.words import counted
from flatengine.genome.index import open_genome
from flatgui.commands.options import add_genome, add_index


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_genome(parser)
    add_index(parser)


def run(options: argparse.Namespace, workers: Workers) -> Job[str]:
    genome = yield from open_genome(options.genome, workers, options.index)
    return f"{genome.path.name} is indexed: {genome.lengths.sum():,} bases in {counted(len(genome.names), 'sequence')}."
