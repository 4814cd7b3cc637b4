"""Which rows the Align panel's sidebar has, and which of them apply to what shows."""

from voxlume.compute.align.pipeline import FrameFolder
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.model.settings import specs
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.widgets.form import Form

CLOUD_ROWS = tuple(specs(AlignSettings))
PART_ROWS = ("classes", "region")
SETTING_ROWS = tuple(name for name in CLOUD_ROWS if name not in ("motion", *PART_ROWS))
DEPTH_ROWS = (
    *("max_distance", "max_angle"),
    *("camera", "depth_scale", "intrinsics"),
    *("max_depth", "smoothing", "steps", "fallback"),
)
VIEW_ROWS = ("colour", "colour_map", "point_size", "lines", "links", "shading")
VOXEL_SLIDER_FACTOR = 8  # to each side of the automatic size


def rows_left_out(controller: AlignController) -> set[str]:
    left_out = {"region" if controller.shows_many else "merged_spacing"}
    left_out.update(DEPTH_ROWS if controller.has_clouds else CLOUD_ROWS)
    if not (controller.settings.classes or controller.classes):
        left_out.add("classes")
    return left_out


def view_rows_left_out(controller: AlignController) -> set[str]:
    if isinstance(controller.data, FrameFolder):
        return {"colour", "lines", "links"}
    if controller.shows_many:
        return {"colour_map", "lines"}
    return {"links"} if controller.view.settings.colour == "distance" else {"colour_map", "links"}


def adapt_to_voxel(form: Form, size: float) -> None:
    """The sliders of lengths, to the automatic voxel size."""
    span = size / VOXEL_SLIDER_FACTOR, size * VOXEL_SLIDER_FACTOR
    form["voxel"].adapt(span, automatic=size)
    form["merged_spacing"].adapt(span)
