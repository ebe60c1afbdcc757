"""Tells whether a file is still the one that was read, also on drives that give every file inode 0."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from fastonnx._storage.system import open_to_read

_SAMPLES = 8
_SAMPLE_BYTES = 512


class Version(NamedTuple):
    """What differs once a file has been replaced or written to. It holds across processes and restarts."""

    inode: int
    size: int
    modified: int

    @classmethod
    def of(cls, file: str | int) -> "Version":
        """Of a path or a descriptor."""
        status = os.fstat(file) if isinstance(file, int) else os.stat(file)
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)

    def keeps(self, earlier: "Version") -> bool:
        """Whether every byte of the earlier version is known to be still in its place."""
        return self == earlier or earlier in _before_appends.get(self, ())


class SeenFile(NamedTuple):
    """A file as it was when a model that refers to it was loaded."""

    path: str
    version: Version
    sample: int
    """A checksum of a few places, which tells a file that has grown from a larger one copied over it."""

    @classmethod
    def at(cls, path: str) -> "SeenFile":
        version = Version.of(path)
        return cls(path, version, _sample(path, version.size))

    def is_intact(self, now: Version) -> bool:
        """Whether the file is unchanged or has only grown, as it does each time that onnx saves to it."""
        has_grown = now.inode == self.version.inode and now.size > self.version.size
        return now == self.version or (has_grown and _sample(self.path, self.version.size) == self.sample)


def _sample(path: str, size: int) -> int:
    checksum = 0
    with open_to_read(path) as file:
        for index in range(_SAMPLES):
            file.seek(max(size - _SAMPLE_BYTES, 0) * index // (_SAMPLES - 1))
            checksum = zlib.crc32(file.read(min(size, _SAMPLE_BYTES)), checksum)
    return checksum


# For each file that this process has appended to, the versions that it has had.
_before_appends: dict[Version, set[Version]] = {}


@contextmanager
def appending(path: str) -> Iterator[None]:
    """Say that the block only adds to the end of a file, so that those who are reading it can go on."""
    before = Version.of(path) if os.path.exists(path) else None
    try:
        yield
    finally:
        if before is not None:
            with suppress(OSError):
                earlier = _before_appends.pop(before, set())
                earlier.add(before)
                _before_appends[Version.of(path)] = earlier


def require_unchanged(name: object, earlier: Version, now: Version) -> None:
    """Raise an `OSError` that names the file if something has written into it."""
    if not now.keeps(earlier):
        raise truncated(name) if now.size < earlier.size else OSError(f"{name} was changed while it was in use")


def truncated(name: object) -> OSError:
    return OSError(f"{name} was truncated while it was in use")


def same_file(first: str | os.PathLike[str], second: str | os.PathLike[str]) -> bool:
    """Whether both paths exist and are one file."""
    try:
        one, other = os.stat(first), os.stat(second)
    except OSError:
        return False
    return os.path.samestat(one, other) and (one.st_ino != 0 or os.path.realpath(first) == os.path.realpath(second))
