"""Adding, moving and removing cells by hand, as values of the settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from voxlume.compute.detect.edits import covers_a_centre, with_addition
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.kernels.interface import Array, Floats3

PLACE_DECIMALS = 2  # of a voxel, to which an edit is stored


def added_with(
    added: Sequence[Floats3], place: Array, shape: tuple[int, ...], result: DetectResult | None
) -> tuple[Floats3, ...]:
    z, y, x = place.clip(0, np.subtract(shape, 1)).round(PLACE_DECIMALS).tolist()
    radii = np.ones(3) if result is None else result.detection.voxel_radii
    return with_addition(added, (z, y, x), radii)


def without_centre(
    settings: DetectJobSettings, result: DetectResult, centre: Array, moved_to: Array | None
) -> dict[str, Any]:
    """`centre` is one of the result's."""
    own_place = tuple(centre.tolist())
    added = tuple(place for place in settings.added if place != own_place)
    added_at = tuple(place for place in settings.added_at if place != (result.data.stack.time, *own_place))
    if moved_to is not None:
        added = added_with(added, moved_to, result.data.volume.data.shape, result)
    # An added centre may hide a detected one, which must not come back in its place.
    removed = list(settings.removed)
    if covers_a_centre(result.candidates.detection(settings.threshold, result.detection.spacing), centre):
        removed.append(tuple(centre.round(PLACE_DECIMALS).tolist()))
    return {"removed": removed, "added": added, "added_at": added_at}
