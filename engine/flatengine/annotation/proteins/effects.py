"""The effect of each variant on each gene that it lies in."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from flatengine.annotation.biotypes import REPEAT_WORDS
from flatengine.annotation.circles import past_origin
from flatengine.annotation.intervals import FeatureIndex
from flatengine.annotation.model import Annotation, exons_of
from flatengine.annotation.proteins.changes import Change, Effect
from flatengine.annotation.proteins.gene_models import (
    MITOCHONDRIAL,
    SPLICE_SITE,
    Edit,
    GeneModel,
    likeliest_code,
    models_of,
)
from flatengine.annotation.proteins.genetic_codes import STANDARD
from flatengine.annotation.proteins.open_frames import MAX_LENGTH, sole_open_frame
from flatengine.annotation.proteins.table import ALLELE, EFFECTS, OPEN_FRAME
from flatengine.genome.index import Genome

_SEVERITY = {effect: rank for rank, effect in enumerate(Effect)}
_SLICE = 100_000  # variants whose overlaps are held at once
_FOUND = pl.Schema(
    {"allele": pl.UInt32(), "row": pl.UInt32(), "coding_length": pl.Int64()}
    | {name: EFFECTS[name] for name in (*Change._fields, "genetic_code")}
)


def _bases(genome: Genome, contig: str, circle: int | None, start: int, end: int) -> str:
    """As many as are asked for: round a circle, or with N beyond a contig's ends."""
    if circle and (start < 1 or end > circle):
        start, count = (start - 1) % circle, end - start + 1
        return genome.sequence(contig, start, start + count) + genome.sequence(contig, 0, start + count - circle)
    return ("N" * (1 - start) + genome.sequence(contig, start - 1, end)).ljust(end - start + 1, "N")


def _placements(position: int, ref: str, alt: str, end: int) -> list[Edit]:
    """An indel at both ends of the repeat in which it lies, which `end` closes. The sequence is the same."""
    if len(ref) == len(alt) or ref[0] != alt[0]:
        return [Edit(position, position + len(ref) - 1, alt)]
    first = Edit(position + 1, position + len(ref) - 1, alt[1:])
    shift = end - first.end
    if shift <= 0 or (len(ref) > 1 and len(alt) > 1):
        return [first]
    turn = shift % max(len(first.inserted), 1)
    return [first, Edit(first.start + shift, end, first.inserted[turn:] + first.inserted[:turn])]


def _open_frames(genome: Genome, contigs: pl.Series) -> pl.DataFrame:
    """As transcripts."""
    rows = []
    for contig in contigs:
        length = int(genome.lengths[genome.numbers[contig]])
        if length <= MAX_LENGTH and (frame := sole_open_frame(genome.sequence(contig, 0, length))):
            rows.append((contig, frame.start, frame.end, "-" if frame.is_reverse else "+"))
    schema = {"contig": pl.String, "start": pl.Int64, "end": pl.Int64, "strand": pl.String}
    return pl.DataFrame(rows, schema, orient="row").with_columns(
        gene=pl.format("{}:{}-{}", "contig", "start", "end"),
        gene_name=pl.lit(OPEN_FRAME),
        coding_start="start",
        coding_end="end",
        exon_starts=pl.concat_list("start"),
        exon_ends=pl.concat_list("end"),
    )


class Genes:
    """Those of some contigs."""

    def __init__(self, genome: Genome, annotation: Annotation, contigs: pl.Series) -> None:
        self._genome = genome
        listed = annotation.with_coding_lines().filter(pl.col("contig").is_in(contigs.implode()))
        kinds = listed["biotype"].unique()
        listed = listed.filter(~pl.col("biotype").is_in(kinds.filter(kinds.str.contains(REPEAT_WORDS)).implode()))
        self.annotated = listed["contig"].unique()
        frames = _open_frames(genome, contigs.filter(~contigs.is_in(self.annotated.implode())))
        self.transcripts = pl.concat([listed, past_origin(listed), frames], how="diagonal")
        self._codes: dict[str, int] = {}
        for contig in self.annotated.filter(self.annotated.str.contains(MITOCHONDRIAL)):
            models = (each for row in listed.filter(contig=contig).iter_rows(named=True) for each in self._models(row))
            self._codes[contig] = likeliest_code(models, genome.lengths[genome.numbers[contig]])

    @cached_property
    def _index(self) -> FeatureIndex:
        return FeatureIndex(self.transcripts)

    def models(self, transcript: dict[str, Any]) -> list[GeneModel]:
        """For a row of `transcripts`."""
        return self._models(transcript, self._codes.get(transcript["contig"], STANDARD))

    def _models(self, transcript: dict[str, Any], code: int = STANDARD) -> list[GeneModel]:
        return models_of(transcript, partial(_bases, self._genome, transcript["contig"], transcript["circle"]), code)

    def _changes(self, alleles: pl.DataFrame, pairs: pl.DataFrame) -> Iterator[tuple[Any, ...]]:
        """An indel that one of its placements keeps out of a splice site or a codon has left that whole."""
        grouped = pairs.group_by("row", maintain_order=True).agg("allele")
        variants = alleles.select("position", "ref", "alt", "end").rows()
        transcripts = self.transcripts[grouped["row"]].iter_rows(named=True)
        for (row, numbers), transcript in zip(grouped.iter_rows(), transcripts, strict=True):
            for model in self.models(transcript):
                for number in numbers:
                    changes = map(model.change, _placements(*variants[number]))
                    mildest = max(changes, key=lambda change: _SEVERITY[change.effect])
                    if mildest.effect is not Effect.INTERGENIC:
                        yield number, row, model.coding_length, mildest.effect.value, *mildest[1:], model.code

    def effects(self, alleles: pl.DataFrame) -> pl.DataFrame:
        """Of a gene's transcripts the most affected one stands, and of those the one with the longest protein."""
        spans = alleles.select("contig", start="position", end=pl.max_horizontal("end", "position"))
        numbers, rows, _ = self._index.overlaps(spans)
        within = pl.DataFrame({"allele": numbers, "row": rows}).cast(pl.UInt32)
        touched = np.unique(rows)
        exons = exons_of(self.transcripts.select("contig", "start", "end", "exon_starts", "exon_ends")[touched])
        widened = exons.with_columns(pl.col("start") - SPLICE_SITE, pl.col("end") + SPLICE_SITE)
        numbers, near, _ = FeatureIndex(widened).overlaps(spans)
        pairs = pl.DataFrame({"allele": numbers, "row": touched[exons["row"].to_numpy()[near]]}).cast(pl.UInt32)
        pairs = pairs.unique().sort("row", "allele")
        introns = within.join(pairs, ["allele", "row"], "anti").with_columns(
            effect=pl.lit(Effect.INTRON.value, EFFECTS["effect"])
        )
        found = pl.concat([pl.DataFrame(self._changes(alleles, pairs), _FOUND, orient="row"), introns], how="diagonal")
        found = found.hstack(self.transcripts.select("gene", "gene_name", "transcript")[found["row"]])
        best = found.sort("allele", "effect", -pl.col("coding_length").fill_null(0), "row")
        best = best.unique(["allele", "gene"], keep="first", maintain_order=True)
        effects = (
            alleles.select(ALLELE).with_row_index("allele").join(best, "allele", "left", maintain_order="left_right")
        )
        intergenic = pl.when(pl.col("contig").is_in(self.annotated.implode())).then(pl.lit(Effect.INTERGENIC.value))
        effects = effects.with_columns(pl.col("effect").fill_null(intergenic.cast(EFFECTS["effect"])))
        return effects.drop_nulls("effect").select(EFFECTS.names())


def variant_effects(variants: pl.DataFrame, genome: Genome, annotation: Annotation | None) -> pl.DataFrame:
    """The EFFECTS of variants on one reference. They have the columns of an ALLELE, and the `end` of their repeat."""
    alleles = variants.unique(ALLELE, maintain_order=True)
    if alleles.is_empty():
        return EFFECTS.to_frame()
    genes = Genes(genome, annotation or Annotation.empty(), alleles["contig"].unique(maintain_order=True))
    return pl.concat(map(genes.effects, alleles.iter_slices(_SLICE)))
