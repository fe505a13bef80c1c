"""The files that `flatgui place` writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from flatengine.bam.names import renaming_notes
from flatengine.core.endings import ALIGNMENT_FORMATS, JUNCTION_FORMATS, TABLE_FORMATS, output_format
from flatengine.core.jobs import Job, Workers
from flatengine.exports.count_tables import with_reads_path, write_count_table
from flatengine.exports.destinations import check_destinations, numbering_notes, sample_paths, with_index
from flatengine.exports.expression import sample_notes, write_expression
from flatengine.exports.intervals import write_junctions_gff3
from flatengine.exports.junction_bed import write_bed12
from flatengine.exports.request import whole_table
from flatengine.exports.splicing import write_splicing
from flatengine.runs.placement.run import PlaceRun
from flatengine.tables.writing import write_table


@dataclass(frozen=True)
class PlaceOutputs:
    alignments: Path | None
    junctions: Path | None = None
    bed: Path | None = None
    junction_counts: Path | None = None
    gene_counts: Path | None = None
    run: Path | None = None  # the folder in which the run is kept
    splicing: Path | None = None
    splicing_events: Path | None = None
    expression: Path | None = None

    def _junction_files(self) -> list[tuple[Path, str]]:
        """Each with its format. Raises for an ending that promises another."""
        wanted = (self.junctions, "junctions", JUNCTION_FORMATS), (self.bed, "BED", ("bed",))
        return [(path, output_format(path, what, formats)) for path, what, formats in wanted if path]

    def bams(self, samples: Sequence[str]) -> dict[str, Path]:
        return sample_paths(self.alignments, samples) if self.alignments else {}

    def check(self, samples: Sequence[str], inputs: Sequence[Path | None]) -> None:
        bams = [each for path in self.bams(samples).values() for each in with_index(path)]
        counts = list(filter(None, (self.junction_counts, self.gene_counts)))
        changes = list(filter(None, (self.splicing, self.splicing_events)))
        files = [*bams, self.junctions, self.bed, *counts, *map(with_reads_path, counts), *changes, self.expression]
        check_destinations(files, inputs, filter(None, [self.run]))
        if self.alignments:
            output_format(self.alignments, "placed reads", ALIGNMENT_FORMATS)
        for path in counts:
            output_format(path, "counts", TABLE_FORMATS)
        for path in changes:
            output_format(path, "splicing changes", TABLE_FORMATS)
        if self.expression:
            output_format(self.expression, "changes in expression", TABLE_FORMATS)
        self._junction_files()

    def write(self, run: PlaceRun, junctions: pl.DataFrame, workers: Workers) -> Job[list[str]]:
        """All but the alignments, which the run has written. Returns lines for the summary."""
        for path, kind in self._junction_files():
            if kind == "bed":
                write_bed12(junctions, path)
            elif kind == "gff3":
                yield from write_junctions_gff3(junctions.lazy(), path)
            else:
                yield from write_table(run.with_sample_reads(junctions.lazy()), path)
        notes = []
        if self.junction_counts:
            notes += yield from write_count_table(run.stored, "junction", self.junction_counts)
        if self.gene_counts:
            notes += yield from write_count_table(run.stored, "gene", self.gene_counts)
        notes += sample_notes(run)
        for table, scan in (
            (self.splicing, PlaceRun.scan_splicing),
            (self.splicing_events, PlaceRun.scan_splicing_events),
        ):
            if table:
                notes += yield from write_splicing(whole_table(run, table, workers), scan)
        if self.expression:  # last, since it is refused if a group has no read in any gene
            notes += yield from write_expression(whole_table(run, self.expression, workers))
        bams = self.bams(run.sample_names)
        return [
            *dict.fromkeys(notes),
            *numbering_notes(bams),
            *(renaming_notes(run.stored.contigs.names, list(bams)) if bams else ()),
        ]
