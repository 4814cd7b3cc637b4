"""From a raw depth frame to a pyramid of point and normal maps; `cuda/depth.cu` describes the steps."""

import math

import numpy as np

from voxlume.kernels.camera import EDGE_SIGMAS, halved
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import Array, DepthFilter, Frame, Intrinsics

f32 = np.float32
ROWS = 32


@kernel
def _close_holes(metres: Array, edge: float, out: Array, first: int, last: int) -> None:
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
def _bilateral(depth: Array, radius: int, space: float, sigma: float, out: Array, first: int, last: int) -> None:
    height, width = depth.shape
    sums, weights = np.empty(width, f32), np.empty(width, f32)
    falloff = f32(0.5 / (sigma * sigma) / 16)
    for y in range(first, last):
        sums[:], weights[:] = 0, 0
        for dy in range(max(-radius, -y), min(radius + 1, height - y)):
            for dx in range(max(-radius, 1 - width), min(radius + 1, width)):
                spatial = f32(math.exp(-0.5 * (dy * dy + dx * dx) / (space * space)))
                a, b = max(-dx, 0), min(width - dx, width)
                centres, others, total, weight = depth[y, a:b], depth[y + dy, a + dx : b + dx], sums[a:b], weights[a:b]
                for x in range(b - a):
                    step = others[x] - centres[x]
                    bell = max(f32(1) - step * step * falloff, f32(0))
                    bell = bell if bell > f32(0.1) and others[x] > 0 else f32(0)
                    for _ in range(4):
                        bell *= bell
                    total[x] += spatial * bell * step
                    weight[x] += spatial * bell
        for x in range(width):
            out[y, x] = depth[y, x] + sums[x] / weights[x] if depth[y, x] > 0 else 0


@kernel
def _halve(depth: Array, edge: float, out: Array) -> None:
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            four = (depth[2 * y, 2 * x], depth[2 * y, 2 * x + 1], depth[2 * y + 1, 2 * x], depth[2 * y + 1, 2 * x + 1])
            nearest, total, count = f32(np.inf), f32(0), 0
            for value in four:
                if value > 0:
                    nearest = min(nearest, value)
            for value in four:
                if value > 0 and value - nearest < f32(edge):
                    total, count = total + value, count + 1
            out[y, x] = total / f32(count) if count else 0


@inline
def _point(depth: Array, y: int, x: int, camera: Intrinsics) -> tuple[f32, f32, f32]:
    z = depth[y, x]
    return (f32(x) - f32(camera[2])) / f32(camera[0]) * z, (f32(y) - f32(camera[3])) / f32(camera[1]) * z, z


@kernel
def _maps(depth: Array, camera: Intrinsics, edge: float, points: Array, normals: Array, first: int, last: int) -> None:
    height, width = depth.shape
    points[first:last], normals[first:last] = np.nan, np.nan
    for y in range(first, last):
        for x in range(width):
            z = depth[y, x]
            if z == 0:
                continue
            points[y, x, 0], points[y, x, 1], points[y, x, 2] = _point(depth, y, x, camera)
            if not (0 < y < height - 1 and 0 < x < width - 1):
                continue
            smooth = True
            for other in (depth[y, x - 1], depth[y, x + 1], depth[y - 1, x], depth[y + 1, x]):
                smooth &= other > 0 and abs(other - z) < f32(edge)
            if smooth:
                left, right = _point(depth, y, x - 1, camera), _point(depth, y, x + 1, camera)
                up, down = _point(depth, y - 1, x, camera), _point(depth, y + 1, x, camera)
                ax, ay, az = down[0] - up[0], down[1] - up[1], down[2] - up[2]
                bx, by, bz = right[0] - left[0], right[1] - left[1], right[2] - left[2]
                nx, ny, nz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
                length = np.sqrt(nx * nx + ny * ny + nz * nz)
                normals[y, x, 0], normals[y, x, 1], normals[y, x, 2] = nx / length, ny / length, nz / length


def _frame(depth: Array, camera: Intrinsics, edge: float) -> Frame:
    points, normals = np.empty((*depth.shape, 3), f32), np.empty((*depth.shape, 3), f32)
    in_parallel(lambda a, b: _maps(depth, camera, edge, points, normals, a, b), len(depth), ROWS)
    return Frame(points, normals, camera)


def depth_pyramid(depth: Array, intrinsics: Intrinsics, smoothing: DepthFilter, levels: int) -> list[Frame]:
    scale, max_depth, radius, space, sigma = smoothing
    edge = EDGE_SIGMAS * sigma
    metres = depth.astype(f32, order="C") / f32(scale)
    metres[~((metres > 0) & (metres <= f32(max_depth))) | (depth == 65535)] = 0
    closed, level = np.empty_like(metres), np.empty_like(metres)
    in_parallel(lambda a, b: _close_holes(metres, edge, closed, a, b), len(depth), ROWS)
    in_parallel(lambda a, b: _bilateral(closed, radius, space, sigma, level, a, b), len(depth), ROWS)
    frames = [_frame(level, intrinsics, edge)]
    for _ in range(1, levels):
        finer, level = level, np.empty((level.shape[0] // 2, level.shape[1] // 2), f32)
        _halve(finer, edge, level)
        frames.append(_frame(level, halved(frames[-1].intrinsics), edge))
    return frames
