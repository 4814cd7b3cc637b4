"""The dialog that exports what a panel shows as a figure, or copies it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QApplication, QDialog, QLabel, QWidget

from voxlume.compute.figure.pictures import FigureSettings
from voxlume.compute.model.errors import VoxlumeError
from voxlume.compute.model.settings import setting
from voxlume.gui.notices import unexpected
from voxlume.gui.widgets.basics import STRETCH, arrange, button, label
from voxlume.gui.widgets.form import Form
from voxlume.gui.worker.worker import Worker
from voxlume.kernels.interface import Array
from voxlume.kernels.progress import Cancelled

PREVIEW_SIZE = QSize(520, 400)
CONTROLS_WIDTH = 250  # pixels
OPTIONAL = ("scale_bar", "colour_bar", "names", "overlays", "side_views", "with_before")


@dataclass(frozen=True, kw_only=True)
class PanelFigureSettings(FigureSettings):
    overlays: bool = setting(True, bool, "Overlays", "What is drawn over the data, such as outlines.")
    side_views: bool = setting(False, bool, "Side views", "XZ below the slice, and YZ beside it.")
    with_before: bool = setting(False, bool, "Before and after", "The original beside the result.")


class FigureSource(NamedTuple):
    """What a panel shows now."""

    own_width: int  # in pixels, at the data's own resolution
    options: Collection[str]  # those among OPTIONAL that apply
    prepare: Callable[[PanelFigureSettings], Callable[[], Array]]  # its result draws, on a background thread


def _as_image(pixels: Array) -> QImage:
    pixels = np.ascontiguousarray(pixels)
    height, width, _ = pixels.shape
    return QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888).copy()


class FigureDialog(QDialog):
    """It is accepted for saving. Its `settings` are then those that the user has chosen."""

    def __init__(self, parent: QWidget, worker: Worker, source: FigureSource, settings: PanelFigureSettings) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a figure")
        self.settings = settings
        self._worker = worker
        self._source = source

        self.form = Form(settings)
        self.form.edited.connect(self._edit)
        self.form["width"].adapt(automatic=source.own_width)
        self.form["width"].sliders[0].hide()
        rows = self.form.rows_for("width", *(name for name in OPTIONAL if name in source.options))
        self.status = label(style="dim", wrap=True)
        hint = label("It has the part that is on screen. Zoom first for a detail.", "dim", wrap=True)
        save = button("Save…", self.accept)
        save.setObjectName("primary")  # but not the default, so that Enter in the width only enters it
        buttons = arrange(QWidget(), button("Close", self.reject), button("Copy", self._copy, "To the clipboard"), save)
        controls = arrange(QWidget(), *rows, hint, STRETCH, self.status, buttons, down=True, gap=7)
        controls.setFixedWidth(CONTROLS_WIDTH)

        self.preview = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.preview.setFixedSize(PREVIEW_SIZE)
        arrange(self, self.preview, controls, margins=(14, 14), gap=16)
        self._edit({})

    def done(self, result: int) -> None:
        self._worker.withdraw((self, "preview"))
        self._worker.withdraw((self, "copy"))
        super().done(result)

    def _edit(self, values: dict[str, Any]) -> None:
        self.status.clear()
        try:
            self.settings = replace(self.settings, **values)
        except VoxlumeError as error:
            self._show_failure(error)
        self.form.display(self.settings)
        # Text and bars grow with the figure, so a small one shows how a large one will look.
        width = min(self.settings.width or self._source.own_width, 2 * PREVIEW_SIZE.width())
        self._draw("preview", replace(self.settings, width=max(width, 16)), self._show_preview)

    def _draw(self, name: str, settings: PanelFigureSettings, done: Callable[[Array], object]) -> None:
        try:
            self._worker.in_background((self, name), self._source.prepare(settings), done, self._show_failure)
        except VoxlumeError as error:
            self._show_failure(error)

    def _show_preview(self, pixels: Array) -> None:
        ratio = self.devicePixelRatioF()
        smooth = Qt.TransformationMode.SmoothTransformation
        image = _as_image(pixels).scaled(PREVIEW_SIZE * ratio, Qt.AspectRatioMode.KeepAspectRatio, smooth)
        image.setDevicePixelRatio(ratio)
        self.preview.setPixmap(QPixmap.fromImage(image))

    def _copy(self) -> None:
        def done(pixels: Array) -> None:
            QApplication.clipboard().setImage(_as_image(pixels))
            self.status.setText(f"Copied, with {pixels.shape[1]:,} × {pixels.shape[0]:,} pixels.")

        self._draw("copy", self.settings, done)

    def _show_failure(self, error: Exception) -> None:
        if isinstance(error, VoxlumeError):
            self.status.setText(error.text)
        elif not isinstance(error, Cancelled):
            unexpected(error)
