"""The totals behind a library's count of molecules, and the sentence that reports them."""

from dataclasses import dataclass

from flatengine.core.words import counted


@dataclass(frozen=True)
class MoleculeTotals:
    """Of one library's matched or placed reads."""

    molecules: int
    reads: int
    without_umi: int  # of those reads
    saturated: int  # loci at which nearly every possible UMI is in use


def describe_molecules(name: str, totals: MoleculeTotals) -> str:
    text = f"The counts of {name} are of molecules, by UMI: {totals.molecules:,} in {counted(totals.reads, 'read')}."
    if totals.without_umi:
        text += f" Each read without a UMI ({totals.without_umi:,}) counts as a molecule."
    if totals.saturated:
        text += f" The UMIs are too short for {counted(totals.saturated, 'place')}, where the counts may be too low."
    return text
