"""The called variants, each over the bases that it may change."""

import numpy as np
import polars as pl

from flatengine.figures.browser.depth import ALLELE_INKS
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.track import LINE, Pointed, Track, words
from flatengine.figures.description import Boxes, Mark, Texts
from flatengine.figures.palette import Ink
from flatengine.tables.lists import as_lists
from flatengine.tracks.view import DRAWN_EDIT_KIND

_MAX_NAMED = 60  # in view
_allele = pl.when(kind="substitution").then(pl.col("alt").str.head(1)).otherwise(pl.col("kind").cast(pl.String))


def with_called_differences(reads: pl.DataFrame, variants: pl.DataFrame) -> pl.DataFrame:
    """DRAWN_READS. Alone, a read takes any other run length for a miscall; it is none where the sample has it."""
    growth = pl.col("alt").str.len_bytes().cast(pl.Int32) - pl.col("ref").str.len_bytes().cast(pl.Int32)
    called = variants.select(
        sample=pl.col("library").cast(pl.String),
        kind=pl.col("kind").cast(pl.String).replace("substitution", "mismatch").cast(DRAWN_EDIT_KIND, strict=False),
        position=pl.int_ranges("start", pl.col("end") + 1 + (growth > 0)),
        length=growth.abs().clip(1),
    ).explode("position")
    edits = reads.select("sample", "edits").filter(pl.col("edits").list.len() > 0).explode("edits").unnest("edits")
    if not (len(called) and edits["miscall"].any()):
        return reads
    edits = edits.update(called.unique().with_columns(miscall=False), called.columns).drop("sample")
    return reads.with_columns(edits=as_lists(edits.to_struct(), reads["edits"].list.len().to_numpy()))


def variant_track(variants: pl.DataFrame, frame: Frame) -> Track:
    """A box is filled as high as the variant's share of the molecules. Of several samples, the highest is drawn."""
    near = variants.filter(frame.drawn.overlaps).sort("share", descending=True, maintain_order=True)
    drawn = near.unique(["position", "ref", "alt"], keep="first", maintain_order=True)
    lefts, rights = frame.sides(drawn["start"], drawn["end"])
    middles, halves = (lefts + rights) / 2, np.maximum((rights - lefts) / 2, 1)
    drawn = drawn.with_columns(left=middles - halves, right=middles + halves, allele=_allele)
    marks: list[Mark] = []
    for (allele,), own in drawn.group_by("allele", maintain_order=True):
        ink, top = ALLELE_INKS[allele], LINE - (10 * own["share"]).clip(2, 10)
        label = allele.capitalize() * (len(own.filter(frame.view.overlaps)) > 0)
        marks += [
            Boxes(own["left"], own["right"], 4, LINE, ink, opacity=0.3),
            Boxes(own["left"], own["right"], top, LINE, ink, label),
        ]
    if len(drawn.filter(frame.view.overlaps)) <= _MAX_NAMED and frame.base_width >= 1:
        ordered = drawn.sort("left")
        rights, following = ordered["right"].to_numpy(), np.append(ordered["left"].to_numpy()[1:], np.inf)
        # A name cut at the view's edge would read as another allele.
        room = np.where(rights < frame.width, np.minimum(following, frame.width), following) - rights - 6
        names = ordered.select(pl.concat_str("change", "protein_change", separator=" ", ignore_nulls=True)).to_series()
        marks.append(Texts(ordered["right"], 9, names.to_list(), anchor="right", room=(room, np.inf)))

    def probe(x: float, _: float) -> Pointed | None:
        found = drawn.filter(pl.col("left") - 3 <= x, pl.col("right") + 3 >= x)
        if found.is_empty():
            return None
        same = near.join(found.head(1), ["position", "ref", "alt"], "semi", maintain_order="left")
        row = same.row(0, named=True)
        lines = [f"{row['contig']}:{row['position']:,}  {row['change']}"]
        lines += [" ".join(filter(None, (row["gene_name"], row["protein_change"], row["effect"])))]
        lines += [
            f"{name}: {share:.0%} of {depth:,} reads"
            for name, share, depth in same["library", "share", "depth"].head(12).rows()
        ]
        return Pointed("variant", "\n".join(filter(None, lines)), row)

    is_free = not len(drawn.filter(pl.col("left") < 70, pl.col("right") > 0))
    return Track("variants", LINE + 3, marks, [words(0, 9, "Variants" * is_free, ink=Ink.MUTED)], probe)
