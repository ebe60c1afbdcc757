"""The operations on files that differ between Linux, macOS and Windows."""

import io
import os
import sys
from contextlib import suppress

WINDOWS = sys.platform == "win32"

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


def flush_to_disk(descriptor: int) -> None:
    """On macOS `fsync` stops at the drive's cache, which may reorder what it is given."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Network file systems refuse it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
