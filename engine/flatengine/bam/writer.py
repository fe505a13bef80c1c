"""Records in any order to a sorted, indexed BAM file."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self

import numpy as np

from flatengine.bam import bgzf
from flatengine.bam.header import Header
from flatengine.bam.index import BAI_DEPTH, IndexPart, index_bytes, index_depth
from flatengine.bam.records import Records
from flatengine.bam.sorting import MEMORY, Page, Sorter
from flatengine.files import whole_output
from flatengine.jobs import Job, Progress, Workers


class SortedBam:
    """`add` records inside a `with` block and end it with `finish`. File and index appear when the block ends well."""

    def __init__(self, path: Path, header: Header, workers: Workers, memory: int = MEMORY) -> None:
        self._path, self._header, self._workers, self._memory = path, header, workers, memory
        self._depth = index_depth(header.contigs)

    def __enter__(self) -> Self:
        endings = (".bai", ".csi") if self._depth == BAI_DEPTH else (".csi", ".bai")
        index, self._stale_index = (self._path.with_name(self._path.name + ending) for ending in endings)
        with ExitStack() as stack:
            self._index_draft = stack.enter_context(whole_output(index))
            self._draft = stack.enter_context(whole_output(self._path))
            # Beside the output, since the system's temporary folder is often small, or in memory.
            scratch = stack.enter_context(tempfile.TemporaryFile(dir=self._path.parent))
            self._sorter = Sorter(list(self._header.contigs.values()), scratch, self._workers, self._memory)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        del self._sorter
        self._cleanup.__exit__(*failure)
        if failure[0] is None:
            self._stale_index.unlink(missing_ok=True)

    def add(self, records: Records) -> None:
        self._sorter.add(records)

    def finish(self) -> Job[None]:
        parts, written = [self._pack(lambda: Records.split(np.empty(0, np.uint8)))[1]], 0
        with self._draft.open("wb") as file, closing(self._workers.map(self._pack, self._sorter.pages())) as packed:
            file.writelines(bgzf.compress(memoryview(self._header.as_bytes())))
            for blocks, part in packed:
                parts.append(part.moved(file.tell()))
                file.write(blocks)
                written += part.counts[:, 2].sum()
                yield Progress(f"Writing {self._path.name}", written / self._sorter.count)
            file.write(bgzf.END_BLOCK)
        self._index_draft.write_bytes(index_bytes(parts, len(self._header.contigs), self._depth))

    def _pack(self, page: Page) -> tuple[bytes, IndexPart]:
        records = page()
        blocks = bgzf.compress(records.rows.values.data)
        block_starts = np.cumsum([0, *map(len, blocks)])
        numbers, within = np.divmod(records.rows.offsets, bgzf.BLOCK_SIZE)
        offsets = block_starts[numbers] << 16 | within
        offsets[-1] = block_starts[-1] << 16
        return b"".join(blocks), IndexPart.of(records, offsets, self._depth)


def write_sorted_bam(path: Path, header: Header, chunks: Iterable[Records], workers: Workers) -> Job[None]:
    with SortedBam(path, header, workers) as bam:
        for records in chunks:
            bam.add(records)
            yield Progress("Sorting the alignments")
        yield from bam.finish()
