"""The scans and a folder's merged frames as they are drawn. All of it runs off the GUI thread."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.cloud_pair import CloudPair, points_of_mesh
from voxlume.compute.align.frame_folder import TrackSoFar, Trajectory
from voxlume.compute.align.multiway.loading import ManyScans
from voxlume.compute.align.pipeline import DepthCamera, FramePair, depth_camera
from voxlume.compute.align.preview import CAMERA_SETTINGS, as_clouds
from voxlume.compute.align.settings import AlignJobSettings
from voxlume.compute.model.data import Cloud, Mesh
from voxlume.gui.panels.clouds.class_colours import colours_by_class
from voxlume.gui.panels.clouds.contents import CloudContents
from voxlume.gui.views.layers import LocalMesh, LocalPoints, contrast_limits, packed_colours
from voxlume.kernels.interface import Array

MOST_POINTS_OF_MANY = 30_000_000


class DisplayScan(NamedTuple):
    cloud: Cloud  # of a mesh, points on its surface and its vertices, which can be picked
    local: LocalPoints
    colours: dict[str, Array | None]  # packed, for the colourings "file" and "classes"
    surface: LocalMesh | None
    contents: CloudContents


class DisplayPair(NamedTuple):
    key: Hashable  # from `points_key`
    clouds: CloudPair  # of depth frames too
    scans: list[DisplayScan]  # the source, and the target if there is one yet
    camera: DepthCamera | None  # of depth frames
    bounds: Array  # (2, 3), of the last scan


class DisplayTrack(NamedTuple):
    cloud: Cloud
    local: LocalPoints
    frames: Array  # of each point, in rising order
    positions: Array  # of the camera, at each frame so far
    depth_range: tuple[float, float]  # of the first frame


def points_key(data: CloudPair | FramePair, settings: AlignJobSettings) -> Hashable:
    """All of the settings that the points depend on."""
    return () if isinstance(data, CloudPair) else tuple(getattr(settings, name) for name in CAMERA_SETTINGS)


def _display_scan(cloud: Cloud, mesh: Mesh | None) -> DisplayScan:
    if mesh is None:
        colours = {
            "file": None if cloud.colors is None else packed_colours(cloud.colors),
            "classes": colours_by_class(cloud),
        }
        return DisplayScan(cloud, LocalPoints.of(cloud.points), colours, None, CloudContents.of(cloud))
    points = points_of_mesh(mesh)
    local = LocalPoints.of(points)
    return DisplayScan(Cloud(points), local, {}, LocalMesh.of(mesh, local.origin), CloudContents([], {}))


def for_all_points(values: Array, stays: Array | None, filler: float = np.nan) -> Array:
    """From a value for each point that stays after cleaning."""
    if stays is None:
        return values
    filled = np.full(len(stays), filler, values.dtype)
    filled[stays] = values
    return filled


def display_pair(data: CloudPair | FramePair, settings: AlignJobSettings) -> DisplayPair:
    clouds = as_clouds(data, settings)
    sides = zip((clouds.source, clouds.target), clouds.meshes, strict=True)
    scans = [_display_scan(cloud, mesh) for cloud, mesh in sides if cloud is not None]
    camera = depth_camera(data.path, data.source, settings) if isinstance(data, FramePair) else None
    columns = scans[-1].cloud.points.T
    bounds = np.transpose([(column.min(), column.max()) for column in columns])
    return DisplayPair(points_key(data, settings), clouds, scans, camera, bounds)


def shown_of_many(data: ManyScans) -> slice:
    """The points of each scan that the view can draw."""
    return slice(None, None, sum(len(scan.cloud.points) for scan in data.scans) // MOST_POINTS_OF_MANY + 1)


def display_many(data: ManyScans) -> list[DisplayScan]:
    shown = shown_of_many(data)
    return [_display_scan(scan.cloud.take(shown), scan.mesh) for scan in data.scans]


def display_track(track: Trajectory | TrackSoFar) -> DisplayTrack:
    merged = track.merged
    frames = merged.fields["frame"]
    depth_range = contrast_limits(merged.points[frames == 0, 2])
    return DisplayTrack(
        merged, LocalPoints.of(merged.points), frames.astype(np.float32), track.poses[:, :3, 3], depth_range
    )
