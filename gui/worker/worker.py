"""One thread computes and owns the device, and a few read and write. The GUI thread waits for none of them."""

import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from contextvars import copy_context
from functools import cached_property, partial
from types import GeneratorType
from typing import Any, NamedTuple, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.gui.worker.lanes import Lane, Request
from voxlume.kernels import progress

T = TypeVar("T")
Done = Callable[[Any], object]
Failed = Callable[[Exception], object]

FILE_THREADS = 9  # a volume's three planes and their outlines, with room for a load, an export and a batch beside them
REST_SECONDS = 0.15  # without a request, after which a slider is taken to have stopped
PREEMPT_SECONDS = 1.0  # work that has run for longer gives way to another panel's
POLL_SECONDS = 0.1  # between looks at Cancel, while a step waits for the device
CLOSE_SECONDS = 1.0  # that the work gets to stop when the window closes


class _Writing(NamedTuple):
    """The key of a request that writes a file."""

    path: str


def _duration_in_words(seconds: float) -> str:
    milliseconds = float(f"{1000 * seconds:.3g}")
    return f"{milliseconds:g} ms" if milliseconds < 1000 else f"{seconds:.1f} s"


class Worker(QObject):
    """A request replaces the waiting one of its key. Work may be a generator, each of whose results is handed over.

    `done` and `failed` run on the GUI thread. A request that a newer one has superseded does not fail: it just ends.
    """

    changed = Signal()  # a request has been made or has ended
    _posted = Signal()

    def __init__(self, backend: str) -> None:
        super().__init__()
        self.backend = backend
        self.scheduler = ""  # the address of a Dask scheduler, if the user has given one
        self.requests: dict[Hashable, Request] = {}  # the newest of each key, until its end has been handed over

        # For the status bar
        self.processor = ""
        self.reason = ""  # for using that processor
        self.last_job = ""

        self._compute_lane = Lane("compute", 1)
        self._file_lane = Lane("files", FILE_THREADS)
        self._started = False
        self._closed = False
        self._inbox: deque[Callable[[], object]] = deque()
        self._posted.connect(self.deliver_next, Qt.ConnectionType.QueuedConnection)

    def start(self) -> None:
        """Requests wait until then: loading the back end would keep the window from its first paint."""
        if not self._started:
            self._started = True
            self._compute_lane.start()
            self._file_lane.start()

    def close(self) -> None:
        self._closed = True
        for request in self.requests.values():
            request.stopped = True
        deadline = time.monotonic() + CLOSE_SECONDS
        self._compute_lane.close(deadline)
        self._file_lane.close(deadline)
        self._inbox.clear()

    # Calls on the GUI thread

    def post(self, call: Callable[[], object]) -> None:
        """Have it called on the GUI thread. For any thread."""
        if not self._closed:
            self._inbox.append(call)
            self._posted.emit()

    def deliver_next(self) -> None:
        """Make the oldest posted call. Qt's event loop does this; without one, the owner does."""
        if self._inbox and not self._closed:
            self._inbox.popleft()()

    # Making requests

    def compute(
        self,
        key: Hashable,
        work: Callable[[Executor], Any],
        done: Done,
        failed: Failed,
        text: str = "",
        subject: Hashable = None,
        deferred: bool = False,
    ) -> None:
        """On the compute thread. The stages of the `subject` stay cached, as `Engine.run` describes.

        What is `deferred` waits until the requests have paused, and gives way to the next of its key at once.
        """
        is_users_job = bool(text) and not deferred

        def run(hand_over: Done) -> None:
            start = time.perf_counter()
            hand_over(work(Executor(self.backend, runner=partial(self._on_engine, subject=subject))))
            if is_users_job:
                self.last_job = f"{text} took {_duration_in_words(time.perf_counter() - start)}"

        request = Request(key, partial(self._serve, run, done, failed), text, deferred)
        if deferred:
            request.due += REST_SECONDS
        self._submit(self._compute_lane, request)
        if is_users_job:
            self._preempt_for(request)

    def in_background(self, key: Hashable, work: Callable[[], Any], done: Done, failed: Failed, text: str = "") -> None:
        """For files, and for long work that computes through `executor`."""

        def run(hand_over: Done) -> None:
            hand_over(work())

        self._submit(self._file_lane, Request(key, partial(self._serve, run, done, failed), text))

    def write(self, path: str, work: Callable[[], Any], done: Done, failed: Failed, text: str = "") -> None:
        """Background work that writes this file, and that the user is asked about before quitting."""
        self.in_background(_Writing(path), work, done, failed, text)

    def executor(self, cluster: bool = False) -> Executor:
        """For background work, whose steps then take their turn on the compute thread after the sliders'."""
        scheduler = self.scheduler if cluster and self.scheduler else None
        return Executor(self.backend, scheduler, self._on_compute_thread)

    # The state of the requests

    @property
    def compiling(self) -> bool:
        return any(request.compilations for request in self._compute_lane.running() + self._file_lane.running())

    @property
    def unwritten_files(self) -> list[str]:
        return [key.path for key in self.requests if isinstance(key, _Writing)]

    def pending(self, key: Hashable) -> bool:
        return key in self.requests and not self.requests[key].withdrawn.is_set()

    def withdraw(self, key: Hashable) -> None:
        """Nothing more is heard of it, nor of an earlier one that still runs."""
        if key in self.requests:
            self.requests[key].withdrawn.set()

    def progress_text(self, key: Hashable) -> str:
        return self.requests[key].text if key in self.requests else ""

    def stop(self, key: Hashable) -> None:
        """It fails as cancelled."""
        if key in self.requests:
            self.requests[key].stopped = True

    def cancel(self) -> None:
        """Stop all that the status bar shows."""
        for request in (*self.requests.values(), *self._compute_lane.running()):
            if request.text:
                request.stopped = True

    # The life of a request

    def _submit(self, lane: Lane, request: Request) -> None:
        earlier = self.requests.get(request.key)
        if earlier is not None:
            earlier.superseded = True
            if not earlier.withdrawn.is_set():
                request.withdrawn = earlier.withdrawn
        self.requests[request.key] = request
        lane.submit(request)
        self.changed.emit()

    def _preempt_for(self, request: Request) -> None:
        """Long work of a panel that the user has left gives way, and later goes on from its cached stages."""
        for other in self._compute_lane.running():
            is_other_job = other.key != request.key and other.text and not other.deferred
            if is_other_job and other.started + PREEMPT_SECONDS < request.due:
                other.preempted = True

    def _serve(self, run: Callable[[Done], object], done: Done, failed: Failed, request: Request) -> None:
        def hand_over(result: Any) -> None:
            parts = result if isinstance(result, GeneratorType) else [result]
            for part in parts:
                self.post(partial(self._deliver, request, done, part))

        error = None
        try:
            with progress.observed_by(request):
                progress.checkpoint()
                run(hand_over)
        except Exception as caught:
            error = caught
        self.post(partial(self._end, request, failed, error))

    def _deliver(self, request: Request, done: Done, result: Any) -> None:
        unwanted = request.withdrawn.is_set() or (request.superseded and request.deferred)
        if not unwanted:
            done(result)

    def _end(self, request: Request, failed: Failed, error: Exception | None) -> None:
        if self.requests.get(request.key) is request:
            if request.preempted and isinstance(error, progress.Cancelled):
                request.preempted = False
                request.low_priority = True
                self._compute_lane.submit(request)
                return
            del self.requests[request.key]
        self.changed.emit()
        if error is not None and not request.superseded and not request.withdrawn.is_set():
            failed(error)

    # The device

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self.backend)

    def _on_engine(self, step: Callable[[Engine], T], subject: Hashable = None) -> T:
        if not self.processor:
            self.processor, self.reason = self._engine.describe()
        try:
            return self._engine.run(step, subject)
        finally:
            self.processor, self.reason = self._engine.describe()

    def _on_compute_thread(self, step: Callable[[Engine], T]) -> T:
        """From a background thread, which waits for it."""
        future = Future[T]()
        observer = progress.observer()
        context = copy_context()  # so that the step's warnings reach the caller's notes

        def run(request: Request) -> None:
            try:
                with progress.observed_by(observer or request):
                    progress.checkpoint()
                    future.set_result(self._on_engine(step))
            except BaseException as error:  # also a panic in Rust, which would end this thread
                future.set_exception(error)

        self._compute_lane.submit(Request(future, lambda request: context.run(run, request), low_priority=True))
        while not wait([future], POLL_SECONDS).done:
            progress.checkpoint()
        return future.result()
