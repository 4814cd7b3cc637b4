"""Launches `neighbours.cu`."""

import math
from collections.abc import Callable

import cupy

from voxlume.kernels.cuda.runtime import WARP, blocks_for, dense, device, function, launch_for_rows
from voxlume.kernels.cuda.tree import tree_argument
from voxlume.kernels.interface import FEATURE_BYTES, Array, Tree

THREADS = 64
MOST_QUERIES_BY_WARP = 200  # for each processor; tuned

# Guesses at the steps of one search. A ball may hold very many points.
NEAREST_STEPS = 1000
NEIGHBOURS_STEPS = 3000
BALL_STEPS = 100_000


def _kernel(name: str) -> Callable[..., None]:
    return function(device(), "neighbours", name)


def nearest(tree: Tree, queries: Array, max_distance: float = math.inf, query_tree: Tree = ()) -> tuple[Array, Array]:
    indices = cupy.empty(len(queries), cupy.int32)
    squared = cupy.empty(len(queries), cupy.float32)
    rows = (dense(queries, cupy.float32), indices, squared)
    launch_for_rows(_kernel("nearest"), THREADS, NEAREST_STEPS, rows, tree_argument(tree), float(max_distance) ** 2)
    return indices, squared


def _normals_and_reaches(tree: Tree, queries: Array) -> tuple[Array, Array]:
    size = len(queries)
    normals = cupy.empty((size, 3), cupy.float32)
    reaches = cupy.empty(size, cupy.float32)
    rows = (dense(queries, cupy.float32), normals, reaches)
    if size <= MOST_QUERIES_BY_WARP * device().processors:
        _kernel("surface_normals_by_warp")(
            blocks_for(WARP * size, THREADS), (THREADS,), (*rows, size, tree_argument(tree))
        )
    else:
        launch_for_rows(_kernel("surface_normals"), THREADS, NEIGHBOURS_STEPS, rows, tree_argument(tree))
    return normals, reaches


def surface_normals(tree: Tree, queries: Array, query_tree: Tree = ()) -> Array:
    return _normals_and_reaches(tree, queries)[0]


def normal_reaches(tree: Tree, queries: Array) -> Array:
    return _normals_and_reaches(tree, queries)[1]


def ball_normals(tree: Tree, queries: Array, radius: float) -> Array:
    normals: Array = cupy.empty((len(queries), 3), cupy.float32)
    rows = (dense(queries, cupy.float32), normals)
    launch_for_rows(_kernel("ball_normals"), THREADS, BALL_STEPS, rows, tree_argument(tree), float(radius) ** 2)
    return normals


def neighbour_distances(tree: Tree) -> Array:
    means: Array = cupy.empty(len(tree[0]), cupy.float32)
    launch_for_rows(
        _kernel("neighbour_distances"), THREADS, NEAREST_STEPS, [dense(tree[0])], tree_argument(tree), means
    )
    return means


def shape_features(tree: Tree, normals: Array, radius: float) -> Array:
    histograms = cupy.empty((len(normals), FEATURE_BYTES), cupy.float32)
    features: Array = cupy.empty(histograms.shape, cupy.uint8)
    squared_radius = float(radius) ** 2
    counting = (tree_argument(tree), dense(normals, cupy.float32), squared_radius, histograms)
    _kernel("point_histograms")(blocks_for(len(normals), THREADS), (THREADS,), counting)
    blending = (tree_argument(tree), histograms, squared_radius, features)
    _kernel("blend_histograms")(blocks_for(histograms.size, THREADS), (THREADS,), blending)
    return features
