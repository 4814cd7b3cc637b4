"""Taking a cloud's rows by their indices."""

import numpy as np
import pytest

from scenes import cloud


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("indices", [[], [5, -1, 99, 5]])
def test_vectors_are_taken_by_their_indices(kernels, indices, dtype):
    points = cloud("cube", 200)[::2]
    indices = np.array(indices, dtype)
    taken = kernels.take_vectors(kernels.to_device(points), kernels.to_device(indices))
    assert np.array_equal(kernels.to_host(taken), points[indices.clip(0)])
