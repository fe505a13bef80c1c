"""The one form that every kind of flow read takes. The matcher knows nothing else of a file.

Each flow is one uint16 `value`, which the signal model turns into a likelihood for each run length:

- SIGNALS: the signal in hundredths, 0 to MAX_VALUE.
- CALLS: 100 times the called run length, in the flow order CALL_ORDER. An N is four flows of UNCALLED.
- PROBABILITIES: the called length and the probabilities of others, as `reads.probabilities` packs them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from flatengine.core.ragged import Ragged
from flatengine.reads.carried import Carried
from flatengine.reads.probabilities import called_run_lengths

MAX_VALUE = 9_999  # hundredths of a base; a stronger signal is capped. A guess, far beyond any run that is resolved.
MAX_FLOWS = 20_000  # in a read; a flow's number must fit an int16
CALL_ORDER = "TACG"
UNCALLED = 25  # the value of each of an N's four flows: a quarter of a base
# The insert lies within flows `first` to `last`. A homopolymer may run across either end, and then `shared5` bases of
# the first flow, or `shared3` of the last, belong to the key, barcode or adapter.
# `has_adapter` says that the 3' adapter was found to begin where the insert ends.
CLIP = np.dtype([(name, np.int32) for name in ("first", "last", "shared5", "shared3", "has_adapter")], align=True)


class FlowEvidence(StrEnum):
    SIGNALS = "signals"
    PROBABILITIES = "probabilities"
    CALLS = "calls"


def called_lengths(values: NDArray[Any], evidence: FlowEvidence = FlowEvidence.SIGNALS) -> NDArray[Any]:
    """The run lengths that a base caller would report."""
    return called_run_lengths(values) if evidence is FlowEvidence.PROBABILITIES else (values + 50) // 100


@dataclass(frozen=True)
class FlowRun:
    """What the reads of a batch have in common."""

    platform: str  # "454", "Ion Torrent", "Ultima" or "base calls"
    evidence: FlowEvidence
    order: str  # the base of every flow, at least as many as the longest read has
    key: str = ""  # all the bases that the file declares before the insert, from flow 0 on
    group: str = ""  # a BAM read group's sample or name, where the file has several


CALLS_RUN = FlowRun("base calls", FlowEvidence.CALLS, CALL_ORDER * (MAX_FLOWS // len(CALL_ORDER)))


@dataclass(frozen=True)
class FlowReads:
    run: FlowRun
    names: Ragged  # UTF-8
    values: Ragged  # uint16, from flow 0
    counts: NDArray[np.int32]  # 1 unless the file was collapsed
    good_flows: NDArray[np.int32]  # flows up to the file's own right clip, or all of them
    fraction: float = 1.0  # of the file that has been read with this batch
    umis: Ragged | None = None  # letters, where the file declares them; empty for a read that has none
    carried: Carried | None = None
    qualities: Ragged | None = None  # Phred values of the file's own bases
    base_flows: Ragged | None = None  # int16, the flow of each of those bases; None if `values` spell just them
    clips: NDArray[Any] | None = None  # of CLIP, where the file says which part of a read is the insert

    def __len__(self) -> int:
        return self.names.rows

    def take(self, numbers: NDArray[np.int64]) -> "FlowReads":
        return self._with_columns(lambda column: column.take(numbers))

    def slice(self, start: int, stop: int) -> "FlowReads":
        """Consecutive reads, which are not copied."""
        return self._with_columns(
            lambda column: column[start:stop] if isinstance(column, np.ndarray) else column.slice(start, stop)
        )

    def signals_only(self) -> "FlowReads":
        """Without the columns that only outputs need, which makes `take` cheaper."""
        return replace(self, umis=None, carried=None, qualities=None, base_flows=None)

    def _with_columns(self, pick: Callable[[Any], Any]) -> "FlowReads":
        columns = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray | tuple)}
        return replace(self, **{name: pick(column) for name, column in columns.items()})

    def parts(self, size: int) -> Iterator["FlowReads"]:
        """At most so many reads each."""
        return (self.slice(start, start + size) for start in range(0, len(self), size))


class FlowFile(Protocol):
    """What `open_flows` returns. Opening checks the header; `batches` checks the rest."""

    path: Path
    format: str  # as users know it, such as "SFF"
    read_count: int | None  # where the header gives it
    notes: list[str]  # sentences on what was corrected or left out; complete once the batches are read

    def batches(self, flows: int = 2_000_000) -> Iterator[FlowReads]:
        """Every read once, from the top of the file at each call, in batches of about so many flows."""
        ...
