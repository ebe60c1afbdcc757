"""Reading the data of tensors that are stored outside their model."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fastonnx._proto import Blob, TensorProto
from fastonnx._storage.errors import (
    INVALID_LOCATION,
    MISSING_FILE,
    OUT_OF_RANGE,
    REPLACED_FILE,
    data_error,
    quoted,
)
from fastonnx._storage.locations import Folder
from fastonnx._storage.mapping import map_data
from fastonnx._storage.origin import Origin, note_mapping, reference_origin
from fastonnx._storage.reading import read_range
from fastonnx._storage.recognize import HEAD_BYTES, describe_placeholder
from fastonnx._storage.references import Reference, embed, sized_reference
from fastonnx._storage.system import open_to_read
from fastonnx._storage.versions import Version, require_unchanged, truncated

BaseDir = str | os.PathLike[str]


class Extent(NamedTuple):
    """A range of a data file, known to be within it."""

    file: str | Blob
    """The real path, or the contents if a save has replaced the file since the tensor was loaded."""
    start: int
    stop: int


class DataFiles:
    """Finds the data of many tensors, looking at each file once."""

    def __init__(self, base_dir: BaseDir | Folder | None = None) -> None:
        """Without `base_dir`, each tensor's data is in the folder that it was loaded from, else the current one."""
        self._base = base_dir if isinstance(base_dir, Folder) else Folder.at(base_dir) if base_dir else None
        self._found: dict[tuple[Origin | None, str], tuple[Folder, str | Blob, int]] = {}

    def locate(self, tensor: TensorProto) -> Extent:
        """Where the tensor's data is. Reads none of it. Raises `ExternalDataError`.

        A tensor without a `length` entry has the bytes that its type and shape call for, or else the rest of the file.
        """
        reference = sized_reference(tensor)
        key = reference_origin(tensor), reference.location
        if key not in self._found:
            self._found[key] = self._find(key[0], reference)
        folder, file, available = self._found[key]
        start, stop = reference.range_in(available)
        if stop > available:
            cause = _placeholder(file, available) or (
                f"is too short: it has {available:,} bytes, and the tensor is at {start:,} to {stop:,}"
            )
            raise data_error(tensor.name, f"{_describe(folder, reference)} {cause}", OUT_OF_RANGE)
        return Extent(file, start, stop)

    def _find(self, origin: Origin | None, reference: Reference) -> tuple[Folder, str | Blob, int]:
        name, location = reference.tensor_name, reference.location
        if origin is not None and self._base is not None and self._base.path != origin.folder.path:
            origin = None
        if origin is not None and location in origin.retained:
            return origin.folder, origin.retained[location], len(origin.retained[location])
        folder = origin.folder if origin else self._base or Folder.at(os.curdir)
        path = folder.resolve(location, name)
        try:
            with open_to_read(path) as file:
                version = Version.of(file.fileno())
        except (FileNotFoundError, NotADirectoryError):
            raise data_error(name, f"{_describe(folder, reference)} is missing", MISSING_FILE) from None
        except OSError as error:
            cause = f"{_describe(folder, reference)} cannot be read: {error.strerror}"
            raise data_error(name, cause, INVALID_LOCATION) from error
        if origin is not None and origin.is_stale(location, version):
            cause = f"{_describe(folder, reference)} has been replaced since the model was loaded. Load it again."
            raise data_error(name, cause, REPLACED_FILE)
        return folder, path, version.size


def external_blob(tensor: TensorProto, base_dir: BaseDir | None = None, *, mapped: bool = False) -> Blob:
    """The tensor's external bytes: mapped if `mapped` or if its model is, else read. See `DataFiles`."""
    return fetch([DataFiles(base_dir).locate(tensor)], mapped=mapped or _is_mapped(tensor))[0]


def load_tensors(tensors: Sequence[TensorProto], base_dir: BaseDir | Folder | None = None) -> None:
    """Give external tensors their data, mapped if their model is. If one fails, none is changed."""
    files = DataFiles(base_dir)
    blobs = fetch([files.locate(tensor) for tensor in tensors], mapped=any(map(_is_mapped, tensors)))
    for tensor, data in zip(tensors, blobs, strict=True):
        embed(tensor, data)


def fetch(extents: Sequence[Extent], *, mapped: bool) -> list[Blob]:
    """The bytes of each extent. Memory stays within the size of the files, however the extents overlap."""
    ranges: dict[str | Blob, set[tuple[int, int]]] = defaultdict(set)
    for file, start, stop in extents:
        ranges[file].add((start, stop))
    blobs = {file: _fetch_ranges(file, wanted, mapped) for file, wanted in ranges.items()}
    return [blobs[file][start, stop] for file, start, stop in extents]


def _fetch_ranges(source: str | Blob, ranges: set[tuple[int, int]], mapped: bool) -> dict[tuple[int, int], Blob]:
    if isinstance(source, Blob):
        return {span: source.slice(*span) for span in ranges}
    with open_to_read(source) as file:
        version = Version.of(file.fileno())
        if max(stop for _, stop in ranges) > version.size:
            raise truncated(source)
        if mapped:
            whole = map_data(file)
            note_mapping(source, whole.buffer)
            blobs = {span: whole.slice(*span) for span in ranges}
        elif sum(stop - start for start, stop in ranges) >= 0.92 * version.size:  # One read on all cores is fastest.
            whole = read_range(file, 0, version.size).blob(0, version.size)
            blobs = {span: whole.slice(*span) for span in ranges}
        else:
            blobs = {(start, stop): read_range(file, start, stop).blob(0, stop - start) for start, stop in ranges}
        require_unchanged(source, version, Version.of(file.fileno()))
    return blobs


def _is_mapped(tensor: TensorProto) -> bool:
    origin = reference_origin(tensor)
    return origin is not None and origin.mapped


def _describe(folder: Folder, reference: Reference) -> str:
    return f"the data file {quoted(reference.location)} in {folder.path}"


def _placeholder(file: str | Blob, size: int) -> str | None:
    if size == 0 or not isinstance(file, str):
        return None
    with open(file, "rb") as opened:
        description = describe_placeholder(opened.read(HEAD_BYTES), size)
    return description and description.replace("not the model", "not the data")
