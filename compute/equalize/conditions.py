"""The settings of equalization that apply only to some images."""

import numpy as np

from voxlume.compute.equalize.pipeline import EqualizeInput
from voxlume.compute.equalize.settings import EqualizeSettings
from voxlume.compute.runtime.job import Condition


def _limits_name_its_channels(data: EqualizeInput, settings: EqualizeSettings) -> bool:
    first = data.picture.first_channel
    return not settings.limits or any(
        first <= channel < first + data.picture.colours for channel, _, _ in settings.limits
    )


CONDITIONS = (
    Condition(("color", "saturation", "widen_chroma"), "to colour images", lambda data, _: data.picture.rgb),
    Condition(("widen_chroma",), "to 16-bit colour", lambda data, _: data.picture.data.dtype == np.uint16),
    Condition(("bins",), "to data of more than 8 bits", lambda data, _: data.picture.data.dtype.char not in "Bb"),
    Condition(
        ("limits",),
        "with --color channels",
        lambda data, settings: not data.picture.rgb or settings.color == "channels",
    ),
    Condition(("limits",), "to the channels that are read", _limits_name_its_channels),
    Condition(("all_times", "per_frame"), "to a time-lapse", lambda data, _: data.time_lapse is not None),
    Condition(("per_slice",), "to stacks", lambda data, _: len(data.picture.slices) > 1),
)
