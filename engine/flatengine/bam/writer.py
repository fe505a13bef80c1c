"""Records in any order to a sorted, indexed BAM file, or through pysam to a sorted SAM file."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from flatengine.bam import bgzf
from flatengine.bam.format import INDEX_ENDINGS
from flatengine.bam.header import Header
from flatengine.bam.index import BAI_DEPTH, IndexPart, compressed, index_bytes, index_depth
from flatengine.bam.records import Records
from flatengine.core.endings import format_of
from flatengine.core.files import DRAFT_MARK, open_output, whole_output, writing
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.tables.row_sorter import MEMORY, Page, RowSorter

_SAM_RECORDS = 20_000  # written as SAM at a time


class SortedBam:
    """`add` records inside a `with` block and end it with `finish`. File and index appear when the block ends well.

    A name that ends in .sam gives SAM, which has no index.
    """

    def __init__(self, path: Path, header: Header, workers: Workers, memory: int = MEMORY) -> None:
        self._path, self._header, self._workers, self._memory = path, header, workers, memory
        self._depth = index_depth(header.contigs)
        self._contig_starts = np.cumsum([0, *header.contigs.values()])  # the last, -1, is for unplaced records
        self._is_sam = format_of(path) == "sam"

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(writing(self._path))
            # Scratch files lie beside the output, since the system's temporary folder is often small, or in memory.
            bam, folder = self._path, self._path.resolve().parent
            if self._is_sam:
                bam = Path(stack.enter_context(tempfile.TemporaryDirectory("", f".flatgui{DRAFT_MARK}", folder)), "bam")
            endings = INDEX_ENDINGS if self._depth == BAI_DEPTH else INDEX_ENDINGS[::-1]
            index, self._stale_index = (Path(f"{bam}{ending}") for ending in endings)
            self._index_draft = stack.enter_context(whole_output(index))
            self._draft = stack.enter_context(whole_output(bam))
            scratch = stack.enter_context(tempfile.TemporaryFile(dir=folder))
            self._sorter = RowSorter(scratch, self._workers, self._memory)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        del self._sorter
        self._cleanup.__exit__(*failure)
        if failure[0] is None:
            self._stale_index.unlink(missing_ok=True)

    def add(self, records: Records) -> None:
        fields = records.fields
        self._sorter.add(records.rows, self._contig_starts[fields["contig"]] + np.maximum(fields["position"], 0))

    def finish(self) -> Job[None]:
        _, empty_part = self._compress(Records.split(np.empty(0, np.uint8)))  # an index needs at least one
        parts = [empty_part]
        written = 0
        with self._draft.open("wb") as file, closing(self._workers.map(self._pack, self._sorter.pages())) as packed:
            file.writelines(bgzf.compress(memoryview(self._header.as_bytes())))
            for blocks, part in packed:
                parts.append(part.moved(file.tell()))
                file.write(blocks)
                written += part.counts[:, 2].sum()
                yield Progress(f"Writing {self._path.name}", written / self._sorter.count)
            file.write(bgzf.END_BLOCK)
        self._index_draft.write_bytes(index_bytes(parts, len(self._header.contigs), self._depth))
        if self._is_sam:
            yield from _write_sam(self._draft, self._path)

    def _pack(self, page: Page) -> tuple[bytes, IndexPart]:
        return self._compress(Records(page().rows))

    def _compress(self, records: Records) -> tuple[bytes, IndexPart]:
        blocks, offsets = compressed(records.rows.values.data, records.rows.offsets)
        return blocks, IndexPart.of(records, offsets, self._depth)


def write_sorted_bam(path: Path, header: Header, chunks: Iterable[Records], workers: Workers) -> Job[None]:
    with SortedBam(path, header, workers) as bam:
        for records in chunks:
            bam.add(records)
            yield Progress("Sorting the alignments")
        yield from bam.finish()


def _write_sam(bam: Path, path: Path) -> Job[None]:
    import pysam

    pysam.set_verbosity(0)
    with bam.open("rb") as raw, pysam.AlignmentFile(raw) as source, open_output(path) as file:
        file.write(str(source.header).encode())
        records = source.fetch(until_eof=True)
        while lines := "".join(f"{record.to_string()}\n" for record in islice(records, _SAM_RECORDS)):
            yield Progress(f"Writing {path.name}")
            file.write(lines.encode())
