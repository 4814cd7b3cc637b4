"""Which rows the Align panel's sidebar has, and which of them apply to what shows."""

from voxlume.compute.align.distances.measuring import Distances
from voxlume.compute.align.pipeline import FrameFolder
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.model.settings import specs
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.panels.align.view_settings import DISTANCE_COLOURINGS
from voxlume.gui.widgets.form import Form

CLOUD_ROWS = tuple(specs(AlignSettings))
PART_ROWS = ("classes", "region")
SETTING_ROWS = tuple(name for name in CLOUD_ROWS if name not in ("motion", *PART_ROWS))
DEPTH_ROWS = (
    *("max_distance", "max_angle"),
    *("camera", "depth_scale", "intrinsics"),
    *("max_depth", "smoothing", "steps", "fallback"),
)
CYLINDER_ROWS = ("normal_radius", "cylinder_radius", "cylinder_depth")
DISTANCE_ROWS = ("tolerance", *CYLINDER_ROWS, "orientation")
SCALE_ROWS = {"distance": ("colour_map", "limits"), "signed": ("signed_limit",)}  # by the colouring
PAIR_VIEW_ROWS = ("source", "target", "target_under_map", "lines")
VIEW_ROWS = (
    *("colour", "colour_map", "limits", "signed_limit"),
    *(*PAIR_VIEW_ROWS, "links"),
    *("section", "perspective", "point_size", "shading"),
)
VOXEL_SLIDER_FACTOR = 8  # to each side of the automatic size
DISTANCE_SLIDER_FACTOR = 8  # likewise


def rows_left_out(controller: AlignController) -> set[str]:
    left_out = {"region" if controller.shows_many else "merged_spacing"}
    left_out.update(DEPTH_ROWS if controller.has_clouds else CLOUD_ROWS)
    if not controller.contents.classes:
        left_out.update(name for name in ("classes", "keep_classes") if not getattr(controller.settings, name))
    if controller.pair is not None and controller.pair.clouds.meshes[1] is not None:
        left_out.update((*CYLINDER_ROWS, "orientation"))
    return left_out


def view_rows_left_out(controller: AlignController) -> set[str]:
    if isinstance(controller.data, FrameFolder):
        return {"colour", "signed_limit", "links", *PAIR_VIEW_ROWS}
    colouring = controller.view.settings.colour
    of_other_scales = {name for other, names in SCALE_ROWS.items() if other != colouring for name in names}
    if controller.shows_many:
        return {*of_other_scales, *PAIR_VIEW_ROWS}
    other_target_row = "target" if colouring in DISTANCE_COLOURINGS else "target_under_map"
    return {*of_other_scales, "links", other_target_row, *(("lines", "removed") if colouring == "signed" else ())}


def adapt_to_unit(form: Form, unit: str) -> None:
    """The rows of lengths, to the unit of the clouds. Without one they keep the general word."""
    for name, spec in specs(type(form.settings)).items():
        if spec.unit == "units" and name in form.rows:
            form[name].adapt(unit=unit or spec.unit)


def adapt_to_distances(form: Form, distances: Distances) -> None:
    """The sliders of their lengths, to the automatic values."""
    for name, value in {**distances.notes.automatic, "tolerance": distances.statistics.automatic_tolerance}.items():
        form[name].adapt((value / DISTANCE_SLIDER_FACTOR, value * DISTANCE_SLIDER_FACTOR), automatic=value)


def adapt_to_voxel(form: Form, size: float) -> None:
    """The sliders of lengths, to the automatic voxel size."""
    span = size / VOXEL_SLIDER_FACTOR, size * VOXEL_SLIDER_FACTOR
    form["voxel"].adapt(span, automatic=size)
    form["merged_spacing"].adapt(span)
