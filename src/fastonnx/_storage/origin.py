"""Where a message was loaded from, so that tensors left unloaded can find their data later."""

import _thread
import os
import weakref
from collections.abc import Collection, Iterable
from contextlib import suppress

from fastonnx._proto import Blob, Buffer, Message, TensorProto, origin_of
from fastonnx._storage.errors import ExternalDataError
from fastonnx._storage.locations import Folder
from fastonnx._storage.mapped_bytes import Mapping
from fastonnx._storage.mapping import map_data_file
from fastonnx._storage.references import embed, sized_reference
from fastonnx._storage.versions import SeenFile, Version


class Origin:
    """The file behind a buffer. It lives as long as any message decoded from that buffer."""

    def __init__(self, path: str, folder: Folder, version: Version, *, format: str, mapped: bool) -> None:
        self.path = path
        self.folder = folder
        self.format = format
        self.mapped = mapped
        self.has_data_files = False
        self.files: dict[str, SeenFile] = {}
        """The file at each location that was left on disk."""
        self.retained: dict[str, Blob] = {}
        """The former contents of each location that a save has replaced since."""
        self._version = version
        self._own_mapping: weakref.ref[Mapping] | None = None
        self._data_mappings: dict[str, Mapping | None] = {}

    @classmethod
    def attach(cls, contents: Buffer, path: str, version: Version, *, format: str, mapped: bool) -> None:
        """Note on a buffer the file that it holds."""
        origin = cls(os.path.realpath(path), Folder.of_model(path), version, format=format, mapped=mapped)
        if isinstance(contents, Mapping):
            origin._own_mapping = weakref.ref(contents)
        contents.origin = origin

    def leave_on_disk(self, locations: Iterable[str]) -> None:
        """Note the data files that tensors still depend on. Those that cannot be read fail when they are needed."""
        for location in locations:
            with suppress(ExternalDataError, OSError):
                self.files[location] = SeenFile.at(self.folder.resolve(location))
        self._register()

    def _register(self) -> None:
        if self.mapped:
            self._data_mappings = dict.fromkeys(file.path for file in self.files.values())
        if self.files:
            with _lock:
                _with_data_on_disk.add(self)

    def mappings(self) -> list[Mapping]:
        """The model's file and its data files, as far as they have been mapped."""
        own = self._own_mapping() if self._own_mapping else None
        return [mapping for mapping in (own, *self._data_mappings.values()) if mapping is not None]

    def was_saved_over(self) -> bool:
        """Whether the path now holds another model than the one that was read."""
        try:
            return Version.of(self.path) != self._version
        except OSError:
            return False

    def is_stale(self, location: str, now: Version) -> bool:
        """Whether the file at `location`, which is `now` at this version, may belong to another model."""
        if location not in self.files or self.files[location].is_intact(now):
            return False
        # A neighbour's save keeps this model's bytes in their places, but only if it finds the model.
        return self.was_saved_over() or not os.path.exists(self.path)

    def make_portable(self, tensor: TensorProto) -> None:
        """Give a tensor its data if only this process still has it. Pickling calls this on a copy."""
        with suppress(ExternalDataError):
            reference = sized_reference(tensor)
            if (contents := self.retained.get(reference.location)) is not None:
                start, stop = reference.range_in(len(contents))
                if stop <= len(contents):
                    embed(tensor, contents.slice(start, stop))

    def __reduce__(self) -> tuple[object, ...]:
        files = {location: (file.path, tuple(file.version), file.sample) for location, file in self.files.items()}
        return restore_origin, (self.path, tuple(self.folder), tuple(self._version), self.format, self.mapped, files)


def restore_origin(
    path: str,
    folder: tuple[str, str],
    version: tuple[int, int, int],
    format: str,
    mapped: bool,
    files: dict[str, tuple[str, tuple[int, int, int], int]],
) -> Origin:
    """Stored pickles call this function, so its module, name and parameters are fixed."""
    origin = Origin(path, Folder(*folder), Version(*version), format=format, mapped=mapped)
    origin.has_data_files = True
    origin.files = {location: SeenFile(at, Version(*seen), sample) for location, (at, seen, sample) in files.items()}
    origin._register()
    return origin


_with_data_on_disk: weakref.WeakSet[Origin] = weakref.WeakSet()
_lock = _thread.RLock()  # Importing threading takes as long as mapping a model.


def file_origin(message: Message) -> Origin | None:
    origin = origin_of(message)
    return origin if isinstance(origin, Origin) else None


def reference_origin(tensor: TensorProto) -> Origin | None:
    """The file that a tensor's reference was read from. One that was set afterwards has none."""
    return file_origin(tensor.external_data[0]) if tensor.external_data else None


def note_mapping(path: str, contents: Buffer) -> None:
    """Tell the mapped models that use a data file of its mapping, so that saving what was made from them checks it."""
    if isinstance(contents, Mapping):
        with _lock:
            for origin in list(_with_data_on_disk):
                if origin._data_mappings.get(path, contents) is None:
                    origin._data_mappings[path] = contents


def retain(paths: Collection[str]) -> None:
    """Call before replacing or removing files: unloaded tensors keep the contents that their offsets describe."""
    with _lock:
        for origin in list(_with_data_on_disk):
            for location, (path, _, _) in origin.files.items():
                if path in paths and location not in origin.retained:
                    with suppress(FileNotFoundError):
                        if not origin.is_stale(location, Version.of(path)):
                            origin.retained[location] = map_data_file(path)
