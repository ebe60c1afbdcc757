"""Replacing files that are in use, under Windows' rules.

A file can be renamed only if everyone who has it open has agreed to that, which Python's `open` does not. Even then
it cannot be replaced, nor deleted while it is mapped. So a file in use is renamed, and goes when its last user does.
"""

import errno
import functools
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

GENERIC_READ, DELETE = 0x80000000, 0x10000
SHARE_NOTHING, SHARE_ALL = 0, 7
OPEN_EXISTING, OPEN_ALWAYS = 3, 4
DELETE_ON_CLOSE = 0x04000000
SHARING_VIOLATION = 32

# Seconds between attempts. Virus scanners and indexers hold new files for a moment.
_PAUSES = (0.01, 0.04, 0.15, 0.3, 0.5)

_Result = TypeVar("_Result")


def create_file(path: str, access: int, share: int, disposition: int = OPEN_EXISTING, flags: int = 0) -> int:
    """A descriptor from `CreateFileW`."""
    return _bound_create_file()(path, access, share, disposition, flags)


@functools.cache
def _bound_create_file() -> Callable[[str, int, int, int, int], int]:
    if sys.platform == "win32":
        import ctypes
        import msvcrt
        from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID

        function = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
        function.argtypes = [LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE]
        function.restype = ctypes.c_ssize_t

        def call(path: str, access: int, share: int, disposition: int, flags: int) -> int:
            handle = function(path, access, share, None, disposition, flags, None)
            if handle == -1:
                error = ctypes.WinError(ctypes.get_last_error())
                raise OSError(error.errno, os.strerror(error.errno or 0), path, error.winerror)  # Worded as by `open`.
            return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)

        return call
    raise OSError("only Windows has CreateFileW")


def open_shared(path: str) -> int:
    if "\0" in path:
        raise ValueError("embedded null character")
    return create_file(path, GENERIC_READ, SHARE_ALL)


def lock(path: str) -> int:
    """Wait to be the only one who has this file open. It is made, and removed when the descriptor is closed."""
    while True:
        try:
            return _patiently(lambda: create_file(path, DELETE, SHARE_NOTHING, OPEN_ALWAYS, DELETE_ON_CLOSE))
        except PermissionError as error:
            if not _is_in_use(error):
                raise


def require_replaceable(path: str) -> None:
    try:
        os.close(_patiently(lambda: create_file(path, DELETE, SHARE_ALL)))
    except FileNotFoundError:
        pass
    except PermissionError as error:
        if not _is_in_use(error):
            raise
        cause = "It is open in this program or another, and Windows cannot replace it until it is closed"
        raise PermissionError(errno.EACCES, cause, path) from None


def replace(source: str, target: str) -> None:
    with suppress(PermissionError):
        os.replace(source, target)
        return
    aside = _unused_name(target)
    try:
        with suppress(FileNotFoundError):
            _patiently(lambda: os.rename(target, aside))
        _patiently(lambda: os.replace(source, target))
    finally:
        if os.path.exists(target):
            _discard(aside)
        elif os.path.exists(aside):
            os.rename(aside, target)


def remove(path: str) -> None:
    # The name of a file in use stays taken for as long as it is, so it is given up first.
    aside = _unused_name(path)
    _patiently(lambda: os.rename(path, aside))
    _discard(aside)


def _unused_name(path: str) -> str:
    return os.path.join(os.path.dirname(path), f"{os.path.basename(path)[:200]}.{os.urandom(4).hex()}.old")


def _discard(path: str) -> None:
    with suppress(OSError):
        if not os.access(path, os.W_OK):
            os.chmod(path, stat.S_IREAD | stat.S_IWRITE)
        os.close(_patiently(lambda: create_file(path, DELETE, SHARE_ALL, flags=DELETE_ON_CLOSE)))


def _is_in_use(error: OSError) -> bool:
    return getattr(error, "winerror", None) == SHARING_VIOLATION


def _patiently(action: Callable[[], _Result]) -> _Result:
    for pause in _PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()
