"""What there is to draw around a view, and the choices of how to draw it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from flatengine.annotation.proteins.gene_models import GeneModel
from flatengine.genome.locus import Locus
from flatengine.tracks.view import RegionView


@dataclass(frozen=True)
class Options:
    tracks: Literal["pooled", "groups", "samples"] = "pooled"
    sample: str | None = None  # only this one
    rows: Literal["auto", "thin", "none"] = "auto"  # of reads
    group: Literal["", "base", "strand"] = ""  # "base" is that at the focus's `sort_at`
    all_bases: bool = True  # also the letters that agree with the reference
    clips: bool = False  # whole, where otherwise a cap marks them
    miscalls: bool = True
    frames: Literal["auto", "+", "-", "none"] = "auto"  # "auto" translates three frames where no gene tells which
    all_transcripts: bool = False
    log_depth: bool = False
    shorten: bool = False  # introns
    min_support: int = 0  # reads of a junction, in all tracks


@dataclass(frozen=True)
class Focus:
    """What the view is about."""

    reference: str | None = None  # a further one, or None for the genome
    selected: Locus | None = None
    read_id: int | None = None  # its hit in `selected` comes first
    gene: str = ""  # its transcripts come first
    sort_at: int | None = None  # the position by whose bases reads are sorted
    ends: bool = False  # `selected` is an intron, of which only the two ends are shown, with the reads across it


@dataclass(frozen=True, eq=False)
class Pile:
    """The reads of one sample, or of several pooled."""

    name: str
    samples: Sequence[str]
    parts: Sequence[RegionView]  # one for each of the scene's `windows`; the first has the reads

    @property
    def junctions(self) -> pl.DataFrame:
        junctions = pl.concat(part.junctions for part in self.parts)
        return junctions.unique(["start", "end"], maintain_order=True)


@dataclass(frozen=True, eq=False)
class Scene:
    windows: Sequence[Locus]  # what was fetched: one range, or the two ends of an intron
    cut: Locus | None  # what is left out between those
    contig_length: int
    piles: Sequence[Pile]
    letters: Callable[[int, int], str] | None = None  # of a range, along the plus strand; None without the genome
    transcripts: pl.DataFrame | None = None  # as `Annotation.region` gives them
    models: Callable[[dict[str, Any]], Sequence[GeneModel]] = lambda transcript: ()
    variants: pl.DataFrame | None = None
    is_spliced: bool = False  # RNA-seq
    has_small_rnas: bool = False

    def letters_in(self, locus: Locus) -> tuple[int, str]:
        """The position of the first, and the letters, of what the contig has of a locus."""
        end = min(locus.end, self.contig_length)
        return locus.start, self.letters(locus.start, end) if self.letters and locus.start <= end else ""
