"""A holder that is as high as its contents, and scrolls only where there is no room for that."""

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtWidgets import QScrollArea, QSizePolicy, QWidget

LEAST_HEIGHT = 60  # pixels


class FittedScrollArea(QScrollArea):
    def __init__(self, contents: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self._contents = contents
        self.setWidget(contents)
        contents.setAutoFillBackground(False)
        self.viewport().setAutoFillBackground(False)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    def sizeHint(self) -> QSize:
        return QSize(self._contents.minimumSizeHint().width(), self._contents.sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(self._contents.minimumSizeHint().width(), LEAST_HEIGHT)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A scroll area gets its contents' events."""
        if event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().eventFilter(watched, event)
