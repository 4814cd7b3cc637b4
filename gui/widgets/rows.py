"""The control for one setting, made from its declaration. `row_for` chooses the kind of row."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QLineEdit, QSizePolicy, QWidget

from voxlume.compute.model.settings import Spec
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.basics import STRETCH, action, arrange, as_tooltip, button, format_number, label, tool_button
from voxlume.gui.widgets.numbers import BOX_WIDTH, NumberBox, NumberSlider, decimal_exponent, whole_number_text

# Widths in pixels, which make the rows of a panel line up.
CHOICE_WIDTH = 178
FILE_LABEL_WIDTH = 80
FILE_NAME_WIDTH = 140
UNIT_WIDTH = 38
RESET_WIDTH = 30  # also of the word "auto", which takes the reset button's place
LIST_MARGIN = 30  # beside the longest label of an open list, for its scroll bar
WIDEST_LIST = 420
WIDE_BOX_WIDTH = 200  # the most for a tuple's boxes, when no sliders share their room

BOX_MEMBERS = 6  # the two corners of a box
MAX_VISIBLE_CHOICES = 20  # twice Qt's default, so that most lists need no scrolling
MAX_UNIT_LENGTH = 10  # characters; a unit may come from a file, and must not widen the panel

# Significant digits of an automatic value, few enough to fit a box. The members of a tuple get one more.
AUTOMATIC_DIGITS = 3
AUTOMATIC_TUPLE_DIGITS = 4


class Row(QWidget):
    """The control for one setting. It emits `edited`, and its owner checks the value and calls `display`.

    Attributes:
        spec: The setting's declaration.
        default: The value that a reset asks for.
        value: The value last displayed, in the rows that need it again: those of choices and of numbers.
    """

    edited = Signal(object)  # the value that the user asks for, unchecked

    def __init__(self, spec: Spec, default: Any) -> None:
        super().__init__()
        self.spec = spec
        self.default = default
        self.value = default
        self.setToolTip(as_tooltip(spec.help))
        self.setAccessibleName(spec.label)

    def display(self, value: Any) -> None:
        """Shows the value, without a signal."""
        self.value = value

    def _reset(self) -> None:
        self.edited.emit(self.default)

    def _new_reset_button(self) -> QWidget:
        reset_button = tool_button(action(self, "Reset", self._reset, icon_name="reset"), size=13)
        reset_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # by keyboard, an emptied box does the same
        return reset_button


class CheckBoxRow(Row):
    """A check box, `box`, for a bool."""

    def __init__(self, spec: Spec, default: Any) -> None:
        super().__init__(spec, default)
        self.box = QCheckBox(spec.label)
        self.box.clicked.connect(lambda: self.edited.emit(self.box.isChecked()))
        arrange(self, self.box)

    def display(self, value: Any) -> None:
        self.box.setChecked(value)


class ChoiceBox(QComboBox):
    """A list of values with their labels. Scrolling past it does not change the choice."""

    chosen = Signal(object)  # the value that the user has chosen

    def __init__(self, name: str) -> None:
        super().__init__()
        self._choices: dict[Any, str] = {}
        self.setAccessibleName(name)
        self.setMaxVisibleItems(MAX_VISIBLE_CHOICES)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(lambda index: self.chosen.emit(self.itemData(index)))

    def offer(self, choices: Mapping[Any, str]) -> None:
        if list(choices.items()) != list(self._choices.items()):  # otherwise an open list would close
            self._choices = dict(choices)
            self.clear()
            for value, text in choices.items():
                self.addItem(text, value)
            self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + LIST_MARGIN, WIDEST_LIST))

    def display(self, value: Any) -> None:
        self.setCurrentIndex(list(self._choices).index(value) if value in self._choices else -1)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class ChoiceRow(Row):
    """A combo box, `box`, for one of several strings."""

    def __init__(self, spec: Spec, default: Any) -> None:
        super().__init__(spec, default)
        self.box = ChoiceBox(spec.label)
        self.box.setFixedWidth(CHOICE_WIDTH)
        self.box.chosen.connect(self.edited)
        self.offer(spec.choices or {})
        arrange(self, label(spec.label), STRETCH, self.box, gap=2)

    def offer(self, choices: Mapping[Any, str]) -> None:
        """Replaces the choices. Each is a value with its label."""
        self.box.offer(choices)
        self.display(self.value)

    def display(self, value: Any) -> None:
        self.value = value
        self.box.display(value)


class ChoiceButtonsRow(Row):
    """One of a few strings, each with a button in `buttons`, so that a change takes one click."""

    def __init__(self, spec: Spec, default: Any) -> None:
        super().__init__(spec, default)
        self.buttons = {
            value: button(text, partial(self.edited.emit, value)) for value, text in (spec.choices or {}).items()
        }
        for choice in self.buttons.values():
            choice.setCheckable(True)
            choice.setAutoExclusive(True)
        holder = arrange(QWidget(), *self.buttons.values(), gap=2)
        holder.setFixedWidth(CHOICE_WIDTH)
        arrange(self, label(spec.label), STRETCH, holder, gap=2)

    def display(self, value: Any) -> None:
        self.value = value
        self.buttons[value].setChecked(True)


class TextRow(Row):
    """A line edit, `box`, for any string. Empty means None."""

    def __init__(self, spec: Spec, default: Any) -> None:
        super().__init__(spec, default)
        self.box = QLineEdit(placeholderText=spec.unset or "")
        self.box.textEdited.connect(lambda text: self.edited.emit(text.strip() or None))
        arrange(self, label(spec.label), self.box)

    def display(self, value: Any) -> None:
        text = value or ""
        if text != self.box.text().strip():  # otherwise the cursor would jump, and a space just typed would go
            self.box.setText(text)


class FileRow(Row):
    """A `button` for a path, which shows the file's name and opens the file dialog."""

    def __init__(self, spec: Spec, default: Any) -> None:
        super().__init__(spec, default)
        self.button = button("", self._choose_file)
        self.button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        name = label(spec.label)
        name.setMinimumWidth(FILE_LABEL_WIDTH)
        widgets: list[QWidget] = [name, self.button]
        if spec.unset:
            widgets.append(self._new_reset_button())
        arrange(self, *widgets, grow=self.button, gap=4)

    def _choose_file(self) -> None:
        for path in dialogs.files_to_open(self, self.spec.label, several=False):
            self.edited.emit(path)

    def display(self, value: Any) -> None:
        name = Path(value).name if value else "Choose…"
        elided = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, FILE_NAME_WIDTH)
        self.button.setText(elided.replace("&", "&&"))  # a single & would mark a mnemonic
        self.button.setToolTip(as_tooltip(value or self.spec.help))


class NumberRow(Row):
    """A box for a number, or one for each member of a tuple, with sliders if the setting has a range.

    The value None leaves the number to the program. The boxes are then empty, with `automatic` as their placeholder.

    Attributes:
        automatic: The value that the program uses for None, if it is known.
        factor: What the value is multiplied by in the boxes, such as 100 for a percentage.
        boxes: One for each member.
        sliders: One for each member, or none at all.
        unit: The label with its unit.
        automatic_mark: The word "auto". It shows in place of the reset button while `automatic` is in effect.
    """

    def __init__(self, spec: Spec, default: Any) -> None:
        super().__init__(spec, default)
        self.automatic: Any = None
        self.factor = 1.0
        self._is_tuple = bool(spec.parts)

        low, high = spec.slider or (spec.low, spec.high)
        bounded = math.isfinite(high - low)
        has_sliders = bool(spec.slider) or (bounded and not self._is_tuple)
        box_width = WIDE_BOX_WIDTH if self._is_tuple and not has_sliders else BOX_WIDTH
        whole = spec.kind is int

        self.boxes: list[NumberBox] = []
        self.sliders: list[NumberSlider] = []
        for index, member_name in enumerate(spec.parts or ("",)):
            accessible_name = f"{spec.label} {member_name}".strip()
            box = NumberBox(whole, box_width)
            box.setAccessibleName(accessible_name)
            box.entered.connect(partial(self._edit_from_box, index))
            self.boxes.append(box)
            if has_sliders:
                slider = NumberSlider(whole, spec.log)
                slider.setAccessibleName(accessible_name)
                slider.set_span(low, high)
                slider.moved.connect(partial(self._edit_member, index))
                self.sliders.append(slider)

        self.unit = label(spec.unit, style="dim")
        self.unit.setMinimumWidth(UNIT_WIDTH)
        self.automatic_mark = label("auto", style="dim")
        self.automatic_mark.hide()
        self._reset_button = self._new_reset_button()
        self._lay_out()

    def _lay_out(self) -> None:
        """A single number has its box in the heading and its slider below. A tuple has a grid below."""
        name = label(self.spec.label)
        reset_place = arrange(QWidget(), STRETCH, self.automatic_mark, self._reset_button, gap=0)
        reset_place.setMinimumSize(RESET_WIDTH, self._reset_button.sizeHint().height())  # one size, whichever shows
        if self._is_tuple:
            heading = arrange(QWidget(), name, STRETCH, self.unit, reset_place, gap=4)
            arrange(self, heading, self._member_grid(), down=True, gap=0)
        else:
            heading = arrange(QWidget(), name, STRETCH, *self.boxes, self.unit, reset_place, gap=4)
            arrange(self, heading, *self.sliders, down=True, gap=0)

    def _member_grid(self) -> QWidget:
        holder = QWidget()
        grid = QGridLayout(holder)
        grid.setContentsMargins(0, 2, 0, 0)
        grid.setSpacing(4)
        members_per_line = self._members_per_line()
        for index, member_name in enumerate(self.spec.parts):
            cells: list[QWidget] = [label(member_name, style="dim")]
            if self.sliders:
                cells.append(self.sliders[index])
            cells.append(self.boxes[index])
            line, place_in_line = divmod(index, members_per_line)
            if len(self.boxes) == BOX_MEMBERS:  # a line for each axis
                place_in_line, line = divmod(index, 3)
            label_column = place_in_line * len(cells)
            for column, cell in enumerate(cells, start=label_column):
                grid.addWidget(cell, line, column)
            grid.setColumnStretch(label_column + 1, 1)
        return holder

    def _members_per_line(self) -> int:
        if self.sliders:
            return 1
        return 3 if len(self.boxes) == 3 else 2

    def adapt(self, span: tuple[float, float] | None = None, unit: str | None = None, automatic: Any = None) -> None:
        """Sets what depends on the data: the sliders' range, the unit and the automatic value. None keeps each."""
        if span:
            for slider in self.sliders:
                if not slider.isSliderDown():  # its scale must not change under the pointer
                    slider.set_span(*span)
        if unit is not None:
            self.unit.setText(unit[:MAX_UNIT_LENGTH])
        if automatic is not None:
            self.automatic = automatic
        self.display(self.value)

    def clear_automatic(self) -> None:
        """Clears the automatic value, when the data that it came from is gone."""
        self.automatic = None
        self.display(self.value)

    def display(self, value: Any) -> None:
        # With no automatic value to complete it, a tuple stays None until its last box is filled in.
        may_be_half_typed = self._is_tuple and value is None and self.value is None and self.automatic is None
        self.value = value
        uses_automatic = value is None and self.automatic is not None
        self.automatic_mark.setVisible(uses_automatic)
        self._reset_button.setVisible(not uses_automatic)

        members = zip(self._members(value), self._members(self.automatic), strict=True)
        for index, (number, automatic) in enumerate(members):
            box = self.boxes[index]
            if not may_be_half_typed:
                box.display(None if number is None else number * self.factor)
            box.setPlaceholderText(self._placeholder(automatic))
            if self.sliders:
                slider = self.sliders[index]
                in_effect = automatic if number is None else number
                slider.display(slider.low if in_effect is None else in_effect)

    def _members(self, value: Any) -> list[Any]:
        """A value as one number, or None, for each box."""
        if value is None:
            return [None] * len(self.boxes)
        if self._is_tuple:
            return list(value)
        return [value]

    def _placeholder(self, automatic: float | None) -> str:
        """What an empty box shows for its member of the automatic value."""
        if automatic is None:
            return "" if self._is_tuple else "–"
        # All members get the decimals of the largest, so that a tiny one beside it reads as 0.
        largest = max(abs(member) for member in self._members(self.automatic))
        if len(self.boxes) > 3:  # two to a line, which have room for it
            return whole_number_text(automatic, largest)
        decimals = max(AUTOMATIC_TUPLE_DIGITS - 1 - decimal_exponent(largest), 0)
        digits = AUTOMATIC_TUPLE_DIGITS if self._is_tuple else AUTOMATIC_DIGITS
        text = format_number(round(automatic, decimals), digits)
        return text.replace(",", "")  # typed into a box, a comma may be a decimal point

    def _edit_from_box(self, index: int, typed: float | str | None) -> None:
        if typed is None:
            self._reset()
        elif isinstance(typed, float):
            self._edit_member(index, typed / self.factor)
        else:
            self._edit_member(index, typed)  # no number: the setting's check refuses it, with the setting's name

    def _edit_member(self, index: int, number: Any) -> None:
        """Emits the value with one member replaced, once every member is known."""
        in_effect = self.automatic if self.value is None else self.value
        members = self._members(in_effect)
        for position, box in enumerate(self.boxes):
            if members[position] is None:
                members[position] = box.value()
        members[index] = number
        if None in members:
            return
        self.edited.emit(tuple(members) if self._is_tuple else number)
        self.display(self.value)  # if the owner refused the edit, this puts the old value back


def row_for(spec: Spec, default: Any) -> Row:
    """A new row of the kind that suits the setting."""
    if spec.kind is bool:
        return CheckBoxRow(spec, default)
    if spec.kind is not str:
        return NumberRow(spec, default)
    if spec.choices:
        return ChoiceButtonsRow(spec, default) if spec.buttons else ChoiceRow(spec, default)
    if spec.file:
        return FileRow(spec, default)
    return TextRow(spec, default)
