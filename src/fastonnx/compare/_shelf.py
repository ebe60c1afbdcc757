"""Keeping values for a later pass, on disk once they are many."""

import os
import pickle
import tempfile
import weakref
from typing import Any

_IN_MEMORY_BYTES = 1 << 24


class Shelf:
    """Its file has no name, and goes when the shelf does."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, prefix="fastonnx-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, value: Any) -> int:
        """Returns the position to `read`."""
        position = self._file.seek(0, os.SEEK_END)
        pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
        return position

    def read(self, position: int) -> Any:
        self._file.seek(position)
        return pickle.load(self._file)
