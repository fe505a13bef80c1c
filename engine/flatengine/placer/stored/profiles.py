"""What each sample's placed pairs tell of its library: the parts of the genome, and of the genes, that they lie in."""

import threading
from collections.abc import Sequence

import numpy as np
import polars as pl

from flatengine.annotation.biotypes import feature_class
from flatengine.annotation.intervals import RangeIndex, merged
from flatengine.annotation.model import Annotation
from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import value_indices
from flatengine.counts.genes import counted_exons, on_axis
from flatengine.genome.contigs import Contigs
from flatengine.genome.names import are_organelles
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.stored import schema
from flatengine.placer.stored.rows import Placed

# Of a sample, evenly spread, for the shares that need the annotation. So many give a share to within 0.3 points.
_PAIRS_LOOKED_AT = 100_000
_MAX_WINDOWS = 1 << 15  # about as many as there are genes
_MIN_WINDOW = 1_000  # bases. A guess: a small gene.
GENE_PARTS = 20
_MIN_GENE_LENGTH = 1_000  # exon bases; a shorter gene is a few fragments long, and shows no bias. A guess.
_MAX_GENE_WEIGHT = 50  # reads for which one gene counts at most, so that the most abundant do not decide. A guess.


class _Landmarks:
    """An annotation's parts on the genome's axis."""

    def __init__(self, annotation: Annotation, contigs: Contigs) -> None:
        exons = counted_exons(annotation)
        genes = exons.group_by("gene", "contig").agg(pl.min("start"), pl.max("end"))
        ribosomal = exons.filter(feature_class(pl.col("biotype")) == "rRNA")
        kinds = {"exonic": exons, "genic": genes} | ({"rrna": ribosomal} if len(ribosomal) else {})
        self.kinds = {kind: RangeIndex(*on_axis(merged(rows, ["contig"]), contigs)) for kind, rows in kinds.items()}
        size = pl.col("end") - pl.col("start") + 1
        exons = exons.with_columns(before=(size.cum_sum() - size).over("gene"), length=size.sum().over("gene"))
        exons = exons.filter(pl.col("length") >= _MIN_GENE_LENGTH, pl.col("strand") != ".")
        self._exons = RangeIndex(*on_axis(exons, contigs))
        self._genes, self._before, self._lengths = (exons[name].to_numpy() for name in ("number", "before", "length"))
        self._is_minus = (exons["strand"] == "-").to_numpy()

    def gene_parts(self, positions: IntArray, bases: IntArray) -> pl.DataFrame:
        """`gene part bases`, where the parts of a gene's exons count from its 5' end."""
        rows, exons, _ = self._exons.overlaps(positions, positions)
        along = self._before[exons] + positions[rows] - self._exons.starts[exons]
        parts = along * GENE_PARTS // self._lengths[exons]
        parts = np.where(self._is_minus[exons], GENE_PARTS - 1 - parts, parts)
        return pl.DataFrame({"gene": self._genes[exons], "part": parts, "bases": bases[rows]})


class _Tally:
    """One sample's, until all its pairs are in."""

    def __init__(self, windows: int, kinds: Sequence[str]) -> None:
        self.pairs = self.organelle = self.bases = self.mates = 0
        self.windows = np.zeros(windows, np.int64)
        self.kinds = dict.fromkeys(kinds, 0)
        self.gene_parts: list[pl.DataFrame] = []

    def along_genes(self) -> list[float] | None:
        """The depth in each part, against the mean."""
        if not self.gene_parts or (rows := pl.concat(self.gene_parts)).is_empty():
            return None
        rows = rows.group_by("gene", "part").sum().sort("gene", "part")
        most, bases = _MAX_GENE_WEIGHT * self.bases / self.mates, pl.col("bases")
        weighed = rows.select(bases * (most / bases.sum().over("gene")).clip(upper_bound=1)).to_series()
        depths = np.bincount(rows["part"], weighed, GENE_PARTS)
        return (depths / depths.mean()).round(4).tolist()


class SampleProfiles:
    """Any threads may add chunks, in any order. It holds little of a sample whose chunks are all in."""

    def __init__(
        self, annotation: Annotation | None, contigs: Contigs, samples: Sequence[str], chunks: Sequence[Chunk]
    ) -> None:
        self._landmarks = _Landmarks(annotation, contigs) if annotation else None
        self._samples, self._contigs = samples, contigs
        self._is_organelle = np.array(are_organelles(contigs.names))
        self._window = max(_MIN_WINDOW, -(-int(contigs.starts[-1]) // _MAX_WINDOWS))
        self._windows = int(contigs.starts[-1]) // self._window + 1
        self._pairs = np.bincount([each.sample for each in chunks], [each.pairs for each in chunks], len(samples))
        self._firsts = {chunk.sample: chunk.first_pair for chunk in reversed(chunks)}
        self._tallies: dict[int, _Tally] = {}
        self._rows: dict[int, pl.DataFrame] = {}
        self._lock = threading.Lock()

    def add(self, chunk: Chunk, placed: Placed, shares: FloatArray | None = None) -> None:
        blocks, pairs = placed.evidence.blocks, np.flatnonzero(placed.choice.chosen >= 0)
        chosen = placed.choice.chosen[pairs]
        places = blocks.records["start"][blocks.offsets[chosen]]
        step = int(self._pairs[chunk.sample]) // _PAIRS_LOOKED_AT + 1
        looked_at = chosen[(chunk.first_pair - self._firsts[chunk.sample] + pairs) % step == 0]
        organelle = 0
        if self._is_organelle.any():
            organelle = int(self._is_organelle[self._contigs.starts.searchsorted(places, "right") - 1].sum())
        kinds, gene_parts, bases, mates = {}, [], 0, 0
        if self._landmarks:
            own = blocks.records.take(value_indices(blocks.offsets, looked_at).values)
            starts, ends = own["start"], own["end"]
            kinds = {
                kind: int(each.overlaps(starts, ends - 1)[2].sum()) for kind, each in self._landmarks.kinds.items()
            }
            gene_parts = [self._landmarks.gene_parts((starts + ends) // 2, ends - starts)]
            bases, mates = int((ends - starts).sum()), int((~own["spliced"]).sum())
        with self._lock:
            tally = self._tallies.setdefault(chunk.sample, _Tally(self._windows, list(kinds)))
            tally.windows += np.bincount(places // self._window, minlength=self._windows)
            tally.kinds = {kind: tally.kinds[kind] + count for kind, count in kinds.items()}
            tally.gene_parts += gene_parts
            tally.organelle += organelle
            tally.bases += bases
            tally.mates += mates
            tally.pairs += chunk.pairs
            if tally.pairs == self._pairs[chunk.sample]:
                self._rows[chunk.sample] = self._row(chunk.sample, self._tallies.pop(chunk.sample))

    def _row(self, sample: int, tally: _Tally) -> pl.DataFrame:
        shares = {kind: count / tally.bases for kind, count in tally.kinds.items() if tally.bases}
        placed = int(tally.windows.sum())
        row = {
            "sample": self._samples[sample],
            "exonic": shares.get("exonic"),
            "intronic": shares["genic"] - shares["exonic"] if shares else None,
            "rrna": shares.get("rrna"),
            "organelle": tally.organelle / placed if placed and self._is_organelle.any() else None,
            "duplicates": None,
            "along_genes": tally.along_genes(),
            "windows": tally.windows.tolist(),
        }
        return pl.DataFrame([row], schema.SAMPLE_PROFILES.schema)

    def table(self, duplicates: Sequence[float | None] | None = None) -> pl.DataFrame:
        """As `schema.SAMPLE_PROFILES`, given each sample's share of PCR copies."""
        rows = pl.concat(
            self._rows[number] if number in self._rows else self._row(number, _Tally(self._windows, ()))
            for number in range(len(self._samples))
        )
        return rows.with_columns(duplicates=pl.Series(duplicates, dtype=pl.Float64)) if duplicates else rows
