"""A read's called, matched and genome sequence, letter under letter."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import reverse_complement
from flatengine.genome.index import Genome
from flatengine.matcher.evidence.explanation import Flowgram

_FLANK = 8  # bases of the genome shown beyond the read
HEADING = 9  # letters


@dataclass(frozen=True, eq=False)
class Alignment:
    lines: dict[str, str]  # all of one length
    flows: NDArray[np.int64]  # of each column, or -1

    @classmethod
    def of(cls, flowgram: Flowgram, hit: dict[str, Any] | None, genome: Genome | None) -> "Alignment":
        margin = " " * _FLANK
        lines = {"Called": margin + flowgram.aligned_called + margin}
        if hit:
            lines["Matched"] = margin + flowgram.aligned_matched + margin
        if hit and genome:
            lines["Genome"] = _with_flanks(lines["Matched"], hit, genome)
        return cls(lines, np.pad(flowgram.aligned_flows, _FLANK, constant_values=-1))

    def columns_around(self, flow: int, count: int) -> range:
        middle = int(np.maximum.accumulate(self.flows).searchsorted(flow))
        first = max(min(middle - count // 2, len(self.flows) - count), 0)
        return range(first, min(first + count, len(self.flows)))

    def plain(self, columns: range) -> str:
        return "\n".join(f"{name:<{HEADING}}{line[columns.start : columns.stop]}" for name, line in self.lines.items())

    def differs(self, column: int) -> bool:
        """Tails and clipped ends do too."""
        return "Matched" in self.lines and self.lines["Matched"][column] != self.lines["Called"][column]


def _with_flanks(matched: str, hit: dict[str, Any], genome: Genome) -> str:
    """The blanks on either side filled from the genome, in lower case and in the read's direction."""
    before, after = len(matched) - len(matched.lstrip()), len(matched) - len(matched.rstrip())
    reach, start, end = max(before, after), hit["start"] - 1, hit["end"]
    left, right = genome.sequence(hit["contig"], start - reach, start), genome.sequence(hit["contig"], end, end + reach)
    if hit["strand"] == "-":
        left, right = reverse_complement(right), reverse_complement(left)
    return left[-before:].lower().rjust(before) + matched.strip() + right[:after].lower().ljust(after)
