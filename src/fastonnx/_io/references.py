"""What a save needs to know of the data files that exist already."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from fastonnx._errors import DecodeError
from fastonnx._io.formats import PROTOBUF
from fastonnx._io.loading import load_model
from fastonnx._proto import ModelProto, TensorProto
from fastonnx._storage import (
    REPLACED_FILE,
    DataFiles,
    Extent,
    ExternalDataError,
    Folder,
    Origin,
    Reference,
    Version,
    external_tensors,
    file_origin,
    location_of,
    reference_origin,
    sized_reference,
)
from fastonnx.serialization import registry

_EXTENSION = ".onnx"


def references_in(path: str, format: str) -> dict[str, list[Reference]]:
    """The references of the model at `path`, by the real paths of their files. Empty if it holds no model.

    The model is not kept: a folder can have more of them than a process may have open.
    """
    if not os.path.isfile(path):
        return {}
    try:
        tensors = external_tensors(load_model(path, format, load_external_data=False, mmap=True))
    except DecodeError:
        return {}
    by_location: dict[str, list[Reference]] = defaultdict(list)
    for tensor in tensors:
        references = by_location[location_of(tensor)]
        with suppress(ExternalDataError):
            references.append(sized_reference(tensor))
    folder = Folder.of_model(path)
    found: dict[str, list[Reference]] = defaultdict(list)
    for location, referring in by_location.items():
        with suppress(ExternalDataError):
            found[folder.resolve(location)] += referring
    return dict(found)


def references_of_others(model: ModelProto, path: str) -> dict[str, list[Reference]]:
    """`references_in` for the models that must survive a save of `model` to `path`: its source and its neighbours."""
    found: dict[str, list[Reference]] = defaultdict(list)
    for _, references in _other_models(path, file_origin(model), _models_beside(path)):
        for data_file, referring in references.items():
            found[data_file] += referring
    return dict(found)


def refuse_data_file(model: ModelProto, path: str) -> None:
    """Raises `ValueError` if saving to `path` would destroy the weights of the model's source or of a neighbour."""
    if not os.path.isfile(path):
        return
    origin = file_origin(model)
    # Replacing a model is the usual case, and should not have to read the folder.
    is_named_as_model = registry.get_format_from_file_extension(os.path.splitext(path)[1]) is not None
    neighbours = [] if is_named_as_model else _models_beside(path)
    for other, references in _other_models(path, origin if origin and origin.has_data_files else None, neighbours):
        if os.path.realpath(path) in references:
            raise ValueError(f"{path} holds the weights of {other}. Save the model under another name.")


def holds_model(path: str) -> bool:
    """Whether `path` is a `.onnx` file with a graph in it."""
    if not path.lower().endswith(_EXTENSION) or not os.path.isfile(path):
        return False
    try:
        return load_model(path, PROTOBUF, load_external_data=False, mmap=True).HasField("graph")
    except DecodeError:
        return False


def _other_models(
    path: str, source: Origin | None, neighbours: Iterable[str]
) -> Iterator[tuple[str, dict[str, list[Reference]]]]:
    """Each of these models that is not the file at `path`, with its `references_in`."""
    formats = dict.fromkeys(neighbours, PROTOBUF) | ({source.path: source.format} if source else {})
    for other, format in formats.items():
        if os.path.realpath(other) != os.path.realpath(path):
            try:
                references = references_in(other, format)
            except (PermissionError, FileNotFoundError):  # It is someone else's, or has just been removed.
                continue
            yield other, references


def _models_beside(path: str) -> list[str]:
    name = os.path.basename(path)
    try:
        with os.scandir(Folder.of_model(path).path) as entries:
            models = (entry.path for entry in entries if entry.name.lower().endswith(_EXTENSION) and entry.name != name)
            return sorted(models)
    except PermissionError:  # A folder can be writable without being readable.
        return []


def known_sources(tensors: Iterable[TensorProto], target: Folder) -> list[Extent | None]:
    """Where the data of each tensor is, if its reference was loaded from a folder that has the data.

    Raises `ExternalDataError` if the data has gone, and in the `target` folder the reference would mean another file.
    """
    files = DataFiles()
    extents: list[Extent | None] = []
    for tensor in tensors:
        origin = reference_origin(tensor)
        try:
            extents.append(files.locate(tensor) if origin and location_of(tensor) in origin.files else None)
        except ExternalDataError as error:
            if error.code == REPLACED_FILE or (origin and _means_another_file(origin, location_of(tensor), target)):
                raise
            extents.append(None)
    return extents


def _means_another_file(origin: Origin, location: str, target: Folder) -> bool:
    path, known, _ = origin.files[location]
    try:
        there = target.resolve(location)
        found = Version.of(there)
    except OSError:
        return False
    return there != path and (found.size, found.modified) != (known.size, known.modified)  # A move keeps these.
