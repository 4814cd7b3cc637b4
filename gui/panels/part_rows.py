"""The controls that choose a file's channel and time point, and what its axes mean."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from voxlume.compute.model.settings import Spec
from voxlume.compute.model.sources import FileSource
from voxlume.gui.panels.controller import Controller
from voxlume.gui.widgets.basics import arrange, button
from voxlume.gui.widgets.player import Player
from voxlume.gui.widgets.rows import ChoiceRow


class PartRows:
    """`widgets` are for the sidebar, and `time_bar` lies under the picture. Each shows only where there is a choice."""

    def __init__(self, controller: Controller, channel_label: str, channel_help: str, all_times_row: QWidget) -> None:
        self._controller = controller
        self._default_channel: int | None = None
        self.channel = ChoiceRow(Spec(kind=int, label=channel_label, help=channel_help), None)
        self.channel.edited.connect(partial(controller.inputs.choose_part, "channel"))

        self.time = Player("t", "The time point that is shown.", rests_at_end=False, keys="T")
        self.time.moved.connect(partial(controller.inputs.choose_part, "time"))
        self.time_bar = arrange(
            QWidget(), self.time, arrange(QWidget(), all_times_row, margins=(8, 0)), gap=0, grow=self.time
        )

        help_text = "Say which axes of the file are slices, channels and time points."
        self.axes_button = button("What the axes mean…", controller.inputs.look_up_axes, help_text)
        help_text = "The folder's files are stacked as slices. This makes a time-lapse of them."
        self.frames_button = button("The files are time points", controller.inputs.open_as_time_lapse, help_text)
        self.widgets = [self.channel, self.frames_button, self.axes_button]
        for widget in (*self.widgets, self.time_bar):
            widget.hide()

    def set_parts(self, slices: int, channels: Sequence[str], times: int, default_channel: int | str) -> None:
        """`channels` are their titles. Unless one is chosen, that of the default is used, or what its text says."""
        source = self._controller.state.sources[0]
        is_users_file = isinstance(source, FileSource) and not self._controller.shows_example
        self.axes_button.setVisible(is_users_file and slices * len(channels) * times > 1)
        is_folder = isinstance(source, FileSource) and Path(source.path).is_dir()
        self.frames_button.setVisible(is_folder and slices > 1 and times == 1 and not source.options.axes)

        choices: dict[int | None, str] = {None: default_channel} if isinstance(default_channel, str) else {}
        self._default_channel = None if isinstance(default_channel, str) else default_channel
        self.channel.offer(choices | dict(enumerate(channels)))
        self.channel.setVisible(len(channels) > 1)

        self.time_bar.setVisible(times > 1)
        if self.time.last != times - 1:  # which would pause the playing
            self.time.set_steps(times - 1, source.options.time)

    def display(self) -> None:
        options = self._controller.state.sources[0].options
        self.channel.display(self._default_channel if options.channel is None else options.channel)
        self.time.display(options.time)
