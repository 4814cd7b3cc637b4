"""Turning to the channel that looks like nuclei, before the first detection in a file that the user has opened."""

from functools import partial

from voxlume.compute.detect.nuclear_channel import suggested_channel
from voxlume.compute.model.sources import Source
from voxlume.gui.panels.controller import Controller


class ChannelSuggestion:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._unexamined: tuple[Source, ...] = ()

    def want_for(self, sources: tuple[Source, ...]) -> None:
        self._unexamined = sources

    @property
    def is_due(self) -> bool:
        return self._unexamined == self._controller.state.sources

    def request(self) -> None:
        """The controller computes again once the channel is known."""
        controller = self._controller
        if not controller.requests.pending("nuclei"):
            work = partial(suggested_channel, controller.data, controller.worker.executor())
            controller.requests.in_background("nuclei", work, self._accept, "Looking for the nuclei")

    def _accept(self, channel: int | None) -> None:
        controller = self._controller
        is_still_open = self.is_due
        self._unexamined = ()
        if channel is None or controller.state.has_edits or not is_still_open:
            controller.refresh()
            return
        title = controller.data.channels.title(channel)
        controller.inputs.choose_part("channel", channel)
        controller.notices.say("open", f"{title} looks like nuclei, so the cells are found in it.")
