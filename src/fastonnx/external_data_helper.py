"""Tensors whose data is stored outside the model file. `load` and `save` cover the usual cases by themselves."""

import os
import warnings

from fastonnx._foreign import refuse_foreign
from fastonnx._proto import (
    ModelProto,
    TensorProto,
    field_blob,
    field_length,
)
from fastonnx._storage import (
    ALIGNMENT,
    OUT_OF_RANGE,
    BaseDir,
    FileNames,
    FileWriter,
    Folder,
    Reference,
    all_tensors,
    appending,
    attribute_tensors,
    check_location,
    data_error,
    embed,
    errors_naming,
    external_tensors,
    initializer_tensors,
    load_tensors,
    may_follow,
    next_offset,
    parse_count,
    placeholder_location,
    quoted,
    refer,
)

__all__ = [
    "ExternalDataInfo",
    "convert_model_from_external_data",
    "convert_model_to_external_data",
    "load_external_data_for_model",
    "load_external_data_for_tensor",
    "remove_external_data_field",
    "save_external_data",
    "set_external_data",
    "uses_external_data",
    "write_external_data_tensors",
]

_KEYS = {"location", "offset", "length", "checksum", "basepath"}


class ExternalDataInfo:
    """A tensor's `external_data` entries as attributes. Unknown keys are ignored with a warning.

    Raises `ValueError` if the offset or the length is not a non-negative integer.
    """

    def __init__(self, tensor: TensorProto) -> None:
        refuse_foreign(tensor)
        entries = {entry.key: entry.value for entry in tensor.external_data}
        self.location: str = entries.get("location", "")
        self.offset: int | None = parse_count(entries.get("offset"), "offset", tensor.name)
        self.length: int | None = parse_count(entries.get("length"), "length", tensor.name)
        self.checksum: str | None = entries.get("checksum")
        self.basepath: str = entries.get("basepath", "")
        if unknown := [quoted(key[:40]) for key in entries if key not in _KEYS]:
            keys = ", ".join(unknown[:10])
            warnings.warn(f"Ignoring unknown external data key(s) {keys} of tensor {quoted(tensor.name)}", stacklevel=2)


def uses_external_data(tensor: TensorProto) -> bool:
    """Whether the tensor is marked as stored in an external file."""
    refuse_foreign(tensor)
    return tensor.data_location == TensorProto.EXTERNAL


def load_external_data_for_tensor(tensor: TensorProto, base_dir: BaseDir) -> None:
    """Put the tensor's external data in its `raw_data`, and remove the reference.

    Raises an error that is an `OSError`, a `ValueError` and a `ValidationError` if the data cannot be read.
    """
    refuse_foreign(tensor)
    load_tensors([tensor], base_dir)


def load_external_data_for_model(model: ModelProto, base_dir: BaseDir) -> None:
    """Do `load_external_data_for_tensor` for every external tensor. If one fails, the model is left unchanged."""
    refuse_foreign(model)
    load_tensors(external_tensors(model), base_dir)


def set_external_data(
    tensor: TensorProto,
    location: str,
    offset: int | None = None,
    length: int | None = None,
    checksum: str | None = None,
    basepath: str | None = None,
) -> None:
    """Mark the tensor to be written to `location` when it is saved. Raises `ValueError` if it has no `raw_data`."""
    refuse_foreign(tensor)
    if not tensor.HasField("raw_data"):
        raise ValueError(f"tensor {quoted(tensor.name)} does not have raw_data, so it cannot be made external")
    refer(
        tensor,
        location=location,
        offset=None if offset is None else int(offset),
        length=None if length is None else int(length),
        checksum=checksum,
        basepath=basepath,
    )


def remove_external_data_field(tensor: TensorProto, field_key: str) -> None:
    """Remove the entries with that key from the tensor's `external_data`."""
    refuse_foreign(tensor)
    for index in reversed(range(len(tensor.external_data))):
        if tensor.external_data[index].key == field_key:
            del tensor.external_data[index]


def convert_model_to_external_data(
    model: ModelProto,
    all_tensors_to_one_file: bool = True,
    location: str | None = None,
    size_threshold: int = 1024,
    convert_attribute: bool = False,
) -> None:
    """Mark the initializers that have at least `size_threshold` bytes of `raw_data` as external. Writes nothing.

    `save` then writes them to `location`, by default `<file name>.data`, or without `all_tensors_to_one_file` each to
    a file named after it. `convert_attribute` includes the tensors in nodes' attributes.

    Raises `ValueError` if `location` is absolute or leaves the model's folder.
    """
    refuse_foreign(model)
    tensors = _large_tensors(model, size_threshold, convert_attribute)
    if all_tensors_to_one_file:
        location = os.fspath(location or placeholder_location())
        check_location(location)
        for tensor in tensors:
            refer(tensor, location=location)
    else:
        names = FileNames()
        for tensor in tensors:
            refer(tensor, location=names.for_tensor(tensor.name))


def convert_model_from_external_data(model: ModelProto) -> None:
    """Remove the external marks, so that `save` writes the data inline.

    Raises `ValueError`, and changes nothing, if a tensor's data has not been loaded.
    """
    refuse_foreign(model)
    tensors = external_tensors(model)
    for tensor in tensors:
        if not tensor.HasField("raw_data"):
            raise ValueError(f"tensor {quoted(tensor.name)} has no raw_data: call load_external_data_for_model first")
    for tensor in tensors:
        embed(tensor, field_blob(tensor, "raw_data"))


def save_external_data(tensor: TensorProto, base_path: BaseDir) -> None:
    """Append the tensor's `raw_data` to its location in `base_path`, and record the offset and length.

    An offset that the tensor already has must be at the end of the file, or at most 65,536 bytes past it. Raises
    `ValueError` if it is not, if the location is not allowed, or if there is no `raw_data`.
    """
    refuse_foreign(tensor)
    reference = Reference.of(tensor)
    if not tensor.HasField("raw_data"):
        raise ValueError(f"tensor {quoted(tensor.name)} has no raw_data to save")
    data = field_blob(tensor, "raw_data")
    path = Folder.at(base_path).resolve(reference.location, tensor.name)
    with errors_naming(path), appending(path), open(path, "ab", buffering=0) as file:
        end = file.tell()
        offset = next_offset(end, len(data)) if reference.offset is None else reference.offset
        if not may_follow(end, offset):
            cause = f"its offset {offset} must be between the size of {path} ({end}) and {end + ALIGNMENT}"
            raise data_error(tensor.name, cause, OUT_OF_RANGE)
        try:
            file.truncate(offset)
            FileWriter().write(file, [data])
        except BaseException:
            file.truncate(end)
            raise
    refer(tensor, location=reference.location, offset=offset, length=len(data))


def write_external_data_tensors(model: ModelProto, filepath: BaseDir) -> ModelProto:
    """Do `save_external_data` in the folder `filepath` for every marked tensor, and clear its `raw_data`.

    Returns `model`. Unlike `save`, this changes the model and appends to existing files.
    """
    refuse_foreign(model)
    in_onnx_order = {id(tensor): tensor for tensor in (*all_tensors(model), *external_tensors(model))}
    marked = [tensor for tensor in in_onnx_order.values() if uses_external_data(tensor) and tensor.HasField("raw_data")]
    for tensor in sorted(marked, key=_write_order):
        save_external_data(tensor, filepath)
        tensor.ClearField("raw_data")
    return model


def _write_order(tensor: TensorProto) -> tuple[bool, int]:
    """Tensors that ask for an offset come first, in the order of their offsets."""
    offset = Reference.of(tensor).offset
    return offset is None, offset or 0


def _large_tensors(model: ModelProto, size_threshold: int, convert_attribute: bool) -> list[TensorProto]:
    tensors = all_tensors(model) if convert_attribute else initializer_tensors(model)
    return [t for t in tensors if t.HasField("raw_data") and field_length(t, "raw_data") >= size_threshold]


# Other packages import these from onnx by these names.
_get_all_tensors, _get_initializer_tensors, _get_attribute_tensors = all_tensors, initializer_tensors, attribute_tensors
