"""Drives a window with mouse and key events, for the tests, the benchmarks and the screenshots."""

import time
from unittest.mock import patch

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from voxlume.compute.model.sources import FileSource
from voxlume.gui.panels.figure_dialog import FigureDialog
from voxlume.gui.shell.batch import BatchDialog
from voxlume.gui.shell.window import Window
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.banners import Banner, Banners

LEFT, RIGHT, PLAIN = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.KeyboardModifier.NoModifier


def pump():
    QApplication.processEvents(QEventLoop.ProcessEventsFlag.AllEvents)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    pump()
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.0005)
        pump()


def surface(view):
    return view.viewport() if hasattr(view, "viewport") else view


def pixels(widget):
    image = widget.grab().toImage()
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., 2::-1].copy()


def screenshot(scene):
    """In full detail."""
    scene._restore_detail()
    return pixels(scene)


def table_column(table, title):
    """As it shows, from top to bottom."""
    model = table.model()
    return [model.data(model.index(row, model.names.index(title))) for row in range(model.rowCount())]


class Driver:
    def __init__(self, backend="cpu", size=(1280, 720)):
        self.window = Window(backend)
        self.model = self.window.model
        self.window.showNormal()
        self.window.resize(*size)
        self.window.activateWindow()
        assert QTest.qWaitForWindowExposed(self.window)

    def settle(self):
        wait_until(lambda: not self.model.worker.requests)
        pump()

    def panel(self, job):
        self.model.show(job)
        self.settle()
        return self.window.panels.current

    def open(self, job, *paths):
        self.window.opener.open([FileSource(str(path)) for path in paths], job)
        self.settle()
        return self.window.panels.current

    def key(self, key, modifier=PLAIN):
        QTest.keyClick(self.window.focusWidget() or self.window, key, modifier)
        self.settle()

    def type(self, row, text, index=0):
        self.enter(row.boxes[index], text)

    def enter(self, box, text):
        box.selectAll()
        QTest.keyClicks(box, text) if text else QTest.keyClick(box, Qt.Key.Key_Delete)
        QTest.keyClick(box, Qt.Key.Key_Return)
        self.settle()

    def slide(self, slider, share):
        """Drags its handle to that share of its length."""
        start, end = (
            QPointF(7 + (slider.width() - 14) * own, slider.height() / 2)
            for own in (slider.value() / slider.maximum(), share)
        )
        self.drag(slider, start, end)

    def choose(self, row, value):
        """`row` has a list in `box`, or is one."""
        box = getattr(row, "box", row)
        assert box.isVisible() and box.findData(value) >= 0
        box.activated.emit(box.findData(value))
        self.settle()

    def tick(self, box):
        QTest.mouseClick(box, LEFT, PLAIN, QPoint(8, box.height() // 2))
        self.settle()

    def tab(self, tabs, text):
        index = [tabs.tabText(index) for index in range(tabs.count())].index(text)
        QTest.mouseClick(tabs, LEFT, PLAIN, tabs.tabRect(index).center())
        self.settle()

    def click_row(self, table, row):
        cell = table.model().index(row, 0)
        table.scrollTo(cell)
        self.click(table, QPointF(table.visualRect(cell).center()))

    def click(self, view, at, button=LEFT):
        QTest.mouseClick(surface(view), button, PLAIN, at.toPoint())
        wait_until(lambda: not (hasattr(view, "_click") and view._click.isActive()))
        self.settle()

    def drag(self, view, start, end, button=LEFT, modifier=PLAIN):
        QTest.mousePress(surface(view), button, modifier, start.toPoint())
        for share in (0.5, 1):
            QTest.mouseMove(surface(view), (start + (end - start) * share).toPoint())
        QTest.mouseRelease(surface(view), button, modifier, end.toPoint())
        self.settle()

    def hover(self, view, at):
        """Without moving the real pointer, whose events would come when they like."""
        none = Qt.MouseButton.NoButton
        QApplication.sendEvent(surface(view), QMouseEvent(QEvent.Type.MouseMove, at, at, none, none, PLAIN))

    def wheel(self, view, at, notches, modifier=PLAIN):
        event = QWheelEvent(
            at,
            at,
            QPoint(),
            QPoint(0, 120 * notches),
            Qt.MouseButton.NoButton,
            modifier,
            Qt.ScrollPhase.NoScrollPhase,
            False,
        )
        QApplication.sendEvent(surface(view), event)
        self.settle()

    def export(self, entry, path):
        """`entry` is a title in the Export menu, or its index."""
        choices = self.window.panels.current.export_menu.choices()
        with patch.object(dialogs, "file_to_save", return_value=str(path)):
            choices[entry if entry in choices else list(choices)[entry]]()
        self.settle()
        return path

    def export_figure(self, path, in_dialog=lambda dialog: None):
        def act_and_save(dialog):
            dialog.show()
            in_dialog(dialog)
            self.press("Save…")
            return dialog.result()

        with patch.object(FigureDialog, "exec", act_and_save):
            return self.export("Figure…", path)

    def apply_to_folder(self, folder=None, **boxes):
        """Gives the review."""
        self.menu("Apply to folder…")
        dialog = self.window.findChild(BatchDialog)
        if folder is not None:
            dialog.inputs.setText(str(folder))
            self.settle()
        for name, is_on in boxes.items():
            getattr(dialog, name).setChecked(is_on)
        self.press("Start")
        return self.window.review

    def menu(self, text):
        next(own for own in self.window.actions() if own.text().replace("&", "") == text).trigger()
        self.settle()

    def press(self, text):
        """The visible button with that text."""
        pump()
        button = next(b for b in self.window.findChildren(QPushButton) if b.text() == text and b.isVisible())
        QTest.mouseClick(button, LEFT)
        self.settle()

    def banners(self):
        """The text of those that show."""
        pump()
        banners = [banner for column in self.window.findChildren(Banners) for banner in column.findChildren(Banner)]
        return "\n".join(banner.label.text() for banner in banners if banner.isVisible())

    def close(self):
        with patch.object(dialogs, "agree"), patch.object(dialogs, "save_first", return_value=False):
            self.window.close()
        self.window.deleteLater()
        pump()
