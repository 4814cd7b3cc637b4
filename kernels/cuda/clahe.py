"""Launches `clahe.cu`."""

import cupy

from voxlume.kernels.cuda.histogram import pixel_defines
from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function, packed
from voxlume.kernels.interface import UNIT_GAIN, Array, Tiling, Window

BLOCK_PIXELS = 1 << 16  # enough to pay for filling a block's shared memory


def _layout(image: Array, tiling: Tiling) -> tuple[Array, int]:
    """The kernels' `Tiling`, and the number of blocks that share a tile."""
    blocks = min(max(tiling.tile_height * tiling.tile_width // BLOCK_PIXELS, 1), tiling.tile_height, 65535)
    return packed("6if2i", *tiling[:6], tiling.bins / tiling.span, *image.shape[:2]), blocks


def tile_histograms(image: Array, tiling: Tiling, mask: Array | None = None) -> Array:
    layout, blocks = _layout(image, tiling)
    counts: Array = cupy.zeros((tiling.rows, tiling.columns, tiling.bins), cupy.int64)
    arguments = (dense(image), 0 if mask is None else dense(mask), layout, counts)
    launch = function(device(), "clahe", "tile_histograms", pixel_defines(image))
    launch((tiling.rows * tiling.columns, -(-blocks // 2)), (512,), arguments)
    return counts


def clahe_tables(counts: Array, clip_limit: float, top: int) -> Array:
    rows, columns, bins = counts.shape
    tables: Array = cupy.empty(counts.shape, cupy.uint16)
    launch = function(device(), "clahe", "clahe_tables", (("PIXEL", "unsigned char"), ("CHANNELS", 1)))
    launch((rows * columns,), (256 if bins <= 256 else 1024,), (dense(counts), bins, float(clip_limit), top, tables))
    return tables


def clahe_remap(image: Array, tables: Array, tiling: Tiling, window: Window, gain: int = UNIT_GAIN) -> Array:
    layout, blocks = _layout(image, tiling)
    out: Array = cupy.empty(image.shape, image.dtype)
    if image.itemsize == 1 and window == (0, 0, 1):
        launch = function(device(), "clahe", "clahe_remap_cells", pixel_defines(image))
        launch(((tiling.rows + 1) * (tiling.columns + 1), blocks), (512,), (dense(image), tables, layout, gain, out))
    else:
        launch = function(device(), "clahe", "clahe_remap_pixels", pixel_defines(image))
        arguments = (dense(image), tables, layout, packed("3i", *window), gain, out)
        launch(blocks_for(image.shape[0] * image.shape[1], 256), (256,), arguments)
    return out
