"""What shows how well two scans fit at any step: the distances from the source to the target, and some of the pairs."""

from typing import NamedTuple

import numpy as np

from voxlume.compute.align.cloud_pair import CloudPair
from voxlume.compute.align.pipeline import FramePair, depth_camera, scan_pair_for
from voxlume.compute.align.settings import AlignJobSettings
from voxlume.compute.geometry.points import probe_points
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import DataError
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.engine import Engine
from voxlume.kernels.interface import Array

PAIR_REACH = 12  # inlier distances, within which a partner is looked for: far enough to show a rough start
COLOURED_REACH = 2  # inlier distances, up to which the distances are told apart by colour
MOST_PAIR_LINES = 200  # more would hide the scans
FAR = 1e30  # stands for a distance beyond the reach, since a shader cannot compare infinity

CAMERA_SETTINGS = ("camera", "intrinsics", "depth_scale", "max_depth")  # all that a frame's points depend on


class Residuals(NamedTuple):
    probe_distances: Array  # of a few source points; infinite beyond the reach
    all_distances: Array | None  # of every source point, if they were asked for
    line_starts: Array  # source points, in the source's own coordinates...
    line_ends: Array  # ...and their nearest in the target


def as_clouds(data: CloudPair | FramePair, settings: AlignJobSettings) -> CloudPair:
    if isinstance(data, CloudPair):
        return data
    camera = depth_camera(data.path, data.source, settings)
    clouds = [camera.cloud(frame) for frame in (data.source, data.target) if frame is not None]
    if not all(len(cloud.points) for cloud in clouds):
        raise DataError("A frame has no depth within the far limit. Check that limit and the depth scale.")
    return CloudPair(clouds[0], clouds[1] if len(clouds) > 1 else None)


def automatic_voxel(data: CloudPair, settings: AlignJobSettings, engine: Engine) -> float:
    """The voxel size that these clouds get unless one is set, in their units."""
    pair = scan_pair_for(data, settings, engine)
    return pair.voxel(AlignJobSettings()) * pair.unit


def residuals(
    data: CloudPair, source: Cloud, transform: Array, inlier_distance: float, of_all_points: bool, engine: Engine
) -> Residuals:
    """Of the points of `source`, which is the data's, or stands for its mesh."""
    pair = scan_pair_for(data, AlignJobSettings(), engine)
    voxel = pair.voxel(AlignJobSettings())
    probes = probe_points(source.points)
    reach = PAIR_REACH * inlier_distance if inlier_distance > 0 else np.inf
    partners, probe_distances, _ = map(host, pair.distances_to_target(transform, voxel, probes, reach))
    paired = np.flatnonzero(partners >= 0)[:: len(probes) // MOST_PAIR_LINES + 1]

    all_distances = None
    if of_all_points:
        points = None if source is data.source else source.points
        distances = pair.distances_to_target(transform, voxel, points, COLOURED_REACH * inlier_distance).distances
        all_distances = np.minimum(host(distances) * pair.unit, FAR).astype(np.float32)
    return Residuals(
        probe_distances.astype(np.float64) * pair.unit,
        all_distances,
        probes[paired],
        pair.target.cloud.points[partners[paired]],
    )
