"""Files that stay on disk until their bytes are used."""

import io
import mmap
import os
import sys
import weakref

from fastonnx._storage.mapped_bytes import Mapping
from fastonnx._storage.reading import advise, anonymous_memory, read_into, read_whole, regular_size
from fastonnx._storage.system import open_to_read
from fastonnx._storage.versions import Version, require_unchanged, truncated
from fastonnx._wire import Blob, Buffer

_LARGEST_PREAD = 16 * 2**20
_FIRST_WINDOW = 256
_LARGEST_WINDOW = 2**20
# A data file this small is not worth one of the process's mappings.
_SMALLEST_MAPPED = 16 * 2**10
# Each MappedFile holds two descriptors, and a process may have as few as 256.
_MOST_OPEN_FILES = 32
# Python names this flag only from 3.13. Without it, Linux refuses to reserve more address space than it has memory.
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)


class MappedFile(Mapping):
    """A mapping that keeps its file open, to read small ranges with `pread` and to notice a change."""

    def __init__(self, file: io.FileIO) -> None:
        self._version = Version.of(file.fileno())
        self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        super().__init__(memoryview(self._map))
        self.name = file.name
        self.descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self.descriptor).atexit = False
        _open_files.add(self)

    def read(self, start: int, stop: int) -> bytes:
        if stop - start > _LARGEST_PREAD or not hasattr(os, "pread"):
            return super().read(start, stop)
        contents = os.pread(self.descriptor, stop - start, start)
        self.require_unchanged()
        if len(contents) < stop - start:
            raise truncated(self.name)
        return contents

    def require_unchanged(self) -> None:
        # A file that was made without a name is ours alone, and a network drive may date its last write late.
        if not isinstance(self.name, int):
            require_unchanged(self.name, self._version, Version.of(self.descriptor))

    def drop_pages(self, start: int, length: int) -> None:
        advise(self._map, "MADV_DONTNEED", start, length)


class MappedMessage(MappedFile):
    """A mapped message whose structure is read with `pread`, so that only the weights in use become resident."""

    def __init__(self, file: io.FileIO) -> None:
        super().__init__(file)
        self._fetched = 0
        self._window = _FIRST_WINDOW
        memory = anonymous_memory(self.size, _NO_RESERVE)  # Its pages cost memory only once they are written.
        advise(memory, "MADV_NOHUGEPAGE", 0, self.size)
        self._skeleton = memoryview(memory)
        self.keep_structure_in(self._skeleton)

    def fetch(self, start: int, stop: int) -> int:
        # Read further ahead the longer the structure goes on; start small again after a jump over weights.
        self._window = _FIRST_WINDOW if start > self._fetched else min(2 * self._window, _LARGEST_WINDOW)
        self._fetched = min(max(stop, start + self._window), self.size)
        read_into(self.descriptor, self._skeleton[start : self._fetched], start, self.name)
        return self._fetched


_open_files: weakref.WeakSet[MappedFile] = weakref.WeakSet()
_data_files: weakref.WeakValueDictionary[tuple[int, ...], Mapping] = weakref.WeakValueDictionary()


def map_message(file: io.FileIO) -> Buffer:
    """The contents of a file, to be parsed. What cannot be mapped, such as a pipe, is read."""
    if not regular_size(file):
        return read_whole(file)
    return MappedMessage(file) if hasattr(os, "preadv") else MappedFile(file)


def map_data(file: io.FileIO) -> Blob:
    """The contents of a file of tensor data. Those who ask for the same file share one mapping."""
    status = os.fstat(file.fileno())
    if status.st_size < _SMALLEST_MAPPED:
        contents = read_whole(file)
        return contents.blob(0, contents.size)
    if not status.st_ino:  # Network drives on Windows give every file inode 0, so nothing tells two apart.
        return _whole(MappedFile(file))
    key = status.st_dev, *Version.of(file.fileno())
    mapping = _data_files.get(key)
    if mapping is None:
        if len(_open_files) < _MOST_OPEN_FILES or sys.platform == "win32":
            mapping = MappedFile(file)
        else:
            from fastonnx._storage.closed_mapping import ClosedMapping

            mapping = ClosedMapping(file)
        _data_files[key] = mapping
    return _whole(mapping)


def map_data_file(path: str) -> Blob:
    with open_to_read(path) as file:
        return map_data(file)


def _whole(mapping: Mapping) -> Blob:
    return mapping.blob(0, mapping.size)
