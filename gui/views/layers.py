"""What a 3-D view shows: layers of points, of meshes and of voxels.

Nothing here touches OpenGL or a widget, so any thread can prepare a layer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from voxlume.compute.geometry.points import probe_points
from voxlume.compute.geometry.pose import move_points, translation
from voxlume.compute.model.data import Cloud, Mesh
from voxlume.gui.widgets.colours import GRAY
from voxlume.kernels.interface import Array

CONTRAST_QUANTILES = (0.005, 0.995)  # a colour scale spans these, so that a few extreme values do not flatten it

# The (8, 3) corners of the unit cube. A corner's coordinates are the binary digits of its index.
CUBE_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T


class LocalPoints(NamedTuple):
    """Points relative to an origin among them, which keeps large coordinates precise in the GPU's float32.

    Attributes:
        points: (N, 3) float32 offsets from the origin.
        origin: (3,) float64.
    """

    points: Array
    origin: Array

    @classmethod
    def of(cls, points: Array) -> "LocalPoints":
        """The (N, 3) points, relative to about their median."""
        origin = np.zeros(3)
        if len(points):
            origin = np.median(probe_points(points), axis=0).astype(float)
        # Subtracting straight into float32 spares a float64 copy of the cloud.
        offsets = np.empty(points.shape, np.float32)
        with np.errstate(over="ignore"):
            np.subtract(points, origin, out=offsets, casting="unsafe")
        return cls(offsets, origin)


def packed_colours(colours: Array) -> Array:
    """(N, 3) colours of 8 or 16 bits as one float32 each, which holds 24 bits exactly. The shader unpacks them."""
    if colours.itemsize == 2:
        colours = colours >> 8
    red, green, blue = colours.T
    return np.asarray(red * np.float32(65536) + green * np.float32(256) + blue, np.float32)


def contrast_limits(values: Array) -> tuple[float, float]:
    """The low and high end for a colour scale of the values, without outliers. It is estimated from a subsample."""
    subsample = probe_points(values).astype(float)
    finite = subsample[np.isfinite(subsample)]
    if not finite.size:
        return 0.0, 1.0
    low, high = np.quantile(finite, CONTRAST_QUANTILES).tolist()
    if high > low:
        return low, high
    # Nearly all values are equal, so the outliers are all that there is to see.
    return float(finite.min()), float(finite.max())


class LocalMesh(NamedTuple):
    """A mesh for drawing.

    Attributes:
        vertices: (N, 3) float32 offsets from the origin of its layer's points.
        faces: (M, 3) uint32.
    """

    vertices: Array
    faces: Array

    @classmethod
    def of(cls, mesh: Mesh, origin: Array) -> "LocalMesh":
        return cls((mesh.vertices - origin).astype(np.float32), mesh.faces.astype(np.uint32))


class Projection(NamedTuple):
    """Where a view has the world's points.

    Attributes:
        to_pixels: As `Camera.matrix` gives it.
        across_slab: As `slab.across` gives it.
    """

    to_pixels: Array
    across_slab: Array

    @property
    def convergence(self) -> float:
        """1 over the focal length in pixels, or 0 without perspective."""
        return float(np.linalg.norm(self.to_pixels[3, :3]) / np.linalg.norm(self.to_pixels[2, :3]))

    def after(self, pose: Array) -> "Projection":
        """For points that this pose takes into the world."""
        return Projection(self.to_pixels @ pose, self.across_slab @ pose)


@dataclass(eq=False)
class PointLayer:
    """A point cloud, and how it is drawn.

    Attributes:
        local: The points.
        colour: The colour of points that have no value.
        values: A float32 for each point: a number for the colour map, or without a `span` one of `packed_colours`.
        span: The values at the two ends of the colour map.
        pose: The 4 x 4 matrix that moves the cloud in the world.
        size: The points' diameter, as a multiple of the view's point size.
        lifted: Whether the points are drawn a little nearer, so that a surface they lie on does not hide them.
        count: How many points are drawn, from the first on. None draws all.
        box: The low (x, y, z) and the high (x, y, z), before the pose, of a box outside which points are dimmed.
        brightness: A factor on the colours of the points that are not dimmed.
        surface: A mesh that the points lie on. It is drawn in their place, unless they have values.
        infinite_colour: The colour of points whose value is +inf, if that is not `colour`.
        stays: A bool for each point, False where cleaning has removed it.
        shows_removed: Whether those are drawn, in red.
        cloud: What the points came from, where their coordinates and fields can be read.
        indices: Each point's in that cloud, if they are only a part of it.
    """

    local: LocalPoints
    colour: str = GRAY
    values: Array | None = None
    span: tuple[float, float] | None = None
    pose: Array = field(default_factory=lambda: np.eye(4))
    size: float = 1.0
    lifted: bool = False
    count: int | None = None
    box: Sequence[float] | None = None
    brightness: float = 1.0
    surface: LocalMesh | None = None
    infinite_colour: str = ""
    stays: Array | None = None
    shows_removed: bool = False
    cloud: Cloud | None = None
    indices: Array | None = None

    @property
    def to_world(self) -> Array:
        """The 4 x 4 matrix from the local points to the world."""
        return np.asarray(self.pose @ translation(self.local.origin))

    @property
    def drawn(self) -> Array | None:
        """A bool for each point, if some are hidden."""
        return None if self.shows_removed else self.stays

    def probes(self) -> Array:
        """A subsample of the drawn points in the world, enough to fit a camera to."""
        probes = probe_points(self.local.points)
        drawn = None if self.drawn is None else probe_points(self.drawn)
        return move_points(probes[drawn] if drawn is not None and drawn.any() else probes, self.to_world)


@dataclass(eq=False)
class VolumeLayer:
    """A volume, drawn as a maximum intensity projection.

    Attributes:
        data: (Z, Y, X) uint8.
        size: The (x, y, z) extent of the box that it fills, from the world's origin.
    """

    data: Array
    size: Array

    def probes(self) -> Array:
        """Its corners in the world, to fit a camera to."""
        return np.asarray(CUBE_CORNERS * self.size)


Layer = PointLayer | VolumeLayer
