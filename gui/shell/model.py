"""All that a window holds, without its widgets: the controllers, the one that shows, and what they share."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack

from voxlume.compute.model.sources import Source
from voxlume.compute.workflow.edits import PanelState, without_input_settings
from voxlume.compute.workflow.recipes import Recipe, read_recipe, write_recipe
from voxlume.compute.workflow.workspace import Workspace
from voxlume.gui.notices import Notices
from voxlume.gui.panels.controller import Controller
from voxlume.gui.shell.batch_review import BatchReview
from voxlume.gui.worker.worker import Worker

MOST_UNDO_STEPS = 1000


class WindowModel(QObject):
    current_changed = Signal()
    changed = Signal()  # something that a workspace stores
    done = Signal(str)  # a word for the status bar

    def __init__(self, backend: str, controller_types: Iterable[type[Controller]]) -> None:
        super().__init__()
        self.worker = Worker(backend)
        self.undo = QUndoStack(self, undoLimit=MOST_UNDO_STEPS)
        self.notices = Notices()  # those that concern no single panel
        self.review = BatchReview()  # of the last batch
        self.controllers = {kind.job.name: kind(self.worker, self.undo) for kind in controller_types}
        self.current = next(iter(self.controllers.values()))
        for job, controller in self.controllers.items():
            controller.history.changed.connect(self.changed)
            controller.history.stepped.connect(partial(self._follow_undo, job))
            controller.view.changed.connect(self.changed)
            controller.sent.connect(lambda receiver, source: self.offer(receiver, [source]))

    def show(self, job: str) -> None:
        self.current = self.controllers[job]
        self.current_changed.emit()
        self.current.check_files()
        self.current.start()

    def _follow_undo(self, job: str) -> None:
        if self.controllers[job] is not self.current:
            self.show(job)

    def offer(self, job: str, sources: Sequence[Source]) -> None:
        """Show that job's panel, and open the sources in it."""
        self.show(job)
        self.current.offer(sources)

    def open_sample(self, job: str, sources: tuple[Source, ...]) -> None:
        """It shows as it would in a new window, whatever the view was set to for other data."""
        self.show(job)
        self.current.view.reset()
        self.current.inputs.open_example(sources)

    # Workspaces

    @property
    def states(self) -> dict[str, PanelState]:
        return {job: controller.state for job, controller in self.controllers.items()}

    def workspace(self) -> Workspace:
        views = {job: controller.view.stored() for job, controller in self.controllers.items()}
        return Workspace(self.states, views, self.current.job.name)

    def restore(self, workspace: Workspace) -> None:
        """It cannot be undone, since Save would then write the earlier workspace's edits over this one's."""
        self.undo.clear()
        self.review.close()
        without_files = []
        for job, controller in self.controllers.items():
            example = controller.example
            state = workspace.states.get(job, PanelState(example.sources, example.settings))
            if not state.sources:
                without_files.append(controller.job.title)
                settings = without_input_settings(state.settings)
                state = PanelState(example.sources, settings, other_inputs=state.other_inputs)
            controller.restore(state, workspace.views.get(job, {}))
        self.notices.clear("no files")
        if without_files:
            text = f"The workspace names no file for {', '.join(without_files)}. Its settings are shown on the sample."
            self.notices.say("no files", text, "warning")
        self.show(workspace.current if workspace.current in self.controllers else self.current.job.name)

    # Recipes

    def save_recipe(self, path: str) -> None:
        """That of the panel that shows."""
        controller = self.current
        recipe = Recipe(controller.job.name, controller.settings, controller.state.sources[0].options)
        write = partial(write_recipe, path, recipe, overwrite=True)
        controller.exporter.write(path, write, controller.stamps(), as_shown=True)

    def open_recipe(self, path: str) -> None:
        def apply(recipe: Recipe) -> None:
            self.show(recipe.job)
            self.current.inputs.apply_recipe(recipe, Path(path).name)
            self.done.emit(f"Applied {path}")

        self.current.notices.clear("open failed")
        failed = partial(self.current.notices.report, "open failed")
        self.worker.in_background(("recipe", path), partial(read_recipe, path), apply, failed)
