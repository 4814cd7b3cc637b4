"""The settings of alignment that apply only to some inputs."""

from collections.abc import Callable

from voxlume.compute.align.cameras import PRESETS
from voxlume.compute.align.cleaning import ScanCleaning
from voxlume.compute.align.cloud_pair import CloudPair
from voxlume.compute.align.distances.settings import DistanceSettings
from voxlume.compute.align.multiway.loading import ManyScans
from voxlume.compute.align.pipeline import AlignInput, FrameFolder, FramePair, chosen_input
from voxlume.compute.align.settings import AlignJobSettings, AlignSettings, DepthSettings
from voxlume.compute.model.read_options import ReadOptions
from voxlume.compute.model.settings import specs
from voxlume.compute.runtime.job import Condition


def _camera_is_used(_: AlignInput, settings: AlignJobSettings) -> bool:
    """Beside given intrinsics, a preset can still give its depth scale."""
    preset = PRESETS.get(settings.camera)
    gives_scale = preset is not None and preset.depth_scale is not None and settings.depth_scale is None
    return settings.intrinsics is None or gives_scale


def _may_search(data: AlignInput, settings: AlignJobSettings) -> bool:
    return isinstance(chosen_input(data, settings), ManyScans) or not settings.has_start


def _is_of(*kinds: type) -> Callable[[AlignInput, AlignJobSettings], bool]:
    return lambda data, settings: isinstance(chosen_input(data, settings), kinds)


CONDITIONS = (
    Condition((*specs(AlignSettings), *specs(ScanCleaning)), "to clouds", _is_of(CloudPair, ManyScans)),
    Condition((*specs(DepthSettings), "camera", "intrinsics"), "to depth frames", _is_of(FramePair, FrameFolder)),
    Condition(
        ("pose", "pairs", *specs(ReadOptions)),
        "to a source and a target, not to a folder of frames",
        _is_of(CloudPair, ManyScans, FramePair),
    ),
    Condition(
        ("pose", "pairs", "region", "lassos", "target_lassos", *specs(DistanceSettings)),
        "to a source and a target",
        _is_of(CloudPair, FramePair),
    ),
    Condition(("fixed", "merged_spacing", "rejected_links", "given_links"), "with --together", _is_of(ManyScans)),
    Condition(("scan_pair",), "with --together", lambda data, _: isinstance(data, ManyScans)),
    Condition(("search",), "without a starting pose", _may_search),
    Condition(("camera",), "without --intrinsics", _camera_is_used),
)
