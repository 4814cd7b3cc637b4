"""The Sample panel: the clouds with their samples, over the evidence of how well those cover them."""

import numpy as np
from PySide6.QtWidgets import QWidget

from voxlume.compute.figure.charts import Chart
from voxlume.compute.geometry.reference_system import length_unit, unit_of_coordinates
from voxlume.compute.model.settings import Spec, specs
from voxlume.compute.sample.preview import METHODS
from voxlume.compute.sample.settings import DEFAULT_COUNT, GOALS
from voxlume.gui.panels.clouds.class_colours import class_legend
from voxlume.gui.panels.clouds.clean_section import CleanSection
from voxlume.gui.panels.clouds.section_row import SectionRow
from voxlume.gui.panels.figure_dialog import FigureSource
from voxlume.gui.panels.panel import Contents, Panel, split
from voxlume.gui.panels.sample.controller import SampleController, ViewSettings, covering_radius
from voxlume.gui.panels.sample.display import BY_SAMPLES, limits_of_staying
from voxlume.gui.panels.sample.evidence import Evidence
from voxlume.gui.panels.sample.tools import FIRST_POINT, Tools
from voxlume.gui.panels.scene_figure import scene_figure
from voxlume.gui.panels.sidebar import send_button
from voxlume.gui.views.camera import VIEWS
from voxlume.gui.views.layers import PointLayer
from voxlume.gui.views.scene import SceneView
from voxlume.gui.widgets.basics import arrange, format_number, label
from voxlume.gui.widgets.colours import ORANGE
from voxlume.gui.widgets.form import Section
from voxlume.gui.widgets.player import Player
from voxlume.gui.widgets.range_row import RangeRow
from voxlume.gui.widgets.rows import ChoiceRow

GOAL = Spec(
    kind=str,
    label="Sample by",
    help="What says when to stop.",
    choices={"count": "Count", "fraction": "Percentage", "spacing": "Spacing"},
)
EVIDENCE_HEIGHT = 135  # pixels, at first
SPACING_SLIDER = (1 / 2000, 1 / 4)  # of the cloud's diagonal: from millions of samples to a handful

# Samples are drawn larger than the cloud's points, and the more so the fewer they are.
FEW_AND_MANY_SAMPLES = (100, 30_000)
THEIR_SIZES = (3.2, 1.0)
LARGER_WHEN_ALONE = 1.3
CLOUD_BRIGHTNESS = 0.8  # so that the samples stand out


class SamplePanel(Panel):
    controller_type = SampleController
    controller: SampleController
    about = (
        "Thins a cloud evenly: each new point is the one farthest from all picked before. The covering radius is the "
        "furthest that any point lies from a sample, so smaller is better. The first picks of a run are a sample too."
    )

    def build(self) -> Contents:
        self.scene = SceneView(self.controller.worker)
        self.tools = Tools(self.controller, self.scene)
        self.tools.shared.finished = lambda: self.set_mode("")
        self.player = Player("Pick", "Shows the picks up to this one.", first=1, log=True)
        self.player.moved.connect(self._show_layers)
        self.evidence = Evidence(self.controller.compare)
        self._cloud_layers: list[PointLayer] = []
        self._sample_layers: list[PointLayer] = []
        self.controller.colours_changed.connect(self._show_layers)
        self.controller.comparison_changed.connect(self._show_comparison)

        views = arrange(QWidget(), self.scene, self.player, down=True, gap=0, grow=self.scene)
        return Contents(
            self.scene,
            split(views, self.evidence, EVIDENCE_HEIGHT),
            self._sections(),
            "Drag to orbit, right-drag to pan, wheel to zoom, double-click to set the pivot.",
            figures=[self.summary],
            modes=self.tools.modes(),
            buttons=[self.scene.views_button()],
        )

    def _sections(self) -> list[QWidget]:
        self.goal = ChoiceRow(GOAL, "count")
        self.goal.edited.connect(self.controller.change_goal)
        self.form["fraction"].factor = 100
        self.form["fraction"].adapt(unit="%")
        self.summary = label(style="dim", wrap=True)
        self.send = send_button(
            self.controller, "align", "The samples become the source there, and the next that are sent the target."
        )
        self.colouring = ChoiceRow(specs(ViewSettings)["colour"], "file")
        self.colouring.edited.connect(lambda colouring: self.controller.view.edit(colour=colouring, limits=None))
        self.view_form.use_row("limits", RangeRow(specs(ViewSettings)["limits"]))
        self.view_form.use_row("section", SectionRow(self.scene))
        self.clean = CleanSection(self.controller, self.form, self.view_form, "classes", ["lassos"])

        samples = [
            self.form["surface"],
            self.goal,
            *self.form.rows_for(*GOALS),
            self.summary,
            *self.form.rows_for("start", "crop", "order"),
            self.send,
        ]
        view = self.view_form.rows_for(
            "colour_map", "limits", "cloud", "samples", "section", "perspective", "point_size", "shading"
        )
        return [
            Section("Samples", *samples),
            self.clean,
            Section("View", self.view_form["method"], self.colouring, *view),
            Section("For training sets", *self.form.rows_for("pad", "normalize", "format"), folded=True),
        ]

    def figure(self) -> FigureSource:
        return scene_figure(self.scene)

    def charts(self) -> dict[str, Chart]:
        return {"the covering radius": self.evidence.plot.chart()}

    def show_data(self, same_files: bool) -> None:
        clouds = self.controller.clouds
        sampled = self.controller.sampled.clouds
        self._cloud_layers = [
            PointLayer(local, surface=clouds.meshes.get(index), cloud=sampled[index])
            for index, local in enumerate(clouds.local)
        ]
        self._sample_layers = []
        self.tools.shared.forget_points()
        self.header.modes[FIRST_POINT].setVisible(len(sampled) == 1)  # the setting is for all the clouds
        if self.mode == FIRST_POINT:
            self.set_mode("")
        self.scene.unit = unit_of_coordinates(sampled[0])
        self.form["crop"].adapt(unit=self.scene.unit or "units")
        self.form["spacing"].adapt(unit=length_unit(sampled[0]) or "units")
        self.clean.offer(clouds.contents)
        self.colouring.offer(clouds.colourings)
        self.summary.clear()
        self.reading.setText(f"{self.controller.point_count:,} points")

        largest = max(len(local.points) for local in clouds.local)
        diagonal = clouds.diagonal
        self.form["count"].adapt((1, max(largest, 2)), automatic=DEFAULT_COUNT)
        self.form["spacing"].adapt(tuple(diagonal * share for share in SPACING_SLIDER))
        self.form["crop"].adapt(automatic=tuple(clouds.bounds.ravel().tolist()))
        self.scene.layers = [*self._cloud_layers]
        self.view_form.display(self.controller.view.settings)  # the section's sliders span these points
        if not same_files:
            self.scene.turn_to(VIEWS["Oblique"])

    def show_state(self) -> None:
        self.goal.display(self.controller.goal)
        unused = set(GOALS) - {self.controller.goal}
        if not self.controller.data.surfaces:
            unused.add("surface")
        if not (self.controller.clouds.contents.classes or self.controller.settings.classes):
            unused.add("classes")
        self.form.leave_out(unused)
        self.clean.display(self.controller.settings)

    def show_view_settings(self, changed: set[str]) -> None:
        colouring = self.controller.colouring
        self.scene.settings = self.controller.view.settings
        self.colouring.display(colouring)
        self.view_form.leave_out(["colour_map", "limits"] if colouring in ("file", "classes", "plain", "cells") else [])
        self._show_layers()

    def show_mode(self) -> None:
        self.tools.begin(self.mode)

    def show_result(self) -> None:
        result = self.controller.result
        assert result is not None
        picks = self.controller.picks
        counts = [len(shown.indices) for shown in picks]
        self._sample_layers = [
            PointLayer(shown.local, lifted=True, cloud=cloud, indices=shown.indices)
            for shown, cloud in zip(picks, result.data.clouds, strict=True)
        ]
        self.clean.display_outcome(self.controller.stays, result.notes.automatic)
        self.player.set_steps(max(counts), max(counts))
        summary = f"{sum(counts):,} samples, covering radius {format_number(covering_radius(result), 3)}"
        self.summary.setText(summary if self.controller.view.settings.method == "farthest" else "")
        self.evidence.display_curves([shown.curve for shown in picks])
        self._show_layers()

    def _show_comparison(self) -> None:
        self.evidence.display_comparison(self.controller.comparison, self.controller.can_ask_for_comparison)

    def _show_colour_scale(self) -> tuple[float, float] | None:
        """Gives its limits as the layers' values count."""
        scale = self.controller.colours.scale
        if scale is None:
            self.scene.colour_scale = None
            return None
        automatic = scale.low, scale.high
        if self.controller.colouring not in BY_SAMPLES:
            automatic = limits_of_staying(self.controller.colours, self.controller.stays)
        self.view_form["limits"].adapt(automatic)
        low, high = self.controller.view.settings.limits or automatic
        self.scene.colour_scale = (scale.title, low, high)
        return low - scale.low, high - scale.low

    def _show_layers(self) -> None:
        controller = self.controller
        view = controller.view.settings
        colours = controller.colours
        span = self._show_colour_scale()
        by_samples = controller.colouring in BY_SAMPLES

        for layer, values, stays in zip(self._cloud_layers, colours.values, controller.stays, strict=True):
            layer.stays = stays
            layer.shows_removed = view.removed
            layer.values = values
            layer.span = span
            layer.box = controller.settings.crop
            layer.brightness = 1 if by_samples or not view.samples else CLOUD_BRIGHTNESS
        for layer, shown, values in zip(self._sample_layers, controller.picks, colours.values, strict=False):
            layer.values = None if view.cloud or values is None else values[shown.indices]
            layer.span = span
            layer.count = self.player.value
            layer.colour = "white" if by_samples else ORANGE
            size = np.interp(np.log(len(shown.indices)), np.log(FEW_AND_MANY_SAMPLES), THEIR_SIZES)
            layer.size = float(size if view.cloud else size * LARGER_WHEN_ALONE)

        self.evidence.mark(self.player.value)
        self.scene.layers = [
            *(self._cloud_layers if view.cloud else ()),
            *(self._sample_layers if view.samples else ()),
        ]
        self.scene.legend = (
            class_legend(controller.clouds.contents.classes) if controller.colouring == "classes" else {}
        )
        self.scene.caption = "" if view.method == "farthest" else f"{METHODS[view.method]}, for comparison"
        self.scene.redraw()
