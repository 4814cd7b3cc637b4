"""From a raw depth frame to a pyramid of point and normal maps; `cuda/depth.cu` describes the steps."""

import math
from functools import partial

import numpy as np

from voxlume.kernels.camera import EDGE_SIGMAS, halved
from voxlume.kernels.cpu.lanes import LANES, Lanes, in_all_lanes, load, store, where
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.vectors import Vector, cross, dot, minus
from voxlume.kernels.interface import Array, DepthFilter, Frame, Intrinsics

f32 = np.float32
TASK_ROWS = 32  # enough to pay for handing a task out
SATURATED = 65535  # the largest 16-bit value, which is no measurement

# The bell (1 - x / 16)^16 stands in for exp(-x), and vectorises.
BELL_SQUARINGS = 4
BELL_POWER = 1 << BELL_SQUARINGS
BELL_CUTOFF = 0.1  # a smaller base gives a weight under 1e-16, and a negative one would rise again


@kernel
def _close_holes(metres: Array, edge: float, out: Array, first: int, last: int) -> None:
    """Give a hole the mean of the first two opposite neighbours that lie on one surface."""
    height, width = metres.shape
    for y in range(first, last):
        for x in range(width):
            out[y, x] = metres[y, x]
            if out[y, x] == 0 and 0 < y < height - 1 and 0 < x < width - 1:
                for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
                    a, b = metres[y - dy, x - dx], metres[y + dy, x + dx]
                    if a > 0 and b > 0 and abs(a - b) < f32(edge):
                        out[y, x] = (a + b) * f32(0.5)
                        break


def _in_whole_lanes(width: int) -> int:
    return math.ceil(width / LANES) * LANES


def _among_holes(depth: Array, margin: int) -> Array:
    """With a margin of holes all around, and more on the right to fill the last lanes of each row."""
    height, width = depth.shape
    padded = np.zeros((height + 2 * margin, _in_whole_lanes(width) + 2 * margin), f32)
    padded[margin : margin + height, margin : margin + width] = depth
    return padded


@kernel
def _bilateral(padded: Array, spatial_weights: Array, falloff: f32, out: Array, first: int, last: int) -> None:
    """Fill a run of rows. The margin of `padded` is the filter's radius."""
    side = len(spatial_weights)
    stride = padded.shape[1]
    for y in range(first, last):
        for x in range(0, out.shape[1], LANES):
            centres = load(padded, (y + side // 2) * stride + x + side // 2)
            total = weight = in_all_lanes(f32(0))
            for dy in range(side):
                for dx in range(side):
                    others = load(padded, (y + dy) * stride + x + dx)
                    step = others - centres
                    bell = 1 - step * step * falloff
                    bell = where((bell > BELL_CUTOFF) & (others > 0), bell, 0)
                    for _ in range(BELL_SQUARINGS):
                        bell *= bell
                    total += spatial_weights[dy, dx] * bell * step
                    weight += spatial_weights[dy, dx] * bell
            store(out, y * out.shape[1] + x, where(centres > 0, centres + total / weight, 0))


def _smoothed(depth: Array, radius: int, sigma_space: float, sigma_depth: float) -> Array:
    """By a bilateral filter that skips holes."""
    height, width = depth.shape
    dy, dx = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    spatial_weights = np.exp(-0.5 * (dy * dy + dx * dx) / (sigma_space * sigma_space)).astype(f32)
    falloff = f32(0.5 / (sigma_depth * sigma_depth) / BELL_POWER)
    out = np.empty((height, _in_whole_lanes(width)), f32)
    in_parallel(partial(_bilateral, _among_holes(depth, radius), spatial_weights, falloff, out), height, TASK_ROWS)
    return np.ascontiguousarray(out[:, :width])


@kernel
def _halve(depth: Array, edge: float, out: Array) -> None:
    """Average those depths of each 2x2 block that lie on its nearest surface."""
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            four = (depth[2 * y, 2 * x], depth[2 * y, 2 * x + 1], depth[2 * y + 1, 2 * x], depth[2 * y + 1, 2 * x + 1])
            nearest = f32(np.inf)
            total = f32(0)
            count = 0
            for value in four:
                if value > 0:
                    nearest = min(nearest, value)
            for value in four:
                if value > 0 and value - nearest < f32(edge):
                    total += value
                    count += 1
            out[y, x] = total / f32(count) if count else 0


@inline
def _points(padded: Array, y: int, x: int, rays: tuple[Array, Array]) -> Vector:
    """Of LANES pixels in a row. `rays` are x at a depth of 1 for each padded column, and likewise y for each row."""
    z = load(padded, y * padded.shape[1] + x)
    return load(rays[0], x) * z, rays[1][y] * z, z


@inline
def _joins(other: Lanes, z: Lanes, edge: f32) -> Lanes:
    """Whether two depths lie on one surface."""
    return (other > 0) & (abs(other - z) < edge)


@kernel
def _maps(
    padded: Array, rays: tuple[Array, Array], edge: f32, points: Array, normals: Array, first: int, last: int
) -> None:
    """Fill a run of rows of both (3, H, W) maps. A pixel has a normal if its four neighbours lie on its surface.

    The margin of `padded` is one pixel.
    """
    _, height, width = points.shape
    for y in range(first, last):
        for x in range(0, width, LANES):
            point = _points(padded, y + 1, x + 1, rays)
            left, right = _points(padded, y + 1, x, rays), _points(padded, y + 1, x + 2, rays)
            up, down = _points(padded, y, x + 1, rays), _points(padded, y + 2, x + 1, rays)
            z = point[2]
            is_smooth = (
                _joins(left[2], z, edge) & _joins(right[2], z, edge) & _joins(up[2], z, edge) & _joins(down[2], z, edge)
            )
            normal = cross(minus(down, up), minus(right, left))
            length = math.sqrt(dot(normal, normal))
            for axis in range(3):
                at = (axis * height + y) * width + x
                store(points, at, where(z > 0, point[axis], np.nan))
                store(normals, at, where(is_smooth & (z > 0), normal[axis] / length, np.nan))


def _frame(depth: Array, camera: Intrinsics, edge: float) -> Frame:
    """Each coordinate has a plane of its own in memory, so that lanes can be stored, and ICP copies whole rows."""
    height, width = depth.shape
    padded = _among_holes(depth, 1)
    rows, columns = (np.arange(-1, side - 1, dtype=f32) for side in padded.shape)
    fx, fy, cx, cy = map(f32, camera)
    rays = (columns - cx) / fx, (rows - cy) / fy
    maps = np.empty((2, 3, height, _in_whole_lanes(width)), f32)
    in_parallel(partial(_maps, padded, rays, f32(edge), *maps), height, TASK_ROWS)
    points, normals = np.moveaxis(maps[..., :width], 1, 3)
    return Frame(points, normals, camera)


def depth_pyramid(depth: Array, intrinsics: Intrinsics, smoothing: DepthFilter, levels: int) -> list[Frame]:
    depth_scale, max_depth, radius, sigma_space, sigma_depth = smoothing
    edge = EDGE_SIGMAS * sigma_depth
    metres = depth.astype(f32, order="C") / f32(depth_scale)
    in_range = (metres > 0) & (metres <= f32(max_depth))
    metres[~in_range | (depth == SATURATED)] = 0

    closed = np.empty_like(metres)
    in_parallel(partial(_close_holes, metres, edge, closed), len(depth), TASK_ROWS)
    level = _smoothed(closed, radius, sigma_space, sigma_depth)

    frames = [_frame(level, intrinsics, edge)]
    for _ in range(1, levels):
        finer = level
        level = np.empty((finer.shape[0] // 2, finer.shape[1] // 2), f32)
        _halve(finer, edge, level)
        frames.append(_frame(level, halved(frames[-1].intrinsics), edge))
    return frames
