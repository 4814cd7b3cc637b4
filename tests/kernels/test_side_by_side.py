import threading
import time

import pytest

from voxlume.kernels import cpu
from voxlume.kernels.cores import on_one_core
from voxlume.kernels.cpu.runtime import in_parallel


def fail_after(seconds, text):
    time.sleep(seconds)
    raise ValueError(text)


def test_the_results_come_in_the_order_of_the_calls(kernels):
    assert kernels.side_by_side(lambda: time.sleep(0.01) or "first", lambda: "second") == ("first", "second")


def test_either_calls_error_is_raised_and_the_firsts_if_both_fail(kernels):
    with pytest.raises(ValueError, match="second"):
        kernels.side_by_side(lambda: time.sleep(0.01), lambda: fail_after(0, "second"))
    with pytest.raises(ValueError, match="first"):
        kernels.side_by_side(lambda: fail_after(0.01, "first"), lambda: fail_after(0, "second"))


def test_nested_calls_end_although_they_outnumber_the_threads():
    def count(depth):
        if not depth:
            return sum(in_parallel(lambda start, stop: stop - start, 10, 1))
        return sum(cpu.side_by_side(lambda: count(depth - 1), lambda: count(depth - 1)))

    assert count(6) == 640


def test_on_one_core_all_work_stays_on_the_calling_thread():
    def thread(*_):
        time.sleep(0.002)
        return threading.get_ident()

    with on_one_core():
        assert {*in_parallel(thread, 10, 1), *cpu.side_by_side(thread, thread)} == {threading.get_ident()}
