"""The main window. It puts the parts of the shell together, and takes the system's events."""

from functools import partial

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QPaintEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from voxlume.compute.model.sources import FileSource
from voxlume.gui.panels.panel import split
from voxlume.gui.panels.registry import PANELS
from voxlume.gui.shell.idle_memory import release_memory_when_idle
from voxlume.gui.shell.menus import Menus
from voxlume.gui.shell.model import WindowModel
from voxlume.gui.shell.opening import Opener
from voxlume.gui.shell.panel_stack import PanelStack
from voxlume.gui.shell.recent import remember
from voxlume.gui.shell.review_pane import BatchReviewPane
from voxlume.gui.shell.status import StatusBar
from voxlume.gui.shell.workspaces import WorkspaceManager
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.banners import Banners
from voxlume.gui.widgets.basics import arrange
from voxlume.gui.widgets.numbers import enter_typed_number
from voxlume.gui.widgets.theme import apply_chosen_theme, icon

FIRST_SIZE = QSize(1440, 880)
LEAST_SCREEN_HEIGHT = 940  # for that size with a title bar; on a lower screen the window starts maximized
REVIEW_HEIGHT = 180  # pixels, at first
FILE_CHECK_MS = 2000  # between looks at whether the panel's files have changed on disk


class Window(QMainWindow):
    closed = Signal()

    def __init__(self, backend: str = "auto") -> None:
        super().__init__()
        self.setWindowTitle("Voxlume")
        self.setWindowIcon(icon("voxlume"))
        self.setAcceptDrops(True)
        self._apply_theme()
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)

        self.model = WindowModel(backend, [panel.controller_type for panel in PANELS.values()])
        self.panels = PanelStack(self, self.model)
        self.workspaces = WorkspaceManager(self, self.model)
        self.opener = Opener(self, self.model, self.workspaces)
        self.menus = Menus(self, self.model, self.panels, self.opener, self.workspaces)
        self.panels.wants_files.connect(self.opener.ask_for_files)
        self.panels.wants_folder.connect(self.opener.ask_for_folder)
        for job, controller in self.model.controllers.items():
            controller.inputs.opened.connect(partial(remember, job))

        self.review = BatchReviewPane(self.model, self.model.review)
        panel_and_review = split(self.panels, self.review, REVIEW_HEIGHT)
        right = arrange(
            QWidget(), Banners(self.model.notices), panel_and_review, down=True, gap=0, grow=panel_and_review
        )
        self.setCentralWidget(arrange(QWidget(), self.panels.new_rail(), right, gap=0, grow=right))
        status = StatusBar(self.model.worker)
        self.setStatusBar(status)
        self.model.done.connect(status.say)

        self._file_check = QTimer(self, interval=FILE_CHECK_MS)
        self._file_check.timeout.connect(lambda: self.model.current.check_files(from_timer=True))
        self._file_check.start()
        release_memory_when_idle(self, self.model.worker)
        self._restore_preferences()
        self.workspaces.offer_recovery()

    def _apply_theme(self) -> None:
        apply_chosen_theme()

    def _restore_preferences(self) -> None:
        preferences = dialogs.preferences()
        room = self.screen().availableSize()
        self.resize(room.boundedTo(FIRST_SIZE))
        geometry = preferences.value("geometry")
        if isinstance(geometry, QByteArray):
            self.restoreGeometry(geometry)
        elif room.height() < LEAST_SCREEN_HEIGHT:
            self.setWindowState(Qt.WindowState.WindowMaximized)
        job = str(preferences.value("panel"))
        self.model.show(job if job in PANELS else self.model.current.job.name)

    def _save_preferences(self) -> None:
        self.panels.remember_sizes()
        preferences = dialogs.preferences()
        preferences.setValue("geometry", self.saveGeometry())
        preferences.setValue("panel", self.model.current.job.name)
        preferences.sync()

    def warn(self, text: str) -> None:
        self.model.current.notices.say("warning", text, "warning")

    def paintEvent(self, event: QPaintEvent) -> None:
        self.model.worker.post(self.model.worker.start)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        """The first panel is where the window starts, not a choice, until it has a file of the user's."""
        sources = [FileSource(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        controller = self.model.current
        is_untouched_start = controller.job.name == next(iter(PANELS)) and controller.shows_example
        self.opener.open(sources, None if is_untouched_start else controller.job.name)

    def _may_close(self) -> bool:
        enter_typed_number()
        unwritten = self.model.worker.unwritten_files
        if unwritten and not dialogs.agree(self, f"{unwritten[0]} is still being written.", "Quit without it"):
            return False
        return self.workspaces.may_leave()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.isHidden():  # it has been closed already
            return
        if not self._may_close():
            event.ignore()
            return
        self._save_preferences()
        self.hide()
        self._file_check.stop()
        self.model.worker.close()
        self.model.undo.blockSignals(True)
        self.workspaces.close()
        self.closed.emit()
