import numpy as np
import pytest

from voxlume.compute.runtime.masks import all_true, any_true


@pytest.mark.parametrize("rows", [0, 1, 100_000])
@pytest.mark.parametrize("part", [np.s_[:], np.s_[::-1], np.s_[:, :2], np.s_[:, 2]], ids=str)
@pytest.mark.parametrize(("most", "last"), [(False, False), (False, True), (True, False), (True, True)])
def test_they_answer_as_any_and_all_do(kernels, rows, part, most, last):
    mask = np.full((rows, 3), most)
    mask[-1:, -1] = last
    on_device = kernels.xp.asarray(mask)[part]
    assert (any_true(on_device), all_true(on_device)) == (mask[part].any(), mask[part].all())
