"""What detection runs on: one channel of a volume, or a box of it."""

from dataclasses import replace
from typing import NamedTuple, cast

from voxlume.compute.detect.gray import ColourPicture, spacing_of
from voxlume.compute.detect.known import KnownCentres, KnownLabels
from voxlume.compute.detect.settings import Box, DetectJobSettings
from voxlume.compute.io.channel_values import ChannelStack
from voxlume.compute.io.tables.centres import PLAIN_STACK
from voxlume.compute.io.tables.stack_order import StackOrder
from voxlume.compute.io.units import length_label
from voxlume.compute.model.data import Volume
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.lazy import Crop, LazyArray
from voxlume.compute.model.notes import NO_NOTES, Notes
from voxlume.compute.model.sources import Input, SentData
from voxlume.kernels.interface import Array, Floats3


class DetectInput(NamedTuple):
    volume: Volume  # gray, (Z, Y, X)
    source: Input | None = None  # None for a caller's own array
    default_channel: int | None = 0  # what is used unless one is chosen; None stands for the mean of the colours
    known: KnownCentres | KnownLabels | None = None
    notes: Notes = NO_NOTES
    stack: StackOrder = PLAIN_STACK  # how the volume lies in its file
    colours: ColourPicture | None = None  # where the volume is the mean of a picture's colours
    channels: ChannelStack | None = None  # all that the input has
    original: ChannelStack | None = (
        None  # those of the file that the input was made from, which are then the measured ones
    )

    @property
    def measured_channels(self) -> ChannelStack:
        channels = self.original or self.channels
        assert channels is not None
        return channels

    @property
    def file_channel(self) -> int | None:
        """The one that is used, among the measured ones. None stands for the mean of the colours."""
        if isinstance(self.source, SentData) and self.source.origin and self.source.origin.options.channel is not None:
            return self.source.origin.options.channel
        return self.channel

    @property
    def learned_gray(self) -> Array:
        """What the learned voters see."""
        return self.volume.data if self.colours is None else self.colours.gray

    @property
    def channel(self) -> int | None:
        """The one that is used."""
        return channel_for(self.source, self.default_channel)

    @property
    def is_flat(self) -> bool:
        return len(self.volume.data) == 1


def channel_for(source: Input | None, default_channel: int | None) -> int | None:
    chosen = None if source is None else source.options.channel
    return default_channel if chosen is None else chosen


def spacing_in_use(data: DetectInput, settings: DetectJobSettings) -> Floats3:
    return spacing_of(data.volume, settings.spacing)


def with_unit_of(data: DetectInput, settings: DetectJobSettings) -> DetectInput:
    """With the unit in which the settings give the voxel size, if they do."""
    if settings.spacing is None or settings.spacing_unit == "file":
        return data
    return data._replace(volume=replace(data.volume, unit=settings.spacing_unit))


def length_unit_text(data: DetectInput, settings: DetectJobSettings) -> str:
    """As it is shown beside a length."""
    is_calibrated = any(data.volume.spacing) or settings.spacing is not None
    return length_label(with_unit_of(data, settings).volume.unit, is_calibrated)


def corner_of(box: Box | None) -> tuple[int, int, int]:
    return (0, 0, 0) if box is None else box[:3]


def cropped(voxels: Array, box: Box | None) -> Array:
    """Without reading or copying anything."""
    if box is None:
        return voxels
    shape = tuple(min(end, side) - start for start, end, side in zip(box[:3], box[3:], voxels.shape, strict=True))
    if min(shape) <= 0:
        raise SettingError(f"box {box} holds no voxel of this volume of {voxels.shape}.")
    if isinstance(voxels, LazyArray):
        return cast(Array, LazyArray(shape, voxels.dtype, Crop(voxels, box[:3])))
    z0, y0, x0, z1, y1, x1 = box
    return voxels[z0:z1, y0:y1, x0:x1]
