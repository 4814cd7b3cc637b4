"""The Vote panel: the volume with its cells, beside their count and scores."""

from typing import Any

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QWidget

from voxlume.compute.detect.gray import spacing_of
from voxlume.compute.io.tables.centres import READ_SUFFIXES
from voxlume.compute.io.units import unit_text
from voxlume.compute.model.settings import specs
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.panels.detect.results import Results, highest_plotted
from voxlume.gui.panels.detect.tools import Tools
from voxlume.gui.panels.detect.view_settings import ViewSettings
from voxlume.gui.panels.detect.viewer import Viewer
from voxlume.gui.panels.header import Switch
from voxlume.gui.panels.panel import Contents, Panel, split
from voxlume.gui.panels.part_rows import PartRows
from voxlume.gui.panels.view_state import Cameras
from voxlume.gui.views.panes import Pane
from voxlume.gui.widgets.basics import action, arrange, button, format_number
from voxlume.gui.widgets.form import Section
from voxlume.gui.widgets.player import Player
from voxlume.gui.widgets.rows import NumberRow
from voxlume.kernels.interface import Array

RESULTS_WIDTH = 262  # pixels, at first
RADIUS_SLIDER_PIXELS = (1.5, 80)  # from the smallest cell that can be voted for to a very large one
NARROWEST_WINDOW = 0.01  # of the range of values, at the left end of the window's slider


class DetectPanel(Panel):
    controller_type = DetectController
    controller: DetectController
    about = (
        "Finds, counts and outlines cells. Each voxel votes for the centre of its cell, aimed by a small network or by "
        "the gradient, and Show makes that visible. If the outlines do not fit the cells, set the radius. Then correct "
        "single cells with Edit. A small ring marks a cell that is already counted in a slice nearby."
    )

    def build(self) -> Contents:
        controller = self.controller
        self.viewer = Viewer(controller)
        slices = self.viewer.slices
        tools = Tools(controller, self.viewer, leave_tool=lambda: self.set_mode(""))
        slices.hovered.connect(self._hover)
        action(self, "Add a centre at the crosshair", lambda: controller.add_centre(slices.crosshair), "A")
        action(self, "Delete the cell at the crosshair", tools.delete_at_crosshair, "Del")

        self.stepper = Player("z", "The slice that the XY view shows.", rests_at_end=False)
        self.stepper.moved.connect(lambda z: slices.go_to(np.array((z, *slices.crosshair[1:]))))
        slices.stepped.connect(lambda: self.stepper.display(slices.crosshair[0]))

        result_rows = self.form.rows_for("threshold", "known", "known_unit")
        self.results = Results(result_rows, lambda value: controller.edit(threshold=value))
        controller.request_failed.connect(self.results.stop_counting)
        self.results.table.chosen.connect(self._go_to_centre)

        views = arrange(QWidget(), self.viewer, self.stepper, down=True, gap=0)
        return Contents(
            slices,
            split(views, self.results, RESULTS_WIDTH, down=False),
            self._sections(),
            "Click to move the crosshair, wheel to step, Ctrl+wheel to zoom, drag to pan.",
            figures=[self.results.count, self.results.accuracy],
            modes=tools.modes(),
            switches=[Switch("three_d", "3", "cube")],
        )

    def _sections(self) -> list[QWidget]:
        self.parts = PartRows(self.controller)
        self.box_row = NumberRow(specs(ViewSettings)["box"], None)
        self.box_row.edited.connect(self.controller.set_box)
        self.confine = button(
            "", self._toggle_confinement, "Tune on a box, which is quick, and then run the whole volume."
        )
        overlay_rows = self.view_form.rows_for("shown", "iteration", "opacity", "colour_map")
        volume_rows = self.view_form.rows_for("window", "level", "centres", "projection", "composite")
        return [
            Section("Cells", *self.parts.widgets, *self.form.rows_for("radius", "radius_z", "polarity", "spacing")),
            Section("Voting", *self.form.rows_for("voters", "blur", "cone_angle", "iterations")),
            Section("View", *overlay_rows, *volume_rows),
            Section("Counting box", self.box_row, self.confine),
        ]

    def current_view(self) -> Any:
        return self.viewer.currentWidget()

    def cameras(self) -> Cameras:
        slices = self.viewer.slices
        return {
            "slices": slices.camera_state(),
            "scene": self.viewer.scene.camera_state(),
            "crosshair": slices.crosshair.tolist(),
        }

    def restore_cameras(self, cameras: Cameras) -> None:
        self.viewer.slices.go_to(cameras.get("crosshair"))
        self.viewer.slices.restore_camera(cameras.get("slices"))
        self.viewer.scene.restore_camera(cameras.get("scene"))

    # Following the controller

    def show_data(self, same_files: bool) -> None:
        data = self.controller.data
        volume = self.controller.volume
        self.viewer.show_data(same_files)
        self.results.clear_results()
        self._hover(None, QPointF())
        self.stepper.setVisible(not data.is_flat)
        self.stepper.set_steps(volume.shape[0] - 1, self.viewer.slices.crosshair[0])
        self.header.switches["three_d"].setEnabled(not data.is_flat)

        self.parts.set_counts(len(data.volume.data), data.volume.channels, data.volume.times, data.default_channel)
        for name in ("radius", "radius_z", "threshold"):
            self.form[name].clear_automatic()
        self.form["spacing"].adapt(unit=unit_text(data.volume.unit), automatic=spacing_of(data.volume, None))
        self.box_row.adapt(automatic=(0, 0, 0, *volume.shape))

        low, high = volume.value_range
        black, white = volume.span
        widest = high - low or 1
        self.view_form["window"].adapt((NARROWEST_WINDOW * widest, widest), automatic=white - black)
        self.view_form["level"].adapt((low, high), automatic=(black + white) / 2)

    def _unit(self) -> str:
        volume = self.controller.data.volume
        is_calibrated = any(volume.spacing) or self.controller.settings.spacing
        return unit_text(volume.unit) or ("units" if is_calibrated else "px")

    def show_state(self) -> None:
        controller = self.controller
        self.parts.display()
        self.viewer.slices.unit = self._unit()
        self.viewer.slices.set_extent(controller.volume.shape, controller.spacing)
        smallest, largest = np.multiply(RADIUS_SLIDER_PIXELS, controller.spacing[2]).tolist()
        for name in ("radius", "radius_z"):
            self.form[name].adapt((smallest, largest), self._unit())

        has_known_list = (controller.settings.known or "").lower().endswith(READ_SUFFIXES)
        matter = {"radius_z": not controller.data.is_flat, "known_unit": has_known_list}
        self.form.leave_out(name for name in matter if not matter[name])

        passes = controller.settings.iterations
        self.view_form["iteration"].adapt((1, passes), automatic=passes)
        applies = {
            "iteration": passes > 1 and controller.settings.voters == "gradient",
            "projection": not controller.data.is_flat,
            "composite": controller.volume.has_channels,
        }
        self.view_form.leave_out(name for name in applies if not applies[name])
        self._show_box()

    def show_view_settings(self, changed: set[str]) -> None:
        self._show_box()
        self._show_details()
        self.viewer.refresh()

    def show_mode(self) -> None:
        if self.mode:
            self.controller.view.edit(three_d=False)
            self.controller.point_at(None)

    def show_result(self) -> None:
        result = self.controller.result
        if result is None:
            return
        self.results.display(result, self.controller.counted_all)
        highest = highest_plotted(result.candidates.scores)
        self.form["threshold"].adapt((0, highest), automatic=min(result.candidates.automatic_threshold, highest))
        self.form["radius"].adapt(automatic=result.detection.radius)
        self.form["radius_z"].adapt(automatic=result.detection.radius_z)
        self._show_details()
        self.viewer.refresh()

    def _show_box(self) -> None:
        self.box_row.display(self.controller.box)
        self.confine.setVisible(self.controller.box is not None)
        is_confined = self.controller.settings.box is not None
        self.confine.setText("Detect in the whole volume" if is_confined else "Detect only inside the box")

    def _show_details(self) -> None:
        controller = self.controller
        if controller.result is not None:
            self.results.display_details(controller.result, controller.box, controller.volume.measured, self._unit())

    # What the user does

    def _toggle_confinement(self) -> None:
        if self.controller.settings.box is None:
            self.controller.detect_in_box()
        else:
            self.controller.detect_everywhere()

    def _go_to_centre(self, row: int) -> None:
        if self.controller.result is not None:
            self.controller.view.edit(three_d=False)
            self.viewer.slices.go_to(self.controller.result.detection.centres[row])

    def _hover(self, pane: Pane | None, at: QPointF) -> None:
        if self.controller.data is None:
            return
        volume = self.controller.volume
        voxel = None if pane is None else np.rint(self.viewer.slices.place_at(pane, at)).astype(int)
        if voxel is not None and (voxel.min() < 0 or (voxel >= volume.shape).any()):
            voxel = None
        self.controller.point_at(None if self.mode else voxel)

        if pane is None or voxel is None or pane.normal not in self.viewer.planes:
            kind = volume.voxels.dtype if self.controller.data.colours is None else "colour"
            self.reading.setText(f"{' × '.join(map(str, volume.shape[::-1]))}, {kind}")
        else:
            z, y, x = voxel
            value = format_number(self._value_at(pane, voxel), 5)
            image = self.viewer.outlines.image_in(pane)
            label = 0 if image is None else image.label_at(voxel)
            self.reading.setText(f"z {z}, y {y}, x {x}:  {value}" + (f", in cell {label}" if label else ""))

    def _value_at(self, pane: Pane, voxel: Array) -> float:
        """That of the nearest voxel which was read."""
        plane = self.viewer.planes[pane.normal]
        rows, columns = plane.key.rows_and_columns
        in_plane = (voxel[pane.axes] - (rows.start, columns.start)) // (rows.step, columns.step)
        row, column = in_plane.clip(0, np.subtract(plane.values.shape, 1))
        return float(plane.values[row, column])
