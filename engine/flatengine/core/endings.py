"""The format that an output's name stands for."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from flatengine.core.errors import FileError
from flatengine.core.files import COMPRESSED_ENDINGS

TABLE_FORMATS = ("tsv", "csv", "xlsx")
ALIGNMENT_FORMATS = ("bam", "sam")
HIT_FORMATS = (*TABLE_FORMATS, "bed", "gff3", *ALIGNMENT_FORMATS)
JUNCTION_FORMATS = (*TABLE_FORMATS, "bed", "gff3")
VARIANT_FORMATS = ("vcf", "vcf.gz", *TABLE_FORMATS)

_SYNONYMS = {
    "txt": "tsv",
    "tab": "tsv",
    "fa": "fasta",
    "fna": "fasta",
    "gff": "gff3",
    "htm": "html",
    "bed12": "bed",
    "bg": "bedgraph",
    "bdg": "bedgraph",
    "fq": "fastq",
}
_TEXT = ("tsv", "csv", "bed", "bedgraph", "gff3", "fasta", "fastq", "sam", "vcf")
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")  # those that `open_output` writes
# Endings by which people and programs expect a format. Any other, such as .out, says nothing of the content.
_TELLING = {
    *HIT_FORMATS,
    *COMPRESSED_ENDINGS,
    *("fasta", "fastq", "sff", "cram", "bai", "csi", "gtf", "paf", "psl", "vcf", "bcf", "bedpe"),
    *("bedgraph", "wig", "bw", "bigwig", "bb", "bigbed", "xls", "ods", "json", "xml", "parquet", "h5", "mtx", "rds"),
    *("html", "svg", "pdf", "png", "doc", "docx", "zip", "tar", "flatgui"),
}


def format_of(path: Path) -> str:
    """Text may be compressed as well."""
    if path.suffix in _COMPRESSIONS:
        inner = format_of(path.with_suffix(""))
        if inner in _TEXT or inner not in _TELLING:
            return inner
    ending = path.suffix.lower()[1:]
    return _SYNONYMS.get(ending, ending)


def is_writable(kind: str) -> bool:
    return kind != "sam" or bool(find_spec("pysam"))


def output_format(path: Path, what: str, formats: Sequence[str], has_default: bool = True) -> str:
    """That of the ending, which must be among the `formats`; or the first of them, for a name that promises none."""
    named, default = format_of(path), formats[0]
    if named in formats and not is_writable(named):
        raise FileError(path, "writing SAM needs pysam, which this installation lacks; name a .bam file")
    if named in formats:
        return named
    is_any_text = named == "tsv" and ".txt" in map(str.lower, path.suffixes[-2:])
    fits = default in _TEXT or not (is_any_text or path.suffix in _COMPRESSIONS)
    if has_default and (is_any_text or named not in _TELLING) and fits:
        return default
    *others, last = (f".{each}" for each in formats)
    raise FileError(path, f"to hold {what}, its name must end in {', '.join(others)}{' or ' * bool(others)}{last}")
