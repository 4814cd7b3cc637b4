"""The public functions of equalization."""

from typing import Any

import numpy as np

from voxlume.compute.equalize import pipeline
from voxlume.compute.equalize.picture import INTEGER_ENCODINGS, as_picture
from voxlume.compute.equalize.settings import EqualizeSettings
from voxlume.compute.model.data import Image
from voxlume.compute.model.errors import DataError
from voxlume.compute.runtime.backends import Backend, as_array, backend_for, kernels_for, located_like, put
from voxlume.compute.runtime.executor import direct_executor
from voxlume.kernels.interface import Array

DEFAULTS = EqualizeSettings()
INTERLEAVED_CHANNELS = (2, 3, 4)  # the kernels count one channel of such an image in place
LEAST_GPU_VALUES = 120_000  # the CPU is faster with fewer, except in CLAHE; measured


def histogram(image: Any, *, backend: Backend = "auto") -> Array:
    """Count how often each value occurs in an 8- or 16-bit image.

    Parameters
    ----------
    image : array or Image
        (H, W) or (H, W, C), signed or unsigned.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    array of int64
        (bins,), or (C, bins) for an image with channels. There are 256 or 65,536 bins, from the type's minimum.

    Examples
    --------
    >>> histogram(np.array([[0, 2], [2, 2]], np.uint8))[:4]
    array([1, 0, 3, 0])
    """
    # On a GPU, the checks below would take a tenth as long as counting 64 MB.
    is_cupy = type(image).__module__ == "cupy"
    if is_cupy and backend != "cpu" and image.ndim == 2 and image.dtype.char in "BH" and image.size:
        kernels = kernels_for(backend)
        return kernels.histogram(kernels.to_device(image))

    data = as_array(image.data if isinstance(image, Image) else image, "image")
    encoding = INTEGER_ENCODINGS.get(data.dtype.char)
    if encoding is None or data.ndim not in (2, 3):
        raise DataError(f"histogram takes (H, W) or (H, W, C) of 8 or 16 bits, not {data.shape} of {data.dtype}.")
    kernels = kernels_for(backend_for(backend, [data], LEAST_GPU_VALUES))
    if data.size == 0:
        return located_like(data, np.zeros((*data.shape[2:], encoding.top + 1), np.int64))

    levels = encoding.encode(kernels.xp, put(kernels, data))
    if data.ndim == 2:
        return located_like(data, kernels.histogram(levels))
    channels = range(data.shape[2])
    if len(channels) in INTERLEAVED_CHANNELS:
        counts = [kernels.histogram(levels, channel) for channel in channels]
    else:
        counts = [kernels.histogram(levels[..., channel]) for channel in channels]
    return located_like(data, kernels.xp.stack(counts))


def equalize(
    image: Any, settings: EqualizeSettings | None = None, *, reference: Any = None, backend: Backend = "auto"
) -> Array:
    """Improve the contrast of an image or a stack, by histogram equalization or one of its relatives.

    Parameters
    ----------
    image : array, Image or Volume
        A bare array is (H, W) or (H, W, C). Pass a stack as a `Volume`. Pixels that hold the `nodata` value of its
        metadata are not counted, and stay as they are.
    settings : EqualizeSettings, optional
        By default, one table equalizes the whole image.
    reference : array or Image, optional
        The image whose histogram the method "match" takes on, in place of the file that the settings name.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    array
        In the shape and type of the input.

    References
    ----------
    On 8-bit gray images, "global" equals OpenCV's `equalizeHist` bit for bit, and "clahe" equals its contrast limited
    adaptive histogram equalization: https://docs.opencv.org/4.7.0/javadoc/org/opencv/imgproc/CLAHE.html

    Examples
    --------
    >>> dim = np.array([[10, 11], [12, 13]], np.uint8)
    >>> equalize(dim)
    array([[  0,  85],
           [170, 255]], dtype=uint8)
    >>> equalize(dim, EqualizeSettings(method="match"), reference=2 * dim)
    array([[20, 22],
           [24, 26]], dtype=uint8)
    """
    settings = settings or DEFAULTS
    data = pipeline.EqualizeInput(as_picture(image))
    if settings.method == "match":
        if reference is None:
            data = pipeline.load_named_files(data, settings)
        else:
            data = data._replace(reference=as_picture(reference, "reference"))
    if settings.method != "clahe":
        backend = backend_for(backend, [data.picture.data], LEAST_GPU_VALUES)
    return pipeline.run(data, settings, direct_executor(backend)).pixels
