import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastonnx.reference._kernels._loops import threads
from fastonnx.reference._kernels._loops.threads import in_parallel

MUCH = 2**26


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(threads, "_thread_count", lambda: 3)
    monkeypatch.setattr(threads, "_helpers", threads._Helpers())


def count_visits(count):
    visits = np.zeros(count, int)

    def visit(first, stop):
        visits[first:stop] += 1

    in_parallel(visit, count, MUCH)
    return visits


def test_each_item_is_done_once_for_callers_that_share_the_helpers():
    with ThreadPoolExecutor(4) as pool:
        assert all((visits == 1).all() for visits in pool.map(count_visits, range(300)))


def test_helpers_work_beside_the_caller():
    meeting = threading.Barrier(3, timeout=30)
    in_parallel(lambda first, stop: meeting.wait(), 3, MUCH)


def test_a_helpers_failure_reaches_the_caller():
    meeting, caller = threading.Barrier(2, timeout=30), threading.current_thread()

    def fail_in_helper(first, stop):
        meeting.wait()
        if threading.current_thread() is not caller:
            raise MemoryError

    with pytest.raises(MemoryError):
        in_parallel(fail_in_helper, 2, MUCH)


def test_nothing_keeps_a_finished_loops_arrays():
    visits = weakref.ref(count_visits(100))
    assert visits() is None


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_forked_child_starts_helpers_of_its_own():
    script = """if True:
        import os, threading
        from fastonnx.reference._kernels._loops import threads
        threads._thread_count = lambda: 2
        threads._helpers.reset()
        def meet():
            meeting = threading.Barrier(2, timeout=30)
            threads.in_parallel(lambda first, stop: meeting.wait(), 2, 2**26)
        meet()
        child = os.fork()
        meet()
        raise SystemExit(child and os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=100)
