"""Opening a file of reads for matching, whose format is told from its content."""

from pathlib import Path

from flatengine.core.errors import FileError
from flatengine.reads.detection import Format, reads_format
from flatengine.reads.flowgrams.alignments import AlignmentFlows
from flatengine.reads.flowgrams.base_calls import BaseCalls
from flatengine.reads.flowgrams.sff import SffFile
from flatengine.reads.flowgrams.text import FlowTable, PrintedFlowgrams, SffinfoText
from flatengine.reads.flows import FlowFile
from flatengine.reads.typed_order import typed_order


def open_flows(path: Path, flow_order: str | None = None, reference: Path | None = None) -> FlowFile:
    """`flow_order` serves files that store none, and `reference` decodes a CRAM file."""
    order = typed_order(flow_order) if flow_order else None
    match found := reads_format(path):
        case Format.SFF:
            return SffFile(path)
        case Format.ALIGNMENT:
            return AlignmentFlows(path, reference)
        case Format.SFFINFO:
            return SffinfoText(path)
        case Format.MOTHUR | Format.AMPLICON_NOISE:
            return FlowTable(path, found, order)
        case Format.PRINTED:
            return PrintedFlowgrams(path, order)
        case Format.FASTQ | Format.FASTA:
            return BaseCalls(path, found)
    raise FileError(path, "is not a file of reads (SFF, BAM, CRAM, SAM, FASTQ, FASTA, or flowgrams as plain text)")
