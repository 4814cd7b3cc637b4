"""The gray voxels that cells are sought in, and their size, from whatever a caller gives."""

from functools import partial
from typing import Any, cast

import numpy as np

from voxlume.compute.detect.missing import with_nan_for
from voxlume.compute.detect.settings import SPACING
from voxlume.compute.model.data import Image, Volume
from voxlume.compute.model.errors import DataError
from voxlume.compute.model.lazy import LazyArray
from voxlume.compute.runtime.backends import as_array
from voxlume.kernels.interface import Array, Floats3


def as_gray_volume(source: Any) -> Array:
    """(Z, Y, X) or (Y, X), and lazy if the source is. A colour image or stack gives the mean of its colours.

    What is no data becomes NaN.
    """
    data: Any = source.data if isinstance(source, Image | Volume) else source
    declared_fill = source.metadata.get("nodata") if isinstance(source, Image | Volume) else None
    is_lazy = isinstance(data, LazyArray)
    if not is_lazy:
        data = as_array(data, "volume")
    if isinstance(source, Image) and data.ndim == 3 and data.shape[2] < 3:
        data = data[..., 0]
    is_rgb_stack = isinstance(source, Volume) and source.rgb and data.ndim == 4
    is_colour = is_rgb_stack or (isinstance(source, Image) and data.ndim == 3)
    data = with_nan_for(declared_fill, data, is_colour)
    if is_colour:
        data = LazyArray(data.shape[:3], np.float32, partial(_read_gray, data)) if is_lazy else _mean_colour(data)
    if data.ndim not in (2, 3) or data.size == 0:
        raise DataError(f"volume must have the shape (Z, Y, X) or (Y, X) and at least one voxel, not {data.shape}.")
    return cast(Array, data)


def _mean_colour(colours: Array) -> Array:
    """Of red, green and blue; alpha is ignored."""
    gray: Array = colours[..., :3].mean(axis=-1, dtype=np.float32)
    return gray


def _read_gray(colours: Array, box: tuple[slice, ...]) -> Array:
    return _mean_colour(colours[box])


def spacing_of(source: Any, spacing: Any) -> Floats3:
    """The spacing that is given, else the volume's own, with 1 for what is unknown. Two numbers are (y, x)."""
    if spacing is None:
        spacing = source.spacing if isinstance(source, Volume) else (None, None, None)
    if np.ndim(spacing) == 1:
        if len(spacing) == 2:
            spacing = [None, *spacing]
        spacing = [1.0 if step is None else step for step in spacing]
    z, y, x = SPACING.checked("spacing", spacing)
    return z, y, x
