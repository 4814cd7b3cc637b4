"""The Vote panel's entries of the Export menu."""

from voxlume.compute.detect.inputs import DetectInput
from voxlume.compute.io.outlines import GEOJSON_SUFFIXES, ROI_SUFFIXES
from voxlume.compute.io.tables.centres import NAPARI_ENDING
from voxlume.compute.io.volumes.label_writer import LABEL_SUFFIXES
from voxlume.compute.runtime.job import MAIN_OUTPUT
from voxlume.gui.panels.exports import Export


def exports_for(data: DetectInput | None, all_times: bool) -> list[Export]:
    """Only the table can hold all time points."""
    exports = [
        Export("Centres for Fiji's Cell Counter", MAIN_OUTPUT, "-centres.xml", {"Cell Counter": (".xml",)}),
        Export("Centres as napari points", MAIN_OUTPUT, NAPARI_ENDING, {"napari points": (NAPARI_ENDING,)}),
        Export("Votes as TIFF", "votes", "-votes.tif", {"TIFF": (".tif", ".tiff")}),
        Export("Labels as TIFF", "labels", "-labels.tif", {"TIFF": LABEL_SUFFIXES}),
    ]
    if data is not None and data.is_flat:
        exports += [
            Export("Outlines as ImageJ ROIs", "rois", "-rois.zip", {"ROI set": ROI_SUFFIXES}),
            Export("Outlines as GeoJSON for QuPath", "geojson", ".geojson", {"GeoJSON": GEOJSON_SUFFIXES}),
        ]
    table = Export("Table of cells", MAIN_OUTPUT, "-cells.csv", {"CSV": (".csv",), "TSV": (".tsv",)})
    if data is None or data.volume.times == 1:
        return [table, *exports]
    exports = [export._replace(title=f"{export.title}, of this time point") for export in exports]
    return [
        table._replace(title=f"{table.title}, of {'all time points' if all_times else 'this time point'}"),
        *exports,
    ]
