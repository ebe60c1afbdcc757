"""The hidden folder beside a model in which a save prepares its files.

Its name follows from the model's, so the next save finds what a killed one left without listing the model's folder.
A lock on it makes saves to one path take turns.
"""

import itertools
import os
import zlib
from collections.abc import Container
from contextlib import suppress

from fastonnx._storage import system
from fastonnx._storage.origin import retain

_SUFFIX = ".saving"
_LOCK_FILE = "lock"  # Windows cannot lock a folder.
_LONGEST_STEM = 200  # bytes; file systems allow 255


class Staging:
    def __init__(self, folder: str, model_name: str) -> None:
        """Make the folder, or wait until another save has finished with it."""
        encoded = os.fsencode(model_name)
        # The name becomes part of a location, which is UTF-8 text.
        stem = (
            model_name if len(encoded) <= _LONGEST_STEM and model_name.isprintable() else f"{zlib.crc32(encoded):08x}"
        )
        self.path = os.path.join(folder, f".{stem}{_SUFFIX}")
        self._lock = _make_and_lock(self.path)
        self._token = os.urandom(4).hex()
        self._numbers = itertools.count()

    def new_path(self) -> str:
        return os.path.join(self.path, f"{self._token}-{next(self._numbers)}")

    def files(self) -> set[str]:
        return {os.path.join(self.path, name) for name in os.listdir(self.path) if name != _LOCK_FILE}

    def sweep(self, keep: Container[str] = ()) -> None:
        doomed = {path for path in self.files() if path not in keep}
        retain(doomed)
        for path in doomed:
            system.remove(path)

    def close(self) -> None:
        if system.WINDOWS:
            os.close(self._lock)
        with suppress(OSError):  # It is not empty if the model needs a file in it.
            os.rmdir(self.path)
        if not system.WINDOWS:
            os.close(self._lock)


def is_staged(path: str) -> bool:
    """Whether `path` is a temporary data file, which the next save of its model removes."""
    parent = os.path.basename(os.path.dirname(path))
    return parent.startswith(".") and parent.endswith(_SUFFIX)


def _make_and_lock(path: str) -> int:
    while True:
        with suppress(FileExistsError):
            os.mkdir(path)
        with suppress(FileNotFoundError):  # The save before has just removed it.
            return _lock(path)


def _lock(folder: str) -> int:
    if system.WINDOWS:
        from fastonnx._storage import windows

        return windows.lock(os.path.join(folder, _LOCK_FILE))
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if not os.path.samestat(os.fstat(descriptor), os.lstat(folder)):
            raise FileNotFoundError(folder)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor
