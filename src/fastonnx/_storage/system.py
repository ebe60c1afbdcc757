"""The operations on files that differ between Linux, macOS and Windows."""

import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache

WINDOWS = sys.platform == "win32"

_KEEP_SIZE = 1  # FALLOC_FL_KEEP_SIZE
_STANDARD_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}


def standard_stream(path: str) -> int | None:
    """The descriptor that `/dev/stdout` or its kin means. Windows has no such files, and turns their slashes round."""
    return _STANDARD_STREAMS.get(path.replace("\\", "/") if WINDOWS else path)


def open_to_read(path: str) -> io.FileIO:
    """Open a file in a way that lets a save replace it meanwhile."""
    if not WINDOWS:
        return io.FileIO(path)
    from fastonnx._storage import windows

    if (descriptor := standard_stream(path)) is not None:
        return io.FileIO(path, opener=lambda *_: os.dup(descriptor))
    return io.FileIO(path, opener=lambda *_: windows.open_shared(path))


def require_replaceable(path: str) -> None:
    """Raise `PermissionError` if another program's hold on the file would stop `replace`."""
    if WINDOWS:
        from fastonnx._storage import windows

        windows.require_replaceable(path)


def replace(source: str, target: str) -> None:
    """Rename a file over another, which may be mapped."""
    if WINDOWS:
        from fastonnx._storage import windows

        windows.replace(source, target)
    else:
        os.replace(source, target)


def remove(path: str) -> None:
    """Remove a file, which may be mapped."""
    if WINDOWS:
        from fastonnx._storage import windows

        windows.remove(path)
    else:
        os.unlink(path)


def reserve(descriptor: int, start: int, length: int) -> None:
    """Announce a write. ext4 is a quarter quicker for it; a failure is left for the write to report."""
    if fallocate := _fallocate():
        fallocate(descriptor, _KEEP_SIZE, start, length)


@cache
def _fallocate() -> Callable[[int, int, int, int], int] | None:
    """Not `os.posix_fallocate`, which on a file system that cannot do it writes to every block instead."""
    if sys.platform == "linux" and sys.maxsize > 2**32:
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64)
            return signature(("fallocate", ctypes.CDLL(None)))
    return None


def flush_to_disk(descriptor: int) -> None:
    """On macOS `fsync` stops at the drive's cache, which may reorder what it is given."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Network file systems refuse it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
