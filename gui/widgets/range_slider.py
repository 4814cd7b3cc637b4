"""A slider with a handle for each end of a range."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from voxlume.gui.widgets.numbers import SLIDER_DIGITS, decimal_exponent

HEIGHT = 16  # pixels
HANDLE_RADIUS = 6
GROOVE_HEIGHT = 4


class RangeSlider(QWidget):
    """A press takes the nearer handle there. It is for the pointer alone, so its owner gives it boxes for the keys."""

    moved = Signal(float, float)

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(HEIGHT)
        self._ends = (0.0, 1.0)
        self._values = [0.0, 1.0]
        self._colour = QColor()
        self._held: int | None = None

    def display(self, values: tuple[float, float], ends: tuple[float, float], colour: str) -> None:
        if self._held is None:  # its scale must not change under the pointer
            self._ends = min(*ends, *values), max(*ends, *values)
        self._values = list(values)
        self._colour = QColor(colour)
        self.update()

    @property
    def _length(self) -> float:
        return self._ends[1] - self._ends[0] or 1

    @property
    def _travel(self) -> int:
        return max(self.width() - 2 * (HANDLE_RADIUS + 1), 1)

    def handle_at(self, index: int) -> QPointF:
        share = (self._values[index] - self._ends[0]) / self._length
        return QPointF(HANDLE_RADIUS + 1 + share * self._travel, HEIGHT / 2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = int(event.position().x() > (self.handle_at(0).x() + self.handle_at(1).x()) / 2)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is None:
            return
        share = min(max((event.position().x() - HANDLE_RADIUS - 1) / self._travel, 0), 1)
        decimals = SLIDER_DIGITS - 1 - decimal_exponent(self._length / 2)
        values = self._values.copy()
        values[self._held] = round(self._ends[0] + share * self._length, decimals)
        if values[0] < values[1]:
            self.moved.emit(*values)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None

    def paintEvent(self, event: QPaintEvent) -> None:
        low, high = self.handle_at(0), self.handle_at(1)
        top = (HEIGHT - GROOVE_HEIGHT) / 2
        palette = self.palette()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for left, right, colour in ((0, self.width(), palette.mid().color()), (low.x(), high.x(), self._colour)):
                painter.setBrush(colour)
                painter.drawRoundedRect(QRectF(left, top, right - left, GROOVE_HEIGHT), 2, 2)
            painter.setPen(palette.placeholderText().color())
            painter.setBrush(QColor("white"))
            for handle in (low, high):
                painter.drawEllipse(handle, HANDLE_RADIUS, HANDLE_RADIUS)
