"""What the two panels with clouds share."""

from functools import partial

from voxlume.compute.io.writing import write_image
from voxlume.gui.panels.panel import Export
from voxlume.gui.views.scene import SceneView

CLOUDS = {
    "PLY": (".ply",), "PCD": (".pcd",), "LAS": (".las",), "LAZ": (".laz",),
    "Text": (".xyz", ".csv", ".txt", ".pts", ".tsv", ".asc"), "NumPy": (".npy",),
}  # fmt: skip
HINT = "Drag to orbit, right-drag to pan, wheel to zoom, double-click to set the pivot."


def screenshot(scene: SceneView) -> Export:
    return Export(
        "Screenshot",
        "-view.png",
        {"PNG": (".png",)},
        lambda path: partial(write_image, path, scene.screenshot(), overwrite=True),
        False,
    )
