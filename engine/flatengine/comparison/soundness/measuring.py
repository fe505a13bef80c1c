"""Each sample's measures, from either job's run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from flatengine.comparison.expression.abundances import Abundances
from flatengine.comparison.soundness.measures import OF_MATCHING, OF_PLACEMENT, Measure
from flatengine.matcher.summary import Fate as MatchFate
from flatengine.matcher.summary import Library, MatchSummary
from flatengine.placer.summary import PLACED_FATES

if TYPE_CHECKING:  # neither job waits for the other's modules
    from flatengine.placer.stored.placement import StoredPlacement
    from flatengine.smallrna.tables import SmallRnaCounts

_MIN_GENES = 50  # with reads; where there are fewer, windows along the genome tell more of the samples. A guess.
_MIN_STRANDED = 200  # placed reads, below which a sample's strandedness is only the default. A guess.
_CLASSES = {"miRNA": "mirna", "tRNA": "trna", "rRNA": "rrna", "exon": "exonic", "intron": "intronic"}
_CLASSES |= {"repeat": "repeats", "none": "unannotated"}
_CURVES = pl.Schema({"sample": pl.String(), "x": pl.Float64(), "y": pl.Float64()})


@dataclass(frozen=True, eq=False)
class Measured:
    measures: tuple[Measure, ...]  # those that some sample has
    values: pl.DataFrame  # `sample`, a column for each measure, and for a placement `strandedness`
    aligned: np.ndarray  # each sample's placed or matched reads, on which its shares rest
    abundances: Abundances | None  # by which the samples are compared
    along_genes: pl.DataFrame  # `sample x y`: the depth against its mean, at each per cent of the genes' length
    lengths: pl.DataFrame  # `sample x y`: the share of the inserts at each length


def _had(measures: tuple[Measure, ...], values: pl.DataFrame) -> tuple[tuple[Measure, ...], pl.DataFrame]:
    had = tuple(each for each in measures if each.column in values.columns and values[each.column].count())
    shares = (pl.col(each.column).cast(pl.Float64).round(4) for each in had if each.kind == "share")
    names = [each.column for each in had]
    return had, values.with_columns(shares).select("sample", *names, *{"strandedness"} & set(values.columns))


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _length_shares(lengths: dict[str, dict[int, int]]) -> pl.DataFrame:
    rows = pl.DataFrame([(name, *each) for name, own in lengths.items() for each in own.items()], _CURVES, orient="row")
    return rows.with_columns(pl.col("y") / pl.sum("y").over("sample"))


def measured_placement(run: "StoredPlacement", genes: Abundances | None) -> Measured:
    samples, profiles = run.summary.samples, run.profiles
    placed = np.array([sum(each.fates[fate] for fate in PLACED_FATES) for each in samples])
    rows = [
        {
            "reads": sum(each.fates.values()),
            "placed": _share(own, sum(each.fates.values())),
            "spliced": _share(each.spliced, own),
            "sense": each.sense_share if own else None,
            "insert_size": each.insert_size and round(each.insert_size.mean),
            "strandedness": each.strandedness if own >= _MIN_STRANDED else None,
        }
        for each, own in zip(samples, placed.tolist(), strict=True)
    ]
    along = pl.col("along_genes")
    values = profiles.hstack(pl.DataFrame(rows, infer_schema_length=None)).with_columns(
        pl.col("strandedness").cast(pl.String),
        intergenic=(1 - pl.col("exonic") - pl.col("intronic")).clip(0),
        three_prime=along.list.slice(along.list.len() // 2).list.sum() / along.list.sum(),
    )
    curves = profiles.select("sample", y=along).drop_nulls().explode("y")
    curves = curves.with_columns(x=(100 * (pl.int_range(pl.len()) + 0.5) / pl.len()).over("sample"))
    if not genes or genes.counts.any(axis=1).sum() < _MIN_GENES:
        counts = np.column_stack([each.to_numpy() for each in profiles["windows"]]).astype(np.int64)
        genes = Abundances("window", pl.DataFrame({"id": np.arange(len(counts))}), tuple(profiles["sample"]), counts)
    inserts = _length_shares({each.name: each.insert_size.observed for each in samples if each.insert_size})
    return Measured(*_had(OF_PLACEMENT, values), placed, genes, curves.select(_CURVES.names()), inserts)


def _library_row(name: str, parts: list[Library], min_length: int) -> tuple[dict, dict[int, int]]:
    """A library may have a part in each of several files."""
    fates = {fate: sum(each.fates[fate] for each in parts) for fate in MatchFate}
    lengths = np.zeros(max(max(each.insert_lengths, default=0) for each in parts) + 1, np.int64)
    for each in parts:
        lengths[list(each.insert_lengths)] += np.array(list(each.insert_lengths.values()), np.int64)
    below, reads = lengths[min_length:].cumsum(), sum(fates.values())
    with_hits = fates[MatchFate.EXACT] + fates[MatchFate.NON_EXACT]
    matched = with_hits + fates[MatchFate.REPETITIVE]
    row = {
        "sample": name,
        "reads": reads,
        "too_short": _share(fates[MatchFate.TOO_SHORT], reads),
        "matched": _share(matched, matched + fates[MatchFate.UNMATCHED]),
        "non_exact": _share(fates[MatchFate.NON_EXACT], with_hits),
        "length": min_length + int(below.searchsorted(below[-1] / 2)) if below.any() else None,
        "aligned": with_hits,
    }
    return row, {length: count for length, count in enumerate(lengths.tolist()) if count}


def measured_matching(summary: MatchSummary, classes: pl.DataFrame | None, loci: Abundances | None) -> Measured:
    """`classes` is as from `class_shares`. Long reads have neither it nor loci."""
    parts: dict[str, list[Library]] = {}
    for library in summary.libraries:
        parts.setdefault(library.name, []).append(library)
    rows = {name: _library_row(name, own, summary.settings.min_length) for name, own in parts.items()}
    values = pl.DataFrame([row for row, _ in rows.values()], infer_schema_length=None)
    if classes is not None:
        values = values.join(classes, "sample", "left", maintain_order="left")
    lengths = _length_shares({name: own for name, (_, own) in rows.items()})
    return Measured(*_had(OF_MATCHING, values), values["aligned"].to_numpy(), loci, _CURVES.to_frame(), lengths)


def class_shares(counts: "SmallRnaCounts") -> pl.DataFrame | None:
    """`sample`, and the share of its reads in each class that any has. None where no read has one."""
    hits, reads = counts.hits, pl.col("reads")
    if not (found := set(hits["feature"].unique())) - {"none"}:
        return None
    shares = {_CLASSES[name]: reads.filter(pl.col("feature") == name).sum() / reads.sum() for name in found}
    return hits.group_by(sample="library").agg(**shares)
