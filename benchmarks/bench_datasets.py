import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import tifffile
from measure import peer, row, table

from scenes import cells, photo
from voxlume.compute import EqualizeSettings, write_image
from voxlume.compute.equalize import job
from voxlume.compute.model.sources import FileSource
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.workflow.batch import Batch, run_batch

# A child's peak memory starts at its parent's, so a small process stands between the two.
MEASURED = """import resource, subprocess, sys, time
start = time.perf_counter()
count = subprocess.check_output(sys.argv[1:], text=True).split()[1]
print(count, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def by_opencv(source, output):
    """CLAHE on the luma, as its tutorials have it, and a file of the same quality as ours."""
    cv2 = peer("cv2")
    cv2.setNumThreads(1)
    planes = cv2.cvtColor(cv2.imread(source), cv2.COLOR_BGR2YCrCb)
    planes[..., 0] = cv2.createCLAHE(2.0, (8, 8)).apply(planes[..., 0])
    options = [cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    assert cv2.imwrite(output, cv2.cvtColor(planes, cv2.COLOR_YCrCb2BGR), options)


def batch(bench, folder):
    cores = psutil.cpu_count()
    count = 200 if cores >= 16 else 20
    write_image(folder / "0.jpg", photo((2000, 3000, 3)))
    for index in range(1, count):
        os.link(folder / "0.jpg", folder / f"{index}.jpg")
    files = [str(file) for file in folder.glob("*.jpg")]
    outputs = (folder / f"out{number}" for number in itertools.count())

    def ours(backend):
        work = Batch(list(map(FileSource, files)), EqualizeSettings(method="clahe"), str(next(outputs)))
        assert all(each["status"] == "done" for each in run_batch(job.EQUALIZE, work, Executor(backend)))

    def theirs(processes):
        (output := next(outputs)).mkdir()
        list(processes.map(by_opencv, files, [str(output / f"{index}.jpg") for index in range(count)]))

    table(f"A batch of {count} JPEG files of 6 MP, `clahe`, {cores} cores", "by", "s")
    for backend in sorted({"cpu", bench.backend}):
        row(f"Voxlume, {backend}", bench.ms(partial(ours, backend)) / 1e3)
    if peer("cv2"):
        with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as processes:
            row(f"OpenCV, on {cores} processes that have started", bench.ms(partial(theirs, processes)) / 1e3)


def large_volume(bench, folder):
    table(
        "Finding the centres in a 16-bit TIFF, radius 6",
        "volume",
        "GB",
        "cells",
        "found",
        "s",
        "ns a voxel",
        "peak memory, GB",
    )
    block, centres = cells((102, 256, 256), (6, 6, 6))
    code = "from voxlume.compute import *; print('count', "
    code += "len(detect_centres(read_volume({!r}), DetectSettings(radius=6), backend={!r}).centres))"
    for name, (depth, side) in (("in memory", (4, 3)), ("in chunks", (13, 5))):
        layer, path = np.tile(block.clip(0).astype(np.uint16), (1, side, side)), folder / f"{depth}.tif"
        shape = (depth * len(layer), *layer.shape[1:])
        tifffile.imwrite(path, (plane for _ in range(depth) for plane in layer), shape=shape, dtype="u2", bigtiff=True)
        command = ["-c", code.format(str(path), bench.backend)]
        if name == "in chunks":
            command = [
                "-m",
                "voxlume.main",
                "detect",
                path,
                "-o",
                folder / "c.csv",
                "--radius",
                "6",
                "--no-measure",
                "--backend",
                bench.backend,
            ]
        found, seconds, kib = subprocess.check_output(
            [sys.executable, "-c", MEASURED, sys.executable, *command]
        ).split()
        voxels = np.prod(shape)
        row(
            name,
            2e-9 * voxels,
            len(centres) * depth * side**2,
            int(found),
            float(seconds),
            1e9 * float(seconds) / voxels,
            int(kib) * 1.024e-6,
        )


def run(bench):
    with tempfile.TemporaryDirectory() as folder:
        batch(bench, Path(folder))
        if sys.platform == "linux" and not (bench.quick or bench.gpu):
            large_volume(bench, Path(folder))
