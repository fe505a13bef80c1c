"""The files that `flatgui match` writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from flatengine.core.endings import ALIGNMENT_FORMATS, HIT_FORMATS, TABLE_FORMATS, VARIANT_FORMATS, output_format
from flatengine.core.files import check_outputs
from flatengine.core.jobs import Job, Workers
from flatengine.exports.destinations import check_destinations, with_index

if TYPE_CHECKING:  # a streamed run starts sooner without it
    from flatengine.runs.matching.run import MatchRun


@dataclass(frozen=True)
class MatchOutputs:
    hits: Path | None
    bam: Path | None = None
    counts: Path | None = None  # a folder
    run: Path | None = None  # the folder in which the run is kept
    variants: Path | None = None
    consensus: Path | None = None
    expression: Path | None = None

    @property
    def _files(self) -> list[tuple[Path, str]]:
        """Each with its format."""
        files = [(self.hits, output_format(self.hits, "hits", (*HIT_FORMATS, "fasta")))] if self.hits else []
        return files + ([(self.bam, output_format(self.bam, "alignments", ALIGNMENT_FORMATS))] if self.bam else [])

    @property
    def is_streamed(self) -> bool:
        """Whether all can be written while the reads are matched, so that the run need not be kept."""
        return self._files == [(self.hits, "tsv")] and not self.uses_variants

    @property
    def has_alignments(self) -> bool:
        return any(kind in ALIGNMENT_FORMATS for _, kind in self._files)

    @property
    def has_variants(self) -> bool:
        return bool(self.variants or self.consensus)

    @property
    def uses_variants(self) -> bool:
        """Corrected reads keep the sample's variants, and small RNAs are counted by those reads."""
        is_counted = bool(self.run or self.counts or self.expression)
        return self.has_variants or is_counted or any(kind == "fasta" for _, kind in self._files)

    def check(self, inputs: Sequence[Path | None]) -> None:
        check_outputs(
            [self.hits, self.bam, self.variants, self.consensus, self.expression], inputs
        )  # a graver mistake than a wrong ending
        paths = [each for path, kind in self._files for each in (with_index(path) if kind == "bam" else [path])]
        if self.variants:
            is_vcf = output_format(self.variants, "variants", VARIANT_FORMATS) == "vcf"
            paths += with_index(self.variants, "vcf") if is_vcf else [self.variants]
        if self.consensus:
            output_format(self.consensus, "the consensus", ("fasta",))
            paths.append(self.consensus)
        if self.expression:
            output_format(self.expression, "changes in expression", TABLE_FORMATS)
            paths.append(self.expression)
        tables = []
        if self.counts:
            from flatengine.exports.small_rna_folder import check_counts_folder, count_paths

            check_counts_folder(self.counts, inputs)
            tables = [self.counts, *count_paths(self.counts)]
        check_destinations(paths, inputs, [*tables, *filter(None, [self.run])])

    def write(self, run: "MatchRun", workers: Workers) -> Job[list[str]]:
        """Returns lines for the summary."""
        # A streamed run starts sooner without these.
        from flatengine.exports.hit_files import write_hit_file
        from flatengine.tables.writing import UNEXPORTED, write_table

        notes: list[str] = []
        for path, kind in self._files:
            if kind in TABLE_FORMATS:
                rows = run.hit_rows().each_batch(run.stored.batch_hits)
                yield from write_table(rows.drop(UNEXPORTED, strict=False), path)
            else:
                notes += yield from write_hit_file(run.hit_rows(), path, kind, workers)
        if self.counts:
            from flatengine.exports.small_rna_folder import write_counts

            notes += yield from write_counts(run, self.counts)
        if self.variants:
            from flatengine.exports.variants import all_variants
            from flatengine.exports.vcf import write_vcf

            if output_format(self.variants, "variants", VARIANT_FORMATS) == "vcf":
                notes += yield from write_vcf(run, self.variants)
            else:
                yield from write_table(all_variants(run), self.variants)
        if self.consensus:
            from flatengine.exports.consensus import write_consensus

            notes += yield from write_consensus(run, self.consensus, workers)
        if self.expression:
            from flatengine.exports.expression import sample_notes, write_expression
            from flatengine.exports.request import whole_table

            notes += [*sample_notes(run), *(yield from write_expression(whole_table(run, self.expression, workers)))]
        return list(dict.fromkeys(notes))
