"""The one form that base-called reads and pairs take, whatever their file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from flatengine.core.jobs import Workers
from flatengine.core.ragged import Ragged
from flatengine.reads.carried import Carried

BATCH_SIZE = 20_000
MAX_QUALITY = 93  # Phred; the highest that printable ASCII can spell. From the SAM specification, §1.4.
ASSUMED_QUALITY = 30  # Phred, where a file has none. A guess: the level that most of Illumina's bases reach.
ORPHANS_NOTE = "{:,} pair(s) lack one mate in the file; the other mate was kept."


@dataclass(frozen=True)
class Origins:
    """Where another aligner put each read: its primary record."""

    contigs: NDArray[np.int32]  # numbers of the file's `contigs`; -1 for an unmapped read
    positions: NDArray[np.int32]  # 0-based
    ends: NDArray[np.int32]
    multiread: NDArray[np.bool_]


@dataclass(frozen=True)
class ReadBatch:
    """Fragments as sequenced. In a paired batch, rows 2i and 2i + 1 of `bases` are the mates of fragment i."""

    names: Ragged  # UTF-8, one for each fragment
    bases: Ragged  # codes; a row is empty if the read was trimmed away or its file lacks it
    qualities: NDArray[np.uint8]  # Phred values, on the offsets of `bases`
    paired: bool
    fraction: float = 1.0  # of the file that has been read with this batch
    origins: Origins | None = None  # one for each row of `bases`
    umis: Ragged | None = None  # letters, one row for each fragment; empty where it has none
    carried: Carried | None = None  # one for each row of `bases`

    def __len__(self) -> int:
        return self.names.rows


class ReadFile(Protocol):
    """What `open_reads` returns. Opening checks the top of the file; `batches` checks the rest."""

    path: Path
    format: str  # "FASTQ", "FASTA", "SAM", "BAM" or "CRAM"
    contigs: dict[str, int]  # the names and lengths that another aligner used
    aligner: str
    notes: list[str]  # sentences on what was corrected or left out; complete once the batches are read

    @property
    def paired(self) -> bool:
        """Whether the reads are paired, judged by the first ones."""
        ...

    def batches(self, workers: Workers, size: int = BATCH_SIZE) -> Iterator[ReadBatch]:
        """Every fragment once, from the top of the file at each call, at most `size` at a time.

        Raises LateMatesError once, if the file turns out to be paired.
        """
        ...
