"""A user who tries every tool of the window at random, on small files, and seldom waits for a result."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
import trimesh
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QAction, QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QColorDialog,
    QComboBox,
    QDialog,
    QInputDialog,
    QPushButton,
    QSlider,
    QTabBar,
    QTableView,
)

import experiments
from driver import LEFT, PLAIN, RIGHT, pump, surface
from scan_sets import land_row
from scenes import cells, lumpy_mesh, photo, scan_of, terrain
from voxlume.compute import Cloud, write_cloud, write_image, write_volume
from voxlume.compute.model.sources import FileSource
from voxlume.gui.panels.figure_dialog import FigureDialog
from voxlume.gui.views.chart_view import ChartView
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.form import Section
from voxlume.gui.widgets.numbers import NumberBox
from voxlume.gui.widgets.range_slider import RangeSlider

JOBS = ("equalize", "detect", "sample", "align")
SHIFT = Qt.KeyboardModifier.ShiftModifier
CLOUD_POINTS = 1500
TYPED = ("", "0", "1", "2", "3", "0.5", "-1", "nan", "x")
MENU_ENTRIES = ("Reset the settings", "Copy as command", "Copy as Python", "What the axes mean…", "Save recipe…")
SHARE_THAT_WAITS = 0.2  # of the uses of a tool; the others meet work that is still running
COMMON_ACTIONS_PER_VISIT = 26


class Subject(NamedTuple):
    """Files for one panel, and the kinds of action that need such files."""

    job: str
    names: tuple[str, ...]
    kinds: tuple[str, ...]


CELL_TOOLS = ("edit cells", "outlines", "measure a radius", "box", "polygon", "gate")
CLOUD_TOOLS = ("lasso", "clean", "section", "measure points", "perspective")
LINK_TOOLS = ("open a link", "reject a link", "fix a scan", "link two scans")
SUBJECTS = (
    Subject("equalize", ("rgba.png",), ("region", "figure", "send")),
    Subject("equalize", ("lapse.tif",), ("time point", "channel", "send")),
    Subject("detect", ("lapse.tif",), (*CELL_TOOLS, "time point", "all time points", "channel", "figure")),
    Subject("detect", ("cells.tif",), (*CELL_TOOLS, "switch")),
    Subject("sample", ("hills.ply",), (*CLOUD_TOOLS, "first point", "crop", "figure", "send")),
    Subject("align", ("later.ply", "hills.ply"), (*CLOUD_TOOLS, "signed distances", "pick pairs", "control points")),
    Subject("align", ("scan.ply", "part.stl"), ("distances to a mesh", "nudge", "stable region", "section", "send")),
    Subject("align", ("scans",), (*LINK_TOOLS, "measure points", "figure")),
)
# Each with how often it is drawn, relative to the others.
COMMON_KINDS = {
    "slide": 8, "choose": 4, "tick": 3, "type": 3, "press": 4, "undo": 4, "redo": 2, "export": 4, "point": 4,
    "table or plot": 3, "key": 2, "menu": 1, "cancel": 1, "open any files": 1, "change panel": 1,
    "save a workspace": 1, "open a workspace": 1,
}  # fmt: skip


def write_files(folder):
    (folder / "scans").mkdir(parents=True)
    write_image(folder / "rgba.png", photo((90, 70, 4), np.uint16))
    write_image(folder / "flat.tif", np.full((1, 1), np.nan, np.float32))
    write_volume(folder / "cells.tif", cells((12, 50, 50), (3, 5, 5))[0])
    write_volume(folder / "constant.tif", np.zeros((5, 9, 8), np.uint8))
    experiments.save(folder / "lapse.tif", np.stack([experiments.stained(count, 1) for count in (7, 0)]), "TCYX")
    (folder / "broken.tif").write_bytes(b"II*\0broken")

    hills = terrain(CLOUD_POINTS)
    classes = np.where(hills[:, 0] < 0.5, 2, 6).astype(np.uint8)
    write_cloud(folder / "hills.ply", Cloud(hills, fields={"classification": classes}))
    write_cloud(folder / "later.ply", terrain(CLOUD_POINTS, 2))
    write_cloud(folder / "point.ply", np.ones((1, 3)))
    np.savetxt(folder / "pairs.csv", np.hstack((hills[:4], hills[:4])), delimiter=",")
    part = lumpy_mesh(300)
    trimesh.Trimesh(part.vertices, part.faces).export(folder / "part.stl")
    write_cloud(folder / "scan.ply", scan_of(part, CLOUD_POINTS, noise=0.002))
    for index, points in enumerate(land_row(3, step=0.25, points=CLOUD_POINTS).clouds):
        write_cloud(folder / f"scans/{index}.ply", points)


class RandomUser:
    """An action gives False if the window does not offer it at the moment, and is then not counted."""

    def __init__(self, ui, folder, monkeypatch, seed=0):
        self.counts = Counter()
        self._ui = ui
        self._rng = np.random.default_rng(seed)
        self._inputs = folder / "inputs"
        self._outputs = folder / "outputs"
        self._outputs.mkdir()
        write_files(self._inputs)
        self._answer_dialogs(monkeypatch)
        self.actions = {
            "slide": self._slide,
            "choose": self._choose,
            "tick": self._tick,
            "type": self._type,
            "press": self._press,
            "undo": lambda: ui.model.undo.canUndo() and ui.model.undo.undo(),
            "redo": lambda: ui.model.undo.canRedo() and ui.model.undo.redo(),
            "export": self._export,
            "figure": partial(self._export, "Figure"),
            "point": self._point,
            "table or plot": self._click_table_or_plot,
            "key": self._trigger_shortcut,
            "switch": lambda: self._trigger(self._panel.header.switches.values()),
            "menu": lambda: self._menu(*MENU_ENTRIES),
            "cancel": ui.model.worker.cancel,
            "open any files": self._open_any,
            "change panel": lambda: ui.model.show(self._one_of(JOBS)),
            "save a workspace": lambda: self._menu("Save workspace", "Save workspace as…"),
            "open a workspace": self._open_workspace,
            "send": self._send,
            "region": partial(self._drag_with, "Region"),
            "time point": self._change_time_point,
            "all time points": lambda: (
                "all_times" in self._panel.form.rows and self._tick(self._panel.form["all_times"])
            ),
            "channel": self._change_channel,
            "edit cells": partial(self._click_with, "Edit"),
            "outlines": partial(self._export, "Labels", "Outlines"),
            "measure a radius": partial(self._drag_with, "Radius"),
            "box": partial(self._drag_with, "Box"),
            "polygon": partial(self._drag_with, "Polygon"),
            "gate": self._gate,
            "lasso": partial(self._drag_with, "Lasso"),
            "clean": self._clean,
            "section": partial(self._drag_with, "Section"),
            "measure points": partial(self._click_with, "Measure"),
            "perspective": self._walk_in_perspective,
            "first point": partial(self._click_with, "First point"),
            "crop": partial(self._drag_with, "Crop"),
            "signed distances": self._map_distances,
            "distances to a mesh": lambda: "triangles" in self._panel.reading.text() and self._map_distances(),
            "pick pairs": partial(self._click_with, "Pick pairs"),
            "control points": lambda: self._take_tool("Pick pairs") and self._press("Load…"),
            "nudge": partial(self._drag_with, "Nudge"),
            "stable region": partial(self._drag_with, "Stable region"),
            "open a link": lambda: self._select("links") and self._press("Open"),
            "reject a link": lambda: self._select("links") and self._press("Reject", "Restore"),
            "fix a scan": lambda: self._select("scan_list") and self._press("Fix"),
            "link two scans": self._link,
        }

    def steps(self):
        """Endless. It gives the kind of each action that has run."""
        while True:
            for index in self._rng.permutation(len(SUBJECTS)):
                for kind in self._visit(SUBJECTS[index]):
                    self.counts[kind] += 1
                    yield kind

    def open_the_first_subjects(self):
        """One in each panel, so that the same data is open whatever went before. The panel in front stays there."""
        in_front = self._ui.model.current.job.name
        for job in JOBS:
            self._open(next(subject.names for subject in SUBJECTS if subject.job == job), job)
            self._ui.settle()
        self._ui.model.show(in_front)

    def _visit(self, subject):
        self._open(subject.names, subject.job)
        self._ui.settle()
        self._unfold()
        yield "open"
        shares = np.divide(list(COMMON_KINDS.values()), sum(COMMON_KINDS.values()))
        common = self._rng.choice(list(COMMON_KINDS), COMMON_ACTIONS_PER_VISIT, p=shares)
        for kind in self._rng.permutation([*subject.kinds, *common]).tolist():
            if kind in subject.kinds:
                self._ui.model.show(subject.job)
                self._ui.settle() if self._rng.random() < SHARE_THAT_WAITS else pump()
                self._ui.model.show(subject.job)  # a file that has opened meanwhile may have gone to another panel
            if self.actions[kind]() is not False:
                self._choose_in_popup()
                yield kind

    def _answer_dialogs(self, monkeypatch):
        def files_to_open(_, title, *__, **___):
            return [str(self._inputs / "pairs.csv" if title == "Control points" else self._any_file())]

        def folder_to_use(_, title):
            return str(self._outputs if title.startswith("Export") else self._inputs / "scans")

        monkeypatch.setattr(dialogs, "files_to_open", files_to_open)
        monkeypatch.setattr(dialogs, "folder_to_use", folder_to_use)
        monkeypatch.setattr(dialogs, "file_to_save", lambda _, __, name, ___: str(self._outputs / name))
        monkeypatch.setattr(dialogs, "choose", lambda _, __, *answers: self._one_of(answers))
        monkeypatch.setattr(dialogs, "save_first", lambda *_: self._one_of((True, False)))
        monkeypatch.setattr(QDialog, "exec", lambda dialog: dialog.reject() or False)
        monkeypatch.setattr(FigureDialog, "exec", lambda dialog: dialog.accept() or True)
        monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: (self._one_of(("DNA", "")), True))
        monkeypatch.setattr(QColorDialog, "getColor", lambda *_: QColor("orange"))

    # Finding something to act on

    @property
    def _panel(self):
        return self._ui.window.panels.current

    def _one_of(self, options):
        options = list(options)
        return options[self._rng.integers(len(options))]

    def _usable(self, kind, parent=None):
        widgets = (self._panel if parent is None else parent).findChildren(kind)
        return [widget for widget in widgets if widget.isVisible() and widget.isEnabled()]

    def _act_on_one(self, options, act):
        if options:
            act(self._one_of(options))
        return bool(options)

    def _place_in(self, view):
        """Mostly near the middle, where the data shows."""
        x, y = self._rng.normal(0.5, 0.17, 2).clip(0.01, 0.99)
        return QPoint(int(x * surface(view).width()), int(y * surface(view).height()))

    def _any_file(self):
        return self._one_of(sorted(self._inputs.iterdir()))

    def _unfold(self):
        for section in self._panel.findChildren(Section):
            section.fold(False)

    # Controls

    def _slide(self, parent=None):
        def slide(slider):
            slider.setValue(int(self._rng.integers(slider.maximum() + 1)))

        return self._act_on_one(self._usable(QSlider, parent), slide)

    def _choose(self, parent=None):
        boxes = [box for box in self._usable(QComboBox, parent) if box.count()]
        return self._act_on_one(boxes, lambda box: box.activated.emit(int(self._rng.integers(box.count()))))

    def _tick(self, parent=None):
        return self._act_on_one(self._usable(QCheckBox, parent), QCheckBox.click)

    def _type(self, parent=None):
        def enter(box):
            box.selectAll()
            QTest.keyClick(box, Qt.Key.Key_Delete)
            QTest.keyClicks(box, self._one_of(TYPED))
            QTest.keyClick(box, Qt.Key.Key_Return)

        return self._act_on_one(self._usable(NumberBox, parent), enter)

    def _press(self, *texts):
        """Without texts, any button of the panel."""
        buttons = [button for button in self._usable(QPushButton) if not texts or button.text() in texts]
        return self._act_on_one(buttons, QPushButton.click)

    def _trigger(self, actions):
        return self._act_on_one(
            [action for action in actions if action.isEnabled() and action.isVisible()], QAction.trigger
        )

    def _trigger_shortcut(self):
        return self._trigger(action for action in self._panel.findChildren(QAction) if not action.shortcut().isEmpty())

    def _menu(self, *texts):
        return self._trigger(action for action in self._ui.window.actions() if action.text().replace("&", "") in texts)

    def _choose_in_popup(self):
        if menu := QApplication.activePopupWidget():
            entries = [entry for entry in menu.actions() if entry.text()]
            menu.hide()
            self._trigger(entries)
            menu.close()
            self._choose_in_popup()

    # The pointer

    def _click(self, view):
        QTest.mouseClick(surface(view), self._one_of((LEFT, LEFT, RIGHT)), PLAIN, self._place_in(view))

    def _drag(self, view, button=LEFT):
        modifier = self._one_of((PLAIN, PLAIN, PLAIN, SHIFT))
        first, *others = (self._place_in(view) for _ in range(4))
        QTest.mousePress(surface(view), button, modifier, first)
        for place in others:
            QTest.mouseMove(surface(view), place)
        QTest.mouseRelease(surface(view), button, modifier, others[-1])

    def _point(self):
        view = self._panel.current_view()
        self._ui.hover(view, QPointF(self._place_in(view)))
        self._one_of((self._click, self._drag, partial(self._drag, button=RIGHT)))(view)
        return view.isEnabled()

    def _click_table_or_plot(self):
        for tabs in self._usable(QTabBar):
            tabs.setCurrentIndex(int(self._rng.integers(tabs.count())))
        views = [view for kind in (ChartView, QTableView, RangeSlider) for view in self._usable(kind)]
        return self._act_on_one(views, self._one_of((self._click, self._drag)))

    def _take_tool(self, name):
        toggle = self._panel.header.modes[name]
        return self._panel.mode == name or self._trigger([toggle])

    def _drag_with(self, tool):
        return self._take_tool(tool) and self._drag(self._panel.current_view())

    def _click_with(self, tool):
        if not self._take_tool(tool):
            return False
        view = self._panel.current_view()
        for _ in range(2):
            self._click(view)
            if hasattr(view, "_click") and view._click.isActive():  # it waits to see whether a second click follows
                view._click.start(0)
            pump()
        return True

    # Files

    def _open(self, names, job):
        self._ui.window.opener.open([FileSource(str(self._inputs / name)) for name in names], job)

    def _open_any(self):
        self._open([self._any_file() for _ in range(self._rng.integers(1, 3))], self._one_of((None, *JOBS)))

    def _open_workspace(self):
        return self._act_on_one(sorted(self._outputs.glob("*.voxlume")), lambda path: self._open([path], None))

    def _export(self, *beginnings):
        """Without beginnings of titles, any entry."""
        if self._panel.controller.data is None:
            return False
        choices = self._panel.export_menu.choices()
        titles = [title for title in choices if title.startswith(beginnings or "")]
        return self._act_on_one(titles, lambda title: choices[title]())

    def _send(self):
        titles = [button.text() for button in self._usable(QPushButton) if button.text().startswith("Send")]
        return bool(titles) and self._press(*titles)

    def _change_time_point(self):
        return self._slide(self._panel.parts.time)

    def _change_channel(self):
        has_chosen = self._choose(self._panel.parts.channel)
        if rows := [row for row in self._panel.channels.rows if row.isVisible()]:
            row = self._one_of(rows)
            self._one_of((row.shown.click, lambda: self._trigger(row.swatch.menu().actions())))()
        return has_chosen or bool(rows)

    def _gate(self):
        results = self._panel.results
        titles = [results.tabs.tabText(index) for index in range(results.tabs.count())]
        results.tabs.setCurrentIndex(titles.index("Measure"))
        self._choose(results.measurements)
        return self._act_on_one(self._usable(ChartView, results.measurements), self._drag)

    # Clouds

    def _clean(self):
        return self._one_of((self._tick, self._type))(self._panel.clean)

    def _walk_in_perspective(self):
        has_ticked = self._tick(self._panel.view_form["perspective"])
        QTest.keyClick(self._panel.scene, self._one_of((Qt.Key.Key_W, Qt.Key.Key_S)))
        return has_ticked

    def _map_distances(self):
        return self._press("Map the signed distances") or self._slide(self._panel.distances)

    def _select(self, name):
        """A row in the table of scans or of links."""
        table = getattr(self._panel, name).table  # before the wait, in which an opening file may change the panel
        if self._press("All scans"):
            self._ui.settle()
        rows = range(table.model().rowCount() if table.isVisible() and table.isEnabled() else 0)
        table.clearSelection()
        return self._act_on_one(rows, table.selectRow)

    def _link(self):
        if not (self._select("scan_list") and self._press("Link…")):
            return False
        self._choose_in_popup()
        self._ui.settle()
        return self._press("Use as link")
