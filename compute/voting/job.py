"""The public functions."""

from typing import Any

import numpy as np

from voxlume.compute.backends import Backend, as_array, begin, put
from voxlume.compute.errors import DataError
from voxlume.compute.settings import Spec
from voxlume.compute.stages import StageCache
from voxlume.compute.voting.detector import Detection, Detector, as_volume, spacing_of
from voxlume.compute.voting.settings import DetectSettings
from voxlume.kernels.interface import Array

AXES = ("z", "y", "x")
RADIUS = Spec(kind=int, label="", help="", low=0, high=1 << 20, parts=AXES)
COS_PHI = Spec(kind=float, label="", help="", low=-1, high=1)
SCALE = Spec(kind=float, label="", help="", positive=True, parts=AXES)
CACHED_BYTES_PER_VOXEL = 26  # the input, the blur, one set of voters and its votes


def vote(gradient: Any, radius: Any, cos_phi: float, *, scale: Any = (1, 1, 1), backend: Backend = "auto") -> Array:
    """Each voxel adds its gradient's length to the voxels in a cone along it. Gives (Z, Y, X) float32.

    `gradient` is (Z, Y, X, 3); a voxel whose gradient is not finite does not vote. The cone has the half-angle
    acos(`cos_phi`), measured on offsets times `scale`, and ends at the ellipsoid of `radius`: one whole number, or one
    for each axis. All triples are in (z, y, x) order.
    """
    gradient = as_array(gradient, "gradient")
    if gradient.ndim != 4 or gradient.shape[3] != 3:
        raise DataError(f"gradient must have the shape (Z, Y, X, 3), not {gradient.shape}.")
    radius = RADIUS.checked("radius", [np.asarray(radius).item()] * 3 if np.ndim(radius) == 0 else radius)
    cos_phi, scale = COS_PHI.checked("cos_phi", np.asarray(cos_phi).tolist()), SCALE.checked("scale", scale)
    call = begin(backend, gradient)
    if gradient.size == 0:
        return call.give(np.zeros(gradient.shape[:3], np.float32))
    return call.give(call.kernels.vote(put(call.kernels, gradient), radius, cos_phi, scale))


def detect_centres(
    volume: Any, settings: DetectSettings | None = None, *, spacing: Any = None, backend: Backend = "auto"
) -> Detection:
    """Find the centres of roughly round cells in a `Volume`, an `Image`, or an array (Z, Y, X) or (Y, X)."""
    settings, data, spacing = settings or DetectSettings(), as_volume(volume), spacing_of(volume, spacing)
    call = begin(backend, data)
    cache = StageCache(CACHED_BYTES_PER_VOXEL * data.size + (16 << 20))
    detector = Detector(call.kernels, data[None] if data.ndim == 2 else data, cache)
    election = detector.elect(settings, spacing)
    winners = election.winners(settings.threshold)
    return Detection(
        centres=call.give(winners.positions),
        scores=call.give(winners.scores),
        votes=call.give(detector.full_votes(election.poll).reshape(data.shape)),
        radius=election.radius,
        radius_z=election.radius_z,
        polarity=election.polarity,
        threshold=election.automatic_threshold if settings.threshold is None else settings.threshold,
        spacing=spacing,
    )
