"""The gray voxels that cells are sought in, and their size, from whatever a caller gives."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from voxlume.compute.detect.learned.contrast import is_stained, nuclear_stain, probes_on_host
from voxlume.compute.detect.settings import SPACING
from voxlume.compute.io.fill_values import with_nan_for
from voxlume.compute.model.data import Image, Volume
from voxlume.compute.model.errors import DataError
from voxlume.compute.model.lazy import LazyArray
from voxlume.compute.runtime.backends import as_array
from voxlume.kernels.interface import Array, Floats3

COLOUR_COUNTS = (3, 4)  # without and with alpha


def as_gray_volume(source: Any, to_gray: Callable[[Array], Array] | None = None) -> Array:
    """(Z, Y, X) or (Y, X), and lazy if the source is. What is no data becomes NaN.

    A colour image or stack gives the mean of its colours, or what `to_gray` makes of them.
    """
    to_gray = to_gray or _mean_colour
    data: Any = source.data if isinstance(source, Image | Volume) else source
    declared_fill = source.metadata.get("nodata") if isinstance(source, Image | Volume) else None
    is_lazy = isinstance(data, LazyArray)
    if not is_lazy:
        data = as_array(data, "volume")
    if isinstance(source, Image) and data.ndim == 3 and data.shape[2] < 3:
        data = data[..., 0]
    is_colour = has_colours(source)
    data = with_nan_for(declared_fill, data, is_colour)
    if is_colour:
        data = LazyArray(data.shape[:3], np.float32, partial(_read_gray, data, to_gray)) if is_lazy else to_gray(data)
    if data.ndim not in (2, 3) or data.size == 0:
        raise DataError(f"volume must have the shape (Z, Y, X) or (Y, X) and at least one voxel, not {data.shape}.")
    return cast(Array, data)


def has_colours(source: Any) -> bool:
    if not isinstance(source, Image | Volume):
        return False
    shape = list(np.shape(source.data))
    if isinstance(source, Volume):
        return source.rgb and len(shape) == 4
    return len(shape) == 3 and shape[2] >= 3


def as_picture_if_colour(source: Any) -> Any:
    """An `Image` for a bare (Y, X, 3) or (Y, X, 4) array, which as a volume would be too narrow for any cell."""
    shape = list(getattr(source, "shape", ()))
    is_picture = len(shape) == 3 and shape[2] in COLOUR_COUNTS and min(shape[:2]) > max(COLOUR_COUNTS)
    return Image(source) if is_picture and not isinstance(source, LazyArray) else source


def _mean_colour(colours: Array) -> Array:
    """Of red, green and blue; alpha is ignored."""
    gray: Array = colours[..., :3].mean(axis=-1, dtype=np.float32)
    return gray


def _read_gray(colours: Array, to_gray: Callable[[Array], Array], box: tuple[slice, ...]) -> Array:
    return to_gray(colours[box])


class ColourPicture:
    """Keeps a colour picture for the learned voters, which see a stained one in the gray of its nuclear stain."""

    def __init__(self, source: Image | Volume, mean_colour: Array) -> None:
        """`mean_colour` is (Z, Y, X)."""
        self._source = source
        self._mean_colour = mean_colour

    @cached_property
    def is_stained(self) -> bool:
        return is_stained(probes_on_host(self._mean_colour))

    @cached_property
    def gray(self) -> Array:
        if not self.is_stained:
            return self._mean_colour
        stain = as_gray_volume(self._source, nuclear_stain)
        return stain[None] if stain.ndim == 2 else stain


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
