"""Changes in splicing on the command line: from the reads, and again from the project under its review."""

from contextlib import closing
from zipfile import ZipFile

import polars as pl
import pytest

import flatengine
from flatengine.project.project import Project
from flatengine.verdicts import EVENTS, Verdict
from flatgui.commands import run_command
from tests.splicing_study import SAMPLES


def flatgui(*arguments):
    assert run_command(list(map(str, arguments))) == 0


def table(path):
    return pl.read_csv(path, separator="\t")


@pytest.fixture(scope="module")
def folder(splicing_study, tmp_path_factory):
    """Placed with the annotation, and with a further control of which no read has a place."""
    study, folder = splicing_study[0], tmp_path_factory.mktemp("commands")
    (folder / "failed.fq").write_text(f"@a\n{'ACCTG' * 15}\n+\n{'F' * 75}\n")
    sheet = table(study / "samples.tsv").with_columns(pl.col("reads", "mates").str.replace("^", f"{study}/"))
    (folder / "samples.tsv").write_text(sheet.write_csv(separator="\t") + "failed\tcontrol\tfailed.fq\t\n")
    flatgui(
        *("place", study / "genome.fa", "--samples", folder / "samples.tsv", "--annotation", study / "genes.gtf"),
        *("--run", folder / "study.run", "--splicing", folder / "splicing.tsv"),
        *("--splicing-events", folder / "events.tsv", "--junctions", folder / "junctions.tsv"),
    )
    return folder


def test_with_an_annotation_each_event_has_its_gene(folder, splicing_study):
    events, rows = (table(folder / name).filter(pl.col("q_value") <= 0.05) for name in ("events.tsv", "splicing.tsv"))
    assert set(events["gene", "event"].rows()) == {(gene.included.name, gene.event) for gene in splicing_study[1]}
    assert set(rows["event_id"]) == set(events["event_id"])
    assert {f"reads_{sample}" for sample in SAMPLES} <= set(table(folder / "junctions.tsv").columns)


def test_a_sample_without_spliced_reads_is_no_replicate(folder):
    run = flatengine.open_run(folder / "study.run")
    assert run.splicing_events().equals(run.splicing_events(leave_out="failed"))
    others = [name for name in run.design().members("control") if name != "failed"]
    lone = run.compared("control", "heat", leave_out=others[1:])
    assert lone.splicing_events()["q_value"].is_null().all()
    assert "No read of failed is spliced." in lone.splicing_changes().design.notes
    assert run.compared("control", "heat", leave_out=others).splicing_events().is_empty()


@pytest.mark.parametrize("name", ["splicing", "splicing-events", "expression"])
def test_a_workbook_says_which_way_its_changes_run(folder, tmp_path, name):
    flatgui("export", folder / "study.run", name, "-o", tmp_path / "changes.xlsx", "--contrast", "heat", "cold")
    with ZipFile(tmp_path / "changes.xlsx") as book:
        assert any(b"cold (2) against heat (1)" in book.read(part) for part in book.namelist())


def test_genes_are_chosen_and_sorted(folder, tmp_path):
    choice = "--where", "log2_fold_change > 0", "--sort", "log2_fold_change"
    flatgui("export", folder / "study.run", "expression", "-o", tmp_path / "up.tsv", *choice)
    changes = flatengine.open_run(folder / "study.run").expression()["log2_fold_change"]
    assert (
        table(tmp_path / "up.tsv")["log2_fold_change"].to_list() == changes.filter(changes > 0).sort().to_list() != []
    )


@pytest.mark.parametrize("name", ["splicing", "sashimi", "expression", "expression-matrix"])
def test_a_comparison_is_not_of_one_sample(folder, tmp_path, capsys, name):
    assert run_command(["export", str(folder / "study.run"), name, "-o", str(tmp_path / "x.tsv"), "--sample", "cold1"])
    assert "compares groups, and cannot be limited to one sample" in capsys.readouterr().err


def test_another_contrast_and_a_choice_of_rows(folder, tmp_path, capsys):
    flatgui(
        *("export", folder / "study.run", "splicing-events", "-o", tmp_path / "events.tsv"),
        *("--contrast", "Cold", "heat", "--where", "q_value <= 0.05"),
    )
    events = table(tmp_path / "events.tsv")
    assert len(events) > 12 and (events["psi_heat"] > events["psi_cold"]).all()
    assert "heat has one sample" in "".join(capsys.readouterr())


def test_junctions_are_chosen_by_one_samples_reads(folder, tmp_path):
    flatgui("export", folder / "study.run", "junctions", "-o", tmp_path / "some.tsv", "--where", "reads_cold1 > 20")
    expected = table(folder / "junctions.tsv").filter(pl.col("reads_cold1") > 20)
    assert len(expected) and table(tmp_path / "some.tsv").select(expected.columns).equals(expected)


def test_a_project_keeps_an_events_verdict_for_the_table_and_the_report(folder, tmp_path):
    events = table(folder / "events.tsv")
    with closing(Project(folder / "study.run")) as project:
        project.review.judge(EVENTS, events.head(1), Verdict.REJECTED)
    flatgui("export", folder / "study.run", "splicing-events", "-o", tmp_path / "events.tsv", "--verdict", "rejected")
    assert table(tmp_path / "events.tsv")["event_id"].item() == events["event_id"][0]
    flatgui("export", folder / "study.run", "report", "-o", tmp_path / "report.html")
    section = (tmp_path / "report.html").read_text("utf-8").split("Changes in splicing")[1].split("</table>")[0]
    assert "beta-binomial" in section and "not listed here: 1." in section
    assert [f">{gene}<" in section for gene in events["gene"][:3]] == [False, True, True]
