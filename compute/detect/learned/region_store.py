"""The regions of a run in chunks, compressed in a temporary folder that lasts as long as they are in use."""

import shutil
import tempfile
import weakref
from typing import cast

import numpy as np

from voxlume.compute.detect.boxes import Slices
from voxlume.compute.model.lazy import LazyArray
from voxlume.kernels.interface import Array, Ints3

# Voxels that are compressed together. A slice in any direction then reads a small part of the volume.
VOLUME_BLOCK = (32, 128, 128)
IMAGE_BLOCK = (1, 1024, 1024)


class RegionStore:
    """Chunks number their regions each in its own way, so the store goes by the flat indices of their peaks."""

    def __init__(self, shape: Ints3) -> None:
        import zarr

        folder = tempfile.mkdtemp(prefix="voxlume-regions-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        block = IMAGE_BLOCK if shape[0] == 1 else VOLUME_BLOCK
        self._stored = zarr.create_array(folder, shape=shape, chunks=block, dtype=np.int32, fill_value=0)
        self._numbers: dict[int, int] = {}  # of each peak in the store, by its flat index; from 1, as they come

    def write(self, box: Slices, regions: Array, peak_indices: Array) -> None:
        """Region i + 1 is that of the peak with the index `peak_indices[i]`."""
        numbers = [self._numbers.setdefault(index, len(self._numbers) + 1) for index in peak_indices.tolist()]
        self._stored[box] = np.array([0, *numbers], np.int32)[regions]

    def numbered_as(self, peak_indices: Array) -> Array:
        """All regions as a lazy array, in which region i + 1 is that of the peak with the index `peak_indices[i]`."""
        renumbered = np.zeros(len(self._numbers) + 1, np.int32)
        renumbered[[self._numbers[index] for index in peak_indices.tolist()]] = np.arange(1, len(peak_indices) + 1)
        return cast(Array, LazyArray(self._stored.shape, np.int32, lambda box: renumbered[self._stored[box]]))
