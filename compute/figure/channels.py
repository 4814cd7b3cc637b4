"""How each channel is shown: whether at all, in which colour, and between which values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from voxlume.compute.figure.contrast import Span, automatic_span, thinned, to_bytes
from voxlume.compute.io.channel_values import ChannelStack
from voxlume.compute.io.channels import WHITE
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.settings import Settings, setting
from voxlume.kernels.interface import Array

Rgb = tuple[int, int, int]

PRIMARIES = ((255, 0, 0), (0, 255, 0), (0, 0, 255))
# For channels that their file gives no colour, in turn: green, magenta, blue, yellow, orange, gray
CHANNEL_COLOURS = ((46, 230, 107), (255, 79, 224), (56, 182, 255), (255, 216, 61), (255, 106, 61), (185, 194, 208))
MOST_SHOWN_AT_FIRST = len(CHANNEL_COLOURS)


@dataclass(frozen=True, kw_only=True)
class ChannelSettings(Settings):
    """What the user has changed of the file's own style. Channels count from 0."""

    show: tuple[tuple[int], ...] = setting(
        (), int, "Show", "A channel to show, beside those that are shown anyway.", low=0, parts=("channel",), many=True
    )
    hide: tuple[tuple[int], ...] = setting(
        (), int, "Hide", "A channel to leave out.", low=0, parts=("channel",), many=True
    )
    colour: tuple[tuple[int, int, int, int], ...] = setting(
        (), int, "Colour", "A channel's colour, from 0 to 255, in place of the file's.",
        low=0, parts=("channel", "red", "green", "blue"), many=True,
    )  # fmt: skip
    limits: tuple[tuple[float, float, float], ...] = setting(
        (), float, "Limits", "The values of a channel that are shown as black and in full colour.",
        parts=("channel", "low", "high"), many=True,
    )  # fmt: skip
    label: tuple[str, ...] = setting(
        (), str, "Label", "A channel's name in place of the file's, such as 0=DAPI.", many=True, form="CHANNEL=NAME"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        labels_by_channel(self.label)
        check_limits(self.limits)
        if any(max(colour) > 255 for _, *colour in self.colour):
            raise SettingError("A colour's red, green and blue must be from 0 to 255.")


def labels_by_channel(texts: Sequence[str]) -> dict[int, str]:
    labels = {}
    for text in texts:
        channel, _, name = (part.strip() for part in text.partition("="))
        if not (channel.isdecimal() and name):
            raise SettingError(f"{text!r} is no label. Write a channel's number and its name, such as 0=DAPI.")
        labels[int(channel)] = name
    return labels


def check_limits(limits: Sequence[tuple[float, float, float]]) -> None:
    for channel, low, high in limits:
        if channel < 0 or channel != int(channel):
            raise SettingError(f"limits must begin with a channel's number, from 0, and not with {channel:g}.")
        if low >= high:
            raise SettingError(f"The lower limit ({low:g}) must be below the upper one ({high:g}).")


def by_channel(entries: Sequence[tuple[Any, ...]]) -> dict[int, Any]:
    """Of a setting whose tuples begin with a channel."""
    return {int(entry[0]): entry[1:] for entry in entries}


def with_entry(entries: Sequence[tuple[Any, ...]], channel: int, values: tuple[Any, ...] | None) -> list[Any]:
    """Such a setting with other values for one channel, or for None without any."""
    others = [entry for entry in entries if entry[0] != channel]
    return others if values is None else sorted([*others, (channel, *values)])


class ChannelStyle(NamedTuple):
    name: str
    is_shown: bool
    colour: Rgb
    span: Span
    value_range: Span  # about that of all its values but far outliers

    @property
    def hex_colour(self) -> str:
        return "#" + bytes(self.colour).hex()


def is_photo(channels: ChannelStack) -> bool:
    """Deeper red, green and blue are more likely three stains."""
    return channels.rgb and channels.values.dtype == np.uint8


def file_styles(channels: ChannelStack, share_limits: bool) -> tuple[ChannelStyle, ...]:
    """As the file asks, or else as suits its values. A photo's colours share their limits, which keeps its hues."""
    probes = thinned(channels.values)
    count = probes.shape[3]
    styles = []
    for channel in range(count):
        span, value_range = automatic_span(probes if share_limits else probes[..., channel])
        span = channels.display_range or span
        value_range = min(value_range[0], span[0]), max(value_range[1], span[1])
        is_shown = channel < MOST_SHOWN_AT_FIRST
        styles.append(ChannelStyle(channels.title(channel), is_shown, _colour_of(channels, channel), span, value_range))
    return tuple(styles)


def _colour_of(channels: ChannelStack, channel: int) -> Rgb:
    """Channels that all have one colour in their file, as gray, could not be told apart."""
    count = len(channels.names)
    if channels.rgb:
        return PRIMARIES[channel]
    tell_apart = count == 1 or len(set(map(tuple, channels.colours))) > 1
    if channels.colours and tell_apart and any(channels.colours[channel]):  # an inverted table ends in black
        red, green, blue = channels.colours[channel]
        return red, green, blue
    return WHITE if count == 1 else CHANNEL_COLOURS[channel % len(CHANNEL_COLOURS)]


def chosen_styles(styles: Sequence[ChannelStyle], settings: ChannelSettings) -> tuple[ChannelStyle, ...]:
    """The file's, with what the user has changed."""
    shown, hidden, colours, limits = map(by_channel, (settings.show, settings.hide, settings.colour, settings.limits))
    labels = labels_by_channel(settings.label)
    return tuple(
        style._replace(
            name=labels.get(channel, style.name),
            is_shown=(style.is_shown or channel in shown) and channel not in hidden,
            colour=colours.get(channel, style.colour),
            span=limits.get(channel, style.span),
        )
        for channel, style in enumerate(styles)
    )


def composite(values: Array, styles: Sequence[ChannelStyle]) -> Array:
    """(..., C) values as uint8, by adding each channel in its colour: RGB, or gray where one white channel shows."""
    shown = {channel: style for channel, style in enumerate(styles) if style.is_shown}
    if [style.colour for style in shown.values()] == [WHITE]:
        ((channel, style),) = shown.items()
        return to_bytes(values[..., channel], style.span)
    if tuple(style.colour for style in shown.values()) == PRIMARIES and len({style.span for style in styles}) == 1:
        return to_bytes(values[..., list(shown)] if len(styles) > len(shown) else values[..., :3], styles[0].span)
    total = np.zeros((3, *values.shape[:-1]), np.uint16)
    for channel, style in shown.items():
        levels = to_bytes(values[..., channel], style.span)
        for primary, share in zip(total, style.colour, strict=True):
            if share:
                primary += levels if share == 255 else levels * np.uint16(share) // np.uint16(255)
    return np.stack(list(np.minimum(total, 255)), axis=-1, dtype=np.uint8, casting="unsafe")
