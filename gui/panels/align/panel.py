"""The Align panel: the verdict, over the scans and the evidence for it."""

from functools import partial

from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStackedWidget, QWidget

from voxlume.compute.align.cloud_pair import CloudPair
from voxlume.compute.align.multiway.pipeline import ManyScansResult
from voxlume.compute.align.pipeline import FolderResult, FrameFolder, PairResult
from voxlume.compute.align.settings import MOTIONS, AlignSettings
from voxlume.compute.figure.charts import Chart
from voxlume.compute.model.data import Mesh
from voxlume.compute.model.notes import Notes
from voxlume.compute.model.settings import Spec, specs
from voxlume.compute.model.sources import FileSource, Source
from voxlume.compute.workflow.jobs import JOBS
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.panels.align.distance_evidence import DistanceEvidence
from voxlume.gui.panels.align.evidence import Evidence
from voxlume.gui.panels.align.link_table import LinkTable, OpenPairBar
from voxlume.gui.panels.align.pair_table import PairEditor
from voxlume.gui.panels.align.pose_section import PoseSection
from voxlume.gui.panels.align.rival_bar import RivalBar
from voxlume.gui.panels.align.rows import (
    CYLINDER_ROWS,
    DEPTH_ROWS,
    DISTANCE_ROWS,
    PART_ROWS,
    SETTING_ROWS,
    VIEW_ROWS,
    adapt_to_distances,
    adapt_to_unit,
    adapt_to_voxel,
    rows_left_out,
    view_rows_left_out,
)
from voxlume.gui.panels.align.scan_list import ScanList
from voxlume.gui.panels.align.tools import LASSO_SETTINGS, NUDGE, PAIRS, REGION, Tools
from voxlume.gui.panels.align.view_settings import COLOURINGS, COLOURINGS_OF_MANY
from voxlume.gui.panels.align.viewer import Viewer
from voxlume.gui.panels.clouds.clean_section import CleanSection
from voxlume.gui.panels.clouds.section_row import SectionRow
from voxlume.gui.panels.clouds.tools import LASSO
from voxlume.gui.panels.figure_dialog import FigureSource
from voxlume.gui.panels.panel import Contents, Panel, split
from voxlume.gui.panels.scene_figure import scene_figure
from voxlume.gui.panels.sidebar import send_button
from voxlume.gui.views.layers import contrast_limits
from voxlume.gui.widgets.banners import Banner
from voxlume.gui.widgets.basics import arrange, button, format_number
from voxlume.gui.widgets.classes_row import ClassesRow
from voxlume.gui.widgets.form import Section
from voxlume.gui.widgets.player import Player
from voxlume.gui.widgets.rows import FileRow
from voxlume.kernels.interface import Array

SIDES = {"Source": "The scan that is moved; orange.", "Target": "The scan that stays; blue."}
MOTIONS_OF_MANY = {motion: label for motion, label in MOTIONS.items() if motion != "similarity"}
EVIDENCE_HEIGHT = 135  # pixels, at first
SHOW_MAP, HIDE_MAP = "Map the signed distances", "Hide the map of distances"
MAP_HELP = "How far the source lies above or below the target. For scans that lie right already, set Motion to none."
MANY_SCANS_HINT = "Click a link to open its pair, or a ring to select its scan. Drag to orbit, right-drag to pan."


def _file_or_origin(source: Source) -> str:
    return source.path if isinstance(source, FileSource) else f"{source.name}, from {JOBS[source.job].title}"


def _size_in_words(shape: Array | Mesh) -> str:
    return f"{len(shape.faces):,} triangles" if isinstance(shape, Mesh) else f"{len(shape):,} points"


class AlignPanel(Panel):
    controller_type = AlignController
    controller: AlignController
    about = (
        "Finds the turn and shift that lay the source (orange) on the target (blue), from any starting pose, and says "
        "whether to trust it. Open two clouds or meshes, two depth frames, or a folder of frames. If the verdict is bad, "
        "pick pairs. Three or more clouds, a folder of them, or an E57 of several scans are aligned together."
    )

    def build(self) -> Contents:
        self.verdict = Banner()
        self.viewer = Viewer(self.controller)
        self.scene = self.viewer.scene
        self.scene.decorate = self._draw
        self.tools = Tools(self.controller, self.viewer)
        self.tools.shared.finished = lambda: self.set_mode("")
        self.player = Player("Step", "The pose after this many steps.")
        self.player.moved.connect(self._go_to_step)
        self.rivals = RivalBar(self.controller)
        self.evidence = Evidence()
        self.distance_evidence = DistanceEvidence(lambda limit: self.controller.view.edit(signed_limit=limit))
        self.pairs = PairEditor(self.controller)
        self.scan_list = ScanList(self.controller.many)
        self.links = LinkTable(self.controller.many)
        self.open_pair = OpenPairBar(self.controller)
        self._below = QStackedWidget()
        self._below.addWidget(self.evidence)
        self._below.addWidget(self.distance_evidence)
        self._below.addWidget(self.pairs)
        self._below.addWidget(self.links)
        self.controller.many.selection_changed.connect(self._show_many)
        self.controller.many.link_selection_changed.connect(self.scene.update)
        self.controller.pair_changed.connect(self._show_pair)
        self.controller.cleaned_changed.connect(self._show_cleaned)
        self.controller.distance_map.changed.connect(self._show_distances)
        self.controller.track_grew.connect(self._show_growing_track)
        self.controller.rival_changed.connect(self._show_rival)
        self.controller.voxel_found.connect(partial(adapt_to_voxel, self.form))
        self.controller.residuals_changed.connect(self._show_residuals)

        above = self.open_pair, self.verdict, self.rivals
        views = arrange(QWidget(), *above, self.scene, self.player, down=True, gap=0, grow=self.scene)
        return Contents(
            self.scene,
            split(views, self._below, EVIDENCE_HEIGHT),
            self._sections(),
            "Drag to orbit, right-drag to pan, wheel to zoom, double-click to set the pivot.",
            figures=[
                self.verdict,
                self.rivals,
                self.pose.report,
                self.pose.matrix,
                self.links.table,
                self.distance_evidence.statistics,
            ],
            modes=self.tools.modes(),
            buttons=[self.scene.views_button()],
        )

    def _sections(self) -> list[QWidget]:
        self.sides = [FileRow(Spec(kind=str, label=name, help=help), None) for name, help in SIDES.items()]
        for side, row in enumerate(self.sides):
            row.edited.connect(partial(self.controller.replace_scan, side))
        self._swap = button("Swap", self.controller.swap, "Move the other scan.")
        scan_buttons = arrange(
            QWidget(), self._swap, button("Open a folder…", self.wants_folder.emit, "Of scans, or of depth frames.")
        )
        self.send = send_button(self.controller, "sample", "Thin the aligned cloud evenly. No file is written.")
        self.pose = PoseSection(self.controller)
        self.form.use_row("classes", ClassesRow(specs(AlignSettings)["classes"], None))
        self.part = Section("Fit only a part", *self.form.rows_for(*PART_ROWS), folded=True)
        self.clean = CleanSection(self.controller, self.form, self.view_form, "keep_classes", LASSO_SETTINGS)
        self.map_distances = button(SHOW_MAP, self._show_or_hide_map, MAP_HELP)
        self._colouring_without_map = "sides"
        self.distances = Section("Distances", *self.form.rows_for(*DISTANCE_ROWS))
        self.view_form.use_row("limits", self.viewer.limits)
        self.view_form.use_row("section", SectionRow(self.scene))
        self.view_form["colour"].edited.connect(self._colour_by)
        return [
            Section(
                "Scans", *self.sides, self.scan_list, scan_buttons, *self.form.rows_for("motion", "merged_spacing")
            ),
            self.pose,
            arrange(QWidget(), self.map_distances, self.send, down=True),
            self.distances,
            self.clean,
            Section("Settings", *self.form.rows_for(*SETTING_ROWS, *DEPTH_ROWS)),
            self.part,
            Section("View", *self.view_form.rows_for(*VIEW_ROWS)),
        ]

    def _colour_by(self, colouring: str) -> None:
        self.controller.view.edit(colour=colouring, limits=None)

    def _show_or_hide_map(self) -> None:
        if self.controller.distance_map.is_wanted:
            self._colour_by(self._colouring_without_map)
        else:
            self._colouring_without_map = self.controller.view.settings.colour
            self._colour_by("signed")

    def _go_to_step(self, step: int) -> None:
        self.controller.show_step(step)
        self.evidence.mark(step)
        self.viewer.refresh()

    def _draw(self, painter: QPainter) -> None:
        self.viewer.draw(painter)
        self.tools.draw(painter)

    # Following the controller

    def figure(self) -> FigureSource:
        return scene_figure(self.scene)

    def charts(self) -> dict[str, Chart]:
        if self.controller.shows_many:
            return {}
        if self.controller.distance_map.shown is not None:
            return {"the signed distances": self.distance_evidence.plot.chart()}
        evidence = self.evidence
        plots = {
            "the error": evidence.error,
            f"the {evidence.pairs.title.lower()}": evidence.pairs,
            "the distances": evidence.distances,
        }
        return {name: plot.chart() for name, plot in plots.items()}

    def show_data(self, same_files: bool) -> None:
        controller = self.controller
        is_many = controller.shows_many
        is_pair = not (is_many or isinstance(controller.data, FrameFolder))
        self.viewer.show_data(same_files)
        self._colouring_without_map = "sides"  # the earlier one may not suit this data
        self.set_mode("")
        self.tools.shared.forget_points()
        for name in (PAIRS, NUDGE, REGION):
            self.header.modes[name].setEnabled(is_pair and not controller.awaits_target)
            self.header.modes[name].setVisible(not is_many and (controller.has_clouds or name != REGION))
        self.header.modes[LASSO].setVisible(isinstance(controller.data, CloudPair))
        self.clean.setVisible(controller.has_clouds)
        self.pose.setVisible(is_pair)
        self._swap.setVisible(is_pair)
        has_own_files = not is_many and controller.open_pair is None
        self.sides[0].setVisible(has_own_files)
        self.sides[1].setVisible(has_own_files and is_pair)
        self.scan_list.setVisible(is_many)
        self.player.setVisible(not is_many)
        self.open_pair.display()
        self._offer_contents()
        self.form["motion"].offer(MOTIONS_OF_MANY if is_many else MOTIONS)
        self._show_below()
        self.send.setEnabled(not controller.awaits_target)

        for name in ("intrinsics", "depth_scale", "voxel", "region", "tolerance", *CYLINDER_ROWS):
            self.form[name].clear_automatic()
        self.evidence.clear_results(for_pair=is_pair)
        self.rivals.display()
        self.reading.clear()
        self.player.set_steps(0, 0)
        if controller.awaits_target:
            self.verdict.say("This is the source. Now open, drop or send the target.", "info")
        else:
            self.verdict.say("Not aligned yet.", "info")
        if is_many:
            self._show_new_scans()

    def _offer_contents(self) -> None:
        """What can be chosen for the clouds on screen."""
        contents = self.controller.contents
        colourings = dict(COLOURINGS_OF_MANY if self.controller.shows_many else COLOURINGS)
        if not contents.classes and self.controller.view.settings.colour != "classes":
            del colourings["classes"]
        self.view_form["colour"].offer(colourings)
        self.form["classes"].offer(contents.classes)
        self.clean.offer(contents)

    def _show_new_scans(self) -> None:
        scans = self.controller.data.scans
        self.reading.setText(f"{len(scans)} scans, {sum(len(scan.cloud.points) for scan in scans):,} points")
        if self.controller.view.settings.colour not in COLOURINGS_OF_MANY:
            self.controller.view.edit(colour="sides")
        self._show_unit()
        self._show_many()

    def _show_unit(self) -> None:
        for form in (self.form, self.view_form):
            adapt_to_unit(form, self.scene.unit)

    def _show_many(self) -> None:
        self.scan_list.display()
        self.links.display()
        self.viewer.refresh()

    def show_state(self) -> None:
        sources = self.controller.state.sources
        for side, row in enumerate(self.sides):
            row.display(_file_or_origin(sources[side]) if side < len(sources) else None)
        self.form["search"].setEnabled(not self.controller.settings.has_start)
        self.pairs.table.display()
        self.tools.update_prompt()
        self.pose.display()
        self._leave_out_rows()
        settings = self.controller.settings
        self.clean.display(settings)
        if settings.region or settings.classes:
            self.part.fold(False)
        self.viewer.refresh()

    def _leave_out_rows(self) -> None:
        left_out = rows_left_out(self.controller)
        self.form.leave_out(left_out)
        self.part.setVisible(not left_out.issuperset(PART_ROWS))

    def show_view_settings(self, changed: set[str]) -> None:
        self.view_form.leave_out(view_rows_left_out(self.controller))
        if self.controller.shows_many:
            self.scan_list.display()
        self._show_distances()

    def _show_distances(self) -> None:
        """It refreshes the view too."""
        controller = self.controller
        distance_map = controller.distance_map
        self.distances.setVisible(distance_map.is_wanted)
        self.map_distances.setVisible(controller.pair is not None)
        self.map_distances.setText(HIDE_MAP if distance_map.is_wanted else SHOW_MAP)
        self.map_distances.setEnabled(not controller.awaits_target)
        if distance_map.shown is None:
            self.distance_evidence.clear()
        else:
            self.distance_evidence.display(distance_map.shown, distance_map.limit, self.scene.unit)
            adapt_to_distances(self.form, distance_map.shown.distances)
            self.view_form["signed_limit"].adapt(automatic=distance_map.shown.automatic_limit)
        self._show_below()
        self.viewer.refresh()

    def _show_cleaned(self) -> None:
        self.clean.display_outcome(*self.controller.cleaned)
        self.viewer.refresh()

    def go_back(self) -> None:
        if self.mode or self.controller.open_pair is None:
            super().go_back()
        else:
            self.controller.many.close_pair()

    def hint(self) -> str:
        return MANY_SCANS_HINT if self.controller.shows_many else super().hint()

    def show_mode(self) -> None:
        self.tools.begin(self.mode)
        self._show_below()

    def _show_below(self) -> None:
        evidence = self.distance_evidence if self.controller.distance_map.is_wanted else self.evidence
        for_one_pair = self.pairs if self.mode == PAIRS else evidence
        self._below.setCurrentWidget(self.links if self.controller.shows_many else for_one_pair)

    def _show_pair(self) -> None:
        pair = self.controller.pair
        assert pair is not None
        self.viewer.show_new_points()
        self._show_unit()
        self.tools.shared.forget_points()
        self._show_distances()
        self.view_form.display(self.controller.view.settings)  # the section's sliders span these points
        if pair.camera is None:
            self._offer_contents()
            self.form["region"].adapt(automatic=tuple(pair.bounds.ravel().tolist()))
            self._leave_out_rows()
            self.reading.setText(" and ".join(map(_size_in_words, pair.clouds.shapes)))
            return
        self._read_out_depth(*contrast_limits(pair.scans[-1].cloud.points[:, 2]))
        self._show_automatic(pair.camera.notes)

    def _show_automatic(self, notes: Notes) -> None:
        for name, value in notes.automatic.items():
            self.form[name].adapt(automatic=value)

    def _read_out_depth(self, near: float, far: float) -> None:
        self.reading.setText(f"Depth {format_number(near, 3)} to {format_number(far, 3)} m")

    def show_result(self) -> None:
        result = self.controller.result
        if isinstance(result, PairResult):
            self._show_alignment(result)
        elif isinstance(result, ManyScansResult):
            self._show_result_of_many(result)
        elif isinstance(result, FolderResult):
            self._show_track(result)
        self.player.set_steps(self.controller.last_step, self.controller.step)
        self.player.setVisible(self.controller.last_step > 0)
        self.evidence.mark(self.controller.step)

    def _show_alignment(self, result: PairResult) -> None:
        self.verdict.say(result.alignment.message, "good" if result.alignment.trusted else "warning")
        self.evidence.display_alignment(result.alignment)
        if "voxel" in result.notes.automatic:  # a scale can change it
            adapt_to_voxel(self.form, result.notes.automatic["voxel"])
        self.pairs.table.display()
        self.pose.display()
        self.open_pair.display()
        self._show_distances()
        self._show_rival()

    def _show_result_of_many(self, result: ManyScansResult) -> None:
        self.verdict.say(result.message, "good" if result.alignment.trusted else "warning")
        adapt_to_voxel(self.form, result.search.voxel)
        self.clean.display_outcome([scan.stays for scan in result.search.cleaned], result.notes.automatic)
        self.viewer.many.place()
        self._show_many()
        self.viewer.refit()

    def _show_rival(self) -> None:
        self.rivals.display()
        self.viewer.refresh()
        self.viewer.refit()

    def _show_track(self, result: FolderResult) -> None:
        trajectory = result.trajectory
        self.verdict.say(trajectory.message, "good" if trajectory.trusted else "warning")
        self.evidence.display_trajectory(trajectory)
        self._show_automatic(result.notes)
        self._show_frames()

    def _show_growing_track(self) -> None:
        self.verdict.say("This is the track so far. Its loops are closed at the end.", "info")
        self.evidence.clear_results(for_pair=False)
        self.player.set_steps(0, 0)
        self._show_frames()

    def _show_frames(self) -> None:
        assert self.controller.track is not None
        self._read_out_depth(*self.controller.track.depth_range)
        self.viewer.show_new_points()

    def _show_residuals(self) -> None:
        result = self.controller.result
        residuals = self.controller.residuals
        assert isinstance(result, PairResult) and residuals is not None
        self.evidence.display_distances(residuals.probe_distances, result.alignment.inlier_distance)
        if self.controller.view.settings.colour == "distance":
            self.viewer.refresh()
        else:
            self.scene.update()
