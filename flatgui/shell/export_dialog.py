"""Choosing what to export, and in which format."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QListWidget, QListWidgetItem, QRadioButton, QWidget

from flatengine.core.endings import is_writable
from flatengine.figures.description import Figure
from flatgui.shell.export_choices import Choice, on_screen, whole_runs
from flatgui.widgets.basic import STRETCH, Button, clear, column, framed, label, row
from flatgui.widgets.table.results import TableExport
from flatgui.workspace.preferences import ask_where_to_save
from flatgui.workspace.workspace import Workspace

FORMAT_NAMES = {
    "tsv": "TSV, for R and Python",
    "csv": "CSV",
    "xlsx": "Excel workbook",
    "bed": "BED, for genome browsers",
    "junc": "Junctions, for LeafCutter",
    "bedgraph": "bedGraph, for genome browsers",
    "bedgraph.gz": "bedGraph, gzipped",
    "gff3": "GFF3",
    "bam": "BAM, sorted and indexed",
    "sam": "SAM, as text",
    "fasta": "FASTA",
    "fastq": "FASTQ",
    "fastq.gz": "FASTQ, gzipped",
    "vcf": "VCF, for bcftools and IGV",
    "vcf.gz": "VCF, compressed and indexed",
    "svg": "SVG, to edit",
    "pdf": "PDF",
    "png": "PNG, 300 dpi",
    "html": "Web page",
}


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, shown: list[TableExport | Figure]) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._choices: list[Choice | None] = []
        self.setWindowTitle("Export")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.list, self._format_list = QListWidget(), column(spacing=2)
        self.formats: dict[str, QRadioButton] = {}
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.title, self.description = label(role="heading", wrap=True), label(role="muted", wrap=True)
        self.confirm = Button("Export…", self._export, "primary")
        self.confirm.setDefault(True)
        self.command = Button("Copy command", self._copy_command, "quiet", tip="The same export, for a terminal")
        buttons = row(self.command, STRETCH, Button("Cancel", self.reject), self.confirm)
        details = column(self.title, self.description, self._format_list, STRETCH, buttons, spacing=12)
        layout = row(framed(row(self.list, margin=6), "card"), details, spacing=18, margin=16)
        layout.setStretch(0, 4)
        layout.setStretch(1, 5)
        self.setLayout(layout)
        self.resize(760, 500)
        self.list.currentRowChanged.connect(self._show_choice)
        self.list.itemDoubleClicked.connect(self._export)
        self._add("On screen", [on_screen(workspace, each) for each in shown])
        for heading, choices in whole_runs(workspace).items():
            self._add(heading, choices)
        self.list.setCurrentRow(1)
        self._show_choice()

    def _add(self, heading: str, choices: list[Choice]) -> None:
        if choices:
            item, font = QListWidgetItem(heading, self.list), self.font()
            font.setBold(True)
            item.setFont(font)
            item.setForeground(self.palette().placeholderText())
            item.setFlags(Qt.ItemFlag.NoItemFlags)
            self.list.addItems([choice.title for choice in choices])
            self._choices += [None, *choices]

    @property
    def _choice(self) -> Choice | None:
        return self._choices[self.list.currentRow()] if self._choices else None

    @property
    def _ending(self) -> str:
        return next((ending for ending, button in self.formats.items() if button.isChecked()), "")

    def _show_choice(self) -> None:
        choice = self._choice
        self.title.setText(choice.title if choice else "Nothing to export yet")
        self.description.setText(choice.description if choice else "Run a job in the Data panel first.")
        self.confirm.setEnabled(bool(choice))
        self.command.setVisible(bool(choice and choice.command))
        clear(self._format_list)
        endings = filter(is_writable, choice.formats if choice else ())
        self.formats = {ending: QRadioButton(FORMAT_NAMES[ending]) for ending in endings}
        for number, button in enumerate(self.formats.values()):
            self._format_list.addWidget(button)
            button.setChecked(number == 0)

    def _copy_command(self) -> None:
        if (choice := self._choice) and choice.command:
            QApplication.clipboard().setText(choice.command(Path(choice.file_name(self._ending)), self._ending))
            self._workspace.told.emit("The command is copied.")

    def _export(self) -> None:
        workspace, choice, ending = self._workspace, self._choice, self._ending
        if not choice:
            return
        kinds = "" if choice.folder else f"Exports ({' '.join(f'*.{each}' for each in choice.formats)})"
        if path := ask_where_to_save(self, "Export", choice.file_name(ending), kinds):
            job = workspace.jobs.start("Exporting", partial(choice.write, path, ending), workspace.told.emit)
            job.awaited = True
            self.accept()
