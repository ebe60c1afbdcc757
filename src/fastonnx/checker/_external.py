"""Whether a tensor's reference to external data is well formed, and its file holds that data."""

from __future__ import annotations

import re
from collections.abc import Iterator

from fastonnx._element_types import STRING, ElementType
from fastonnx._graph import quote
from fastonnx._proto import Blob, TensorProto
from fastonnx._storage import (
    DataFiles,
    Extent,
    ExternalDataError,
    MissingDataError,
    Reference,
    check_location,
    data_error,
    map_data_file,
    reference_origin,
)
from fastonnx.checker._problems import Problem, counted, error, warning
from fastonnx.checker._run import Run
from fastonnx.checker._sizes import LARGEST_COUNT, describe_contents

_USE_THE_PATH = "The tensor was not loaded from a file, so this is the current folder. Check the model by its path"


def external_data_problems(
    run: Run, tensor: TensorProto, element: ElementType, count: int, filled: list[str]
) -> Iterator[Problem]:
    """`filled` names the tensor's own data fields that are not empty."""
    if filled:
        yield error("external-data-entry-invalid", f"the data is marked as external, but {filled[0]} holds some too")
    elif element is STRING:
        yield error("tensor-data-field", "string data belongs in string_data, and cannot be external")
    else:
        try:
            yield from _reference_problems(run, tensor, element, count)
        except ExternalDataError as failure:
            cause = str(failure).removeprefix(str(data_error(tensor.name, "", "")))  # The path names the tensor.
            guessed = isinstance(failure, MissingDataError) and reference_origin(tensor) is None
            yield error(str(failure.code), cause, _USE_THE_PATH if guessed else None)


def is_in_container(run: Run, location: str) -> bool:
    """A `ModelContainer` keeps large tensors beside the model in memory, under names that start with `#`."""
    return location.startswith("#") and not run.from_file


def _reference_problems(run: Run, tensor: TensorProto, element: ElementType, count: int) -> Iterator[Problem]:
    reference = Reference.of(tensor)
    if is_in_container(run, reference.location):
        return
    check_location(reference.location, tensor.name)
    entries: dict[str, str] = {}
    for entry in tensor.external_data:
        if entries.setdefault(entry.key, entry.value) != entry.value:
            yield error("external-data-entry-invalid", f"external_data gives {quote(entry.key)} two values")
            return

    needed = element.byte_size(count)
    if needed > LARGEST_COUNT - (reference.offset or 0):
        yield error("external-data-out-of-range", "the data would end past the largest size that a file can have")
    elif reference.length not in (None, needed):
        length = counted(reference.length or 0, "byte")
        yield error(
            "external-data-out-of-range",
            f"its external data has {length}, but {describe_contents(tensor, element, count)} {needed:,}",
        )
    elif run.data_files:
        run.files = run.files or DataFiles()
        extent = run.files.locate(tensor)
        if run.checksums and "checksum" in entries:
            yield from _checksum_problems(run, entries["checksum"], extent, reference.location)


def _checksum_problems(run: Run, checksum: str | bytes, extent: Extent, location: str) -> Iterator[Problem]:
    """The specification asks for the SHA-1 of the whole file. That of the tensor's own bytes proves as much."""
    if not isinstance(checksum, str) or not re.fullmatch("[0-9a-fA-F]{40}", checksum):
        yield warning(
            "external-data-checksum-unknown", f"its checksum {quote(checksum)} is no SHA-1, so is not verified"
        )
        return
    contents = extent.file if isinstance(extent.file, Blob) else map_data_file(extent.file)
    if extent.file not in run.digests:
        run.digests[extent.file] = _sha1(contents)
    found = run.digests[extent.file]
    if checksum.lower() != found and checksum.lower() != _sha1(contents.slice(extent.start, extent.stop)):
        yield error(
            "external-data-checksum",
            f"its checksum is {checksum}, but the data file {quote(location)} has the SHA-1 {found}",
            "The file is damaged, or was changed after the model was written. Fetch it again",
        )


def _sha1(data: Blob) -> str:
    import hashlib

    digest = hashlib.sha1(usedforsecurity=False)
    for part in data.parts():
        digest.update(part.read())
    return digest.hexdigest()
