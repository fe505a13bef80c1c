"""The reads behind one count."""

from collections.abc import Callable
from typing import Any

import polars as pl
from PySide6.QtWidgets import QWidget

from flatengine.core.words import counted
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatengine.runs.run import Run
from flatgui.panels.data.fates import FATES
from flatgui.widgets.basic import Button, ElidedLabel, column, label, row
from flatgui.widgets.table.columns import Column
from flatgui.widgets.table.results import ResultTable
from flatgui.workspace.launching import RESULT_PANELS
from flatgui.workspace.workspace import Workspace

COLUMNS = (
    Column("read", "Read", "Its name in the file. Double-click a row to see the read's evidence."),
    Column("library", "Library", "The file or barcode that it belongs to."),
    Column("sample", "Sample", "The sample that it belongs to."),
    Column("fate", "Fate", "Each read has exactly one."),
    Column("count", "Count", "Reads that the row stands for: 1 unless the file was collapsed."),
    Column("length", "Length", "Called bases between the adapters."),
    Column("called", "Called", "The insert as base calling reads it, 5′ to 3′.", sequence=True),
    Column("loci", "Loci", "Plausible loci in the genome."),
    Column("probability", "Probability", "The probability that the chosen locus is the true one.", ".3f"),
    Column("contig", "Contig", "The chromosome or contig of the chosen locus."),
    Column("start", "Start", "Its first base, counted from 1."),
    Column("end", "End", "Its last base."),
)


def _reads_behind(run: Run, fate: str, sample: str) -> pl.LazyFrame:
    wanted = {"fate": fate, run.nouns.sample: sample}
    conditions = (pl.col(name).cast(pl.String) == value for name, value in wanted.items() if value)
    return run.scan_fates().filter(True, *conditions)


class ReadsPage(QWidget):
    def __init__(self, workspace: Workspace, back: Callable[[], None]) -> None:
        super().__init__()
        self._workspace = workspace
        self.which = next(iter(Kind)), "", ""
        self.table = ResultTable(workspace, COLUMNS, "rows")
        self.back = Button("Files and jobs", back, "quiet", "back")
        self._title, self._amount, self._meaning = label(role="heading"), label(), ElidedLabel(role="muted")
        top = row(self.back, self._title, self._amount, self._meaning, spacing=12)
        top.setStretchFactor(self._meaning, 1)
        self.setLayout(column(top, self.table, margin=10))
        self.table.activated.connect(self._open_read)
        self.table.rows_changed.connect(self._show_amount)
        workspace.run_changed.connect(self._load)

    def show_reads(self, kind: Kind, fate: str, sample: str) -> None:
        """An empty `fate` or `sample` stands for all."""
        self.which = kind, fate, sample
        self._title.setText(" in ".join(filter(None, (fate.capitalize() or "All reads", sample))))
        self._meaning.setText(FATES[fate][1] if fate else "")
        self._load()
        self.table.clear_filters()

    def _load(self) -> None:
        kind, fate, sample = self.which
        if opened := self._workspace.runs.get(kind):
            verdicts, self._noun = self._workspace.verdicts, opened.run.read_noun
            self.table.set_rows(lambda: _reads_behind(opened.run.reviewed(verdicts), fate, sample))

    def _show_amount(self) -> None:
        """A row of a collapsed file stands for many reads."""
        rows = self.table.model.rows.frame
        self._amount.setText(counted(int(rows["count"].sum()) if "count" in rows else rows.height, self._noun))

    def _open_read(self, read: dict[str, Any]) -> None:
        self._workspace.navigate(
            RESULT_PANELS[self.which[0]], Target(read=read["read"], library=read.get("library", ""), whole_name=True)
        )
