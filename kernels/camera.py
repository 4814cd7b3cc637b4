"""The pinhole camera of a depth pyramid's levels."""

from voxlume.kernels.interface import Intrinsics

EDGE_SIGMAS = 3  # neighbours further apart in depth than this many `sigma_depth` lie on different surfaces


def halved(intrinsics: Intrinsics) -> Intrinsics:
    """The camera of an image whose pixel (0, 0) averages pixels 0 and 1 of the finer one."""
    fx, fy, cx, cy = intrinsics
    return fx / 2, fy / 2, (cx - 0.5) / 2, (cy - 0.5) / 2
