import numpy as np
import pytest
from scipy import ndimage

from reference import ways as reference
from voxlume.kernels.interface import SubvoxelPositions

pytestmark = pytest.mark.parametrize("shape", [(1, 1, 1), (1, 40, 57), (11, 18, 23)])


def random_voters(shape):
    return 3 * np.random.default_rng(0).standard_normal((*shape, 5), np.float32)


def test_votes_land_where_the_ways_end(kernels, shape):
    voters = random_voters(shape)
    votes = kernels.to_host(kernels.cast_votes(kernels.to_device(voters), 4))
    np.testing.assert_allclose(votes, reference.cast_votes(voters, 4), atol=1.01 / 256)


@pytest.mark.parametrize("reach", [1, 3])
def test_peaks_are_the_highest_in_reach(kernels, shape, reach):
    votes = np.random.default_rng(1).random(shape, np.float32)
    voters = random_voters(shape)
    image = voters[..., 4].copy()
    rows = kernels.to_host(kernels.vote_peaks(*map(kernels.to_device, (votes, voters, image)), reach, 0.4))
    rows = rows[rows[:, 4].argsort()]
    indices = reference.peak_indices(votes, reach, 0.4)
    assert np.array_equal(rows[:, 4], indices)
    assert np.array_equal(rows[:, 5], votes.flat[indices])
    np.testing.assert_allclose(rows[:, 6], ndimage.uniform_filter(image, 3, mode="nearest").flat[indices], atol=1e-5)
    assert np.array_equal(rows[:, 3], ndimage.maximum_filter(voters[..., 1], 3, mode="nearest").flat[indices])
    assert (abs(rows[:, :3] - np.column_stack(np.unravel_index(indices, shape))) <= 0.5).all()


def test_a_peak_lies_at_the_top_of_its_parabola_and_a_plateau_has_one(kernels, shape):
    top = 0.37 * np.subtract(shape, 1)
    votes = (1000 - ((reference.voxels_of(shape) - top) ** 2).sum(axis=-1)).astype(np.float32)
    voters = kernels.to_device(random_voters(shape))
    ones = kernels.xp.ones(shape, np.float32)
    (row,) = kernels.to_host(kernels.vote_peaks(kernels.to_device(votes), voters, ones, 2, 0))
    np.testing.assert_allclose(row[:3], top, atol=1e-3)
    (row,) = kernels.to_host(kernels.vote_peaks(ones, voters, ones, 2, 0))
    assert row[4] == 0


def test_each_voxel_gets_the_nearest_centre(kernels, shape):
    centres = np.random.default_rng(2).uniform(-6, np.add(shape, 6), (60, 3))
    centres = np.vstack((centres, centres[:20]))  # the first of equally near ones wins
    owners = kernels.to_host(kernels.nearest_centres(shape, centres, (3, 5.5, 7)))
    assert np.array_equal(owners, reference.nearest_centres(shape, centres, (3, 5.5, 7)))
    assert not kernels.nearest_centres(shape, np.zeros((0, 3)), (1, 1, 1)).any()


def test_samples_take_the_owner_of_the_voxel_that_they_vote_for(kernels, shape):
    voters = random_voters(shape)
    owners = np.random.default_rng(3).integers(0, 99, shape, np.int32)
    places = [np.arange(0, side - 0.9, 0.625) for side in shape]
    samples = [SubvoxelPositions(own.astype(np.int32), (own % 1).astype(np.float32)) for own in places]
    out = kernels.to_host(kernels.follow_votes(kernels.to_device(voters), kernels.to_device(owners), samples, 4))
    assert np.array_equal(out, reference.follow_votes(voters, owners, places, 4))
