"""What a save needs to know of the data files that exist already."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from fastonnx._errors import DecodeError
from fastonnx._io.formats import PROTOBUF
from fastonnx._io.loading import load_model
from fastonnx._limits import MAX_NEIGHBOUR_MODELS
from fastonnx._proto import ModelProto, TensorProto
from fastonnx._storage.errors import REPLACED_FILE, ExternalDataError
from fastonnx._storage.external import (
    DataFiles,
    Extent,
    external_tensors,
    location_of,
)
from fastonnx._storage.locations import Folder
from fastonnx._storage.origin import file_origin, reference_origin


def references_in(path: str, format: str) -> dict[str, list[TensorProto]]:
    """The external tensors of the model at `path`, by the real paths of their files. Empty if it holds no model."""
    if not os.path.isfile(path):
        return {}
    try:
        tensors = external_tensors(load_model(path, format, load_external_data=False, mmap=True))
    except DecodeError:
        return {}
    by_location = defaultdict(list)
    for tensor in tensors:
        by_location[location_of(tensor)].append(tensor)
    folder = Folder.of_model(path)
    found: dict[str, list[TensorProto]] = defaultdict(list)
    for location, referring in by_location.items():
        with suppress(ExternalDataError):
            found[folder.resolve(location)] += referring
    return dict(found)


def references_of_others(model: ModelProto, path: str) -> dict[str, list[TensorProto]]:
    """`references_in` for the models that must survive a save of `model` to `path`: its source and its neighbours."""
    target = os.path.realpath(path)
    formats = dict.fromkeys(_models_beside(path), PROTOBUF)
    if origin := file_origin(model):
        formats[origin.path] = origin.format
    found: dict[str, list[TensorProto]] = defaultdict(list)
    for other, format in formats.items():
        if os.path.realpath(other) != target:
            with suppress(PermissionError, FileNotFoundError):  # It is someone else's, or has just been removed.
                for data_file, tensors in references_in(other, format).items():
                    found[data_file] += tensors
    return dict(found)


def _models_beside(path: str) -> list[str]:
    try:
        with os.scandir(Folder.of_model(path).path) as entries:
            models = (e for e in entries if e.name.lower().endswith(".onnx") and e.name != os.path.basename(path))
            return sorted(entry.path for entry in islice(models, MAX_NEIGHBOUR_MODELS))
    except PermissionError:  # A folder can be writable without being readable.
        return []


def refuse_own_data_file(model: ModelProto, path: str) -> None:
    """Raises `ValueError` if saving to `path` would destroy the weights of the file that the model came from."""
    origin = file_origin(model)
    if origin and origin.has_data_files and os.path.isfile(path):
        target = os.path.realpath(path)
        if target != origin.path and target in references_in(origin.path, origin.format):
            raise ValueError(f"{path} holds the weights of {origin.path}. Save the model under another name.")


def known_sources(tensors: Iterable[TensorProto]) -> list[Extent | None]:
    """Where the data of each tensor is, if its reference was loaded from a folder that has the data."""
    files = DataFiles()
    extents: list[Extent | None] = []
    for tensor in tensors:
        origin = reference_origin(tensor)
        try:
            extents.append(files.locate(tensor) if origin and location_of(tensor) in origin.files else None)
        except ExternalDataError as error:
            if error.code == REPLACED_FILE:
                raise
            extents.append(None)
    return extents
