"""A Dask cluster that cannot do the work gets a sentence."""

import logging
import subprocess
import sys
import time

import pytest

from voxlume.compute import BackendError
from voxlume.compute.runtime.executor import Executor

distributed = pytest.importorskip("distributed")
cluster = pytest.importorskip("voxlume.compute.runtime.cluster")


@pytest.fixture
def local_cluster():
    """One worker, on a thread of this process."""
    options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as started:
        yield started


@pytest.fixture
def scheduler_process(tmp_path):
    """A scheduler without workers that a test may kill, and its address."""
    file = tmp_path / "dask.json"
    options = ["--host", "127.0.0.1", "--port", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", "scheduler", *options, "--scheduler-file", file]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            with distributed.Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
                address = client.scheduler.address
            yield process, address
        finally:
            process.kill()


def test_a_scheduler_without_workers_is_named(local_cluster, monkeypatch):
    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0)
    local_cluster.scale(0)
    while local_cluster.scheduler.workers:
        time.sleep(0.01)
    with pytest.raises(BackendError, match=f"{local_cluster.scheduler_address} has had no workers"):
        Executor("cpu", local_cluster.scheduler_address).each([lambda _: 1], "Task", 1)


def test_a_task_that_a_worker_cannot_run_is_named(local_cluster):
    with pytest.raises(BackendError, match="gave up: No module named 'absent_module'"):
        Executor("cpu", local_cluster.scheduler_address).each([lambda _: __import__("absent_module")], "Task", 1)


def test_a_scheduler_that_dies_gets_one_sentence(scheduler_process, tmp_path):
    scheduler, address = scheduler_process
    words = ["equalize", "a.png", "b.png", "-o", "out", "--scheduler", address]
    batch = subprocess.Popen(
        [sys.executable, "-m", "voxlume.main", *words], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    )
    with distributed.Client(address, set_as_default=False) as client:
        while batch.poll() is None and not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
            time.sleep(0.05)
    scheduler.kill()
    assert batch.communicate(timeout=120)[1].splitlines() == [
        f"voxlume: The Dask scheduler at {address} has stopped answering. Start it, and run this again."
    ]
    assert batch.returncode == 1


@pytest.mark.slow
def test_a_client_that_gives_up_reconnecting_logs_nothing(scheduler_process, monkeypatch, caplog):
    scheduler, address = scheduler_process
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])
    with cluster._connected(address) as client:
        scheduler.kill()
        while client.status != "closed":
            time.sleep(0.05)
    assert caplog.messages == []
