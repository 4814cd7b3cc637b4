"""The control for the voxel size with its unit. A 2-D image with square pixels has one box."""

import math
import re

from PySide6.QtWidgets import QWidget

from voxlume.compute.detect.gray import spacing_of
from voxlume.compute.detect.settings import LENGTH_UNITS, DetectJobSettings
from voxlume.compute.io.units import convert_length, float32_as_decimal, length_label, unit_name
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.widgets.basics import STRETCH, action, arrange, as_tooltip, format_number, label, tool_button
from voxlume.gui.widgets.numbers import BOX_WIDTH, NumberBox
from voxlume.gui.widgets.rows import ChoiceBox
from voxlume.kernels.interface import Floats3

NUMBER_AND_UNIT = re.compile(r"([0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)([^\W\d]+)")
LIKELY_UNIT = "um"  # of a size that is typed for a file that has none
SQUARE_TOLERANCE = 1e-4  # files store the two sides as separately rounded fractions
UNIT_BOX_WIDTH = 62  # pixels
MEMBER_WIDTH = 200


class VoxelSizeRow(QWidget):
    """`boxes` are those for z, y and x. The unit is chosen from a list, or typed after a number."""

    def __init__(self, controller: DetectController) -> None:
        super().__init__()
        self._controller = controller
        self.setToolTip(as_tooltip("In place of the file's. Its unit can be typed too, as in 650 nm."))
        self.name = label()
        self.boxes = [self._new_box(f"Voxel size {axis}", (index,), MEMBER_WIDTH) for index, axis in enumerate("zyx")]
        self.pixel_box = self._new_box("Pixel size", (1, 2))
        self.unit = ChoiceBox("Unit of the voxel size")
        self.unit.setFixedWidth(UNIT_BOX_WIDTH)
        self.unit.chosen.connect(lambda unit: controller.edit(spacing=controller.spacing, spacing_unit=unit))
        reset = tool_button(action(self, "The file's", self._reset, icon_name="reset"), size=13)

        members = [part for axis, box in zip("zyx", self.boxes, strict=True) for part in (label(axis, "dim"), box)]
        self._members = arrange(QWidget(), *members, gap=4)
        heading = arrange(QWidget(), self.name, STRETCH, self.pixel_box, self.unit, reset, gap=4)
        arrange(self, heading, self._members, down=True, gap=2)

    def _new_box(self, name: str, axes: tuple[int, ...], width: int = BOX_WIDTH) -> NumberBox:
        box = NumberBox(whole=False, width=width)
        box.setAccessibleName(name)
        box.entered.connect(lambda typed: self._enter(axes, typed))
        return box

    def display(self) -> None:
        controller = self._controller
        volume = controller.data.volume
        settings = controller.settings
        in_file = spacing_of(volume, None)
        has_one_box = controller.data.is_flat and math.isclose(*controller.spacing[1:], rel_tol=SQUARE_TOLERANCE)
        self.name.setText("Pixel size" if controller.data.is_flat else "Voxel size")
        self.pixel_box.setVisible(has_one_box)
        self._members.setVisible(not has_one_box)
        for box, axis in (*zip(self.boxes, range(3), strict=True), (self.pixel_box, 2)):
            box.display(None if settings.spacing is None else settings.spacing[axis])
            box.setPlaceholderText(format_number(in_file[axis]).replace(",", ""))
        files_unit = length_label(volume.unit, is_calibrated=any(volume.spacing))
        other_units = {name: text for name, text in LENGTH_UNITS.items() if name != volume.unit}
        self.unit.offer({"file": files_unit, **other_units})
        is_own = settings.spacing is not None and settings.spacing_unit != volume.unit
        self.unit.display(settings.spacing_unit if is_own else "file")

    def _reset(self) -> None:
        self._controller.edit(spacing=None, spacing_unit="file")

    def _enter(self, axes: tuple[int, ...], typed: float | str | None) -> None:
        parts = NUMBER_AND_UNIT.fullmatch(typed) if isinstance(typed, str) else None
        if typed is None:
            self._reset()
        elif parts is None:
            self._edit(self._controller.spacing, axes, typed, self._unit_of_plain_numbers())
        elif (unit := unit_name(parts[2])) in LENGTH_UNITS:
            self._edit(self._spacing_in(unit), axes, float(parts[1].replace(",", ".")), unit)
        else:
            text = f"The unit must be one of {', '.join(LENGTH_UNITS.values())}, not {parts[2]!r}."
            self._controller.notices.say("setting", text, "error")
            self.display()

    def _unit_of_plain_numbers(self) -> str:
        settings: DetectJobSettings = self._controller.settings
        if settings.spacing is not None:
            return settings.spacing_unit
        return "file" if any(self._controller.data.volume.spacing) else LIKELY_UNIT

    def _spacing_in(self, unit: str) -> Floats3:
        """A unit that is typed with one number is for all three. A 2-D image has no step along z to convert."""
        data = self._controller.data
        earlier = self._unit_of_plain_numbers()
        earlier_name = data.volume.unit if earlier == "file" else earlier
        spacing = self._controller.spacing
        z, y, x = (float32_as_decimal(convert_length(step, earlier_name, unit)) for step in spacing)
        if data.is_flat:
            z = spacing[0]
        return z, y, x

    def _edit(self, spacing: Floats3, axes: tuple[int, ...], step: float | str, unit: str) -> None:
        """Sets that spacing, with `step` along those axes."""
        steps = [step if axis in axes else earlier for axis, earlier in enumerate(spacing)]
        self._controller.edit(spacing=steps, spacing_unit=unit)
