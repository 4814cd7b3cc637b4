"""Launches `neighbours.cu`."""

import math

import cupy

from voxlume.kernels.cuda.runtime import WARP, blocks_for, dense, device, function
from voxlume.kernels.cuda.tree import tree_argument
from voxlume.kernels.interface import FEATURE_BYTES, Array, Tree

THREADS = 64
MOST_QUERIES_BY_WARP = 256  # for each processor; tuned


def _launch(name: str, threads: int, tree: Tree, *arguments: object) -> None:
    function(device(), "neighbours", name)(blocks_for(threads, THREADS), (THREADS,), (tree_argument(tree), *arguments))


def nearest(tree: Tree, queries: Array, max_distance: float = math.inf) -> tuple[Array, Array]:
    size = len(queries)
    indices = cupy.empty(size, cupy.int32)
    squared = cupy.empty(size, cupy.float32)
    _launch("nearest", size, tree, dense(queries, cupy.float32), size, float(max_distance) ** 2, indices, squared)
    return indices, squared


def surface_normals(tree: Tree, queries: Array) -> tuple[Array, Array]:
    size = len(queries)
    normals = cupy.empty((size, 3), cupy.float32)
    reaches = cupy.empty(size, cupy.float32)
    arguments = (dense(queries, cupy.float32), size, normals, reaches)
    if size <= MOST_QUERIES_BY_WARP * device().processors:
        _launch("surface_normals_by_warp", WARP * size, tree, *arguments)
    else:
        _launch("surface_normals", size, tree, *arguments)
    return normals, reaches


def ball_normals(tree: Tree, queries: Array, radius: float) -> Array:
    size = len(queries)
    normals: Array = cupy.empty((size, 3), cupy.float32)
    _launch("ball_normals", size, tree, dense(queries, cupy.float32), size, float(radius) ** 2, normals)
    return normals


def neighbour_distances(tree: Tree) -> Array:
    means: Array = cupy.empty(len(tree[0]), cupy.float32)
    _launch("neighbour_distances", len(means), tree, means)
    return means


def shape_features(tree: Tree, normals: Array, radius: float) -> Array:
    histograms = cupy.empty((len(normals), FEATURE_BYTES), cupy.float32)
    features: Array = cupy.empty(histograms.shape, cupy.uint8)
    squared_radius = float(radius) ** 2
    _launch("point_histograms", len(normals), tree, dense(normals, cupy.float32), squared_radius, histograms)
    _launch("blend_histograms", histograms.size, tree, histograms, squared_radius, features)
    return features
