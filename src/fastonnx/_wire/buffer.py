"""Immutable bytes, and ranges of them that are handed around without copying."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from fastonnx._wire import primitives

try:
    import cython
except ImportError:
    from fastonnx._wire import _uncompiled as cython

# A payload of this many bytes or more is shared rather than copied, and left on disk when its file is mapped.
LARGE = 4096

_CHUNK = 4 * 2**20


@cython.no_gc
@cython.cclass
class Buffer:
    """The bytes that messages are spans of.

    `whole` addresses all of them. `data` addresses the same bytes as far as the structure goes: in a buffer that is
    filled by `fetch`, it has a hole in place of each large payload.
    """

    __slots__ = ("data", "origin", "owner", "size", "whole")

    def __init__(self, owner: bytes | memoryview) -> None:
        self.owner = owner
        self.size = len(owner)
        self.whole = primitives.address_of(owner)
        self.data = self.whole
        self.origin: Any = None

    def keep_structure_in(self, skeleton: memoryview) -> None:
        """Read the structure from `skeleton`, which the caller keeps alive and fills in `fetch`."""
        self.data = primitives.address_of(skeleton)

    def fetch(self, start: int, stop: int) -> int:
        """Make `data` valid from `start` to `stop` at least, and return where the valid bytes end."""
        return self.size

    def read(self, start: int, stop: int) -> bytes:
        if stop - start == self.size and type(self.owner) is bytes:
            return self.owner
        return primitives.bytes_at(self.whole, start, stop)

    def view(self, start: int, stop: int) -> memoryview:
        return memoryview(self.owner)[start:stop].toreadonly()

    def release(self, start: int, stop: int) -> None:
        """Say that a range will not be needed soon."""

    def blob(self, start: int, stop: int) -> Blob:
        return Blob(self, start, stop)


@cython.no_gc
@cython.cclass
class Blob:
    """A range of a buffer."""

    __slots__ = ("buffer", "start", "stop")

    def __init__(self, buffer: Buffer, start: int, stop: int) -> None:
        if not 0 <= start <= stop <= buffer.size:
            raise ValueError(f"bytes {start} to {stop} are not within a buffer of {buffer.size} bytes")
        self.buffer = buffer
        self.start = start
        self.stop = stop

    @staticmethod
    def of(contents: Any) -> Blob:
        """Share a contiguous bytes-like object, which must not change from now on."""
        if type(contents) is not bytes:
            view = memoryview(contents)
            contents = view.cast("B") if view.nbytes else b""
        return Blob(Buffer(contents), 0, len(contents))

    def __len__(self) -> int:
        return self.stop - self.start

    def slice(self, start: int, stop: int) -> Blob:
        if not 0 <= start <= stop <= len(self):
            raise ValueError(f"bytes {start} to {stop} are not within a range of {len(self)} bytes")
        return Blob(self.buffer, self.start + start, self.start + stop)

    def view(self) -> memoryview:
        return self.buffer.view(self.start, self.stop)

    def read(self) -> bytes:
        return self.buffer.read(self.start, self.stop)

    def release(self) -> None:
        self.buffer.release(self.start, self.stop)

    def parts(self) -> Iterator[Blob]:
        """Consecutive ranges of a few MiB, each released when the next is asked for."""
        for start in range(self.start, self.stop, _CHUNK):
            part = Blob(self.buffer, start, min(start + _CHUNK, self.stop))
            yield part
            part.release()

    def chunks(self) -> Iterator[memoryview]:
        """The views of `parts`."""
        for part in self.parts():
            yield part.view()

    def same_as(self, other: Blob) -> bool:
        if len(self) != len(other):
            return False
        if self.buffer is other.buffer and self.start == other.start:
            return True
        for mine, theirs in zip(self.chunks(), other.chunks(), strict=True):
            if not primitives.same_bytes(primitives.address_of(mine), 0, primitives.address_of(theirs), 0, len(mine)):
                return False
        return True


def address_for(buffer: Buffer, length: int) -> primitives.Address:
    """Where to read a payload, or a run of whole fields, of this length."""
    return buffer.data if length < LARGE else buffer.whole
