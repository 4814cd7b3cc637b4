import math
from functools import partial

import numpy as np
from measure import row, table

from scenes import CAMERA, pose, room_depth
from voxlume.compute import DepthSettings, align_depth
from voxlume.compute.alignment.tracker import Tracker


def run(bench):
    frames = [bench.put(room_depth(camera)) for camera in (pose((1, -2, 1.5), (0.02, -0.01, 0.03)), np.eye(4))]
    source, target = (Tracker(bench.kernels, *frames).pyramid(which, CAMERA, DepthSettings()) for which in (0, 1))
    schedule, gates = [2] * 4 + [1] * 5 + [0] * 10, (0.1, math.cos(math.radians(30)))
    whole, theirs = partial(align_depth, *frames, CAMERA, backend=bench.backend), None
    if bench.gpu:
        import plain

        assert np.abs(plain.track(source, target, schedule, *gates) - whole().transform).max() < 1e-4
        theirs = bench.ms(partial(plain.track, source, target, schedule, *gates))
    table("Projective ICP, 640×480", "work", "ms", "plain kernel, solved on the host, ms")
    steps = partial(bench.kernels.icp_track, source, target, schedule, np.eye(4), *gates)
    row("the 19 steps of the pyramid", bench.ms(lambda: bench.kernels.to_host(steps())), theirs)
    row("`align_depth`: two raw frames to a verdict", bench.ms(whole), None)
