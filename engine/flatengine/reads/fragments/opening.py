"""Opening a file of RNA-seq reads, whose format is told from its content."""

from collections.abc import Sequence
from pathlib import Path

from flatengine.bam.detection import alignment_format
from flatengine.core.errors import FileError
from flatengine.reads.batch import ReadFile
from flatengine.reads.fragments.alignments import AlignedReads
from flatengine.reads.fragments.fastq import FastqFile


def open_reads(
    path: Path,
    mates: Path | None = None,
    *,
    reference: Path | None = None,
    phred_offset: int | None = None,
    read_groups: Sequence[str] = (),
) -> ReadFile:
    """`reference` decodes a CRAM file. `phred_offset` overrides what a FASTQ file's qualities suggest.

    `read_groups` are the IDs of those to read from a SAM, BAM or CRAM file; without any, it is read whole.
    """
    for file in (path, mates) if mates else ():
        if format_name := alignment_format(file):
            raise FileError(file, f"a {format_name} file holds both mates, so it must be given alone")
    if alignment_format(path):
        return AlignedReads(path, reference, read_groups)
    if read_groups:
        raise FileError(path, "has no read groups, since it is not a SAM, BAM or CRAM file")
    return FastqFile(path, mates, phred_offset)
