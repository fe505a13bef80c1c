"""The results of `flatengine.place`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, cast

import polars as pl

from flatengine.annotation.model import Annotation
from flatengine.comparison.design import without_empty
from flatengine.comparison.expression.abundances import Abundances
from flatengine.comparison.expression.counting import gene_abundances
from flatengine.comparison.soundness.measuring import Measured, measured_placement
from flatengine.core.errors import FlatError
from flatengine.core.jobs import Workers, finish
from flatengine.core.words import counted
from flatengine.figures.description import Figure
from flatengine.figures.junction_summary import summary_figure
from flatengine.figures.placement_models import insert_figure, intron_figure
from flatengine.genome.index import Genome
from flatengine.genome.locus import Locus
from flatengine.placer import summary_text
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.placer.summary import Fate, PlaceSummary
from flatengine.runs.kind import Kind
from flatengine.runs.methods import UMI_PAPER
from flatengine.runs.placement.confirmations import with_confirmation
from flatengine.runs.placement.gene_names import GeneNames
from flatengine.runs.placement.junction_review import junction_list
from flatengine.runs.placement.methods import PAPER, place_methods
from flatengine.runs.placement.multiread_review import multiread_list
from flatengine.runs.provenance import Provenance
from flatengine.runs.references import genome_of
from flatengine.runs.review_list import ReviewList
from flatengine.runs.run import FATE_COUNTS, Nouns, Run
from flatengine.samples.table import Sample
from flatengine.tables.batches import one_by_one
from flatengine.tracks.track import Track
from flatengine.verdicts import EVENTS, JUNCTIONS, PLACEMENTS, Verdict, Verdicts

if TYPE_CHECKING:
    from flatengine.comparison.splicing.changes import SplicingChanges

_KEY = list(JUNCTIONS.columns)
_COUNTS_AT_ONCE = 2_000_000


class PlaceRun(Run):
    """RNA-seq reads, placed on a genome. See `Run` for what both kinds of run offer.

    No read stays across a junction that was rejected in review, and all counts follow. The probabilities of the
    junctions stay as the job gave them. A single read counts as a pair.
    """

    kind = Kind.PLACE
    nouns = Nouns("RNA-seq placement", "sample", "samples", "junctions", "Placements")
    units = ("gene", "junction")
    compared_units = ("gene",)
    reviewable = ("junctions", "multireads")
    judged = JUNCTIONS
    chosen = PLACEMENTS
    summary: PlaceSummary

    def __init__(self, folder: Path, provenance: Provenance) -> None:
        super().__init__(folder, provenance)
        self.unreviewed = StoredPlacement(folder)
        self.stored = self.unreviewed  # the evidence, with each pair where the verdicts put it
        self.summary = self.stored.summary
        self.gene_names = GeneNames(self.unreviewed.annotation)
        # With a copy, since a run that referred to itself would keep its temporary folder until the next collection.
        self._tracks = self.unreviewed.tracks(partial(_genome_if_there, copy(self)))

    @property
    def settings(self) -> PlaceSettings:
        """Every setting that the run was made with. None stands for one that was found from the reads."""
        return self.summary.settings

    def reviewed(self, verdicts: Verdicts) -> Self:
        """The same run under other verdicts. `Verdicts()` gives it as it was before any review."""
        run = super().reviewed(verdicts)
        run.stored = StoredPlacement(self.unreviewed, verdicts)
        return run

    def junctions(self, sample: str | None = None, include_uncalled: bool = False) -> pl.DataFrame:
        """A row for each called junction. Its range is that of its intron.

        A junction is called if its probability reaches `min_junction_probability` or it was accepted in review, unless
        it was rejected.

        Args:
            sample: Only the junctions that this sample's reads cross, with its own counts of reads.
            include_uncalled: Also list the doubtful junctions, and the rejected ones with the reads that they had.
                Their `accepted` is false.

        Returns:
            The columns of the exported table of junctions, with `verdict` and `note`. Of several samples, each has a
            column `reads_NAME` of its placed reads.
        """
        rows = self.scan_judged(sample)
        rows = rows if include_uncalled else rows.filter("accepted")
        return (rows if sample else self.with_sample_reads(rows)).collect()

    def splicing(
        self, control: str | None = None, treated: str | None = None, *, leave_out: str | Sequence[str] | None = None
    ) -> pl.DataFrame:
        """How splicing differs between two groups: a row for each junction or retained intron that was tested.

        Args:
            control: The group against which changes are measured; by default that of `design()`.
            treated: The group whose changes are wanted.
            leave_out: Samples that are not used.

        Returns:
            The surest change first: the intron's `contig`, `start`, `end` and `strand`, its `gene`, the kind of
            `event`, its form's share in each group and sample, `delta_psi` with its interval, `p_value` and `q_value`.
            Without replicates the last three are null, since nothing shows how samples vary.
        """
        return self.compared(control, treated, leave_out).scan_splicing().collect()

    def splicing_events(
        self, control: str | None = None, treated: str | None = None, *, leave_out: str | Sequence[str] | None = None
    ) -> pl.DataFrame:
        """The same as `splicing`, with a row for each event. Its range is that of the exon, or whatever else the two
        forms differ in, and its shares are those of the form that includes it."""
        return self.compared(control, treated, leave_out).scan_splicing_events().collect()

    def scan_splicing(self) -> pl.LazyFrame:
        """`splicing`, a batch at a time."""
        return self.verdicts.apply(EVENTS, self.splicing_changes().scan_junctions())

    def scan_splicing_events(self) -> pl.LazyFrame:
        """`splicing_events`, a batch at a time."""
        return self.verdicts.apply(EVENTS, self.splicing_changes().scan_events())

    def genes(self, sample: str | None = None) -> pl.DataFrame:
        """A row for each gene of the annotation, with each sample's count and TPM, or one sample's.

        Returns:
            `id`, `gene_name`, `biotype`, its place and exonic `length`; the `multiread_share` of its reads, which also
            fit another locus or gene, and the genes that they are `shared_with`; then `NAME count` and `NAME TPM`.
        """
        self.check_sample(sample)
        return self.abundances().table(None if sample is None else [sample])

    def candidates(self, pair_id: int) -> pl.DataFrame:
        """Every way to place one pair, the chosen one first.

        Args:
            pair_id: From `reads`, or the `read_id` of `alignments`.

        Returns:
            Where both mates lie, and in which gene; each term of the log-likelihood and of the priors, in nats;
            and the posterior probability under models 1, 2 and 3 of Lou et al. 2011, under `both` priors, and under
            the run's own.
        """
        if not isinstance(pair_id, Integral):
            raise FlatError(f"pair_id must be a whole number from the table of reads, not {pair_id!r}.")
        rows = self.stored.candidates(pair_id)
        return rows.with_columns(self.gene_names.at(), self.gene_names.at("mate_"))

    def scan_reads(self, sample: str | None = None) -> pl.LazyFrame:
        """`reads`, a batch at a time: `pair_id`, `sample`, `read`, `fate`, its number of `loci`, and the `probability`,
        `contig`, `start` and `end` of the chosen one."""
        self.check_sample(sample)

        def chunks() -> Iterator[pl.LazyFrame]:
            return self.stored.pairs_by_chunk(sample)

        return one_by_one(chunks, next(chunks()).collect_schema())

    def fitted(self) -> pl.DataFrame:
        """A row for each `sample`: the mean `insert_size` and its `insert_deviation` in bases, the `mismatch_rate` for
        each aligned base, its `strandedness`, and the `sense_share` of first mates."""
        rows = [
            {
                "sample": each.name,
                "insert_size": each.insert_size and each.insert_size.mean,
                "insert_deviation": each.insert_size and each.insert_size.deviation,
                "mismatch_rate": each.mismatch_rate,
                "strandedness": each.strandedness,
                "sense_share": each.sense_share,
            }
            for each in self.summary.samples
        ]
        return pl.DataFrame(rows, schema_overrides=dict.fromkeys(("insert_size", "insert_deviation"), pl.Float64))

    def models(self) -> dict[str, pl.DataFrame]:
        """The fitted models as tables, by name: read errors, splice sites, and the depths that model 3 rests on.

        `run.json` in the run's `folder` explains each column. A run of FlatGUI 0.1.0 did not keep them.
        """
        return self.stored.fitted_tables()

    def fates(self) -> pl.DataFrame:
        """`sample`, `fate` and `reads`, which counts pairs. Each has exactly one fate, so they add up to the input."""
        counts = self.unreviewed_fates()
        if self.verdicts.frames[JUNCTIONS].is_empty() and self.verdicts.frames[PLACEMENTS].is_empty():
            return counts
        revised = self.scan_reads().group_by("sample", "fate").agg(reads=pl.len()).collect().cast(FATE_COUNTS)
        counts = counts.drop("reads").join(revised, ["sample", "fate"], "left", maintain_order="left")
        return counts.fill_null(0)

    def describe(self) -> str:
        """The summary that `flatgui place` prints, which is of the run before any review."""
        return summary_text.describe_run(self.summary)

    def methods(self) -> list[str]:
        """A paragraph for a paper's Methods, and then its references."""
        has_umis = any(sample.molecules for sample in self.summary.samples)
        return [place_methods(self.summary), PAPER, *[UMI_PAPER] * has_umis]

    def splicing_changes(self) -> "SplicingChanges":
        """Of its `design`, less any sample without a spliced read. It is worked out once, and again after a verdict
        that can move reads."""
        from flatengine.comparison.splicing.analysis import compare_splicing  # SciPy is slow to import

        design = self.design()
        empty = [each.name for each in self.summary.samples if each.name in design.samples and not each.spliced]
        if empty and not design.loses_a_group(empty):  # else no event can be tested, as the summary will say
            design = without_empty(design, self.sample_table, self.left_out, empty, "spliced")
        moving = self.verdicts.keys(JUNCTIONS, "verdict"), self.verdicts.keys(PLACEMENTS, "choice")
        key = design, *(frozenset(rows.iter_rows()) for rows in moving)
        return self._remembered.get("splicing", key, lambda: compare_splicing(self.stored, design, self._annotation()))

    def transcripts_in(self, locus: Locus) -> pl.DataFrame:
        """Those that overlap it, from the run's own copy of its annotation."""
        return self._annotation().region(locus.contig, locus.start, locus.end)

    def listed_junctions(self, sample: str | None = None) -> pl.DataFrame:
        """All that can take a verdict, in the genome's order. A rejected one keeps the reads that it had, so that it
        can be judged again."""
        self.check_sample(sample)
        original = self.unreviewed.junctions(sample)
        rejected = self.verdicts.apply(JUNCTIONS, original.lazy()).filter(verdict=Verdict.REJECTED.value).collect()
        rejected = rejected.select(original.columns).with_columns(accepted=False)
        rows = pl.concat([rejected, self.stored.junctions(sample).join(rejected, _KEY, "anti")], how="vertical_relaxed")
        return rows.sort(pl.col("contig").cast(pl.Enum(self.stored.contigs.names)), "start", "end")

    def with_sample_reads(self, junctions: pl.LazyFrame) -> pl.LazyFrame:
        """If the run has several samples, with a column of each one's placed reads, a batch at a time."""
        if len(self.sample_names) == 1:
            return junctions
        names = [f"reads_{sample}" for sample in self.sample_names]
        rows = junctions.drop(names, strict=False).collect()

        def parts() -> Iterator[pl.LazyFrame]:
            for part in rows.iter_slices(_COUNTS_AT_ONCE // len(names)):
                reads = self.stored.sample_reads(part)
                verdicts = self.verdicts.apply(JUNCTIONS, part.lazy().select(_KEY)).collect()["verdict"]
                if (is_rejected := verdicts.eq_missing(Verdict.REJECTED.value)).any():
                    reads[:, is_rejected.to_numpy()] = self.unreviewed.sample_reads(part.filter(is_rejected))
                yield part.hstack(list(map(pl.Series, names, reads))).lazy()

        return one_by_one(parts, pl.Schema({**rows.schema, **dict.fromkeys(names, pl.Int64())}))

    def scan_moved(self, sample: str | None = None) -> pl.LazyFrame:
        """The pairs that the run moved from another aligner's place, with both places and their genes."""
        self.check_sample(sample)
        columns = ("sample", "read", "fate", "loci", "probability", "^(old_)?(contig|start|end)$")

        def chunks() -> Iterator[pl.LazyFrame]:
            for rows in self.stored.multireads_by_chunk(sample):
                moved = rows.drop_nulls("old_contig").select(columns)
                yield moved.with_columns(self.gene_names.at(), self.gene_names.at("old_"))

        rows = one_by_one(chunks, next(chunks()).collect_schema())
        return self.verdicts.apply(PLACEMENTS, rows)

    def standing_junctions(self, sample: str | None = None) -> pl.LazyFrame:
        """Called or doubtful, but not rejected."""
        return self.verdicts.counted(JUNCTIONS, self.stored.junctions(sample).lazy())

    @property
    def recorded_samples(self) -> tuple[Sample, ...]:
        return self.settings.samples

    @property
    def read_noun(self) -> str:
        return "pair" if any(sample.insert_size for sample in self.summary.samples) else "read"

    @property
    def annotation_files(self) -> Sequence[Path]:
        return [self.settings.annotation] if self.settings.annotation else []

    @property
    def has_abundances(self) -> bool:
        return bool(self.settings.annotation)

    def contig_lengths(self) -> dict[str, int]:
        return dict(zip(self.stored.contigs.names, self.stored.contigs.lengths.tolist(), strict=True))

    def read_name(self, read_id: int) -> str:
        return self.stored.read_name(read_id)

    def unreviewed_fates(self) -> pl.DataFrame:
        rows = [(each.name, str(fate), pairs) for each in self.summary.samples for fate, pairs in each.fates.items()]
        return pl.DataFrame(rows, FATE_COUNTS, orient="row")

    def scan_fates(self) -> pl.LazyFrame:
        return self.stored.pairs()

    def scan_judged(self, sample: str | None = None) -> pl.LazyFrame:
        return self.verdicts.apply(JUNCTIONS, with_confirmation(self.listed_junctions(sample).lazy(), self.folder))

    def figures(self) -> Iterator[Figure]:
        yield summary_figure(self.standing_junctions().filter("accepted").collect())
        yield from filter(None, (intron_figure(self.stored), insert_figure(self.summary.samples)))

    def facts(self, sample: str) -> dict[str, str]:
        meant = [each for each in self.summary.samples if each.name == sample or len(self.summary.samples) == 1]
        return summary_text.sample_facts(meant[0]) if meant else {}

    def outcome(self) -> list[str]:
        called = f"{counted(self.summary.junctions, 'junction')} called before any review."
        notes = dict.fromkeys(self.summary.notes)  # samples often have the same
        return [called, *self._false_calls(), f"Intron lengths: {self.summary.intron_origin}.", *notes]

    def warnings(self) -> list[str]:
        return summary_text.warnings(self.summary)

    def totals(self) -> tuple[list[str], list[tuple[Any, ...]], list[str]]:
        pairs = Counter({(sample, fate): count for sample, fate, count in self.fates().iter_rows()})
        headings = ["Sample", "Pairs", *(fate.capitalize() for fate in Fate), "Strandedness"]
        rows = [
            (each.name, sum(each.fates.values()), *(pairs[each.name, fate] for fate in Fate), each.strandedness)
            for each in self.summary.samples
        ]
        called = f"The run called {self.summary.junctions:,} junctions; {len(self.junctions()):,} stand after review."
        return headings, rows, [called, *self._false_calls(), *self.summary.notes, *self.warnings()]

    def _annotation(self) -> Annotation:
        return self._remembered.get("annotation", (), lambda: self.unreviewed.annotation() or Annotation.empty())

    def _false_calls(self) -> list[str]:
        return [f"{name.capitalize()}: {text}." for name, text in summary_text.junction_facts(self.summary).items()]

    def _review_list(self, what: str, sample: str | None) -> ReviewList:
        if what == "multireads":
            return multiread_list(self.stored, self.gene_names, sample)
        junctions = with_confirmation(self.listed_junctions(sample).lazy(), self.folder).collect()
        return junction_list(junctions, self.settings.min_junction_probability)

    def _counts(self, unit: str) -> pl.DataFrame:
        return self.stored.counts(cast(Literal["gene", "junction"], unit))

    def _abundances(self, unit: str) -> Abundances:
        return gene_abundances(self.stored)

    def _measured(self) -> Measured:
        run = self.reviewed(Verdicts())
        return measured_placement(self.unreviewed, run.abundances() if self.has_abundances else None)

    def _alignments(self, locus: Locus, sample: str | None) -> pl.DataFrame:
        return self.stored.alignments(locus, sample, _genome(self) if self.stored.needs_genome else None)

    def _track(self, samples: Sequence[str]) -> Track:
        return self.stored.track(self._tracks, samples)

    def _junctions_in(self, locus: Locus, samples: Sequence[str]) -> pl.DataFrame:
        return self.stored.junctions_in(locus, samples)


def _genome(run: Run) -> Genome:
    """A run of an older format did not keep the genome's bases under its mismatches."""
    with ThreadPoolExecutor(1) as executor:
        return finish(genome_of(run, Workers(executor, 1)))


def _genome_if_there(run: Run) -> Genome | None:
    with suppress(FlatError):
        return _genome(run)
    return None
