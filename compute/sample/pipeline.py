"""Sampling from its input to its result. The public function, the command line, batches and the panel call this."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from voxlume.compute.geometry.merging import merge_clouds
from voxlume.compute.geometry.meshes import surface_points
from voxlume.compute.geometry.pose import move_cloud
from voxlume.compute.geometry.reference_system import is_geographic, mixed_units, reference_system_of
from voxlume.compute.io.inputs import load_cloud, load_mesh
from voxlume.compute.model.data import Cloud, Mesh
from voxlume.compute.model.notes import NO_NOTES, JobWarning, Notes
from voxlume.compute.model.sources import Input
from voxlume.compute.runtime.backends import host, located_like
from voxlume.compute.runtime.engine import CacheBudget, Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.stages import UNLIMITED
from voxlume.compute.sample.sampler import Sampler, Sampling, longest_runs
from voxlume.compute.sample.settings import DEFAULT_COUNT, GOALS, SampleSettings
from voxlume.compute.sample.training_sets import Normalization, padded
from voxlume.kernels.interface import Array

KEPT_BYTES_PER_POINT = 80  # of cache: the points, a crop of them, and a few runs with their radii

SURFACE_POINTS = 1_000_000
MOST_EVEN_SAMPLES = SURFACE_POINTS // 4
TOO_MANY_FOR_A_SURFACE = (
    f"A surface is sampled among {SURFACE_POINTS:,} points on it, so it gives no more than that. Beyond "
    f"{MOST_EVEN_SAMPLES:,} samples they are less even, and the covering radius is too small."
)


class MeshSurface:
    """A mesh, and the points on it that are sampled. Those are made when they are first needed."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh

    @cached_property
    def cloud(self) -> Cloud:
        points, normals = surface_points(self.mesh, SURFACE_POINTS)
        return Cloud(points, normals=normals)


class SampleInput(NamedTuple):
    clouds: Sequence[Cloud]  # each is sampled by itself, with the same settings
    surfaces: Mapping[int, MeshSurface] = {}  # of those clouds that are a mesh's vertices, by their indices
    notes: Notes = NO_NOTES

    def covers_surfaces(self, settings: SampleSettings) -> bool:
        return settings.surface and bool(self.surfaces)

    def as_sampled(self, settings: SampleSettings) -> "SampleInput":
        """With points on the meshes in place of their vertices, if the settings ask for that."""
        if not self.covers_surfaces(settings):
            return self
        clouds = list(self.clouds)
        for index, surface in self.surfaces.items():
            clouds[index] = surface.cloud
        return self._replace(clouds=clouds)


class SampleResult(NamedTuple):
    data: SampleInput  # as it was sampled
    settings: SampleSettings
    samplings: Sequence[Sampling]  # one for each cloud, in pick order
    stays: Sequence[Array | None]  # for each cloud, on the host: which points cleaning has left. None without any rule
    notes: Notes

    @property
    def removed(self) -> int:
        """Points, by cleaning."""
        return sum(int(np.count_nonzero(~mask)) for mask in self.stays if mask is not None)

    def cleaned(self) -> Cloud:
        """All the points that cleaning has left, also outside the crop box."""
        masked = zip(self.data.clouds, self.stays, strict=True)
        clouds = [cloud if mask is None else cloud.take(mask) for cloud, mask in masked]
        return clouds[0] if len(clouds) == 1 else merge_clouds(clouds)

    def ordered(self) -> list[Sampling]:
        """The samplings, with their indices in the order that the settings ask for, and padded if they ask for that."""
        samplings = list(self.samplings)
        if self.settings.order == "file":
            samplings = [Sampling(picks.indices[picks.indices.argsort()], picks.radii) for picks in samplings]
        count = self.settings.wanted_count
        return [padded(picks, count) for picks in samplings] if self.settings.pad and count else samplings

    def normalizations(self) -> list[Normalization]:
        """For each cloud, of its samples without the padding. There are none unless the settings ask for them."""
        if self.settings.normalize == "none":
            return []
        points = (cloud.points[picks.indices] for cloud, picks in zip(self.data.clouds, self.samplings, strict=True))
        return [Normalization.of(own, self.settings.normalize) for own in points]

    def samples(self) -> Cloud:
        """With all their fields. Those of several clouds are merged."""
        clouds = [cloud.take(picks.indices) for cloud, picks in zip(self.data.clouds, self.ordered(), strict=True)]
        for index, normalization in enumerate(self.normalizations()):
            clouds[index] = move_cloud(clouds[index], normalization.matrix)
        return clouds[0] if len(clouds) == 1 else merge_clouds(clouds)

    def indices(self) -> Array:
        """They run on from one cloud to the next."""
        sizes = [len(cloud.points) for cloud in self.data.clouds]
        starts = np.cumsum([0, *sizes[:-1]])
        return np.concatenate([picks.indices + start for picks, start in zip(self.ordered(), starts, strict=True)])


def load(inputs: Sequence[Input]) -> SampleInput:
    clouds = [load_cloud(source) for source in inputs]
    meshes = map(load_mesh, inputs)
    return SampleInput(clouds, {index: MeshSurface(mesh) for index, mesh in enumerate(meshes) if mesh is not None})


def samplers_for(data: SampleInput, engine: Engine) -> list[Sampler]:
    """The cached stages of each cloud."""
    points = sum(len(cloud.points) for cloud in data.clouds)
    return engine.stages(
        "sample",
        lambda kernels, cache: [Sampler(kernels, cloud, cache) for cloud in data.clouds],
        CacheBudget(one_run=UNLIMITED, kept=KEPT_BYTES_PER_POINT * points),
        variant=tuple(map(id, data.clouds)),
    )


def describe_measuring(cloud: object) -> str:
    """How distances are measured, where that is not what the cloud's coordinates or its reference system suggest."""
    if is_geographic(cloud):
        return "The cloud is in geographic coordinates (degrees), so the spacing and the radii are measured in metres."
    if units := mixed_units(cloud):
        horizontal, vertical = (unit.name for unit in units)
        return (
            f"The cloud's z is in the unit {vertical}. For distances it is converted to {horizontal}, as x and y are."
        )
    system = reference_system_of(cloud)
    if system is not None and system.horizontal is not None and system.horizontal.is_angle:
        return (
            "The cloud is labelled as geographic, but its x and y are too large for degrees. They are taken as lengths."
        )
    return ""


def run(data: SampleInput, settings: SampleSettings, executor: Executor, headroom: float = 1) -> SampleResult:
    """The picks lie where the points do: on the GPU or on the host.

    With a `headroom` above 1, that many times the picks are made and cached, for a slider that is moving up.
    """
    data = data.as_sampled(settings)

    cleaning = settings.selection.cleaning
    automatic: dict[str, float] = {}
    stays: list[Array | None] = [None] * len(data.clouds)

    def sample(engine: Engine) -> list[Sampling]:
        samplers = samplers_for(data, engine)
        samplings = []
        for sampler, longest in zip(samplers, longest_runs(samplers, settings, headroom), strict=True):
            picks = sampler.cut(longest, settings)
            points = sampler.points
            samplings.append(Sampling(located_like(points, picks.indices), located_like(points, picks.radii)))
        if cleaning.removes_any:
            automatic.update(samplers[0].cleaner.automatic_values(cleaning))
            stays[:] = [host(sampler.cleaner.stays(cleaning)) for sampler in samplers]
        return samplings

    unit_warnings = tuple(JobWarning(text) for text in map(describe_measuring, data.clouds) if text)
    notes = data.notes.joined(Notes(unit_warnings))
    if all(getattr(settings, goal) is None for goal in GOALS):
        automatic["count"] = DEFAULT_COUNT
    samplings = executor.compute(sample)
    notes = notes._replace(automatic=automatic)
    if settings.surface and any(len(samplings[index].indices) > MOST_EVEN_SAMPLES for index in data.surfaces):
        notes = notes.joined(Notes((JobWarning(TOO_MANY_FOR_A_SURFACE),)))
    return SampleResult(data, settings, samplings, stays, notes)
