"""The settings of alignment that apply only to some inputs."""

from voxlume.compute.align.cameras import PRESETS
from voxlume.compute.align.cloud_pair import CloudPair
from voxlume.compute.align.pipeline import AlignInput, FrameFolder
from voxlume.compute.align.settings import AlignJobSettings, AlignSettings, DepthSettings
from voxlume.compute.model.read_options import ReadOptions
from voxlume.compute.model.settings import specs
from voxlume.compute.runtime.job import Condition


def _camera_is_used(_: AlignInput, settings: AlignJobSettings) -> bool:
    """Beside given intrinsics, a preset can still give its depth scale."""
    preset = PRESETS.get(settings.camera)
    gives_scale = preset is not None and preset.depth_scale is not None and settings.depth_scale is None
    return settings.intrinsics is None or gives_scale


CONDITIONS = (
    Condition(tuple(specs(AlignSettings)), "to clouds", lambda data, _: isinstance(data, CloudPair)),
    Condition(
        (*specs(DepthSettings), "camera", "intrinsics"),
        "to depth frames",
        lambda data, _: not isinstance(data, CloudPair),
    ),
    Condition(
        ("pose", "pairs", *specs(ReadOptions)),
        "to a source and a target, not to a folder of frames",
        lambda data, _: not isinstance(data, FrameFolder),
    ),
    Condition(("search",), "without a starting pose", lambda _, settings: not settings.has_start),
    Condition(("camera",), "without --intrinsics", _camera_is_used),
)
