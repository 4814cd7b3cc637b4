"""The pixels before and after, as the bytes that the screen shows. It runs on the worker."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.equalize.picture import Picture
from voxlume.compute.equalize.pipeline import EqualizeInput
from voxlume.compute.equalize.preview import Preview
from voxlume.compute.figure.channels import ChannelStyle, composite, file_styles
from voxlume.compute.figure.contrast import Span, to_bytes
from voxlume.compute.io.inputs import describe_volume, load_channels
from voxlume.compute.model.read_options import DEFAULT_READ_OPTIONS
from voxlume.compute.model.sources import SentData
from voxlume.kernels.interface import Array


class FileChannelStyles(NamedTuple):
    """All that the file has, whichever of them is equalized."""

    styles: tuple[ChannelStyle, ...]
    display_range: Span | None
    value_unit: str


def file_channels(data: EqualizeInput) -> FileChannelStyles:
    source = data.source
    assert source is not None and data.original is not None
    if source.options.channel is None:  # all have been read
        source = SentData(source.name, data.original, DEFAULT_READ_OPTIONS)
    channels = load_channels(source, describe_volume(source))
    return FileChannelStyles(
        file_styles(channels, share_limits=channels.rgb), channels.display_range, channels.value_unit
    )


class ShownPreview(NamedTuple):
    preview: Preview
    before: Array  # uint8: gray, RGB or RGBA
    after: Array
    before_styles: Sequence[ChannelStyle]  # of the picture's channels, in real values
    after_styles: Sequence[ChannelStyle]


def _as_bytes(picture: Picture, values: Array, styles: Sequence[ChannelStyle], full_span: Span) -> Array:
    shown = composite(values.reshape(*values.shape[:2], -1), styles)
    if not picture.alpha:
        return shown
    colours = np.broadcast_to(shown.reshape(*shown.shape[:2], -1), (*shown.shape[:2], 3))
    alpha_span = (0, 1) if values.dtype.kind == "f" else full_span
    return np.dstack((colours, to_bytes(values[..., -1], alpha_span)))


def shown_preview(
    picture: Picture, preview: Preview, styles: Sequence[ChannelStyle], spans: Sequence[Span | None]
) -> ShownPreview:
    """`spans` are the limits of the original for each of the picture's channels, or None for the range of its values."""
    used_low, used_high = map(picture.scale.real, preview.before_span)
    before_styles = [
        style._replace(span=span or (used_low, used_high)) for style, span in zip(styles, spans, strict=True)
    ]
    stored = [
        style._replace(span=(picture.scale.stored(style.span[0]), picture.scale.stored(style.span[1])))
        for style in before_styles
    ]
    after_styles = [style._replace(span=preview.after_span) for style in styles]
    before = _as_bytes(picture, preview.before, stored, preview.full_span)
    after = _as_bytes(picture, preview.after, after_styles, preview.full_span)
    return ShownPreview(preview, before, after, before_styles, after_styles)
