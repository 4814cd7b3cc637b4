"""The graphics item with which a pane shows an image."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QImage, QPainter

from voxlume.kernels.interface import Array


class ByteImageItem(pg.ImageItem):
    """An image of bytes that are ready for the screen, so that pyqtgraph applies no levels of its own.

    Attributes:
        smooth: Whether it is interpolated when magnified. Otherwise each pixel is a square.
    """

    qimage: QImage | None  # pyqtgraph's rendered image

    def __init__(self, smooth: bool) -> None:
        super().__init__(axisOrder="row-major")
        self.smooth = smooth

    def set_pixels(self, pixels: Array, colour_table: Array | None) -> None:
        """`pixels` are uint8: RGB, RGBA, gray, or indices into the colour table."""
        self.setImage(np.ascontiguousarray(pixels), autoLevels=False, levels=None, lut=colour_table)

    def render(self) -> None:
        super().render()
        if self.qimage is not None:
            # Qt scales this format as it is, and would convert another at every paint.
            self.qimage = self.qimage.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)

    def paint(self, painter: QPainter, *rest: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.smooth)
        super().paint(painter, *rest)
