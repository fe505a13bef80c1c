"""The row of each read: mates together, sorted and grouped as asked."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.packing import pack_rows
from flatengine.figures.browser.scene import Focus, Options, Scene
from flatengine.figures.browser.track import CHARACTER
from flatengine.genome.locus import Locus

READ_KEY = ("read_id", "start", "strand")
_GAP = 5  # pixels on either side of a read, for its pointed end
_allele = pl.col("allele").cast(pl.String)
_ALLELE_WORDS = {"reference": "As the reference", "deletion": "Deletion", "insertion": "Insertion"}
_STRAND_WORDS = {"+": "Plus strand", "-": "Minus strand"}


@dataclass(frozen=True, eq=False)
class Group:
    title: str
    reads: pl.DataFrame  # with `line`, which is -1 where the rows ran out, and the pixels `left` and `right`


def is_selected(focus: Focus) -> pl.Expr:
    if not (focus.selected and focus.read_id is not None):
        return pl.repeat(False, pl.len())
    return (pl.col("start") == focus.selected.start) & (pl.col("read_id") == focus.read_id)


def shown_ends(options: Options) -> pl.Expr:
    """For edits: whether it is an unaligned end whose bases are drawn."""
    return pl.col("kind").is_in(["tail", "clip"] if options.clips else ["tail"])


def _with_sides(reads: pl.DataFrame, frame: Frame, options: Options) -> pl.DataFrame:
    edits = reads.select("start", "edits").with_row_index("row").explode("edits").unnest("edits")
    ends, sides = edits.filter(shown_ends(options)), []
    for name, sign in (("start", -1), ("end", 1)):
        own = ends.filter((pl.col("position") == pl.col("start")) == (sign < 0))
        sides.append(reads[name].to_numpy() + sign * np.bincount(own["row"], own["length"], len(reads)))
    left, right = frame.sides(*sides)

    def passes(locus: Locus) -> pl.Expr:
        """Only by an intron, so that it would take a row and show nothing."""
        position = pl.col("position")
        over = edits.filter(position <= locus.start, position + pl.col("length") > locus.end, kind="intron")
        return pl.int_range(pl.len()).is_in(over["row"].implode())

    is_aside = (pl.col("right") < 0) | (pl.col("left") > frame.width) | passes(frame.view)
    return reads.with_columns(left=left, right=right).with_columns(is_aside=is_aside).filter(~passes(frame.drawn))


def _with_indel_lengths(reads: pl.DataFrame, position: int | None) -> pl.DataFrame:
    """Of the insertion or deletion that is a read's allele, and else 0."""
    if position is None:
        return reads.with_columns(indel=0)
    edits = reads.select("allele", "edits").with_row_index("row").explode("edits").unnest("edits")
    last = pl.col("position") + (pl.col("length") - 1) * (pl.col("kind") == "deletion")
    own = edits.filter(pl.col("kind").cast(pl.String) == _allele, pl.col("position") <= position, last >= position)
    return reads.with_columns(indel=np.bincount(own["row"], own["length"], len(reads)).astype(np.int64))


def _overhang(focus: Focus) -> pl.Expr:
    """At the two ends of an intron, the reads that say most come first: those that reach far on both sides."""
    if not (focus.ends and (intron := focus.selected)):
        return pl.col("start") * 0
    return pl.min_horizontal(intron.start - pl.col("start"), pl.col("end") - intron.end)


def _units(reads: pl.DataFrame, scene: Scene, focus: Focus) -> pl.DataFrame:
    """A row for each pair or single read, in the order in which they get their rows."""
    label = (pl.col("count").log10().floor() * 4 / 3 + 3) * CHARACTER * (pl.col("count") > 1)  # such as "×1,200"
    units = reads.group_by("unit", maintain_order=True).agg(
        pl.min("left", "start"),
        pl.max("count", "selected", "wish", "indel"),
        _overhang(focus).max().alias("overhang"),
        pl.col("is_aside").all(),
        pl.first("strand"),
        right=(pl.col("right") + label).max(),
        allele=_allele.drop_nulls().sort_by(_allele.drop_nulls() == "reference").first(),
    )
    order = [~pl.col("selected"), pl.col("is_aside"), -pl.col("count") * scene.has_small_rnas, pl.col("start")]
    order.insert(-1, -pl.col("overhang"))
    if focus.sort_at is not None:
        commonness = pl.col("count").sum().over("allele", "indel")
        strand = pl.when(_allele.is_not_null()).then("strand")
        by_allele = _allele.is_null(), _allele == "reference", -commonness, _allele, pl.col("indel")
        order = [*by_allele, *order[:-1], strand, order[-1]]
    return units.sort(order, maintain_order=True)


def grouped_rows(
    reads: pl.DataFrame,
    scene: Scene,
    frame: Frame,
    focus: Focus,
    options: Options,
    max_rows: int,
    before: pl.DataFrame | None,
) -> list[Group]:
    """Reads keep the `line` that they had `before`, so that nothing jumps while the view is dragged."""
    number = pl.int_range(pl.len())
    unit = pl.when(pl.col("mate").is_null()).then(-1 - number).otherwise("read_id")
    reads = _with_sides(reads, frame, options).with_columns(unit=unit, selected=is_selected(focus), wish=-1)
    if before is not None:
        reads = reads.update(before.select(*READ_KEY, wish="line").unique(READ_KEY), READ_KEY)
    units = _units(_with_indel_lengths(reads, focus.sort_at), scene, focus)
    if options.group == "strand":
        units = units.with_columns(title=pl.col("strand").replace(_STRAND_WORDS)).sort("strand", maintain_order=True)
    elif options.group == "base" and focus.sort_at is not None:
        length = pl.when(pl.col("indel") > 0).then(pl.format(" of {}", "indel")).otherwise(pl.lit(""))
        there = _allele.replace(_ALLELE_WORDS) + length + f" at {focus.sort_at:,}"
        units = units.with_columns(title=there.fill_null("Other reads"))
    else:
        units = units.with_columns(title=pl.lit(""))
    low, high = frame.sides(scene.windows[0].start, scene.windows[-1].end)
    groups, gap = [], _GAP if frame.base_width > 0.2 else 1
    for (title,), own in units.group_by("title", maintain_order=True):
        lefts, rights = own["left"].to_numpy() - gap, own["right"].to_numpy() + gap
        lines = pack_rows(lefts, rights, float(low), float(high), max_rows, own["wish"].to_numpy().astype(np.int64))
        groups.append(Group(title, reads.join(own.select("unit", line=lines), "unit", maintain_order="left")))
    return groups
