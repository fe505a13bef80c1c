"""One of the two jobs: what it would run on, its settings and progress, and what came of the run in view."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QFrame, QMenu, QMessageBox, QPlainTextEdit

from flatengine.figures.palette import Ink
from flatengine.project.owners import delete_run, view_run
from flatengine.project.planning.descriptions import describe_plan, samples_differ, with_other_labels
from flatengine.project.planning.job_types import JOB_TYPES
from flatengine.project.runs import RunEntry
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatengine.samples.table import Sample
from flatengine.verdicts import SAMPLES
from flatgui.panels.data.fates import Fates
from flatgui.panels.data.plans import Plans
from flatgui.panels.data.samples import CardSamples
from flatgui.panels.data.settings import SettingsDialog
from flatgui.widgets.basic import STRETCH, Button, ElidedLabel, Symbol, add_choice, column, framed, label, row, styled
from flatgui.widgets.job_line import JobLine
from flatgui.widgets.theme import sequence_font
from flatgui.workspace.launching import RESULT_PANELS, opening_panel, start_run
from flatgui.workspace.workspace import Workspace


def _when(run: RunEntry) -> str:
    return f"Run {run.id}, {run.finished:%d %b %Y %H:%M}"


class JobCard(QFrame):
    def __init__(
        self,
        workspace: Workspace,
        kind: Kind,
        plans: Plans,
        open_count: Callable[[Kind, str, str], None],
        open_samples: Callable[[Kind], None],
    ) -> None:
        super().__init__()
        self._workspace, self._kind, self._plans = workspace, kind, plans
        self._labels = workspace.verdicts.frames[SAMPLES]
        self.samples = CardSamples(workspace, kind, plans, partial(open_samples, kind))
        self.outdated = label(
            f"The samples have changed since this run. {JOB_TYPES[kind].verb} again to use them.", "strong"
        )
        tip = "The run's samples take the table's groups and batches. No read is looked at again"
        self.relabel = Button("Use these groups for the finished run", self._relabel, "primary", tip=tip)
        title, panel = JOB_TYPES[kind].title, RESULT_PANELS[kind]
        self.plan, self.progress = ElidedLabel(role="muted"), JobLine()
        self.settings = Button("Settings…", lambda: SettingsDialog(self, workspace, kind).open(), "quiet")
        self.start = Button("", lambda: start_run(workspace, kind, self._finished), "primary")
        self.fates, self.notes = Fates(workspace, kind, partial(open_count, kind)), label(role="muted", wrap=True)
        self.warnings = label(role="problem", wrap=True)
        for text in (self.warnings, self.notes, self.outdated):
            text.setContentsMargins(8, 0, 8, 0)
        self.history = Button("Runs", None, "quiet", "down", "Earlier runs")
        self.history.setMenu(menu := QMenu(self))
        menu.aboutToShow.connect(lambda: self._list_runs(menu))
        self.command = Button("Command line", self._show_command, "quiet", tip="The command that repeats this run")
        self.review = Button(f"Review the {panel.lower()}", lambda: workspace.navigate(panel), "primary")
        self.variants = Button("Review the variants", lambda: workspace.navigate("Variants"), "primary")
        self.compare = Button("Compare the groups", lambda: workspace.navigate("Compare", Target(job=kind)), "primary")
        results = row(self.review, self.variants, self.compare)
        buttons = row(self.history, self.command, STRETCH, results, spacing=2)
        self.outcome = framed(
            column(self.outdated, row(self.relabel, STRETCH), self.fates, self.warnings, self.notes, buttons)
        )
        words = column(label(title, "heading"), self.plan, spacing=2)
        top = row(Symbol(panel.lower(), 26, Ink.BLUE), words, self.settings, self.start, spacing=10)
        top.setStretch(1, 1)
        styled(self, "card").setLayout(column(top, self.progress, self.samples, self.outcome, spacing=10, margin=14))
        plans.changed.connect(self._show_plan)
        workspace.run_changed.connect(self._show_plan)
        workspace.run_changed.connect(self._show_outcome)
        workspace.verdicts_changed.connect(self._labels_changed)
        workspace.jobs.changed.connect(self._show_progress)
        workspace.jobs.progressed.connect(self._show_progress)
        self._show_plan()
        self._show_outcome()

    def _show_plan(self) -> None:
        planned, opened = self._plans.current.get(self._kind), self._workspace.runs.get(self._kind)
        self._ready = bool(planned and not planned.plan.lacking)
        self.plan.setText(describe_plan(planned.plan) if planned else "Looking at the files…")
        self.outdated.setVisible(bool(self._ready and planned and opened and samples_differ(planned.plan, opened.run)))
        self.relabel.setVisible(bool(self.outdated.isHidden() and self._other_labels()))
        self._show_progress()

    def _other_labels(self) -> list[Sample]:
        planned, run = self._plans.current.get(self._kind), self._workspace.labelled(self._kind)
        is_editable = not self._workspace.project.read_only_reason
        return with_other_labels(planned.plan, run) if planned and run and is_editable else []

    def _relabel(self) -> None:
        workspace, kind, samples = self._workspace, self._kind, self._other_labels()
        name = workspace.runs[kind].run.folder.name
        workspace.review(lambda review: review.relabel(kind, name, samples), lambda _: self._finished())

    def _labels_changed(self) -> None:
        if self._labels is not (labels := self._workspace.verdicts.frames[SAMPLES]):
            self._labels = labels
            self._show_plan()
            self._show_outcome()

    def _show_progress(self) -> None:
        job = self._workspace.active_run(self._kind)
        self.progress.show_job(job)
        self.start.setEnabled(self._ready and not job)

    def _show_outcome(self) -> None:
        opened, verb = self._workspace.runs.get(self._kind), JOB_TYPES[self._kind].verb
        self.outcome.setVisible(bool(opened))
        self.start.setText(f"{verb} again" if opened else verb)
        styled(self.start, "" if opened else "primary").style().polish(self.start)
        if opened:
            self.variants.setVisible(opened.run.has_variants)
            panel = opening_panel(self._workspace, self._kind)
            self.compare.setVisible(panel == "Compare")
            styled(self.review, "primary" * (panel == RESULT_PANELS[self._kind])).style().polish(self.review)
            self.history.setText(_when(opened.entry))
            self.notes.setText("\n".join(opened.run.outcome()))
            self.warnings.setText("\n".join(opened.run.warnings()))
            self.warnings.setVisible(bool(self.warnings.text()))

    def _finished(self) -> None:
        """Go on to the results, unless the user has turned to something else or has a warning to read."""
        if self.isVisible() and not (self.warnings.text() or QApplication.activeModalWidget()):
            panel = opening_panel(self._workspace, self._kind)
            self._workspace.navigate(panel, Target(job=self._kind) if panel == "Compare" else None)

    def _list_runs(self, menu: QMenu) -> None:
        shown = self._workspace.runs[self._kind].entry
        menu.clear()
        for run in reversed(self._workspace.project.runs.all(self._kind)):
            add_choice(menu, _when(run), partial(self._switch_to, run), run == shown)
        menu.addSeparator()
        menu.addAction("Delete this run…", lambda: self._delete(shown))

    def _switch_to(self, run: RunEntry) -> None:
        workspace, shown = self._workspace, self._workspace.runs[self._kind].entry
        workspace.edit(lambda: view_run(workspace.project, run, shown), lambda _: workspace.show_run(self._kind, run))

    def _delete(self, run: RunEntry) -> None:
        workspace, kind = self._workspace, self._kind
        question = f"Delete the results of run {run.id}? Your verdicts and notes are kept."
        if QMessageBox.question(self, "Delete this run", question) == QMessageBox.StandardButton.Yes:
            workspace.show_run(kind, None)
            workspace.edit(
                lambda: delete_run(workspace.project, run),
                lambda _: workspace.show_run(kind, workspace.project.current_run(kind)),
            )

    def _show_command(self) -> None:
        run = self._workspace.runs[self._kind].entry
        dialog = QDialog(self)
        dialog.setWindowTitle(_when(run))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        text = QPlainTextEdit(run.command, readOnly=True)
        text.setFont(sequence_font())
        buttons = row(
            Button("Copy", lambda: QApplication.clipboard().setText(run.command)),
            STRETCH,
            Button("Close", dialog.accept, "primary"),
        )
        dialog.setLayout(
            column(label("This command repeats the run in a terminal.", "muted"), text, buttons, margin=18)
        )
        dialog.resize(680, 260)
        dialog.open()
