"""The vispy objects behind the renderer: a class for each shader program, with the data that it keeps on the GPU.

This is the one module that imports vispy. That is slow, so it is imported late and off the GUI thread: see
`renderer.prepare_opengl`. Everything here needs the renderer's context to be current. Sizes are in the image's pixels.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtGui import QColor, QImage
from vispy import gloo
from vispy.gloo.context import FakeCanvas

from voxlume.gui.views import shaders
from voxlume.gui.views.drawing import colour_table
from voxlume.gui.views.layers import PointLayer, Projection, VolumeLayer
from voxlume.gui.widgets.colours import RED, rgb_of
from voxlume.kernels.interface import Array

SCREEN_TRIANGLE = np.array([[-1, -1], [3, -1], [-1, 3]], np.float32)  # one triangle that covers the whole image
UNBOUNDED_BOX = np.array([[-3e38] * 3, [3e38] * 3])  # about the range of float32, so that no point is outside
LIFT = 4  # point diameters by which a lifted layer comes nearer, to clear the points of a sloping surface around it
MOST_ATTRIBUTES = 16  # every OpenGL 2 driver has this many locations for vertex attributes

# In lengths of the image's longer side. Half of the depth buffer's range goes to what is this near to the view's
# centre, where precision matters most.
DEPTH_SCALE = 2.0


def max_texture_side_3d() -> int:
    """The most voxels that the driver takes along an axis of a volume."""
    from OpenGL import GL  # vispy wraps only OpenGL ES 2, which has no such query

    return int(GL.glGetIntegerv(GL.GL_MAX_3D_TEXTURE_SIZE))


def _half_size(width: int, height: int) -> tuple[float, float, float]:
    """The shaders' uniform of that name."""
    return width / 2, height / 2, DEPTH_SCALE * max(width, height)


def _draw(program: Any, primitive: str, indices: Any = None) -> None:
    """Draws, and then disables the program's vertex arrays.

    vispy leaves them enabled. Once its buffer is deleted, such an array points to address 0 in this process, and
    a driver may read it even for a program that has no use for it.
    """
    program.draw(primitive, indices)
    for location in range(MOST_ATTRIBUTES):
        gloo.gl.glDisableVertexAttribArray(location)


class _ColourMode(IntEnum):
    """The values of the point shader's `colour_mode`."""

    PLAIN = 0
    COLOUR_MAP = 1
    PACKED = 2

    @classmethod
    def of(cls, layer: PointLayer) -> "_ColourMode":
        if layer.values is None:
            return cls.PLAIN
        return cls.COLOUR_MAP if layer.span else cls.PACKED


class _RemovalMode(IntEnum):
    """The values of the point shader's `removal_mode`."""

    NONE = 0
    HIDDEN = 1
    COLOURED = 2

    @classmethod
    def of(cls, layer: PointLayer) -> "_RemovalMode":
        if layer.stays is None:
            return cls.NONE
        return cls.COLOURED if layer.shows_removed else cls.HIDDEN


class _Upload(NamedTuple):
    """A vertex buffer that holds every `stride`-th row of `array`."""

    array: Array
    stride: int
    buffer: Any


@dataclass
class _LayerBuffers:
    """The vertex buffers of one layer, each kept while the layer has the array that it came from.

    Attributes:
        placeholder_values: What is uploaded for a layer without values, since every attribute needs a buffer.
        uploads: By the attribute's name, and by whether it is the thinned copy for a moving view. That is kept
            beside the copy for a resting view, so that starting and stopping upload nothing.
    """

    placeholder_values: Array | None = None
    uploads: dict[tuple[str, bool], _Upload] = field(default_factory=dict)

    def values_of(self, layer: PointLayer) -> Array:
        if layer.values is not None:
            return layer.values
        if self.placeholder_values is None:
            self.placeholder_values = layer.local.points[:, 0]
        return self.placeholder_values

    def buffer_for(self, attribute: str, array: Array, stride: int, moving: bool) -> Any:
        thinned_for_motion = moving and stride > 1
        key = (attribute, thinned_for_motion)
        upload = self.uploads.get(key)
        if upload is None or upload.array is not array or upload.stride != stride:
            components = 3 if array.ndim > 1 else 1
            rows = np.ascontiguousarray(array[::stride], np.float32).reshape(-1, components)
            upload = _Upload(array, stride, gloo.VertexBuffer(rows))
            self.uploads[key] = upload
        return upload.buffer


def _set_layer_uniforms(program: Any, layer: PointLayer, projection: Projection, more: dict[str, Any]) -> None:
    """Those that points and surfaces share, and `more`."""
    box = UNBOUNDED_BOX
    if layer.box:
        box = np.reshape(layer.box, (2, 3)) - layer.local.origin
    local = projection.after(layer.to_world)
    uniforms = {
        "to_pixels": local.to_pixels.T,  # OpenGL stores a matrix by columns
        "across_slab": local.across_slab,
        "convergence": projection.convergence,
        "colour": QColor(layer.colour).getRgbF()[:3],  # type: ignore[index]
        "box_low": box[0],
        "box_high": box[1],
        "brightness": layer.brightness,
    }
    for name, value in (uniforms | more).items():
        program[name] = np.asarray(value, np.float32, order="C")


class PointProgram:
    """Draws point layers."""

    def __init__(self) -> None:
        self._program = gloo.Program(shaders.POINT_VERTEX, shaders.POINT_FRAGMENT)
        self._colour_map = gloo.Texture2D(colour_table("viridis")[None], interpolation="linear")
        self._program["colour_map"] = self._colour_map
        # The keys are weak, so that a layer's GPU memory goes with the layer.
        self._buffers: WeakKeyDictionary[PointLayer, _LayerBuffers] = WeakKeyDictionary()

    def begin_frame(self, width: int, height: int, colour_map: str) -> None:
        self._program["half_size"] = _half_size(width, height)
        self._colour_map.set_data(colour_table(colour_map)[None])

    def draw(self, layer: PointLayer, projection: Projection, stride: int, diameter: float, moving: bool) -> None:
        """Draws every `stride`-th point of the layer."""
        gloo.set_state(depth_test=True, blend=False)
        points = layer.local.points
        shown = len(points) if layer.count is None else min(layer.count, len(points))
        vertex_count = len(range(0, shown, stride))
        if not vertex_count:
            return
        buffers = self._buffers.setdefault(layer, _LayerBuffers())
        positions = buffers.buffer_for("position", points, stride, moving)
        values = buffers.buffer_for("value", buffers.values_of(layer), stride, moving)
        stays = values if layer.stays is None else buffers.buffer_for("stays", layer.stays, stride, moving)
        for attribute, buffer in (("position", positions), ("value", values), ("stays", stays)):
            self._program[attribute] = buffer[:vertex_count]
        self._set_uniforms(layer, projection, diameter)
        _draw(self._program, "points")

    def _set_uniforms(self, layer: PointLayer, projection: Projection, diameter: float) -> None:
        low, high = layer.span or (0, 1)
        uniforms = {
            "size": diameter,
            "lift": LIFT * diameter if layer.lifted else 0,
            "colour_mode": _ColourMode.of(layer),
            "infinite_colour": QColor(layer.infinite_colour or layer.colour).getRgbF()[:3],  # type: ignore[index]
            "removal_mode": _RemovalMode.of(layer),
            "removed_colour": np.divide(rgb_of(RED), 255),
            "span": (low, high - low or 1),
        }
        _set_layer_uniforms(self._program, layer, projection, uniforms)


class SurfaceProgram:
    """Draws the surfaces of point layers."""

    def __init__(self) -> None:
        self._program = gloo.Program(shaders.SURFACE_VERTEX, shaders.SURFACE_FRAGMENT)
        # The vertices and the faces. The keys are weak, so that a layer's GPU memory goes with the layer.
        self._buffers: WeakKeyDictionary[PointLayer, tuple[Any, Any]] = WeakKeyDictionary()

    def begin_frame(self, width: int, height: int) -> None:
        self._program["half_size"] = _half_size(width, height)

    def draw(self, layer: PointLayer, projection: Projection) -> None:
        assert layer.surface is not None
        gloo.set_state(depth_test=True, blend=False)
        if layer not in self._buffers:
            self._buffers[layer] = gloo.VertexBuffer(layer.surface.vertices), gloo.IndexBuffer(layer.surface.faces)
        self._program["position"], faces = self._buffers[layer]
        _set_layer_uniforms(self._program, layer, projection, {})
        _draw(self._program, "triangles", faces)


class VolumeProgram:
    """Draws volume layers, subsampled to at most `max_side` voxels along each axis."""

    def __init__(self, max_side: int) -> None:
        self._max_side = max_side
        self._program = gloo.Program(shaders.SCREEN_VERTEX, shaders.PROJECTION_FRAGMENT)
        self._program["corner"] = SCREEN_TRIANGLE
        # The keys are weak, so that a layer's GPU memory goes with the layer.
        self._textures: WeakKeyDictionary[VolumeLayer, Any] = WeakKeyDictionary()

    def begin_frame(self, width: int, height: int) -> None:
        self._program["half_size"] = _half_size(width, height)

    def draw(self, layer: VolumeLayer, world_to_pixels: Array) -> None:
        gloo.set_state(depth_test=False, blend=False)
        if layer not in self._textures:
            self._textures[layer] = self._upload(layer.data)
        texture = self._textures[layer]
        z, y, x = texture.shape[:3]
        texture_to_world = np.diag([*layer.size, 1])
        to_texture = np.linalg.inv(world_to_pixels @ texture_to_world)
        self._program["volume"] = texture
        self._program["voxel_counts"] = (x, y, z)
        self._program["to_texture"] = np.array(to_texture.T, np.float32, order="C")  # by columns, for OpenGL
        _draw(self._program, "triangles")

    def _upload(self, data: Array) -> Any:
        z_stride, y_stride, x_stride = (math.ceil(side / self._max_side) for side in data.shape)
        subsampled = np.ascontiguousarray(data[::z_stride, ::y_stride, ::x_stride])
        return gloo.Texture3D(subsampled[..., None], interpolation="linear")


class Compositor:
    """Holds the buffer that the layers are drawn into, and shades it into the finished image."""

    def __init__(self) -> None:
        self._canvas = FakeCanvas()  # vispy queues its OpenGL commands on a canvas
        scene = gloo.Texture2D((1, 1, 4), internalformat="rgba32f")
        self._scene_buffer = gloo.FrameBuffer(scene, gloo.RenderBuffer((1, 1), "depth"))
        self._image_buffer = gloo.FrameBuffer(gloo.Texture2D((1, 1, 4)))
        self._program = gloo.Program(shaders.SCREEN_VERTEX, shaders.SHADING_FRAGMENT)
        self._program["corner"] = SCREEN_TRIANGLE
        self._program["scene"] = scene

    @contextmanager
    def first_pass(self, width: int, height: int) -> Iterator[None]:
        """Within this, the other programs draw into an empty scene of that size."""
        gloo.context.set_current_canvas(self._canvas)
        if self._scene_buffer.shape != (height, width):
            self._scene_buffer.resize((height, width))
            self._image_buffer.resize((height, width))
        with self._scene_buffer:
            gloo.set_viewport(0, 0, width, height)
            gloo.clear((0, 0, 0, 0), depth=True)
            yield

    def second_pass(self, strength: float, radius: int) -> QImage:
        """The scene on its background, with eye-dome lighting from the neighbours `radius` pixels away."""
        height, width = self._scene_buffer.shape
        with self._image_buffer:
            gloo.set_state(depth_test=False)
            self._program["neighbour_distance"] = np.divide(radius, (width, height))
            self._program["strength"] = strength
            _draw(self._program, "triangles")
            self._canvas.flush()
            pixels = gloo.gl.glReadPixels(0, 0, width, height, gloo.gl.GL_RGBA, gloo.gl.GL_UNSIGNED_BYTE)
        image = QImage(pixels, width, height, QImage.Format.Format_RGBX8888)
        # The conversion also copies the pixels, which the first image only borrows.
        return image.convertToFormat(QImage.Format.Format_RGB32)
