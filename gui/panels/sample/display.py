"""The clouds as they are drawn, and their colours. All of it runs off the GUI thread."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.geometry.cloud_metadata import is_nodata
from voxlume.compute.geometry.points import extent_without_strays, probe_points
from voxlume.compute.geometry.reference_system import in_one_unit
from voxlume.compute.model.data import Cloud
from voxlume.compute.sample.pipeline import MeshSurface, SampleInput
from voxlume.compute.sample.settings import SampleSettings
from voxlume.gui.panels.clouds.class_colours import colours_by_class
from voxlume.gui.panels.clouds.contents import CloudContents
from voxlume.gui.views.layers import LocalMesh, LocalPoints, contrast_limits, packed_colours
from voxlume.kernels.interface import Array

COLOURINGS = {
    "file": "The file's colours",
    "classes": "Class",
    "height": "Height",
    "plain": "One colour",
    "order": "Pick order",
    "cells": "Nearest sample",
    "distance": "Distance to it",
}
BY_SAMPLES = ("order", "cells", "distance")  # the colourings that change with the samples
FIELD_PREFIX = "field:"  # before a field's name, as a colouring

# A sample's number is scrambled into a colour whose red, green and blue each lie from 0x50 to 0xEF.
SCRAMBLE = 2654435761  # the golden ratio's share of 2^32
WEAK_BITS = 5  # the product's lowest, which only repeat those of the number
SCRAMBLED_BITS = 0x9F9F9F
DARKEST = 0x505050


class DisplayClouds(NamedTuple):
    local: list[LocalPoints]  # for each cloud
    bounds: Array  # (2, 3), of all
    diagonal: float  # of the first, without strays, in the unit of the spacing
    colourings: dict[str, str]  # that these clouds allow, each with its label
    meshes: Mapping[int, LocalMesh]  # of the clouds that lie on one, by their indices
    contents: CloudContents


class ColourScale(NamedTuple):
    title: str
    low: float
    high: float


class Colours(NamedTuple):
    values: Sequence[
        Array | None
    ]  # for each cloud: counted from the scale's low end, or without a scale packed colours
    scale: ColourScale | None = None


def display_clouds(data: SampleInput) -> dict[bool, DisplayClouds]:
    """For each value of the setting `surface`."""
    of_files = _display(data.clouds, data.surfaces)
    if not data.surfaces:
        return {False: of_files, True: of_files}
    return {False: of_files, True: _display(data.as_sampled(SampleSettings(surface=True)).clouds, data.surfaces)}


def _display(clouds: Sequence[Cloud], surfaces: Mapping[int, MeshSurface]) -> DisplayClouds:
    # Column by column is several times faster than NumPy's reduction along the first axis.
    low = [min(cloud.points[:, axis].min() for cloud in clouds) for axis in range(3)]
    high = [max(cloud.points[:, axis].max() for cloud in clouds) for axis in range(3)]

    colourings = dict(COLOURINGS)
    if all(cloud.colors is None for cloud in clouds):
        del colourings["file"]
    contents = CloudContents.joined([CloudContents.of(cloud) for cloud in clouds])
    if not contents.classes:
        del colourings["classes"]
    fields = {name for cloud in clouds for name, values in cloud.fields.items() if _is_one_number(values)}
    colourings |= {FIELD_PREFIX + name: f"Field {name}" for name in sorted(fields)}
    probes = in_one_unit(np, probe_points(clouds[0].points), clouds[0])
    diagonal = float(np.linalg.norm(extent_without_strays(probes))) or 1
    local = [LocalPoints.of(cloud.points) for cloud in clouds]
    meshes = {index: LocalMesh.of(surface.mesh, local[index].origin) for index, surface in surfaces.items()}
    if meshes and "file" not in colourings:  # it is one colour that shows them as surfaces, so that comes first
        colourings = {"plain": colourings["plain"], **colourings}
    return DisplayClouds(local, np.array([low, high]), diagonal, colourings, meshes, contents)


def _is_one_number(values: Array) -> bool:
    return values.ndim == 1 and values.dtype.kind in "buif"


def _measured_values(cloud: Cloud, field: str) -> Array | None:
    """With NaN for no data, so that it does not stretch the colour scale."""
    values = cloud.fields.get(field)
    nodata = cloud.metadata.get("nodata", {}).get(field)
    if values is None or nodata is None:
        return values
    return np.where(is_nodata(values, nodata), np.nan, values)


def colours_of_clouds(clouds: Sequence[Cloud], colouring: str) -> Colours:
    """For a colouring that does not depend on the samples."""
    if colouring == "file":
        return Colours([None if cloud.colors is None else packed_colours(cloud.colors) for cloud in clouds])
    if colouring == "classes":
        return Colours([colours_by_class(cloud) for cloud in clouds])
    if colouring == "plain":
        return Colours([None] * len(clouds))
    name = colouring.removeprefix(FIELD_PREFIX)
    columns = [cloud.points[:, 2] if colouring == "height" else _measured_values(cloud, name) for cloud in clouds]
    lows, highs = zip(*(contrast_limits(column) for column in columns if column is not None), strict=True)
    low = np.float64(min(lows))
    with np.errstate(over="ignore"):  # counted from `low`, since float32 cannot hold a GPS time
        values = [None if column is None else (column - low).astype(np.float32) for column in columns]
    return Colours(values, ColourScale(name, float(low), max(highs)))


def limits_of_staying(colours: Colours, stays: Sequence[Array | None]) -> tuple[float, float]:
    """The ends of their scale for the points that cleaning has left."""
    scale = colours.scale
    assert scale is not None
    probes = [
        probe_points(values)[probe_points(mask)]
        for values, mask in zip(colours.values, stays, strict=True)
        if values is not None and mask is not None
    ]
    if not sum(map(len, probes)):
        return scale.low, scale.high
    low, high = contrast_limits(np.concatenate(probes))
    return scale.low + low, scale.low + high


def colours_by_samples(colouring: str, nearest: Sequence[Array], most_samples: int, radius: float) -> Colours:
    """From each point's nearest sample, or for "distance" from the distance to it."""
    if colouring == "cells":
        packed = [
            ((numbers.astype(np.int64) * SCRAMBLE >> WEAK_BITS) & SCRAMBLED_BITS) + DARKEST for numbers in nearest
        ]
        return Colours([colours.astype(np.float32) for colours in packed])
    scale = (
        ColourScale("distance", 0, radius) if colouring == "distance" else ColourScale("pick order", 0, most_samples)
    )
    return Colours([values.astype(np.float32, copy=False) for values in nearest], scale)
