"""Whether `backend="auto"` chooses the faster back end. The data is NumPy's, or in files."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from bench_start import command_seconds
from measure import row, table

from scenes import CAMERA, cells, photo, pose, room_depth, terrain
from voxlume import compute
from voxlume.compute import DetectSettings, EqualizeSettings, write_cloud, write_image, write_volume
from voxlume.compute.geometry.pose import move_points

BACKENDS = ("cpu", "cuda", "auto")
TURN_MS = 50


def cloud_pair(size):
    return move_points(terrain(size, 1), pose((1, -1, 2), (0.01, 0.01, 0))), terrain(size, 2)


def calls():
    """Each with its name and its size."""
    for side in (64, 256, 1024, 4096):
        gray, colour = photo((side, side)), photo((side, side, 3))
        yield "`histogram`", f"{side}²", partial(compute.histogram, gray)
        yield "`equalize`", f"{side}²", partial(compute.equalize, gray)
        yield "`equalize`, CLAHE", f"{side}²", partial(compute.equalize, gray, EqualizeSettings(method="clahe"))
        yield "`equalize`, CLAHE, RGB", f"{side}²", partial(compute.equalize, colour, EqualizeSettings(method="clahe"))
    for shape in ((1, 64, 64), (1, 512, 512), (128, 256, 256)):
        volume = cells(shape, (6, 6, 6))[0]
        yield (
            "`detect_centres`",
            "×".join(map(str, shape)),
            partial(compute.detect_centres, volume, DetectSettings(radius=6)),
        )
    for size in (300, 3000, 30_000):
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
        on_each = [partial(call, backend=backend) for backend in BACKENDS]
        repeats = int(np.clip(TURN_MS / max(bench.ms_in_turns(*on_each, rounds=1)), 3, 25))
        cpu, cuda, auto = bench.ms_in_turns(*on_each, rounds=5, repeats=repeats)
        row(name, size, cpu, cuda, auto, auto / min(cpu, cuda))


def command_lines(folder):
    """Each with what it works on."""
    write_image(folder / "photo.jpg", photo((2000, 3000, 3)))
    yield "6 MP", ["equalize", folder / "photo.jpg", "--method", "clahe", "-o", folder / "out.jpg"]
    for side in (64, 256):
        write_volume(
            folder / f"{side}.npy", np.tile(cells((64,) * 3, (6, 6, 6))[0].clip(0).astype(np.uint16), [side // 64] * 3)
        )
        yield f"{side}³", ["detect", folder / f"{side}.npy", "--radius", 6, "-o", folder / "out.csv"]
    for size in (10**4, 10**6):
        files = folder / f"source-{size}.npy", folder / f"target-{size}.npy"
        for file, points in zip(files, cloud_pair(size)):
            write_cloud(file, points.astype(np.float32))
        yield f"{size:,} points", ["sample", files[0], "--count", size // 10, "-o", folder / "out.npy"]
        yield f"{size:,} points", ["align", *files, "--matrix", folder / "out.txt"]


def commands(folder):
    table(
        "Whole commands, the least of three runs",
        "command",
        "size",
        *(f"{name}, s" for name in BACKENDS),
        "auto / the faster",
    )
    for size, words in command_lines(folder):
        runs = [[*words, "--overwrite", "--backend", backend] for backend in BACKENDS]
        cpu, cuda, auto = np.min(
            [[command_seconds(run, os.environ) for run in runs] for _ in range(3)], axis=0
        ).tolist()
        row(f"`{words[0]}`", size, cpu, cuda, auto, auto / min(cpu, cuda))


def run(bench):
    if bench.gpu:
        functions(bench)
        with tempfile.TemporaryDirectory() as folder:
            commands(Path(folder))
