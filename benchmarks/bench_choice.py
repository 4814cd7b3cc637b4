"""Whether `backend="auto"` chooses the faster back end. The data is NumPy's, or in files."""

from functools import partial

import numpy as np
from measure import row, table

from scenes import CAMERA, cells, photo, pose, room_depth, terrain
from voxlume import compute
from voxlume.compute import DetectSettings, EqualizeSettings
from voxlume.compute.geometry.pose import move_points

BACKENDS = ("cpu", "cuda", "auto")


def cloud_pair(size):
    return move_points(terrain(size, 1), pose((1, -1, 2), (0.01, 0.01, 0))), terrain(size, 2)


def calls():
    """Each with its name and its size."""
    for side in (64, 256, 512, 1024, 2048, 4096):
        gray, colour = photo((side, side)), photo((side, side, 3))
        yield "`histogram`", f"{side}²", partial(compute.histogram, gray)
        yield "`equalize`", f"{side}²", partial(compute.equalize, gray)
        yield "`equalize`, CLAHE", f"{side}²", partial(compute.equalize, gray, EqualizeSettings(method="clahe"))
        yield "`equalize`, CLAHE, RGB", f"{side}²", partial(compute.equalize, colour, EqualizeSettings(method="clahe"))
    for shape in ((1, 32, 32), (1, 64, 64), (1, 128, 128), (1, 512, 512), (64, 64, 64), (128, 256, 256)):
        volume = cells(shape, (6, 6, 6))[0]
        yield (
            "`detect_centres`",
            "×".join(map(str, shape)),
            partial(compute.detect_centres, volume, DetectSettings(radius=6)),
        )
    for size in (300, 1000, 3000, 10_000, 30_000, 100_000):
        source, target = cloud_pair(size)
        yield (
            "`farthest_point_sample`, a tenth",
            f"{size:,}",
            partial(compute.farthest_point_sample, target, size // 10),
        )
        yield "`align_clouds`, near", f"{size:,}", partial(compute.align_clouds, source, target, initial=np.eye(4))
        yield "`align_clouds`", f"{size:,}", partial(compute.align_clouds, source, target)
        yield "`compare_surfaces`", f"{size:,}", partial(compute.compare_surfaces, source, target)
        yield "`clean_cloud`", f"{size:,}", partial(compute.clean_cloud, source, compute.CleanSettings(strays=True))
    frames = [room_depth(camera) for camera in (pose((1, -2, 1.5), (0.02, -0.01, 0.03)), np.eye(4))]
    yield "`align_depth`", "640×480", partial(compute.align_depth, *frames, CAMERA)


def functions(bench):
    table("The back ends on NumPy's arrays", "call", "size", *(f"{name}, ms" for name in BACKENDS), "auto / the faster")
    for name, size, call in sorted(calls(), key=lambda each: each[0]):
        cpu, cuda, auto = (bench.ms(partial(call, backend=backend)) for backend in BACKENDS)
        row(name, size, cpu, cuda, auto, auto / min(cpu, cuda))


def run(bench):
    if bench.gpu:
        functions(bench)
