"""Where a pipeline's steps run: on an engine, and for many files or chunks on threads or a Dask cluster."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from functools import cache, partial
from typing import Protocol, TypeVar

from voxlume.compute.model.errors import BackendWarning
from voxlume.compute.model.notes import Notes, warn
from voxlume.compute.model.python_warnings import collecting_all_warnings
from voxlume.compute.runtime.engine import Engine
from voxlume.kernels import progress
from voxlume.kernels.cores import on_one_core, usable_cores

T = TypeVar("T")

CUDA_START_SECONDS = 0.15  # that importing CuPy and starting CUDA take longer than loading the CPU's kernels; measured
CORE_EFFICIENCY = 0.5  # n cores are n to this power times as fast as one; measured
MOST_OWN_CORE_SECONDS = 0.1  # longer work shares the cores well, and may need too much memory to run side by side


class EngineRunner(Protocol):
    """Runs a step on an engine, wherever and whenever that is due."""

    def __call__(self, work: Callable[[Engine], T], /) -> T: ...


Task = Callable[[EngineRunner], T]  # reads and writes by itself, and computes through the runner


@cache
def process_runner(backend: str) -> EngineRunner:
    """This process's engine. Threads take turns at it, and read and write while they wait."""
    engine = Engine(backend)
    turn = threading.RLock()

    def run(work: Callable[[Engine], T]) -> T:
        with turn:
            return engine.run(work)

    return run


class LazyCudaRunner:
    """For a command with the back end "auto". It computes on the CPU, unless work is announced that pays for starting CUDA."""

    def __init__(self) -> None:
        self._backend = "cpu"

    def expect(self, core_seconds: float) -> None:
        if core_seconds / usable_cores() ** CORE_EFFICIENCY > CUDA_START_SECONDS:
            self._backend = "auto"

    def __call__(self, work: Callable[[Engine], T], /) -> T:
        return process_runner(self._backend)(work)


def _run_on_own_engine(work: Callable[[Engine], T]) -> T:
    return Engine("cpu").run(work)


def _run_on_one_core(runner: EngineRunner, work: Callable[[Engine], T]) -> T:
    def work_on_one_core(engine: Engine) -> T:  # the runner may call this on another thread
        with on_one_core():
            return work(engine)

    return runner(work_on_one_core)


def _run_on_worker(task: Task[T], backend: str) -> tuple[T, Notes]:
    with collecting_all_warnings() as collector:
        result = task(process_runner(backend))
    return result, collector.notes()


class _TaskObserver:
    """Passes a cancellation on to the tasks. It drops their progress, which would mix with that of the whole."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self._outer = progress.observer()

    def cancelled(self) -> bool:
        if self._outer is not None and self._outer.cancelled():
            self.stop.set()
        return self.stop.is_set()

    def progress(self, text: str, fraction: float | None) -> None:
        pass

    def compiling(self, active: bool) -> None:
        if self._outer is not None:
            self._outer.compiling(active)


def _duration_in_words(seconds: float) -> str:
    """In the smallest unit that needs at most two digits."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


class Executor:
    """Computes through `runner`, or else on this process's engine. With a `scheduler`, tasks go to its workers."""

    def __init__(self, backend: str = "auto", scheduler: str | None = None, runner: EngineRunner | None = None) -> None:
        self.backend = backend
        self.scheduler = scheduler
        self.has_used_scheduler = False
        self._runner = runner

    @property
    def runner(self) -> EngineRunner:
        return self._runner or process_runner(self.backend)

    def compute(self, work: Callable[[Engine], T]) -> T:
        return self.runner(work)

    def expect(self, core_seconds: float) -> None:
        """Announce work that would take one core about this long."""
        if isinstance(self._runner, LazyCudaRunner):
            self._runner.expect(core_seconds)

    def for_one_of_many(self, core_seconds: float) -> "Executor":
        """For one of a batch's threads. Short work keeps to one core, and on the CPU it also takes no turns."""
        if core_seconds > MOST_OWN_CORE_SECONDS:
            return self
        backend = self.compute(lambda engine: engine.kernels.NAME)
        runner = _run_on_own_engine if backend == "cpu" else self.runner
        return Executor(backend, runner=partial(_run_on_one_core, runner))

    def each(
        self, tasks: Sequence[Task[T]], what: str, threads: int, done: Callable[[T], None] | None = None
    ) -> list[T]:
        """The tasks' results in order.

        `what` names one task in the progress text. `done` sees each result as it comes, in the caller's thread.
        """
        results: dict[int, T] = {}
        start = time.monotonic()

        def finished(index: int, result: T) -> None:
            results[index] = result
            if done is not None:
                done(result)
            share = len(results) / len(tasks)
            left = _duration_in_words((time.monotonic() - start) * (1 / share - 1))
            progress.report(f"{what} {len(results)} of {len(tasks)}, {left} left", share)

        progress.report(f"{what} 0 of {len(tasks)}", 0)
        if self.scheduler:
            self.has_used_scheduler = True
            self._on_cluster(self.scheduler, tasks, finished)
        elif tasks:
            self._on_threads(tasks, threads, finished)
        return [results[index] for index in range(len(tasks))]

    def _on_threads(self, tasks: Sequence[Task[T]], threads: int, finished: Callable[[int, T], None]) -> None:
        import dask.threaded

        observer = _TaskObserver()
        runner = self.runner

        def run(task: Task[T]) -> T:
            with progress.observed_by(observer):
                progress.report("")  # notices a cancellation before the task starts
                return task(runner)

        def after_task(key: tuple[str, int], result: T, *_: object) -> None:
            finished(key[1], result)

        # Each task gets the caller's context, so that its warnings reach the caller's notes.
        graph = {("task", index): (partial(copy_context().run, run, task),) for index, task in enumerate(tasks)}
        callbacks = [(None, None, None, after_task, None)]  # Dask's start, start_state, pretask, posttask, finish
        with ThreadPoolExecutor(threads, "voxlume-batch") as pool:
            try:
                dask.threaded.get(graph, list(graph), pool=pool, callbacks=callbacks)
            finally:
                observer.stop.set()

    def _on_cluster(self, address: str, tasks: Sequence[Task[T]], finished: Callable[[int, T], None]) -> None:
        from voxlume.compute.runtime.cluster import results_from  # Dask's client is slow to import

        with closing(results_from(address, partial(_run_on_worker, backend=self.backend), tasks)) as results:
            for index, (result, notes) in results:
                for text, flag_hint in notes.warnings:
                    warn(text, BackendWarning, flag_hint)
                finished(index, result)


class _DirectExecutor(Executor):
    def __init__(self, backend: str) -> None:
        super().__init__(backend)
        self._engine = Engine(backend)

    def compute(self, work: Callable[[Engine], T]) -> T:
        return work(self._engine)  # outside `Engine.run` an engine keeps nothing, so threads can share it


@cache
def direct_executor(backend: str) -> Executor:
    """For the public functions: computes at once in the caller's thread, and only on the back end that was asked for."""
    return _DirectExecutor(backend)
