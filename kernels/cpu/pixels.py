"""Between colour pixels and levels, a band of rows at a time so that the levels stay in the cache."""

from collections.abc import Callable

import numpy as np

from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import LUMA_WEIGHTS, Array

u64 = np.uint64  # an unsigned index spares Numba's test for a negative one
BAND_PIXELS = 1 << 18  # 256 KiB of 8-bit levels
RED, GREEN, BLUE = LUMA_WEIGHTS
LUMA_BITS = 14
LUMA_HALF = 1 << (LUMA_BITS - 1)


@inline
def _luma_at(pixels: Array, first: int) -> np.uint32:
    red, green, blue = pixels[u64(first)], pixels[u64(first + 1)], pixels[u64(first + 2)]
    return np.uint32(RED * red + GREEN * green + BLUE * blue + LUMA_HALF) >> LUMA_BITS


@inline
def _recolour_at(pixels: Array, first: int, old: int, new: int, gain: int, top: int, out: Array) -> None:
    """Move a pixel from its `old` level to its `new` one, scaling its chroma by gain / 256."""
    for channel in range(3):
        difference = np.int32(pixels[u64(first + channel)]) - np.int32(old)
        chroma = np.int32(np.int32(gain) * difference + 128) >> 8
        out[u64(first + channel)] = min(max(np.int32(new + chroma), np.int32(0)), np.int32(top))


# Each number of channels has loops of its own. LLVM vectorises a loop only if it knows the stride when it first sees it.
@kernel
def _luma_of_rgb(pixels: Array, out: Array) -> None:
    for i in range(out.size):
        out[i] = _luma_at(pixels, 3 * i)


@kernel
def _luma_of_rgba(pixels: Array, out: Array) -> None:
    for i in range(out.size):
        out[i] = _luma_at(pixels, 4 * i)


@kernel
def _recolour_rgb(pixels: Array, old: Array, new: Array, gain: int, top: int, out: Array) -> None:
    for i in range(old.size):
        _recolour_at(pixels, 3 * i, old[i], new[i], gain, top, out)


@kernel
def _recolour_rgba(pixels: Array, old: Array, new: Array, gain: int, top: int, out: Array) -> None:
    for i in range(old.size):
        _recolour_at(pixels, 4 * i, old[i], new[i], gain, top, out)
        out[u64(4 * i + 3)] = pixels[u64(4 * i + 3)]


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
