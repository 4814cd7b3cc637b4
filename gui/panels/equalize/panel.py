"""The Equalize panel: the picture before and after, over their histograms."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from voxlume.compute.figure.channels import ChannelStyle, by_channel
from voxlume.compute.figure.charts import Chart
from voxlume.compute.io.channel_values import IntensityRescale
from voxlume.compute.model.data import Volume
from voxlume.compute.model.settings import matters
from voxlume.gui.panels.channel_display import CHANNEL_SETTINGS
from voxlume.gui.panels.channel_list import ChannelList
from voxlume.gui.panels.equalize.controller import EqualizeController
from voxlume.gui.panels.equalize.figure import equalize_figure
from voxlume.gui.panels.equalize.histograms import Histograms, histogram_chart
from voxlume.gui.panels.equalize.region import draw_region, region_gesture
from voxlume.gui.panels.figure_dialog import FigureSource
from voxlume.gui.panels.header import Mode, Switch
from voxlume.gui.panels.panel import Contents, Panel, split
from voxlume.gui.panels.part_rows import PartRows
from voxlume.gui.panels.sidebar import send_button
from voxlume.gui.views.compare import CompareView
from voxlume.gui.views.gestures import Gesture, Handler
from voxlume.gui.views.panes import Pane
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.basics import action, arrange, format_number, label, tool_button
from voxlume.gui.widgets.form import Section
from voxlume.gui.widgets.player import Player
from voxlume.kernels.interface import Array

HISTOGRAMS_HEIGHT = 176  # pixels, at first
REGION_HINT = "Drag a rectangle whose histogram sets the table; drag it or its corners; click outside to remove it."


class EqualizePanel(Panel):
    controller_type = EqualizeController
    controller: EqualizeController
    about = (
        "Spreads an image's values over the whole range, so that faint detail shows. Equalize uses one table for the "
        "whole image; Adaptive uses one for each tile, and suits uneven light. The original file is never changed."
    )

    def build(self) -> Contents:
        self.view = CompareView()
        self.view.moved.connect(self._tell_visible_part)
        self.view.hovered.connect(self._read_out)
        self.view.decorate = self._draw_region

        self.slices = Player("Slice", "The slice of the stack that is shown.", rests_at_end=False)
        self.slices.hide()
        self.slices.moved.connect(lambda index: self.controller.view.edit(slice=index))

        self.histograms = Histograms()
        self.histograms.end_moved.connect(self.controller.move_stretch_end)
        self.controller.statistics_changed.connect(self._show_statistics)

        help_text = "All channels, each with a table of its own, or just one."
        self.parts = PartRows(self.controller, "Channel", help_text, self.form["all_times"])
        self.channels = ChannelList(self.controller.channels, self.controller.set_channel_limits)
        pictures = arrange(QWidget(), self.view, self.slices, self.parts.time_bar, down=True, gap=0)
        return Contents(
            self.view,
            split(pictures, self.histograms, HISTOGRAMS_HEIGHT),
            self._sections(),
            "Wheel to zoom, drag to pan.",
            modes=[Mode("Region", "R", "box", REGION_HINT, self._region_tool)],
            switches=[Switch("split", "S", "split")],
            buttons=[tool_button(action(self, "Zoom to pixels", self._zoom_to_pixels, "1", "pixels"))],
        )

    def _sections(self) -> list[QWidget]:
        rows_for = self.form.rows_for
        self._meaning_of_limits = label(style="dim")
        self._channel_section = Section("Channels", self._meaning_of_limits, self.channels)
        self.send = send_button(self.controller, "detect", "Find cells in the equalized copy. No file is written.")
        self._more = Section("More", *rows_for("bins"), folded=True)
        contrast = Section(
            "Contrast",
            *self.parts.widgets,
            *rows_for("method", "reference", "clip_limit", "tiles", "low", "high", "gamma", "strength"),
            *rows_for("per_frame", "per_slice", "color", "saturation", "widen_chroma"),
            self.send,
        )
        counted = Section("Pixels that count", *rows_for("ignore_black", "black_level", "region"))
        return [contrast, self._channel_section, counted, Section("View", *self.view_form.rows_for("log")), self._more]

    def show_data(self, same_files: bool) -> None:
        data = self.controller.data
        picture = data.picture
        applies = {
            "color": picture.rgb,
            "saturation": picture.rgb,
            "widen_chroma": picture.rgb and picture.data.dtype == np.uint16,
            "per_slice": len(picture.slices) > 1,
            "per_frame": data.time_lapse is not None,
        }
        self.form.leave_out(name for name in applies if not applies[name])
        self.form["region"].adapt(automatic=(0, 0, *picture.shape[:2]))
        styles = self.controller.channels.file_styles
        is_one_picture = picture.rgb or len(styles) == 1
        times = data.original.times if isinstance(data.original, Volume) else 1
        self.parts.set_parts(
            len(picture.slices), [""] if is_one_picture else [style.name for style in styles], times, "All"
        )
        self.slices.setVisible(len(picture.slices) > 1)
        self.slices.set_steps(len(picture.slices) - 1, self.controller.slice_index)

        self.view.set_extent((1, *picture.shape[:2]))
        if not same_files:  # otherwise the earlier picture stays until the next, so that playing does not flicker
            self.histograms.clear_results()
            self.view.before.clear()
            self.view.after.clear()
            self._channel_section.fold(picture.rgb and picture.data.itemsize == 1)
            self.view.fit()
        self._tell_visible_part()
        self._read_out(None, QPointF())

    def show_state(self) -> None:
        settings = self.controller.settings
        self.parts.display()
        self._show_channels()
        self._more.setVisible(settings.method == "clahe" and self.controller.data.picture.data.itemsize > 1)
        if not matters(settings, "region"):
            self.set_mode("")

    def show_view_settings(self, changed: set[str]) -> None:
        self.view.set_split(self.controller.view.settings.split)
        self.view.redraw()
        if self.slices.value != self.controller.slice_index:
            self.slices.set_steps(self.slices.last, self.controller.slice_index)
        if changed & {"log", *CHANNEL_SETTINGS}:
            self._show_statistics()

    def show_mode(self) -> None:
        if self.mode:
            self.controller.allow_region()
        self.view.redraw()

    def show_result(self) -> None:
        shown = self.controller.shown
        if shown is not None:
            unit = self.controller.file_channels.value_unit
            self.view.captions = (
                self._caption("Before", shown.before_styles, unit),
                self._caption("After", shown.after_styles),
            )
            self.view.display(shown.before, shown.after, shown.preview.rows_and_columns)
            self._show_channels()

    def _caption(self, name: str, styles: Sequence[ChannelStyle], unit: str = "") -> str:
        """It also says which values are black and white, if all channels agree and they are not just those of a byte."""
        spans = {style.span for style in styles}
        if len(spans) > 1 or spans == {(0, 255)}:
            return name
        black, white = spans.pop()
        return f"{name}  {format_number(black)} to {format_number(white)} {unit}".strip()

    def _show_channels(self) -> None:
        controller = self.controller
        channels = controller.equalized_channels
        if controller.stretches_each_channel:
            meaning = "The stretch's black and white points"
            own = by_channel(controller.settings.limits)
            ends = {} if controller.statistics is None else controller.statistics.stretch_ends
            automatic = {channels.start + plane: span for plane, span in ends.items() if plane >= 0}
        else:
            meaning = "How the original is shown"
            own = by_channel(controller.view.settings.limits)
            before = () if controller.shown is None else controller.shown.before_styles
            automatic = {channel: style.span for channel, style in zip(channels, before, strict=False)}
        spans = automatic | own
        styles = [
            style._replace(span=spans.get(channel, style.span))
            for channel, style in enumerate(controller.channels.styles)
        ]
        if len(channels) == 1:
            styles[channels.start] = styles[channels.start]._replace(is_shown=True)
        unit = controller.file_channels.value_unit
        self._meaning_of_limits.setText(f"{meaning}, in {unit}" if unit else meaning)
        self.channels.display(styles, own, only=channels.start if len(channels) == 1 else None)

    def _show_statistics(self) -> None:
        controller = self.controller
        self._show_channels()
        if controller.statistics is not None:
            self.histograms.display(
                controller.statistics, self.controller.equalized_styles, controller.view.settings.log
            )

    def figure(self) -> FigureSource:
        return equalize_figure(self.controller, self.view.panes[0])

    def charts(self) -> dict[str, Chart]:
        statistics = self.controller.statistics
        if statistics is None:
            return {}
        styles = self.controller.equalized_styles
        return {
            "the histogram before": histogram_chart(
                statistics.before, styles, self.controller.file_channels.value_unit
            ),
            "the histogram after": histogram_chart(statistics.after, styles, ""),
        }

    def _tell_visible_part(self) -> None:
        self.controller.look_at(self.view.panes[0].visible())

    def _zoom_to_pixels(self) -> None:
        self.view.zoom(self.view.per_pixel * self.devicePixelRatioF())

    def _read_out(self, pane: Pane | None, at: QPointF) -> None:
        if self.controller.data is not None:
            picture = self.controller.data.picture
            about_picture = f"{picture.shape[1]} × {picture.shape[0]}, {picture.data.dtype}"
            self.reading.setText(self._values_at(pane, at) or about_picture)

    def _values_at(self, pane: Pane | None, at: QPointF) -> str:
        """Those of the nearest pixel that was rendered. Empty outside the picture."""
        if pane is None or self.controller.shown is None:
            return ""
        preview = self.controller.shown.preview
        rows, columns = preview.rows_and_columns
        _, y, x = np.rint(pane.to_voxels(at)).astype(int).tolist()
        if not (rows.start <= y < rows.stop and columns.start <= x < columns.stop):
            return ""
        row = (y - rows.start) // rows.step
        column = (x - columns.start) // columns.step

        def in_words(values: Array, scale: IntensityRescale) -> str:
            numbers = (format_number(value, 5) for value in scale.real(np.ravel(values[row, column])).tolist())
            return " ".join((*numbers, scale.unit)).strip()

        place = f"x {columns.start + column * columns.step}, y {rows.start + row * rows.step}"
        before = in_words(preview.before, self.controller.data.picture.scale)
        return f"{place}:  {before}  →  {in_words(preview.after, IntensityRescale())}"

    def _region_tool(self, press: Gesture) -> Handler | None:
        pane = self.view.pane_at(press.start)
        if pane is None or not press.left or self.view.on_divider(press.start):
            return None
        region = self.controller.settings.region
        return region_gesture(pane, press, region, lambda region: self.controller.edit(region=region))

    def _draw_region(self, painter: QPainter, pane: Pane) -> None:
        settings = self.controller.settings
        if settings.region and matters(settings, "region"):
            draw_region(painter, pane, settings.region, with_handles=bool(self.mode))

    def confirm_export(self, path: str) -> bool:
        lost = self.controller.losses_in(path)
        advice = "" if path.lower().endswith((".tif", ".tiff")) else " TIFF keeps the most."
        return not lost or dialogs.agree(self, f"In this format {' and '.join(lost)}.{advice}", "Export anyway")
