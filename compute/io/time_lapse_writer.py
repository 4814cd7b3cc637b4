"""Writing a time-lapse as TIFF, one time point after another."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from voxlume.compute.io.atomic import new_file
from voxlume.compute.io.formats import checked_suffix
from voxlume.compute.io.volumes.label_writer import OME_SUFFIXES
from voxlume.compute.model.data import Volume
from voxlume.compute.model.errors import DataLossWarning
from voxlume.compute.model.notes import warn
from voxlume.kernels.interface import Array

TIME_LAPSE_SUFFIXES = (".tif", ".tiff")


class TimeLapse(NamedTuple):
    like: Volume  # has the shape, type and metadata of each time point
    times: int
    time_points: Iterable[Array]


def write_time_lapse(path: str, time_lapse: TimeLapse, overwrite: bool) -> None:
    """For ImageJ where that can hold the data, and otherwise as OME-TIFF."""
    import tifffile

    from voxlume.compute.io.pixel_losses import tiff_losses
    from voxlume.compute.io.volumes import tiff_imagej
    from voxlume.compute.io.volumes.tiff_convention import convention_for
    from voxlume.compute.io.volumes.tiff_writer import volume_arguments

    checked_suffix(path, TIME_LAPSE_SUFFIXES)
    like, times, time_points = time_lapse
    is_large = times * like.data.nbytes >= tiff_imagej.MAX_BYTES
    convention = convention_for(like, prefer_ome=is_large or path.lower().endswith(OME_SUFFIXES))
    if convention == "bands":  # which has no place for time
        convention = "ome"
    has_channels = like.data.ndim == 4 and not like.rgb
    axes = "TZCYX" if has_channels else "TZYXS" if like.rgb else "TZYX"
    arguments = volume_arguments(like, axes, convention)
    if "Labels" in arguments["metadata"]:
        arguments["metadata"]["Labels"] *= times

    def as_stored(volume: Array) -> Array:
        return np.moveaxis(volume, 3, 1) if has_channels else volume

    def pages() -> Iterator[Array]:
        for volume in map(as_stored, time_points):
            yield from volume.reshape(-1, *volume.shape[2:]) if has_channels else volume

    shape = (times, *as_stored(like.data).shape)
    with new_file(path, overwrite) as file:
        tifffile.imwrite(file, pages(), shape=shape, dtype=like.data.dtype, bigtiff=is_large, **arguments)
    lost = tiff_losses(like, convention)
    if lost:
        warn(f"In {path}, {' and '.join(lost)}.", DataLossWarning)
