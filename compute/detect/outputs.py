"""The files that are written from a detection: the table of cells, a plot, votes, labels and outlines."""

from collections.abc import Mapping

import numpy as np
import psutil

from voxlume.compute.detect.cell_table import CellTable, joined_in_time
from voxlume.compute.detect.charts import cell_chart, time_chart
from voxlume.compute.detect.column_titles import ColumnTitles
from voxlume.compute.detect.inputs import DetectInput, cropped, length_unit_text, spacing_in_use
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.settings import AXES, DetectJobSettings
from voxlume.compute.detect.time_lapse import TimeLapseCells, runs_all_times
from voxlume.compute.figure.chart_files import CHART_SUFFIXES, write_chart
from voxlume.compute.figure.charts import Chart
from voxlume.compute.io.formats import writable_suffixes
from voxlume.compute.io.outlines import GEOJSON_SUFFIXES, ROI_SUFFIXES, write_geojson, write_rois
from voxlume.compute.io.tables.centres import WRITTEN_SUFFIXES, CentreList, is_full_table, write_centres
from voxlume.compute.io.volumes.label_writer import LABEL_SUFFIXES, Labels, write_labels
from voxlume.compute.io.writing import write_volume
from voxlume.compute.model.data import Spacing, Volume
from voxlume.compute.model.errors import DataError, SettingError
from voxlume.compute.runtime.job import MAIN_OUTPUT, Output
from voxlume.kernels.interface import Array

VOTE_BYTES_PER_VOXEL = 6  # float32, and half as much again while it is computed and written


def check_outputs(data: DetectInput, settings: DetectJobSettings, outputs: Mapping[str, str]) -> None:
    if runs_all_times(data, settings):
        _check_time_lapse(outputs)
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


def _check_time_lapse(outputs: Mapping[str, str]) -> None:
    refused = [name for name in outputs if name not in (MAIN_OUTPUT, "plot")]
    if refused or not is_full_table(outputs.get(MAIN_OUTPUT, "")):
        what = f"--{refused[0]}" if refused else "A file for Cell Counter or napari"
        raise SettingError(f"{what} holds one time point. In place of --all-times, choose it with --time.")


def _write_table(path: str, result: DetectResult | TimeLapseCells, overwrite: bool) -> None:
    data = result.data
    cells = all_cells(result)
    columns = dict(cells.kept_columns())
    name = "" if data.source is None else data.source.name
    centres = np.column_stack([columns.pop(axis) for axis in AXES])
    scores = columns.pop("score")
    ids = columns.pop("id")
    if cells.is_measured:  # otherwise the table is that of 0.1.0, which has only numbers
        count = cells.kept_count
        origin = {
            "id": ids,
            "file": np.full(count, name),
            "channel": np.full(count, "mean" if data.file_channel is None else data.file_channel),
            "t": columns.pop("t", np.full(count, data.stack.time)),
        }
        columns = origin | columns | {"size_unit": np.full(count, _plain_size_unit(result))}
    spacing = spacing_in_use(data, result.settings)
    listed = CentreList(centres, scores, spacing, data.volume.unit, name, data.is_flat, data.stack, columns)
    write_centres(path, listed, overwrite)


def _plain_size_unit(result: DetectResult | TimeLapseCells) -> str:
    """In ASCII, which every spreadsheet reads alike."""
    data = result.data
    return f"{data.volume.unit or length_unit_text(data, result.settings)}^{2 if data.is_flat else 3}"


def all_cells(result: DetectResult | TimeLapseCells) -> CellTable:
    return joined_in_time(dict(enumerate(result.tables))) if isinstance(result, TimeLapseCells) else result.cells


def chart_of(result: DetectResult | TimeLapseCells) -> Chart:
    titles = ColumnTitles.of(result.data, result.settings)
    if isinstance(result, TimeLapseCells):
        return time_chart(dict(enumerate(result.tables)), result.settings.plot_value, titles)
    return cell_chart(result.cells, result.settings, titles)


def _write_plot(path: str, result: DetectResult | TimeLapseCells, overwrite: bool) -> None:
    write_chart(path, chart_of(result), overwrite)


def _write_votes(path: str, result: DetectResult, overwrite: bool) -> None:
    found = result.detection
    write_volume(path, Volume(np.asarray(found.votes), found.spacing, result.data.volume.unit), overwrite=overwrite)


def _ids_of_labels(result: DetectResult) -> Array:
    """For each of the outlines' labels: the cell's id, or 0 for the background and for a cell that is left out."""
    return np.append(0, result.cells.columns["id"] * result.cells.is_kept).astype(np.int32)


def _write_labels(path: str, result: DetectResult, overwrite: bool) -> None:
    assert result.outlines is not None
    volume = result.data.volume
    spacing: Spacing = result.settings.spacing or volume.spacing  # what is unknown stays so, as in the image's file
    ids = _ids_of_labels(result)
    parts = ((box, ids[labels]) for box, labels in result.outlines.parts(result.outlines.cells_box))
    write_labels(path, Labels(volume.data.shape, int(ids.max()), parts, spacing, volume.unit), overwrite)


def _flat_labels_and_scores(result: DetectResult) -> tuple[Array, Array]:
    """Both go by the cells' ids."""
    assert result.outlines is not None
    ids = result.cells.columns["id"]
    scores = np.full(ids.max(initial=0), np.nan, result.detection.scores.dtype)
    scores[ids - 1] = result.detection.scores
    return _ids_of_labels(result)[np.asarray(result.outlines.labels()[0])], scores


def _write_rois(path: str, result: DetectResult, overwrite: bool) -> None:
    write_rois(path, *_flat_labels_and_scores(result), overwrite)


def _write_geojson(path: str, result: DetectResult, overwrite: bool) -> None:
    write_geojson(path, *_flat_labels_and_scores(result), overwrite)


def _with_outlines(path: str) -> dict[str, bool]:
    return {"with_outlines": True}


OUTPUTS = {
    MAIN_OUTPUT: Output(
        help="the table of cells as .csv or .tsv, or their centres as .napari.csv or as .xml for Fiji's Cell Counter",
        write=_write_table,
        suffixes=WRITTEN_SUFFIXES,
        run_options=lambda path: {"with_table": is_full_table(path)},
    ),
    "plot": Output(
        help="a plot as .svg or .png, or its numbers as .csv: of the cells, over time with --all-times, or in a batch by condition",
        write=_write_plot,
        suffixes=CHART_SUFFIXES,
        run_options=lambda _: {"with_table": True},
    ),
    "votes": Output(
        help="the votes, as a TIFF",
        write=_write_votes,
        suffixes=writable_suffixes("volume"),
        run_options=lambda _: {"with_votes": True},
    ),
    "labels": Output(
        help="the cells, as a TIFF in which each has its id",
        write=_write_labels,
        suffixes=LABEL_SUFFIXES,
        run_options=_with_outlines,
    ),
    "rois": Output(
        help="the outlines of a 2-D image, as a .zip for ImageJ's ROI Manager",
        write=_write_rois,
        suffixes=ROI_SUFFIXES,
        run_options=_with_outlines,
    ),
    "geojson": Output(
        help="the outlines of a 2-D image, as a .geojson for QuPath",
        write=_write_geojson,
        suffixes=GEOJSON_SUFFIXES,
        run_options=_with_outlines,
    ),
}
