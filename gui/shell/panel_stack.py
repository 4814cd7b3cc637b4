"""The panels, of which one shows, and the rail of buttons that chooses it."""

from functools import partial

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from voxlume.gui.panels.panel import Panel
from voxlume.gui.panels.registry import PANELS
from voxlume.gui.shell.model import WindowModel
from voxlume.gui.widgets.basics import STRETCH, action, arrange, frame, tool_button
from voxlume.gui.widgets.dialogs import preferences


class PanelStack(QStackedWidget):
    """A panel is built when it is first shown, so that the window opens soon."""

    wants_files = Signal()
    wants_folder = Signal()

    def __init__(self, window: QWidget, model: WindowModel) -> None:
        super().__init__()
        self._model = model
        self._panels: dict[str, Panel] = {}
        self.actions_by_job: dict[str, QAction] = {}
        choices = QActionGroup(window)
        for number, (name, controller) in enumerate(model.controllers.items(), start=1):
            job = controller.job
            choice = action(window, job.title, partial(model.show, name), f"Ctrl+{number}", name, job.help)
            choice.setCheckable(True)
            self.actions_by_job[name] = choices.addAction(choice)
        model.current_changed.connect(self._show_current)

    @property
    def current(self) -> Panel:
        return self._panels[self._model.current.job.name]

    def new_rail(self) -> QWidget:
        choices = self.actions_by_job.values()
        width = max(self.fontMetrics().horizontalAdvance(choice.text()) for choice in choices) + 20
        buttons = [tool_button(choice, size=26) for choice in choices]
        for button in buttons:
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            button.setFixedWidth(width)
        return arrange(frame("rail"), *buttons, STRETCH, down=True, margins=(6, 8), gap=4)

    def _show_current(self) -> None:
        job = self._model.current.job.name
        if job not in self._panels:
            self._build(job)
        self.setCurrentWidget(self.current)
        self.actions_by_job[job].setChecked(True)
        self.current.setFocus()

    def _build(self, job: str) -> None:
        panel = PANELS[job](self._model.controllers[job])
        panel.wants_files.connect(self.wants_files)
        panel.wants_folder.connect(self.wants_folder)
        self._panels[job] = panel
        self.addWidget(panel)
        sizes = preferences().value(f"split/{job}")
        if isinstance(sizes, QByteArray):
            for splitter in panel.findChildren(QSplitter):
                splitter.restoreState(sizes)

    def remember_sizes(self) -> None:
        for job, panel in self._panels.items():
            for splitter in panel.findChildren(QSplitter):
                preferences().setValue(f"split/{job}", splitter.saveState())
