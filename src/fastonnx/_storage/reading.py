"""Getting a file's bytes: read into memory that we own, or mapped."""

from __future__ import annotations

import contextlib
import io
import mmap
import os
import stat
import sys
import threading
import weakref

from fastonnx._wire import Buffer

StrPath = str | os.PathLike[str]

# Below this, one plain read is as fast as threads.
_PARALLEL_BYTES = 16 * 2**20
_MOST_THREADS = 4
# Touching one byte of a mapped file can map this much around it.
_FAULT_BYTES = 2 * 2**20
_FIRST_WINDOW = 256
_LARGEST_WINDOW = 2**20
# Python names this flag only from 3.13. Without it, Linux refuses to reserve more address space than it has memory.
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)


def read_file(path: StrPath) -> Buffer:
    """The contents of a file, in memory. A large one is read by several threads."""
    with open(path, "rb", buffering=0) as file:
        size = _regular_size(file)
        if size < _PARALLEL_BYTES or not hasattr(os, "preadv"):
            return Buffer(file.readall())
        memory = _anonymous_memory(size)
        _advise(memory, "MADV_HUGEPAGE", 0, size)
        view = memoryview(memory)
        _read_in_parallel(file, view)
        return Buffer(view)


def map_file(path: StrPath) -> Buffer:
    """The contents of a file, left on disk until they are used. What cannot be mapped, such as a pipe, is read."""
    with open(path, "rb", buffering=0) as file:
        return MappedFile(file) if _regular_size(file) else Buffer(file.readall())


class MappedFile(Buffer):
    """A mapped file whose structure is read with `pread` instead, so that only the weights in use become resident."""

    def __init__(self, file: io.FileIO) -> None:
        self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        super().__init__(memoryview(self._map))
        self._name = file.name
        self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)
        self._skeleton: memoryview | None = None
        self._fetched = 0
        self._window = _FIRST_WINDOW
        # Pages of the skeleton cost memory only once they are written.
        if hasattr(os, "preadv"):
            memory = _anonymous_memory(self.size, _NO_RESERVE)
            _advise(memory, "MADV_NOHUGEPAGE", 0, self.size)
            self._skeleton = memoryview(memory)
            self.keep_structure_in(self._skeleton)

    def fetch(self, start: int, stop: int) -> int:
        if self._skeleton is None:
            return self.size
        # Read further ahead the longer the structure goes on; start small again after a jump over weights.
        self._window = _FIRST_WINDOW if start > self._fetched else min(2 * self._window, _LARGEST_WINDOW)
        self._fetched = min(max(stop, start + self._window), self.size)
        _read_into(self._descriptor, self._skeleton[start : self._fetched], start, self._name)
        return self._fetched

    def read(self, start: int, stop: int) -> bytes:
        if self._skeleton is not None and stop - start < _PARALLEL_BYTES:
            contents = os.pread(self._descriptor, stop - start, start)
            if len(contents) < stop - start:
                raise _shrunk(self._name)
            return contents
        self._check_size(stop)
        contents = super().read(start, stop)
        self.release(start, stop)
        return contents

    def view(self, start: int, stop: int) -> memoryview:
        self._check_size(stop)
        return super().view(start, stop)

    def release(self, start: int, stop: int) -> None:
        start -= start % _FAULT_BYTES
        stop = min(stop + -stop % _FAULT_BYTES, self.size)
        if start < stop:
            _advise(self._map, "MADV_DONTNEED", start, stop - start)

    def _check_size(self, stop: int) -> None:
        """Touching a page past the end of the file would kill the process."""
        if self._map.size() < stop:
            raise _shrunk(self._name)


def _regular_size(file: io.FileIO) -> int:
    status = os.fstat(file.fileno())
    return status.st_size if stat.S_ISREG(status.st_mode) else 0


def _anonymous_memory(size: int, flags: int = 0) -> mmap.mmap:
    return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | flags)


def _advise(memory: mmap.mmap, advice: str, start: int, length: int) -> None:
    """Advice is a hint: not every system has it, or takes it."""
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(getattr(mmap, advice), start, length)


def _shrunk(name: object) -> OSError:
    return OSError(f"{name} was truncated while it was in use")


def _read_into(descriptor: int, target: memoryview, offset: int, name: object) -> None:
    done = 0
    while done < len(target):
        count = os.preadv(descriptor, [target[done : done + 2**30]], offset + done)
        if not count:
            raise _shrunk(name)
        done += count


def _read_in_parallel(file: io.FileIO, target: memoryview) -> None:
    starts = iter(range(0, len(target), _PARALLEL_BYTES // 2))
    errors: list[BaseException] = []

    def read_parts() -> None:
        try:
            for start in starts:
                if errors:
                    return
                _read_into(file.fileno(), target[start : start + _PARALLEL_BYTES // 2], start, file.name)
        except BaseException as error:
            errors.append(error)

    # Plain threads: importing concurrent.futures takes longer than mapping a model does.
    threads = [threading.Thread(target=read_parts) for _ in range(min(os.cpu_count() or 1, _MOST_THREADS) - 1)]
    for thread in threads:
        thread.start()
    read_parts()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
