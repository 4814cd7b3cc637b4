"""A slice's outlines as an image with the screen's pixels, so that its cost does not grow with the number of cells.

It needs no Qt, and is made on a background thread.
"""

from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.pipeline import DetectResult
from voxlume.gui.panels.detect.cell_colours import CELL_COLOURS
from voxlume.gui.panels.detect.display import cut
from voxlume.gui.views.plane_axes import PLANE_AXES
from voxlume.gui.widgets.colours import RIM, RIM_ALPHA, rgb_of
from voxlume.kernels.interface import Array

# A cell that the slice misses is marked by a ring, where its centre is within the larger of these.
NEAR_RADII = 2
NEAR_SLICES = 3

# By a typical cell's radius on screen, in pixels
LEAST_RADIUS_FOR_RINGS = 4
LEAST_RADIUS_FOR_DOTS = 7  # smaller cells get one pixel
LEAST_RADIUS_FOR_THICK_LINES = 20

# The pixels of the marks, as offsets from a centre
_OFFSETS = np.indices((9, 9)).reshape(2, -1).T - 4
_DISTANCES = np.linalg.norm(_OFFSETS, axis=1)
PIXEL = _OFFSETS[_DISTANCES == 0]
DOT = _OFFSETS[_DISTANCES < 1.5]
RING = _OFFSETS[np.rint(_DISTANCES) == 3]
BORDER = 4  # pixels around the slice, which the marks of its outermost cells reach into

RIM_OWNER = -1

# An image's pixels are indices into this: nothing, a rim, and then the cells' colours.
RIM_INDEX = 1
FIRST_CELL_INDEX = 2
COLOUR_TABLE = np.zeros((256, 4), np.uint8)
COLOUR_TABLE[RIM_INDEX] = (*rgb_of(RIM), RIM_ALPHA)
COLOUR_TABLE[FIRST_CELL_INDEX:][: len(CELL_COLOURS)] = [(*rgb_of(colour), 255) for colour in CELL_COLOURS]


class SliceOnScreen(NamedTuple):
    """The pixels of a pane, in the rows and columns of the volume's plane that it shows."""

    axis: int  # that it lies across
    position: int  # along that axis
    top_left: tuple[float, float]  # the corner of the first pixel
    steps: tuple[float, float]  # voxels from one pixel to the next
    shape: tuple[int, int]  # in pixels


class OutlineImage(NamedTuple):
    plane: SliceOnScreen  # cut down to the volume and its border
    owners: Array  # for each pixel: the label of the cell that it outlines or marks, RIM_OWNER, or 0; as indices
    labels: Array  # of each pixel
    result: DetectResult  # that it was drawn from, but for its gates
    marked: Array  # the indices of the centres that have a dot or a ring

    def pixels(self, colours: Array) -> Array:
        """Indices into COLOUR_TABLE, for the cells' indices into CELL_COLOURS."""
        of_owners = np.concatenate(([0], FIRST_CELL_INDEX + colours, [RIM_INDEX]), dtype=np.uint8, casting="unsafe")
        return np.asarray(of_owners.take(self.owners))

    def label_at(self, place: Array) -> int:
        """Of the pixel that shows this (z, y, x), and 0 beyond them."""
        pixel = _pixels_of(place, self.plane)
        return int(self.labels[tuple(pixel)]) if ((pixel >= 0) & (pixel < self.labels.shape)).all() else 0


def outline_image(result: DetectResult, screen: SliceOnScreen) -> OutlineImage:
    plane, labels = _labels_on_screen(result, screen)
    detection = result.detection
    radii = detection.voxel_radii
    radius_on_screen = (radii[list(PLANE_AXES[plane.axis])] / plane.steps).min()

    owners = np.where(_differs_from_a_neighbour(labels), labels, 0)
    if radius_on_screen >= LEAST_RADIUS_FOR_THICK_LINES:
        owners = np.where(labels == 0, _grown(owners), owners)

    in_slice, near_slice = _centres_to_mark(detection.centres, radii, labels, plane)
    if radius_on_screen < LEAST_RADIUS_FOR_RINGS:
        near_slice = near_slice[:0]
    dot = DOT if radius_on_screen >= LEAST_RADIUS_FOR_DOTS else PIXEL
    for chosen, mark in ((in_slice, dot), (near_slice, RING)):
        _draw_marks(owners, _pixels_of(detection.centres[chosen], plane), mark, chosen + 1)

    is_drawn = owners > 0
    owners[_grown(is_drawn) & ~is_drawn] = RIM_OWNER
    return OutlineImage(plane, owners.astype(np.intp), labels, result, np.append(in_slice, near_slice))


def plain_outlines(result: DetectResult, screen: SliceOnScreen, thickness: int) -> Array:
    """For a figure, without marks and rims: the label that each of the pixels outlines, or 0."""
    plane, labels = _labels_on_screen(result, screen)
    owners = np.where(_differs_from_a_neighbour(labels), labels, 0)
    for _ in range(thickness - 1):
        owners = np.where((owners == 0) & (labels == 0), _grown(owners), owners)
    top, left = np.rint(np.subtract(screen.top_left, plane.top_left) / screen.steps).astype(int).tolist()
    return owners[top : top + screen.shape[0], left : left + screen.shape[1]]


def _draw_marks(owners: Array, middles: Array, offsets: Array, labels: Array) -> None:
    places = middles[:, None] + offsets
    rows, columns = np.moveaxis(places.clip(0, np.subtract(owners.shape, 1)), -1, 0)
    owners[rows, columns] = labels[:, None]


def _labels_on_screen(result: DetectResult, screen: SliceOnScreen) -> tuple[SliceOnScreen, Array]:
    """Of the pixels that show the volume, with a border of background. Only about those voxels are labelled."""
    assert result.outlines is not None
    box = [slice(screen.position, screen.position + 1, 1)] * 3
    top_left = []
    indices = []
    for axis, start, step, count in zip(
        PLANE_AXES[screen.axis], screen.top_left, screen.steps, screen.shape, strict=True
    ):
        last_voxel = result.outlines.shape[axis] - 1
        voxels = np.rint(start + (np.arange(count) + 0.5) * step).astype(int)
        first_pixel = int(np.count_nonzero(voxels < 0))
        voxels = voxels[(voxels >= 0) & (voxels <= last_voxel)]
        box[axis] = slice(voxels.min(initial=last_voxel), voxels.max(initial=0) + 1, max(int(step), 1))
        top_left.append(start + (first_pixel - BORDER) * step)
        indices.append((voxels - box[axis].start) // box[axis].step)
    rows, columns = indices
    labels = np.zeros((len(rows) + 2 * BORDER, len(columns) + 2 * BORDER), np.int32)
    if len(rows) and len(columns):
        in_box = cut(result.outlines.labels_in(tuple(box)), screen.axis, 0)
        labels[BORDER:-BORDER, BORDER:-BORDER] = in_box.take(columns, axis=1).take(rows, axis=0)
    height, width = labels.shape
    return screen._replace(top_left=(top_left[0], top_left[1]), shape=(height, width)), labels


def _pixels_of(places: Array, plane: SliceOnScreen) -> Array:
    return np.asarray(np.floor((places[..., PLANE_AXES[plane.axis]] - plane.top_left) / plane.steps), int)


def _centres_to_mark(centres: Array, radii: Array, labels: Array, plane: SliceOnScreen) -> tuple[Array, Array]:
    """The indices of those whose cells the slice cuts at their place, and of those near it that no cell hides."""
    depths = np.abs(centres[:, plane.axis] - plane.position)
    near = np.flatnonzero(depths <= max(NEAR_RADII * radii[plane.axis], NEAR_SLICES))
    pixels = _pixels_of(centres[near], plane)
    on_screen = ((pixels >= 0) & (pixels < labels.shape)).all(axis=1)
    near = near[on_screen]
    label_there = labels[tuple(pixels[on_screen].T)]
    is_cut = (label_there == near + 1) | (depths[near] <= 0.5)
    return near[is_cut], near[~is_cut & (label_there == 0)]


def _differs_from_a_neighbour(labels: Array) -> Array:
    differs = np.zeros(labels.shape, bool)
    for marks, values in ((differs, labels), (differs.T, labels.T)):
        changes = values[1:] != values[:-1]
        marks[1:] |= changes
        marks[:-1] |= changes
    return differs


def _grown(pixels: Array) -> Array:
    """The highest of each pixel and its four neighbours. SciPy's dilation takes ten times as long."""
    grown = pixels.copy()
    for target, source in ((grown, pixels), (grown.T, pixels.T)):
        np.maximum(target[1:], source[:-1], out=target[1:])
        np.maximum(target[:-1], source[1:], out=target[:-1])
    return grown
