"""Fetches from a run what the browser draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from flatengine.annotation.model import TRANSCRIPT_COLUMNS, Annotation
from flatengine.annotation.proteins.effects import Genes
from flatengine.annotation.proteins.gene_models import GeneModel
from flatengine.annotation.proteins.open_frames import MAX_LENGTH
from flatengine.annotation.proteins.table import OPEN_FRAME
from flatengine.core.errors import FlatError
from flatengine.figures.browser.frame import Frame, bases_between
from flatengine.figures.browser.scene import Focus, Options, Pile, Scene
from flatengine.figures.browser.variants import with_called_differences
from flatengine.genome.index import Genome
from flatengine.genome.locus import Locus
from flatengine.runs.kind import Kind
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.run import Run
from flatengine.tracks.view import READS_REACH, RegionView

_MAX_READS_VIEW = 30_000  # bases in view, beyond which no reads are drawn; as in IGV
_MAX_READS = 3_000
_MAX_SINGLE_BASES = 45_000  # that are fetched one by one, with their alleles: a small virus and its margins
_BINS = 6_000  # further out; about one for each pixel of a wide screen and its margins
_SHORTENED_BINS = 200_000  # for all tracks: with introns shortened, a pixel may be a single base
_INTRON_FLANK = 14  # bases shown at each end of an intron
_ENDS_BASE_WIDTH = 10  # pixels, when both ends are first shown
_MARGIN, _MIN_MARGIN = 1.0, 0.3  # of the view's width: what is fetched on either side, and what must be left of it


def cut_of(focus: Focus) -> Locus | None:
    """What is left out between the two ends of an intron."""
    if focus.ends and (intron := focus.selected) and intron.end - intron.start > 3 * _INTRON_FLANK:
        return Locus(intron.contig, intron.start + _INTRON_FLANK, intron.end - _INTRON_FLANK)
    return None


def both_ends(intron: Locus, width: int) -> Locus:
    """The view in which they have letters."""
    return intron.widened(max((width // _ENDS_BASE_WIDTH - 3 * _INTRON_FLANK) // 2, 5))


@dataclass(frozen=True, eq=False)
class _Fetched:
    scene: Scene
    question: object
    span: float


class Browsing:
    """One contig of a run as reviewed. It keeps what it fetched last, and serves one thread at a time."""

    def __init__(
        self, run: Run, genome: Genome | None, annotation: Annotation | None, contig: str, reference: str | None = None
    ) -> None:
        """`genome` is that which has the contig. `reference` tells two contigs of one name apart."""
        self._run, self._genome, self._annotation, self._contig = run, genome, annotation, contig
        self._reference = reference
        self._last: _Fetched | None = None
        if isinstance(run, MatchRun):
            named = run.stored.contigs().filter(pl.col("reference") == reference if reference else True, contig=contig)
            self._reference, _, length = named.row(0) if len(named) else (None, None, None)
            self._annotation = annotation if self._reference == run.stored.genome_reference else None
        else:
            length = run.contig_lengths().get(contig)
        if not length:
            raise FlatError(f"This run has no contig named {contig}.")
        self.contig_length: int = length

    def scene(self, frame: Frame, focus: Focus, options: Options) -> Scene:
        cut, length = cut_of(focus), self.contig_length
        span = frame.high - frame.low
        if cut:
            span -= max(min(frame.high, cut.end) - max(frame.low, cut.start), 0)
        max_view = READS_REACH if options.shorten and self._run.kind is Kind.PLACE else _MAX_READS_VIEW
        with_reads = options.rows != "none" and (span <= max_view or focus.ends)
        question = (
            focus.sort_at,
            focus.read_id,
            cut,
            focus.ends and focus.selected,
            with_reads,
            self._tracks(options),
            options.shorten,
        )

        def around(margin: float) -> Locus:
            return bases_between(frame.contig, frame.low - margin * span, frame.high + margin * span).widened(0, length)

        if (last := self._last) and last.question == question and 0.6 < span / last.span < 1.5:
            first, final, needed = last.scene.windows[0], last.scene.windows[-1], around(_MIN_MARGIN)
            if first.contig == needed.contig and first.start <= needed.start and final.end >= needed.end:
                return last.scene
        margin = min(_MARGIN, max((READS_REACH - span) / span / 2 - 0.01, 0)) if with_reads and not cut else _MARGIN
        whole = around(margin)
        windows = [whole]
        if cut and whole.start < cut.start and whole.end > cut.end:
            windows = [replace(whole, end=cut.start - 1), replace(whole, start=cut.end + 1)]
        self._last = _Fetched(self._fetch(windows, cut, focus, options, with_reads), question, span)
        return self._last.scene

    def _tracks(self, options: Options) -> dict[str, list[str]]:
        """The samples of each, by its name. A lone track of all has none."""
        samples, tracks = self._run.sample_table, dict[str, list[str]]()
        if options.sample and options.sample in self._run.sample_names and len(samples) > 1:
            return {options.sample: [options.sample]}
        if options.tracks == "pooled" or len(samples) == 1:
            return {f"All {len(samples):,} {self._run.nouns.samples}" * (len(samples) > 1): self._run.sample_names}
        for sample in samples:
            tracks.setdefault((options.tracks == "groups" and sample.group) or sample.name, []).append(sample.name)
        return tracks

    def _fetch(
        self, windows: Sequence[Locus], cut: Locus | None, focus: Focus, options: Options, with_reads: bool
    ) -> Scene:
        run, genome, contig, tracks = self._run, self._genome, windows[0].contig, self._tracks(options)
        whole, intron = Locus(contig, windows[0].start, windows[-1].end), focus.selected if focus.ends else None
        choice: dict[str, Any] = {
            "max_reads": max(_MAX_READS // len(tracks), 300) * with_reads,
            "position": focus.sort_at if with_reads else None,
            "junction": (intron.start, intron.end) if intron and with_reads else None,
            "read": (focus.read_id, focus.selected.start) if focus.selected and focus.read_id is not None else None,
        }

        def part(number: int, samples: list[str]) -> RegionView:
            window = windows[number]
            bins = _MAX_SINGLE_BASES if window.end - window.start < _MAX_SINGLE_BASES else _BINS
            bins = max(bins, _SHORTENED_BINS // len(tracks) * options.shorten)
            reads = {"max_reads": 0} if number else choice
            view = run.region_view(window, samples, bins=bins, reference=self._reference, **reads)
            drawn = self._with_selected(view.reads, focus)
            return replace(view, reads=drawn if variants is None else with_called_differences(drawn, variants))

        variants = self._variants
        if variants is not None:
            shown = [name for own in tracks.values() for name in own]
            variants = variants.filter(whole.overlaps, pl.col("library").is_in(shown))
        piles = [Pile(name, own, [part(n, own) for n in range(len(windows))]) for name, own in tracks.items()]
        return Scene(
            windows=windows,
            cut=cut,
            contig_length=self.contig_length,
            piles=piles,
            letters=(lambda start, end: genome.sequence(contig, start - 1, end)) if genome else None,
            transcripts=self._transcripts(whole, windows),
            models=self._models,
            variants=variants,
            is_spliced=run.kind is Kind.PLACE,
            has_small_rnas=isinstance(run, MatchRun) and not run.summary.has_long_reads,
        )

    def _with_selected(self, reads: pl.DataFrame, focus: Focus) -> pl.DataFrame:
        """Identical small RNAs share a row, which here takes the number of the selected one among them."""
        run, read_id, hit = self._run, focus.read_id, focus.selected
        if not (isinstance(run, MatchRun) and hit) or read_id is None or read_id in reads["read_id"]:
            return reads
        alike = reads.with_row_index().filter(pl.col("count") > 1, start=hit.start, end=hit.end)
        if alike.is_empty():
            return reads
        own = run.drawn_hit(read_id, hit).select("strand", "edits").rows()
        rows = [row for row, *looks in alike.select("index", "strand", "edits").rows() if tuple(looks) in own]
        return reads.with_columns(reads["read_id"].clone().scatter(rows, read_id)) if rows else reads

    @cached_property
    def _variants(self) -> pl.DataFrame | None:
        if not (isinstance(self._run, MatchRun) and self._run.has_variants):
            return None
        return self._run.variants().filter(reference=self._reference, contig=self._contig)

    @cached_property
    def _genes(self) -> Genes | None:
        annotation = self._annotation or Annotation.empty()
        return Genes(self._genome, annotation, pl.Series([self._contig])) if self._genome else None

    def _transcripts(self, whole: Locus, windows: Sequence[Locus]) -> pl.DataFrame | None:
        """With the open reading frame by which a virus's variants are named where no gene is annotated."""
        found = [self._annotation.region(whole.contig, whole.start, whole.end)] if self._annotation else []
        genes = self._genes if self._run.has_variants and self.contig_length <= MAX_LENGTH else None
        if genes and len(frames := genes.transcripts.filter(gene_name=OPEN_FRAME)):
            found.append(frames.select(TRANSCRIPT_COLUMNS.names()))
        if not found:
            return None
        return pl.concat(found, how="diagonal").filter(pl.any_horizontal(window.overlaps for window in windows))

    def _models(self, transcript: dict[str, Any]) -> Sequence[GeneModel]:
        if not (genes := self._genes):
            return []
        same = (pl.col(name).eq_missing(transcript[name]) for name in ("start", "end", "transcript"))
        return [model for row in genes.transcripts.filter(same).head(1).to_dicts() for model in genes.models(row)]
