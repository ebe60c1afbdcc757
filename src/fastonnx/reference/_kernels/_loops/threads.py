"""Sharing a loop between the caller's thread and a few helpers.

The caller takes parts like any helper, and waits only for those that a helper has begun. So a helper that is busy with
another caller, or that a spinning BLAS thread keeps off its core, delays nobody.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import TypeAlias

from fastonnx._limits import MAX_EVALUATOR_THREADS

Loop: TypeAlias = Callable[[int, int], None]
"""Does the items from the first number up to the second."""

# In simple operations on elements. Waking a helper takes about as long as the first; Ctrl-C waits for the second.
_LEAST_PART, _MOST_PART = 2**19, 2**27
_PARTS_PER_THREAD = 4


def _thread_count() -> int:
    """As many as BLAS has."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OPENBLAS_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS") or ""
    return min(cores, MAX_EVALUATOR_THREADS, (asked.isdecimal() and int(asked)) or cores)


class _Job:
    def __init__(self, loop: Loop, count: int, parts: int) -> None:
        self._loop: Loop | None = loop
        self._left = deque((part * count // parts, (part + 1) * count // parts) for part in range(parts))
        self._parts = parts
        self._ended: SimpleQueue[Exception | None] = SimpleQueue()

    def help(self) -> None:
        """From the far end, so that each thread keeps to the memory that it had in the loop before."""
        with suppress(IndexError):
            while True:
                self._ended.put(self._attempt(*self._left.pop()))

    def _attempt(self, first: int, stop: int) -> Exception | None:
        try:
            if loop := self._loop:
                loop(first, stop)
        except Exception as error:
            return error
        return None

    def finish(self) -> None:
        """If it is interrupted, a helper's part still holds the arrays that it writes, so nothing reuses them."""
        try:
            with suppress(IndexError):
                while True:
                    self._ended.put(self._attempt(*self._left.popleft()))
            for _ in range(self._parts):
                if error := self._ended.get():
                    raise error
        finally:
            self._loop = None  # The job may wait in the helpers' queue for a while yet, and must keep no array.


class _Helpers:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.threads = _thread_count()
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._unstarted = list(range(1, self.threads))

    def offer(self, job: _Job, helpers: int) -> None:
        # Where no thread can be started, the caller does all the work.
        with suppress(IndexError, RuntimeError):
            while self._unstarted:
                threading.Thread(target=self._serve, name=f"fastonnx-{self._unstarted.pop()}", daemon=True).start()
        for _ in range(helpers - self._jobs.qsize()):
            self._jobs.put(job)

    def _serve(self) -> None:
        while True:
            self._jobs.get().help()


_helpers = _Helpers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.reset)


def in_parallel(loop: Loop, count: int, work: int) -> None:
    """Does `count` items, which together take as long as `work` simple operations on elements."""
    threads = _helpers.threads
    parts = min(work // _LEAST_PART, threads * _PARTS_PER_THREAD) if threads > 1 else 1
    parts = min(max(parts, work // _MOST_PART), count)
    if parts <= 1:
        loop(0, count)
        return
    job = _Job(loop, count, parts)
    _helpers.offer(job, min(parts, threads) - 1)
    job.finish()
