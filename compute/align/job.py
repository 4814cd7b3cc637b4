"""Alignment as a job: its inputs, outputs, summary and script."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from voxlume.compute.align import pipeline
from voxlume.compute.align.cloud_pair import CloudPair
from voxlume.compute.align.conditions import CONDITIONS
from voxlume.compute.align.control_points import describe_need
from voxlume.compute.align.multiway import outputs as of_many
from voxlume.compute.align.multiway.loading import ManyScans
from voxlume.compute.align.multiway.pipeline import ManyScansResult
from voxlume.compute.align.pipeline import AlignInput, AlignResult, FolderResult, FrameFolder, FramePair, PairResult
from voxlume.compute.align.scan_folder import scan_files_in
from voxlume.compute.align.script import MERGED_POINTS, MOVED_POINTS, python_of, python_of_sent
from voxlume.compute.align.settings import AlignJobSettings, pose_setting
from voxlume.compute.geometry.pose import matrix_text
from voxlume.compute.io.atomic import write_text
from voxlume.compute.io.formats import writable_suffixes
from voxlume.compute.io.tables.control_points import read_control_points
from voxlume.compute.io.tables.matrices import read_matrix
from voxlume.compute.io.writing import suffix_like, write_cloud
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.notes import JobWarning
from voxlume.compute.runtime.job import MAIN_OUTPUT, BatchRules, FileFlag, Job, Output, Sendable, Summary, TogetherRule
from voxlume.kernels.interface import Array

# The outputs that only one kind of input has, each with what it needs
OUTPUTS_OF_KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    "matrix": (
        (CloudPair, FramePair),
        "a source and a target. Many scans have --poses, and depth frames a --trajectory",
    ),
    "distances": ((CloudPair, FramePair), "a source and a target"),
    "trajectory": ((FrameFolder,), "one folder of depth frames in place of the source and the target"),
    **dict.fromkeys(
        ("poses", "links", "moved_scans"), ((ManyScans,), "many scans: give --together, and no --scan-pair")
    ),
}

# Measured: a frame of 640×480, a search for the pose, and each point's share of the rest
CORE_SECONDS_PER_FRAME = 0.1
CORE_SECONDS_PER_PAIR = 0.6
CORE_SECONDS_PER_POINT = 5e-7


def _core_seconds(data: AlignInput, settings: AlignJobSettings) -> float:
    if isinstance(data, FrameFolder):
        return len(data.frames) * CORE_SECONDS_PER_FRAME
    scans = _edited_arrays(data)
    pairs = math.comb(len(scans), 2)
    return pairs * CORE_SECONDS_PER_PAIR + sum(scan.size for scan in scans) / 3 * CORE_SECONDS_PER_POINT


def _edited_arrays(data: AlignInput) -> list[Array]:
    if isinstance(data, FrameFolder):
        return [data.first]
    if isinstance(data, ManyScans):
        return [scan.cloud.points for scan in data.scans]
    scans = [scan for scan in (data.source, data.target) if scan is not None]
    return [scan.points if isinstance(scan, Cloud) else scan for scan in scans]


def _check_outputs(data: AlignInput, settings: AlignJobSettings, outputs: Mapping[str, str]) -> None:
    chosen = pipeline.chosen_input(data, settings)
    for name, (kinds, need) in OUTPUTS_OF_KINDS.items():
        if name in outputs and not isinstance(chosen, kinds):
            raise SettingError(f"--{name.replace('_', '-')} needs {need}.")


def _write_moved(path: str, result: AlignResult, overwrite: bool) -> None:
    write_cloud(path, result.moved(), overwrite=overwrite)


def _write_merged(path: str, result: AlignResult, overwrite: bool) -> None:
    write_cloud(path, result.merged(), overwrite=overwrite)


def _write_matrix(path: str, result: PairResult, overwrite: bool) -> None:
    write_text(path, matrix_text(result.alignment.transform), overwrite)


def _write_distances(path: str, result: PairResult, overwrite: bool) -> None:
    assert result.distances is not None
    write_cloud(path, result.distances.cloud(), overwrite=overwrite)


def _write_trajectory(path: str, result: FolderResult, overwrite: bool) -> None:
    write_text(path, result.trajectory.tum_text(), overwrite)


def _summarize(result: AlignResult) -> Summary:
    if isinstance(result, ManyScansResult):
        return of_many.summary_of(result)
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
    if any(stays is not None for stays in result.stays):
        summary["removed"] = [0 if stays is None else int((~stays).sum()) for stays in result.stays]
    return summary if result.distances is None else summary | result.distances.summary()


def _read_initial(path: str) -> dict[str, object]:
    return {"pose": pose_setting(read_matrix(path))}


def _read_pairs(path: str) -> dict[str, object]:
    return {"pairs": read_control_points(path)}


def _unused_pairs(data: AlignInput, settings: AlignJobSettings, _: object) -> list[JobWarning]:
    settings = settings if isinstance(data, CloudPair | ManyScans) else settings.for_frames
    if not settings.pairs or settings.has_start:
        return []
    return [JobWarning(f"The pairs give no starting pose. {describe_need(settings.motion)}")]


ALIGN = Job(
    name="align",
    title="Align",
    help="find the pose that takes one scan onto another, align many together, or track a folder of depth frames",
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
    together=TogetherRule(scan_files_in, pipeline.load_together),
    run=pipeline.run,
    core_seconds=_core_seconds,
    unused_parts=_unused_pairs,
    outputs={
        MAIN_OUTPUT: Output(
            help="the moved source, as a cloud; of many scans or frames, the merged cloud",
            write=_write_moved,
            suffixes=writable_suffixes("cloud"),
            sendable=Sendable(
                "Moved source", lambda result: result.moved(), ".ply", partial(python_of_sent, MOVED_POINTS)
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
                partial(python_of_sent, MERGED_POINTS),
            ),
        ),
        "distances": Output(
            help="the moved source, with its signed distance to the target and that distance's uncertainty",
            write=_write_distances,
            suffixes=writable_suffixes("cloud"),
            run_options=lambda _: {"with_distances": True},
        ),
        "trajectory": Output(help="a folder's poses, in TUM format", write=_write_trajectory),
        "poses": Output(help="the matrices of many scans, as text, CSV or JSON", write=of_many.write_poses),
        "links": Output(help="the links between many scans, as CSV", write=of_many.write_links),
        "moved_scans": Output(
            help="a folder for each of many scans, moved",
            write=of_many.write_moved_scans,
            files_in_folder=of_many.moved_scan_paths,
        ),
    },
    check_outputs=_check_outputs,
    batch=BatchRules(shown=("verdict", "overlap", "rmse")),
    summarize=_summarize,
    output_suffix=lambda path, _: suffix_like(path, "cloud", otherwise=".ply"),
    python=python_of,
)
