"""The Vote panel: the volume with its cells, beside their count and scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QWidget

from voxlume.compute.detect.detection import Candidates
from voxlume.compute.detect.inputs import length_unit_text
from voxlume.compute.detect.measure.measurements import RING_PIXELS
from voxlume.compute.figure.channels import by_channel
from voxlume.compute.figure.charts import Chart
from voxlume.compute.io.tables.centres import READ_SUFFIXES
from voxlume.compute.model.settings import specs
from voxlume.gui.panels.channel_list import ChannelList
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.panels.detect.figure import slices_figure
from voxlume.gui.panels.detect.polygon_tool import POLYGON_HINT
from voxlume.gui.panels.detect.results import Results
from voxlume.gui.panels.detect.scores_page import highest_plotted
from voxlume.gui.panels.detect.selected_cell import SelectedCell
from voxlume.gui.panels.detect.tools import Tools
from voxlume.gui.panels.detect.view_settings import ViewSettings
from voxlume.gui.panels.detect.viewer import Viewer
from voxlume.gui.panels.detect.voxel_size_row import VoxelSizeRow
from voxlume.gui.panels.figure_dialog import FigureSource
from voxlume.gui.panels.header import Switch
from voxlume.gui.panels.panel import Contents, Panel, split
from voxlume.gui.panels.part_rows import PartRows
from voxlume.gui.panels.scene_figure import scene_figure
from voxlume.gui.panels.view_state import Cameras
from voxlume.gui.views.panes import Pane
from voxlume.gui.widgets.basics import action, arrange, button, format_number
from voxlume.gui.widgets.form import Section
from voxlume.gui.widgets.player import Player
from voxlume.gui.widgets.rows import NumberRow
from voxlume.kernels.interface import Array

RESULTS_WIDTH = 262  # pixels, at first
RADIUS_SLIDER_PIXELS = (1.5, 80)  # from the smallest cell that can be voted for to a very large one
MOST_READ_CHANNELS = 6  # whose values the line of readings has room for


class DetectPanel(Panel):
    controller_type = DetectController
    controller: DetectController
    about = (
        "Finds, counts and outlines cells. Each voxel votes for the centre of its cell, aimed by a small network or by "
        "the gradient, and Show makes that visible. If the outlines do not fit the cells, set the radius. Then correct "
        "single cells with Edit. Under Measure, plot any measurement and drag a gate to count the positive cells."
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

        help_text = "The channel that the cells are found in. All channels are measured."
        self.parts = PartRows(controller, "Find cells in", help_text, self.form["all_times"])
        self.form["all_times"].edited.connect(self._show_time_page)

        self._plotted_candidates: Candidates | None = None
        self.results = Results(controller, self.form.rows_for("threshold", "known", "known_unit"))
        self.selected = SelectedCell(controller, self.viewer, self.results, tools)
        self.results.measurements.drag_ended.connect(self.selected.mark)
        controller.time_points.cells_found.connect(self._show_time_points)

        views = arrange(QWidget(), self.viewer, self.stepper, self.parts.time_bar, down=True, gap=0)
        heading = self.results.heading
        return Contents(
            slices,
            split(views, self.results, RESULTS_WIDTH, down=False),
            self._sections(),
            "Click to move the crosshair, wheel to step, Ctrl+wheel to zoom, drag to pan.",
            figures=[heading.count, heading.positive, heading.accuracy],
            modes=tools.modes(),
            switches=[Switch("three_d", "3", "cube")],
        )

    def _sections(self) -> list[QWidget]:
        self.voxel_size = VoxelSizeRow(self.controller)
        self.channels = ChannelList(self.controller.channels)
        self.box_row = NumberRow(specs(ViewSettings)["box"], None)
        self.box_row.edited.connect(self.controller.set_box)
        self.confine = button(
            "", self._toggle_confinement, "Tune on a box, which is quick, and then run the whole volume."
        )
        polygon = button("Draw a polygon to count in", lambda: self.set_mode("Polygon"), POLYGON_HINT)
        self._counting = Section("Counting in a part", self.box_row, self.confine, polygon, folded=True)
        self._measuring = Section("Measuring", *self.form.rows_for("ring_width"))
        size_rows = self.form.rows_for("radius", "radius_z", "polarity")
        view_rows = self.view_form.rows_for("shown", "iteration", "opacity", "colour_map", "centres", "projection")
        return [
            Section("Cells", *self.parts.widgets, *size_rows, self.voxel_size),
            Section("Voting", *self.form.rows_for("voters", "blur", "cone_angle", "iterations")),
            Section("View", self.channels, *view_rows),
            self._measuring,
            self._counting,
        ]

    def figure(self) -> FigureSource:
        if self.current_view() is self.viewer.scene:
            return scene_figure(self.viewer.scene)
        return slices_figure(self.controller, self.viewer)

    def charts(self) -> Mapping[str, Chart]:
        return self.results.charts()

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
        self.results.clear_results(same_files)
        self._hover(None, QPointF())
        self.stepper.setVisible(not data.is_flat)
        self.stepper.set_steps(volume.shape[0] - 1, self.viewer.slices.crosshair[0])
        self.header.switches["three_d"].setEnabled(not data.is_flat)

        titles = [style.name for style in volume.file_styles]
        default_channel = "All colours" if data.default_channel is None else data.default_channel
        self.parts.set_parts(volume.shape[0], titles, data.volume.times, default_channel)
        if not same_files:
            self.selected.clear()
        if not (same_files and self.controller.runs_all_times):
            for name in ("radius", "radius_z", "threshold"):
                self.form[name].clear_automatic()
        self.box_row.adapt(automatic=(0, 0, 0, *volume.shape))

    def show_state(self) -> None:
        controller = self.controller
        unit = length_unit_text(controller.data, controller.settings)
        self.parts.display()
        self.voxel_size.display()
        self.viewer.slices.unit = unit
        self.viewer.slices.set_extent(controller.volume.shape, controller.spacing)
        smallest, largest = np.multiply(RADIUS_SLIDER_PIXELS, controller.spacing[2]).tolist()
        for name in ("radius", "radius_z"):
            self.form[name].adapt((smallest, largest), unit)
        self.form["ring_width"].adapt(unit=unit, automatic=RING_PIXELS * controller.spacing[2])

        has_known_list = (controller.settings.known or "").lower().endswith(READ_SUFFIXES)
        matter = {"radius_z": not controller.data.is_flat, "known_unit": has_known_list}
        self.form.leave_out(name for name in matter if not matter[name])

        passes = controller.settings.iterations
        self.view_form["iteration"].adapt((1, passes), automatic=passes)
        applies = {
            "iteration": passes > 1 and controller.settings.voters == "gradient",
            "projection": not controller.data.is_flat,
        }
        self.view_form.leave_out(name for name in applies if not applies[name])
        self._show_box()
        self.results.display_state()
        self.selected.mark()

    def show_view_settings(self, changed: set[str]) -> None:
        view = self.controller.view.settings
        self.channels.display(self.controller.channels.styles, by_channel(view.limits))
        self._measuring.setVisible(view.tab != "scores")
        self._show_box()
        if changed & {"box", "tab"}:
            self.results.display_state()
            self.results.display()
            self.selected.mark()
        self.viewer.refresh()

    def show_mode(self) -> None:
        self.viewer.open_polygon = []
        self.viewer.slices.redraw()
        if self.mode:
            self.controller.view.edit(three_d=False)
            self.controller.point_at(None)
        if self.mode == "Box":
            self._counting.fold(False)

    def show_result(self) -> None:
        result = self.controller.result
        if result is None:
            return
        self.results.display()
        if result.candidates is not self._plotted_candidates:
            self._plotted_candidates = result.candidates
            highest = highest_plotted(result.candidates.scores)
            self.form["threshold"].adapt((0, highest), automatic=min(result.candidates.automatic_threshold, highest))
            self.form["radius"].adapt(automatic=result.detection.radius)
            self.form["radius_z"].adapt(automatic=result.detection.radius_z)
        self.selected.mark()
        self.viewer.refresh()

    def _show_time_points(self) -> None:
        if self.controller.data is not None:
            self.results.display_time_points()
            self.selected.mark()

    def _show_box(self) -> None:
        self.box_row.display(self.controller.box)
        self.confine.setVisible(self.controller.box is not None)
        is_confined = self.controller.settings.box is not None
        self.confine.setText("Detect in the whole volume" if is_confined else "Detect only inside the box")

    # What the user does

    def _show_time_page(self, all_times: bool) -> None:
        if all_times:
            self.controller.view.edit(tab="time")

    def _toggle_confinement(self) -> None:
        if self.controller.settings.box is None:
            self.controller.detect_in_box()
        else:
            self.controller.detect_everywhere()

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
            values = [format_number(value, 5) for value in self._values_at(pane, voxel)[:MOST_READ_CHANNELS].tolist()]
            text = f"z {z}, y {y}, x {x}:  {'  '.join(values)} {volume.channels.value_unit}".strip()
            image = self.viewer.outlines.image_in(pane)
            label = 0 if image is None else image.label_at(voxel)
            self.reading.setText(
                text if image is None or not label else f"{text}, in cell {image.result.cells.columns['id'][label - 1]}"
            )

    def _values_at(self, pane: Pane, voxel: Array) -> Array:
        """Those of the nearest voxel which was read."""
        plane = self.viewer.planes[pane.normal]
        rows, columns = plane.key.rows_and_columns
        in_plane = (voxel[pane.axes] - (rows.start, columns.start)) // (rows.step, columns.step)
        row, column = in_plane.clip(0, np.subtract(plane.values.shape[:2], 1))
        return np.asarray(plane.values[row, column])
