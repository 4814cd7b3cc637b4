"""The files that are written from a detection: centres, votes, labels and outlines."""

from collections.abc import Mapping

import numpy as np
import psutil

from voxlume.compute.detect.inputs import DetectInput, cropped
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.io.formats import writable_suffixes
from voxlume.compute.io.outlines import GEOJSON_SUFFIXES, ROI_SUFFIXES, write_geojson, write_rois
from voxlume.compute.io.tables.centres import WRITTEN_SUFFIXES, CentreList, write_centres
from voxlume.compute.io.volumes.label_writer import LABEL_SUFFIXES, Labels, write_labels
from voxlume.compute.io.writing import write_volume
from voxlume.compute.model.data import Spacing, Volume
from voxlume.compute.model.errors import DataError
from voxlume.compute.runtime.job import MAIN_OUTPUT, Output
from voxlume.kernels.interface import Array

VOTE_BYTES_PER_VOXEL = 6  # float32, and half as much again while it is computed and written
WITH_OUTLINES = {"with_outlines": True}


def check_outputs(data: DetectInput, settings: DetectJobSettings, outputs: Mapping[str, str]) -> None:
    voxels = cropped(data.volume.data, settings.box)
    if "votes" in outputs and VOTE_BYTES_PER_VOXEL * voxels.size > psutil.virtual_memory().available:
        raise DataError(
            "The votes of this volume do not fit the memory. Export those of a box.", flag_hint="The flag is --box."
        )
    if not data.is_flat and outputs.keys() & {"rois", "geojson"}:
        raise DataError(
            f"ROIs and GeoJSON hold the outlines of a 2-D image, but this volume has {len(data.volume.data)} slices. "
            "Export its labels.",
            flag_hint="The flag is --labels.",
        )


def _write_centres(path: str, result: DetectResult, overwrite: bool) -> None:
    found = result.detection
    data = result.data
    image_name = "" if data.source is None else data.source.name
    centres = CentreList(
        found.centres, found.scores, found.spacing, data.volume.unit, image_name, data.is_flat, data.stack
    )
    write_centres(path, centres, overwrite)


def _write_votes(path: str, result: DetectResult, overwrite: bool) -> None:
    found = result.detection
    write_volume(path, Volume(np.asarray(found.votes), found.spacing, result.data.volume.unit), overwrite=overwrite)


def _write_labels(path: str, result: DetectResult, overwrite: bool) -> None:
    assert result.outlines is not None
    volume = result.data.volume
    spacing: Spacing = result.settings.spacing or volume.spacing  # what is unknown stays so, as in the image's file
    highest = len(result.detection.centres)
    parts = result.outlines.parts(result.outlines.cells_box)
    write_labels(path, Labels(volume.data.shape, highest, parts, spacing, volume.unit), overwrite)


def _flat_labels(result: DetectResult) -> Array:
    assert result.outlines is not None
    return np.asarray(result.outlines.labels()[0])


def _write_rois(path: str, result: DetectResult, overwrite: bool) -> None:
    write_rois(path, _flat_labels(result), result.detection.scores, overwrite)


def _write_geojson(path: str, result: DetectResult, overwrite: bool) -> None:
    write_geojson(path, _flat_labels(result), result.detection.scores, overwrite)


OUTPUTS = {
    MAIN_OUTPUT: Output(
        help="the centres: .csv, .napari.csv, or .xml for Fiji's Cell Counter",
        write=_write_centres,
        suffixes=WRITTEN_SUFFIXES,
    ),
    "votes": Output(
        help="the votes, as a TIFF",
        write=_write_votes,
        suffixes=writable_suffixes("volume"),
        run_options={"with_votes": True},
    ),
    "labels": Output(
        help="the cells, as a TIFF in which those of the first centre are 1, of the second 2, and so on",
        write=_write_labels,
        suffixes=LABEL_SUFFIXES,
        run_options=WITH_OUTLINES,
    ),
    "rois": Output(
        help="the outlines of a 2-D image, as a .zip for ImageJ's ROI Manager",
        write=_write_rois,
        suffixes=ROI_SUFFIXES,
        run_options=WITH_OUTLINES,
    ),
    "geojson": Output(
        help="the outlines of a 2-D image, as a .geojson for QuPath",
        write=_write_geojson,
        suffixes=GEOJSON_SUFFIXES,
        run_options=WITH_OUTLINES,
    ),
}
OUTLINE_OUTPUTS = tuple(name for name, output in OUTPUTS.items() if output.run_options == WITH_OUTLINES)
