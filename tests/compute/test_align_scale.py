"""Scans of different sizes."""

import re

import numpy as np
import pytest

from scenes import pose, terrain
from voxlume.compute import align_clouds
from voxlume.compute.geometry.pose import move_points

MOTION = pose((70, -100, 40), (3, -1, 2))


@pytest.fixture(scope="module")
def scans():
    return move_points(terrain(9000, 1, span=(0, 0.9)), np.linalg.inv(MOTION)), terrain(10_000, 2)


def named_factor(result):
    assert result.verdict == "not_converged" and result.message.startswith("Wrong scale")
    return float(re.search(r"scaled by (\S+)\. ", result.message)[1])


@pytest.mark.parametrize(
    ("size", "words"), [(1.03, "3.0% too large"), (0.99, "1.0% too small"), (0.9, "10.0% too small")]
)
def test_a_wrong_scale_is_named(backend, scans, size, words):
    result = align_clouds(size * scans[0], scans[1], backend=backend)
    assert named_factor(result) == pytest.approx(1 / size, rel=1e-3) and words in result.message
