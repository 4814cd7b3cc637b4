"""The public function that measures cells."""

from typing import Any

import numpy as np

from voxlume.compute.detect.boxes import Slices, whole_box
from voxlume.compute.detect.cell_table import Columns
from voxlume.compute.detect.gray import spacing_of
from voxlume.compute.detect.measure.measurements import measure
from voxlume.compute.detect.measure.sums import LabelledCells
from voxlume.compute.detect.settings import RING_WIDTH
from voxlume.compute.io.channel_values import channel_values
from voxlume.compute.model.data import Image, Volume
from voxlume.compute.model.errors import DataError
from voxlume.compute.model.lazy import LazyArray, reshaped
from voxlume.compute.runtime.backends import Backend, as_array, host, located_like
from voxlume.compute.runtime.executor import direct_executor
from voxlume.kernels.interface import Array

MOST_DENSE_LABEL = 1 << 20  # up to here every number gets a row while measuring; higher labels are numbered anew
LAZY_SLICES = 16  # of lazy labels, which are looked through at once


def measure_cells(
    volume: Any, labels: Any, *, spacing: Any = None, ring_width: float | None = None, backend: Backend = "auto"
) -> Columns:
    """Measure each labelled cell: its size and shape, and its intensities in every channel.

    Parameters
    ----------
    volume : Volume, Image or array
        In the shape of the labels, or with one more axis for the channels at its end. To measure all of a file's
        channels, read it with `channel=None`. NaN, and the `nodata` value of its metadata, are left out.
        The values of a DICOM file are converted to its real units.
    labels : Volume, Image or array of whole numbers
        (Z, Y, X) or (Y, X), with 0 for the background, as from `outline_cells`.
    spacing : (z, y, x) or (y, x), optional
        The size of a voxel, in place of the volume's own. What is unknown counts as 1.
    ring_width : float, optional
        How far the ring reaches from a cell's outline, in the units of the spacing. By default it is 3 pixels.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    dict of arrays
        A row for each label that occurs, in rising order. What a cell lacks, such as a neighbour, is NaN.

        - `id`: the label.
        - `z`, `y`, `x`: the centroid, in voxels.
        - `size`: the area in a single slice, and otherwise the volume, in the units of the spacing.
        - `diameter`: of the circle or the ball of that size.
        - `elongation`: the longest axis over the shortest, of the ellipse or ellipsoid with the same second moments.
        - `border`: whether it touches an edge of the image, or a face of the volume.
        - `nearest`: the distance to the nearest other centroid.
        - `mean_0`, `sum_0`, `max_0` and `ring_mean_0` for the first channel, and so on. The ring is the background
          within `ring_width` that is nearer to this cell than to any other.

    Examples
    --------
    >>> labels = np.zeros((8, 12), int)
    >>> labels[2:4, 2:6] = 1
    >>> labels[5:, 9:] = 2
    >>> cells = measure_cells(10.0 * labels + 1, labels, spacing=(0.5, 0.5))
    >>> cells["size"].tolist(), cells["mean_0"].tolist(), cells["border"].tolist()
    ([2.0, 2.25], [11.0, 21.0], [False, True])
    """
    executor = direct_executor(backend)
    ring_width = RING_WIDTH.checked("ring_width", ring_width)
    if spacing is None and isinstance(volume, Image):
        spacing = volume.metadata.get("spacing")
    spacing = spacing_of(volume, spacing)
    labels = _checked_labels(labels)
    channels = _channels_for(volume, labels.shape)

    cells, ids = _labelled_cells(reshaped(labels, channels.shape[:3]))
    columns = {"id": ids, **measure(cells, channels, spacing, ring_width, executor)}
    has_voxels = columns["size"] > 0
    if not has_voxels.all():
        columns = {name: values[has_voxels] for name, values in columns.items()}
    return {name: located_like(channels, values) for name, values in columns.items()}


def _voxels_of(source: Any, name: str) -> Any:
    data = source.data if isinstance(source, Image | Volume) else source
    return data if isinstance(data, LazyArray) else as_array(data, name)


def _checked_labels(source: Any) -> Any:
    labels = _voxels_of(source, "labels")
    if labels.ndim not in (2, 3) or labels.size == 0:
        raise DataError(f"labels must have the shape (Z, Y, X) or (Y, X) and at least one voxel, not {labels.shape}.")
    return labels


def _channels_for(volume: Any, label_shape: tuple[int, ...]) -> Array:
    """(Z, Y, X, C)."""
    shape = (1, *label_shape)[-3:]
    data = _voxels_of(volume, "volume")
    if isinstance(volume, Image):
        fits = data.ndim in (2, 3) and (1, *data.shape[:2]) == shape
    elif isinstance(volume, Volume):
        fits = data.ndim in (3, 4) and data.shape[:3] == shape
    else:
        fits = data.shape == shape or label_shape in (data.shape, data.shape[:-1]) or (1, *data.shape) == shape
    if not fits or data.size == 0:
        raise DataError(
            f"volume must have the shape of the labels, {label_shape}, with any channels after that, not {data.shape}."
        )
    if isinstance(volume, Image):
        is_rgb = data.ndim == 3 and data.shape[2] > 2
        gray_or_colours = data if is_rgb or data.ndim == 2 else data[..., 0]
        return channel_values(Volume(gray_or_colours[None], rgb=is_rgb, metadata=volume.metadata))
    if isinstance(volume, Volume):
        return channel_values(Volume(data, rgb=volume.rgb, metadata=volume.metadata))
    return reshaped(data, (*shape, data.size // int(np.prod(shape))))


def _parts_of(labels: Any) -> Any:
    if not isinstance(labels, LazyArray):
        return [labels]
    return (labels[start : start + LAZY_SLICES] for start in range(0, len(labels), LAZY_SLICES))


def _highest_label(part: Array) -> int:
    lowest, highest = part.min().item(), part.max().item()
    if not 0 <= lowest <= highest < np.inf or (part.dtype.kind == "f" and (part % 1).any()):
        raise DataError(f"labels must be whole numbers from 0, but these run from {lowest} to {highest}.")
    return int(highest)


def _labelled_cells(labels: Any) -> tuple[LabelledCells, Array]:
    """With the label that each row stands for."""
    highest = max(map(_highest_label, _parts_of(labels)))
    is_dense = highest <= MOST_DENSE_LABEL
    if is_dense:
        present = np.arange(highest + 1)
    else:
        present = np.unique(np.concatenate([np.zeros(1, labels.dtype), *map(np.unique, map(host, _parts_of(labels)))]))

    def labels_in(box: Slices) -> Array:
        part = labels[box] if is_dense else np.searchsorted(present, host(labels[box]))
        numbers: Array = part.astype(np.int32, copy=False)
        return numbers

    whole = whole_box(labels.shape)
    return LabelledCells(labels_in, len(present) - 1, labels.shape, whole, whole), present[1:].astype(np.int64)
