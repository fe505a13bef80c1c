"""What a run's matched reads are: their lengths, first bases and classes.

`hits` are those that count, with their `corrected` sequence.
"""

import polars as pl

from flatengine.figures.description import Axis, Figure, Plot
from flatengine.figures.marks import Layer, amount_axis, stacked_bars
from flatengine.figures.palette import BASE_INKS, Ink
from flatengine.figures.scales import Linear
from flatengine.smallrna.sharing import SEQUENCE, shared_hits

LONGEST = 40  # bases; longer reads are no small RNAs
# A read that matches exactly somewhere was never lost, whatever its other loci need.
NON_EXACT_READS = ~pl.col("read_id").is_in(pl.col("read_id").filter("exact").implode())
_LENGTH = pl.col("sequence").str.len_bytes().alias("length")
_CLASSES = {
    "miRNA": ("miRNA (mi)", "mi", Ink.BLUE),
    "tRNA": ("tRNA (t)", "t", Ink.ORANGE),
    "rRNA": ("rRNA (r)", "r", Ink.GREEN),
    "exon": ("Exon (e)", "e", Ink.PURPLE),
    "intron": ("Intron (i)", "i", Ink.SKY),
    "repeat": ("Repeat (re)", "re", Ink.RED),
    "none": ("Not annotated (–)", "–", Ink.GREY),
}


def best_hits(hits: pl.LazyFrame) -> pl.LazyFrame:
    """The first row of each read, in order. It is `exact` if any of the read's hits is."""
    reads = hits.set_sorted("read_id").group_by("read_id", maintain_order=True)  # so polars holds few reads at a time
    return reads.agg(pl.exclude("exact").first(), pl.any("exact")).select(hits.collect_schema().names())


def _length_axis(lengths: pl.Series) -> Axis:
    shortest, longest = lengths.to_numpy().min(initial=18), lengths.to_numpy().max(initial=26)
    return Axis("Length (nt)", shortest - 0.7, longest + 0.7, Linear(whole=True))


def _mostly_small(hits: pl.LazyFrame) -> bool:
    return (hits.select((pl.col("end") - pl.col("start") < LONGEST).mean()).collect().item() or 0) > 0.25


def first_base_figure(hits: pl.LazyFrame) -> Figure | None:
    """None unless the reads are small RNAs."""
    if not _mostly_small(hits):
        return None
    sequences = (
        best_hits(hits)
        .group_by(SEQUENCE.alias("sequence"))
        .agg(pl.col("count").cast(pl.Int64).sum())
        .filter(_LENGTH <= LONGEST)
    )
    first = pl.col("sequence").str.head(1).replace("T", "U")
    kinds = {"reads": pl.col("count"), "sequences": pl.col("count") > 0}
    sums = [amount.filter(first == b).sum().alias(f"{kind}, 5′ {b}") for kind, amount in kinds.items() for b in "UACG"]
    numbers = sequences.group_by(_LENGTH).agg(sums).sort("length").collect()
    plots = []
    for kind, title in (("reads", "All reads"), ("sequences", "Distinct sequences")):
        layers = [Layer(f"5′ {base}", base, BASE_INKS[base], numbers[f"{kind}, 5′ {base}"]) for base in "UACG"]
        y = amount_axis(kind.capitalize(), numbers.select(f"^{kind}.*$").sum_horizontal())
        plots.append(Plot(_length_axis(numbers["length"]), y, stacked_bars(numbers["length"], layers), title))
    caption = (
        f"Matched reads of up to {LONGEST} nt, as corrected, by length and first base. Plant libraries peak "
        "at 21 nt, often with U, and at 24 nt, often with A."
    )
    return Figure(
        "length-by-first-base", "Length by 5′ base", caption, plots, numbers, 2, pointer="length", aspect=0.45
    )


def classes_figure(hits: pl.LazyFrame, genome_reference: str) -> Figure | None:
    """None unless the reads are small RNAs, labelled from an annotation."""
    if "feature" not in hits.collect_schema() or not _mostly_small(hits):
        return None
    shares = shared_hits(hits.drop("umi", strict=False), genome_reference)[0].with_columns(_LENGTH)
    shares = shares.filter(pl.col("length") <= LONGEST).with_columns(pl.col("feature").cast(pl.String))
    long = shares.group_by("length", "feature").agg(pl.col("reads").sum().round(2))
    names = [name for name in _CLASSES if name in long["feature"]]
    sums = [pl.col("reads").filter(pl.col("feature") == name).sum().alias(name) for name in names]
    numbers = long.group_by("length").agg(sums).sort("length")
    totals = long.group_by("length").agg(pl.col("reads").sum()).sort("length")["reads"]
    x, plots = _length_axis(numbers["length"]), []
    for title, y, divisor in (
        ("Reads", amount_axis("Reads", totals), 1),
        ("Share at each length", Axis("Share of reads", 0, 100, Linear(pattern="{}%")), totals.clip(1e-9) / 100),
    ):
        layers = [Layer(*_CLASSES[name], numbers[name] / divisor) for name in names]
        plots.append(Plot(x, y, stacked_bars(numbers["length"], layers), title))
    caption = "What the annotation has at each read's locus. A read with several loci is shared by local abundance."
    return Figure(
        "classes-by-length", "RNA classes by length", caption, plots, numbers, 2, pointer="length", aspect=0.45
    )
