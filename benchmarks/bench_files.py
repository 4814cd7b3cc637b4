import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from measure import peer, row, table

from scenes import cloud
from voxlume.compute import Cloud, read_cloud, write_cloud


def run(bench):
    if bench.gpu:
        return
    points = (cloud("surface", 10**7) * np.float64(100) + (5e5, 5e6, 300)).round(3)
    colours = np.random.default_rng(0).integers(0, 256, points.shape, np.uint8)
    open3d, laspy = peer("open3d"), peer("laspy")
    by_open3d = ("Open3D", open3d and (lambda path: open3d.io.read_point_cloud(str(path))))
    table("Reading 10M points with colours", "format", "MB", "s", "peer", "peer, s")
    for suffix, (name, theirs) in {
        ".ply": by_open3d,
        ".las": ("laspy, coordinates only", lambda path: laspy.read(path).xyz),
        ".xyz": ("numpy.loadtxt", np.loadtxt),
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            write_cloud(path := Path(folder, f"cloud{suffix}"), Cloud(points, colours))
            ours = bench.ms(partial(read_cloud, path)) / 1e3
            row(
                suffix,
                path.stat().st_size / 1e6,
                ours,
                name,
                theirs and bench.ms(partial(theirs, path), warm=False) / 1e3,
            )
