"""The public functions of detection."""

from dataclasses import replace
from typing import Any

import numpy as np

from voxlume.compute.detect import pipeline
from voxlume.compute.detect.detection import Detection
from voxlume.compute.detect.edits import apply_edits
from voxlume.compute.detect.extent import check_cone_radius
from voxlume.compute.detect.gray import ColourPicture, as_gray_volume, as_picture_if_colour, has_colours, spacing_of
from voxlume.compute.detect.inputs import DetectInput
from voxlume.compute.detect.learned.contrast import probes_on_host
from voxlume.compute.detect.missing import without_undeclared_fill
from voxlume.compute.detect.outlines import CellOutlines
from voxlume.compute.detect.settings import AXES, DetectJobSettings, DetectSettings
from voxlume.compute.model.data import Volume
from voxlume.compute.model.errors import DataError
from voxlume.compute.model.lazy import LazyArray
from voxlume.compute.model.settings import Spec, specs, values_of
from voxlume.compute.runtime.backends import Backend, as_array, kernels_for, located_like, put
from voxlume.compute.runtime.executor import direct_executor
from voxlume.kernels.interface import Array

DEFAULTS = DetectSettings()

# These check the arguments that are no settings.
RADIUS = Spec(kind=int, label="", help="", low=0, high=1 << 20, parts=AXES)
COS_PHI = Spec(kind=float, label="", help="", low=-1, high=1)
SCALE = Spec(kind=float, label="", help="", positive=True, parts=AXES)
PLACES = Spec(kind=float, label="", help="", parts=AXES, many=True)


def vote(gradient: Any, radius: Any, cos_phi: float, *, scale: Any = (1, 1, 1), backend: Backend = "auto") -> Array:
    """One pass of cone voting: each voxel adds its gradient's length to the voxels in a cone along it.

    All triples are in (z, y, x) order.

    Parameters
    ----------
    gradient : array
        (Z, Y, X, 3). A voxel whose gradient is zero or not finite does not vote.
    radius : int or three ints
        The cone ends at the ellipsoid of these radii, in voxels. A radius of 0 allows no offset along its axis.
        One beyond the longest side is refused, unless the gradient has at most 16,384 voxels.
    cos_phi : float
        The cosine of the cone's half-angle.
    scale : three floats
        The angle is measured on offsets times this, which serves thick slices.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    array of float32
        (Z, Y, X), the sum of the votes at each voxel.

    Examples
    --------
    One voter of length 3 points along x, and reaches two voxels:

    >>> gradient = np.zeros((1, 1, 5, 3), np.float32)
    >>> gradient[0, 0, 1] = (0, 0, 3)
    >>> vote(gradient, radius=2, cos_phi=0.9).round(3)
    array([[[0., 0., 3., 3., 0.]]], dtype=float32)
    """
    gradient = as_array(gradient, "gradient")
    if gradient.ndim != 4 or gradient.shape[3] != 3:
        raise DataError(f"gradient must have the shape (Z, Y, X, 3), not {gradient.shape}.")
    if np.ndim(radius) == 0:
        radius = [np.asarray(radius).item()] * 3
    radius = RADIUS.checked("radius", radius)
    cos_phi = COS_PHI.checked("cos_phi", np.asarray(cos_phi).tolist())
    scale = SCALE.checked("scale", scale)
    check_cone_radius(gradient.shape[:3], radius)
    kernels = kernels_for(backend)
    if gradient.size == 0:
        return located_like(gradient, np.zeros(gradient.shape[:3], np.float32))
    return located_like(gradient, kernels.vote(put(kernels, gradient), radius, cos_phi, scale))


def detect_centres(
    volume: Any, settings: DetectSettings | None = None, *, spacing: Any = None, backend: Backend = "auto"
) -> Detection:
    """Find the centres of cells by voting. A small network aims the voters, or by default the gradient does.

    What does not fit the memory is done in chunks, with the same result.

    Parameters
    ----------
    volume : Volume, Image or array
        An array is (Z, Y, X) or (Y, X). A colour image or stack is taken as the mean of its colours.
        The learned voters take a stained one by its nuclear stain, and an array of (Y, X, 3 or 4) for a colour image.
        NaN, and the `nodata` value of its metadata, are holes: they cast no votes and hold no centres.
    settings : DetectSettings, optional
        By default the radius, the polarity and the threshold are found from the volume.
        A radius beyond the volume is refused.
    spacing : (z, y, x) or (y, x), optional
        The size of a voxel, in place of the volume's own. What is unknown counts as 1.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    Detection
        The centres in voxels, best first, with their scores, the votes and the values that were used.
        The `.votes` of a large lazy volume are lazy too.

    Examples
    --------
    >>> y, x = np.mgrid[:64, :96]
    >>> image = (np.hypot(y - 20, x - 30) < 8) + (np.hypot(y - 40, x - 70) < 8) * 0.8
    >>> found = detect_centres(image, DetectSettings(radius=8))
    >>> found.centres.round().tolist(), found.polarity
    ([[0.0, 20.0, 30.0], [0.0, 40.0, 70.0]], 'bright')
    """
    chosen = values_of(settings or DEFAULTS, specs(DetectSettings))
    job_settings = DetectJobSettings(**chosen, spacing=spacing_of(volume, spacing))
    is_learned = job_settings.voters == "learned"
    voxels, data = _input_of(volume, job_settings.voters)
    executor = direct_executor(backend)
    found = pipeline.run(data, job_settings, executor, with_votes=True, with_outlines=is_learned).detection
    centres = located_like(voxels, found.centres)
    scores = located_like(voxels, found.scores)
    return replace(found, centres=centres, scores=scores, votes=_shaped_like(voxels, found.votes))


def outline_cells(volume: Any, detection: Detection, *, backend: Backend = "auto") -> Array:
    """Outline the cell of each centre, whether it is learned, from the gradient or added by an edit.

    A voxel belongs to the centre that the learned voters aim it at. Several centres in one cell split it, and a cell
    whose centre an edit has removed joins a neighbour that it touches widely. Where the network sees no cell, a centre
    gets an ellipsoid of the detection's radii.

    Parameters
    ----------
    volume : Volume, Image or array
        The one that the cells were found in.
    detection : Detection
        From `detect_centres` or `edit_centres`.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    array of int32
        In the volume's shape, without its colours. 0 is the background, and i + 1 is the cell of centre i.
        Those of a large lazy volume are lazy too.

    Examples
    --------
    >>> y, x = np.mgrid[:64, :96]
    >>> image = (np.hypot(y - 20, x - 30) < 8) + (np.hypot(y - 40, x - 70) < 8) * 0.8
    >>> found = detect_centres(image, DetectSettings(voters="learned"))
    >>> labels = outline_cells(image, found)
    >>> labels.shape, np.unique(labels).tolist()
    ((64, 96), [0, 1, 2])
    """
    if not isinstance(detection, Detection):
        raise DataError(f"detection must be the result of detect_centres, not {type(detection).__name__}.")
    executor = direct_executor(backend)
    voxels, data = _input_of(volume, detection.voters)
    if detection.votes.size and detection.votes.size != voxels.size:
        raise DataError(f"The cells were found in a volume of the shape {detection.votes.shape}, not {voxels.shape}.")
    if not _has_regions_of(detection, data):
        settings = DetectJobSettings(spacing=detection.spacing)
        detection = replace(detection, regions=pipeline.find_regions(data, settings, detection, executor))
    return _shaped_like(voxels, CellOutlines(detection, data.volume.data.shape).labels())


def _input_of(volume: Any, voters: str) -> tuple[Array, DetectInput]:
    """The gray voxels in the caller's shape, and as the pipeline takes them."""
    if voters == "learned":  # the gradient's voters have always taken such an array for a volume
        volume = as_picture_if_colour(volume)
    voxels = without_undeclared_fill(as_gray_volume(volume), "The volume")
    stack = voxels[None] if voxels.ndim == 2 else voxels
    return voxels, DetectInput(Volume(stack), colours=ColourPicture(volume, stack) if has_colours(volume) else None)


def _has_regions_of(detection: Detection, data: DetectInput) -> bool:
    regions = detection.regions
    if regions is None or regions.labels.shape != data.volume.data.shape:
        return False
    return np.array_equal(regions.probes, probes_on_host(data.learned_gray), equal_nan=True)


def _shaped_like(voxels: Array, result: Array) -> Array:
    """It stays lazy only for a caller whose volume is."""
    if isinstance(result, LazyArray) and isinstance(voxels, LazyArray):
        return result
    return located_like(voxels, result[...].reshape(voxels.shape))


def edit_centres(detection: Detection, *, added: Any = (), removed: Any = ()) -> Detection:
    """Apply edits made by hand. They are places, so they hold for other settings too, which move centres a little.

    Parameters
    ----------
    detection : Detection
        From `detect_centres`. It is not changed.
    added : sequence of (z, y, x)
        New centres, in voxels. Each replaces the nearest centre within 0.5 radii.
    removed : sequence of (z, y, x)
        Places in voxels. Each takes away the nearest centre within 0.7 radii.

    Returns
    -------
    Detection
        With the added centres last. Their scores are NaN.

    Examples
    --------
    >>> y, x = np.mgrid[:64, :64]
    >>> found = detect_centres(np.hypot(y - 20, x - 30) < 8, DetectSettings(radius=8))
    >>> edit_centres(found, added=[(0, 50, 50)], removed=[(0, 21, 31)]).centres.tolist()
    [[0.0, 50.0, 50.0]]
    """
    added = np.reshape(PLACES.checked("added", added), (-1, 3))
    removed = np.reshape(PLACES.checked("removed", removed), (-1, 3))
    return apply_edits(detection, added, removed)
