"""Paths and names stay what the user made them, whatever they look like."""

import csv
import re
import shutil
from contextlib import closing
from dataclasses import replace
from urllib.parse import unquote

import fastexcel
import polars as pl
import pysam
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QLabel, QWidget

from flatengine.core.jobs import finish
from flatengine.core.ragged import Ragged
from flatengine.project.planning.plans import Plan, run_plan
from flatengine.project.project import Project
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.runs.kind import Kind
from flatengine.simulator.flowgrams import write_sff
from tests.faults.study import JOBS, Study, contents, flatgui
from tests.window.driving import export, open_panel

AWKWARD = "Zoë's données [1] (100% *?) {a} #2 試料"
NAMES_OF_USERS = ("=1+1", "SEPT2", "<b>x</b>", "$x^$", "2310009E13", '"q",{0}')


def test_awkward_paths_on_the_command_line(study, untroubled, tmp_path):
    moved = Study(*(shutil.move(folder, tmp_path / AWKWARD / name) for name, folder in vars(study).items()))
    shutil.rmtree(moved.index)
    assert [flatgui(*moved.command(job))[0] for job in JOBS] == [0, 0]
    assert contents(moved.results) == contents(untroubled.results)


def rename_everything(data):
    """Contigs, genes and reads get the users' names, which are numbered where there are too few."""

    def name(number):
        return NAMES_OF_USERS[number % len(NAMES_OF_USERS)] + str(number // len(NAMES_OF_USERS) or "")

    genome, genes = (data / "genome.fa").read_text(), (data / "genes.gff3").read_text()
    for number, contig in enumerate(re.findall(r">(\S+)", genome)):
        genome, genes = genome.replace(contig, name(number)), genes.replace(contig, name(number))
    (data / "genome.fa").write_text(genome)
    (data / "genes.gff3").write_text(re.sub(r"\b(Name|gene)=", r"\1=%3D<b>x</b>$^$", genes))
    reads = next(iter(open_flows(data / "small.sff").batches()))
    write_sff(data / "small.sff", replace(reads, names=Ragged.from_strings([name(n) for n in range(len(reads))])))
    for path in data.glob("*.fastq"):
        lines = path.read_text().splitlines()
        lines[::4] = [f"@{name(number)}" for number in range(len(lines) // 4)]
        path.write_text("\n".join(lines))


@pytest.fixture(scope="module")
def renamed(untroubled, tmp_path_factory, workers):
    """A project after both jobs, in an awkward folder, with a sample and a file that have such names too."""
    folder = tmp_path_factory.mktemp("renamed") / AWKWARD
    rename_everything(data := shutil.copytree(untroubled.data, folder / "<b>x"))
    with closing(replace(untroubled, data=data).project(folder / AWKWARD)) as project:
        for item in project.inputs.all():
            path = item.path.rename(data / f"=<b>x$^${item.path.name}")
            project.inputs.update(replace(item, path=path, sample="=<b>x</b>$^$"))
        for kind in Kind:
            finish(run_plan(project, Plan.of(project, kind), workers))
    return project.path


def exported(project, name, *options):
    path = project.parents[1] / name
    assert flatgui("export", project, *options, "-o", path)[0] == 0
    return path


@pytest.mark.parametrize(("table", "column"), [("reads", "read"), ("junctions", "contig"), ("pairs", "read")])
def test_tables_keep_names_as_text(renamed, table, column):
    with exported(renamed, f"{table}.tsv").open(newline="") as file:
        plain = [row[column] for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
    assert len(set(plain) & set(NAMES_OF_USERS)) > 3
    assert fastexcel.read_excel(exported(renamed, f"{table}.xlsx")).load_sheet(0).to_polars()[column].to_list() == plain
    cells = pl.read_csv(exported(renamed, f"{table}.csv"), infer_schema=False, glob=False)
    assert [cell.removeprefix("'") for cell in cells[column]] == plain
    assert not any(text and text.startswith("=") for row in (cells.columns, *cells.rows()) for text in row)


def test_alignments_figures_and_the_report_keep_names(renamed):
    with pysam.AlignmentFile(exported(renamed, "placements.bam")) as bam:
        assert tuple(map(unquote, bam.references)) == NAMES_OF_USERS
        assert set(NAMES_OF_USERS) <= {unquote(record.query_name) for record in bam}
    report = exported(renamed, "report.html").read_text()
    assert "&lt;b&gt;x" in report and "<b>x" not in report
    assert "&lt;b&gt;x" in exported(renamed, "read.svg", "--read", "<b>x</b>").read_text()


def texts_that_may_be_markup(window):
    """Of every tooltip, and every label that is not set to plain text."""
    yield from (label.text() for label in window.findChildren(QLabel) if label.textFormat() != Qt.TextFormat.PlainText)
    yield from (widget.toolTip() for widget in window.findChildren(QWidget))
    for model in filter(None, (view.model() for view in window.findChildren(QAbstractItemView))):
        cells = [model.index(row, column) for row in range(6) for column in range(20)]
        yield from (cell.data(Qt.ItemDataRole.ToolTipRole) or "" for cell in cells)


def test_the_window_shows_names_as_they_are(renamed, make_window, monkeypatch):
    window = make_window(Project(renamed))
    for name in window.panels.offered:
        open_panel(window, name).grab()
    texts = "\n".join(texts_that_may_be_markup(window))
    assert "&lt;b&gt;x" in texts and "<b>x" not in texts
    assert export(window, monkeypatch, "Junctions", renamed.parents[1] / f"{AWKWARD}.bed").stat().st_size
    assert not window.problems.isVisible()
