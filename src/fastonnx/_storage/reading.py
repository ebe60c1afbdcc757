"""Reading a file into memory that we own."""

import contextlib
import io
import mmap
import os
import stat
import time

from fastonnx._storage.versions import Version, require_unchanged, truncated
from fastonnx._wire import Buffer

# Below this, one plain read is as fast as threads.
_PARALLEL_BYTES = 16 * 2**20
_PART_BYTES = 8 * 2**20
_MOST_THREADS = 4
_TRIAL_EVERY = 16  # parts


def read_range(file: io.FileIO, start: int, stop: int) -> Buffer:
    """Part of a regular file. A large part is read by several threads."""
    if stop - start < _PARALLEL_BYTES or not hasattr(os, "preadv"):
        file.seek(start)
        with open(file.fileno(), "rb", closefd=False) as buffered:  # It reads until it has everything.
            contents = buffered.read(stop - start)
        if len(contents) < stop - start:
            raise truncated(file.name)
        return Buffer(contents)
    memory = anonymous_memory(stop - start)
    _read_in_parallel(file, memory, start)
    return Buffer(memoryview(memory))


def read_whole(file: io.FileIO) -> Buffer:
    """All of a file of any kind."""
    if not regular_size(file):
        return Buffer(file.readall())
    version = Version.of(file.fileno())
    contents = read_range(file, 0, version.size)
    require_unchanged(file.name, version, Version.of(file.fileno()))
    return contents


def regular_size(file: io.FileIO) -> int:
    """The size of a regular file; 0 for a pipe or a device."""
    status = os.fstat(file.fileno())
    return status.st_size if stat.S_ISREG(status.st_mode) else 0


def anonymous_memory(size: int, flags: int = 0) -> mmap.mmap:
    return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | flags)


def advise(memory: mmap.mmap, advice: str, start: int, length: int) -> None:
    """Advice is a hint: not every system has it, or takes it."""
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(getattr(mmap, advice), start, length)


def read_into(descriptor: int, target: memoryview, offset: int, name: object) -> None:
    done = 0
    while done < len(target):
        count = os.preadv(descriptor, [target[done : done + 2**30]], offset + done)
        if not count:
            raise truncated(name)
        done += count


class _PageSize:
    """Chooses between huge and small pages for each part, by what the last part of either kind cost.

    Huge pages are several times as fast if the system has them ready, and half as fast if it must first compact
    memory, or get them back from a hypervisor.
    """

    def __init__(self) -> None:
        self._seconds = {True: 0.0, False: 0.0}

    def is_huge(self, part: int) -> bool:
        is_cheaper = self._seconds[True] <= self._seconds[False]
        return is_cheaper if (part + 1) % _TRIAL_EVERY else not is_cheaper

    def record(self, huge: bool, seconds: float) -> None:
        self._seconds[huge] = seconds


def _read_in_parallel(file: io.FileIO, memory: mmap.mmap, offset: int) -> None:
    import threading

    advise(memory, "MADV_HUGEPAGE", 0, len(memory))
    target, pages = memoryview(memory), _PageSize()
    starts = iter(range(0, len(target), _PART_BYTES))
    errors: list[BaseException] = []

    def read_parts() -> None:
        try:
            for start in starts:
                if errors:
                    return
                huge, began = pages.is_huge(start // _PART_BYTES), time.thread_time()
                if not huge:
                    advise(memory, "MADV_NOHUGEPAGE", start, _PART_BYTES)
                read_into(file.fileno(), target[start : start + _PART_BYTES], offset + start, file.name)
                pages.record(huge, time.thread_time() - began)
        except BaseException as error:
            errors.append(error)

    # Plain threads: importing concurrent.futures takes longer than mapping a model does.
    threads = []
    with contextlib.suppress(RuntimeError):  # If no more threads may be started, this one reads it all.
        for _ in range(min(os.cpu_count() or 1, _MOST_THREADS) - 1):
            thread = threading.Thread(target=read_parts)
            thread.start()
            threads.append(thread)
    read_parts()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
