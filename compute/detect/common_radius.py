"""One radius for many images, such as the time points of a time-lapse or the files of a batch."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from voxlume.compute.detect import pipeline
from voxlume.compute.detect.contrasted_box import cube_sides
from voxlume.compute.detect.inputs import DetectInput, spacing_in_use
from voxlume.compute.detect.settings import Box, DetectJobSettings
from voxlume.compute.runtime.executor import Executor

MOST_PROBED_VOXELS = 1 << 24  # of a larger volume, only the middle is looked at
AGREEING_RATIO = 2  # cells are found from half to twice the radius


def _middle_box(shape: tuple[int, ...]) -> Box | None:
    if np.prod(shape) <= MOST_PROBED_VOXELS:
        return None
    sides = cube_sides(shape, MOST_PROBED_VOXELS)
    corner = np.subtract(shape, sides) // 2
    return (*corner, *(corner + sides))


def estimate_radii(data: DetectInput, settings: DetectJobSettings, executor: Executor) -> dict[str, Any] | None:
    """The radii and the polarity that this image would get by itself. None if it has no cells, and so no say."""
    settings = replace(settings, box=settings.box or _middle_box(data.volume.data.shape))
    candidates, _ = pipeline.find_candidates(data, settings, executor)
    if not len(candidates.detection(settings.threshold, spacing_in_use(data, settings)).centres):
        return None
    radius_z = None if data.is_flat else candidates.radius_z
    return {"radius": candidates.radius, "radius_z": radius_z, "polarity": candidates.polarity}


def agreeing_with(radius: float, estimates: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [estimate for estimate in estimates if 1 / AGREEING_RATIO <= estimate["radius"] / radius <= AGREEING_RATIO]


def common_radii(estimates: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """As values of the settings: the medians of the largest group of estimates that agree.

    Among equally large groups that of the larger cells wins, since spots within cells mislead more often than clusters.
    """
    largest_first = sorted((estimate["radius"] for estimate in estimates), reverse=True)
    group = max((agreeing_with(radius, estimates) for radius in largest_first), key=len)
    radii = {name: [own[name] for own in group if own[name] is not None] for name in ("radius", "radius_z")}
    return {name: float(statistics.median_low(values)) for name, values in radii.items() if values}


def common_polarity(estimates: Sequence[dict[str, Any]]) -> str:
    return str(statistics.mode(estimate["polarity"] for estimate in estimates))
