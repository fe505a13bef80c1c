"""Choosing, comparing, refitting, saving and loading signal models."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from flatengine.core.files import check_outputs
from flatengine.core.jobs import Job, Workers
from flatengine.figures.signals import NamedModel
from flatengine.matcher.calibration.fitting import fit_model
from flatengine.project.inputs.files import Role
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.model import DEFAULT_MODEL, SignalModel
from flatgui.widgets.basic import STRETCH, Button, label, row
from flatgui.workspace.preferences import ask_for_file, ask_where_to_save
from flatgui.workspace.workspace import Workspace

_BUILT_IN = NamedModel("Built-in default", DEFAULT_MODEL)
_KINDS = "Signal models (*.json)"


class SignalTools(QWidget):
    changed = Signal()
    failed = Signal(object)  # why the run's models could not be loaded

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._loader = workspace, workspace.latest()
        self._models: list[NamedModel] = []
        self.model_box, self.compare_box = (QComboBox(minimumContentsLength=18) for _ in range(2))
        for box in (self.model_box, self.compare_box):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.activated.connect(self.changed)
        self.refit_button = Button("Refit", self.refit, tip="Fit one model to all the run's reads, with the genome")
        self.load_button = Button("Load…", self.load, tip="Open a saved model, to compare with or to use")
        self.save_button = Button("Save…", self.save, tip="Save the model shown, for other projects or --model")
        self.use_button = Button(
            "Match with it…", self.use, tip="Save the model shown, and match with it from the next run on"
        )
        buttons = self.refit_button, self.load_button, self.save_button, self.use_button
        compare = label("compared with", "muted")
        self.setLayout(layout := row(self.model_box, compare, self.compare_box, STRETCH, *buttons))
        layout.setStretchFactor(self.model_box, 6)
        layout.setStretchFactor(self.compare_box, 3)

    @property
    def models(self) -> tuple[NamedModel, NamedModel | None] | None:
        """The one shown and the one that it is compared with; None while they load, or for a run without signals."""
        if not self._models:
            return None
        compared = self.compare_box.currentIndex()
        return self._models[self.model_box.currentIndex()], self._models[compared - 1] if compared else None

    def reload(self) -> None:
        def loaded(models: list[NamedModel]) -> None:
            self._offer([*models, _BUILT_IN] if models else [], 0, 0)

        self._models = []
        if opened := self._workspace.matching:
            self._loader.ask(opened.run.signal_models, loaded, self.failed.emit)
        else:
            self._loader.forget()

    def _offer(self, models: list[NamedModel], shown: int, compared: int) -> None:
        self._models, names = models, [each.name for each in models]
        for box, items, current in ((self.model_box, names, shown), (self.compare_box, ["nothing", *names], compared)):
            box.clear()
            box.addItems(items)
            box.setCurrentIndex(current)
        self.changed.emit()

    def _add(self, new: NamedModel) -> None:
        """Show it, compared with the one that was shown."""
        self._offer([*self._models, new], len(self._models), self.model_box.currentIndex() + 1)

    def refit(self) -> None:
        if not (opened := self._workspace.matching):
            return

        def job(workers: Workers) -> Job[SignalModel]:
            settings, sources = opened.run.settings, opened.run.summary.sources
            files = dict.fromkeys(each.path for each in sources if each.run.evidence is FlowEvidence.SIGNALS)
            genome, *reads = map(opened.run.provenance.locate, (settings.genome, *files))
            return (yield from fit_model(reads, workers, genome, settings.index, settings.flow_order))

        self._workspace.jobs.start(
            "Refitting the signal model", job, lambda new: self._add(NamedModel("Refitted", new))
        )

    def load(self) -> None:
        if path := ask_for_file(self, "Load a signal model", _KINDS):
            self._workspace.background(lambda: NamedModel(path.name, SignalModel.load(path)), self._add)

    def save(self) -> None:
        self._save(lambda path: self._workspace.told.emit(f"Saved {path.name}."))

    def use(self) -> None:
        def saved(path: Path) -> None:
            self._workspace.edit_inputs(lambda inputs: inputs.add(path, Role.MODEL))
            self._workspace.told.emit("The next run will use this model. Remove it in the Data panel to fit afresh.")

        self._save(saved)

    def _save(self, then: Callable[[Path], object]) -> None:
        if (models := self.models) and (path := ask_where_to_save(self, "Save the signal model", "model.json", _KINDS)):
            inputs = self._workspace.project.own_files()

            def write() -> None:
                check_outputs([path], inputs)
                models[0].model.save(path)

            self._workspace.background(write, lambda _: then(path))
