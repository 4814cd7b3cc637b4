"""The range in which the Vote panel shows a volume."""

import numpy as np
import pytest

from voxlume.compute import Volume
from voxlume.compute.detect import loading
from voxlume.compute.model.read_options import ReadOptions
from voxlume.compute.model.sources import SentData
from voxlume.gui.panels.detect.display import DisplayVolume


@pytest.mark.parametrize(("rows", "value", "metadata"), [(1, 65535, {}), (8, 5, {"nodata": 5}), (8, -3e38, {})])
def test_padding_and_hot_pixels_do_not_set_the_range(rows, value, metadata):
    voxels = np.random.default_rng(0).uniform(100, 200, (1, 20, 20))
    voxels[0, :rows, :rows] = value
    shown = DisplayVolume(loading.load([SentData("a", Volume(voxels, metadata=metadata), ReadOptions())]))
    (style,) = shown.file_styles
    assert style.span == pytest.approx((100, 200), abs=3)
    assert 100 <= style.value_range[0] < style.value_range[1] < 2500
