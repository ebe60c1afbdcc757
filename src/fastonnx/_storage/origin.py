"""Where a message was loaded from, so that tensors left unloaded can find their data later."""

import _thread
import os
import weakref
from collections.abc import Collection, Iterable
from contextlib import suppress

from fastonnx._proto import Blob, Message, TensorProto, origin_of
from fastonnx._storage.errors import ExternalDataError
from fastonnx._storage.locations import Folder
from fastonnx._storage.mapping import map_data_file, version_of


class Origin:
    """The file behind a buffer. It lives as long as any message decoded from that buffer."""

    def __init__(self, path: str, status: os.stat_result, *, format: str, mapped: bool) -> None:
        self.path = os.path.realpath(path)
        self.folder = Folder.of_model(path)
        self.format = format
        self.mapped = mapped
        self.has_data_files = False
        self.files: dict[str, tuple[str, os.stat_result]] = {}
        """The real path and the status, at load, of the file at each location that was left unloaded."""
        self.retained: dict[str, Blob] = {}
        """The former contents of each location that a save has replaced since."""
        self._version = version_of(status)

    def leave_unloaded(self, locations: Iterable[str]) -> None:
        """Note the data files that tensors still refer to. Those that cannot be read fail when they are needed."""
        for location in locations:
            with suppress(ExternalDataError, OSError):
                path = self.folder.resolve(location)
                self.files[location] = path, os.stat(path)
        if self.files:
            with _lock:
                _with_unloaded_data.add(self)

    def was_saved_over(self) -> bool:
        """Whether the path now holds another model than the one that was read."""
        try:
            return version_of(os.stat(self.path)) != self._version
        except OSError:
            return False

    def is_stale(self, location: str, status: os.stat_result) -> bool:
        """Whether the file now at `location`, which has this `status`, belongs to a later save of the model."""
        if location not in self.files:
            return False
        return not os.path.samestat(self.files[location][1], status) and self.was_saved_over()


_with_unloaded_data: weakref.WeakSet[Origin] = weakref.WeakSet()
_lock = _thread.RLock()  # Importing threading takes as long as mapping a model.


def file_origin(message: Message) -> Origin | None:
    origin = origin_of(message)
    return origin if isinstance(origin, Origin) else None


def reference_origin(tensor: TensorProto) -> Origin | None:
    """The file that a tensor's reference was read from. One that was set afterwards has none."""
    return file_origin(tensor.external_data[0]) if tensor.external_data else None


def retain(paths: Collection[str]) -> None:
    """Call before replacing or removing files: unloaded tensors keep the contents that their offsets describe."""
    with _lock:
        for origin in list(_with_unloaded_data):
            for location, (path, _) in origin.files.items():
                if path in paths and location not in origin.retained:
                    with suppress(FileNotFoundError):
                        if not origin.is_stale(location, os.stat(path)):
                            origin.retained[location] = map_data_file(path)
