"""Damaged files through recognition and a whole job. Each must give a result or a sentence.

The tests try a few. For more: NUMBA_BOUNDSCHECK=1 python -m tests.faults.fuzzing COUNT SEED
"""

import bz2
import gzip
import lzma
import sys
import tempfile
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path

from flatengine.bam import bgzf
from flatengine.core.errors import FlatError
from flatengine.project.inputs.recognition import recognise
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.signals.model import DEFAULT_MODEL
from flatengine.simulator.flowgrams import write_sff
from flatresources import example
from tests.annotations import gtf
from tests.bam_files import mutations, sam_line, write_alignments
from tests.engine.reads.test_alignment_flows import GROUPS, mixed_lines
from tests.faults.study import flatgui
from tests.flow_texts import mothur_text, sffinfo_text

DAMAGED = "damaged"


@dataclass(frozen=True)
class Target:
    sound: bytes
    command: str  # its files are in the working folder
    in_bgzf: bool = False  # so that the damage gets past the checksums

    def run(self, content):
        """The exit status."""
        packed = b"".join(bgzf.compress(memoryview(content))) + bgzf.END_BLOCK if self.in_bgzf else content
        Path(DAMAGED).write_bytes(packed)
        with suppress(FlatError):
            recognise(Path(DAMAGED))
        return flatgui(*self.command.split(), "-o", "out", "--index", "index", "--threads", "1")[0]


def targets():
    """Writes the sound files that they need into the working folder."""
    reads = next(iter(open_flows(example.SMALL_RNA_READS).batches(1000)))
    write_sff(Path("reads.sff"), reads)
    DEFAULT_MODEL.save(Path("model.json"))
    bases = b"".join(gzip.decompress(example.GENOME.read_bytes()).splitlines()[1:40]).decode()
    genome = f">chr1 first\n{bases[:300]}NNN\n{bases[300:600]}\n>chr2\n{bases[600:700]}\n".encode()
    pieces = bases[20:45], bases[100:140] + bases[240:280], bases[620:690]
    fastq = "".join(f"@r{n}\n{piece}\n+\n{'I' * len(piece)}\n" for n, piece in enumerate(pieces)).encode()
    Path("genome.fa").write_bytes(genome)
    Path("reads.fastq").write_bytes(fastq)
    bam = gzip.decompress(write_alignments(Path("reads.bam"), mixed_lines(), GROUPS).read_bytes())
    lines = [sam_line("pair", 65, pieces[0], "NH:i:2"), sam_line("pair", 145, pieces[1]), sam_line("one", 4, pieces[2])]
    pairs = write_alignments(Path("pairs.bam"), lines, "@SQ\tSN:one\tLN:603\n").read_bytes()
    genes = (gtf("a", [(50, 140), (238, 300)]) + gtf("b", [(10, 60)], "-", biotype="miRNA")).encode()
    gff3 = b"chr1\t.\tmRNA\t50\t300\t.\t+\t.\tID=a\nchr1\t.\texon\t50\t140\t.\t+\t.\tParent=a\n"
    bed12 = b"chr1\t49\t300\ta\t5\t+\t49\t300\t0\t2\t91,63\t0,188\n"
    match, place = f"match genome.fa {DAMAGED}", f"place genome.fa {DAMAGED}"
    annotate = f"place genome.fa reads.fastq --gene-counts counts.tsv --annotation {DAMAGED}"
    return {
        "FASTA to match": Target(genome, f"match {DAMAGED} reads.fastq --bam out.bam"),
        "FASTA to place": Target(genome, f"place {DAMAGED} reads.fastq"),
        "SFF": Target(Path("reads.sff").read_bytes(), match),
        "sffinfo": Target(sffinfo_text(reads).encode(), match),
        "mothur": Target(mothur_text(reads).encode(), match),
        "printed flowgram": Target(example.PAPER_FLOWGRAM.encode(), match),
        "collapsed FASTA": Target(f">a_x12\n{pieces[0]}\n>b_x3\n{pieces[2]}\n".encode(), f"{match} --counts counts"),
        "FASTQ to match": Target(fastq, f"{match} --bam out.bam"),
        "FASTQ to place": Target(fastq, f"{place} reads.fastq"),
        **{f"FASTQ in {packer.__name__}": Target(packer.compress(fastq), place) for packer in (gzip, bz2, lzma)},
        "BAM to match": Target(bam, match, in_bgzf=True),
        "BAM to place": Target(gzip.decompress(pairs), place, in_bgzf=True),
        "SAM": Target(Path("reads.sam").read_bytes(), match),
        "GTF": Target(genes, annotate),
        "GFF3": Target(gff3, f"match genome.fa reads.fastq --annotation {DAMAGED}"),
        "BED12": Target(bed12, annotate),
        "junction list": Target(bed12, f"place genome.fa reads.fastq --compare {DAMAGED}"),
        "sample sheet": Target(b"sample,barcode\nleaf,ACGAGTGCGT\n", f"match genome.fa reads.sff --barcodes {DAMAGED}"),
        "sheet of files": Target(b"sample,group,reads\nleaf,wt,reads.sff\n", f"match genome.fa --samples {DAMAGED}"),
        "model": Target(Path("model.json").read_bytes(), f"match genome.fa reads.sff --model {DAMAGED}"),
    }


def fuzz(count, seed):
    """The exit statuses of each target's sound file, and then of its damaged ones."""
    for name, target in targets().items():
        yield name, [target.run(content) for content in (target.sound, *mutations(target.sound, count, seed))]


if __name__ == "__main__":
    with chdir(folder := tempfile.mkdtemp()):
        print(f"A file that fails stays as {Path(folder, DAMAGED)}")
        for name, statuses in fuzz(*map(int, sys.argv[1:])):
            print(f"{name}: {statuses.count(0)} results, {statuses.count(1)} refusals", flush=True)
