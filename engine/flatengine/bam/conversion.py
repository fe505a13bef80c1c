"""SAM and CRAM as the bytes of a BAM file. This needs pysam, which is never given the user's files themselves."""

import io
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain, groupby, islice, repeat
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO, TextIO

from flatengine.bam.cram import Container, CramFile, write_index
from flatengine.bam.header import Header, header_of_text
from flatengine.bam.reference import HeaderSequences
from flatengine.core.errors import FileError
from flatengine.core.files import fraction_read, open_input, writing

_RECORDS = 20_000  # converted at a time
# Parts of a CRAM file start small, for those who only look at its top. They grow, as each loads the genome anew.
_FIRST_PART, _MAX_PART = 1 << 20, 1 << 25

_Source = Generator[Any, None, None]  # the Header, then each of pysam's records


def _pysam(path: Path, format_name: str) -> ModuleType:
    try:
        import pysam
    except ImportError as error:
        cause = f"reading {format_name} needs pysam, which this installation lacks; convert the file to BAM"
        raise FileError(path, cause) from error
    pysam.set_verbosity(0)
    return pysam


def _contigs(header: Header, pysam: ModuleType) -> Any:
    return pysam.AlignmentHeader.from_references(list(header.contigs), list(header.contigs.values()))


def _sam_records(text: TextIO, pysam: ModuleType) -> _Source:
    lines = filter(None, map(str.strip, text))
    top = []
    while (line := next(lines, "")).startswith("@"):
        top.append(line + "\n")
    yield (header := header_of_text("".join(top)))
    yield from map(
        pysam.AlignedSegment.fromstring, chain([line], lines) if line else (), repeat(_contigs(header, pysam))
    )


def _parts(containers: Iterator[Container]) -> Iterator[list[Container]]:
    part, size = [], 0
    limit = _FIRST_PART
    for container in containers:
        part.append(container)
        if (size := size + len(container.blocks)) >= limit:
            yield part
            part, size = [], 0
            limit = min(2 * limit, _MAX_PART)
    if part:
        yield part


def _cram_records(file: BinaryIO, pysam: ModuleType, reference: Path | None, folder: Path) -> _Source:
    cram = CramFile(file)
    yield cram.header
    sequences = HeaderSequences(cram.header, reference) if reference and cram.header.contigs else None
    path, genome = folder / "part.cram", folder / "genome"
    if sequences:
        genome.symlink_to(sequences.letters.absolute())
    # A sequence with another MD5 than the header's may serve, if htslib checks the stretch that a container uses.
    has_uncertain = sequences is not None and sequences.likely != sequences.certain
    for are_checked, containers in groupby(cram.containers(), lambda container: has_uncertain and container.is_checked):
        for part in _parts(containers):
            with writing(folder):
                cram.write_part(path, part)
                if sequences:
                    write_index(folder / "genome.fai", sequences.likely if are_checked else sequences.certain)
            options = {"reference_filename": str(genome)} if sequences else {}
            with pysam.AlignmentFile(str(path), check_sq=False, **options) as source:
                yield from source.fetch(until_eof=True)


def _fault(format_name: str, reference: Path | None) -> str:
    if format_name == "SAM":
        return "is cut short or damaged, or the header lacks its sequence"
    if reference:
        return f"cannot be decoded: the file is damaged, or was not made with the genome {reference.name}"
    return "cannot be decoded without the genome that the CRAM file was made with"


def converted(path: Path, format_name: str, reference: Path | None) -> Generator[tuple[list[bytes], float], None, None]:
    """The header, then the records, each piece with the fraction of the file that has been read."""
    pysam = _pysam(path, format_name)
    header = None
    done = 0
    with (
        open_input(path) as file,
        io.TextIOWrapper(file, "utf-8-sig", "replace") as text,
        tempfile.TemporaryDirectory() as name,
    ):
        folder = Path(name)
        records = _sam_records(text, pysam) if format_name == "SAM" else _cram_records(file, pysam, reference, folder)
        try:
            with closing(records):
                header = next(records)
                scratch = folder / "records.bam"
                earlier = -1
                yield [header.as_bytes()], 0
                while done > earlier:
                    earlier = done
                    with pysam.AlignmentFile(str(scratch), "wb0", header=_contigs(header, pysam)) as target:
                        for record in islice(records, _RECORDS):
                            target.write(record)
                            done += 1
                    with open_input(scratch) as written:
                        Header.read(written.read)
                        content = written.read()
                    yield [content], fraction_read(file)
        except EOFError as error:
            raise FileError(path, f"the {format_name} file is cut short") from error
        except NotImplementedError as error:
            raise FileError(path, f"is {error}, and only versions 2 and 3 can be read") from error
        except (OSError, ValueError) as error:
            cause = f"record {done + 1:,} {_fault(format_name, reference)}" if header else "the header is damaged"
            raise FileError(path, cause) from error
