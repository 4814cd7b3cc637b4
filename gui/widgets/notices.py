"""Messages that stay in view without stopping the work."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QVBoxLayout, QWidget

from voxlume.gui.widgets.basics import action, arrange, button, label, tool_button


class Banner(QFrame):
    """`level` is info, good, warning or error."""

    def __init__(self, *extras: QWidget) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.label = label(wrap=True)
        self.label.setMinimumWidth(100)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        arrange(self, self.label, *extras, margins=(10, 6), grow=self.label)

    def say(self, text: str, level: str) -> None:
        self.label.setText(text if len(text) < 700 else text[:700] + "…")
        if self.property("level") != level:
            self.setProperty("level", level)
            self.style().polish(self)


class Notices(QWidget):
    """At most one for each topic."""

    def __init__(self) -> None:
        super().__init__()
        self.banners, self._layout = dict[str, Banner](), QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(1)

    def say(
        self, topic: str, text: str, level: str = "info", offers: Mapping[str, Callable[[], object]] | None = None
    ) -> None:
        def choose(name: str) -> QWidget:
            def accept() -> None:
                self.clear(topic)
                choices[name]()

            return button(name, accept)

        choices = offers or {}
        if topic not in self.banners or choices or self.banners[topic].property("offers"):
            self.clear(topic)
            close = tool_button(dismiss := action(self, "Dismiss", lambda: self.clear(topic), picture="close"), size=14)
            self.banners[topic] = banner = Banner(*map(choose, choices), close)
            dismiss.setParent(banner)
            banner.setProperty("offers", bool(choices))
            self._layout.addWidget(banner)
        self.banners[topic].say(text, level)

    def clear(self, *topics: str) -> None:
        for topic in topics:
            if banner := self.banners.pop(topic, None):
                banner.hide()
                banner.deleteLater()

    def text(self) -> str:
        return "\n".join(banner.label.text() for banner in self.banners.values())
