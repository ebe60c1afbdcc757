"""A mapping that holds no descriptor, for models with a file for each of thousands of tensors.

Python's `mmap` keeps one open before 3.13, so this asks the C library.
"""

import ctypes
import io
import mmap
import os
import weakref
from contextlib import suppress

from fastonnx._storage.mapped_bytes import Mapping
from fastonnx._storage.versions import Version, require_unchanged

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
_libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_FAILED = ctypes.c_void_p(-1).value


class ClosedMapping(Mapping):
    def __init__(self, file: io.FileIO) -> None:
        self._version = Version.of(file.fileno())
        self._name = file.name
        size = self._version.size
        self._address = _libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), 0)
        if self._address == _FAILED:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), file.name)
        memory = (ctypes.c_ubyte * size).from_address(self._address)
        # Views and arrays keep `memory` alive, also after this buffer has gone.
        weakref.finalize(memory, _libc.munmap, self._address, size).atexit = False
        super().__init__(memoryview(memory).cast("B").toreadonly())

    def require_unchanged(self) -> None:
        now = self._version
        with suppress(OSError):
            now = Version.of(self._name)
        if now.inode == self._version.inode and isinstance(self._name, str):  # Else the name is another file's now.
            require_unchanged(self._name, self._version, now)

    def drop_pages(self, start: int, length: int) -> None:
        _libc.madvise(self._address + start, length, mmap.MADV_DONTNEED)
