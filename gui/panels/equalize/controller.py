"""The Equalize panel's state and requests. Only the pixels on screen are rendered; an export renders all."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QUndoStack

from voxlume.compute.equalize.job import EQUALIZE
from voxlume.compute.equalize.pipeline import EqualizeInput
from voxlume.compute.equalize.preview import Statistics, preview, statistics
from voxlume.compute.equalize.settings import EqualizeJobSettings
from voxlume.compute.equalize.time_lapse import runs_all_times
from voxlume.compute.figure.channels import ChannelSettings, ChannelStyle, by_channel, with_entry
from voxlume.compute.figure.contrast import Span
from voxlume.compute.io.formats import writable_formats
from voxlume.compute.io.time_lapse_writer import TIME_LAPSE_SUFFIXES
from voxlume.compute.io.writing import losses
from voxlume.compute.model.settings import matters, setting
from voxlume.compute.model.sources import FileSource, JobState
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.job import MAIN_OUTPUT
from voxlume.gui.panels.channel_display import CHANNEL_SETTINGS, ChannelDisplay
from voxlume.gui.panels.controller import Controller
from voxlume.gui.panels.equalize.display import FileChannelStyles, ShownPreview, file_channels, shown_preview
from voxlume.gui.panels.exports import Export, Send
from voxlume.gui.panels.loader import Loaded
from voxlume.gui.worker.worker import Worker
from voxlume.resources import SAMPLES

DRAGGED_DIGITS = 4  # significant ones, of a limit that is dragged
LIVE_PIXELS = 300_000  # are counted for the histograms while a slider moves; all are once it rests


@dataclass(frozen=True, kw_only=True)
class ViewSettings(ChannelSettings):
    split: bool = setting(False, bool, "Split", "One picture with a line to drag, in place of two.")
    log: bool = setting(False, bool, "Logarithmic histograms", "Shows values that few pixels have.")
    slice: int = setting(0, int, "Slice", "The slice of the stack that is shown.", low=0)


class EqualizeController(Controller):
    job = EQUALIZE
    own_defaults: ClassVar[Mapping[str, Any]] = {"widen_chroma": True}
    example = JobState(
        (FileSource(str(SAMPLES / "rocket.jpg")),),
        EqualizeJobSettings(method="clahe", clip_limit=3, tiles=(4, 6), **own_defaults),
    )
    view_settings_type = ViewSettings
    prepare_display = staticmethod(file_channels)
    sends = (Send("Equalized copy", MAIN_OUTPUT, "detect"),)

    statistics_changed = Signal()

    def __init__(self, worker: Worker, undo: QUndoStack) -> None:
        super().__init__(worker, undo)
        self.channels = ChannelDisplay(self.view)
        self.data_changed.connect(lambda same_files: self.channels.adopt(self.file_channels.styles, same_files))
        self.view.changed.connect(self._follow_view)
        self._visible: tuple[slice, slice] | None = None
        self.forget_results()

    def forget_results(self) -> None:
        self.shown: ShownPreview | None = None
        self.statistics: Statistics | None = None
        self._counted: Hashable = None  # what the statistics are of
        self._counted_every_pixel = False

    @property
    def slice_index(self) -> int:
        return int(min(self.view.settings.slice, len(self.data.picture.slices) - 1))

    def settings_for(self, loaded: Loaded, settings: EqualizeJobSettings, from_recipe: bool) -> EqualizeJobSettings:
        self.channels.reset()
        self.view.edit(slice=len(loaded.data.picture.slices) // 2)
        return settings

    def look_at(self, rows_and_columns: tuple[slice, slice]) -> None:
        """This part of the slice is on screen. Until that is said, all of it is rendered."""
        self._visible = rows_and_columns
        if self.shown is not None and self.shown.preview.rows_and_columns != rows_and_columns:
            self.refresh()

    def _follow_view(self, changed: set[str]) -> None:
        if changed & {"slice", *CHANNEL_SETTINGS} and self.data is not None:
            self.refresh()

    # The channels, which are counted as in the file

    @property
    def file_channels(self) -> FileChannelStyles:
        assert self.loader.loaded is not None
        channels: FileChannelStyles = self.loader.loaded.display
        return channels

    @property
    def equalized_channels(self) -> range:
        picture = self.data.picture
        return range(picture.first_channel, picture.first_channel + picture.colours)

    @property
    def equalized_styles(self) -> Sequence[ChannelStyle]:
        """A single one always shows."""
        channels = self.equalized_channels
        styles = self.channels.styles[channels.start : channels.stop]
        return styles if len(styles) > 1 else [styles[0]._replace(is_shown=True)]

    @property
    def stretches_each_channel(self) -> bool:
        """The channels' limits are then the stretch's. Otherwise they only say how the original is shown."""
        is_by_luminance = self.data.picture.rgb and self.settings.color == "luminance"
        return bool(self.settings.method == "stretch" and not is_by_luminance)

    def set_channel_limits(self, channel: int, span: Span | None) -> None:
        if self.stretches_each_channel:
            self.drag(limits=with_entry(self.settings.limits, channel, span))
        else:
            self.channels.set_limits(channel, span)

    def renderer(self, rows_and_columns: tuple[slice, slice]) -> Callable[[Executor], ShownPreview]:
        """For that part of the slice as it is shown now. The files that the settings name have been read."""
        data = self.loader.with_named_files(self.settings)
        step = partial(preview, data, self.settings, self.slice_index, rows_and_columns)
        channels = self.equalized_channels
        styles = self.equalized_styles
        own_limits = {} if self.stretches_each_channel else by_channel(self.view.settings.limits)
        # A stain's channel gets limits of its own, or a dim one would not show beside a bright one.
        has_own_range = len(styles) > 1 and not data.picture.rgb
        spans = [
            own_limits.get(channel, own.value_range if has_own_range else self.file_channels.display_range)
            for channel, own in zip(channels, self.channels.file_styles[channels.start :], strict=False)
        ]
        return lambda executor: shown_preview(data.picture, executor.compute(step), styles, spans)

    def move_stretch_end(self, plane: int, end: int, value: float) -> None:
        """Its black point (0) or white point (1), as far as the other allows.

        One plane that has no limits of its own moves the percentile, which suits other files too.
        """
        assert self.statistics is not None
        channel = plane + self.data.picture.first_channel
        percentiles = self.statistics.percentiles
        if percentiles is None or (plane >= 0 and channel in by_channel(self.settings.limits)):
            ends = list(by_channel(self.settings.limits).get(channel, self.statistics.stretch_ends[plane]))
            ends[end] = float(f"{value:.{DRAGGED_DIGITS}g}")
            if ends[0] < ends[1]:
                self.set_channel_limits(channel, (ends[0], ends[1]))
            return
        percent = round(float(np.interp(value, percentiles.values, percentiles.heights, left=0)), 3)
        least_gap = 0.001  # the last digit that the boxes show
        if end == 0:
            self.edit(low=max(min(percent, self.settings.high - least_gap), 0))
        else:
            self.edit(high=min(max(percent, self.settings.low + least_gap), 100))

    def allow_region(self) -> None:
        """Change to a method that has one, if need be."""
        if not matters(self.settings, "region"):
            self.edit(method="global")
            text = "Adaptive has a table for each tile, and so no region. The method is now Equalize."
            self.notices.say("warning", text)

    def compute(self) -> None:
        self.requests.withdraw("statistics")
        settings = self.settings
        if settings.method == "match" and settings.reference is None:
            self.notices.say("job", "Choose the reference image whose histogram is to be matched.")
            return
        data: EqualizeInput | None = self.loader.with_named_files(settings)
        if data is None:
            self.computed = None
            return

        index = self.slice_index
        height, width = data.picture.shape[:2]
        visible = self._visible or (slice(0, height, 1), slice(0, width, 1))
        counted_area = (
            math.prod(settings.region[2:]) if settings.region and matters(settings, "region") else height * width
        )
        live_step = math.ceil(math.sqrt(counted_area / LIVE_PIXELS)) or 1
        shown = [style.is_shown for style in self.equalized_styles]
        counted = settings, index, data.notes.files, tuple(shown)
        is_counted = counted == self._counted

        def count(step: int, executor: Executor) -> Statistics:
            return executor.compute(partial(statistics, data, settings, index, step, shown))

        render_visible = self.renderer(visible)

        def render(executor: Executor) -> Iterator[ShownPreview | Statistics]:
            yield render_visible(executor)
            if not is_counted:
                yield count(live_step, executor)

        def done(state: JobState, every_pixel: bool, result: ShownPreview | Statistics) -> None:
            if isinstance(result, Statistics):
                self._accept_statistics(result, counted, every_pixel)
            else:
                self._accept_preview(state, result, data)

        state = self.state.job_state
        self.requests.compute("picture", render, partial(done, state, False), "Equalizing the view")
        if live_step > 1 and not (is_counted and self._counted_every_pixel):
            self.requests.compute("statistics", partial(count, 1), partial(done, state, True), deferred=True)

    def _accept_preview(self, state: JobState, shown: ShownPreview, data: EqualizeInput) -> None:
        self.shown = shown
        self.accept_result(state, None, data.notes)
        if self.is_current and self._visible is not None:
            self.look_at(self._visible)  # the view may have moved meanwhile

    def _accept_statistics(self, result: Statistics, counted: Hashable, every_pixel: bool) -> None:
        self.statistics = result
        self._counted = counted
        self._counted_every_pixel = every_pixel
        self.statistics_changed.emit()

    def exports(self) -> list[Export]:
        if runs_all_times(self.data, self.settings):
            formats = {"TIFF": TIME_LAPSE_SUFFIXES}
            return [Export("Result of all time points", MAIN_OUTPUT, "-equalized.tif", formats, needs_result=False)]
        if self.data.picture.stack:
            title = "Result" if self.data.time_lapse is None else "Result of this time point"
            return [Export(title, MAIN_OUTPUT, "-equalized.tif", writable_formats("volume"), needs_result=False)]
        suffix = self.job.output_suffix(Path(self.state.sources[0].name), self.settings)
        return [Export("Result", MAIN_OUTPUT, f"-equalized{suffix}", writable_formats("image"), needs_result=False)]

    def losses_in(self, path: str) -> list[str]:
        """What the format of that file cannot hold of the result, in words."""
        return losses(path, self.data.original)
