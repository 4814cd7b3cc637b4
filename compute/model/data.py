"""What the readers give, the jobs take and the writers store."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from voxlume.kernels.interface import Array

Spacing: TypeAlias = tuple[float | None, float | None, float | None]


@dataclass(frozen=True, eq=False)
class Image:
    """One picture, as it is displayed.

    Attributes
    ----------
    data : array
        (H, W) for gray, or (H, W, C) for gray and alpha, RGB or RGBA.
    metadata : mapping
        May hold `dpi` (x, y), `icc_profile`, `exif`, `xmp`, `text` (a dict), `spacing` (z, y, x), `unit`, and all
        that a `Volume`'s can. The writers keep what their format can.
    """

    data: Array
    metadata: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Volume:
    """A stack of slices, at one time point.

    Attributes
    ----------
    data : array
        (Z, Y, X), or (Z, Y, X, C) when several channels were read with `channel=None`.
    spacing : (z, y, x)
        The size of a voxel, with None where it is unknown.
    unit : str or None
        The unit of the spacing, such as "um".
    channels, times : int
        How many the file has, however many were read.
    rgb : bool
        The channels are red, green, blue and perhaps alpha.
    metadata : mapping
        May hold `nodata`, the value that marks holes or padding; `channel_names`, `channel_luts` (each (3, 256) uint8)
        and `slice_labels`, with an entry for each channel that was read; ImageJ's `display_mode`, such as "composite";
        `slice_spacing_is_implied`, where the z spacing is the format's default; DICOM's `value_scale`, the slope,
        intercept and unit that turn stored values into real ones; its `display_range`, in real values; and a TIFF's
        `frame_interval`, in seconds.
    """

    data: Array
    spacing: Spacing = (None, None, None)
    unit: str | None = None
    channels: int = 1
    times: int = 1
    rgb: bool = False
    metadata: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points in space, with what is known of each.

    Attributes
    ----------
    points : array
        (N, 3) as x, y, z.
    colors : array or None
        (N, 3) uint8, or uint16 where the file uses 16 bits.
    normals : array or None
        (N, 3).
    fields : mapping
        Every other value for each point, by name.
    metadata : mapping
        May hold the reference system, sensor poses, no-data values and a LAS header. The writers keep what their
        format can.
    """

    points: Array
    colors: Array | None = None
    normals: Array | None = None
    fields: Mapping[str, Array] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def take(self, which: Array | slice) -> "Cloud":
        """The points chosen by indices or a mask, with everything that belongs to them."""
        return replace(
            self,
            points=self.points[which],
            colors=None if self.colors is None else self.colors[which],
            normals=None if self.normals is None else self.normals[which],
            fields={name: values[which] for name, values in self.fields.items()},
        )


@dataclass(frozen=True, eq=False)
class Mesh:
    """A surface of triangles.

    Attributes
    ----------
    vertices : array
        (N, 3) as x, y, z.
    faces : array
        (M, 3): the indices of each triangle's vertices.
    """

    vertices: Array
    faces: Array
