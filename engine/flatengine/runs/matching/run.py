"""The results of `flatengine.match`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import polars as pl

from flatengine.comparison.expression.abundances import Abundances
from flatengine.comparison.expression.counting import small_rna_abundances
from flatengine.comparison.soundness.measuring import Measured, class_shares, measured_matching
from flatengine.core.words import counted
from flatengine.figures.description import Figure
from flatengine.figures.signals import NamedModel, fit_figure, histogram_figure
from flatengine.genome.locus import Locus
from flatengine.matcher import summary_text
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.correction import corrected
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.matcher.stored.tracks import MatchTracks
from flatengine.matcher.stored.variants import IS_CALLED, IS_REJECTED
from flatengine.matcher.summary import Fate, MatchSummary
from flatengine.reads.flows import FlowEvidence
from flatengine.runs.kind import Kind
from flatengine.runs.matching.hit_review import hit_list
from flatengine.runs.matching.hit_rows import HitRows
from flatengine.runs.matching.libraries import as_sample, library_facts
from flatengine.runs.matching.methods import PAPER, match_methods
from flatengine.runs.matching.variant_review import variant_list
from flatengine.runs.matching.variant_rows import variant_rows
from flatengine.runs.matching.variant_text import variant_lines, variant_methods, variant_outcome
from flatengine.runs.methods import UMI_PAPER
from flatengine.runs.provenance import Provenance
from flatengine.runs.review_list import ReviewList
from flatengine.runs.run import FATE_COUNTS, REJECTED, Nouns, Run
from flatengine.samples.table import Sample
from flatengine.smallrna.tables import UNITS, SmallRnaCounts, Unit
from flatengine.tables.batches import one_by_one
from flatengine.tracks.track import Track
from flatengine.verdicts import CALLS, HITS, Verdict, Verdicts

if TYPE_CHECKING:
    from flatengine.matcher.variants.evidence import SiteEvidence


class MatchRun(Run):
    """Flowgrams or small RNAs, matched against a genome. See `Run` for what both kinds of run offer.

    Its tables of hits and reads name the sample in a column `library`, as the exported files do.
    """

    kind = Kind.MATCH
    nouns = Nouns("Flowgram matching", "library", "libraries", "hits", "Base calls")
    units = UNITS
    compared_units = ("locus", "feature", "sequence")
    reviewable = ("hits", "variants")
    judged = HITS
    chosen = CALLS
    summary: MatchSummary

    def __init__(self, folder: Path, provenance: Provenance, summary: MatchSummary | None = None) -> None:
        super().__init__(folder, provenance)
        self.stored = StoredMatch(folder, summary)  # the evidence, which no verdict changes
        self.summary = self.stored.summary
        self._tracks = MatchTracks(self.stored)

    @classmethod
    def just_made(cls, folder: Path, provenance: Provenance, summary: MatchSummary) -> Self:
        return cls(folder, provenance, summary)

    @property
    def settings(self) -> MatchSettings:
        """Every setting that the run was made with. None stands for one that was found from the reads."""
        return self.summary.settings

    def hits(self, sample: str | None = None, include_rejected: bool = False) -> pl.DataFrame:
        """A row for each read at each of its loci, in the order of the reads and with the best locus first.

        Args:
            sample: Only this library's hits.
            include_rejected: Keep the hits that were rejected in review, and leave all probabilities as the job gave
                them. Otherwise a rejected hit's probability is shared among its read's other hits.

        Returns:
            `read_id`, the columns of the exported table of hits, and `verdict`, `note` and `chosen_call`.
        """
        return self.scan_hits(sample, include_rejected).collect()

    def scan_hits(self, sample: str | None = None, include_rejected: bool = False) -> pl.LazyFrame:
        """`hits`, a batch at a time."""
        rows = self.hit_rows(sample)
        return self._scan(rows.table_of if include_rejected else rows.counted_of).drop("edits", strict=False)

    def scan_reads(self, sample: str | None = None) -> pl.LazyFrame:
        """`reads`, a batch at a time: `read_id`, `library`, `read`, `count`, `fate`, `called` and `n_hits`."""
        return self._with_rejected_fate(self._scan(self.hit_rows(sample).reads_of))

    @property
    def has_variants(self) -> bool:
        """Whether variants were looked for, which by default they are unless the reads are small RNAs."""
        return bool(self.summary.ploidies)

    def variants(
        self, sample: str | None = None, include_rejected: bool = False, include_uncalled: bool = False
    ) -> pl.DataFrame:
        """A row for each called allele in each library, in the order of the genome. Accepting a variant calls it.

        Args:
            sample: Only this library's variants.
            include_rejected: Also those that were rejected in review.
            include_uncalled: Also the doubtful ones.

        Returns:
            The columns of the exported table of variants. `called` follows the verdicts.
        """
        self.check_sample(sample)
        rows = variant_rows(self.stored, self.verdicts, sample).with_columns(called=IS_CALLED)
        return rows.filter(pl.when(IS_REJECTED).then(include_rejected).otherwise(pl.col("called") | include_uncalled))

    def fitted(self) -> pl.DataFrame:
        """A row for each `file` and `read_group`: its `signal_model`'s origin, the `on_target_fraction` of reads that
        come from the references, and `min_odds`, the likelihood ratio that a non-exact hit needed by default."""
        rows = [
            (str(each.path), each.run.group or None, each.model_origin, each.on_target_fraction, each.min_odds)
            for each in self.summary.sources
        ]
        texts = dict.fromkeys(("file", "read_group", "signal_model"), pl.String)
        return pl.DataFrame(rows, texts | dict.fromkeys(("on_target_fraction", "min_odds"), pl.Float64), orient="row")

    def fates(self) -> pl.DataFrame:
        """`sample`, `fate` and `reads`. Each read has exactly one fate, so they add up to the input."""
        counts = self.unreviewed_fates()
        if len(rejected := self._rejected_reads()):
            reads = self.stored.reads().filter(pl.col("read_id").is_in(rejected.implode()))
            moved = reads.select(sample="library", fate="fate", reads="count").collect().cast(FATE_COUNTS)
            counts = pl.concat(
                [counts, moved.with_columns(-pl.col("reads")), moved.with_columns(fate=pl.lit(REJECTED))]
            )
        return counts.group_by("sample", "fate", maintain_order=True).sum()

    def describe(self) -> str:
        """The summary that `flatgui match` prints, which is of the run before any review."""
        return "\n".join([summary_text.describe_run(self.summary), *variant_lines(self.stored)])

    def methods(self) -> list[str]:
        """A paragraph for a paper's Methods, and then its references."""
        with_umis = self._samples_with_umis()
        paragraph = " ".join([match_methods(self.summary, with_umis), *variant_methods(self.stored)])
        return [paragraph, PAPER, *[UMI_PAPER] * bool(with_umis)]

    def run_evidence(
        self, contig: str, position: int, sample: str | None = None, reference: str | None = None
    ) -> "SiteEvidence":
        """What all the reads, or one sample's, say of the length of the reference's run at a position."""
        from flatengine.matcher.variants.evidence import run_evidence  # few uses of a run need the caller

        self.check_sample(sample)
        return run_evidence(self.stored, reference or self._reference_of(contig), contig, position, sample)

    def variant_evidence(
        self, contig: str, position: int, ref: str, alt: str, sample: str | None = None, reference: str | None = None
    ) -> "SiteEvidence":
        """The same for a row of `variants`."""
        from flatengine.matcher.variants.evidence import variant_evidence

        self.check_sample(sample)
        reference = reference or self._reference_of(contig)
        return variant_evidence(self.stored, reference, contig, position, (ref, alt), sample)

    def hit_rows(self, sample: str | None = None) -> HitRows:
        self.check_sample(sample)
        return HitRows(self.stored, self.verdicts, sample)

    def counted_hits(self) -> pl.LazyFrame:
        """`scan_hits` with all batches at once, which is faster where the result must fit in the memory anyway."""
        return self.verdicts.counted(HITS, self.stored.hits())

    def small_rna_counts(self) -> SmallRnaCounts:
        return self._remembered.get(
            "small RNAs", self._counting, lambda: SmallRnaCounts.of(self.stored, self.hit_rows().counted())
        )

    def signal_models(self) -> list[NamedModel]:
        """The model of each file, or read group, that has signals."""
        return [
            NamedModel(f"{each.path.name} {each.run.group}".strip(), self.stored.signal_model(n), each.model_origin)
            for n, each in enumerate(self.summary.sources)
            if each.run.evidence is FlowEvidence.SIGNALS
        ]

    @cached_property
    def recorded_samples(self) -> tuple[Sample, ...]:
        return tuple({each.name: as_sample(each, self.summary) for each in self.summary.libraries}.values())

    @property
    def reference_files(self) -> Sequence[Path]:
        return self.settings.references

    @property
    def annotation_files(self) -> Sequence[Path]:
        return self.settings.annotations

    @property
    def has_abundances(self) -> bool:
        return not self.summary.has_long_reads

    def contig_lengths(self) -> dict[str, int]:
        """Of all references. Where two have a contig of one name, the genome's is meant."""
        return dict(self._named_contigs().select("contig", "length").iter_rows())

    def read_name(self, read_id: int) -> str:
        return self.stored.read_name(read_id)

    def drawn_hit(self, read_id: int, locus: Locus) -> pl.DataFrame:
        """A read at a locus as the browser draws it, though by itself."""
        return self._tracks.drawn(self.stored.hits_of(read_id).filter(contig=locus.contig, start=locus.start))

    def is_in_genome(self, contig: str) -> bool:
        return self._reference_of(contig) == self.stored.genome_reference

    def unreviewed_fates(self) -> pl.DataFrame:
        rows = [(each.name, str(fate), reads) for each in self.summary.libraries for fate, reads in each.fates.items()]
        return pl.DataFrame(rows, FATE_COUNTS, orient="row")

    def scan_fates(self) -> pl.LazyFrame:
        return self._with_rejected_fate(self.stored.reads()).with_columns(length=pl.col("called").str.len_bytes())

    def scan_judged(self, sample: str | None = None) -> pl.LazyFrame:
        return self.scan_hits(sample, include_rejected=True)

    def feature_tables(self) -> list[pl.LazyFrame]:
        known_rnas = self.stored.contigs().filter(pl.col("reference") != self.stored.genome_reference)
        return [known_rnas.lazy(), self.stored.hits()]

    @property
    def has_sequences(self) -> bool:
        return True

    def figures(self) -> Iterator[Figure]:
        from flatengine.figures.likeness import likeness_figure  # a command ends sooner without them
        from flatengine.figures.match_yield import threshold_figure, yield_figure
        from flatengine.figures.small_rna import classes_figure, first_base_figure

        hits, models = self.hit_rows().counted(), self.signal_models()
        yield from filter(None, (yield_figure(self.summary, hits), threshold_figure(self.summary, hits)))
        if self.summary.has_long_reads:
            yield likeness_figure(hits)
        else:
            hits = hits.with_columns(corrected(self.stored))
            yield from filter(None, (first_base_figure(hits), classes_figure(hits, self.stored.genome_reference)))
        for number, model in enumerate(models, 1):
            for figure in histogram_figure(model), fit_figure(model):
                yield replace(figure, name=f"{figure.name}-{number}") if len(models) > 1 else figure

    def facts(self, sample: str) -> dict[str, str]:
        return library_facts(self.summary, sample)

    def outcome(self) -> list[str]:
        rate = self.summary.false_discovery_rate
        decoys = f"Decoys put the false discovery rate at {100 * rate:.2g}%."
        found = f"{counted(self.summary.hits, 'hit')} found. {decoys if rate else 'No decoy read matched by chance.'}"
        return [found, *variant_outcome(self.stored), *self._notes()]

    def warnings(self) -> list[str]:
        return summary_text.warnings(self.summary)

    def totals(self) -> tuple[list[str], list[tuple[Any, ...]], list[str]]:
        reads = self.hit_rows().reads().filter(pl.col("n_hits") > 0)
        standing = dict(reads.group_by("library").agg(pl.col("count").cast(pl.Int64).sum()).collect().iter_rows())
        headings = ["Library", "Reads", *(fate.capitalize() for fate in Fate), "With a hit after review"]
        rows = [
            (each.name, sum(each.fates.values()), *(each.fates[fate] for fate in Fate), standing.get(each.name, 0))
            for each in self.summary.libraries
        ]
        return headings, rows, [*self._notes(), *self.warnings()]

    def _review_list(self, what: str, sample: str | None) -> ReviewList:
        if what == "variants":
            return variant_list(variant_rows(self.stored, self.verdicts, sample))
        hits = self.stored.hits()
        return hit_list((hits.filter(library=sample) if sample else hits).collect(), self.summary.pools_run_lengths)

    def _counts(self, unit: str) -> pl.DataFrame:
        return self.small_rna_counts().long(cast(Unit, unit))

    def _abundances(self, unit: str) -> Abundances:
        return small_rna_abundances(self.small_rna_counts(), cast(Unit, unit), tuple(self.sample_names))

    def _measured(self) -> Measured:
        if not self.has_abundances:
            return measured_matching(self.summary, None, None)
        run = self.reviewed(Verdicts())
        return measured_matching(self.summary, class_shares(run.small_rna_counts()), run.abundances())

    def _alignments(self, locus: Locus, sample: str | None) -> pl.DataFrame:
        return self.stored.alignments(locus, self.verdicts, sample, self._reference_of(locus.contig))

    def _track(self, samples: Sequence[str]) -> Track:
        return self._tracks.track(samples, self.verdicts)

    def _reference_of(self, contig: str) -> str:
        return self._named_contigs().filter(contig=contig)["reference"].item()

    def _named_contigs(self) -> pl.DataFrame:
        return self.stored.contigs().filter(pl.col("contig").is_first_distinct())

    def _scan(self, rows_of: Callable[[int], pl.LazyFrame]) -> pl.LazyFrame:
        """The frame refers to the run, so a temporary run stays on disk for as long as the frame is in use."""
        return one_by_one(lambda: map(rows_of, self.stored.batches), rows_of(0).collect_schema())

    def _notes(self) -> list[str]:
        return [*summary_text.source_notes(self.summary), *summary_text.run_notes(self.summary)]

    def _rejected_reads(self) -> pl.Series:
        """The IDs of the reads whose every hit was rejected."""
        if Verdict.REJECTED not in self.verdicts.frames[HITS]["verdict"]:
            return pl.Series("read_id", [], pl.UInt32)
        rejected = self.verdicts.apply(HITS, self.stored.hits()).filter(verdict=Verdict.REJECTED.value)
        return rejected.filter(pl.len().over("read_id") >= pl.col("n_hits")).select("read_id").collect().to_series()

    def _with_rejected_fate(self, reads: pl.LazyFrame) -> pl.LazyFrame:
        is_rejected = pl.col("read_id").is_in(self._rejected_reads().implode())
        fate = pl.when(is_rejected).then(pl.lit(REJECTED)).otherwise(pl.col("fate").cast(pl.String))
        return reads.with_columns(fate=fate)

    def _samples_with_umis(self) -> list[str]:
        if "umi" not in (hits := self.scan_hits()).collect_schema():
            return []
        found = hits.filter(pl.col("umi").is_not_null()).select(pl.col("library").unique()).collect().to_series()
        return [name for name in self.sample_names if name in found]
