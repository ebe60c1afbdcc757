"""Bytes that are produced a block at a time and kept on disk, for tensors that need not fit in memory."""

import io
import os
import tempfile
from contextlib import closing

from fastonnx._storage.mapping import map_data
from fastonnx._storage.writing import errors_naming, write_all
from fastonnx._wire import Blob


class Spool:
    """Collects tensors' data in a nameless file, which the system removes however the process ends."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        """Give the output's `folder` where there is one: the default, the temporary folder, may be in memory."""
        self._folder = tempfile.gettempdir() if folder is None else os.path.abspath(folder)
        with errors_naming(self._folder):
            self._file: io.FileIO = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        self._raw = io.FileIO(self._file.fileno(), "r+", closefd=False)  # On Windows the other is a named wrapper.

    def write(self, block: bytes | memoryview) -> None:
        """Append contiguous bytes."""
        with errors_naming(self._folder):
            write_all(self._raw, Blob.of(block).view())

    def write_at(self, offset: int, block: bytes | memoryview) -> None:
        """Put contiguous bytes at an offset, which may be past the end. One thread at a time may write."""
        self._raw.seek(offset)
        self.write(block)

    def finish(self) -> Blob:
        """All that was written, mapped. Assign it to a tensor's `raw_data`."""
        with closing(self._file), closing(self._raw):
            self._raw.seek(0)
            return map_data(self._raw)

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        self._raw.close()
        self._file.close()
