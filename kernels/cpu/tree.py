"""A search tree whose nodes have LANES children, so that vector instructions test all their boxes at once.

A node's box is halved up to four times, each time across the longest side, and each cell that holds points is a child.
The tree is `(points, order, children, boxes)`:

- `points` (3, N + LANES), sorted so that each child has a run of them, and followed by points at infinity;
- `order`, their indices in the cloud;
- `children` (nodes, 3, LANES): each child's FIRST point, its END, and its NODE, which is 0 for a leaf;
- `boxes` (nodes, 6, LANES): each child's low and high corner. Those of an unused lane are infinitely far from anywhere.
"""

import numpy as np

from voxlume.kernels.cpu.lanes import (
    LANES,
    aligned_empty,
    convert,
    in_all_lanes,
    lane_max,
    lane_min,
    lane_numbers,
    load,
    store,
    where,
)
from voxlume.kernels.cpu.moving import take_vectors
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import Array, Surface, Tree

f32 = np.float32
POINTS, ORDER, CHILDREN, BOXES = range(4)
FIRST, END, NODE = range(3)
MAX_DEPTH = 1024  # halving a float32 range along three axes ends before this
LEAF = 80  # the most points in a leaf; tuned
CELL_POINTS = 40  # a small node is halved only until its cells have this many on average; tuned
TASK_POINTS = 1 << 14  # enough to pay for handing a task out


@inline
def _cut_counts(box: Array, node: int, size: int) -> tuple[int, int, int]:
    """Into how many cells the node is cut along each axis."""
    x, y, z = (
        np.float64(box[node, 3]) - box[node, 0],
        np.float64(box[node, 4]) - box[node, 1],
        np.float64(box[node, 5]) - box[node, 2],
    )
    along_x = along_y = along_z = 1
    while along_x * along_y * along_z < min(LANES, size / CELL_POINTS):
        if x / along_x >= max(y / along_y, z / along_z):
            along_x *= 2
        elif y / along_y >= z / along_z:
            along_y *= 2
        else:
            along_z *= 2
    return along_x, along_y, along_z


@inline
def _find_cells(points: Array, first: int, end: int, box: Array, node: int, cells: Array) -> None:
    """Points that lie at one place, or in a box that is not finite, are dealt out by their order."""
    counts = _cut_counts(box, node, end - first)
    sides = (
        (np.float64(box[node, 3]) - box[node, 0])
        + (np.float64(box[node, 4]) - box[node, 1])
        + (np.float64(box[node, 5]) - box[node, 2])
    )
    is_spread = 0 < sides < np.inf
    for at in range(first, end, LANES):
        cell = lane_numbers() * 0 + (0 if is_spread else (at - first) * LANES // (end - first))
        for axis in range(3 * is_spread):
            low, high = np.float64(box[node, axis]), box[node, 3 + axis]
            place = (convert(load(points, axis * points.shape[1] + at), np.float64) - low) * (
                counts[axis] / (high - low)
            )
            cell = cell * counts[axis] + convert(min(max(0, place), counts[axis] - 1), np.int32)
        store(cells, at - first, cell)


@inline
def _move(values: Array, first: int, end: int, places: Array, spare: Array) -> None:
    """Each of a run of flat `values` to its place in that run."""
    for i in range(np.uint64(end - first)):
        spare[np.uint32(places[i])] = values.flat[np.uint64(first) + i]
    for i in range(np.uint64(end - first)):
        values.flat[np.uint64(first) + i] = spare[i]


@inline
def bounds(points: Array, axis: int, first: int, end: int) -> tuple[f32, f32]:
    """Of a run of `padded_columns`, along one axis."""
    low, high = in_all_lanes(f32(np.inf)), in_all_lanes(f32(-np.inf))
    for at in range(first, end, LANES):
        values = load(points, axis * points.shape[1] + at)
        is_own = lane_numbers() < end - at
        low, high = min(low, where(is_own, values, low)), max(high, where(is_own, values, high))
    return lane_min(low), lane_max(high)


@kernel
def _fit_boxes(points: Array, children: Array, boxes: Array, start: int, stop: int) -> None:
    for node in range(start, stop):
        for child in range(LANES):
            first, end = np.int64(children[node, FIRST, child]), np.int64(children[node, END, child])
            for axis in range(3):
                boxes[node, axis, child], boxes[node, 3 + axis, child] = bounds(points, axis, first, end)


@kernel
def _sort_into_children(
    points: Array,
    bits: Array,
    order: Array,
    runs: Array,
    box: Array,
    children: Array,
    places: Array,
    spare: Array,
    start: int,
    stop: int,
) -> None:
    """For nodes with these `runs` of points and this `box`. `places` and `spare` have room for the longest run.

    `bits` are the points as int32.
    """
    for node in range(start, stop):
        first, end = np.int64(runs[node, FIRST]), np.int64(runs[node, END])
        _find_cells(points, first, end, box, node, places)
        # A counting sort
        for i in range(np.uint64(end - first)):
            cell = np.uint32(places[i])
            children[np.uint64(node), END, cell] += 1
        sorted_so_far = first
        for cell in range(LANES):
            size = children[node, END, cell]
            children[node, FIRST, cell] = children[node, END, cell] = sorted_so_far
            sorted_so_far += size
        for i in range(np.uint64(end - first)):
            cell = np.uint32(places[i])
            places[i] = children[np.uint64(node), END, cell] - first
            children[np.uint64(node), END, cell] += 1
        for axis in range(3):
            _move(bits, axis * bits.shape[1] + first, axis * bits.shape[1] + end, places, spare)
        _move(order, first, end, places, spare)


def _level(points: Array, order: Array, runs: Array, box: Array) -> tuple[Array, Array]:
    """The `children` and `boxes` of the nodes with these runs of points, and this box."""
    children = np.zeros((len(runs), 3, LANES), np.int32)
    boxes = np.empty((len(runs), 6, LANES), f32)
    sizes = runs[:, END] - runs[:, FIRST]

    def split(start: int, stop: int) -> None:
        places, spare = np.empty((2, sizes[start:stop].max() + LANES), np.int32)
        _sort_into_children(points, points.view(np.int32), order, runs, box, children, places, spare, start, stop)
        _fit_boxes(points, children, boxes, start, stop)

    in_parallel(split, len(runs), TASK_POINTS * len(runs) // max(int(sizes.sum()), 1))
    return children, boxes


def padded_columns(cloud: Array) -> Array:
    """(3, N + LANES): its points, and then points at infinity, so that lanes can be loaded from any of its own."""
    points = np.empty((3, len(cloud) + LANES), f32)
    points[:, : len(cloud)] = cloud.T
    points[:, len(cloud) :] = np.inf
    return points


def point_tree(cloud: Array) -> Tree:
    points = padded_columns(cloud)
    order = np.arange(len(cloud), dtype=np.int32)

    # The root begins as the only child of a node above it.
    children = np.zeros((1, 3, LANES), np.int32)
    children[0, END, 0] = len(cloud)
    boxes = np.empty((1, 6, LANES), f32)
    _fit_boxes(points, children, boxes, 0, 1)
    parents = lanes = np.zeros(1, np.intp)
    levels = []
    nodes = 0
    while len(parents):
        children[parents, NODE, lanes] = np.arange(nodes, nodes + len(parents))
        nodes += len(parents)
        runs, box = (np.ascontiguousarray(array[parents, :, lanes]) for array in (children, boxes))
        children, boxes = _level(points, order, runs, box)
        levels.append((children, boxes))
        parents, lanes = np.nonzero(children[:, END] - children[:, FIRST] > LEAF)
    all_children, all_boxes = zip(*levels, strict=True)
    return (
        points,
        order,
        np.concatenate(all_children),
        np.concatenate(all_boxes, out=aligned_empty((nodes, 6, LANES), f32)),
    )


def empty_tree() -> Tree:
    """One in which no search finds anything. It serves to compile the searches."""
    children = np.zeros((1, 3, LANES), np.int32)
    return padded_columns(np.full((1, 3), np.inf)), np.zeros(1, np.int32), children, np.full((1, 6, LANES), np.inf, f32)


def spatial_order(points: Array) -> Array:
    if len(points) <= LANES:  # they are one packet in any order
        return np.arange(len(points), dtype=np.int32)
    return point_tree(points)[ORDER]


def in_spatial_order(surface: Surface) -> Surface:
    order = spatial_order(surface.points)
    return Surface(take_vectors(surface.points, order), take_vectors(surface.normals, order))
