"""Each pair's part of a molecule. Pairs of one sample with the same outer ends and the same UMI are copies of one.

Copies may lie anywhere in the files, so the pairs are split by their ends into scratch files of bounded size, and each
of those is counted alone.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from flatengine.bam.format import DELETION, SKIP, SOFT_CLIP
from flatengine.core.arrays import FloatArray
from flatengine.core.files import writing
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.ragged import row_ids, row_softmax
from flatengine.counts.molecule_totals import MoleculeTotals
from flatengine.counts.umis import ROWS_AT_ONCE, count_molecules
from flatengine.placer.evidence.columns import Candidates, Evidence
from flatengine.placer.evidence.store import Chunk, Shares, Store, visit_chunks
from flatengine.placer.inference.posterior import log_weights
from flatengine.placer.settings import Prior

# A multiread's leading loci are those that its best one beats by no more than these odds. A guess.
_MAX_TIE_ODDS = 2
_MIN_SURE_OVERHANG = 12  # bases before an intron, with which all copies of a read are taken to show it. A guess.
_GRAIN = 2**-20  # of a molecule; shares are whole multiples of it, which add up exactly in any order
_STAGE = "Counting molecules"


def _outer_ends(candidates: Candidates) -> pl.DataFrame:
    """The position of each mate's 5' end, negative on the minus strand, and 0 for a mate that is not aligned.

    One misread base can make an end clipped, or spliced by a short overhang. Both are undone, so that copies agree.
    """
    records, cigars = candidates.records, candidates.mate_cigars(np.arange(len(candidates.records)))
    reverse, mates = records["reverse"].ravel().astype(bool), row_ids(cigars.offsets)
    kinds, lengths = cigars.values & 15, (cigars.values >> 4).astype(np.int64)
    read = np.append(0, np.cumsum(lengths * ((kinds != SKIP) & (kinds != DELETION))))
    # The read's bases that were sequenced before each operation.
    before = np.where(
        reverse[mates], read[cigars.offsets[mates + 1]] - read[1:], read[:-1] - read[cigars.offsets[mates]]
    )
    shifts = lengths * ((kinds == SKIP) & (before < _MIN_SURE_OVERHANG)) - lengths * (
        (kinds == SOFT_CLIP) & (before == 0)
    )
    ends = np.where(reverse, -records["ends"].ravel(), records["starts"].ravel())
    ends = (ends + np.bincount(mates, shifts, len(ends)).astype(np.int64)) * (cigars.lengths > 0)
    return pl.DataFrame({"first": ends[::2], "second": ends[1::2]})


def _molecule_keys(evidence: Evidence, prior: Prior) -> pl.DataFrame:
    """`pair locus` for each pair that has a candidate, where `locus` is a hash of the outer ends. A multiread gets the
    smallest among its leading loci, so that its copies get the same one however their ties are broken."""
    offsets, hashes = evidence.candidates.offsets, _outer_ends(evidence.candidates).hash_rows()
    posteriors = row_softmax(log_weights(evidence, prior), offsets)
    keys = pl.DataFrame({"pair": row_ids(offsets), "locus": (hashes // 2).cast(pl.Int64), "posterior": posteriors})
    keys = keys.group_by("pair", "locus").sum()
    leading = keys.filter(pl.col("posterior") * _MAX_TIE_ODDS >= pl.max("posterior").over("pair"))
    return leading.group_by("pair").agg(pl.min("locus"))


def _append(path: Path, rows: pl.DataFrame) -> None:
    with path.open("ab") as file:
        rows.write_csv(file, include_header=False)


def _read_back(path: Path, **schema: Any) -> pl.DataFrame:
    return (
        pl.read_csv(path, has_header=False, schema=schema, glob=False) if path.exists() else pl.DataFrame(schema=schema)
    )


def _count_part(rows: pl.DataFrame, totals: Counter[str]) -> pl.DataFrame:
    counts, saturated, by_read = count_molecules(rows.with_columns(reads=1, variant=0))
    shares = np.rint(counts / _GRAIN).astype(np.int64)
    totals.update(grains=int(shares.sum()), reads=len(rows), without_umi=int(by_read.sum()), saturated=len(saturated))
    return rows.select("chunk", "pair", share=shares)


def find_molecules(store: Store, chunks: Sequence[Chunk], prior: Prior, workers: Workers) -> Job[MoleculeTotals | None]:
    """Save the `Shares` of one sample's chunks. If the sample has no UMIs, nothing is saved and None is returned."""
    if not any((extras := store.extras(chunk)) and len(extras.umi_letters) for chunk in chunks):
        return None
    parts, totals = sum(chunk.pairs for chunk in chunks) // ROWS_AT_ONCE + 1, Counter[str]()

    def locate(chunk: Chunk) -> pl.DataFrame:
        rows, extras = _molecule_keys(store.evidence(chunk), prior), store.extras(chunk)
        umis = extras.umis.as_strings().replace("", None).gather(rows["pair"]) if extras else pl.lit(None, pl.String)
        return rows.select(pl.lit(chunk.first_pair, pl.Int64).alias("chunk"), "pair", "locus", umi=umis)

    with writing(store.folder), TemporaryDirectory(dir=store.folder) as name:
        folder = Path(name)

        def split(rows: pl.DataFrame) -> None:
            for (part,), own in rows.group_by(pl.col("locus") % parts):
                _append(folder / f"part {part}", own)

        yield from visit_chunks(_STAGE, chunks, workers, locate, split)
        for part in range(parts):
            yield Progress(_STAGE, part / parts)
            rows = _read_back(folder / f"part {part}", chunk=pl.Int64, pair=pl.Int64, locus=pl.Int64, umi=pl.String)
            for (first_pair,), own in _count_part(rows, totals).group_by("chunk"):
                _append(folder / f"chunk {first_pair}", own.drop("chunk"))
        for chunk in chunks:
            rows = _read_back(folder / f"chunk {chunk.first_pair}", pair=pl.Int64, share=pl.Int64)
            store.save(chunk, Shares(np.bincount(rows["pair"], rows["share"] * _GRAIN, chunk.pairs).astype(np.float64)))
    return MoleculeTotals(round(totals["grains"] * _GRAIN), totals["reads"], totals["without_umi"], totals["saturated"])


def molecule_shares(store: Store, chunk: Chunk, totals: Sequence[MoleculeTotals | None]) -> FloatArray | None:
    """`totals` are by sample. None in a run without UMIs; in a sample without them, each pair is a molecule."""
    if not any(totals):
        return None
    return store.load(chunk, Shares).values if totals[chunk.sample] else np.ones(chunk.pairs)
