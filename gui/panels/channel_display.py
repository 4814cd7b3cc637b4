"""How a panel shows its channels: the file's own style, with the user's changes, which lie in the view's settings."""

from voxlume.compute.figure.channels import (
    ChannelSettings,
    ChannelStyle,
    Rgb,
    chosen_styles,
    labels_by_channel,
    with_entry,
)
from voxlume.compute.figure.contrast import Span
from voxlume.compute.model.settings import specs
from voxlume.gui.panels.view_state import ViewState

CHANNEL_SETTINGS = frozenset(specs(ChannelSettings))


class ChannelDisplay:
    def __init__(self, view: ViewState) -> None:
        self.file_styles: tuple[ChannelStyle, ...] = ()
        self._view = view

    @property
    def styles(self) -> tuple[ChannelStyle, ...]:
        return chosen_styles(self.file_styles, self._view.settings)

    def adopt(self, file_styles: tuple[ChannelStyle, ...], same_files: bool) -> None:
        """Another time point keeps the automatic limits of the first, so that a change of brightness shows."""
        if not same_files or [style.name for style in file_styles] != [style.name for style in self.file_styles]:
            self.file_styles = file_styles

    def reset(self) -> None:
        self._view.edit(**dict.fromkeys(CHANNEL_SETTINGS, ()))

    def set_shown(self, channel: int, is_shown: bool) -> None:
        settings = self._view.settings
        is_changed = is_shown != self.file_styles[channel].is_shown
        self._view.edit(
            show=with_entry(settings.show, channel, () if is_changed and is_shown else None),
            hide=with_entry(settings.hide, channel, () if is_changed and not is_shown else None),
        )

    def set_colour(self, channel: int, colour: Rgb | None) -> None:
        self._view.edit(colour=with_entry(self._view.settings.colour, channel, colour))

    def set_label(self, channel: int, name: str) -> None:
        """An empty one gives the file's back."""
        labels = labels_by_channel(self._view.settings.label) | {channel: name.strip()}
        self._view.edit(label=[f"{own}={text}" for own, text in labels.items() if text])

    def set_limits(self, channel: int, span: Span | None) -> None:
        self._view.edit(limits=with_entry(self._view.settings.limits, channel, span))
