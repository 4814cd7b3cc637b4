"""Known cells to score a detection against: a list of centres, or a label volume.

A list is turned into voxels only when it is scored, since the spacing is a setting and can change after the reading.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.detection import Detection
from voxlume.compute.detect.gray import spacing_of
from voxlume.compute.detect.scoring import MatchScore, label_centres, score_against_centres, score_against_labels
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.io.fill_values import is_measured, with_nan_for
from voxlume.compute.io.reading import describe_pixels, read_volume
from voxlume.compute.io.tables.centre_columns import SPACING_UNIT, ListedCentres
from voxlume.compute.io.tables.centres import READ_SUFFIXES, read_centre_list
from voxlume.compute.io.tables.names import VOXELS, length_unit
from voxlume.compute.io.tables.stack_order import StackOrder
from voxlume.compute.io.units import convert_length
from voxlume.compute.model.data import Volume
from voxlume.compute.model.errors import AmbiguousFileError, DataError, FileWarning
from voxlume.compute.model.notes import JobWarning, warn
from voxlume.compute.model.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from voxlume.kernels.interface import Array

UNIT_FLAG = "The flag is --known-unit."
BORDER = 1  # voxels by which a known centre may lie outside the volume, as programs differ in where a voxel begins

# A list that names no unit is suspected to be in the spacing's, if that finds this many times as many, and this share.
SUSPECT_GAIN = 2
SUSPECT_RECALL = 0.3


class KnownCentres(NamedTuple):
    name: str
    listed: ListedCentres  # of one time point

    def in_voxels(self, volume: Volume, settings: DetectJobSettings) -> Array:
        """Raises a `DataError` if that needs a spacing which is unknown."""
        steps = np.ones(3)
        spacing = settings.spacing or volume.spacing
        if volume.unit is not None and length_unit(volume.unit) == VOXELS and settings.spacing is None:
            spacing = (None, None, None)
        coordinates = self.listed.coordinates.copy()
        for axis, unit in enumerate(self._units(settings)):
            step = spacing[axis]
            if unit in (None, VOXELS):
                continue
            if axis == 0 and len(volume.data) == 1:  # an image lies at whatever height the list gives
                coordinates[:, 0] = 0
            elif unit == SPACING_UNIT:
                steps[axis] = spacing_of(volume, settings.spacing)[axis]
            elif step is None:
                raise DataError(
                    f"The centres in {self.name} are in {unit}, but the voxel size along {'zyx'[axis]} is unknown. Set it.",
                    flag_hint="The flag is --spacing Z Y X.",
                )
            else:
                steps[axis] = convert_length(step, length_unit(volume.unit or ""), unit)
        return np.asarray(coordinates / steps)

    def _units(self, settings: DetectJobSettings) -> tuple[str | None, ...]:
        """The setting leaves alone what is counted, such as slices."""
        if settings.known_unit == "auto":
            return self.listed.units
        return tuple(VOXELS if unit == VOXELS else settings.known_unit for unit in self.listed.units)

    def score(self, found: Detection, volume: Volume, settings: DetectJobSettings) -> MatchScore:
        known = self.in_voxels(volume, settings)
        return score_against_centres(found.centres, known, found.voxel_radii).within(settings.box)

    def doubts(
        self, found: Detection, score: MatchScore, volume: Volume, settings: DetectJobSettings
    ) -> Iterator[JobWarning]:
        """Signs that the list is in another unit than it was taken to be, or belongs to another volume."""
        units = self._units(settings)
        lengths = [unit for unit in units if unit not in (None, VOXELS, SPACING_UNIT)]
        if lengths and settings.spacing is None and length_unit(volume.unit or "") is None:
            text = f"The centres in {self.name} are in {lengths[0]}, and the voxel size is taken to be so too."
            yield JobWarning(f"{text} If it is not, set it.", "The flag is --spacing Z Y X.")

        known = self.in_voxels(volume, settings)
        outside = ((known < -BORDER) | (known > np.add(volume.data.shape, BORDER))).any(axis=1)
        if outside.any():
            text = f"{outside.sum():,} of the {len(known):,} centres in {self.name} lie outside the volume."
            yield JobWarning(f"{text} Check their unit, and the order of their axes.", UNIT_FLAG)

        if len(volume.data) > 1 and len(known) > 1 and not known[:, 0].any():
            yield JobWarning(f"{self.name} gives no z but 0, so all its centres lie in the first slice.")

        if None in units:
            steps = [step if unit is None else 1 for step, unit in zip(found.spacing, units, strict=True)]
            other = score_against_centres(found.centres, known / steps, found.voxel_radii).within(settings.box)
            if other.recall >= SUSPECT_RECALL and other.hit.sum() > SUSPECT_GAIN * score.hit.sum():
                text = f"{self.name} names no unit and is read in voxels, but it fits the cells far better"
                yield JobWarning(f"{text} in {volume.unit or 'the unit of the voxel size'}. Set its unit.", UNIT_FLAG)


class KnownLabels(NamedTuple):
    labels: Array
    cells: tuple[Array, Array]  # each label with its centroid


def score_known_cells(
    known: KnownCentres | KnownLabels, found: Detection, volume: Volume, settings: DetectJobSettings
) -> tuple[MatchScore | None, tuple[JobWarning, ...]]:
    """Known cells outside the settings' box are no misses. A list that cannot be placed gives a warning and no score."""
    if isinstance(known, KnownLabels):
        return score_against_labels(found.centres, known.labels, known.cells).within(settings.box), ()
    try:
        score = known.score(found, volume, settings)
    except DataError as error:
        return None, (JobWarning(error.text, error.flag_hint),)
    return score, tuple(known.doubts(found, score, volume, settings))


def read_known_cells(
    path: str, shape: tuple[int, ...], stack: StackOrder, options: ReadOptions = DEFAULT_READ_OPTIONS
) -> KnownCentres | KnownLabels:
    """Those of the time point in use, for a volume of that shape. `options` are the volume's."""
    if path.lower().endswith(READ_SUFFIXES):
        name = Path(path).name
        return KnownCentres(name, _at_time_point(read_centre_list(path, options, stack), stack, name))
    labels = _read_labels(path, stack, options)
    if labels.shape != shape:
        raise DataError(f"The labels in {path} have the shape {labels.shape}, but the volume has {shape}.")
    return KnownLabels(labels, label_centres(labels))


def _at_time_point(listed: ListedCentres, stack: StackOrder, name: str) -> ListedCentres:
    if listed.times is None or not len(listed.times):
        return listed
    first, last = int(listed.times.min()), int(listed.times.max())
    if stack.times == 1 and first == last:  # the volume is that one time point, saved on its own
        return listed
    chosen = listed.times == stack.time
    if not chosen.any() or first < 0 or last >= stack.times:
        warn(
            f"{name} has centres at the time points {first} to {last}, and the volume has 0 to {stack.times - 1}. "
            f"The {chosen.sum():,} at time point {stack.time} are used.",
            FileWarning,
            "The flag is --time.",
        )
    return listed._replace(coordinates=listed.coordinates[chosen], times=None)


def _read_labels(path: str, stack: StackOrder, options: ReadOptions) -> Array:
    """Labels of one time point serve for any. Where their file leaves its axes open, they are the volume's."""
    label_options = DEFAULT_READ_OPTIONS
    try:
        layout = describe_pixels(path, label_options, "volume")
    except AmbiguousFileError as error:
        if error.option != "axes":
            raise
        label_options = replace(label_options, axes=options.axes)
        layout = describe_pixels(path, label_options, "volume")
    if stack.slices == 1 and layout.axes == "ZYX" and layout.size("Z") == stack.times > 1:  # frames, saved as a stack
        label_options = replace(label_options, axes="TYX")
    elif layout.size("T") == 1:
        stack = stack._replace(time=0)
    if layout.size("T") not in (1, stack.times):
        warn(f"{path} has {layout.size('T')} time points, and the volume {stack.times}.", FileWarning)
    volume = read_volume(path, time=stack.time, axes=label_options.axes)
    labels = with_nan_for(volume.metadata.get("nodata") or None, volume.data)
    return np.where(is_measured(labels), labels, 0) if labels.dtype.kind == "f" else labels
