"""Streams bytes to files in constant memory."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from fastonnx._proto import Blob
from fastonnx._storage.system import flush_to_disk, reserve

Progress = Callable[[int, int], object]
"""Called with the bytes written so far and the total."""

_BUFFER_BYTES = 2**18


class FileWriter:
    """Writes the files of one save and reports on them together."""

    def __init__(self, total: int = 0, progress: Progress | None = None) -> None:
        self._done = 0
        self._total = total
        self._progress = progress

    def write(self, file: IO[bytes], pieces: Iterable[Blob]) -> None:
        # Only io's own classes promise to take a memoryview and not to keep it.
        takes_views = type(file).__module__ == "_io"
        for piece in pieces:
            # Mapping and releasing pages costs more than copying a small piece.
            for chunk in piece.chunks() if len(piece) > _BUFFER_BYTES else [piece.read()]:
                if isinstance(chunk, memoryview) and type(file) is io.BufferedWriter:
                    # If the source is truncated meanwhile, the system reports it, but a copy to the buffer is fatal.
                    file.flush()
                    write_all(file.raw, chunk)
                else:
                    write_all(file, chunk if takes_views else bytes(chunk))
                self._done += len(chunk)
                if self._progress:
                    self._progress(self._done, self._total)

    def create(
        self, path: str, parts: Iterable[tuple[int | None, Blob]], *, durable: bool, like: os.stat_result | None = None
    ) -> None:
        """Write a new file, with the owner and permissions of `like` if that is given.

        Each part starts at its offset, or after the part before if that is None.
        """
        with open(path, "xb", buffering=_BUFFER_BYTES) as file:
            if like is not None:
                _copy_access(like, file.fileno())
            end = 0
            for offset, data in parts:
                if offset is not None and offset != end:
                    end = file.seek(offset)
                    if not len(data) and offset > os.fstat(file.fileno()).st_size:
                        file.truncate()  # Seeking alone does not extend a file.
                if len(data) > _BUFFER_BYTES:
                    reserve(file.fileno(), end, len(data))
                self.write(file, [data])
                end += len(data)
            if durable:
                file.flush()
                flush_to_disk(file.fileno())


@contextmanager
def errors_naming(path: str) -> Iterator[None]:
    """Report the system's errors against the file that the caller asked for, not a temporary one or none."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, path) from None


def _copy_access(status: os.stat_result, descriptor: int) -> None:
    if sys.platform != "win32":
        for owner in (status.st_uid, -1):  # Only root may give a file away, but others may keep its group.
            with suppress(OSError):
                os.fchown(descriptor, owner, status.st_gid)
        with suppress(OSError):
            os.fchmod(descriptor, status.st_mode & 0o777)


def write_all(file: IO[bytes], data: bytes | memoryview) -> None:
    written: int | None = file.write(data)
    # An unbuffered file may take only a part.
    while isinstance(file, io.RawIOBase) and written != len(data):
        if written is None:
            raise BlockingIOError("cannot save to a non-blocking file")
        data = data[written:]
        written = file.write(data)
