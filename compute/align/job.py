"""Alignment as a job: its inputs, outputs, summary and script."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from voxlume.compute.align import pipeline
from voxlume.compute.align.cloud_pair import CloudPair
from voxlume.compute.align.conditions import CONDITIONS
from voxlume.compute.align.control_points import describe_need
from voxlume.compute.align.pipeline import AlignInput, FolderResult, FrameFolder, PairResult
from voxlume.compute.align.settings import AlignJobSettings, AlignSettings, pose_setting
from voxlume.compute.geometry.pose import matrix_text
from voxlume.compute.io.atomic import write_text
from voxlume.compute.io.formats import writable_suffixes
from voxlume.compute.io.inputs import is_cloud, load_mesh
from voxlume.compute.io.tables.control_points import read_control_points
from voxlume.compute.io.tables.matrices import read_matrix
from voxlume.compute.io.writing import suffix_like, write_cloud
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.notes import JobWarning
from voxlume.compute.model.python_text import ScriptInput, Variable, reader_text, settings_text
from voxlume.compute.model.settings import narrowed
from voxlume.compute.model.sources import FileSource
from voxlume.compute.runtime.job import MAIN_OUTPUT, BatchRules, FileFlag, Job, Output, Sendable, Summary
from voxlume.kernels.interface import Array

PYTHON_OF_MOVED_POINTS = "source.points @ result.transform[:3, :3].T + result.transform[:3, 3]"


def _edited_arrays(data: AlignInput) -> list[Array]:
    if isinstance(data, FrameFolder):
        return [data.first]
    scans = [scan for scan in (data.source, data.target) if scan is not None]
    return [scan.points if isinstance(scan, Cloud) else scan for scan in scans]


def _check_outputs(data: AlignInput, settings: AlignJobSettings, outputs: Mapping[str, str]) -> None:
    if isinstance(data, FrameFolder):
        if "matrix" in outputs:
            raise SettingError("A folder of depth frames has no --matrix. Its poses are in the --trajectory.")
    elif "trajectory" in outputs:
        raise SettingError("--trajectory needs one folder of depth frames in place of the source and the target.")


def _write_moved(path: str, result: PairResult | FolderResult, overwrite: bool) -> None:
    write_cloud(path, result.moved(), overwrite=overwrite)


def _write_merged(path: str, result: PairResult | FolderResult, overwrite: bool) -> None:
    write_cloud(path, result.merged(), overwrite=overwrite)


def _write_matrix(path: str, result: PairResult, overwrite: bool) -> None:
    write_text(path, matrix_text(result.alignment.transform), overwrite)


def _write_trajectory(path: str, result: FolderResult, overwrite: bool) -> None:
    write_text(path, result.trajectory.tum_text(), overwrite)


def _summarize(result: PairResult | FolderResult) -> Summary:
    if isinstance(result, FolderResult):
        trajectory = result.trajectory
        return {
            "frames": len(trajectory.frames),
            "trusted": trajectory.trusted,
            "message": trajectory.message,
            "poses": trajectory.poses,
        }
    alignment = result.alignment
    summary: Summary = {
        "verdict": alignment.verdict,
        "trusted": alignment.trusted,
        "overlap": alignment.overlap,
        "inlier_distance": alignment.inlier_distance,
        "rmse": alignment.rmse,
        "message": alignment.message,
        "transform": alignment.transform.tolist(),
        "plane_rmse": alignment.plane_rmse,
        "centre": alignment.centre.tolist(),
        "shift": alignment.shift.tolist(),
        "shift_uncertainty": alignment.shift_uncertainty.tolist(),
        "turn": alignment.turn.tolist(),
        "turn_uncertainty": alignment.turn_uncertainty.tolist(),
        "scale": alignment.scale,
        "scale_uncertainty": alignment.scale_uncertainty,
        "rival_count": len(alignment.rivals),
        "rivals": np.reshape([rival.transform for rival in alignment.rivals], (-1, 4, 4)),
    }
    if len(result.pair_residuals):
        summary["pair_residuals"] = result.pair_residuals.tolist()
    return summary


def _of_clouds(sources: Sequence[ScriptInput]) -> bool:
    return isinstance(sources[0], Variable) or is_cloud(sources[0])


def _python_of_depth(sources: Sequence[FileSource], settings: AlignJobSettings, initial: str) -> list[str]:
    data = pipeline.load(sources)
    assert not isinstance(data, CloudPair)
    if isinstance(data, FrameFolder):
        camera = pipeline.depth_camera(data.frames[0], data.first, settings)
        return [
            f"frames = map(compute.read_image, {list(map(str, data.frames))})",
            "result = [numpy.eye(4)]",
            "for target, source in itertools.pairwise(frames):",
            f"    step = compute.align_depth(source, target, {camera.intrinsics}, {settings_text(camera.settings)})",
            "    result.append(result[-1] @ step.transform)",
        ]
    camera = pipeline.depth_camera(data.path, data.source, settings)
    return [
        f"source = {reader_text('read_image', sources[0])}",
        f"target = {reader_text('read_image', sources[1])}",
        f"result = compute.align_depth(source, target, {camera.intrinsics}, {settings_text(camera.settings)}{initial})",
    ]


def _python(sources: Sequence[ScriptInput], settings: AlignJobSettings) -> list[str]:
    is_folder = isinstance(sources[0], FileSource) and Path(sources[0].path).is_dir()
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
        f"result = compute.align_clouds({shapes}, {settings_text(narrowed(settings, AlignSettings))}{initial})",
    ]


def _python_of_shape(variable: str, source: ScriptInput) -> str:
    """The variable holds the cloud, which of a mesh is only its vertices."""
    if isinstance(source, Variable) or load_mesh(source) is None:
        return variable
    return f"compute.read_mesh({source.path!r})"


def _python_of_sent(points: str, sources: Sequence[ScriptInput]) -> str:
    if not _of_clouds(sources):
        raise SettingError("No public function turns depth frames into a cloud. Copy as command instead.")
    return f"compute.Cloud({points})"


def _read_initial(path: str) -> dict[str, object]:
    return {"pose": pose_setting(read_matrix(path))}


def _read_pairs(path: str) -> dict[str, object]:
    return {"pairs": read_control_points(path)}


def _unused_pairs(data: AlignInput, settings: AlignJobSettings, _: object) -> list[JobWarning]:
    settings = settings if isinstance(data, CloudPair) else settings.for_frames
    if not settings.pairs or settings.has_start:
        return []
    return [JobWarning(f"The pairs give no starting pose. {describe_need(settings.motion)}")]


ALIGN = Job(
    name="align",
    title="Align",
    help="find the pose that takes one scan onto another, or track a folder of depth frames",
    settings_type=AlignJobSettings,
    takes=("cloud", "depth", "folder"),
    has_target=True,
    file_flags={
        "initial": FileFlag("a 4x4 matrix to start from; it is then only refined", _read_initial),
        "control_points": FileFlag("a table of pairs: x, y and z in the source, then in the target", _read_pairs),
    },
    edited_arrays=_edited_arrays,
    conditions=CONDITIONS,
    load=pipeline.load,
    run=pipeline.run,
    unused_parts=_unused_pairs,
    outputs={
        MAIN_OUTPUT: Output(
            help="the moved source, as a cloud",
            write=_write_moved,
            suffixes=writable_suffixes("cloud"),
            sendable=Sendable(
                "Moved source", lambda result: result.moved(), ".ply", partial(_python_of_sent, PYTHON_OF_MOVED_POINTS)
            ),
        ),
        "matrix": Output(help="the 4x4 matrix, as text", write=_write_matrix),
        "merged": Output(
            help="the target and the moved source in one cloud",
            write=_write_merged,
            suffixes=writable_suffixes("cloud"),
            sendable=Sendable(
                "Merged cloud",
                lambda result: result.merged(),
                ".ply",
                partial(_python_of_sent, f"numpy.vstack((target.points, {PYTHON_OF_MOVED_POINTS}))"),
            ),
        ),
        "trajectory": Output(help="a folder's poses, in TUM format", write=_write_trajectory),
    },
    check_outputs=_check_outputs,
    batch=BatchRules(shown=("verdict", "overlap", "rmse")),
    summarize=_summarize,
    output_suffix=partial(suffix_like, kind="cloud", otherwise=".ply"),
    python=_python,
)
