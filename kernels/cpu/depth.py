"""From a raw depth frame to a pyramid of point and normal maps; `cuda/depth.cu` describes the steps."""

import math
from functools import partial

import numpy as np

from voxlume.kernels.camera import EDGE_SIGMAS, halved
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


@kernel
def _bilateral(
    depth: Array, radius: int, sigma_space: float, sigma_depth: float, out: Array, first: int, last: int
) -> None:
    """A bilateral filter that skips holes. The innermost loop runs along a row, so that it vectorises."""
    height, width = depth.shape
    sums = np.empty(width, f32)
    weights = np.empty(width, f32)
    falloff = f32(0.5 / (sigma_depth * sigma_depth) / BELL_POWER)
    for y in range(first, last):
        sums[:] = 0
        weights[:] = 0
        for dy in range(max(-radius, -y), min(radius + 1, height - y)):
            for dx in range(max(-radius, 1 - width), min(radius + 1, width)):
                spatial = f32(math.exp(-0.5 * (dy * dy + dx * dx) / (sigma_space * sigma_space)))
                start, stop = max(-dx, 0), min(width - dx, width)
                centres = depth[y, start:stop]
                others = depth[y + dy, start + dx : stop + dx]
                total = sums[start:stop]
                weight = weights[start:stop]
                for x in range(stop - start):
                    step = others[x] - centres[x]
                    bell = max(f32(1) - step * step * falloff, f32(0))
                    bell = bell if bell > f32(BELL_CUTOFF) and others[x] > 0 else f32(0)
                    for _ in range(BELL_SQUARINGS):
                        bell *= bell
                    total[x] += spatial * bell * step
                    weight[x] += spatial * bell
        for x in range(width):
            out[y, x] = depth[y, x] + sums[x] / weights[x] if depth[y, x] > 0 else 0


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
def _point(depth: Array, y: int, x: int, rays: tuple[Array, Array]) -> Vector:
    """`rays` are x at a depth of 1 for each column, and likewise y for each row."""
    z = depth[np.uint64(y), np.uint64(x)]
    return rays[0][np.uint64(x)] * z, rays[1][np.uint64(y)] * z, z


@inline
def _joins(other: f32, z: f32, edge: f32) -> bool:
    """Whether two depths lie on one surface."""
    return bool((other > 0) & (abs(other - z) < edge))


@kernel
def _maps(
    depth: Array, rays: tuple[Array, Array], edge: f32, points: Array, normals: Array, first: int, last: int
) -> None:
    """Fill a run of rows of both (3, H, W) maps. A pixel has a normal if its four neighbours lie on its surface."""
    height, width = depth.shape
    hole = f32(np.nan)
    for y in range(first, last):
        for x in range(width):
            point = _point(depth, y, x, rays)
            for axis in range(3):
                points[axis, y, x] = point[axis] if point[2] > 0 else hole
        for x in range(width):
            normals[0, y, x] = normals[1, y, x] = normals[2, y, x] = hole
        if y == 0 or y == height - 1:
            continue
        for x in range(1, width - 1):
            z = depth[y, x]
            left, right = _point(depth, y, x - 1, rays), _point(depth, y, x + 1, rays)
            up, down = _point(depth, y - 1, x, rays), _point(depth, y + 1, x, rays)
            is_smooth = (
                _joins(left[2], z, edge) & _joins(right[2], z, edge) & _joins(up[2], z, edge) & _joins(down[2], z, edge)
            )
            normal = cross(minus(down, up), minus(right, left))
            length = np.sqrt(dot(normal, normal))
            for axis in range(3):
                normals[axis, y, x] = normal[axis] / length if is_smooth & (z > 0) else hole


def _frame(depth: Array, camera: Intrinsics, edge: float) -> Frame:
    """Each coordinate has a plane of its own in memory, so that the loops vectorise, and ICP copies whole planes."""
    fx, fy, cx, cy = map(f32, camera)
    rays = (np.arange(depth.shape[1], dtype=f32) - cx) / fx, (np.arange(len(depth), dtype=f32) - cy) / fy
    points, normals = np.empty((2, 3, *depth.shape), f32)
    in_parallel(partial(_maps, depth, rays, f32(edge), points, normals), len(depth), TASK_ROWS)
    return Frame(np.moveaxis(points, 0, 2), np.moveaxis(normals, 0, 2), camera)


def depth_pyramid(depth: Array, intrinsics: Intrinsics, smoothing: DepthFilter, levels: int) -> list[Frame]:
    depth_scale, max_depth, radius, sigma_space, sigma_depth = smoothing
    edge = EDGE_SIGMAS * sigma_depth
    metres = depth.astype(f32, order="C") / f32(depth_scale)
    in_range = (metres > 0) & (metres <= f32(max_depth))
    metres[~in_range | (depth == SATURATED)] = 0

    closed = np.empty_like(metres)
    in_parallel(partial(_close_holes, metres, edge, closed), len(depth), TASK_ROWS)
    level = np.empty_like(metres)
    in_parallel(partial(_bilateral, closed, radius, sigma_space, sigma_depth, level), len(depth), TASK_ROWS)

    frames = [_frame(level, intrinsics, edge)]
    for _ in range(1, levels):
        finer = level
        level = np.empty((finer.shape[0] // 2, finer.shape[1] // 2), f32)
        _halve(finer, edge, level)
        frames.append(_frame(level, halved(frames[-1].intrinsics), edge))
    return frames
