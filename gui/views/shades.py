"""Values as the bytes that a screen shows."""

from collections.abc import Sequence

import numpy as np

from voxlume.kernels.interface import Array

Span = tuple[float, float]
CHANNEL_COLOURS = ("#2ee66b", "#ff4fe0", "#38b6ff", "#ffd83d", "#ff6a3d", "#b9c2d0")
RGB_COLOURS = ("#ff5f5f", "#46d184", "#4aa8ff")


def to_bytes(values: Array, span: Span) -> Array:
    """NaN is black."""
    if values.dtype == np.uint8 and span == (0, 255):
        return np.ascontiguousarray(values)
    real: type = np.float32 if values.itemsize <= 2 else np.float64
    with np.errstate(all="ignore"):
        scaled = (values.astype(real) - real(span[0])) * real(255 / (span[1] - span[0] or 1)) + real(0.5)
    return np.asarray(np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled).astype(np.uint8, order="C"))


def composite(planes: Sequence[Array], rgb: bool = False) -> Array:
    """Planes of bytes, each in its channel's colour."""
    if rgb:
        return np.stack(planes[:3], axis=-1)
    total = np.zeros((*planes[0].shape, 3), np.uint32)
    for index, plane in enumerate(planes):
        total += plane[..., None] * np.frombuffer(bytes.fromhex(CHANNEL_COLOURS[index % 6][1:]), np.uint8).astype(
            np.uint32
        )
    return np.asarray(np.minimum(total // 255, 255), np.uint8)
