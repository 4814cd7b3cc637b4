"""What shows how good a sampling is: its radius by count, other ways of sampling as many, and each point's sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.runtime.backends import host, put
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.sample.compare import Coverage, coverage, grid_picks, random_picks
from voxlume.compute.sample.pipeline import SampleInput, samplers_for
from voxlume.compute.sample.sampler import Sampler, Sampling, longest_runs
from voxlume.compute.sample.settings import SampleSettings
from voxlume.kernels.interface import Array

METHODS = {"farthest": "Farthest point", "random": "Random", "grid": "Voxel grid"}
CURVE_POINTS = 200  # spaced evenly on a logarithmic axis
VOXELS_PER_RADIUS = 1.5  # the first guess at the side of a voxel grid with as many samples, in covering radii


class RadiusCurve(NamedTuple):
    counts: Array
    radii: Array  # the covering radius with that many picks


def radius_curves(data: SampleInput, settings: SampleSettings, engine: Engine) -> list[RadiusCurve]:
    """For each cloud, over the longest run so far, which may go beyond the settings' count."""
    curves = []
    for longest in longest_runs(samplers_for(data, engine), settings):
        counts = np.unique(np.geomspace(1, len(longest.radii), CURVE_POINTS).astype(int))
        curves.append(RadiusCurve(counts, host(longest.radii[counts - 1])))
    return curves


def _picks_by(method: str, sampler: Sampler, settings: SampleSettings, farthest: Sampling) -> Array:
    """About as many picks as farthest point sampling has made, as indices in the cloud."""
    if method == "farthest":
        return farthest.indices
    count = len(farthest.indices)

    def pick() -> Array:
        points, indices = sampler.cropped(settings.selection)
        if method == "random":
            picks = random_picks(sampler.kernels, points, count)
        else:
            picks = grid_picks(sampler.kernels, points, count, VOXELS_PER_RADIUS * float(farthest.radii[-1]))
        return picks if indices is None else indices[picks]

    return sampler.cache.get((sampler.token, method, settings.selection, settings.start, count), pick)


def _samplers_with_picks(
    data: SampleInput, settings: SampleSettings, method: str, engine: Engine
) -> list[tuple[Sampler, Array]]:
    samplers = samplers_for(data, engine)
    return [
        (sampler, _picks_by(method, sampler, settings, sampler.cut(longest, settings)))
        for sampler, longest in zip(samplers, longest_runs(samplers, settings), strict=True)
    ]


def picks_by_method(data: SampleInput, settings: SampleSettings, method: str, engine: Engine) -> list[Array]:
    """For each cloud, the picks of one of the `METHODS`."""
    return [host(picks) for _, picks in _samplers_with_picks(data, settings, method, engine)]


def _joint_coverage(data: SampleInput, settings: SampleSettings, method: str, engine: Engine) -> Coverage:
    coverages = []
    for sampler, picks in _samplers_with_picks(data, settings, method, engine):
        points, indices = sampler.cropped(settings.selection)
        picks_in_crop = picks if indices is None else sampler.xp.searchsorted(indices, picks)
        coverages.append(coverage(sampler.kernels, points, picks_in_crop))
    samples, radii, gaps = np.array(coverages).T
    return Coverage(int(samples.sum()), radii.max(), np.fmin.reduce(gaps))


def compare_methods(data: SampleInput, settings: SampleSettings, engine: Engine) -> list[Coverage]:
    """For each of the `METHODS`, over all the clouds."""
    return [_joint_coverage(data, settings, method, engine) for method in METHODS]


def nearest_samples(data: SampleInput, picks: Sequence[Array], distances: bool, engine: Engine) -> list[Array]:
    """For every point of each cloud, which of its picks is the nearest, or with `distances` how far that is."""
    kernels = engine.kernels
    results = []
    for sampler, indices in zip(samplers_for(data, engine), picks, strict=True):
        points = sampler.cropped(SampleSettings().selection).points
        nearest, squared = kernels.nearest(kernels.point_tree(points[put(kernels, indices)]), points)
        results.append(host(kernels.xp.sqrt(squared) if distances else nearest))
    return results
