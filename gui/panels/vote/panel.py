import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF

from voxlume.compute.errors import SettingError
from voxlume.compute.io.options import ReadOptions
from voxlume.compute.order import Source
from voxlume.compute.settings import reset, specs
from voxlume.compute.voting.detector import Detection, spacing_of
from voxlume.compute.voting.files import DETECT, Box, DetectRecipe, Known, finished
from voxlume.compute.voting.scoring import Score
from voxlume.compute.workspace import State
from voxlume.gui.panels.chrome import Parts, split
from voxlume.gui.panels.panel import Export, Panel
from voxlume.gui.panels.vote.exports import exports
from voxlume.gui.panels.vote.look import Look
from voxlume.gui.panels.vote.results import Results, density
from voxlume.gui.panels.vote.stack import Stack
from voxlume.gui.panels.vote.tally import Count, Tally
from voxlume.gui.panels.vote.tools import Tools
from voxlume.gui.panels.vote.viewer import Viewer
from voxlume.gui.views.drawing import unit_text
from voxlume.gui.views.panes import Pane
from voxlume.gui.widgets.basics import action, button, short
from voxlume.gui.widgets.form import Form, Section
from voxlume.gui.widgets.rows import NumberRow
from voxlume.resources import SAMPLES

AFTER_VOTING = ("threshold", "added", "removed", "known")
FIRST_BOX_VOXELS, A_MOMENT = 6e6, 0.3


class VotePanel(Panel):
    job, title, look = DETECT, "Vote", Look()
    about = (
        "Finds and counts round cells. Every voxel on a cell's edge votes in a cone towards its inside, and the votes "
        "pile up at the centre. Check that the circles fit the cells; if not, set the radius. Then correct single cells with Edit."
    )
    sample = State((Source(str(SAMPLES / "nuclei.tif")),), DetectRecipe())
    of_one_input, of_one_scale = ("spacing",), ("radius", "radius_z", "threshold")
    data: Stack
    tally: Tally | None = None
    _asked: tuple[Any, ...] = ()  # what the latest request is for
    _tallied: tuple[Any, ...] = ()  # what the tally is of
    _slow = _chunked = False

    @staticmethod
    def read(sources: Sequence[Source]) -> Stack:
        return Stack(sources[0])

    def recipe_for(self, data: Stack, recipe: DetectRecipe) -> DetectRecipe:
        self.edit_look(box=None, window=None, level=None)
        if not data.lazy:
            return recipe
        depth = min(data.shape[0], 96)
        sides = np.minimum(data.shape, (depth, *[int((FIRST_BOX_VOXELS / depth) ** 0.5)] * 2))
        return replace(recipe, box=(*(corner := (data.shape - sides) // 2), *(corner + sides)))

    def build(self) -> Parts:
        self.viewer, take = Viewer(self.worker, self.in_background), self.form.take
        self.tools, slices = Tools(self), self.viewer.slices
        self.results = Results(self.form["threshold"], lambda value: self.edit(threshold=value))
        self.results.table.chosen.connect(self._jump)
        slices.hovered.connect(self._hover)
        action(self, "Add a centre at the crosshair", lambda: self.tools.add(slices.crosshair), "A")
        action(self, "Delete the centre at the crosshair", self.tools.remove_at_crosshair, "Del")
        self.reading = Form(ReadOptions())
        for name in ("channel", "time"):
            self.reading.rows[name] = row = NumberRow(replace(specs(ReadOptions)[name], slider=(0, 1)), 0)
            row.edited.connect(lambda value, name=name: self._read_other({name: value}))
        self.box_row = NumberRow(specs(Look)["box"], None)
        self.box_row.edited.connect(self.set_box)
        self.confine = button("", self._confine, "Tune on a box, which is quick, and then run the whole volume.")
        looks = self.look_form.take(
            "shown", "iteration", "opacity", "colour_map", "window", "level", "centres", "projection", "composite"
        )
        sections = (
            Section("Cells", *self.reading.take("channel", "time"), *take("radius", "radius_z", "polarity")),
            Section("Voting", *take("blur", "cone_angle", "iterations")),
            Section("View", *looks),
            Section("Volume and check", *take("spacing"), self.box_row, self.confine, *take("known")),
        )
        hint = "Click to move the crosshair, wheel to step, Ctrl+wheel to zoom, drag to pan."
        return Parts(
            slices,
            split(self.viewer, self.results, 262, down=False),
            sections,
            hint,
            self.tools.modes(),
            [("three_d", "3", "cube")],
        )

    def _jump(self, row: int) -> None:
        if self.viewer.found is not None:
            self.edit_look(three_d=False)
            self.viewer.slices.go_to(self.viewer.found.centres[row])

    def _read_other(self, values: dict[str, Any]) -> None:
        source, volume = self.state.sources[0], self.data.volume
        try:
            options = replace(source.options, **values)
        except SettingError as error:
            return self.report("setting", error)
        options = replace(
            options, channel=min(options.channel or 0, volume.channels - 1), time=min(options.time, volume.times - 1)
        )
        self.change(
            replace(self.state, sources=(source._replace(options=options),)), next(iter(values)), (self, *values)
        )
        self.reading.display(options)

    def present(self, same_files: bool) -> None:
        stack, volume, (low, high) = self.data, self.data.volume, self.data.range
        self.tally, self._asked, self._tallied, self._slow = None, (), (), stack.data.size > 8e6
        self.viewer.set_stack(stack, same_files)
        self.results.count.setText("Counting…")
        self.results.details.clear()
        self.results.table.display({})
        counts = {"channel": volume.channels, "time": volume.times}
        for name, count in counts.items():
            self.reading[name].adapt((0, count - 1))
        self.reading.leave_out(name for name, count in counts.items() if count == 1)
        self.form.leave_out(["radius_z"] * (stack.shape[0] == 1))
        self.look_form["window"].adapt(
            ((high - low or 1) / 100, high - low or 1), automatic=stack.span[1] - stack.span[0]
        )
        self.look_form["level"].adapt((low, high), automatic=sum(stack.span) / 2)
        self.form["spacing"].adapt(unit=unit_text(volume.unit), automatic=spacing_of(volume, None))
        self.box_row.adapt(automatic=(0, 0, 0, *stack.shape))
        self.chrome.switches["three_d"].setEnabled(stack.shape[0] > 1)
        self.viewer.slices.set_extent(stack.shape, spacing_of(volume, self.recipe.spacing))

    def count(self) -> Count:
        return Count(self.token, self.data.data, self.recipe, spacing_of(self.data.volume, self.recipe.spacing))

    def restyle(self, changed: set[str]) -> None:
        if "mode" in changed and self.chrome.mode:
            self.edit_look(three_d=False)
        self.viewer.look, self.viewer.box, self.viewer.cone = self.look, self.recipe.box or self.look.box, []
        self.box_row.display(self.viewer.box)
        self.confine.setVisible(self.viewer.box is not None)
        self.confine.setText("Detect in the whole volume" if self.recipe.box else "Detect only inside the box")
        self.look_form.leave_out(
            ["iteration"] * (self.recipe.iterations == 1) + ["composite"] * (self.data.volume.channels == 1)
        )
        self.viewer.refresh()
        self.chrome.view = self.viewer.currentWidget()
        self._describe()
        if changed & {"shown", "iteration"} and self._asked:
            self.refresh()

    def set_box(self, box: Box | None) -> None:
        self.edit_look(box=box)
        if self.recipe.box and self.look.box == box:
            self.edit(box=box) if box else self._confine()

    def _confine(self) -> None:
        """The whole volume gets the radius that was tuned on the box."""
        if (box := self.recipe.box) and (found := self.viewer.found):
            self.edit(box=None, radius=found.radius, radius_z=found.radius_z)
        else:
            self.edit(box=None if box else self.look.box)
        self.edit_look(box=self.look.box if self.recipe.box else None)

    def _adapt(self, count: Count) -> None:
        volume, step = self.data.volume, count.spacing[2]
        unit = unit_text(volume.unit) or ("units" if any(volume.spacing) or count.recipe.spacing else "px")
        self.viewer.slices.unit = unit
        self.viewer.slices.set_extent(self.data.shape, count.spacing)
        self.reading.display(self.state.sources[0].options)
        for name in ("radius", "radius_z"):
            self.form[name].adapt((1.5 * step, 80 * step), unit)
        self.look_form["iteration"].adapt((1, count.recipe.iterations), automatic=count.recipe.iterations)
        self.notices.clear("spacing", "lazy")
        if count.recipe.spacing is None and volume.spacing[0] is None and volume.spacing[2] and self.data.shape[0] > 1:
            self.notices.say(
                "spacing",
                "The file does not say how far apart its slices are, so 1 is taken. Set the voxel size.",
                "warning",
            )
        if self.data.lazy and count.recipe.box:
            text = "This volume is read only where needed. Tune on the box, or draw another."
            self.notices.say("lazy", text, "info", {"Detect in the whole volume": self._confine})

    def compute(self) -> None:
        count, look = self.count(), self.look
        shown = look.shown, (look.iteration or count.recipe.iterations) - 1
        key = reset(count.recipe, AFTER_VOTING), shown
        running = any((self, "work", name) in self.worker.requests for name in ("tally", "chunks"))
        if self._asked[:1] != key[:1]:
            self._adapt(count)
        self.restyle(set())
        if self._tallied == key or (self._chunked and self._tallied[:1] == key[:1]):
            self.withdraw("tally", "chunks")
            self._asked = key
            return self._finish()
        if running and (self._asked == key or (self._chunked and self._asked[:1] == key[:1])):
            return self._finish()
        self._asked, near, slices, start = key, None, self.viewer.slices, time.monotonic()
        if self._slow and self._tallied[:1] != key[:1]:
            near = np.column_stack(([slices.crosshair[0]] * 2, slices.panes[0].corners()))

        def done(tally: Tally | None, chunked: bool = False) -> None:
            self._chunked = chunked or tally is None
            if tally is None:
                if self._asked == key:
                    self.in_background(
                        "chunks",
                        partial(count.in_chunks, self.worker.crew(cluster=True)),
                        partial(done, chunked=True),
                        "Detecting",
                    )
                return
            self.tally, self._tallied = tally, () if tally.partial else key
            self._slow = tally.partial or time.monotonic() - start > A_MOMENT
            self.viewer.set_field(tally.field)
            self._finish()

        self.withdraw("chunks", "cone")
        self.request("tally", lambda engine: count.tallies(engine, *shown, near), done, "Detecting")

    def _finish(self) -> None:
        """The threshold, the edits and the known cells need no voting."""
        state, spacing, tally, shape = self.state, self.count().spacing, self.tally, self.data.shape
        known = state.recipe.known and self.attached(state.recipe.known, lambda path: Known.read(path, shape))
        current = self._tallied[:1] == (reset(state.recipe, AFTER_VOTING),)
        if tally is None:
            return

        def work() -> tuple[Detection, Score | None]:
            found = finished(tally.election, state.recipe, spacing)
            return found, known.score(found) if known and not tally.partial else None

        def done(result: tuple[Detection, Score | None]) -> None:
            found, score = self.viewer.found, self.viewer.score = result
            top = self.results.display(found, tally.election.candidates.scores, score, tally.partial)
            self.form["threshold"].adapt((0, top), automatic=min(tally.election.automatic_threshold, top))
            for name in ("radius", "radius_z"):
                self.form[name].adapt(automatic=getattr(found, name))
            self.restyle(set())
            if current and (known or not state.recipe.known):
                self.succeeded(state)

        self.in_background("finish", work, done)

    def _describe(self) -> None:
        if (found := self.viewer.found) is None:
            return
        unit, flat, box = self.viewer.slices.unit, self.data.shape[0] == 1, self.viewer.box
        inside, dense = density(found, box or (0, 0, 0, *self.data.shape), unit, flat)
        edits = len(self.recipe.added) + len(self.recipe.removed)
        lines = [
            f"{found.polarity.capitalize()}, of radius {short(found.radius, 3)} {unit}",
            f"In the box: {inside:,}, {dense}" if box else dense,
        ]
        self.results.details.setText(
            "\n".join(
                lines + [f"{len(self.recipe.added)} added, {len(self.recipe.removed)} removed by hand"] * bool(edits)
            )
        )

    def _hover(self, pane: Pane | None, at: QPointF) -> None:
        if self.data is None:
            return
        viewer, text = self.viewer, f"{' × '.join(map(str, self.data.shape[::-1]))}, {self.data.data.dtype}"
        place = np.rint(viewer.slices.place_at(pane, at)).astype(int) if pane else np.full(3, -1)
        inside = pane is not None and place.min() >= 0 and (place < self.data.shape).all()
        if pane is not None and inside and (plane := viewer.planes.get(pane.normal)):
            index = [
                (own - part.start) // part.step
                for own, part in zip(place[pane.axes].tolist(), plane.window, strict=True)
            ]
            value = plane.values[tuple(np.clip(index, 0, np.subtract(plane.values.shape, 1)))]
            text = "z {}, y {}, x {}:  ".format(*place) + short(float(value), 5)
        self.chrome.reading.setText(text)
        if inside and self.tally and self.computed == self.state and not (self._chunked or self.chrome.mode):
            poll = self.tally.election.poll
            poll = poll._replace(iteration=min((self.look.iteration or 9) - 1, poll.iteration))
            self.request("cone", partial(self.count().cone, poll=poll, place=place), self._show_cone)
        elif viewer.cone or (self, "work", "cone") in self.worker.requests:
            self.withdraw("cone")
            self._show_cone([])

    def _show_cone(self, outlines: list[Any]) -> None:
        self.viewer.cone = outlines
        self.viewer.slices.redraw()

    def cameras(self) -> dict[str, list[float]]:
        slices = self.viewer.slices
        return {"slices": slices.camera(), "scene": self.viewer.scene.camera(), "crosshair": slices.crosshair.tolist()}

    def set_cameras(self, cameras: Mapping[str, Any]) -> None:
        self.viewer.slices.go_to(np.reshape(cameras["crosshair"], 3))
        self.viewer.slices.set_camera(cameras["slices"])
        self.viewer.scene.set_camera(cameras["scene"])

    def exports(self) -> list[Export]:
        return exports(self)
