"""Count tables by sequence, locus and feature, across libraries."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import polars as pl

from flatengine.annotation.labels.features import LABELS
from flatengine.counts.matrices import matrix
from flatengine.counts.molecule_totals import describe_molecules
from flatengine.matcher.stored.correction import corrected
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.smallrna.loci import describe_loci, with_locus_names
from flatengine.smallrna.sharing import shared_hits

Unit = Literal["sequence", "locus", "feature"]
UNITS: tuple[Unit, ...] = ("sequence", "locus", "feature")

_reads = pl.col("reads")
_KEYS = {"sequence": "sequence", "locus": "locus", "feature": "id"}
_FEATURE_ID = pl.concat_str(
    "feature",
    "gene",
    pl.when(pl.col("gene_name") != pl.col("gene")).then("gene_name"),
    pl.when(~pl.col("sense")).then(pl.lit("antisense")),
    separator=":",
    ignore_nulls=True,
).alias("id")


def _rounded(counts: pl.DataFrame, key: str, column: str) -> pl.DataFrame:
    """The largest remainder method: round down, then up as many rows as keep each library's sum."""
    amount = pl.col(column).round(6)
    counts = counts.with_columns(remainder=(amount % 1).round(6)).sort(-pl.col("remainder"), -amount, key)
    rounded_up = (pl.int_range(pl.len()) < pl.sum("remainder").round()).over("library")
    return counts.with_columns(amount.floor().cast(pl.Int64) + rounded_up).drop("remainder")


class SmallRnaCounts:
    """Each matched read counts once in each table; where a library has UMIs, each molecule does.

    `hits` are those that count under the verdicts, with their `corrected` sequence.
    """

    def __init__(self, hits: pl.LazyFrame, libraries: Sequence[str], genome_reference: str) -> None:
        self._libraries = libraries
        shared, self._molecules = shared_hits(hits, genome_reference)
        self.hits = with_locus_names(shared, genome_reference).with_columns(_FEATURE_ID)

    @classmethod
    def of(cls, run: StoredMatch, hits: pl.LazyFrame) -> "SmallRnaCounts":
        names = [library.name for library in run.summary.libraries]
        return cls(hits.with_columns(corrected(run)), names, run.genome_reference)

    def notes(self, library: str | None = None) -> list[str]:
        """A sentence for each library whose counts are of molecules."""
        names = (name for name in self._chosen(library) if name in self._molecules)
        return [describe_molecules(name, self._molecules[name]) for name in names]

    def _chosen(self, library: str | None) -> Sequence[str]:
        return self._libraries if library is None else [library]

    @cached_property
    def loci(self) -> pl.DataFrame:
        """The loci that hold a whole read or molecule in some library."""
        return describe_loci(self.hits).join(self._counts("locus"), "locus", "semi", maintain_order="left")

    def long(self, unit: Unit) -> pl.DataFrame:
        """`sample`, `id`, `reads` and `molecules`, unrounded, for each sequence, locus or feature that a sample has.

        `molecules` is null for a sample without UMIs. Rows are in the order of the samples, then of the ids. The other
        tables are these numbers, rounded so that each sample keeps its sum.
        """
        order = pl.col("library").replace_strict(list(self._libraries), range(len(self._libraries)), default=None)
        sums = self._sums(unit).sort(order, _KEYS[unit])
        return sums.select(sample="library", id=_KEYS[unit], reads=_reads, molecules="molecules")

    def _sums(self, unit: Unit) -> pl.DataFrame:
        """By library and key: `reads`, `molecules`, and the fraction of the reads that are `non_exact`."""
        molecules = pl.sum("molecules") if self._molecules else pl.lit(None, pl.Float64)
        non_exact = (_reads * ~pl.col("exact")).sum() / _reads.sum()
        sums = self.hits.group_by("library", _KEYS[unit]).agg(_reads.sum(), molecules=molecules, non_exact=non_exact)
        return sums.with_columns(pl.when(pl.col("library").is_in(list(self._molecules))).then("molecules"))

    def _counts(self, unit: Unit) -> pl.DataFrame:
        """Whole numbers by library and key. `raw` is what a matrix has: molecules where there are UMIs, else reads."""
        key, raw = _KEYS[unit], pl.col("raw")
        counts = _rounded(self._sums(unit), key, "reads")
        if self._molecules:
            counts = _rounded(counts, key, "molecules")
        counts = counts.with_columns(raw=pl.coalesce(pl.col("molecules").cast(pl.Int64), _reads))
        return counts.filter(raw + _reads > 0).with_columns(
            per_million=(raw * 1e6 / pl.sum("raw").over("library")).round(3),
            non_exact=(pl.col("non_exact") * _reads).round(6).round().cast(pl.Int64),
        )

    def descriptions(self, unit: Unit) -> pl.DataFrame:
        if unit == "locus":
            return self.loci
        if unit == "feature":
            return self.hits.unique("id", keep="first").select("id", *LABELS)
        by_locus = self.hits.group_by("sequence", "cluster").agg(
            _reads.sum().round(6), pl.first("tail", "locus", *LABELS)
        )
        by_locus = by_locus.with_columns(length=pl.col("sequence").str.len_bytes(), loci=pl.len().over("sequence"))
        main = by_locus.sort(-_reads, "cluster").unique("sequence", keep="first")
        return main.select("sequence", "length", "tail", "loci", "locus", *LABELS)

    def _matrix(self, counts: pl.DataFrame, key: str, columns: dict[str, tuple[str, str]]) -> pl.DataFrame:
        """A row for each key, the most abundant first. `columns` gives each heading's library and measure."""
        counts = counts.filter(pl.col("library").is_in([library for library, _ in columns.values()]))
        by_library = counts.partition_by("library", as_dict=True)
        frames = {
            heading: by_library.get((library,), counts.clear()).select(key, value=measure)
            for heading, (library, measure) in columns.items()
        }
        order = counts.group_by(key).agg(pl.sum("raw")).sort(-pl.col("raw"), key).select(key)
        return order.join(matrix(frames, [key], pl.col("value")), key, maintain_order="left")

    def raw(self, unit: Unit, library: str | None = None) -> pl.DataFrame:
        """A name and a whole number for each library, or for one, and nothing else: DESeq2's count matrix."""
        columns = {name: (name, "raw") for name in self._chosen(library)}
        return self._matrix(self._counts(unit).filter(pl.col("raw") > 0), _KEYS[unit], columns)

    def detailed(self, unit: Unit, library: str | None = None) -> pl.DataFrame:
        """Each row's description, then each library's molecules (with UMIs), reads, per million and non-exact reads."""
        measures = {"molecules": "raw", "reads": "reads", "per million": "per_million", "non-exact": "non_exact"}
        columns = {
            f"{name} {heading}": (name, measure)
            for heading, measure in measures.items()
            for name in self._chosen(library)
            if heading != "molecules" or name in self._molecules
        }
        counts = self._matrix(self._counts(unit), _KEYS[unit], columns)
        return self.descriptions(unit).join(counts, _KEYS[unit], maintain_order="right", coalesce=True)
