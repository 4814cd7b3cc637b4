"""An alignment as the Python that gives its result."""

from collections.abc import Sequence
from pathlib import Path

from voxlume.compute.align import pipeline
from voxlume.compute.align.multiway.loading import split_scans
from voxlume.compute.align.multiway.pipeline import search_settings
from voxlume.compute.align.pipeline import FrameFolder, FramePair
from voxlume.compute.align.settings import AlignJobSettings, AlignSettings
from voxlume.compute.io.inputs import is_cloud, load_cloud, load_mesh
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.python_text import ScriptInput, Variable, reader_text, settings_text
from voxlume.compute.model.settings import narrowed
from voxlume.compute.model.sources import FileSource

MOVED_POINTS = "source.points @ result.transform[:3, :3].T + result.transform[:3, 3]"
MERGED_POINTS = f"numpy.vstack((target.points, {MOVED_POINTS}))"


def _of_clouds(sources: Sequence[ScriptInput]) -> bool:
    return isinstance(sources[0], Variable) or is_cloud(sources[0])


def _python_of_depth(sources: Sequence[FileSource], settings: AlignJobSettings, initial: str) -> list[str]:
    data = pipeline.load(sources)
    assert isinstance(data, FrameFolder | FramePair)
    if isinstance(data, FrameFolder):
        camera = pipeline.depth_camera(data.frames[0], data.first, settings)
        return [
            f"frames = map(compute.read_image, {list(map(str, data.frames))})",
            f"result = compute.track_depth(frames, {camera.intrinsics}, {settings_text(camera.settings)})",
        ]
    camera = pipeline.depth_camera(data.path, data.source, settings)
    return [
        f"source = {reader_text('read_image', sources[0])}",
        f"target = {reader_text('read_image', sources[1])}",
        f"result = compute.align_depth(source, target, {camera.intrinsics}, {settings_text(camera.settings)}{initial})",
    ]


def _holds_many(source: ScriptInput) -> bool:
    return isinstance(source, FileSource) and is_cloud(source) and len(split_scans(load_cloud(source))) > 1


def _has_fields_for(source: ScriptInput, settings: AlignJobSettings) -> bool:
    return isinstance(source, Variable) or settings.rules_for(load_cloud(source)) == settings.rules_for(None)


def _python_of_many(sources: Sequence[ScriptInput], settings: AlignJobSettings) -> list[str]:
    lines = ["scans = ["]
    for source in sources:
        cloud = reader_text("read_cloud", source)
        lines.append(
            f"    *compute.split_scans({cloud})," if _holds_many(source) else f"    {_python_of_shape(cloud, source)},"
        )
    lines.append("]")
    rules = settings.rules_for(None)
    if settings.scan_pair is not None and (settings.lassos or settings.target_lassos):
        raise SettingError("A lasso on one of many scans can be copied only as a command.")
    if (rules.classes or rules.ranges) and not all(_has_fields_for(source, settings) for source in sources):
        raise SettingError("Only some of the scans have the fields to clean by. That can be copied only as a command.")
    if rules.removes_any:
        cleaned = (
            f"scan if isinstance(scan, compute.Mesh) else scan.take(compute.clean_cloud(scan, {settings_text(rules)}))"
        )
        lines.append(f"scans = [{cleaned} for scan in scans]")
    if settings.scan_pair is not None:
        initial = "" if settings.initial is None else f", initial={settings.initial.tolist()}"
        shapes = ", ".join(f"scans[{index}]" for index in settings.scan_pair)
        return [
            *lines,
            f"result = compute.align_clouds({shapes}, {settings_text(narrowed(settings, AlignSettings))}{initial})",
        ]

    arguments = ["scans", settings_text(search_settings(settings))]
    if settings.given_links:
        given = [(int(source), int(target), matrix.tolist()) for source, target, matrix in settings.given_link_matrices]
        arguments.append(f"given_links={given}")
    if settings.rejected_links:
        arguments.append(f"rejected_links={list(settings.rejected_links)}")
    lines.append(f"result = compute.align_scans({', '.join(arguments)})")
    return lines if settings.fixed is None else [*lines, f"transforms = result.relative_to({settings.fixed})"]


def python_of(sources: Sequence[ScriptInput], settings: AlignJobSettings) -> list[str]:
    is_folder = isinstance(sources[0], FileSource) and Path(sources[0].path).is_dir()
    if len(sources) > 2 or (len(sources) == 1 and _holds_many(sources[0])):
        return _python_of_many(sources, settings)
    if len(sources) == 1 and not is_folder:
        raise SettingError("There is no target yet, and so nothing to copy.")
    start = settings.initial if _of_clouds(sources) else settings.for_frames.initial
    initial = "" if start is None else f", initial={start.tolist()}"
    if not _of_clouds(sources):
        return _python_of_depth([source for source in sources if isinstance(source, FileSource)], settings, initial)
    shapes = ", ".join(map(_python_of_shape, ("source", "target"), sources))
    return [
        f"source = {reader_text('read_cloud', sources[0])}",
        f"target = {reader_text('read_cloud', sources[1])}",
        *_python_of_cleaning("source", sources[0], settings, settings.lassos),
        *_python_of_cleaning("target", sources[1], settings, settings.target_lassos),
        f"result = compute.align_clouds({shapes}, {settings_text(narrowed(settings, AlignSettings))}{initial})",
    ]


def _python_of_cleaning(
    variable: str, source: ScriptInput, settings: AlignJobSettings, lassos: tuple[str, ...]
) -> list[str]:
    """The file is read only where a rule depends on its fields."""
    rules = settings.rules_for(None, lassos)
    if isinstance(source, FileSource) and (rules.classes or rules.ranges):
        rules = settings.rules_for(load_cloud(source), lassos)
    return (
        [f"{variable} = {variable}.take(compute.clean_cloud({variable}, {settings_text(rules)}))"]
        if rules.removes_any
        else []
    )


def _python_of_shape(cloud: str, source: ScriptInput) -> str:
    """The expression gives the source's cloud, which of a mesh is only its vertices."""
    if isinstance(source, Variable) or load_mesh(source) is None:
        return cloud
    return f"compute.read_mesh({source.path!r})"


def python_of_sent(points: str, sources: Sequence[ScriptInput]) -> str:
    if not _of_clouds(sources):
        raise SettingError("No public function turns depth frames into a cloud. Copy as command instead.")
    if len(sources) != 2:
        raise SettingError("No public function merges many scans. Copy as command instead.")
    return f"compute.Cloud({points})"
