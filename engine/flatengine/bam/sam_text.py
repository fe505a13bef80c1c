"""A BAM file as SAM, through pysam."""

from itertools import islice
from pathlib import Path

from flatengine.core.files import open_output
from flatengine.core.jobs import Job, Progress

_RECORDS = 20_000  # written at a time


def write_sam(bam: Path, path: Path) -> Job[None]:
    import pysam

    pysam.set_verbosity(0)
    with bam.open("rb") as raw, pysam.AlignmentFile(raw) as source, open_output(path) as file:
        file.write(str(source.header).encode())
        records = source.fetch(until_eof=True)
        while lines := "".join(f"{record.to_string()}\n" for record in islice(records, _RECORDS)):
            yield Progress(f"Writing {path.name}")
            file.write(lines.encode())
