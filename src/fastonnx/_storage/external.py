"""Reading the data of tensors that are stored outside their model."""

import io
import os
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._proto import Blob, Message, TensorProto, find_messages
from fastonnx._storage.errors import (
    INVALID_ENTRY,
    INVALID_LOCATION,
    MISSING_FILE,
    OUT_OF_RANGE,
    REPLACED_FILE,
    data_error,
    quoted,
)
from fastonnx._storage.locations import Folder
from fastonnx._storage.mapping import map_data
from fastonnx._storage.origin import Origin, reference_origin
from fastonnx._storage.reading import read_range, regular_size, truncated
from fastonnx._storage.recognize import HEAD_BYTES, describe_placeholder

BaseDir = str | os.PathLike[str]


class Reference(NamedTuple):
    """What a tensor's `external_data` entries say."""

    tensor_name: str
    location: str
    offset: int | None
    length: int | None

    @classmethod
    def of(cls, tensor: TensorProto) -> "Reference":
        """Raises `ExternalDataError` if there is no location, or the offset or length is not a number."""
        entries = {entry.key: entry.value for entry in tensor.external_data}
        name = tensor.name
        if "location" not in entries:
            raise data_error(name, "its data is external, but it has no location", INVALID_ENTRY)
        offset = parse_count(entries.get("offset"), "offset", name)
        length = parse_count(entries.get("length"), "length", name)
        return cls(name, os.fsdecode(entries["location"]), offset, length)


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
        reference = Reference.of(tensor)
        key = reference_origin(tensor), reference.location
        if key not in self._found:
            self._found[key] = self._find(key[0], reference)
        folder, file, available = self._found[key]
        start = reference.offset or 0
        length = declared_size(tensor) if reference.length is None else reference.length
        stop = max(start, available) if length is None else start + length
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
            with io.FileIO(path) as file:
                status = os.fstat(file.fileno())
        except (FileNotFoundError, NotADirectoryError):
            raise data_error(name, f"{_describe(folder, reference)} is missing", MISSING_FILE) from None
        except OSError as error:
            cause = f"{_describe(folder, reference)} cannot be read: {error.strerror}"
            raise data_error(name, cause, INVALID_LOCATION) from error
        if origin is not None and origin.is_stale(location, status):
            cause = f"{_describe(folder, reference)} has been replaced since the model was loaded. Load it again."
            raise data_error(name, cause, REPLACED_FILE)
        return folder, path, status.st_size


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
    with io.FileIO(source) as file:
        size = regular_size(file)
        if max(stop for _, stop in ranges) > size:
            raise truncated(source)
        if mapped:
            whole = map_data(file)
        elif sum(stop - start for start, stop in ranges) >= 0.92 * size:  # One read on all cores is the fastest.
            whole = read_range(file, 0, size).blob(0, size)
        else:
            return {(start, stop): read_range(file, start, stop).blob(0, stop - start) for start, stop in ranges}
    return {span: whole.slice(*span) for span in ranges}


def declared_size(tensor: TensorProto) -> int | None:
    """The bytes of `raw_data` that the tensor's type and shape call for; None if they do not say."""
    element = ELEMENT_TYPES.get(tensor.data_type)
    if element is None or not element.bits or tensor.HasField("segment") or min(tensor.dims, default=0) < 0:
        return None
    count = 1
    for dim in tensor.dims:
        count = min(count * dim, 2**66)  # No file is this large, and the product of many dimensions stays cheap.
    return element.byte_size(count)


def external_tensors(root: Message) -> list[TensorProto]:
    """The live tensors below `root` that are marked as external, wherever they are."""
    found = find_messages(root, TensorProto, having="data_location")
    return [tensor for tensor in found if tensor.data_location == TensorProto.EXTERNAL]


def location_of(tensor: TensorProto) -> str:
    """The tensor's location, unchecked; empty if it has none."""
    return os.fsdecode({entry.key: entry.value for entry in tensor.external_data}.get("location", ""))


def embed(tensor: TensorProto, data: Blob) -> None:
    """Make `data` the tensor's own `raw_data`, without a copy."""
    tensor.raw_data = data  # type: ignore[assignment]  # that it takes a Blob is private
    tensor.data_location = TensorProto.DEFAULT
    tensor.ClearField("external_data")


def refer(tensor: TensorProto, **entries: object) -> None:
    """Mark the tensor as external, with those of `entries` that are not None."""
    tensor.ClearField("external_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        if value is not None:
            tensor.external_data.add(key=key, value=str(value))


def parse_count(text: str | None, key: str, tensor_name: str) -> int | None:
    if text is None:
        return None
    if text.isascii() and text.isdigit() and len(text) < 64 and int(text) < 2**63:
        return int(text)
    cause = f"its external data {key} must be a non-negative 64-bit integer, not {quoted(text[:40])}"
    raise data_error(tensor_name, cause, INVALID_ENTRY)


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
