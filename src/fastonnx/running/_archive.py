"""Writing values to a .npz file as they come."""

import io
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastonnx._graph import printable
from fastonnx._storage import Spool, is_stream, write_file
from fastonnx.compare import exchanged


@contextmanager
def archive_at(path: str) -> Iterator[Callable[[str, Any], None]]:
    """Gives `save(name, value)`. The file is replaced when the block ends, and not at all if it raises."""
    with Spool(None if is_stream(path) else os.path.dirname(os.path.abspath(path))) as spool:
        with zipfile.ZipFile(_Appender(spool), "w") as archive:
            saved: set[str] = set()

            def save(name: str, value: Any) -> None:
                for key, array in _arrays(printable(name), value):
                    if key not in saved:
                        saved.add(key)
                        with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                            np.lib.format.write_array(member, array, allow_pickle=False)

            yield save
        write_file(path, [spool.finish()])


class _Appender(io.RawIOBase):
    def __init__(self, spool: Spool) -> None:
        self._spool = spool

    def write(self, data: Any) -> int:
        self._spool.write(bytes(data))
        return memoryview(data).nbytes


def _arrays(name: str, value: Any) -> Iterator[tuple[str, np.ndarray[Any, Any]]]:
    """In forms that numpy reads without pickle."""
    if isinstance(value, dict):
        yield f"{name}/keys", np.array(list(value))
        yield f"{name}/values", np.array(list(value.values()))
    elif isinstance(value, list):
        for number, member in enumerate(value):
            yield from _arrays(f"{name}/{number}", member)
    elif value is not None:
        yield name, value.astype(str) if value.dtype.hasobject else exchanged(value)
