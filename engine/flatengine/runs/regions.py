"""A region as a user writes it, found among the contigs of a run."""

from collections.abc import Mapping
from pathlib import Path

from flatengine.core.errors import FileError, FlatError
from flatengine.genome.locus import LAST_POSITION, Locus, parse_locus
from flatengine.genome.names import reconcile


def on_contig(locus: Locus, lengths: Mapping[str, int]) -> Locus | None:
    """Under the genome's own spelling of the contig, as chr1 for 1. None if it has no such contig."""
    try:
        names = {} if locus.contig in lengths else reconcile(Path(), {locus.contig: None}, lengths).names
    except FileError:
        return None
    contig = names.get(locus.contig, locus.contig)
    return Locus(contig, locus.start, locus.end) if contig in lengths else None


def find_region(lengths: Mapping[str, int], text: str) -> Locus | None:
    """A whole contig or a range. A contig's name goes first, since it may look like a range."""
    readings = filter(None, (Locus(text.strip(), 1, LAST_POSITION), parse_locus(text)))
    return next(filter(None, (on_contig(locus, lengths) for locus in readings)), None)


def region_on(lengths: Mapping[str, int], region: str | Locus) -> Locus:
    """Cut at the contig's end. Raises for a region that is not in the genome."""
    locus = on_contig(region, lengths) if isinstance(region, Locus) else find_region(lengths, str(region))
    if not locus:
        raise FlatError(f"{region} is neither a contig nor a range such as {next(iter(lengths))}:1,000-2,000.")
    if locus.start > (length := lengths[locus.contig]):
        raise FlatError(f"{region} must lie in the {length:,} bases of {locus.contig}.")
    return locus.widened(0, length)
