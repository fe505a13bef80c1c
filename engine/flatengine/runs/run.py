"""What every finished run offers, whichever job made it. The window, the commands and the exports use this."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import polars as pl

from flatengine.comparison import choices
from flatengine.comparison.design import Design, design_of, group_names, spelt
from flatengine.comparison.expression.abundances import Abundances
from flatengine.comparison.expression.changes import Changes, changes_of
from flatengine.comparison.expression.fitting import Fit
from flatengine.comparison.expression.model import Model
from flatengine.core.arrays import FloatArray
from flatengine.core.errors import FlatError
from flatengine.figures.description import Figure
from flatengine.genome.locus import Locus
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.summary import MatchSummary
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.summary import PlaceSummary
from flatengine.runs.kind import Kind
from flatengine.runs.provenance import Provenance
from flatengine.runs.regions import region_on
from flatengine.runs.remembered import Remembered, counting_verdicts
from flatengine.runs.review_list import ReviewList
from flatengine.samples.table import Sample
from flatengine.tracks.view import DRAWN_JUNCTIONS, ReadChoice, RegionView
from flatengine.verdicts import Verdicts, VerdictSubject

if TYPE_CHECKING:  # these load the compiler, which the window must not wait for
    from flatengine.comparison.soundness.checks import Soundness
    from flatengine.comparison.soundness.measuring import Measured
    from flatengine.tracks.coverage import Coverage
    from flatengine.tracks.track import Track

FATE_COUNTS = pl.Schema({"sample": pl.String(), "fate": pl.String(), "reads": pl.Int64()})
REJECTED = "rejected by you"  # the fate of a read whose every hit was


@dataclass(frozen=True)
class Nouns:
    """What a job's things are called."""

    job: str  # as a heading
    sample: str  # also the name of that column in its tables of reads
    samples: str
    rows: str  # what takes a verdict
    choices: str  # what a reviewer may choose for a read


class Run(ABC):
    """A finished run, as its review has left it. `flatengine.match`, `place` and `open_run` return one.

    A run never changes, so any thread may use it. Tables are polars frames. Their positions count from 1 and include
    both ends. A method that begins with `scan_` gives the rows as a `LazyFrame`, for runs too large for the memory.

    Attributes:
        kind: "match" or "place".
        folder: Where the results are stored.
        summary: Where every read went, and all that was learnt from the reads, as nested dataclasses.
        verdicts: The verdicts, notes and choices that every table follows.
        provenance: When the run was made, by which command, and from which files.
    """

    kind: ClassVar[Kind]
    nouns: ClassVar[Nouns]
    units: ClassVar[tuple[str, ...]]  # by which `counts` can count; the first is the default
    compared_units: ClassVar[tuple[str, ...]]  # the same for `expression`
    reviewable: ClassVar[tuple[str, ...]]  # what `to_review` can list; the first is the default
    judged: ClassVar[VerdictSubject]  # what a row of `scan_judged` is
    chosen: ClassVar[VerdictSubject]  # for what a reviewer chooses among alternatives
    summary: MatchSummary | PlaceSummary

    def __init__(self, folder: Path, provenance: Provenance) -> None:
        self.folder = folder
        self.provenance = provenance
        self.verdicts = Verdicts()
        self._remembered = Remembered()

    @classmethod
    def just_made(cls, folder: Path, provenance: Provenance, summary: Any) -> Self:
        """With the summary that its job returned. Reading it back would add a twentieth to the time of a small run."""
        return cls(folder, provenance)

    def __repr__(self) -> str:
        reads = sum(reads for _, _, reads in self.unreviewed_fates().iter_rows())
        names = ", ".join(self.sample_names[:5]) + ", …" * (len(self.sample_names) > 5)
        return f"<{type(self).__name__}: {reads:,} {self.read_noun}s of {names} on {self.settings.genome.name}>"

    # For everyone: see docs/python.md.

    @property
    def settings(self) -> MatchSettings | PlaceSettings:
        """Every setting that the run was made with. None stands for one that was found from the reads."""
        return self.summary.settings

    def reviewed(self, verdicts: Verdicts) -> Self:
        """The same run under other verdicts. `Verdicts()` gives it as it was before any review."""
        return self.with_choices(verdicts)

    def compared(
        self, control: str | None = None, treated: str | None = None, leave_out: str | Sequence[str] | None = None
    ) -> Self:
        """The same run with other choices for its comparisons and their exports. Nothing is placed or saved.

        Args:
            control: The group against which changes are measured. By default the one that was chosen in the window or
                by `--contrast`, else the sample table's first. Where no sample has a group, each is one.
            treated: The group whose changes are wanted; by default the second.
            leave_out: The samples that no comparison uses, in place of those that were left out before.
        """
        verdicts, absent = self.verdicts, self.left_out
        if leave_out is not None:
            typed = [leave_out] if isinstance(leave_out, str) else leave_out
            absent = [spelt(name, self.sample_names, "sample") for name in typed]
            verdicts = verdicts.edited(choices.left_out_edit(self.kind, self.sample_names, absent))
        if (control, treated) != (None, None):
            named = [name for name in (control, treated) if name is not None]
            contrast = design_of(self.sample_table, named, absent).contrast
            verdicts = verdicts.edited(choices.contrast_edit(self.kind, contrast))
        return self.with_choices(verdicts)

    def design(self) -> Design:
        """What its comparisons use: the `contrast`, the `samples` with their `groups` and `batches`, and `notes`."""
        return choices.chosen_design(self.verdicts, self.kind, self.sample_table)

    def samples(self) -> pl.DataFrame:
        """A row for each sample: `sample`, `group`, `batch`, its number of `reads` (or pairs), and its `files`.

        The files are named as they were given to the job. `provenance.inputs` says where they are now.
        """
        rows = [
            (each.name, each.group or None, each.batch or None, [*map(str, dict.fromkeys(each.files))])
            for each in self.sample_table
        ]
        schema = pl.Schema({**dict.fromkeys(("sample", "group", "batch"), pl.String()), "files": pl.List(pl.String)})
        reads = self.unreviewed_fates().group_by("sample").agg(pl.sum("reads"))
        table = pl.DataFrame(rows, schema, orient="row").join(reads, "sample", "left", maintain_order="left")
        return table.select("sample", "group", "batch", "reads", "files")

    @abstractmethod
    def fitted(self) -> pl.DataFrame:
        """The thresholds and parameters that were learnt from the reads. `summary` has the whole models."""

    @abstractmethod
    def fates(self) -> pl.DataFrame:
        """`sample`, `fate` and `reads`. Each read or pair has exactly one fate, so they add up to the input."""

    def reads(self, sample: str | None = None) -> pl.DataFrame:
        """A row for each read or pair of the input, or of one sample, with its fate."""
        return self.scan_reads(sample).collect()

    @abstractmethod
    def scan_reads(self, sample: str | None = None) -> pl.LazyFrame:
        """`reads`, a batch at a time."""

    def counts(self, unit: str | None = None) -> pl.DataFrame:
        """Unrounded counts, in which a multiread is shared among its loci.

        Args:
            unit: Of a matching run "sequence" (the default), "locus" or "feature". Of a placement run "gene" (the
                default, which needs an annotation) or "junction".

        Returns:
            A row for each `sample` and `id`, with its `reads`, and its `molecules` where the sample has UMIs.
        """
        if unit not in (None, *self.units):
            raise FlatError(f"This run counts by {', '.join(self.units)}, and not by {unit}.")
        return self._counts(unit or self.units[0])

    def expression(
        self,
        control: str | None = None,
        treated: str | None = None,
        *,
        leave_out: str | Sequence[str] | None = None,
        unit: str | None = None,
    ) -> pl.DataFrame:
        """Differential expression by DESeq2's method, which allows for batches. The surest changes come first.

        Args:
            control: As in `compared`, like the next two.
            treated: The group whose changes are wanted.
            leave_out: Samples that are not used.
            unit: Of a matching run "locus" (the default), "feature" or "sequence". A placement run compares genes,
                and needs an annotation.

        Returns:
            A row for each: its `id` and `gene_name`, the `log2_fold_change` with its 95% interval from `low` to
            `high`, `p_value`, `q_value`, and the counts. Where there is no q-value, `untested` says why.
        """
        return self.compared(control, treated, leave_out).changes(unit).table()

    def sample_checks(self) -> pl.DataFrame:
        """The samples side by side: their measures of quality, their places in a PCA (`pc1`, `pc2`), and for one that
        is unlike the rest, the `concern` in words."""
        return self.soundness().table

    def alignments(self, region: str | Locus, sample: str | None = None) -> pl.DataFrame:
        """The aligned reads that overlap a region, in the order of their starts.

        Args:
            region: A contig, or a range such as "chr1:1,000-9,000". "1" also finds "chr1".
            sample: Only this sample's reads.

        Returns:
            A row for each hit or placed mate: `read_id`, `sample`, `read`, `mate`, `count`, `contig`, `start`, `end`,
            `strand`, `probability`, its `bases` along the plus strand, and its `edits`: a list of its mismatches,
            insertions, deletions, introns and clips.
        """
        self.check_sample(sample)
        return self._alignments(region_on(self.contig_lengths(), region), sample)

    def coverage(self, sample: str | None = None, by: str = "contig") -> pl.DataFrame:
        """How well each sample's reads cover each contig, or each whole reference.

        Args:
            sample: Only this sample's rows.
            by: "contig", or "reference" for the sums over the genome and over each further reference.

        Returns:
            `sample`, `reference`, the `contig` or the number of `contigs`, `length`, `reads`, `breadth` (the share of
            the bases that are covered), `mean_depth`, `median_depth`, and the reads' `identity` to it.
        """
        if by not in ("contig", "reference"):
            raise FlatError(f"Coverage is given by contig or by reference, and not by {by}.")
        contigs, references = self.coverages(sample)
        return contigs if by == "contig" else references

    def base_depths(self, region: str | Locus, sample: str | None = None, reference: str | None = None) -> FloatArray:
        """The depth at each base of a region, as a NumPy array. A read that deletes a base counts there.

        Args:
            region: As for `alignments`.
            sample: Only this sample's reads.
            reference: Which is meant, where two have a contig of that name.
        """
        track = self._checked_track(None if sample is None else [sample])
        contig, locus = self._located(track, region, reference)
        return track.depths(contig, locus.start, locus.end)

    def to_review(self, what: str | None = None, sample: str | None = None) -> pl.DataFrame:
        """The rows that the window opens on: first those that are doubtful and stand for many reads.

        Args:
            what: Of a matching run "hits" (the default), of which identical reads share a row, at their best locus,
                or "variants". Of a placement run "junctions" (the default) or "multireads".
            sample: Only this sample's rows.

        Returns:
            The run's own answers, each with its `risk`, `reasons`, `verdict` and `note`. The risk is the probability
            that the answer is wrong other than by a tie, so its sum over the rows without a verdict is the number of
            errors to expect among them.
        """
        return self.review_list(what, sample).table(self.verdicts).drop("edits", strict=False).collect()

    @abstractmethod
    def describe(self) -> str:
        """The summary that the command line prints, which is of the run before any review."""

    @abstractmethod
    def methods(self) -> list[str]:
        """A paragraph for a paper's Methods, and then its references."""

    # For FlatGUI's own window, commands and exports.

    @property
    @abstractmethod
    def recorded_samples(self) -> tuple[Sample, ...]:
        """Each sample that has reads, with the files or parts of files that they came from."""

    @property
    def sample_table(self) -> tuple[Sample, ...]:
        """The same, with any groups and batches that they were given afterwards."""
        return choices.relabelled(self.verdicts, self.folder.name, self.recorded_samples)

    def with_choices(self, verdicts: Verdicts) -> Self:
        """As `reviewed`, but at once: only for what depends on no read, or where the verdicts move the same ones."""
        run = copy(self)
        run.verdicts = verdicts
        return run

    @property
    def sample_names(self) -> list[str]:
        return [sample.name for sample in self.recorded_samples]

    @property
    def left_out(self) -> list[str]:
        """The samples that no comparison uses."""
        return choices.left_out(self.verdicts, self.kind, self.sample_table)

    @property
    def groups(self) -> list[str]:
        """Those that have samples to compare. A comparison needs two."""
        return group_names(self.sample_table, self.left_out)

    @property
    def has_contrast(self) -> bool:
        """Whether there is a comparison to offer unasked. Among many samples without groups, none suggests itself."""
        is_meant = any(each.group for each in self.sample_table) or choices.has_chosen(self.verdicts, self.kind)
        return len(self.groups) == 2 or (len(self.groups) > 2 and is_meant)

    @property
    def has_named_groups(self) -> bool:
        """Whether a comparison is what it was made for."""
        return len({each.group for each in self.sample_table} - {""}) > 1

    @property
    def has_abundances(self) -> bool:
        """Whether it has genes or small RNAs to count."""
        return True

    def abundances(self, unit: str | None = None) -> Abundances:
        if unit not in (None, *self.compared_units):
            raise FlatError(f"This run compares by {', '.join(self.compared_units)}, and not by {unit}.")
        chosen = unit or self.compared_units[0]
        return self._remembered.get("abundances", (self._counting, chosen), lambda: self._abundances(chosen))

    def changes(self, unit: str | None = None) -> Changes:
        """`expression` with its notes, and what its figures need."""
        design, absent, abundances = self.design(), self.left_out, self.abundances(unit)
        key, samples = (self._counting, abundances.noun), self.sample_table

        def fit(model: Model) -> Fit:
            return self._remembered.get("fit", (key, model), lambda: Fit(abundances.of(model.samples), model.matrix()))

        return self._remembered.get(
            "changes", (key, design, samples, *absent), lambda: changes_of(abundances, design, samples, absent, fit)
        )

    def soundness(self) -> "Soundness":
        """`sample_checks` with its findings, and what its figures need."""
        from flatengine.comparison.soundness.checks import soundness_of

        absent, measured = self.left_out, self._remembered.get("measured", (), self._measured)
        samples = self.sample_table
        return self._remembered.get("soundness", (samples, *absent), lambda: soundness_of(measured, samples, absent))

    def review_list(self, what: str | None = None, sample: str | None = None) -> ReviewList:
        if what not in (None, *self.reviewable):
            raise FlatError(f"This run has {' and '.join(self.reviewable)} to review, and not {what}.")
        self.check_sample(sample)
        return self._review_list(what or self.reviewable[0], sample)

    def region_view(
        self,
        locus: str | Locus,
        samples: Sequence[str] | None = None,
        *,
        bins: int = 2_000,
        max_reads: int = ReadChoice.max_reads,
        position: int | None = None,
        junction: tuple[int, int] | None = None,
        read: tuple[int, int] | None = None,
        reference: str | None = None,
    ) -> RegionView:
        """One track of the browser, for some samples pooled, or all. Its depth has from half of `bins` to about `bins`
        steps, or one for each base of a shorter locus. `ReadChoice` explains the arguments that choose its reads."""
        track = self._checked_track(samples)
        contig, locus = self._located(track, locus, reference)
        choice = ReadChoice(max_reads, position, junction, read)
        return track.view(contig, locus, bins, choice, self._junctions_in(locus, track.sample_names))

    def coverages(self, sample: str | None = None) -> "Coverage":
        """Both tables of `coverage`, for the work of one."""
        from flatengine.tracks.coverage import coverage_of

        return coverage_of(
            [self._checked_track([name]) for name in (self.sample_names if sample is None else [sample])]
        )

    def depth_steps(self, sample: str) -> Iterator[pl.DataFrame]:
        """The lines of a sample's bedGraph, a stretch of the genome at a time."""
        from flatengine.tracks.coverage import depth_steps

        return depth_steps(self._checked_track([sample]))

    @abstractmethod
    def read_name(self, read_id: int) -> str: ...

    def check_sample(self, name: str | None) -> None:
        if name is not None and name not in self.sample_names:
            raise FlatError(f"The run has no sample named {name}; it has {', '.join(self.sample_names)}.")

    @property
    def read_noun(self) -> str:
        return "read"

    @property
    def reference_files(self) -> Sequence[Path]:
        """Those that were searched beside the genome."""
        return ()

    @property
    @abstractmethod
    def annotation_files(self) -> Sequence[Path]: ...

    @abstractmethod
    def contig_lengths(self) -> dict[str, int]: ...

    def is_in_genome(self, contig: str) -> bool:
        """False for a contig of a further reference."""
        return True

    @abstractmethod
    def unreviewed_fates(self) -> pl.DataFrame:
        """`fates` as the job counted them, which takes no time."""

    @abstractmethod
    def scan_fates(self) -> pl.LazyFrame:
        """The reads behind `fates`, for the window: all batches at once, which is faster than `scan_reads`."""

    @abstractmethod
    def scan_judged(self, sample: str | None = None) -> pl.LazyFrame:
        """Every row that can take a verdict, the rejected too, with `verdict` and `note`."""

    def feature_tables(self) -> list[pl.LazyFrame]:
        """Tables whose `gene`, `gene_name` or `contig` can be searched for by name."""
        return []

    @property
    def has_variants(self) -> bool:
        return False

    @property
    def has_sequences(self) -> bool:
        """Whether its rows can be searched by sequence."""
        return False

    @abstractmethod
    def figures(self) -> Iterator[Figure]:
        """Those that describe the whole run."""

    @abstractmethod
    def facts(self, sample: str) -> dict[str, str]:
        """What was learnt about one sample; for an empty name, what holds for all."""

    @abstractmethod
    def outcome(self) -> list[str]:
        """Sentences on what the counts of reads do not tell."""

    @abstractmethod
    def warnings(self) -> list[str]:
        """What looks wrong with the science, and what to check."""

    @abstractmethod
    def totals(self) -> tuple[list[str], list[tuple[Any, ...]], list[str]]:
        """For the report: the headings and rows of a table of fates by sample, and the notes below it."""

    @property
    def _counting(self) -> Hashable:
        return counting_verdicts(self.verdicts, self.judged, self.chosen)

    def _checked_track(self, samples: Sequence[str] | None) -> "Track":
        for name in samples or ():
            self.check_sample(name)
        return self._track(self.sample_names if samples is None else samples)

    def _located(self, track: "Track", region: str | Locus, reference: str | None) -> tuple[int, Locus]:
        """The number of a region's contig, and the region within it."""
        locus = region_on(track.axis.lengths(reference), region)
        return track.axis.number_of(locus.contig, reference), locus

    def _junctions_in(self, locus: Locus, samples: Sequence[str]) -> pl.DataFrame:
        return DRAWN_JUNCTIONS.to_frame()

    @abstractmethod
    def _track(self, samples: Sequence[str]) -> "Track": ...

    @abstractmethod
    def _review_list(self, what: str, sample: str | None) -> ReviewList: ...

    @abstractmethod
    def _counts(self, unit: str) -> pl.DataFrame: ...

    @abstractmethod
    def _abundances(self, unit: str) -> Abundances: ...

    @abstractmethod
    def _measured(self) -> "Measured":
        """Before any review, which moves too few reads to show."""

    @abstractmethod
    def _alignments(self, locus: Locus, sample: str | None) -> pl.DataFrame: ...
