"""Alignment from its input to its result. The public functions, the command line, batches and the panel call this.

The input is one of four kinds, and `run` hands each to its own function: two clouds, many scans, two depth frames, or a
folder of frames. The public functions know their kind, and call its function directly.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from voxlume.compute.align.camera_choice import find_camera
from voxlume.compute.align.cleaning import ScanToClean, clean_scans
from voxlume.compute.align.cloud_pair import LEAST_POINTS, MOST_MESH_POINTS, CloudPair, fitted_points, points_of_mesh
from voxlume.compute.align.control_points import pair_residuals
from voxlume.compute.align.distances.measuring import Distances, measure_distances
from voxlume.compute.align.frame_folder import TrackSoFar, Trajectory, frames_in, read_depth, track_files
from voxlume.compute.align.multiway import pipeline as multiway
from voxlume.compute.align.multiway.loading import ManyScans, load_many, scans_in
from voxlume.compute.align.multiway.pipeline import ManyScansResult
from voxlume.compute.align.resizing import align_at_any_size
from voxlume.compute.align.result import Alignment
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.align.settings import AlignJobSettings, AlignSettings, DepthSettings
from voxlume.compute.align.tracker import DepthTracker, as_depth, depth_cloud, depth_scale_of
from voxlume.compute.align.units import check_units
from voxlume.compute.geometry.cloud_metadata import with_sensor_at_origin
from voxlume.compute.geometry.merging import merge_clouds
from voxlume.compute.geometry.points import as_points
from voxlume.compute.geometry.pose import as_rigid_pose, move_cloud, move_points
from voxlume.compute.geometry.reference_system import reference_system_of
from voxlume.compute.io.inputs import is_cloud, load_cloud, load_mesh
from voxlume.compute.io.reading import read_image
from voxlume.compute.model.data import Cloud, Mesh
from voxlume.compute.model.errors import DataError, SettingError
from voxlume.compute.model.notes import NO_NOTES, JobWarning, Notes, collecting_notes
from voxlume.compute.model.settings import narrowed
from voxlume.compute.model.sources import FileSource, Input
from voxlume.compute.runtime.engine import CacheBudget, Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.stages import UNLIMITED, StageCache
from voxlume.kernels.interface import Array, Intrinsics, Kernels

KEPT_BYTES_PER_POINT = 150  # of cache: the points, their tree and normals, and their voxel levels
KEPT_BYTES_PER_PIXEL = 32  # of cache: a frame's pyramid of points and normals

MESH_AS_SOURCE = (
    "The mesh is measured against the cloud, so what the cloud does not cover gets false distances. "
    "To check a part, swap them: the mesh is the target."
)


class FramePair(NamedTuple):
    source: Array
    target: Array | None  # None while the panel waits for it
    path: Path  # the source's, beside which its camera is looked for
    notes: Notes = NO_NOTES


class FrameFolder(NamedTuple):
    frames: Sequence[Path]
    first: Array
    notes: Notes = NO_NOTES


AlignInput: TypeAlias = CloudPair | ManyScans | FramePair | FrameFolder


class DepthCamera(NamedTuple):
    """All that turns depth frames into points."""

    intrinsics: Intrinsics
    settings: DepthSettings
    notes: Notes  # with the file that it came from

    def cloud(self, depth: Array) -> Cloud:
        return depth_cloud(depth, self.intrinsics, self.settings)


class PairResult(NamedTuple):
    data: CloudPair | FramePair
    alignment: Alignment
    pair_residuals: Array  # of the settings' pairs
    camera: DepthCamera | None  # for depth frames
    notes: Notes
    stays: tuple[Array | None, ...] = (None, None)  # which points of the files the cleaned `data` has
    distances: Distances | None = None  # if they were asked for

    @property
    def all_notes(self) -> Notes:
        """With those of the distances."""
        return self.notes if self.distances is None else self.notes.joined(self.distances.notes)

    def _as_cloud(self, scan: Cloud | Array | None) -> Cloud:
        if isinstance(scan, Cloud):
            return scan
        assert scan is not None and self.camera is not None
        return self.camera.cloud(scan)

    def moved(self) -> Cloud:
        """The source, in the target's reference system."""
        source = self._as_cloud(self.data.source)
        return move_cloud(source, self.alignment.transform, reference_system_of(self.data.target))

    def compared_shapes(self) -> tuple[Cloud | Mesh, Cloud]:
        """The target, and the moved source, which of a mesh is points on its surface."""
        if isinstance(self.data, FramePair):
            return with_sensor_at_origin(self._as_cloud(self.data.target)), self.moved()
        source_mesh, target_mesh = self.data.meshes
        target = target_mesh or self._as_cloud(self.data.target)
        if source_mesh is None:
            return target, self.moved()
        return target, Cloud(move_points(points_of_mesh(source_mesh), self.alignment.transform))

    def merged(self) -> Cloud:
        return merge_clouds((self._as_cloud(self.data.target), self.moved()))


class FolderResult(NamedTuple):
    data: FrameFolder
    trajectory: Trajectory
    notes: Notes

    def moved(self) -> Cloud:
        """Every frame is moved, so this is the merged cloud too."""
        return self.trajectory.merged

    def merged(self) -> Cloud:
        return self.trajectory.merged


AlignResult: TypeAlias = PairResult | ManyScansResult | FolderResult


def _load_frame(source: Input) -> tuple[Array, Path]:
    if not isinstance(source, FileSource):
        raise DataError(f"What was made from {source.name} is neither a cloud nor a depth frame.")
    return as_depth(read_image(source.path, **vars(source.options)), source.path), Path(source.path)


def load(inputs: Sequence[Input]) -> AlignInput:
    """A source and a target, a source alone, one folder of frames, or many scans in one file or several."""
    if len(inputs) > 2:
        return load_many(inputs)
    source = inputs[0]
    target = inputs[1] if len(inputs) > 1 else None
    if target is None and isinstance(source, FileSource) and Path(source.path).is_dir():
        frames = frames_in(Path(source.path))
        return FrameFolder(frames, read_depth(frames[0]))

    of_clouds = is_cloud(source)
    if target is not None and is_cloud(target) != of_clouds:
        raise DataError(
            f"Of {source.name} and {target.name}, one is a cloud and the other a depth frame. Give two of a kind."
        )
    if of_clouds:
        if target is None:
            scans = scans_in(source, source.name)
            return ManyScans(scans) if len(scans) > 1 else CloudPair(scans[0].cloud, None, (scans[0].mesh, None))
        return CloudPair(load_cloud(source), load_cloud(target), (load_mesh(source), load_mesh(target)))
    depth, path = _load_frame(source)
    return FramePair(depth, None if target is None else _load_frame(target)[0], path)


def load_together(inputs: Sequence[Input]) -> AlignInput:
    """Two clouds too are taken as many. A folder that is left among the inputs holds depth frames."""
    is_folder = len(inputs) == 1 and isinstance(inputs[0], FileSource) and Path(inputs[0].path).is_dir()
    return load(inputs) if is_folder else load_many(inputs)


def chosen_input(data: AlignInput, settings: AlignJobSettings) -> AlignInput:
    """Of many scans, the settings may choose two."""
    if isinstance(data, ManyScans) and settings.scan_pair is not None:
        return data.pair(*settings.scan_pair)
    return data


def run(data: AlignInput, settings: AlignJobSettings, executor: Executor, with_distances: bool = False) -> AlignResult:
    data = chosen_input(data, settings)
    if isinstance(data, ManyScans):
        return multiway.run(data, settings, executor)
    if isinstance(data, FrameFolder):
        (tracked,) = track_folder(data, settings, executor)
        assert isinstance(tracked, FolderResult)
        return tracked
    if data.target is None:
        raise SettingError("align takes a source and a target, one folder of depth frames, or many scans --together.")
    result = (
        _run_clouds(data, settings, executor) if isinstance(data, CloudPair) else _run_frames(data, settings, executor)
    )
    if not with_distances:
        return result
    result = with_distances_measured(result, settings, executor)
    return result._replace(notes=result.all_notes)


def cleaned_pair(
    data: CloudPair, settings: AlignJobSettings, executor: Executor
) -> tuple[CloudPair, tuple[Array | None, ...]]:
    """Also gives which points of each cloud stay. It may lack its target."""
    sides = zip(
        ("the source", "the target"),
        (data.source, data.target),
        data.meshes,
        (settings.lassos, settings.target_lassos),
        strict=True,
    )
    scans = [
        ScanToClean(name, cloud, mesh is not None, lassos) for name, cloud, mesh, lassos in sides if cloud is not None
    ]
    source, *target = cleaned = clean_scans(scans, settings, executor)
    notes = data.notes._replace(automatic=source.automatic)
    pair = data._replace(source=source.cloud, target=target[0].cloud if target else None, notes=notes)
    return pair, tuple(scan.stays for scan in cleaned)


def _run_clouds(data: CloudPair, settings: AlignJobSettings, executor: Executor) -> PairResult:
    with collecting_notes() as collector:
        data, stays = cleaned_pair(data, settings, executor)
        alignment, voxel = align_cloud_pair(data, settings, settings.initial, executor)
    automatic = {"voxel": voxel} if settings.voxel is None else {}
    notes = data.notes.joined(collector.notes()._replace(automatic=automatic))
    return PairResult(data, alignment, pair_residuals(settings.pairs, alignment.transform), None, notes, stays)


def _run_frames(data: FramePair, settings: AlignJobSettings, executor: Executor) -> PairResult:
    assert data.target is not None
    camera = depth_camera(data.path, data.source, settings)
    given = settings.for_frames.initial
    start = None if given is None else as_rigid_pose(given, "The starting pose")
    alignment = align_frame_pair(data.source, data.target, camera.intrinsics, camera.settings, start, executor)
    residuals = pair_residuals(settings.pairs, alignment.transform)
    return PairResult(data, alignment, residuals, camera, data.notes.joined(camera.notes))


def with_distances_measured(result: PairResult, settings: AlignJobSettings, executor: Executor) -> PairResult:
    """With the signed distances at its pose. Those that it has are kept, unless their settings have changed."""
    distances = result.distances
    if distances is None or distances.settings != settings.comparing:
        distances = measure_distances(*result.compared_shapes(), settings.comparing, executor)
        if isinstance(result.data, CloudPair) and result.data.meshes[0] and not result.data.meshes[1]:
            distances = distances._replace(notes=Notes((JobWarning(MESH_AS_SOURCE),)).joined(distances.notes))
    return result._replace(distances=distances._replace(chosen_tolerance=settings.tolerance))


def depth_camera(path: Path, frame: Array, settings: AlignJobSettings) -> DepthCamera:
    """The camera of the frame that was read from that path."""
    with collecting_notes() as collector:
        camera = find_camera(path, frame, settings.camera, settings.intrinsics)
    depth_settings = replace(narrowed(settings, DepthSettings), depth_scale=settings.depth_scale or camera.depth_scale)
    used = {"intrinsics": camera.intrinsics, "depth_scale": depth_scale_of(frame, depth_settings)}
    automatic = {name: value for name, value in used.items() if getattr(settings, name) is None}
    return DepthCamera(camera.intrinsics, depth_settings, collector.notes()._replace(automatic=automatic))


def scan_pair_for(data: CloudPair, settings: AlignSettings, engine: Engine) -> ScanPair:
    """The cached stages of what is fitted. Those of a part are kept beside those of the whole, which the panel shows."""

    def make(kernels: Kernels, cache: StageCache) -> ScanPair:
        source, target = fitted_points(data, settings)
        return ScanPair.of(kernels, source, target, cache)

    most_points = sum(MOST_MESH_POINTS if isinstance(shape, Mesh) else len(shape) for shape in data.shapes)
    budget = CacheBudget(one_run=UNLIMITED, kept=KEPT_BYTES_PER_POINT * most_points)
    part = settings.region, settings.classes
    slot = "align clouds" if part == (None, None) else "align parts of clouds"
    return engine.stages(slot, make, budget, variant=(*map(id, data.shapes), part))


def align_cloud_pair(
    data: CloudPair, settings: AlignSettings, initial: Array | None, executor: Executor
) -> tuple[Alignment, float]:
    """Also gives the voxel size that was used, in the target's units."""
    as_points(data.source, "source", LEAST_POINTS)
    as_points(data.target, "target", LEAST_POINTS)
    check_units({"source": data.source, "target": data.target}, may_scale=settings.motion == "similarity")

    def align(engine: Engine) -> tuple[Alignment, float]:
        alignment, pair = align_at_any_size(scan_pair_for(data, settings, engine), settings, initial)
        return alignment, pair.voxel(settings) * pair.unit

    return executor.compute(align)


def align_frame_pair(
    source: Array,
    target: Array,
    intrinsics: Intrinsics,
    settings: DepthSettings,
    initial: Array | None,
    executor: Executor,
) -> Alignment:
    def tracker(kernels: Kernels, cache: StageCache) -> DepthTracker:
        return DepthTracker(kernels, source, target, cache if cache.budget else None)

    # One run goes without a cache, whose bookkeeping would show in the half millisecond that it takes on a GPU.
    budget = CacheBudget(one_run=0, kept=KEPT_BYTES_PER_PIXEL * (source.size + target.size))
    return executor.compute(
        lambda engine: engine.stages("align frames", tracker, budget).align(intrinsics, settings, initial)
    )


def track_folder(
    data: FrameFolder, settings: AlignJobSettings, executor: Executor, with_previews: bool = False
) -> Iterator[TrackSoFar | FolderResult]:
    """The result comes last."""
    camera = depth_camera(data.frames[0], data.first, settings)
    with collecting_notes() as collector:
        for part in track_files(data.frames, camera.intrinsics, camera.settings, executor, with_previews):
            if isinstance(part, TrackSoFar):
                yield part
    assert isinstance(part, Trajectory)
    yield FolderResult(data, part, data.notes.joined(camera.notes).joined(collector.notes()))
