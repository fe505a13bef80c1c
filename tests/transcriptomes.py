"""Small genomes with genes in them, and placement runs on reads from those."""

import numpy as np
import polars as pl
import pysam

from flatengine.core.bases import reverse_complement
from flatengine.core.jobs import finish
from flatengine.placer.job import place
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.samples.table import Lane, Sample
from flatengine.simulator.pairs import Transcript, write_fastq
from flatengine.simulator.sequences import random_bases
from flatengine.verdicts import JUNCTIONS, PLACEMENTS, SCHEMA, Verdicts


class Builder:
    """Lays genes and other sequences one after another on one contig."""

    def __init__(self, seed=0, contig="chr1"):
        self.rng, self.contig = np.random.default_rng(seed), contig
        self.sequence, self.transcripts = self.random(500), []

    def random(self, length):
        return random_bases(length, self.rng)

    def intron(self, length, motif=("GT", "AG")):
        return f"{motif[0]}AAGT{self.random(length - 18)}TTTCTTTTTC{motif[1]}"

    def parts(self, exons, introns=()):
        """Exons and introns in turn, of the given lengths."""
        parts = [self.random(exons[0])]
        for intron, exon in zip(introns, exons[1:], strict=True):
            parts += [self.intron(intron), self.random(exon)]
        return parts

    def add(self, parts, expression=1.0, strand="+"):
        """Lay a gene. Returns its transcript."""
        parts = parts if strand == "+" else [reverse_complement(part) for part in parts[::-1]]
        edges = (len(self.sequence) + np.cumsum([0, *map(len, parts)])).tolist()
        exons = tuple((start + 1, end) for start, end in zip(edges[::2], edges[1::2], strict=True))
        self.transcripts.append(Transcript(f"gene{len(self.transcripts)}", self.contig, strand, exons, expression))
        self.sequence += "".join(parts) + self.random(700)
        return self.transcripts[-1]

    @property
    def contigs(self):
        return {self.contig: self.sequence}

    def write_annotation(self, path, contig=None):
        lines = (
            f'{contig or each.contig}\tt\texon\t{start}\t{end}\t.\t{each.strand}\t.\tgene_id "{each.name}"; '
            f'transcript_id "{each.name}.1";\n'
            for each in self.transcripts
            for start, end in each.exons
        )
        path.write_text("".join(lines))
        return path


def introns_of(transcript):
    exons = transcript.exons
    return [(transcript.contig, exons[at][1] + 1, exons[at + 1][0] - 1) for at in range(len(exons) - 1)]


def mutated(sequence, *places):
    letters = list(sequence)
    for at in places:
        letters[at] = "CGTA"["ACGT".index(letters[at])]
    return "".join(letters)


def lane_of(folder, pairs, name="reads"):
    lane = Lane(folder / f"{name}_1.fq", folder / f"{name}_2.fq")
    write_fastq(lane.reads, lane.mates, pairs)
    return lane


def single_lane(folder, sequences):
    """The reads are named by their numbers."""
    lines = (f"@{number}\n{bases}\n+\n{'5' * len(bases)}\n" for number, bases in enumerate(sequences))
    (folder / "single.fq").write_text("".join(lines))
    return Lane(folder / "single.fq")


def run_placement(genome, lane, folder, workers, **options):
    """The run, and the BAM records by name and mate (0 or 1)."""
    (folder / "run").mkdir(parents=True)
    settings = PlaceSettings(genome.path, (Sample("s", (lane,)),), index=genome.path.with_name("index"), **options)
    finish(place(settings, workers, folder / "run", {"s": folder / "placed.bam"}))
    return StoredPlacement(folder / "run"), read_bam(folder / "placed.bam")


def verdicts_of(rejected=(), accepted=(), chosen=()):
    """Junctions are (contig, start, end), and choices (sample, read, place)."""
    judged = [(each, "rejected") for each in rejected] + [(each, "accepted") for each in accepted]
    junctions = [("\t".join(map(str, junction)), verdict, None, None) for junction, verdict in judged]
    choices = [(f"{sample}\t{read}", None, None, place) for sample, read, place in chosen]
    frames = {JUNCTIONS: junctions, PLACEMENTS: choices}
    return Verdicts(Verdicts().frames | {key: pl.DataFrame(rows, SCHEMA, orient="row") for key, rows in frames.items()})


def read_bam(path):
    with pysam.AlignmentFile(path) as file:
        return {(record.query_name, int(record.is_read2)): record for record in file}


def exact_share(records, pairs):
    found = [(records[pair.name, side], pair.mates[side]) for pair in pairs for side in range(2)]
    return np.mean([(ours.reference_start + 1, ours.cigarstring) == (true.start, true.cigar) for ours, true in found])
