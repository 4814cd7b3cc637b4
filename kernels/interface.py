"""What every back end offers. Arrays are the back end's own; inputs may be strided and are never changed."""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from numpy.typing import NDArray

from voxlume.kernels.pose_fits import PoseFit

T = TypeVar("T")

# CuPy arrays follow NumPy's interface, so one type stands for both.
Array: TypeAlias = NDArray[Any]
Ints3: TypeAlias = tuple[int, int, int]
Floats3: TypeAlias = tuple[float, float, float]
Intrinsics: TypeAlias = tuple[float, float, float, float]  # fx, fy, cx, cy, in pixels

LUMA_WEIGHTS = (4899, 9617, 1868)  # BT.601 in 14-bit fixed point
UNIT_GAIN = 256  # chroma gains are fixed point too


class TableRule(IntEnum):
    """How a cumulative histogram becomes an equalizing table."""

    GLOBAL = 0  # as OpenCV's equalizeHist: the darkest level present maps to 0
    CDF = 1  # the cumulative share, rounded
    SHARED = 2  # level 0 maps to 0, and the rest is rounded down


class Tiling(NamedTuple):
    """CLAHE's grid, and the bins that its histograms have: `bins` of them over `span` levels from `low`."""

    rows: int
    columns: int
    tile_height: int
    tile_width: int
    bins: int
    low: int
    span: int


class Window(NamedTuple):
    """Where an array's pixels lie in the image that they were cut from."""

    top: int = 0
    left: int = 0
    step: int = 1


class Filter(NamedTuple):
    """A banded matrix: `out[i] = sum(weights[i, k] * input[starts[i] + k])`. Both arrays are on the host."""

    starts: Array
    weights: Array


INPUT_CHANNEL_GROUP = 4  # a layer's input channels are a multiple of this...
OUTPUT_CHANNEL_GROUP = 32  # ...and its output channels of this


class ConvolutionLayer(NamedTuple):
    """A convolution with zeros around its input. Its float32 arrays are on the device."""

    weights: Array  # (z, y, x, input channel, output channel); 1 or 3 long along z, and the same 1 or 3 along y and x
    biases: Array
    stride: int  # 1 or 2, along the axes on which the weights are 3 long
    rectified: bool  # negative results become 0

    @property
    def strides(self) -> Ints3:
        size_z, size = self.weights.shape[:2]
        within_slice = self.stride if size > 1 else 1
        return self.stride if size_z > 1 else 1, within_slice, within_slice

    def output_shape(self, input_shape: Sequence[int]) -> tuple[int, ...]:
        depth, height, width, channels = input_shape
        if channels != self.weights.shape[3]:
            raise ValueError(f"the layer takes {self.weights.shape[3]} channels, not {channels}")
        stride_z, stride, _ = self.strides
        return -(-depth // stride_z), -(-height // stride), -(-width // stride), len(self.biases)


class Frame(NamedTuple):
    """Point and normal maps, (H, W, 3) float32 with NaN in holes, and the camera that they belong to."""

    points: Array
    normals: Array
    intrinsics: Intrinsics


class DepthFilter(NamedTuple):
    """How a raw depth frame is scaled, cut and smoothed by a bilateral filter."""

    depth_scale: float  # raw units in a metre
    max_depth: float  # metres
    radius: int  # pixels
    sigma_space: float  # pixels
    sigma_depth: float  # metres


Tree: TypeAlias = tuple[Array, ...]  # for searching a cloud; each back end has its own layout
NORMAL_NEIGHBOURS = 20  # the points that a normal is fitted to
LEAST_PLANE_POINTS = 3
MOST_LEVERAGE_PRODUCT = 1 << 28  # keeps `sample_by_leverage` within 64-bit integers
STRAY_NEIGHBOURS = 8  # whose mean distance tells a stray point
BOX_MARGIN = 1.001  # a cylinder is this much larger when it is tested against boxes, so that rounding loses no point
TOUCHING = 1e-6  # the distance within which a triangle touches a place, in a mesh of a size near 1
FEATURE_BYTES = 64  # two rings of four histograms of eight bins
FEATURE_BYTES_OF_A_PLANE = (0, 16, 32, 48)  # bins that are full in a plane: neighbours lie in it, with the same normal
POINT_TO_PLANE, POINT_TO_POINT, GENERALIZED = range(3)  # the metrics of ICP


class Surface(NamedTuple):
    """Dense (N, 3) float32 points and their normals, whose sign means nothing. Only a target needs its tree."""

    points: Array
    normals: Array
    tree: Tree = ()


class RefittedPoses(NamedTuple):
    """On the host. The bits are packed by `np.packbits(..., bitorder="little")`, with one for each match."""

    poses: Array  # (K, 4, 4)
    loose_bits: Array  # whether a pose brings the match's p within the loose tolerance of its q
    tight_bits: Array


class Pairing(NamedTuple):
    """Which pairs nearest-neighbour ICP accepts, how it weighs them, and when it stops."""

    metric: int
    max_distance: float
    width: float  # the error at which Tukey's weight reaches 0
    min_cos: float  # of the angle between a pair's normals
    tolerance: float  # a step shorter than this is the last


# The sums of one ICP step, over its pairs. A pair adds the row A x = b, and has the source point p.
ATA = slice(0, 21)  # the upper triangle, by rows
ATB = slice(21, 27)
SQUARED_ERROR = 27
POSITION = slice(28, 31)  # p
SQUARED_POSITION = 31  # |p| squared
PAIRS = 32
ICP_SUMS = 33

# A row of an ICP history: the top three rows of the pose before a step, then that step's sums.
POSE_VALUES = 12
ICP_ROW_VALUES = POSE_VALUES + ICP_SUMS
ROW_POSE = slice(0, POSE_VALUES)
ROW_SUMS = slice(POSE_VALUES, ICP_ROW_VALUES)


class OverlapLimits(NamedTuple):
    """What a probe counts as, by its distance to the nearest point and its *height* above that point's tangent plane.

    It is *coplanar* below `inlier_height`, if the cosine between the normals is above `inlier_cos`.
    """

    inlier_distance: float  # an inlier is coplanar and nearer than this
    inlier_height: float
    inlier_cos: float
    near_distance: float  # a near probe is an inlier, or is not coplanar and nearer than this
    conflict_distance: float  # a conflict is nearer than this, which is the longest of the limits...
    conflict_height: float  # ...higher than this...
    conflict_cos: float  # ...and has a height of more than this share of its distance


# The sums over the probes at one pose. A probe at p, with the normal n, has the row J(n) = [p x n, n].
# The matrices are upper triangles, as ATA is.
CROSS_STIFFNESS = slice(0, 21)  # of the inliers: J(n) J(m)^T made symmetric, with the nearest point's normal m near n
INLIER_STIFFNESS = slice(21, 42)  # J(n) J(n)^T
CONFLICT_STIFFNESS = slice(42, 63)  # likewise
INLIERS, NEAR_PROBES, CONFLICTS = 63, 64, 65  # how many
INLIER_HEIGHT, INLIER_SQUARED_HEIGHT = 66, 67
INLIER_POSITION = slice(68, 71)  # p
INLIER_SQUARED_POSITION = 71
OVERLAP_SUMS = 72

EVALUATION_ROWS = 3  # that `icp_track` can add after its steps
ICP_DAMPING = 1e-6  # of the mean diagonal: keeps a singular system from jumping, and does not move the fixed point


# A peak's position, refined below a voxel; its vote and first vote; the weight and the number of the voxels in reach.
PEAK_COLUMNS = ("z", "y", "x", "vote", "first_vote", "weight", "voxels")


# What a network says of a voxel: the logits of its weight and of its centre score, and the way to its centre in voxels.
WEIGHT, CENTRE_SCORE, WAY = 0, 1, 2
VOTER_VALUES = 5
LEAST_VOTING_LOGIT = -1.0  # a voter of less weight, 0.27, does not vote
WHOLE_VOTE = 256  # votes are summed as whole numbers, so that their order does not matter

# A peak of the learned votes: its position, refined below a voxel; the highest centre score beside it; its flat index;
# its vote; and the image's mean beside it.
VOTE_PEAK_COLUMNS = ("z", "y", "x", "centre_score", "index", "vote", "brightness")


class SubvoxelPositions(NamedTuple):
    """Places along an axis, each between a voxel and the next. Both arrays are on the host."""

    voxels: Array  # int32
    fractions: Array  # float32: the share of the next voxel


LARGEST_MEASUREMENT = 1e30  # beyond it lie the fill values of floats: netCDF's 1e37, and float32's own ends

EMPTY_BOX = (2**31 - 1,) * 3 + (0,) * 3  # the bounding box of a label that has no voxel
MOMENTS = ("1", "z", "y", "x", "zz", "yy", "xx", "zy", "zx", "yx")  # the products that are summed over a label's voxels
NO_INTENSITIES = (0, 0, -math.inf)  # the number of measured voxels, their sum and their maximum
RING_LIMIT = 1 << 28  # a ring's squared width. Distances are whole numbers, so that both back ends break ties alike


def ring_steps(widths: Floats3) -> list[tuple[int, int]]:
    """For each axis: how many voxels a ring of these widths reaches, and the squared length of one step."""
    reaches = [int(width * (1 + 1e-9)) for width in widths]  # 0.3 / 0.1 is to reach three voxels
    return [
        (reach, min(int(RING_LIMIT / width**2), RING_LIMIT // reach**2) if reach else 0)
        for reach, width in zip(reaches, widths, strict=True)
    ]


class Kernels(Protocol):
    """A back end. The modules `cpu` and `cuda` each have these members."""

    NAME: str
    xp: Any  # the array module: NumPy or CuPy

    def describe(self) -> str:
        """The processor, in words."""

    def to_device(self, array: Any) -> Array: ...
    def to_host(self, array: Array) -> Array: ...
    def synchronize(self) -> None: ...
    def memory_bytes(self) -> int: ...
    def release_memory(self) -> None: ...

    def side_by_side(self, first: Callable[[], T], second: Callable[[], T]) -> tuple[T, T]:
        """The results of two calls that do not depend on each other. If both fail, the error is the first's."""

    def self_test(self) -> None:
        """Raises where the processor cannot run a kernel, as after a CUDA fault."""

    # Images hold unsigned 8- or 16-bit levels, as (H, W) or (H, W, 2..4). A colour pixel's level is its luma.

    def histogram(self, image: Array, channel: int | None = None, mask: Array | None = None) -> Array:
        """int64 counts of the levels, or of one channel, over the pixels where `mask` is true."""

    def equalizing_table(self, counts: Array, rule: TableRule) -> Array:
        """The new level for each of the 256 or 65536 levels that `counts` has."""

    def remap(self, image: Array, table: Array, gain: int = UNIT_GAIN) -> Array:
        """Move each pixel's level to `table[level]`. Chroma is multiplied by `gain`; alpha passes through."""

    def tile_histograms(self, image: Array, tiling: Tiling, mask: Array | None = None) -> Array:
        """int64 (rows, columns, bins), the image being mirrored where tiles overhang it."""

    def clahe_tables(self, counts: Array, clip_limit: float, top: int) -> Array:
        """uint16 tables that end at the level `top`, one for each tile."""

    def clahe_remap(self, image: Array, tables: Array, tiling: Tiling, window: Window, gain: int = UNIT_GAIN) -> Array:
        """Like `remap`, through a blend of the four nearest tiles' tables."""

    # Volumes are (Z, Y, X).

    def filter_axis(self, volume: Array, axis: int, band: Filter) -> Array:
        """Blur or resample along one axis, giving float32."""

    def vote(self, gradient: Array, radius: Ints3, cos_phi: float, scale: Floats3) -> Array:
        """Each voxel adds its gradient's length to the others in the cone about it, within the ellipsoid of `radius`.

        `cos_phi` is the cosine of the cone's half angle. Offsets are multiplied by `scale` before angles are taken.
        """

    def median_changes(self, probes: Array) -> Array:
        """float32: for each slice of a volume, the upper median of its central differences along z. NaN does not count."""

    def voters(self, volume: Array, gains: Floats3, drift: Array) -> Array:
        """(Z, Y, X, 3): central differences, less `drift[z]` along z, times `gains`, cut to the root of their length."""

    def turn_voters(self, voters: Array, votes: Array, radius: Ints3, cos_phi: float, scale: Floats3) -> Array:
        """Each voter, pointed at the strongest vote inside its cone."""

    def peaks(self, votes: Array, first_votes: Array, voters: Array, radius: Ints3, scale: Floats3) -> Array:
        """A float64 row of PEAK_COLUMNS for each local maximum that has no higher one within a scaled distance of 1.

        The rows are on the host, in the order of memory.
        """

    # A network's features are (Z, Y, X, channels) float32, and its voters (Z, Y, X, VOTER_VALUES).

    def convolve(self, features: Array, layer: ConvolutionLayer) -> Array:
        """An output does not depend on where in the array its inputs lie, not even by rounding."""

    def add_enlarged(self, features: Array, coarse: Array) -> Array:
        """Add to each voxel the coarse one that covers it. Unlike other inputs, `features` is changed, and returned."""

    def cast_votes(self, voters: Array, longest: int) -> Array:
        """float32: each voter adds its weight to the voxel where its way ends, which is cut to `longest` along each axis."""

    def vote_peaks(self, votes: Array, voters: Array, image: Array, reach: int, least: float) -> Array:
        """A float64 row of VOTE_PEAK_COLUMNS, in no order, for each vote above `least` that is the highest within `reach`.

        That is a distance in voxels. Of equal votes, the first in memory wins.
        """

    def nearest_centres(self, shape: Ints3, centres: Array, radii: Floats3) -> Array:
        """int32: for each voxel, 1 + the index of the nearest centre within the ellipsoid of `radii`, or 0.

        `centres` is (N, 3) float64, on the host. Of equally near ones, the first wins.
        """

    def follow_votes(self, voters: Array, owners: Array, samples: Sequence[SubvoxelPositions], longest: int) -> Array:
        """int32: at each of the z, y and x `samples`, the owner of the voxel that it votes for, as in `cast_votes`.

        The voters are interpolated linearly. Where the weight is at most one half, the result is 0.
        """

    # Labels are an int32 volume of fewer than 2^31 voxels, with 0 for the background. Label i + 1 has row i of a table.

    def label_boxes(self, labels: Array, count: int) -> Array:
        """int32 (count, 6): each label's first z, y and x, and those after its last. No label is above `count`."""

    def add_label_moments(self, totals: Array, labels: Array, boxes: Array, corner: Ints3) -> None:
        """Add to the int64 `totals` each label's MOMENTS. The first voxel has the coordinates `corner`."""

    def add_label_intensities(self, totals: Array, labels: Array, boxes: Array, values: Array) -> None:
        """Add the (Z, Y, X, C) values to the float64 (count, C, 3) `totals`, which begin as NO_INTENSITIES.

        NaN, and what lies beyond LARGEST_MEASUREMENT, is left out.
        """

    def ring_labels(self, labels: Array, widths: Floats3) -> Array:
        """int32: for each background voxel the nearest label within the ellipsoid of `widths`, in voxels; otherwise 0.

        Of equally near labels, the lowest wins.
        """

    def nearest_other(self, points: Array) -> Array:
        """Each point's distance to the nearest other. The points are at least two, as (N, 3) float64. Both are on the host."""

    # Clouds are (N, 3) float32.

    def farthest_points(
        self, points: Array, ends: Array, counts: Array, first: int, floor: float
    ) -> tuple[Array, Array]:
        """The picks of each cloud in order, and each one's squared distance to the earlier ones.

        `ends` and `counts` are on the host. Every cloud starts at its point `first`. What follows the first pick with
        a squared distance of at most `floor` is unspecified, and so is the result for points that are not finite.
        """

    def centre_points(self, points: Array, centre: Array, unit: float) -> tuple[Array, bool]:
        """`(points - centre) / unit`, worked out in float64 for points of any type, and whether all of it is finite."""

    def move_points(self, points: Array, pose: Array) -> Array:
        """By the host's 4x4 pose, in float32."""

    def take_vectors(self, vectors: Array, indices: Array) -> Array:
        """Those rows of a cloud or of its normals. The index -1, for none, takes the first. No other is checked."""

    def voxel_means(self, points: Array, side: float) -> Array:
        """The mean of the points in each occupied cube of this `side`, sorted by the cubes' x, y and z."""

    def sample_by_leverage(self, surface: Surface, count: int, ridge: float) -> Surface:
        """At most `count` of its points, in their order, and the more densely the higher their weight.

        The weight at a normal n is `ridge` + n^T (S + `ridge` I)^-1 n, where S is the mean of all n n^T.
        The number of points times the `count` is from 1 to MOST_LEVERAGE_PRODUCT.
        """

    def point_tree(self, points: Array) -> Tree:
        """A search tree of at least one point, for the methods below."""

    def spatial_order(self, points: Array) -> Array:
        """Indices in which neighbours mostly follow each other. Queries in that order are searched faster."""

    def nearest(
        self, tree: Tree, queries: Array, max_distance: float = math.inf, query_tree: Tree = ()
    ) -> tuple[Array, Array]:
        """For each query the int32 index of a nearest point and its squared distance; -1 and infinity where none is.

        If the queries have a tree of their own, giving it spares the CPU from ordering them.
        """

    def surface_normals(self, tree: Tree, queries: Array, query_tree: Tree = ()) -> Array:
        """The normal of each query's NORMAL_NEIGHBOURS nearest points, and 0 where they coincide."""

    def normal_reaches(self, tree: Tree, queries: Array) -> Array:
        """float32: each query's distance to the farthest of those points."""

    def ball_normals(self, tree: Tree, queries: Array, radius: float) -> Array:
        """The normal of the points nearer than `radius` to each query; 0 with fewer than LEAST_PLANE_POINTS."""

    def neighbour_distances(self, tree: Tree) -> Array:
        """float32: each of the tree's points' mean distance to its STRAY_NEIGHBOURS nearest others, or to all that there are."""

    def cylinder_moments(self, tree: Tree, cores: Array, axes: Array, radius: float, depth: float) -> Array:
        """float32 (N, 3): how many points lie in each core's cylinder, and the mean and the variance of their heights.

        It reaches `depth` each way along its axis, which has the length 1. With an axis of 0, it is empty.
        """

    def triangle_tree(self, corners: Array) -> Tree:
        """Of (M, 3, 3) float32 triangles, which are scaled to lie within about 1 of 0 0 0."""

    def mesh_distances(self, tree: Tree, queries: Array) -> Array:
        """float32: to the nearest point of any triangle, and negative behind it. From in front, its corners run anticlockwise."""

    def shape_features(self, tree: Tree, normals: Array, radius: float) -> Array:
        """(N, FEATURE_BYTES) uint8: histograms of the angles between each of the tree's points and its neighbours."""

    def closest_features(self, queries: Array, features: Array, penalties: Array) -> tuple[Array, Array]:
        """For each query the index of the nearest feature, the lowest of equals, and the distance. Both are int32.

        A distance is the squared one plus the feature's int32 penalty, which is from 0 to 2^22.
        """

    def agreeing_matches(self, matches: Array, tolerance: float) -> Array:
        """For each row (p, its normal, q, its normal), float64 sums (1, p, q, q p^T) over the most rows that agree with it."""

    def inlier_counts(self, matches: Array, poses: Array, tolerance: float) -> Array:
        """For each of the (K, 4, 4) `poses`, how many rows' p it brings nearer to q than that. Both are on the host."""

    def refit_poses(self, matches: Array, sums: Array, fit: PoseFit, loose: float, tight: float) -> RefittedPoses:
        """Fit a pose to each of the host's `sums`, again to the rows that it brings within `loose`, and again with `tight`."""

    def icp_refine(
        self, source: Surface, target: Surface, poses: Array, pairing: Pairing, steps: int, motions: Array | None = None
    ) -> Array:
        """Nearest-neighbour ICP from each of the host's (K, 4, 4) `poses`.

        Each gets `steps` rows like those of `icp_track`, with zeros for the steps that were not needed. Its poses, sums
        and `motions` are relative to its *anchor*, the translation that it starts with, which keeps levers short.
        """

    def overlap_sums(self, probes: Surface, target: Surface, poses: Array, limits: OverlapLimits) -> Array:
        """float64 (K, OVERLAP_SUMS) for the (K, 4, 4) `poses`, both on the host. Each p is relative to its pose's translation."""

    def inlier_sums(self, source: Tree, target: Surface, pose: Array, limit: float, disc: float) -> Array:
        """Over the source's points that the host's 4x4 `pose` brings nearer than `limit` to a point of the target.

        Gives float64 on the host: their number, their squared distances, and their squared heights along its normal.
        A distance is to a disc of the radius `disc` about that point.
        """

    def depth_pyramid(self, depth: Array, intrinsics: Intrinsics, smoothing: DepthFilter, levels: int) -> list[Frame]:
        """Filtered frames from fine to coarse."""

    def icp_track(
        self,
        source: Sequence[Frame],
        target: Sequence[Frame],
        schedule: Sequence[int],
        pose: Array,
        max_distance: float,
        min_cos: float,
        inlier_share: float = 0,
        motions: Array | None = None,
    ) -> Array:
        """Run one projective ICP step at each level named in `schedule`, from the host's 4x4 `pose`.

        Row i of the float64 result holds the top three rows of the pose before step i, then that step's ICP_SUMS.
        A step is a rotation vector and a translation. With the host's 6x6 `motions`, it is a mixture of their columns.
        With an `inlier_share`, EVALUATION_ROWS more measure the last pose:

        1. All pairs at the finest level, with the number of source normals in place of their error.
        2. The inliers at the finest level: pairs nearer than that share of the distance to the centre of all pairs.
        3. The inliers at the coarsest level.
        """
