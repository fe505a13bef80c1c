from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from flatengine.project.inputs.files import Role
from flatengine.project.project import Project
from flatengine.project.search.target import Target
from flatengine.signals.model import SignalModel
from tests.window.driving import answer_file_dialog, click, open_panel, press, settle
from tests.window.pointing import LEFT, drag, pixel


def show(window, name):
    panel = open_panel(window, "Models")
    item = panel.list.findItems(name, Qt.MatchFlag.MatchExactly)[0]
    QTest.mouseClick(panel.list.viewport(), LEFT, pos=panel.list.visualItemRect(item).center())
    settle(window)
    return panel


def test_every_figure_of_both_jobs_is_drawn(example_window):
    panel, names = open_panel(example_window, "Models"), []
    for _ in range(8):
        names.append(panel.card.figure.name)
        picture = panel.card.view.grab().toImage()
        assert len({picture.pixel(x, picture.height() // 3) for x in range(picture.width())}) > 1
        press(example_window, "Down")
    assert len(set(names)) == 8 and names[-2:] == ["intron-lengths", "insert-sizes"]


def test_verdicts_drive_the_figures(matched_window):
    before = show(matched_window, "Yield per library").card.figure.numbers.row(0, named=True)
    matched_window.workspace.navigate("Hits", Target(exact=False))
    settle(matched_window)
    press(matched_window, "Ctrl+A", "R")
    after = open_panel(matched_window, "Models").card.figure.numbers.row(0, named=True)
    assert (after["exact"], after["additional"]) == (before["exact"], 0) and before["additional"] > 0


def test_dragging_the_threshold_filters_the_hits(matched_window, make_window):
    panel = show(matched_window, "E-value threshold")
    card, middle = panel.card, panel.card.figure.plots[0].y.high / 2
    drag(matched_window, card, pixel(card, card.figure.numbers["E-value"][-1], middle), pixel(card, 1e-7, middle))
    kept = card.figure.numbers.filter((card.figure.numbers["E-value"] / 1e-7).round(3) == 1)["additional matches"][0]
    assert panel.threshold_tools.effect.text().startswith("E ≤ 1e-07 keeps") and kept > 0
    click(panel.threshold_tools.show_button)
    settle(matched_window)
    hits = matched_window.panels.current.table.export("").rows().collect()
    assert hits.filter(~hits["exact"])["reads"].sum() >= 0.95 * kept and hits["e_value"].max() <= 1.001e-7

    matched_window.close()
    reopened = make_window(Project(matched_window.workspace.project.path))
    assert reopened.panels.current.table.model.rowCount() == len(hits)
    click(open_panel(reopened, "Models").threshold_tools.remove_button)
    assert open_panel(reopened, "Hits").table.model.rowCount() > len(hits)


def test_a_model_is_refitted_compared_saved_loaded_and_used(matched_window, monkeypatch, tmp_path):
    panel = open_panel(matched_window, "Models")
    tools = panel.signal_tools
    click(tools.refit_button)
    settle(matched_window)
    assert tools.model_box.currentText() == "Refitted" and "A compared" in panel.card.figure.numbers.columns

    answer_file_dialog(monkeypatch, tmp_path / "mine.json")
    for button in (tools.save_button, tools.load_button, tools.use_button):
        click(button)
        settle(matched_window)
    shown, compared = tools.models
    assert shown.name == "mine.json" and shown.model == compared.model == SignalModel.load(tmp_path / "mine.json")
    assert [item.path.name for item in matched_window.workspace.project.inputs.listed(Role.MODEL)] == ["mine.json"]

    (tmp_path / "other.json").write_text("{}")
    answer_file_dialog(monkeypatch, tmp_path / "other.json")
    click(tools.load_button)
    settle(matched_window)
    assert matched_window.problems.isVisible() and tools.models[0] is shown
