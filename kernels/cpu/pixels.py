"""Between colour pixels and levels, a band of rows at a time so that the levels stay in the cache."""

from collections.abc import Callable

import numpy as np

from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import LUMA_WEIGHTS, Array

BAND_PIXELS = 1 << 18  # 256 KiB of 8-bit levels
RED, GREEN, BLUE = LUMA_WEIGHTS
LUMA_BITS = 14
LUMA_HALF = 1 << (LUMA_BITS - 1)


@inline
def _luma_of(pixels: Array, channels: int, out: Array) -> None:
    for i in range(out.size):
        red, green, blue = pixels[channels * i], pixels[channels * i + 1], pixels[channels * i + 2]
        out[i] = np.uint32(RED * red + GREEN * green + BLUE * blue + LUMA_HALF) >> LUMA_BITS


@inline
def _recolour_of(pixels: Array, channels: int, old: Array, new: Array, gain: int, top: int, out: Array) -> None:
    """Move each pixel from its `old` level to its `new` one, scaling its chroma by gain / 256."""
    for i in range(old.size):
        for c in range(3):
            difference = np.int32(pixels[channels * i + c]) - np.int32(old[i])
            chroma = np.int32(np.int32(gain) * difference + 128) >> 8
            out[channels * i + c] = min(max(np.int32(new[i] + chroma), np.int32(0)), np.int32(top))
        if channels == 4:
            out[4 * i + 3] = pixels[4 * i + 3]


# A constant number of channels lets the compiler vectorise the interleaved loads.
@kernel
def _luma_of_rgb(pixels: Array, out: Array) -> None:
    _luma_of(pixels, 3, out)


@kernel
def _luma_of_rgba(pixels: Array, out: Array) -> None:
    _luma_of(pixels, 4, out)


@kernel
def _recolour_rgb(pixels: Array, old: Array, new: Array, gain: int, top: int, out: Array) -> None:
    _recolour_of(pixels, 3, old, new, gain, top, out)


@kernel
def _recolour_rgba(pixels: Array, old: Array, new: Array, gain: int, top: int, out: Array) -> None:
    _recolour_of(pixels, 4, old, new, gain, top, out)


def levels_of(band: Array, channel: int | None = None) -> Array:
    """The band's levels as a contiguous (H, W) array."""
    if band.ndim == 2:
        return np.ascontiguousarray(band)
    if channel is not None:
        return np.ascontiguousarray(band[..., channel])
    levels = np.empty(band.shape[:2], band.dtype)
    luma = _luma_of_rgb if band.shape[2] == 3 else _luma_of_rgba
    luma(band.ravel(), levels.ravel())
    return levels


def map_levels(
    image: Array, gain: int, transfer: Callable[[Array, int, Array], None], band_pixels: int = BAND_PIXELS
) -> Array:
    """Apply `transfer(levels, first row, out)` to every band, and carry the change over to the colours."""
    out = np.empty(image.shape, image.dtype)

    def map_band(start: int, stop: int) -> None:
        pixels = np.ascontiguousarray(image[start:stop])
        if image.ndim == 2:
            transfer(pixels, start, out[start:stop])
            return
        old = levels_of(pixels)
        new = np.empty_like(old)
        transfer(old, start, new)
        recolour = _recolour_rgb if image.shape[2] == 3 else _recolour_rgba
        recolour(pixels.ravel(), old.ravel(), new.ravel(), gain, np.iinfo(image.dtype).max, out[start:stop].ravel())

    in_parallel(map_band, len(image), band_pixels // image.shape[1])
    return out
