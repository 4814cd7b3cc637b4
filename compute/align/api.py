"""The public functions of alignment."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from voxlume.compute.align import pipeline
from voxlume.compute.align.cameras import checked_intrinsics
from voxlume.compute.align.cloud_pair import LEAST_POINTS, CloudPair
from voxlume.compute.align.multiway import search as searching
from voxlume.compute.align.multiway.found_links import adjusted_alignment
from voxlume.compute.align.multiway.loading import NamedScan
from voxlume.compute.align.multiway.result import ScanAlignment
from voxlume.compute.align.result import Alignment, NormalEquations
from voxlume.compute.align.sequence import SequenceTracker, Track
from voxlume.compute.align.settings import AlignJobSettings, AlignSettings, DepthSettings, checked_start
from voxlume.compute.align.tracker import as_depth
from voxlume.compute.geometry.meshes import checked_mesh
from voxlume.compute.geometry.points import as_points, cloud_with_points
from voxlume.compute.geometry.pose import as_pose, as_rigid_pose
from voxlume.compute.model.data import Cloud, Mesh
from voxlume.compute.model.errors import DataError, SettingError
from voxlume.compute.runtime.backends import Backend, as_array, host, kernels_for, located_like, put
from voxlume.compute.runtime.executor import direct_executor
from voxlume.kernels.interface import ATB, ROW_SUMS, Array, Frame

CLOUD_DEFAULTS = AlignSettings()
DEPTH_DEFAULTS = DepthSettings()
LONGEST_DISTANCE = 1e19  # its square is still a float32


def _checked_maps(points: Any, normals: Any, name: str) -> tuple[Array, Array]:
    points = as_array(points, "A point or normal map")
    normals = as_array(normals, "A point or normal map")
    if points.ndim != 3 or points.shape[2] != 3 or normals.shape != points.shape:
        raise DataError(f"The {name}'s maps must share one shape (H, W, 3), not {points.shape} and {normals.shape}.")
    return points, normals


def _checked_shape(shape: Any, name: str, least: int = LEAST_POINTS) -> tuple[Cloud, Mesh | None]:
    """Its points or vertices, and its surface if it has one."""
    if isinstance(shape, Mesh):
        mesh = checked_mesh(shape, f"the {name}")
        return Cloud(mesh.vertices), mesh
    points = as_points(shape, name, least)
    return cloud_with_points(shape, points), None


def icp_system(
    source_points: Any,
    source_normals: Any,
    target_points: Any,
    target_normals: Any,
    pose: Any,
    intrinsics: Any,
    max_distance: float,
    min_cos: float,
    *,
    backend: Backend = "auto",
) -> tuple[Array, Array, int]:
    """The normal equations of one step of projective point-to-plane ICP.

    Each source point is moved by the pose, projected into the target's camera, and paired with what the target has there.

    Parameters
    ----------
    source_points, source_normals, target_points, target_normals : array
        (H, W, 3) maps with NaN in holes. The source's size may differ from the target's.
    pose : array
        4x4, from the source to the target.
    intrinsics : (fx, fy, cx, cy)
        The target's camera, in pixels.
    max_distance : float
        Points further apart are not paired.
    min_cos : float
        Points are not paired if the cosine between their normals is smaller in size.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    AtA, Atb : array of float64
        (6, 6) and (6,). Their solution is a rotation vector and a translation, to be applied on the left of the pose.
    pairs : int
        How many points were paired.

    Examples
    --------
    A wall that lies 1 cm further off in the target pulls the source along z:

    >>> v, u = np.mgrid[:20, :20]
    >>> wall = np.dstack(((u - 9.5) / 20, (v - 9.5) / 20, np.ones((20, 20))))
    >>> normals = np.broadcast_to([0.0, 0.0, 1.0], wall.shape)
    >>> AtA, Atb, pairs = icp_system(wall, normals, wall * 1.01, normals, np.eye(4), (20, 20, 9.5, 9.5), 0.1, 0.8)
    >>> round(float(Atb[5] / AtA[5, 5]), 4)
    0.01
    """
    source_points, source_normals = _checked_maps(source_points, source_normals, "source")
    target_points, target_normals = _checked_maps(target_points, target_normals, "target")
    if not (max_distance >= 0 and min_cos <= 1):
        raise SettingError(f"max_distance must be at least 0 and min_cos at most 1, not {max_distance} and {min_cos}.")
    camera = checked_intrinsics(intrinsics)
    kernels = kernels_for(backend)
    source = Frame(put(kernels, source_points), put(kernels, source_normals), camera)
    target = Frame(put(kernels, target_points), put(kernels, target_normals), camera)
    distance = min(float(max_distance), LONGEST_DISTANCE)
    rows = kernels.icp_track([source], [target], [0], as_pose(pose, "pose"), distance, float(min_cos))
    equations = NormalEquations(kernels.to_host(rows)[0, ROW_SUMS])
    AtA = located_like(source_points, equations.matrix)
    Atb = located_like(source_points, equations.sums[ATB])
    return AtA, Atb, equations.pairs


def align_depth(
    source: Any,
    target: Any,
    intrinsics: Any,
    settings: DepthSettings | None = None,
    *,
    initial: Any = None,
    backend: Backend = "auto",
) -> Alignment:
    """Find the motion between two depth frames of one camera, and say whether to trust it.

    The frames are filtered, and tracked by projective point-to-plane ICP on three levels.
    Where that fails, they are aligned as clouds and tracked again.

    Parameters
    ----------
    source, target : array or Image
        (H, W) depths. By default integers are millimetres and floats are metres.
    intrinsics : (fx, fy, cx, cy)
        The camera, in pixels.
    settings : DepthSettings, optional
        The depth scale, the filter and the limits for pairs.
    initial : array, optional
        A 4x4 pose to start from, in place of the identity.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    Alignment
        Its `.transform` takes the source's points onto the target's, in metres.

    Examples
    --------
    A wavy wall, seen again from 2 cm further back:

    >>> v, u = np.mgrid[:240, :320]
    >>> def frame(distance):
    ...     depth = np.full(u.shape, distance)
    ...     for _ in range(20):  # follow each ray to the wall
    ...         x, y = (u - 159.5) / 300 * depth, (v - 119.5) / 300 * depth
    ...         depth = distance + 0.05 * np.sin(9 * x) + 0.05 * np.sin(11 * y)
    ...     return depth
    >>> result = align_depth(frame(1.0), frame(1.02), (300, 300, 159.5, 119.5))
    >>> result.verdict, round(float(result.transform[2, 3]), 3)
    ('converged', 0.02)
    """
    source = as_depth(source, "source")
    target = as_depth(target, "target")
    camera = checked_intrinsics(intrinsics)
    start = None if initial is None else as_rigid_pose(initial, "initial")
    executor = direct_executor(backend)
    return pipeline.align_frame_pair(source, target, camera, settings or DEPTH_DEFAULTS, start, executor)


def track_depth(
    frames: Iterable[Any], intrinsics: Any, settings: DepthSettings | None = None, *, backend: Backend = "auto"
) -> Track:
    """Follow a depth camera through its frames, and close the loops of its track.

    Each frame is aligned to the one before, as by `align_depth`. Key frames are then linked and adjusted together, as by
    `align_scans`.

    Parameters
    ----------
    frames : iterable of array or Image
        (H, W) depths in the order in which they were taken. A generator is read one frame at a time.
    intrinsics : (fx, fy, cx, cy)
        The camera, in pixels.
    settings : DepthSettings, optional
        The depth scale, the filter and the limits for pairs.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    Track
        Its `.poses` take each frame into the first one's camera, in metres.

    Examples
    --------
    A camera that stands still before a wavy wall:

    >>> v, u = np.mgrid[:120, :160]
    >>> wall = 1 + 0.05 * np.sin(u / 15) + 0.05 * np.sin(v / 12)
    >>> track = track_depth([wall] * 3, (150, 150, 79.5, 59.5))
    >>> track.trusted, np.allclose(track.poses, np.eye(4), atol=1e-6)
    (True, True)
    """
    tracker = SequenceTracker(checked_intrinsics(intrinsics), settings or DEPTH_DEFAULTS, direct_executor(backend))
    for index, frame in enumerate(frames):
        tracker.add(as_depth(frame, f"frame {index}"))
    if not tracker.poses:
        raise DataError("There are no frames to track.")
    return tracker.finish()


def align_clouds(
    source: Any, target: Any, settings: AlignSettings | None = None, *, initial: Any = None, backend: Backend = "auto"
) -> Alignment:
    """Find the pose that lays one cloud on another, from anywhere, and say whether to trust it.

    Matched shape features propose poses. Each is tried by ICP with Tukey weights, and the likeliest is refined.

    Parameters
    ----------
    source, target : Cloud, Mesh or array
        (N, 3), all finite, in any one unit of length. The source is moved. Longitude and latitude are refused.
        A mesh is aligned as a surface.
    settings : AlignSettings, optional
        By default all distances follow from the clouds' size and point spacing.
    initial : array, optional
        A 4x4 pose to start from. It is then only refined, with no search. It may scale where the settings' `motion`
        is "similarity" or "none".
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    Alignment
        Its `.transform` takes the source's own coordinates to the target's.

    References
    ----------
    Point-to-plane ICP (Chen and Medioni, 1992) with a robust kernel, as Open3D's tutorial sets it out:
    https://www.open3d.org/html/tutorial/t_pipelines/t_robust_kernel.html

    Examples
    --------
    >>> x, y = np.random.default_rng(0).random((2, 5000))
    >>> hills = np.column_stack((x, y, 0.1 * np.sin(9 * x * y) + 0.1 * np.cos(11 * y * y + 5 * x)))
    >>> result = align_clouds(hills - (5, 2, 1), hills)
    >>> result.trusted, result.transform[:3, 3].round(3)
    (True, array([5., 2., 1.]))
    """
    settings = settings or CLOUD_DEFAULTS
    start = None if initial is None else checked_start(initial, "initial", settings.motion)
    source_cloud, source_mesh = _checked_shape(source, "source")
    target_cloud, target_mesh = _checked_shape(target, "target")
    data = CloudPair(source_cloud, target_cloud, (source_mesh, target_mesh))
    alignment, _ = pipeline.align_cloud_pair(data, settings, start, direct_executor(backend))
    return alignment


def _checked_starts(initial: Any, count: int) -> Array:
    matrices = host(as_array(initial, "initial"))
    if matrices.shape != (count, 4, 4):
        raise DataError(
            f"initial must have a 4x4 matrix for each of the {count} scans, not the shape {matrices.shape}."
        )
    return np.array([checked_start(matrix, f"initial[{index}]", "rigid") for index, matrix in enumerate(matrices)])


def align_scans(
    clouds: Iterable[Any],
    settings: AlignSettings | None = None,
    *,
    initial: Any = None,
    given_links: Sequence[tuple[int, int, Any]] = (),
    rejected_links: Sequence[tuple[int, int]] = (),
    backend: Backend = "auto",
) -> ScanAlignment:
    """Find the poses of many scans of one thing, in any order and any pose. A scan that fits nowhere stays apart.

    Likely pairs are aligned as by `align_clouds`, and each is checked against all that is placed. Scans that overlap are
    then linked, and all poses are adjusted together, so that loops close.

    Parameters
    ----------
    clouds : sequence of Cloud, Mesh or array
        Each is (N, 3) and finite, and all are in one unit of length. `split_scans` gives those of an E57 file.
    settings : AlignSettings, optional
        As for a pair, but with no scale and no region.
    initial : array, optional
        (K, 4, 4) poses into one frame. They are refined, and only a scan that does not fit there is searched for.
        Scans that already lie in one frame need none.
    given_links : sequence of (source, target, transform)
        Poses between two scans, by their indices. They are kept, and found links that disagree give way.
    rejected_links : sequence of (int, int)
        Pairs of scans whose link is not to be used.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    ScanAlignment
        Its `.transforms` take each scan into the frame of the first scan of its group.

    References
    ----------
    Globally consistent range scan alignment (Lu and Milios, 1997), here with a robust loss.

    Examples
    --------
    Three strips of the same hills, of which the middle one has been moved:

    >>> x, y = np.random.default_rng(0).random((2, 12000))
    >>> hills = np.column_stack((x, y, 0.1 * np.sin(9 * x * y) + 0.1 * np.cos(11 * y * y + 5 * x)))
    >>> result = align_scans([hills[x < 0.6], hills[abs(x - 0.5) < 0.3] - (5, 2, 1), hills[x > 0.4]])
    >>> result.groups, result.transforms[1, :3, 3].round(2)
    (array([0, 0, 0]), array([5., 2., 1.]))
    """
    settings = settings or CLOUD_DEFAULTS
    if settings.region is not None:
        raise SettingError("A region is a part of one target, and does not apply to scans that are aligned together.")
    if isinstance(clouds, Cloud | Mesh):
        raise DataError("clouds must be a sequence of scans, not one. For the scans of an E57 file, use split_scans.")
    names = (f"scan {index}" for index in itertools.count())
    scans = [NamedScan(name, *_checked_shape(shape, name, least=1)) for shape, name in zip(clouds, names, strict=False)]
    if not scans:
        raise DataError("There are no scans to align.")
    starts = None if initial is None else _checked_starts(initial, len(scans))
    rejected = AlignJobSettings(rejected_links=tuple(rejected_links)).rejected_links
    given = searching.checked_corrections(len(scans), given_links, rejected)
    executor = direct_executor(backend)
    found = searching.search(scans, settings, starts, executor)
    measured = [searching.measure_given(scans, settings, found, link, executor) for link in given]
    return adjusted_alignment(found, measured, rejected)
