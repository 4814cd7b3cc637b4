"""The menu bar."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QInputDialog, QMainWindow, QMenu

from voxlume import __version__
from voxlume.compute.model.errors import VoxlumeError
from voxlume.compute.model.sources import JobState
from voxlume.compute.runtime.job import Job
from voxlume.compute.workflow.recipes import RECIPE_SUFFIX
from voxlume.compute.workflow.scripts import as_command, as_python
from voxlume.gui.shell.batch import BatchDialog
from voxlume.gui.shell.desktop import install_desktop_entry, menus_use_entries
from voxlume.gui.shell.model import WindowModel
from voxlume.gui.shell.opening import Opener
from voxlume.gui.shell.panel_stack import PanelStack
from voxlume.gui.shell.recent import recent
from voxlume.gui.shell.recovery import closed_copies, copy_in_words
from voxlume.gui.shell.samples import BUNDLED_SAMPLES
from voxlume.gui.shell.shortcuts import show_shortcuts
from voxlume.gui.shell.workspaces import WorkspaceManager
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.basics import action
from voxlume.gui.widgets.numbers import enter_typed_number
from voxlume.gui.widgets.theme import THEMES, choose_theme, chosen_theme
from voxlume.resources import SAMPLES

RECIPE_FORMATS = {"Recipe": (RECIPE_SUFFIX,)}
MOST_NAME_CHARACTERS = 70  # in a recent entry, which may be of many files


def _literal(text: str) -> str:
    """In a menu, a single & would mark a mnemonic."""
    return text.replace("&", "&&")


class Menus:
    def __init__(
        self, window: QMainWindow, model: WindowModel, panels: PanelStack, opener: Opener, workspaces: WorkspaceManager
    ) -> None:
        self._window = window
        self._model = model
        self._panels = panels
        self._opener = opener
        self._workspaces = workspaces
        self._fill_file(window.menuBar().addMenu("&File"))
        self._fill_edit(window.menuBar().addMenu("&Edit"))
        self._fill_view(window.menuBar().addMenu("&View"))
        self._fill_help(window.menuBar().addMenu("&Help"))

    def _add(self, menu: QMenu, text: str, call: Callable[[], object], keys: str = "") -> QAction:
        def trigger() -> None:
            enter_typed_number()
            call()

        new_action = action(self._window, text, trigger, keys)
        menu.addAction(new_action)
        return new_action

    # File

    def _fill_file(self, menu: QMenu) -> None:
        self._add(menu, "&Open…", self._opener.ask_for_files, "Ctrl+O")
        self._add(menu, "Open &folder…", self._opener.ask_for_folder, "Ctrl+Shift+O")
        self.recent = menu.addMenu("Open re&cent")
        self.recent.aboutToShow.connect(self._list_recent)
        self.closed = QMenu("As it was when closed", self._window)
        self._add(menu, "Open the sa&mple", lambda: self._model.current.inputs.open_example())
        self.samples = menu.addMenu("All sam&ples")
        for sample in BUNDLED_SAMPLES:
            self._add(self.samples, sample.title, partial(self._model.open_sample, sample.job, sample.sources))
        self._add(menu, "What the a&xes mean…", lambda: self._model.current.inputs.look_up_axes())
        menu.addSeparator()
        self._add(menu, "&Export…", lambda: self._panels.current.offer_exports(), "Ctrl+E")
        self._add(menu, "Apply to fol&der…", self._ask_for_batch, "Ctrl+B")
        menu.addSeparator()
        self._add(menu, "&Save workspace", self._workspaces.save, "Ctrl+S")
        self._add(menu, "Save workspace &as…", self._workspaces.save_as, "Ctrl+Shift+S")
        self._add(menu, "Save &recipe…", self._save_recipe, "Ctrl+R")
        self._add(menu, "&Load recipe…", self._load_recipe, "Ctrl+L")
        menu.addSeparator()
        self._add(menu, "&Quit", self._window.close, "Ctrl+Q")

    def _ask_for_batch(self) -> None:
        BatchDialog(self._window, self._model.current, self._model.review).show()

    def _list_recent(self) -> None:
        self.closed.clear()
        for copy in closed_copies():
            self.closed.addAction(_literal(copy_in_words(copy)), partial(self._workspaces.open_copy, copy))
        self.recent.clear()
        self.recent.addMenu(self.closed).setEnabled(not self.closed.isEmpty())
        self.recent.addSeparator()
        for job, files in recent():
            names = ", ".join(file.name for file in files)[:MOST_NAME_CHARACTERS]
            folder = Path(files[0].path).parent.name
            self.recent.addAction(_literal(f"{names}  ({folder})"), partial(self._opener.open, files, job))

    def _save_recipe(self) -> None:
        name = self._model.current.job.name + RECIPE_SUFFIX
        path = dialogs.file_to_save(self._window, "Save recipe", name, RECIPE_FORMATS)
        if path:
            self._model.save_recipe(path)

    def _load_recipe(self) -> None:
        for path in dialogs.files_to_open(self._window, "Load recipe", RECIPE_FORMATS, several=False):
            self._model.open_recipe(path)

    # Edit

    def _fill_edit(self, menu: QMenu) -> None:
        undo = self._model.undo.createUndoAction(self._window)
        undo.setShortcut(QKeySequence("Ctrl+Z"))
        redo = self._model.undo.createRedoAction(self._window)
        redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        menu.addActions([undo, redo])
        self._window.addActions([undo, redo])
        self._add(menu, "Reset the se&ttings", lambda: self._model.current.reset_settings())
        menu.addSeparator()
        self._add(menu, "Copy as &command", self._copy_as_command, "Ctrl+Shift+C")
        self._add(menu, "Copy as &Python", self._copy_as_python, "Ctrl+Shift+P")
        menu.addSeparator()
        self._add(menu, "Dask &scheduler…", self._ask_for_scheduler)
        self._add(menu, "Cancel the &work", self._model.worker.cancel, "Ctrl+.")

    def _copy_as_command(self) -> None:
        self._copy(partial(as_command, output=self._model.current.shown_output), "command")

    def _copy_as_python(self) -> None:
        controller = self._model.current
        if missing := controller.missing_in_python():
            controller.notices.say("export", missing, "warning")
        self._copy(as_python, "Python")

    def _copy(self, as_text: Callable[[Job, JobState], str], what: str) -> None:
        """In the background, since the text may depend on what a file holds."""

        def done(text: str) -> None:
            QApplication.clipboard().setText(text)
            self._model.done.emit(f"Copied as {what}.")

        controller = self._model.current
        work = partial(as_text, controller.job, controller.exported_state)
        self._model.worker.in_background("copy", work, done, partial(controller.notices.report, "export"))

    def _ask_for_scheduler(self) -> None:
        worker = self._model.worker
        text = "The address of a Dask scheduler, for folders and large volumes.\nEmpty means this machine."
        address, given = QInputDialog.getText(self._window, "Dask scheduler", text, text=worker.scheduler)
        if given:
            worker.scheduler = address.strip()

    # View

    def _fill_view(self, menu: QMenu) -> None:
        menu.addActions(list(self._panels.actions_by_job.values()))
        menu.addSeparator()
        themes = QActionGroup(self._window)
        for name, text in THEMES.items():
            choice = themes.addAction(self._add(menu, f"Theme: {text.lower()}", partial(choose_theme, name)))
            choice.setCheckable(True)
            choice.setChecked(name == chosen_theme())

    # Help

    def _fill_help(self, menu: QMenu) -> None:
        self._add(menu, "&What this panel does", self._explain_panel)
        self._add(menu, "&Shortcuts", self._list_shortcuts, "Ctrl+/")
        if menus_use_entries():
            self._add(menu, "Add to the applications &menu", self._install_entry)
        self._add(menu, "&About", self._about)

    def _explain_panel(self) -> None:
        self._model.current.notices.say("about", self._panels.current.about)

    def _list_shortcuts(self) -> None:
        actions = [*self._panels.current.findChildren(QAction), *self._window.actions()]
        show_shortcuts(self._window, self._model.current.job.title, actions)

    def _install_entry(self) -> None:
        try:
            self._model.done.emit(f"Wrote {install_desktop_entry()}")
        except VoxlumeError as error:
            self._model.notices.report("desktop entry", error)

    def _about(self) -> None:
        text = f"Voxlume {__version__}, under the MIT licence.\nThe details credit the samples."
        box = dialogs.message_box(self._window, text, "About")
        box.setDetailedText((SAMPLES / "CREDITS.md").read_text("utf-8"))
        box.show()
