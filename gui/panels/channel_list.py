"""The control for a file's channels: on and off, colours and limits. Equalize and Vote share it."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QCheckBox, QColorDialog, QInputDialog, QMenu, QToolButton, QVBoxLayout, QWidget

from voxlume.compute.figure.channels import ChannelStyle, Rgb
from voxlume.gui.panels.channel_display import ChannelDisplay
from voxlume.gui.widgets.basics import ElidedLabel, action, arrange, as_tooltip, format_number, tool_button
from voxlume.gui.widgets.numbers import NumberBox
from voxlume.gui.widgets.range_slider import RangeSlider

SetLimits = Callable[[int, Any], object]  # takes a channel, and its unchecked span or None for the automatic one

NAMED_COLOURS = {
    "Gray": (255, 255, 255),
    "Red": (255, 0, 0),
    "Green": (0, 255, 0),
    "Blue": (0, 0, 255),
    "Cyan": (0, 255, 255),
    "Magenta": (255, 0, 255),
    "Yellow": (255, 255, 0),
}
SWATCH_SIZE = QSize(14, 14)
LIMIT_BOX_WIDTH = 58  # pixels
LIMIT_BOX_CHARACTERS = 6
MOST_ROWS = 64  # more channels are a spectrum, and would take seconds to lay out


def _short_text(value: float) -> str:
    """With as many digits as leave its sign, its zeros and its exponent in view."""
    texts = [format_number(value, digits).replace(",", "").replace("e-0", "e-") for digits in (4, 3, 2, 1)]
    return next((text for text in texts if len(text) <= LIMIT_BOX_CHARACTERS), f"{value:.0e}")


def _swatch(colour: Rgb) -> QIcon:
    pixmap = QPixmap(SWATCH_SIZE)
    pixmap.fill(QColor(*colour))
    return QIcon(pixmap)


class ChannelRow(QWidget):
    def __init__(self, channel: int, display: ChannelDisplay, set_limits: SetLimits) -> None:
        super().__init__()
        self._set_colour = partial(display.set_colour, channel)
        self._set_label = partial(display.set_label, channel)
        self._set_limits = partial(set_limits, channel)
        self._style: ChannelStyle | None = None

        self.shown = QCheckBox()
        self.shown.clicked.connect(lambda: display.set_shown(channel, self.shown.isChecked()))
        self.swatch = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self.swatch.setIconSize(SWATCH_SIZE)
        self.swatch.setToolTip(as_tooltip("Its colour and its name"))
        self.swatch.setMenu(self._colour_menu())
        self.name = ElidedLabel(style="")
        self.boxes = [NumberBox(whole=False, width=LIMIT_BOX_WIDTH) for _ in range(2)]
        for index, (box, end) in enumerate(zip(self.boxes, ("black", "in full colour"), strict=True)):
            box.setToolTip(as_tooltip(f"The value that is {end}, in the data's own units."))
            box.entered.connect(partial(self._enter_limit, index))
        reset = tool_button(
            action(self, "Automatic limits", partial(self._set_limits, None), icon_name="reset"), size=13
        )
        reset.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # by keyboard, an emptied box does the same
        self.slider = RangeSlider()
        self.slider.moved.connect(lambda low, high: self._set_limits((low, high)))

        line = arrange(QWidget(), self.shown, self.swatch, self.name, *self.boxes, reset, gap=3, grow=self.name)
        arrange(self, line, self.slider, down=True, gap=0)

    def _colour_menu(self) -> QMenu:
        menu = QMenu(self)
        for name, colour in NAMED_COLOURS.items():
            menu.addAction(_swatch(colour), name, partial(self._set_colour, colour))
        menu.addAction("Another…", self._ask_for_colour)
        menu.addAction("The file's", partial(self._set_colour, None))
        menu.addSeparator()
        menu.addAction("Rename…", self._ask_for_label)
        return menu

    def _ask_for_label(self) -> None:
        assert self._style is not None
        name, is_accepted = QInputDialog.getText(self, "Rename", "Its name in figures:", text=self._style.name)
        if is_accepted:
            self._set_label(name)

    def _ask_for_colour(self) -> None:
        assert self._style is not None
        colour = QColorDialog.getColor(QColor(*self._style.colour), self, "Channel colour")
        if colour.isValid():
            self._set_colour((colour.red(), colour.green(), colour.blue()))

    def _enter_limit(self, index: int, typed: float | str | None) -> None:
        assert self._style is not None
        span: list[Any] = list(self._style.span)
        span[index] = typed
        self._set_limits(None if typed is None else tuple(span))

    def display(self, style: ChannelStyle, is_alone: bool, is_automatic: bool) -> None:
        if self._style is None or style.colour != self._style.colour:
            self.swatch.setIcon(_swatch(style.colour))
        self._style = style
        self.shown.setVisible(not is_alone)
        self.shown.setChecked(style.is_shown)
        self.shown.setAccessibleName(f"Show {style.name}")
        self.name.setText("Limits" if is_alone and style.name == "Channel 0" else style.name)
        for box, value, end in zip(self.boxes, style.span, ("Lower", "Upper"), strict=True):
            box.display(None if is_automatic else float(f"{value:.7g}"))
            box.setPlaceholderText(_short_text(value))
            box.setAccessibleName(f"{end} limit of {style.name}")
        self.slider.setVisible(style.is_shown)
        self.slider.display(style.span, style.value_range, style.hex_colour)


class ChannelList(QWidget):
    """Limits go to the `display`, unless the panel takes them with `set_limits`."""

    def __init__(self, display: ChannelDisplay, set_limits: SetLimits | None = None) -> None:
        super().__init__()
        self.rows: list[ChannelRow] = []
        self._new_row = partial(ChannelRow, display=display, set_limits=set_limits or display.set_limits)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(4)

    def display(
        self, styles: Sequence[ChannelStyle], with_own_limits: Collection[int], only: int | None = None
    ) -> None:
        """Of all channels, or `only` of one."""
        while len(self.rows) < min(len(styles), MOST_ROWS):
            self.rows.append(self._new_row(len(self.rows)))
            self._layout.addWidget(self.rows[-1])
        for channel, row in enumerate(self.rows):
            is_listed = channel < len(styles) and only in (None, channel)
            row.setVisible(is_listed)
            if is_listed:
                row.display(styles[channel], len(styles) == 1 or only is not None, channel not in with_own_limits)
