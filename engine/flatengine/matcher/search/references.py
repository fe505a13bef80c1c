"""The genome, the other references and the annotation of a run, which give hits their coordinates and labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.annotation.labels.copies import find_copies
from flatengine.annotation.labels.features import LABELS, LENGTH, MIRNA_ODDS
from flatengine.annotation.labels.labeller import SMALL_RNAS, Labeller
from flatengine.annotation.labels.transcripts import TranscriptLiftover
from flatengine.annotation.model import Annotation
from flatengine.annotation.proteins.effects import variant_effects
from flatengine.annotation.reading import open_annotation
from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import UNKNOWN
from flatengine.core.jobs import Job, Workers
from flatengine.genome.index import Genome, open_genome
from flatengine.genome.names import contig_lengths
from flatengine.matcher.search.hits import best_first, first_of_read, select
from flatengine.matcher.settings import MatchSettings
from flatengine.samples.file_names import short_names

_TIE = 0.7  # nats: hits within a factor of two in likelihood explain a read equally well. A guess.


class References:
    def __init__(self, genomes: Sequence[Genome], annotation: Annotation | None) -> None:
        self.genomes = tuple(genomes)
        self._annotation = annotation
        self.notes = annotation.notes if annotation else ()
        names = short_names([genome.path for genome in genomes])
        self.contigs = pl.concat(
            pl.DataFrame({"reference": name, "contig": genome.names, "length": genome.lengths})
            for name, genome in zip(names, genomes, strict=True)
        ).rechunk()
        # All references on one axis, so that one search finds the contig of any hit. The position index uses it too.
        self._origins = np.cumsum([0, *(genome.starts[-1] for genome in genomes)])
        self.offsets = np.concatenate([genome.starts[:-1] + self._origins[n] for n, genome in enumerate(genomes)])
        self._transcripts = TranscriptLiftover(annotation, names[0]) if annotation and names[1:] else None
        self._labeller = Labeller(annotation, self.contigs, find_copies(genomes)) if annotation or names[1:] else None

    def known_rnas(self) -> pl.DataFrame:
        """The miRNAs, tRNAs and rRNAs of the annotation and the references, with each one's `feature` and whether it is
        `mature`. They lie as hits do: `reference`, `position`, `length` and `reverse`."""
        rnas = self._labeller.small_rnas if self._labeller else pl.DataFrame(schema=SMALL_RNAS)
        starts = self.offsets[rnas["number"].to_numpy()] + rnas["start"].to_numpy() - 1
        references = self._origins.searchsorted(self.offsets[rnas["number"].to_numpy()], "right") - 1
        return rnas.select(
            "feature",
            "mature",
            reference=pl.Series(references),
            position=pl.Series(starts - self._origins[references]),
            length=LENGTH,
            reverse=(pl.col("strand") == "-").cast(pl.Int64),
        )

    def effects_of(self, variants: pl.DataFrame) -> pl.DataFrame:
        """What variants do to the genes. The annotation is the genome's."""
        names = self.contigs["reference"].unique(maintain_order=True)
        return pl.concat(
            variant_effects(variants.filter(reference=name), genome, None if number else self._annotation)
            for number, (name, genome) in enumerate(zip(names, self.genomes, strict=True))
        )

    def codes_at(self, positions: IntArray) -> ByteArray:
        """The bases at an array of positions on the axis, of any shape."""
        codes = np.full(positions.shape, UNKNOWN, np.uint8)
        for genome, origin in zip(self.genomes, self._origins, strict=False):
            own = (positions >= origin + genome.starts[0]) & (positions < origin + genome.starts[-1])
            codes[own] = genome.codes_at(positions[own] - origin)
        return codes

    def axis_starts(self, hits: NDArray[Any]) -> IntArray:
        """Where hits begin, on the axis on which the contigs begin at `offsets`."""
        return hits["position"] + self._origins[hits["reference"]]

    def _contigs_of(self, hits: NDArray[Any]) -> tuple[IntArray, IntArray]:
        """Rows of `contigs`, and 0-based offsets in them."""
        positions = self.axis_starts(hits)
        contigs = self.offsets.searchsorted(positions, side="right") - 1
        return contigs, positions - self.offsets[contigs]

    def loci(self, hits: NDArray[Any]) -> pl.DataFrame:
        """Where hits lie, 1-based and inclusive."""
        return self._loci(hits, *self._contigs_of(hits))

    def _loci(self, hits: NDArray[Any], contigs: IntArray, offsets: IntArray) -> pl.DataFrame:
        strands = pl.Series("strand", ["+", "-"]).gather(hits["reverse"].astype(np.uint32))
        named = self.contigs.select("reference", "contig")[contigs.astype(np.uint32)]
        return named.hstack([pl.Series("start", offsets + 1), pl.Series("end", offsets + hits["length"]), strands])

    def resolve(self, hits: NDArray[Any]) -> tuple[NDArray[Any], list[pl.Series]]:
        """Drop the hits that repeat another, as one on a transcript repeats one on its gene, and label the rest.

        Returns them by read, the best first, and the columns of their labels if the run has any.
        """
        if not self._labeller:
            return hits, []
        contigs, offsets = self._contigs_of(hits)
        loci = self._loci(hits, contigs, offsets).with_columns(
            read_id=hits["read"].copy(), score=hits["score"].copy(), number=contigs
        )
        labels = self._labeller.label(loci)
        kept = np.flatnonzero(~self._transcripts.repeated(loci)) if self._transcripts else np.arange(len(hits))
        precedences = self._labeller.precedences(contigs[kept], hits["reverse"][kept] > 0)
        if precedences.any():
            kept = kept[~_on_copies(select(hits, kept), precedences)]
        hits = select(hits, kept)
        order = _favour_mirnas(hits, labels["is_mirna"].to_numpy()[kept])
        return select(hits, order), labels.select(LABELS)[kept[order]].get_columns()


def _best_of_read(hits: NDArray[Any], values: NDArray[Any], among: NDArray[np.bool_]) -> NDArray[Any]:
    """For each hit, the highest value among some of its read's hits."""
    firsts = first_of_read(hits)
    return np.maximum.reduceat(np.where(among, values, -np.inf), firsts).repeat(np.diff(firsts, append=len(hits)))


def _on_copies(hits: NDArray[Any], precedences: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each hit is on a known RNA, and no better than a hit of its read on a sequence that takes precedence."""
    repeated = np.zeros(len(hits), bool)
    for precedence in np.flatnonzero(np.bincount(precedences))[1:]:
        preceding = _best_of_read(hits, hits["score"], precedences < precedence)
        repeated |= (precedences == precedence) & (hits["score"] <= preceding + _TIE)
    return repeated


def _favour_mirnas(hits: NDArray[Any], is_mirna: NDArray[np.bool_]) -> IntArray:
    """Where a miRNA ties for a read's best hit, give it prior odds of MIRNA_ODDS against the read's other hits.

    Their marginal scores are lowered in place. Returns the hits' new order.
    """
    scores = hits["marginal_score"]
    best = _best_of_read(hits, scores, np.ones(len(hits), bool))
    ties = _best_of_read(hits, scores, is_mirna) >= best - _TIE
    handicaps = (ties & ~is_mirna) * np.float32(np.log(MIRNA_ODDS))
    scores -= handicaps
    hits["own_score"] -= handicaps
    return best_first(hits["read"], best - scores)


def open_references(settings: MatchSettings, workers: Workers) -> Job[References]:
    genomes = []
    for path in dict.fromkeys((settings.genome, *settings.references)):
        genomes.append((yield from open_genome(path, workers, settings.index)))
    annotation = None
    if settings.annotations:
        annotation = yield from open_annotation(settings.annotations, contig_lengths(genomes[0]))
    return References(genomes, annotation)
