"""Running the conversions of many tensors on all cores, into one scratch file."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import ElementType
from fastonnx._proto import Blob, TensorProto
from fastonnx._storage import Spool
from fastonnx._values import pack
from fastonnx.compress._rounding.kernels import Loss
from fastonnx.graph import Weight

_MOST_THREADS = 4  # Each holds a few blocks, so this bounds the memory.
_SECONDS_BETWEEN_REPORTS = 0.1
_REUSED_BYTES = 16 * 2**20

Task = Iterator[tuple[int, Loss]]
"""Converts a part of a tensor. After each block it gives the elements done and what they lost."""


@dataclass(eq=False)
class Section:
    """The data of one new tensor, as a matrix."""

    element: ElementType
    rows: int
    columns: int
    offset: int = 0
    data: Blob | None = None

    @property
    def nbytes(self) -> int:
        return self.element.byte_size(self.rows * self.columns)

    def tensor(self, dims: Sequence[int]) -> TensorProto:
        tensor = TensorProto(data_type=self.element.number, dims=dims)
        tensor.raw_data = self.data  # type: ignore[assignment]  # that it takes a Blob is private
        return tensor


class Job(Protocol):
    """The conversion of one tensor."""

    weight: Weight
    loss: Loss

    @property
    def description(self) -> str: ...

    @property
    def sections(self) -> Sequence[Section]: ...

    def tasks(self, sink: Sink) -> Iterator[Task]:
        """Parts that may run in any order and at once."""


class Sink:
    """Takes rectangles of sections, in any order and from any thread."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._lock = threading.Lock()
        self._half_bytes: dict[int, int] = {}

    def put(self, section: Section, row: int, column: int, block: NDArray[Any]) -> None:
        """Four-bit elements come one to a byte."""
        block = np.ascontiguousarray(block)
        runs = block.reshape(1, -1) if block.shape[1] == section.columns else block
        start = row * section.columns + column
        if section.element.is_packed:
            for parity in range(min(len(runs), 2)):
                self._put_nibbles(section, start + parity * section.columns, runs[parity::2])
        else:
            self._put_runs(section.offset + start * block.itemsize, section.columns * block.itemsize, runs)

    def _put_runs(self, offset: int, stride: int, runs: NDArray[Any]) -> None:
        with self._lock:
            for index, run in enumerate(runs.view(np.uint8)):
                self._spool.write_at(offset + index * stride, run.data)

    def _put_nibbles(self, section: Section, start: int, runs: NDArray[np.uint8]) -> None:
        """Runs that start at nibble `start` and lie two rows apart, so that all begin and end alike within a byte."""
        length, stride = runs.shape[1], section.columns
        offset, head, tail = section.offset + start // 2, start % 2, (start + length) % 2
        packed = pack(runs[:, head : length - tail].ravel(), 4).reshape(len(runs), (length - head - tail) // 2)
        self._put_runs(offset + head, stride, packed)
        for index, bits in enumerate(runs[:, 0].tolist() if head else ()):
            self._put_half_byte(offset + index * stride, bits << 4)
        for index, bits in enumerate(runs[:, -1].tolist() if tail else ()):
            self._put_half_byte(offset + head + packed.shape[1] + index * stride, bits)

    def _put_half_byte(self, offset: int, bits: int) -> None:
        with self._lock:
            if offset in self._half_bytes:
                bits |= self._half_bytes.pop(offset)
            else:
                self._half_bytes[offset] = bits
            self._spool.write_at(offset, bytes([bits]))


def run_jobs(jobs: Sequence[Job], folder: str | None, report: Callable[[int], object]) -> None:
    """Give each job its loss and each section its data, which is in a nameless file in `folder`.

    `report` is called in this thread, with the bytes of the old tensors that were read since its last call.
    """
    sections = _lay_out(jobs)
    with Spool(folder) as spool:
        _Workers(jobs, Sink(spool)).run(report)
        data = spool.finish()
    for section in sections:
        section.data = data.slice(section.offset, section.offset + section.nbytes)


def skip_jobs(jobs: Sequence[Job]) -> None:
    """Give each section zeros, which take no memory until they are read."""
    sections = _lay_out(jobs)
    zeros = Blob.of(bytes(max((section.nbytes for section in sections), default=0)))
    for section in sections:
        section.data = zeros.slice(0, section.nbytes)


def _lay_out(jobs: Sequence[Job]) -> list[Section]:
    sections = [section for job in jobs for section in job.sections]
    offset = 0
    for section in sections:
        section.offset = offset
        offset += section.nbytes
    return sections


class _Workers:
    def __init__(self, jobs: Sequence[Job], sink: Sink) -> None:
        self._tasks = ((job, task) for job in jobs for task in job.tasks(sink))
        self._lock = threading.Lock()
        self._stopped = False
        self._unreported = 0

    def run(self, report: Callable[[int], object]) -> None:
        # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise it hands each block's
        # temporaries back to the system, and faulting them in again takes longer than the arithmetic.
        np.empty(_REUSED_BYTES, np.uint8)
        count = min(os.cpu_count() or 1, _MOST_THREADS)
        with ThreadPoolExecutor(count) as pool:
            try:
                running = {pool.submit(self._work) for _ in range(count)}
                while running:
                    ended, running = wait(running, _SECONDS_BETWEEN_REPORTS, FIRST_EXCEPTION)
                    for worker in ended:
                        worker.result()
                    with self._lock:
                        done, self._unreported = self._unreported, 0
                    report(done)
            finally:
                self._stopped = True

    def _work(self) -> None:
        with np.errstate(all="ignore"):  # The jobs look for what is not finite themselves.
            while taken := self._take():
                job, task = taken
                for elements, loss in task:
                    if self._stopped:
                        return
                    with self._lock:
                        job.loss.add(loss)
                        self._unreported += elements * job.weight.nbytes // job.weight.elements

    def _take(self) -> tuple[Job, Task] | None:
        with self._lock:
            return next(self._tasks, None)
