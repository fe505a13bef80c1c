"""The pass that gives each junction its probability and its strand, and the table of them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.annotation.model import Annotation
from flatengine.annotation.model import introns_of as introns_between
from flatengine.core.arrays import IntArray
from flatengine.core.bases import LETTERS
from flatengine.core.jobs import Job, Workers
from flatengine.core.ragged import row_ids, row_softmax
from flatengine.genome.coordinates import positions_of, ranges_of
from flatengine.genome.index import Genome
from flatengine.junctions.classes import classify
from flatengine.placer.evidence.columns import Evidence, Reads
from flatengine.placer.evidence.records import MAX_INTRON, MIN_INTRON
from flatengine.placer.evidence.store import Chunk, Molecules, Store, visit_chunks
from flatengine.placer.inference.junction_probability import DOUBTS, JunctionCalls, call_junctions
from flatengine.placer.inference.junction_support import JunctionSupport, SupportTally
from flatengine.placer.inference.pair_support import PairSupport, find_support, shares_of
from flatengine.placer.inference.posterior import log_weights
from flatengine.placer.models.splice_sites import site_bases
from flatengine.placer.passes.searches import Searched
from flatengine.placer.priors.catalogue import Catalogue, introns_of, junction_keys
from flatengine.placer.settings import Prior
from flatengine.placer.stored.splice_counts import Introns


def annotated_strands(genome: Genome, catalogue: Catalogue, annotation: Annotation | None) -> NDArray[np.int8]:
    """By entry: 1 or -1 for a junction whose transcripts are all on that strand, else 0."""
    strands = np.zeros(len(catalogue.sites.entries), np.int8)
    if annotation:
        sign = pl.col("strand").cast(pl.String).replace_strict({"+": 1, "-": -1}, default=0)
        introns = introns_between(annotation.exons).filter(
            (pl.col("end") - pl.col("start") + 1).is_between(MIN_INTRON, MAX_INTRON)
        )
        introns = introns.group_by("contig", "start", "end").agg((sign.min() + sign.max()).sign())
        keys = junction_keys(*positions_of(genome, introns))
        listed = np.isin(keys, catalogue.keys)
        strands[catalogue.entries[catalogue.keys.searchsorted(keys[listed])]] = introns["strand"].to_numpy()[listed]
    return strands


def follow_annotation(evidence: Evidence, strands: NDArray[np.int8]) -> None:
    """Put each candidate on the strand of its annotated introns, which an odd motif may hide. `strands` is by entry."""
    votes = strands[evidence.blocks.records["junction"]]
    signs = np.sign(np.bincount(row_ids(evidence.blocks.offsets), votes, len(evidence.candidates.records)))
    evidence.candidates.records["strand"][signs != 0] = signs[signs != 0]


def gather_support(store: Store, searched: Searched, prior: Prior, workers: Workers) -> Job[JunctionSupport]:
    counted = searched.catalogue if prior in ("junctions", "both") else None
    tally = SupportTally(searched.catalogue, is_reinforced=counted is not None)

    def work(chunk: Chunk) -> tuple[int, PairSupport]:
        evidence = store.evidence(chunk)
        posteriors = row_softmax(log_weights(evidence, prior), evidence.candidates.offsets)
        molecules, mates = store.load(chunk, Molecules).values, store.load(chunk, Reads, mapped=True).mates
        return chunk.sample, find_support(evidence, posteriors, molecules, mates, counted)

    yield from visit_chunks("Calling junctions", searched.chunks, workers, work, lambda result: tally.add(*result))
    return tally.finish()


@dataclass(frozen=True)
class CalledJunctions:
    genome: Genome
    annotation: Annotation | None
    catalogue: Catalogue
    support: JunctionSupport
    calls: JunctionCalls
    annotated_strands: NDArray[np.int8]  # by entry

    @classmethod
    def of(
        cls, genome: Genome, annotation: Annotation | None, catalogue: Catalogue, support: JunctionSupport
    ) -> "CalledJunctions":
        calls = call_junctions(genome, catalogue, support)
        return cls(genome, annotation, catalogue, support, calls, annotated_strands(genome, catalogue, annotation))

    def uncalled(self, min_probability: float) -> NDArray[np.bool_]:
        """By entry. A block without an intron indexes the last, which is false."""
        marks = np.zeros(len(self.catalogue.sites.entries), bool)
        marks[self.catalogue.entries] = self.calls.probabilities < min_probability
        return marks

    def introns(self, junctions: IntArray | None = None) -> Introns:
        """Of some of the catalogue's junctions; by default those that a pair may take. A junction's id is its entry.

        Its strand is the annotation's; else that of its pairs, which heed the library and their other introns too.
        """
        catalogue = self.catalogue
        if junctions is None:
            junctions = np.flatnonzero(self.support.reads[catalogue.entries] > 0)
        entries = catalogue.entries[junctions]
        known, votes = self.annotated_strands[entries], self.support.strand_votes[entries]
        forward = np.select([known != 0, votes != 0], [known, votes], catalogue.strands[junctions]) > 0
        return Introns(entries, *introns_of(catalogue.keys[junctions]), forward)

    def table(self, totals: pl.DataFrame) -> pl.DataFrame:
        """As `schema.JUNCTIONS`, given the `totals` of the placed reads."""
        catalogue, support = self.catalogue, self.support
        is_placed = np.isin(catalogue.entries, totals["junction_id"].to_numpy())
        junctions = np.flatnonzero((support.reads[catalogue.entries] > 0) | is_placed)
        entries, starts, ends, forward = self.introns(junctions)
        probabilities, reads = self.calls.probabilities[junctions], support.reads[entries]
        motifs = np.full((len(entries), 5), ord("-"), np.uint8)
        motifs[:, :2] = LETTERS[site_bases(self.genome, np.where(forward, starts, -ends), 0, 2)]
        motifs[:, 3:] = LETTERS[site_bases(self.genome, np.where(forward, ends, -starts), 2, 2)]
        table = ranges_of(self.genome, starts, ends).with_columns(
            strand=pl.Series(["-", "+"]).gather(forward.astype(np.int64)),
            motif=pl.Series(motifs.view("S5").ravel(), dtype=pl.Binary).cast(pl.String),
            probability=probabilities,
            expected_reads=reads.round(2),
            fragments=support.witnesses[entries],
            share=shares_of(catalogue, entries).round(5),
            doubt=pl.when(pl.Series(probabilities < 1)).then(pl.Series(DOUBTS).gather(self.calls.doubts[junctions])),
            junction_id=entries,
        )
        table = table.join(totals, "junction_id", "left", maintain_order="left").fill_null(0)
        return classify(table, self.annotation)
