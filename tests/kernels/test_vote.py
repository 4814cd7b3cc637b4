"""The kernels of radial voting, against the references: filters, voters, votes and peaks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reference import filter as filter_reference
from reference import peaks as peaks_reference
from reference import vote as reference
from reference import voters as voters_reference
from voxlume.compute import vote
from voxlume.compute.detect.filters import resampling
from voxlume.compute.runtime.backends import kernels_for

shapes = st.tuples(st.integers(1, 12), st.integers(1, 20), st.integers(1, 40))
radii = st.tuples(st.integers(0, 5), st.integers(0, 6), st.integers(0, 50))
scales = st.sampled_from(((1.0, 1.0, 1.0), (3.0, 1.0, 1.0), (0.25, 0.5, 0.2)))
seeds = st.integers(0, 999)


def assert_between_references(gradient, radius, cos_phi, scale, backend):
    votes = vote(gradient, radius, cos_phi, scale=scale, backend=backend)
    least, most = (reference.vote(gradient, radius, cos_phi + slack, scale) for slack in (1e-5, -1e-5))
    assert votes.dtype == np.float32
    assert votes.shape == gradient.shape[:3]
    assert (least - votes).max() <= 1e-5 * most.max()
    assert (votes - most).max() <= 1e-5 * most.max()


def test_classic_outputs(classic, backend):
    known = classic("vote")
    for radius, cos_phi, votes in zip(known["radius"], known["cos_phi"], known["votes"]):
        assert np.abs(vote(known["gradient"], radius, cos_phi, backend=backend) - votes).max() <= 1e-5 * votes.max()


@given(shapes, radii, st.sampled_from((-1, -0.6, -1e-4, 0, 0.1, 0.5, 0.7071068, 0.95, 1)), scales, seeds, st.booleans())
def test_votes_equal_reference(backend, shape, radius, cos_phi, scale, seed, on_lattice):
    rng = np.random.default_rng(seed)
    wide = rng.standard_normal((*shape, 6), np.float32) * (rng.random((*shape, 1)) < rng.choice([0.05, 1]))
    gradient = (wide.round() if on_lattice else wide)[..., ::2]  # whole gradients put offsets exactly on the cone
    assert_between_references(gradient, radius, cos_phi, scale, backend)


@pytest.mark.parametrize(
    ("shape", "radius"),
    [((53, 70, 141), (3, 3, 4)), ((1, 300, 290), (0, 9, 9)), ((3, 4, 5), (90, 99, 999)), ((21, 22, 35), (12, 11, 13))],
)
@pytest.mark.parametrize("cos_phi", [0.8, -0.3])
def test_votes_cross_tiles_and_borders(backend, shape, radius, cos_phi):
    gradient = np.random.default_rng(1).standard_normal((*shape, 3), np.float32)
    assert_between_references(gradient, radius, cos_phi, (1, 1, 1), backend)


@pytest.mark.parametrize("size", [1e-20, 1, 1e20])
def test_a_bright_speck_costs_no_precision(backend, size):
    gradient = np.random.default_rng(2).standard_normal((12, 20, 60, 3), np.float32) * np.float32(size)
    calm = vote(gradient, 4, 0.7, backend=backend)
    gradient[6, 10, 3] *= 1e4
    assert np.abs(vote(gradient, 4, 0.7, backend=backend) - calm)[..., 10:].max() <= 1e-4 * calm.max()


def test_voxels_that_are_not_finite_do_not_vote(backend):
    gradient = np.random.default_rng(3).standard_normal((5, 6, 7, 3), np.float32)
    gradient[2, 3, 3] = gradient[1, 1, 1] = 0
    expected = vote(gradient, 3, 0.5, backend=backend)
    gradient[2, 3, 3, 0] = np.nan
    gradient[1, 1, 1, 2] = np.inf
    assert np.array_equal(vote(gradient, 3, 0.5, backend=backend), expected)


def test_the_largest_tiles_agree_with_the_cpu(cupy):
    gradient = np.random.default_rng(4).standard_normal((250, 251, 259, 3), np.float32)
    gradient[np.random.default_rng(5).random(gradient.shape[:3]) < 0.9] = 0
    on_gpu = vote(cupy.asarray(gradient), 5, 0.707)
    on_cpu = vote(gradient, 5, 0.707, backend="cpu")
    assert (on_gpu == vote(cupy.asarray(gradient), 5, 0.707)).all()
    assert (np.abs(on_gpu.get() - on_cpu) > 1e-5 * on_cpu.max()).mean() < 1e-4  # offsets on the cone fall either way


@given(shapes, st.integers(0, 2), st.integers(1, 30), st.sampled_from((0, 0.6, 3)), st.sampled_from("BHf"))
def test_filter_equals_reference(backend, shape, axis, length, sigma, dtype):
    kernels = kernels_for(backend)
    volume = (np.random.default_rng(0).random(shape) * 255).astype(dtype)
    band = resampling(shape[axis], length, sigma)
    result = kernels.to_host(kernels.filter_axis(kernels.to_device(volume), axis, band))
    assert np.allclose(result, filter_reference.filter_axis(volume, axis, *band), atol=1e-3)


@given(shapes, scales, seeds)
def test_voters_and_peaks_equal_reference(backend, shape, scale, seed):
    kernels = kernels_for(backend)
    rng = np.random.default_rng(seed)
    volume, votes, first = rng.random((3, *shape), np.float32)
    drift = rng.random(shape[0], np.float32)
    radius = (2, 3, 4)

    def run(kernel, *arguments):
        return kernels.to_host(kernel(*(kernels.to_device(a) if isinstance(a, np.ndarray) else a for a in arguments)))

    voters = run(kernels.voters, volume, (1.0, -2.0, 3.0), drift)
    assert np.allclose(voters, voters_reference.voters(volume, (1, -2, 3), drift), atol=1e-3)
    turned = run(kernels.turn_voters, voters, votes, radius, 0.8123, scale)
    expected = voters_reference.turn_voters(voters, votes, radius, 0.8123, scale)
    assert np.isclose(turned, expected, atol=1e-4).mean() > 0.998  # offsets on the cone fall either way
    peaks = run(kernels.peaks, votes, first, voters, radius, scale)
    assert np.allclose(peaks, peaks_reference.peaks(votes, first, voters, radius, scale), atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 2), (9, 48, 47)])
def test_median_changes_leave_out_holes(kernels, shape):
    probes = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    probes[(probes > 1.5) | (np.arange(len(probes)) == 5)[:, None, None]] = np.nan
    padded = np.concatenate((probes[:1], probes, probes[-1:]))
    changes = [np.sort(plane[~np.isnan(plane)]) for plane in padded[2:] - padded[:-2]]
    expected = [plane[len(plane) // 2] if len(plane) else 0 for plane in changes]
    assert np.array_equal(kernels.to_host(kernels.median_changes(kernels.to_device(probes))), expected)
