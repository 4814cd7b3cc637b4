"""The labelled images, and random parts of them."""

import json
import math
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from scipy import ndimage

from voxlume.compute.detect.learned.contrast import STAIN_WEIGHTS, nuclear_stain
from voxlume.compute.model.errors import DataError
from voxlume.kernels.interface import Array
from voxlume.training.canvas import RandomCanvas
from voxlume.training.microscope import resized

NEAR_A_CELL = 0.75  # the share of parts that are cut around a cell, and not anywhere
TURNED_SHARE = 0.5  # of the parts
STRETCH_ALONG_Z = (0.72, 1.4)  # the range of factors, since a radius along z is seldom known well
LOG_STRETCH_SPREAD = 0.07  # within a slice
OTHER_STAIN_PARTS = (2, 1, 0.5)  # the mean parts of red, green and blue in a gray that stands for another stain


class LabelledImage(NamedTuple):
    source: str
    image: Array  # with a last axis of red, green and blue if it is in colour
    labels: Array
    radii: tuple[float, ...]  # of a typical cell along each axis, in voxels
    sign: int  # 1 for bright cells, -1 for dark


def read_labelled(folder: Path, left_out: Collection[str] = ()) -> list[LabelledImage]:
    """From `SOURCE/NAME/`, which holds `image.tif`, `labels.tif`, and `truth.json` with the radii, spacing and polarity."""
    paths = sorted(folder.glob("*/*/truth.json"))
    unknown = set(left_out) - {path.parents[1].name for path in paths}
    if unknown:
        raise DataError(f"{folder} has no source named {', '.join(sorted(unknown))}.")
    cases = []
    for path in paths:
        source = path.parents[1].name
        if source in left_out:
            continue
        truth = json.loads(path.read_text())
        labels = tifffile.imread(path.with_name("labels.tif"))
        in_units = (truth["radius_z"], truth["radius"], truth["radius"])[-labels.ndim :]
        radii = tuple(radius / step for radius, step in zip(in_units, truth["spacing"], strict=True))
        sign = -1 if truth["polarity"] == "dark" else 1
        cases.append(LabelledImage(source, tifffile.imread(path.with_name("image.tif")), labels, radii, sign))
    return cases


def random_slice(case: LabelledImage, rng: np.random.Generator) -> LabelledImage:
    """One that cuts cells."""
    areas = np.count_nonzero(case.labels, axis=(1, 2))
    z = rng.choice(len(areas), p=areas / areas.sum())
    return case._replace(image=case.image[z], labels=case.labels[z], radii=case.radii[1:])


def _gray(case: LabelledImage, rng: np.random.Generator) -> Array:
    """With bright cells. Colours are mixed in varying parts, as other stains would show."""
    if case.image.ndim == case.labels.ndim:
        return np.asarray(case.sign * case.image.astype(np.float32))
    weights = STAIN_WEIGHTS if rng.random() < 0.5 else rng.dirichlet(OTHER_STAIN_PARTS).tolist()
    return np.asarray(case.sign * nuclear_stain(case.image, weights))


def random_part(case: LabelledImage, canvas: RandomCanvas) -> tuple[Array, Array, Array]:
    """The whole image with cells of the canvas's radius; a turned part of it, with NaN beyond its edges; and that part's labels."""
    stretch = [canvas.log_uniform(*STRETCH_ALONG_Z), *canvas.rng.lognormal(0, LOG_STRETCH_SPREAD, 2)][-canvas.ndim :]
    zooms = canvas.radius / np.maximum(case.radii, 1) * stretch
    source = np.array(case.labels.shape)
    shape = np.maximum(np.rint(source * np.minimum(zooms, 1)), 2).astype(int)  # enlarging is left to the part
    whole = resized(_gray(case, canvas.rng), tuple(shape.tolist()))

    angle = canvas.uniform(0, 2 * math.pi) if canvas.chance(TURNED_SHARE) else 0
    turn = np.eye(canvas.ndim)
    turn[-2:, -2:] = [[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]
    to_source = turn / zooms[:, None]
    half_sides = np.minimum(canvas.shape / zooms, source) / 2
    middle = canvas.rng.uniform(0, source)
    if canvas.chance(NEAR_A_CELL) and case.labels.any():
        in_a_cell = np.unravel_index(canvas.rng.choice(np.flatnonzero(case.labels)), case.labels.shape)
        middle = in_a_cell + canvas.rng.uniform(-0.8, 0.8, canvas.ndim) * half_sides
    corner = middle.clip(half_sides, source - half_sides) - 0.5 - to_source @ (np.array(canvas.shape) - 1) / 2

    labels = ndimage.affine_transform(case.labels, to_source, corner, canvas.shape, order=0, mode="grid-constant")
    to_whole = shape / source
    offset = (corner + 0.5) * to_whole - 0.5
    part = ndimage.affine_transform(whole, to_source * to_whole[:, None], offset, canvas.shape, order=1, cval=np.nan)
    return whole, part, np.where(np.isnan(part), 0, labels)
