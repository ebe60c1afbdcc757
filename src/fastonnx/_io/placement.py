"""Decides, for one save, which tensors go to which data files."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from functools import cache, cached_property
from typing import NamedTuple

from fastonnx._io.references import holds_model, known_sources, references_in, references_of_others
from fastonnx._io.weights import movable_weights, take_typed_data
from fastonnx._proto import Blob, ModelProto, TensorProto, field_blob, field_length, find_messages
from fastonnx._storage import (
    INVALID_LOCATION,
    DataFile,
    DataFiles,
    ExternalDataError,
    FileNames,
    Folder,
    Reference,
    all_tensors,
    data_error,
    external_tensors,
    fetch,
    file_origin,
    initializer_tensors,
    is_placeholder,
    is_plain_data_name,
    is_staged,
    location_of,
    map_data_file,
    quoted,
    refer,
    reference_origin,
    shard_location,
)

DEFAULT_THRESHOLD = 1024

_REFERENCE_BYTES = 512  # More than the entries that take the place of a tensor's data, with a file name of any length.


class WeightLayout(NamedTuple):
    """How the caller wants the weights stored."""

    external: bool = False
    file_per_tensor: bool = False
    location: str | None = None
    threshold: int = DEFAULT_THRESHOLD
    attributes: bool = False
    all_weights: bool = False
    """Move the values of Constant nodes too, and numbers in `float_data` and its kin as well as `raw_data`."""
    shard_size: int | None = None


class _Move(NamedTuple):
    """A tensor whose data this save writes. Without a location it goes where the layout says."""

    tensor: TensorProto
    data: Blob
    location: str | None = None
    offset: int | None = None


class Placement:
    """The data files of a save, and a copy of the model that refers to them. Writes nothing.

    A reference to data that is not loaded stays as it is wherever that can be right: its file is left alone if it is
    in the target folder, and copied there if not. Otherwise its data moves, as that of a loaded tensor does.
    """

    def __init__(self, model: ModelProto, path: str, format: str, layout: WeightLayout, limit: int | None) -> None:
        """With a `limit`, tensors move to data files until the model file has no more bytes than that."""
        self._model = copy(model)
        self._path, self._format, self._layout = path, format, layout
        self._folder = Folder.of_model(path)
        # A location is text in the model, so it cannot have the bytes of a file name that is not UTF-8.
        self._location = layout.location or os.fsencode(os.path.basename(path)).decode(errors="replace") + ".data"
        self._paths: dict[str, str] = {}
        self._moves: list[_Move] = []
        self._files: dict[str, DataFile] = {}
        self._placed: list[tuple[TensorProto, DataFile, int, int]] = []
        # By the real path that their references mean in the target folder; with the data if its source is known.
        self._staying: dict[str, list[tuple[TensorProto, Blob | None]]] = defaultdict(list)
        self._copies: dict[str, DataFile] = {}
        self._mapped = cache(map_data_file)
        self.warning: str | None = None

        if layout.external and layout.all_weights:
            self._take(movable_weights(self._model), layout.threshold, typed_fields=True)
        elif layout.external:
            tensors = all_tensors(self._model) if layout.attributes else initializer_tensors(self._model)
            self._take(tensors, layout.threshold, typed_fields=False)
        self._sort_references()
        if limit is not None and self._model_size() > limit:
            self._shrink(limit)
        self._place()

    def files(self) -> list[DataFile]:
        return list((self._copies | self._files).values())

    def model_at(self, locations: Mapping[DataFile, str]) -> ModelProto:
        """The model, referring to its data files at these locations."""
        for tensor, file, offset, length in self._placed:
            refer(tensor, location=locations[file], offset=offset, length=length)
        return self._model

    def obsolete(self) -> set[str]:
        """The shards of the model being replaced that come after the last of the new one."""
        found = set()
        index = 1
        with suppress(ExternalDataError):
            while self._real_path(self._location) in self._files:
                path = self._real_path(shard_location(self._location, index))
                if path not in self._files and not os.path.exists(path):
                    break
                if path not in self._files and path not in self._staying and path not in self._others_references:
                    found.add(path)
                index += 1
        return found and found & self._old_references.keys()

    def _take(self, tensors: Iterable[TensorProto], threshold: int, typed_fields: bool) -> None:
        for tensor in tensors:
            if tensor.HasField("raw_data"):
                if field_length(tensor, "raw_data") >= threshold:
                    self._move(tensor, field_blob(tensor, "raw_data"))
            elif typed_fields and (data := take_typed_data(tensor, threshold)):
                self._move(tensor, data)

    def _move(self, tensor: TensorProto, data: Blob, location: str | None = None, offset: int | None = None) -> None:
        tensor.ClearField("raw_data")
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
        self._moves.append(_Move(tensor, data, location, offset))

    def _sort_references(self) -> None:
        """Of the tensors that are marked as external, move some and let the others stay."""
        unloaded = []
        for tensor in external_tensors(self._model):
            if not tensor.HasField("raw_data"):
                unloaded.append(tensor)
            # Only the caller may name a file to replace, not a model that was read.
            elif reference_origin(tensor) or is_placeholder((reference := Reference.of(tensor)).location):
                self._move(tensor, field_blob(tensor, "raw_data"))
            else:
                self._move(tensor, field_blob(tensor, "raw_data"), reference.location, reference.offset)

        sources = known_sources(unloaded, self._folder)
        blobs = iter(fetch([extent for extent in sources if extent], mapped=True))
        may_stay: dict[tuple[str | Blob, str], bool] = {}
        for tensor, extent in zip(unloaded, sources, strict=True):
            location = location_of(tensor)
            data = next(blobs) if extent else None
            if extent and data is not None:
                if (extent.file, location) not in may_stay:
                    may_stay[extent.file, location] = not self._layout.external and self._bring(extent.file, location)
                if not may_stay[extent.file, location]:
                    self._move(tensor, data)
                    continue
            with suppress(ExternalDataError):  # A location that is not allowed is no file that a save could harm.
                self._staying[self._real_path(location)].append((tensor, data))

    def _bring(self, source: str | Blob, location: str) -> bool:
        """See to it that `location` in the target folder has the contents of `source`, if nothing is in the way."""
        try:
            path = self._real_path(location)
        except ExternalDataError:
            return False
        if is_staged(path) or path == os.path.realpath(self._path):
            return False
        if path == source:
            return True
        contents = source if isinstance(source, Blob) else self._mapped(source)
        if path in self._copies:
            return contents.same_as(self._copies[path].parts[0][1])
        if os.path.exists(path):
            return contents.same_as(self._mapped(path))
        if not is_plain_data_name(location):
            return False
        self._copies[path] = DataFile(location, path)
        self._copies[path].append(contents)
        return True

    def _model_size(self) -> int:
        return self._model.ByteSize() + _REFERENCE_BYTES * len(self._moves)

    def _shrink(self, limit: int) -> None:
        problem = f"{self._path} would have {self._model.ByteSize():,} bytes, and runtimes cannot read more than 2 GiB"
        moved = len(self._moves)
        self._take(movable_weights(self._model), DEFAULT_THRESHOLD, typed_fields=True)
        if self._model_size() > limit:
            self._take(find_messages(self._model, TensorProto), DEFAULT_THRESHOLD, typed_fields=True)
        if self._model.ByteSize() > limit:
            self.warning = f"{problem}. Too little of it is in tensors that can be external, so only fastonnx can."
        elif len(self._moves) > moved:
            self.warning = f"{problem}, so its weights are saved as external data. Keep {self._location} beside it."

    def _place(self) -> None:
        names = FileNames(self._is_free)
        shards = (shard_location(self._location, index) for index in itertools.count())
        shard = next(shards)
        # Tensors that ask for an offset come first, in the order of their offsets.
        self._moves.sort(key=lambda move: (move.offset is None, move.offset or 0))
        for tensor, data, location, offset in self._moves:
            if location is None and self._layout.file_per_tensor:
                location = names.for_tensor(tensor.name)
            elif location is None:
                while not self._file(shard, tensor).has_room(data, self._layout.shard_size):
                    shard = next(shards)
                location = shard
            self._append(self._file(location, tensor), tensor, data, offset)

    def _append(self, file: DataFile, tensor: TensorProto, data: Blob, offset: int | None = None) -> None:
        self._placed.append((tensor, file, file.append(data, offset, tensor.name), len(data)))

    def _file(self, location: str, first: TensorProto) -> DataFile:
        """The new file at a location. It starts with whatever others need of the file that it replaces."""
        path = self._real_path(location, first.name)
        if path in self._files:
            return self._files[path]
        if path == os.path.realpath(self._path) or is_staged(path) or path == self._source_path or holds_model(path):
            raise data_error(first.name, f"the location {quoted(location)} is taken by a model", INVALID_LOCATION)
        file = self._files[path] = DataFile(location, path)
        staying = self._staying.get(path, [])
        for reference in self._others_references.get(path, []) if os.path.exists(path) else []:
            old = self._mapped(path)
            start, stop = reference.range_in(len(old))
            if stop <= len(old):
                file.keep(start, old.slice(start, stop), reference.tensor_name)
        here = DataFiles(self._folder)
        for tensor in (tensor for tensor, data in staying if data is None):
            try:
                source, start, stop = here.locate(tensor)
            except ExternalDataError as error:
                error.args = (f"{error}, and this save would write other data there. Load the tensor's data first.",)
                raise
            old = source if isinstance(source, Blob) else self._mapped(source)
            file.keep(start, old.slice(start, stop), tensor.name)
        for tensor, data in staying:
            if data is not None:
                self._append(file, tensor, data)
        return file

    def _is_free(self, location: str) -> bool:
        """Whether a file that is named after a tensor would replace nothing but the old model's data."""
        path = os.path.join(self._folder.path, location)
        if location == os.path.basename(self._path):
            return False
        return not os.path.lexists(path) or os.path.realpath(path) in self._old_references

    def _real_path(self, location: str, tensor_name: str | None = None) -> str:
        if location not in self._paths:
            self._paths[location] = self._folder.resolve(location, tensor_name)
        return self._paths[location]

    @cached_property
    def _old_references(self) -> dict[str, list[Reference]]:
        return references_in(self._path, self._format)

    @cached_property
    def _source_path(self) -> str | None:
        """The file that the model was loaded from, unless this save replaces it."""
        origin = file_origin(self._model)
        return None if origin is None or origin.path == os.path.realpath(self._path) else origin.path

    @cached_property
    def _others_references(self) -> dict[str, list[Reference]]:
        return references_of_others(self._model, self._path)
