"""How a panel shows its channels: the file's own look, with the user's changes, which lie in the view's settings."""

from voxlume.compute.figure.channels import ChannelLook, ChannelSettings, Rgb, chosen_looks, with_entry
from voxlume.compute.figure.contrast import Span
from voxlume.compute.model.settings import specs
from voxlume.gui.panels.view_state import ViewState

CHANNEL_SETTINGS = frozenset(specs(ChannelSettings))


class ChannelDisplay:
    def __init__(self, view: ViewState) -> None:
        self.file_looks: tuple[ChannelLook, ...] = ()
        self._view = view

    @property
    def looks(self) -> tuple[ChannelLook, ...]:
        return chosen_looks(self.file_looks, self._view.settings)

    def adopt(self, file_looks: tuple[ChannelLook, ...], same_files: bool) -> None:
        """Another time point keeps the automatic limits of the first, so that a change of brightness shows."""
        if not same_files or [look.name for look in file_looks] != [look.name for look in self.file_looks]:
            self.file_looks = file_looks

    def reset(self) -> None:
        self._view.edit(**dict.fromkeys(CHANNEL_SETTINGS, ()))

    def set_shown(self, channel: int, is_shown: bool) -> None:
        settings = self._view.settings
        is_changed = is_shown != self.file_looks[channel].is_shown
        self._view.edit(
            show=with_entry(settings.show, channel, () if is_changed and is_shown else None),
            hide=with_entry(settings.hide, channel, () if is_changed and not is_shown else None),
        )

    def set_colour(self, channel: int, colour: Rgb | None) -> None:
        self._view.edit(colour=with_entry(self._view.settings.colour, channel, colour))

    def set_limits(self, channel: int, span: Span | None) -> None:
        self._view.edit(limits=with_entry(self._view.settings.limits, channel, span))
