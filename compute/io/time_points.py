"""The slices of all time points of a file, as one lazy stack."""

from functools import cache
from pathlib import Path
from typing import cast

import numpy as np

from voxlume.compute.io.reading import OpenVolumeFile
from voxlume.compute.model.data import Volume
from voxlume.compute.model.lazy import LazyArray
from voxlume.compute.model.sources import FileSource
from voxlume.kernels.interface import Array


def slices_of_all_times(source: FileSource, one: Volume) -> Array:
    """`one` is a time point as the source gives it. The file is opened when the first slice is read."""
    depth = len(one.data)

    @cache
    def file() -> OpenVolumeFile:
        return OpenVolumeFile(Path(source.path), source.options)

    def read(box: tuple[slice, ...]) -> Array:
        slices = []
        for time, z in (divmod(index, depth) for index in range(depth * one.times)[box[0]]):
            data = file().part((slice(z, z + 1), *box[1:3]), time).data
            slices.append(data[..., box[3]] if data.ndim == 4 else data)
        return np.concatenate(slices)

    return cast(Array, LazyArray((depth * one.times, *one.data.shape[1:]), one.data.dtype, read))
