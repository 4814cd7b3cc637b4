"""Converting between a cloud and named columns, which is how nearly every cloud format stores one.

A column's role is what it means to a cloud: one of the names in POINTS, COLOURS and NORMALS. Any other column is a field.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from voxlume.compute.geometry.reference_system import DEGREE, ReferenceSystem
from voxlume.compute.io.guards import Unreadable
from voxlume.compute.io.tables.names import normalize_column_name
from voxlume.compute.model.data import Cloud
from voxlume.kernels.interface import Array

POINTS = ("x", "y", "z")
COLOURS = ("red", "green", "blue")
NORMALS = ("nx", "ny", "nz")

# Each role's other names, as `normalize_column_name` spells them.
ALIASES = {
    "x": ("easting", "east", "points0"),
    "y": ("northing", "north", "points1"),
    "z": ("elevation", "height", "altitude", "elev", "points2"),
    "red": ("r", "rf", "diffusered"),
    "green": ("g", "gf", "diffusegreen"),
    "blue": ("b", "bf", "diffuseblue"),
    "nx": ("normalx", "normals0"),
    "ny": ("normaly", "normals1"),
    "nz": ("normalz", "normals2"),
}
# These count only where no other column has the role, since a table may hold both projected and geographic coordinates.
GEOGRAPHIC_ALIASES = {
    "x": ("longitude", "lon", "long", "lng", "longitudedeg", "londeg"),
    "y": ("latitude", "lat", "latitudedeg", "latdeg"),
    "z": ("alt",),
}
GEOGRAPHIC_ROLE_OF_NAME = {name: role for role, aliases in GEOGRAPHIC_ALIASES.items() for name in aliases}
ROLE_OF_NAME = {name: role for role, aliases in ALIASES.items() for name in (role, *aliases)} | GEOGRAPHIC_ROLE_OF_NAME
LONGITUDE_AND_LATITUDE = ReferenceSystem("longitude and latitude", DEGREE)

COLOUR_BLOCK_POINTS = 1 << 14  # converted at a time, so that the temporaries stay in the cache


def find_roles(names: Iterable[str]) -> dict[str, str]:
    """The name of the column for each role that has one. Of several, `z` comes before `Z (m)`, and that before `height`."""

    def precedence(name: str) -> int:
        if name in ALIASES:
            return 0
        if normalize_column_name(name) in ALIASES:
            return 1
        return 3 if _is_geographic(name) else 2

    roles: dict[str, str] = {}
    for name in sorted(names, key=precedence):
        if role := ROLE_OF_NAME.get(normalize_column_name(name)):
            roles.setdefault(role, name)
    return roles


def _is_geographic(name: str) -> bool:
    return normalize_column_name(name) in GEOGRAPHIC_ROLE_OF_NAME


def unique_names(names: Iterable[str]) -> list[str]:
    """An empty name becomes `column_N`, and a repeated one gains underscores."""
    unique: dict[str, None] = {}  # an ordered set
    latest: dict[str, str] = {}  # what each name last became, so that many repeats take no long search
    for number, given in enumerate(names, start=1):
        name = latest.get(given, given) if given else f"column_{number}"
        while name in unique:
            name += "_"
        unique[name] = None
        latest[given] = name
    return list(unique)


def scalar_names(name: str, count: int) -> list[str]:
    """The names of the columns of a field that has `count` values for each point."""
    if count == 1:
        return [name]
    return [f"{name}_{index}" for index in range(count)]


def as_colours(values: Array) -> Array:
    """As uint8, or as uint16 if any value needs it. Floats that do not exceed 1 are scaled to 255."""
    brightest = np.nanmax(values, initial=0)
    dtype = np.uint8 if brightest <= 255 else np.uint16
    if values.dtype.kind != "f":
        return values.astype(dtype, copy=False)
    scale = 255 if brightest <= 1 else 1
    colours = np.empty(values.shape, dtype)
    for start in range(0, len(values), COLOUR_BLOCK_POINTS):
        block = slice(start, start + COLOUR_BLOCK_POINTS)
        colours[block] = np.rint(np.nan_to_num(values[block]) * scale).clip(0, 65535)
    return colours


def _pop_vectors(
    fields: dict[str, Array], roles: Mapping[str, str], wanted: tuple[str, ...], dtype: Any = None
) -> Array | None:
    """Take the columns of three roles out of `fields`, as (N, 3). None, and nothing taken, if one is absent or is text."""
    for role in wanted:
        if role not in roles or fields[roles[role]].dtype.kind not in "buif":
            return None
    components = [fields.pop(roles[role]) for role in wanted]
    if dtype is None:
        dtype = np.result_type(*components).newbyteorder("=")
    vectors = np.empty((len(components[0]), 3), dtype)
    with np.errstate(invalid="ignore"):  # converting a signalling NaN would warn
        vectors[:, 0], vectors[:, 1], vectors[:, 2] = components
    return vectors


def cloud_from_columns(
    columns: Mapping[str, Array], metadata: Mapping[str, Any] | None = None, normal_names: tuple[str, ...] = NORMALS
) -> Cloud:
    """A cloud with float64 coordinates, less the points that are not finite. It shares no memory with the columns.

    `normal_names` are the format's own, which come before any others.
    """
    roles = find_roles(name for name, values in columns.items() if values.ndim == 1)
    if all(name in columns and columns[name].ndim == 1 for name in normal_names):
        roles.update(zip(NORMALS, normal_names, strict=True))
    fields = dict(columns)
    points = _pop_vectors(fields, roles, POINTS, np.float64)
    if points is None:
        raise Unreadable(f"it has no numbers named x, y and z, only {', '.join(columns) or 'nothing'}")
    if _is_geographic(roles["x"]) and _is_geographic(roles["y"]):
        metadata = {"reference_system": LONGITUDE_AND_LATITUDE, **(metadata or {})}
    colours = _pop_vectors(fields, roles, COLOURS)
    normals = _pop_vectors(fields, roles, NORMALS)
    fields = {name: np.array(values, values.dtype.newbyteorder("=")) for name, values in fields.items()}
    cloud = Cloud(points, None if colours is None else as_colours(colours), normals, fields, metadata or {})

    if not np.isfinite(points).all():
        finite_points = np.flatnonzero(np.isfinite(points).all(axis=1))
        cloud = cloud.take(finite_points)
    if not len(cloud.points):
        raise Unreadable("the cloud is empty: it has no point with finite coordinates")
    return cloud


def columns_of(cloud: Cloud) -> dict[str, Array]:
    """Coordinates, colours, normals and fields, in that order, as columns of one value a point."""
    names = list(POINTS)
    columns = list(cloud.points.T)
    if cloud.colors is not None:
        colours = cloud.colors if cloud.colors.dtype.kind == "u" else as_colours(cloud.colors)
        names.extend(COLOURS)
        columns.extend(colours.T)
    if cloud.normals is not None:
        names.extend(NORMALS)
        columns.extend(cloud.normals.T)
    for name, values in cloud.fields.items():
        components = values.reshape(len(cloud.points), -1).T
        names.extend(scalar_names(name, len(components)))
        columns.extend(components)
    return dict(zip(unique_names(names), columns, strict=True))
