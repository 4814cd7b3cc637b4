import csv
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from scenes import cells, photo
from voxlume.compute import (
    DetectSettings,
    detect_centres,
    equalize,
    outline_cells,
    read_image,
    read_volume,
    write_image,
    write_volume,
)
from voxlume.compute.detect import chunks
from voxlume.compute.detect.learned import chunks as learned_chunks
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.equalize import pipeline as equalize_pipeline
from voxlume.compute.io.tables.centres import read_centres
from voxlume.compute.model.sources import FileSource, JobState
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.running import JobRequest, run_request
from voxlume.kernels.cores import keeps_to_one_core
from voxlume.main import main


def pictures(folder, count, side=40):
    folder.mkdir()
    for index in range(count):
        write_image(folder / f"{index}.png", photo((side, side), seed=index))
    return ["equalize", str(folder), "--each", "-o", str(folder.parent / "out"), "--backend", "cpu"]


def summary(folder):
    return list(csv.DictReader((folder / "out" / "summary.csv").read_text("utf-8-sig").splitlines()))


def assert_complete(folder, count):
    assert {file.name for file in (folder / "out").iterdir() if file.is_file()} == {
        "summary.csv",
        *(f"{i}.png" for i in range(count)),
    }
    for index in range(count):
        source, result = (read_image(folder / side / f"{index}.png").data for side in ("in", "out"))
        assert np.array_equal(result, equalize(source))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize(("most_seconds", "side_by_side"), [(1, True), (0, False)])
def test_only_short_work_is_done_side_by_side_on_a_core_each(tmp_path, monkeypatch, most_seconds, side_by_side):
    monkeypatch.setattr("voxlume.compute.runtime.executor.MOST_OWN_CORE_SECONDS", most_seconds)
    all_have_come = threading.Barrier(2 if side_by_side else 1, timeout=60)
    real = equalize_pipeline._equalize
    kept_to_one_core = []

    def observed(*arguments):
        all_have_come.wait()
        kept_to_one_core.append(keeps_to_one_core())
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(equalize_pipeline, "_equalize", observed)
        assert main(pictures(tmp_path / "in", 2)) == 0
    assert kept_to_one_core == [side_by_side] * 2
    assert_complete(tmp_path, 2)


def test_short_work_on_a_gpu_keeps_to_one_core(cupy, tmp_path, monkeypatch):
    real = equalize_pipeline._equalize
    seen = []

    def observed(data, settings, engine):
        seen.append((engine.kernels.NAME, keeps_to_one_core()))
        return real(data, settings, engine)

    with monkeypatch.context() as patch:
        patch.setattr(equalize_pipeline, "_equalize", observed)
        assert main([*pictures(tmp_path / "in", 2, side=3000), "--backend", "cuda"]) == 0
    assert seen == [("cuda", True)] * 2
    assert_complete(tmp_path, 2)


def test_a_bad_file_is_reported_and_a_second_run_skips_what_is_done(tmp_path, capsys):
    command = pictures(tmp_path / "in", 3)
    (tmp_path / "in" / "=bad.png").write_bytes(b"nonsense")
    assert main(command) == 1 and "=bad.png" in capsys.readouterr().err
    assert sorted(row["status"] for row in summary(tmp_path)) == ["done"] * 3 + ["failed"]
    (tmp_path / "in" / "=bad.png").unlink()
    (tmp_path / "out" / "1.png").unlink()
    assert main(command) == 0 and [row["status"] for row in summary(tmp_path)] == ["skipped", "done", "skipped"]
    assert_complete(tmp_path, 3)


def test_another_recipe_replaces_nothing_unless_told_to(tmp_path):
    command = pictures(tmp_path / "in", 2)
    assert [main(command), main([*command, "--method", "clahe"])] == [0, 1]
    assert_complete(tmp_path, 2)
    assert main([*command, "--method", "clahe", "--overwrite"]) == 0 and summary(tmp_path)[0]["method"] == "clahe"


def test_inputs_are_never_replaced_by_their_results(tmp_path):
    command = pictures(tmp_path / "out", 2)
    assert main([*command, "--overwrite"]) == 1
    assert np.array_equal(read_image(tmp_path / "out" / "0.png").data, photo((40, 40)))


def test_a_killed_batch_resumes(tmp_path):
    command = pictures(tmp_path / "in", 60, 600)
    with subprocess.Popen([sys.executable, "-m", "voxlume.main", *command]) as process:
        wait_until(lambda: len(list(tmp_path.glob("out/*.png"))) >= 10)
        process.kill()
    assert len(list(tmp_path.glob("out/*.png"))) < 60 and main(command) == 0
    assert {row["status"] for row in summary(tmp_path)} == {"done", "skipped"}
    assert_complete(tmp_path, 60)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback, started with Dask's own commands."""
    distributed, dask, file = pytest.importorskip("distributed"), [sys.executable, "-m", "dask"], tmp_path / "dask.json"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    commands = [["scheduler", "--port", "0"]] + [["worker", "--no-nanny", "--nthreads", "1"]] * 2
    processes = [subprocess.Popen([*dask, *command, *shared], stderr=subprocess.DEVNULL) for command in commands]
    try:
        with distributed.Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, 60)
            address = client.scheduler.address
        yield address, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_whole_result(tmp_path, cluster, monkeypatch):
    (address, worker), command = cluster, pictures(tmp_path / "in", 60, 600)
    with subprocess.Popen([sys.executable, "-m", "voxlume.main", *command, "--scheduler", address]) as process:
        wait_until(lambda: len(list(tmp_path.glob("out/*.png"))) >= 10)
        worker.kill()
        assert len(list(tmp_path.glob("out/*.png"))) < 60 and process.wait(120) == 0
    assert_complete(tmp_path, 60)

    write_volume(tmp_path / "cells.tif", volume := cells((40, 90, 100), (5, 5, 5))[0])
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1 << 22)
    state = JobState((FileSource(str(tmp_path / "cells.tif")),), DetectJobSettings(radius=5))
    run_request(JOBS["detect"], JobRequest(state, {"output": str(tmp_path / "c.csv")}), Executor("cpu", address))
    expected = detect_centres(volume, DetectSettings(radius=5)).centres
    assert np.allclose(np.sort(read_centres(str(tmp_path / "c.csv")), axis=0), np.sort(expected, axis=0), atol=0.02)

    write_volume(tmp_path / "flat.tif", image := cells((1, 400, 500), (9, 9, 9))[0])
    monkeypatch.setattr(learned_chunks, "CHUNK_BYTES", 1 << 20)
    state = JobState((FileSource(str(tmp_path / "flat.tif")),), DetectJobSettings(voters="learned"))
    run_request(JOBS["detect"], JobRequest(state, {"labels": str(tmp_path / "l.tif")}), Executor("cpu", address))
    found = detect_centres(image, DetectSettings(voters="learned"), backend="cpu")
    assert np.array_equal(read_volume(tmp_path / "l.tif").data, outline_cells(image, found, backend="cpu"))
