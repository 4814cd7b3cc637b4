"""Draws the layers of a 3-D view into an image, with as much detail as the driver can bear.

No widget has an OpenGL surface, so the rest of the window never depends on the driver. Importing this module does
not import vispy: the OpenGL calls are in `programs`, which `prepare_opengl` loads.
"""

import importlib
import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QImage

from voxlume.gui import system
from voxlume.gui.views.context import Context
from voxlume.gui.views.layers import Layer, PointLayer, Projection, VolumeLayer

SOFTWARE_DRIVERS = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")  # parts of their names

# In software, the image of a moving volume has this many pixels each way for one of the widget's. Each costs a ray.
MOVING_VOLUME_RESOLUTION = 0.5
MAX_POINT_GROWTH = 1.6  # the factor by which thinned points may grow to close their gaps, short of looking like blobs
SHADING_STRENGTH = 0.62  # each neighbour that stands far in front dims a pixel by exp(-0.62), to about half
SHADING_RADIUS = 1.4  # the widget's pixels to those neighbours, which is the width of the dark outlines


class Limits(NamedTuple):
    """How much is drawn. Larger data is subsampled.

    Attributes:
        moving_points: The most points in a frame while the view moves, when frames must follow the pointer.
        resting_points: The most points in the one frame that is drawn when the view has stopped.
        volume_side: The most voxels along each axis of a volume.
        software: Whether the driver draws on the CPU.
    """

    moving_points: int
    resting_points: int
    volume_side: int
    software: bool


GPU_LIMITS = Limits(moving_points=3_000_000, resting_points=30_000_000, volume_side=512, software=False)
# Software OpenGL takes about a second for a million points.
SOFTWARE_LIMITS = Limits(moving_points=60_000, resting_points=500_000, volume_side=128, software=True)


class Style(NamedTuple):
    """How one frame is drawn.

    Attributes:
        point_size: The diameter of a point, in the widget's pixels.
        shading: Whether eye-dome lighting is on.
        colour_map: The name of the colour map, for points that are coloured by a value.
        moving: Whether more frames are about to follow, so that speed matters more than detail.
        for_figure: Whether it gets the resolution that is asked for, however slow the driver is.
    """

    point_size: float
    shading: bool
    colour_map: str
    moving: bool
    for_figure: bool = False


class Renderer:
    """An offscreen OpenGL context with the programs that draw in it. It belongs to the GUI thread.

    Attributes:
        context: The context, which knows the driver's name.
        limits: How much this driver is given to draw.
    """

    def __init__(self) -> None:
        from voxlume.gui.views import programs

        self.context = Context()
        software = any(name in self.context.renderer.lower() for name in SOFTWARE_DRIVERS)
        limits = SOFTWARE_LIMITS if software else GPU_LIMITS
        volume_side = min(limits.volume_side, programs.max_texture_side_3d())
        self.limits = limits._replace(volume_side=volume_side)
        self._compositor = programs.Compositor()
        self._points = programs.PointProgram()
        self._surfaces = programs.SurfaceProgram()
        self._volumes = programs.VolumeProgram(volume_side)

    def draw(
        self,
        layers: Sequence[Layer],
        projection: Projection,
        width: int,
        height: int,
        device_ratio: float,
        style: Style,
    ) -> QImage:
        """Draws one frame.

        Args:
            layers: What to draw, in this order.
            projection: To the widget's pixels. A volume takes neither perspective nor a section.
            width: The widget's width.
            height: The widget's height.
            device_ratio: The widget's device pixel ratio.
            style: How to draw.

        Returns:
            An image to stretch over the widget. Its resolution depends on the driver.
        """
        resolution = device_ratio if style.for_figure else self._resolution(layers, device_ratio, style.moving)
        image_width = max(round(width * resolution), 1)
        image_height = max(round(height * resolution), 1)
        world_to_pixels = np.diag([resolution, resolution, resolution, 1]) @ projection.to_pixels
        projection = projection._replace(to_pixels=world_to_pixels)

        self.context.make_current()
        with self._compositor.first_pass(image_width, image_height):
            self._points.begin_frame(image_width, image_height, style.colour_map)
            self._surfaces.begin_frame(image_width, image_height)
            self._volumes.begin_frame(image_width, image_height)
            for layer in layers:
                if isinstance(layer, VolumeLayer):
                    self._volumes.draw(layer, world_to_pixels)
                elif self._shows_surface(layer, style.moving):
                    self._surfaces.draw(layer, projection)
                else:
                    stride = self._stride(layer, layers, style.moving)
                    diameter = _point_diameter(layer, style, resolution, stride)
                    self._points.draw(layer, projection, stride, diameter, style.moving)
        return self._compositor.second_pass(
            strength=SHADING_STRENGTH if style.shading else 0.0,
            radius=max(round(SHADING_RADIUS * resolution), 1),
        )

    def _resolution(self, layers: Sequence[Layer], device_ratio: float, moving: bool) -> float:
        """The image's pixels each way for one of the widget's."""
        if not self.limits.software:
            return device_ratio
        if moving and any(isinstance(layer, VolumeLayer) for layer in layers):
            return MOVING_VOLUME_RESOLUTION
        return 1

    def _shows_surface(self, layer: PointLayer, moving: bool) -> bool:
        """Faces cannot be thinned as points can. So while the view moves, the points stand in for too many."""
        if layer.surface is None or layer.values is not None:
            return False
        return not moving or len(layer.surface.faces) <= self.limits.moving_points

    def _stride(self, layer: PointLayer, layers: Sequence[Layer], moving: bool) -> int:
        """The step through the layer's points that keeps the frame within the limit."""
        if layer.lifted:
            # It has a limit of its own, so that a few marks are not thinned with the large cloud under them.
            point_count = len(layer.local.points)
        else:
            clouds = [other for other in layers if isinstance(other, PointLayer) and not other.lifted]
            point_count = sum(len(cloud.local.points) for cloud in clouds if not self._shows_surface(cloud, moving))
        limit = self.limits.moving_points if moving else self.limits.resting_points
        stride = math.ceil(point_count / limit)
        if stride % 2 == 0:
            stride += 1  # scan lines tend to have even lengths, and a stride that divides them would draw stripes
        return stride


def _point_diameter(layer: PointLayer, style: Style, resolution: float, stride: int) -> float:
    """In the image's pixels."""
    diameter = style.point_size * layer.size * resolution
    if style.moving:
        diameter *= min(math.sqrt(stride), MAX_POINT_GROWTH)  # so that fewer points cover about the same area
    return max(diameter, 1)


def prepare_opengl() -> system.OpenGl:
    """Imports vispy and tries the driver. Both are slow, so call this off the GUI thread before `shared_renderer`."""
    importlib.import_module("voxlume.gui.views.programs")
    return system.probe_opengl()


@cache
def shared_renderer() -> Renderer:
    """The one renderer of all 3-D views."""
    return Renderer()
